"""Put events in the one order that their content decides, and find those that must go."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_ranges, map_threads, thread_count
from ripplecast.cascades import ACTIONS, POST, READING, UNKNOWN, offsets_of
from ripplecast.io.assembly.codes import at_codes

UNSTATED = len(ACTIONS)
"""The action of a row from a table that has none."""
KEPT, REPEATED, BEFORE_THE_POST, SECOND_POST, OTHER_POST, ABSORBED = range(6)
"""ABSORBED is for a reading that goes without a word, as nothing is lost with it."""

# At one time: the post, then a row that may be the post, then views, which lead to shares. A reading
# comes last, as it counts them all.
_POST_TURN, _CANDIDATE_TURN = 0, 1
_TURNS = np.array([_POST_TURN, 4, 3, 5, 6, 7, 4], np.uint8)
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


def group(
    cascade: NDArray[np.int32], place: NDArray[np.int32], first: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The rows in order of their cascade's `place`, and each place's offset: a stable counting sort.

    The rows from `first` on, which are the added posts, come before the others. A sorted log then stays so.
    """
    cuts = (
        np.linspace(0, first, min(thread_count(), 4, 1 + first // _ROWS_PER_THREAD) + 1)
        .astype(np.int64)
        .tolist()
    )
    spans = [(first, len(cascade)), *pairwise(cuts)]
    run: Any = map_threads if len(spans) > 2 else lambda work, items: [work(item) for item in items]
    sizes = np.array(run(lambda span: _count(cascade[span[0] : span[1]], len(place)), spans))
    placed = np.empty(len(place), np.int64)
    placed[place] = sizes.sum(axis=0)
    offsets, order = offsets_of(placed), np.empty(len(cascade), np.int32)
    free = sizes.cumsum(axis=0, dtype=np.int32) - sizes + offsets[place].astype(np.int32)
    run(lambda part: _deal(cascade, free[part], *spans[part], order), range(len(spans)))
    return order, offsets


@jit
def _count(cascade: NDArray[np.int32], posts: int) -> NDArray[np.int32]:
    sizes = np.zeros(posts, np.int32)
    for code in cascade:
        sizes[code] += 1
    return sizes


@jit
def _deal(
    cascade: NDArray[np.int32], free: NDArray[np.int32], start: int, stop: int, order: NDArray[np.int32]
) -> None:
    for row in range(start, stop):
        order[free[cascade[row]]] = row
        free[cascade[row]] += 1


def arrange(
    rows: Rows, order: NDArray[np.int32], offsets: NDArray[np.int64], start: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """Sort each cascade's part of `order` in place, and give the fate of each row in that order."""
    fate = np.zeros(len(order), np.uint8)

    def work(first: int, last: int) -> None:
        span = slice(offsets[first], offsets[last])
        _arrange(rows, order[span], np.diff(offsets[first : last + 1]), start[first:last], fate[span])

    map_ranges(work, offsets)
    return fate


def _arrange(
    rows: Rows,
    order: NDArray[np.int32],
    sizes: NDArray[np.int64],
    start: NDArray[np.int64],
    fate: NDArray[np.uint8],
) -> None:
    cascade = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    age = rows.time.take(order) - np.repeat(start, sizes)
    inside = cascade[1:] == cascade[:-1]
    if (inside & (age[1:] < age[:-1])).any():
        moves = _by_cascade_and_age(cascade, age)
        order[:], age = order[moves], age[moves]
    early = np.flatnonzero(age < 0)
    # A table with a column for each day shows zeros for the days before a post.
    counted = np.any([counter[order[early]] > 0 for counter in rows.counters], axis=0)
    fate[early] = np.where((rows.action[order[early]] == READING) & ~counted, ABSORBED, BEFORE_THE_POST)

    follows = np.append(False, inside & (age[1:] == age[:-1]))
    tied = np.flatnonzero(follows | np.append(follows[1:], False))
    if len(tied):
        order[tied], repeated = _break_ties(rows, order[tied], np.cumsum(~follows[tied]), age[tied] == 0)
        fate[tied[repeated]] = REPEATED
        if rows.counters:
            read = tied[rows.action[order[tied]] == READING]
            _merge_readings(rows, order, read, follows, fate)

    at_start = np.flatnonzero(age == 0)
    posts, others = at_start[~follows[at_start]], at_start[follows[at_start]]
    action = rows.action.take(order)
    action[posts] = UNSTATED
    again = np.flatnonzero((action == POST) & (fate == KEPT))
    differs = age[again] > 0
    if rows.user is not None:
        posters = rows.user[order[posts]]
        user, poster = rows.user[order[again]], posters[cascade[again]]
        differs = np.where((user == UNKNOWN) | (poster == UNKNOWN), differs, user != poster)
        user, poster = rows.user[order[others]], posters[cascade[others]]
        fate[others[(action[others] == UNSTATED) & (user == poster) & (user != UNKNOWN)]] = REPEATED
    fate[again] = np.where(differs, OTHER_POST, SECOND_POST)


def _merge_readings(
    rows: Rows,
    order: NDArray[np.int32],
    read: NDArray[np.int64],
    follows: NDArray[np.bool_],
    fate: NDArray[np.uint8],
) -> None:
    """Give the first of a post's readings at one time the largest of their counts, and drop the others."""
    again = follows[read] & (np.diff(read, prepend=-2) == 1)
    if not again.any():
        return
    firsts, overlap = np.flatnonzero(~again), np.zeros(len(read), np.bool_)
    for counter in rows.counters:
        counts = counter[order[read]]
        overlap |= (np.add.reduceat(~np.isnan(counts), firsts, dtype=np.int64) > 1)[np.cumsum(~again) - 1]
        counter[order[read[firsts]]] = np.fmax.reduceat(counts, firsts)
    fate[read[again]] = np.where(overlap[again], REPEATED, ABSORBED)


def _by_cascade_and_age(cascade: NDArray[np.int32], age: NDArray[np.int64]) -> NDArray[np.integer]:
    span = int(age.max()) - int(age.min()) + 1
    if span * (int(cascade[-1]) + 1) < 2**62:
        return np.argsort(cascade * np.int64(span) + age)
    return pl.select(pl.arg_sort_by(pl.lit(cascade), pl.lit(age))).to_series().to_numpy()


def _break_ties(
    rows: Rows, order: NDArray[np.int32], run: NDArray[np.int64], at_start: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Rows that share a `run` in order of their content, and which of them repeat the row before."""
    action = rows.action[order]
    turn = _TURNS[action]
    candidates = np.flatnonzero(at_start & (action == UNSTATED))
    turn[candidates] = _CANDIDATE_TURN
    if rows.parent is not None:
        parent = rows.parent[order[candidates]]
        own = UNKNOWN if rows.user is None else rows.user[order[candidates]]
        turn[candidates] += (parent != UNKNOWN) & (parent != own)
    run = run * 8 + turn

    repeated = np.zeros(len(order), np.bool_)
    if rows.user is not None:
        user = rows.user[order]
        moves = _sorting([pl.Series(run), at_codes(rows.user_ids, user)])
        order, run, user = order[moves], run[moves], user[moves]
        same = np.append(False, (run[1:] == run[:-1]) & (user[1:] == user[:-1]))
        repeated = same & (user != UNKNOWN)
        alike = np.flatnonzero(same | np.append(same[1:], False))
        run = np.cumsum(~same[alike])
    else:
        alike = np.arange(len(order))

    # Of repeated rows the first is kept, so one that says more sorts before one that says less.
    rest, keys = order[alike], [pl.Series(run)]
    if rows.parent is not None:
        parent = rows.parent[rest]
        if rows.user is not None:
            parent[parent == rows.user[rest]] = UNKNOWN
        keys.append(at_codes(rows.user_ids, parent))
    if rows.degree is not None:
        keys.append(pl.Series(-rows.degree[rest], nan_to_null=True))
    if rows.labels is not None:
        keys.extend(rows.labels[rest])
    order[alike] = rest[_sorting(keys)]
    return order, repeated


def _sorting(keys: list[pl.Series]) -> NDArray[np.uint32]:
    table = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
    return table.select(pl.arg_sort_by(table.columns, nulls_last=True)).to_series().to_numpy()
