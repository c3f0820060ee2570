"""Ingest files of any layout, and standard input as it comes."""

import hashlib
import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note, task
from ripplecast.cascades import LABELS
from ripplecast.io.assembly.events import check_usable
from ripplecast.io.options import Reading
from ripplecast.io.read import typed_batches
from ripplecast.io.report import LINE
from ripplecast.live.feeds.batches import MOST_BYTES, storable, storable_posts
from ripplecast.store.catalogue import EVENTS, POSTS
from ripplecast.store.upkeep import compact
from ripplecast.store.writer import Part, Receipt, Store

_PAUSE = 1.0
_STRETCH_LINES = 1 << 18


def ingest(source: Any, store: Store, *, users: Any = None, posts: Any = None, **options: Any) -> Receipt:
    """Store a log whole or not at all. The options are those of `read`.

    Rows are keyed by their content, so of a file that was ingested before, only new lines are stored.
    """
    return _ingest(source, store, users, posts, options, keyed=True)


def _ingest(
    source: Any, store: Store, users: Any, posts: Any, options: dict[str, Any], keyed: bool
) -> Receipt:
    zone = store.setting("timezone")
    reading = Reading.of(**{"strict": True, "timezone": zone, **options})
    with TemporaryDirectory(prefix="ripplecast-") as folder, task("Ingesting"):
        spooled: list[Path] = []
        # A layout may give its side tables only after its last event.
        for events in _stretches(typed_batches(source, reading, users=users, posts=posts)):
            spooled.append(Path(folder) / f"{len(spooled)}.arrow")
            storable(events, reading).write_ipc(spooled[-1])
        check_usable(reading.report)
        profiles = _profiles(reading.users)
        seen: Counter[str] = Counter()
        skipped = 0

        def parts() -> Iterator[Part]:
            nonlocal skipped
            for path in spooled:
                events = pl.read_ipc(path.read_bytes())
                key, known = _key(store, events, seen) if keyed else (None, 0)
                skipped += known
                if known < len(events):
                    yield Part(_with_profiles(events.slice(known), profiles), EVENTS, key)

        shown = reading.options.timezone or reading.shown_timezone or reading.timezone
        also = [("INSERT OR IGNORE INTO settings VALUES ('timezone', ?)", [shown])]
        tables = [Part(storable_posts(table), POSTS) for table in reading.posts]
        receipt = store.append((part for group in (parts(), tables) for part in group), also)
    for message in reading.report.notes():
        note(message)
    compact(store)
    return Receipt(receipt.stored - sum(len(table.rows) for table in tables), receipt.repeated + skipped)


def _stretches(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The rows of fixed stretches of each file's lines, whatever other files are read with it."""
    pieces = (
        piece
        for batch in batches
        for piece in batch.group_by(
            pl.col(LINE).alias("\0") // _STRETCH_LINES if LINE in batch else pl.lit(0), maintain_order=True
        )
    )
    for _, alike in groupby(pieces, lambda piece: piece[0]):
        yield pl.concat([rows for _, rows in alike], how="diagonal_relaxed")


def _key(store: Store, events: pl.DataFrame, seen: Counter[str]) -> tuple[str, int]:
    """A stretch's key, and how many of its first rows were stored when the file was as long or shorter."""
    stem = f"file/{_digest(events.head(1))}/"
    earlier = {
        key for (key,) in store.query("SELECT key FROM keys WHERE key BETWEEN ? AND ?", stem, stem + "~")
    }
    whole = f"{stem}{len(events)}/{_digest(events)}"
    # Two files of one run may be equal and yet hold different events, as they would for `read`.
    seen[whole] += 1
    key = f"{whole}/{seen[whole]}"
    if key in earlier or seen[whole] > 1:
        return key, len(events) * (key in earlier)
    shorter = {rows for known in earlier if (rows := int(known.split("/")[2])) < len(events)}
    stored = (rows for rows in shorter if f"{stem}{rows}/{_digest(events.head(rows))}/1" in earlier)
    return key, max(stored, default=0)


def _digest(events: pl.DataFrame) -> str:
    filled = events.select(sorted(column.name for column in events if column.count()) or pl.all())
    filled.with_columns(pl.selectors.datetime().to_physical()).write_csv(text := BytesIO())
    return hashlib.sha256(text.getbuffer()).hexdigest()[:32]


def _profiles(tables: Sequence[pl.DataFrame]) -> pl.DataFrame | None:
    if not tables:
        return None
    settled = pl.concat([table.group_by("user").max() for table in tables], how="diagonal_relaxed")
    known = pl.selectors.by_name("user", "degree", *LABELS, require_all=False)
    return settled.select(known).group_by("user").last(ignore_nulls=True)


def _with_profiles(events: pl.DataFrame, profiles: pl.DataFrame | None) -> pl.DataFrame:
    """A store has no table of users: each event keeps its user's degree and profile as they were."""
    if profiles is None or "user" not in events:
        return events
    joined = events.select("user").join(profiles, on="user", how="left", maintain_order="left").drop("user")
    return events.with_columns(
        events[column.name].fill_null(column) if column.name in events else column for column in joined
    )


def ingest_stream(descriptor: int, store: Store, **options: Any) -> Iterator[Receipt]:
    """Store lines of CSV or JSON as they arrive, a batch a second. Other formats are read to their end."""
    users, posts = options.pop("users", None), options.pop("posts", None)
    header, done = b"", 0
    with TemporaryDirectory(prefix="ripplecast-") as folder:
        path = Path(folder) / "standard input"
        for block in _blocks(descriptor):
            path.write_bytes(header + block)
            if not done and not block.lstrip().startswith(b"{"):
                header = block.partition(b"\n")[0] + b"\n"
            try:
                if block.strip() != header.strip():
                    yield _ingest(path, store, users, posts, options, keyed=False)
                    posts = None
            except RipplecastError as error:
                rest = f" The first {done:,} lines were stored, and lines are counted from there." * bool(
                    done
                )
                raise RipplecastError(str(error).replace(str(path), path.name) + rest) from error
            done += block.count(b"\n")


def _blocks(descriptor: int) -> Iterator[bytes]:
    """What has arrived each second, cut where a record ends."""
    arrivals: queue.Queue[bytes] = queue.Queue(64)

    def listen() -> None:
        while chunk := os.read(descriptor, 1 << 20):
            arrivals.put(chunk)
        arrivals.put(b"")

    threading.Thread(target=listen, daemon=True).start()
    pending, kind, due = bytearray(), "", time.monotonic() + _PAUSE
    while True:
        try:
            if not (chunk := arrivals.get(timeout=_PAUSE / 4)):
                break
            pending += chunk
        except queue.Empty:
            pass
        if (time.monotonic() >= due or len(pending) >= MOST_BYTES) and b"\n" in pending:
            kind = kind or _kind_of(bytes(pending.partition(b"\n")[0]))
            cut = pending.rfind(b"\n") + 1
            # In CSV, a line break after an odd number of quotes is inside a field.
            if kind == "lines" or (kind == "csv" and pending.count(b'"', 0, cut) % 2 == 0):
                yield bytes(pending[:cut])
                del pending[:cut]
                due = time.monotonic() + _PAUSE
    if pending.strip():
        yield bytes(pending)


def _kind_of(first_line: bytes) -> str:
    line = first_line.decode("utf-8-sig", errors="replace").strip()
    if line.startswith(("{", "[")):
        return "lines" if line[0] == "{" and line[-1] == "}" else "whole"
    readable = line.replace("\t", "").isprintable() and "\N{REPLACEMENT CHARACTER}" not in line
    return "csv" if readable and any(mark in line for mark in ",;\t") else "whole"
