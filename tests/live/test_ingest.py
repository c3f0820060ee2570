import os
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.io.write import flatten
from ripplecast.live.feeds import stdin
from ripplecast.live.feeds.batches import parse_events
from ripplecast.store.writer import Receipt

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
    assert "Stored 1 event " in again.err
    assert "3 were there already" in again.err
    assert cli("rank", store.path, "--model", "prior").code == 0
    assert rc.read(store.path).sizes.tolist() == [4]
    with (tmp_path / "1.csv").open("a") as growing:
        growing.write("a,2026-03-04 09:01\n")
    assert "Stored 1 event " in cli("ingest", tmp_path / "1.csv", "--store", store.path).err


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
    monkeypatch.setattr(stdin, "_PAUSE", 0.02)
    reader, writer = os.pipe()
    receipts = stdin.ingest_stream(reader, store)
    os.write(writer, first.encode())
    assert next(receipts).stored == 1
    os.write(writer, second.encode())
    os.close(writer)
    assert [receipt.stored for receipt in receipts] == [1]
    assert rc.read(store.path).age.tolist() == [0, 60]
    os.close(reader)


def streamed(store, monkeypatch, *writes, **options):
    """The receipt that follows each write to a pipe that stays open."""
    monkeypatch.setattr(stdin, "_PAUSE", 0.02)
    reader, writer = os.pipe()
    receipts = stdin.ingest_stream(reader, store, **options)
    try:
        for text, expected in writes:
            os.write(writer, text.encode())
            total = Receipt()
            while total.stored + total.repeated < expected:
                total += next(receipts)
            yield total
    finally:
        os.close(writer)
        list(receipts)
        os.close(reader)


@pytest.mark.parametrize("bad", ['"\n', 'a,"2026\n', 'a,5" disk\n', "a,soon\n"])
def test_standard_input_goes_on_after_a_bad_line(store, monkeypatch, bad):
    good = "a,2026-03-04 09:00\n"
    writes = (HEADER + good, 1), (bad, 0), (good * 2, 2), (good, 1)
    assert [each.stored for each in streamed(store, monkeypatch, *writes, strict=False)] == [1, 0, 2, 1]


def test_standard_input_keeps_a_quoted_line_break_and_knows_a_stream_sent_again(store, monkeypatch):
    text = 'cascade,time,title\na,2026-03-04 09:00,"Two\n""lines"""\na,2026-03-04 09:01,\n'
    assert [next(streamed(store, monkeypatch, (text, 2))) for _ in range(2)] == [Receipt(2, 0), Receipt(0, 2)]
    assert rc.read(store.path).posts["title"][0] == 'Two\n"lines"'


def test_a_batch_timed_by_read_time_holds_views():
    batch = b'{"article_id": "a", "to_uid": "b", "read_time": "2026-03-04T09:00:00Z"}'
    assert parse_events(batch, "UTC").events["action"].to_list() == ["view"]


def test_a_refused_stream_makes_no_store(tmp_path):
    (tmp_path / "bad.csv").write_text(HEADER + "a,soon\n")
    with (tmp_path / "bad.csv").open() as file, pytest.raises(rc.RipplecastError):
        list(stdin.ingest_stream(file.fileno(), tmp_path / "new"))
    assert not (tmp_path / "new").exists()


def test_input_that_cannot_be_read_is_an_error_and_no_hang(store):
    # As under nohup, which leaves standard input open for writing only.
    with Path(os.devnull).open("wb") as unreadable, pytest.raises(OSError, match="Bad file descriptor"):
        list(stdin.ingest_stream(unreadable.fileno(), store))
