"""The public functions: each settles what the whole table shares, then runs its local twin on buckets."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ripplecast import forecasting, ranking
from ripplecast._core.durations import WEEK, Duration, each_in_seconds, seconds
from ripplecast._core.progress import muted, note
from ripplecast.cascades import Cascades
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.base import Model, Question
from ripplecast.models.checkpoints import as_at, untrained
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.ripple import training
from ripplecast.models.ripple.model import Trained
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.spark.table import READING_OPTIONS, Table
from ripplecast.structure.trees.forest import NO_PARENTS, has_links
from ripplecast.structure.trees.tables import tree_table

SAMPLE_EVENTS = 10_000_000
"""About how many events one executor learns from."""


def forecast(
    events: DataFrame,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    sample: int = SAMPLE_EVENTS,
    **options: Any,
) -> DataFrame:
    """The table of `ripplecast.forecast`, in no order. `options` are its own, and those of `ripplecast.read`.

    A model that learns does so from about `sample` events, in whole cascades.
    """
    ages = None if at is None else each_in_seconds(at)
    table = Table(events, options)

    def work(log: Cascades, model: Model, now: Now) -> pl.DataFrame:
        return forecasting.forecast(log, ages, now=now, model=model, **options)

    return _with_model(table, work, model, now, sample, options, ages)


def rank(
    events: DataFrame,
    top: int | None = 100,
    *,
    now: Now = None,
    sort: str = "forecast",
    model: ModelChoice = DEFAULT_MODEL,
    sample: int = SAMPLE_EVENTS,
    **options: Any,
) -> DataFrame:
    """The table of `ripplecast.rank`, in order. The arguments are as in `forecast`."""
    table = Table(events, options)

    def work(log: Cascades, model: Model, now: Now) -> pl.DataFrame:
        return ranking.rank(log, top, now=now, sort=sort, model=model, **options)

    leaders = _with_model(table, work, model, now, sample, options)
    schema = leaders.limit(0).toArrow().schema

    def merge(rows: pa.Table) -> pa.Table:
        return ranking.ranked(pl.DataFrame(rows).drop("rank"), top, sort).to_arrow().cast(schema)

    return leaders.groupBy(sql.lit(True)).applyInArrow(merge, leaders.schema).coalesce(1)


def trees(events: DataFrame, *, views: bool = True, **reading: Any) -> DataFrame:
    """The table of `ripplecast.trees`, in no order. `reading` holds options of `ripplecast.read`."""
    table = Table(events, reading)
    if reading:
        raise TypeError(f"Unknown option {next(iter(reading))!r}. Choose from {', '.join(READING_OPTIONS)}.")
    if not has_links(table.reader.empty_log()):
        note(NO_PARENTS)
    has_views = views and table.reader.summary.has_views
    return table.map(lambda log: tree_table(log, views=views, has_views=has_views))


def train(events: DataFrame, *, now: Now = None, sample: int = SAMPLE_EVENTS, **options: Any) -> Trained:
    """A model as from `ripplecast.train`, learned on one executor from about `sample` events."""
    table = Table(events, options)
    until = table.now(now, needed=False)
    return table.on_sample(lambda log: training.train(log, now=until, **options), sample)


def _with_model(
    table: Table,
    work: Callable[[Cascades, Model, Now], pl.DataFrame],
    choice: ModelChoice,
    now: Now,
    sample: int,
    options: dict[str, Any],
    ages: list[float] | None = None,
) -> DataFrame:
    """Settle `now` and the model once for the whole table, and run `work` with them on every bucket."""
    given = {name: options.get(name) for name in ("mean_degree", "margin", "kernel", "timeframes", "window")}
    model, empty = resolve_model(choice, SeismicParameters.of(**given)), table.reader.empty_log()
    now = table.now(now, needed=ages is None)
    if model.learns:
        learner, model = model, untrained(model)
        with muted():
            # Wrong options are refused before the long work.
            work(empty, model, now)
        if empty.dated:
            question = Question(
                seconds(options.get("horizon", WEEK)), options.get("level", 0.8), ages=tuple(ages or ())
            )
            last = resolve_now(empty, now)
            span = [last if ages is None else np.iinfo(np.int64).min, last]
            model = table.on_sample(lambda log: as_at(learner, log, span, question, between=True), sample)
    shared = table.events.sparkSession.sparkContext.broadcast(cloudpickle.dumps(model))
    return table.map(lambda log: work(log, cloudpickle.loads(shared.value), now))
