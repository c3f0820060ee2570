"""Estimate θ from a sample of trees in two ways, each with a bootstrap over whole trees."""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq

from ripplecast._core.provenance import Estimate, percentile_interval, z_value
from ripplecast._core.random import generator, subseed
from ripplecast.structure.curves import CURVES
from ripplecast.structure.rrt.arrivals import HIGHEST_THETA, Arrivals
from ripplecast.structure.rrt.simulation import rrt_curves

RESAMPLES = 1_000
FEWEST_TO_RESAMPLE = 20
MODEL_RUNS = 400

_MOST_BLOCKS = 2_000
_MODEL_NODES_PER_SIZE = 1_000_000
_MODEL_THETAS = np.array([*np.arange(21) / 10, 2.2, 2.5, 3, 3.5, 4, HIGHEST_THETA])
_FINE_STEP = 0.001
_SCORE_STEPS = np.array([0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, HIGHEST_THETA])


@dataclass(frozen=True)
class Draws:
    """An estimate, and its value in each resample."""

    estimate: Estimate
    resampled: NDArray[np.float64]


class Bootstrap:
    """Resamples of whole trees. Millions of trees are split into blocks, and the blocks are resampled."""

    def __init__(self, trees: int, seed: int) -> None:
        self.blocks = min(trees, _MOST_BLOCKS)
        self.block = np.arange(trees) % self.blocks
        resamples = RESAMPLES if trees >= FEWEST_TO_RESAMPLE else 0
        drawn = generator(seed, 0).multinomial(self.blocks, np.full(self.blocks, 1 / self.blocks), resamples)
        self.times = np.vstack([np.ones(self.blocks), drawn])

    def sums(self, values: NDArray[np.float64], group: NDArray[np.int64] | int = 0) -> NDArray[np.float64]:
        """Per-tree `values` summed by `group`: a row for the sample itself, then a row per resample."""
        groups = int(np.max(group)) + 1
        by_block = np.bincount(group * self.blocks + self.block, values, minlength=groups * self.blocks)
        # Not `@`, whose rounding can depend on the number of threads.
        return np.einsum("rb,gb->rg", self.times, by_block.reshape(groups, self.blocks))


def by_likelihood(
    arrivals: Arrivals, weights: NDArray[np.float64], bootstrap: Bootstrap, level: float
) -> Draws:
    """The θ of highest likelihood. Too few trees to resample get the likelihood's own (score) interval."""

    def solve(errors: float) -> float:
        def excess(theta: float) -> float:
            score, information = arrivals.scores(theta)
            return (score * weights).sum() - errors * math.sqrt((information * weights**2).sum())

        if excess(0.0) <= 0:
            return 0.0
        return HIGHEST_THETA if excess(HIGHEST_THETA) >= 0 else brentq(excess, 0.0, HIGHEST_THETA, xtol=1e-7)

    theta = solve(0.0)
    if len(weights) < FEWEST_TO_RESAMPLE:
        z = z_value(level)
        estimate = Estimate(theta, solve(z), solve(-z))
        shares = (np.arange(RESAMPLES) + 0.5) / RESAMPLES
        errors = generator(0, len(arrivals.joined)).permutation([NormalDist().inv_cdf(p) for p in shares])
        reach = np.where(errors < 0, theta - estimate.low, estimate.high - theta)
        return Draws(estimate, theta + errors / z * reach)
    grid = np.unique(np.clip([*theta - _SCORE_STEPS, theta, *theta + _SCORE_STEPS], 0, HIGHEST_THETA))
    scores = np.hstack([bootstrap.sums(arrivals.scores(point)[0] * weights) for point in grid])[1:]
    resampled = np.array([np.interp(0, -row, grid) for row in scores])
    return Draws(Estimate(theta, *percentile_interval(resampled, level)), resampled)


class CurveMatcher:
    """Finds the θ whose simulated shape curves lie nearest to those of some trees.

    The distance is the squared log ratio of the means, over both curves, with a bin counted once per tree.
    """

    def __init__(self, trees: pl.DataFrame, curves: pl.DataFrame, bootstrap: Bootstrap, seed: int) -> None:
        self.member = np.searchsorted(curves["bin"].to_numpy(), trees["bin"].to_numpy())
        self.trees, self.bootstrap = trees, bootstrap
        self.noise = np.append(0, generator(seed, 1).standard_normal(len(bootstrap.times) - 1))
        sizes, runs = curves["size"].to_numpy(), subseed(seed, 2)
        # Every θ gets the same random numbers, which keeps the distance smooth in θ.
        self.model = cache(
            lambda theta: rrt_curves(
                theta, sizes, runs=MODEL_RUNS, nodes_per_size=_MODEL_NODES_PER_SIZE, rng=runs
            )
        )

    def match(self, weights: NDArray[np.float64], start: float, level: float) -> Estimate:
        """Simulate around `start`, and widen the range until every resample's best θ lies inside it."""
        counts = self.bootstrap.sums(weights, self.member)
        sums = [self.bootstrap.sums(self.trees[name].to_numpy() * weights, self.member) for name in CURVES]
        observed = np.log(np.divide(sums, counts, out=np.ones_like(sums), where=counts > 0))
        last = len(_MODEL_THETAS) - 1
        middle = int(np.abs(_MODEL_THETAS - start).argmin())
        low, high = max(middle - 2, 0), min(middle + 2, last)
        while True:
            thetas = _MODEL_THETAS[low : high + 1]
            best = self._nearest(observed, counts, thetas)
            lower, higher = low > 0 and best.min() < thetas[1], high < last and best.max() > thetas[-2]
            if not (lower or higher):
                break
            low, high = low - int(lower), high + int(higher)
        return Estimate(float(best[0]), *percentile_interval(best[1:], level))

    def _nearest(
        self, observed: NDArray[np.float64], counts: NDArray[np.float64], thetas: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        models = [self.model(theta) for theta in thetas]
        fine = np.arange(thetas[0], thetas[-1] + _FINE_STEP / 2, _FINE_STEP).round(3)
        simulated = np.log([model[list(CURVES)].to_numpy().T for model in models])
        expected = PchipInterpolator(thetas, simulated)(fine)
        # The simulated curves err too: an early hub lowers the first at all sizes, and lifts the second.
        central = models[len(models) // 2]
        errors = np.array(
            [central[f"{name}_sd"] / central[name] / central["trees"].sqrt() for name in CURVES]
        )
        shifted = observed + np.einsum("c,r,cb->crb", [-1, 1], self.noise, errors)
        distance = np.einsum("rb,fb->rf", counts, (expected**2).sum(axis=1))
        weighted = np.ascontiguousarray((shifted * counts).swapaxes(0, 1))
        distance -= 2 * np.einsum("rcb,fcb->rf", weighted, expected)
        return fine[distance.argmin(axis=1)]
