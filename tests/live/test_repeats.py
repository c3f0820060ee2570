"""A store holds what reading the same files together gives, however they are cut, ordered or sent again."""

import gzip
import re
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.io.write import flatten
from ripplecast.live.feeds.files import ingest
from ripplecast.store.catalogue import EVENTS, StoreReader
from ripplecast.store.writer import ConflictError
from tests.live.feeds import contents

SAMPLES, LAYOUTS = Path(__file__).parent / "samples", Path(__file__).parents[1] / "io/samples"
HEADER = "cascade,time\n"


def assert_same(store, source, **options):
    """Times, parents and counts. Users' profiles may lie in another batch than their events."""
    ours, theirs = rc.read(store), rc.read(source, **options)
    wanted = pl.selectors.by_name("cascade", "action", "user", "parent", *theirs.totals, require_all=False)
    assert_frame_equal(
        *(log.to_polars().select(wanted, pl.col("time").to_physical()) for log in (ours, theirs))
    )
    assert ours.counts.latest().tolist() == theirs.counts.latest().tolist()


@pytest.mark.parametrize(
    "sample",
    [
        "events.csv",
        "wechat_h5.tsv",
        "wechat_tables/sharing.csv",
        "weibo_spider.jsonl",
        "twarc.csv",
        "x_api_v2.jsonl",
        "bluesky_jetstream.jsonl",
        "totals/hourly.csv",
        "messages",
    ],
)
@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 2**32).map(Random))
def test_a_store_equals_its_inputs(sample, random):
    if sample == "messages":
        lines = [*(SAMPLES / "msg1.csv").open("rb"), *list((SAMPLES / "msg2.csv").open("rb"))[1:]]
    else:
        lines = (LAYOUTS / sample).read_bytes().splitlines(keepends=True)
        if sample == "twarc.csv":
            lines = re.findall(rb'(?:[^"\n]|"[^"]*")+\n', b"".join(lines))
    header = b"" if sample.endswith("jsonl") else lines.pop(0)
    options = {"strict": False} | (
        {"counts": "total", "columns": {"post_time": ""}} if "totals" in sample else {}
    )
    batches = [[], [], [], []]
    for line in random.sample(lines, len(lines)):
        for batch in random.sample(batches, random.choice([1, 1, 2])):
            batch.append(line.rstrip(b"\n") + b"\n")
    with TemporaryDirectory() as folder:
        for batch in filter(None, [*batches, random.choice(batches)]):
            ingest(header + b"".join(batch), Path(folder), **options)
        assert_same(folder, header + b"".join(lines), **options)


@pytest.mark.parametrize("first", [(1, 2), (0, 3), (2,)])
def test_a_parents_id_is_not_taken_for_a_rows_own_in_a_small_batch(tmp_path, first):
    header, *lines = [*(SAMPLES / "msg1.csv").open("rb"), *list((SAMPLES / "msg2.csv").open("rb"))[1:]]
    for rows in (first, set(range(4)) - set(first)):
        ingest(header + b"".join(lines[row] for row in rows), tmp_path)
    assert rc.read(tmp_path).to_polars()["parent"].to_list() == [None, "ann", "bob", "bob"]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 20), st.sampled_from("ab")), min_size=2, max_size=40).map(sorted),
    st.data(),
)
def test_overlapping_exports_without_users_are_stored_once_or_refused(events, data):
    lines = [f"{post},2026-03-04T09:{minute:02}Z\n" for minute, post in events]
    cut = data.draw(st.integers(1, len(lines) - 1))
    # The second export starts at a whole minute, or where the first one ended.
    start = data.draw(
        st.sampled_from([cut, *(k for k in range(cut) if not k or events[k - 1][0] < events[k][0])])
    )
    first, second = data.draw(st.permutations([lines[:cut], lines[start:]]))
    with TemporaryDirectory() as folder:
        ingest((HEADER + "".join(first)).encode(), store := Path(folder))
        before = contents(store)
        try:
            ingest(body := (HEADER + "".join(second)).encode(), store)
        except ConflictError:
            assert contents(store) == before
            ingest(body, store, overlap="new" if start == cut else "repeated")
        assert_same(store, (HEADER + "".join(lines)).encode(), columns={"time": "time"})


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["utc_first.csv", LAYOUTS / "wechat_tables"], None),
        (["naive.csv", LAYOUTS / "wechat_tables"], None),
        (["grow_cut.csv", "grow_full.csv"], [6]),
        (["newest1.csv", "newest2.csv"], [6]),
        (["weibo_a.jsonl", "weibo_b.jsonl"], [6]),
        (["msg1.csv", "msg2.csv"], [4]),
    ],
    ids=lambda value: Path(value[0]).stem if value and isinstance(value[0], str) else "",
)
def test_files_in_turn_equal_files_together(tmp_path, names, sizes, reverse):
    files = [SAMPLES / name for name in names]
    for file in files[:: -1 if reverse else 1] * 2:
        ingest(file, tmp_path / "in turn")
    ingest(files, tmp_path / "at once")
    for store in ("in turn", "at once"):
        assert_same(tmp_path / store, files)
    log = rc.read(tmp_path / "in turn")
    assert sizes in (None, log.sizes.tolist())
    if "grow_cut.csv" in names:
        assert log.degree.tolist() == list(range(1200, 1206))
    if "weibo_a.jsonl" in names:
        assert dict(flatten(log).select("user", "parent").iter_rows())["1004"] == "1003"


def test_a_file_beside_its_compressed_copy_counts_once(tmp_path):
    (tmp_path / "log.csv").write_bytes(content := (SAMPLES / "newest2.csv").read_bytes())
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(content))
    for source in ("log.csv", "log.csv.gz", "log.csv*"):
        ingest(tmp_path / source, tmp_path / "store")
    assert StoreReader(tmp_path / "store").ends()[EVENTS] == 6


@pytest.mark.parametrize("users", [False, True])
def test_a_file_that_is_caught_at_every_byte_ends_up_whole(tmp_path, users):
    content = "time,cascade" + ",user" * users + "\n"
    content += "".join(f"2026-03-04 09:0{k // 2},a1" + f",u1{k}" * users + "\n" for k in range(4))
    for end in [*range(len(content) - 34, len(content) - 22), *range(len(content) - 4, len(content) + 1)]:
        (tmp_path / "log.csv").write_text(content[:end])
        try:
            ingest(tmp_path / "log.csv", tmp_path / "store")
        except rc.RipplecastError as error:
            assert "line" in str(error)  # noqa: PT017
    assert_same(tmp_path / "store", content.encode())


def test_a_file_ingested_again_in_another_zone_replaces_itself(cli, store):
    cli("ingest", SAMPLES / "utc_first.csv", SAMPLES / "naive.csv", "--store", store.path)
    again = cli("ingest", SAMPLES / "naive.csv", "--store", store.path, "--timezone", "Asia/Shanghai")
    assert "Replaced 4 events" in again.err
    assert_same(store.path, [SAMPLES / "utc_first.csv", SAMPLES / "naive.csv"], timezone="Asia/Shanghai")
    # The store remembers the zone, and a running server is told to read it anew.
    assert "Stored 0 events" in cli("ingest", SAMPLES / "naive.csv", "--store", store.path).err
    assert (store.timezone, store.rewrites) == ("Asia/Shanghai", 1)


def test_a_zone_that_was_stated_does_not_move_a_layout_with_its_own(tmp_path):
    ingest(SAMPLES / "naive.csv", tmp_path, timezone="UTC")
    ingest(LAYOUTS / "wechat_tables", tmp_path)
    assert_same(tmp_path, [SAMPLES / "naive.csv", LAYOUTS / "wechat_tables"])


def test_an_unclear_overlap_names_the_option(cli, tmp_path, store):
    for name, minutes in (("1.csv", "012"), ("2.csv", "234")):
        (tmp_path / name).write_text(HEADER + "".join(f"a,2026-03-04T09:0{k}Z\n" for k in minutes))
        run = cli("ingest", tmp_path / name, "--store", store.path)
    assert run.code == 1
    assert "--overlap repeated" in run.err
    assert "Stored 3" in cli("ingest", tmp_path / "2.csv", "--store", store.path, "--overlap", "new").err
    assert "Stored 0" in cli("ingest", tmp_path / "2.csv", "--store", store.path, "--overlap", "new").err


def test_a_refused_file_makes_no_store(cli, tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + "a,soon\n")
    assert cli("ingest", tmp_path / "log.csv", "--store", tmp_path / "store").code == 1
    assert not (tmp_path / "store").exists()


def test_a_first_log_that_makes_no_sense_is_refused_as_reading_refuses_it(tmp_path):
    rows = "".join(f"{k % 3},u{k},2026-03-0{k % 3 + 1} 09:07:01\n" for k in range(60))
    with pytest.raises(rc.RipplecastError, match="at the moment of its post"):
        ingest(f"post_id,user,created_at\n{rows}".encode(), tmp_path)


@pytest.mark.parametrize("last", ["Web", "bob"])
def test_the_whole_store_decides_whether_a_vague_column_holds_parents(tmp_path, last):
    header, rows = (
        "cascade,user,time,source\n",
        ["a,ann,2026-03-04T09:00Z,\n", "a,bob,2026-03-04T09:01Z,App\n"],
    )
    for row in (rows := [*rows, f"a,cy,2026-03-04T09:02Z,{last}\n"]):
        ingest((header + row).encode(), tmp_path)
    assert_same(tmp_path, (header + "".join(rows)).encode())
    assert (rc.read(tmp_path).parent is None) == (last == "Web")
