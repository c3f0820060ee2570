"""Verify a store, and copy it while it is in use."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from zlib import crc32

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import task
from ripplecast.store import disk
from ripplecast.store.catalogue import (
    CATALOGUE,
    MARK_CHECKSUM,
    SEGMENTS,
    Segment,
    StoreError,
    StoreReader,
    is_store,
    mark_checksum,
)
from ripplecast.store.folder import check_folder, lock_in

_CHECKSUM = "backup checksum"
_MARKER = ".backup-of"
"""Names the store that a folder is a backup of, before the first copy is complete."""


@dataclass
class Report:
    files: int = 0
    size: int = 0
    copied: int = 0
    mended: int = 0
    """Files of an earlier backup that were damaged or missing, and have been copied again."""
    damage: list[Message] = field(default_factory=list)


def verify(store: StoreReader) -> Report:
    """Check every byte of every segment, the marks, and the catalogue's structure."""
    report, done = Report(), set[Segment]()
    with task("Verifying"):
        # A file that vanishes was merged into one that the next round finds.
        again = True
        while again:
            again = False
            with closing(_snapshot(store)) as catalogue:
                listed = _segments(catalogue)
            for segment in (segment for segment in listed if segment not in done):
                done.add(segment)
                try:
                    report.size += len(_checked(store, segment))
                    report.files += 1
                except FileNotFoundError:
                    again = True
                except StoreError as error:
                    report.damage.append(error.message)
    return report


def back_up(store: StoreReader, target: Path) -> Report:
    """Copy a store as it stands at one moment. An earlier copy is checked, mended and brought up to date.

    Damage in the store stops it, unless the earlier copy holds that file whole.
    """
    if target.resolve().is_relative_to(store.path.resolve()):
        raise RipplecastError(
            "backup_inside", "{path} lies in the store itself. Name another folder.", path=target
        )
    _check_target(store, target)
    (target / SEGMENTS).mkdir(parents=True, exist_ok=True)
    report, done = Report(), set[Segment]()
    with lock_in(target, "backup"), task("Backing up"):
        _check_target(store, target)
        if not is_store(target):
            disk.replace(target / _MARKER, store.setting("id").encode())
        while True:
            with closing(_snapshot(store)) as catalogue:
                earlier = _check_order(catalogue, store, target)
                segments = _segments(catalogue)
                try:
                    for segment in (segment for segment in segments if segment not in done):
                        _copy(store, segment, target, segment.file in earlier, report)
                        done.add(segment)
                except FileNotFoundError:
                    continue
                disk.sync(target / SEGMENTS)
                _check_target(store, target)
                _write_catalogue(catalogue, store, target)
                break
        files = {segment.file for segment in segments}
        for stale in [path for path in (target / SEGMENTS).iterdir() if path.name not in files]:
            stale.unlink()
        (target / _MARKER).unlink(missing_ok=True)
    report.files = len(files)
    return report


def _snapshot(store: StoreReader) -> sqlite3.Connection:
    """A copy of the catalogue in memory, once it is found sound."""
    copy = sqlite3.connect(":memory:", isolation_level=None)
    with store.connect() as database:
        database.backup(copy)
        problem = next(_problems(copy), None)
    if problem:
        copy.close()
        raise StoreError(
            "catalogue_damaged",
            "The catalogue of the store {path} is damaged ({reason}). Restore it from a backup.",
            path=store.path,
            reason=problem,
        )
    return copy


def _problems(catalogue: sqlite3.Connection) -> Iterator[str | Message]:
    yield from (line for (line,) in catalogue.execute("PRAGMA integrity_check") if line != "ok")
    ends = dict(catalogue.execute("SELECT kind, stored FROM counts"))
    for segment in reversed(_segments(catalogue)):
        if not segment.first + segment.rows <= segment.end <= ends.get(segment.kind, 0):
            yield segment.file
        ends[segment.kind] = segment.first
    settings = dict(catalogue.execute("SELECT name, value FROM settings"))
    if "backup of" in settings and settings.get(_CHECKSUM) not in (None, _checksum(catalogue)):
        yield "checksum"
    marks = dict(starmap(mark_checksum, catalogue.execute("SELECT cascade, mark, note FROM marks")))
    for name, checksum in settings.items():
        if str(name).startswith(MARK_CHECKSUM) and marks.get(name) != checksum:
            yield Message(
                "mark_damaged",
                'the mark on the post "{cascade}", which can also be mended by saving it again',
                cascade=name.removeprefix(MARK_CHECKSUM),
            )


def _checksum(catalogue: sqlite3.Connection) -> int:
    """Of all that a catalogue holds. Only a backup keeps one, since it does not change."""
    total = 0
    for table, sql in catalogue.execute(
        "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
    ).fetchall():
        total += crc32(sql.encode())
        for row in catalogue.execute(f'SELECT * FROM "{table}"'):
            total += crc32(ascii((table, row)).encode()) * (row[0] != _CHECKSUM)
    return total


def _segments(catalogue: sqlite3.Connection) -> list[Segment]:
    return [Segment(*row) for row in catalogue.execute("SELECT * FROM segments ORDER BY kind, first")]


def _checked(store: StoreReader, segment: Segment) -> bytes:
    """FileNotFoundError means that compaction has replaced the file."""
    try:
        return store.check(segment)
    except FileNotFoundError:
        if store.query("SELECT 1 FROM segments WHERE file = ?", segment.file):
            raise store.missing(segment) from None
        raise


def _copy(store: StoreReader, segment: Segment, target: Path, listed: bool, report: Report) -> None:
    copy, content = target / SEGMENTS / Path(segment.file).name, None
    held = copy.read_bytes() if copy.exists() else None
    try:
        content = _checked(store, segment)
    except StoreError as error:
        if held is None or not segment.matches(held):
            raise
        report.damage.append(error.message)
    if content is not None and content != held:
        if listed and segment.checksum is None and _decodes(StoreReader(target), segment):
            raise StoreError(
                "copies_disagree",
                "{file} or its original is damaged, and format 1 cannot tell which. Name a new folder.",
                file=copy,
            )
        disk.replace(copy, content)
        if copy.read_bytes() != content:
            raise StoreError("copy_differs", "{file} does not read back as it was written.", file=copy)
        report.mended += listed
        report.copied += not listed


def _decodes(store: StoreReader, segment: Segment) -> bool:
    with suppress(StoreError, FileNotFoundError):
        return bool(store.check(segment))
    return False


def _check_target(store: StoreReader, target: Path) -> None:
    origin = store.setting("id")
    if is_store(target):
        ours = StoreReader(target).setting("backup of") == origin
    else:
        check_folder(target)
        marker = target / _MARKER
        ours = marker.read_text() == origin if marker.exists() else not any(target.glob(f"{SEGMENTS}/*"))
    if not ours:
        raise RipplecastError(
            "backup_foreign",
            "{path} is a store in use, or another store's backup. Name a new folder.",
            path=target,
        )


def _check_order(catalogue: sqlite3.Connection, store: StoreReader, target: Path) -> set[str]:
    """Raise if the earlier backup holds anything that the store lacks. Returns the files that it lists."""
    if not is_store(target):
        return set()
    with StoreReader(target).connect() as earlier:
        ours, theirs = _version(catalogue), _version(earlier)
        files = {segment.file for segment in _segments(earlier)}
    if any(count > ours.get(name, 0) for name, count in theirs.items()):
        raise RipplecastError(
            "backup_newer",
            "The backup {target} holds newer data than {path}, and would lose it. Name a new folder.",
            target=target,
            path=store.path,
        )
    return files


def _version(catalogue: sqlite3.Connection) -> dict[object, int]:
    """Counts that only ever rise. A store descends from another if none of its counts is lower."""
    counts = dict(catalogue.execute("SELECT kind, stored FROM counts"))
    if catalogue.execute("PRAGMA user_version").fetchone()[0] > 1:
        counts |= dict(catalogue.execute("SELECT id, commits FROM writers"))
    return counts


def _write_catalogue(catalogue: sqlite3.Connection, store: StoreReader, target: Path) -> None:
    catalogue.execute("REPLACE INTO settings VALUES ('backup of', ?)", [store.setting("id")])
    catalogue.execute("REPLACE INTO settings VALUES (?, ?)", [_CHECKSUM, _checksum(catalogue)])
    if is_store(target):
        with StoreReader(target).connect() as database:
            catalogue.backup(database)
    else:
        disk.replace(target / CATALOGUE, catalogue.serialize())
        disk.sync(target)
        disk.sync(target.absolute().parent)
