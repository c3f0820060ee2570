"""Times in any usual spelling, as UTC timestamps or as spans since the post."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

import polars as pl

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option
from ripplecast.io.options import Reading
from ripplecast.io.parsing.numbers import as_numbers
from ripplecast.io.parsing.spellings import date_parts, local_times
from ripplecast.io.parsing.values import BadValue, as_text, beyond_the_calendar, refuse

INSTANT = pl.Datetime("us", "UTC")
SPAN = pl.Duration("us")

_LOCAL = pl.Datetime("us")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z| UTC|([+-]\d\d):?(\d\d)?|)", re.ASCII)
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}", re.ASCII)
_READ_AS_UTC = Message(
    "read_as_utc",
    "Times without an offset were read as UTC. For local times, give {@timezone}, like Asia/Shanghai.",
)
_ROUNDED = Message(
    "rounded_time", "a time that a spreadsheet or a float column has rounded. Export it again as text"
)
_EPOCH_SIZED = 1e9
"""As seconds since 1970 this is 2001; as an age it is 31 years."""
_BEFORE_THE_WEB = 6e8
EXCEL_1970 = 25_569
_EXCEL_DAYS = (36_526, 54_789)  # The years 2000 to 2049.
_LATEST = 7_258_118_400 * MICROSECONDS  # The year 2200.


def as_times(values: pl.Series, reading: Reading, *, dated: bool = False) -> pl.Series:
    """INSTANT values, or SPAN values for numbers that count from the post; null where unreadable.

    `dated` says that numbers cannot be spans.
    """
    dtype = values.dtype
    if isinstance(dtype, pl.Duration):
        return values.cast(SPAN)
    if dtype in (pl.Datetime, pl.Date) and (absurd := beyond_the_calendar(values)).any():
        values = values.set(absurd, None)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        reading.shown_timezone = reading.shown_timezone or dtype.time_zone
        times = values.dt.convert_time_zone("UTC").cast(INSTANT)
    elif dtype in (pl.Datetime, pl.Date):
        times = _localise(values.cast(_LOCAL), values, reading)
    elif dtype.is_numeric():
        if dtype == pl.Float32:
            refuse(values > 2**24, values, _ROUNDED)
        times = _from_numbers(values, reading, dated)
    else:
        times = _from_text(values if dtype == pl.String else as_text(values), reading, dated)
    # Databases use the years 1 and 9999 for a missing time.
    outside = ~times.to_physical().is_between(-_LATEST // 4, _LATEST)
    return times.set(outside, None) if outside.any() else times


def parse_moment(value: str | datetime | date | float, timezone: str = "UTC") -> int:
    """One time in any usual spelling, as microseconds since 1970 UTC. A number is an epoch time."""
    # As text, a datetime keeps any kind of offset.
    written = value.isoformat() if isinstance(value, date) else str(value)
    reading = Reading(timezone=timezone)
    with suppress(BadValue):
        if (moment := as_times(pl.Series([written]), reading, dated=True).to_physical()[0]) is not None:
            return moment
    raise RipplecastError(
        "not_a_moment",
        '"{value}" is not a time, or is ambiguous. Write it like 2026-03-04 09:00 or 2026-03-04T01:00Z.',
        value=str(value),
    )


def _from_text(text: pl.Series, reading: Reading, dated: bool) -> pl.Series:
    if _TWITTER.fullmatch(str(text.drop_nulls().first())):
        times = text.str.to_datetime("%a %b %d %H:%M:%S %z %Y", time_unit="us", strict=False)
    else:
        times = _from_iso(text, reading)
    if times.null_count() == text.null_count():
        return times
    rest = text.set(times.is_not_null(), None) if times.count() else text
    numbers = as_numbers(rest)
    if numbers.count() and numbers.dtype.is_float():
        shortened = rest.str.contains("E+", literal=True) & rest.str.contains(r"^\d[.,]\d{1,5}E\+(09|1\d)$")
        refuse(shortened, rest, _ROUNDED)
    if numbers.count() * 2 > text.count():
        counted = _from_numbers(numbers, reading, dated)
        if counted.dtype == SPAN:
            return counted
        times = times.fill_null(counted)
    elif numbers.count():
        # Among dates, only a number of the size of an epoch time is one.
        times = times.fill_null(_from_epoch(numbers.set(numbers < _BEFORE_THE_WEB, None)))
    rest = rest.set(numbers.is_not_null(), None)
    return times.fill_null(_from_spelling(rest, reading)) if rest.count() else times


def _from_iso(text: pl.Series, reading: Reading) -> pl.Series:
    """The quick way, for the values that are ISO times with the same ending as the first."""
    shape = _ISO.fullmatch(str(text.drop_nulls().first()))
    if shape is None:
        return pl.repeat(None, len(text), dtype=INSTANT, eager=True)
    between, ending, hours, minutes = shape.groups()
    written, pattern = pl.col("text"), f"%Y-%m-%d{between}%H:%M:%S"
    parsed = written.str.head(19).str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    if not (text.str.len_bytes() == 19 + len(ending)).all():
        # Polars is several times slower with a fraction in the pattern.
        fraction = written.str.slice(19).str.strip_suffix(ending)
        parsed += as_span(
            pl.when(fraction == "").then(pl.lit("0")).when(fraction.str.starts_with(".")).then(fraction)
        )
    local = text.to_frame("text").select(pl.when(written.str.ends_with(ending)).then(parsed)).to_series()
    if not ending:
        return _localise(local, text, reading)
    offset = int(hours) * 3600 + int(hours[0] + (minutes or "0")) * 60 if hours else 0
    reading.settled.setdefault("offsets", set()).add(offset)
    return (local.to_physical() - offset * MICROSECONDS).cast(INSTANT)


def as_span(amount: pl.Expr, unit: float | pl.Expr = 1.0) -> pl.Expr:
    """A number of units of so many seconds, perhaps written as text, as a SPAN; null where it is none."""
    seconds = amount.cast(pl.Float64, strict=False) * unit
    return _microseconds(pl.when(seconds.abs() < 4 * _EPOCH_SIZED).then(seconds)).cast(SPAN)


def _microseconds(seconds: pl.Expr) -> pl.Expr:
    return (seconds * MICROSECONDS).round().cast(pl.Int64, strict=False)


def _localise(local: pl.Series, written: pl.Series, reading: Reading) -> pl.Series:
    if reading.timezone == "UTC":
        if reading.options.timezone is None and local.count():
            reading.settled.setdefault("offsets", set()).add(0)
            reading.report.warn(_READ_AS_UTC)
        return local.to_physical().cast(INSTANT)
    choice = reading.options.repeated_hour
    times = local.dt.replace_time_zone(reading.timezone, ambiguous=choice or "null", non_existent="null")  # type: ignore[arg-type]
    if times.null_count() > local.null_count():
        early = local.dt.replace_time_zone(reading.timezone, ambiguous="earliest", non_existent="null")
        refuse(
            times.is_null() & early.is_not_null(),
            written,
            Message(
                "hour_came_twice",
                "which came twice in {zone}, as the clocks went back. Give times with offsets, or choose "
                "{@repeated_hour:earliest} or {@repeated_hour:latest}",
                zone=reading.timezone,
            ),
        )
    return times.dt.convert_time_zone("UTC")


def _from_numbers(values: pl.Series, reading: Reading, dated: bool) -> pl.Series:
    numbers = as_numbers(values)
    if numbers.count() == 0:
        return pl.repeat(None, len(values), dtype=INSTANT, eager=True)
    kind = reading.options.numeric_times or reading.settled.get("numbers")
    if dated:
        kind = _kind_of_dates(numbers, kind)
    elif kind is None:
        kind = reading.settled["numbers"] = _kind_of_numbers(numbers, reading)
    number = pl.lit(numbers).cast(pl.Float64)
    match kind:
        case "relative":
            age = pl.when(number.abs() < _EPOCH_SIZED).then(number)
            return pl.select(_microseconds(age)).to_series().cast(SPAN)
        case "excel":
            # A day's fraction is good to about a microsecond, which would part times that are equal.
            local = pl.select(_microseconds(((number - EXCEL_1970) * DAY).round(3))).to_series()
            return _localise(local.cast(_LOCAL), values, reading)
        case "compact":
            return _from_spelling(numbers.cast(pl.Int64, strict=False).cast(pl.String), reading)
        case "recent epoch":
            # Here a 0 stands for no time, and a short number was cut off.
            return _from_epoch(numbers.set(numbers < _BEFORE_THE_WEB, None))
        case _:
            return _from_epoch(numbers)


def _is_compact(numbers: pl.Series) -> bool:
    """Whether numbers are dates such as 20260304090000, which as epoch times would be absurd."""
    return any(1995 * size <= _middle(numbers) < 2100 * size for size in (1e4, 1e8, 1e10))


def are_serial_days(values: pl.Series) -> bool:
    """Whether all the values could be a spreadsheet's dates, which count days."""
    numbers = as_numbers(values).cast(pl.Float64)
    return numbers.count() > 0 and numbers.is_between(*_EXCEL_DAYS).all()


def _kind_of_dates(numbers: pl.Series, known: str | None) -> str:
    """For numbers that cannot be spans. `known` is the kind of the log's other numbers."""
    if _is_compact(numbers):
        return "compact"
    if _middle(numbers) >= _EPOCH_SIZED:
        return "recent epoch"
    if known == "excel" or (known != "epoch" and are_serial_days(numbers)):
        # As seconds, they would all lie in one morning of 1970.
        return "excel"
    return known if known == "recent epoch" else "epoch"


def _kind_of_numbers(numbers: pl.Series, reading: Reading) -> str:
    middle = _middle(numbers)
    if middle < _EPOCH_SIZED and not (middle > 0 and (numbers == 0).any()):
        numbers = pl.concat(as_numbers(times).cast(pl.Float64) for times in _all_times(numbers, reading))
        middle = _middle(numbers)
    if _is_compact(numbers) and not (middle < _EPOCH_SIZED and (numbers == 0).any()):
        return "compact"
    if middle >= _EPOCH_SIZED:
        return "recent epoch"
    if middle < _BEFORE_THE_WEB and (numbers == 0).any():
        return "relative"
    if are_serial_days(numbers):
        problem = Message(
            "days_or_seconds",
            "which could be a spreadsheet's days or could be seconds. Choose {@numeric_times:excel}, "
            "{@numeric_times:epoch} or {@numeric_times:relative}",
        )
        refuse(numbers.is_not_null(), numbers, problem)
    return "epoch"


def _middle(numbers: pl.Series) -> float:
    return numbers.cast(pl.Float64).quantile(0.5, "higher") or 0.0


def _all_times(these: pl.Series, reading: Reading) -> Iterable[pl.Series]:
    yield these
    if reading.all_times is not None:
        yield from (
            times for times in reading.all_times() if times.dtype.is_numeric() or times.dtype == pl.String
        )


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Each value's unit follows from its own size."""
    size, whole = pl.lit(numbers).cast(pl.Float64), pl.lit(numbers).cast(pl.Int64, strict=False)
    scale = pl.when(size < 1e11).then(1e6).when(size < 1e14).then(1e3).otherwise(1.0)
    scaled = (size * scale).round().cast(pl.Int64, strict=False)
    return pl.select(pl.when(size < 1e17).then(scaled).otherwise(whole // 1000)).to_series().cast(INSTANT)


def _from_spelling(text: pl.Series, reading: Reading) -> pl.Series:
    written = text.unique(maintain_order=True)
    parts = date_parts(written)
    try:
        local, offset = local_times(parts, _date_order(parts, written, reading))
        zoned = _localise(local.set(offset.is_not_null(), None), written, reading)
    except BadValue as error:
        raise BadValue(text.index_of(written[error.row]) or 0, error.message) from None
    reading.settled.setdefault("offsets", set()).update(offset.drop_nulls().unique())
    times = zoned.zip_with(offset.is_null(), (local.to_physical() - offset * MICROSECONDS).cast(INSTANT))
    return times if len(written) == len(text) else text.replace_strict(written, times, return_dtype=INSTANT)


def _date_order(parts: pl.DataFrame, written: pl.Series, reading: Reading) -> str:
    """How to read 04/03/2026: as the user says, or as the only way that fits every date in the log."""
    if order := reading.options.dates or reading.settled.get("dates"):
        return order
    # With dots, the day is first in every country that uses them.
    open_ = ~pl.col("year_first") & ((pl.col("mark") != ".") | (pl.col("b") > 12))
    doubtful = parts.select(open_ & ((pl.col("a") != pl.col("b")) | (pl.col("c") < 100))).to_series()
    if not doubtful.any():
        return "day-first"
    fits = {"day-first", "month-first", "year-first"}
    for times in _all_times(written, reading):
        dates = times.cast(pl.String).str.extract(r"^\s*(\d+[-/.]\d+[-/.]\d+)").unique()
        a, b, c = date_parts(dates).filter(open_, pl.col("a") < 32, pl.col("b") < 32).select("a", "b", "c")
        fits -= {"month-first"} if (a > 12).any() else set()
        fits -= {"day-first", "year-first"} if (b > 12).any() else set()
        fits -= {"year-first"} if (c > 31).any() else set()
    if not fits:
        problem = Message(
            "days_in_both_orders",
            "but some dates have the day first and others the month. Write them all alike, as in 2026-03-04, "
            "or keep those that fit {@dates:day-first} or {@dates:month-first}",
        )
        refuse(doubtful, written, problem)
    if len(fits) > 1:
        problem = Message(
            "day_or_month",
            "which is ambiguous: the dates do not show whether the day or the month comes first. "
            "Choose from {options}",
            options=[Option("dates", order) for order in sorted(fits)],
        )
        refuse(doubtful, written, problem)
    reading.settled["dates"] = fits.pop()
    return reading.settled["dates"]
