"""The rows of a log as arrays, and how they are moved: grouped by cascade, then gathered in order."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_ranges, map_threads, thread_count
from ripplecast.cascades import ACTIONS, POST, SHARE, offsets_of

Flags = NDArray[np.bool_]

UNSTATED = len(ACTIONS)
"""The action of a row from a table that has none."""

_ROWS_PER_THREAD = 1_000_000


@dataclass
class Rows:
    """Events as codes and numbers, in the order in which they were read."""

    time: NDArray[np.int64]
    action: NDArray[np.uint8]
    degree: NDArray[np.float32] | None
    user: NDArray[np.int32] | None
    parent: NDArray[np.int32] | None
    labels: pl.DataFrame | None
    user_ids: pl.Series
    totals: dict[str, NDArray[np.float64]]
    increases: dict[str, NDArray[np.float64]]

    @property
    def counters(self) -> list[NDArray[np.float64]]:
        return [*self.totals.values(), *self.increases.values()]

    @cached_property
    def user_keys(self) -> NDArray[np.uint64]:
        """By code, numbers that never fall as ids rise: the eight bytes after those that all ids share."""
        lowest, highest = (str(end).encode() for end in (self.user_ids.min(), self.user_ids.max()))
        shared = next((at for at, byte in enumerate(lowest) if byte != highest[at]), len(lowest))
        head = pl.first().str.pad_end(shared + 8, "\0").cast(pl.Binary).bin.slice(shared, 8)
        keys = self.user_ids.to_frame().lazy().select(head.bin.reinterpret(dtype=pl.UInt64, endianness="big"))
        return np.append(keys.collect(engine="streaming").to_series(), ~np.uint64(0))


def group(
    cascade: NDArray[np.int32], sequence: NDArray[np.uint32], first: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The rows of each cascade in `sequence` in turn, and each one's offset: a stable counting sort.

    The rows from `first` on, which are the added posts, come before the others. A sorted log then stays so.
    """
    parts = min(thread_count(), 4, 1 + first // _ROWS_PER_THREAD)
    spans = [(first, len(cascade)), *pairwise(first * part // parts for part in range(parts + 1))]
    run: Any = map_threads if parts > 1 else lambda work, items: [work(item) for item in items]
    sizes = run(lambda span: _count(cascade[span[0] : span[1]], len(sequence)), spans)
    offsets, order = offsets_of(np.take(sum(sizes), sequence)), np.empty(len(cascade), np.int32)
    firsts = np.empty(len(sequence), np.int32)
    firsts[sequence] = offsets[:-1]
    free = list(accumulate(sizes[:-1], initial=firsts))
    run(lambda part: _deal(cascade, free[part], *spans[part], order), range(len(spans)))
    return order, offsets


@jit
def _count(cascade: NDArray[np.int32], posts: int) -> NDArray[np.int32]:
    sizes = np.zeros(posts, np.int32)
    for code in cascade:
        sizes[np.uint32(code)] += 1
    return sizes


@jit
def _deal(
    cascade: NDArray[np.int32], free: NDArray[np.int32], start: int, stop: int, order: NDArray[np.int32]
) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        code = np.uint32(cascade[row])
        order[np.uint32(free[code])] = row
        free[code] += 1


def reorder(rows: Rows, order: NDArray[np.int32], offsets: NDArray[np.int64]) -> None:
    """Put the columns in `order`, one at a time to keep memory low. The times are given up for ages."""

    def gather(column: NDArray[Any]) -> NDArray[Any]:
        result = np.empty(len(order), column.dtype)

        def work(first: int, last: int) -> None:
            span, bits = slice(offsets[first], offsets[last]), f"u{column.itemsize}"
            take_into(column.view(bits), order[span], result[span].view(bits))

        map_ranges(work, offsets)
        return result

    rows.time = np.empty(0, np.int64)
    for name in ("action", "degree", "user", "parent"):
        if getattr(rows, name) is not None:
            setattr(rows, name, gather(getattr(rows, name)))
    for counters in (rows.totals, rows.increases):
        for name in counters:
            counters[name] = gather(counters[name])
    rows.labels = None if rows.labels is None else rows.labels[order]
    rows.action[rows.action == UNSTATED] = SHARE
    rows.action[offsets[:-1]] = POST


@jit
def take_into(column: NDArray[Any], order: NDArray[np.int32], result: NDArray[Any]) -> None:
    """`np.take` without its bounds checks and its copy of the indices, which double its time."""
    for row in range(len(order)):
        result[row] = column[np.uint32(order[row])]
