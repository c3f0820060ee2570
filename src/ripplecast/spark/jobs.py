"""The public functions: each settles what the whole table shares, then runs its local twin on buckets."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ripplecast import forecasting as local
from ripplecast._core.durations import Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note
from ripplecast.cascades import Cascades
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.baselines import FittedModel
from ripplecast.models.registry import DEFAULT_MODEL, Model, ModelChoice, resolve_model
from ripplecast.models.ripple import teaching, training
from ripplecast.models.ripple.model import Trained
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.spark.table import READING_OPTIONS, Table
from ripplecast.structure.trees.forest import NO_PARENTS, build_forest, has_links
from ripplecast.structure.trees.tables import measure_trees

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

    `ripple` teaches itself from about `sample` events, in whole cascades.
    """
    ages = None if at is None else each_in_seconds(at)
    table = Table(events, options)

    def work(log: Cascades, model: Model, now: Now) -> pl.DataFrame:
        return local.forecast(log, ages, now=now, model=model, **options)

    return _with_model(table, work, model, now, sample, at_now=at is None)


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
        return local.rank(log, top, now=now, sort=sort, model=model, **options)

    leaders = _with_model(table, work, model, now, sample, at_now=True)
    schema = leaders.limit(0).toArrow().schema

    def merge(rows: pa.Table) -> pa.Table:
        return local.ranked(pl.DataFrame(rows).drop("rank"), top, sort).to_arrow().cast(schema)

    return leaders.groupBy(sql.lit(True)).applyInArrow(merge, leaders.schema).coalesce(1)


def trees(events: DataFrame, *, views: bool = True, **reading: Any) -> DataFrame:
    """The table of `ripplecast.trees`, in no order. `reading` holds options of `ripplecast.read`."""
    table = Table(events, reading)
    if reading:
        raise TypeError(f"Unknown option {next(iter(reading))!r}. Choose from {', '.join(READING_OPTIONS)}.")
    if not has_links(table.reader.empty_log()):
        note(NO_PARENTS)
    has_views = views and table.reader.summary.has_views
    return table.map(lambda log: measure_trees(build_forest(log, views=views), has_views=has_views))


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
    *,
    at_now: bool,
) -> DataFrame:
    """Settle `now` and the model once for the whole table, and run `work` with them on every bucket."""
    model, empty = resolve_model(choice), table.reader.empty_log()
    if isinstance(model, FittedModel):
        raise RipplecastError(
            "This model is fitted on the other cascades of a log, and an executor sees only some of them. "
            "Use ripple, or a model from `ripplecast.spark.train`."
        )
    now = table.now(now, needed=at_now)
    if isinstance(model, teaching.Ripple) and not empty.dated:
        model = PRIOR
    elif isinstance(model, teaching.Ripple):
        with muted():
            # Wrong options are refused before the long work.
            work(empty, PRIOR, now)
        last = resolve_now(empty, now)
        first = last if at_now else np.iinfo(np.int64).min
        model = table.on_sample(lambda log: teaching.taught(log, first, last), sample)
    shared = table.events.sparkSession.sparkContext.broadcast(model)
    return table.map(lambda log: work(log, shared.value, now))
