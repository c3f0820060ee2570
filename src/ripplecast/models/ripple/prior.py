"""The built-in forecast: a few coefficients on a cascade's age and recent pace."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import HOUR, MINUTE
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.base import Model, Question
from ripplecast.models.ripple.distribution import (
    STAGE_ENDS,
    Calibration,
    Columns,
    GrowthDistribution,
    Values,
    in_batches,
    read_off,
    total,
)
from ripplecast.models.ripple.reasons import push_column, tabulate

PACE_FRACTIONS = np.array([1 / 2, 3 / 4, 7 / 8, 1])
PACE = ("last_half", "last_quarter", "last_eighth")

# The latest half, quarter and eighth of a cascade whose rate falls as the inverse root of its age.
_USUAL_PACE = np.log(1 - np.sqrt(PACE_FRACTIONS[:-1, None]))


def pace_of(counts: NDArray[np.number]) -> Values:
    """The log share of a cascade that came after each of PACE_FRACTIONS, from its counts by them."""
    return np.log((counts[-1] - counts[:-1] + (1 - PACE_FRACTIONS[:-1, None]) / 2) / (counts[-1] + 1))


def log_hours(age: Values) -> Values:
    return np.log(np.maximum(age, MINUTE) / HOUR)


@dataclass(frozen=True)
class Prior(Model):
    """Further shares are (R + 1)·exp(growth · [1, log age, pace]), spread over the ages to come.

    They come evenly in log age up to about `turn` hours, and then fall away with the power `decay`.
    """

    growth: tuple[float, ...]
    decay: float
    turn: float
    sparsity: float
    """A total of about this many shares is halved, since a cascade that has nearly stopped mostly stops."""
    spread: tuple[float, ...]
    """The log spreads down and up, and their gradient in log age and in the log of the shares to come."""
    scores: tuple[tuple[float, ...], ...]
    """The rows of its `Calibration`."""

    name = "prior"
    gives_probability = _causal = True
    learned_from = "built-in prior"

    @property
    def calibration(self) -> Calibration:
        return Calibration(np.array(self.scores))

    def distribution(
        self, age: Values, observed: Values, pace: Values, horizon: ArrayLike
    ) -> GrowthDistribution:
        hours = log_hours(age)
        rate = self.growth[0] + self.growth[1] * hours + total(np.array(self.growth[2:])[:, None] * pace)
        further = (observed + 1) * np.exp(rate)
        further *= further / (further + self.sparsity)

        now, end = self._left(age), self._left(np.maximum(horizon, age))
        left = np.minimum(np.maximum(self._left(STAGE_ENDS)[:, None], end), now)
        expected = -np.diff(left, axis=0, prepend=now[None]) * (further / now)

        down, up, by_age, by_size = self.spread
        scale = np.broadcast_to(np.exp(by_age * hours + by_size * np.log1p(further)), expected.shape)
        return GrowthDistribution(expected, np.exp(down) * scale, np.exp(up) * scale)

    def steepest(self, age: Values) -> Values:
        """The most further shares that it expects for each share so far: those at the highest pace."""
        return np.exp(self.growth[0] + self.growth[1] * log_hours(age))

    def bound(self, observed: Values, age: Values, question: Question, quantile: float = 0.5) -> Values:
        """A bound on the forecast, and on this quantile, of any cascade with at most so many shares."""
        return (observed + 1) * (1 + self.steepest(age) * self.calibration.stretch(quantile))

    def _left(self, age: Values) -> Values:
        return np.log1p(np.exp(-self.decay * (log_hours(age) - np.log(self.turn))))

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        """A row per cut-off: `forecast`, `low`, `high`, `learned_from`, and what the question ask for."""
        calibration = self.calibration

        def work(rows: slice) -> Columns:
            age, counts = cutoffs.age[rows], log.counts.curve(cutoffs[rows], PACE_FRACTIONS)
            observed = counts[-1].astype(np.float64)
            distribution = self.distribution(age, observed, pace_of(counts), question.horizon)
            columns = read_off(distribution, calibration, observed, question)
            if question.reasons:
                usual = self.distribution(age, observed, _USUAL_PACE, question.horizon)
                columns |= push_column("momentum", distribution, usual)
                columns |= {"observed": observed, "last_quarter": pace_of(counts)[1]}
            return columns

        return tabulate(in_batches(log, cutoffs, work), self.learned_from, question)


# Printed by scripts/fit_prior.py.
PRIOR = Prior(
    growth=(1.253, -0.416, 0.505, 0.159, 0.042),
    decay=0.947,
    turn=13.16,
    sparsity=24.806,
    spread=(0.633, 1.425, 0.009, -0.182),
    scores=(
        (-1.933, -1.474, -1.11, -0.716, -0.315, 0.061, 0.278, 0.47, 0.67, 0.855, 0.993, 1.125, 1.293),
        (-2.774, -2.158, -1.631, -1.07, -0.433, 0.097, 0.362, 0.621, 0.928, 1.225, 1.475, 1.753, 2.054),
    ),
)
