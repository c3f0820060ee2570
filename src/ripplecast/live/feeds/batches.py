"""Turn what a feed sends into checked rows for a store. One bad row refuses its batch."""

import json
import re
import time
from io import BytesIO

import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast.io.assembly.events import EVENT_SCHEMA, events_of, side_of
from ripplecast.io.formats.tables import memory_table
from ripplecast.io.options import Reading, ReadOptions
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.parsing.values import shorten
from ripplecast.io.report import LINE
from ripplecast.store.catalogue import EVENTS

MOST_BYTES = 32_000_000
MOST_ROWS = 1_000_000
CLOCK_SKEW = HOUR
"""How far ahead of this machine's clock an event may be dated."""

_OLDEST = 315_532_800 * MICROSECONDS
_MOST_FIELDS = 100
_ARROW_FILE, _ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"


class TooLargeError(RipplecastError):
    """A batch is past a limit, and should be sent in parts."""


def parse(body: bytes, timezone: str, kind: str = EVENTS, **options: object) -> pl.DataFrame:
    """A JSON array, JSON Lines or Arrow as typed events or posts. The options are ReadOptions."""
    table = decode(body)
    if len(table) > MOST_ROWS:
        raise TooLargeError(
            "batch_too_long",
            "The batch has {rows} rows. Send at most {most} at a time.",
            rows=len(table),
            most=MOST_ROWS,
        )
    if not len(table):
        return table
    reading = Reading(
        ReadOptions(**{"numeric_times": "epoch", **options, "strict": True}),  # type: ignore[arg-type]
        timezone=timezone,
    )
    source = memory_table(table, reading.report)
    if kind != EVENTS:
        return storable_posts(side_of(source, "cascade", reading))
    parts = [storable(events, reading) for events in events_of([source], reading)]
    return pl.concat(parts, how="diagonal") if parts else pl.DataFrame()


def decode(body: bytes) -> pl.DataFrame:
    """The untyped table in a batch, whose format is told by how it begins."""
    if body.startswith((_ARROW_FILE, _ARROW_STREAM)):
        return _from_arrow(body)
    text = body.removeprefix(b"\xef\xbb\xbf").strip()
    if not text or re.fullmatch(rb"\[\s*\]", text):
        return pl.DataFrame()
    if not text.startswith((b"[", b"{")):
        raise RipplecastError("The batch is not a JSON array, JSON Lines or Arrow.")
    try:
        records = _records(text)
    except (UnicodeError, RecursionError) as error:
        raise RipplecastError(f"The batch is not sound JSON: {error}.") from None
    if len(records) == 1:
        _refuse_wrapping(records[0])
    names = set().union(*records)
    if len(names) > _MOST_FIELDS:
        raise RipplecastError(f"The batch has over {_MOST_FIELDS} fields. Give one JSON object per event.")
    return pl.DataFrame([_column(name, [record.get(name) for record in records]) for name in sorted(names)])


def _records(text: bytes) -> list[dict[str, object]]:
    # Numbers stay as they were written, so that no long id is rounded.
    load = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
    ).decode
    document = text.decode()
    lines = [] if document[0] == "[" else [line for line in document.split("\n") if line.strip()]
    try:
        records = load(f"[{','.join(lines)}]" if len(lines) > 1 and lines[0].strip() != "{" else document)
    except json.JSONDecodeError as error:
        for row, line in enumerate(lines, 1):
            try:
                load(line)
            except json.JSONDecodeError as fault:
                raise RipplecastError(f"row {row}: it is not sound JSON: {fault.msg}.") from None
        raise RipplecastError(f"The batch is not sound JSON: {error}.") from None
    records = records if isinstance(records, list) else [records]
    if set(map(type, records)) != {dict}:
        row = next(row for row, record in enumerate(records, 1) if not isinstance(record, dict))
        raise RipplecastError(f"row {row}: it is not a JSON object.")
    if not all(records):
        raise RipplecastError(f"row {records.index({}) + 1}: it is empty.")
    return records


def _refuse_wrapping(record: dict[str, object]) -> None:
    """Name the mistake where a batch's only object holds a whole table."""
    if len(record) > 1 and all(isinstance(value, list | dict) for value in record.values()):
        raise RipplecastError(
            "The batch is one object that holds a whole table. Send an array with an object for each row. "
            'From pandas, that is to_json(orient="records").'
        )
    for name, value in record.items():
        rows = isinstance(value, list) and value and isinstance(value[0], dict)
        if rows and "cascade" not in match_columns(list(record)):
            raise RipplecastError(f'The rows are wrapped in "{shorten(name)}". Send that array by itself.')


def _column(name: str, values: list[object]) -> pl.Series:
    if set(map(type, values)) - {str, type(None)}:
        nested = next((row for row, value in enumerate(values, 1) if isinstance(value, list | dict)), None)
        if nested and name in EVENT_SCHEMA:
            raise RipplecastError(f'row {nested}: "{name}" holds a list or an object. Give a plain value.')
        values = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    try:
        return pl.Series(name, values, pl.String)
    except (UnicodeError, TypeError):
        raise RipplecastError(f"The field {name!a} holds text that is not Unicode.") from None


def _from_arrow(body: bytes) -> pl.DataFrame:
    import pyarrow as pa

    try:
        table = (pa.ipc.open_file if body.startswith(_ARROW_FILE) else pa.ipc.open_stream)(
            BytesIO(body)
        ).read_all()
        table.validate(full=True)
        return pl.DataFrame(table)
    except (pa.ArrowException, OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise RipplecastError(f"The batch is not sound Arrow: {error}") from None


def storable(events: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Typed events without those dated where no feed's events can be."""
    if isinstance(events["time"].dtype, pl.Duration):
        raise RipplecastError(
            "store_needs_dates", "These times count from each post, but a store needs dates. Give timestamps."
        )
    latest = round((time.time() + CLOCK_SKEW) * MICROSECONDS)
    for name in {"time", "post_time"} & set(events.columns):
        for wrong, reason, advice in (
            (pl.col(name).to_physical() > latest, "in the future", "Check the sender's clock and time zone"),
            (pl.col(name).to_physical() < _OLDEST, "before 1980", "Give a date or an epoch time"),
        ):
            if len(found := events.filter(wrong)):
                detail = (
                    f'"{name}" is {found[name].dt.to_string("%F %R UTC")[0]}, which is {reason}. {advice}'
                )
                lines = found[LINE] if LINE in found else pl.repeat(0, len(found), eager=True)
                reading.set_aside(f"a time {reason}", lines, detail)
                events = events.filter(~wrong.fill_null(False))
    return _plain(events.drop(LINE, strict=False))


def storable_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """A typed table of posts with one row for each, settled as reading a file settles it."""
    return _plain(posts).group_by("cascade").max().sort("cascade")


def _plain(table: pl.DataFrame) -> pl.DataFrame:
    """Without empty columns, and with one type for each name, whatever other batches hold."""
    return pl.DataFrame(
        column.cast(EVENT_SCHEMA.get(column.name, pl.String))
        for column in table
        if column.name in ("cascade", "time") or (column.count() and not column.dtype.is_nested())
    )
