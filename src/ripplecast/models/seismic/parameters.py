"""The parameters of SEISMIC and WeSeer: as users give them, and checked."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ripplecast._core.durations import Duration
from ripplecast._core.errors import RipplecastError
from ripplecast._core.validation import check_choice
from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel
from ripplecast.models.seismic.timeframes import Timeframes

Edges = Timeframes | Duration | Iterable[Duration] | None


@dataclass(frozen=True)
class SeismicParameters:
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
        if not 0 < self.margin < 1:
            raise RipplecastError(
                "bad_margin",
                "The margin must lie between 0 and 1, like 0.9, not {found:g}.",
                found=self.margin,
            )
        for degree in (self.mean_degree, self.initial_degree):
            if degree is not None and degree != "auto" and not 0 < degree <= 1e10:
                raise _bad_degree(f"{degree:g}")
        check_choice("window", self.window, ("moving", "whole"))

    @classmethod
    def of(
        cls,
        mean_degree: float | str | None = None,
        margin: float | None = None,
        kernel: Any = None,
        timeframes: Edges = None,
        window: str | None = None,
    ) -> "SeismicParameters":
        """From users' spellings, such as `mean_degree="auto"`. None keeps a default."""
        given: dict[str, Any] = {"margin": margin, "window": window}
        if str(mean_degree).lower() == "auto":
            given["initial_degree"] = "auto"
        elif mean_degree is not None:
            try:
                given["mean_degree"] = float(mean_degree)
            except ValueError:
                raise _bad_degree(f'"{mean_degree}"') from None
        if kernel is not None:
            given["kernel"] = _memory_kernel(kernel)
        if timeframes is not None:
            given["timeframes"] = (
                timeframes if isinstance(timeframes, Timeframes) else Timeframes.parse(timeframes)
            )
        return cls(**{name: value for name, value in given.items() if value is not None})


DEFAULT_PARAMETERS = SeismicParameters()


def _bad_degree(found: str) -> RipplecastError:
    return RipplecastError(
        "bad_mean_degree",
        'The mean degree must be "auto", or a number above 0 and at most 1e10, not {found}.',
        found=found,
    )


def _memory_kernel(source: Any) -> MemoryKernel:
    """A kernel from text, a file, or anything with a cutoff and a theta, such as the result of a fit."""
    if hasattr(source, "cutoff") and hasattr(source, "theta"):
        return MemoryKernel(source.cutoff, source.theta)
    return MemoryKernel.parse(source if isinstance(source, os.PathLike) else str(source))
