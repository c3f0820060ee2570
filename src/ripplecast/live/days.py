"""Each day's list: the day's posts with the largest forecasts at its end, and what then became of them."""

import json
import threading
import time
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from ripplecast._core.durations import MICROSECONDS, MINUTE, WEEK
from ripplecast.cascades import Cascades
from ripplecast.live.journal import record, timestamp
from ripplecast.live.json_rows import Json, json_rows
from ripplecast.live.outcomes import outcome_of
from ripplecast.live.ranking import RunningRanking
from ripplecast.live.retraining import Retraining
from ripplecast.live.tracking.candidates import candidates
from ripplecast.ranking import Rows, TopK
from ripplecast.store.catalogue import EVENTS, Segment
from ripplecast.store.writer import Store

IDLE_SECONDS = 2.0
"""A day's list is made once none of its events has come for so many seconds."""

_LONGEST_CLOSING = MINUTE
_MOST_BACKDATED = 14
_OUTCOME = ("final", "found", "missed")
_LATEST_READING = round(WEEK * MICROSECONDS)
"""A reading so long after the horizon still settles a post's final size."""


def span_of(day: date, timezone: str) -> tuple[int, int]:
    """The day's first microsecond, and the next day's."""
    midnight = datetime.min.time()
    first, end = (datetime.combine(day + timedelta(days), midnight, ZoneInfo(timezone)) for days in (0, 1))
    return round(first.timestamp()) * MICROSECONDS, round(end.timestamp()) * MICROSECONDS


class DailyLists:
    """A list never changes once its day has ended. Its outcome follows the store."""

    def __init__(self, store: Store, ranking: RunningRanking, retraining: Retraining) -> None:
        self._store, self._ranking, self._retraining = store, ranking, retraining
        self._closing_since: float | None = None

    def today(self) -> date | None:
        latest = self._ranking.latest
        return self._ranking.tracker.local(latest.now).date() if latest.events else None

    def names(self) -> list[str]:
        """The days that have or will have a list, the latest first."""
        kept = {day for (day,) in self._store.query("SELECT day FROM days")}
        today = self.today()
        return sorted(kept | {str(day) for day in [*self.unlisted(), today] if day}, reverse=True)

    def unlisted(self) -> list[date]:
        """The recent days that have ended since the log began, and have posts but no list yet."""
        tracker, today = self._ranking.tracker, self.today()
        recent = [today - timedelta(days) for days in range(_MOST_BACKDATED, 0, -1)] if today else []
        listed = {day for (day,) in self._store.query("SELECT day FROM days")}
        spans = {day: span_of(day, tracker.timezone) for day in recent if str(day) not in listed}
        began = max(tracker.clock.first, tracker.clock.began)
        if not (spans := {day: span for day, span in spans.items() if span[1] >= began}):
            return []
        start, read = tracker.all_times()
        counted = start if tracker.has_events or tracker.whole is not None else read
        return [
            day
            for day, (first, end) in spans.items()
            if ((start >= first) & (start < end) & (counted <= end)).any()
        ]

    def close(self, stopping: threading.Event) -> list[date]:
        """Store the lists that are due, and return their days. A day waits while its events arrive."""
        closed: list[date] = []
        tracker = self._ranking.tracker
        for day in self.unlisted():
            self._closing_since = self._closing_since or time.monotonic()
            waited = time.monotonic() - self._closing_since
            arriving = tracker.silence(span_of(day, tracker.timezone)[1]) < IDLE_SECONDS
            if stopping.is_set() or (arriving and waited < _LONGEST_CLOSING):
                return closed
            made = self._make(day)
            self._store.execute(
                "INSERT OR IGNORE INTO days (day, list) VALUES (?, ?)", str(day), json.dumps(made)
            )
            record("day_listed", day=day, posts=made["posts"])
            closed.append(day)
        self._closing_since = None
        return closed

    @property
    def closing(self) -> bool:
        return self._closing_since is not None

    def _make(self, day: date) -> Json:
        """The list as of the day's end, or as of now if the day has not ended."""
        ranking, question = self._ranking, self._ranking.question
        first, end = span_of(day, ranking.tracker.timezone)
        model = self._retraining.as_at(end) if end <= ranking.latest.now else None
        with ranking.lock:
            tracker, moment = ranking.tracker, min(end, ranking.latest.now)
            made = tracker.made_between(first, end)

            def logs(codes: Rows) -> list[tuple[Cascades, Rows]]:
                log = tracker.cascades(made.ids().gather(codes))
                return [(log, np.arange(len(log)))]

            posts = candidates(tracker, made, moment, logs)
            engine = TopK(model or ranking.latest.model, posts, replace(question, reasons=True))
            rows = json_rows(engine.table(ranking.top, "forecast"))
        return {
            "day": str(day),
            "timezone": tracker.timezone,
            "span": [first, end],
            "time": tracker.local(moment).isoformat(),
            "made": timestamp(),
            "closed": moment == end,
            "model": self._retraining.learner.name,
            "measure": tracker.measure,
            "horizon": question.horizon,
            "level": question.level,
            "posts": len(posts),
            "simulated": tracker.contents.simulated,
            "rows": rows,
        }

    def get(self, day: date) -> Json | None:
        """A day's list, each row with its outcome, final or so far."""
        if kept := self._store.query("SELECT list, outcome FROM days WHERE day = ?", str(day)):
            made, outcome = json.loads(kept[0][0]), json.loads(kept[0][1] or "null")
        elif day == self.today() or day in self.unlisted():
            made, outcome = self._make(day), None
        else:
            return None
        outcome = self._outcome(made, outcome)
        actual, blank = {row["cascade"]: row for row in outcome["rows"]}, {"actual": None, "place": None}
        rows = [row | actual.get(row["cascade"], blank) for row in made["rows"]]
        # The lists of format 1 name no measure.
        return {"measure": "shares"} | made | {name: outcome[name] for name in _OUTCOME} | {"rows": rows}

    def save_outcomes(self) -> bool:
        """Store the final outcomes, so that they outlast a retention, and say whether any has changed."""
        latest, changed = self._ranking.latest, False
        finished = self._store.query(
            "SELECT day, json_extract(list, '$.span[1]') + 1e6 * json_extract(list, '$.horizon') AS ends, "
            "json_extract(outcome, '$.events') FROM days "
            "WHERE ends <= ? AND coalesce(json_extract(list, '$.measure'), 'shares') = ?",
            *(latest.now, latest.leaders.measure),
        )
        segments = self._store.segments(EVENTS)
        for day, ends, seen in finished:
            if self._is_stale(ends, seen, segments):
                ((made, kept),) = self._store.query("SELECT list, outcome FROM days WHERE day = ?", day)
                outcome = self._outcome(json.loads(made), json.loads(kept or "null"))
                outcome["events"] = latest.events
                self._store.execute("UPDATE days SET outcome = ? WHERE day = ?", json.dumps(outcome), day)
                changed = True
        return changed

    def _is_stale(self, ends: float, seen: int | None, segments: list[Segment]) -> bool:
        """Whether any row past the first `seen` could bear on posts that are finished by the time `ends`."""
        until = ends + (0 if self._ranking.tracker.has_events else _LATEST_READING)
        taken = self._ranking.latest.events
        return seen is None or (
            seen < taken and any(each.end > seen and (each.earliest or 0) <= until for each in segments)
        )

    def _outcome(self, made: Json, kept: Json | None) -> Json:
        tracker, ends = self._ranking.tracker, made["span"][1] + made["horizon"] * MICROSECONDS
        if made.get("measure", "shares") != tracker.measure:
            return kept or {"final": False, "rows": [], "found": None, "missed": []}
        if kept and not self._is_stale(ends, kept.get("events"), self._store.segments(EVENTS)):
            return kept
        outcome = outcome_of(tracker, made, self._ranking.latest.now)
        return kept if kept and self._has_expired(kept, outcome) else outcome

    def _has_expired(self, kept: Json, fresh: Json) -> bool:
        """Whether a retention has deleted posts of an outcome, so that only the stored one is right."""
        tracker, counts = self._ranking.tracker, {row["cascade"]: row["actual"] for row in fresh["rows"]}
        for row in kept["rows"]:
            # A late event brings a deleted post back with a lower count.
            if row["cascade"] not in counts or (
                tracker.has_events and counts[row["cascade"]] < row["actual"]
            ):
                return True
        return len(tracker.cascades([row["cascade"] for row in kept["missed"]])) < len(kept["missed"])
