"""Running figures of a cascade's audience and links, each in one pass over its events.

A ranking asks about the largest posts at every new moment, so these passes set its speed.
"""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast.cascades import UNKNOWN, Cascades

Rows = NDArray[np.int64]
Figures = NDArray[np.float64]

AUDIENCE = ("known", "sum", "sum_of_logs", "largest", "above_10000", "above_1000", "below_50")
LINKS = ("identified", "repeats", "named", "direct", "relays", "hub")
"""Counts of the events with a user; by one who came before; with a parent; not relayed; and that first name
some sharer as parent. `hub` is the most that any one sharer has drawn."""

_LARGEST_PRODUCT = 1e200

_links: WeakKeyDictionary[Cascades, tuple[NDArray[np.uint8], Rows]] = WeakKeyDictionary()
"""A bit per figure for each event, and how many of each cascade's events have theirs."""


def audience_figures(degree: NDArray[np.float32], posts: Rows, counts: Rows) -> dict[str, Figures]:
    """AUDIENCE over the first `counts` events after each row in `posts`, in the shape of `counts`."""
    return _after(counts, posts, _add_degrees, degree, AUDIENCE)


def link_figures(log: Cascades, cascades: Rows, counts: Rows) -> dict[str, Figures]:
    """LINKS over the first `counts` events of these cascades. No event's bits depend on later ones."""
    assert log.user is not None
    if log not in _links:
        _links.setdefault(log, (np.empty(len(log.age), np.uint8), np.zeros(len(log), np.int64)))
    bits, marked = _links[log]
    parent = log.user[:0] if log.parent is None else log.parent
    _mark_links(log.offsets, log.user, parent, cascades, counts.max(axis=0), bits, marked)
    return _after(counts, log.offsets[cascades], _count_bits, bits, LINKS)


def _after(
    counts: Rows, posts: Rows, kernel: Callable[..., None], values: NDArray, names: tuple[str, ...]
) -> dict[str, Figures]:
    ends = (posts + counts).T.ravel()
    figures = np.empty((len(ends), len(names)))
    kernel(values, np.repeat(posts, len(counts)), ends, np.argsort(ends, kind="stable"), figures)
    return dict(zip(names, figures.reshape(len(posts), len(counts), len(names)).T, strict=True))


@jit
def _add_degrees(
    degrees: NDArray[np.float32], posts: Rows, ends: Rows, order: Rows, figures: Figures
) -> None:
    """Row i of `figures` covers the events after `posts[i]`, up to `ends[i]`."""
    post = -1
    for i in order:
        if posts[i] != post:
            post = done = posts[i]
            known = above_10000 = above_1000 = below_50 = 0
            total, logs, product, largest = 0.0, 0.0, 1.0, 0.0
        for value in degrees[done + 1 : ends[i] + 1]:
            degree = 0.0 if np.isnan(value) else np.float64(value)
            known += not np.isnan(value)
            total, product, largest = total + degree, product * (1 + degree), max(largest, degree)
            above_10000 += value >= 10_000
            above_1000 += value >= 1_000
            below_50 += value < 50
            # One logarithm serves a long run of factors.
            if product > _LARGEST_PRODUCT:
                logs, product = logs + np.log(product), 1.0
        done, row = ends[i], figures[i]
        row[0], row[1], row[2], row[3] = known, total, logs + np.log(product), largest
        row[4], row[5], row[6] = above_10000, above_1000, below_50


@jit
def _count_bits(bits: NDArray[np.uint8], posts: Rows, ends: Rows, order: Rows, figures: Figures) -> None:
    post, counts = -1, np.zeros(figures.shape[1])
    for i in order:
        if posts[i] != post:
            post = done = posts[i]
            counts[:] = 0
        stretch, done = bits[done + 1 : ends[i] + 1], ends[i]
        for bit in range(len(counts)):
            found = 0
            for event in range(len(stretch)):
                found += (stretch[event] >> bit) & 1
            counts[bit] += found
            figures[i, bit] = counts[bit]


@jit
def _mark_links(
    offsets: Rows,
    user: NDArray[np.int32],
    parent: NDArray[np.int32],
    cascades: Rows,
    needed: Rows,
    bits: NDArray[np.uint8],
    marked: Rows,
) -> None:
    """Set the bits of the `needed` events, or of all where those are the most, or were too few last time."""
    for i in range(len(cascades) - 1, -1, -1):
        cascade, post = cascades[i], offsets[cascades[i]]
        if needed[i] <= marked[cascade]:
            continue
        count = offsets[cascade + 1] - post - 1
        if not marked[cascade] and 2 * needed[i] < count:
            count = needed[i]
        slots = 4
        while slots < 2 * (count + 1):
            slots *= 2
        users, parents, hub = np.zeros((slots, 2), np.int32), np.zeros((slots, 2), np.int32), 0
        _tally(users, user[post])
        for event in range(post + 1, post + count + 1):
            source = parent[event] if len(parent) else UNKNOWN
            times, drawn = (
                _tally(users, user[event]),
                _tally(parents, UNKNOWN if source == user[post] else source),
            )
            of_user = (times > 0) | (times > 1) << 1
            bits[event] = (
                of_user
                | (source != UNKNOWN) << 2
                | (drawn == 0) << 3
                | (drawn == 1) << 4
                | (drawn > hub) << 5
            )
            hub = max(hub, drawn)
        marked[cascade] = count


@jit
def _tally(table: NDArray[np.int32], code: int) -> int:
    """Count a code in a hash table of (code, count), and give its count: 0 for an unknown one."""
    if code == UNKNOWN:
        return 0
    slot = (code * 2_654_435_761 >> 15) & (len(table) - 1)
    while table[slot, 1] and table[slot, 0] != code:
        slot = (slot + 1) & (len(table) - 1)
    table[slot, 0] = code
    table[slot, 1] += 1
    return table[slot, 1]
