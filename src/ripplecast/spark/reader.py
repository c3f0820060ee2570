"""What runs on an executor: read a part of the rows as they would be read in the whole table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ripplecast.cascades import LABELS, UNKNOWN, Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.assembly.events import EVENT_SCHEMA, events_of
from ripplecast.io.checks import check_ids
from ripplecast.io.formats.tables import memory_table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_COLUMNS
from ripplecast.io.parsing.times import INSTANT
from ripplecast.io.report import LINE, ReadReport

_ROWS_AT_ONCE = 500_000
_NOT_KEPT = {"post_time", "simulated", "post_added"}


@dataclass
class Summary:
    """What is known of some typed events. Surveys of parts add up to that of the whole."""

    events: int = 0
    end: int = np.iinfo(np.int64).min
    has_views: bool = False
    dated: set[bool] = field(default_factory=set)
    filled: set[str] = field(default_factory=set)
    """The columns that hold a value."""
    set_aside: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, events: pl.DataFrame) -> "Summary":
        times = events.select(
            pl.selectors.by_name("time", "post_time", require_all=False).to_physical().max()
        )
        return cls(
            events=len(events),
            end=times.max_horizontal().item(),
            has_views="action" in events.columns and bool((events["action"] == "view").any()),
            dated={events["time"].dtype == INSTANT},
            filled={column.name for column in events if column.count()},
        )

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.events + other.events,
            max(self.end, other.end),
            self.has_views or other.has_views,
            self.dated | other.dated,
            self.filled | other.filled,
            self.set_aside + other.set_aside,
            other.examples | self.examples,
        )


@dataclass(frozen=True)
class Reader:
    """What an executor needs, to read its rows as they would be read in the whole table."""

    names: list[str]
    """The table's own names for the columns that arrive."""
    options: Mapping[str, Any]
    settled: Mapping[str, Any]
    """How the times are written."""
    summary: Summary = field(default_factory=Summary)

    def typed(self, batches: Iterable[pa.RecordBatch], report: ReadReport) -> Iterator[pl.DataFrame]:
        reading = Reading.of(report, **self.options)
        reading.settled = dict(self.settled)
        for rows in _gathered(batches):
            for events in events_of([memory_table(rows.rename_columns(self.names), report)], reading):
                yield events.drop(LINE)

    def look_over(self, batches: Iterable[pa.RecordBatch]) -> Summary:
        report = ReadReport()
        summary = sum(map(Summary.of, self.typed(batches, report)), Summary())
        for reason, finding in report.set_aside.items():
            summary.set_aside[reason], summary.examples[reason] = finding.count, unplaced(finding.first)
        return summary

    def log_of(self, blocks: pa.Table) -> Cascades:
        parts = [pl.read_ipc_stream(block.as_py()) for block in blocks["block"]]
        report = ReadReport()
        log = assemble(pl.concat(parts, how="diagonal"), timezone=self._timezone, report=report)
        check_ids(log, report)
        return self._complete(log)

    def empty_log(self) -> Cascades:
        time = pl.lit(0).cast(INSTANT if True in self.summary.dated else pl.Duration("us"))
        return self._complete(
            assemble(pl.select(cascade=pl.lit(""), time=time), timezone=self._timezone)
        ).take([])

    @property
    def _timezone(self) -> str:
        return Reading.of(**self.options).timezone

    def _complete(self, log: Cascades) -> Cascades:
        """Add, as unknown, the columns that the table has and these cascades happen to lack."""
        filled, events = self.summary.filled, len(log.age)

        def with_all(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
            lacking = [name for name in names if name in filled and name not in table.columns]
            return table.with_columns(pl.lit(None, EVENT_SCHEMA[name]).alias(name) for name in lacking)

        blanks = {"user": np.int32(UNKNOWN), "parent": np.int32(UNKNOWN), "degree": np.float32(np.nan)}
        columns: dict[str, Any] = {
            name: np.full(events, blank)
            for name, blank in blanks.items()
            if name in filled and getattr(log, name) is None
        }
        if labels := [name for name in LABELS if name in filled]:
            known = pl.select(pl.int_range(events)) if log.labels is None else log.labels
            columns["labels"] = with_all(known, labels).select(labels)
        return replace(log, posts=with_all(log.posts, set(POST_COLUMNS) - _NOT_KEPT), **columns)


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's small batches, joined into tables that are worth a pass of the reader."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(waiting)
            waiting, rows = [], 0
    if rows:
        yield pa.Table.from_batches(waiting)


def unplaced(message: object) -> str:
    """A Spark table's rows have no numbers, so those within a batch would mislead."""
    return re.sub(r"^row \d+", "In one row", str(message or ""))
