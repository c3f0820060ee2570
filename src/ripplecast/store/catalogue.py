"""Read a store: Parquet segments that never change, listed in an SQLite catalogue.

Each kind of row is numbered in the order stored, and a segment covers a stretch of those numbers. Compaction
keeps them, so a reader whose next file has been merged away carries on from the same number in the new one.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import ACTION
from ripplecast.store.schema import FORMAT

CATALOGUE, SEGMENTS = "ripplecast.sqlite", "segments"
EVENTS, POSTS = "events", "posts"
MARK_CHECKSUM = "checksum of the mark on "
"""With a post's id after it, the name of a setting."""

_TIMEOUT = 60.0


class StoreError(RipplecastError):
    """The store cannot be read or written, through no fault of the rows."""


class Segment(NamedTuple):
    """The rows numbered from `first` up to `end`, of which retention has left `rows`."""

    file: str
    kind: str
    first: int
    end: int
    rows: int
    earliest: int | None
    latest: int | None
    checksum: int | None = None
    """The file's CRC-32. Format 1 has none."""

    @property
    def whole(self) -> bool:
        """Whether none of its rows has been deleted, so that a row's number gives its position."""
        return self.rows == self.end - self.first

    def overlaps(self, first: int, last: int) -> bool:
        """Whether its events' span meets this one, in microseconds."""
        return (self.latest or 0) >= first and (self.earliest or 0) <= last

    def matches(self, content: bytes) -> bool:
        return zlib.crc32(content) == self.checksum


class Gap(NamedTuple):
    """Events that a feed lost, from `first` up to `end` in microseconds where those are known."""

    source: str
    first: int | None
    end: int | None
    reason: str


def mark_checksum(cascade: str, mark: str, note: str) -> tuple[str, int]:
    """The name and the value of the setting by which damage to a mark is noticed."""
    return MARK_CHECKSUM + cascade, zlib.crc32(ascii((mark, note)).encode())


def is_store(path: Path) -> bool:
    return (path / CATALOGUE).is_file()


class StoreReader:
    """Reads a store of any format, and never changes it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not is_store(self.path):
            raise RipplecastError(
                "not_a_store", "{path} is not a store: it has no {file}.", path=str(path), file=CATALOGUE
            )
        if (version := self.format) > FORMAT:
            raise RipplecastError(
                "store_too_new",
                "{path} is a store of format {found}, and this release reads up to {most}. "
                "Upgrade Ripplecast.",
                path=str(path),
                found=version,
                most=FORMAT,
            )

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(
                sqlite3.connect(self.path / CATALOGUE, timeout=_TIMEOUT, isolation_level=None)
            ) as database:
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise StoreError(
                "store_unusable",
                "The store {path} cannot be used: {reason}.",
                path=self.path,
                reason=str(error),
            ) from error

    def query(self, statement: str, *values: Any) -> list[Any]:
        with self.connect() as database:
            return database.execute(statement, values).fetchall()

    def setting(self, name: str, default: Any = None) -> Any:
        found = self.query("SELECT value FROM settings WHERE name = ?", name)
        return found[0][0] if found else default

    @property
    def timezone(self) -> str:
        return self.setting("timezone", "UTC")

    @property
    def format(self) -> int:
        return self.query("PRAGMA user_version")[0][0]

    @property
    def rewrites(self) -> int:
        """Rises when rows are removed without a running server's knowledge. It must then read anew."""
        return self.setting("rewrites", 0)

    def gaps(self) -> list[Gap]:
        return [Gap(*row) for row in self.query("SELECT source, first, end, reason FROM gaps ORDER BY rowid")]

    def ends(self) -> dict[str, int]:
        """How many rows of each kind have ever been stored."""
        return dict(self.query("SELECT kind, stored FROM counts"))

    def event_count(self) -> int:
        """How many events it holds now."""
        return sum(segment.rows for segment in self.segments(EVENTS))

    def segments(self, kind: str, after: int = 0) -> list[Segment]:
        statement = "SELECT * FROM segments WHERE kind = ? AND end > ? ORDER BY first"
        return [Segment(*row) for row in self.query(statement, kind, after)]

    def frames(
        self,
        kind: str,
        first: int = 0,
        end: int | None = None,
        *,
        where: pl.Expr | None = None,
        columns: Sequence[str] | None = None,
        between: tuple[int, int] | None = None,
    ) -> Iterator[pl.DataFrame]:
        """The rows numbered from `first` up to `end`, which is by default the end as of the first frame.

        `between` passes over the segments that have no event in that span of microseconds.
        """
        end = self.ends()[kind] if end is None else end
        waiting = self.segments(kind, first)[::-1] if first < end else []
        while waiting and waiting[-1].first < end:
            segment = waiting.pop()
            if between is None or segment.overlaps(*between):
                try:
                    yield self.load(segment, first, end, where=where, columns=columns)
                except FileNotFoundError:
                    waiting = self.segments(kind, first)[::-1]
                    if segment in waiting:
                        raise self.missing(segment) from None
                    continue
            first = segment.end

    def load(
        self,
        segment: Segment,
        first: int = 0,
        end: int | None = None,
        *,
        where: pl.Expr | None = None,
        columns: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """A segment's rows among those numbered from `first` up to `end`. `where` may name any column."""
        first, end = max(first, segment.first), min(segment.end if end is None else end, segment.end)
        partly = (first, end) != (segment.first, segment.end)
        if partly and not segment.whole:
            raise StoreError(
                "store_changed",
                "Rows were deleted from {path} while it was being read. Try again.",
                path=self.path,
            )
        try:
            rows = pl.scan_parquet(self.content(segment))
            schema = rows.collect_schema()
            rows = rows.slice(first - segment.first, end - first) if partly else rows
            if where is not None:
                lacking = set(where.meta.root_names()) - set(schema)
                rows = rows.with_columns(**dict.fromkeys(lacking, pl.lit(None, pl.String))).filter(where)
            if schema.get("action", ACTION) != ACTION:
                # Format 1 knew fewer actions.
                rows = rows.with_columns(pl.col("action").cast(pl.String).cast(ACTION))
            wanted = [name for name in columns or schema if name in schema]
            found = rows.select(pl.selectors.by_name(wanted)).collect()
            # Polars' strings are views into a buffer. Copying a few lets the whole segment's be freed.
            few = where is not None and 2 * len(found) < segment.rows
            return found.with_columns(pl.col(pl.String) + "") if few else found
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self.damaged(segment) from error

    def content(self, segment: Segment) -> bytes:
        """A segment's bytes, which are as they were written."""
        content = self.file_of(segment).read_bytes()
        if segment.checksum is not None and not segment.matches(content):
            raise self.damaged(segment)
        return content

    def check(self, segment: Segment) -> bytes:
        """As `content`, once the rows are found to be those that are listed. Format 1 has no other test."""
        rows = self.load(segment, columns=["cascade", "time"] if segment.checksum else None)
        times = (
            rows["time"].to_physical()
            if segment.kind == EVENTS and "time" in rows
            else pl.Series(dtype=pl.Int64)
        )
        if (len(rows), times.min(), times.max()) != (segment.rows, segment.earliest, segment.latest):
            raise self.damaged(segment)
        return self.content(segment)

    def damaged(self, segment: Segment) -> StoreError:
        return StoreError(
            "segment_damaged",
            "The file {file} of the store {path} is damaged. Restore it from a backup.",
            path=self.path,
            file=segment.file,
        )

    def missing(self, segment: Segment) -> StoreError:
        return StoreError(
            "segment_missing",
            "The store {path} lacks its file {file}. Restore it from a backup.",
            path=self.path,
            file=segment.file,
        )

    def file_of(self, segment: Segment) -> Path:
        return self.path / SEGMENTS / Path(segment.file).name

    def posts(self, end: int | None = None) -> pl.DataFrame | None:
        """What tables of posts have said, a row per post."""
        return latest_facts(list(self.frames(POSTS, 0, end)))


def latest_facts(tables: Sequence[pl.DataFrame]) -> pl.DataFrame | None:
    """A row per post, with the last value given for each column."""
    if not tables:
        return None
    return pl.concat(tables, how="diagonal_relaxed").group_by("cascade").last(ignore_nulls=True)
