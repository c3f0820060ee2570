"""What the driver decides about a table before its rows are read: its layout, its columns and its times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import TimestampType

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.sources import InMemory
from ripplecast.io.layouts import totals
from ripplecast.io.layouts.registry import recognise
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.parsing.events import events_of
from ripplecast.io.parsing.times import as_times
from ripplecast.io.report import THE_TABLE
from ripplecast.io.totals import evidence, names
from ripplecast.io.totals.checks import kind_of_counts
from ripplecast.io.totals.plan import Plan
from ripplecast.spark.reader import Reader, ReportWithoutLines
from ripplecast.spark.scan import Scan, as_frame

_FIRST_ROWS, _ROWS_OF_WHOLE_POSTS = 20_000, 100_000
_DATE = r"^\s*(\d\d?)[-/.](\d+)[-/.](\d+)"
_TIMES = ("time", "date", "post_time")


def plan_reading(scan: Scan, rows: int, options: Mapping[str, Any]) -> tuple[Reader, Reading]:
    """How to read every part of the table, and a report on its columns that has counted no rows yet."""
    reading = Reading.of(ReportWithoutLines(files=[str(THE_TABLE)]), **options)
    reader = _plan(scan, rows, reading, options)
    reading.report = replace(reading.report, rows=0, set_aside={}, repairs={}, skipped={})
    return reader, reading


def _plan(scan: Scan, rows: int, reading: Reading, options: Mapping[str, Any]) -> Reader:
    """As the local reader decides it from the first rows."""
    table = scan.table
    source = InMemory(first := scan.head(_FIRST_ROWS), reading)
    matches = (
        match_columns(table.columns, reading.options.columns),
        names.match(table.columns, reading.options),
    )
    times = list(dict.fromkeys(found[ours] for found in matches for ours in _TIMES if ours in found))
    _check_zone(table, times, reading.options.timezone)
    deciding = _deciding_times(scan, times)
    reading.all_times = lambda: deciding
    for column in deciding:
        if column.dtype == pl.String:
            with reading.placing(pl.Series(dtype=pl.Int64), column.name):
                as_times(column, reading, dated=True)

    layout = reading.options.format or recognise(source) or "events"
    if layout == "totals":
        return _plan_totals(scan, rows, source, options)
    if layout == "messages" or (layout != "events" and "action" not in matches[0]):
        raise RipplecastError(
            "layout_on_spark",
            "This table has the layout {layout}, and Spark takes the event table or the table of totals. "
            "Give each row its post's id as `cascade` and an `action`, or use `ripplecast convert` first.",
            layout=layout,
        )
    for column in deciding:
        if column.dtype.is_numeric() and column.name == matches[0].get("time"):
            with reading.placing(pl.Series(dtype=pl.Int64), column.name):
                as_times(column, reading)
    list(events_of(source.tables, reading))
    reader = Reader(options, reading.settled, reading.report.columns)
    # The first rows can show that times are not coarse, but not that they are.
    typed = list(reader.typed([first.select(pl.selectors.by_name(reader.names))], ReportWithoutLines()))
    unsure = replace(reader, coarse=None)
    return unsure if typed and unsure.assembled(typed).resolution else reader


def _plan_totals(scan: Scan, rows: int, source: InMemory, options: Mapping[str, Any]) -> Reader:
    reading = source.reading
    if not totals.exports_in(source):
        # For its error, which names what the table lacks.
        next(totals.read([source], reading))
    export = totals.exports_in(source)[0]
    plan = export.plan
    if list(export.table.columns) != scan.table.columns:
        raise RipplecastError(
            "wide_on_spark",
            "Spark takes totals with a row for each post and time. Unpivot or pivot the table first.",
        )
    if "time" not in plan.columns:
        totals.date_by_name(export, reading, alone=True)
    reader = Reader(options, reading.settled, plan.columns, replace(plan))
    plan.counts = plan.counts or _kind_of_counts(scan, rows, reader, plan)
    # The local reader checks the first rows and reports on the columns, once it is spared that question.
    reading.report.layout = "totals"
    next(totals.read([source], reading), None)
    return replace(reader, counts=plan.counts)


def _kind_of_counts(scan: Scan, rows: int, reader: Reader, plan: Plan) -> str:
    """Totals or increases, by a sample of whole posts."""
    key = reader.names.index(plan.columns.get("cascade") or plan.columns["title"])
    columns = scan.numbered(reader.names)
    sample = columns.filter(sql.pmod(sql.hash(f"c{key}"), 1 + rows // _ROWS_OF_WHOLE_POSTS) == 0).toArrow()
    changes, _ = evidence.look_ahead(
        reader.typed([as_frame(sample, reader.names)], ReportWithoutLines()), plan.stating("new")
    )
    return kind_of_counts(changes, plan, str(THE_TABLE))


def _deciding_times(scan: Scan, columns: Sequence[str]) -> list[pl.Series]:
    """The few values that show whether numbers are ages, and whether the day or the month comes first.

    They are the extremes, the median and any zero, and the dates with the largest of each of their parts.
    """
    kinds = {name: scan.table.schema[name].dataType.typeName() for name in columns}
    columns = [name for name in columns if not kinds[name].startswith(("timestamp", "date", "daytime"))]
    found = []
    for place, name in enumerate(columns):
        number, text = sql.col(f"c{place}").try_cast("double"), sql.col(f"c{place}").cast("string")
        number = sql.when(~sql.isnan(number), number)
        parts = (sql.regexp_extract(text, _DATE, part).try_cast("long") for part in (1, 2, 3))
        dates = [sql.max_by(text, part) for part in parts if kinds[name] == "string"]
        found += [
            sql.percentile_approx(number, [0, 0.5, 0.5, 1], 100),
            sql.bool_or(number == 0),
            sql.array(dates),
        ]
    values = iter(scan.numbered(columns).agg(*found).collect()[0] if found else ())
    deciding = []
    for name, numbers, has_zero, dates in zip(columns, values, values, values, strict=False):
        deciding += [pl.Series(name, [*numbers, *[0.0] * has_zero])] if numbers else []
        deciding += [pl.Series(name, dates, pl.String)] if any(dates) else []
    return deciding


def _check_zone(table: DataFrame, columns: Sequence[str], timezone: str | None) -> None:
    """Refuse times that Spark may have placed in the session's zone, where the user names another.

    Parquet records whether its times are instants. A table made from text or from Python does not.
    """
    instants = [name for name in columns if isinstance(table.schema[name].dataType, TimestampType)]
    files = table.inputFiles()
    if not timezone or not instants or (files and all(file.endswith((".parquet", ".orc")) for file in files)):
        return
    session, days = table.sparkSession, [datetime(2026, month, 1) for month in (1, 7)]
    spark = session.sql(
        f"SELECT {', '.join(f'unix_seconds(TIMESTAMP {str(day)!r})' for day in days)}"
    ).collect()[0]
    if list(spark) != [day.replace(tzinfo=ZoneInfo(timezone)).astimezone(UTC).timestamp() for day in days]:
        raise RipplecastError(
            "session_zone",
            'Spark has read any times without an offset in "{column}" as {session}, and {@timezone} is '
            "{zone}. Set spark.sql.session.timeZone to {zone} before you make the table, or cast the "
            "column to timestamp_ntz if it holds local times.",
            column=instants[0],
            session=session.conf.get("spark.sql.session.timeZone"),
            zone=timezone,
        )
