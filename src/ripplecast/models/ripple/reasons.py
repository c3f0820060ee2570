"""Say why a forecast is what it is: the few factors that push it up or down, in an analyst's words."""

import numpy as np
import polars as pl

from ripplecast.models.base import Question
from ripplecast.models.ripple.distribution import Columns, GrowthDistribution, total

WORDING = {
    "size": "its size for its age",
    "momentum": "its recent pace",
    "audience": "the followers it has reached",
    "spread": "how it passes from person to person",
    "views": "its views",
    "channels": "the channels it travels by",
    "category": "its category",
    "time_of_day": "the time of day",
    "poster": "its poster's earlier posts",
    "sharers": "its sharers' earlier reach",
}
MOST_FACTORS = 3

_SMALLEST_PUSH = np.log(1.1)
_FEWEST_FOR_PACE = 10


def push_column(code: str, distribution: GrowthDistribution, usual: GrowthDistribution) -> Columns:
    """The shares to come, as a multiple of what they would be if this factor were as usual."""
    return {f"push:{code}": (total(distribution.expected) + 0.5) / (total(usual.expected) + 0.5)}


def tabulate(columns: Columns, learned_from: str, question: Question) -> pl.DataFrame:
    """A model's table. Reasons take the pushes, `observed`, `last_quarter` and any `usual`."""
    table = pl.DataFrame(columns)
    public = [name for name in ("forecast", "low", "high", "probability") if name in columns]
    result = table.select(public).with_columns(learned_from=pl.lit(learned_from, pl.Categorical))
    return result.hstack(_explain(table)) if question.reasons else result


def _explain(table: pl.DataFrame) -> pl.DataFrame:
    codes = [code for code in WORDING if f"push:{code}" in table]
    pushes = table.select(f"push:{code}" for code in codes).to_numpy()
    strongest = np.argsort(-np.abs(np.log(pushes)), axis=1, kind="stable")[:, :MOST_FACTORS]
    factors = [
        pl.struct(code=pl.Series(codes).gather(column), push=pl.Series(pushes[np.arange(len(table)), column]))
        for column in strongest.T
    ]
    push = pl.element().struct.field("push")
    table = table.with_columns(
        factors=pl.concat_list(factors).list.filter(push.log().abs() >= _SMALLEST_PUSH),
        versus_usual=(pl.col("observed") + 1) / (pl.col("usual") + 1)
        if "usual" in table
        else pl.lit(None, pl.Float64),
    )
    parts = [_standing(), _pace(), _listed("Pushed up by", push > 1), _listed("Held back by", push < 1)]
    reason = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    return table.select(
        reason.replace("", "Nothing sets it apart so far.").alias("reason"), "versus_usual", "factors"
    )


def _times(factor: pl.Expr) -> pl.Expr:
    rounded = factor.round_sig_figs(2)
    return (
        pl.when(rounded >= 10).then(rounded.cast(pl.Int64).cast(pl.String)).otherwise(rounded.cast(pl.String))
    )


def _standing() -> pl.Expr:
    ratio = pl.col("versus_usual")
    return (
        pl.when(ratio >= 1.25)
        .then(pl.format("{}× the usual post at this age.", _times(ratio)))
        .when(ratio <= 0.8)
        .then(pl.format("{}% of the usual post at this age.", (100 * ratio).ceil().cast(pl.Int64)))
        .when(ratio.is_not_null())
        .then(pl.lit("About usual for its age."))
    )


def _pace() -> pl.Expr:
    latest = (pl.col("last_quarter").exp() * (pl.col("observed") + 1)).floor() / pl.col("observed").clip(1)
    words = "{}% of its shares came in the latest quarter of its life."
    percent = (100 * latest).round().cast(pl.Int64)
    return pl.when(pl.col("observed") >= _FEWEST_FOR_PACE).then(
        pl.when(percent > 0).then(pl.format(words, percent)).otherwise(pl.lit("Sharing has all but stopped."))
    )


def _listed(opening: str, chosen: pl.Expr) -> pl.Expr:
    factor = pl.element().struct
    words = pl.format("{} (×{})", factor.field("code").replace(WORDING), _times(factor.field("push")))
    named = pl.col("factors").list.filter(chosen).list.eval(words)
    return pl.when(named.list.len() > 0).then(
        pl.format(opening + " {}.", named.list.join(", ").str.replace(r", ([^,]*)$", " and $1"))
    )
