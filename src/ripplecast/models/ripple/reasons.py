"""Say why a forecast is what it is: the few factors that push it up or down, in an analyst's words."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.messages import Wording

WORDING = {
    "size": "its size for its age",
    "momentum": "its recent pace",
    "audience": "the followers it has reached",
    "spread": "how it passes from person to person",
    "channels": "the channels it travels by",
    "category": "its category",
    "time_of_day": "the time of day",
    "poster": "its poster's earlier posts",
    "sharers": "its sharers' earlier reach",
}
"""Any other factor is another counter, or a column of the posts, and goes by its own name."""

MOST_FACTORS = 3

_SMALLEST_PUSH = np.log(1.1)
_BELOW_USUAL, _ABOVE_USUAL = 0.8, 1.25
"""A count between these multiples of the usual one is called about usual."""
_PHRASES = {
    "own": "its {name}",
    "above": "{}× the usual post at this age.",
    "below": "{}% of the usual post at this age.",
    "usual": "About usual for its age.",
    "pace": "{}% of its {name} came in the latest quarter of its life.",
    "stopped": "Its {name} have all but stopped.",
    "up": "Pushed up by {}.",
    "down": "Held back by {}.",
    "push": "{} (×{})",
    "and": " and ",
    "space": " ",
    "nothing": "Too little is known to compare it with other posts.",
}


def without_missing(
    evidence: pl.DataFrame, posts: pl.DataFrame, cascade: NDArray[np.integer]
) -> pl.DataFrame:
    """The evidence with no push from a column of `posts` where the row's post has no value in it."""
    for code in evidence.columns:
        name = code.removeprefix("feature:")
        if (name != code or code == "category") and name in posts:
            values = posts[name].gather(cascade)
            known = (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null()
            evidence = evidence.with_columns(pl.when(known).then(pl.col(code)).otherwise(1.0).alias(code))
    return evidence


def explain(evidence: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Add `reason` and `factors` to `versus_usual` and `recent_part`, given each factor's `push`."""
    figures, evidence = ["versus_usual", "recent_part"], _without_contradictions(evidence)
    codes = pl.Series(evidence.drop(figures).columns, dtype=pl.String)
    pushes = evidence.drop(figures).to_numpy()
    strongest = np.argsort(-np.abs(np.log(pushes)), axis=1, kind="stable")[:, :MOST_FACTORS]
    factors = [
        pl.struct(code=codes.gather(column), push=pl.Series(pushes[np.arange(len(evidence)), column]))
        for column in strongest.T
    ]
    notable = pl.element().struct.field("push").log().abs() >= _SMALLEST_PUSH
    table = evidence.select(
        pl.col(figures).fill_nan(None), factors=pl.concat_list(factors).list.filter(notable)
    )
    return table.insert_column(0, sentences(table, measure))


def _without_contradictions(evidence: pl.DataFrame) -> pl.DataFrame:
    """No push from size or pace against what the reason says of them.

    In a log that holds only posts which grew large, for example, a small count does mean more to come.
    """
    ratio, recent = pl.col("versus_usual").fill_nan(1), pl.col("recent_part").fill_nan(1)
    size, pace = pl.col("size"), pl.col("momentum")
    pushes = {
        "size": pl.when(ratio >= _ABOVE_USUAL)
        .then(size.clip(lower_bound=1))
        .when(ratio <= _BELOW_USUAL)
        .then(size.clip(upper_bound=1))
        .otherwise(1.0),
        "momentum": pl.when((100 * recent).round() == 0).then(pace.clip(upper_bound=1)).otherwise(pace),
    }
    return evidence.with_columns(**{code: push for code, push in pushes.items() if code in evidence})


def sentences(table: pl.DataFrame, measure: str, language: str = "en") -> pl.Series:
    """`reason` in this language, from the columns `versus_usual`, `recent_part` and `factors`."""
    wording = Wording(language=language)
    say = {code: wording.translate(f"word_reason_{code}", text) for code, text in _PHRASES.items()}

    def word(name: str) -> str:
        return wording.translate(f"word_{name}", name)

    def label(code: str) -> str:
        if code in WORDING:
            return wording.translate(f"word_factor_{code}", WORDING[code])
        return say["own"].replace("{name}", code.partition(":")[2] or word(code))

    ratio, percent = pl.col("versus_usual"), (100 * pl.col("recent_part")).round().cast(pl.Int64)
    standing = (
        pl.when(ratio >= _ABOVE_USUAL)
        .then(pl.format(say["above"], _times(ratio)))
        .when(ratio <= _BELOW_USUAL)
        .then(pl.format(say["below"], (100 * ratio).ceil().cast(pl.Int64)))
        .when(ratio.is_not_null())
        .then(pl.lit(say["usual"]))
    )
    pace = (
        pl.when(percent > 0)
        .then(pl.format(say["pace"].replace("{name}", "{{name}}"), percent))
        .when(percent == 0)
        .then(pl.lit(say["stopped"]))
        .str.replace("{name}", word(measure), literal=True)
    )

    factor = pl.element().struct
    codes = table["factors"].explode().struct.field("code").drop_nulls().unique()
    labels = factor.field("code").replace({code: label(code) for code in codes})

    def listed(template: str, chosen: pl.Expr) -> pl.Expr:
        named = pl.col("factors").list.filter(chosen)
        named = named.list.eval(pl.format(say["push"], labels, _times(factor.field("push"))))
        others = named.list.head(named.list.len().clip(1) - 1).list.join(wording.translate("comma", ", "))
        both = pl.concat_str(
            others.replace("", None), named.list.last(), separator=say["and"], ignore_nulls=True
        )
        return pl.when(named.list.len() > 0).then(pl.format(template, both))

    push = factor.field("push")
    parts = [standing, pace, listed(say["up"], push > 1), listed(say["down"], push < 1)]
    reason = pl.concat_str(parts, separator=say["space"], ignore_nulls=True).replace("", say["nothing"])
    return table.select(reason=pl.when(pl.col("factors").is_not_null()).then(reason)).to_series()


def _times(factor: pl.Expr) -> pl.Expr:
    rounded = factor.round_sig_figs(2)
    return (
        pl.when(rounded >= 10).then(rounded.cast(pl.Int64).cast(pl.String)).otherwise(rounded.cast(pl.String))
    )
