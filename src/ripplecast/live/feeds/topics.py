"""Read all partitions of a Kafka topic from a store's offsets, and notice when messages have been lost."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import confluent_kafka as kafka

from ripplecast.live.feeds.batches import MOST_BYTES
from ripplecast.live.journal import record
from ripplecast.store.catalogue import Gap
from ripplecast.store.writer import Statement, Store, recording

_MESSAGES, _MOST_MESSAGES = 500, 50_000
_LINGER, _TIMEOUT, _REDISCOVERY = 0.5, 10.0, 60.0


@dataclass
class _Partition:
    next: int | None
    """The offset that is expected, or None if any will do."""
    checksum: int | None = None
    """That of the message before `next`."""
    skipped_from: int | None = None
    """The first offset of a jump that is not yet explained."""
    ended: bool = False
    moved: bool = False


class Topic:
    """Partitions are assigned by hand: a store needs every one, and a restart waits for no rebalance."""

    def __init__(self, brokers: str, name: str, store: Store, config: Mapping[str, str]) -> None:
        self._name, self._store = name, store
        self._from_end = config.get("auto.offset.reset") in ("latest", "largest", "end")
        self._partitions: dict[int, _Partition] = {}
        self._gaps: list[Gap] = []
        self._key, self._discovered, self._failing = "", 0.0, set[int]()
        settings = {
            "bootstrap.servers": brokers,
            "group.id": f"ripplecast-{store.setting('id')}",
            "log_level": 2,
            "fetch.wait.max.ms": 100,
        }
        # An offset that is out of range must never lead to the end, past messages that are still there.
        fixed = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "enable.partition.eof": True}
        self._consumer = kafka.Consumer({**settings, **config, **fixed, "error_cb": self._failed})

    def close(self) -> None:
        self._consumer.close()

    @property
    def drained(self) -> bool:
        states = self._partitions.values()
        return bool(states) and all(state.ended and state.skipped_from is None for state in states)

    def poll(self) -> list[Any]:
        """The new messages that come in half a second."""
        if not self._partitions or time.monotonic() - self._discovered > (
            _TIMEOUT if self._failing else _REDISCOVERY
        ):
            self._discover()
        messages: list[Any] = []
        size, due = 0, time.monotonic() + _LINGER
        while time.monotonic() < due and size < MOST_BYTES // 2 and len(messages) < _MOST_MESSAGES:
            rewound: set[int] = set()
            for message in self._consumer.consume(_MESSAGES, timeout=0.1):
                if (fault := message.error()) and fault.code() != kafka.KafkaError._PARTITION_EOF:
                    self._failed(fault)
                elif message.partition() not in rewound and self._is_new(message, rewound):
                    messages.append(message)
                    size += len(message)
        if messages:
            self._recovered()
        for number, state in self._partitions.items():
            if state.skipped_from is not None:
                self._explain_jump(number, state.skipped_from)
        return messages

    def progress(self) -> list[Statement]:
        """What to store with the messages that have been polled since the last `commit`."""
        offsets = [
            ("REPLACE INTO offsets VALUES (?, ?, ?, ?)", [self._key, number, state.next, state.checksum])
            for number, state in self._partitions.items()
            if state.moved
        ]
        return [*offsets, *map(recording, self._gaps)]

    def commit(self) -> None:
        """Tell the broker, for whoever watches the group's lag."""
        moved = [(number, state.next) for number, state in self._partitions.items() if state.moved]
        self._gaps = []
        for state in self._partitions.values():
            state.moved = False
        try:
            if moved:
                self._consumer.commit(offsets=[self._at(*each) for each in moved], asynchronous=False)
        except kafka.KafkaException as error:
            self._failed(error.args[0])

    def _at(self, number: int, offset: int | None = None) -> Any:
        return kafka.TopicPartition(self._name, number, kafka.OFFSET_INVALID if offset is None else offset)

    def _discover(self) -> None:
        self._discovered = time.monotonic()
        try:
            cluster = self._consumer.list_topics(self._name, timeout=_TIMEOUT)
            if fault := cluster.topics[self._name].error:
                raise kafka.KafkaException(fault)
            self._key = f"{cluster.cluster_id}/{self._name}"
            if new := [
                self._at(k) for k in cluster.topics[self._name].partitions if k not in self._partitions
            ]:
                self._assign(new)
        except kafka.KafkaException as error:
            if not self._partitions:
                raise
            self._failed(error.args[0])
        else:
            self._recovered()

    def _assign(self, new: list[Any]) -> None:
        rows = self._store.query("SELECT part, next, checksum FROM offsets WHERE topic = ?", self._key)
        states = {number: _Partition(*position) for number, *position in rows}
        if unknown := [each for each in new if each.partition not in states]:
            for each in self._consumer.committed(unknown, timeout=_TIMEOUT):
                states[each.partition] = _Partition(each.offset if each.offset >= 0 else None)
        first = kafka.OFFSET_END if self._from_end and not rows else kafka.OFFSET_BEGINNING
        for each in new:
            state = self._partitions[each.partition] = states[each.partition]
            # The last stored message is read again, to see that this is still the same topic.
            each.offset = first if state.next is None else state.next - (state.checksum is not None)
        self._consumer.incremental_assign(new)

    def _is_new(self, message: Any, rewound: set[int]) -> bool:
        """Follow a partition to a message, or to its end."""
        number, offset = message.partition(), message.offset()
        state, ended = self._partitions[number], bool(message.error())
        checksum = None if ended else crc32(message.value() or b"", message.timestamp()[1] & 0xFFFFFFFF)
        state.ended = ended
        if state.next is not None:
            if not ended and offset == state.next - 1 and state.checksum is not None:
                if checksum != state.checksum:
                    self._lost(number, "the topic was made anew, and is read from its start")
                    self._consumer.seek(self._at(number, kafka.OFFSET_BEGINNING))
                    self._partitions[number] = _Partition(0, moved=True)
                    rewound.add(number)
                return False
            if offset < state.next:
                self._lost(
                    number, f"the topic was made anew or cut back, from offset {state.next} to {offset}"
                )
            elif offset > state.next and state.skipped_from is None:
                state.skipped_from = state.next
        if not ended or offset != state.next:
            state.next, state.checksum, state.moved = offset + (not ended), checksum, True
        return not ended

    def _explain_jump(self, number: int, expected: int) -> None:
        """Transactions and compaction leave holes in the offsets too, but only retention moves the start."""
        try:
            marks = self._consumer.get_watermark_offsets(self._at(number), timeout=_TIMEOUT)
        except kafka.KafkaException as error:
            self._failed(error.args[0])
            return
        if marks is not None:
            self._partitions[number].skipped_from = None
            if marks[0] > expected:
                self._lost(
                    number, f"the broker deleted offsets {expected} to {marks[0] - 1} before they were read"
                )

    def _lost(self, number: int, reason: str) -> None:
        self._gaps.append(Gap(f"{self._name}[{number}]", None, None, reason))
        record("gap", problem=True, source=self._gaps[-1].source, reason=reason)

    def _failed(self, fault: Any) -> None:
        if fault.fatal():
            raise kafka.KafkaException(fault)
        if fault.code() not in self._failing:
            self._failing.add(fault.code())
            record("kafka_error", problem=True, reason=fault.str())

    def _recovered(self) -> None:
        if self._failing:
            self._failing.clear()
            record("kafka_recovered")
