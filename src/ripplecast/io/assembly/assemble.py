"""Step two of reading: typed events and side tables become sorted, sound `Cascades`.

The result depends on the rows' content alone, and not on their order or their batches.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import POST, READING, UNKNOWN, Cascades, Clock
from ripplecast.io.assembly import ordering
from ripplecast.io.assembly import overlap as overlaps
from ripplecast.io.assembly.coarse import Resolution, find_resolution, move_to_interval_ends
from ripplecast.io.assembly.facts import (
    Side,
    describe_posts,
    describe_users,
    joined,
    posters_of,
    table_of_posts,
)
from ripplecast.io.assembly.gathering import GIVEN_POSTER, Gathered
from ripplecast.io.assembly.readings import lack_first_days, settle_totals
from ripplecast.io.assembly.rows import Flags, Rows, group, reorder
from ripplecast.io.assembly.starts import Starts, find_starts
from ripplecast.io.formats.tables import batches
from ripplecast.io.report import EXAMPLES, REPEATED_ROW, TAKEN_ID, ReadReport
from ripplecast.io.timeline import NEVER


def assemble(
    events: pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame],
    *,
    users: Side = None,
    posts: Side = None,
    timezone: str = "UTC",
    report: ReadReport | None = None,
    measure: str | None = None,
    local_zone: Callable[[], str] | None = None,
    clock: Clock | None = None,
    coarse: Resolution | None = None,
    overlap: str | None = None,
) -> Cascades:
    """Sort typed events, merge repeats, add missing posts and join the side tables.

    A null action is not stated: the cascade's earliest row is then its post. Lists of side tables are
    looked at only after the last batch, and in them a later table overrides an earlier one.
    `measure` is by default the first that the rows have. Only a whole log can show that its times are
    coarse: for one, `local_zone` gives the zone of its clock, after the last batch. For a part of a
    log, `clock` and `coarse` are those of the whole.
    """
    report = report or ReadReport()
    gathered = Gathered(
        batches(events) if isinstance(events, pl.DataFrame | pl.LazyFrame) else events, report
    )
    facts = pl.DataFrame(joined(gathered.take_facts(), posts, "cascade", gathered.cascades, report))
    del gathered.cascades
    clock = (clock or gathered.timeline.clock()) if gathered.dated else None
    starts = find_starts(gathered, facts, clock, whole=local_zone is not None)
    read_rows = gathered.size
    added = _add_posts(gathered, starts, facts, report)
    posters = posters_of(facts, added, gathered.users)
    of_users = joined({}, users, "user", gathered.users, report)
    cascade, rows = gathered.take_rows()

    shown = starts.start if gathered.dated else starts.given if (starts.given != NEVER).all() else None
    by_start = _post_order(facts["cascade"], shown)
    order, offsets = group(cascade, by_start, read_rows)
    step, moved = coarse or Resolution()
    if local_zone and not starts.only_read.all():
        zone = local_zone() if gathered.dated else "UTC"
        step, moved = find_resolution(rows, cascade, starts.start, zone, report)
    if moved:
        move_to_interval_ends(rows, cascade, starts.start, step)
    twice = _held_twice(gathered, rows, cascade, read_rows, overlap, report)
    del cascade

    facts, added, starts = facts[by_start], added[by_start], Starts._make(each[by_start] for each in starts)
    age, offsets = _sort(rows, order, offsets, starts.start, twice, gathered, report)
    if moved:
        age[(age == 0) & (rows.action != POST) & (rows.action != READING)] = step
        clock = clock and replace(clock, last=clock.last + round(step * MICROSECONDS))
    late = starts.missed & (not step)
    if rows.increases and gathered.dated:
        late |= lack_first_days(rows, offsets, starts.start, age)
    caps = settle_totals(rows, offsets, report)
    # A post that had nothing at its first reading had only just been made.
    read = starts.untimed & starts.only_read
    starts.untimed[read] = np.any([each[offsets[:-1][read] + 1] > 0 for each in rows.totals.values()], axis=0)
    describe_posts(rows, offsets, added, None if posters is None else posters[by_start], facts)
    describe_users(rows, of_users)
    log = Cascades(
        posts=table_of_posts(facts, added, starts.untimed, late),
        start=np.zeros(len(facts), np.int64) if shown is None else shown[by_start],
        offsets=offsets,
        age=age,
        action=rows.action,
        degree=rows.degree,
        user=rows.user,
        parent=rows.parent,
        user_ids=None if rows.user is None and rows.parent is None else rows.user_ids,
        labels=rows.labels,
        totals=rows.totals,
        caps=caps,
        resolution=step,
        clock=clock,
        dated=shown is not None,
        timezone=timezone,
        simulated="simulated" in facts.columns and facts["simulated"].any(),
        report=report,
    )
    return replace(log, measure=measure or next(iter(log.measures), log.measure))


def _add_posts(gathered: Gathered, starts: Starts, facts: pl.DataFrame, report: ReadReport) -> Flags:
    """Give a row to each post that has none. Returns those for which one could have been expected."""
    gathered.append(np.flatnonzero(starts.added), starts.start[starts.added], POST)
    # A table of totals has no rows for its posts, and nor has one whose reposts describe their original.
    repaired = added = starts.added & ~starts.only_read
    if GIVEN_POSTER in facts:
        repaired = added & (facts[GIVEN_POSTER].is_null().to_numpy() | (starts.given == NEVER))
    report.count(report.repairs, Message("post_row_added", "a missing post row, added"), int(repaired.sum()))
    return added


def _post_order(ids: pl.Series, start: NDArray[np.int64] | None) -> NDArray[np.uint32]:
    """By time, then by id, shorter first so that 2 comes before 10."""
    table = pl.DataFrame({"start": 0 if start is None else start, "length": ids.str.len_bytes(), "id": ids})
    return table.select(pl.arg_sort_by(table.columns)).to_series().to_numpy()


def _held_twice(
    gathered: Gathered,
    rows: Rows,
    cascade: NDArray[np.int32],
    read: int,
    choice: str | None,
    report: ReadReport,
) -> Flags | None:
    """Which of the `read` rows without a user another file holds too."""
    files = gathered.files() if rows.user is None or (rows.user[:read] == UNKNOWN).any() else None
    if files is None:
        return None
    anonymous = (rows.action != POST) & (rows.action != READING) & (files >= 0)
    at = np.flatnonzero(anonymous if rows.user is None else anonymous & (rows.user == UNKNOWN))
    table = pl.DataFrame(
        {"file": files[at], "cascade": cascade[at], "action": rows.action[at], "time": rows.time[at]}
    )
    found, marked = overlaps.between_files(table, choice), np.zeros(len(cascade), np.bool_)
    overlaps.report(found, report)
    marked[at] = found.repeated
    return marked


def _sort(
    rows: Rows,
    order: NDArray[np.int32],
    offsets: NDArray[np.int64],
    start: NDArray[np.int64],
    twice: Flags | None,
    gathered: Gathered,
    report: ReadReport,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Put `rows` in their final order, without those that must go. Returns their ages and offsets."""
    age, fate = ordering.arrange(rows, order, offsets, start)
    if twice is not None:
        fate[twice[order] & (fate == ordering.KEPT)] = ordering.REPEATED
    if fate.any():
        gone = np.flatnonzero(fate != ordering.KEPT)
        for kind, findings, reason in (
            (ordering.REPEATED, report.repairs, REPEATED_ROW),
            (ordering.BEFORE_THE_POST, report.set_aside, Message("before_the_post", "before the post")),
            (ordering.SECOND_POST, report.set_aside, Message("second_post_row", "a second post row")),
            (ordering.OTHER_POST, report.set_aside, TAKEN_ID),
        ):
            lost = np.sort(order[gone[fate[gone] == kind]])
            report.count(findings, reason, len(lost), gathered.lines(lost[:EXAMPLES]))
        kept = ordering.drop_rows(order, age, fate)
        order, age, offsets = order[:kept], age[:kept], offsets - np.searchsorted(gone, offsets)
    reorder(rows, order, offsets)
    if rows.parent is not None and len(order) < len(fate) and (rows.parent == UNKNOWN).all():
        rows.parent = None
    return age, offsets
