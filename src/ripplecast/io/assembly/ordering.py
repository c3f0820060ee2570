"""Put events in the one order that their content decides, and find those that must go."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.parallel import jit, map_ranges, map_threads, thread_count
from ripplecast.cascades import ACTIONS, POST, READING, SHARE, UNKNOWN, offsets_of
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
_CACHED_ROWS = 250_000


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
    sizes = run(lambda span: _count(cascade[span[0] : span[1]], len(place)), spans)
    placed = np.empty_like(place)
    placed[place] = sum(sizes)
    offsets, order = offsets_of(placed), np.empty(len(cascade), np.int32)
    free = list(accumulate(sizes[:-1], initial=offsets.astype(np.int32).take(place)))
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


def arrange(
    rows: Rows, order: NDArray[np.int32], offsets: NDArray[np.int64], start: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """Sort each cascade's part of `order` in place, and give the fate of each row in that order."""
    fate = np.zeros(len(order), np.uint8)

    def work(first: int, last: int) -> None:
        span, bounds = slice(offsets[first], offsets[last]), offsets[first : last + 1]
        _arrange(rows, order[span], bounds - bounds[0], start[first:last], fate[span])

    map_ranges(work, offsets, largest=_CACHED_ROWS)
    return fate


def reorder(
    rows: Rows, order: NDArray[np.int32], offsets: NDArray[np.int64], start: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Put the columns in `order`, one at a time to keep memory low, and give up the times for ages."""

    def gather(column: NDArray[Any]) -> NDArray[Any]:
        result, bits = np.empty(len(order), column.dtype), f"u{column.itemsize}"
        map_ranges(
            lambda first, last: _take(
                column.view(bits), order, offsets[first], offsets[last], result.view(bits)
            ),
            offsets,
        )
        return result

    age = np.empty(len(order))
    map_ranges(
        lambda first, last: _ages(rows.time, order, offsets[first : last + 1], start[first:last], age),
        offsets,
    )
    rows.time = rows.time[:0].copy()
    for name in ("action", "degree", "user", "parent"):
        if getattr(rows, name) is not None:
            setattr(rows, name, gather(getattr(rows, name)))
    for counters in (rows.totals, rows.increases):
        for name in counters:
            counters[name] = gather(counters[name])
    rows.labels = None if rows.labels is None else rows.labels[order]
    rows.action[rows.action == UNSTATED] = SHARE
    rows.action[offsets[:-1]] = POST
    return age


@jit
def _take(
    column: NDArray[Any], order: NDArray[np.int32], first: int, last: int, result: NDArray[Any]
) -> None:
    for row in range(np.uint64(first), np.uint64(last)):
        result[row] = column[np.uint32(order[row])]


@jit
def _ages(
    time: NDArray[np.int64],
    order: NDArray[np.int32],
    offsets: NDArray[np.int64],
    start: NDArray[np.int64],
    age: NDArray[np.float64],
) -> None:
    # The loads come first, in a loop without a branch, so that they wait for memory together.
    gathered = age.view(np.int64)
    _take(time, order, offsets[0], offsets[-1], gathered)
    for cascade in range(len(start)):
        for row in range(np.uint64(offsets[cascade]), np.uint64(offsets[cascade + 1])):
            age[row] = (gathered[row] - start[cascade]) / MICROSECONDS


def _arrange(
    rows: Rows,
    order: NDArray[np.int32],
    offsets: NDArray[np.int64],
    start: NDArray[np.int64],
    fate: NDArray[np.uint8],
) -> None:
    age, inside = np.empty(len(order)), np.ones(len(order), np.bool_)
    _ages(rows.time, order, offsets, start, age)
    inside[offsets[:-1]] = False
    if (inside[1:] & (age[1:] < age[:-1])).any():
        moves = _by_cascade_and_time(np.cumsum(~inside), rows.time.take(order))
        order[:], age = order[moves], age[moves]
    early = np.flatnonzero(age < 0)
    # A table with a column for each day shows zeros for the days before a post.
    counted = np.any([counter[order[early]] > 0 for counter in rows.counters], axis=0)
    fate[early] = np.where((rows.action[order[early]] == READING) & ~counted, ABSORBED, BEFORE_THE_POST)

    follows = inside & np.append(False, age[1:] == age[:-1])
    tied = np.flatnonzero(follows | np.append(follows[1:], False))
    if len(tied):
        order[tied], repeated = _break_ties(rows, order[tied], np.cumsum(~follows[tied]), age[tied] == 0)
        fate[tied[repeated]] = REPEATED
        if rows.counters:
            read = tied[rows.action[order[tied]] == READING]
            _merge_readings(rows, order, read, follows, fate)

    at_start = np.flatnonzero(age == 0)
    posts, others = at_start[~follows[at_start]], at_start[follows[at_start]]
    action = np.empty(len(order), np.uint8)
    _take(rows.action, order, 0, len(order), action)
    action[posts] = UNSTATED
    again = np.flatnonzero((action == POST) & (fate == KEPT))
    differs = age[again] > 0
    if rows.user is not None:

        def user_and_poster(at: NDArray[np.int64], users: NDArray[np.int32] = rows.user) -> Any:
            return users[order[at]], users[order[posts[np.searchsorted(offsets, at, "right") - 1]]]

        user, poster = user_and_poster(again)
        differs = np.where((user == UNKNOWN) | (poster == UNKNOWN), differs, user != poster)
        user, poster = user_and_poster(others)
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


def _by_cascade_and_time(cascade: NDArray[np.int64], time: NDArray[np.int64]) -> NDArray[np.integer]:
    span = int(time.max()) - int(time.min()) + 1
    if span * (int(cascade[-1]) + 1) < 2**62:
        return np.argsort(cascade * span + (time - time.min()))
    return _sorting([pl.Series(cascade), pl.Series(time)])


def _break_ties(
    rows: Rows, order: NDArray[np.int32], run: NDArray[np.int64], at_start: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Rows that share a `run` in order of their content, and which of them repeat the row before."""
    action = rows.action.take(order)
    turn = _TURNS.take(action)
    candidates = np.flatnonzero(at_start & (action == UNSTATED))
    turn[candidates] = _CANDIDATE_TURN
    if rows.parent is not None:
        parent = rows.parent[order[candidates]]
        own = UNKNOWN if rows.user is None else rows.user[order[candidates]]
        turn[candidates] += (parent != UNKNOWN) & (parent != own)
    key = (run * 8 + turn).astype(np.uint64)
    if rows.user is not None:
        # The start of the user's id fills the key's spare bits, and settles nearly every tie.
        used = int(key.max()).bit_length()
        key = key << (64 - used) | rows.user_keys.take(rows.user.take(order)) >> used
    moves = np.argsort(key)
    order, key = order.take(moves), key.take(moves)

    same = np.append(False, key[1:] == key[:-1])
    alike = np.flatnonzero(same | np.append(same[1:], False))
    if len(alike):
        order[alike] = order[alike][_sorting([pl.Series(key[alike]), *_content(rows, order[alike])])]
    user = np.full(len(alike), UNKNOWN) if rows.user is None else rows.user[order[alike]]
    same[alike] &= (user == np.roll(user, 1)) & (user != UNKNOWN)
    return order, same


def _content(rows: Rows, order: NDArray[np.int32]) -> list[pl.Series]:
    """Sort keys. Of repeated rows the first is kept, so one that says more sorts first."""
    keys = [] if rows.user is None else [at_codes(rows.user_ids, rows.user[order])]
    if rows.parent is not None:
        parent = rows.parent[order]
        if rows.user is not None:
            parent[parent == rows.user[order]] = UNKNOWN
        keys.append(at_codes(rows.user_ids, parent))
    if rows.degree is not None:
        keys.append(pl.Series(-rows.degree[order], nan_to_null=True))
    return [*keys, *(() if rows.labels is None else rows.labels[order]), pl.Series(order)]


def _sorting(keys: list[pl.Series]) -> NDArray[np.uint32]:
    table = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
    return table.select(pl.arg_sort_by(table.columns, nulls_last=True)).to_series().to_numpy()
