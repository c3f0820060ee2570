"""Ingest a Kafka topic. Offsets are stored with the events in one transaction, and only then committed."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from ripplecast._core.errors import RipplecastError
from ripplecast.live.feeds.batches import MOST_BYTES, parse
from ripplecast.live.journal import record
from ripplecast.store.upkeep import compact
from ripplecast.store.writer import Part, Receipt, Statement, Store

SCHEME = "kafka://"

_MESSAGES, _MOST_MESSAGES = 500, 50_000
_LINGER, _TIMEOUT = 0.5, 10.0


def consume(
    address: str,
    store: Store,
    stop: threading.Event,
    *,
    config: Mapping[str, str] | None = None,
    until_end: bool = False,
    **options: Any,
) -> Iterator[Receipt]:
    """Store the messages of `kafka://HOST:PORT/TOPIC` until `stop` is set, or until none are left.

    A message holds what `POST /api/events` takes. A bad one is kept in the catalogue's table `refused`.
    """
    try:
        import confluent_kafka as kafka
    except ImportError:
        raise RipplecastError(
            "kafka_missing", "Kafka needs its client: pip install confluent-kafka."
        ) from None
    brokers, _, topic = address.removeprefix(SCHEME).partition("/")
    if not brokers or not topic.replace("-", "").replace("_", "").replace(".", "").isalnum():
        raise RipplecastError(
            "kafka_address",
            '"{address}" names no broker and topic. Write it like kafka://HOST:9092/TOPIC.',
            address=address,
        )
    settings = {
        "bootstrap.servers": brokers,
        "group.id": f"ripplecast-{store.setting('id')}",
        "auto.offset.reset": "earliest",
        **(config or {}),
        "enable.auto.commit": False,
        "enable.partition.eof": True,
    }
    try:
        with FileLock(store.path / f".kafka-{topic}.lock", blocking=False):
            consumer = kafka.Consumer(settings)
            try:
                yield from _follow(consumer, topic, store, stop, until_end, options)
            finally:
                consumer.close()
    except Timeout:
        raise RipplecastError(
            "feed_taken", "Another process is ingesting {feed} into {path}.", feed=topic, path=store.path
        ) from None
    except kafka.KafkaException as error:
        raise RipplecastError(
            "kafka_failed", "Kafka at {brokers}: {reason}.", brokers=brokers, reason=error.args[0].str()
        ) from error


def _follow(
    consumer: Any, topic: str, store: Store, stop: threading.Event, until_end: bool, options: dict[str, Any]
) -> Iterator[Receipt]:
    import confluent_kafka as kafka

    known: set[int] = set()
    ended: set[int] = set()
    looked = -_TIMEOUT
    timezone = options.pop("timezone", None) or store.timezone
    while not stop.is_set() and not (until_end and known and ended >= known):
        # Partitions are assigned by hand: a store needs every one, and a restart waits for no rebalance.
        if time.monotonic() - looked > 6 * _TIMEOUT or not known:
            try:
                cluster = consumer.list_topics(topic, timeout=_TIMEOUT)
                if cluster.topics[topic].error:
                    raise kafka.KafkaException(cluster.topics[topic].error)
            except kafka.KafkaException as error:
                if not known:
                    raise
                record("kafka_error", problem=True, reason=error.args[0].str())
            else:
                name = f"{cluster.cluster_id}/{topic}"
                stored = dict(store.query("SELECT part, next FROM offsets WHERE topic = ?", name))
                new = set(cluster.topics[topic].partitions) - known
                consumer.incremental_assign(
                    [kafka.TopicPartition(topic, part, stored.get(part, kafka.OFFSET_STORED)) for part in new]
                )
                known |= new
            looked = time.monotonic()

        messages: list[Any] = []
        size, due = 0, time.monotonic() + _LINGER
        while time.monotonic() < due and size < MOST_BYTES // 2 and len(messages) < _MOST_MESSAGES:
            for message in consumer.consume(_MESSAGES, timeout=0.1):
                if not (fault := message.error()):
                    messages.append(message)
                    size += len(message)
                elif fault.code() == kafka.KafkaError._PARTITION_EOF:
                    ended.add(message.partition())
                elif fault.fatal():
                    raise kafka.KafkaException(fault)
                else:
                    record("kafka_error", problem=True, reason=fault.str())
        if not messages:
            continue
        statements: list[Statement] = []
        tables = _tables([each for each in messages if each.value()], timezone, options, statements)
        offsets = {message.partition(): message.offset() + 1 for message in messages}
        statements += [("REPLACE INTO offsets VALUES (?, ?, ?)", [name, *pair]) for pair in offsets.items()]
        rows = pl.concat([pl.DataFrame(), *tables], how="diagonal")
        receipt = store.append([Part(rows)], statements)
        try:
            consumer.commit(
                offsets=[kafka.TopicPartition(topic, *at) for at in offsets.items()], asynchronous=False
            )
        except kafka.KafkaException as error:
            record("kafka_error", problem=True, reason=error.args[0].str())
        compact(store)
        yield receipt


def _tables(
    messages: Sequence[Any], timezone: str, options: dict[str, Any], refusals: list[Statement]
) -> list[pl.DataFrame]:
    """The sound messages' events. Lines of JSON are read together, and halved to find a bad one."""
    if len(messages) == 1 or (messages and all(each.value().startswith(b'{"') for each in messages)):
        try:
            return [parse(b"\n".join(each.value() for each in messages), timezone, **options)]
        except RipplecastError as error:
            if len(messages) == 1:
                origin = f"{messages[0].topic()}[{messages[0].partition()}]@{messages[0].offset()}"
                record("message_refused", problem=True, origin=origin, reason=str(error))
                values = [origin, str(error), messages[0].value(), time.time()]
                refusals.append(("INSERT INTO refused VALUES (?, ?, ?, ?)", values))
                return []
    halves = (messages[: len(messages) // 2], messages[len(messages) // 2 :]) if messages else ()
    return [table for half in halves for table in _tables(half, timezone, options, refusals)]
