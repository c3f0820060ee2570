"""The events that a batch of cut-offs can see, and running figures over them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.parallel import jit
from ripplecast.cascades import Cascades, Cutoffs, offsets_of


@dataclass(frozen=True)
class EventPrefix:
    """Each cascade's events up to its last cut-off, one cascade after another.

    A running figure has a value for each of them, and the figure after a cut-off's first n shares is at
    `first + n`.
    """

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

    def of_post(self, values: NDArray) -> NDArray:
        """For each event, the value of its cascade's post."""
        return np.repeat(values[self.offsets[:-1]], np.diff(self.offsets))

    def sums(self, values: ArrayLike, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """The sum of the values of each cut-off's first `counts` shares."""
        return _running(np.array(values, np.float64), self.offsets, False)[self.first + counts]

    def maxima(self, values: ArrayLike, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """The largest value among each cut-off's first `counts` shares, or 0."""
        return _running(np.array(values, np.float64), self.offsets, True)[self.first + counts]

    def occurrences(self, codes: NDArray[np.int32]) -> NDArray[np.int32]:
        """For each event, how often its code has come up in its cascade so far: 0 for an unknown one."""
        slots = 2 << int(np.diff(self.offsets).max(initial=1)).bit_length()
        counts = np.zeros(len(codes), np.int32)
        _count_occurrences(codes, self.offsets, np.full(slots, -1), counts)
        return counts


@jit
def _running(values: NDArray[np.float64], offsets: NDArray[np.int64], largest: bool) -> NDArray[np.float64]:
    for cascade in range(len(offsets) - 1):
        figure = values[offsets[cascade]] = 0.0
        for event in range(offsets[cascade] + 1, offsets[cascade + 1]):
            figure = max(figure, values[event]) if largest else figure + values[event]
            values[event] = figure
    return values


@jit
def _count_occurrences(
    codes: NDArray[np.int32], offsets: NDArray[np.int64], latest: NDArray[np.int64], counts: NDArray[np.int32]
) -> None:
    """`latest` is a hash table of events. Those of earlier cascades count as free, so it is never cleared."""
    for cascade in range(len(offsets) - 1):
        first, last = offsets[cascade], offsets[cascade + 1]
        mask = 3
        while mask < 2 * (last - first):
            mask = 2 * mask + 1
        for event in range(first, last):
            code = codes[event]
            if code >= 0:
                slot = (code * 2_654_435_761 >> 15) & mask
                while latest[slot] >= first and codes[latest[slot]] != code:
                    slot = (slot + 1) & mask
                counts[event] = counts[latest[slot]] + 1 if latest[slot] >= first else 1
                latest[slot] = event
