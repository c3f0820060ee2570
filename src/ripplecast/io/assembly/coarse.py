"""Notice events that are timed only to the hour or the day, and date each at the end of its interval."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import POST, READING
from ripplecast.io.assembly.rows import Rows
from ripplecast.io.report import ReadReport

_FEWEST_EVENTS = 10
_FIRST_LOOK = 1_000
_ROUNDED_DOWN = 0.1
"""Times were rounded down if the events up to the post's own time are this part of the next interval's."""


class Resolution(NamedTuple):
    step: float = 0.0
    """The interval in seconds, or 0 for exact times."""
    rounded_down: bool = False
    """Whether times mark the start of their interval."""

    @classmethod
    def found_in(cls, report: ReadReport) -> "Resolution":
        found = (each.values for each in report.warnings if each.code == "coarse_times")
        return next((cls(values["step"], values["rounded_down"]) for values in found), cls())


def move_to_interval_ends(
    rows: Rows, cascade: NDArray[np.int32], start: NDArray[np.int64], step: float
) -> None:
    """Rows at their post's own time stay for now, since one of them may be the post."""
    later = (rows.action != POST) & (rows.action != READING) & (rows.time != start[cascade])
    rows.time[later] += round(step * MICROSECONDS)


def find_resolution(
    rows: Rows, cascade: NDArray[np.int32], start: NDArray[np.int64], timezone: str, report: ReadReport
) -> Resolution:
    """The intervals to which events are timed. They follow the clock, or count from each post."""
    for part in (slice(_FIRST_LOOK), slice(None)):
        age = rows.time[part] - start[cascade[part]]
        is_event = (rows.action[part] != POST) & (rows.action[part] != READING)
        later = is_event & (age != 0)
        step = _common_step(rows.time[part][later], age[later], timezone)
        if 0 < step < HOUR * MICROSECONDS:
            return Resolution()
    pairs = pl.DataFrame({"cascade": cascade[is_event], "age": age[is_event]})
    # A few events on whole hours, with no two at once, are as likely to be exact.
    if not step or len(pairs) < _FEWEST_EVENTS or pairs.n_unique() == len(pairs):
        return Resolution()
    early = np.count_nonzero((age > -step) & (age <= 0) & (rows.action != READING)) - len(start)
    rounded_down = early > _ROUNDED_DOWN * np.count_nonzero(later & (age > 0) & (age <= step))
    report.warn(
        Message(
            "coarse_times",
            "The events are timed only to {step:duration}, so they count as totals that were read at the "
            "end of each such interval.",
            step=step / MICROSECONDS,
            rounded_down=bool(rounded_down),
        )
    )
    return Resolution(step / MICROSECONDS, bool(rounded_down))


def _common_step(time: NDArray[np.int64], age: NDArray[np.int64], timezone: str) -> int:
    """The longest part of a day, in microseconds, that divides every age or every time on the local clock."""
    if not len(time):
        return 0
    local = pl.Series(time).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)
    clock = local.dt.replace_time_zone(None).to_physical().to_numpy()
    day = int(DAY * MICROSECONDS)
    return max(int(np.gcd.reduce(values, initial=day)) for values in (age, clock))
