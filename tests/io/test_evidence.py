"""Files that could be misread without a word give their right result, or a refusal that names the cause."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

import ripplecast as rc
from ripplecast.io.report import ReadReport
from tests.io.logs import NINE, column, read_text

FAULTS = Path(__file__).parent / "faults"
AGES = {
    "author.csv": [0] * 10 + [60] * 10 + [120] * 10,
    "co_shares.csv": [0, 0, 5, 9, 0, 0, 4],
    "comment_dump.jsonl": [0, 0, 60, 120, 180, 240],
    "date_hhmmss.csv": [0, 540, 900, 31_200],
    "date_zh.csv": [0, 14_700],
    "delay_no_zero.csv": [0, 600, 900, 4_000, 0, 30, 700, 90_000],
    "delay_posttime.csv": [0, 600, 900, 4_000],
    "epoch0.csv": [*range(0, 480, 60), 0, 420],
    "jetstream_v2.jsonl": [0, 60],
    "level1.csv.bz2": [0, 60, 240, 420, 900, 3_000],
    "likes.csv": [0, 60],
    "one_cascade.csv": [0, 21, 31, 33],
    "quotes.tsv": list(range(0, 3_000, 60)),
    "repost_id.csv": [0, 60, 120],
    "snap_dup": [0, 60, 0, 100_000],
    "snap_sci": [0, 60, 0, 100_000],
    "stray_cell_far.xlsx": [0, 60],
    "twitter15": [0, 451.2, 858],
    "two_times.csv": [0, 600, 4_200, 22_200],
    "unit_minutes.csv": [0, 300, 1_800, 7_200],
    "weibo_by_user": [0, 60, 120, 180],
    "weibo_crawler.csv": [0, 300],
    "weibo_fans": [0, 60, 120, 180],
    "weibo_search.csv": [0, 60, 120],
    "x_posts_vocabulary.jsonl": [0, 60, 120, 180],
    "yearless.csv": [0, 600, 1_200, 1_800, 2_400, 3_600, 72_660],
}
POSTED = {
    "twarc_old_post.csv": ("2021-09-14 01:59:44", "early count"),
    "jetstream_old_post.jsonl": ("2025-12-05 10:17:03", "early count"),
    "v11.jsonl": ("2020-10-04 07:53:33", None),
    "weibo_search.csv": ("2023-02-11 13:05:00", None),
    "weibo_crawler.csv": ("2020-08-16 12:00:00", None),
    "co_shares.csv": ("2020-03-04 09:00:00", "post time"),
}
REFUSED = {
    "last_digit_zeroed.csv": "only zeros after its 15th digit. A spreadsheet",
    "relative_words.csv": 'line 4: .*"今天06:09", which depends on the time of the crawl.*read_at',
    "weibo_2023": 'no "retweet_id" names their original',
}


def test_every_file_is_covered():
    assert {path.name for path in FAULTS.iterdir()} == {*AGES, *POSTED, *REFUSED}


@pytest.mark.parametrize("name", AGES)
def test_the_ages_of_the_posts_and_their_shares(name):
    assert rc.read(FAULTS / name).counted().age.tolist() == AGES[name]


@pytest.mark.parametrize("name", POSTED)
def test_when_a_post_began_and_what_is_unknown_of_it(name):
    log = rc.read(FAULTS / name)
    posted = f"{datetime.fromtimestamp(log.start[0] / 1e6, UTC):%F %T}"
    assert (posted, log.posts.row(0, named=True).get("unknown")) == POSTED[name]


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(name):
    with pytest.raises(rc.RipplecastError, match=REFUSED[name]):
        rc.read(FAULTS / name)


@pytest.mark.parametrize(
    ("name", "ours", "values"),
    [
        ("v11.jsonl", "user", ["1", "11", "12", "13"]),
        ("v11.jsonl", "degree", [5000, 10, 20, 30]),
        ("author.csv", "publisher", ["ann"] + [None] * 29),
        ("twitter15", "parent", [None, "50", "7"]),
        ("weibo_search.csv", "parent", [None, "100", "101"]),
        ("comment_dump.jsonl", "parent", [None, "poster of abc", "poster of abc", "u1", "u2", "u3"]),
        ("likes.csv", "action", ["post", "share"] + ["like"] * 6),
    ],
)
def test_what_else_a_file_holds(name, ours, values):
    assert column(rc.read(FAULTS / name), ours) == values


def test_relative_words_count_back_from_the_crawl():
    log = rc.read(FAULTS / "relative_words.csv", read_at="2020-02-07 08:21", timezone="Asia/Shanghai")
    assert log.age.tolist() == [0, 27 * 60, 468 * 60, 595 * 60, 36_000 - 21]


@pytest.mark.parametrize(("options", "days"), [({}, 2), ({"read_at": "2015-06-01"}, 367)])
def test_a_date_without_a_year_follows_its_post_or_precedes_the_crawl(options, days):
    assert read_text("cascade,time\np,2013-12-31 09:00\np,01月02日 09:00", **options).age[1] == days * 86_400


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("delay_ms", 0.002),
        ("hours_since_post", 7_200),
        ("延迟（分钟）", 120),
        ("elapsed", 2),
        ("days", 172_800),
    ],
)
def test_a_unit_in_a_header_counts(header, seconds):
    assert read_text(f"post_id,{header}\np,2").age.tolist() == [0, seconds]


@pytest.mark.parametrize("times", [("235000", "500"), ("2350", "0005")])
def test_a_time_of_day_may_be_packed(times):
    assert read_text("cascade,date,time\np,2026-03-04,{}\np,2026-03-05,{}".format(*times)).age[1] == 900


@pytest.mark.parametrize(
    "header", ["first_seen,spread_on", "created_at,interaction_date", "time,retweet_time"]
)
def test_the_time_that_is_constant_within_a_post_is_the_posts(header):
    rows = "".join(f"\np,{user},2026-03-04 09:00,2026-03-04 09:0{user}" for user in (1, 2, 3))
    assert read_text(f"post_id,user,{header}{rows}").age.tolist() == [0, 60, 120, 180]


def test_a_flag_or_the_words_in_any_column_give_the_action():
    for header, post, share in (("is_retweet", "False", "True"), ("what", "original", "retweet")):
        log = read_text(f"post_id,{header},time\np,{post},{NINE}\np,{share},{NINE + 5}\nq,{share},{NINE}")
        assert log.counts.latest().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("header", "row", "cause", "option"),
    [
        ("tweet_id,user_id,time", "{0},{0},177258600{0}", "6 separate posts", "columns cascade=NAME"),
        ("tweet_id,is_retweet,time", "{0},1,177258600{0}", "6 separate posts", "columns cascade=NAME"),
        ("post_id,user,published_at", "p,{0},2026-03-04 09:01", "moment of its post", "columns time=NAME"),
        ("post_id,time", "p,60{0}", "around 1970", "numeric_times relative"),
        ("post_id,uid,fwd,time", "p,9,f{0},177258600{0}", "could be the user", "columns user=fwd"),
        ("post_id,a_time,b_time", "p,177258600{0},177258700{0}", "could be the time", "columns time=b_time"),
    ],
)
def test_a_log_that_makes_no_sense_is_refused_with_the_option_that_settles_it(header, row, cause, option):
    with pytest.raises(rc.RipplecastError, match=cause) as caught:
        read_text("\n".join([header, *map(row.format, range(6))]))
    assert option in [f"{each.name} {each.value}" for each in caught.value.message.options]


def test_rows_that_would_mostly_merge_are_refused_unless_the_user_is_confirmed():
    text = "\n".join(["post_id,account,time,n", *(f"p,{row % 2},{NINE + row % 2},{row}" for row in range(9))])
    with pytest.raises(rc.RipplecastError, match=r"7 of 9 rows .* would count once"):
        read_text(text)
    assert read_text(text, columns={"user": "account"}).age.tolist() == [0, 1]


def test_the_user_is_told_that_first_rows_were_taken_for_posts_and_can_say_otherwise():
    text = f"cascade,time\np,{NINE}\np,{NINE + 5}"
    assert [warning.code for warning in read_text(text).report.warnings] == ["first_row_is_post"]
    log = read_text(text, first_row="share")
    assert (log.age.tolist(), log.posts["unknown"].to_list()) == ([0, 0, 5], ["post time"])
    assert read_text(text, first_row="post").report.warnings == []


def test_each_file_has_its_own_match_which_is_reported_even_when_reading_fails(tmp_path):
    (log := tmp_path / "my log.csv").write_text("key,time\np,0\np,5")
    (posts := tmp_path / "titles.csv").write_text("Story key,Story name\np,Hello")
    columns = {"my log.csv:cascade": "key", "titles.csv:title": "Story name"}
    with pytest.raises(rc.RipplecastError, match=r'titles\.csv has no "cascade"'):
        rc.read(log, posts=posts, columns=columns, report=(report := ReadReport()))
    assert [(table.role, table.available) for table in report.tables] == [
        ("log", ["key", "time"]),
        ("posts", ["Story key", "Story name"]),
    ]
    read = rc.read(log, posts=posts, columns=columns | {"titles.csv:cascade": "Story key"})
    assert read.posts.rows() == [("p", "Hello")]


def test_a_log_is_shown_in_the_offset_that_all_its_times_carry():
    assert read_text("cascade,time\np,2026-03-04T09:00:00+08:00").timezone == "Etc/GMT-8"
    assert read_text("cascade,time\np,2026-03-04T09:00:00+08:00\np,2026-03-04T09:00:00Z").timezone == "UTC"


def test_exports_without_users_that_overlap_count_each_row_once(tmp_path):
    for name, rows in (("a", range(5)), ("b", range(2, 8))):
        (tmp_path / f"{name}.csv").write_text(
            "\n".join(["cascade,time", *(f"p,{NINE + row}" for row in rows)])
        )
    assert rc.read(tmp_path).age.tolist() == list(range(8))
    assert len(rc.read(tmp_path, overlap="new").age) == 11


@pytest.mark.parametrize("cell", [r'"he said \"hi\", ok"', '"he said ""hi"", ok"', ' "he said ""hi"", ok" '])
def test_quotes_may_be_escaped_either_way(cell):
    assert read_text(f"cascade,time,title\np,0,{cell}\np,5,").posts["title"][0] == 'he said "hi", ok'


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("post_id,user,time,type", "{post},{user},{time},{kind}"),
        ("post_id,user,time,event", "{post},{user},{time},Article {verb}"),
        ("id,status_id,account_id,created_at", "{post}{user},{post},{user},{time}"),
        ("文章标题,转发人,转发时间", "{post},{user},{time}"),
        ("文章,用户,发布后分钟数", "{post},{user},{minutes}"),
        ("cascade,user,elapsed", "{post},{user},0 days 00:{minutes:02}:00"),
        ("post_id,time,n", "{post},{time},{place}"),
        ("post_id,time,followers,likes", "{post},{time},{followers},{likes}"),
    ],
)
def test_plain_events_under_other_headers(header, row):
    rows = [
        row.format(
            post=post,
            kind=kind,
            user=f"u{minutes}",
            minutes=minutes,
            time=f"2026-03-04 09:{minutes:02}:{second}",
            verb="Shared" if minutes else "Published",
            followers=900 - minutes,
            likes=likes,
            place=place,
        )
        for post, kind, second in (("a", "photo", 11), ("b", "video", 47))
        for place, (minutes, likes) in enumerate(((0, 9), (1, 0), (7, 4), (32, 1)))
    ]
    log = read_text("\n".join([header, *rows]))
    assert (log.ids.to_list(), log.age.tolist()) == (["a", "b"], [0, 60, 420, 1_920] * 2)


def test_a_column_of_posts_may_be_named_like_a_pattern():
    log = read_text("cascade,time\na,0\na,5\n", posts=b"cascade,*,^c.*$\na,x,y\n")
    assert log.posts.to_dicts() == [{"cascade": "a", "(*)": "x", "(^c.*$)": "y"}]
