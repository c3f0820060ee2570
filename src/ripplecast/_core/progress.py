"""Notes and progress from long work, shown by whichever front is listening."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ripplecast._core.messages import Message

Advance = Callable[[float], None]
Reporter = Callable[[str, float | None], AbstractContextManager[Advance]]

logger = logging.getLogger("ripplecast")
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)
_muted: ContextVar[bool] = ContextVar("muted", default=False)


def note(code: str | Message, template: str = "", /, **values: object) -> None:
    """Tell the user something about a result: a `Message`, or the arguments of one, goes to the logger."""
    if not _muted.get():
        logger.warning(code if isinstance(code, Message) else Message(code, template, **values))


@contextmanager
def muted() -> Iterator[None]:
    """Drop the notes of inner work that would only repeat itself."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@contextmanager
def task(label: str, total: float | None = None) -> Iterator[Advance]:
    """Mark a stretch of long work. Call the yielded function with each amount done, out of `total`."""
    reporter = _reporter.get()
    if reporter is None:
        yield lambda _amount: None
    else:
        with reporter(label, total) as advance:
            yield advance


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the tasks started in this context to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
