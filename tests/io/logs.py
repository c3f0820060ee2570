"""Ways to make small logs and to look into them."""

from pathlib import Path

import polars as pl

import ripplecast as rc
from ripplecast.io.checks import check_usable
from ripplecast.io.formats.tables import memory_table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.events import events_of
from ripplecast.io.report import LINE
from ripplecast.io.write import flatten

SAMPLES = Path(__file__).parent / "samples"
NINE = 1_772_586_000
"""2026-03-04 09:00 in Beijing."""


def read_text(text, **options):
    return rc.read(text.encode(), **options)


def event_table(table, report=None, **options):
    """The typed rows of a table, before anything is sorted or merged."""
    reading = Reading.of(report, **options)
    parts = list(events_of([memory_table(table, reading.report)], reading))
    check_usable(reading.report)
    return pl.concat(parts, how="diagonal").drop(LINE)


def column(log, name):
    return flatten(log)[name].to_list()


def by_cascade(log):
    """{cascade: [(age, action, user, parent, degree)]}."""
    table = log.to_polars()
    table = table.with_columns(
        age=log.age, **{name: None for name in ("user", "parent", "degree") if name not in table}
    )
    return {
        cascade: rows.select("age", "action", "user", "parent", pl.col("degree")).rows()
        for (cascade,), rows in table.group_by("cascade")
    }


def readings(log):
    """{cascade: [(age, total)]} for the measure."""
    counts = log.counts
    rows = list(zip(counts.age.tolist(), counts.total.tolist(), strict=True))
    return {
        id: rows[first + 1 : end]
        for id, first, end in zip(log.ids, counts.offsets, counts.offsets[1:], strict=False)
    }
