"""The SEISMIC data at SNAP: `index.csv` gives each tweet an inclusive range of rows in `data.csv`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast.io.assembly.codes import at_codes
from ripplecast.io.assembly.events import fixed_columns, has_columns, typed
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.parsing.numbers import as_amounts, as_counts, as_numbers
from ripplecast.io.parsing.times import as_span
from ripplecast.io.parsing.values import ACTION, as_ids, refuse
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_DATA = {"time": "relative_time_second", "degree": "number_of_followers"}
_INDEX = {"cascade": "tweet_id", "day": "post_time_day", "first": "start_ind", "last": "end_ind"}
_DAY_0 = datetime(2011, 10, 7, tzinfo=UTC)
"""The files count days from no stated origin. This is the first day of the collection."""


def recognises(source: Source) -> bool:
    return bool(_tables([source], _INDEX)) or any(
        len(table.columns) < 4 and "cascade" not in match_columns(table.columns)
        for table in _tables([source], _DATA)
    )


def _tables(sources: list[Source], names: dict[str, str]) -> list[Table]:
    return [table for source in sources for table in source.tables if has_columns(table, names.values())]


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    if len(sources) == 1:
        others = (path for name in ("data.csv*", "index.csv*") for path in sources[0].path.parent.glob(name))
        sources = [replace(sources[0], path=path, name=str(path)) for path in others] or sources
    indexes, data = _tables(sources, _INDEX), _tables(sources, _DATA)
    if len(indexes) != len(data) or not data:
        raise RipplecastError(
            f"The SNAP layout needs an index.csv ({', '.join(_INDEX.values())}) for each data.csv "
            f"({', '.join(_DATA.values())}). Name both files, or their folder."
        )
    for index, table in zip(indexes, data, strict=True):
        yield from _events(_ranges(index, reading), table, reading)


def _ranges(index: Table, reading: Reading) -> pl.DataFrame:
    parts = [batch for batch, _ in fixed_columns([index], _INDEX, {}, reading)]
    if not parts:
        raise RipplecastError(f"{index.name} is empty.")
    raw = pl.concat(parts)
    ranges = raw.select(LINE)
    for name, read in (("cascade", as_ids), ("day", as_amounts), ("first", as_counts), ("last", as_counts)):
        with reading.placing(raw[LINE], _INDEX[name]):
            ranges = ranges.with_columns(read(raw[name]))
            refuse(ranges[name].is_null(), raw[name], "but every tweet needs one")
    ranges = ranges.with_columns(
        pl.col("first", "last").cast(pl.Int64), start=pl.lit(_DAY_0) + as_span(pl.col("day"), DAY)
    )
    ranges = ranges.unique(["cascade", "first", "last"]).sort("first")
    overlaps = ranges.filter((pl.col("first") <= pl.col("last").shift()) | (pl.col("last") < pl.col("first")))
    if len(overlaps):
        place = reading.report.place(overlaps[LINE][0])
        raise RipplecastError(f"{place}: the range of rows is backwards or overlaps another.")
    if ranges.is_empty():
        raise RipplecastError(f"{index.name} holds no range of rows.")
    return ranges


def _events(ranges: pl.DataFrame, table: Table, reading: Reading) -> Iterator[pl.DataFrame]:
    first, last = ranges["first"].to_numpy(), ranges["last"].to_numpy()
    broken = np.empty(0, np.int64)

    def on_broken(lines: pl.Series) -> None:
        nonlocal broken
        broken = np.append(broken, lines.to_numpy())
        reading.broken(lines)

    # A broken line still takes up its row, or every later range would be off by one.
    watched = replace(table, batches=lambda wanted, _broken: table.batches(wanted, on_broken))
    done = 0
    for batch, names in fixed_columns([watched], _DATA, {}, reading):
        row = np.arange(done + 1, done + len(batch) + 1) + np.searchsorted(broken, batch[LINE].to_numpy())
        done += len(batch)
        tweet = (np.searchsorted(first, row, side="right") - 1).astype(np.int32)
        tweet[row > last[tweet]] = -1
        with reading.placing(batch[LINE], names["time"]):
            delay = as_numbers(batch["time"])
        events = batch.with_columns(
            cascade=at_codes(ranges["cascade"], tweet),
            time=pl.lit(ranges["start"].gather(tweet)) + as_span(pl.lit(delay)),
            action=pl.Series(["share", "post"], dtype=ACTION).gather((row == first[tweet]).view(np.uint8)),
        )
        yield typed(events, reading, names)
    reading.report.count(
        reading.report.skipped,
        "a tweet whose rows run past the end of the data",
        int((last > done + len(broken)).sum()),
    )
