"""Gather batches of typed events into flat arrays, with every id as a code."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import LABELS, READING, SHARE, UNKNOWN
from ripplecast.io.assembly.codes import Codebook, spread
from ripplecast.io.assembly.links import linked
from ripplecast.io.assembly.ordering import UNSTATED
from ripplecast.io.formats.tables import BATCH_ROWS
from ripplecast.io.parsing.columns import INCREASE, POST_COLUMNS, POST_PREFIX, POSTER, counter_of
from ripplecast.io.parsing.times import INSTANT, SPAN
from ripplecast.io.parsing.values import ACTION
from ripplecast.io.report import LINE, LINES_PER_FILE, ReadReport
from ripplecast.io.timeline import NEVER, Timeline

MOST_EVENTS = 1_000_000_000
GIVEN_POSTER = "\0poster"
TOTAL, NEW = "total ", "new "
"""What the columns of a counter's totals and increases are gathered under, before its name."""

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

    def __init__(self, batches: Iterable[pl.DataFrame], report: ReadReport) -> None:
        self.cascades, self.users = Codebook(), Codebook()
        self.size = 0
        self.dated = True
        self._pieces: dict[str, list[tuple[int, NDArray[Any]]]] = defaultdict(list)
        self._labels: list[tuple[int, pl.DataFrame]] = []
        self._facts: dict[str, list[pl.DataFrame]] = {}
        self._known_since: dict[str, NDArray[np.int64]] = {}
        self._lines: list[tuple[int, pl.Series | range]] = []
        self.timeline = Timeline()
        self.reported: list[pl.DataFrame] = []
        """The counts that the source gives beside shares, each with its post's code and its time."""
        for batch in linked(batches, report):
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
        if "action" in arrays:
            arrays |= _counters(filled, arrays["action"] == READING)
        for name, array in arrays.items():
            self._pieces[name].append((self.size, array))
        if labels := [name for name in LABELS if name in filled]:
            self._labels.append((self.size, batch.select(labels)))
        for name, column in filled.items():
            if name in POST_COLUMNS or name == POSTER or name.startswith(POST_PREFIX):
                self._add_fact(column, arrays["cascade"], arrays["time"])
        action = arrays["action"] if "action" in arrays else np.full(len(batch), UNSTATED, np.uint8)
        self.timeline.add_codes(arrays["time"], arrays["cascade"], action)
        if "reported" in filled:
            counts = pl.DataFrame(
                {"code": arrays["cascade"], "time": arrays["time"], "total": filled["reported"]}
            )
            self.reported.append(counts.filter(np.isin(action, (SHARE, UNSTATED))).drop_nulls())
        if LINE in filled:
            lines = batch[LINE]
            unbroken = lines[-1] - lines[0] + 1 == len(lines) and lines.is_sorted()
            self._lines.append((self.size, range(lines[0], lines[-1] + 1) if unbroken else lines))
        self.size += len(batch)

    def _add_fact(self, column: pl.Series, cascade: NDArray[np.int32], time: NDArray[np.int64]) -> None:
        """Keep the values of a fact about posts from the rows that are their post's earliest so far."""
        if column.has_nulls():
            given = column.is_not_null().to_numpy()
            column, cascade, time = column.drop_nulls(), cascade[given], time[given]
        since = self._known_since.get(column.name, np.empty(0, np.int64))
        if len(since) < self.cascades.size:
            since = self._known_since[column.name] = np.append(since, np.full(self.cascades.size, NEVER))
        np.minimum.at(since, cascade, time)
        rows = np.flatnonzero(time == since.take(cascade))
        facts = pl.DataFrame({"code": cascade[rows], "time": time[rows], "value": column[rows]})
        self._facts.setdefault(column.name, []).append(facts)

    def pieces(self, name: str) -> list[tuple[int, NDArray[Any]]]:
        """A column's arrays, each after the row at which it starts."""
        return self._pieces[name]

    def append(
        self, cascades: NDArray[np.integer], times: NDArray[np.int64], action: int, **more: Any
    ) -> None:
        """Add rows that no batch had."""
        columns = {"cascade": cascades, "time": times, "action": np.full(len(times), action), **more}
        for name, array in columns.items() if len(times) else ():
            self._pieces[name].append((self.size, array))
        self.size += len(times)

    def files(self) -> NDArray[np.int32] | None:
        """The number of each row's file, if there are several."""
        if len({(lines[end] or 0) // LINES_PER_FILE for _, lines in self._lines for end in (0, -1)}) < 2:
            return None
        files = np.full(self.size, -1, np.int32)
        for first, lines in self._lines:
            numbers = lines[0] if isinstance(lines, range) else lines.fill_null(-1).to_numpy()
            files[first : first + len(lines)] = numbers // LINES_PER_FILE
        return files

    def take(self, name: str) -> NDArray[Any]:
        """A column as one array. Its pieces are given up, to keep memory low."""
        blank = _BLANKS.get(name, np.float64("nan"))
        column, pieces, end = np.empty(self.size, blank.dtype), self._pieces[name], self.size
        while pieces:
            first, piece = pieces.pop()
            column[first : first + len(piece)] = piece
            column[first + len(piece) : end] = blank
            end = first
        column[:end] = blank
        return column

    def take_if_any(self, name: str) -> NDArray[Any] | None:
        return self.take(name) if self._pieces[name] else None

    def take_counters(self, kind: str) -> dict[str, NDArray[np.float64]]:
        """Each counter's TOTAL or NEW column."""
        names = sorted(name for name in self._pieces if name.startswith(kind))
        return {name.removeprefix(kind): self.take(name) for name in names}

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
            known = pl.concat(parts, how="vertical_relaxed")
            known = known.filter(known["time"] == self._known_since[name][known["code"].to_numpy()])
            if np.bincount(known["code"]).max() > 1:
                # Rows that disagree are settled by their content, not by their order.
                known = known.unique().sort("value", descending=True).unique("code", keep="first")
            column = spread(known["value"], known["code"].to_numpy(), len(posts))
            posts = posts.with_columns(
                column.alias(GIVEN_POSTER if name == POSTER else name.removeprefix(POST_PREFIX))
            )
        return posts

    def lines(self, rows: Iterable[int]) -> list[int]:
        """Where rows came from, for those where that is known."""
        return [
            lines[int(row) - first]
            for row in rows
            for first, lines in self._lines
            if first <= row < first + len(lines)
        ]


def _counters(filled: dict[str, pl.Series], is_reading: NDArray[np.bool_]) -> dict[str, NDArray[np.float64]]:
    """The totals and the increases that a batch's readings give, with NaN in the other rows."""
    is_new = filled[INCREASE].fill_null(False).to_numpy() if INCREASE in filled else np.False_
    arrays = {}
    for kind, rows in ((TOTAL, is_reading & ~is_new), (NEW, is_reading & is_new)):
        for name, column in filled.items() if rows.any() else ():
            if counter := counter_of(name):
                counts = column.cast(pl.Float64).to_numpy()
                arrays[kind + counter] = counts if rows.all() else np.where(rows, counts, np.nan)
    return arrays
