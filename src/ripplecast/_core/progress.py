"""Notes and progress from long work, shown by whichever front is listening."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ripplecast._core.messages import Message

Advance = Callable[[float], None]
Reporter = Callable[[str, float | None], AbstractContextManager[Advance]]

logger = logging.getLogger("ripplecast")
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)
_notes: ContextVar[list[Message] | None] = ContextVar("notes", default=None)


def note(code: str | Message, template: str = "", /, **values: object) -> None:
    """Tell the user something about a result: a `Message`, or the arguments of one, goes to the logger."""
    message = code if isinstance(code, Message) else Message(code, template, **values)
    if (notes := _notes.get()) is None:
        logger.warning(message)
    elif message not in notes:
        notes.append(message)


@contextmanager
def collecting_notes() -> Iterator[list[Message]]:
    """Gather the notes of inner work, in place of logging them."""
    notes: list[Message] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def repeat(notes: Iterable[Message]) -> None:
    """Give the notes of a kept result again, but only to whoever is collecting them."""
    for message in notes if _notes.get() is not None else ():
        note(message)


def muted() -> AbstractContextManager[object]:
    """Drop the notes of inner work that would only repeat itself."""
    return collecting_notes()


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
