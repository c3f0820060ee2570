"""The settings of a forecast: as users give them, and checked."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

from ripplecast._core.durations import DAY, HOUR, WEEK, Duration, format_duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel
from ripplecast.models.seismic.timeframes import Timeframes

SHORTEST_HORIZON, LONGEST_HORIZON = HOUR, 30 * DAY


class Options(TypedDict, total=False):
    """The keywords that `forecast`, `rank` and `evaluate` share. `None` keeps a default."""

    horizon: Duration | None
    level: float | None
    passing: float | None
    reasons: bool | None
    mean_degree: float | str | None
    margin: float | None
    kernel: Any
    timeframes: Timeframes | Duration | Iterable[Duration] | None
    window: str | None


@dataclass(frozen=True)
class Settings:
    horizon: float = WEEK
    """The age, in seconds, at which a cascade has its final size."""
    level: float = 0.8
    """The chance that the final size lies between `low` and `high`."""
    passing: float | None = None
    """A size whose chance of being passed is wanted."""
    reasons: bool = False
    mean_degree: float = 140.0
    """n*, which also stands in for an unknown degree."""
    initial_degree: float | Literal["auto"] | None = None
    """WeSeer's n₀ where it differs from n*. "auto" takes each cascade's recommended mean degree."""
    margin: float = 0.9
    """How near WeSeer lets p′·n* come to 1."""
    kernel: MemoryKernel = DEFAULT_KERNEL
    timeframes: Timeframes = field(default_factory=Timeframes)
    window: str = "moving"
    """Where infectiousness is estimated: in SEISMIC's "moving" window, or over the "whole" past."""

    def __post_init__(self) -> None:
        if not SHORTEST_HORIZON <= self.horizon <= LONGEST_HORIZON:
            raise RipplecastError(f"The horizon must be from 1h to 30d, not {format_duration(self.horizon)}.")
        for name, share, example in (("level", self.level, 0.8), ("margin", self.margin, 0.9)):
            if not 0 < share < 1:
                raise RipplecastError(f"The {name} must lie between 0 and 1, like {example}, not {share:g}.")
        for degree in (self.mean_degree, self.initial_degree):
            if degree is not None and degree != "auto" and not 0 < degree <= 1e10:
                raise RipplecastError(f"The mean degree must be above 0 and at most 1e10, not {degree:g}.")
        if self.passing is not None and not 0 <= self.passing < math.inf:
            raise RipplecastError(f"The size to pass must be 0 or more, not {self.passing:g}.")
        if self.window not in ("moving", "whole"):
            raise RipplecastError(f'The window must be "moving" or "whole", not "{self.window}".')

    @classmethod
    def of(cls, **options: Unpack[Options]) -> "Settings":
        """Settings from users' spellings, such as `horizon="3d"` and `mean_degree="auto"`."""
        if unknown := sorted(options.keys() - Options.__annotations__.keys()):
            advice = f"Choose from {', '.join(Options.__annotations__)}."
            if unknown[0] in ("model", "models"):
                advice = "`evaluate` and `backtest` take `models`, and `forecast` and `rank` take `model`."
            raise TypeError(f"Unknown option {unknown[0]!r}. {advice}")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if "horizon" in given:
            given["horizon"] = seconds(given["horizon"])
        if "mean_degree" in given:
            given |= _degree_setting(given.pop("mean_degree"))
        if "kernel" in given:
            given["kernel"] = _memory_kernel(given["kernel"])
        if "timeframes" in given and not isinstance(given["timeframes"], Timeframes):
            given["timeframes"] = Timeframes.parse(given["timeframes"])
        return cls(**given)


def _degree_setting(degree: float | str) -> dict[str, Any]:
    if str(degree).lower() == "auto":
        return {"initial_degree": "auto"}
    try:
        return {"mean_degree": float(degree)}
    except ValueError:
        raise RipplecastError(f'The mean degree must be a number or "auto", not "{degree}".') from None


def _memory_kernel(source: Any) -> MemoryKernel:
    """A kernel from text, a file, or anything with a cutoff and a theta, such as the result of a fit."""
    if isinstance(source, str | os.PathLike):
        return MemoryKernel.parse(source)
    if not hasattr(source, "cutoff") or not hasattr(source, "theta"):
        raise RipplecastError(
            f'{source!r} is not a memory kernel. Give a MemoryKernel, or text like "300s,0.23".'
        )
    return MemoryKernel(source.cutoff, source.theta)
