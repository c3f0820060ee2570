"""Each day's list: the day's posts with the largest forecasts at its end, and what then became of them."""

import json
import time
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast.cascades import Cutoffs
from ripplecast.live.clock import local_time
from ripplecast.live.journal import record, timestamp
from ripplecast.live.ranking import RunningRanking, plain_rows
from ripplecast.live.retraining import Retraining
from ripplecast.live.tracker import Tracker
from ripplecast.ranking import TopK
from ripplecast.store.writer import Store

Json = dict[str, Any]

LULL = 2.0
"""A day's list is made once none of its events has come for so many seconds."""

_LONGEST_CLOSING = MINUTE
_MOST_BACKDATED = 14


def span_of(day: date, timezone: str) -> tuple[int, int]:
    """The day's first microsecond, and the next day's."""
    midnight = datetime.min.time()
    first, end = (datetime.combine(day + timedelta(days), midnight, ZoneInfo(timezone)) for days in (0, 1))
    return round(first.timestamp()) * MICROSECONDS, round(end.timestamp()) * MICROSECONDS


class DailyLists:
    def __init__(self, store: Store, ranking: RunningRanking, retraining: Retraining) -> None:
        self._store, self._ranking, self._retraining = store, ranking, retraining
        self.closing_since: float | None = None
        """When a day was first found to need a list, until all have one."""
        self._last_late_event = -HOUR

    def today(self) -> date:
        return local_time(self._ranking.latest.now, self._ranking.tracker.timezone).date()

    def close_next(self, earliest: int) -> bool:
        """Keep the next list that is due, and say whether one was kept. It waits while its events pour in."""
        if (day := self._unlisted()) is None:
            self.closing_since = None
            return False
        clock = time.monotonic()
        self.closing_since = self.closing_since or clock
        if earliest < span_of(day, self._ranking.tracker.timezone)[1]:
            self._last_late_event = clock
        if clock - self._last_late_event < LULL and clock - self.closing_since < _LONGEST_CLOSING:
            return False
        made = self.make(day)
        self._store.execute(
            "INSERT OR IGNORE INTO days (day, list) VALUES (?, ?)", str(day), json.dumps(made)
        )
        record("day_listed", day=day, posts=made["posts"])
        return True

    def _unlisted(self) -> date | None:
        """The first ended day that has no list yet, where all that it needs is still in memory."""
        tracker = self._ranking.tracker
        recent = [self.today() - timedelta(days) for days in range(_MOST_BACKDATED, 0, -1)]
        listed = {day for (day,) in self._store.query("SELECT day FROM days WHERE day >= ?", str(recent[0]))}
        starts = tracker.starts()
        for day in recent:
            first, end = span_of(day, tracker.timezone)
            first = max(first, end - tracker.horizon + 1)
            held = first > tracker.complete_after
            if str(day) not in listed and held and ((starts >= first) & (starts < end)).any():
                return day
        return None

    def make(self, day: date) -> Json:
        """The list as of the day's end, or as of now if the day has not ended."""
        ranking, tracker, question = self._ranking, self._ranking.tracker, self._ranking.question
        first, end = span_of(day, tracker.timezone)
        with ranking.lock:
            moment, starts = min(end, ranking.latest.now), tracker.starts()
            made = (starts >= max(first, moment - tracker.horizon + 1)) & (starts < min(end, moment + 1))
            posts = ranking.candidates(moment, made)
            engine = TopK(self._retraining.as_at(moment), posts, replace(question, reasons=True))
            rows = plain_rows(engine.table(ranking.top))
        return {
            "day": str(day),
            "timezone": tracker.timezone,
            "span": [first, end],
            "time": local_time(moment, tracker.timezone).isoformat(),
            "made": timestamp(),
            "closed": moment == end,
            "model": self._retraining.learner.name,
            "horizon": question.horizon,
            "level": question.level,
            "posts": len(posts),
            "simulated": tracker.simulated,
            "rows": rows,
        }

    def kept(self, day: date | str) -> tuple[Json, Json | None] | None:
        """A day's list as it was made, with its outcome if that has been settled."""
        for made, outcome in self._store.query("SELECT list, outcome FROM days WHERE day = ?", str(day)):
            return json.loads(made), outcome and json.loads(outcome)
        return None

    def settle(self) -> None:
        """Keep the outcomes that have become final, so that they outlast a retention."""
        ripe = self._store.query(
            "SELECT day, list FROM days WHERE outcome IS NULL "
            "AND json_extract(list, '$.span[1]') + json_extract(list, '$.horizon') * 1000000 <= ?",
            self._ranking.latest.now,
        )
        for day, made in ripe:
            outcome = outcome_of(self._ranking.tracker, json.loads(made))
            self._store.execute("UPDATE days SET outcome = ? WHERE day = ?", json.dumps(outcome), day)


def outcome_of(tracker: Tracker, made: Json) -> Json:
    """The listed posts' shares and true places, and the posts that belonged in the list but were missed.

    The counts are final once each of the day's posts has reached the horizon.
    """
    (first, end), now = made["span"], tracker.clock.now
    listed = [row["cascade"] for row in made["rows"]]
    bounds = tracker.count_bounds(first, end).sort("shares", descending=True)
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
