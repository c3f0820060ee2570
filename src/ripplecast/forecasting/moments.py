"""What to forecast: pairs of a cascade and an age, and the shares counted by then."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast.cascades import Cascades, offsets_of, to_microseconds
from ripplecast.clock import MICROSECONDS, seconds
from ripplecast.errors import RipplecastError
from ripplecast.io.times import parse_moment
from ripplecast.parallel import kernel, map_ranges

Now = date | str | float | None

MOST_MOMENTS = 100_000_000
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")


@dataclass(frozen=True)
class Moments:
    """Positions of cascades in a log, each with an age in seconds; sorted by cascade, then age."""

    cascade: NDArray[np.int64]
    age: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.cascade)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Moments":
        return Moments(self.cascade[rows], self.age[rows])

    @classmethod
    def of(cls, cascades: ArrayLike, ages: ArrayLike) -> "Moments":
        """These pairs, copied from any kind of array: a read-only one would compile the kernels anew."""
        return cls(np.array(cascades, dtype=np.int64), np.array(ages, dtype=np.float64))

    @classmethod
    def grid(cls, cascades: ArrayLike, ages: ArrayLike) -> "Moments":
        """Each of these cascades at each of these ages. Both are given in rising order."""
        cascades, ages = np.asarray(cascades, dtype=np.int64), np.asarray(ages, dtype=np.float64)
        if cascades.size * ages.size > MOST_MOMENTS:
            raise RipplecastError(
                f"{cascades.size:,} posts at {ages.size:,} ages make over {MOST_MOMENTS:,} forecasts. "
                "Ask for fewer ages, or select posts with --where."
            )
        return cls(np.repeat(cascades, ages.size), np.tile(ages, cascades.size))

    @classmethod
    def reached(cls, log: Cascades, now: int, ages: Sequence[float] | None = None) -> "Moments":
        """Each cascade posted by `now` at its age then, or at each of `ages` that it had reached."""
        age_now = log.ages_at(now)
        posted = np.flatnonzero(age_now >= 0)
        if ages is None:
            return cls(posted, age_now[posted])
        grid = cls.grid(posted, ages)
        return grid[grid.age <= age_now[grid.cascade]]

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each cascade's run of rows starts, and the number of rows last."""
        return np.append(np.flatnonzero(np.diff(self.cascade, prepend=-1)), len(self))

    def times(self, log: Cascades) -> NDArray[np.int64]:
        """When each moment is, on the scale of `log.start`."""
        return log.start[self.cascade] + to_microseconds(self.age)

    def map_cascades(
        self, log: Cascades, function: Callable[[NDArray[np.int64]], object], grain: int = 1
    ) -> None:
        """Call `function` on all cores, with stretches of `offsets` that together cover every cascade."""
        cascades = self.cascade[self.offsets[:-1]]
        work = offsets_of(log.offsets[cascades + 1] - log.offsets[cascades]) + self.offsets
        map_ranges(lambda first, last: function(self.offsets[first : last + 1]), work, grain)


def resolve_now(log: Cascades, now: Now) -> int:
    """The moment up to which the log is complete, on the scale of `log.start`; by default its last event."""
    if now is None:
        return log.end
    if log.dated:
        return parse_moment(with_day(now, log, log.end), log.timezone)
    try:
        return round(seconds(str(now)) * MICROSECONDS)
    except RipplecastError:
        raise RipplecastError(
            f'This log counts time from each post and has no dates, so "now" is an age like 1h, not "{now}".'
        ) from None


def with_day(now: date | str | float, log: Cascades, end: int) -> date | str | float:
    """A bare time of day, such as 09:00, put on the day of `end` in a dated log's zone."""
    if isinstance(now, str) and _TIME_OF_DAY.match(now):
        return f"{log.as_times(np.array([end]))[0]:%Y-%m-%d} {now.strip()}"
    return now


def complete_until(log: Cascades, now: Now) -> int:
    """As `resolve_now`, but a log without dates has no clock to stop, so by default its posts have ended."""
    return resolve_now(log, now) if log.dated or now is not None else 2**62


def shares_by(log: Cascades, moments: Moments) -> NDArray[np.int64]:
    """R(t): the shares with an age up to each moment's."""
    shares = log.without_views()
    return _count_shares(shares.age, shares.offsets, moments.cascade, moments.age)


def as_they_stood(log: Cascades, moments: Moments) -> Cascades:
    """A cascade per moment, with its events up to that age."""
    return log.take(moments.cascade, 1 + _count_shares(log.age, log.offsets, moments.cascade, moments.age))


def final_sizes(log: Cascades, cascades: NDArray[np.int64], horizon: float) -> NDArray[np.int64]:
    """R(horizon) of each of these cascades."""
    return shares_by(log, Moments.grid(cascades, [horizon]))


@kernel
def first_after(values: NDArray[np.float64], first: int, last: int, limit: float) -> int:
    """The first position from `first` to `last` whose value is above `limit`, in sorted values."""
    while first < last:
        middle = (first + last) >> 1
        if values[middle] <= limit:
            first = middle + 1
        else:
            last = middle
    return first


@kernel
def _count_shares(
    event_age: NDArray[np.float64],
    offsets: NDArray[np.int64],
    cascade: NDArray[np.int64],
    age: NDArray[np.float64],
) -> NDArray[np.int64]:
    counts = np.empty(len(cascade), np.int64)
    for row in range(len(cascade)):
        first = offsets[cascade[row]] + 1
        counts[row] = first_after(event_age, first, offsets[cascade[row] + 1], age[row]) - first
    return counts
