"""Fit a discrete power law, and a lognormal beside it, to the tail of a histogram of sizes.

The method is that of Clauset, Shalizi and Newman. Every function takes the distinct sizes in rising order
and their counts, so its cost does not grow with the number of cascades.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_ndtr

from ripplecast._core.parallel import jit

STEEPEST = 50.0
_FLATTEST = 1.001
_HALVINGS = 30


@jit
def _scaled_zeta(exponent: float, start: float) -> float:
    """Σ (k / start)^−exponent over k = start, start + 1, …, by Euler–Maclaurin summation."""
    total, k, term = 0.0, start, 1.0
    while k < 10 + 2 * exponent:
        total += term
        k += 1
        term = (k / start) ** -exponent
    slope = exponent / k
    third = slope * (exponent + 1) * (exponent + 2) / (k * k)
    fifth = third * (exponent + 3) * (exponent + 4) / (k * k)
    return total + term * (k / (exponent - 1) + 0.5 + slope / 12 - third / 720 + fifth / 30_240)


@jit
def _exponent(mean_log: float, start: float) -> float:
    """The exponent of highest likelihood: that under which log(size / start) has this mean."""
    low, high, step = _FLATTEST, STEEPEST, 1e-5
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        fall = math.log(_scaled_zeta(middle - step, start) / _scaled_zeta(middle + step, start))
        if fall / (2 * step) > mean_log:
            low = middle
        else:
            high = middle
    return high


@jit
def best_power_law(
    sizes: NDArray[np.float64], counts: NDArray[np.int64], starts: NDArray[np.float64]
) -> tuple[float, float, float]:
    """The exponent, lower bound and Kolmogorov–Smirnov distance of the nearest fit from any of `starts`."""
    logs = np.log(sizes)
    best = (np.nan, np.nan, np.inf)
    for start in starts:
        first, total, log_sum = len(sizes), 0, 0.0
        while first > 0 and sizes[first - 1] >= start:
            first -= 1
            total += counts[first]
            log_sum += counts[first] * logs[first]
        if total == 0:
            continue
        exponent = _exponent(log_sum / total - math.log(start), start)
        scale = _scaled_zeta(exponent, start)
        distance, left = 0.0, total
        for i in range(first, len(sizes)):
            if counts[i]:
                here = math.exp(exponent * (math.log(start) - logs[i])) / scale
                from_here = here * _scaled_zeta(exponent, sizes[i])
                distance = max(distance, abs(left / total - from_here))
                left -= counts[i]
                distance = max(distance, abs(left / total - (from_here - here)))
                if distance >= best[2]:
                    break
        if distance < best[2]:
            best = (exponent, start, distance)
    return best


def power_law_log_mass(sizes: NDArray[np.float64], start: float, exponent: float) -> NDArray[np.float64]:
    """The log probability of each size, among those from `start` on."""
    return -exponent * np.log(sizes / start) - math.log(_scaled_zeta(exponent, float(start)))


def lognormal_log_mass(
    sizes: NDArray[np.float64], start: float, mu: float, sigma: float
) -> NDArray[np.float64]:
    """The log probability that a lognormal rounds to each size, among those from `start` on."""
    below, above = ((np.log(sizes + half) - mu) / sigma for half in (-0.5, 0.5))
    # A difference of two tails keeps its digits only on the side where both are small.
    right = below > 0
    larger, smaller = log_ndtr(np.where(right, -below, above)), log_ndtr(np.where(right, -above, below))
    between = larger + np.log(np.maximum(-np.expm1(smaller - larger), np.finfo(float).tiny))
    return between - log_ndtr((mu - math.log(start - 0.5)) / sigma)


def best_lognormal(
    sizes: NDArray[np.float64], counts: NDArray[np.int64], start: float
) -> tuple[float, float]:
    """μ and σ of highest likelihood, for sizes that all lie from `start` on.

    A lognormal's tail tends to a power law as σ grows. The search is over the tail's slope at `start`, and
    log σ, in which that limit is a straight line and not a narrow curved valley.
    """
    shares = counts / counts.sum()
    mean = max(float((shares * np.log(sizes / (start - 0.5))).sum()), 1e-3)

    def parameters(point: NDArray[np.float64]) -> tuple[float, float]:
        sigma = math.exp(point[1]) * mean
        return math.log(start - 0.5) - point[0] / mean * sigma**2, sigma

    def loss(point: NDArray[np.float64]) -> float:
        return -(shares * lognormal_log_mass(sizes, start, *parameters(point))).sum()

    options = {
        "xatol": 1e-5,
        "fatol": 1e-11,
        "initial_simplex": [[0, 0], [0.5, 0], [0, 0.5]],
        "maxiter": 1_000,
    }
    found = minimize(loss, [0, 0], method="Nelder-Mead", bounds=[(None, None), (-8, 3.5)], options=options)
    return parameters(found.x)


def likelihood_ratio(gains: NDArray[np.float64], counts: NDArray[np.int64]) -> tuple[float, float]:
    """Vuong's test: the summed log ratio of two models, and the chance of one that far from 0 if they tie."""
    total = float((gains * counts).sum())
    spread = math.sqrt((counts * (gains - total / counts.sum()) ** 2).sum())
    return total, math.erfc(abs(total) / spread / math.sqrt(2)) if spread else 1.0
