"""The uneven slices of a cascade's life in which WeSeer measures its speed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import MINUTE, Duration, each_in_seconds
from ripplecast._core.errors import RipplecastError

_MINUTES = (0, 10, 20, 40, 60, 90, 120, 150, 180, 240, 300, 360, 480, 600, 720, 960, 1200, 1440)
_MOST_FRAMES = 1_000_000


@dataclass(frozen=True)
class Timeframes:
    """Frame k covers ages (edges[k], edges[k + 1]], and the first includes 0. The last length repeats."""

    edges: tuple[float, ...] = tuple(minutes * MINUTE for minutes in _MINUTES)

    @classmethod
    def parse(cls, edges: Duration | Iterable[Duration]) -> "Timeframes":
        """Timeframes from their ends, such as `10m,30m,1h`."""
        ends = [edge for edge in each_in_seconds(edges) if edge > 0]
        if not ends:
            raise RipplecastError(
                "no_timeframes", "Timeframes need at least one edge after 0, like 10m,30m,1h."
            )
        return cls((0.0, *ends))

    def edges_until(self, age: float) -> NDArray[np.float64]:
        """The edges from 0 to the end of the frame that holds `age`."""
        step = self.edges[-1] - self.edges[-2]
        more = max(0, math.ceil((age - self.edges[-1]) / step)) + 1
        if more > _MOST_FRAMES:
            raise RipplecastError(
                "too_many_timeframes",
                "Timeframes of {step:g} s make over {most} frames. Make the last one longer.",
                step=step,
                most=_MOST_FRAMES,
            )
        edges = np.concatenate([self.edges, self.edges[-1] + step * np.arange(1, more + 1)])
        return edges[: max(int(np.searchsorted(edges, age)), 1) + 1]
