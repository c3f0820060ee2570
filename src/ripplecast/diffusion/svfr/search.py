"""Find the settings of β and α whose simulated features lie nearest a target.

Settings that fit lie along a narrow valley, since a higher β makes up for a higher α. So the search first
finds the valley's floor at a few α. Then it simulates a grid along the floor and smooths each feature over
that grid, which pools all those runs and leaves a misfit that can be read off anywhere without noise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.polynomial import polyvander2d
from numpy.typing import NDArray

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import Values
from ripplecast.diffusion.svfr.misfit import Target

Simulate = Callable[[float, float, float], Values]
"""The features at a log β and an α, from this much work."""

LOWEST_BETA, HIGHEST_FITTED_ALPHA = 0.001, 3.0

# The valley's floor is found from these log β, refined by halving the step so many times.
_SCAN = np.linspace(np.log(LOWEST_BETA), 0, 8)
_HALVINGS = 5
# The rows and columns of the simulated grid, and of the grid on which the smoothed misfit is read.
_ALPHAS, _OFFSETS, _FINE = 7, 5, 121
# A surface is rough where its unexplained variance is this many times the target's.
_ROUGH = 3.0
_NARROWEST_ALPHAS, _NARROWEST_OFFSET = 0.15, 0.05


@dataclass(frozen=True)
class SearchBudget:
    """How much is simulated. Work counts links looked at."""

    networks: int
    rows: int
    scan_work: float
    grid_work: tuple[float, ...]
    """For each setting, in each round."""

    @property
    def total(self) -> float:
        scans = self.rows * (len(_SCAN) + 2 * _HALVINGS)
        return scans * self.scan_work + _ALPHAS * _OFFSETS * sum(self.grid_work)


@dataclass(frozen=True)
class Surface:
    """The misfit on a fine grid, with a row per α."""

    alphas: Values
    log_betas: Values
    misfit: Values
    limit: float
    """The highest misfit that counts as about as good as the best."""
    rough: bool
    """Whether the features change too sharply on this grid for the smoothing to follow them."""

    @property
    def best(self) -> tuple[int, int]:
        row, column = np.unravel_index(self.misfit.argmin(), self.misfit.shape)
        return int(row), int(column)

    @property
    def inside(self) -> NDArray[np.bool_]:
        return self.misfit <= self.limit

    @property
    def floor(self) -> Values:
        """The best log β at each α."""
        return self.log_betas[np.arange(len(self.alphas)), self.misfit.argmin(axis=1)]


def search(target: Target, simulate: Simulate, budget: SearchBudget, level: float) -> Surface:
    """The misfit around the best setting."""
    alphas = np.linspace(0, HIGHEST_FITTED_ALPHA, budget.rows)
    floor, misfit = np.array(
        map_threads(lambda alpha: _floor_at(alpha, target, simulate, budget.scan_work), alphas)
    ).T
    # These short runs are noisy, so keep whatever is not clearly worse.
    rows = np.flatnonzero(misfit <= 1.3 * _limit(misfit.min(), target, level) + 10)
    kept = slice(max(rows[0] - 1, 0), rows[-1] + 2)
    # A row at the end that found no valley must not bend the floor, which only ever rises with α.
    floor[kept.start] = min(floor[kept.start], floor[rows[0]])
    alphas, floor = alphas[kept], np.maximum.accumulate(floor[kept])
    width = float(np.clip(8 * target.errors[: target.bins].min(), 0.15, 0.7))
    for work in budget.grid_work:
        surface = _smooth(alphas, floor, width, target, simulate, work, level)
        alphas, floor, width = _narrow(surface, width)
    return surface


def _floor_at(alpha: float, target: Target, simulate: Simulate, work: float) -> tuple[float, float]:
    def tried(log_beta: float) -> tuple[float, float]:
        # Settings too weak to give any trees all tie, and the highest β is the nearest to giving some.
        return float(target.misfit(simulate(log_beta, alpha, work))) - 1e-6 * log_beta, log_beta

    best, step = min(map(tried, _SCAN)), _SCAN[1] - _SCAN[0]
    for _ in range(_HALVINGS):
        step /= 2
        best = min(best, *map(tried, np.clip([best[1] - step, best[1] + step], _SCAN[0], 0)))
    return best[1], best[0]


def _limit(lowest: float, target: Target, level: float) -> float:
    """The lowest misfit plus χ²'s quantile for two parameters, scaled up as far as the best fit is poor."""
    return lowest - 2 * np.log1p(-level) * max(1, lowest / target.freedom)


def _smooth(
    alphas: Values, floor: Values, width: float, target: Target, simulate: Simulate, work: float, level: float
) -> Surface:
    """Simulate within `width` of the valley's floor, and fit each feature with a cubic surface."""
    middle = Polynomial.fit(alphas, floor, min(3, len(alphas) - 1))

    def grid(rows: int, columns: int) -> tuple[Values, Values, NDArray[np.floating]]:
        along, across = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
        alpha = np.interp(along, [-1, 1], alphas[[0, -1]])
        log_beta = np.clip(middle(alpha), _SCAN[0] + width, -width) + width * across
        terms = polyvander2d(along, across, [3, 3])[..., np.add.outer(range(4), range(4)).ravel() <= 3]
        return alpha, np.minimum(log_beta, 0), terms

    alpha, log_beta, terms = grid(_ALPHAS, _OFFSETS)
    settings = zip(log_beta.flat, alpha.flat, strict=True)
    features = np.array(map_threads(lambda setting: simulate(*setting, work), settings))
    design = terms.reshape(len(features), -1)
    weights = np.linalg.lstsq(design, features)[0]
    # What the surface leaves unexplained tells how far it can be trusted.
    points, freedom = design.shape
    variances = ((features - design @ weights) ** 2).sum(axis=0) / (points - freedom) * freedom / points
    alpha, log_beta, terms = grid(_FINE, _FINE)
    # Not a matrix product, whose last digits can depend on the number of threads.
    misfit = target.misfit(np.einsum("abt,tf->abf", terms, weights), variances)
    rough = bool(np.mean(variances / target.errors**2) > _ROUGH)
    return Surface(alpha[:, 0], log_beta, misfit, _limit(misfit.min(), target, level), rough)


def _narrow(surface: Surface, width: float) -> tuple[Values, Values, float]:
    """The next round's stretch of valley: this round's region, with room to spare on every side."""
    inside, floor = surface.inside, surface.floor
    low, high = surface.alphas[inside.any(axis=1)][[0, -1]]
    spare = max(0 if surface.rough else (high - low) / 2, _NARROWEST_ALPHAS)
    alphas = np.linspace(max(low - spare, 0), min(high + spare, HIGHEST_FITTED_ALPHA), _ALPHAS)
    middle = Polynomial.fit(surface.alphas, floor, 2)
    reach = np.abs(surface.log_betas - middle(surface.alphas)[:, np.newaxis])[inside].max()
    width = width * 1.5 if inside[:, [0, -1]].any() and not surface.rough else min(2 * reach, width)
    return alphas, middle(alphas), float(np.clip(width, _NARROWEST_OFFSET, 1))
