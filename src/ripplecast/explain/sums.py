"""Add forecasts up over posts, with a range for the sum."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.provenance import z_value
from ripplecast._core.validation import as_names
from ripplecast.models.base import Question

_DRAWS, _DRAWN_POSTS = 2_000, 1_000
# The largest σ of one post's lognormal. Beyond it, so few draws would miss most of its mean.
_WIDEST = 2.0
# The standard deviation of the log error that all posts have in common, set by benchmarks/sums.py.
_COMMON_ERROR = 0.18


def total(forecasts: pl.DataFrame, by: str | Sequence[str] = (), *, level: float = 0.8) -> pl.DataFrame:
    """The sum of `expected` over the posts of a forecast table, with its range.

    Each post's further count is drawn from a lognormal with its own mean and spread, times an error that all
    share, since posts on one platform miss together.

    Args:
        forecasts: A table from `forecast` or `rank`.
        by: Columns to group by, such as "publisher". Horizons, and several ages of a post, are kept apart.
        level: The level of the table's own ranges, and so of the sum's.

    Returns:
        A row per group: `posts`, `observed`, `expected`, `low` and `high`.

    Example:
        >>> import ripplecast as rc
        >>> rc.total(rc.forecast("examples/shares.csv", model="prior")).columns
        ['posts', 'observed', 'expected', 'low', 'high']
    """
    keys = as_names(by)
    forecasts, level = pl.DataFrame(forecasts), Question(level=level).level
    if not can_add_up(forecasts):
        raise RipplecastError(
            "cannot_add_up",
            "Not all of these forecasts have `expected` and a range, which a sum needs. "
            "`ripple`, `prior` and regressors give them.",
        )
    if lacking := [name for name in keys if name not in forecasts]:
        raise RipplecastError(
            "no_column_to_group",
            "These forecasts have no column {lacking}. Choose {@by} from {columns}.",
            lacking=lacking,
            columns=forecasts.columns,
        )
    keys += ["horizon"] * ("horizon" in forecasts)
    keys += ["age"] * forecasts.select(*keys, "cascade").is_duplicated().any()
    keys = list(dict.fromkeys(keys))
    groups = forecasts.sort(keys).partition_by(keys) if keys and len(forecasts) else [forecasts]
    return pl.concat(
        pl.concat([group.select(keys).head(1), _sum(group, level)], how="horizontal") for group in groups
    )


def can_add_up(forecasts: pl.DataFrame) -> bool:
    return all(name in forecasts and not forecasts[name].has_nulls() for name in ("expected", "high"))


def _sum(table: pl.DataFrame, level: float) -> pl.DataFrame:
    observed = table["observed"].to_numpy()
    mean, median, high = (table[name].to_numpy() - observed for name in ("expected", "forecast", "high"))
    # σ is from the range, or from the ratio of mean to median, which gives more where little is to come.
    skew = np.sqrt(2 * np.log((mean + 0.1) / (median + 0.1)).clip(0))
    spread = np.maximum((np.log1p(high) - np.log1p(median)) / z_value(level), skew).clip(0, _WIDEST)
    # Beside the posts with the most at stake, the errors of the rest cancel out.
    drawn = np.argsort(-mean * spread, kind="stable")[:_DRAWN_POSTS]
    normal = np.random.default_rng(0).standard_normal((_DRAWS, len(drawn) + 1))
    further = np.expm1(normal[:, 1:] * spread[drawn] - spread[drawn] ** 2 / 2) @ mean[drawn] + mean.sum()
    low, high = np.quantile(
        further * np.exp(_COMMON_ERROR * normal[:, 0]), [(1 - level) / 2, (1 + level) / 2]
    )
    sizes = {"expected": mean.sum(), "low": low, "high": high}
    return pl.DataFrame(
        {"posts": len(table), "observed": observed.sum()}
        | {name: observed.sum() + value for name, value in sizes.items()}
    )
