"""`evaluate` and `backtest`: forecast the finished posts of a log out of sample."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note, task
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.evaluation import outside
from ripplecast.evaluation.result import Backtest
from ripplecast.evaluation.scores import ape
from ripplecast.evaluation.selection import finished_posts, scored_posts, usable_ages
from ripplecast.evaluation.splits import choose_split
from ripplecast.forecasting import prepared, require_readings
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.forecasts import read_forecasts
from ripplecast.models.base import Model, Question, as_horizon
from ripplecast.models.registry import BASELINES, MODELS, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

Models = ModelChoice | Iterable[ModelChoice] | Mapping[str, ModelChoice]
Arguments = ParamSpec("Arguments")

REPORT_AGES = "report"
"""For `at`: up to nine ages, from 10 minutes on, that suit the log."""


def backtest(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    models: Models | None = None,
    forecasts: Any = None,
    folds: int | None = None,
    protocol: str | None = None,
    since: Now = None,
    min_shares: int = 10,
    top: int | None = None,
    seed: int = 0,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration | None = None,
    level: float = 0.8,
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> Backtest:
    """Forecast each post that had finished by `now`, from its early counts, and compare with how it ended.

    Args:
        log: A log, or anything that `read` takes.
        at: The ages to score at. By default "10m,1h,6h", or later ones where totals were read less often.
        models: Names, files or models, in a list or by name. By default all that the log allows. The
            baselines `growth`, `typical`, `linear` and `boosted` are always added.
        forecasts: A table of your own, with `cascade`, `age` and `forecast`. Only its posts are then scored.
        folds: Learn from the other folds. By default a model learns from the log before each forecast.
        protocol: "deep-learning" learns from the first 70 % of the posts, and scores the last 15 %.
        since: Score only posts made from then on. "fair" is when the baselines could first have learned.
        min_shares: The count from which a post is scored.
        top: M for breakout coverage. By default a tenth of the scored posts, and at most 100.
        seed: For the folds and the resampling.
        horizon: The age at which a post has its final size: "7d", or "1d" under the protocol.
        now, measure, features, level, mean_degree, margin, kernel, timeframes, window: As in `forecast`.

    Returns:
        The backtest, with `.summary()`, `.forecasts` and `.report(path)`.

    Example:
        >>> import ripplecast as rc
        >>> result = rc.backtest("examples/shares.csv", "1h", horizon="1d", models="prior")
        >>> result.summary()["model"].to_list()
        ['prior', 'growth', 'typical', 'linear', 'boosted']
    """
    min_shares, seed = check_int("min_shares", min_shares), check_int("seed", seed, least=0)
    top = None if top is None else check_int("top", top)
    question = Question(as_horizon(horizon or ("1d" if protocol else "7d")), level, scored_from=min_shares)
    chosen = _named(
        MODELS if models is None else models,
        SeismicParameters.of(mean_degree, margin, kernel, timeframes, window),
    )
    theirs = None if forecasts is None else read_forecasts(forecasts, question.horizon)
    log, question = prepared(log, chosen.values(), question, measure, features)
    if models is None and not log.has_events:
        chosen = {name: model for name, model in chosen.items() if not model.needs_events}
    moment = complete_until(log, now)
    finished = finished_posts(log, moment, question.horizon)
    if at is None and theirs is not None:
        at = outside.ages(theirs)
    ages = _ages(at, log, finished, question.horizon)
    question = replace(question, ages=tuple(ages))
    split = choose_split(log, moment, finished, folds, protocol, seed)
    scored = scored_posts(log, split.tested, since, chosen, question.horizon)

    cutoffs = _large_enough(log, Cutoffs.grid(scored, ages), min_shares)
    truth = _truth(log, cutoffs, question.horizon)
    if theirs is not None:
        rows = outside.covered(truth, theirs)
        cutoffs, truth = cutoffs[rows], truth[rows]
    tables = {}
    with task("Backtesting", len(chosen)) as advance, muted():
        for name, model in chosen.items():
            tables[name] = truth.hstack(split.predict(model, cutoffs, question))
            advance(1)
    if theirs is not None:
        tables |= outside.beside(truth, theirs, taken=chosen)
    # Given no rows, a model notes only what it has to say of the log.
    notes = {
        each.code: each for model in chosen.values() for each in model.notes(log, tables["growth"].clear())
    }
    for message in notes.values():
        note(message)

    long = pl.concat(
        [table.select(pl.lit(name).alias("model"), pl.all()) for name, table in tables.items()],
        how="diagonal_relaxed",
    )
    long = long.with_columns(ape=ape(pl.col("forecast"), pl.col("final")).fill_null(np.inf))
    count = len(cutoffs.offsets) - 1
    top = min(top, count) if top else min(max(count // 10, 1), 100)
    result = Backtest(long, top, min_shares, seed, question, split, chosen, scored)
    if result.caveat:
        note(result.caveat)
    return result


def _summary_of(function: Callable[Arguments, Backtest]) -> Callable[Arguments, pl.DataFrame]:
    @wraps(function, assigned=("__module__",))
    def evaluate(*arguments: Arguments.args, **options: Arguments.kwargs) -> pl.DataFrame:
        """A backtest's scores.

        Args:
            log, at, and the options: As in `backtest`.

        Returns:
            A row per age and model: APE percentiles and bins, MSLE, the range's record, and breakouts found.

        Example:
            >>> import ripplecast as rc
            >>> rc.evaluate("examples/shares.csv", "1h", horizon="1d", models="prior").columns[:4]
            ['model', 'age', 'cascades', 'median_ape']
        """
        return function(*arguments, **options).summary()

    evaluate.__signature__ = signature(function).replace(return_annotation=pl.DataFrame)  # type: ignore[attr-defined]
    return evaluate


evaluate = _summary_of(backtest)


def _named(models: Models, parameters: SeismicParameters) -> dict[str, Model]:
    """The models by the names that they are shown under, with the baselines last."""
    if not isinstance(models, Mapping):
        listed: dict[str, ModelChoice] = {}
        for model in models if isinstance(models, Iterable) and not isinstance(models, str) else [models]:
            if not isinstance(model, str | os.PathLike):
                name = resolve_model(model).name
                listed[f"{name} {len(listed) + 1}" if name in listed or name in BASELINES else name] = model
            elif Path(model).is_file():
                listed[os.fspath(model)] = model
            else:
                listed |= {name.strip(): name.strip() for name in os.fspath(model).split(",")}
        models = listed
    return {
        f"{name} (yours)" if name in BASELINES else name: resolve_model(model, parameters)
        for name, model in models.items()
        if not (isinstance(model, str) and model in BASELINES)
    } | BASELINES


def _ages(
    at: Duration | Iterable[Duration] | None, log: Cascades, posts: NDArray[np.int64], horizon: float
) -> list[float]:
    if at is None or (isinstance(at, str) and at == REPORT_AGES):
        ages = usable_ages(log, posts, horizon, many=at is not None)
    else:
        ages = [age for age in each_in_seconds(at) if age < horizon]
    if not ages:
        raise RipplecastError(
            "ages_past_horizon",
            "Forecasts are scored at ages below the horizon of {horizon:duration}.",
            horizon=horizon,
        )
    return ages


def _truth(log: Cascades, cutoffs: Cutoffs, horizon: float) -> pl.DataFrame:
    columns = {
        "cascade": log.ids.gather(cutoffs.cascade),
        "age": cutoffs.age,
        "observed": log.counts.by(cutoffs),
    }
    return pl.DataFrame(columns | {"final": log.counts.final(cutoffs.cascade, horizon).astype(np.int64)})


def _large_enough(log: Cascades, cutoffs: Cutoffs, least: int) -> Cutoffs:
    read = require_readings(log, cutoffs)
    large = read[log.counts.by(read) >= least]
    if not len(large):
        raise RipplecastError(
            "none_large_enough",
            "None of the {posts} finished posts had {least} {measure:word} by the age of {age:duration}. "
            "Lower {@min_shares}.",
            posts=len(cutoffs.offsets) - 1,
            least=least,
            measure=log.measure,
            age=cutoffs.age.max(initial=0),
        )
    return large
