"""The feed's own time: its latest event, unless that one is a stray from far ahead."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE, WEEK

WITNESSES = 6
"""So many distinct times together move the clock by any distance."""

_CONTEXT = 100
_OUT_OF_PROPORTION = 100


class FeedClock:
    """Never runs backwards. Where no event is held back, it equals the end of the log."""

    def __init__(self, now: int = 0) -> None:
        self.now = now
        self._latest = np.empty(0, np.int64)

    @property
    def held_back(self) -> int:
        """How many distinct times lie ahead of the clock."""
        return int((self._latest > self.now).sum())

    def see(self, times: NDArray[np.int64]) -> None:
        keep = _CONTEXT + WITNESSES
        if len(self._latest) == keep:
            times = times[times > self._latest[0]]
        self._latest = np.union1d(self._latest, times)[-keep:]

    def advance(self, wall: float | None = None) -> int:
        """Move on to the latest time that can be believed."""
        wall = time.time() if wall is None else wall
        seconds = self._latest / MICROSECONDS
        believed = max(len(seconds) - WITNESSES + 1, 1, int((self._latest <= self.now).sum()))
        while believed < len(seconds) and not _is_stray(seconds[believed], seconds[:believed], wall):
            believed += 1
        if len(seconds):
            self.now = max(self.now, int(self._latest[believed - 1]))
        return self.now


def local_time(moment: int, timezone: str) -> datetime:
    return datetime.fromtimestamp(moment / MICROSECONDS, ZoneInfo(timezone))


def _is_stray(moment: float, earlier: NDArray[np.float64], wall: float) -> bool:
    gap = moment - earlier[-1]
    if wall - HOUR <= moment <= wall + MINUTE and gap < WEEK:
        return False
    if len(earlier) < _CONTEXT:
        return bool(gap > 5 * WEEK)
    least = 5 * MINUTE if moment > wall else HOUR
    return bool(gap > max(least, _OUT_OF_PROPORTION * (earlier[-1] - earlier[-_CONTEXT])))
