"""What runs on an executor: read a part of the rows as they would be read in the whole table."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.messages import Message
from ripplecast.cascades import ACTIONS, LABELS, MEASURES, UNKNOWN, Cascades, Clock
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.assembly.coarse import Resolution
from ripplecast.io.assembly.facts import in_usual_order
from ripplecast.io.checks import with_first_row, without_parents
from ripplecast.io.formats.tables import memory_table, merged
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_COLUMNS, POST_PREFIX, counter_of
from ripplecast.io.parsing.events import events_of
from ripplecast.io.parsing.numbers import CAPS
from ripplecast.io.parsing.times import INSTANT, SPAN
from ripplecast.io.report import LINE, ReadReport
from ripplecast.io.timeline import Timeline
from ripplecast.io.totals.plan import Plan, mark_increases, readings_of

_NOT_KEPT = {"post_time", "simulated", "post_added"}


class ReportWithoutLines(ReadReport):
    """A Spark table's rows have no numbers, and those within a part would mislead."""

    def place(self, line: int) -> Message:
        return Message("in_one_row", "In one row")


@dataclass
class Summary:
    """What is known of some typed rows. The summaries of parts add up to that of the whole."""

    rows: int = 0
    dated: set[bool] = field(default_factory=set)
    actions: set[str | None] = field(default_factory=set)
    filled: dict[str, pl.DataType] = field(default_factory=dict)
    """The columns that hold a value, and their types."""
    largest: dict[str, float] = field(default_factory=dict)
    """Each counter's largest value."""
    timeline: Timeline = field(default_factory=Timeline)
    report: ReadReport = field(default_factory=ReportWithoutLines)

    def add_rows(self, rows: pl.DataFrame) -> None:
        filled = {column.name: column.dtype for column in rows if column.count()}
        largest: dict[str, Any] = {
            name: rows[column].max() for column in filled if (name := counter_of(column))
        }
        actions = set(rows["action"].unique()) if "action" in rows else {None}
        self.add(Summary(len(rows), {filled["time"] == INSTANT}, actions, filled, largest))
        if filled["time"] == INSTANT:
            self.timeline.add(rows)

    def add(self, other: "Summary") -> None:
        self.rows += other.rows
        self.dated |= other.dated
        self.actions |= other.actions
        self.filled |= other.filled
        self.largest |= {
            name: max(value, self.largest.get(name, value)) for name, value in other.largest.items()
        }
        self.timeline.merge(other.timeline)
        self.report.add(other.report)


@dataclass(frozen=True)
class Reader:
    """What an executor needs, to read its rows as they would be read in the whole table."""

    options: Mapping[str, Any]
    settled: Mapping[str, Any]
    """How the times are written."""
    columns: Mapping[str, str]
    """The table's name for each of our columns."""
    plan: Plan | None = None
    """For a table of totals."""
    counts: str = "total"
    summary: Summary = field(default_factory=Summary)
    clock: Clock | None = None
    coarse: Resolution | None = field(default_factory=Resolution)
    """None leaves it to the rows that are assembled."""
    false_parents: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.columns.values()))

    def typed(self, frames: Iterable[pl.DataFrame], report: ReadReport) -> Iterator[pl.DataFrame]:
        reading = Reading.of(report, **self.options)
        reading.settled = deepcopy(dict(self.settled))
        for frame in frames:
            table = memory_table(frame, report)
            if self.plan:
                parts: Iterable[pl.DataFrame] = (
                    part
                    for rows in readings_of(table, self.plan, reading)
                    for part in mark_increases(rows, self.plan, self.counts)
                )
            else:
                # A part's own values must not decide which column is which.
                reading.matches[(*table.columns, *reading.chosen(table.name).items())] = dict(self.columns)
                parts = events_of([table], reading)
            yield from (rows.drop(LINE) for rows in parts)

    def assembled(self, parts: Iterable[pl.DataFrame], report: ReadReport | None = None) -> Cascades:
        zone = Reading.of(**self.options).options.timezone or (self.plan.timezone if self.plan else "UTC")
        local_zone = None if self.coarse else lambda: zone
        return assemble(
            merged(iter(parts)),
            timezone=zone,
            report=report,
            local_zone=local_zone,
            clock=self.clock,
            coarse=self.coarse,
        )

    def log_of(self, parts: Iterable[pl.DataFrame], report: ReadReport | None = None) -> Cascades:
        log = self._complete(with_first_row(self.assembled(parts, report), self.options.get("first_row")))
        return without_parents(log) if self.false_parents else log

    def empty_log(self) -> Cascades:
        time = pl.lit(0).cast(INSTANT if True in self.summary.dated else SPAN)
        return replace(self, clock=None).log_of([pl.select(cascade=pl.lit(""), time=time)]).take([])

    @property
    def measures(self) -> list[str]:
        """Those of the whole table. A row whose action is not stated is a share."""
        actions = {action or "share" for action in self.summary.actions}
        usual = [
            name
            for name, action in MEASURES.items()
            if ACTIONS[action] in actions or name in self.summary.largest
        ]
        return [*usual, *sorted(set(self.summary.largest) - set(usual))]

    def _complete(self, log: Cascades) -> Cascades:
        """Add, as unknown, the columns that the table has and these cascades happen to lack."""
        summary, rows = self.summary, len(log.age)

        def with_all(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
            lacking = {name.removeprefix(POST_PREFIX): summary.filled[name] for name in names}
            return table.with_columns(
                pl.lit(None, kind).alias(name) for name, kind in lacking.items() if name not in table
            )

        blanks = {"user": np.int32(UNKNOWN), "parent": np.int32(UNKNOWN), "degree": np.float32(np.nan)}
        columns: dict[str, Any] = {
            name: np.full(rows, blank)
            for name, blank in blanks.items()
            if name in summary.filled and getattr(log, name) is None
        }
        if labels := [name for name in LABELS if name in summary.filled]:
            known = pl.select(pl.int_range(rows)) if log.labels is None else log.labels
            columns["labels"] = with_all(known, labels).select(labels)
        facts = [
            name
            for name in summary.filled
            if name in set(POST_COLUMNS) - _NOT_KEPT or name.startswith(POST_PREFIX)
        ]
        return replace(
            log,
            posts=in_usual_order(with_all(log.posts, facts)),
            totals={
                name: log.totals[name] if name in log.totals else np.where(log.action, np.nan, 0)
                for name in sorted(summary.largest)
            },
            caps={name: most - 1 for name, most in summary.largest.items() if most - 1 in CAPS},
            only_read=frozenset(
                name
                for name in summary.largest
                if name not in MEASURES or ACTIONS[MEASURES[name]] not in summary.actions
            ),
            measure=self.options.get("measure") or next(iter(self.measures), log.measure),
            **columns,
        )
