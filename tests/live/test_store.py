import resource
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from random import Random

import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY
from ripplecast.io.write import flatten
from ripplecast.live.service import Live
from ripplecast.store import schema, upkeep
from ripplecast.store.catalogue import CATALOGUE, EVENTS, SEGMENTS, StoreError
from ripplecast.store.folder import lock_in
from ripplecast.store.retention import Retention
from ripplecast.store.schema import FORMAT
from ripplecast.store.writer import ConflictError, Receipt, Store
from scripts import soak
from tests.live.feeds import contents, event, feed, part, shares, simulated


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


def test_wide_rows_make_shorter_segments(store, monkeypatch):
    monkeypatch.setattr(upkeep, "FULL_ROWS", 1_000)
    for number in range(6):
        store.append([part([event(str(number), number, title=Random(number).randbytes(5_000).hex())])])
    upkeep.compact(store)
    assert [segment.rows for segment in store.segments(EVENTS)] == [3, 3]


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
    with pytest.raises(ConflictError):
        store.append([part([event("b", 0)], key="k", digest="other")])


def test_no_acknowledged_event_is_lost_or_doubled_by_kill_9(tmp_path):
    assert soak.soak_ingestion(tmp_path / "store", kills=2, longest=0.6)["acknowledged events"] > 0


@pytest.mark.parametrize("phase", ["follow", "migration", "backup"])
def test_kill_9_does_no_harm_during(tmp_path, phase):
    assert soak.PHASES[phase](tmp_path / "store", kills=1)["kills"] == 1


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


@pytest.mark.parametrize("strays", [1, 6, 200])
@pytest.mark.parametrize("days_ahead", [8, 100])
def test_stray_times_do_not_make_a_retention_delete(store, strays, days_ahead):
    store.append([part([event(str(k), k * 400) for k in range(1_000)])])
    ahead = [event(f"stray {k}", (5 + days_ahead + k % 3 * 7) * DAY + k) for k in range(strays)]
    store.append([part(ahead)])
    retention = Retention(store, 8 * DAY)
    assert not len(retention.apply())
    # Once the feed has really moved on, the old posts go, and a server beside is told.
    store.append([part([event(f"new {k}", 200 * DAY + k) for k in range(500)])])
    assert len(retention.apply()) == 1_000 + strays
    assert (len(rc.read(store.path)), store.rewrites) == (500, 1)


def test_no_flipped_bit_is_read_as_data(store):
    store.append([part(shares("a", 2))])
    (segment,) = store.segments(EVENTS)
    content = store.file_of(segment).read_bytes()
    whole = int.from_bytes(content)
    assert not any(
        segment.matches((whole ^ 1 << bit).to_bytes(len(content))) for bit in range(8 * len(content))
    )
    for bit in range(0, 8 * len(content), 397):
        store.file_of(segment).write_bytes((whole ^ 1 << bit).to_bytes(len(content)))
        with pytest.raises(StoreError, match="is damaged"):
            rc.read(store.path)


def test_a_second_server_is_refused_and_changes_nothing(store):
    store.state_timezone("Asia/Shanghai")
    with store.serving(), store.serving():
        before = contents(store.path)
        with pytest.raises(rc.RipplecastError, match="Another server"), Store(store.path, "UTC").serving():
            pass
        assert contents(store.path) == before


def test_damage_and_newer_formats_are_named(store):
    store.append([part(shares("a", 2))])
    file = store.file_of(store.segments(EVENTS)[0])
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(rc.RipplecastError, match="is damaged"):
        rc.read(store.path)
    file.unlink()
    with pytest.raises(rc.RipplecastError, match="lacks its file"):
        rc.read(store.path)
    sqlite3.connect(store.path / CATALOGUE).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(rc.RipplecastError, match="format 99"):
        rc.read(store.path)


def test_a_folder_with_other_files_does_not_become_a_store(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(rc.RipplecastError, match="holds other files"):
        Store(tmp_path)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "store-1", tmp_path / "old")


def test_a_store_of_format_1_is_read_as_it_is_and_migrated_by_a_writer(old, cli):
    before, events = contents(old), flatten(rc.read(old))
    assert "format 1" in cli("verify", old).err
    assert cli("backup", old, old.with_name("copy")).code == 0
    assert contents(old) == before
    store = Store(old)
    assert store.format == FORMAT
    assert all(
        segment.matches(before[segment.file]) for kind in store.ends() for segment in store.segments(kind)
    )
    assert cli("backup", old, old.with_name("copy")).code == 0
    for path in (old, old.with_name("copy")):
        assert_frame_equal(flatten(rc.read(path)), events)
    fresh = Store(old.with_name("fresh"))
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, c.cid"
    assert store.query(columns) == fresh.query(columns)


@pytest.mark.parametrize("cause", ["cut short", "a damaged file", "a running server"])
def test_a_migration_that_cannot_finish_changes_nothing(old, monkeypatch, cause):
    with ExitStack() as stack:
        if cause == "cut short":
            monkeypatch.setattr(schema, "TO_FORMAT_2", (*schema.TO_FORMAT_2, "fail"))
        elif cause == "a damaged file":
            next((old / SEGMENTS).iterdir()).write_bytes(b"PAR1")
        else:
            stack.enter_context(lock_in(old, "server"))
        before = contents(old)
        with pytest.raises(rc.RipplecastError):
            Store(old)
    assert contents(old) == before


def test_a_store_of_format_1_opens(old):
    store = Store(old)
    log = rc.read(store.path)
    assert (log.timezone, log.posts["title"][0], log.sizes.tolist()) == ("Asia/Shanghai", "标题", [6, 2])
    assert store.append([part(shares("a", 5), key="first")]) == Receipt(0, 6)
    with Live(store) as live:
        assert [alert["cascade"] for alert in live.alerts.latest(5)] == ["a"]
        assert live.days.get(date(2026, 3, 4))["rows"][0]["observed"] == 5
        assert live.marks.latest()[0]["note"] == "Why?"
        assert live.alerts.rules()
        assert live.ranking.latest.rows["cascade"].sort().to_list() == ["a", "b"]


def test_a_store_of_format_2_opens(tmp_path, cli):
    store = Store(shutil.copytree(Path(__file__).parent / "store-2", tmp_path / "store"))
    assert cli("verify", store.path).code == 0
    log = rc.read(store.path, measure="views")
    titles = dict(log.posts.select("cascade", "title").iter_rows())
    assert titles == {"a": "标题", "b": None, "c": None, "at://did:plc:ann/app.bsky.feed.post/p": None}
    assert (log.timezone, log.counts.latest()[log.index("c")]) == ("Asia/Shanghai", 300)
    assert store.query("SELECT note FROM marks") == [("Why?",)]
