"""Keep a store tidy: merge small segments, erase deleted text, and remove what a crash left."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import polars as pl
from filelock import Timeout

from ripplecast._core.durations import HOUR
from ripplecast.store.catalogue import EVENTS, POSTS, SEGMENTS, Segment
from ripplecast.store.erasure import erase
from ripplecast.store.writer import Store

FULL_ROWS = 1_000_000
FAN_IN = 16

_MOST_MERGED = 2_000
_ROW_BYTES = 16
"""Wider rows, as with a text on each, count as several: upkeep holds a whole segment in memory."""


def tidy(store: Store, *, closing: bool = False) -> bool:
    """What every writer does between batches, or on `closing`. Returns whether any text was erased."""
    erased = erase(store, closing=closing)
    compact(store)
    return bool(erased)


def compact(store: Store) -> int:
    """Merge runs of small segments, unless another process is at it, and return how many went."""
    merged = 0
    with suppress(Timeout), store.lock("upkeep").acquire(blocking=False):
        for kind in (EVENTS, POSTS):
            for run in _runs(store, store.segments(kind)):
                rows = pl.concat([store.load(segment) for segment in run], how="diagonal_relaxed")
                store.append((), changes=[(run, rows)])
                merged += len(run)
    return merged


def _runs(store: Store, segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    """Neighbours worth merging. A row is rewritten only when its segment at least doubles."""
    size = {segment: _size(store, segment) for segment in segments}
    # Merging makes files a little smaller, so a segment need not be quite full.
    for small, group in groupby(segments, lambda segment: segment.whole and size[segment] < 0.75 * FULL_ROWS):
        run: list[Segment] = []
        rows = 0
        for segment in group if small else ():
            run.append(segment)
            rows += size[segment]
            if rows >= FULL_ROWS or len(run) == _MOST_MERGED:
                yield run
                run, rows = [], 0
        # A run that a large segment follows cannot grow, and is merged however short it is.
        closed = run and run[-1] != segments[-1]
        while run and not closed and 2 * size[run[0]] > rows:
            rows -= size[run.pop(0)]
        if len(run) >= (2 if closed else FAN_IN):
            yield run


def _size(store: Store, segment: Segment) -> int:
    try:
        return max(segment.rows, store.file_of(segment).stat().st_size // _ROW_BYTES)
    except FileNotFoundError:
        # It is left out of every run, and reported by whoever reads it.
        return FULL_ROWS


def sweep(store: Store, older_than: float = HOUR) -> None:
    """Remove the files that a killed writer left unlisted. A young one may still be on its way in."""
    with store.transaction() as database:
        listed = {file for (file,) in database.execute("SELECT file FROM segments")}
        for path in (store.path / SEGMENTS).glob("*.parquet"):
            with suppress(FileNotFoundError):
                if path.name not in listed and path.stat().st_mtime <= time.time() - older_than:
                    path.unlink()
