"""Keep a served store tidy: merge its segments, erase deleted text, and apply the retention."""

import time

from ripplecast._core.durations import HOUR
from ripplecast.live.journal import record
from ripplecast.live.ranking import RunningRanking
from ripplecast.store.erasure import erase
from ripplecast.store.retention import Retention
from ripplecast.store.upkeep import compact, sweep
from ripplecast.store.writer import Store


class Upkeep:
    def __init__(self, store: Store, ranking: RunningRanking, retention: float | None) -> None:
        self._store, self._ranking = store, ranking
        self._retention = None if retention is None else Retention(store, retention)
        self._swept = -HOUR

    def run(self) -> bool:
        """Returns whether any text was erased."""
        if time.monotonic() - self._swept > HOUR:
            self._swept = time.monotonic()
            sweep(self._store)
        compact(self._store)
        latest = self._ranking.latest
        if self._retention and len(deleted := self._retention.apply(latest.now, latest.ends)):
            self._ranking.forget(deleted)
            record("expired", posts=len(deleted))
        return bool(erase(self._store))
