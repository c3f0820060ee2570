"""Offer a running store to the pages, which otherwise work on a log that stands still."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import polars as pl
from fastapi import Depends, HTTPException

from ripplecast.cascades import Cascades
from ripplecast.forecasting import predict
from ripplecast.live.service import Live
from ripplecast.models.base import Model
from ripplecast.ranking import growing_at
from ripplecast.server.cache import Cache
from ripplecast.server.live.admission import Admission
from ripplecast.server.workspace import Current, Files, Running, Workspace

MOST_EVENTS = 40_000_000
"""Of a larger store, the pages that need a whole log get the newest posts."""

_QUICK = 0.25
_REST = 10


@dataclass
class _Snapshot:
    revision: int
    state: object
    now: int
    log: Cascades
    cost: float
    taken: float = field(default_factory=time.monotonic)
    scores: tuple[Model, pl.DataFrame] | None = None


class StoreSource:
    """The whole log is read only when a page asks, and read again in at most a tenth of the time."""

    live = True

    def __init__(self, system: Live, name: str | None = None) -> None:
        self.system = system
        self.name = name or system.store.path.name
        self.admission = Admission()
        self.cache = Cache()
        self._snapshot: _Snapshot | None = None
        self._reading = threading.Lock()

    @property
    def model(self) -> Model:
        return self.system.model

    @property
    def problems(self) -> dict[str, str]:
        return self.system.problems

    @property
    def revision(self) -> int:
        return self._current().revision

    def log(self) -> Cascades:
        return self._current().log

    def posts(self, ids: Sequence[str]) -> Cascades:
        return Files("", self.system.holding(ids)).posts(ids)

    def running(self, model: str, top: int | None = 1) -> Running | None:
        if model != self.system.name:
            return None
        if top is not None and top <= self.system.options.top:
            standing = self.system.standing
            scores = standing.rows.select("cascade", "age", "observed", "forecast")
            return Running(standing.now, scores, standing.growing)
        snapshot, chosen, question = self._current(), self.model, self.system.options.question
        if snapshot.scores is None or snapshot.scores[0] is not chosen:
            log, moments = snapshot.log, growing_at(snapshot.log, snapshot.now, question.horizon)
            scores = predict(chosen, log, moments, question).select("observed", "forecast")
            snapshot.scores = (
                chosen,
                scores.with_columns(cascade=log.ids.gather(moments.cascade), age=moments.age),
            )
        return Running(snapshot.now, snapshot.scores[1], len(snapshot.scores[1]))

    def _state(self) -> object:
        return dict(self.system.tracker.ends), self.system.standing.now

    def _current(self) -> _Snapshot:
        old = self._snapshot
        if old is not None and (
            old.state == self._state() or time.monotonic() - old.taken < _REST * old.cost
        ):
            return old
        if old is None or old.cost < _QUICK:
            return self._read(old)
        if not self._reading.locked():
            threading.Thread(target=self._read, args=[old], daemon=True).start()
        return old

    def _read(self, old: _Snapshot | None) -> _Snapshot:
        with self._reading:
            if self._snapshot is None or self._snapshot is old:
                began, state, now = time.monotonic(), self._state(), self.system.standing.now
                log = self.system.tracker.snapshot(MOST_EVENTS)
                revision = old.revision + 1 if old else 0
                self._snapshot = _Snapshot(revision, state, now, log.until(now), time.monotonic() - began)
            return self._snapshot


def workspace_of(system: Live, name: str | None = None) -> Workspace:
    return Workspace(
        StoreSource(system, name), system.learner, system.options.question, system.options.parameters
    )


async def _source(workspace: Current) -> StoreSource:
    if not isinstance(workspace.source, StoreSource):
        raise HTTPException(409, "This server has no store. Start it with --store DIR.")
    return workspace.source


Stored = Annotated[StoreSource, Depends(_source)]
