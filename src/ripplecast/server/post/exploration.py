"""The exploration view: a timeframe's what-ifs as a bounded number of dots and river samples."""

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

MOST_DOTS_IN_GROUP = 38
RIVER_SAMPLES = 90
RIVERS = ("deleted_infectiousness", "added_infectiousness", "deleted_bound", "added_bound")

_SINGLES = 5


def assign_dots(what_ifs: pl.DataFrame, start: float, end: float, columns: int) -> pl.DataFrame:
    """The what-ifs with each share's `position` in the timeframe (0 to 1), its `column` and its `dot`.

    The big and the small nodes of a column are a group each. In a crowded group those with the most friends
    keep a dot, and the rest share dots with others who have about as many.
    """
    position = (pl.col("age") - start) / (end - start) if end > start else pl.col("age") * 0
    group = ("column", "big")
    rank = pl.col("degree").fill_null(-1).rank("ordinal", descending=True).cast(pl.Int64) - 1
    crowded = _SINGLES + (rank - _SINGLES) * (MOST_DOTS_IN_GROUP - _SINGLES) // (pl.len() - _SINGLES)
    in_group = pl.when((rank < _SINGLES) | (pl.len() <= MOST_DOTS_IN_GROUP)).then(rank).otherwise(crowded)
    key = (pl.col("column") * 2 + pl.col("big")) * MOST_DOTS_IN_GROUP + in_group.over(group)
    return (
        what_ifs.with_columns(position=position).with_columns(column=_slice_of(columns)).with_columns(dot=key)
    )


def exploration(shares: pl.DataFrame) -> dict[str, Any]:
    """Dots, signs and rivers from the table of `assign_dots`."""
    changes = pl.col("deleted_change", "added_change").mean()
    user = pl.col("user").first() if "user" in shares else pl.lit(None, pl.String).alias("user")
    dots = shares.group_by("dot").agg(
        pl.col("column", "big", "age").first(), pl.col("degree").mean(), changes, user, shares=pl.len()
    )
    groups = shares.group_by("column", "big").agg(changes, shares=pl.len())
    return {
        "dots": dots.sort("dot").cast({cs.by_name("degree", "deleted_change", "added_change"): pl.Float32}),
        "groups": groups.sort("column", "big"),
        "rivers": {name: _river(shares, name) for name in RIVERS},
    }


def _river(shares: pl.DataFrame, name: str) -> dict[str, Any]:
    """A river's first, last, lowest and highest value, and its course over the timeframe."""
    values, position = shares[name].to_numpy(), shares["position"].to_numpy()
    finite = np.isfinite(values)
    if not finite.any():
        return {"first": None, "last": None, "low": None, "high": None, "position": [], "value": []}
    first, last = values[0], values[-1]
    values, position = values[finite], position[finite]
    low, high = values.min(), values.max()
    if len(values) > RIVER_SAMPLES:
        # Each slice of time is shown by its most unusual share, which a mean would hide.
        cuts = np.unique(
            np.searchsorted(position, np.arange(RIVER_SAMPLES) / RIVER_SAMPLES).clip(0, len(values) - 1)
        )
        least, most = np.minimum.reduceat(values, cuts), np.maximum.reduceat(values, cuts)
        middle = np.median(values)
        unusual = np.where(most - middle > middle - least, most, least)
        values = np.concatenate([values[:1], unusual[1:], values[-1:]])
        position = position[np.append(cuts, -1)]
    return {"first": first, "last": last, "low": low, "high": high, "position": position, "value": values}


def _slice_of(count: int) -> pl.Expr:
    return (pl.col("position") * count).cast(pl.Int64).clip(0, count - 1)
