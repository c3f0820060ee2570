"""A log's clock: which times are outliers (strays), when the capture began, and where it has gaps."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core import durations
from ripplecast._core.parallel import jit, read_only
from ripplecast.cascades import ACTION, POST, READING, SHARE, Clock

Times = NDArray[np.int64]

NEVER = np.iinfo(np.int64).max
"""Later than any time."""

_MINUTE = 60 * durations.MICROSECONDS
_HOUR, _DAY, _WEEK = 60 * _MINUTE, 1_440 * _MINUTE, 10_080 * _MINUTE
_CONTEXT = 30
"""The pace of a log is the mean distance between so many minutes that hold a row."""
_FEW = 20
"""The rows that may be strays together, and the events by which the start of a capture is judged."""
_TRICKLE = 0.02
"""Under this part of its rate, a log is as good as silent. No lull of the public sets is taken for one."""
_COLUMNS = ("minute", "rows", "events", "first", "first_event", "last", "low", "high")


class Timeline:
    """A few numbers for each minute of a log. The order and the batches of its rows do not count."""

    def __init__(self) -> None:
        self._parts = [np.empty((0, len(_COLUMNS)), np.int64)]

    def add(self, rows: pl.DataFrame) -> None:
        """Take in typed rows."""
        action = rows.get_column("action", default=pl.repeat(None, len(rows), eager=True)).cast(ACTION)
        self.add_codes(
            rows["time"].to_physical().to_numpy(),
            rows["cascade"].hash().cast(pl.Int32, wrap_numerical=True).to_numpy(),
            action.to_physical().fill_null(SHARE).to_numpy(),
        )

    def add_codes(self, time: Times, cascade: NDArray[np.int32], action: NDArray[np.uint8]) -> None:
        self._parts.append(_by_minute(read_only(time), read_only(cascade), read_only(action)).copy())

    def merge(self, other: "Timeline") -> None:
        self._parts += other._parts

    def clock(self, wall: int | None = None) -> Clock:
        """What the rows so far show. A feed's `wall` clock vouches for times near it, and is their limit."""
        minutes = pl.DataFrame(np.concatenate(self._parts), _COLUMNS, orient="row").group_by("minute")
        table = (
            minutes.agg(
                pl.sum("rows", "events"), pl.min("first", "first_event", "low"), pl.max("last", "high")
            )
            .select(_COLUMNS)
            .sort("minute")
        )
        self._parts = [table.to_numpy()]
        if table.is_empty():
            return Clock(0, 0, 0, False, np.empty((0, 2), np.int64))
        if wall is not None and table["first"][0] <= wall + _HOUR:
            table = table.filter(pl.col("first") <= wall + _HOUR)
        table = table.filter(~_trickle(table, wall))
        rows, first, last = (table[name].to_numpy() for name in ("rows", "first", "last"))
        end = _before_strays(rows, first, last, 0, wall)
        # Long before the rest lie old posts too, so it takes more to be a stray there.
        start = end - _before_strays(rows[:end][::-1], -last[:end][::-1], -first[:end][::-1], 5 * _WEEK, None)
        events = table[:end].filter(pl.col("events") > 0)
        began, busy = _beginning(events.filter(pl.col("first") >= first[start]))
        cut = busy and first[0] < began - _HOUR
        shares_only = table["rows"].equals(table["events"])
        return Clock(int(first[start]), int(last[end - 1]), began, bool(cut), _gaps(events), shares_only)


def _trickle(minutes: pl.DataFrame, wall: int | None) -> NDArray[np.bool_]:
    """The minutes with the odd row, between a busy log's sudden fall and its sudden return or its end."""
    minute, rows, events = (minutes[name].to_numpy() for name in ("minute", "rows", "events"))
    end, thin, before = len(minute), np.zeros(len(minute), np.bool_), np.cumsum(rows)
    returns = np.append(end - 1 - _falls(-minute[::-1], rows[::-1], events[::-1])[0][::-1], end)
    vouched = wall is not None and abs(minute[-1] * _MINUTE - wall) < _HOUR
    for fall, rate in zip(*_falls(minute, rows, events), strict=True):
        back = returns[np.searchsorted(returns, fall, "right")]
        span, inside = minute[min(back, end - 1)] - minute[fall], before[back - 1] - before[fall]
        strays = span * _MINUTE > 3 * _HOUR and 100 * inside <= before[fall] and not vouched
        if inside < _TRICKLE * rate * span and (back < end or strays):
            thin[fall + 1 : back] |= rows[fall + 1 : back] <= max(2, rate / 10)
    return thin


def _falls(minute: Times, rows: Times, events: Times) -> tuple[Times, NDArray[np.float64]]:
    """The minutes that end a busy half hour and are followed by a trickle, and its steady events a minute."""
    events_by, rows_by = (np.append(0, np.cumsum(counts)) for counts in (events, rows))
    # Few minutes pass this first test, which needs no search.
    most = pl.Series(events[:-1]).rolling_sum(30, min_samples=1).to_numpy()
    at = np.flatnonzero((most >= 60) & ((rows[1:] < _TRICKLE * most) | (np.diff(minute) > 30)))
    edges = np.searchsorted(minute, minute[at] + np.array([[-30], [-20], [-10], [0], [30]]), "right")
    rate = np.diff(events_by[edges[:4]], axis=0).min(axis=0) / 10
    falls = (rate >= 2) & (rows_by[edges[4]] - rows_by[edges[3]] < _TRICKLE * 30 * rate)
    return at[falls], rate[falls]


def _paces(first: Times) -> NDArray[np.float64]:
    """The pace up to each minute."""
    steps = np.minimum(np.arange(len(first)), _CONTEXT)
    return np.maximum((first - first[np.arange(len(first)) - steps]) / np.maximum(steps, 1), _MINUTE)


def _before_strays(rows: Times, first: Times, last: Times, least: int, wall: int | None) -> int:
    """How many minutes come before the strays: a few rows, after a gap far longer than usual."""
    leap, before = first[1:] - last[:-1], np.cumsum(rows)[:-1]
    after = rows.sum() - before
    # The fewer the rows, the longer the gap must be.
    bound = np.where(before < _FEW, 5 * _WEEK, np.where(np.arange(len(leap)) < _CONTEXT, _DAY, 3 * _HOUR))
    few = (after <= _FEW) & ((4 * after <= before) | (after < before) & (leap > 500 * _WEEK))
    few |= (after <= 10 * _FEW) & (100 * after <= before) & (leap > max(100 * least, 5 * _WEEK))
    stray = few & (leap > np.maximum(np.maximum(bound, least), 100 * _paces(first)[:-1]))
    if wall is not None and abs(last[-1] - wall) < _HOUR:
        stray &= leap > _WEEK
    return int(stray.argmax()) + 1 if stray.any() else len(rows)


def _beginning(minutes: pl.DataFrame) -> tuple[int, bool]:
    """The time before which a post has lost events, and whether the log starts with many posts under way."""
    if minutes.is_empty():
        return -NEVER, False
    opening = minutes.head(minutes["events"].cum_sum().search_sorted(_FEW) + 1)
    first, events = opening["first_event"][0], int(opening["events"].sum())
    busy = events >= _FEW and (opening["low"] != opening["high"]).any()
    wait = _FEW * (opening["last"][-1] - first) // max(events - 1, 1)
    return first - max(wait, _MINUTE if busy else _HOUR if events > 2 else 6 * _HOUR), busy


def _gaps(minutes: pl.DataFrame) -> Times:
    """Silences that are long for the pace on both sides, stop several posts, and do not come every day."""
    first, last = minutes["first"].to_numpy(), minutes["last"].to_numpy()
    pace = np.maximum(_paces(first)[:-1], _paces(-first[::-1])[::-1][1:])
    mixed = (minutes["low"] != minutes["high"]).cast(pl.Int32).rolling_sum(_CONTEXT).fill_null(0).to_numpy()
    # The thinner a log is, the less even its pace, and the longer its natural lulls.
    longest_lull = _CONTEXT * pace * np.sqrt(pace / _MINUTE)
    at = np.flatnonzero((first[1:] - last[:-1] > longest_lull) & (mixed[:-1] >= 3))
    gaps = np.column_stack([last[at], first[at + 1]])
    days = -(np.diff(gaps) // -_DAY) * _DAY
    usual = np.zeros(len(at), np.bool_)
    for other in (gaps - days, gaps + days) if len(at) else ():
        held = np.diff(np.searchsorted(first, other))[:, 0] * pace[at] / np.diff(gaps)[:, 0]
        usual |= (other[:, 0] >= first[0]) & (other[:, 1] <= last[-1]) & (held < 0.1)
    return gaps[~usual]


@jit
def _by_minute(time: Times, cascade: NDArray[np.int32], action: NDArray[np.uint8]) -> Times:
    """Rows of _COLUMNS, at least one for each minute. Two posts in a minute make `low` differ from `high`."""
    table, size = np.empty((len(time), 8), np.int64), 0
    recent = np.full(1 << 15, -1, np.int32)
    for index in range(len(time)):
        moment, post = time[index], cascade[index]
        minute = moment // _MINUTE
        at = recent[minute & 0x7FFF]
        if at < 0 or table[at, 0] != minute:
            at = recent[minute & 0x7FFF] = size
            table[at] = (minute, 0, 0, moment, NEVER, moment, np.int64(post), np.int64(post))
            size += 1
        table[at, 1] += 1
        table[at, 3], table[at, 5] = min(table[at, 3], moment), max(table[at, 5], moment)
        table[at, 6], table[at, 7] = min(table[at, 6], post), max(table[at, 7], post)
        if action[index] != POST and action[index] != READING:
            table[at, 2] += 1
            table[at, 4] = min(table[at, 4], moment)
    return table[:size]
