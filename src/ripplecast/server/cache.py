"""Keep results between requests, and run slow work in the background while the page polls for it."""

import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from typing import Any, Generic, TypeVar

import polars as pl
from cachetools import TLRUCache
from fastapi import Response
from pydantic import BaseModel

from ripplecast._core.messages import Message
from ripplecast._core.progress import Advance, collecting_notes, repeat, reporting
from ripplecast.cascades import Cascades
from ripplecast.server.replies import reply

Result = TypeVar("Result")

MOST_JOBS = 4
_MOST_RESULTS = 256
_MOST_BYTES = 1 << 30
_WAIT = 0.4
"""The seconds for which a request waits for its job before it is answered with 202."""

_job_slots = threading.BoundedSemaphore(MOST_JOBS)


class Progress(BaseModel):
    """How far a slow job has come."""

    label: str
    fraction: float | None


POLLED: dict[int | str, dict[str, Any]] = {202: {"model": Progress, "description": "Not ready: ask again."}}
"""The `responses` of a route that answers with `Cache.job`."""


@dataclass(frozen=True)
class _Revised:
    revision: int
    key: Hashable


@dataclass
class _Task:
    label: str
    total: float | None
    done: float = 0.0

    def advance(self, amount: float) -> None:
        self.done += amount


@dataclass
class _Entry(Generic[Result]):
    ttl: float
    future: "Future[Result]" = field(default_factory=Future)
    notes: list[Message] = field(default_factory=list)
    tasks: list[_Task] = field(default_factory=list)
    size: int = 0

    @contextmanager
    def report(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(label, total)
        self.tasks.append(task)
        try:
            yield task.advance
        finally:
            self.tasks = [other for other in self.tasks if other is not task]

    def progress(self) -> Progress:
        tasks = [task for task in self.tasks if task.total] or self.tasks
        first = tasks[0] if tasks else _Task("", None)
        return Progress(
            label=str(first.label), fraction=min(1, first.done / first.total) if first.total else None
        )


class Cache:
    """The latest results by key. Requests for the same key share one computation; failures are not kept.

    A result is kept for at most `ttl` seconds from when it was ready.
    """

    def __init__(self) -> None:
        self._revision = 0
        self._running: dict[Hashable, _Entry[Any]] = {}
        self._done: TLRUCache[Hashable, _Entry[Any]] = TLRUCache(
            _MOST_BYTES, lambda _, entry, now: now + entry.ttl, time.monotonic, _weight
        )
        self._lock = threading.Lock()

    def get(
        self, key: Hashable, compute: Callable[[], Result], revision: int | None = None, ttl: float = inf
    ) -> Result:
        """The result for a key. One that belongs to a `revision` goes as soon as a later one is asked for."""
        if revision is not None:
            self._retire(revision)
            key = _Revised(revision, key)
        new = _Entry[Result](ttl)
        with self._lock:
            entry = self._done.get(key) or self._running.setdefault(key, new)
        if entry is new:
            self._fill(key, entry, compute)
        return self._result(key, entry)

    def job(
        self, key: Hashable, compute: Callable[[], Result], present: Callable[[Result], Any], ttl: float = inf
    ) -> Response:
        """The presented result if it is ready in a moment. Otherwise 202 with its progress: ask again."""
        with self._lock:
            if not (entry := self._done.get(key) or self._running.get(key)):
                if not _job_slots.acquire(blocking=False):
                    return reply(Progress(label="", fraction=None), 202)
                entry = self._running[key] = _Entry(ttl)
                # A daemon, so that a long fit never holds up the server's exit.
                threading.Thread(target=self._work, args=(key, entry, compute), daemon=True).start()
        if wait([entry.future], _WAIT).not_done:
            return reply(entry.progress(), 202)
        with collecting_notes() as notes:
            content = present(self._result(key, entry))
        return reply({**content, "notes": notes})

    def _fill(self, key: Hashable, entry: _Entry[Result], compute: Callable[[], Result]) -> None:
        try:
            with collecting_notes() as entry.notes:
                result = compute()
            entry.size = _bytes_of(result)
            entry.future.set_result(result)
        except BaseException as error:
            entry.future.set_exception(error)
        with self._lock:
            if self._running.get(key) is entry:
                self._done[key] = self._running.pop(key)

    def _work(self, key: Hashable, entry: _Entry[Result], compute: Callable[[], Result]) -> None:
        try:
            with reporting(entry.report):
                self._fill(key, entry, compute)
        finally:
            _job_slots.release()

    def _retire(self, revision: int) -> None:
        with self._lock:
            if revision > self._revision:
                self._revision = revision
                self._drop(*(key for key in [*self._running, *self._done] if isinstance(key, _Revised)))

    def _drop(self, *keys: Hashable) -> None:
        for key in keys:
            self._running.pop(key, None)
            self._done.pop(key, None)

    def _result(self, key: Hashable, entry: _Entry[Result]) -> Result:
        if entry.future.exception() is not None:
            with self._lock:
                self._drop(key)
        repeat(entry.notes)
        return entry.future.result()


def _weight(entry: _Entry[Any]) -> int:
    """Its bytes, with a floor that limits the number of results, and a cap so that any one of them fits."""
    return min(max(entry.size, _MOST_BYTES // _MOST_RESULTS), _MOST_BYTES // 2)


def _bytes_of(value: object) -> int:
    match value:
        case pl.DataFrame() | pl.Series():
            return int(value.estimated_size())
        case _ if hasattr(value, "nbytes"):
            return value.nbytes
        case tuple() | list():
            return sum(map(_bytes_of, value))
        case dict():
            return sum(map(_bytes_of, value.values()))
        case _ if hasattr(value, "__dataclass_fields__"):
            # A result that refers to the open log does not make it any larger.
            parts = (getattr(value, name) for name in value.__dataclass_fields__)
            return sum(_bytes_of(part) for part in parts if not isinstance(part, Cascades))
        case _:
            return sys.getsizeof(value)
