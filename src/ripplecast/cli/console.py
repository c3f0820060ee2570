"""Notes, errors and progress bars, all on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Timer
from typing import TYPE_CHECKING

from ripplecast._core.progress import Advance, logger, reporting

if TYPE_CHECKING:
    from rich.progress import Progress

_LONG_SECONDS = 3.0
_CONTROLS = {code: "\N{REPLACEMENT CHARACTER}" for code in [*range(32), *range(127, 160)] if code != 10}


def printable(text: str) -> str:
    """Text from a user's file, without the control characters that a terminal would obey."""
    return text.replace("\t", " ").translate(_CONTROLS)


def fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a live progress bar swaps the stream to print above itself.
        print(printable(self.format(record)), file=sys.stderr)


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    return Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    )


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Advance]:
    bars = _bars()
    bar = bars.add_task(printable(label), total=total)
    bars.start()
    try:
        yield lambda amount: bars.advance(bar, amount)
    finally:
        bars.remove_task(bar)
        if not bars.tasks:
            bars.stop()


@contextmanager
def _line(label: str, _total: float | None) -> Iterator[Advance]:
    """Progress for a log file: one line, and only for work that turns out to be long."""
    started = time.monotonic()
    timer = Timer(
        _LONG_SECONDS, lambda: logger.warning("%s (%.0f s so far)", label, time.monotonic() - started)
    )
    timer.daemon = True
    timer.start()
    try:
        yield lambda _amount: None
    finally:
        timer.cancel()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Print the library's notes and draw its progress."""
    handler = _Notes()
    logger.addHandler(handler)
    try:
        with reporting(_bar if sys.stderr.isatty() else _line):
            yield
    finally:
        logger.removeHandler(handler)
