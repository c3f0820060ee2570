"""The public functions: each settles what the whole table shares, then runs the local function on buckets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import DataFrame

from ripplecast import forecasting, ranking
from ripplecast._core.durations import WEEK, Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option
from ripplecast._core.progress import muted
from ripplecast._core.validation import as_names, check_int
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.base import Model, Question
from ripplecast.models.caveats import note_caveats
from ripplecast.models.checkpoints import as_at, untrained
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.ripple.model import Trained
from ripplecast.models.ripple.training.train import train as train_locally
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.spark.blocks import Merge
from ripplecast.spark.log import SparkLog
from ripplecast.structure.trees.forest import NO_SINGLE_EVENTS, ONLY_POSTERS, count_links, missing_links
from ripplecast.structure.trees.tables import TO_DEPTH, TO_USERS, shaped_forest, tree_table

SAMPLE_ROWS = 10_000_000
"""About how many events or readings one executor learns from."""
READING_OPTIONS = (
    *("measure", "counts", "read_at", "format", "columns", "timezone"),
    *("dates", "numeric_times", "repeated_hour", "first_row", "strict"),
)
_DONE_IN_SPARK = ("posts", "users", "where")

Work = Callable[[Cascades, Model, Now], pl.DataFrame]


def forecast(
    events: DataFrame,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    sample: int = SAMPLE_ROWS,
    **options: Any,
) -> DataFrame:
    """Forecast each post of a Spark table, as `ripplecast.forecast` would.

    Args:
        events: An event table, or a table of totals.
        at, now, model: As in `ripplecast.forecast`.
        sample: A model that learns does so from about this many rows, in whole cascades.
        **options: Its other options, and those of `ripplecast.read` in READING_OPTIONS.

    Returns:
        Its table, in no order.
    """
    ages, reading = None if at is None else each_in_seconds(at), _take_reading(options)

    def work(log: Cascades, model: Model, now: Now) -> pl.DataFrame:
        return forecasting.forecast(log, ages, now=now, model=model, **options)

    return _with_model(events, reading, work, model, now, sample, options, ages)


def rank(
    events: DataFrame,
    top: int | None = 100,
    *,
    now: Now = None,
    sort: str = ranking.DEFAULT_SORT,
    model: ModelChoice = DEFAULT_MODEL,
    sample: int = SAMPLE_ROWS,
    **options: Any,
) -> DataFrame:
    """The top posts of a Spark table.

    Args:
        top, sort: As in `ripplecast.rank`.
        events, now, model, sample, **options: As in `forecast` here.

    Returns:
        The table of `ripplecast.rank`, in order.
    """
    reading = _take_reading(options)

    def work(log: Cascades, model: Model, now: Now) -> pl.DataFrame:
        return ranking.rank(log, top, now=now, sort=sort, model=model, **options)

    def merge(leaders: pl.DataFrame) -> pl.DataFrame:
        rows = leaders.drop("rank")
        if "horizon" not in rows:
            return ranking.ranked(rows, top, sort)
        order = ranking.ranked(rows.filter(pl.col("horizon") == pl.max("horizon")), top, sort)
        return order.select("rank", "cascade").join(rows, on="cascade").sort("rank", "horizon")

    return _with_model(events, reading, work, model, now, sample, options, merge=merge)


def trees(
    events: DataFrame,
    *,
    views: bool = True,
    to_depth: int = TO_DEPTH,
    to_users: int = TO_USERS,
    **reading: Any,
) -> DataFrame:
    """Measure each cascade's tree in a Spark table of events.

    Args:
        views, to_depth, to_users: As in `ripplecast.trees`.
        **reading: The options of `ripplecast.read` in READING_OPTIONS.

    Returns:
        The table of `ripplecast.trees`, in no order.
    """
    if unknown := set(reading) - {*READING_OPTIONS, *_DONE_IN_SPARK}:
        raise TypeError(f"Unknown option {min(unknown)!r}. Choose from {', '.join(READING_OPTIONS)}.")
    log = SparkLog(events, _take_reading(reading))
    if log.reader.plan:
        raise RipplecastError(NO_SINGLE_EVENTS)
    has_views, empty = views and "view" in log.reader.summary.actions, log.reader.empty_log()

    def measured(links: NDArray[np.int64]) -> Callable[[Cascades], pl.DataFrame]:
        return lambda part: tree_table(
            shaped_forest(part, views=views, links=links), has_views, to_depth, to_users
        )

    # Only the whole table shows whether its parents merely name the posters. Mostly they do not.
    table, links = log.map(measured(count_links(empty)), beside=count_links)
    if missing_links(empty, counts=(whole := np.sum(links, axis=0))) == ONLY_POSTERS:
        table, _ = log.map(measured(whole))
    return table


def train(events: DataFrame, *, now: Now = None, sample: int = SAMPLE_ROWS, **options: Any) -> Trained:
    """Learn how the posts of a Spark table grow, on one executor.

    Args:
        events, now, sample: As in `forecast` here.
        **options: Those of `ripplecast.train`, and of `ripplecast.read` in READING_OPTIONS.

    Returns:
        The model, for `model=` here or on one machine.
    """
    log = SparkLog(events, _take_reading(options))
    until = log.now(now, needed=False)
    if check_int("sample", sample) < log.reader.summary.rows:
        log.check()
    return log.on_sample(lambda part: train_locally(part, now=until, **options), sample)


def _take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Take the reading options out of `options`. The columns to learn from are to be kept."""
    if given := [name for name in _DONE_IN_SPARK if name in options]:
        raise RipplecastError(
            "join_on_spark",
            "Spark does not take {option}. Join or filter the table first, so that it holds every column.",
            option=Option(given[0]),
        )
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    return reading | {"keep": as_names(options.get("features"))}


@dataclass(frozen=True, eq=False)
class _ByHorizon(Model):
    """What a model learned for each of several horizons."""

    models: dict[float, Model]
    _causal = True

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> Any:
        return self.models[question.horizon].forecast(log, cutoffs, question)


def _with_model(
    events: DataFrame,
    reading: dict[str, Any],
    work: Work,
    choice: ModelChoice,
    now: Now,
    sample: int,
    options: dict[str, Any],
    ages: list[float] | None = None,
    merge: Merge | None = None,
) -> DataFrame:
    """Settle `now` and the model once for the whole table, and run `work` with them on every bucket."""
    given = {name: options.get(name) for name in ("mean_degree", "margin", "kernel", "timeframes", "window")}
    learner = resolve_model(choice, SeismicParameters.of(**given))
    horizons = forecasting.as_horizons(options.get("horizon", WEEK))
    log = SparkLog(events, reading | {"keep": [*reading["keep"], *learner.features]})
    empty, now = log.reader.empty_log(), log.now(now, needed=ages is None)
    model = untrained(learner) if learner.learns else learner
    with muted():
        # Wrong options are refused before the long work.
        work(empty, model, now)
    if learner.needs_events:
        empty.require_events(learner.name)
    asked = Question(horizons[-1], options.get("level", 0.8), ages=tuple(ages or ()))
    if learner.learns and empty.dated:
        last = resolve_now(empty, now)
        span = [last if ages is None else np.iinfo(np.int64).min, last]

        def learn(part: Cascades) -> Model:
            part, question = forecasting.prepared(part, [learner], asked, None, options.get("features"))
            models = {
                each: as_at(learner, part, span, replace(question, horizon=each), between=True)
                for each in horizons
            }
            return _ByHorizon(models) if len(set(models.values())) > 1 else models[horizons[0]]

        model = log.on_sample(learn, sample)

    def run(part: Cascades) -> pl.DataFrame:
        if not learner.learns:
            return work(part, model, now)
        # The caveats are those of the learner, and not of the fixed model that it has become.
        with muted():
            table = work(part, model, now)
        note_caveats(
            learner,
            part,
            table,
            replace(asked, passing=options.get("passing"), features=tuple(reading["keep"])),
        )
        return table

    return log.map(run, merge)[0]
