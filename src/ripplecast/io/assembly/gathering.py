"""Gather batches of typed events into flat arrays, with every id as a code."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import ACTION, LABELS, READING, SHARE, UNKNOWN
from ripplecast.io.assembly.codes import Codebook, spread
from ripplecast.io.assembly.links import linked
from ripplecast.io.assembly.rows import UNSTATED, Rows
from ripplecast.io.formats.tables import BATCH_ROWS
from ripplecast.io.parsing.columns import INCREASE, POST_COLUMNS, POST_PREFIX, POSTER, counter_of
from ripplecast.io.parsing.times import INSTANT, SPAN
from ripplecast.io.report import LINE, LINES_PER_FILE, ReadReport
from ripplecast.io.timeline import NEVER, Timeline

MOST_EVENTS = 1_000_000_000
GIVEN_POSTER = "\0poster"
TOTAL, _NEW = "total ", "new "
"""What the columns of a counter's totals and increases are gathered under, before its name."""

_RESERVE = 50_000_000
_BLANKS: dict[str, Any] = {
    "cascade": np.int32(UNKNOWN),
    "time": np.int64(0),
    "action": np.uint8(UNSTATED),
    "degree": np.float32("nan"),
    "user": np.int32(UNKNOWN),
    "parent": np.int32(UNKNOWN),
}


class _Column:
    """An array that grows. Room that is not yet written to takes no memory, so it reserves far ahead."""

    def __init__(self, name: str) -> None:
        self._blank = _BLANKS.get(name, np.float64("nan"))
        self._values, self._size = np.empty(0, self._blank.dtype), 0

    def put(self, first: int, values: NDArray[Any]) -> None:
        """Write from row `first` on. Rows that were passed over are blank."""
        end = first + len(values)
        if end > len(self._values):
            known, self._values = (
                self._values[: self._size],
                np.empty(min(16 * end, 2 * end + _RESERVE), self._blank.dtype),
            )
            self._values[: self._size] = known
        self._values[self._size : first] = self._blank
        self._values[first:end] = values
        self._size = end

    def first(self, rows: int) -> NDArray[Any]:
        self.put(rows, self._values[:0])
        return self._values[:rows]


class Gathered:
    """All the batches of a log. A batch may lack columns that others have."""

    def __init__(self, batches: Iterable[pl.DataFrame], report: ReadReport) -> None:
        self.cascades, self.users = Codebook(), Codebook()
        self.size = 0
        self.dated = True
        self._columns: dict[str, _Column] = {}
        self._labels: list[tuple[int, pl.DataFrame]] = []
        self._facts: dict[str, list[pl.DataFrame]] = {}
        self._known_since: dict[str, NDArray[np.int64]] = {}
        self._lines: list[tuple[int, pl.Series | range]] = []
        self.timeline = Timeline()
        self.reported: list[pl.DataFrame] = []
        """The counts that the source gives beside shares, each with its post's code and its time."""
        # A large batch is stored on another thread while the ids of the next are encoded.
        with ThreadPoolExecutor(1) as pool:
            storing = None
            for batch in linked(batches, report):
                for piece in batch.iter_slices(2 * BATCH_ROWS):
                    codes = self._encode(piece)
                    storing = storing and storing.result()
                    if len(piece) < BATCH_ROWS // 4:
                        self._add(piece, codes)
                    else:
                        storing = pool.submit(self._add, piece, codes)
            if storing:
                storing.result()

    def _encode(self, batch: pl.DataFrame) -> dict[str, NDArray[Any]]:
        users = [name for name in ("user", "parent") if name in batch and batch[name].count()]
        return {"cascade": self.cascades.encode(batch["cascade"])} | {
            name: self.users.encode(batch[name]) for name in users
        }

    def _add(self, batch: pl.DataFrame, arrays: dict[str, NDArray[Any]]) -> None:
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
        arrays["time"] = batch["time"].cast(INSTANT if dated else SPAN).to_physical().to_numpy()
        if "action" in filled:
            arrays["action"] = filled["action"].cast(ACTION).to_physical().fill_null(UNSTATED).to_numpy()
        if "degree" in filled:
            arrays["degree"] = filled["degree"].cast(pl.Float32).to_numpy()
        if "action" in arrays:
            arrays |= _counters(filled, arrays["action"] == READING)
        self._put(arrays)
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

    def _put(self, arrays: dict[str, NDArray[Any]]) -> None:
        for name, array in arrays.items():
            self._columns.setdefault(name, _Column(name)).put(self.size, array)

    def pieces(self, *names: str) -> Iterator[tuple[NDArray[Any], ...]]:
        """These columns, a stretch of rows at a time."""
        columns = [self._columns.setdefault(name, _Column(name)).first(self.size) for name in names]
        for first in range(0, self.size, 2 * BATCH_ROWS):
            yield tuple(column[first : first + 2 * BATCH_ROWS] for column in columns)

    def append(
        self, cascades: NDArray[np.integer], times: NDArray[np.int64], action: int, **more: Any
    ) -> None:
        """Add rows that no batch had."""
        if len(times):
            self._put({"cascade": cascades, "time": times, "action": np.full(len(times), action), **more})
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

    def take_rows(self) -> tuple[NDArray[np.int32], Rows]:
        """Each row's cascade, and the rest of it. What is taken is given up, to keep memory low."""
        user_ids = self.users.ids()
        del self.users

        def take(name: str) -> NDArray[Any]:
            return self._columns.pop(name, _Column(name)).first(self.size)

        degree, user, parent = (
            take(name) if name in self._columns else None for name in ("degree", "user", "parent")
        )
        totals, increases = (
            {name.removeprefix(kind): take(name) for name in sorted(self._columns) if name.startswith(kind)}
            for kind in (TOTAL, _NEW)
        )
        return take("cascade"), Rows(
            take("time"),
            take("action"),
            degree,
            user,
            parent,
            self._take_labels(),
            user_ids,
            totals,
            increases,
        )

    def _take_labels(self) -> pl.DataFrame | None:
        if not self._labels:
            return None
        parts, end = [], 0
        for first, piece in [*self._labels, (self.size, self._labels[0][1].clear())]:
            parts += [piece.clear(first - end), piece]
            end = first + len(piece)
        self._labels = []
        return pl.concat(parts, how="diagonal_relaxed", rechunk=True)

    def take_facts(self) -> dict[str, pl.Series]:
        """A row for each cascade's code: its id, and the earliest value that its rows give for each fact."""
        posts = {"cascade": self.cascades.ids()}
        for name in list(self._facts):
            known = pl.concat(self._facts.pop(name), how="vertical_relaxed")
            known = known.filter(known["time"] == self._known_since.pop(name)[known["code"].to_numpy()])
            if np.bincount(known["code"]).max() > 1:
                # Rows that disagree are settled by their content, not by their order.
                known = known.unique().sort("value", descending=True).unique("code", keep="first")
            column = spread(known["value"], known["code"].to_numpy(), self.cascades.size)
            posts[GIVEN_POSTER if name == POSTER else name.removeprefix(POST_PREFIX)] = column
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
    for kind, rows in ((TOTAL, is_reading & ~is_new), (_NEW, is_reading & is_new)):
        for name, column in filled.items() if rows.any() else ():
            if counter := counter_of(name):
                counts = column.cast(pl.Float64).to_numpy()
                arrays[kind + counter] = counts if rows.all() else np.where(rows, counts, np.nan)
    return arrays
