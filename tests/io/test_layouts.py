import gzip
import json
import shutil

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.posts import completeness
from tests.io.logs import NINE, SAMPLES, column, read_text

DELAYS = [0, 60, 240, 420, 900, 3000]
DEGREES = [52000, 310, 95, 1400, 60, 220]
SHARES_TREE, VIEWS_TREE = (6, 3, 2.0667, 0.5556), (8, 3, 2.3214, 0.9375)
# The layout, the tree, the post's time and whether there are degrees.
EXPECTED = {
    "events.csv": ("events", SHARES_TREE, NINE, True),
    "wechat_tables": ("wechat", VIEWS_TREE, NINE, True),
    "wechat_h5.tsv": ("wechat-h5", VIEWS_TREE, NINE, False),
    "weibo_spider.jsonl": ("weibo", SHARES_TREE, NINE, False),
    "twarc.csv": ("twarc", None, NINE, True),
    "x_api_v2.jsonl": ("x", None, NINE, True),
    "bluesky_jetstream.jsonl": ("bluesky", SHARES_TREE, NINE, False),
    "snap_seismic": ("snap", None, 1_317_945_600 + 0.9266 * 86_400, True),
    "deephawkes.txt": ("deephawkes", SHARES_TREE, NINE, False),
    "twitter15": ("twitter15", SHARES_TREE, 0, False),
    "saved_by_excel.csv": ("events", SHARES_TREE, NINE + 8 * 3600, False),
}


def sample_lines(name):
    return (SAMPLES / name).read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_the_same_cascade(name):
    layout, tree, start, has_degrees = EXPECTED[name]
    log = rc.read(SAMPLES / name)
    first = log.counted().take([0])
    assert log.report.layout == layout
    assert not log.report.set_aside
    assert first.age.tolist() == DELAYS
    assert first.start[0] / 1e6 == pytest.approx(start, abs=1e-3)
    assert (first.degree.tolist() if has_degrees else first.degree) == (DEGREES if has_degrees else None)
    if tree is None:
        assert log.parent is None
    else:
        measures = rc.trees(log).select("size", "depth", "structural_virality", "degree_variance").row(0)
        assert measures == pytest.approx(tree, abs=1e-4)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_is_recognised_when_zipped_and_can_be_named(name, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", "zip", SAMPLES, name)
    expected = rc.read(SAMPLES / name).to_polars()
    assert rc.read(archive).to_polars().equals(expected)
    assert rc.read(SAMPLES / name, format=EXPECTED[name][0]).to_polars().equals(expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ids_rounded_by_excel.csv", "line 2.*5.271E.15.*rounded"),
        ("day_or_month.csv", "ambiguous.*dates=.day-first"),
    ],
)
def test_samples_that_cannot_be_read_name_the_cause(name, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.read(SAMPLES / name)


def test_the_wrong_layout_is_an_error():
    with pytest.raises(rc.RipplecastError, match="WEBID"):
        rc.read(SAMPLES / "events.csv", format="wechat-h5")
    with pytest.raises(rc.RipplecastError, match="not a layout"):
        rc.read(SAMPLES / "events.csv", format="myspace")


def test_wechat_tables_bring_their_side_tables():
    log = rc.read(SAMPLES / "wechat_tables")
    assert log.posts["title"].to_list() == ["=早安, <b>周三</b>"]
    assert rc.trees(log)["forward_probability"][0] == pytest.approx(5 / 7)
    assert column(log.counted(), "region") == [None, "四川", "北京", "广东", "四川", "北京"]
    assert column(log, "user")[0] == "u0"


def test_wechat_reading_table_alone_holds_views():
    assert column(rc.read(SAMPLES / "wechat_tables" / "reading.csv"), "action") == ["post"] + ["view"] * 8


@pytest.mark.parametrize(
    "names", ["twarc.csv", "wechat_h5.tsv", "wechat_tables/reading.csv", "wechat_tables/*", "snap*/*"]
)
def test_tables_in_memory_read_as_their_files_do(names):
    paths = sorted(SAMPLES.glob(names))
    separator = "\t" if names.endswith("tsv") else ","
    log = rc.read([pl.read_csv(path, separator=separator, infer_schema=False) for path in paths])
    assert log.to_polars().equals(rc.read(paths).to_polars())
    assert log.report.layout == rc.read(paths).report.layout != "events"


def test_a_layout_of_lines_refuses_a_table_in_memory():
    with pytest.raises(rc.RipplecastError, match="Give their paths"):
        rc.read(pl.read_csv(SAMPLES / "events.csv"), format="deephawkes")


def test_x_retweets_are_found_in_any_letter_case():
    text = (SAMPLES / "x_api_v2.jsonl").read_text()
    assert read_text(text.replace('"retweeted"', '"Retweeted "')).sizes.tolist() == [6]


def test_h5_profiles_belong_to_no_page():
    log = rc.read(SAMPLES / "wechat_h5.tsv")
    assert log.ids.to_list() == ["0"]
    assert column(log.counted(), "gender") == [None, None, None, "female", None, None]


def test_h5_views_from_the_official_account_hang_from_the_root_and_later_views_are_no_parents():
    rows = ["1 0 5 view 0", "1 0 5 share 1", "1 0 6 share 2", "1 5 6 view 3"]
    text = "\n".join(f"{row[:-2].replace(' ', ',')},2026-03-04 09:0{row[-1]}:00" for row in rows)
    log = read_text(f"WEBID,PUBLERID,VIEWERID,TYPE,TIME\n{text}")
    assert log.to_polars().select("action", "user", "parent").rows() == [
        ("post", "0", None),
        ("view", "5", "0"),
        ("share", "5", "0"),
        ("share", "6", "0"),
        ("view", "6", "5"),
    ]


def test_h5_details_that_are_not_json_are_reported_and_their_rows_kept():
    cells = ['{"shareType": "timeline"}', '{"shareType": "timel', "", "{}", "null"]
    rows = [(1, 0, user, "share", f"2026-03-04 09:0{user}:00", cell) for user, cell in enumerate(cells, 1)]
    header = ["WEBID", "PUBLERID", "VIEWERID", "TYPE", "TIME", "JSON"]
    log = rc.read(pl.DataFrame(rows, header, orient="row"))
    assert column(log, "channel") == ["moments", None, None, None, None]
    assert {why: found.count for why, found in log.report.repairs.items()} == {
        'an unreadable "JSON", taken as unknown': 1
    }
    with pytest.raises(rc.RipplecastError, match="not JSON"):
        rc.read(pl.DataFrame(rows, header, orient="row"), strict=True)


def test_weibo_tells_how_complete_the_crawl_is(caplog):
    assert completeness(rc.read(SAMPLES / "weibo_spider.jsonl")).to_list() == [0.1]
    assert "10% complete" in caplog.text


def test_weibo_without_its_post_loses_no_share_and_keeps_its_shape():
    log = read_text("\n".join(sample_lines("weibo_spider.jsonl")[1:]))
    assert log.age.tolist() == [0, 0, 180, 360, 840, 2940]
    assert rc.trees(log)["structural_virality"][0] == pytest.approx(SHARES_TREE[2], abs=1e-4)
    assert not any(rc.inspect(log).links.values())


def test_x_stream_events_and_flattened_tweets_read_like_pages():
    events, flat = [], []
    for page in map(json.loads, sample_lines("x_api_v2.jsonl")[:2]):
        users = {user["id"]: user for user in page["includes"]["users"]}
        original = page["includes"]["tweets"][0] | {"type": "retweeted", "author": users["1000"]}
        for tweet in page["data"]:
            events.append({"data": tweet, "includes": page["includes"]})
            flat.append(tweet | {"author": users[tweet["author_id"]], "referenced_tweets": [original]})
    expected = rc.read(SAMPLES / "x_api_v2.jsonl").to_polars()
    for records in (events, flat):
        assert read_text("\n".join(map(json.dumps, records))).to_polars().equals(expected)


def test_one_pretty_printed_x_page_is_read():
    page = json.loads(sample_lines("x_api_v2.jsonl")[0])
    assert read_text(json.dumps(page, indent=2)).age.tolist() == [0, 900, 3000]


def test_bluesky_counts_a_record_once_though_two_servers_stamped_it():
    lines = sample_lines("bluesky_jetstream.jsonl")
    follow = lines[3].replace("feed.like", "graph.follow")
    log = read_text("\n".join([*lines, lines[1].replace("060000000", "060000417"), follow]))
    assert log.age.tolist() == DELAYS
    assert [finding.count for finding in log.report.skipped.values()] == [3]


def test_snap_keeps_a_tweet_without_shares_and_finds_its_other_file():
    log = rc.read(SAMPLES / "snap_seismic" / "data.csv")
    assert log.ids.to_list() == ["2028998000000000001", "2028998000000071272"]
    assert log.sizes.tolist() == [6, 1]
    assert log.degree[-1] == 100_000


def test_a_broken_snap_row_does_not_shift_the_ranges(tmp_path):
    folder = shutil.copytree(SAMPLES / "snap_seismic", tmp_path / "snap")
    text = (folder / "data.csv").read_text().replace("240,95", '240,"95')
    (folder / "data.csv").unlink()
    (folder / "data.csv.gz").write_bytes(gzip.compress(text.encode()))
    log = rc.read(folder)
    assert log.age.tolist() == [0, 60, 420, 900, 3000, 0]
    assert log.degree[-1] == 100_000


def test_the_virtual_root_is_not_one_user_across_cascades():
    log = read_text("1\t-1\t1772586000\t2\t-1:0 -1/7:0 -1/7/8:5\n2\t-1\t1772586001\t1\t-1/7:9\n")
    assert log.age.tolist() == [0, 0, 5, 0, 9]
    assert len(np.unique(log.user[log.offsets[:-1]])) == 2
    assert rc.trees(log)["depth"].to_list() == [2, 1]


def test_twitter15_sets_negative_delays_aside_and_takes_labels(tmp_path):
    folder = shutil.copytree(SAMPLES / "twitter15", tmp_path / "twitter15")
    with next((folder / "tree").iterdir()).open("a") as tree:
        tree.write("['100', '2028998000000000001', '0.0']->['106', '9', '-3.5']\n")
    (folder / "label.txt").write_text("false:2028998000000000001\n")
    log = rc.read(folder)
    assert log.age.tolist() == DELAYS
    assert log.report.set_aside["before the post"].examples[0].endswith(".txt line 9")
    assert log.posts["category"].to_list() == ["false"]


def test_a_table_of_messages_takes_parents_from_the_reposted_messages():
    rows = ["10,,,amy,0", "11,10,10,bo,5", "12,10,11,cy,9", "13,,,bo,0"]
    log = read_text("\n".join(["tweet_id,retweeted_id,parent_id,user_id,time", *rows]))
    assert log.to_polars().drop("time").rows() == [
        ("10", "amy", None, "post"),
        ("10", "bo", "amy", "share"),
        ("10", "cy", "bo", "share"),
        ("13", "bo", None, "post"),
    ]


def test_a_source_column_is_the_parent_only_if_it_names_users():
    text = "cascade,user,source,time\np,a,iPhone,0\np,b,{},5\n"
    assert read_text(text.format("Android")).parent is None
    assert column(read_text(text.format("a")), "parent")[1] == "a"


def test_tables_of_views_and_of_shares_are_told_apart_by_their_times(tmp_path):
    (tmp_path / "a.csv").write_text("文章,用户,阅读时间\np,a,2026/3/4 9:00\n", encoding="utf-8")
    (tmp_path / "b.csv").write_text("文章,用户,分享时间\np,a,2026/3/4 9:01\n", encoding="utf-8")
    assert column(rc.read(tmp_path), "action") == ["post", "view", "share"]
