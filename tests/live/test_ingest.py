import json
import os
import threading
from pathlib import Path

import confluent_kafka
import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.io.write import flatten
from ripplecast.live.feeds import files, kafka
from ripplecast.live.feeds.batches import parse
from ripplecast.store.catalogue import StoreError
from tests.live.feeds import event

INPUTS = next(Path(__file__).parents[1].rglob("wechat_tables")).parent
HEADER = "cascade,time\n"


@pytest.mark.parametrize(
    "sample", ["events.csv", "wechat_tables", "wechat_h5.tsv", "x_api_v2.jsonl", "saved_by_excel.csv"]
)
def test_an_ingested_file_reads_back_as_the_file_does(cli, tmp_path, sample):
    assert cli("ingest", INPUTS / sample, "--store", tmp_path / "store").code == 0
    assert_frame_equal(flatten(rc.read(tmp_path / "store")), flatten(rc.read(INPUTS / sample)))


def test_a_file_without_users_counts_once_however_often_it_is_ingested(cli, tmp_path, store):
    (tmp_path / "1.csv").write_text(HEADER + "a,2026-03-04 09:00\n" + "a,2026-03-04 09:01\n" * 2)
    (tmp_path / "2.csv").write_text(HEADER + "a,2026-03-04 09:02\n")
    cli("ingest", tmp_path / "1.csv", "--store", store.path)
    again = cli("ingest", tmp_path / "*.csv", "--store", store.path)
    assert "Stored 1 events" in again.err
    assert "3 were there already" in again.err
    assert cli("rank", store.path, "--model", "prior").code == 0
    assert rc.read(store.path).sizes.tolist() == [4]
    with (tmp_path / "1.csv").open("a") as growing:
        growing.write("a,2026-03-04 09:01\n")
    assert "Stored 1 events" in cli("ingest", tmp_path / "1.csv", "--store", store.path).err


@pytest.mark.parametrize(("time", "reason"), [("soon", "not a date"), ("2099-01-01", "in the future")])
def test_a_bad_row_refuses_the_file_unless_it_may_be_skipped(cli, tmp_path, store, time, reason):
    (tmp_path / "log.csv").write_text(HEADER + "a,2026-03-04 09:00\n" * 9 + f"a,{time}\n")
    refused = cli("ingest", tmp_path / "log.csv", "--store", store.path)
    assert refused.code == 1
    assert "log.csv line 11" in refused.err
    assert reason in refused.err
    assert store.ends()["events"] == 0
    assert "Stored 9" in cli("ingest", tmp_path / "log.csv", "--store", store.path, "--skip-bad-rows").err


def test_times_that_count_from_the_post_are_refused(cli, tmp_path, store):
    (tmp_path / "log.csv").write_text(HEADER + "a,0\na,60\n")
    assert "needs dates" in cli("ingest", tmp_path / "log.csv", "--store", store.path).err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADER + "a,2026-03-04 09:00\na,2026-", "03-04 09:01\n"),
        ('{"cascade":"a","time":1772582400}\n{"casc', 'ade":"a","time":1772582460}'),
    ],
    ids=["csv", "json lines"],
)
def test_standard_input_is_stored_while_it_is_still_open(store, monkeypatch, first, second):
    monkeypatch.setattr(files, "_PAUSE", 0.02)
    reader, writer = os.pipe()
    receipts = files.ingest_stream(reader, store)
    os.write(writer, first.encode())
    assert next(receipts).stored == 1
    os.write(writer, second.encode())
    os.close(writer)
    assert [receipt.stored for receipt in receipts] == [1]
    assert rc.read(store.path).age.tolist() == [0, 60]
    os.close(reader)


class Cluster:
    """librdkafka's mock cluster, which lives in a producer and listens on loopback."""

    def __init__(self):
        self.producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=20).brokers.values()
        self.brokers = f"{broker.host}:{broker.port}"
        self.address = f"kafka://{self.brokers}/shares"

    def send(self, *messages):
        for number, message in enumerate(messages):
            text = message if isinstance(message, str) else json.dumps(message)
            self.producer.produce("shares", text, partition=number % 2)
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
        patch.setattr(store, "stage", full)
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


def test_a_batch_timed_by_read_time_holds_views():
    batch = b'{"article_id": "a", "to_uid": "b", "read_time": "2026-03-04T09:00:00Z"}'
    assert parse(batch, "UTC")["action"].to_list() == ["view"]
