"""The dates in file names, titles and headers, the years that they lack, and the end of a bare date."""

import re
from dataclasses import replace
from datetime import date, timedelta
from pathlib import PurePath

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.partial import YEARLESS, completed
from ripplecast.io.parsing.spellings import MONTHS, SHORT_MONTHS
from ripplecast.io.parsing.times import as_times, parse_moment
from ripplecast.io.parsing.values import BadValue

TIME_OF_DAY = r"^(1899-\S+ )?\d\d?:"

_MONTH, _DAY = "(?:1[0-2]|0?[1-9])", "(?:3[01]|[12][0-9]|0?[1-9])"
_DATE = re.compile(
    rf"(?<![0-9])(?:(?P<epoch>1[3-9][0-9]{{8}}(?:[0-9]{{3}})?)"
    rf"|(?P<date>20[0-9]{{2}}(?:[-_./年]{_MONTH}[-_./月]{_DAY}日?|(?:1[0-2]|0[1-9])(?:3[01]|[12][0-9]|0[1-9]))"
    rf"|{_DAY}[-_./]{_DAY}[-_./]20[0-9]{{2}})"
    r"(?:(?:[T _-]?| at )(?!20[0-9]{2}[-_./年0-9][0-9][-_./月0-9][-_./0-9])"
    r"(?P<hour>[01][0-9]|2[0-3]|(?<= )[0-9](?=[.:][0-5][0-9]))"
    r"(?:[-_.:h时点]?(?P<minute>[0-5][0-9])(?:[-_.:分]?(?P<second>[0-5][0-9]))?|(?![0-9]))"
    r"(?:\.[0-9]{3})?(?P<half>\s?[AaPp][Mm]\b)?(?P<zone>Z|\+[0-9]{2}:?[0-9]{2})?)?)(?![0-9])"
)
_NAMED_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + "|sept"
_WORDED_DATE = re.compile(
    rf"(?:(?<![0-9])(?P<before>{_DAY})[-_ .]*)?(?<![a-z])(?P<month>{_NAMED_MONTH})(?![a-z])"
    rf"(?:[-_ .]*(?P<after>{_DAY})(?![0-9])(?:st|nd|rd|th)?)?(?:[-_ .,]*(?P<year>20[0-9]{{2}})(?![0-9]))?",
    re.IGNORECASE,
)
_DAY_IN_NAME = re.compile(
    rf"(?<![0-9年])(?:({_DAY})[-_.月]({_DAY})[日号]?|(?:2[0-9])?([01][0-9])([0-3][0-9]))(?![0-9])"
)
_DAY_ALONE = rf"(?:{_NAMED_MONTH})\.? {_DAY}|{_DAY}[ -](?:{_NAMED_MONTH})|{_DAY}/{_DAY}|{_MONTH}月{_DAY}日"
WRITTEN_DAY = re.compile(
    r"(?:\d{4}[-_./年 ]\d\d?[-_./月 ]\d\d?日?|\d\d?[-./]\d\d?[-./]\d{2,4}|20\d{6}"
    rf"|[a-z]{{3,9}}\.? \d\d?,? \d{{4}}|\d\d?[ -][a-z]{{3,9}}[ -]\d{{2,4}}(?![\d:])"
    rf"|(?<![a-z\d])(?:{_DAY_ALONE})(?![a-z\d]))"
    r"(?:[T ]\d\d?:[\d:+Z-]+)?",
    re.IGNORECASE,
)
"""A date as it stands in a cell or a header, where it may lack its year."""
_DAYS_AFTER_A_POST = 21
_TEN_MONTHS = timedelta(305)
_MADE = "导出|生成|export|generated|download"
_EXPORTED = re.compile(f"(?i)(?:{_MADE}|截至|截止|as of|end date).*")
_CLOCK = r"[0-9][:时点]|[0-9][Tt _][0-9]{4,6}([^0-9]|$).*|^\s*[0-9]{9,}"


def dates_in(text: str) -> list[str]:
    """Each date in a name, perhaps with a time, in a spelling that `as_times` reads."""
    dates = []
    for found in _DATE.finditer(_WORDED_DATE.sub(_in_digits, text)):
        written = found["epoch"] or found["date"].replace("_", "-")
        if found["hour"]:
            written += f" {found['hour']}:{found['minute'] or '00'}:{found['second'] or '00'}"
            written += f" {found['half'].strip()}" if found["half"] else found["zone"] or ""
        dates.append(written)
    return dates


def days_in(text: str) -> list[str]:
    """Each date in a cell or a header. Midnight is how a workbook shows a bare date."""
    found = (re.sub(r"^(\d+) (\d+) ", r"\1-\2-", day) for day in WRITTEN_DAY.findall(text))
    return [[*dates_in(day), day][0].removesuffix(" 00:00:00") for day in found]


def days_above(table: Table) -> list[str]:
    """The dates above a header, but for one among several that says when the file was exported."""
    stamp = days_in(found[0])[:1] if (found := re.search(f"(?i)({_MADE}).*", table.caption)) else []
    days = days_in(table.caption)
    for day in stamp if len(days) > 1 else ():
        days.remove(day)
    return days


def _in_digits(found: re.Match[str]) -> str:
    month = SHORT_MONTHS.index(found["month"][:3].lower()) + 1
    day = found["after"] or found["before"]
    if day and found["year"]:
        return f" {found['year']}-{month:02}-{int(day):02}"
    # In "13 Mar 26", either number could be the day.
    return f" {month}月{day}日" if day and not (found["after"] and found["before"]) else found[0]


def dates_of(table: Table, latest_post: date | None = None) -> list[str]:
    """The dates in a table's name or else its folder's, unless a title row tells better when it was made."""
    *folders, file = ("", *PurePath(table.name).parts)
    file = _WORDED_DATE.sub(_in_digits, file)
    if latest_post and not dates_in(file):
        file = _DAY_IN_NAME.sub(lambda found: _with_year(found, latest_post), file)
    named = (
        dates_in(file) or dates_in(folders[-1]) or dates_in("/".join(folders[-3:]) * folders[-1].isdigit())
    )
    stated = dates_in(found[0]) if (found := _EXPORTED.search(table.caption)) else []
    timed = [written for written in stated if ":" in written]
    if timed and not (named and (":" in named[-1] or _digits(named[-1]) != _digits(timed[0].split()[0]))):
        return timed[:1]
    return named or (stated if len(stated) == 1 else [])


def may_be_dated(table: Table) -> bool:
    return bool(
        dates_of(table) or _DAY_IN_NAME.search(_WORDED_DATE.sub(_in_digits, PurePath(table.name).name))
    )


def _digits(day: str) -> str:
    return "".join(part.zfill(2) for part in re.findall("[0-9]+", day))


def _with_year(found: re.Match[str], latest_post: date) -> str:
    """3月4日 is the first such day from the latest post on. 3.4 and 0304 must come soon after it."""
    first, second = (int(part) for part in found.groups() if part)
    certain = "月" in found[0]
    meant = {(first, second)} if certain else {(first, second), (second, first)}
    days = (latest_post + timedelta(days) for days in range(-1, 365 if certain else _DAYS_AFTER_A_POST))
    return next((f" {day}" for day in days if (day.month, day.day) in meant), found[0])


def moment_of(written: str, file: str, reading: Reading) -> int:
    """A time from a file's name in microseconds, by the same order of day and month as its rows."""
    try:
        moment = as_times(pl.Series([written]), reading, dated=True).to_physical()[0]
    except BadValue as error:
        raise RipplecastError(
            "date_in_name", "The name of {file} {problem}.", file=file, problem=error.message
        ) from None
    return parse_moment(written) if moment is None else moment


def lacks_years(written: pl.Series) -> bool:
    return written.dtype == pl.String and 2 * written.str.contains(YEARLESS).sum() > written.count()


def last_day(written: pl.Series, near: date, reading: Reading) -> date | None:
    """The last of the days that lack a year: that before their widest gap, from two months before `near`."""
    days = as_of(written, near + _TEN_MONTHS, reading).dt.date().drop_nulls().unique().sort().to_list()
    gaps = [(after - day).days % 365 for day, after in zip(days, days[1:] + days[:1], strict=True)]
    return days[gaps.index(max(gaps))] if days else None


def as_of(written: pl.Series, moment: date | None, reading: Reading) -> pl.Series:
    """Times in the local zone, with those such as "3 hours ago" or "Mar 4" counted back from `moment`."""
    times = pl.DataFrame({"cascade": "", "time": as_times(written, reading, dated=True)})
    anchored = replace(reading, options=replace(reading.options, read_at=moment))
    return completed(written, times, anchored).dt.convert_time_zone(reading.timezone).alias(written.name)


def is_bare(written: pl.Series) -> pl.Series:
    """Which of these times are written as a date alone."""
    if written.dtype == pl.String:
        return ~written.str.contains(_CLOCK) | written.str.contains(r"^\D*\d\d?\D+\d{4}\s*$")
    if written.dtype.is_numeric():
        return written.abs() < 1e8
    return pl.repeat(written.dtype == pl.Date, len(written), eager=True)


def is_midnight(times: pl.Series, timezone: str) -> pl.Series:
    return times.dt.convert_time_zone(timezone).dt.time().to_physical() == 0


def end_of_day(times: pl.Series, bare: pl.Series | bool, timezone: str) -> pl.Series:
    """The times, with each bare date moved from the start of its day to the end."""
    following = times.dt.convert_time_zone(timezone).dt.offset_by("1d").dt.convert_time_zone("UTC")
    return following.zip_with((is_midnight(times, timezone) & bare).fill_null(False), times)
