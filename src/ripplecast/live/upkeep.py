"""Keep a served store tidy: merge its segments, save the clock, and apply the retention."""

import time

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.live.journal import record
from ripplecast.live.ranking import RunningRanking
from ripplecast.store import upkeep
from ripplecast.store.writer import Store


class Upkeep:
    def __init__(self, store: Store, ranking: RunningRanking, retention: float | None) -> None:
        self._store, self._ranking, self._retention = store, ranking, retention
        self._swept, self._expired_before = -HOUR, 0

    def run(self) -> None:
        if time.monotonic() - self._swept > HOUR:
            self._swept = time.monotonic()
            upkeep.sweep(self._store)
        upkeep.compact(self._store)
        self.save_clock()
        if self._retention is not None:
            self._expire(self._retention)

    def save_clock(self) -> None:
        if (now := self._ranking.latest.now) > self._store.setting("clock", 0):
            self._store.set("clock", now)

    def _expire(self, retention: float) -> None:
        # Once a day, and never on the word of a feed that runs ahead of the wall.
        latest = self._ranking.latest
        before = int((min(latest.now / MICROSECONDS, time.time()) - retention) // DAY * DAY) * MICROSECONDS
        if before > self._expired_before:
            deleted = upkeep.expire(self._store, before, latest.ends)
            self._store.execute("DELETE FROM keys WHERE stored < ?", time.time() - retention)
            with self._ranking.lock:
                self._ranking.tracker.forget(deleted)
            self._expired_before = before
            if len(deleted):
                record("expired", posts=len(deleted))
