"""What every fit carries: estimates with intervals, and the version, seed and settings that made them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size


@dataclass(frozen=True)
class Provenance:
    """All that is needed, beside the data, to get a result again."""

    version: str
    seed: int
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, seed: int, **settings: Any) -> "Provenance":
        return cls(version("ripplecast"), seed, plain(settings))

    def __str__(self) -> str:
        return f"ripplecast {self.version}, seed {self.seed}"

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


def text_table(columns: Mapping[str, Sequence[str]]) -> str:
    """Named columns of text, lined up for a fit's printed form."""
    cells = [[name, *values] for name, values in columns.items()]
    widths = [max(map(cell_len, column)) for column in cells]
    rows = (map(set_cell_size, row, widths) for row in zip(*cells, strict=True))
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in rows)


def plain(value: Any) -> Any:
    """`value` as what JSON can hold: a table becomes a list of rows, and NaN and infinity become `None`."""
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
