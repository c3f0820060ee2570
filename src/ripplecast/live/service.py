"""The running system: a store, and the jobs that follow it, rank its posts and act on the result."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import httpx

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted
from ripplecast.io.parsing.columns import match_columns
from ripplecast.live.alerts.raising import AlertRule, Alerts
from ripplecast.live.alerts.webhook import Delivery
from ripplecast.live.days import DailyLists
from ripplecast.live.journal import record
from ripplecast.live.marks import Marks
from ripplecast.live.metrics import Metrics
from ripplecast.live.options import LiveOptions
from ripplecast.live.ranking import RunningRanking
from ripplecast.live.retraining import Retraining
from ripplecast.live.scheduler import Scheduler
from ripplecast.live.tracking.tracker import Tracker
from ripplecast.models.registry import resolve_model
from ripplecast.store import upkeep
from ripplecast.store.catalogue import EVENTS, StoreError
from ripplecast.store.erasure import erase
from ripplecast.store.retention import Retention
from ripplecast.store.writer import BatchPart, Receipt, Statement, Store

if TYPE_CHECKING:
    from ripplecast.live.feeds.jetstream import Jetstream

_FEED_BACKLOG = 200_000
"""A followed feed waits while the ranking is so many events behind."""


class Live:
    """Entering it loads the store and ranks; `start` then keeps it up to date until it is left."""

    def __init__(
        self, store: Store, options: LiveOptions | None = None, feed: "Jetstream | None" = None
    ) -> None:
        options = options or LiveOptions()
        learner = resolve_model(options.model, options.parameters)
        # The store holds a known column under its standard name, such as "category" for "分类".
        named = (*options.question.features, *learner.features)
        features = tuple(
            dict.fromkeys(next(iter(match_columns([name], key="cascade")), name) for name in named)
        )
        options = replace(options, question=replace(options.question, features=features))
        self.store, self.options, self.feed = store, options, feed
        self.version = 0
        """Rises whenever anything that a page shows has changed."""
        self.metrics = Metrics()
        self.scheduler = Scheduler(self.metrics, self.touch)
        self.ranking = RunningRanking(store, options.question, options.measure, options.top, self.metrics)
        self.retraining = Retraining(store, self.ranking, learner)
        self.alerts = Alerts(store, self.ranking, deliver=options.webhook is not None)
        self.days = DailyLists(store, self.ranking, self.retraining)
        self.marks = Marks(store, self.ranking)
        self._retention = None if options.retention is None else Retention(store, options.retention)
        self._listed_for = 0
        """The revision for which the daily lists were last brought up to date."""
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        began = time.monotonic()
        with ExitStack() as exits, muted():
            exits.enter_context(self.store.serving())
            self.ranking.catch_up()
            if not self.feed and (mismatch := next(self._mismatches(), None)):
                raise RipplecastError(mismatch)
            if not self.options.measure and self.tracker.measure != "shares":
                self.alerts.move_rules("shares")
            self.ranking.rank(self.retraining.model)
            for rule in self.options.rules:
                self.alerts.add_rule(rule)
            self._exits = exits.pop_all()
        events, seconds = self.ranking.latest.events, round(time.monotonic() - began, 2)
        record("opened", store=self.store.path, events=events, posts=len(self.tracker.posts), seconds=seconds)
        return self

    def __exit__(self, *_: object) -> None:
        self.scheduler.stop()
        with suppress(StoreError):
            erase(self.store, closing=True)
        self._exits.close()
        record("stopped", store=self.store.path)

    def start(self) -> Self:
        every = self.scheduler.every
        # A feed is read on a thread of this process, and needs its share of the time.
        every(0.1, self.refresh, "refresh", pause_ratio=1 if self.feed else 0)
        every(0.5, self.close_days, "days")
        every(2.0, self.tidy, "tidy", pause_ratio=1)
        every(2.0, self.retraining.run, "retrain", pause_ratio=5)
        every(HOUR, lambda: upkeep.sweep(self.store), "sweep")
        if feed := self.feed:
            every(1.0, lambda: self._follow(feed), "follow")
        if self.options.webhook:
            delivery = Delivery(self.store, self.options.webhook, self._exits.enter_context(httpx.Client()))
            every(0.25, lambda: self._deliver(delivery), "deliver")
        return self

    @property
    def tracker(self) -> Tracker:
        return self.ranking.tracker

    @property
    def backlog(self) -> int:
        return self.store.ends()[EVENTS] - self.ranking.latest.events

    @property
    def quiet(self) -> bool:
        """Whether no event has come for too long. Totals may be read as seldom as once a day."""
        usual = 5 * MINUTE if self.ranking.latest.leaders.has_events else 25 * HOUR
        return self.tracker.silence() > (self.options.quiet_after or usual)

    def touch(self) -> None:
        """Have the open pages sent the new state."""
        self.version += 1

    def append(self, parts: Sequence[BatchPart], also: Iterable[Statement] = ()) -> Receipt:
        try:
            with self.metrics.storing.time():
                receipt = self.store.append(parts, also)
        except StoreError as error:
            self.scheduler.report("store", error)
            raise
        self.scheduler.report("store", None)
        self.metrics.received.inc(receipt.stored if parts and parts[0].kind == EVENTS else 0)
        return receipt

    def add_rule(self, rule: AlertRule) -> None:
        with self.ranking.lock, muted():
            self._rank()
            self.alerts.add_rule(rule)
        self.touch()

    def refresh(self) -> None:
        """Bring the ranking and the alerts up to date with the store."""
        with self.ranking.lock:
            self._rank()
            if self.alerts.check():
                self.touch()

    def _rank(self) -> None:
        measure = self.tracker.measure
        self.ranking.catch_up()
        if self.tracker.measure != measure:
            self.alerts.move_rules(measure)
        if self.ranking.rank(self.retraining.model):
            self.touch()

    def close_days(self) -> None:
        """Make the daily lists that are due. Only then may finished posts leave memory."""
        latest = self.ranking.latest
        if latest.number == self._listed_for:
            return
        if self.days.close(self.scheduler.stopping):
            self.touch()
        if not self.days.closing:
            with self.ranking.lock:
                self.tracker.evict(latest.now)
            self._listed_for = latest.number

    def tidy(self) -> None:
        """Outcomes and titles are saved first, as the retention may then delete their posts."""
        if any([self.days.save_outcomes(), self.marks.update_titles(), upkeep.tidy(self.store)]):
            self.touch()
        latest = self.ranking.latest
        if self._retention and len(deleted := self._retention.apply(latest.now, latest.ends)):
            self.ranking.forget(deleted)
            record("expired", posts=len(deleted))

    def _follow(self, feed: "Jetstream") -> None:
        stopping = self.scheduler.stopping
        for receipt in feed.follow(self.store, stopping):
            self.metrics.received.inc(receipt.stored)
            self.scheduler.report("follow", None)
            while self.backlog > _FEED_BACKLOG and not stopping.wait(0.1):
                pass

    def _deliver(self, delivery: Delivery) -> None:
        while not self.scheduler.stopping.is_set() and delivery.send_next():
            self.touch()

    def problems(self) -> dict[str, Message]:
        """Why each task that is failing fails."""
        lost = self.feed and self.feed.problem
        return self.scheduler.problems | ({"follow": lost} if lost else {})

    def warnings(self) -> list[Message]:
        """What makes the forecasts less sure than they look."""
        tracker, found = self.tracker, list(self._mismatches())

        def shown(moment: int) -> str:
            return f"{tracker.local(moment):%Y-%m-%d %H:%M}"

        if self.retraining.warning:
            found.append(self.retraining.warning)
        if tracker.newest > tracker.now:
            found.append(
                Message(
                    "live_stray",
                    "An event dated {time} lies far ahead of the rest. It counts once the feed gets there.",
                    time=shown(tracker.newest),
                )
            )
        lost = [(gap.first, gap.end) for gap in self.store.gaps() if gap.first and gap.end]
        first, end = max([*lost, *map(tuple, tracker.clock.gaps.tolist())], default=(0, 0))
        if end and end > tracker.now - tracker.horizon:
            found.append(
                Message(
                    "live_gap",
                    "The feed has a gap from {first} to {end}, so the counts of older posts may be too low.",
                    first=shown(first),
                    end=shown(end),
                )
            )
        return found

    def _mismatches(self) -> Iterator[Message]:
        return self.tracker.contents.lacking(self.tracker.measure, self.options.question.features)

    def read_metrics(self) -> Metrics:
        """The metrics, with the gauges read now."""
        metrics, store, latest = self.metrics, self.store, self.ranking.latest
        metrics.stored.set(store.ends()[EVENTS])
        metrics.backlog.set(self.backlog)
        metrics.segments.set(len(store.segments(EVENTS)))
        metrics.tracked.set(len(self.tracker.posts))
        metrics.feed_time.set(latest.now / MICROSECONDS)
        metrics.silence.set(self.tracker.silence())
        metrics.model_time.set((latest.model.until or 0) / MICROSECONDS)
        metrics.disk_free.set(shutil.disk_usage(store.path).free)
        counts = dict(store.query("SELECT delivery, count(*) FROM alerts WHERE body NOT NULL GROUP BY 1"))
        for state in (None, "pending", "delivered", "failed"):
            metrics.alerts.labels(state or "none").set(counts.get(state, 0))
        return metrics
