"""`forecast`: a log goes in, and a table of final sizes comes out, under the same rules for every model."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS, Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import note, task
from ripplecast._core.validation import as_names
from ripplecast.cascades import Cascades, Counts, Cutoffs
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.io.posts import completeness, post_column
from ripplecast.io.read import read
from ripplecast.models.base import Model, Question, as_horizon, read_by
from ripplecast.models.caveats import note_caveats
from ripplecast.models.checkpoints import as_at, first_seen
from ripplecast.models.patterns import patterns
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

_SIZES = ("forecast", "low", "high")
_LEADING = (
    "cascade",
    "age",
    "observed",
    *_SIZES,
    "to_come",
    "expected",
    "probability",
    "title",
    "reason",
    "pattern",
)
_POST_COLUMNS = ("cascade", "title", "link", "category", "publisher", "reported", "unknown")


def forecast(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration | Iterable[Duration] = "7d",
    level: float = 0.8,
    passing: float | None = None,
    reasons: bool = False,
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """Forecast each post's final size, from what had happened by each age.

    Args:
        log: A log, or anything that `read` takes.
        at: Ages such as "10m,1h", of which each post gets those that it had reached by `now`. By default
            each post is forecast at its age at `now`.
        now: The moment up to which the log is complete. By default its end.
        model: A built-in model's name, a model file, or a `Model`.
        measure: What to forecast, such as "views". By default the log's first measure.
        features: Columns of the posts to learn from. They must have been known when the post was made.
        horizon: The age at which a post has its final size, from "1h" to "30d". Several give a row each.
        level: The chance that the final size lies between `low` and `high`.
        passing: A size, for the column `probability` of ending above it.
        reasons: Whether to say what drives each forecast.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        A row per post and age: `cascade`, `age` in seconds, `observed`, the median `forecast`, its range
        from `low` to `high`, the mean `expected`, and more.

    Example:
        >>> import ripplecast as rc
        >>> rc.forecast("examples/shares.csv", at="1h", model="prior").columns[:4]
        ['cascade', 'age', 'observed', 'forecast']
    """
    ages, horizons = None if at is None else each_in_seconds(at), as_horizons(horizon)
    question = Question(horizons[-1], level, passing, reasons, tuple(ages or ()))
    chosen = resolve_model(model, SeismicParameters.of(mean_degree, margin, kernel, timeframes, window))
    log, question = prepared(log, [chosen], question, measure, features)
    cutoffs, moment = cutoffs_for(log, ages, now)
    with task("Forecasting"):
        tables = {
            each: forecast_table(chosen, log, cutoffs, replace(question, horizon=each)) for each in horizons
        }
    note_caveats(chosen, log, tables[question.horizon], question, moment)
    return by_horizon(tables, listed=isinstance(horizon, list | tuple))


def prepared(
    log: Any, models: Collection[Model], question: Question, measure: str | None, features: list[str] | None
) -> tuple[Cascades, Question]:
    """The log, read with every column that is to be learned from, and the question that names them."""
    asked = as_names(features)
    needed = [name for model in models for name in model.features]
    log = read(log, keep=asked + needed, measure=measure)
    for model in models:
        check_model_measure(model, log)
    columns = (_feature(log, name, asked=name in asked) for name in asked + needed)
    return log, replace(question, features=tuple(dict.fromkeys(columns)))


def learned_other_measure(model: Model, log: Cascades) -> bool:
    """Whether a trained model is for another of this log's measures than the one in use."""
    return model.pretrained and model.measure != log.measure and model.measure in log.measures


def check_model_measure(model: Model, log: Cascades) -> None:
    if learned_other_measure(model, log):
        raise RipplecastError(
            "model_of_other_measure",
            "The model learned to forecast {learned:word}, and not {measure:word}. "
            "Give {@measure:{learned}}, or train a model on {measure:word}.",
            learned=model.measure,
            measure=log.measure,
        )


def _feature(log: Cascades, name: str, *, asked: bool) -> str:
    try:
        return post_column(log, name).name
    except RipplecastError:
        if log.report and name in log.report.unmatched:
            raise RipplecastError(
                "column_not_kept",
                'The log was read without its column "{name}". Read it again with {@keep:{name}}.',
                name=name,
            ) from None
        if asked:
            raise
        raise RipplecastError(
            "model_needs_column",
            'The model needs the column "{name}", which these posts lack. '
            "Give a table that has it with {@posts}, or train a model without it.",
            name=name,
        ) from None


def cutoffs_for(log: Cascades, ages: list[float] | None, now: Now) -> tuple[Cutoffs, int]:
    """Each post at each of `ages` that it had reached by `now`, or at its age then; and that moment."""
    moment = resolve_now(log, now) if ages is None else complete_until(log, now)
    cutoffs = log.cutoffs_at(moment, ages)
    cutoffs = require_readings(log, cutoffs) if ages else read_by(log, cutoffs)
    if not len(cutoffs) and ages:
        note(
            "none_so_old",
            "No post had reached the age of {age:duration} by {when}.",
            age=ages[0],
            when=when(log, moment),
        )
    elif not len(cutoffs):
        note("none_made", "No post had been seen by {when}.", when=when(log, moment))
    return cutoffs, moment


def require_readings(log: Cascades, cutoffs: Cutoffs) -> Cutoffs:
    """The cut-offs by which the post had been read. None at all means an age finer than the data."""
    read = read_by(log, cutoffs)
    if len(read) == len(cutoffs):
        return read
    usual = log.resolution or float(np.median(first_seen(log) - log.start)) / MICROSECONDS
    if not len(read):
        raise RipplecastError(
            "age_finer_than_data",
            "No post had been read by the age of {age:duration}: the usual first reading is at "
            "{usual:duration}. Give a later {@at}.",
            age=cutoffs.age.max(),
            usual=usual,
        )
    note(
        "not_read_yet",
        "{count:forecast is|forecasts are} left out, as the post had not been read by that age. "
        "The usual first reading is at {usual:duration}.",
        count=len(cutoffs) - len(read),
        usual=usual,
    )
    return read


def as_horizons(horizon: Duration | Iterable[Duration]) -> list[float]:
    return [as_horizon(each) for each in each_in_seconds(horizon) or [0]]


def by_horizon(tables: dict[float, pl.DataFrame], *, listed: bool) -> pl.DataFrame:
    """Tables of the same rows as one, with each row's horizons together. One alone gets no column for it."""
    if len(tables) == 1 and not listed:
        return next(iter(tables.values()))
    parts = [
        table.clone()
        .insert_column(table.columns.index("age") + 1, pl.lit(horizon).alias("horizon"))
        .with_row_index("row")
        for horizon, table in tables.items()
    ]
    return pl.concat(parts, how="diagonal_relaxed").sort("row", "horizon").drop("row")


def predict(model: Model, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
    """A row per cut-off: `observed`, `forecast`, `low`, `high`, `supercritical`, and the model's own columns.

    A model that learns does so from the log before each cut-off. Once a post is known up to the horizon it is
    finished, and the model is not asked: the forecast is its count, and `at_horizon` what that was then.
    """
    if model.needs_events:
        log.require_events(model.name)
    growing = (cutoffs.age if log.has_events else log.counts.known_until(cutoffs)) < question.horizon
    asked = cutoffs if growing.all() else cutoffs[growing]
    if model.learns:
        model = as_at(model, log, log.times_of(asked), question)
    table = pl.DataFrame(model.forecast(log, asked, question))
    lacking: dict[str, Any] = {
        "low": pl.lit(None, pl.Float64),
        "high": pl.lit(None, pl.Float64),
        "supercritical": pl.col("forecast").is_infinite().fill_null(False),
    }
    table = table.with_columns(**{name: lacking[name] for name in lacking if name not in table})
    if not growing.all():
        table = _with_finished(table, pl.Series(growing), log.counts, cutoffs, question)
    first = "observed", *_SIZES, "supercritical"
    return table.with_columns(observed=log.counts.by(cutoffs)).select(*first, pl.exclude(first))


def _with_finished(
    forecasts: pl.DataFrame, growing: pl.Series, counts: Counts, cutoffs: Cutoffs, question: Question
) -> pl.DataFrame:
    """The forecasts of the growing posts, and between them a row of known figures for each finished one."""
    table = forecasts.select(pl.all().gather((growing.cum_sum().cast(pl.Int64) - 1).set(~growing, None)))
    observed = pl.Series(counts.by(cutoffs))
    known: dict[str, Any] = {name: observed for name in (*_SIZES, "expected") if name in table}
    known["supercritical"] = False
    if "probability" in table:
        passed = observed > question.passing
        # A counter at its cap does not tell whether a larger size was passed.
        known["probability"] = passed.cast(pl.Float64).set(~passed & (observed >= counts.cap), None)
    final = pl.Series(counts.final(cutoffs.cascade, question.horizon), nan_to_null=True).cast(pl.Int64)
    return table.with_columns(
        **{name: pl.when(growing).then(name).otherwise(value) for name, value in known.items()},
        at_horizon=final.set(growing, None),
    )


def to_come(table: pl.DataFrame) -> pl.Expr:
    """The forecast less the count, or the model's own figure where that is lower, as at a counter's cap."""
    rest = (pl.col("forecast") - pl.col("observed")).clip(0)
    return (pl.min_horizontal(rest, "to_come") if "to_come" in table else rest).alias("to_come")


def forecast_table(model: Model, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
    """The public table for these cut-offs: the model's columns, with the post's id, pattern and details."""
    posts = log.posts.select(name for name in _POST_COLUMNS if name in log.posts)[cutoffs.cascade]
    table = predict(model, log, cutoffs, question)
    table = table.with_columns(
        pl.Series("age", cutoffs.age),
        to_come(table),
        patterns(log, cutoffs),
        *([] if log.has_events else [pl.Series("read_age", log.counts.known_until(cutoffs))]),
        *([log.as_times(log.start[cutoffs.cascade]).alias("posted")] if log.dated else []),
        *posts.iter_columns(),
    )
    if np.isfinite(log.counts.cap):
        table = table.with_columns(at_least=pl.col("observed") >= log.counts.cap)
    if (crawled := completeness(log)) is not None:
        table = table.with_columns(crawled.gather(cutoffs.cascade))
    leading = [name for name in _LEADING if name in table]
    return table.select(*leading, pl.exclude(leading))


def when(log: Cascades, moment: int) -> str | Message:
    """A moment, for a note."""
    if not log.dated:
        return Message("log_end", "the log's end")
    return f"{log.as_times(np.array([moment]))[0]:%Y-%m-%d %H:%M %Z}"
