"""Each day's list: the day's posts with the largest forecasts at its end, and what then became of them."""

import json
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cutoffs
from ripplecast.live.clock import local_time
from ripplecast.live.journal import timestamp
from ripplecast.live.ranking import growing, plain_rows
from ripplecast.live.shelf import Shelf
from ripplecast.live.tracker import Tracker
from ripplecast.models.base import Model, Question
from ripplecast.ranking import TopK
from ripplecast.store.writer import Store

Json = dict[str, Any]

_MOST_BACKDATED = 14


def span_of(day: date, timezone: str) -> tuple[int, int]:
    """The day's first microsecond, and the next day's."""
    first, end = (datetime.combine(day + timedelta(days), time(), ZoneInfo(timezone)) for days in (0, 1))
    return round(first.timestamp()) * MICROSECONDS, round(end.timestamp()) * MICROSECONDS


def unlisted_day(store: Store, tracker: Tracker) -> date | None:
    """The first ended day that has no list yet, where all that it needs is still in memory."""
    today = local_time(tracker.clock.now, tracker.timezone).date()
    recent = [today - timedelta(days) for days in range(_MOST_BACKDATED, 0, -1)]
    listed = {day for (day,) in store.query("SELECT day FROM days WHERE day >= ?", str(recent[0]))}
    starts = tracker.starts()
    for day in recent:
        first, end = span_of(day, tracker.timezone)
        first = max(first, end - tracker.horizon + 1)
        if (
            str(day) not in listed
            and first > tracker.complete_after
            and ((starts >= first) & (starts < end)).any()
        ):
            return day
    return None


def make_list(shelf: Shelf, day: date, model: Model, name: str, question: Question, top: int) -> Json:
    """The list as of the day's end, or as of now if the day has not ended."""
    tracker = shelf.tracker
    first, end = span_of(day, tracker.timezone)
    moment = min(end, tracker.clock.now)
    posts = growing(shelf, moment, question.horizon, (first, end))
    return {
        "day": str(day),
        "timezone": tracker.timezone,
        "span": [first, end],
        "time": local_time(moment, tracker.timezone).isoformat(),
        "made": timestamp(),
        "closed": moment == end,
        "model": name,
        "horizon": question.horizon,
        "level": question.level,
        "posts": len(posts),
        "simulated": tracker.simulated,
        "rows": plain_rows(TopK(model, posts, replace(question, reasons=True)).table(top)),
    }


def keep_list(store: Store, made: Json) -> None:
    store.execute("INSERT OR IGNORE INTO days VALUES (?, ?, NULL)", made["day"], json.dumps(made))


def kept_list(store: Store, day: date | str) -> tuple[Json, Json | None] | None:
    """A day's list as it was made, with its outcome if that has been settled."""
    for made, outcome in store.query("SELECT list, outcome FROM days WHERE day = ?", str(day)):
        return json.loads(made), outcome and json.loads(outcome)
    return None


def outcome_of(tracker: Tracker, made: Json) -> Json:
    """The listed posts' shares and true places, and the posts that belonged in the list but were missed.

    The counts are final once each of the day's posts has reached the horizon.
    """
    (first, end), now = made["span"], tracker.clock.now
    listed = [row["cascade"] for row in made["rows"]]
    bounds = tracker.tally(first, end).sort("shares", descending=True)
    looked = 2 * len(listed)
    while True:
        log = tracker.cascades(list({*listed, *bounds["cascade"].head(looked)}))
        cutoffs = Cutoffs(np.arange(len(log)), log.ages_at(now).clip(0, made["horizon"]))
        titles = log.posts.select(pl.selectors.by_name("cascade", "title", require_all=False))
        counts = titles.with_columns(actual=log.counts.by(cutoffs))
        counts = counts.with_columns(place=pl.col("actual").rank("min", descending=True))
        # A place is known where no post that was passed over could stand higher.
        passed_over = bounds["shares"][looked] if looked < len(bounds) else 0
        counts = counts.with_columns(pl.when(pl.col("actual") >= passed_over).then("place"))
        if not passed_over or counts["place"].count() >= len(listed):
            break
        looked *= 4
    ours = pl.col("cascade").is_in(listed)
    # Of posts that tie for the last place, a listed one counts as in.
    best = counts.sort("actual", ours, "cascade", descending=[True, True, False]).head(len(listed))
    return {
        "final": now >= end + made["horizon"] * MICROSECONDS,
        "rows": counts.filter(ours).select("cascade", "actual", "place").to_dicts(),
        "found": len(best.filter(ours)),
        "missed": best.filter(~ours).to_dicts(),
    }


def settle_outcomes(store: Store, tracker: Tracker) -> None:
    """Keep the outcomes that have become final, so that they outlast a retention."""
    ripe = store.query(
        "SELECT day, list FROM days WHERE outcome IS NULL "
        "AND json_extract(list, '$.span[1]') + json_extract(list, '$.horizon') * 1000000 <= ?",
        tracker.clock.now,
    )
    for day, made in ripe:
        outcome = outcome_of(tracker, json.loads(made))
        store.execute("UPDATE days SET outcome = ? WHERE day = ?", json.dumps(outcome), day)
