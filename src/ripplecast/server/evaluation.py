"""The evaluation page's API: one backtest per choice of settings, and the tables drawn from it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, WEEK
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.evaluation.backtest import REPORT_AGES, backtest
from ripplecast.evaluation.result import Backtest
from ripplecast.evaluation.scores import APE_BINS
from ripplecast.models.settings import LONGEST_HORIZON, SHORTEST_HORIZON
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api/evaluation", tags=["evaluation"])

_HORIZONS = (HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK)
_ENOUGH_POSTS = 30
_FOLDS = 5
_MOST_POSTS = 30


class Trial(BaseModel, frozen=True):
    """How to backtest."""

    horizon: float | None = Field(None, ge=SHORTEST_HORIZON, le=LONGEST_HORIZON, description="In seconds.")
    min_shares: int = Field(10, ge=1, le=1_000_000)
    folds: bool = Field(False, description=f"Split into {_FOLDS} folds instead of by time.")
    top: int | None = Field(None, ge=1, le=200, description="M, for breakout coverage.")


class Cell(Trial, frozen=True):
    """One model's forecasts at one age, in one APE bin."""

    model: str
    age: float
    bin: int = Field(ge=0, lt=len(APE_BINS))


@router.get("")
def evaluation(workspace: Current, trial: Annotated[Trial, Query()]) -> Response:
    """Scores by model and age, and which of the true top M each model found. 202 until it is ready."""

    def present(result: Backtest) -> dict[str, Any]:
        posts = result.forecasts["cascade"].n_unique()
        result = replace(result, top=min(trial.top or result.top, posts))
        grid = result.coverage_grid()
        leaders = grid.select("rank", "cascade", "final").unique(maintain_order=True)
        return {
            "posts": posts,
            "top": result.top,
            "level": result.settings.level,
            "scores": result.summary(),
            "leaders": _titled(leaders, result.split.log),
            "covered": grid.group_by("model", "age", maintain_order=True).agg("covered"),
        }

    return _backtested(workspace, trial, present)


@router.get("/posts")
def posts_in_bin(workspace: Current, cell: Annotated[Cell, Query()]) -> Response:
    """The largest posts behind one bar of the APE chart."""

    def present(result: Backtest) -> dict[str, Any]:
        ape = pl.col("ape")
        position = pl.when(ape.is_finite()).then((ape * 4).ceil().clip(1, len(APE_BINS) - 1)).otherwise(0)
        rows = result.forecasts.filter(position == cell.bin, model=cell.model, age=cell.age)
        largest = rows.sort("final", "cascade", descending=[True, False]).head(_MOST_POSTS)
        return {"count": len(rows), "posts": _titled(largest, result.split.log)}

    return _backtested(workspace, cell, present)


def _backtested(
    workspace: Workspace, trial: Trial, present: Callable[[Backtest], dict[str, Any]]
) -> Response:
    log, settings = workspace.log, workspace.settings
    offered = sorted({*_HORIZONS, settings.horizon})
    horizon = trial.horizon or _usable_horizon(log, [each for each in offered if each <= settings.horizon])
    by_time = log.dated and not trial.folds
    since = _fair_start(log, horizon) if by_time else None
    options: dict[str, Any] = {
        "folds": None if by_time else _FOLDS,
        "since": since,
        "min_shares": trial.min_shares,
        "horizon": horizon,
        "level": settings.level,
        "mean_degree": settings.initial_degree or settings.mean_degree,
        "margin": settings.margin,
        "kernel": settings.kernel,
        "timeframes": settings.timeframes,
        "window": settings.window,
    }

    def run() -> Backtest | str:
        models = {name: workspace.model(name) for name in workspace.model_names}
        try:
            return backtest(log, REPORT_AGES, models=models, **options)
        except RipplecastError as error:
            return str(error)

    def answer(result: Backtest | str) -> dict[str, Any]:
        found = {"missing": result} if isinstance(result, str) else present(result)
        return {"horizon": horizon, "horizons": offered, "since": since, **found}

    return workspace.job(("backtest", horizon, trial.min_shares, trial.folds), run, answer)


def _usable_horizon(log: Cascades, horizons: list[float]) -> float:
    """The longest horizon at which every model can be judged fairly, so that a day's export is scored too."""
    if not log.dated:
        return horizons[-1]
    fair = [horizon for horizon in horizons if _fair_start(log, horizon)]
    reached = [horizon for horizon in horizons if np.mean(log.ages_at(log.end) >= horizon) >= 0.5]
    return max(fair or reached, default=horizons[0])


def _fair_start(log: Cascades, horizon: float) -> datetime | None:
    """When the baselines first had finished posts to learn from, if enough later ones can be scored."""
    if len(log) < _ENOUGH_POSTS:
        return None
    start = np.sort(log.start)[_ENOUGH_POSTS - 1] + round(horizon * MICROSECONDS)
    later = (log.start >= start) & (log.ages_at(log.end) >= horizon)
    return log.as_times(np.array([start]))[0] if later.sum() >= max(_ENOUGH_POSTS, len(log) / 5) else None


def _titled(table: pl.DataFrame, log: Cascades) -> pl.DataFrame:
    if "title" not in log.posts:
        return table
    return table.join(log.posts.select("cascade", "title"), on="cascade", how="left", maintain_order="left")
