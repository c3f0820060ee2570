"""Durations such as `10m`, as users write and read them."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from numbers import Real

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Wording

MINUTE, HOUR, DAY, WEEK = 60.0, 3_600.0, 86_400.0, 604_800.0
MICROSECONDS = 1_000_000

Duration = str | float | timedelta

_LONGEST = 36_500 * DAY
_UNITS = {
    word: length
    for length, words in {
        1.0: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
    }.items()
    for word in words.split()
}
_PART = re.compile(r"\s*(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+|$)\s*")


def seconds(duration: Duration) -> float:
    """The seconds in `600s`, `10m`, `1h30m`, `7d`, a timedelta, or a bare number of seconds."""
    if isinstance(duration, timedelta):
        length = duration.total_seconds()
    elif isinstance(duration, Real):
        length = float(duration)
    else:
        length = _parse(str(duration).lower())
    if not 0 <= length <= _LONGEST:
        raise RipplecastError(
            "not_a_duration",
            '"{duration}" is not a duration from 0 to 100 years. Write it like 600s, 10m, 1h or 7d.',
            duration=str(duration),
        )
    return length


def _parse(text: str) -> float:
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text):
        return math.nan
    # A bare number is seconds only when it stands alone: "1h30" could mean minutes.
    units = _UNITS | {"": 1.0} if len(parts) == 1 else _UNITS
    return sum(float(number) * units.get(unit, math.nan) for number, unit in parts)


def each_in_seconds(durations: Duration | Iterable[Duration]) -> list[float]:
    """The distinct lengths in `"10m,1h"`, in a list, or in one duration, shortest first."""
    if isinstance(durations, str):
        durations = durations.split(",")
    elif not isinstance(durations, Iterable):
        durations = [durations]
    return sorted({seconds(duration) for duration in durations})


def format_duration(length: float) -> str:
    """A length in seconds for reading, in its two largest units: `10m`, `1h30m`, `7d`."""
    return Wording().format_field(length, "duration")
