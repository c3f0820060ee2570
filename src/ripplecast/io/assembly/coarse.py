"""Notice events that are timed only to the hour or the day, and date each at the end of its interval."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import POST, READING
from ripplecast.io.assembly.ordering import Rows
from ripplecast.io.report import ReadReport

_FEWEST_EVENTS = 10
_FIRST_LOOK = 1_000
_ROUNDED_DOWN = 0.1
"""Times were rounded down if the events up to the post's own time are this part of the next interval's."""


def find_resolution(
    rows: Rows, cascade: NDArray[np.int32], start: NDArray[np.int64], timezone: str, report: ReadReport
) -> tuple[float, bool]:
    """The interval in seconds (0 for exact times), and whether times mark its start and so were moved.

    The intervals follow the clock, or count from each post. Rows at their post's own time are not moved,
    since one of them may be the post.
    """
    for part in (slice(_FIRST_LOOK), slice(None)):
        age = rows.time[part] - start[cascade[part]]
        is_event = (rows.action[part] != POST) & (rows.action[part] != READING)
        later = is_event & (age != 0)
        step = _common_step(rows.time[part][later], age[later], timezone)
        if 0 < step < HOUR * MICROSECONDS:
            return 0.0, False
    pairs = pl.DataFrame({"cascade": cascade[is_event], "age": age[is_event]})
    # A few events on whole hours, with no two at once, are as likely to be exact.
    if not step or len(pairs) < _FEWEST_EVENTS or pairs.n_unique() == len(pairs):
        return 0.0, False
    early = np.count_nonzero((age > -step) & (age <= 0) & (rows.action != READING)) - len(start)
    moved = early > _ROUNDED_DOWN * np.count_nonzero(later & (age > 0) & (age <= step))
    if moved:
        rows.time[later] += step
    report.warn(
        Message(
            "coarse_times",
            "The events are timed only to {step:duration}, so they count as totals that were read at the "
            "end of each such interval.",
            step=step / MICROSECONDS,
        )
    )
    return step / MICROSECONDS, bool(moved)


def _common_step(time: NDArray[np.int64], age: NDArray[np.int64], timezone: str) -> int:
    """The longest part of a day, in microseconds, that divides every age or every time on the local clock."""
    if not len(time):
        return 0
    local = pl.Series(time).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)
    clock = local.dt.replace_time_zone(None).to_physical().to_numpy()
    day = int(DAY * MICROSECONDS)
    return max(int(np.gcd.reduce(values, initial=day)) for values in (age, clock))
