"""The running ranking: the top posts in memory, ranked anew whenever the store or the model has changed."""

import json
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.live.leaders import LeaderCache
from ripplecast.live.metrics import Metrics
from ripplecast.live.tracker import NEVER, Tracker
from ripplecast.models.base import Model, Question
from ripplecast.ranking import Candidates, Part, Rows, TopK
from ripplecast.store.catalogue import EVENTS


@dataclass(frozen=True, repr=False, eq=False)
class Tracked(Candidates):
    now: int
    codes: NDArray[np.int64]
    """Each candidate's code in the tracker."""


class Snapshot(NamedTuple):
    """Some posts, with the moment and the trained model of one revision of the running ranking."""

    revision: int
    now: int
    model: Model
    log: Cascades


@dataclass(frozen=True, eq=False)
class Revision:
    """The running ranking as of `now`, which reflects the store's rows up to `ends`."""

    number: int
    now: int
    model: Model
    ends: dict[str, int]
    growing: int
    rows: pl.DataFrame
    leaders: Cascades

    @property
    def events(self) -> int:
        return self.ends[EVENTS]


class RunningRanking:
    """Any thread may read `latest`. One that uses or changes the tracker holds `lock`."""

    def __init__(
        self, tracker: Tracker, model: Model, question: Question, top: int, metrics: Metrics
    ) -> None:
        self.tracker, self.question, self.top = tracker, question, top
        self.lock = threading.RLock()
        self._cache, self._metrics = LeaderCache(tracker), metrics
        self._heard = time.monotonic()
        self.latest = Revision(0, 0, model, dict(tracker.ends), 0, pl.DataFrame(), self._cache.log)

    @property
    def silence(self) -> float:
        """Seconds since new events were last seen, or since the start."""
        return time.monotonic() - self._heard

    def update(self, model: Model) -> int:
        """Take in what has been stored, and rank. Returns the earliest time among the new events."""
        began, tracker, old = time.monotonic(), self.tracker, self.latest
        if not old.events:
            tracker.timezone = tracker.store.timezone
        if (earliest := tracker.catch_up()) != NEVER:
            self._heard = time.monotonic()
        now = tracker.clock.now
        if not old.number or (old.ends, old.now) != (tracker.ends, now) or old.model is not model:
            posts = self.growing(now)
            engine = TopK(model, posts, replace(self.question, reasons=True))
            rows = engine.table(self.top)
            self.latest = Revision(
                old.number + 1, now, model, dict(tracker.ends), len(posts), rows, self._cache.log
            )
            self._metrics.forecast.set(engine.scored)
            self._metrics.ranking.observe(time.monotonic() - began)
        return earliest

    def growing(self, now: int) -> Tracked:
        """The posts growing at `now`."""
        start = self.tracker.starts()
        return self.candidates(now, (start <= now) & (start > now - self.tracker.horizon))

    def candidates(self, now: int, among: NDArray[np.bool_]) -> Tracked:
        """Some of the tracker's posts, at their ages at `now`."""
        tracker, codes = self.tracker, np.flatnonzero(among)
        age = (now - tracker.starts()[codes]) / MICROSECONDS

        def load(rows: Rows) -> list[Part]:
            return [
                Part(
                    np.searchsorted(codes, tracker.codes(log.ids.gather(positions))),
                    log,
                    Cutoffs(positions, log.ages_at(now)[positions]),
                )
                for log, positions in self._cache.logs(codes[rows])
            ]

        return Tracked(age, tracker["shares"][codes], age, load, now, codes)

    def posts(self, ids: Sequence[str]) -> Snapshot:
        """Those of these posts that exist, in this order. The leaders, the costly ones, are cached."""
        latest = self.latest
        if (log := latest.leaders).ids.is_in(list(ids)).sum() < len(set(ids)):
            with self.lock:
                latest, log = self.latest, self.tracker.cascades(ids)
        positions = [position for name in ids if (position := log.ids.index_of(name)) is not None]
        return Snapshot(latest.number, latest.now, latest.model, log.take(positions))


def plain_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values, to keep or send."""
    times = pl.selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    return json.loads(table.with_columns(times).write_json())
