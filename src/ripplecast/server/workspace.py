"""The log that the app has open, with its default model and what has been computed from it."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from fastapi import Depends, Request, Response

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.models.base import Model, Question
from ripplecast.models.registry import DEFAULT_MODEL, MODELS, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.server.cache import Cache, Result
from ripplecast.server.replies import Refusal

_LIVE_JOB_LIFE = 900


class Running(NamedTuple):
    now: int
    scores: pl.DataFrame
    """`cascade`, `age`, `observed` and `forecast`, for the leading posts or for all."""
    growing: int


class Source(Protocol):
    """Where the events come from: files read once, or a store that keeps growing."""

    @property
    def name(self) -> str: ...

    @property
    def live(self) -> bool: ...

    @property
    def revision(self) -> int:
        """Changes whenever `log()` does, which retires the results kept for the old one."""

    def log(self) -> Cascades:
        """Everything held: the same object until the revision changes."""

    def posts(self, ids: Sequence[str]) -> Cascades:
        """Those of these posts that exist, in this order, with their newest events."""

    def running(self, model: str, top: int | None = 1) -> Running | None:
        """The latest forecasts, of the `top` largest at least or of all, if it keeps any for this model."""


@dataclass(frozen=True)
class Files:
    """A log that was read once."""

    name: str
    cascades: Cascades
    live = False
    revision = 0

    def log(self) -> Cascades:
        return self.cascades

    def posts(self, ids: Sequence[str]) -> Cascades:
        wanted = pl.DataFrame({"cascade": ids}, schema={"cascade": pl.String})
        held = self.cascades.ids.to_frame().with_row_index().filter(pl.col("cascade").is_in(list(ids)))
        found = wanted.join(held, on="cascade", maintain_order="left")
        return self.cascades.take(found["index"].to_numpy().astype(np.int64))

    def running(self, model: str, top: int | None = 1) -> None:
        return None


@dataclass(frozen=True)
class Workspace:
    """What a request works on. Opening another file makes a new one, so no request sees two logs."""

    source: Source | None = None
    default_model: ModelChoice = DEFAULT_MODEL
    """A built-in model's name, or a model."""
    question: Question = field(default_factory=Question)
    parameters: SeismicParameters = field(default_factory=SeismicParameters)
    cache: Cache = field(default_factory=Cache)
    model_file: str | None = None
    """The name of the file that the default model came from."""

    @property
    def opened(self) -> Source:
        if self.source is None:
            raise Refusal("no_log_open", "No log is open. Open a file first.", status=409)
        return self.source

    @property
    def log(self) -> Cascades:
        return self.opened.log()

    @property
    def model_names(self) -> list[str]:
        """The names that a request may use, the default first."""
        default = self._default.name
        return [default, *(name for name in MODELS if name != default)]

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
    def _default(self) -> Model:
        return resolve_model(self.default_model, self.parameters)

    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, kept until the log changes."""
        return self.cache.get(key, compute, self.opened.revision)

    def job(self, key: Hashable, compute: Callable[[], Result], present: Callable[[Result], Any]) -> Response:
        """Slow work that the page polls for. On a live source it outlasts new events for a while."""
        period = time.monotonic() // _LIVE_JOB_LIFE if self.opened.live else 0
        return self.cache.job((period, key), compute, present)


async def _current(request: Request) -> Workspace:
    return request.app.state.workspace


Current = Annotated[Workspace, Depends(_current)]
