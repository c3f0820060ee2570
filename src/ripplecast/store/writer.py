"""Write to a store. A batch's files reach the disk first, and one transaction then lists them."""

import secrets
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import starmap
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import polars as pl
from filelock import FileLock, Timeout

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import task
from ripplecast.store import disk, schema
from ripplecast.store.catalogue import (
    EVENTS,
    POSTS,
    SEGMENTS,
    Gap,
    Segment,
    StoreError,
    StoreReader,
    is_store,
    mark_checksum,
)
from ripplecast.store.folder import create_store, lock_in

Statement = tuple[str, Sequence[Any]]
Change = tuple[Sequence[Segment], pl.DataFrame]
"""A run of neighbouring segments, and the rows that take their place."""

REWRITTEN: Statement = (
    "INSERT INTO settings VALUES ('rewrites', 1) ON CONFLICT (name) DO UPDATE SET value = value + 1",
    (),
)
"""Tells a running server that rows were removed, so that it reads the store anew."""

_ROW_GROUP = 65_536
"""A filter on the time decodes only the row groups that it touches."""


class ConflictError(RipplecastError):
    """A batch cannot be reconciled with what is stored."""


@dataclass(frozen=True)
class BatchPart:
    """Rows to store. Under a `key` they are stored once; `digest` tells a repeat from a reused key."""

    rows: pl.DataFrame
    kind: str = EVENTS
    key: str | None = None
    digest: str = ""


@dataclass(frozen=True)
class Receipt:
    stored: int = 0
    repeated: int = 0
    """Rows that had been stored before."""

    def __add__(self, other: "Receipt") -> "Receipt":
        return Receipt(self.stored + other.stored, self.repeated + other.repeated)


class Store(StoreReader):
    """A store that is made, or migrated, as needed. Any number of threads and processes may write to it.

    `timezone` is the zone of a store that has none yet.
    """

    def __init__(self, path: str | Path, timezone: str | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self._writing, self._writer = threading.Lock(), secrets.randbits(63)
        self._server = FileLock(self.path / ".server.lock", blocking=False, thread_local=False)
        if not is_store(self.path):
            create_store(self.path)
        super().__init__(path)
        if self.format < schema.FORMAT:
            self._migrate()
        if timezone and not self.setting("timezone"):
            self.state_timezone(timezone)

    def _migrate(self) -> None:
        """One transaction, which changes no segment. It waits for upkeep, and refuses beside a server."""
        with self.lock("upkeep"), task("Migrating the store"):
            if self.format == schema.FORMAT:
                return

            def checksums(known: dict[str, int]) -> dict[str, int]:
                for segment in (*self.segments(EVENTS), *self.segments(POSTS)):
                    if not self.file_of(segment).exists():
                        raise self.missing(segment)
                    known[segment.file] = known.get(segment.file) or zlib.crc32(self.check(segment))
                return known

            with self.serving():
                # The second pass finds what the older release stored during the first.
                known = checksums({})
                with self.transaction() as database:
                    files = checksums(known).items()
                    for statement in schema.TO_FORMAT_2:
                        database.execute(statement)
                    database.executemany("UPDATE segments SET checksum = ?2 WHERE file = ?1", files)
                    marks = database.execute("SELECT cascade, mark, note FROM marks").fetchall()
                    database.executemany("INSERT INTO settings VALUES (?, ?)", starmap(mark_checksum, marks))

    def lock(self, name: str) -> FileLock:
        """A lock among all threads and processes that use the store."""
        return lock_in(self.path, name)

    @contextmanager
    def serving(self) -> Iterator[Self]:
        """Be the store's only server. It may be entered again through the same object."""
        taken = Message("store_served", "Another server is running on the store {path}.", path=self.path)
        with _exclusive(self._server, taken):
            yield self

    @contextmanager
    def following(self, feed: str) -> Iterator[None]:
        """Be the only reader of a feed whose position is kept in the store."""
        taken = Message(
            "feed_taken", "Another process is ingesting {feed} into {path}.", feed=feed, path=self.path
        )
        with _exclusive(self.lock(feed), taken):
            yield

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Changes that are all on the disk when the block ends, or none of them."""
        with self._writing, self.connect() as database:
            # In rollback mode, only EXTRA makes the commit itself outlast a power cut.
            for pragma in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON"):
                database.execute(f"PRAGMA {pragma}")
            database.execute("BEGIN IMMEDIATE")
            yield database
            if database.total_changes:
                # Once a backup is written to, it has rows of its own, which the next backup must not replace.
                database.execute("DELETE FROM settings WHERE name = 'backup of'")
                database.execute(
                    "INSERT INTO writers VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET commits = commits + 1",
                    [self._writer],
                )
            database.execute("COMMIT")

    def execute(self, statement: str, *values: Any) -> None:
        with self.transaction() as database:
            database.execute(statement, values)

    def set(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", name, value)

    def state_timezone(self, timezone: str) -> None:
        """Set the zone of days, and of later files whose times have no offset."""
        self.execute("REPLACE INTO settings VALUES ('timezone', ?1), ('stated timezone', ?1)", timezone)

    def append(
        self, parts: Iterable[BatchPart], also: Iterable[Statement] = (), changes: Iterable[Change] = ()
    ) -> Receipt:
        """Store all the parts, run the statements in `also` and make the changes, or do nothing at all.

        Whoever makes changes holds the lock "upkeep". The receipt counts the rows of the first part's kind.
        """
        receipts: dict[str, Receipt] = {}
        staged: list[tuple[Segment, str | None, str]] = []
        with self._staging() as files:
            for part in parts:
                receipts.setdefault(part.kind, Receipt())
                with self.connect() as database:
                    known = _has_key(database, part.key, part.digest)
                if known:
                    receipts[part.kind] += Receipt(0, len(part.rows))
                elif len(part.rows):
                    staged.append((self._stage(part.rows, part.kind, files), part.key, part.digest))
            swaps = [
                (run, self._stage(rows, run[0].kind, files) if len(rows) else None) for run, rows in changes
            ]
            with self.transaction() as database:
                for run, new in swaps:
                    database.executemany("DELETE FROM segments WHERE file = ?", [[old.file] for old in run])
                    files += [old.file for old in run]
                    if new:
                        self._list(database, new._replace(first=run[0].first, end=run[-1].end))
                for segment, key, digest in staged:
                    receipts[segment.kind] += self._list_last(database, segment, key, digest)
                for statement, values in also:
                    database.execute(statement, values)
        return next(iter(receipts.values()), Receipt())

    @contextmanager
    def _staging(self) -> Iterator[list[str]]:
        """A list for the names of files, of which those that end up unlisted are removed."""
        files: list[str] = []
        try:
            yield files
        finally:
            # The catalogue is asked, since a commit that reports an error may still have happened.
            with self.connect() as database:
                for file in files:
                    if not database.execute("SELECT 1 FROM segments WHERE file = ?", [file]).fetchone():
                        (self.path / SEGMENTS / file).unlink(missing_ok=True)

    def _stage(self, rows: pl.DataFrame, kind: str, files: list[str]) -> Segment:
        """Put rows on the disk as a segment that is not listed yet."""
        times = rows["time"].to_physical() if kind == EVENTS else pl.Series(dtype=pl.Int64)
        content = BytesIO()
        rows.write_parquet(content, compression="zstd", compression_level=1, row_group_size=_ROW_GROUP)
        span: Any = times.min(), times.max()
        files.append(f"{kind}-{uuid4().hex}.parquet")
        segment = Segment(files[-1], kind, 0, 0, len(rows), span[0], span[1], zlib.crc32(content.getbuffer()))
        try:
            disk.write(self.file_of(segment), content.getbuffer())
            disk.sync(self.path / SEGMENTS)
        except OSError as error:
            raise StoreError(
                "store_unwritable",
                "The store {path} cannot be written: {reason}.",
                path=self.path,
                reason=error.strerror,
            ) from error
        return segment

    def _list_last(
        self, database: sqlite3.Connection, segment: Segment, key: str | None, digest: str
    ) -> Receipt:
        if _has_key(database, key, digest):
            return Receipt(0, segment.rows)
        ((first,),) = database.execute("SELECT stored FROM counts WHERE kind = ?", [segment.kind])
        database.execute("UPDATE counts SET stored = ? WHERE kind = ?", [first + segment.rows, segment.kind])
        self._list(database, segment._replace(first=first, end=first + segment.rows))
        if key is not None:
            database.execute("INSERT INTO keys VALUES (?, ?, ?)", [key, digest, time.time()])
        return Receipt(segment.rows)

    def _list(self, database: sqlite3.Connection, segment: Segment) -> None:
        if not self.file_of(segment).exists():
            raise StoreError(
                "segment_swept",
                "A new file of the store {path} was removed before it was listed.",
                path=self.path,
            )
        database.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", segment)


def recording(gap: Gap) -> Statement:
    return "INSERT INTO gaps VALUES (?, ?, ?, ?, ?)", [*gap, time.time()]


@contextmanager
def _exclusive(lock: FileLock, refusal: Message) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            raise RipplecastError(refusal) from None
        yield


def _has_key(database: sqlite3.Connection, key: str | None, digest: str) -> bool:
    """Whether these rows were stored under this key. It is a conflict if others were."""
    found = database.execute("SELECT digest FROM keys WHERE key = ?", [key]).fetchone()
    if found and found[0] != digest:
        raise ConflictError(
            "key_reused",
            'The key "{key}" was already used for other rows. Give each batch its own key.',
            key=key,
        )
    return found is not None
