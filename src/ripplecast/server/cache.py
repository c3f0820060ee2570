"""Keep results between requests, and run slow work in the background while the page polls for it."""

import logging
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import polars as pl
from fastapi import HTTPException, Response

from ripplecast._core.progress import Advance, logger, reporting
from ripplecast.cascades import Cascades
from ripplecast.server.replies import reply

Result = TypeVar("Result")

MOST_JOBS = 4
_MOST_RESULTS = 256
_MOST_BYTES = 1 << 30
_PATIENCE = 0.4

_job_slots = threading.BoundedSemaphore(MOST_JOBS)
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Gather the library's notes for the page, instead of printing them on every request."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    notes = _notes.get()
    if notes is not None and record.getMessage() not in notes:
        notes.append(record.getMessage())
    return notes is None


logger.addFilter(_divert)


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
    future: "Future[Result]" = field(default_factory=Future)
    notes: list[str] = field(default_factory=list)
    tasks: list[_Task] = field(default_factory=list)
    size: int = 0

    def fill(self, compute: Callable[[], Result]) -> None:
        try:
            with collecting_notes() as self.notes:
                result = compute()
            self.size = _bytes_of(result)
            self.future.set_result(result)
        except BaseException as error:
            self.future.set_exception(error)

    @contextmanager
    def report(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(label, total)
        self.tasks.append(task)
        try:
            yield task.advance
        finally:
            self.tasks = [other for other in self.tasks if other is not task]

    def progress(self) -> dict[str, Any]:
        tasks = [task for task in self.tasks if task.total] or self.tasks
        first = tasks[0] if tasks else _Task("", None)
        return {"label": first.label, "fraction": min(1, first.done / first.total) if first.total else None}


class Cache:
    """The latest results by key. Requests for the same key share one computation; failures are not kept."""

    def __init__(self) -> None:
        self._revision = 0
        self._entries: OrderedDict[Hashable, _Entry[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Result], revision: int | None = None) -> Result:
        """The result for a key. One that belongs to a `revision` goes as soon as another is asked for."""
        if revision is not None:
            self._retire(revision)
            key = _Revised(revision, key)
        entry, new = self._entry(key)
        if new:
            entry.fill(compute)
        return self._result(key, entry)

    def job(self, key: Hashable, compute: Callable[[], Result], present: Callable[[Result], Any]) -> Response:
        """The presented result if it is ready in a moment. Otherwise 202 with its progress: ask again."""
        entry, new = self._entry(key, _take_job_slot)
        if new:
            # A daemon, so that a long fit never holds up the server's exit.
            threading.Thread(target=_work, args=(entry, compute), daemon=True).start()
        if wait([entry.future], _PATIENCE).not_done:
            return reply(entry.progress(), 202)
        with collecting_notes() as notes:
            content = present(self._result(key, entry))
        return reply({**content, "notes": notes})

    def _entry(self, key: Hashable, admit: Callable[[], None] = lambda: None) -> tuple[_Entry[Any], bool]:
        with self._lock:
            new = key not in self._entries
            if new:
                admit()
                self._make_room()
                self._entries[key] = _Entry()
            self._entries.move_to_end(key)
            return self._entries[key], new

    def _retire(self, revision: int) -> None:
        with self._lock:
            if revision != self._revision:
                self._revision = revision
                for key in [key for key in self._entries if isinstance(key, _Revised)]:
                    del self._entries[key]

    def _make_room(self) -> None:
        held = sum(entry.size for entry in self._entries.values())
        for key, entry in list(self._entries.items()):
            if len(self._entries) < _MOST_RESULTS and held <= _MOST_BYTES:
                return
            if entry.future.done():
                held -= self._entries.pop(key).size

    def _result(self, key: Hashable, entry: _Entry[Result]) -> Result:
        if entry.future.exception() is not None:
            with self._lock:
                self._entries.pop(key, None)
        if (notes := _notes.get()) is not None:
            notes += [note for note in entry.notes if note not in notes]
        return entry.future.result()


def _take_job_slot() -> None:
    if not _job_slots.acquire(blocking=False):
        raise HTTPException(429, f"{MOST_JOBS} slow jobs are running already. Try again when one has ended.")


def _work(entry: _Entry[Result], compute: Callable[[], Result]) -> None:
    try:
        with reporting(entry.report):
            entry.fill(compute)
    finally:
        _job_slots.release()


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
