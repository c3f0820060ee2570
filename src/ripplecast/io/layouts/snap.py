"""The SEISMIC data at SNAP: `index.csv` gives each tweet an inclusive range of rows in `data.csv`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import ACTION
from ripplecast.io.assembly.codes import at_codes
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import has_names, match_columns
from ripplecast.io.parsing.events import fixed_columns, typed
from ripplecast.io.parsing.numbers import as_amounts, as_counts, as_numbers
from ripplecast.io.parsing.times import as_span
from ripplecast.io.parsing.values import as_ids, refuse
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_DATA = {"time": "relative_time_second", "degree": "number_of_followers"}
_INDEX = {"cascade": "tweet_id", "day": "post_time_day", "first": "start_ind", "last": "end_ind"}
_DAY_0 = datetime(2011, 10, 7, tzinfo=UTC)
"""The files count days from no stated origin. This is the first day of the collection."""


def recognises(source: Source) -> bool:
    if source.kind == "json" and not any(name in source.head for name in (_INDEX["first"], _DATA["time"])):
        # The columns of a JSON file are known only once all of it has been read.
        return False
    return bool(_tables([source], _INDEX)) or any(
        len(table.columns) < 4 and "cascade" not in match_columns(table.columns)
        for table in _tables([source], _DATA)
    )


def _tables(sources: list[Source], names: dict[str, str]) -> list[Table]:
    return [
        table for source in sources for table in source.tables if has_names(table.columns, names.values())
    ]


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    if len(sources) == 1:
        others = (path for name in ("data.csv*", "index.csv*") for path in sources[0].path.parent.glob(name))
        sources = [replace(sources[0], path=path, name=str(path)) for path in others] or sources
    indexes, data = _tables(sources, _INDEX), _tables(sources, _DATA)
    if len(indexes) != len(data) or not data:
        raise RipplecastError(
            "snap_needs_both",
            "The SNAP layout needs an index.csv ({index}) for each data.csv ({data}). "
            "Name both files, or their folder.",
            index=list(_INDEX.values()),
            data=list(_DATA.values()),
        )
    for index, table in zip(indexes, data, strict=True):
        yield from _events(_ranges(index, reading), table, reading)


def _ranges(index: Table, reading: Reading) -> pl.DataFrame:
    parts = [batch for batch, _ in fixed_columns([index], _INDEX, {}, reading)]
    if not any(map(len, parts)):
        raise RipplecastError("no_ranges", "{name} holds no range of rows.", name=index.name)
    raw = pl.concat(parts)
    ranges = raw.select(LINE)
    for name, read in (("cascade", _labels), ("day", as_amounts), ("first", as_counts), ("last", as_counts)):
        with reading.placing(raw[LINE], _INDEX[name]):
            ranges = ranges.with_columns(read(raw[name]))
            refuse(
                ranges[name].is_null(), raw[name], Message("tweet_needs_value", "but every tweet needs one")
            )
    ranges = ranges.with_columns(
        pl.col("first", "last").cast(pl.Int64), start=pl.lit(_DAY_0) + as_span(pl.col("day"), DAY)
    )
    ranges = ranges.unique(["cascade", "first", "last"]).sort("first")
    overlaps = ranges.filter((pl.col("first") <= pl.col("last").shift()) | (pl.col("last") < pl.col("first")))
    if len(overlaps):
        place = reading.report.place(overlaps[LINE][0])
        raise RipplecastError(
            "bad_range", "{place}: the range of rows is backwards or overlaps another.", place=place
        )
    # A cascade is its range of rows. The published ids were rounded, so some stand for several.
    label, turn = pl.col("cascade"), pl.int_range(1, pl.len() + 1).over("cascade")
    return ranges.with_columns(pl.when(turn == 1).then(label).otherwise(pl.format("{}#{}", label, turn)))


def _labels(ids: pl.Series) -> pl.Series:
    """Ids as written, but for `1.2e+17`, which is spelled out so that it is not refused as rounded."""
    text = ids.cast(pl.String).str.strip_chars()
    rounded = text.str.contains(r"(?i)^[\d.]+e\+\d\d$").arg_true()
    spelled = pl.Series([f"{Decimal(cell):f}" for cell in text[rounded]], dtype=pl.String)
    return as_ids(text.scatter(rounded, spelled))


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
        if batch.is_empty():
            continue
        row = np.arange(done + 1, done + len(batch) + 1)
        if len(broken):
            row += np.searchsorted(broken, batch[LINE].to_numpy())
        done += len(batch)
        low, high = np.searchsorted(first, row[[0, -1]], side="right")
        sizes = np.diff(np.searchsorted(row, first[low:high]), prepend=0, append=len(row))
        tweet = np.repeat(np.arange(low - 1, high, dtype=np.int32), sizes)
        tweet[row > last[tweet]] = -1
        with reading.placing(batch[LINE], names["time"]):
            delay = as_numbers(batch["time"])
        events = batch.with_columns(
            cascade=at_codes(ranges["cascade"], tweet),
            time=pl.lit(ranges["start"].gather(tweet)) + as_span(pl.lit(delay)),
            action=pl.Series(["share", "post"], dtype=ACTION).gather((row == first[tweet]).view(np.uint8)),
        )
        yield typed(events, reading, names, ready=["cascade"])
    reading.report.count(
        reading.report.skipped,
        Message("range_past_end", "a tweet whose rows run past the end of the data"),
        int((last > done + len(broken)).sum()),
    )
