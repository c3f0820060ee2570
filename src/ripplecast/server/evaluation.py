"""The evaluation page's API: one backtest per choice of settings, and the tables drawn from it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import collecting_notes, note
from ripplecast.cascades import Cascades
from ripplecast.evaluation.backtest import REPORT_AGES, backtest
from ripplecast.evaluation.result import Backtest
from ripplecast.evaluation.scores import APE_BINS
from ripplecast.evaluation.selection import fair_start, finished_posts, usable_horizon
from ripplecast.io.clock import complete_until
from ripplecast.models.base import LONGEST_HORIZON, SHORTEST_HORIZON, Model
from ripplecast.server.cache import POLLED
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api/evaluation", tags=["evaluation"])

_HORIZONS = (HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK)
_FOLDS = 5
_MOST_POSTS = 30


class BacktestQuery(BaseModel, frozen=True):
    """How to backtest."""

    horizon: float | None = Field(
        default=None, ge=SHORTEST_HORIZON, le=LONGEST_HORIZON, description="In seconds."
    )
    min_shares: int = Field(default=10, ge=1, le=1_000_000)
    folds: bool = Field(default=False, description=f"Split into {_FOLDS} folds instead of by time.")
    top: int | None = Field(default=None, ge=1, le=200, description="M, for breakout coverage.")


class Cell(BacktestQuery, frozen=True):
    """One model's forecasts at one age, in one APE bin."""

    model: str
    age: float
    bin: int = Field(ge=0, lt=len(APE_BINS))


class Score(BaseModel):
    """One model at one age. An infinite APE is null."""

    model: str
    age: float
    cascades: int
    median_ape: float | None
    ape_75: float | None
    ape_95: float | None
    msle: float | None
    interval_coverage: float | None
    interval_width: float | None
    breakout_coverage: float | None
    no_forecast: float
    ape_to_25: float
    ape_to_50: float
    ape_to_75: float
    ape_to_100: float
    ape_over_100: float


class FinishedPost(BaseModel):
    cascade: str
    title: str | None = None
    final: float


class Leader(FinishedPost):
    rank: int


class Covered(BaseModel):
    """Whether a model's own top at this age held each of the leaders."""

    model: str
    age: float
    covered: list[bool]


class Backtested(BaseModel):
    horizon: float
    horizons: list[float]
    folds: bool
    since: str | None
    notes: list[str]


class Unscored(Backtested):
    missing: str


class Scored(Backtested):
    posts: int
    top: int
    level: float
    scores: list[Score]
    leaders: list[Leader]
    covered: list[Covered]


class ScoredPost(FinishedPost):
    observed: int
    forecast: float | None
    ape: float | None


class BinPosts(Backtested):
    count: int
    posts: list[ScoredPost]


@router.get("", response_model=Scored | Unscored, responses=POLLED)
def evaluation(workspace: Current, query: Annotated[BacktestQuery, Query()]) -> Response:
    """Scores by model and age, and which of the true top M each model found. 202 until it is ready."""

    def present(result: Backtest) -> dict[str, Any]:
        posts = result.forecasts["cascade"].n_unique()
        result = replace(result, top=min(query.top or result.top, posts))
        grid = result.coverage_grid()
        leaders = grid.select("rank", "cascade", "final").unique(maintain_order=True)
        return {
            "posts": posts,
            "top": result.top,
            "level": result.question.level,
            "scores": result.summary(),
            "leaders": _titled(leaders, result.split.log),
            "covered": grid.group_by("model", "age", maintain_order=True).agg("covered"),
        }

    return _backtested(workspace, query, present)


@router.get("/posts", response_model=BinPosts | Unscored, responses=POLLED)
def posts_in_bin(workspace: Current, cell: Annotated[Cell, Query()]) -> Response:
    """The largest posts behind one bar of the APE chart."""

    def present(result: Backtest) -> dict[str, Any]:
        ape = pl.col("ape")
        position = pl.when(ape.is_finite()).then((ape * 4).ceil().clip(1, len(APE_BINS) - 1)).otherwise(0)
        rows = result.forecasts.filter(position == cell.bin, model=cell.model, age=cell.age)
        largest = rows.sort("final", "cascade", descending=[True, False]).head(_MOST_POSTS)
        return {"count": len(rows), "posts": _titled(largest, result.split.log)}

    return _backtested(workspace, cell, present)


def backtest_of(workspace: Workspace, query: BacktestQuery) -> Backtest:
    """The backtest that the page shows for these settings."""
    settings = _settings(workspace, query)
    result = workspace.job_result(settings, lambda: _run(workspace, settings))
    if isinstance(result, Message):
        raise RipplecastError(result)
    return result


class _Settings(NamedTuple):
    """A query with its defaults filled in."""

    horizon: float
    min_shares: int
    folds: bool


def _horizons(workspace: Workspace) -> list[float]:
    return sorted({*_HORIZONS, workspace.question.horizon})


def _settings(workspace: Workspace, query: BacktestQuery) -> _Settings:
    shorter = [each for each in _horizons(workspace) if each <= workspace.question.horizon]
    horizon = query.horizon or workspace.job_result("horizon", lambda: usable_horizon(workspace.log, shorter))
    return _Settings(horizon, query.min_shares, query.folds or not workspace.log.dated)


def _since(workspace: Workspace, settings: _Settings) -> datetime | None:
    log = workspace.log
    start = (
        None
        if settings.folds
        else workspace.job_result(("since", settings), lambda: fair_start(log, settings.horizon))
    )
    return None if start is None else log.as_times(np.array([start]))[0]


def _run(workspace: Workspace, settings: _Settings) -> Backtest | Message:
    try:
        with collecting_notes() as notes:
            result = backtest(
                workspace.log,
                REPORT_AGES,
                models=_scorable(workspace, settings.horizon),
                folds=_FOLDS if settings.folds else None,
                since=_since(workspace, settings),
                min_shares=settings.min_shares,
                features=list(workspace.question.features),
                horizon=settings.horizon,
                level=workspace.question.level,
            )
    except RipplecastError as error:
        return _for_page(error.message)
    for message in notes:
        note(_for_page(message))
    return result


def _scorable(workspace: Workspace, horizon: float) -> dict[str, Model]:
    """The models on offer, but for a model file that has seen every finished post."""
    log, models = workspace.log, {name: workspace.model(name) for name in workspace.usable_models}
    default = workspace.model_name(None)
    if (until := models[default].until) and log.dated:
        finished = finished_posts(log, complete_until(log, None), horizon)
        if log.start[finished].max() <= until:
            del models[default]
            note(
                "file_not_scored",
                "The model file is not scored: no post made after its training has finished.",
            )
    return models


def _for_page(message: Message) -> Message:
    """Where the library's advice is an option that the page lacks, the advice that the page can follow."""
    match message.code:
        case "none_finished":
            return Message(
                "none_finished_on_page",
                "No post is known whole up to the horizon of {horizon:duration}: the oldest is known to the "
                "age of {oldest:duration}. Choose a shorter {@horizon}.",
                **message.values,
            )
        case "age_finer_than_data":
            return Message(
                "age_finer_on_page",
                "No post had been read by the age of {age:duration}: the usual first reading is at "
                "{usual:duration}. Choose a longer {@horizon}.",
                **message.values,
            )
        case "cold_start" if message.values["advice"]:
            return Message(
                "cold_start_on_page",
                "With too few finished posts to learn from, a stand-in made some of the forecasts of "
                "{models}. Choose folds under {@folds} to give them a fairer start.",
                **message.values,
            )
    return message


def _backtested(
    workspace: Workspace, query: BacktestQuery, present: Callable[[Backtest], dict[str, Any]]
) -> Response:
    settings = _settings(workspace, query)

    def answer(result: Backtest | Message) -> dict[str, Any]:
        found = {"missing": result} if isinstance(result, Message) else present(result)
        return {
            **settings._asdict(),
            "horizons": _horizons(workspace),
            "since": _since(workspace, settings),
            **found,
        }

    return workspace.job(settings, lambda: _run(workspace, settings), answer)


def _titled(table: pl.DataFrame, log: Cascades) -> pl.DataFrame:
    if "title" not in log.posts:
        return table
    return table.join(log.posts.select("cascade", "title"), on="cascade", how="left", maintain_order="left")
