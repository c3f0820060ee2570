"""Count a cascade's shares in stretches of its life so far."""

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Cascades
from ripplecast.forecasting.moments import Moments, first_after
from ripplecast.parallel import kernel

SIXTEENTHS = np.arange(1, 17) / 16


def counts_by(log: Cascades, moments: Moments, fractions: NDArray[np.float64]) -> NDArray[np.int64]:
    """The events after the post by these rising fractions of each moment's age: a row per fraction."""
    counts = np.empty((len(fractions), len(moments)), np.int64)
    _count(log.age, log.offsets, moments.cascade, moments.age, fractions, counts)
    return counts


@kernel
def _count(
    event_age: NDArray[np.float64],
    offsets: NDArray[np.int64],
    cascade: NDArray[np.int64],
    age: NDArray[np.float64],
    fractions: NDArray[np.float64],
    counts: NDArray[np.int64],
) -> None:
    for row in range(len(cascade)):
        first, last = offsets[cascade[row]] + 1, offsets[cascade[row] + 1]
        for index in range(len(fractions) - 1, -1, -1):
            limit = age[row] * fractions[index]
            if last > first and event_age[last - 1] > limit:
                last = first_after(event_age, first, last, limit)
            counts[index, row] = last - first
