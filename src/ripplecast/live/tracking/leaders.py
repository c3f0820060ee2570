"""Keep the leading posts assembled between rankings, so that only their newest events are sorted again.

The leaders are few, but hold a third of all events. Past a post's first share, assembling looks no further
than the events of one instant, so a post can be cut before its earliest new event and given a new tail.
That does not hold for readings, or for rows that name their parent's message, so such posts are built whole.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.parallel import jit
from ripplecast.cascades import UNKNOWN, Cascades, first_after, offsets_of, to_microseconds
from ripplecast.io.assembly.codes import Codebook
from ripplecast.live.tracking.summary import NEVER
from ripplecast.live.tracking.tracker import Tracker

Positions = NDArray[np.int64]

_BLANKS = {"age": 0, "action": 0, "degree": np.nan, "user": UNKNOWN, "parent": UNKNOWN}
_IDS_PER_EVENT = 3
"""With more user ids than this for each cached event, most belong to former leaders and are dropped."""


class LeaderCache:
    """Holds the posts that were asked for since the tracker last changed. For one thread at a time."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.log = tracker.build(np.empty(0, np.int64))
        """Replaced and never changed, so that any thread may read it."""
        self._users = Codebook()
        self._asked: list[pl.Series] = []
        self._revision, self._clock = -1, tracker.clock
        self._spurious_parents = tracker.parents.spurious

    def logs(self, codes: NDArray[np.integer]) -> list[tuple[Cascades, Positions]]:
        """The posts with these codes, as sorted positions in one or two logs."""
        self._asked.append(ids := self.tracker.posts.ids().gather(codes))
        if self._revision != self.tracker.revision:
            revision = self.tracker.revision
            self._update(np.setdiff1d(self.tracker.posts.codes(pl.concat(self._asked)), UNKNOWN))
            self._asked, self._revision = [ids], revision
        held = self.tracker.posts.codes(self.log.ids)
        found = [(self.log, np.flatnonzero(np.isin(held, codes)))]
        if len(others := np.setdiff1d(codes, held)):
            found.append((self.tracker.build(others), np.arange(len(others))))
        return found

    def _update(self, wanted: NDArray[np.integer]) -> None:
        tracker = self.tracker
        if tracker.whole is not None or tracker.contents.has_readings:
            self.log = tracker.build(wanted)
            return
        old = self.log
        if self._is_outdated():
            old, self._users = tracker.build(wanted[:0]), Codebook()
        self._clock, self._spurious_parents = tracker.clock, tracker.parents.spurious
        kept = self._reusable(old, wanted)
        codes = tracker.posts.codes(old.ids.gather(kept))
        since = tracker.posts["changed"][codes]
        grown = codes[since != NEVER]
        new = self._with_own_codes(tracker.build(np.setdiff1d(wanted, codes), tails=grown))
        position = np.full(len(tracker.posts), UNKNOWN)
        position[tracker.posts.codes(new.ids)] = np.arange(len(new))
        users = self._users.ids() if self._users.size else None
        self.log = _joined(old, kept, since, replace(new, user_ids=users), position[grown])
        tracker.posts["changed"][:] = NEVER

    def _is_outdated(self) -> bool:
        """Whether the cached posts must all be assembled anew."""
        old, before, clock = self.log, self._clock, self.tracker.clock
        # Which posts began unseen follows from the clock.
        return bool(
            any(
                (before.missed(old.start, added) != clock.missed(old.start, added)).any()
                for added in (np.ones(len(old), np.bool_), np.zeros(len(old), np.bool_))
            )
            or (before.looks_new(old.start) != clock.looks_new(old.start)).any()
            or self._spurious_parents != self.tracker.parents.spurious
            or old.resolution
            or self._users.size > _IDS_PER_EVENT * len(old.age)
        )

    def _reusable(self, old: Cascades, wanted: NDArray[np.integer]) -> Positions:
        """The positions of the wanted posts that are unchanged, or need only a new tail."""
        posts = self.tracker.posts
        codes = posts.codes(old.ids)
        kept = np.flatnonzero(np.isin(codes, wanted))
        since, start = posts["changed"][codes[kept]], old.start[kept]
        # An added post row takes its user from the event after it, so that event must be unchanged too.
        second = np.minimum(old.offsets[kept] + 1, old.offsets[kept + 1] - 1)
        extensible = (since > start + to_microseconds(old.age[second])) & (old.sizes[kept] > 1)
        extensible &= (posts.starts()[codes[kept]] == start) & (not self.tracker.contents.linked)
        return kept[(since == NEVER) | extensible]

    def _with_own_codes(self, log: Cascades) -> Cascades:
        if log.user_ids is None:
            return log
        ours = np.append(self._users.encode(log.user_ids), np.int32(UNKNOWN))
        user, parent = (None if codes is None else ours[codes] for codes in (log.user, log.parent))
        return replace(log, user=user, parent=parent)


def _joined(old: Cascades, kept: Positions, since: Positions, new: Cascades, tails: Positions) -> Cascades:
    """The `kept` posts of `old`, and then the whole posts of `new`.

    A kept post with a time in `since` is cut there, and continued by the post of `new` that `tails` names.
    """
    grown, start, first = since != NEVER, old.start[kept], old.offsets[kept]
    whole = np.setdiff1d(np.arange(len(new)), tails)
    # Each post is a run of old events and then a run of new ones, either of which may be empty.
    runs = np.zeros((4, len(kept) + len(whole)), np.int64)
    limit = (np.where(grown, since, 2**62) - 1 - start) / MICROSECONDS
    runs[:2, : len(kept)] = first, _ends(old.age, first, old.offsets[kept + 1], limit)
    runs[2:, np.flatnonzero(grown)] = new.offsets[tails] + 1, new.offsets[tails + 1]
    runs[2:, len(kept) :] = new.offsets[whole], new.offsets[whole + 1]
    offsets = offsets_of(runs[1] - runs[0] + runs[3] - runs[2])
    columns: dict[str, Any] = {
        name: _spliced(getattr(old, name), getattr(new, name), runs, offsets, blank)
        for name, blank in _BLANKS.items()
    }
    return replace(
        new,
        posts=pl.concat([old.posts[kept], new.posts[whole]], how="diagonal_relaxed"),
        start=np.append(start, new.start[whole]),
        offsets=offsets,
        labels=_spliced_labels(old, new, runs, offsets),
        **columns,
    )


def _spliced(
    old: NDArray[Any] | None, new: NDArray[Any] | None, runs: Positions, offsets: Positions, blank: Any
) -> NDArray[Any] | None:
    known = old if new is None else new
    if known is None:
        return None
    result = np.empty(offsets[-1], known.dtype)
    if old is None or new is None:
        result[:] = blank
    places = offsets[:-1], offsets[:-1] + runs[1] - runs[0]
    for source, bounds, place in zip((old, new), (runs[:2], runs[2:]), places, strict=True):
        if source is not None:
            width = known.itemsize
            _copy_runs(
                np.require(source, requirements=["C", "W"]).view(np.uint8),
                bounds * width,
                place * width,
                result.view(np.uint8),
            )
    return result


def _spliced_labels(old: Cascades, new: Cascades, runs: Positions, offsets: Positions) -> pl.DataFrame | None:
    known = old.labels if new.labels is None else new.labels
    if known is None:
        return None
    both = [known.clear(len(log.age)) if log.labels is None else log.labels for log in (old, new)]
    rows = np.arange(len(old.age) + len(new.age), dtype=np.uint32)
    order: Any = _spliced(rows, rows[len(old.age) :], runs, offsets, 0)
    return pl.concat(both, how="diagonal_relaxed")[order]


@jit
def _copy_runs(
    source: NDArray[np.uint8], bounds: Positions, places: Positions, target: NDArray[np.uint8]
) -> None:
    for run in range(len(places)):
        piece, into = source[bounds[0, run] : bounds[1, run]], target[places[run] :]
        for at in range(len(piece)):
            into[at] = piece[at]


@jit
def _ends(
    age: NDArray[np.float64], first: Positions, last: Positions, limit: NDArray[np.float64]
) -> Positions:
    """Where each run of ages passes its limit."""
    ends = np.empty(len(first), np.int64)
    for run in range(len(first)):
        ends[run] = first_after(age, first[run], last[run], limit[run])
    return ends
