"""Write to a store. A batch's files reach the disk first, and one transaction then lists them."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.store.catalogue import (
    CATALOGUE,
    EVENTS,
    FORMAT,
    SEGMENTS,
    Segment,
    StoreError,
    StoreReader,
    is_store,
)

Statement = tuple[str, Sequence[Any]]

_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE counts (kind TEXT PRIMARY KEY, stored INTEGER)",
    "INSERT INTO counts VALUES ('events', 0), ('posts', 0)",
    """CREATE TABLE segments (file TEXT PRIMARY KEY, kind TEXT, first INTEGER, end INTEGER, rows INTEGER,
        earliest INTEGER, latest INTEGER)""",
    "CREATE TABLE keys (key TEXT PRIMARY KEY, digest TEXT, stored REAL) WITHOUT ROWID",
    "CREATE TABLE offsets (topic TEXT, part INTEGER, next INTEGER, PRIMARY KEY (topic, part))",
    "CREATE TABLE refused (origin TEXT, reason TEXT, message BLOB, stored REAL)",
    "CREATE TABLE rules (size INTEGER, level REAL, PRIMARY KEY (size, level))",
    """CREATE TABLE alerts (id TEXT UNIQUE, cascade TEXT, size INTEGER, level REAL, body TEXT,
        delivery TEXT, attempts INTEGER, due REAL, error TEXT)""",
    "CREATE INDEX deliveries ON alerts (delivery, due)",
    "CREATE TABLE marks (cascade TEXT PRIMARY KEY, mark TEXT, note TEXT, title TEXT, marked TEXT)",
    "CREATE TABLE days (day TEXT PRIMARY KEY, list TEXT, outcome TEXT)",
    f"PRAGMA user_version = {FORMAT}",
)


class KeyConflict(RipplecastError):
    """An idempotency key came again with other content."""


@dataclass(frozen=True)
class Part:
    """Rows to store. Under a `key` they are stored once; `digest` tells a repeat from a reused key."""

    rows: pl.DataFrame
    kind: str = EVENTS
    key: str | None = None
    digest: str = ""


@dataclass(frozen=True)
class Receipt:
    stored: int = 0
    repeated: int = 0
    """Rows whose key had been stored before."""


class Store(StoreReader):
    """A store that is made if it is missing. Any number of threads and processes may write to it."""

    def __init__(self, path: str | Path, timezone: str | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self._writing = threading.Lock()
        if not is_store(self.path):
            self._create()
        super().__init__(path)
        if timezone and timezone != self.setting("timezone"):
            self.set("timezone", timezone)

    def _create(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise RipplecastError("store_is_file", "{path} is a file. A store is a folder.", path=self.path)
        ours = (SEGMENTS, CATALOGUE, "lost+found", ".")
        if self.path.exists() and any(not each.name.startswith(ours) for each in self.path.iterdir()):
            raise RipplecastError(
                "folder_not_empty", "{path} holds other files. Name a new or an empty folder.", path=self.path
            )
        (self.path / SEGMENTS).mkdir(parents=True, exist_ok=True)
        if any((self.path / SEGMENTS).iterdir()) and not is_store(self.path):
            raise StoreError(
                "catalogue_lost",
                "The store {path} has lost its {file}. Restore it from a backup.",
                path=self.path,
                file=CATALOGUE,
            )
        database = sqlite3.connect(":memory:", isolation_level=None)
        for statement in _SCHEMA:
            database.execute(statement)
        database.execute("INSERT INTO settings VALUES ('id', ?)", [uuid4().hex])
        draft = self.path / f".{uuid4().hex}"
        try:
            _write(draft, database.serialize())
            # Unlike a rename, a link cannot replace the catalogue of another process that was quicker.
            os.link(draft, self.path / CATALOGUE)
        except FileExistsError:
            pass
        finally:
            database.close()
            draft.unlink(missing_ok=True)
        _sync(self.path)
        _sync(self.path.parent)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Changes that are all on the disk when the block ends, or none of them."""
        with self._writing, self.connect() as database:
            # In rollback mode, only EXTRA makes the commit itself outlast a power cut.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA fullfsync = ON")
            database.execute("BEGIN IMMEDIATE")
            # Once a backup is written to, it has rows of its own, which the next backup must not replace.
            database.execute("DELETE FROM settings WHERE name = 'backup of'")
            yield database
            database.execute("COMMIT")

    def execute(self, statement: str, *values: Any) -> None:
        with self.transaction() as database:
            database.execute(statement, values)

    def set(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", name, value)

    def append(self, parts: Iterable[Part], also: Iterable[Statement] = ()) -> Receipt:
        """Store all the parts and run the statements in `also`, or do nothing at all."""
        staged: list[tuple[Segment, str | None, str]] = []
        stored = repeated = 0
        with self.staging() as files:
            for part in parts:
                with self.connect() as database:
                    known = _known(database, part.key, part.digest)
                if known:
                    repeated += len(part.rows)
                elif len(part.rows):
                    staged.append((self.stage(part.rows, part.kind, files), part.key, part.digest))
            with self.transaction() as database:
                for segment, key, digest in staged:
                    if _known(database, key, digest):
                        repeated += segment.rows
                        continue
                    (first,) = database.execute("SELECT stored FROM counts WHERE kind = ?", [segment.kind])
                    end = first[0] + segment.rows
                    database.execute("UPDATE counts SET stored = ? WHERE kind = ?", [end, segment.kind])
                    self.enter(database, segment._replace(first=first[0], end=end))
                    if key is not None:
                        database.execute("INSERT INTO keys VALUES (?, ?, ?)", [key, digest, time.time()])
                    stored += segment.rows
                for statement, values in also:
                    database.execute(statement, values)
        return Receipt(stored, repeated)

    @contextmanager
    def staging(self) -> Iterator[list[str]]:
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

    def stage(self, rows: pl.DataFrame, kind: str, files: list[str]) -> Segment:
        """Put rows on the disk as a segment that is not listed yet."""
        times = rows["time"].to_physical() if kind == EVENTS else pl.Series(dtype=pl.Int64)
        segment = Segment(f"{kind}-{uuid4().hex}.parquet", kind, 0, 0, len(rows), times.min(), times.max())  # type: ignore[arg-type]
        content = BytesIO()
        rows.write_parquet(content, compression="zstd", compression_level=1)
        files.append(segment.file)
        try:
            _write(self.file_of(segment), content.getbuffer())
            _sync(self.path / SEGMENTS)
        except OSError as error:
            raise StoreError(
                "store_unwritable",
                "The store {path} cannot be written: {reason}.",
                path=self.path,
                reason=error.strerror,
            ) from error
        return segment

    def enter(self, database: sqlite3.Connection, segment: Segment) -> None:
        if not self.file_of(segment).exists():
            raise StoreError(
                "segment_swept",
                "A new file of the store {path} was removed before it was listed.",
                path=self.path,
            )
        database.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", segment)


def back_up(store: StoreReader, target: Path) -> None:
    """Copy a store as it stands at one moment, while it is being written. An earlier copy is updated."""
    if target.resolve().is_relative_to(store.path.resolve()):
        raise RipplecastError(
            "backup_inside", "{path} lies in the store itself. Name another folder.", path=target
        )
    if is_store(target) and StoreReader(target).setting("backup of") != store.setting("id"):
        raise RipplecastError(
            "backup_foreign",
            "{path} is a store in use, or another store's backup. Name a new folder.",
            path=target,
        )
    if not is_store(target):
        Store(target).set("backup of", store.setting("id"))
    copy = sqlite3.connect(":memory:", isolation_level=None)
    while True:
        with store.connect() as database:
            database.backup(copy)
        files = {file for (file,) in copy.execute("SELECT file FROM segments")}
        try:
            for file in files - {each.name for each in (target / SEGMENTS).iterdir()}:
                draft = shutil.copyfile(store.path / SEGMENTS / file, target / SEGMENTS / ".copy")
                _sync(draft)
                draft.replace(target / SEGMENTS / file)
            break
        except FileNotFoundError:
            if store.query("SELECT 1 FROM segments WHERE file = ?", file):
                raise
    _sync(target / SEGMENTS)
    copy.execute("REPLACE INTO settings VALUES ('backup of', ?)", [store.setting("id")])
    with StoreReader(target).connect() as database:
        copy.backup(database)
    copy.close()
    for stale in (target / SEGMENTS).iterdir():
        if stale.name not in files:
            stale.unlink()


def _known(database: sqlite3.Connection, key: str | None, digest: str) -> bool:
    found = database.execute("SELECT digest FROM keys WHERE key = ?", [key]).fetchone()
    if found and found[0] != digest:
        raise KeyConflict(
            "key_reused",
            'The key "{key}" was already used for other rows. Give each batch its own key.',
            key=key,
        )
    return found is not None


def _write(path: Path, content: bytes | memoryview) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk. Windows cannot do that for a folder."""
    if os.name != "nt":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
