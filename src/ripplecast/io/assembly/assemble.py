"""Step two of reading: typed events and side tables become sorted, sound `Cascades`.

The result depends on the rows' content alone: not on their order, their batches, or the other cascades.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import LABELS, POST, READING, UNKNOWN, Cascades, Clock
from ripplecast.io.assembly import ordering
from ripplecast.io.assembly import overlap as overlaps
from ripplecast.io.assembly.coarse import Resolution, find_resolution, move_to_interval_ends
from ripplecast.io.assembly.codes import Codebook, at_codes, spread
from ripplecast.io.assembly.gathering import GIVEN_POSTER, NEW, TOTAL, Gathered
from ripplecast.io.assembly.readings import lack_first_days, settle_totals
from ripplecast.io.assembly.rows import Rows, group, reorder
from ripplecast.io.assembly.starts import count_missed, find_starts
from ripplecast.io.formats.tables import batches
from ripplecast.io.parsing.columns import POST_COLUMNS
from ripplecast.io.report import EXAMPLES, REPEATED_ROW, TAKEN_ID, ReadReport
from ripplecast.io.timeline import NEVER

Side = pl.DataFrame | Sequence[pl.DataFrame] | None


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
    facts = gathered.facts()
    for name, column in _look_up(posts, "cascade", gathered.cascades, report).items():
        both = name in facts.columns and facts[name].dtype == column.dtype
        facts = facts.with_columns(column.fill_null(facts[name]) if both else column)

    clock = (clock or gathered.timeline.clock()) if gathered.dated else None
    start, added, only_read, given, untimed = find_starts(gathered, facts, clock)
    missed = count_missed(gathered, facts, start, added & ~untimed, clock)
    anchors = given if (given != NEVER).all() else None
    read_rows = gathered.size
    gathered.append(np.flatnonzero(added), start[added], POST)
    # A table of totals has no rows for its posts, and nor has one whose reposts describe their original.
    added &= ~only_read
    described = (
        facts[GIVEN_POSTER].is_not_null().to_numpy() & (given != NEVER)
        if GIVEN_POSTER in facts
        else np.False_
    )
    report.count(
        report.repairs,
        Message("post_row_added", "a missing post row, added"),
        int((added & ~described).sum()),
    )
    shown = start if gathered.dated else anchors
    by_start = _post_order(facts["cascade"], shown)
    place = np.empty(len(by_start), np.int32)
    place[by_start] = np.arange(len(by_start))
    facts = facts[by_start]
    added, untimed, missed, only_read = (each[by_start] for each in (added, untimed, missed, only_read))

    named = [name for name in (GIVEN_POSTER, "publisher") if name in facts.columns]
    posters = facts.select(pl.when(pl.lit(added)).then(pl.coalesce(named))).to_series() if named else None
    publishers = None if posters is None else gathered.users.encode(posters)
    of_users, user_ids = _look_up(users, "user", gathered.users, report), gathered.users.ids()
    del gathered.users, gathered.cascades
    cascade = gathered.take("cascade")
    order, offsets = group(cascade, place, read_rows)
    rows = Rows(
        gathered.take("time"),
        gathered.take("action"),
        degree=gathered.take_if_any("degree"),
        user=gathered.take_if_any("user"),
        parent=gathered.take_if_any("parent"),
        labels=gathered.take_labels(),
        user_ids=user_ids,
        totals=gathered.take_counters(TOTAL),
        increases=gathered.take_counters(NEW),
    )
    resolution, moved = coarse or Resolution()
    if local_zone and not only_read.all():
        resolution, moved = find_resolution(
            rows, cascade, start, local_zone() if gathered.dated else "UTC", report
        )
    if moved:
        move_to_interval_ends(rows, cascade, start, resolution)
    files = gathered.files() if rows.user is None or (rows.user[:read_rows] == UNKNOWN).any() else None
    twice = None if files is None else _held_twice(rows, cascade, files, overlap, report)
    del cascade, files
    start = start[by_start]
    age, fate = ordering.arrange(rows, order, offsets, start)
    if twice is not None:
        fate[twice[order] & (fate == ordering.KEPT)] = ordering.REPEATED
    if len(gone := np.flatnonzero(fate != ordering.KEPT)):
        _account(fate[gone], order[gone], gathered, report)
        kept = ordering.drop_rows(order, age, fate)
        order, age, offsets = order[:kept], age[:kept], offsets - np.searchsorted(gone, offsets)

    reorder(rows, order, offsets)
    if rows.parent is not None and len(gone) and (rows.parent == UNKNOWN).all():
        rows.parent = None
    if moved:
        age[(age == 0) & (rows.action != POST) & (rows.action != READING)] = resolution
        clock = clock and replace(clock, last=clock.last + round(resolution * MICROSECONDS))
    late = lack_first_days(rows, offsets, start, age) if rows.increases and gathered.dated else np.False_
    caps = settle_totals(rows, offsets, report)
    # A post that had nothing at its first reading had only just been made.
    read = untimed & only_read
    untimed[read] = np.any([total[offsets[:-1][read] + 1] > 0 for total in rows.totals.values()], axis=0)
    facts = _with_unknown(facts, untimed, late | (missed & (not resolution)))
    _describe_posts(rows, offsets, added, publishers, facts)
    _join_users(rows, of_users)
    log = Cascades(
        posts=_tidy(facts, added),
        start=np.zeros_like(start) if shown is None else shown[by_start],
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
        resolution=resolution,
        clock=clock,
        dated=shown is not None,
        timezone=timezone,
        simulated="simulated" in facts.columns and facts["simulated"].any(),
        report=report,
    )
    return replace(log, measure=measure or next(iter(log.measures), log.measure))


def without_text(posts: pl.DataFrame, gone: pl.Series) -> pl.DataFrame:
    text = pl.selectors.by_name("title", "link", require_all=False)
    return posts.with_columns(pl.when(~gone.fill_null(False)).then(text))


def _with_unknown(facts: pl.DataFrame, untimed: NDArray[np.bool_], late: Any) -> pl.DataFrame:
    if not (untimed | late).any():
        return facts
    known = pl.col("unknown") if "unknown" in facts.columns else None
    unknown = (
        pl.when(pl.Series(untimed))
        .then(pl.lit("post time"))
        .when(pl.Series(untimed | late))
        .then(pl.lit("early count"))
    )
    return facts.with_columns(unknown=pl.coalesce(known, unknown))


def _held_twice(
    rows: Rows, cascade: NDArray[np.int32], files: NDArray[np.int32], choice: str | None, report: ReadReport
) -> NDArray[np.bool_]:
    """Which rows without a user another file holds too."""
    anonymous = (rows.action != POST) & (rows.action != READING) & (files >= 0)
    at = np.flatnonzero(anonymous if rows.user is None else anonymous & (rows.user == UNKNOWN))
    table = pl.DataFrame(
        {"file": files[at], "cascade": cascade[at], "action": rows.action[at], "time": rows.time[at]}
    )
    found, marked = overlaps.between_files(table, choice), np.zeros(len(cascade), np.bool_)
    overlaps.report(found, report)
    marked[at] = found.repeated
    return marked


def _look_up(tables: Side, key: str, book: Codebook, report: ReadReport) -> dict[str, pl.Series]:
    """The side tables' columns, with a row for each code in `book`."""
    columns: dict[str, pl.Series] = {}
    for table in [tables] if isinstance(tables, pl.DataFrame) else tables or ():
        table = table.select(name for name, dtype in table.schema.items() if not dtype.is_nested())
        codes = book.encode(table[key], grow=False)
        if len(table) and (codes == UNKNOWN).all():
            report.warn(
                Message(
                    "side_table_unmatched",
                    'No {key:word} in a side table, such as "{id}", is in the log.',
                    key=key,
                    id=table[key][0],
                )
            )
        if np.bincount(codes[codes != UNKNOWN]).max(initial=0) > 1:
            # Rows that disagree are settled by their content, not by their order.
            table = table.group_by(key).max()
            codes = book.encode(table[key], grow=False)
        for values in table.drop(key):
            column = spread(values, codes, book.size)
            earlier = columns.get(values.name)
            both = earlier is not None and earlier.dtype == column.dtype
            columns[values.name] = column.fill_null(earlier) if both else column
    return {name: column for name, column in columns.items() if column.count()}


def _post_order(ids: pl.Series, start: NDArray[np.int64] | None) -> NDArray[np.uint32]:
    """By time, then by id, shorter first so that 2 comes before 10."""
    table = pl.DataFrame({"start": 0 if start is None else start, "length": ids.str.len_bytes(), "id": ids})
    return table.select(pl.arg_sort_by(table.columns)).to_series().to_numpy()


def _account(
    fate: NDArray[np.uint8], order: NDArray[np.int32], gathered: Gathered, report: ReadReport
) -> None:
    for kind, findings, reason in (
        (ordering.REPEATED, report.repairs, REPEATED_ROW),
        (ordering.BEFORE_THE_POST, report.set_aside, Message("before_the_post", "before the post")),
        (ordering.SECOND_POST, report.set_aside, Message("second_post_row", "a second post row")),
        (ordering.OTHER_POST, report.set_aside, TAKEN_ID),
    ):
        rows = np.sort(order[fate == kind])
        report.count(findings, reason, len(rows), gathered.lines(rows[:EXAMPLES]))


def _describe_posts(
    rows: Rows,
    offsets: NDArray[np.int64],
    added: NDArray[np.bool_],
    publishers: NDArray[np.int32] | None,
    facts: pl.DataFrame,
) -> None:
    """Give post rows the user and the degree that they lack, as far as those can be told."""
    posts = offsets[:-1]
    if rows.user is not None:
        if publishers is not None:
            rows.user[posts[added]] = publishers[added]
        if rows.parent is not None:
            nameless = posts[added & (rows.user[posts] == UNKNOWN) & (np.diff(offsets) > 1)]
            user, source = rows.user[nameless + 1], rows.parent[nameless + 1]
            # An event without a user tells nothing, just as it would in a log with no such column.
            rows.user[nameless] = np.where((source == user) | (user == UNKNOWN), UNKNOWN, source)
    if "subscribers" in facts.columns:
        if rows.degree is None:
            rows.degree = np.full(len(rows.action), np.nan, np.float32)
        own = rows.degree[posts]
        rows.degree[posts] = np.where(np.isnan(own), facts["subscribers"].to_numpy(), own)


def _join_users(rows: Rows, users: dict[str, pl.Series]) -> None:
    """Fill in what an event's own row does not say of its user."""
    if rows.user is not None and "degree" in users:
        degree = np.append(users["degree"].to_numpy(), np.nan).astype(np.float32)[rows.user]
        rows.degree = degree if rows.degree is None else np.where(np.isnan(rows.degree), degree, rows.degree)
    labels = {} if rows.labels is None else rows.labels.to_dict()
    for name in LABELS:
        if rows.user is not None and name in users:
            joined = at_codes(users[name], rows.user)
            labels[name] = labels[name].fill_null(joined) if name in labels else joined
    rows.labels = pl.DataFrame({name: labels[name] for name in LABELS if name in labels}) if labels else None


def _tidy(facts: pl.DataFrame, added: NDArray[np.bool_]) -> pl.DataFrame:
    if "post_added" in facts.columns:
        added = added | facts["post_added"].fill_null(False).to_numpy()
    if facts.schema.get("deleted") == pl.Boolean:
        facts = without_text(facts, facts["deleted"]).drop("deleted")
    facts = facts.drop("post_time", "simulated", "post_added", GIVEN_POSTER, strict=False)
    if added.any():
        facts = facts.with_columns(post_added=added)
    ours = [name for name in ("cascade", *POST_COLUMNS) if name in facts.columns]
    return facts.select(pl.selectors.by_name(*ours, *sorted(set(facts.columns) - set(ours))))
