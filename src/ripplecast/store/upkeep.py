"""Keep a store tidy: merge small segments, sweep up after crashes, and delete what a retention gives up."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import polars as pl
from filelock import FileLock, Timeout

from ripplecast._core.durations import HOUR
from ripplecast.store.catalogue import EVENTS, POSTS, SEGMENTS, Segment
from ripplecast.store.writer import Store

FULL_ROWS = 1_000_000
FAN_IN = 16

_MOST_MERGED = 2_000


def compact(store: Store) -> int:
    """Merge runs of small segments, unless another process is at it, and return how many went."""
    merged = 0
    with suppress(Timeout), _lock(store).acquire(blocking=False):
        for kind in (EVENTS, POSTS):
            for run in _runs(store.segments(kind)):
                rows = pl.concat([store.load(segment) for segment in run], how="diagonal_relaxed")
                _replace(store, [(run, rows)])
                merged += len(run)
    return merged


def _runs(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    """Neighbours worth merging. A row is rewritten only when its segment at least doubles."""
    for small, group in groupby(segments, lambda segment: segment.whole and segment.rows < FULL_ROWS):
        run: list[Segment] = []
        rows = 0
        for segment in group if small else ():
            run.append(segment)
            rows += segment.rows
            if (rows >= FULL_ROWS or len(run) == _MOST_MERGED) and len(run) > 1:
                yield run
                run, rows = [], 0
        closed = run and run[-1] != segments[-1]
        while run and not closed and 2 * run[0].rows > rows:
            rows -= run.pop(0).rows
        if len(run) >= (2 if closed else FAN_IN):
            yield run


def sweep(store: Store, older_than: float = HOUR) -> None:
    """Remove the files that a killed writer left unlisted. A young one may still be on its way in."""
    with store.transaction() as database:
        listed = {file for (file,) in database.execute("SELECT file FROM segments")}
        for path in (store.path / SEGMENTS).glob("*.parquet"):
            with suppress(FileNotFoundError):
                if path.name not in listed and path.stat().st_mtime <= time.time() - older_than:
                    path.unlink()


def expire(store: Store, before: int, ends: dict[str, int]) -> pl.Series:
    """Delete whole the posts that have had no event since `before`, and return their ids.

    A post with an event past `ends`, which the caller has not seen yet, stays.
    """
    with _lock(store):
        old = pl.Series("cascade", [], pl.String)
        for rows in store.frames(
            EVENTS, where=pl.col("time").to_physical() < before, columns=["cascade"], between=(0, before)
        ):
            old = pl.concat([old, rows["cascade"].unique()]).unique()
        named = pl.col("cascade").is_in(old.implode())
        recent = named & (pl.col("time").to_physical() >= before)
        for rows in (
            *store.frames(EVENTS, where=recent, columns=["cascade"], between=(before, 2**62)),
            *store.frames(EVENTS, ends[EVENTS], where=named, columns=["cascade"]),
        ):
            old = old.filter(~old.is_in(rows["cascade"].unique().implode()))
        # Deleting from a segment that the caller is part of the way through would lose its place.
        for kind in (EVENTS, POSTS):
            for segment in store.segments(kind, ends[kind])[:1]:
                old = old.filter(~old.is_in(store.load(segment, columns=["cascade"])["cascade"].implode()))

        def changes() -> Iterator[tuple[list[Segment], pl.DataFrame]]:
            for kind in (EVENTS, POSTS):
                for segment in store.segments(kind):
                    if segment.end <= ends[kind] and (segment.earliest or 0) < before:
                        kept = store.load(segment, where=~pl.col("cascade").is_in(old.implode()))
                        if len(kept) < segment.rows:
                            yield [segment], kept

        if len(old):
            _replace(store, changes())
    return old


def _replace(
    store: Store,
    changes: Iterator[tuple[list[Segment], pl.DataFrame]] | Sequence[tuple[list[Segment], pl.DataFrame]],
) -> None:
    """In one transaction, put each table in the place of its run of segments."""
    with store.staging() as files:
        swaps = [(run, store.stage(rows, run[0].kind, files) if len(rows) else None) for run, rows in changes]
        with store.transaction() as database:
            for run, new in swaps:
                database.executemany("DELETE FROM segments WHERE file = ?", [[old.file] for old in run])
                files += [old.file for old in run]
                if new is not None:
                    store.enter(database, new._replace(first=run[0].first, end=run[-1].end))


def _lock(store: Store) -> FileLock:
    return FileLock(store.path / ".upkeep.lock")
