"""Tables of readings: what they hold, and how they are told from events."""

from datetime import UTC, datetime
from itertools import accumulate

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.cascades import Cutoffs
from ripplecast.datasets.totals import as_totals
from ripplecast.io.clock import resolve_now
from ripplecast.io.write import flatten, to_bytes
from tests.io.logs import NINE, SAMPLES, read_text, readings

HOUR, DAY = 3_600, 86_400
POSTS = st.lists(
    st.lists(
        st.tuples(st.integers(1, 5 * HOUR), st.integers(0, 500), st.integers(0, 9)), min_size=1, max_size=6
    ),
    min_size=1,
    max_size=5,
)


def table_of(posts, *, running):
    rows = []
    for index, steps in enumerate(posts):
        gaps, views, likes = zip(*steps, strict=True)
        counts = (accumulate(views), accumulate(likes)) if running else (views, likes)
        for age, *pair in zip(accumulate(gaps), *counts, strict=True):
            rows.append((f"p{index}", NINE + index * 60 + age, NINE + index * 60, *pair))
    return pl.DataFrame(rows, schema=["cascade", "time", "post_time", "views", "likes"], orient="row")


def hourly(header="cascade,time,post_time,views", **posts):
    rows = (
        f"{id},{NINE + HOUR * hour},{NINE},{count}"
        for id, counts in posts.items()
        for hour, count in enumerate(counts, 1)
    )
    return "\n".join([header, *rows])


def test_hourly_totals_are_not_taken_for_single_shares():
    with pytest.raises(rc.RipplecastError, match=r"when each post was made.*`posts`"):
        rc.read(SAMPLES / "totals/hourly.csv")
    log = rc.read(SAMPLES / "totals/hourly.csv", columns={"post_time": ""})
    assert dict(zip(log.ids, log.counts.latest(), strict=True)) == {"big": 7_941, "small": 11}
    assert log.with_measure("views").counts.latest().tolist() == [158_823, 230]
    assert log.posts["unknown"].to_list() == ["post time"] * 2


def test_a_side_table_gives_the_post_times():
    posts = pl.DataFrame({"id": ["big", "small"], "post_time": "2026-03-04 08:00"})
    log = rc.read(SAMPLES / "totals/hourly.csv", posts=posts)
    assert readings(log)["big"][:2] == [(HOUR, 2_700), (2 * HOUR, 4_590)]
    assert "unknown" not in log.posts.columns
    assert not log.report.repairs


@settings(max_examples=25)
@given(POSTS, st.randoms(use_true_random=False))
def test_totals_and_increases_give_the_same_log_in_any_order(posts, random):
    increases = table_of(posts, running=False)
    shuffled = increases[random.sample(range(len(increases)), len(increases))]
    log = rc.read(table_of(posts, running=True), counts="total")
    assert flatten(rc.read(shuffled, counts="new")).equals(flatten(log))
    assert log.counts.latest().tolist() == [sum(step[1] for step in steps) for steps in posts]


@settings(max_examples=15)
@given(POSTS, st.integers(0, 10 * HOUR))
def test_a_later_reading_changes_no_earlier_count(posts, age):
    table = table_of(posts, running=False)
    early = table.filter(pl.col("time") - pl.col("post_time") <= age)
    if len(early):
        # As totals, these fall and drop to 0.
        whole, cut = rc.read(table, counts="total"), rc.read(early, counts="total")
        parts = np.array([0.25, 0.5, 1])
        curves = [
            log.counts.curve(Cutoffs.grid([log.index(id) for id in cut.ids], [age]), parts)
            for log in (whole, cut)
        ]
        assert np.array_equal(*curves)
        assert (np.diff(curves[0], axis=0) >= 0).all()


def test_the_values_show_increases():
    log = read_text(hourly(a=[100, 300, 120, 40, 10], b=[50, 20, 5, 0]))
    assert log.counts.latest().tolist() == [570, 75]


def test_a_header_says_that_rising_counts_are_increases():
    assert read_text(hourly("cascade,time,post_time,新增阅读", a=[10, 20, 30])).counts.latest() == [60]
    text = hourly("cascade,time,post_time,new_views,total_likes", a=["10,1", "20,2"])
    assert {name: total[-1] for name, total in read_text(text).totals.items()} == {"views": 30, "likes": 2}


def test_counts_that_are_neither_clearly_totals_nor_increases_need_the_option():
    text = hourly(a=[10, 20, 30, 40], b=[50, 20, 60, 70])
    with pytest.raises(rc.RipplecastError, match=r'counts="total" or counts="new"'):
        read_text(text)
    assert read_text(text, counts="new").counts.latest().tolist() == [100, 200]
    assert read_text(text, counts="total").counts.latest().tolist() == [40, 70]


def test_real_counters_fall_a_little_fail_and_are_rounded():
    log = read_text(hourly(a=[900, 1000, 0, "", '"1,050"', 1040, "1.2万"], b=[-1, 3, 4]))
    assert readings(log) == {
        "a": [(HOUR, 900), (2 * HOUR, 1_000), (5 * HOUR, 1_050), (6 * HOUR, 1_040), (7 * HOUR, 12_000)],
        "b": [(2 * HOUR, 3), (3 * HOUR, 4)],
    }


@pytest.mark.parametrize("capped", ["10万+", "10w+", "100001", '"100,000+"'])
def test_a_cap_means_at_least(capped):
    log = read_text(hourly(a=[60_000, capped, capped], b=[1, 2, 3]))
    assert (log.caps, log.counts.latest().tolist()) == ({"views": 100_000}, [100_000, 3])
    assert np.array_equal(log.counts.final(np.arange(2), 3 * HOUR), [np.nan, 3], equal_nan=True)


def test_a_count_that_goes_on_past_100001_has_no_cap():
    log = read_text(hourly(a=[100_001, 120_000]))
    assert (log.caps, readings(log)["a"][0]) == ({}, (HOUR, 100_001))


def test_a_dropped_post_is_unfinished():
    log = read_text(hourly(a=[5, 6], b=[10, 20, 30, 40]))
    assert np.array_equal(log.counts.final(np.arange(2), 3.5 * HOUR), [np.nan, 35], equal_nan=True)


def test_overlapping_tables_count_each_increase_once():
    table = table_of([[(HOUR, 5, 0), (HOUR, 7, 0), (HOUR, 2, 0)]], running=False)
    assert rc.read([table[:2], table[1:]], counts="new").counts.latest() == [14]


def test_parts_of_one_reading_are_refused():
    with pytest.raises(rc.RipplecastError, match="add them up"):
        read_text(
            "id,date,source,views\n"
            + "".join(f"a,2026-03-0{d},{s},{d * n}\n" for d in (4, 5) for s, n in (("web", 3), ("app", 7)))
        )


@pytest.mark.parametrize(
    ("header", "times", "ages"),
    [
        ("time", [1_200, 2_400], [1_200, 2_400]),
        ("hours_since_post", [1, 2.5], [HOUR, 2.5 * HOUR]),
        ("day", [1, 2], [DAY, 2 * DAY]),
        ("day", [0, 1], [DAY, 2 * DAY]),
        ("age", ["10m", "1h"], [600, HOUR]),
    ],
)
def test_times_may_be_ages(header, times, ages):
    log = read_text(f"id,{header},views\na,{times[0]},5\na,{times[1]},9\n")
    assert (log.dated, readings(log)) == (False, {"a": [(ages[0], 5), (ages[1], 9)]})


@pytest.mark.parametrize(
    "days",
    [
        ["2026-03-04", "2026-03-05"],
        ["March 4, 2026", "March 5, 2026"],
        ["2026年3月4日", "2026年3月5日"],
        [20260304, 20260305],
        [datetime(2026, 3, 4).date(), datetime(2026, 3, 5).date()],
        [datetime(2026, 3, 4), datetime(2026, 3, 5)],
    ],
)
def test_a_bare_date_means_the_end_of_that_day(days):
    table = pl.DataFrame({"cascade": "a", "time": days, "post_time": "2026-03-04 09:00", "views": [5, 9]})
    assert readings(rc.read(table, timezone="Asia/Shanghai")) == {"a": [(15 * HOUR, 5), (39 * HOUR, 9)]}


def test_a_reading_at_midnight_is_no_bare_date():
    log = read_text("cascade,time,post_time,views\na,2026-03-05 00:00,2026-03-04 09:00,5\n")
    assert readings(log) == {"a": [(15 * HOUR, 5)]}


def test_any_counter_can_be_the_measure_by_its_own_name():
    text = hourly(
        "cascade,time,post_time,阅读量,收藏量,Downloads,score rate",
        a=["10,1,4,0.5", "20,2,9,0.6", "30,2,15,0.7"],
    )
    log = read_text(text)
    assert (log.measure, log.measures) == ("views", ["views", "Downloads", "收藏量"])
    latest = [rc.read(log, measure=name).counts.latest()[0] for name in ("阅读量", "收藏量", "downloads")]
    assert latest == [30, 2, 15]
    with pytest.raises(rc.RipplecastError, match='does not count "shares"'):
        read_text(text, measure="shares")


def test_a_table_whose_only_counter_has_an_unknown_name_is_not_taken_for_shares():
    text = hourly("cascade,time,post_time,downloads", a=[10, 25, 31])
    with pytest.raises(rc.RipplecastError, match='counter "downloads"'):
        read_text(text)
    for options in ({"measure": "downloads"}, {"counts": "total"}, {"columns": {"views": "downloads"}}):
        assert read_text(text, **options).counts.latest() == [31]


@pytest.mark.parametrize(
    "text",
    [
        "cascade,user,time,likes\np,a,0,5\np,b,3600,6\np,c,7200,9\n",
        "cascade,action,time,shares\np,post,0,2\np,share,3600,\np,share,7200,\n",
        "cascade,time,retweet_count\np,0,40\np,31,40\np,500,40\n",
        "cascade,time,likes\np,2026-03-04 09:00,40\np,2026-03-04 09:01,\np,2026-03-04 09:07,\n",
        "cascade,time,likes\np,0,40\np,31,0\np,500,2\n",
        "post_id,share_time,likes\np,2026-03-04 09:00,1\np,2026-03-04 10:00,2\np,2026-03-04 11:00,3\n",
        "cascade,time,comments\np,0,so true\np,3600,wow\np,7200,no\n",
        "cascade,time,shares_1h,shares_24h\np,0,2,9\np,31,2,9\np,500,2,9\n",
        "cascade,time,number\np,0,1\np,3600,2\np,7200,3\n",
    ],
)
def test_an_event_log_with_a_column_of_counts_is_still_an_event_log(text):
    log = read_text(text)
    assert (log.totals, log.counts.latest().tolist()) == ({}, [2])


def test_rows_that_may_be_shares_or_readings_need_the_option():
    text = "cascade,time,likes\n" + "".join(
        f"p,{NINE + at},{n}\n" for at, n in ((0, 9), (40, 0), (500, 4), (530, 1))
    )
    with pytest.raises(rc.RipplecastError, match=r'format="events".*counts="new"'):
        read_text(text)
    assert read_text(text, format="events").counts.latest() == [3]
    assert read_text(text, counts="new", columns={"post_time": ""}).counts.latest() == [14]


def test_an_author_does_not_make_readings_events():
    log = read_text(hourly("post_id,timestamp,created_at,retweet_count,user_id", a=["5,u", "9,u"]))
    assert readings(log) == {"a": [(HOUR, 5), (2 * HOUR, 9)]}


def test_a_list_of_posts_beside_events_only_describes_them(tmp_path):
    (tmp_path / "shares.csv").write_text("cascade,user,time\np,a,0\np,b,60\n")
    (tmp_path / "posts_2026-03-04.csv").write_text("cascade,title,retweet_count\np,Fog,40\n")
    log = rc.read(tmp_path)
    assert (log.totals, log.posts.select("title", "reported").row(0)) == ({}, ("Fog", 40))


def test_likes_and_comments_in_an_event_log_are_counted():
    log = read_text("cascade,action,time\np,post,0\np,like,5\np,点赞,6\np,Reply,7\np,share,8\np,reading,9\n")
    counts = {name: log.with_measure(name).counts.latest()[0] for name in log.measures}
    assert (log.measure, counts) == ("shares", {"shares": 1, "views": 1, "likes": 2, "comments": 1})
    assert read_text("cascade,action,time\np,post,0\np,view,5\n").measure == "views"


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl", "parquet"])
def test_what_is_written_reads_back_the_same(format):
    for log in (
        read_text(
            hourly("cascade,time,post_time,views,saves,title", a=["9,1,Fog", "3,,Fog", "10万+,0,Fog"]),
            counts="total",
        ),
        read_text("id,day,shares\na,1,5\na,2,5\nb,1,7\n", counts="total"),
        rc.read(SAMPLES / "totals/hourly.csv", columns={"post_time": ""}),
        rc.read(SAMPLES / "totals/wechat_article_total.json"),
        read_text("cascade,action,time,shares\np,post,0,\np,reading,50,40\np,share,60,\nq,post,0,\n"),
    ):
        back = rc.read(to_bytes(log, format), timezone=log.timezone)
        assert flatten(back).equals(flatten(log))
        assert (back.caps, back.counts.latest().tolist()) == (log.caps, log.counts.latest().tolist())


@pytest.fixture(scope="module")
def exact():
    rng = np.random.default_rng(0)
    start = NINE + rng.integers(0, 2 * DAY, 12)
    post = rng.integers(0, 12, 600)
    time = np.append(start, start[post] + 1 + rng.exponential(20 * HOUR, 600).astype(int))
    return pl.DataFrame(
        {"cascade": [*range(12), *post], "time": time, "action": ["post"] * 12 + ["share"] * 600}
    )


@pytest.mark.parametrize("step", [HOUR, DAY])
@pytest.mark.parametrize("rounded", ["up", "down"])
def test_events_with_coarse_times_are_totals(exact, step, rounded):
    time = pl.col("time")
    stamp = -(-time // step) * step if rounded == "up" else (time - 1) // step * step
    log = rc.read(
        exact.with_columns(pl.when(pl.col("action") == "share").then(stamp).otherwise(time).alias("time"))
    )
    totals = as_totals(rc.read(exact), step, end=log.end)
    assert (log.resolution, log.has_events, log.report.set_aside) == (step, False, {})
    assert resolve_now(log, None) == log.end
    cutoffs, parts = Cutoffs.grid(range(12), [600, HOUR, 6 * HOUR, 30 * HOUR]), np.array([0.3, 1])
    for answer in ("by", "known_until", "outcome"):
        assert np.allclose(getattr(log.counts, answer)(cutoffs), getattr(totals.counts, answer)(cutoffs))
    assert np.allclose(log.counts.curve(cutoffs, parts), totals.counts.curve(cutoffs, parts))
    assert flatten(rc.read(to_bytes(log, "csv"))).equals(flatten(log))


def test_shares_dated_to_the_day_are_not_known_within_it(exact):
    days = exact.drop("action").with_columns(pl.from_epoch("time").dt.date().cast(pl.String))
    log = rc.read(days, timezone="America/New_York")
    assert log.counts.by(Cutoffs.grid([0], [HOUR])).tolist() == [0]
    assert log.counts.known_until(Cutoffs.grid([0], [HOUR, 30 * HOUR])).tolist() == [0, DAY]
    assert log.counts.latest().sum() == 600
    assert log.as_times(log.start[:1]).dt.date()[0] == datetime.fromtimestamp(exact["time"].min(), UTC).date()
