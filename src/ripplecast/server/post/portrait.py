"""Who shared, and through which channel: a timeframe's counts beside the whole post's."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import Cascades

MOST_LABELS = 7

_AGES = (18, 25, 35, 45, 55)
FRIEND_BANDS = (100, 300, 1_000, 3_000, 10_000)


@dataclass(frozen=True)
class Trait:
    """A class for the post and each share. After the labels come two more classes: other, and unknown."""

    labels: list[str]
    codes: NDArray[np.int64]

    @property
    def classes(self) -> int:
        return len(self.labels) + 2

    def summary(self, first: int, last: int) -> dict[str, Any]:
        """The shares of each class among those from `first` to `last - 1`, and among all."""
        return {"labels": self.labels, "frame": self._count(first, last), "whole": self._whole}

    @cached_property
    def _whole(self) -> list[int]:
        return self._count(1, len(self.codes))

    def _count(self, first: int, last: int) -> list[int]:
        return np.bincount(self.codes[first:last], minlength=self.classes).tolist()

    def along(self, first: int, cuts: NDArray[np.int64]) -> NDArray[np.int64]:
        """The shares of each class in each run of shares, one run after the other."""
        run = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
        cells = run * self.classes + self.codes[first : first + cuts[-1]]
        return np.bincount(cells, minlength=(len(cuts) - 1) * self.classes)


def traits(shares: Cascades) -> dict[str, Trait]:
    """Those of channel, parent_channel, gender, age, region and degree that are known for any share."""
    columns = [] if shares.labels is None else shares.labels.get_columns()
    if shares.degree is not None:
        columns.append(pl.Series("degree", shares.degree, nan_to_null=True))
    edges = {"age": _AGES, "degree": FRIEND_BANDS}
    return {
        column.name: _banded(column, edges[column.name]) if column.name in edges else _commonest(column)
        for column in columns
        if column[1:].is_not_null().any()
    }


def _commonest(column: pl.Series) -> Trait:
    text = column.cast(pl.String).rename("label")
    counts = text[1:].drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    labels = counts["label"].head(MOST_LABELS).to_list()
    codes = text.replace_strict(labels, range(len(labels)), default=len(labels), return_dtype=pl.Int64)
    return Trait(labels, np.where(text.is_null().to_numpy(), len(labels) + 1, codes.to_numpy()))


def _banded(column: pl.Series, edges: tuple[int, ...]) -> Trait:
    labels = [
        f"< {edges[0]:,}",
        *(f"{low:,}–{high - 1:,}" for low, high in pairwise(edges)),
        f"≥ {edges[-1]:,}",
    ]
    values = column.cast(pl.Float64).to_numpy()
    return Trait(labels, np.where(np.isnan(values), len(labels) + 1, np.searchsorted(edges, values, "right")))
