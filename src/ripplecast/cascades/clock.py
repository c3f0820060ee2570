"""The stretch of time that a log covers, and counts that allow for what it did not see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.cascades.counts import Counts, Values
from ripplecast.cascades.cutoffs import Cutoffs

_MOST_LOST = 0.1
"""A count is no outcome if gaps took more of the post's life, on a logarithmic scale of hours."""


@dataclass(frozen=True, eq=False)
class Clock:
    """What the times of a whole log show, in microseconds since 1970."""

    first: int
    last: int
    """The earliest and the latest time that can be believed. Those outside are strays."""
    began: int
    """A post from before this time has lost events to the start of the capture."""
    cut: bool
    """Whether the log was cut from a longer one, so that this holds even for a post that has its own row."""
    gaps: NDArray[np.int64]
    """The start and the end of each silence of the whole log."""
    shares_only: bool = False
    """Whether the log has no row for any post, so that the lack of one says nothing of that post."""

    def missed(self, start: NDArray[np.int64], added: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which posts began unseen. `added` marks those that have no row of their own."""
        return (added | self.cut) & (start < self.began) | added & self._in_gap(start)

    def looks_new(self, first_event: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which posts can be dated at their first event: in a log of shares, those unseen for a day."""
        return (
            self.shares_only & (first_event >= self.first + DAY * MICROSECONDS) & ~self._in_gap(first_event)
        )

    def _in_gap(self, time: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.searchsorted(self.gaps.ravel(), time) % 2 == 1


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class InterruptedCounts(Counts):
    """Events that were not seen throughout. A post's clock stands still while the log is silent."""

    start: NDArray[np.int64]
    gaps: NDArray[np.int64]
    seen_from: Values
    """For each post, the age before which nothing is known of its count."""

    def known_until(self, cutoffs: Cutoffs) -> Values:
        seen = self._seen_time(cutoffs.cascade, cutoffs.age)
        return np.where(cutoffs.age < self.seen_from[cutoffs.cascade], 0.0, seen)

    def curve(self, cutoffs: Cutoffs, fractions: Values) -> Values:
        return self._without_gaps.curve(Cutoffs(cutoffs.cascade, self.known_until(cutoffs)), fractions)

    def outcome(self, cutoffs: Cutoffs) -> Values:
        lost = np.zeros(len(cutoffs))
        for gap in self.gaps:
            ages = np.clip((gap[:, None] - self.start[cutoffs.cascade]) / MICROSECONDS, 0, cutoffs.age)
            lost += np.diff(np.log1p(ages / HOUR), axis=0)[0]
        whole = lost <= _MOST_LOST * np.log1p(cutoffs.age / HOUR)
        return np.where(
            whole & (cutoffs.age >= self.seen_from[cutoffs.cascade]), super().outcome(cutoffs), np.nan
        )

    @cached_property
    def _without_gaps(self) -> Counts:
        cascade = np.repeat(np.arange(len(self.start)), np.diff(self.offsets))
        return Counts(self.offsets, self._seen_time(cascade, self.age), self.total, cap=self.cap)

    def _seen_time(self, cascade: NDArray[np.int64], age: Values) -> Values:
        """Each age without the time that lies in gaps."""
        if not len(self.gaps):
            return age
        edges, lengths = (self.gaps - self.gaps[0, 0]).ravel(), np.diff(self.gaps).ravel()
        silent = np.repeat(np.append(0, np.cumsum(lengths)), 2)[1:-1]
        start = self.start[cascade] - self.gaps[0, 0]
        lost = np.interp(start + age * MICROSECONDS, edges, silent) - np.interp(start, edges, silent)
        return np.round(age - lost / MICROSECONDS, 6)


def as_seen(
    counts: Counts, start: NDArray[np.int64], clock: Clock | None, seen_from: Values | None = None
) -> Counts:
    """Counts of events that allow for the log's gaps, and for posts that are known only from a reading on."""
    seen_from = np.zeros(len(start)) if seen_from is None else seen_from
    if clock is None or not (len(clock.gaps) or seen_from.any()):
        return counts
    if counts.total is not None:
        # Up to that reading, the events alone would draw a false curve.
        rows = np.flatnonzero(
            (counts.age >= np.repeat(seen_from, np.diff(counts.offsets))) | (counts.age == 0)
        )
        counts = replace(
            counts,
            offsets=np.searchsorted(rows, counts.offsets),
            age=counts.age[rows],
            total=counts.total[rows],
        )
    return InterruptedCounts(**vars(counts), start=start, gaps=clock.gaps, seen_from=seen_from)
