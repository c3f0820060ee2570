"""The running system: threads that follow a store, rank its posts, and act on the result."""

import shutil
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

import httpx
import polars as pl
from filelock import FileLock, Timeout

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE, format_duration
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted
from ripplecast.cascades import Cascades
from ripplecast.live import alerts, days, training
from ripplecast.live.clock import FeedClock, local_time
from ripplecast.live.journal import record
from ripplecast.live.metrics import Metrics
from ripplecast.live.ranking import growing
from ripplecast.live.shelf import Shelf
from ripplecast.live.tracker import NEVER, Tracker
from ripplecast.models.base import Question
from ripplecast.models.checkpoints import untrained
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.ranking import TopK
from ripplecast.store import upkeep
from ripplecast.store.catalogue import EVENTS, StoreError
from ripplecast.store.writer import Part, Receipt, Store

MOST_TOP = 1_000

LULL = 2.0
"""A day's list is made once none of its events has come for so many seconds."""

_LONGEST_CLOSING = MINUTE


@dataclass(frozen=True)
class LiveOptions:
    model: ModelChoice = DEFAULT_MODEL
    question: Question = field(default_factory=Question)
    parameters: SeismicParameters = field(default_factory=SeismicParameters)
    top: int = 100
    """The length of the running ranking and of each day's list."""
    rules: Sequence[alerts.Rule] = ()
    webhook: str | None = None
    retention: float | None = None
    """Seconds after its last event at which a post is deleted."""
    quiet_after: float = 5 * MINUTE

    def __post_init__(self) -> None:
        if not 1 <= self.top <= MOST_TOP:
            raise RipplecastError(f"--top must be from 1 to {MOST_TOP:,}, not {self.top}.")
        if self.retention is not None and self.retention < (least := self.question.horizon + DAY):
            raise RipplecastError(
                f"A retention of {format_duration(self.retention)} would delete posts before their "
                "outcome is known. "
                f"It must be {format_duration(least)} or more: the horizon and a day."
            )
        if self.webhook is not None:
            alerts.check_webhook(self.webhook)


@dataclass(frozen=True)
class Standing:
    """The running ranking at one moment."""

    now: int
    events: int
    """How many of the store's events it reflects."""
    growing: int
    rows: pl.DataFrame


class Live:
    """Entering it loads the store and ranks; `start` then keeps it up to date until it is left."""

    def __init__(self, store: Store, options: LiveOptions | None = None) -> None:
        self.store, self.options = store, options or LiveOptions()
        self.metrics = Metrics()
        self.stopping = threading.Event()
        self.version = 0
        """Rises whenever anything that a page shows has changed."""
        self.problems: dict[str, str] = {}
        """Why each task that is failing fails."""
        self.standing = Standing(0, 0, 0, pl.DataFrame())
        horizon = round(self.options.question.horizon * MICROSECONDS)
        self.tracker = Tracker(store, horizon, FeedClock(store.setting("clock", 0)))
        self.learner = resolve_model(self.options.model, self.options.parameters)
        self.name, self.learns = self.learner.name, self.learner.learns
        self.model = self._earlier_model = untrained(self.learner) if self.learns else self.learner
        self._checkpoint = None
        if (text := store.setting("model")) and (kept := self.learner.from_json(text)):
            self.model, self._checkpoint = kept, store.setting("checkpoint")
        self._shelf = Shelf(self.tracker)
        self._heard = time.monotonic()
        self._working = threading.Lock()
        self._ranked_for: object = None
        self._alerted_for: object = None
        self._closing_since: float | None = None
        self._trained_at = self._expired_before = 0
        self._swept = self._last_straggler = -HOUR
        self._threads: list[threading.Thread] = []
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            try:
                exits.enter_context(
                    FileLock(self.store.path / ".server.lock", blocking=False, thread_local=False)
                )
            except Timeout:
                raise RipplecastError(f"Another server is running on the store {self.store.path}.") from None
            began = time.monotonic()
            with muted():
                self._rank()
            for rule in self.options.rules:
                self.add_rule(rule)
            self._exits = exits.pop_all()
        seconds = round(time.monotonic() - began, 2)
        record(
            "opened",
            store=self.store.path,
            events=self.standing.events,
            posts=len(self.tracker),
            seconds=seconds,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        for thread in self._threads:
            thread.join()
        with suppress(StoreError):
            self._save_clock()
        self._exits.close()
        record("stopped", store=self.store.path)

    def start(self) -> Self:
        self.every(0.1, self.refresh)
        self.every(2.0, self.tidy)
        if self.learns:
            self.every(2.0, self.retrain, rest=5)
        if address := self.options.webhook:
            client = self._exits.enter_context(httpx.Client())

            def deliver() -> None:
                while not self.stopping.is_set() and alerts.deliver_next(self.store, client, address):
                    self.touch()

            self.every(0.25, deliver)
        return self

    def every(self, pause: float, work: Callable[[], object], rest: float = 0) -> None:
        """Repeat `work` on a thread, through any failure, pausing `rest` times as long as it took or more."""

        def loop() -> None:
            wait = 0.0
            while not self.stopping.wait(wait):
                began = time.monotonic()
                try:
                    with muted():
                        work()
                    self._report(work.__name__, None)
                    wait = max(pause, rest * (time.monotonic() - began))
                except (Exception, pl.exceptions.PanicException) as error:
                    self._report(work.__name__, error)
                    wait = max(pause, 1.0, rest * (time.monotonic() - began))

        self._threads.append(threading.Thread(target=loop, name=work.__name__))
        self._threads[-1].start()

    def _report(self, task: str, error: BaseException | None) -> None:
        reason = error and (str(error) if isinstance(error, RipplecastError) else repr(error))
        if error is not None:
            self.metrics.failures.labels(task).inc()
        if reason == self.problems.get(task):
            return
        self.problems = {name: text for name, text in (self.problems | {task: reason}).items() if text}
        trace = (
            None if isinstance(error, RipplecastError | None) else "".join(traceback.format_exception(error))
        )
        record(
            "failing" if error else "recovered", problem=bool(error), task=task, reason=reason, trace=trace
        )
        self.touch()

    def touch(self) -> None:
        self.version += 1

    @property
    def silence(self) -> float:
        """Seconds since new events were last seen, or since the start."""
        return time.monotonic() - self._heard

    @property
    def backlog(self) -> int:
        return self.store.ends()[EVENTS] - self.standing.events

    def append(self, part: Part) -> Receipt:
        try:
            with self.metrics.storing.time():
                receipt = self.store.append([part])
        except StoreError as error:
            self._report("store", error)
            raise
        self._report("store", None)
        self.metrics.received.inc(receipt.stored * (part.kind == EVENTS))
        return receipt

    def add_rule(self, rule: alerts.Rule) -> None:
        with self._working, muted():
            self._rank()
            posts = growing(self._shelf, self.standing.now, self.options.question.horizon)
            alerts.add_rule(self.store, self.tracker, posts, rule)
        self.touch()

    def refresh(self) -> None:
        """Bring the ranking, the alerts and the daily lists up to date with the store."""
        with self._working:
            earliest = self._rank()
            rules = alerts.rules_of(self.store)
            changed = self._alerted_for != (self._ranked_for, rules)
            if changed:
                posts = growing(self._shelf, self.standing.now, self.options.question.horizon)
                deliver = self.options.webhook is not None
                model = self.model if self.model.gives_probability else PRIOR
                engine = TopK(model, posts, self.options.question)
                raised = [
                    alerts.raise_alerts(self.store, self.tracker, posts, engine, rule, deliver)
                    for rule in rules
                ]
                if any(raised):
                    self.touch()
                self._alerted_for = None if any(raised) else (self._ranked_for, rules)
            if (changed or self._closing_since is not None) and self._close_days(earliest):
                self.tracker.evict(self.standing.now)

    def _rank(self) -> int:
        """Returns the earliest time among the new events."""
        began = time.monotonic()
        earliest, model = self.tracker.catch_up(), self.model
        if earliest != NEVER:
            self._heard = time.monotonic()
        if not self.standing.events:
            self.tracker.timezone = self.store.timezone
        now = self.tracker.clock.now
        if self._ranked_for != (state := (dict(self.tracker.ends), now, model)):
            posts = growing(self._shelf, now, self.options.question.horizon)
            engine = TopK(model, posts, replace(self.options.question, reasons=True))
            rows = engine.table(self.options.top)
            self.standing, self._ranked_for = (
                Standing(now, self.tracker.ends[EVENTS], len(posts), rows),
                state,
            )
            self.metrics.forecast.set(engine.scored)
            self.metrics.ranking.observe(time.monotonic() - began)
            self.touch()
        return earliest

    def _close_days(self, earliest: int) -> bool:
        """Make the next list that is due, and say whether none was. It waits while its events pour in."""
        if day := days.unlisted_day(self.store, self.tracker):
            end = days.span_of(day, self.tracker.timezone)[1]
            self._closing_since = self._closing_since or time.monotonic()
            if earliest < end:
                self._last_straggler = time.monotonic()
            lull = time.monotonic() - self._last_straggler
            if lull < LULL and time.monotonic() - self._closing_since < _LONGEST_CLOSING:
                return False
            # A model that learned past the day's end has seen the future of its posts.
            models = (self.model, self._earlier_model, untrained(self.learner)) if self.learns else ()
            model = next((each for each in models if (each.until or 0) <= end), self.model)
            made = days.make_list(self._shelf, day, model, self.name, self.options.question, self.options.top)
            days.keep_list(self.store, made)
            record("day_listed", day=day, posts=made["posts"])
            self.touch()
            return False
        self._closing_since = None
        return True

    def holding(self, ids: Sequence[str]) -> Cascades:
        """A log with those of these posts that exist. The leaders, which are the costly ones, lie ready."""
        leaders = self._shelf.log
        return leaders if leaders.ids.is_in(list(ids)).sum() == len(ids) else self.tracker.cascades(ids)

    def today(self) -> date:
        return local_time(self.standing.now, self.tracker.timezone).date()

    def list_so_far(self) -> days.Json:
        """Today's list, as it would be made now."""
        with self._working, muted():
            options = self.options
            return days.make_list(
                self._shelf, self.today(), self.model, self.name, options.question, options.top
            )

    def retrain(self) -> None:
        """Learn anew if one of the model's checkpoints has passed."""
        now = self.standing.now
        if abs(now - self._trained_at) < MINUTE * MICROSECONDS:
            return
        question = self.learner.training_question(self.options.question)
        times = self.learner.checkpoints(self.tracker.all_starts(), question)
        checkpoint = int(times[times <= now][-1]) if (times <= now).any() else None
        if checkpoint is not None and checkpoint != self._checkpoint:
            began = time.monotonic()
            if model := self.learner.learn(training.history(self.store, checkpoint), question):
                if text := model.to_json():
                    self.store.set("model", text)
                    self.store.set("checkpoint", checkpoint)
                self._earlier_model, self.model = self.model, model
                record("retrained", model=self.name, seconds=round(time.monotonic() - began, 1))
            self._checkpoint = checkpoint
        self._trained_at = now

    def tidy(self) -> None:
        """Compact the store, settle outcomes, and apply the retention."""
        if time.monotonic() - self._swept > HOUR:
            self._swept = time.monotonic()
            upkeep.sweep(self.store)
        upkeep.compact(self.store)
        self._save_clock()
        days.settle_outcomes(self.store, self.tracker)
        if self.options.retention is None:
            return
        # Once a day, and never on the word of a feed that runs ahead of the wall.
        now = min(self.standing.now / MICROSECONDS, time.time())
        before = int((now - self.options.retention) // DAY * DAY) * MICROSECONDS
        if before > self._expired_before:
            deleted = upkeep.expire(self.store, before, dict(self.tracker.ends))
            self.store.execute("DELETE FROM keys WHERE stored < ?", time.time() - self.options.retention)
            with self._working:
                self.tracker.forget(deleted)
            self._expired_before = before
            if len(deleted):
                record("expired", posts=len(deleted))

    def _save_clock(self) -> None:
        if self.standing.now > self.store.setting("clock", 0):
            self.store.set("clock", self.standing.now)

    def measure(self) -> Metrics:
        """The metrics, with the gauges read now."""
        metrics, counts = (
            self.metrics,
            dict(self.store.query("SELECT delivery, count(*) FROM alerts WHERE body NOT NULL GROUP BY 1")),
        )
        metrics.stored.set(self.store.ends()[EVENTS])
        metrics.backlog.set(self.backlog)
        metrics.segments.set(len(self.store.segments(EVENTS)))
        metrics.tracked.set(len(self.tracker))
        metrics.feed_time.set(self.standing.now / MICROSECONDS)
        metrics.silence.set(self.silence)
        metrics.model_time.set((self.model.until or 0) / MICROSECONDS)
        metrics.disk_free.set(shutil.disk_usage(self.store.path).free)
        for state in (None, "pending", "delivered", "failed"):
            metrics.alerts.labels(state or "none").set(counts.get(state, 0))
        return metrics
