"""Gather batches of typed events into flat arrays, with every id as a code."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import LABELS, POST, UNKNOWN
from ripplecast.io.assembly.codes import Codebook, spread
from ripplecast.io.assembly.ordering import UNSTATED
from ripplecast.io.formats.tables import BATCH_ROWS
from ripplecast.io.parsing.columns import POST_COLUMNS, POST_PREFIX
from ripplecast.io.parsing.times import INSTANT, SPAN
from ripplecast.io.parsing.values import ACTION
from ripplecast.io.report import LINE

MOST_EVENTS = 1_000_000_000

_BLANKS: dict[str, Any] = {
    "cascade": np.int32(UNKNOWN),
    "time": np.int64(0),
    "action": np.uint8(UNSTATED),
    "degree": np.float32("nan"),
    "user": np.int32(UNKNOWN),
    "parent": np.int32(UNKNOWN),
}


class Gathered:
    """All the batches of a log. A batch may lack columns that others have."""

    def __init__(self, batches: Iterable[pl.DataFrame]) -> None:
        self.cascades, self.users = Codebook(), Codebook()
        self.size = 0
        self.dated = True
        self._pieces: dict[str, list[tuple[int, NDArray[Any]]]] = {name: [] for name in _BLANKS}
        self._labels: list[tuple[int, pl.DataFrame]] = []
        self._facts: dict[str, list[pl.DataFrame]] = {}
        self._lines: list[tuple[int, pl.Series | range]] = []
        for batch in batches:
            for piece in batch.iter_slices(2 * BATCH_ROWS):
                self._add(piece)

    def _add(self, batch: pl.DataFrame) -> None:
        dated = not isinstance(batch["time"].dtype, pl.Duration)
        if self.size and dated != self.dated:
            raise RipplecastError(
                "dates_and_ages", "Some times are dates and others count from the post. Read them separately."
            )
        if self.size + len(batch) > MOST_EVENTS:
            raise RipplecastError(
                "too_many_rows",
                "The log has over {most} rows. Split it by post, or use Spark.",
                most=MOST_EVENTS,
            )
        self.dated = dated
        filled = {column.name: column for column in batch if column.null_count() < len(batch)}
        arrays = {
            "cascade": self.cascades.encode(batch["cascade"]),
            "time": batch["time"].cast(INSTANT if dated else SPAN).to_physical().to_numpy(),
        }
        for name in ("user", "parent"):
            if name in filled:
                arrays[name] = self.users.encode(filled[name])
        if "action" in filled:
            arrays["action"] = filled["action"].cast(ACTION).to_physical().fill_null(UNSTATED).to_numpy()
        if "degree" in filled:
            arrays["degree"] = filled["degree"].cast(pl.Float32).to_numpy()
        for name, array in arrays.items():
            self._pieces[name].append((self.size, array))
        if labels := [name for name in LABELS if name in filled]:
            self._labels.append((self.size, batch.select(labels)))
        for name, column in filled.items():
            if name in POST_COLUMNS or name.startswith(POST_PREFIX):
                facts = pl.DataFrame({"code": arrays["cascade"], "time": arrays["time"], "value": column})
                self._facts.setdefault(name, []).append(_earliest(facts.drop_nulls()))
        if LINE in filled:
            lines = batch[LINE]
            unbroken = lines[-1] - lines[0] + 1 == len(lines) and lines.is_sorted()
            self._lines.append((self.size, range(lines[0], lines[-1] + 1) if unbroken else lines))
        self.size += len(batch)

    def pieces(self, name: str) -> list[tuple[int, NDArray[Any]]]:
        """A column's arrays, each after the row at which it starts."""
        return self._pieces[name]

    def add_posts(self, cascades: NDArray[np.integer], times: NDArray[np.int64]) -> None:
        for name, array in (("cascade", cascades), ("time", times), ("action", np.full(len(times), POST))):
            self._pieces[name].append((self.size, array))
        self.size += len(times)

    def take(self, name: str) -> NDArray[Any]:
        """A column as one array. Its pieces are given up, to keep memory low."""
        column, pieces, end = np.empty(self.size, _BLANKS[name].dtype), self._pieces[name], self.size
        while pieces:
            first, piece = pieces.pop()
            column[first : first + len(piece)] = piece
            column[first + len(piece) : end] = _BLANKS[name]
            end = first
        column[:end] = _BLANKS[name]
        return column

    def take_if_any(self, name: str) -> NDArray[Any] | None:
        return self.take(name) if self._pieces[name] else None

    def take_labels(self) -> pl.DataFrame | None:
        if not self._labels:
            return None
        parts, end = [], 0
        for first, piece in [*self._labels, (self.size, self._labels[0][1].clear())]:
            parts += [piece.clear(first - end), piece]
            end = first + len(piece)
        self._labels = []
        return pl.concat(parts, how="diagonal_relaxed", rechunk=True)

    def facts(self) -> pl.DataFrame:
        """A row for each cascade's code: its id, and the earliest value that its rows give for each fact."""
        posts = self.cascades.ids().to_frame("cascade")
        for name, parts in self._facts.items():
            known = _earliest(pl.concat(parts, how="vertical_relaxed"))
            column = spread(known["value"], known["code"].to_numpy(), len(posts))
            posts = posts.with_columns(column.alias(name.removeprefix(POST_PREFIX)))
        return posts

    def lines(self, rows: Iterable[int]) -> list[int]:
        """Where rows came from, for those where that is known."""
        return [
            lines[int(row) - first]
            for row in rows
            for first, lines in self._lines
            if first <= row < first + len(lines)
        ]


def _earliest(facts: pl.DataFrame) -> pl.DataFrame:
    first = facts.filter(pl.col("time") == pl.col("time").min().over("code"))
    return first.unique().sort("value", descending=True).unique("code", keep="first")
