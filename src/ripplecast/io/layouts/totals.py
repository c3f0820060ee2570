"""Readings of each post's counters: one long or wide table, repeated exports, or an API's responses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts.events import take_side_tables
from ripplecast.io.options import Reading
from ripplecast.io.parsing.acceptance import accept, missing_columns
from ripplecast.io.parsing.columns import counter_of, is_among, squash
from ripplecast.io.parsing.times import INSTANT, parse_moment
from ripplecast.io.report import ColumnError
from ripplecast.io.totals import dates, evidence, names, series, sheets
from ripplecast.io.totals.checks import check_first_rows, kind_of_counts, refuse_shrinking, unparted
from ripplecast.io.totals.plan import Plan, mark_increases, readings_of
from ripplecast.io.totals.platforms import history_tables, platform_table
from ripplecast.io.totals.recognition import plan_of
from ripplecast.io.totals.reshape import long_tables

TIMEZONE = "UTC"


class Export(NamedTuple):
    table: Table
    plan: Plan


_found: WeakKeyDictionary[Source, list[Export]] = WeakKeyDictionary()


def recognises(source: Source) -> bool:
    return (source.reading.options.format or "totals").lower() == "totals" and bool(exports_in(source))


def lists_posts(source: Source) -> bool:
    """Whether the counts have no times of their own: beside events, they then only describe the posts."""
    return source.kind == "json" or all("time" not in export.plan.columns for export in exports_in(source))


def exports_in(source: Source) -> list[Export]:
    if source not in _found:
        _found[source] = [] if source.kind in ("folder", "zip") else _exports_in(source)
    return _found[source]


def are_series(sources: list[Source]) -> bool:
    """Whether files that name no post each hold the readings of one. If so, they are then read that way."""
    if len(sources) < 2:
        return False
    _found.update({source: _exports_in(source, one_post=True) for source in sources})
    return all(_found[source] for source in sources)


def _exports_in(source: Source, *, one_post: bool = False) -> list[Export]:
    # Choices for this file become plain ones.
    options = replace(source.reading.options, columns=source.reading.chosen(source.name))
    reading = replace(source.reading, options=options)
    if listed := platform_table(source, despite_reposts=options.format is not None):
        table, platform = listed
        plan = Plan(names.match(table.columns, options), platform.timezone, platform.counts)
        return [Export(table, plan)]
    tables = long_tables(history_tables(source) or source.tables, reading, one_post=one_post)
    plans = ((table, plan_of(table, reading, workbook=source.kind == "workbook")) for table in tables)
    return [Export(table, plan) for table, plan in plans if plan]


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    exports = []
    for source in sources:
        found = exports_in(source)
        taken = {export.table.name for export in found}
        if not found and source.named and source.tables:
            columns = names.match(source.tables[0].columns, reading.options)
            lacking = ["views"] if {"cascade", "title", "link"} & set(columns) else ["cascade"]
            raise missing_columns(source.tables[0], lacking, lacking, columns)
        if source.kind != "json":
            others = [table for table in source.tables if table.name not in taken]
            take_side_tables(others, reading)
            used = {match.name for match in reading.report.tables}
            reading.report.passed_over += [table.name for table in others if table.name not in used]
        exports += found
    series.agree(exports, reading)
    _offer_times(exports, reading)
    for export in exports:
        _record(export, reading)
        if "time" not in export.plan.columns:
            date_by_name(export, reading, alone=len(exports) == 1)

    def kind(export: Export) -> tuple[str, bool]:
        return export.plan.counts or "", "time" in export.plan.columns

    for _, alike in groupby(sorted(exports, key=kind), kind):
        yield from _read_alike(list(alike), reading)
    reading.all_times = None


def _read_alike(exports: Sequence[Export], reading: Reading) -> Iterator[pl.DataFrame]:
    """The typed rows of tables that all hold totals, or all increases."""
    plans: list[Plan] = []

    def typed() -> Iterator[pl.DataFrame]:
        for export in exports:
            for index, rows in enumerate(readings_of(*export, reading)):
                if index == 0:
                    check_first_rows(rows, *export, reading)
                plans.append(export.plan)
                yield rows

    (table, first), batches = exports[0], typed()
    if all("cascade" not in plan.columns and "post_time" in plan.columns for _, plan in exports):
        batches = iter(series.with_edited_titles(batches, reading))
    counts = first.counts
    if counts is None:
        changes, batches = evidence.look_ahead(batches, first.stating("new"))
        counts = reading.settled["counts"] = kind_of_counts(changes, first, table.name)
    if exports[1:] or "title" in first.columns or not set(table.columns) <= set(first.columns.values()):
        batches = unparted(batches, table, first, reading, counts)
    for index, rows in enumerate(batches):
        yield from mark_increases(rows, plans[index], counts)


def _offer_times(exports: Sequence[Export], reading: Reading) -> None:
    """Use every date, in rows and in names, to tell whether the day or the month comes first."""

    def all_times() -> Iterator[pl.Series]:
        for table, plan in exports:
            yield pl.Series([day for day in dates.dates_of(table) if not day.isdigit()], dtype=pl.String)
            for name in filter(None, map(plan.columns.get, ("time", "date", "post_time"))):
                yield from (batch[name] for batch in table.batches([name], lambda _lines: None))

    reading.all_times = all_times


def _record(export: Export, reading: Reading) -> None:
    columns = export.plan.columns
    shown = {counter_of(ours) or ours: theirs for ours, theirs in columns.items()}
    accept(export.table, shown, (), reading)
    if is_among(columns.get("shares", ""), names.UNNAMED) and reading.options.measure is None:
        reading.report.warn(
            Message(
                "unnamed_counter",
                "The table does not say what it counts, so its counts are called shares. "
                "Name them with {@measure}.",
            )
        )


def date_by_name(export: Export, reading: Reading, *, alone: bool) -> None:
    """Give the plan the time in the table's name, or the user's, which for a single table comes first."""
    table, plan, given = export.table, export.plan, reading.options.read_at
    reading.use_zone(plan.timezone)
    written = dates.dates_of(table, plan.latest_post)
    moments = [dates.moment_of(date, table.name, reading) for date in written]
    # YouTube names an export for its period, from the first day to the day after the last.
    period = len(moments) > 1 and names.is_youtube(table.columns)
    plan.counted_since = moments[-2] if period else None
    if re.fullmatch(r"\d\d?:\d\d", str(given)):
        if written and ":" not in written[-1]:
            day = pl.Series(moments[-1:]).cast(INSTANT).dt.convert_time_zone(reading.timezone).dt.date()[0]
            written = [f"{day} {given}"]
            moments = [parse_moment(written[0], reading.timezone)]
    elif given is not None and (alone or not written):
        written, moments, period = [str(given)], [parse_moment(given, reading.timezone)], False
    if not written and sheets.repeats_posts(table, plan.columns):
        raise RipplecastError(
            "rows_without_dates",
            "{table} lists its posts several times, and does not say when each row was read. Put the date "
            "on a row above each day's rows, or in a column, which {@columns:time=NAME} can name.",
            table=table.name,
        )
    if not written:
        raise RipplecastError(
            "no_reading_time",
            "{table} holds each post's counts, and does not say when they were read. Put that in each "
            "export's name, as in export_2026-03-04.csv, name its column with {@columns:time=NAME}, or give "
            "one time for all with {@read_at}.",
            table=table.name,
        )
    bare = dates.is_bare(pl.Series(written[-1:])) & (not period)
    if bare.item() and given is None:
        reading.report.warn(
            Message(
                "read_at_days_end",
                "Each export counts as read at the end of the day in its name. If it was made earlier, give "
                "the hour, like {@read_at:09:00}.",
            )
        )
    moment = dates.end_of_day(pl.Series(moments[-1:]).cast(INSTANT), bare, reading.timezone)
    plan.read_at = moment.to_physical()[0]


def with_measure(log: Cascades, name: str | None) -> Cascades:
    return log if name in (None, log.measure) else log.with_measure(measure_named(name, log.measures))


def measure_named(name: str | None, measures: Sequence[str]) -> str:
    """The measure that the user means: by our word, or by a file's, in any letter case."""
    if name is None or name in measures:
        return name or measures[0]
    own = {squash(measure.rpartition(".")[2]): measure for measure in measures}
    ours = getattr(names.counter_named(name), "measure", "")
    return own.get(squash(name)) or (ours if ours in measures else name)


def check(log: Cascades, reading: Reading) -> None:
    if reading.settled.get("counts") == "total" and not log.has_events:
        refuse_shrinking(log)
    if not log.has_events and "unknown" in log.posts:
        check_post_times(int((log.posts["unknown"] == "post time").sum()), reading)


def check_post_times(untimed: int, reading: Reading) -> None:
    """Refuse totals without post times, unless the user has said that there are none."""
    if not untimed:
        return
    waived = any(
        key.endswith("post_time") and not name for key, name in (reading.options.columns or {}).items()
    )
    report = reading.report
    if report.layout == "totals" and "post_time" not in report.columns and not waived:
        available = [*report.columns.values(), *report.unmatched]
        raise ColumnError(no_post_times(), ["post_time"], available, report.columns)
    report.warn(
        Message(
            "some_without_post_times",
            "It is not known when {posts:post was|posts were} made, so ages count from the first reading.",
            posts=untimed,
        )
    )


def no_post_times() -> Message:
    return Message(
        "no_post_times",
        "The totals do not say when each post was made, and a forecast depends on its age. To count ages "
        "from each post's first reading, give {@columns:post_time=}. If you have the real times, give a "
        "table of them with {@posts}, or name their column with {@columns:post_time=NAME}.",
    )
