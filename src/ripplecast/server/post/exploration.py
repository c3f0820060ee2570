"""The exploration view: a timeframe's what-ifs as a bounded number of dots and river samples."""

import re
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from ripplecast.explain.analysis import PostAnalysis
from ripplecast.explain.whatif import WhatIfs

MOST_DOTS_IN_GROUP = 38
MOST_NAMED = 11
RIVER_SAMPLES = 90
RIVERS = ("deleted_infectiousness", "added_infectiousness", "deleted_bound", "added_bound")

_SINGLES = 5


def assign_dots(analysis: PostAnalysis, frame: int, what_ifs: WhatIfs, columns: int) -> pl.DataFrame:
    """The what-ifs with each share's `position` in the timeframe (0 to 1), its `column` and its `dot`.

    The big and the small nodes of a column are a group each. In a crowded group those with the most friends
    keep a dot, and the rest share dots with others who have about as many.
    """
    start, end = analysis.timeline.select("start", "age").row(frame)
    position = (pl.col("age") - start) / (end - start) if end > start else pl.col("age") * 0
    group = ("column", "big")
    rank = pl.col("degree").fill_null(-1).rank("ordinal", descending=True).cast(pl.Int64) - 1
    crowded = _SINGLES + (rank - _SINGLES) * (MOST_DOTS_IN_GROUP - _SINGLES) // (pl.len() - _SINGLES)
    in_group = pl.when((rank < _SINGLES) | (pl.len() <= MOST_DOTS_IN_GROUP)).then(rank).otherwise(crowded)
    key = (pl.col("column") * 2 + pl.col("big")) * MOST_DOTS_IN_GROUP + in_group.over(group)
    return (
        what_ifs.by_event()
        .with_columns(position=position)
        .with_columns(column=_slice_of(columns))
        .with_columns(dot=key)
    )


def exploration(analysis: PostAnalysis, frame: int, columns: int) -> dict[str, Any]:
    """A timeframe's dots, signs and rivers, and the people who move the infectiousness most."""
    what_ifs = analysis.what_ifs(frame)
    shares = assign_dots(analysis, frame, what_ifs, columns)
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
        "strongest": what_ifs.by_person().head(MOST_NAMED),
    }


def selected(
    analysis: PostAnalysis, frame: int, columns: int, dots: str, event: int | None
) -> tuple[dict[str, Any], NDArray[np.int64]]:
    """Who is behind this event and these ranges of dots, and the rows of all their events so far."""
    what_ifs = analysis.what_ifs(frame)
    shares, chosen = assign_dots(analysis, frame, what_ifs, columns), np.zeros(100_000, np.bool_)
    for first, last in re.findall(r"(\d+)-?(\d*)", dots):
        chosen[int(first) : int(last or first) + 1] = True
    picked = shares.filter(pl.Series(chosen[shares["dot"].to_numpy()]) | pl.col("event").eq_missing(event))
    rows = what_ifs.rows_of_people(picked["event"].to_numpy())
    theirs = pl.col("event").is_in(pl.Series(rows).implode())
    people = what_ifs.by_person().filter(theirs)
    found = {
        "shares": len(rows),
        "people": len(people),
        "named": people.head(MOST_NAMED),
        "dots": shares.filter(theirs)["dot"].unique().sort(),
    }
    return found, rows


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
