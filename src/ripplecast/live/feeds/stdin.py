"""Ingest standard input as it comes."""

import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast.live.feeds import files
from ripplecast.live.feeds.batches import MOST_BYTES, parse_events
from ripplecast.store.upkeep import tidy
from ripplecast.store.writer import Receipt, Store

_PAUSE = 1.0
_MOST_LINES_IN_FIELD = 20
# A quote opens a field only at the field's start. This matches up to one that is never closed.
_CLOSED = re.compile(rb'(?:[^"]++|(?<![^,;\t\n])"(?:[^"]++|"")*+"|(?<=[^,;\t\n])")*+')


def ingest_stream(
    descriptor: int, store: Store | Path, *, users: Any = None, posts: Any = None, **options: Any
) -> Iterator[Receipt]:
    """Store lines of CSV or JSON as they arrive, a batch a second. Other formats are read to their end.

    Equal rows in the stream are different events, as in a file. It is compared with what was stored before.
    A store is made, or migrated, only once a batch is found sound.
    """
    header, done, end = b"", 0, files.stored_events(store)
    files.stated_zone(store)  # Refuses a folder that cannot be a store, before any input is awaited.
    for kind, block in _blocks(descriptor):
        if kind == "whole":
            yield files.ingest(block, store, users=users, posts=posts, **options)
            return
        body = header + block
        if kind == "csv" and not header:
            header = block.partition(b"\n")[0] + b"\n"
        try:
            if block.strip() != header.strip():
                chosen = {"numeric_times": None} | options
                batch = parse_events(body, files.stated_zone(store), users=users, posts=posts, **chosen)
                store = store if isinstance(store, Store) else Store(store)
                also = [*files.zone_statements(batch.reading), *batch.also]
                with batch.compared(store, end) as (parts, repeated):
                    receipt = store.append(parts, also) + repeated
                for message in batch.reading.report.notes():
                    note(message)
                posts = None
                tidy(store)
                yield receipt
        except RipplecastError as error:
            if not done:
                raise
            raise RipplecastError(
                "stream_stopped",
                "{problem} The first {lines:line was|lines were} stored, and lines are counted from there.",
                problem=error.message,
                lines=done,
            ) from error
        done += block.count(b"\n")
    if not isinstance(store, Store):
        Store(store)


def _blocks(descriptor: int) -> Iterator[tuple[str, bytes]]:
    """What has arrived each second, cut where a record ends, with its kind: lines, csv or whole."""
    arrivals: queue.Queue[bytes | OSError] = queue.Queue(64)

    def listen() -> None:
        try:
            while chunk := os.read(descriptor, 1 << 20):
                arrivals.put(chunk)
            arrivals.put(b"")
        except OSError as error:
            arrivals.put(error)

    threading.Thread(target=listen, daemon=True).start()
    pending, kind, due, waited = bytearray(), "", time.monotonic() + _PAUSE, False
    while True:
        with suppress(queue.Empty):
            if isinstance(chunk := arrivals.get(timeout=_PAUSE / 4), OSError):
                raise chunk
            if not chunk:
                break
            pending += chunk
        if (
            kind == "whole"
            or (time.monotonic() < due and len(pending) < MOST_BYTES // 2)
            or b"\n" not in pending
        ):
            continue
        if (kind := kind or _kind_of(pending)) == "whole":
            continue
        cut = pending.rfind(b"\n") + 1
        if kind == "csv":
            cut, waited = _last_whole_record(pending, cut, waited)
        if cut:
            yield kind, bytes(pending[:cut])
            del pending[:cut]
        due = time.monotonic() + _PAUSE
    if pending.strip():
        yield kind or "whole", bytes(pending)


def _last_whole_record(pending: bytearray, end: int, waited: bool) -> tuple[int, bool]:
    """Where CSV can be cut, and whether a quoted field is open after that. It may hold line breaks."""
    opened = _CLOSED.match(pending, 0, end).end()  # type: ignore[union-attr]
    line, behind = pending.rfind(b"\n", 0, opened) + 1, pending.count(b"\n", opened) - 1
    # The quote is a stray if it is still open a batch later, unless the writer has paused in mid-line.
    if waited and not line and behind > (0 if end == len(pending) else _MOST_LINES_IN_FIELD):
        return pending.find(b"\n") + 1, False
    return line, opened < end


def _kind_of(start: bytearray) -> str:
    line = start.partition(b"\n")[0].decode("utf-8-sig", errors="replace").strip()
    if line.startswith(("{", "[")):
        return "lines" if line[0] == "{" and line[-1] == "}" else "whole"
    readable = line.replace("\t", "").isprintable() and "\N{REPLACEMENT CHARACTER}" not in line
    return "csv" if readable and any(mark in line for mark in ",;\t") else "whole"
