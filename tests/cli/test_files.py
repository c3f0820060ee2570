import json
import re
from io import BytesIO, TextIOWrapper

import polars as pl
import pytest

from tests.io.logs import SAMPLES

DIRTY = """\
cascade,user,parent,action,time,note
p,a,root,share,2026-03-04 09:00,
p,a,root,share,2026-03-04 09:00,
p,b,ghost,share,2026-03-04 09:01,
p,c,c,share,2026-03-04 09:02,
p,d,e,share,2026-03-04 09:03,
p,e,a,share,2026-03-04 09:04,
p,f,g,share,2026-03-04 09:05,
p,g,f,share,2026-03-04 09:06,
p,h,a,poke,2026-03-04 09:07,
"""


def test_inspect_tells_what_totals_hold_before_it_asks_for_post_times(cli, tmp_path):
    (tmp_path / "hourly.csv").write_text(
        "post_id,timestamp,shares\nbig,2026-03-04 09:00,2700\nbig,2026-03-04 10:00,4590\n"
        "big,2026-03-04 11:00,5913\n"
    )
    run = cli("inspect", tmp_path / "hourly.csv")
    assert run.code == 1
    assert "at most 5,913 of one post" in run.out
    assert "--posts" in run.err


def test_inspect_asks_for_the_post_times_of_piped_totals_too(cli, monkeypatch):
    rows = "".join(f"big,2026-03-04 {hour}:00,{hour * 270}\n" for hour in (10, 11, 12))
    monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO(f"post_id,timestamp,shares\n{rows}".encode())))
    run = cli("inspect", "-")
    assert run.code == 1
    assert "--posts" in run.err


def test_inspect_counts_every_kind_of_fault(cli, tmp_path):
    (tmp_path / "dirty.csv").write_text(DIRTY)
    run = cli("inspect", tmp_path / "dirty.csv")
    assert run.code == 0
    for fault in (
        "a missing post row",
        "a repeated row",
        "an unknown parent",
        "a loop",
        "a cycle",
        "an unknown action",
    ):
        assert f"1  {fault}" in run.out
    assert "a child before its parent" in run.out
    assert "dirty.csv line 10" in run.out
    assert re.search(r"not used +note", run.out)
    found = json.loads(cli("inspect", tmp_path / "dirty.csv", "--json").out)
    assert (found["posts"], found["shares"], found["links"]["loop"]) == (1, 7, 1)


def test_convert_takes_the_reading_options(cli, tmp_path):
    (tmp_path / "log.csv").write_text("thing,user,time\np,a,04/03/2026 09:00\nq,a,04/03/2026 09:05\n")
    (tmp_path / "users.csv").write_text("user,fans\na,1.2万\n", encoding="utf-8")
    (tmp_path / "posts.csv").write_text("id,category\np,news\nq,sport\n")
    run = cli(
        *("convert", tmp_path / "log.csv", "-o", tmp_path / "out.csv", "--column", "cascade=thing"),
        *("--dates", "day-first", "--timezone", "Asia/Shanghai", "--where", "category=news"),
        *("--users", tmp_path / "users.csv", "--posts", tmp_path / "posts.csv"),
    )
    assert run.code == 0
    assert pl.read_csv(tmp_path / "out.csv").rows() == [
        ("p", "a", "post", "2026-03-04T09:00:00+08:00", 12000, "news")
    ]


def test_a_forecast_of_a_partial_crawl_says_how_complete_it_is(cli, tmp_path):
    run = cli("forecast", SAMPLES / "weibo_spider.jsonl", "--model", "weseer", "-o", tmp_path / "out.csv")
    assert "10% complete" in run.err
    assert pl.read_csv(tmp_path / "out.csv")["completeness"].to_list() == [0.1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SAMPLES / "day_or_month.csv"], "--dates day-first"),
        ([SAMPLES / "ids_rounded_by_excel.csv"], "rounded"),
        ([SAMPLES / "nowhere.csv"], "no such file"),
        ([SAMPLES / "events.csv", "--column", "time"], "--column time=sent_at"),
    ],
)
def test_a_failed_run_gives_one_message_and_leaves_the_output(cli, tmp_path, arguments, message):
    output = tmp_path / "out.csv"
    output.write_text("old")
    run = cli("convert", *arguments, "-o", output)
    assert run.code == 1
    assert message in run.err
    assert run.err.count("Error:") == 1
    assert output.read_text() == "old"


def test_a_result_is_not_written_over_its_own_log(cli, tmp_path):
    (tmp_path / "dirty.csv").write_text(DIRTY)
    run = cli("convert", tmp_path, "-o", tmp_path / "dirty.csv")
    assert (run.code, (tmp_path / "dirty.csv").read_text()) == (1, DIRTY)
    assert "part of the input" in run.err
