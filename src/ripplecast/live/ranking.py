"""The running ranking: the top posts in memory, ranked anew whenever the store or the model has changed."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from ripplecast.cascades import Cascades
from ripplecast.forecasting import check_model_measure
from ripplecast.live.metrics import Metrics
from ripplecast.live.tracking.candidates import candidates
from ripplecast.live.tracking.leaders import LeaderCache
from ripplecast.live.tracking.tracker import Tracker
from ripplecast.models.base import Model, Question
from ripplecast.ranking import DEFAULT_SORT, Candidates, TopK
from ripplecast.store.catalogue import EVENTS, StoreReader


@dataclass(frozen=True)
class StoreSize:
    posts: int
    events: int


class Snapshot(NamedTuple):
    """Some posts, with the moment and the trained model of one revision of the running ranking."""

    revision: int
    now: int
    model: Model
    log: Cascades
    size: StoreSize | None = None

    def only(self, ids: Sequence[str]) -> "Snapshot":
        """With those of these posts that it holds, in this order."""
        positions = [position for name in ids if (position := self.log.ids.index_of(name)) is not None]
        return self._replace(log=self.log.take(positions))


@dataclass(frozen=True, eq=False)
class Revision:
    """The running ranking as of `now`, which reflects the store's rows up to `ends`."""

    number: int
    now: int
    model: Model
    ends: dict[str, int]
    posts: int
    growing: int
    rows: pl.DataFrame
    leaders: Cascades

    @property
    def events(self) -> int:
        return self.ends[EVENTS]

    def snapshot(self, log: Cascades) -> Snapshot:
        return Snapshot(self.number, self.now, self.model, log, StoreSize(self.posts, self.events))


class RunningRanking:
    """Any thread may read `latest`. One that changes the tracker, or uses its codes, holds `lock`."""

    def __init__(
        self, store: StoreReader, question: Question, measure: str | None, top: int, metrics: Metrics
    ) -> None:
        self.question, self.measure, self.top = question, measure, top
        self.lock = threading.RLock()
        self.tracker = Tracker(store, question, measure)
        self._cache, self._metrics = LeaderCache(self.tracker), metrics
        self._ranked_ends: dict[str, int] | None = None
        self.latest = Revision(0, 0, Model(), dict(self.tracker.ends), 0, 0, pl.DataFrame(), self._cache.log)

    def catch_up(self) -> None:
        """Take in what has been stored. If rows were removed or the measure has changed, read all anew."""
        tracker, store = self.tracker, self.tracker.store
        if tracker.rewrites != store.rewrites:
            tracker = Tracker(store, self.question, self.measure)
        tracker.catch_up()
        if (measure := tracker.measure_named(self.measure)) != tracker.measure:
            tracker = Tracker(store, self.question, measure)
            tracker.catch_up()
        if tracker is not self.tracker:
            self.tracker, self._cache, self._ranked_ends = tracker, LeaderCache(tracker), None

    def rank(self, model: Model) -> bool:
        """Make a new revision if the rows or the model have changed, and say whether they had."""
        tracker, began = self.tracker, time.monotonic()
        if self._ranked_ends == tracker.ends and model is self.latest.model:
            return False
        check_model_measure(model, tracker.example)
        posts, ends = self.growing(), dict(tracker.ends)
        engine = TopK(model, posts, replace(self.question, reasons=True))
        rows = engine.table(self.top, DEFAULT_SORT)
        number, self._ranked_ends = self.latest.number + 1, ends
        self.latest = Revision(
            number, tracker.now, model, ends, tracker.post_count, len(posts), rows, self._cache.log
        )
        self._metrics.forecast.set(engine.scored)
        self._metrics.ranking.observe(time.monotonic() - began)
        return True

    def forget(self, ids: pl.Series) -> None:
        """Leave posts that have been deleted from the store out of the next revision."""
        with self.lock:
            self.tracker.forget(ids)
            self.tracker.parents.restart()
            self._ranked_ends = None

    def growing(self) -> Candidates:
        tracker = self.tracker
        return candidates(
            tracker, tracker.posts, tracker.now, self._cache.logs, tracker.now - tracker.horizon
        )

    def posts(self, ids: Sequence[str]) -> Snapshot:
        """Those of these posts that exist, in this order. The leaders come from the cache."""
        latest = self.latest
        if (log := latest.leaders).ids.is_in(list(ids)).sum() < len(set(ids)):
            with self.lock:
                latest, log = self.latest, self.tracker.cascades(ids)
        return latest.snapshot(log).only(ids)

    def first(self, count: int) -> tuple[Snapshot, int]:
        """The first posts of the ranking, in order, and the number of growing posts."""
        with self.lock:
            return self.posts(self.latest.rows["cascade"].head(count).to_list()), self.latest.growing
