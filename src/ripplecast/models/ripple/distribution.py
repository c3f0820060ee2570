"""The distribution of a post's further count, and the median, mean, range and probability read from it.

The future is cut into stages at fixed ages. With a central count mₖ in stage k, the outcome at a score u is
Σ mₖ·exp(u·sₖ), where the spread sₖ is `down` for u < 0 and `up` for u > 0. So no figure can fall as the
horizon or the score grows. Training aims to put the 10th, 50th and 90th percentile at the scores -1, 0 and 1,
and a `Calibration` gives each score its measured probability.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast.cascades import Values
from ripplecast.models.base import Question

Columns = dict[str, Values]

LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.99])
SMALL = 10
SIZE_CLASSES = np.array([0, 3, SMALL])
"""The lowest count of each. Posts with very few err in another way, and are calibrated apart."""

WIDEST_SPREAD = 6.0
"""The largest spread, in log units. Rankings rely on it to bound a quantile."""
HALF = 0.5
"""Counts are whole, so an outcome within a half of a number stands for that number."""

TAIL_WEIGHT = 0.3
"""Swanson's rule: a skewed distribution's mean is about 0.3, 0.4 and 0.3 of the three percentiles above."""

_WIDEST_SCORE, _LARGEST_EXPONENT = 40.0, 25.0
_NEWTON_STEPS = 4


def size_class(observed: Values) -> NDArray[np.int64]:
    return np.searchsorted(SIZE_CLASSES[1:], observed, "right")


def expit(odds: ArrayLike) -> Values:
    """With `logit`, in place of SciPy's, which would add to every command's start-up."""
    return 1 / (1 + np.exp(np.negative(odds)))


def logit(chance: ArrayLike) -> Values:
    return np.log(chance) - np.log1p(np.negative(chance))


@dataclass(frozen=True)
class GrowthDistribution:
    """Arrays with a row per stage and a column per cut-off."""

    central: Values
    down: Values
    up: Values

    def __getitem__(self, cutoffs: NDArray[np.int64]) -> "GrowthDistribution":
        return GrowthDistribution(
            *(part.take(cutoffs, axis=1) for part in (self.central, self.down, self.up))
        )

    def further(self, score: ArrayLike) -> Values:
        """The count to come at this score."""
        return sum_rows(self._stages(score, np.where(np.less(score, 0), self.down, self.up)))

    def score(self, further: Values) -> Values:
        """The score at which so many come, by Newton's method on their convex logarithm."""
        spread = np.where(further < sum_rows(self.central), self.down, self.up)
        score = np.zeros(len(further))
        for _ in range(_NEWTON_STEPS):
            stages = self._stages(score, spread) + 1e-300
            reached = sum_rows(stages)
            score -= (np.log(reached) - np.log(further)) * reached / sum_rows(stages * spread)
            score = score.clip(-_WIDEST_SCORE, _WIDEST_SCORE)
        return score

    def scaled(self, central: Values | float, down: Values, up: Values) -> "GrowthDistribution":
        """With each part multiplied by its factor."""
        spreads = (np.minimum(spread, WIDEST_SPREAD) for spread in (self.down * down, self.up * up))
        return GrowthDistribution(self.central * central, *spreads)

    def capped(self, most: Values) -> "GrowthDistribution":
        """With the stages cut off once their central counts add up to `most`."""
        over = np.flatnonzero(sum_rows(self.central) > most)
        central, ahead = self.central.copy(), self.central[:, over]
        before = np.vstack([np.zeros(len(over)), ahead[:-1].cumsum(axis=0)])
        central[:, over] = np.minimum(ahead, np.maximum(most[over] - before, 0))
        return GrowthDistribution(central, self.down, self.up)

    def _stages(self, score: ArrayLike, spread: Values) -> Values:
        return self.central * np.exp(np.minimum(np.multiply(score, spread), _LARGEST_EXPONENT))


@dataclass(frozen=True)
class Calibration:
    """What the scores mean. Each array has a row per size class."""

    scores: Values
    """The scores at the percentiles in LEVELS."""
    upper_weights: Values
    """The weight of the 90th percentile in the mean, which passes TAIL_WEIGHT where the tail is heavy."""

    def score(self, chance: ArrayLike, observed: Values) -> Values:
        by_class = [np.interp(logit(chance), *_with_tails(scores)) for scores in self.scores]
        return np.choose(size_class(observed), by_class)

    def chance_above(self, score: Values, observed: Values) -> Values:
        by_class = [np.interp(score, *_with_tails(scores)[::-1]) for scores in self.scores]
        return expit(-np.choose(size_class(observed), by_class))

    def mean_terms(self, distribution: GrowthDistribution, observed: Values) -> tuple[Values, Values]:
        """The mean count to come is the first of these, plus the upper weight times the second."""
        low, median, high = (distribution.further(self.score(level, observed)) for level in (0.1, 0.5, 0.9))
        return median - TAIL_WEIGHT * (median - low), high - median

    def stretch(self, chance: float) -> float:
        """At most how many times the central count this quantile is."""
        score = self.score(chance, SIZE_CLASSES).max()
        return float(np.exp(max(score, 0) * WIDEST_SPREAD))


def _with_tails(scores: Values) -> tuple[Values, Values]:
    """Log odds and scores, carried on in a straight line beyond the measured levels."""
    odds = logit(LEVELS)
    rise = 16 * (scores[-1] - scores[0]) / (odds[-1] - odds[0])
    return (
        np.concatenate([[odds[0] - 16], odds, [odds[-1] + 16]]),
        np.concatenate([[scores[0] - rise], scores, [scores[-1] + rise]]),
    )


def sum_rows(rows: Values) -> Values:
    """The sum of the rows, always added in one order, so that no forecast depends on its batch."""
    return sum(rows[1:], rows[0])


def zero_below_half(further: NDArray) -> NDArray:
    """A count to come of under one half is rounded down to 0."""
    return np.where(further < HALF, 0, further)


def summarise(
    distribution: GrowthDistribution, calibration: Calibration, observed: Values, question: Question
) -> Columns:
    """`forecast`, `low`, `high`, `expected` and, where a size to pass is set, `probability`."""
    missed = 1 - question.level
    median = distribution.further(calibration.score(0.5, observed))
    low = distribution.further(np.minimum(calibration.score(missed / 2, observed), 0))
    # A range that starts at the count so far cannot be missed from below, so its top may come down.
    above, idle = np.full(len(observed), missed / 2), np.flatnonzero(low < HALF)
    more = calibration.chance_above(distribution[idle].score(np.full(len(idle), HALF)), observed[idle])
    above[idle] = np.clip(1 - more, missed / 2, missed)
    high = np.maximum(distribution.further(np.maximum(calibration.score(1 - above, observed), 0)), median)
    base, upside = calibration.mean_terms(distribution, observed)
    columns = {
        "forecast": observed + zero_below_half(median),
        "low": observed + zero_below_half(low),
        "high": observed + zero_below_half(high),
        "expected": observed + base + upside * calibration.upper_weights[size_class(observed)],
    }
    if question.passing is not None:
        needed = np.floor(question.passing) + HALF - observed
        chance = calibration.chance_above(distribution.score(np.maximum(needed, HALF)), observed)
        columns["probability"] = np.where(needed < 0, 1.0, chance)
    return columns
