"""`forecast` and `rank`: a log goes in, and a table of final sizes comes out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from ripplecast._core.durations import Duration, each_in_seconds, format_duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note, task
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.io.posts import completeness
from ripplecast.io.read import read
from ripplecast.models.baselines import FittedModel
from ripplecast.models.patterns import patterns
from ripplecast.models.registry import DEFAULT_MODEL, Model, ModelChoice, predict, resolve_model
from ripplecast.models.seismic.model import PaperModel
from ripplecast.models.settings import Options, Settings
from ripplecast.ranking import Standings

SORTS = ("forecast", "to-come")

_READ_FIRST = (
    *("cascade", "age", "observed", "forecast", "low", "high", "to_come", "probability"),
    *("title", "reason", "pattern"),
)
_POST_COLUMNS = ("title", "link", "category", "publisher", "reported")


def forecast(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """Forecast each post's final number of shares, from what had happened by each age.

    Without `at`, each post is forecast at its age at `now`, which is the log's last event by default.
    With `at`, such as "10m,1h", it is forecast at each of those ages that it had reached by then.
    The result has `cascade`, `age` in seconds, `observed`, `forecast`, `low`, `high`, and more.
    """
    settings, chosen = Settings.of(**options), resolve_model(model)
    ages = None if at is None else each_in_seconds(at)
    log = read(log)
    moment = resolve_now(log, now) if ages is None else complete_until(log, now)
    cutoffs = log.cutoffs_at(moment, ages)
    with task("Forecasting"):
        table = forecast_table(chosen, log, cutoffs, settings)
    if not len(cutoffs):
        missed = f"reached the age of {format_duration(ages[0])}" if ages else "been made"
        note(f"No post had {missed} by {_when(log, moment)}.")
    note_caveats(chosen, log, table, settings)
    return table


def rank(
    log: Any,
    top: int | None = 100,
    *,
    now: Now = None,
    sort: str = "forecast",
    max_age: Duration | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """The `top` posts still growing at `now`, by forecast, or by shares to come (`sort="to-come"`).

    `max_age` keeps the posts no older than that. The columns are those of `forecast`, after `rank`.
    Reasons are given unless `reasons=False`.
    """
    settings, chosen = Settings.of(**options), resolve_model(model)
    if options.get("reasons") is None:
        settings = replace(settings, reasons=True)
    oldest = settings.horizon if max_age is None else min(seconds(max_age), settings.horizon)
    sort = sort.replace("_", "-")
    _check_ranking(top, sort)
    log = read(log)
    moment = resolve_now(log, now)
    with task("Ranking"):
        standings = Standings.at(chosen, log, moment, settings)
        young = log.ages_at(moment) <= oldest
        cutoffs = standings.cutoffs[young[standings.cutoffs.cascade]]
        if top is not None and top < len(cutoffs):
            best = ranked(standings.contenders(top, sort, young), top, sort).sort("position")
            cutoffs = Cutoffs.of(best["position"], best["age"])
        table = ranked(forecast_table(chosen, log, cutoffs, settings), top, sort)
    if not len(table):
        note(f"No post was under {format_duration(oldest)} old at {_when(log, moment)}. Try another --now.")
    note_caveats(chosen, log, table, settings)
    return table


def forecast_table(model: ModelChoice, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
    """The public table for these moments: the model's columns, with the post's id, pattern and details."""
    table = predict(model, log, cutoffs, settings)
    posts = log.posts.select(name for name in ("cascade", *_POST_COLUMNS) if name in log.posts)[
        cutoffs.cascade
    ]
    table = table.select(
        posts["cascade"],
        pl.Series("age", cutoffs.age),
        pl.all(),
        (pl.col("forecast") - pl.col("observed")).clip(0).alias("to_come"),
        patterns(log, cutoffs),
        *([log.as_times(log.start[cutoffs.cascade]).alias("posted")] if log.dated else []),
        *posts.drop("cascade").iter_columns(),
    )
    if (crawled := completeness(log)) is not None:
        table = table.with_columns(crawled.gather(cutoffs.cascade))
    readable = [name for name in _READ_FIRST if name in table]
    return table.select(*readable, pl.exclude(readable))


def ranked(table: pl.DataFrame, top: int | None, sort: str = "forecast") -> pl.DataFrame:
    """The best rows of a forecast table, in order, with `rank`. Ties go to the larger count, then by id.

    Supercritical posts come first. A post without a forecast stands at its count so far.
    """
    _check_ranking(top, sort)
    size = pl.col("forecast").fill_null(pl.col("observed"))
    keys = [size if sort == "forecast" else size - pl.col("observed"), pl.col("observed"), pl.col("cascade")]
    ordered = table.lazy().sort(keys, descending=[True, True, False]).head(len(table) if top is None else top)
    return ordered.with_row_index("rank", 1).cast({"rank": pl.Int64}).collect()


def note_caveats(model: Model, log: Cascades, table: pl.DataFrame, settings: Settings) -> None:
    """Say what a reader of this table could otherwise miss."""
    if isinstance(model, PaperModel | FittedModel):
        note_unknown_degrees(log, settings)
        if settings.passing is not None:
            note("This model gives no probability of passing a size: `ripple` and `prior` do.")
    if count := table["forecast"].null_count():
        note(f"{count:,} rows have no forecast: every degree so far is 0, so nobody was exposed.")
    if count := int(table["supercritical"].sum()):
        note(
            f"{count:,} rows are supercritical, with an infinite forecast. `ripple` and `weseer` stay finite."
        )
    if "fitted_on" in table and (count := len(table.filter(fitted_on=0))):
        note(f"{count:,} rows are plain SEISMIC: too few posts had finished by then to tune it on.")


def note_unknown_degrees(log: Cascades, settings: Settings) -> None:
    shares = log.counted()
    if unknown := len(shares.age) if shares.degree is None else int(np.isnan(shares.degree).sum()):
        note(
            f"{unknown:,} of {len(shares.age):,} degrees are unknown. "
            f"SEISMIC and WeSeer count each as {settings.mean_degree:g}."
        )


def _check_ranking(top: int | None, sort: str) -> None:
    if sort not in SORTS:
        raise RipplecastError(f'Cannot sort by "{sort}". Choose from {", ".join(SORTS)}.')
    if top is not None and top < 1:
        raise RipplecastError(f"The number of top posts must be 1 or more, not {top}.")


def _when(log: Cascades, moment: int) -> str:
    return f"{log.as_times(np.array([moment]))[0]:%Y-%m-%d %H:%M %Z}" if log.dated else "the log's end"
