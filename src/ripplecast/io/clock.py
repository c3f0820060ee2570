"""The moment up to which a log is complete."""

import re
from datetime import date

import numpy as np

from ripplecast._core.durations import MICROSECONDS, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.io.parsing.times import parse_moment

Now = date | str | float | None

_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")


def resolve_now(log: Cascades, now: Now) -> int:
    """The moment up to which the log is complete, on the scale of `log.start`; by default its last event
    that is no stray.
    """
    if now is None:
        return min(log.end, log.clock.last) if log.clock else log.end
    if log.dated:
        return parse_moment(with_day(now, log, resolve_now(log, None)), log.timezone)
    try:
        return round(seconds(str(now)) * MICROSECONDS)
    except RipplecastError:
        raise RipplecastError(
            "now_is_an_age",
            'This log counts time from each post and has no dates, so {@now} is an age like 1h, not "{now}".',
            now=str(now),
        ) from None


def with_day(now: date | str | float, log: Cascades, end: int) -> date | str | float:
    """A bare time of day, such as 09:00, put on the day of `end` in a dated log's zone."""
    if isinstance(now, str) and _TIME_OF_DAY.match(now):
        return f"{log.as_times(np.array([end]))[0]:%Y-%m-%d} {now.strip()}"
    return now


def complete_until(log: Cascades, now: Now) -> int:
    """As `resolve_now`, but a log without dates has no clock to stop, so by default its posts have ended."""
    return resolve_now(log, now) if log.dated or now is not None else 2**62
