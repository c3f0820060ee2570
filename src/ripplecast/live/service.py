"""The running system: a store, and the jobs that follow it, rank its posts and act on the result."""

import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Self

import httpx
from filelock import FileLock, Timeout

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted
from ripplecast.live.alerts import AlertRule, Alerts
from ripplecast.live.clock import FeedClock
from ripplecast.live.days import DailyLists
from ripplecast.live.journal import record
from ripplecast.live.metrics import Metrics
from ripplecast.live.options import LiveOptions
from ripplecast.live.ranking import RunningRanking
from ripplecast.live.retraining import Retraining
from ripplecast.live.scheduler import Scheduler
from ripplecast.live.tracker import Tracker
from ripplecast.live.upkeep import Upkeep
from ripplecast.live.webhooks import deliver_next
from ripplecast.models.registry import resolve_model
from ripplecast.store.catalogue import EVENTS, StoreError
from ripplecast.store.writer import Part, Receipt, Statement, Store


class Live:
    """Entering it loads the store and ranks; `start` then keeps it up to date until it is left."""

    def __init__(self, store: Store, options: LiveOptions | None = None) -> None:
        self.store, self.options = store, (options := options or LiveOptions())
        self.version = 0
        """Rises whenever anything that a page shows has changed."""
        self.metrics = Metrics()
        self.scheduler = Scheduler(self.metrics, self.touch)
        question, learner = options.question, resolve_model(options.model, options.parameters)
        self.tracker = Tracker(
            store, round(question.horizon * MICROSECONDS), FeedClock(store.setting("clock", 0))
        )
        self.retraining = Retraining(store, self.tracker, learner, question)
        self.ranking = RunningRanking(
            self.tracker, self.retraining.model, question, options.top, self.metrics
        )
        self.alerts = Alerts(store, self.ranking, deliver=options.webhook is not None)
        self.days = DailyLists(store, self.ranking, self.retraining)
        self.upkeep = Upkeep(store, self.ranking, options.retention)
        self._refreshed = 0
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        began, path = time.monotonic(), self.store.path
        with ExitStack() as exits, muted():
            try:
                exits.enter_context(FileLock(path / ".server.lock", blocking=False, thread_local=False))
            except Timeout:
                raise RipplecastError(
                    "store_served", "Another server is running on the store {path}.", path=path
                ) from None
            self.ranking.update(self.retraining.model)
            for rule in self.options.rules:
                self.add_rule(rule)
            self._exits = exits.pop_all()
        events, seconds = self.ranking.latest.events, round(time.monotonic() - began, 2)
        record("opened", store=path, events=events, posts=len(self.tracker), seconds=seconds)
        return self

    def __exit__(self, *_: object) -> None:
        self.scheduler.stop()
        with suppress(StoreError):
            self.upkeep.save_clock()
        self._exits.close()
        record("stopped", store=self.store.path)

    def start(self) -> Self:
        self.scheduler.every(0.1, self.refresh, "refresh")
        self.scheduler.every(2.0, self.tidy, "tidy")
        if self.retraining.learner.learns:
            self.scheduler.every(2.0, self.retraining.run, "retrain", rest=5)
        if address := self.options.webhook:
            client = self._exits.enter_context(httpx.Client())

            def deliver() -> None:
                while not self.scheduler.stopping.is_set() and deliver_next(self.store, client, address):
                    self.touch()

            self.scheduler.every(0.25, deliver, "deliver")
        return self

    def touch(self) -> None:
        self.version += 1

    @property
    def backlog(self) -> int:
        return self.store.ends()[EVENTS] - self.ranking.latest.events

    def append(self, parts: Sequence[Part], also: Sequence[Statement] = ()) -> Receipt:
        try:
            with self.metrics.storing.time():
                receipt = self.store.append(parts, also)
        except StoreError as error:
            self.scheduler.report("store", error)
            raise
        self.scheduler.report("store", None)
        self.metrics.received.inc(receipt.stored * (parts[0].kind == EVENTS))
        return receipt

    def add_rule(self, rule: AlertRule) -> None:
        with self.ranking.lock, muted():
            self.ranking.update(self.retraining.model)
            self.alerts.add_rule(rule)
        self.touch()

    def refresh(self) -> None:
        """Bring the ranking, the alerts and the daily lists up to date with the store."""
        with self.ranking.lock:
            earliest, latest = self.ranking.update(self.retraining.model), self.ranking.latest
            if changed := latest.number != self._refreshed:
                self.touch()
            if self.alerts.check():
                self.touch()
            if changed or self.days.closing_since is not None:
                if self.days.close_next(earliest):
                    self.touch()
                if self.days.closing_since is None:
                    self.tracker.evict(latest.now)
            self._refreshed = latest.number

    def tidy(self) -> None:
        """Settle the outcomes of daily lists, before the retention can delete their posts."""
        self.days.settle()
        self.upkeep.run()

    def read_metrics(self) -> Metrics:
        """The metrics, with the gauges read now."""
        metrics, store, latest = self.metrics, self.store, self.ranking.latest
        metrics.stored.set(store.ends()[EVENTS])
        metrics.backlog.set(self.backlog)
        metrics.segments.set(len(store.segments(EVENTS)))
        metrics.tracked.set(len(self.tracker))
        metrics.feed_time.set(latest.now / MICROSECONDS)
        metrics.silence.set(self.ranking.silence)
        metrics.model_time.set((latest.model.until or 0) / MICROSECONDS)
        metrics.disk_free.set(shutil.disk_usage(store.path).free)
        counts = dict(store.query("SELECT delivery, count(*) FROM alerts WHERE body NOT NULL GROUP BY 1"))
        for state in (None, "pending", "delivered", "failed"):
            metrics.alerts.labels(state or "none").set(counts.get(state, 0))
        return metrics
