"""Sums of the memory kernel over a cascade's past, in O(log n) for each age.

Runs of 16, 64, 256, ... events are summarised by their moments Σ nᵢ·xᵢᵏ, where xᵢ is the time from
the run's centre. Seen from a lag d that is long against the run's width, the kernel's tail is a power
series in x/d, so the moments give the run's whole sum, to about 13 digits.
"""

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast.models.seismic.memory import survival_and_integral

ORDER = 16
_LEAF = 16
_FAN = 4
# The series is used where the lag is this many half-widths of the run, so each term is under a quarter of
# the one before.
_FAR = 4.0


@jit
def block_moments(age: NDArray[np.float64], degree: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """A row of moments for each whole run among the first `count` events, short runs first. O(n log n)."""
    moments = np.zeros((count // (_LEAF * (_FAN - 1) // _FAN), ORDER))
    row, size = 0, _LEAF
    while size <= count:
        for first in range(0, count - size + 1, size):
            centre = (age[first] + age[first + size - 1]) / 2
            for i in range(first, first + size):
                term, offset = degree[i], age[i] - centre
                for k in range(ORDER):
                    moments[row, k] += term
                    term *= offset
            row += 1
        size *= _FAN
    return moments


@jit
def series_coefficients(theta: float) -> NDArray[np.float64]:
    """The series in u = x/d of S(d - x)/S(d), and of (T(d) - T(d - x))/(d·S(d)), as two rows."""
    series = np.zeros((2, ORDER))
    series[0, 0] = 1.0
    for k in range(1, ORDER):
        series[0, k] = series[0, k - 1] * (theta + k - 1) / k
        series[1, k] = series[0, k - 1] / k
    return series


@jit
def past_sums(
    age: NDArray[np.float64],
    degree: NDArray[np.float64],
    count: int,
    t: float,
    shape: tuple[float, float],
    blocks: tuple[NDArray[np.float64], int, NDArray[np.float64]],
) -> tuple[float, float]:
    """Σ nᵢ·S(t - tᵢ) and Σ nᵢ·T(t - tᵢ) over the first `count` events, none of which is after t.

    `blocks` holds the moments, the number of events that they cover (0 to sum one by one), and the series.
    """
    moments, covered, series = blocks
    limit = min(count, covered)
    survivals = integrals = 0.0
    first = 0
    while first < count:
        # The longest run that starts here, and lies far back in the kernel's tail.
        row, length, level_row, size = -1, 0, 0, _LEAF
        while first + size <= limit and first % size == 0:
            nearest = t - age[first + size - 1]
            if nearest <= shape[0] or 2 * nearest < (_FAR - 1) * (age[first + size - 1] - age[first]):
                break
            row, length = level_row + first // size, size
            level_row += covered // size
            size *= _FAN
        if length == 0:
            length = min(_LEAF, count - first)
            for i in range(first, first + length):
                survival, integral = survival_and_integral(t - age[i], shape)
                survivals += degree[i] * survival
                integrals += degree[i] * integral
        else:
            lag = t - (age[first] + age[first + length - 1]) / 2
            survival, integral = survival_and_integral(lag, shape)
            inverse, of_survival, of_integral = 1 / lag, 0.0, 0.0
            for k in range(ORDER - 1, -1, -1):
                of_survival = of_survival * inverse + series[0, k] * moments[row, k]
                of_integral = of_integral * inverse + series[1, k] * moments[row, k]
            survivals += survival * of_survival
            integrals += integral * moments[row, 0] - lag * survival * of_integral
        first += length
    return survivals, integrals
