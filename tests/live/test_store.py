import resource
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY
from ripplecast.io.write import flatten
from ripplecast.live import marks
from ripplecast.live.service import Live
from ripplecast.store import upkeep
from ripplecast.store.catalogue import CATALOGUE, EVENTS, SEGMENTS, StoreError, StoreReader
from ripplecast.store.writer import KeyConflict, Receipt, Store
from scripts.soak import soak
from tests.live.feeds import event, feed, part, shares, simulated


def files_of(store):
    return sorted(path.name for path in (store.path / SEGMENTS).iterdir())


def test_a_store_reads_as_the_log_that_went_in_before_and_after_compaction(store):
    for batch in simulated().sample(fraction=1, shuffle=True, seed=1).iter_slices(len(simulated()) // 19):
        store.append([part(batch)])
    expected = flatten(rc.read(simulated(), timezone="UTC"))
    assert_frame_equal(flatten(rc.read(store.path)), expected)
    upkeep.compact(store)
    assert len(files_of(store)) == 1
    assert_frame_equal(flatten(rc.read(store.path)), expected)


def test_a_reader_carries_on_when_its_files_are_merged_away(store):
    for number in range(20):
        store.append([part([event(str(number), number)])])
    frames = store.frames(EVENTS)
    read = [next(frames), next(frames)]
    store.append([part([event("later", 0)])])
    assert upkeep.compact(store) == 21
    assert [name for rows in [*read, *frames] for name in rows["cascade"]] == list(map(str, range(20)))


def test_a_batch_sent_twice_at_once_under_one_key_counts_once(store):
    batch = part([event("a", 0), event("a", 1), event("a", 1)], key="k", digest="d")
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: Store(store.path).append([batch]), range(4)))
    assert sorted(receipts, key=lambda each: each.stored) == [Receipt(0, 3)] * 3 + [Receipt(3, 0)]
    assert rc.read(store.path).sizes.tolist() == [3]
    assert len(files_of(store)) == 1
    with pytest.raises(KeyConflict):
        store.append([part([event("b", 0)], key="k", digest="other")])


def test_no_acknowledged_event_is_lost_or_doubled_by_kill_9(tmp_path):
    assert soak(tmp_path / "store", kills=3, longest=0.6)["acknowledged events"] > 0


@contextmanager
def files_limited_to(size):
    """Writes past this size fail, as on a full disk."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("limit", [100, 6_000, 24_000], ids=["the segment", "the journal", "the catalogue"])
def test_a_full_disk_is_an_error_that_leaves_the_store_sound(store, limit):
    store.append([part(shares("a", 2))])
    batch = part(shares("b", 3), key="b")
    with pytest.raises(StoreError), files_limited_to(limit):
        store.append([batch])
    assert rc.read(store.path).ids.to_list() == ["a"]
    assert store.query("PRAGMA integrity_check") == [("ok",)]
    assert store.append([batch]) == Receipt(4, 0)
    upkeep.sweep(store, older_than=0)
    assert len(files_of(store)) == 2


def test_only_old_unlisted_files_are_swept(store):
    store.append([part(shares("a", 2))])
    (store.path / SEGMENTS / "left.parquet").touch()
    upkeep.sweep(store)
    assert len(files_of(store)) == 2
    upkeep.sweep(store, older_than=0)
    assert files_of(store) == [store.segments(EVENTS)[0].file]


@pytest.mark.parametrize(
    ("retention", "left"), [(None, ["old", "lasting", "new"]), (9 * DAY, ["lasting", "new"])]
)
def test_only_a_retention_deletes_and_only_whole_posts(open_live, retention, left):
    live = open_live(retention=retention)
    feed(live, [{"cascade": "old", "title": "Gone"}], "posts")
    feed(live, shares("old", 3) + shares("lasting", 3, posted=60))
    feed(live, [event("lasting", 15 * DAY, action="share"), *shares("new", 9, posted=20 * DAY)])
    live.tidy()
    log = rc.read(live.store.path)
    assert log.ids.to_list() == left
    assert log.sizes[log.index("lasting")] == 5
    assert (live.store.posts() is None) == (retention is not None)
    feed(live, shares("newer", 1, posted=20 * DAY))
    assert open_live().ranking.latest.rows["observed"].to_list() == [9, 1]


def test_a_backup_is_a_store_and_can_be_brought_up_to_date(store, tmp_path, cli):
    copy = tmp_path / "copy"
    for number in range(2):
        for _ in range(16):
            store.append([part([event(str(number), number)])])
        assert cli("backup", store.path, copy).code == 0
        assert files_of(StoreReader(copy)) == files_of(store)
        upkeep.compact(store)
    assert rc.read(copy).sizes.tolist() == [16, 16]
    Store(copy).append([part(shares("own", 1))])
    assert "in use" in cli("backup", store.path, copy).err


def test_damage_and_newer_formats_are_named(store):
    store.append([part(shares("a", 2))])
    file = store.file_of(store.segments(EVENTS)[0])
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(rc.RipplecastError, match="is damaged"):
        rc.read(store.path)
    file.unlink()
    with pytest.raises(rc.RipplecastError, match="lacks its file"):
        rc.read(store.path)
    sqlite3.connect(store.path / CATALOGUE).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(rc.RipplecastError, match="format 2"):
        rc.read(store.path)


def test_a_folder_with_other_files_does_not_become_a_store(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(rc.RipplecastError, match="holds other files"):
        Store(tmp_path)


def test_a_store_of_format_1_opens(tmp_path):
    store = Store(shutil.copytree(Path(__file__).parent / "store-1", tmp_path / "store"))
    log = rc.read(store.path)
    assert (log.timezone, log.posts["title"][0], log.sizes.tolist()) == ("Asia/Shanghai", "标题", [6, 2])
    assert marks.marks_of(store)[0]["note"] == "Why?"
    assert store.append([part(shares("a", 5), key="first")]) == Receipt(0, 6)
    with Live(store) as live:
        assert [alert["cascade"] for alert in live.alerts.latest(5)] == ["a"]
        assert live.days.kept("2026-03-04")[0]["rows"][0]["observed"] == 5
        assert live.ranking.latest.rows["cascade"].sort().to_list() == ["a", "b"]
