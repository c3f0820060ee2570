"""Repeat background tasks on threads, and keep track of which are failing."""

import threading
import time
import traceback
from collections.abc import Callable

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted
from ripplecast.live.journal import record
from ripplecast.live.metrics import Metrics


class Scheduler:
    """Calls `on_change` whenever `problems` has changed."""

    def __init__(self, metrics: Metrics, on_change: Callable[[], None]) -> None:
        self.stopping = threading.Event()
        self.problems: dict[str, Message] = {}
        """Why each failing task fails. Replaced and never changed, so that any thread may read it."""
        self._metrics, self._on_change = metrics, on_change
        self._threads: list[threading.Thread] = []
        self._reporting = threading.Lock()

    def every(self, pause: float, work: Callable[[], object], name: str, pause_ratio: float = 0) -> None:
        """Repeat `work` after `pause` seconds, or a second after a failure.

        The pause is at least `pause_ratio` times as long as the work took, to bound its share of the time.
        """

        def loop() -> None:
            wait = 0.0
            while not self.stopping.wait(wait):
                began, failure = time.monotonic(), None
                try:
                    with muted():
                        work()
                except (Exception, pl.exceptions.PanicException) as error:
                    failure = error
                self.report(name, failure)
                wait = max(1.0 if failure else pause, pause_ratio * (time.monotonic() - began))

        self._threads.append(threading.Thread(target=loop, name=name))
        self._threads[-1].start()

    def stop(self) -> None:
        """Let each task finish its step."""
        self.stopping.set()
        for thread in self._threads:
            thread.join()

    def report(self, task: str, error: BaseException | None) -> None:
        """Log a task's failure, or with None its recovery, unless that is known already."""
        reason = trace = None
        if isinstance(error, RipplecastError):
            reason = error.message
        elif error is not None:
            reason = Message("task_failed", "A background task failed: {error}", error=repr(error))
            trace = "".join(traceback.format_exception(error))
        if error is not None:
            self._metrics.failures.labels(task).inc()
        with self._reporting:
            if reason == self.problems.get(task):
                return
            self.problems = {name: why for name, why in (self.problems | {task: reason}).items() if why}
        record(
            "failing" if error else "recovered", problem=bool(error), task=task, reason=reason, trace=trace
        )
        self._on_change()
