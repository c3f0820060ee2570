"""`forecast`: a log goes in, and a table of final sizes comes out, under the same rules for every model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import Duration, each_in_seconds
from ripplecast._core.messages import Message
from ripplecast._core.progress import note, task
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.io.posts import completeness
from ripplecast.io.read import read
from ripplecast.models.base import Model, Question, as_horizon
from ripplecast.models.checkpoints import as_at
from ripplecast.models.patterns import patterns
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

_SIZES = ("forecast", "low", "high")
_READ_FIRST = ("cascade", "age", "observed", *_SIZES, "to_come", "probability", "title", "reason", "pattern")
_POST_COLUMNS = ("cascade", "title", "link", "category", "publisher", "reported")


def forecast(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    horizon: Duration = "7d",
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
        now: The moment up to which the log is complete. By default its last event.
        model: A built-in model's name, a model file, or a `Model`.
        horizon: The age at which a post has its final size, from "1h" to "30d".
        level: The chance that the final size lies between `low` and `high`.
        passing: A size, for the column `probability` of ending above it.
        reasons: Whether to say what drives each forecast.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        A row per post and age: `cascade`, `age` in seconds, `observed`, `forecast`, `low`, `high`, and more.

    Example:
        >>> import ripplecast as rc
        >>> rc.forecast("examples/shares.csv", at="1h", model="prior").columns[:4]
        ['cascade', 'age', 'observed', 'forecast']
    """
    ages = None if at is None else each_in_seconds(at)
    question = Question(as_horizon(horizon), level, passing, reasons, tuple(ages or ()))
    chosen = resolve_model(model, SeismicParameters.of(mean_degree, margin, kernel, timeframes, window))
    log = read(log)
    moment = resolve_now(log, now) if ages is None else complete_until(log, now)
    cutoffs = log.cutoffs_at(moment, ages)
    with task("Forecasting"):
        table = forecast_table(chosen, log, cutoffs, question)
    if not len(cutoffs) and ages:
        note(
            "none_so_old",
            "No post had reached the age of {age:duration} by {when}.",
            age=ages[0],
            when=when(log, moment),
        )
    elif not len(cutoffs):
        note("none_made", "No post had been made by {when}.", when=when(log, moment))
    note_caveats(chosen, log, table, question)
    return table


def predict(model: Model, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
    """A row per cut-off: `observed`, `forecast`, `low`, `high`, `supercritical`, and the model's own columns.

    A model that learns does so from the log before each cut-off. From the age of the horizon on, the forecast
    is the final size, and the model is not asked.
    """
    if model.needs_events:
        log.require_events(model.name)
    growing = cutoffs.age < question.horizon
    asked = cutoffs if growing.all() else cutoffs[growing]
    if model.learns:
        model = as_at(model, log, log.times_of(asked), question)
    table = pl.DataFrame(model.forecast(log, asked, question))
    lacking: dict[str, Any] = {
        "low": pl.lit(None, pl.Float64),
        "high": pl.lit(None, pl.Float64),
        "supercritical": False,
    }
    table = table.with_columns(**{name: lacking[name] for name in lacking if name not in table})
    if not growing.all():
        table = table.select(
            pl.all().gather(pl.Series(np.cumsum(growing) - 1).set(pl.Series(~growing), None))
        )
        final = pl.Series(log.counts.by(Cutoffs(cutoffs.cascade, np.minimum(cutoffs.age, question.horizon))))
        known: dict[str, Any] = {**dict.fromkeys(_SIZES, final), "supercritical": False}
        if "probability" in table:
            known["probability"] = (final > question.passing).cast(pl.Float64)
        table = table.with_columns(
            pl.when(pl.Series(growing)).then(name).otherwise(value).alias(name)
            for name, value in known.items()
        )
    first = "observed", *_SIZES, "supercritical"
    return table.with_columns(observed=log.counts.by(cutoffs)).select(*first, pl.exclude(first))


def forecast_table(model: Model, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
    """The public table for these cut-offs: the model's columns, with the post's id, pattern and details."""
    posts = log.posts.select(name for name in _POST_COLUMNS if name in log.posts)[cutoffs.cascade]
    table = predict(model, log, cutoffs, question).with_columns(
        pl.Series("age", cutoffs.age),
        (pl.col("forecast") - pl.col("observed")).clip(0).alias("to_come"),
        patterns(log, cutoffs),
        *([log.as_times(log.start[cutoffs.cascade]).alias("posted")] if log.dated else []),
        *posts.iter_columns(),
    )
    if (crawled := completeness(log)) is not None:
        table = table.with_columns(crawled.gather(cutoffs.cascade))
    readable = [name for name in _READ_FIRST if name in table]
    return table.select(*readable, pl.exclude(readable))


def note_caveats(model: Model, log: Cascades, table: pl.DataFrame, question: Question) -> None:
    """Say what a reader of this table could otherwise miss."""
    for message in model.notes(log, table):
        note(message)
    if question.passing is not None and not model.gives_probability:
        note("no_probability", "This model gives no probability of passing a size: `ripple` and `prior` do.")


def when(log: Cascades, moment: int) -> str | Message:
    """A moment, for a note."""
    if not log.dated:
        return Message("log_end", "the log's end")
    return f"{log.as_times(np.array([moment]))[0]:%Y-%m-%d %H:%M %Z}"
