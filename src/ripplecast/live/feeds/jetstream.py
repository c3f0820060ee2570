"""Follow Bluesky's Jetstream into a store, with the cursor in the same transaction as the events.

Both versions of the protocol take a time as the cursor. Unlike version 2's sequence numbers, a time means the
same on every server, so it is used throughout. Each connection starts a little before it, and the events that
come again are compared with the store.
"""

import json
import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.validation import check_choice
from ripplecast.live.feeds.batches import CLOCK_SKEW, MOST_BYTES, Batch, parse_events
from ripplecast.live.feeds.post_filter import PostFilter
from ripplecast.live.journal import record
from ripplecast.store.catalogue import Gap
from ripplecast.store.writer import Receipt, Store, recording

BLUESKY = "wss://jetstream2.us-east.bsky.network"
LOOKBACK = 6 * HOUR
"""How far back a store's first connection starts."""

_VERSION_1, _VERSION_2 = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
_POST = "app.bsky.feed.post"
_COLLECTIONS = {"shares": ["app.bsky.feed.repost"], "likes": ["app.bsky.feed.repost", "app.bsky.feed.like"]}
_LONGEST_LOOKBACK = 72 * HOUR
_CURSOR = "jetstream cursor"
_REWIND, _GAP = 5 * MICROSECONDS, 60 * MICROSECONDS
_LINGER, _MOST_MESSAGES = 1.0, 30_000
_FIRST_DELAY, _LONGEST_DELAY = 0.5, MINUTE
_EPOCH = datetime.fromtimestamp(0, UTC)


class Jetstream:
    """A Jetstream server as a feed.

    Args:
        address: `bluesky`, or a ws:// or wss:// URL. Its path chooses the version of the protocol. Without a
            path, version 2 is tried first.
        languages: Keep only the posts in these languages, such as "en", and their reposts.
        accounts: Keep only the posts of these DIDs, and their reposts.
        measure: "shares", or "likes" to take those too.
    """

    def __init__(
        self,
        address: str,
        languages: Sequence[str] = (),
        accounts: Sequence[str] = (),
        measure: str = "shares",
    ) -> None:
        self._url = url = urlsplit(BLUESKY if address.lower() == "bluesky" else address)
        try:
            parse_uri(url.geturl())
        except (InvalidURI, ValueError):
            raise RipplecastError(
                "not_a_feed",
                '"{address}" is not a feed. Give bluesky, or an address like ws://127.0.0.1:6008/subscribe.',
                address=address,
            ) from None
        check_choice("measure", measure, _COLLECTIONS)
        self.name = url.netloc.rpartition("@")[2]
        self.problem: Message | None = None
        """Why it is not connected, or not storing."""
        self._measure, self._filter = measure, PostFilter(languages, accounts)
        self._paths = [url.path] if url.path.strip("/") else [_VERSION_2, _VERSION_1]

    def url(self, cursor: int) -> str:
        """Where it connects next, to read from this time in microseconds."""
        collections = [_POST, *_COLLECTIONS[self._measure]]
        # The servers' filter on accounts would leave out the reposts of their posts, so it is not used.
        if "/xrpc/" in self._paths[0]:
            wanted = {"kinds": ["commit", "account"], "collections": collections}
        else:
            wanted = {"wantedCollections": collections}
        own = {name: values for name, values in parse_qs(self._url.query).items() if name != "cursor"}
        query = urlencode(own | wanted | {"cursor": [cursor]}, doseq=True)
        return self._url._replace(path=self._paths[0], query=query).geturl()

    def follow(self, store: Store, stop: threading.Event) -> Iterator[Receipt]:
        """Store a batch a second until `stop` is set, and reconnect after any failure of the connection."""
        delay, lookback = _FIRST_DELAY, None
        with store.following("jetstream"):
            while not stop.is_set():
                cursor = store.setting(_CURSOR)
                start = cursor - _REWIND if cursor and not lookback else _ago(lookback or LOOKBACK)
                try:
                    with self._connect(start) as connection:
                        record("feed_connected", feed=self.name, cursor=_shown(start))
                        self.problem = None
                        for receipt in self._store_from(connection, store, stop, cursor):
                            if receipt.stored:
                                delay, lookback = _FIRST_DELAY, None
                            yield receipt
                    continue
                except InvalidStatus as error:
                    answer = bytes(error.response.body or b"").decode(errors="replace")[:200].strip()
                    reason = f"HTTP {error.response.status_code} {answer}".strip()
                    if "CursorTooOld" in answer:
                        lookback = min(time.time() - start / MICROSECONDS, _LONGEST_LOOKBACK) / 2
                    elif error.response.status_code in (400, 404):
                        self._paths.reverse()
                except (OSError, WebSocketException) as error:
                    reason = str(error) or type(error).__name__
                self.problem = Message(
                    "feed_down", "The feed {feed} is not connected: {reason}", feed=self.name, reason=reason
                )
                record("feed_disconnected", problem=True, feed=self.name, reason=reason, retry_seconds=delay)
                stop.wait(delay * random.uniform(0.5, 1))
                delay = min(2 * delay, _LONGEST_DELAY)

    def _connect(self, cursor: int) -> ClientConnection:
        local = self._url.hostname in ("localhost", "127.0.0.1", "::1")
        # The queue holds what arrives while a batch is being stored.
        limits: Any = {"max_queue": _MOST_MESSAGES // 2, "max_size": MOST_BYTES // 4, "close_timeout": 1}
        return connect(self.url(cursor), compression=None, proxy=None if local else True, **limits)

    def _store_from(
        self, connection: ClientConnection, store: Store, stop: threading.Event, resumed: int | None
    ) -> Iterator[Receipt]:
        for messages in _batches(connection, stop):
            first, last = (next(filter(None, map(_time_of, each)), 0) for each in (messages, messages[::-1]))
            if first:
                # The event at the cursor is sent again, unless the server no longer reaches back to it.
                missed = resumed and first > resumed + _GAP
                gap = Gap(self.name, resumed, first, "the cursor was too old") if missed else None
                yield self._store(self._parse(messages, store), store, first, last, gap)
                resumed = None
            if (final := _fields(messages[-1])).get("$type") == "error":
                raise _StreamFailure(f"{final.get('error')} {final.get('message', '')}".strip())

    def _parse(self, messages: list[bytes], store: Store) -> Batch:
        batch = parse_events(
            b"\n".join(messages), "UTC", format="bluesky", measure=self._measure, strict=False
        )
        report = batch.reading.report
        if 2 * report.unusable > len(messages):
            # The fault is on this side, such as a wrong clock, so the cursor must not pass them.
            raise _StreamFailure(str(report.notes()[0]))
        if report.unusable:
            record("messages_refused", problem=True, count=report.unusable, reason=str(report.notes()[0]))
        return replace(batch, events=self._filter.apply(batch.events, store))

    def _store(self, batch: Batch, store: Store, first: int, last: int, gap: Gap | None) -> Receipt:
        cursor, also = store.setting(_CURSOR, 0), list(batch.also)
        # A cursor in the future would make a server skip to the present.
        if cursor < last < _ago(-CLOCK_SKEW):
            also.append(("REPLACE INTO settings VALUES (?, ?)", [_CURSOR, last]))
        if gap:
            also.append(recording(gap))
            record("gap", problem=True, source=self.name, first=_shown(cursor), end=_shown(first))
        if first > cursor:
            return store.append(batch.parts(), also)
        with batch.compared(store) as (parts, repeated):
            return store.append(parts, also) + repeated


class _StreamFailure(WebSocketException):
    """The stream ended in an error frame, or cannot be used."""


def _batches(connection: ClientConnection, stop: threading.Event) -> Iterator[list[bytes]]:
    """The messages of each second. Those before a failure are given too."""
    while not stop.is_set():
        messages: list[Any] = []
        size, due = 0, time.monotonic() + _LINGER
        try:
            while (
                size < MOST_BYTES and len(messages) < _MOST_MESSAGES and (left := due - time.monotonic()) > 0
            ):
                messages.append(message := connection.recv(left, decode=False).replace(b"\n", b" "))
                size += len(message)
        except TimeoutError:
            pass
        except WebSocketException:
            if messages:
                yield messages
            raise
        if messages:
            yield messages


def _fields(message: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(message))
    except (ValueError, TypeError, RecursionError):
        return {}


def _time_of(message: bytes) -> int | None:
    """When the server saw an event. Notices have no time."""
    fields = _fields(message)
    try:
        if "payload" not in fields:
            return int(fields["time_us"])
        seen = fields["payload"].get("witnessedAt") or fields["payload"]["time"]
        return (datetime.fromisoformat(seen) - _EPOCH) // timedelta(microseconds=1)
    except (KeyError, ValueError, TypeError, AttributeError):
        return None


def _ago(seconds: float) -> int:
    return round((time.time() - seconds) * MICROSECONDS)


def _shown(moment: int) -> str:
    return (_EPOCH + timedelta(microseconds=moment)).isoformat(timespec="seconds")
