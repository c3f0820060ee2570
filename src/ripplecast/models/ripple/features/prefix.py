"""The events that a batch of cut-offs can see, and sums over them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast.cascades import Cascades, Cutoffs, offsets_of


@dataclass(frozen=True)
class EventPrefix:
    """Each cascade's events up to its last cut-off, one cascade after another."""

    events: NDArray[np.int64]
    """Positions in the log."""
    offsets: NDArray[np.int64]
    first: NDArray[np.int64]
    """Where each cut-off's post stands among `events`."""

    @classmethod
    def by(cls, shares: Cascades, cutoffs: Cutoffs, observed: NDArray[np.int64]) -> "EventPrefix":
        last_rows = cutoffs.offsets[1:] - 1
        offsets = offsets_of(observed[last_rows] + 1)
        events = shares.first_events(cutoffs.cascade[last_rows], offsets)
        return cls(events, offsets, np.repeat(offsets[:-1], np.diff(cutoffs.offsets)))

    def count(self, flags: NDArray[np.bool_], shares: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many of each cut-off's first so many `shares` are flagged."""
        before, until = np.searchsorted(np.flatnonzero(flags), [self.first, self.first + shares], "right")
        return until - before

    def sums(self, values: ArrayLike, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """The sum of the values of each cut-off's first `counts` shares."""
        running = np.cumsum(values, dtype=np.float64)
        return running[self.first + counts] - running[self.first]
