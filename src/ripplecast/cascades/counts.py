"""How many by this age? Events and readings of a total both answer that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast.cascades.cutoffs import Cutoffs

Values = NDArray[np.float64]

SIXTEENTHS = np.arange(1, 17) / 16


@dataclass(frozen=True, repr=False, eq=False)
class Counts:
    """One measure of each post over its life. A post's first row is the post itself, at age 0 with none."""

    offsets: NDArray[np.int64]
    age: Values
    total: Values | None = None
    """The count as of each row. Without it, each row adds one."""
    continuous: bool = True
    """Whether the count is known at every age, as in a log of events, or only when it was read."""
    cap: float = np.inf
    """A count from this up means "at least this"."""

    def by(self, cutoffs: Cutoffs) -> NDArray[np.int64]:
        """The count at each cut-off: for totals, the last reading up to it."""
        return self._count(cutoffs, self.last_row(cutoffs))

    def known_until(self, cutoffs: Cutoffs) -> Values:
        """The age at which the count of `by` held: the cut-off's own, or that of the last reading."""
        return cutoffs.age if self.continuous else self.age[self.last_row(cutoffs)]

    def curve(self, cutoffs: Cutoffs, fractions: Values) -> Values:
        """The counts by these rising fractions of `known_until`, a row per fraction.

        Between two readings the count is interpolated. Neither lies after the cut-off. Where a total has
        fallen, the counts before that are lowered to it, so the curve never falls.
        """
        counts = np.empty((len(fractions), len(cutoffs)))
        total = np.empty(0) if self.total is None else self.total
        _curve(self.offsets, self.age, total, cutoffs.cascade, self.known_until(cutoffs), fractions, counts)
        return counts

    def outcome(self, cutoffs: Cutoffs) -> Values:
        """The true count at each age, in hindsight: interpolated between the readings either side of it.

        It is NaN where no reading lies at or after that age, or the counter had reached its cap. Whether a
        post has lived that long is for the caller to know.
        """
        last = self.last_row(cutoffs)
        if self.continuous or self.total is None:
            return self._count(cutoffs, last).astype(np.float64)
        read = self.age[last] == cutoffs.age
        following = np.minimum(last + ~read, self.offsets[cutoffs.cascade + 1] - 1)
        part = (cutoffs.age - self.age[last]) / np.maximum(self.age[following] - self.age[last], 1e-6)
        counts = np.rint(self.total[last] + part * (self.total[following] - self.total[last]))
        return np.where((read | (following > last)) & (self.total[following] < self.cap), counts, np.nan)

    def final(self, cascades: NDArray[np.int64], horizon: float) -> Values:
        """The `outcome` of these posts at one age."""
        return self.outcome(Cutoffs.grid(cascades, [horizon]))

    def latest(self) -> NDArray[np.int64]:
        """Each post's count at the end of the log."""
        if self.total is None:
            return np.diff(self.offsets) - 1
        return self.total[self.offsets[1:] - 1].astype(np.int64)

    def last_row(self, cutoffs: Cutoffs) -> NDArray[np.int64]:
        """The position of the last row up to each cut-off."""
        return last_rows(self.offsets, self.age, cutoffs.cascade, cutoffs.age)

    def _count(self, cutoffs: Cutoffs, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        if self.total is None:
            return rows - self.offsets[cutoffs.cascade]
        return self.total[rows].astype(np.int64)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CoarseCounts(Counts):
    """Events that are timed only to an interval: in effect, a reading at the end of every interval."""

    step: float
    phase: Values
    """For each post, an age at which an interval ends."""

    def known_until(self, cutoffs: Cutoffs) -> Values:
        return np.maximum(self._interval_start(cutoffs), 0)

    def curve(self, cutoffs: Cutoffs, fractions: Values) -> Values:
        known = self.known_until(cutoffs)
        return np.array([self._between(Cutoffs(cutoffs.cascade, known * part)) for part in fractions])

    def outcome(self, cutoffs: Cutoffs) -> Values:
        return np.rint(self._between(cutoffs))

    def _interval_start(self, cutoffs: Cutoffs) -> Values:
        return np.round(cutoffs.age - np.round(cutoffs.age - self.phase[cutoffs.cascade], 6) % self.step, 6)

    def _between(self, cutoffs: Cutoffs) -> Values:
        opens = self._interval_start(cutoffs)
        closes, opens = opens + self.step, np.maximum(opens, 0)
        before, after = (self.by(Cutoffs(cutoffs.cascade, age + 1e-6)) for age in (opens, closes))
        return before + (after - before) * (cutoffs.age - opens) / (closes - opens)


@jit
def first_after(values: Values, first: int, last: int, limit: float) -> int:
    """The first position from `first` to `last` whose value is above `limit`, in sorted values."""
    while first < last:
        middle = (first + last) >> 1
        if values[middle] <= limit:
            first = middle + 1
        else:
            last = middle
    return first


@jit
def last_rows(
    offsets: NDArray[np.int64], ages: Values, cascade: NDArray[np.int64], age: Values
) -> NDArray[np.int64]:
    rows = np.empty(len(cascade), np.int64)
    for i in range(len(cascade)):
        rows[i] = first_after(ages, offsets[cascade[i]] + 1, offsets[cascade[i] + 1], age[i]) - 1
    return rows


@jit
def _curve(
    offsets: NDArray[np.int64],
    ages: Values,
    total: Values,
    cascade: NDArray[np.int64],
    age: Values,
    fractions: Values,
    counts: Values,
) -> None:
    for i in range(len(cascade)):
        first = offsets[cascade[i]] + 1
        after = end = first_after(ages, first, offsets[cascade[i] + 1], age[i])
        for index in range(len(fractions) - 1, -1, -1):
            limit = age[i] * fractions[index]
            if after > first and ages[after - 1] > limit:
                after = first_after(ages, first, after, limit)
            if not len(total):
                counts[index, i] = after - first
            elif after == end:
                counts[index, i] = total[after - 1]
            else:
                part = (limit - ages[after - 1]) / (ages[after] - ages[after - 1])
                counts[index, i] = total[after - 1] + part * (total[after] - total[after - 1])
            if len(total):
                ceiling = counts[index + 1, i] if index + 1 < len(fractions) else total[end - 1]
                counts[index, i] = min(counts[index, i], ceiling)
