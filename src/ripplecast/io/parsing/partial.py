"""Complete partial times from a date beside them, a unit in their header, a year, or the time of a crawl."""

import re

import polars as pl

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast._core.messages import Message
from ripplecast.cascades import ACTION
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import words_of
from ripplecast.io.parsing.numbers import as_numbers
from ripplecast.io.parsing.spellings import MONTH
from ripplecast.io.parsing.times import EXCEL_1970, INSTANT, are_serial_days, as_span, as_times, parse_moment
from ripplecast.io.parsing.values import as_text, refuse

UNIT_WORDS = {
    DAY: "days day d 天数 天 日",
    HOUR: "hours hour hrs hr h 小时",
    MINUTE: "minutes minute mins min m 分钟 分",
    1: "seconds second secs sec s 秒",
    1e-3: "milliseconds millis msec ms 毫秒",
}
_UNITS = {word: seconds for seconds, words in UNIT_WORDS.items() for word in words.split()}
_SINCE = re.compile(
    r"\b(delay|relative|rel|elapsed|since|after|offset|lag|latency|age|diff|delta)\b|延迟|距|相对|间隔|发布后"
)
_TIMEDELTA = r"^(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)$"
_AGO = r"^(?:(?<count>\d+) ?(?<unit>[a-z]+|秒|分钟|小时|天) ?(?:前|ago)|刚刚|just now)$"
_DAYS_BACK = {"今天": 0, "today": 0, "昨天": 1, "yesterday": 1, "前天": 2}
_NAMED_DAY = rf"^({'|'.join(_DAYS_BACK)})(?: at|,)? ?(\D*\d.*)$"
YEARLESS = (
    rf"(?i)^\s*(?<day>\d\d?[月/-]\d\d?|{MONTH} \d\d?|\d\d?[ -]{MONTH})"
    r"(?:日 ?|,? (?:at )?|$)(?<clock>\D*\d\d?:.*)?$"
)


def names_age(name: str) -> bool:
    """Whether a header says that its numbers count from the post, as "delay" and "hours" do."""
    words = words_of(name)
    return bool(_SINCE.search(words)) or any(
        len(word) > 1 and _UNITS.get(word, 0) > 1 for word in words.split()
    )


def unit_in(name: str) -> float:
    """The seconds in the unit that a header names, or 1."""
    words = re.sub("小时|分钟|毫秒|天数", r" \g<0> ", words_of(name)).replace("后", " ").split()
    return next((_UNITS[word] for word in words if word in _UNITS), 1)


def with_whole_times(batch: pl.DataFrame, name: str, reading: Reading) -> pl.DataFrame:
    """Untyped rows with the date joined to a time of day, and numbers read as their header `name` says."""
    kind, unit = reading.options.numeric_times, unit_in(name)
    since = kind == "relative" or unit > 1 or names_age(name)
    if "date" in batch.columns:
        batch = with_date(batch, packed=not since)
    time = batch["time"]
    if "post_time" in batch and not (kind or since):
        if "beside posts" not in reading.settled:
            reading.settled["beside posts"] = "excel" if _are_serial_dates(batch.head(100), reading) else None
        if kind := reading.settled["beside posts"]:
            reading.settled["numbers"] = kind
    span = time.head(1).str.extract(_TIMEDELTA, 0) if time.dtype == pl.String else pl.Series()
    if span.count() and (since or "day" in span[0]):
        # As pandas writes a span, "0 days 00:05:00", and Python without the days.
        days, hours, minutes, seconds = time.str.extract_groups(_TIMEDELTA).struct.unnest().cast(pl.Float64)
        time, unit, since = days.fill_null(0) * DAY + hours * HOUR + minutes * MINUTE + seconds, 1, True
    if (
        kind in ("epoch", "excel")
        or time.dtype.is_temporal()
        or not (since or unit < 1 or "post_time" in batch)
    ):
        return batch
    # Larger numbers are dates, such as 1772586000 and 20260304.
    longest = 3e9 if unit > 1 else 3e8 if since or unit < 1 else 1e7
    first = as_numbers(time.head(100)).cast(pl.Float64).abs() * unit
    if 2 * (first < longest).sum() <= time.head(100).count():
        return batch
    age = pl.select(as_span(pl.lit(as_numbers(time)), unit)).to_series()
    batch = batch.with_columns(time=age)
    if since and "action" not in batch.columns:
        # The post is at 0, whether or not it has a row.
        action = pl.when(age.to_physical() == 0).then(None).otherwise(pl.lit("share", ACTION))
        batch = batch.with_columns(implied=action)
    return batch


def _are_serial_dates(rows: pl.DataFrame, reading: Reading) -> bool:
    """Whether the times, taken for a spreadsheet's days, fall in the year after their posts."""
    if rows["time"].dtype.is_temporal() or not are_serial_days(rows["time"]):
        return False
    posted = as_times(rows["post_time"], reading, dated=True).cast(INSTANT).dt.epoch("d") + EXCEL_1970
    return (as_numbers(rows["time"]) - posted).is_between(-1, 366).any()


def with_date(batch: pl.DataFrame, *, packed: bool) -> pl.DataFrame:
    if batch["date"].dtype.is_nested() or batch["time"].dtype in (pl.Datetime, pl.Duration):
        return batch.drop("date")
    # A workbook gives a time of day a date in 1899, and a date the time 00:00.
    time = pl.lit(as_text(batch["time"])).str.replace(r"^1899-12-3\d ", "")
    date = pl.lit(as_text(batch["date"])).str.replace(r"[T ]00:00:00\S*$", "")
    joined = pl.when(time.str.contains(r"^\D{0,3}\d\d?[:：时点]\d")).then(date + " " + time)
    # A time of day may be written 083000 or 0830, and may have lost its leading zeros.
    width = pl.when(time.str.len_bytes().min() == 4, time.str.len_bytes().max() == 4).then(4).otherwise(6)
    digits = time.str.zfill(width).str.pad_end(6, "0")
    clock = digits.str.replace(r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)$", "${1}:${2}:${3}")
    fits = (clock != digits).mean() > 0.9
    wide = (time.str.len_bytes().max() > 4) | (width == 4) | date.str.contains(r"^\d{8}$").all()
    joined = joined.when(fits, wide, packed).then(date + " " + clock)  # type: ignore[assignment]
    return batch.with_columns(time=joined.otherwise(time)).drop("date")


def completed(written: pl.Series, events: pl.DataFrame, reading: Reading) -> pl.Series:
    """The times of typed `events`, with those filled in that are `written` like 5分钟前 or 03月05日 05:11."""
    times = events["time"]
    text = written.set(times.is_not_null(), None).str.strip_chars().str.to_lowercase()
    ago, named, yearless = (text.str.contains(pattern) for pattern in (_AGO, _NAMED_DAY, YEARLESS))
    if not (ago | named | yearless).any():
        return times
    problem = Message("needs_crawl_time", "which depends on the time of the crawl. Give that with {@read_at}")
    if reading.options.read_at is None:
        # A date without a year is the first such date after the post.
        first = pl.coalesce(pl.selectors.by_name("post_time", require_all=False), "time").min()
        anchor = events.select(pl.coalesce(first.over("cascade"), first)).to_series()
        refuse(ago | named | (yearless & anchor.is_null()), written, problem)
    else:
        moment = parse_moment(reading.options.read_at, reading.timezone)
        anchor = pl.repeat(moment, len(times), eager=True).cast(INSTANT)
    local = pl.lit(anchor).dt.convert_time_zone(reading.timezone)

    def read(spelled: pl.Expr) -> pl.Series:
        return as_times(pl.select(spelled).to_series(), reading, dated=True)

    count, unit = text.str.extract_groups(_AGO).struct.unnest()
    seconds = pl.lit(unit.replace_strict(_UNITS, default=None, return_dtype=pl.Float64))
    back = pl.when(ago & count.is_null()).then(0.0).otherwise(pl.lit(count).cast(pl.Float64) * seconds)
    day, clock = text.str.extract_groups(_NAMED_DAY).struct.unnest()
    date = local.dt.date() - pl.duration(days=pl.lit(day.replace_strict(_DAYS_BACK, return_dtype=pl.Int64)))
    step = 1 if reading.options.read_at is None else -1
    near, far = (read(_in_year(text, local.dt.year() + years)) for years in (0, step))
    wrong_side = (near - anchor).to_physical() * step < -DAY * 1e6
    dated = pl.when(wrong_side).then(far).otherwise(near)
    on_day = read(date.cast(pl.String) + " " + pl.lit(clock))
    return pl.select(pl.coalesce(times, pl.lit(anchor) - as_span(back), on_day, dated)).to_series()


def _in_year(text: pl.Series, year: pl.Expr) -> pl.Expr:
    """Yearless dates with the year where their spelling has it: 2026-3月5, 3/5/2026, mar 5 2026."""
    parts = pl.lit(text.str.extract_groups(YEARLESS)).struct
    day, clock = parts["day"], parts["clock"].fill_null("")
    mark = day.str.extract("(/)").fill_null(" ")
    leads = day.str.contains(r"[月-]\d")
    date = pl.when(leads).then(pl.format("{}-{}", year, day)).otherwise(pl.format("{}{}{}", day, mark, year))
    return date + " " + clock
