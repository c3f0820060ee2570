"""SEISMIC (Zhao et al., KDD 2015): infectiousness from a moving window, and the size that follows from it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.parallel import jit
from ripplecast.cascades import Cascades, Cutoffs, first_after
from ripplecast.models.seismic.fast_sums import block_moments, past_sums, series_coefficients
from ripplecast.models.seismic.parameters import SeismicParameters

_SHORTEST_WINDOW, _LONGEST_WINDOW = 300.0, 7200.0
_FEWEST_IN_WINDOW = 5
# With fewer ages or events, summing one by one is quicker than making the moments.
_BLOCKS_PAY_FROM_AGES, _BLOCKS_PAY_FROM_EVENTS = 3, 128


@dataclass(frozen=True)
class Terms:
    """The sums behind a SEISMIC forecast, a value per cut-off. K is the window's weight."""

    observed: NDArray[np.float64]
    """R(t)."""
    recent: NDArray[np.float64]
    """The number of shares in the window."""
    weighted: NDArray[np.float64]
    """Σ K(t - tᵢ) over those shares."""
    exposure: NDArray[np.float64]
    """Σ nᵢ·∫ K(t - s)·φ(s - tᵢ) ds: the people who had their chance to share in the window."""
    remaining: NDArray[np.float64]
    """Σ nᵢ·S(t - tᵢ): the people reached who have yet to react."""

    @property
    def infectiousness(self) -> NDArray[np.float64]:
        return infectiousness(self.weighted, self.exposure)

    def interval(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The 90 % interval of the infectiousness: p·χ²(0.05 or 0.95; 2k)/2k for k recent shares."""
        from scipy.special import gammaincinv

        counts, position = np.unique(np.maximum(self.recent, 1), return_inverse=True)
        estimate = self.infectiousness
        low, high = (estimate * (gammaincinv(counts, level) / counts)[position] for level in (0.05, 0.95))
        return low, high


def infectiousness(weighted: NDArray[np.float64], exposure: NDArray[np.float64]) -> NDArray[np.float64]:
    """p: 0 without a recent share, and NaN where there were shares but nobody was exposed."""
    return np.divide(weighted, exposure, out=np.where(weighted > 0, np.nan, 0.0), where=exposure > 0)


def further_shares(p: ArrayLike, remaining: ArrayLike, mean_degree: ArrayLike) -> NDArray[np.float64]:
    """p·remaining / (1 - p·n*), which is infinite for a supercritical cascade, with p·n* ≥ 1."""
    slack = 1 - np.multiply(p, mean_degree)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(slack <= 0, np.inf, np.multiply(p, remaining) / slack)


def seismic_terms(log: Cascades, cutoffs: Cutoffs, parameters: SeismicParameters) -> Terms:
    """The sums at each cut-off. O(n log n) for n shares, plus the window's shares for each age."""
    shares = log.counted()
    degree = np.empty(0, np.float32) if shares.degree is None else shares.degree
    events = shares.age, degree, shares.offsets
    model = parameters.kernel.shape, float(parameters.mean_degree), parameters.window == "whole"
    out = np.empty((5, len(cutoffs)))
    cutoffs.map_cascades(
        shares.offsets, lambda runs: _terms(events, cutoffs.cascade, cutoffs.age, runs, model, out)
    )
    return Terms(*out)


@jit
def window_start(age: NDArray[np.float64], before: int, t: float) -> float:
    """Where the window that ends at t begins, given the number of events before t."""
    start = t - min(max(t / 2, _SHORTEST_WINDOW), _LONGEST_WINDOW)
    if before > 0 and (before < _FEWEST_IN_WINDOW or age[before - _FEWEST_IN_WINDOW] < start):
        return age[max(before - _FEWEST_IN_WINDOW - 1, 0)]
    return start


@jit
def _terms(
    events: tuple[NDArray[np.float64], NDArray[np.float32], NDArray[np.int64]],
    cascade: NDArray[np.int64],
    at: NDArray[np.float64],
    runs: NDArray[np.int64],
    model: tuple[tuple[float, float], float, bool],
    out: NDArray[np.float64],
) -> None:
    """Integrating by parts, with T the integral of S, turns the exposure into sums of S and T:

    Σ_window nᵢ·K(t - tᵢ) - Σ nᵢ·S(t - tᵢ) + (Σ nᵢ·T(t - tᵢ) - Σ nᵢ·T(t - w - tᵢ)) / w.
    """
    ages, degrees, offsets = events
    shape, unknown_degree, whole = model
    series = series_coefficients(shape[1])
    degree = np.empty(0)
    no_blocks = block_moments(ages, degree, len(degree)), len(degree), series
    for run in range(len(runs) - 1):
        first, last = offsets[cascade[runs[run]]], offsets[cascade[runs[run]] + 1]
        age = ages[first:last]
        needed = first_after(ages, first, last, at[runs[run + 1] - 1]) - first
        if needed > len(degree):
            degree = np.empty(2 * needed)
        for i in range(needed):
            known = len(degrees) > 0 and not math.isnan(degrees[first + i])
            degree[i] = degrees[first + i] if known else unknown_degree
        blocks = no_blocks
        if runs[run + 1] - runs[run] >= _BLOCKS_PAY_FROM_AGES and needed >= _BLOCKS_PAY_FROM_EVENTS:
            blocks = block_moments(age, degree, needed), needed, series

        for row in range(runs[run], runs[run + 1]):
            t = at[row]
            before = seen = first_after(ages, first, last, t) - first
            just_reached = 0.0
            while before > 0 and age[before - 1] == t:
                before -= 1
                just_reached += degree[before]
            start = -math.inf if whole else window_start(age, before, t)
            slope = 1 / (t - start)
            earlier, weighted, reached = before, 0.0, 0.0
            while earlier > 0 and age[earlier - 1] >= start:
                earlier -= 1
                weight = 1.0 if whole else (age[earlier] - start) * slope
                reached += degree[earlier] * weight
                weighted += weight if earlier > 0 else 0.0
            recent = max(before - max(earlier, 1), 0)
            remaining, integral = past_sums(age, degree, before, t, shape, blocks)
            integral -= past_sums(age, degree, earlier, start, shape, blocks)[1]
            out[0, row] = seen - 1
            out[1, row] = seen - 1 if whole else recent
            out[2, row] = seen - 1 if whole else weighted
            out[3, row] = reached - remaining + integral * slope
            out[4, row] = remaining + just_reached
