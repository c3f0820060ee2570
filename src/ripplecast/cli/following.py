"""What `ingest` and `serve` share to follow a feed."""

import logging
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note

if TYPE_CHECKING:
    from ripplecast.live.feeds.jetstream import Jetstream
    from ripplecast.store.writer import Store

FOLLOW_HORIZON = "1d"
"""A Bluesky post has most of its reposts by then, and a week of all posts would not fit a usual machine."""


def feed_option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Following Bluesky")


Follow = Annotated[
    str | None,
    feed_option("--follow", "bluesky|URL", "Take posts and reposts from Jetstream into the store."),
]
Language = Annotated[
    list[str] | None, feed_option("--language", "CODE", "Keep to posts in this language, like en.")
]
Account = Annotated[
    list[str] | None,
    feed_option("--account", "DID|FILE", "Keep to posts by this account, or by those in a file."),
]

_RETENTION = "feed retention"


def feed_of(
    follow: str | None, language: list[str] | None, account: list[str] | None, measure: str | None = None
) -> "Jetstream | None":
    """The feed that the options name, if any. It does not connect yet."""
    if follow is None:
        if language or account:
            raise RipplecastError("filter_needs_feed", "--language and --account apply only to Jetstream.")
        return None
    from ripplecast.live.feeds.jetstream import Jetstream

    def split(texts: Iterable[str]) -> list[str]:
        return [word for text in texts for word in text.replace(",", " ").split()]

    accounts = split(
        path.read_text("utf-8-sig") if (path := Path(name).expanduser()).is_file() else name
        for name in account or ()
    )
    if account and not accounts:
        raise RipplecastError("no_accounts", "--account names no account.")
    return Jetstream(follow, split(language or ()), accounts, measure or "shares")


def follow_retention(folder: Path, given: float | None, default: float) -> float:
    """The retention of a store that follows a feed: the one given, now or before, or else the default."""
    from ripplecast.store.catalogue import EVENTS, StoreReader, is_store

    if given or not is_store(folder.expanduser()):
        return given or default
    store = StoreReader(folder)
    if (before := store.setting(_RETENTION)) is None and store.ends()[EVENTS]:
        raise RipplecastError(
            "retention_needed",
            "{store} holds other events, which the feed's retention of {kept:duration} would delete too. "
            "Name a new store, or give {@retention}.",
            store=folder,
            kept=default,
        )
    return max(before or 0, default)


def announce(feed: "Jetstream", store: "Store", retention: float) -> None:
    """Say how the disk is bounded, and remember it for the next run."""
    with store.following("jetstream"):
        store.set(_RETENTION, retention)
    note(
        "following",
        "Following {feed}. To bound the disk, each post is deleted {kept:duration} after its last event; "
        "{@retention} changes that.",
        feed=feed.name,
        kept=retention,
    )


@contextmanager
def as_service(on_signal: Any) -> Iterator[None]:
    """Write the structured log to standard error, and treat a request to terminate like Ctrl+C."""
    from ripplecast.live.journal import logger

    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
        logger.removeHandler(handler)
        logger.propagate = True
