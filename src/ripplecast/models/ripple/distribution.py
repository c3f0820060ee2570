"""The distribution of a cascade's further shares, and the forecast, range and probability read from it.

The future is cut into stages at fixed ages. With mₖ shares expected in stage k, the outcome at a score u is
Σ mₖ·exp(u·sₖ), where the spread sₖ is `down` for u < 0 and `up` for u > 0. So u = 0 is the forecast, and no
figure can fall as the horizon or the score grows. The spreads aim to put the 10th and 90th percentile at
the scores -1 and 1, and a `Calibration` gives each score its measured probability.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.base import Question

Values = NDArray[np.float64]
Columns = dict[str, Values]

STAGE_ENDS = np.array([10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY])
LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.99])
SMALL = 10
"""Cascades with fewer shares than this err in another way, and are calibrated apart."""

WIDEST_SPREAD = 6.0
LONG_LOOK = 16
"""Ranges are calibrated on horizons this many times the age or more: those asked for, and the hardest."""

_WIDEST_SCORE, _LARGEST_EXPONENT = 40.0, 25.0
_HALF_A_SHARE = 0.5
_NEWTON_STEPS = 4
_BATCH = 8_192
# Each batch spends some milliseconds in Python, whatever its size.
_GRAIN = 250_000


def logit(chance: ArrayLike) -> Values:
    return np.log(chance) - np.log1p(np.negative(chance))


@dataclass(frozen=True)
class GrowthDistribution:
    """Arrays with a row per stage and a column per cut-off."""

    expected: Values
    down: Values
    up: Values

    def __getitem__(self, cutoffs: NDArray[np.int64]) -> "GrowthDistribution":
        return GrowthDistribution(
            *(values.take(cutoffs, axis=1) for values in (self.expected, self.down, self.up))
        )

    def further(self, score: ArrayLike) -> Values:
        """The shares to come at this score."""
        return total(self._stages(score, np.where(np.less(score, 0), self.down, self.up)))

    def score(self, further: Values) -> Values:
        """The score at which so many shares come, by Newton's method on their convex logarithm."""
        spread = np.where(further < total(self.expected), self.down, self.up)
        score = np.zeros(len(further))
        for _ in range(_NEWTON_STEPS):
            stages = self._stages(score, spread) + 1e-300
            reached = total(stages)
            score -= (np.log(reached) - np.log(further)) * reached / total(stages * spread)
            score = score.clip(-_WIDEST_SCORE, _WIDEST_SCORE)
        return score

    def capped(self, most: Values) -> "GrowthDistribution":
        """With the stages cut off once `most` shares are expected."""
        over = np.flatnonzero(total(self.expected) > most)
        expected, ahead = self.expected.copy(), self.expected[:, over]
        before = np.vstack([np.zeros(len(over)), ahead[:-1].cumsum(axis=0)])
        expected[:, over] = np.minimum(ahead, np.maximum(most[over] - before, 0))
        return GrowthDistribution(expected, self.down, self.up)

    def _stages(self, score: ArrayLike, spread: Values) -> Values:
        return self.expected * np.exp(np.minimum(np.multiply(score, spread), _LARGEST_EXPONENT))


@dataclass(frozen=True)
class Calibration:
    """The scores at the percentiles in LEVELS: a row for small cascades, and one for the rest."""

    scores: Values

    def score(self, chance: ArrayLike, observed: Values) -> Values:
        small, large = (np.interp(logit(chance), *_with_tails(scores)) for scores in self.scores)
        return np.where(observed < SMALL, small, large)

    def chance_above(self, score: Values, observed: Values) -> Values:
        small, large = (np.interp(score, *_with_tails(scores)[::-1]) for scores in self.scores)
        return 1 / (1 + np.exp(np.where(observed < SMALL, small, large)))

    def stretch(self, chance: float) -> float:
        """At most how many times the expected shares come, with this chance or more."""
        score = self.score(chance, np.array([0, SMALL])).max()
        return float(np.exp(max(score, 0) * WIDEST_SPREAD))


def _with_tails(scores: Values) -> tuple[Values, Values]:
    """Log odds and scores, carried on in a straight line beyond the measured levels."""
    odds = logit(LEVELS)
    slope = (scores[-1] - scores[0]) / (odds[-1] - odds[0])
    return np.r_[odds[0] - 16, odds, odds[-1] + 16], np.r_[
        scores[0] - 16 * slope, scores, scores[-1] + 16 * slope
    ]


def total(rows: Values) -> Values:
    """The sum of the rows, always added in one order, so that no forecast depends on its batch."""
    return sum(rows[1:], rows[0])


def settled(further: NDArray) -> NDArray:
    """Less than half a share to come is none."""
    return np.where(further < _HALF_A_SHARE, 0, further)


def outcome_scores(distribution: GrowthDistribution, further: Values, rng: np.random.Generator) -> Values:
    """The score of each outcome. No further share means any score below half a share's, so one is drawn."""
    scores = distribution.score(np.maximum(further, _HALF_A_SHARE))
    return np.where(further > 0, scores, np.minimum(scores, rng.logistic(size=len(scores)) / logit(0.9)))


def read_off(
    distribution: GrowthDistribution, calibration: Calibration, observed: Values, question: Question
) -> Columns:
    """`forecast`, `low`, `high` and, where a size to pass is set, `probability`."""
    missed = 1 - question.level
    low = distribution.further(np.minimum(calibration.score(missed / 2, observed), 0))
    # A range that starts at the count so far cannot be missed from below, so its top may come down.
    above, idle = np.full(len(observed), missed / 2), np.flatnonzero(low < _HALF_A_SHARE)
    more = calibration.chance_above(
        distribution[idle].score(np.full(len(idle), _HALF_A_SHARE)), observed[idle]
    )
    above[idle] = np.clip(1 - more, missed / 2, missed)
    high = distribution.further(np.maximum(calibration.score(1 - above, observed), 0))
    columns = {
        name: observed + settled(further)
        for name, further in (("forecast", total(distribution.expected)), ("low", low), ("high", high))
    }
    if question.passing is not None:
        needed = np.floor(question.passing) + _HALF_A_SHARE - observed
        chance = calibration.chance_above(distribution.score(np.maximum(needed, _HALF_A_SHARE)), observed)
        columns["probability"] = np.where(needed < 0, 1.0, chance)
    return columns


def in_batches(log: Cascades, cutoffs: Cutoffs, work: Callable[[slice], Columns]) -> Columns:
    """The columns that `work` gives for slices of the cut-offs, computed on all cores in bounded memory."""
    parts: dict[int, Columns] = {}

    def run(offsets: NDArray[np.int64]) -> None:
        for first in range(offsets[0], offsets[-1], _BATCH):
            parts[first] = work(slice(first, min(first + _BATCH, offsets[-1])))

    cutoffs.map_cascades(log.offsets, run, _GRAIN)
    ordered = [parts[first] for first in sorted(parts)] or [work(slice(0, 0))]
    return {name: np.concatenate([part.pop(name) for part in ordered]) for name in list(ordered[0])}
