"""Make running totals of the readings in a sorted log."""

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast._core.parallel import jit, map_ranges
from ripplecast.io.assembly.rows import Rows
from ripplecast.io.parsing.numbers import CAPS
from ripplecast.io.report import ReadReport

FAILED_FROM = 20
"""A total that drops from this many to 0 was not read: the request failed, or the post was hidden."""

_LONGEST_DAY = DAY + HOUR


def settle_totals(rows: Rows, offsets: NDArray[np.int64], report: ReadReport) -> dict[str, float]:
    """Add the increases up into `rows.totals`, and return the cap of each counter that has reached one."""
    caps = {}
    for name in dict.fromkeys([*rows.totals, *rows.increases]):
        if name not in rows.totals:
            rows.totals[name] = np.full(len(rows.action), np.nan)
        total, increase = rows.totals[name], rows.increases.pop(name, np.empty(0))
        failed, largest = zip(*_on_all_cores(offsets, total, increase), strict=True)
        reason = Message("failed_reading", "a total that dropped to 0 or less, taken as a missed reading")
        report.count(report.repairs, reason, sum(failed))
        if max(largest) - 1 in CAPS:
            caps[name] = max(largest) - 1
            np.minimum(total, caps[name], out=total)
    return caps


def _on_all_cores(
    offsets: NDArray[np.int64], total: NDArray[np.float64], increase: NDArray[np.float64]
) -> list[tuple[int, float]]:
    return map_ranges(lambda first, last: _accumulate(offsets[first : last + 1], total, increase), offsets)


@jit
def _accumulate(
    offsets: NDArray[np.int64], total: NDArray[np.float64], increase: NDArray[np.float64]
) -> tuple[int, float]:
    """Fill in `total`, in one pass. Returns the number of failed readings, and the largest total."""
    failed, largest = 0, 0.0
    for cascade in range(len(offsets) - 1):
        total[offsets[cascade]] = running = last = 0.0
        for row in range(offsets[cascade] + 1, offsets[cascade + 1]):
            if np.isnan(total[row]) and len(increase):
                total[row] = running + increase[row]
            if np.isnan(total[row]):
                continue
            running = total[row]
            if running < 0 or (running == 0 and last >= FAILED_FROM):
                total[row] = np.nan
                failed += 1
            else:
                last, largest = running, max(largest, running)
    return failed, largest


def lack_first_days(
    rows: Rows, offsets: NDArray[np.int64], start: NDArray[np.int64], age: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The posts that are older than a table of daily increases, whose earlier days are therefore missing."""
    first = np.minimum(offsets[:-1] + 1, offsets[1:] - 1)
    summed = np.zeros(len(start), np.bool_)
    for name, increase in rows.increases.items():
        summed |= ~np.isnan(increase[first]) & (
            np.isnan(rows.totals[name][first]) if name in rows.totals else True
        )
    read = start[summed] / MICROSECONDS + age[first[summed]]
    if not len(read) or (np.rint(read - read.min()) % HOUR).any():
        return np.zeros_like(summed)
    return summed & (start / MICROSECONDS < read.min() - _LONGEST_DAY)
