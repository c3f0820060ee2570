import json
import shutil
import threading
from pathlib import Path

import confluent_kafka
import pytest

import ripplecast as rc
from ripplecast.live.feeds import kafka, topics
from ripplecast.store.catalogue import StoreError
from tests.live.feeds import contents, event


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(topics, "_LINGER", 0.05)


class Cluster:
    """librdkafka's mock cluster, which lives in a producer and listens on loopback."""

    def __init__(self):
        self.producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=20).brokers.values()
        self.brokers = f"{broker.host}:{broker.port}"
        self.address = f"kafka://{self.brokers}/shares"

    def send(self, *messages, partitions=2):
        for number, message in enumerate(messages):
            text = message if isinstance(message, str | bytes) else json.dumps(message)
            self.producer.produce("shares", text, partition=number % partitions)
        assert self.producer.flush(20) == 0

    def committed(self):
        consumer = confluent_kafka.Consumer({"bootstrap.servers": self.brokers, "group.id": "readers"})
        offsets = consumer.committed(
            [confluent_kafka.TopicPartition("shares", k) for k in (0, 1)], timeout=20
        )
        consumer.close()
        return sum(max(each.offset, 0) for each in offsets)

    def drain(self, store, group="readers"):
        receipts = kafka.consume(
            self.address, store, threading.Event(), config={"group.id": group}, until_end=True
        )
        return sum(receipt.stored for receipt in receipts)


def test_kafka_offsets_are_committed_only_once_the_events_are_stored(store, monkeypatch):
    cluster = Cluster()
    cluster.send(*[event("a", 0)] * 5, [event("b", 0), event("b", 1)])

    def full(*_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "_stage", full)
        with pytest.raises(StoreError):
            cluster.drain(store)
    assert cluster.committed() == 0
    assert cluster.drain(store) == 7
    assert cluster.committed() == 6
    # A group without offsets is what a crash between storing and committing would leave.
    cluster.send(event("a", 9))
    assert cluster.drain(store, group="forgetful") == 1
    assert rc.read(store.path).sizes.tolist() == [6, 2]


def test_a_bad_kafka_message_is_kept_aside_and_the_rest_go_on(cli, store):
    cluster = Cluster()
    cluster.send(
        event("a", 0), {"cascade": "a", "time": "soon"}, "junk", event("a", 1), event("a", 2, action="view")
    )
    run = cli("ingest", cluster.address, "--store", store.path, "--until-end")
    assert "Stored 3 events" in run.err
    assert sorted(store.query("SELECT origin, message FROM refused")) == [
        ("shares[0]@1", b"junk"),
        ("shares[1]@0", b'{"cascade": "a", "time": "soon"}'),
    ]
    assert json.loads(run.err.splitlines()[0])["event"] == "message_refused"


def test_messages_keep_their_own_spelling_and_lose_a_registry_prefix(store):
    cluster, prefix = Cluster(), b"\0\0\0\0\x07"
    spelled = event("a", 0, user="ann"), event("a", 1, user_id="bob"), event("a", 2, user="cy")
    cluster.send(*spelled, prefix + json.dumps(event("a", 3, uid="di")).encode(), partitions=1)
    assert cluster.drain(store) == 4
    assert rc.read(store.path).to_polars()["user"].to_list() == ["ann", "bob", "cy", "di"]
    cluster.send(prefix + b"\x02a\x80\x01")
    with pytest.raises(rc.RipplecastError, match="Avro"):
        cluster.drain(store)
    assert cluster.committed() == 4


def test_a_topic_that_cannot_be_read_stops_before_its_offsets_move(cli, store, monkeypatch):
    monkeypatch.setattr(kafka, "_MOST_REFUSED", 3)
    cluster = Cluster()
    cluster.send(*[{"what": k} for k in range(5)], partitions=1)
    assert "--skip-bad-rows" in cli("ingest", cluster.address, "--store", store.path, "--until-end").err
    assert not store.query("SELECT * FROM offsets WHERE next > 0")


def test_messages_that_the_broker_has_deleted_fail_the_run(cli, store):
    cluster = Cluster()
    cluster.send(event("a", 0))
    cluster.drain(store)
    # The mock cluster keeps 5 MB of a partition.
    for k in range(9):
        cluster.send(json.dumps(event("a", k + 1)) + " " * 900_000)
    run = cli("ingest", cluster.address, "--store", store.path, "--until-end")
    kept = store.ends()["events"] - 1
    assert (run.code, 0 < kept < 9) == (1, True)
    assert f"deleted offsets 1 to {9 - kept} before" in run.err


@pytest.mark.parametrize("count", [1, 3, 5])
def test_a_topic_that_was_made_anew_is_read_from_its_start(cli, store, count):
    old, new = Cluster(), Cluster()
    old.send(*[event("old", k) for k in range(3)], partitions=1)
    old.drain(store)
    new.send(*[event("new", k) for k in range(count)], partitions=1)
    # Two mock clusters differ in their id, and one cluster would not.
    store.execute("UPDATE offsets SET topic = ?", f"{new.producer.list_topics(timeout=20).cluster_id}/shares")
    run = cli("ingest", new.address, "--store", store.path, "--until-end")
    assert (run.code, "made anew" in run.err) == (1, True)
    assert sorted(rc.read(store.path).sizes) == sorted([3, count])


def test_an_outage_is_logged(store, caplog):
    cluster = Cluster()
    cluster.send(event("a", 0))
    stop = threading.Event()
    receipts = kafka.consume(cluster.address, store, stop)
    while not next(receipts).stored:
        pass
    caplog.handler.addFilter(lambda _: stop.set() or True)
    timer = threading.Timer(20, stop.set)
    timer.start()
    del cluster.producer
    list(receipts)
    timer.cancel()
    assert "kafka_error" in caplog.text


def test_a_refused_topic_neither_makes_nor_migrates_a_store(cli, tmp_path):
    cluster = Cluster()
    cluster.send(b"\0\0\0\0\1avro")
    old = shutil.copytree(Path(__file__).with_name("store-1"), tmp_path / "old")
    before = contents(old)
    for folder in (old, tmp_path / "new"):
        assert "Avro" in cli("ingest", cluster.address, "--store", folder, "--until-end").err
    assert contents(old) == before
    assert not (tmp_path / "new").exists()


def test_a_sound_topic_makes_its_store(cli, tmp_path):
    cluster = Cluster()
    cluster.send(event("a", 0), event("a", 1))
    assert cli("ingest", cluster.address, "--store", tmp_path / "new", "--until-end").code == 0
    assert rc.read(tmp_path / "new").sizes.tolist() == [2]
