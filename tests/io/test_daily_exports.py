"""One invented series of daily exports, as different editors keep it. Each way gives the same readings."""

from datetime import datetime, timedelta

import pytest
from xlsxwriter import Workbook

import ripplecast as rc
from tests.io.logs import read_text, readings

HOUR = 3_600
POSTED = {
    "Fog": datetime(2026, 3, 13, 8, 30),
    "Rain": datetime(2026, 3, 14, 7, 10),
    "Snow": datetime(2026, 3, 15, 6, 20),
}
DAYS = [datetime(2026, 3, day) for day in (13, 14, 16, 17)]
HEADER = ["Title", "Published", "Views"]


def posts_on(day):
    """Each post's title, time and views."""
    return [
        (title, time, 5_000 * (day.day - time.day + 1))
        for title, time in POSTED.items()
        if time.day <= day.day
    ]


def expected(hour=24):
    return [
        [
            ((day + timedelta(hours=hour) - posted).total_seconds(), views)
            for day in DAYS
            for name, _, views in posts_on(day)
            if name == title
        ]
        for title, posted in POSTED.items()
    ]


def save(path, rows):
    if path.suffix == ".csv":
        path.write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="utf-8")
        return
    with Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)


def export(folder, name="{:%F}.csv", header=HEADER, row=lambda *post: post, above="", below=()):
    for day in DAYS:
        rows = [row(*post) for post in posts_on(day)]
        save(folder / name.format(day), [[above.format(day)], header, *rows, *below])
    return folder


def views_in(path, **options):
    return list(readings(rc.read(path, measure="views", **options)).values())


@pytest.mark.parametrize(
    "name",
    [
        "Report {:%b %d, %Y}.csv",
        "Top 10 {:%B %d %Y}.csv",
        "{:%d %B %Y}.csv",
        "stories {:%b %d}.csv",
        "3.{0.day}数据.xlsx",
        "{0.day}.3.csv",
        "数据{:%m%d}.csv",
        "日报{:%y%m%d}.csv",
        "3月{0.day}号.csv",
    ],
)
def test_the_day_in_a_name(tmp_path, name):
    assert views_in(export(tmp_path, name)) == expected()


@pytest.mark.parametrize("name", ["v1.2 ({0.day}).csv", "{:%d %b %y}.csv"])
def test_numbers_that_may_be_no_date_are_not_taken_for_one(tmp_path, name):
    with pytest.raises(rc.RipplecastError, match="does not say when they were read"):
        rc.read(export(tmp_path, name))


@pytest.mark.parametrize(
    ("name", "above", "read_at", "hour"),
    [
        ("{:%F}.xlsx", "导出时间：{:%F} 9:00", None, 9),
        ("export ({0.day}).csv", "Exported {:%F} 09:00", None, 9),
        ("{:%F}.csv", "Since 2026-03-01 09:00", None, 24),
        ("{:%F}.csv", "", "9:00", 9),
        ("Export {:%F} at 9.00.00 PM.csv", "", None, 21),
    ],
)
def test_the_hour_of_an_export(tmp_path, name, above, read_at, hour):
    assert views_in(export(tmp_path, name, above=above), read_at=read_at) == expected(hour)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Title,Date,Views", lambda *post: post),
        ("Name,First published,Pageviews", lambda *post: post),
        (
            "标题,发布日期,发布时间,阅读量",
            lambda title, time, views: (title, time.date(), time.time(), views),
        ),
        ("Title,Date,Time,Views", lambda title, time, views: (title, time.date(), time.time(), views)),
        ("标题,发布时间,阅读量（万）", lambda title, time, views: (title, time, views / 10_000)),
        ("Title,Published,Views", lambda title, time, views: (title, time, f"{views // 1_000}K views")),
        ("Title,Published,Views", lambda title, time, views: (title + "!" * (views // 10_000), time, views)),
        (
            "title,upload_date,timestamp,view_count",
            lambda title, time, views: (
                title,
                f"{time:%Y%m%d}",
                (time - datetime(1970, 1, 1)).total_seconds(),
                views,
            ),
        ),
    ],
)
def test_columns_are_told_by_their_values(tmp_path, header, row):
    assert views_in(export(tmp_path, header=header.split(","), row=row)) == expected()


def test_an_id_that_numbers_the_rows_is_not_used(tmp_path):
    for day in DAYS:
        rows = [(place, *post) for place, post in enumerate(posts_on(day)[::-1], start=1)]
        save(tmp_path / f"{day:%F}.csv", [["ID", *HEADER], *rows])
    assert views_in(tmp_path) == expected()


@pytest.mark.parametrize(
    "below", [[("合计", "", "", 900_000)], [("", "Grand Total", "", 900_000), ("", "Average", "", 7)]]
)
def test_rows_that_sum_up_are_no_posts(tmp_path, below):
    export(tmp_path, "{:%F}.xlsx", ["序号", *HEADER], lambda *post: (1, *post), below=below)
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    assert views_in(tmp_path) == expected()


def test_each_day_of_a_long_table_may_have_its_total(tmp_path):
    rows = [(day.date(), *post) for day in DAYS for post in [*posts_on(day), ("Total", "", 900_000)]]
    save(tmp_path / "all.csv", [["Date", *HEADER], *rows[:-1]])
    assert views_in(tmp_path) == expected()


def test_posts_of_one_minute_stay_apart_when_one_is_deleted():
    log = read_text(
        "date,title,published,views\n"
        "2026-03-13,Fog,2026-03-13 08:30,5\n2026-03-13,Rain,2026-03-13 08:30,7\n"
        "2026-03-14,Rain,2026-03-13 08:30,9\n2026-03-14,Snow,2026-03-14 08:30,2\n"
    )
    assert log.counts.latest().tolist() == [5, 9, 2]


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    by_day = [(day if post[0] == "Fog" else None, *post) for day in DAYS for post in posts_on(day)]
    by_post = []
    for title in POSTED:
        first, *later = ((day, *post) for day in DAYS for post in posts_on(day) if post[0] == title)
        by_post += [first, *((day, None, None, views) for day, _, _, views in later)]
    for rows in (by_day, by_post):
        save(tmp_path / "merged.xlsx", [["Date", *HEADER], *rows])
        assert views_in(tmp_path) == expected()
