"""Turn what a feed sends into checked rows for a store, by the path that reads files."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import LABELS
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import VAGUE_PARENT_NAMES, is_among
from ripplecast.io.parsing.events import type_of
from ripplecast.io.read import side_tables, typed_batches
from ripplecast.io.report import LINE
from ripplecast.live.feeds.repeats import RECENT_ROWS, compared
from ripplecast.store.catalogue import EVENTS, POSTS
from ripplecast.store.erasure import deleting
from ripplecast.store.writer import BatchPart, Receipt, Statement, Store

MOST_BYTES = 32_000_000
MOST_ROWS = 1_000_000
CLOCK_SKEW = HOUR
"""How far ahead of this machine's clock an event may be dated."""

_EMPTY = re.compile(rb"\s*+(\[\s*+\]\s*+)?")
_OLDEST = 315_532_800 * MICROSECONDS


@dataclass(frozen=True)
class Batch:
    """What one request or message holds."""

    events: pl.DataFrame
    posts: Sequence[pl.DataFrame] = ()
    also: Sequence[Statement] = ()
    """What to store in the same transaction."""
    reading: Reading = field(default_factory=Reading)

    def parts(self, key: str | None = None, digest: str = "") -> list[BatchPart]:
        return [
            BatchPart(self.events, EVENTS, key, digest),
            *(BatchPart(table, POSTS, key and f"{key}\n{k}", digest) for k, table in enumerate(self.posts)),
        ]

    @contextmanager
    def compared(self, store: Store, end: int | None = None) -> Iterator[tuple[list[BatchPart], Receipt]]:
        """The parts without the rows that the store holds up to the number `end`, and a receipt for those."""
        pieces = [lambda: self.events] if len(self.events) else []
        with compared(store, pieces, self.reading.options.overlap, end=end, most_rows=RECENT_ROWS) as found:
            events = next(found.new_rows(), self.events)
            yield replace(self, events=events).parts(), Receipt(0, found.repeated)


def parse_events(body: bytes, zone: str, **options: Any) -> Batch:
    """Bytes in any format and layout, with the options of `read`. By default one bad row refuses them all.

    `zone` is that of times without an offset, in a layout that has no zone of its own.
    """
    try:
        return _parse_events(body, zone, options)
    except RipplecastError as error:
        # A batch is often too short to show what its counts are. Unless some fall, they are totals.
        if error.message.code != "totals_or_increases" or error.message.values["falls"]:
            raise
    return _parse_events(body, zone, options | {"counts": "total"})


def _parse_events(body: bytes, zone: str, options: dict[str, Any]) -> Batch:
    sides = {name: options.get(name) for name in ("users", "posts")}
    options = {name: value for name, value in options.items() if name not in sides}
    reading = reading_in(zone, {"strict": True, "numeric_times": "epoch", "read_at": time.time()} | options)
    pieces = []
    for events in typed_batches(body, reading, **sides) if not _EMPTY.fullmatch(body) else ():
        pieces.append(storable(events, reading))
        _check_length(sum(map(len, pieces)))
    events = pl.concat([pl.DataFrame(), *pieces], how="diagonal").drop(LINE, strict=False)
    posts = [storable_posts(table) for table in reading.posts]
    return Batch(with_profiles(events, profiles_of(reading)), posts, statements_of(reading), reading)


def parse_posts(body: bytes, zone: str, **options: Any) -> pl.DataFrame:
    """As `parse_events`, for a table of posts."""
    if _EMPTY.fullmatch(body):
        return pl.DataFrame()
    reading = reading_in(zone, {"strict": True, "numeric_times": "epoch"} | options)
    posts = pl.concat(side_tables(body, "cascade", reading), how="diagonal_relaxed")
    _check_length(len(posts))
    return storable_posts(posts)


def reading_in(zone: str, options: dict[str, Any]) -> Reading:
    reading = Reading.of(**options)
    reading.default_timezone, reading.timezone = zone, reading.options.timezone or zone
    return reading


def statements_of(reading: Reading) -> list[Statement]:
    """The deletions, and the name of a column such as "source" while all parents have come from one.

    Only the whole store can show whether that column names users, so reading it decides.
    """
    statements = deleting(reading.deleted)
    if name := reading.report.columns.get("parent"):
        vague = is_among(name, VAGUE_PARENT_NAMES) and name not in (reading.options.columns or {}).values()
        verb = "INSERT OR IGNORE" if vague else "REPLACE"
        statements.append(
            (f"{verb} INTO settings VALUES ('parent column', ?)", [name if vague else "parent"])
        )
    return statements


def _check_length(rows: int) -> None:
    if rows > MOST_ROWS:
        raise RipplecastError(
            "batch_too_long", "The batch has over {most} rows. Send it in parts.", most=MOST_ROWS
        )


def storable(events: pl.DataFrame, reading: Reading, ingested_at: float | None = None) -> pl.DataFrame:
    """Typed events without those dated before 1980 or in the future, which are set aside."""
    if isinstance(events["time"].dtype, pl.Duration):
        raise RipplecastError(
            "store_needs_dates", "These times count from each post, but a store needs dates. Give timestamps."
        )
    now = round((time.time() if ingested_at is None else ingested_at) * MICROSECONDS)
    events, latest = _read_by_now(_normalised(events), reading.timezone, now), now + CLOCK_SKEW * MICROSECONDS
    for name in (name for name in ("time", "post_time") if name in events):
        times = events[name].to_physical()
        if not (wrong := ((times > latest) | (times < _OLDEST)).fill_null(False)).any():
            continue
        found = events.filter(wrong)
        values = {"column": name, "time": found[name].dt.to_string("%F %R UTC")[0]}
        if found[name].to_physical()[0] > latest:
            detail = Message(
                "time_in_future",
                '"{column}" is {time}, which is in the future. Check the sender\'s clock and time zone',
                **values,
            )
        else:
            detail = Message(
                "time_before_1980",
                '"{column}" is {time}, which is before 1980. Give a date or an epoch time',
                **values,
            )
        lines = found[LINE] if LINE in found else pl.repeat(0, len(found), eager=True)
        reading.set_aside(Message("impossible_time", "a time in the future or before 1980"), lines, detail)
        events = events.filter(~wrong)
    return events


def _read_by_now(events: pl.DataFrame, zone: str, now: int) -> pl.DataFrame:
    """A bare date means the end of its day, but a total with today's date was read by now."""
    if "action" not in events or events["time"].to_physical().le(now).all():
        return events
    time, increase = pl.col("time"), pl.col("increase") if "increase" in events else pl.lit(False)
    ends_day = (time + pl.duration(seconds=1)).dt.convert_time_zone(zone).dt.to_string("%R") == "00:00"
    today = ends_day & time.to_physical().is_between(now, now + (DAY + HOUR) * MICROSECONDS)
    total = (pl.col("action") == "reading") & ~increase.fill_null(False)
    return events.with_columns(
        time=pl.when(today & total).then(pl.lit(now).cast(type_of("time"))).otherwise(time)
    )


def storable_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """A typed table of posts with one row for each, settled as reading a file settles it."""
    return _normalised(posts).group_by("cascade").max().sort("cascade")


def profiles_of(reading: Reading) -> pl.DataFrame | None:
    """What the tables of users say, a row for each user."""
    if not reading.users:
        return None
    settled = pl.concat([table.group_by("user").max() for table in reading.users], how="diagonal_relaxed")
    known = pl.selectors.by_name("user", "degree", *LABELS, require_all=False)
    return settled.select(known).group_by("user").last(ignore_nulls=True)


def with_profiles(events: pl.DataFrame, profiles: pl.DataFrame | None) -> pl.DataFrame:
    """A store has no table of users: each event keeps its user's degree and profile as they were."""
    if profiles is None or "user" not in events:
        return events
    joined = events.select("user").join(profiles, on="user", how="left", maintain_order="left").drop("user")
    return events.with_columns(
        events[column.name].fill_null(column) if column.name in events else column for column in joined
    )


def _normalised(table: pl.DataFrame) -> pl.DataFrame:
    """Without empty columns, and with one type for each name, whatever other batches hold."""
    return pl.DataFrame(
        column if column.name == LINE else column.cast(type_of(column.name))
        for column in table
        if column.name in ("cascade", "time") or (column.count() and not column.dtype.is_nested())
    )
