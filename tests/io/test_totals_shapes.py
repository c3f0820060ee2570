"""The same counters give the same log, whichever tool wrote them."""

import polars as pl
import pytest

import ripplecast as rc
from tests.io.logs import read_text, readings
from tests.io.shapes import POSTS, by_hand, scripts, tools

SHAPES = tools.SHAPES | by_hand.SHAPES | scripts.SHAPES
DAY = 86_400


@pytest.mark.parametrize("name", [name for name, shape in SHAPES.items() if not shape.refused])
def test_each_shape_gives_the_same_readings(tmp_path, name):
    shape = SHAPES[name]
    log = rc.read(rc.read(**shape.save(tmp_path)), measure=shape.measure)
    assert sorted(readings(log).values()) == shape.expected()
    # The grand total of Google Analytics has a cell too many.
    assert len(log.report.set_aside) == (name == "ga4 by date")


@pytest.mark.parametrize("name", [name for name, shape in SHAPES.items() if shape.refused])
def test_a_shape_that_cannot_be_read_is_refused_with_its_cause(tmp_path, name):
    with pytest.raises(rc.RipplecastError, match=SHAPES[name].refused):
        rc.read(**SHAPES[name].save(tmp_path))


@pytest.mark.parametrize("days", ["Dec 30,Dec 31,Jan 1", "30/12,31/12,1/1", "12月30日,12月31日,1月1日"])
def test_days_without_a_year_run_over_new_year(days):
    log = read_text(f"title,published,{days}\na,2025-12-30 12:00,5,8,9\nb,2026-01-01 00:00,,,4\n")
    assert list(readings(log).values()) == [[(DAY / 2, 5), (1.5 * DAY, 8), (2.5 * DAY, 9)], [(DAY, 4)]]


def test_days_without_a_year_may_be_ambiguous():
    text = "title,published,3/4,3/5\na,2026-03-04 00:00,5,8\n"
    with pytest.raises(rc.RipplecastError, match="day or the month"):
        read_text(text)
    assert list(readings(read_text(text, dates="month-first")).values()) == [[(DAY, 5), (2 * DAY, 8)]]


def test_a_column_of_sums_is_not_the_measure_asked_for(tmp_path):
    shape = SHAPES["wide with total and notes"]
    assert sorted(readings(rc.read(**shape.save(tmp_path), measure="views")).values()) == shape.expected()


@pytest.mark.parametrize("name", ["snapshot ids", "date once in column A"])
def test_blank_lines_change_nothing(name):
    (text,) = SHAPES[name].files.values()
    header, first, rest = text.split("\n", 2)
    log = read_text(f"{header}\n{first}\n  \n{rest}\n\n")
    assert sorted(readings(log).values()) == SHAPES[name].expected()


def test_a_counter_means_the_same_in_each_export(tmp_path):
    header, video = "id,published,Views,Impressions\n", "v,2026-03-04 00:00,7,{}\n"
    (tmp_path / "2026-03-04.csv").write_text(header + video.format(100))
    (tmp_path / "2026-03-05.csv").write_text(
        header + video.format(150) + "a,2026-03-05 00:00,,30\nb,2026-03-05 00:00,,40\n"
    )
    assert readings(rc.read(tmp_path))["v"] == [(DAY, 100), (2 * DAY, 150)]


def test_the_one_column_in_words_is_the_title(tmp_path):
    log = rc.read(**SHAPES["instagram"].save(tmp_path))
    assert log.posts["title"].to_list() == [title for title, *_ in POSTS]
    assert log.report.columns["comments"] == "Comments"


@pytest.mark.parametrize("day", ["03-0{} 09:00", "Mar {} 9:00 AM", "3月{}日 09:00"])
def test_an_exports_name_gives_the_year_of_its_posts(tmp_path, day):
    (tmp_path / "2026-03-06.csv").write_text(
        f"Title,Time,Views\na,{day.format(3)},30\nb,{day.format(5)},9\n", "utf-8"
    )
    assert readings(rc.read(tmp_path)) == {"a": [(3.625 * DAY, 30)], "b": [(1.625 * DAY, 9)]}


def test_days_without_a_year_may_come_long_after_the_post():
    log = read_text("title,published,Oct 20,Oct 21\na,2026-03-04 00:00,5,8\n")
    assert list(readings(log).values()) == [[(231 * DAY, 5), (232 * DAY, 8)]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,src,dst\n2026-03-04 09:00:11,1,2\n2026-03-04 09:03:40,2,3\n", 'no "cascade"'),
        (
            "id,time,published,views\na,2026-03-04 10:00,2026-03-04,5\nb,,2026-03-04,6\nc,,2026-03-04,7\n",
            "no time",
        ),
        (
            "id,fetched_at,views,creator.published\na,2026-03-04 09:00,5,2023-01-01 08:00\n",
            "when each post was made",
        ),
        ("title,published,views,views,views\na,2026-03-04,5,6,7\n", "several columns called"),
        ("Date,Views,Remarks\n2026-03-04,5,quiet day\n2026-03-05,9,busy day\n", 'no "cascade"'),
    ],
)
def test_other_tables_are_not_bent_into_a_shape(text, cause):
    with pytest.raises(rc.RipplecastError, match=cause):
        read_text(text)


def polls(posts, days):
    """Sorted by time, so that the first rows hold each post once."""
    rows = pl.DataFrame({"day": range(1, days + 1)}).join(pl.DataFrame({"n": range(posts)}), how="cross")
    n, day = pl.col("n"), pl.col("day")
    return rows.select(
        item=n + 500_000, published=1_772_586_000 + n, time=1_772_600_000 + day * DAY, views=100 * day + n
    )


@pytest.mark.parametrize("name", ["url", "title", "thing"])
def test_an_id_for_each_reading_is_noticed_however_late_posts_come_again(name):
    rows = (
        polls(6_000, 3).with_row_index("id").with_columns(pl.format("/a/{}", "item")).rename({"item": name})
    )
    for source in (rows, rows.write_csv().encode()):
        log = rc.read(source)
        assert (len(log), log.counts.latest().tolist()) == (6_000, list(range(300, 6_300)))


def test_parts_are_noticed_in_a_table_that_is_sorted_by_them():
    rows = polls(8_000, 3)
    parts = [
        rows.with_columns(pl.col("views") // size, country=pl.lit(name))
        for name, size in (("US", 2), ("UK", 3))
    ]
    with pytest.raises(rc.RipplecastError, match="add them up"):
        rc.read(pl.concat(parts))


def test_other_posts_of_one_team_are_not_readings_of_the_team():
    rows = "".join(f"{n},{n % 2},2020-01-0{1 + n % 2} 10:00,2026-03-04 0{n}:00,{n}0\n" for n in range(1, 7))
    assert len(read_text(f"id,team_id,since,published,views\n{rows}", read_at="2026-03-05 09:00")) == 6


@pytest.mark.parametrize("period", [7, 28])
def test_sums_over_a_moving_period_are_refused(period):
    def total(day):
        return max(day, 0) * 9_000 // (abs(day) + 2)

    rows = (f"{post},{day},{total(day) - total(day - period)}\n" for post in "abc" for day in range(1, 30))
    text = "id,day,views\n" + "".join(rows)
    with pytest.raises(rc.RipplecastError, match="moving period"):
        read_text(text)
    assert read_text(text, counts="total").counts.latest()[0] == total(29) - total(29 - period)


def test_a_day_that_lost_its_zero_in_a_spreadsheet():
    log = read_text("title,published,3.19,3.2,3.21\na,2026-03-19 00:00,5,8,9\n")
    assert list(readings(log).values()) == [[(DAY, 5), (2 * DAY, 8), (3 * DAY, 9)]]


def test_counts_before_the_post_are_refused():
    text = "id,published,time,views\n" + "".join(
        f"{id},2026-03-04 09:00,2026-03-04T02:00Z,5\n" for id in "ab"
    )
    with pytest.raises(rc.RipplecastError, match=r"before it was made.*timezone"):
        read_text(text)
    assert readings(read_text(text, timezone="Asia/Shanghai"))["a"] == [(3_600, 5)]


@pytest.mark.parametrize(
    ("posted", "cause"), [("03/05/2026", "before it was made"), ("03/13/2026", "others the month")]
)
def test_columns_that_differ_in_the_order_of_day_and_month_are_refused(posted, cause):
    with pytest.raises(rc.RipplecastError, match=cause):
        read_text(f"id,published,time,views\na,{posted},14/03/2026,5\nb,{posted},14/03/2026,7\n")


def test_titles_that_are_typed_by_hand():
    log = read_text(
        "Post,Published,Date,Views\nThe news,2026-03-04 00:00,2026-03-04,5\nThe news,,2026-03-05,8\n"
        "the news,2026-03-04 00:00,2026-03-06,9\nThe news,2026-03-05 00:00,2026-03-06,2\n"
        "Big news,2026-03-06 00:00,2026-03-06,1\n"
    )
    assert list(readings(log).values()) == [
        [(DAY, 5), (2 * DAY, 8), (3 * DAY, 9)],
        [(2 * DAY, 2)],
        [(DAY, 1)],
    ]


def test_choosing_the_posts_time_leaves_the_readings_to_be_found():
    text = "id,logged,views\na,2026-03-04 09:00,5\na,2026-03-05 09:00,8\n"
    log = read_text(text, posts=b"id,out\na,2026-03-03 09:00\n", columns={"post_time": "out"})
    assert readings(log) == {"a": [(DAY, 5), (2 * DAY, 8)]}


def test_the_marks_of_a_campaign_do_not_make_another_post():
    log = read_text("url,hours,views\nhttps://a.org/1,1,5\nhttps://a.org/1?utm_source=x,2,8\n")
    assert readings(log) == {"https://a.org/1": [(3_600, 5), (7_200, 8)]}
