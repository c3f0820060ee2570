"""The memory kernel: how long people take to react to a post that has reached them."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import DAY, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import jit


@dataclass(frozen=True)
class MemoryKernel:
    """The density φ of reaction delays: flat up to `cutoff` seconds, then falling as s^-(1 + theta).

    The defaults are those that SEISMIC's authors measured on Twitter.

    Args:
        cutoff: The seconds up to which the density is flat.
        theta: The exponent of the tail. The higher it is, the sooner people react.

    Example:
        >>> import ripplecast as rc
        >>> rc.MemoryKernel.parse("10m,0.3")
        MemoryKernel(cutoff=600.0, theta=0.3)
    """

    cutoff: float = 300.0
    theta: float = 0.2314843

    def __post_init__(self) -> None:
        if not (1 <= self.cutoff <= 7 * DAY and 0.001 <= self.theta <= 5):
            raise RipplecastError(
                "kernel_out_of_range",
                "A memory kernel needs a cutoff from 1s to 7d and a theta from 0.001 to 5, "
                "not {cutoff:g}s and {theta:g}.",
                cutoff=self.cutoff,
                theta=self.theta,
            )

    @classmethod
    def parse(cls, source: "str | os.PathLike[str]") -> "MemoryKernel":
        """A kernel from text such as `300s,0.23`, or from the file that `fit kernel --json` writes."""
        path = Path(source)
        try:
            if path.is_file():
                fitted = json.loads(path.read_bytes())
                cutoff, theta = fitted["cutoff"], fitted["theta"]
            else:
                cutoff, theta = str(source).split(",")
            cutoff, theta = seconds(cutoff), float(theta)
        except (ValueError, KeyError, TypeError):
            raise RipplecastError(
                "bad_kernel",
                '"{source}" is not a memory kernel. Give its cutoff and theta, like 300s,0.23, '
                "or a file from `ripplecast fit kernel --json`.",
                source=str(source),
            ) from None
        return cls(cutoff, theta)

    @property
    def shape(self) -> tuple[float, float]:
        """The form that compiled code takes."""
        return float(self.cutoff), float(self.theta)

    @property
    def density(self) -> float:
        """φ on the flat part, at which the whole mass is 1."""
        return self.theta / (self.cutoff * (1 + self.theta))

    def pdf(self, delays: ArrayLike) -> NDArray[np.float64]:
        """φ(s), the density at each delay."""
        return self.density * np.maximum(np.divide(delays, self.cutoff), 1) ** -(1 + self.theta)

    def survival(self, delays: ArrayLike) -> NDArray[np.float64]:
        """S(s), the mass beyond each delay."""
        lags = np.asarray(delays, dtype=np.float64)
        return _survivals(lags.flatten(), self.shape).reshape(lags.shape)

    def sample(self, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
        """Random delays in seconds. With the default theta, one in seven is over a week."""
        beyond = 1 - rng.random(count)
        with np.errstate(over="ignore"):
            tail = self.cutoff * (beyond * (1 + self.theta)) ** (-1 / self.theta)
        return np.where(tail > self.cutoff, tail, (1 - beyond) / self.density)


DEFAULT_KERNEL = MemoryKernel()


@jit
def survival_and_integral(lag: float, shape: tuple[float, float]) -> tuple[float, float]:
    """S(lag), and T(lag), its integral from 0 to lag. The lag is not negative."""
    cutoff, theta = shape
    at_cutoff = 1 / (1 + theta)
    if lag <= cutoff:
        survival = 1 - (1 - at_cutoff) * lag / cutoff
        return survival, lag * (1 + survival) / 2
    logarithm = math.log(lag / cutoff)
    survival = at_cutoff * math.exp(-theta * logarithm)
    if abs(1 - theta) > 0.01:
        tail = (survival * lag - at_cutoff * cutoff) / (1 - theta)
    elif theta != 1:
        tail = at_cutoff * cutoff * math.expm1((1 - theta) * logarithm) / (1 - theta)
    else:
        tail = at_cutoff * cutoff * logarithm
    return survival, cutoff * (1 + at_cutoff) / 2 + tail


@jit
def _survivals(lags: NDArray[np.float64], shape: tuple[float, float]) -> NDArray[np.float64]:
    for i in range(len(lags)):
        lags[i] = survival_and_integral(max(lags[i], 0.0), shape)[0]
    return lags
