"""`evaluate` and `backtest`: forecast the finished cascades of a log out of sample."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS, Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note, task
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.evaluation.result import Backtest
from ripplecast.evaluation.scores import ape
from ripplecast.evaluation.splits import ByFolds, ByTime, Split
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.io.forecasts import read_forecasts
from ripplecast.io.read import read
from ripplecast.models.base import Model, Question, as_horizon
from ripplecast.models.registry import BASELINES, MODELS, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

Models = ModelChoice | Iterable[ModelChoice] | Mapping[str, ModelChoice]

DEFAULT_AGES = "10m,1h,6h"
REPORT_AGES = "10m,20m,40m,1h,2h,3h,6h,12h,1d"
_DEFAULT_FOLDS, _MOST_FOLDS = 5, 100


def evaluate(log: Any, at: Duration | Iterable[Duration] | None = None, **options: Any) -> pl.DataFrame:
    """A backtest's scores, a row per age and model. The arguments are those of `backtest`."""
    return backtest(log, at, **options).summary()


def backtest(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    models: Models = MODELS,
    forecasts: Any = None,
    folds: int | None = None,
    since: Now = None,
    min_shares: int = 10,
    top: int | None = None,
    seed: int = 0,
    horizon: Duration = "7d",
    level: float = 0.8,
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> Backtest:
    """Forecast each post that had finished by `now`, at each age in `at` at which it had `min_shares`.

    By default each model learns only from the log before each forecast. With `folds`, it learns from the
    other folds. The baselines `growth` and `typical` are always added. `forecasts` is a table of your own,
    with `cascade`, `age` and `forecast`. `since` leaves earlier posts to be learned from, but not scored.
    `top` is M for breakout coverage: by default a tenth of the scored posts, and at most 100.
    """
    question = Question(as_horizon(horizon), level)
    min_shares, seed = check_int("min_shares", min_shares), check_int("seed", seed, least=0)
    top = None if top is None else check_int("top", top)
    outside = None if forecasts is None else read_forecasts(forecasts)
    if at is None:
        at = DEFAULT_AGES if outside is None else outside["age"].unique().to_list()
    ages = [age for age in each_in_seconds(at) if age < question.horizon]
    if not ages:
        raise RipplecastError(
            "ages_past_horizon",
            "Forecasts are scored at ages below the horizon of {horizon:duration}.",
            horizon=question.horizon,
        )
    question = replace(question, ages=tuple(ages), scored_from=min_shares)
    chosen = _named(models, SeismicParameters.of(mean_degree, margin, kernel, timeframes, window))
    log = read(log)
    finished = _finished(log, now, question)
    split = _split(log, now, finished, folds, seed)
    scored = finished[log.start[finished] >= _first_start(log, since, chosen)]

    cutoffs = Cutoffs.grid(scored, ages)
    cutoffs = cutoffs[log.counts.by(cutoffs) >= min_shares]
    if not len(cutoffs):
        raise RipplecastError(
            "none_large_enough",
            "None of the {posts} finished posts had {least} {measure:word} by {age:duration}. "
            "Lower {@min_shares}, or give a later age with {@at}.",
            posts=len(scored),
            least=min_shares,
            measure=log.measure,
            age=ages[-1],
        )
    truth = pl.DataFrame(
        {
            "cascade": log.ids.gather(cutoffs.cascade),
            "age": cutoffs.age,
            "observed": log.counts.by(cutoffs),
            "final": log.counts.final(cutoffs.cascade, question.horizon).astype(np.int64),
        }
    )
    tables = {}
    with task("Backtesting", len(chosen)) as advance, muted():
        for name, model in chosen.items():
            tables[name] = truth.hstack(split.predict(model, cutoffs, question))
            advance(1)
    if outside is not None:
        tables |= _join_outside(truth, outside, taken=tables)
    for message in {
        m.code: m
        for model in chosen.values()
        for m in model.notes(log, truth.clear().with_columns(forecast=0.0))
    }.values():
        note(message)
    _note_cold_start(split, cutoffs, question)

    long = pl.concat(table.select(pl.lit(name).alias("model"), pl.all()) for name, table in tables.items())
    long = long.with_columns(ape=ape(pl.col("forecast"), pl.col("final")).fill_null(np.inf))
    count = len(cutoffs.offsets) - 1
    top = min(top, count) if top else min(max(count // 10, 1), 100)
    return Backtest(long, top, min_shares, seed, question, split, chosen, scored)


def _named(models: Models, parameters: SeismicParameters) -> dict[str, Model]:
    """The models by the names that they are shown under, with the baselines last."""
    if not isinstance(models, Mapping):
        listed: dict[str, ModelChoice] = {}
        for model in [models] if isinstance(models, str) or not isinstance(models, Iterable) else models:
            if not isinstance(model, str | os.PathLike):
                listed[f"model {len(listed) + 1}"] = model
            elif Path(model).is_file():
                listed[os.fspath(model)] = model
            else:
                listed |= {name.strip(): name.strip() for name in os.fspath(model).split(",")}
        models = listed
    return {
        name: resolve_model(model, parameters) for name, model in models.items() if name not in BASELINES
    } | BASELINES


def _finished(log: Cascades, now: Now, question: Question) -> NDArray[np.int64]:
    ages = log.ages_at(complete_until(log, now))
    if not (ages >= question.horizon).any():
        raise RipplecastError(
            "none_finished",
            "No post has reached the horizon of {horizon:duration}: the oldest is {oldest:duration} old. "
            "Give a shorter {@horizon}, or a later {@now} if the log is complete up to then.",
            horizon=question.horizon,
            oldest=ages.max(initial=0),
        )
    return np.flatnonzero(ages >= question.horizon)


def _split(log: Cascades, now: Now, finished: NDArray[np.int64], folds: int | None, seed: int) -> Split:
    if folds is None and log.dated:
        return ByTime(log)
    if folds is None:
        note(
            "undated_folds",
            "This log has no dates to split by, so it is split into {folds} folds.",
            folds=_DEFAULT_FOLDS,
        )
        folds = _DEFAULT_FOLDS
    return ByFolds(
        log, complete_until(log, now), finished, check_int("folds", folds, least=2, most=_MOST_FOLDS), seed
    )


def _first_start(log: Cascades, since: Now, models: Mapping[str, Model]) -> int:
    """From when posts are scored. A trained model is not scored on the time that it learned from."""
    if since is not None:
        return resolve_now(log, since)
    trained = {name: until for name, model in models.items() if (until := model.until)}
    if not trained or not log.dated or max(trained.values()) < log.start.min():
        return int(log.start.min())
    name = max(trained, key=trained.__getitem__)
    when = f"{log.as_times(np.array([trained[name]]))[0]:%Y-%m-%d %H:%M}"
    if trained[name] >= log.start.max():
        raise RipplecastError(
            "nothing_after_training",
            "{name} learned from events up to {when}, and this log has no later post to score it on. "
            "Train it with an earlier {@now} or, if it learned from other posts, score these with {@since}.",
            name=name,
            when=when,
        )
    note(
        "scored_after_training",
        "Only posts made after {when} are scored, since {name} learned from events up to then.",
        when=when,
        name=name,
    )
    return trained[name] + 1


def _join_outside(
    truth: pl.DataFrame, outside: pl.DataFrame, taken: Iterable[str]
) -> dict[str, pl.DataFrame]:
    tables = {}
    for (model,), rows in outside.group_by("model", maintain_order=True):
        name = f"{model} (yours)" if model in taken else model
        if not (matched := len(truth.join(rows, on=["cascade", "age"], how="semi"))):
            raise RipplecastError(
                "no_forecast_scored",
                'No forecast of "{model}" is for a scored post and age. Check its ids and ages.',
                model=model,
            )
        if matched < len(truth):
            note(
                "forecasts_lacking",
                '"{model}" lacks {lacking} of {count} forecasts, counted as missed.',
                model=model,
                lacking=len(truth) - matched,
                count=len(truth),
            )
        tables[name] = truth.join(
            rows.drop("model"), on=["cascade", "age"], how="left", maintain_order="left"
        )
    return tables


def _note_cold_start(split: Split, cutoffs: Cutoffs, question: Question) -> None:
    log = split.log
    early = np.mean(log.times_of(cutoffs) < log.start.min() + question.horizon * MICROSECONDS)
    if isinstance(split, ByTime) and early > 0.1:
        note(
            "cold_start",
            "{early:.0%} of the forecasts fall before any post had finished, when the baselines and "
            "seismic-tuned had nothing to learn from. {@since} or {@folds} gives them a fairer start.",
            early=early,
        )
