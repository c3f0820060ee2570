"""What every fit carries: estimates with intervals, and the version, seed and settings that made them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.messages import Message, prose


@dataclass(frozen=True)
class Provenance:
    """All that is needed, beside the data, to get a result again."""

    version: str
    seed: int | None
    """None where nothing is random."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, seed: int | None, **settings: Any) -> "Provenance":
        return cls(version("ripplecast"), seed, plain(settings))

    def __str__(self) -> str:
        return f"ripplecast {self.version}" + f", seed {self.seed}" * (self.seed is not None)

    def footer(self) -> str:
        """The last line of a printed fit, whose settings hold the intervals' `level`."""
        return f"Intervals are {self.settings['level'] * 100:g}%. Fitted by {self}."


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. The ends are NaN where the data allow no interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return format(self, ".2f")

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        interval = "" if math.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


class HasVerdict:
    """A result that puts its `findings` in plain words."""

    @property
    def findings(self) -> list[Message]:
        """The sentences of the verdict."""
        raise NotImplementedError

    @property
    def verdict(self) -> str:
        return prose(self.findings)


def z_value(level: float) -> float:
    """How many standard errors reach from the middle of an interval to its end."""
    return NormalDist().inv_cdf((1 + level) / 2)


def percentile_interval(draws: NDArray[np.float64], level: float) -> tuple[float, float]:
    """The central interval that holds `level` of the finite bootstrap `draws`."""
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return math.nan, math.nan
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def as_record(fit: Any, **extra: Any) -> dict[str, Any]:
    """A fit's fields and `extra` for JSON, with the version, seed and settings at the top level."""
    own = {field.name: getattr(fit, field.name) for field in fields(fit) if field.name != "provenance"}
    return plain(own | extra) | plain(fit.provenance)


def plain(value: Any) -> Any:
    """`value` as what JSON can hold: a table becomes a list of rows, and NaN and infinity become `None`."""
    if isinstance(value, Message):
        return str(value)
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, pl.DataFrame):
        value = value.to_dicts()
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
