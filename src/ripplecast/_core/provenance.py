"""What every fit carries: estimates with intervals, and the version, seed and settings that made them."""

import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from io import StringIO
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.messages import Message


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


def text_table(
    columns: Mapping[str, Sequence[str]], right: Collection[str] = (), spaced: bool = False
) -> str:
    """Named columns of text under a ruled header, those in `right` set flush right.

    `spaced` puts an empty line between rows.
    """
    from rich.box import SIMPLE_HEAD
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, leading=spaced)
    for name, cells in columns.items():
        # Left to find a width itself, Rich lays each cell out twice.
        width = max(map(cell_len, "\n".join([name, *cells]).split("\n")))
        table.add_column(Text(name), justify="right" if name in right else "left", width=width)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(Text, row))
    console = Console(file=StringIO(), width=sys.maxsize, force_jupyter=False, legacy_windows=False)
    return "\n".join(
        line.rstrip() for line in "".join(part.text for part in console.render(table)).splitlines()
    )


def prose(sentences: Iterable[Message]) -> str:
    """Sentences as a paragraph, worded for the front that is listening."""
    return " ".join(map(str, sentences)).replace("。 ", "。")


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
