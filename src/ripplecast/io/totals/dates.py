"""When counters were read: by a file's name, and at the end of a bare date."""

import re
from datetime import date
from pathlib import PurePath

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.options import Reading
from ripplecast.io.parsing.times import as_times, parse_moment
from ripplecast.io.parsing.values import BadValue

_MONTH, _DAY = "(?:1[0-2]|0?[1-9])", "(?:3[01]|[12][0-9]|0?[1-9])"
_DATE = re.compile(
    rf"(?<![0-9])(?:(?P<epoch>1[3-9][0-9]{{8}}(?:[0-9]{{3}})?)"
    rf"|(?P<date>20[0-9]{{2}}(?:[-_./年]{_MONTH}[-_./月]{_DAY}日?|(?:1[0-2]|0[1-9])(?:3[01]|[12][0-9]|0[1-9]))"
    rf"|{_DAY}[-_./]{_DAY}[-_./]20[0-9]{{2}})"
    r"(?:(?:[T _-]?| at )(?!20[0-9]{2}[-_./年0-9][0-9][-_./月0-9][-_./0-9])(?P<hour>[01][0-9]|2[0-3])"
    r"(?:[-_.:h时点]?(?P<minute>[0-5][0-9])(?:[-_.:分]?(?P<second>[0-5][0-9]))?|(?![0-9]))"
    r"(?:\.[0-9]{3})?(?P<zone>Z|\+[0-9]{2}:?[0-9]{2})?)?)(?![0-9])"
)
_CLOCK = r"[0-9][:时点]|[0-9][Tt _][0-9]{4,6}([^0-9]|$).*|^\s*[0-9]{9,}"


def dates_in(text: str) -> list[str]:
    """Each date in a name, perhaps with a time, in a spelling that `as_times` reads."""
    dates = []
    for found in _DATE.finditer(text):
        written = found["epoch"] or found["date"].replace("_", "-")
        if found["hour"]:
            written += (
                f" {found['hour']}:{found['minute'] or '00'}:{found['second'] or '00'}{found['zone'] or ''}"
            )
        dates.append(written)
    return dates


def dates_of_file(name: str, since: date | None = None) -> list[str]:
    """The dates in a file's name or, failing that, in the name of the folder or archive that holds it.

    One without a year, such as 3月4日, is the first such day from `since` on.
    """
    *_, folder, file = ("", "", *PurePath(name).parts)
    if since and not dates_in(file) and (found := re.search(rf"(?<![0-9年])({_MONTH})月({_DAY})日", file)):
        year = since.year + ((int(found[1]), int(found[2])) < (since.month, since.day))
        file = file.replace(found[0], f" {year}年{found[0]}")
    return dates_in(file) or dates_in(folder)


def moment_of(written: str, file: str, reading: Reading) -> int:
    """A time from a file's name in microseconds, by the same order of day and month as its rows."""
    try:
        moment = as_times(pl.Series([written]), reading, dated=True).to_physical()[0]
    except BadValue as error:
        raise RipplecastError(
            "date_in_name", "The name of {file} {problem}.", file=file, problem=error.message
        ) from None
    return parse_moment(written) if moment is None else moment


def is_bare(written: pl.Series) -> pl.Series:
    """Which of these times are written as a date alone."""
    if written.dtype == pl.String:
        return written.is_not_null() & ~written.str.contains(_CLOCK) | written.str.contains(
            r"^\D*\d\d?\D+\d{4}\s*$"
        )
    if written.dtype.is_numeric():
        return written.abs() < 1e8
    return pl.repeat(written.dtype == pl.Date, len(written), eager=True)


def is_midnight(times: pl.Series, timezone: str) -> pl.Series:
    return times.dt.convert_time_zone(timezone).dt.time().to_physical() == 0


def end_of_day(times: pl.Series, bare: pl.Series | bool, timezone: str) -> pl.Series:
    """The times, with each bare date moved from the start of its day to the end."""
    following = times.dt.convert_time_zone(timezone).dt.offset_by("1d").dt.convert_time_zone("UTC")
    return following.zip_with((is_midnight(times, timezone) & bare).fill_null(False), times)
