"""Replay a log's last day at speed, as a feed would post it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast.cascades import Cascades
from ripplecast.io.clock import resolve_now
from ripplecast.io.write import flatten


@dataclass
class Replay:
    """`speed` seconds of the log pass in each real one."""

    events: pl.DataFrame
    speed: float
    begins: int
    sent: int
    started: float | None = None

    @classmethod
    def of(cls, log: Cascades, speed: float) -> "Replay":
        events = flatten(log).sort("time", maintain_order=True)
        begins = resolve_now(log, None) - round(DAY * MICROSECONDS)
        return cls(events, speed, begins, int((events["time"].to_physical() <= begins).sum()))

    @property
    def history(self) -> pl.DataFrame:
        """What has been sent, which at first is all that came before the last day."""
        return self.events.head(self.sent)

    def send(self, post: Callable[[bytes, str], object]) -> None:
        """Call `post` with the events that have come due, as JSON Lines, and an idempotency key."""
        self.started = self.started or time.monotonic()
        now = self.begins + round((time.monotonic() - self.started) * self.speed * MICROSECONDS)
        due = min(self.events["time"].to_physical().search_sorted(now, "right"), self.sent + 20_000)
        if due > self.sent:
            post(self.events[self.sent : due].write_ndjson().encode(), f"replay-{self.sent}-{due}")
            self.sent = due
