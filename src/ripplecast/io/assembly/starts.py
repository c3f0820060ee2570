"""When each post began, and whether the log saw that."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.parallel import jit
from ripplecast.cascades import POST, READING, SHARE, Clock
from ripplecast.io.assembly.gathering import TOTAL, Gathered
from ripplecast.io.assembly.rows import UNSTATED, Flags
from ripplecast.io.timeline import NEVER

_DAY = round(DAY * MICROSECONDS)
_FEWEST = 10
"""It takes so many posts with a stated time to show that a log has no rows for its posts."""


class Starts(NamedTuple):
    start: NDArray[np.int64]
    """On the scale of the rows."""
    added: Flags
    """Whether the post has no row."""
    only_read: Flags
    given: NDArray[np.int64]
    """The stated post time, or NEVER."""
    untimed: Flags
    """Whether the start is only the time of the first row after the post."""
    missed: Flags
    """Whether its early count is unknown."""


def find_starts(gathered: Gathered, facts: pl.DataFrame, clock: Clock | None, *, whole: bool) -> Starts:
    """A post begins at its own row, or else at its post time, or at its earliest row, strays aside."""
    firsts = np.full((4, len(facts)), NEVER)
    for piece in gathered.pieces("cascade", "time", "action"):
        _lower(firsts, *piece)
    posted, unstated, earliest, reading = firsts
    np.minimum(earliest, np.minimum(posted, unstated), out=earliest)
    only_read = earliest == NEVER
    np.minimum(earliest, reading, out=earliest)
    given = np.full(len(facts), NEVER)
    if "post_time" in facts.columns:
        given = facts["post_time"].to_physical().fill_null(NEVER).to_numpy(writable=True)
    if clock:
        # In a log of today, the first day of 1970 stands for no time at all.
        zero = _DAY if clock.first > -_DAY and clock.last > 7_000 * _DAY else -NEVER
        if (earliest < (floor := max(clock.first, zero))).any():
            believed = np.full(len(facts), NEVER)
            for cascade, time in gathered.pieces("cascade", "time"):
                np.minimum.at(believed, cascade, np.where(time < floor, NEVER, time))
            earliest = np.where((believed == NEVER) | only_read, earliest, believed)
        for times in (posted, given):
            times[
                ((times < zero) & (earliest >= zero))
                | ((times > clock.last + _DAY) & (earliest <= clock.last))
            ] = NEVER
    if gathered.dated:
        start = np.where(given == NEVER, earliest, given)
    else:
        start = np.where(unstated == earliest, np.maximum(earliest, 0), 0)
    start = np.where(posted == NEVER, start, posted)

    has_row = (posted == start) | (unstated == start)
    if (unstated < start).any():
        for cascade, time, action in gathered.pieces("cascade", "time", "action"):
            has_row[cascade[(time == start[cascade]) & (action == UNSTATED)]] = True
    timed = (given != NEVER) & (unstated != NEVER) & (posted == NEVER)
    if (
        whole
        and clock
        and len(seen := has_row[timed & (given >= clock.began)]) >= _FEWEST
        and seen.mean() < 0.5
    ):
        # Most posts have no row at their time, so one in its post's very second or minute is a share too.
        for cascade, action in gathered.pieces("cascade", "action"):
            action[(action == UNSTATED) & timed[cascade]] = SHARE
        has_row &= ~timed
    untimed = ~has_row & (given == NEVER) & gathered.dated
    if clock:
        untimed &= ~clock.looks_new(start)
    missed = _count_missed(gathered, facts, start, ~has_row & ~untimed, clock)
    return Starts(start, ~has_row, only_read, given, untimed, missed)


@jit
def _lower(
    firsts: NDArray[np.int64], cascade: NDArray[np.int32], time: NDArray[np.int64], action: NDArray[np.uint8]
) -> None:
    """Lower each cascade's first times: of a post row, an unstated one, any other event, and a reading."""
    for row in range(len(time)):
        kind = 0 if action[row] == POST else 1 if action[row] == UNSTATED else 2 + (action[row] == READING)
        post = np.uint32(cascade[row])
        firsts[kind, post] = min(firsts[kind, post], time[row])


def _count_missed(
    gathered: Gathered, facts: pl.DataFrame, start: NDArray[np.int64], added: Flags, clock: Clock | None
) -> Flags:
    """The posts whose early count is unknown. Where shares report the total instead, it is added as readings.

    A count stands at the last row that gives it: a search reports the same count, of the time of the crawl,
    beside every earlier share.
    """
    if clock is None or not (missed := clock.missed(start, added)).any():
        return np.zeros(len(start), np.bool_)
    events = np.zeros(len(start), np.int64)
    for cascade, action in gathered.pieces("cascade", "action"):
        missed[cascade[action == READING]] = False
        events += np.bincount(cascade[action != POST], minlength=len(start))
    reported = facts.get_column("reported", default=pl.repeat(None, len(start), eager=True))
    most = reported.cast(pl.Int64).fill_null(0).to_numpy(writable=True)
    none = pl.DataFrame(schema={"code": pl.Int32, "time": pl.Int64, "total": pl.Int64})
    counts = pl.concat([none, *gathered.reported], how="vertical_relaxed").filter(pl.col("total") > 0)
    np.maximum.at(most, counts["code"].to_numpy(), counts["total"].to_numpy())
    # Where the source knows of no more shares than the log holds, none is missing. A stream may report 0.
    missed &= (most == 0) | (most > events)
    readings = counts.filter(missed[counts["code"].to_numpy()]).group_by("code", "total").max()
    code, total = readings["code"].to_numpy(), readings["total"].cast(pl.Float64).to_numpy()
    gathered.append(code, readings["time"].to_numpy(), READING, **{TOTAL + "shares": total})
    missed[code] = False
    return missed
