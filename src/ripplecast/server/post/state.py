"""The post that a request is about, at one revision of the log, and the model that forecasts it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Annotated, Any, Literal

import numpy as np
from cachetools import LRUCache
from fastapi import Depends, Query, Response
from numpy.typing import ArrayLike, NDArray

from ripplecast.cascades import Cutoffs
from ripplecast.explain.analysis import PostAnalysis
from ripplecast.live.ranking import Snapshot
from ripplecast.models.base import LONGEST_HORIZON, SHORTEST_HORIZON, Model, Question
from ripplecast.models.checkpoints import Checkpoints, as_at
from ripplecast.server.evaluation import BacktestQuery, backtest_of
from ripplecast.server.post.sharers import Sharers, is_linked
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current, Files, Workspace
from ripplecast.structure.trees.forest import missing_links

Id = Annotated[str, Query(alias="id", description="The post's id.")]
Age = Annotated[float, Query(ge=0, allow_inf_nan=False, description="An age of the post, in seconds.")]
Horizon = Annotated[float | None, Query(ge=SHORTEST_HORIZON, le=LONGEST_HORIZON, description="In seconds.")]

_KEPT_POSTS = 16
_keeping = Lock()


@dataclass(frozen=True)
class PostState:
    revision: int
    running: Model | None
    """The default model as a live server had trained it by this revision."""
    analysis: PostAnalysis
    linked: bool
    """Whether it has a tree."""

    @classmethod
    def of(cls, workspace: Workspace, snapshot: Snapshot, age: float, horizon: float | None) -> "PostState":
        question = replace(workspace.question, horizon=horizon or workspace.question.horizon)
        analysis = PostAnalysis(snapshot.log, age, question, workspace.parameters)
        live = workspace.opened.live
        # Only a whole log shows that its parents all name the poster, and a store's is too costly to ask.
        linked = is_linked(analysis.post) and (
            live or not workspace.cached("no links", lambda: missing_links(workspace.log))
        )
        state = cls(snapshot.revision, snapshot.model if live else None, analysis, linked)
        with _keeping:
            return _kept(workspace).setdefault(tuple(state.about.values()), state)

    @property
    def about(self) -> dict[str, Any]:
        """What the first reply gives, and every later request passes back."""
        analysis = self.analysis
        return {
            "id": analysis.whole.ids[0],
            "revision": self.revision,
            "age": analysis.age,
            "horizon": analysis.question.horizon,
        }

    @cached_property
    def sharers(self) -> Sharers:
        return Sharers.of(self.analysis, self.linked)


def latest(workspace: Workspace, cascade: str, other: str | None = None) -> Snapshot:
    snapshot = workspace.latest([cascade] if other in (None, cascade) else [cascade, str(other)])
    snapshot.log.index(cascade)  # Raises unless the log has this post.
    return snapshot


def _kept(workspace: Workspace) -> LRUCache[tuple[Any, ...], PostState]:
    """Open posts have a cache of their own, since each revision of a feed would evict other results."""
    return workspace.cache.get("open posts", lambda: LRUCache(_KEPT_POSTS))


def _state(
    workspace: Current, cascade: Id, age: Age, revision: int = 0, horizon: Horizon = None
) -> PostState:
    with _keeping:
        kept = _kept(workspace).get((cascade, revision, age, horizon))
    return kept or PostState.of(workspace, latest(workspace, cascade), age, horizon)


State = Annotated[PostState, Depends(_state)]


@dataclass(frozen=True)
class Forecaster:
    """The model that a list used for this post: as it stood at the time, or as a backtest trained it."""

    workspace: Current
    state: State
    model: Annotated[str | None, Query(description="A name from /api/log, or from the backtest.")] = None
    backtest: Annotated[
        Literal["time", "folds"] | None, Query(description="How that backtest was split.")
    ] = None
    min_shares: Annotated[int, Query(ge=1, le=1_000_000, description="That backtest's setting.")] = 10

    @property
    def name(self) -> str:
        return self.model if self.backtest and self.model else self.workspace.model_name(self.model)

    def reply(self, ages: ArrayLike, present: Callable[[Model], dict[str, Any]]) -> Response:
        """`present` with a model trained for these rising ages, or 202 while that learns."""
        post, about = self.state.analysis.whole, self.state.about
        times = post.times_of(Cutoffs.grid([0], ages))

        def content(model: Model) -> dict[str, Any]:
            return {**about, "model": self.name, **present(model)}

        running = self.state.running if self.name == self.workspace.model_name(None) else None
        if self.backtest:
            key: Any = about["id"], self.backtest, self.min_shares, *times
        elif running is not None and (running.until or times[0]) <= times[0]:
            return reply(content(running))
        else:
            # On a feed the last time changes at each revision, which must not start a new job.
            moving = self.workspace.opened.live and len(times) > 1
            key = running and running.until, *times[: -1 if moving else None]
        job = "post model", self.name, about["horizon"], key
        return self.workspace.job(job, lambda: self._train(times, running), content)

    def _train(self, times: NDArray[np.int64], running: Model | None) -> Model:
        workspace, analysis, source = self.workspace, self.state.analysis, self.workspace.opened
        if self.backtest:
            return self._backtested(times, analysis.question)
        model, question = workspace.model(self.name), analysis.question
        if model.needs_events:
            analysis.whole.require_events(self.name)
        if not model.learns:
            return model
        if isinstance(source, Files):
            return as_at(model, workspace.log, times, question)

        def at(time: int) -> Model:
            return (
                source.system.retraining.as_at(time)
                if running
                else as_at(model, workspace.log, time, question)
            )

        # From the newest model back, so that the newest also serves any later time.
        models = [running if running and (running.until or 0) <= times[-1] else at(times[-1])]
        while (since := models[0].until) is not None and times[0] < since:
            times = times[times < since]
            models.insert(0, at(times[-1]))
        return Checkpoints(np.array([each.until for each in models[1:]], np.int64), dict(enumerate(models)))

    def _backtested(self, times: NDArray[np.int64], question: Question) -> Model:
        query = BacktestQuery(
            horizon=question.horizon, min_shares=self.min_shares, folds=self.backtest == "folds"
        )
        result = backtest_of(self.workspace, query)
        log, model = result.split.log, result.models.get(self.name) or self.workspace.model(self.name)
        model = result.split.model_for(model, log.index(self.state.about["id"]), result.question)
        return as_at(model, log, times, result.question)


Chosen = Annotated[Forecaster, Depends()]
