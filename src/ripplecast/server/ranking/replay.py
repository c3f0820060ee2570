"""The ranking's time control: the steps of a day, the log's activity, and the moment to open on."""

from datetime import date
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from numpy.typing import NDArray
from pydantic import BaseModel

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE
from ripplecast._core.parallel import map_ranges
from ripplecast.cascades import Cascades, Cutoffs, to_microseconds
from ripplecast.live.days import span_of
from ripplecast.models.checkpoints import first_seen
from ripplecast.server.replies import Moment, reply
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api/ranking", tags=["ranking"])

STEP = int(5 * MINUTE * MICROSECONDS)

_STEPS_PER_HOUR = 12
_ENOUGH_POSTS = 20
_CALENDAR_BARS = 90
_SAMPLE = 1_000
_AGE_STEPS = np.concatenate(
    [
        np.arange(0, HOUR, 2 * MINUTE),
        np.arange(HOUR, 6 * HOUR, 10 * MINUTE),
        np.arange(6 * HOUR, DAY, 30 * MINUTE),
        np.arange(DAY, 30 * DAY, 4 * HOUR),
    ]
)


class CalendarBar(BaseModel):
    bar: int
    shares: float
    first: str
    last: str
    busiest: str


class ReplaySteps(BaseModel):
    steps: list[Moment]
    shares: list[float]
    previous: str | None = None
    next: str | None = None
    calendar: list[CalendarBar]


@router.get("/replay", response_model=ReplaySteps)
def replay(
    workspace: Current,
    day: Annotated[date | None, Query(ge=date(1900, 1, 1), le=date(2999, 1, 1))] = None,
) -> Response:
    """The moments that the time control steps through, with the measure's rise in the step up to each.

    They cover `day` on the log's clock, or the ages up to the horizon where the log has no dates. Totals
    that were read on the hour get a step an hour.
    """
    log = workspace.log
    if not log.dated:
        return reply(workspace.cached("ages", lambda: _ages(log, workspace.question.horizon)))
    activity = _activity_of(workspace)
    day = day or log.as_times(np.array([workspace.snapshot.now]))[0].date()
    first, end = span_of(day, log.timezone)
    steps = np.arange(first, end, STEP)
    shares = pl.Series(steps).replace_strict(activity["moment"], activity["shares"], default=0)
    if not log.has_events and shares.gather_every(_STEPS_PER_HOUR).sum() == shares.sum():
        steps, shares = steps[::_STEPS_PER_HOUR], shares.gather_every(_STEPS_PER_HOUR)
    days = workspace.cached("days", lambda: _days(log, activity))
    return reply(
        {
            "steps": log.as_times(steps),
            "shares": shares,
            "previous": days["day"].filter(days["day"] < day).max(),
            "next": days["day"].filter(days["day"] > day).min(),
            "calendar": _calendar(days),
        }
    )


def opening_moment(workspace: Workspace) -> int:
    """The log's end, unless hardly a post is growing by then: in that case a busy moment when many were."""
    log, horizon = workspace.log, int(workspace.question.horizon * MICROSECONDS)
    if not log.dated:
        return workspace.cached("opening", lambda: _opening_age(log, workspace.question.horizon))
    end = workspace.snapshot.now
    if workspace.opened.live:
        return end

    def choose() -> int:
        starts = np.sort(log.start)

        def growing(moments: NDArray[np.int64]) -> NDArray[np.int64]:
            return np.searchsorted(starts, moments, "right") - np.searchsorted(
                starts, moments - horizon, "right"
            )

        at_end = growing(np.array([end]))[0]
        if at_end >= _ENOUGH_POSTS or at_end >= growing(starts).max(initial=0) / 2:
            return end
        activity = _activity_of(workspace)
        posts = growing(activity["moment"].to_numpy())
        crowded = activity.filter(pl.Series(posts >= posts.max(initial=0) / 2))
        return min(crowded["moment"][crowded["shares"].arg_max() or 0], end) if len(crowded) else end

    return workspace.cached("opening", choose)


def _activity_of(workspace: Workspace) -> pl.DataFrame:
    """`shares` in the step that ends at each `moment`, for the steps that have any."""
    log = workspace.log
    # The first export of totals holds all that its older posts had gathered before.
    watched_from = first_seen(log).min() - DAY * MICROSECONDS if len(log) else 0

    def count(first: int, last: int) -> pl.DataFrame:
        offsets = log.counts.offsets[first : last + 1]
        ages, rises = _rises(log, offsets)
        older = (log.start[first:last] < watched_from) & (np.diff(offsets) > 1)
        rises[offsets[:-1][older] + 1 - offsets[0]] = 0
        times = np.repeat(log.start[first:last], np.diff(offsets)) + to_microseconds(ages)
        steps = pl.DataFrame({"moment": -(-times // STEP) * STEP, "shares": rises}).lazy()
        within = pl.col("moment") < workspace.snapshot.now + STEP
        return steps.group_by("moment").sum().filter(within, pl.col("shares") > 0).collect()

    return workspace.cached(
        "activity",
        lambda: pl.concat(map_ranges(count, log.counts.offsets)).group_by("moment").sum().sort("moment"),
    )


def _rises(log: Cascades, offsets: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The age of each row of these posts' counts, and how much it added."""
    counts, rows = log.counts, slice(offsets[0], offsets[-1])
    ages = counts.age[rows]
    rises = np.ones(len(ages)) if counts.total is None else np.diff(counts.total[rows], prepend=0).clip(0)
    rises[offsets[:-1] - offsets[0]] = 0
    return ages, rises.astype(np.int64)


def _ages(log: Cascades, horizon: float) -> dict[str, Any]:
    steps = _AGE_STEPS[1:][horizon > _AGE_STEPS[1:]]
    ages, rises = _rises(log, log.counts.offsets)
    risen = np.bincount(np.searchsorted(steps, ages), rises, len(steps) + 1)[:-1]
    # Between readings there is nothing new to rank.
    kept = (risen > 0) | log.has_events | (not risen.any())
    return {"steps": steps[kept], "shares": risen[kept], "calendar": []}


def _opening_age(log: Cascades, horizon: float) -> int:
    """An hour, or the first step after it by which half of the posts had been read."""
    first, posts = min(HOUR, horizon / 2), np.arange(0, len(log), 1 + len(log) // _SAMPLE)
    ages = _AGE_STEPS[(first <= _AGE_STEPS) & (horizon > _AGE_STEPS)]
    read = log.counts.known_until(Cutoffs.grid(posts, ages)).reshape(-1, len(ages)) > 0
    return round(ages[np.argmax(2 * read.sum(axis=0) >= len(posts))] * MICROSECONDS)


def _days(log: Cascades, activity: pl.DataFrame) -> pl.DataFrame:
    days = log.as_times(activity["moment"].to_numpy() - 1).dt.date().alias("day")
    return activity.group_by(days).agg(pl.sum("shares")).sort("day")


def _calendar(days: pl.DataFrame) -> pl.DataFrame:
    """The whole log in bars of equal length, each with its first, last and busiest day with shares."""
    since = (pl.col("day") - pl.col("day").min()).dt.total_days()
    bar = since // (since.max() // _CALENDAR_BARS + 1)
    return days.group_by(bar.alias("bar"), maintain_order=True).agg(
        pl.sum("shares"),
        first=pl.first("day"),
        last=pl.last("day"),
        busiest=pl.col("day").get(pl.col("shares").arg_max()),
    )
