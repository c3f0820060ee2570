"""Ingest a Kafka topic. Offsets are stored with the events in one transaction, and only then committed."""

import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.live.feeds.batches import Batch, parse_events
from ripplecast.live.journal import record
from ripplecast.store.catalogue import StoreReader, is_store
from ripplecast.store.folder import check_folder
from ripplecast.store.schema import FORMAT
from ripplecast.store.upkeep import tidy
from ripplecast.store.writer import Receipt, Statement, Store

if TYPE_CHECKING:
    from ripplecast.live.feeds.topics import Topic

SCHEME = "kafka://"

_MOST_REFUSED = 100
"""So many bad messages in a row are a format that was not understood."""
_REGISTRY_PREFIX = 5
"""Confluent's Schema Registry puts a zero byte and a schema's id before each message."""


def consume(
    address: str,
    store: Store,
    stop: threading.Event,
    *,
    config: Mapping[str, str] | None = None,
    until_end: bool = False,
    skip_bad: bool = False,
    **options: Any,
) -> Iterator[Receipt]:
    """Store the messages of `kafka://HOST:PORT/TOPIC` until `stop` is set, or until none are left.

    A message holds what `POST /api/events` takes. A bad one is kept in the catalogue's table `refused`, and
    unless `skip_bad` is set, a long run of them stops the reading. Lost messages become the store's gaps.
    """
    parser = _Parser(store, options, skip_bad)
    with store.following(f"kafka-{split_address(address)[1]}"), _opened(address, store, config) as topic:
        while not stop.is_set() and not (until_end and topic.drained):
            batch = parser.parse(topic.poll())
            for _, (origin, reason, *_) in parser.refusals:
                record("message_refused", problem=True, origin=origin, reason=reason)
            if also := [*topic.progress(), *parser.refusals, *batch.also]:
                receipt = store.append(batch.parts(), also)
                topic.commit()
                tidy(store)
                yield receipt


def check_topic(
    address: str,
    folder: Path,
    stop: threading.Event,
    *,
    config: Mapping[str, str] | None = None,
    until_end: bool = False,
    skip_bad: bool = False,
    **options: Any,
) -> None:
    """Raise what `consume` would at its first messages, before a store is made or migrated for them."""
    old = StoreReader(folder) if is_store(folder) else None
    if old is None:
        check_folder(folder)
    elif old.format == FORMAT:
        return
    with TemporaryDirectory(prefix="ripplecast-") as scratch:
        trial = Store(scratch, old.timezone if old else None)
        if old:
            trial.set("id", old.setting("id"))
            offsets = old.query("SELECT topic, part, next FROM offsets")
            trial.append([], [("INSERT INTO offsets VALUES (?, ?, ?, NULL)", row) for row in offsets])
        with _opened(address, trial, config) as topic:
            while not (messages := topic.poll()) and not topic.drained and not stop.is_set():
                pass
            _Parser(trial, options, skip_bad).parse(messages)


@contextmanager
def _opened(address: str, store: Store, config: Mapping[str, str] | None) -> Iterator["Topic"]:
    brokers, name = split_address(address)
    from confluent_kafka import KafkaException

    from ripplecast.live.feeds.topics import Topic

    try:
        with closing(Topic(brokers, name, store, config or {})) as topic:
            yield topic
    except KafkaException as error:
        raise RipplecastError(
            "kafka_failed", "Kafka at {brokers}: {reason}.", brokers=brokers, reason=error.args[0].str()
        ) from error


def split_address(address: str) -> tuple[str, str]:
    """The brokers and the topic, once it is clear that the client is installed."""
    if find_spec("confluent_kafka") is None:
        raise RipplecastError("kafka_missing", "Kafka needs its client: pip install confluent-kafka.")
    brokers, _, topic = address.removeprefix(SCHEME).partition("/")
    if not brokers or not re.fullmatch(r"[\w.-]+", topic):
        raise RipplecastError(
            "kafka_address",
            '"{address}" names no broker and topic. Write it like kafka://HOST:9092/TOPIC.',
            address=address,
        )
    return brokers, topic


class _Parser:
    def __init__(self, store: Store, options: dict[str, Any], skip_bad: bool) -> None:
        self._store, self._options, self._skip_bad = store, options, skip_bad
        self._refused_in_a_row = 0
        self.refusals: list[Statement] = []
        """What the last call set aside."""

    def parse(self, messages: Sequence[Any]) -> Batch:
        """The sound messages' rows. Those with the same fields are read together, which is far quicker."""
        self.refusals, alike = [], defaultdict(list)
        for message in messages:
            if body := self._body(message):
                fields, body = _as_lines(body)
                alike[fields or id(message)].append((message, body))
        zone = self._store.timezone
        batches = [batch for group in alike.values() for batch in self._parse(group, zone)]
        return Batch(
            pl.concat([pl.DataFrame(), *(batch.events for batch in batches)], how="diagonal"),
            [table for batch in batches for table in batch.posts],
            [statement for batch in batches for statement in batch.also],
        )

    def _body(self, message: Any) -> bytes:
        body = message.value() or b""
        if not body.startswith(b"\0"):
            return body
        if not body[_REGISTRY_PREFIX:].lstrip().startswith((b"{", b"[")) and not self._skip_bad:
            raise RipplecastError(
                "kafka_binary",
                "{origin} is Avro or Protobuf, and the topic must hold JSON. Its offset has not moved.",
                origin=_origin(message),
            )
        return body[_REGISTRY_PREFIX:]

    def _parse(self, group: Sequence[tuple[Any, bytes]], zone: str) -> Iterator[Batch]:
        """A group that fails is halved until the bad message stands alone."""
        # A message that lists counters without a time was read when it was sent.
        options = {"read_at": max(group[-1][0].timestamp()[1], 0) / 1000 or None} | self._options
        try:
            batch = parse_events(b"\n".join(body for _, body in group), zone, **options)
        except RipplecastError as error:
            if len(group) == 1:
                self._refuse(group[0][0], error)
                return
            yield from self._parse(group[: len(group) // 2], zone)
            yield from self._parse(group[len(group) // 2 :], zone)
            return
        if (
            len(group) > 1
            and batch.reading.report.layout == "totals"
            and "time" not in batch.reading.report.columns
        ):
            yield from (batch for each in group for batch in self._parse([each], zone))
        else:
            self._refused_in_a_row = 0
            yield batch

    def _refuse(self, message: Any, error: RipplecastError) -> None:
        self._refused_in_a_row += 1
        if self._refused_in_a_row >= _MOST_REFUSED and not self._skip_bad:
            raise RipplecastError(
                "kafka_unreadable",
                "{count} messages in a row cannot be read, so the reading stops before {origin}. {problem} "
                "To go on regardless, give {@skip_bad_rows}.",
                count=self._refused_in_a_row,
                origin=_origin(message),
                problem=error.message,
            )
        values = [_origin(message), str(error), message.value(), time.time()]
        self.refusals.append(("INSERT INTO refused VALUES (?, ?, ?, ?)", values))


def _as_lines(body: bytes) -> tuple[frozenset[str], bytes]:
    """The fields of a message's JSON objects, and those as lines. Any other message has no fields."""
    try:
        if body.startswith(b"["):
            records = json.loads(body)
            lines = "\n".join(map(json.dumps, records)).encode()
        else:
            records, lines = list(map(json.loads, body.splitlines())), body
        # An object with a list of objects may be a whole table, which is recognised only by itself.
        values = [value for each in records for value in each.values()]
        if not any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values):
            return frozenset().union(*records), lines or body
    except (ValueError, AttributeError, RecursionError):
        pass
    return frozenset(), body


def _origin(message: Any) -> str:
    return f"{message.topic()}[{message.partition()}]@{message.offset()}"
