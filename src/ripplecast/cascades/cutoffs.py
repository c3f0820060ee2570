"""What to forecast: pairs of a cascade and an age."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_ranges

MOST_CUTOFFS = 100_000_000


@dataclass(frozen=True)
class Cutoffs:
    """Positions of cascades in a log, each with an age in seconds; sorted by cascade, then age."""

    cascade: NDArray[np.int64]
    age: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.cascade)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Cutoffs":
        return Cutoffs(self.cascade[rows], self.age[rows])

    @classmethod
    def of(cls, cascades: ArrayLike, ages: ArrayLike) -> "Cutoffs":
        """These pairs, copied from any kind of array: a read-only one would compile the kernels anew."""
        return cls(np.array(cascades, dtype=np.int64), np.array(ages, dtype=np.float64))

    @classmethod
    def grid(cls, cascades: ArrayLike, ages: ArrayLike) -> "Cutoffs":
        """Each of these cascades at each of these ages. Both are given in rising order."""
        cascades, ages = np.asarray(cascades, dtype=np.int64), np.asarray(ages, dtype=np.float64)
        if cascades.size * ages.size > MOST_CUTOFFS:
            raise RipplecastError(
                "too_many_forecasts",
                "{posts} posts at {ages} ages make over {most} forecasts. "
                "Ask for fewer ages, or select posts with {@where}.",
                posts=cascades.size,
                ages=ages.size,
                most=MOST_CUTOFFS,
            )
        return cls(np.repeat(cascades, ages.size), np.tile(ages, cascades.size))

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each cascade's run of rows starts, and the number of rows last."""
        return np.append(np.flatnonzero(np.diff(self.cascade, prepend=-1)), len(self))

    def map_cascades(
        self, events: NDArray[np.int64], function: Callable[[NDArray[np.int64]], object], grain: int = 1
    ) -> None:
        """Call `function` on all cores, with stretches of `offsets` that together cover every cascade.

        `events` are the log's offsets, by which the work is divided.
        """
        cascades = self.cascade[self.offsets[:-1]]
        work = offsets_of(events[cascades + 1] - events[cascades]) + self.offsets
        map_ranges(lambda first, last: function(self.offsets[first : last + 1]), work, grain)


def offsets_of(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    """The offsets of groups with these sizes: 0, then the running total."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def to_microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.rint(seconds * MICROSECONDS).astype(np.int64)
