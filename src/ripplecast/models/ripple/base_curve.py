"""A plain curve of growth from a post's age and recent pace, which the networks correct."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast.cascades import Values
from ripplecast.models.ripple.distribution import GrowthDistribution, sum_rows
from ripplecast.models.ripple.features.extraction import PACE, Observation, log_hours

STAGE_ENDS = np.array([30 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, *DAY * np.array([1, 2, 4, 7, 14, 30])], float)


@dataclass(frozen=True)
class BaseCurve:
    """The count to come is (count + 1)·exp(growth · [1, log age, pace]), spread over the ages to come.

    It comes evenly in log age up to about `turn` hours, and then falls away with the power `decay`. The
    defaults are round numbers, fitted to nothing. Model files of version 1 hold others.
    """

    growth: tuple[float, ...] = (1.0, -0.4, 1.0, 0.0, 0.0)
    decay: float = 1.0
    turn: float = 24.0
    sparsity: float = 0.0
    """A count to come of about this many is halved, since a post that has nearly stopped mostly stops."""
    spread: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """The log spreads down and up, and their slopes in log age and in the log of the count to come."""
    stage_ends: tuple[float, ...] = tuple(STAGE_ENDS.tolist())

    def distribution(self, seen: Observation, horizon: ArrayLike) -> GrowthDistribution:
        hours, pace = log_hours(seen.age), np.array([seen.features[f"momentum:{name}"] for name in PACE])
        rate = self.growth[0] + self.growth[1] * hours + sum_rows(np.array(self.growth[2:])[:, None] * pace)
        further = (seen.count + 1) * np.exp(rate)
        further *= further / (further + self.sparsity)

        now, end = self._left(seen.age), self._left(np.maximum(horizon, seen.age))
        left = np.minimum(np.maximum(self._left(np.array(self.stage_ends))[:, None], end), now)
        central = -np.diff(left, axis=0, prepend=now[None]) * (further / now)

        down, up, by_age, by_size = self.spread
        scale = np.broadcast_to(np.exp(by_age * hours + by_size * np.log1p(further)), central.shape)
        return GrowthDistribution(central, np.exp(down) * scale, np.exp(up) * scale)

    def _left(self, age: Values) -> Values:
        return np.log1p(np.exp(-self.decay * (log_hours(age) - np.log(self.turn))))
