"""The daily cycle of a log: how busy each hour of the day is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast.cascades import Values
from ripplecast.models.ripple.distribution import Columns

HOURS = 24

_PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class DailyCycle:
    activity: Values
    """The rate of sharing in each hour of the UTC day. Its mean is 1."""

    @classmethod
    def of(cls, times: Values, weights: Values) -> "DailyCycle":
        """From the times of shares in seconds since 1970. A few shares leave it nearly flat."""
        hours = (times % DAY // HOUR).astype(np.int64)
        counts: NDArray = np.bincount(hours, weights, HOURS) + _PSEUDOCOUNT
        smooth = np.roll(counts, 1) + 2 * counts + np.roll(counts, -1)
        return cls(smooth / smooth.mean())

    def features(self, now: Values, age: Values) -> Columns:
        """How busy the post's life so far was, and how much busier the hours ahead are."""
        now, age = now % DAY, np.maximum(age, MINUTE)
        present = self._elapsed(now)

        def level(span: Values | float) -> Values:
            return np.log((self._elapsed(now + span) - present) / span)

        lately = level(-age / 2)
        return {
            "busy_lately": lately,
            "busy_so_far": level(-age),
            "busy_ahead": level(2 * age) - lately,
            "busy_next_hours": level(6 * HOUR) - lately,
        }

    def _elapsed(self, times: Values) -> Values:
        """The time on a clock that runs at the pace of the log's users."""
        hours = np.floor(times / HOUR)
        hour = hours.astype(np.int64) % HOURS
        ahead = (np.cumsum(self.activity - 1) - (self.activity - 1)) * HOUR
        return times + ahead[hour] + (self.activity[hour] - 1) * (times - hours * HOUR)
