"""Put events in the one order that their content decides, and find those that must go."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.parallel import jit, map_ranges
from ripplecast.cascades import POST, READING, UNKNOWN
from ripplecast.io.assembly.codes import at_codes
from ripplecast.io.assembly.rows import UNSTATED, Rows, take_into

KEPT, REPEATED, BEFORE_THE_POST, SECOND_POST, OTHER_POST, ABSORBED = range(6)
"""ABSORBED is for a reading that goes without a word, as nothing is lost with it."""

# At one time: the post, then a row that may be the post, then views, which lead to shares. A reading
# comes last, as it counts them all.
_POST_TURN, _CANDIDATE_TURN = 0, 1
_TURNS = np.array([_POST_TURN, 4, 3, 5, 6, 7, 4], np.uint8)
_CACHED_ROWS = 250_000


def arrange(
    rows: Rows, order: NDArray[np.int32], offsets: NDArray[np.int64], start: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """Sort each cascade's part of `order` in place, and give each row's age and fate in that order."""
    age, fate = np.empty(len(order)), np.zeros(len(order), np.uint8)

    def work(first: int, last: int) -> None:
        span, bounds = slice(offsets[first], offsets[last]), offsets[first : last + 1] - offsets[first]
        take_into(rows.time.view(np.uint64), order[span], age[span].view(np.uint64))
        _to_ages(age[span], bounds, start[first:last])
        _arrange(rows, order[span], bounds, age[span], fate[span])

    map_ranges(work, offsets, largest=_CACHED_ROWS)
    return age, fate


@jit
def _to_ages(age: NDArray[np.float64], offsets: NDArray[np.int64], start: NDArray[np.int64]) -> None:
    """Turn the times whose bits `age` holds into seconds since each cascade's start."""
    time = age.view(np.int64)
    for cascade in range(len(start)):
        for row in range(np.uint64(offsets[cascade]), np.uint64(offsets[cascade + 1])):
            age[row] = (time[row] - start[cascade]) / MICROSECONDS


@jit
def drop_rows(order: NDArray[np.int32], age: NDArray[np.float64], fate: NDArray[np.uint8]) -> int:
    """Move the rows that are kept to the front, and count them."""
    kept = 0
    for row in range(len(fate)):
        order[kept], age[kept] = order[row], age[row]
        kept += fate[row] == KEPT
    return kept


def _arrange(
    rows: Rows,
    order: NDArray[np.int32],
    offsets: NDArray[np.int64],
    age: NDArray[np.float64],
    fate: NDArray[np.uint8],
) -> None:
    inside = np.ones(len(order), np.bool_)
    inside[offsets[:-1]] = False
    if (inside[1:] & (age[1:] < age[:-1])).any():
        moves = _by_cascade_and_time(np.cumsum(~inside), rows.time.take(order))
        order[:], age[:] = order[moves], age[moves]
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
    take_into(rows.action, order, action)
    action[posts] = UNSTATED
    again = np.flatnonzero((action == POST) & (fate == KEPT))
    differs = age[again] > 0
    if rows.user is not None:
        poster = rows.user[order[posts[np.searchsorted(offsets, again, "right") - 1]]]
        user = rows.user[order[again]]
        differs = np.where((user == UNKNOWN) | (poster == UNKNOWN), differs, user != poster)
        poster = rows.user[order[posts[np.searchsorted(offsets, others, "right") - 1]]]
        user = rows.user[order[others]]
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
    key: NDArray[Any] = (run * 8 + turn).astype(np.uint64)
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
