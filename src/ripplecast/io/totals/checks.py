"""Refuse readings that no real counter gives."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.io.assembly.readings import FAILED_FROM
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.times import INSTANT
from ripplecast.io.report import LINE, LINES_PER_FILE
from ripplecast.io.totals import evidence, names
from ripplecast.io.totals.columns import dividing_column
from ripplecast.io.totals.plan import Plan

_MOST_CONFLICTS, _MOST_EARLY = 0.2, 0.1
_ROWS_CHECKED, _POSTS_FOLLOWED = 20_000, 100
_SHRUNK_TO, _MOST_SHRUNK = 0.8, 0.05


def kind_of_counts(changes: evidence.Changes, plan: Plan, table: str) -> str:
    if kind := changes.kind or ("total" if plan.stating("total") else None):
        return kind
    raise RipplecastError(
        "totals_or_increases",
        "It is unclear whether {table} holds running totals or increases: from one reading to the next, "
        "the counts rise {rises:time|times} and fall {falls:time|times}. "
        "Choose with {@counts:total} or {@counts:new}. Sums over a moving period, such as the last 7 days, "
        "are neither: export the whole life of the posts, or single days.",
        table=table,
        rises=changes.rises,
        falls=changes.falls,
    )


def check_first_rows(rows: pl.DataFrame, table: Table, plan: Plan, reading: Reading) -> None:
    _refuse_conflicts(rows.head(_ROWS_CHECKED), table, plan, reading)
    _refuse_early(rows.head(_ROWS_CHECKED), plan, reading)


def unparted(
    batches: Iterator[pl.DataFrame], table: Table, plan: Plan, reading: Reading, counts: str
) -> Iterator[pl.DataFrame]:
    """The batches. The first posts are followed to the end, as rows or files may be sorted by country."""
    followed: list[pl.DataFrame] = []
    for rows in batches:
        posts = (followed[0] if followed else rows.head(_POSTS_FOLLOWED))["cascade"]
        followed.append(rows.filter(pl.col("cascade").is_in(posts.implode())))
        yield rows
    # Overlapping exports of increases differ on the day that was not over.
    apart = counts == "new"
    for _, alike in groupby(filter(len, followed), lambda rows: apart and rows[LINE][0] // LINES_PER_FILE):
        _refuse_conflicts(pl.concat(alike, how="diagonal_relaxed"), table, plan, reading)


def _refuse_early(rows: pl.DataFrame, plan: Plan, reading: Reading) -> None:
    if not {"time", "post_time"} <= set(plan.columns) or rows["time"].dtype != INSTANT:
        return
    counted = pl.any_horizontal(pl.selectors.by_name(names.counters_in(plan.columns)) > 0)
    early = rows.filter(counted, pl.col("post_time") - pl.col("time") >= pl.duration(hours=1))
    if early["cascade"].n_unique() >= max(2, _MOST_EARLY * rows["cascade"].n_unique()):
        raise RipplecastError(
            "read_before_posted",
            '{place}: the post "{post}" has counts before it was made, as several have. If only one of '
            '"{time}" and "{posted}" is in local time, give {@timezone}. If they differ in the order of day '
            "and month, write both like 2026-03-04.",
            place=reading.report.place(early[LINE][0]),
            post=early["cascade"][0],
            time=plan.columns["time"],
            posted=plan.columns["post_time"],
        )


def _refuse_conflicts(rows: pl.DataFrame, table: Table, plan: Plan, reading: Reading) -> None:
    found = evidence.conflicts(rows, names.counters_in(plan.columns))
    if reading.options.counts == "total" or len(found) <= max(_MOST_CONFLICTS * len(rows), 2):
        return
    place, post = reading.report.place(found[LINE][0]), found["cascade"][0]
    if part := dividing_column(table, plan.columns):
        raise RipplecastError(
            "readings_in_parts",
            '{place}: the post "{post}" has a row for each "{column}" at one time, as many have. '
            "Keep the rows of one, or add them up first.",
            place=place,
            post=post,
            column=part,
        )
    raise RipplecastError(
        "conflicting_readings",
        '{place}: the post "{post}" has several rows for one time, with different counts, as many have. '
        "If these are parts, such as platforms or countries, add them up first. If they are readings, "
        "{@counts:total} takes the largest. If they are single shares, give {@format:events}.",
        place=place,
        post=post,
    )


def refuse_shrinking(log: Cascades) -> None:
    """The kind of counts is judged on the first readings, and sums over a moving period only fall later."""
    peak, last = np.maximum.reduceat(log.counts.total, log.counts.offsets[:-1]), log.counts.latest()  # type: ignore[arg-type]
    shrunk = np.flatnonzero((peak >= FAILED_FROM) & (last < _SHRUNK_TO * peak))
    if len(shrunk) >= max(2, _MOST_SHRUNK * (peak >= FAILED_FROM).sum()):
        raise RipplecastError(
            "totals_shrink",
            'The counts of {posts} posts end far below their peak: "{post}" falls from {peak} to {last}. If '
            "each export sums a moving period, such as the last 28 days, export the whole life of the posts. "
            "If the counts are increases, give {@counts:new}, and if they are totals all the same, "
            "{@counts:total}.",
            posts=len(shrunk),
            post=log.ids[int(shrunk[0])],
            peak=int(peak[shrunk[0]]),
            last=int(last[shrunk[0]]),
        )
