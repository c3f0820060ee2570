"""The log that the app has open, with its default model and what has been computed from it."""

import secrets
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from fastapi import Depends, Query, Request, Response

from ripplecast._core.durations import MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.forecasting import learned_other_measure
from ripplecast.io.clock import resolve_now
from ripplecast.live.ranking import Snapshot
from ripplecast.models.base import Model, Question
from ripplecast.models.registry import DEFAULT_MODEL, MODELS, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.server.cache import Cache, Result
from ripplecast.server.replies import Refusal

if TYPE_CHECKING:
    from ripplecast.server.live.source import StoreSource

_LIVE_JOB_TTL = 15 * MINUTE


@dataclass(frozen=True)
class Files:
    """A log that was read once."""

    name: str
    log: Cascades
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    live = False

    @classmethod
    def named(cls, files: list[str], log: Cascades) -> "Files":
        """Many files go by the last in order of name, which for daily exports is the newest."""
        return cls(", ".join(files) if len(files) < 3 else f"{max(files)} +{len(files) - 1}", log)

    @cached_property
    def now(self) -> int:
        return resolve_now(self.log, None)


@dataclass(frozen=True)
class Workspace:
    """What a request works on. Each has a copy of its own, so it sees one log, at one revision."""

    source: "Files | StoreSource | None" = None
    default_model: ModelChoice = DEFAULT_MODEL
    """A built-in model's name, or a model."""
    question: Question = field(default_factory=Question)
    parameters: SeismicParameters = field(default_factory=SeismicParameters)
    cache: Cache = field(default_factory=Cache)
    model_file: str | None = None
    """The name of the file that the default model came from."""

    @property
    def opened(self) -> "Files | StoreSource":
        if self.source is None:
            raise Refusal("no_log_open", "No log is open. Open a file first.", status=409)
        return self.source

    @property
    def log_id(self) -> str | None:
        """Tells the open log from any that replaces it. A store stays the same one across restarts."""
        return self.source.id if self.source else None

    @cached_property
    def snapshot(self) -> Snapshot:
        """The whole log, its present moment, and the default model, which a store has trained already."""
        source = self.opened
        if isinstance(source, Files):
            return Snapshot(0, source.now, self._default, source.log)
        return source.snapshot()

    @property
    def log(self) -> Cascades:
        return self.snapshot.log

    def latest(self, ids: Sequence[str]) -> Snapshot:
        """As `snapshot`, for those of these posts that exist. It is current however large the store."""
        source = self.opened
        return self.snapshot.only(ids) if isinstance(source, Files) else source.system.ranking.posts(ids)

    @property
    def model_names(self) -> list[str]:
        """The names that a request may use, the default first."""
        default = self._default.name
        return [default, *(name for name in MODELS if name != default)]

    @property
    def usable_models(self) -> list[str]:
        """Those of them that can forecast this log."""
        events = self.source is None or self.log.has_events
        default, *others = self.model_names
        return [default, *(name for name in others if events or not self.model(name).needs_events)]

    def model_name(self, name: str | None) -> str:
        """A request's model, checked: only a name gets through, never a path."""
        if name and name not in self.model_names:
            raise RipplecastError(
                "model_not_served",
                'There is no model "{name}". Choose from {names}.',
                name=name,
                names=self.model_names,
            )
        return name or self.model_names[0]

    def model(self, name: str | None) -> Model:
        name = self.model_name(name)
        return self._default if name == self._default.name else resolve_model(name, self.parameters)

    @cached_property
    def _given(self) -> Model:
        return resolve_model(self.default_model, self.parameters)

    @cached_property
    def _default(self) -> Model:
        """A model file is offered only for the measure that it learned."""
        if isinstance(self.source, Files) and learned_other_measure(self._given, self.source.log):
            return resolve_model(DEFAULT_MODEL, self.parameters)
        return self._given

    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, kept until the log changes."""
        return self.cache.get(key, compute, self.snapshot.revision)

    def recent(self, name: str, compute: Callable[..., Result], most: int) -> Callable[..., Result]:
        """`compute`, with its `most` recent results kept until the log changes, whatever else is asked."""
        return self.cached(name, lambda: lru_cache(most)(compute))

    def job(self, key: Hashable, compute: Callable[[], Result], present: Callable[[Result], Any]) -> Response:
        """Slow work that the page polls for. On a live source it outlasts new events for a while."""
        return self.cache.job(key, compute, present, self._job_ttl)

    def job_result(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What `job` presents, however long that takes."""
        return self.cache.get(key, compute, ttl=self._job_ttl)

    @property
    def _job_ttl(self) -> float:
        return _LIVE_JOB_TTL if self.opened.live else np.inf

    def for_request(self, measure: str | None = None) -> "Workspace":
        """A copy that has taken no snapshot yet. Each of a file's other measures has its own results."""
        copy, source = replace(self, default_model=self._given), self.source
        if measure is None or source is None:
            return copy
        if measure == (source.log if isinstance(source, Files) else source.system.tracker).measure:
            return copy
        if not isinstance(source, Files):
            raise RipplecastError(
                "store_has_one_measure",
                "A store is served in one measure. For another, start `ripplecast serve --measure {name}`.",
                name=measure,
            )
        return self.cache.get(
            ("measure", measure),
            lambda: replace(
                copy, source=replace(source, log=source.log.with_measure(measure)), cache=Cache()
            ),
        )


async def _current(
    request: Request,
    log: Annotated[str | None, Query(description="An id from /api/log. 409 if another log is open.")] = None,
    measure: Annotated[
        str | None, Query(description="One of a file's measures, by default its first.")
    ] = None,
) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    request.app.state.last_request = time.monotonic()
    if log not in (None, workspace.log_id):
        raise Refusal("log_replaced", "The server has opened another log in place of this one.", status=409)
    return workspace.for_request(measure)


Current = Annotated[Workspace, Depends(_current)]
