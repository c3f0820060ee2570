"""Make the `Counts` of a log's measure from its rows."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades.clock import as_seen
from ripplecast.cascades.counts import CoarseCounts, Counts
from ripplecast.cascades.schema import MEASURES, POST, READING

if TYPE_CHECKING:
    from ripplecast.cascades.log import Cascades


def counts_of(log: "Cascades") -> Counts:
    return _of_totals(log) if log.measure in log.totals else _of_events(log)


def _of_events(log: "Cascades") -> Counts:
    events = log.counted()
    if not log.resolution:
        return as_seen(Counts(events.offsets, events.age), log.start, log.clock)
    total = np.arange(len(events.age), dtype=np.float64) - np.repeat(events.offsets[:-1], events.sizes)
    return CoarseCounts(events.offsets, events.age, total, False, step=log.resolution, phase=_phase(log))


def _of_totals(log: "Cascades") -> Counts:
    offsets, age, total = log.offsets, log.age, log.totals[log.measure]
    if (unread := np.isnan(total)).any():
        rows = np.flatnonzero(~unread | (log.action == MEASURES.get(log.measure, POST)))
        offsets, age, total, unread = np.searchsorted(rows, offsets), age[rows], total[rows], unread[rows]
        position = np.arange(len(rows))
        last_read = np.maximum.accumulate(np.where(unread, 0, position))
        total = total[last_read] + (position - last_read)
    counts = Counts(offsets, age, total, log.has_events, log.caps.get(log.measure, np.inf))
    if not (log.has_events and log.clock):
        return counts
    # A post whose start was missed is known from its first reading on. In reverse, that one is written last.
    read = np.flatnonzero((log.action == READING) & ~np.isnan(log.totals[log.measure]))[::-1]
    first_read = np.zeros(len(log))
    first_read[np.searchsorted(log.offsets, read, "right") - 1] = log.age[read]
    return as_seen(counts, log.start, log.clock, first_read * log.clock.missed(log.start, log.added))


def _phase(log: "Cascades") -> NDArray[np.float64]:
    """Where coarse intervals end: at whole steps from each post, or else on the local clock."""
    if not log.dated or not (log.age[log.action != READING] % log.resolution).any():
        return np.zeros(len(log))
    clock = log.as_times(log.start).dt.replace_time_zone(None).to_physical().to_numpy()
    return -clock % round(log.resolution * MICROSECONDS) / MICROSECONDS
