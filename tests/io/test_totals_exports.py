"""Totals in the shapes in which platforms hand them out. All the values are invented."""

import json
import zipfile
from datetime import datetime

import pytest
from xlsxwriter import Workbook

import ripplecast as rc
from ripplecast.io.totals.dates import dates_in
from tests.io.logs import SAMPLES, read_text, readings

HOUR, DAY = 3_600, 86_400
# Each back end's header, and a row with the title, the post time, and the views, likes and shares in it.
BACK_ENDS = {
    "wechat": (
        "内容标题,发表时间,总阅读人数,总阅读次数,总分享人数,总分享次数,阅读后关注人数,送达人数,"
        "公众号消息阅读次数,送达阅读率,首次分享次数,分享产生阅读次数,首次分享率,阅读完成率,内容url",
        "{title},{time:%Y%m%d},1,{views},1,{shares},0,5200,1,0.1,1,1,0.1,0.4,https://example.com/{views}",
    ),
    "douyin": (
        "作品名称,发布时间,体裁,审核状态,播放量,完播率,5s完播率,封面点击率,2s跳出率,平均播放时长,"
        "点赞量,分享量,评论量,收藏量,主页访问量,粉丝增量",
        "{title},{time},1min-视频,公开,{views},0.08,0.37,-,0.3,9.5,7,{shares},3,0,3,0",
    ),
    "bilibili": (
        "视频标题,发布时间,播放量,游客播放占比,粉丝观看率,3秒跳出率,涨粉量,点赞量,评论量,弹幕量,收藏量,投币量,转发量",
        "{title},{time:%Y年%m月%d日 %H:%M:%S},{views},80%,4%,20%,1,7,3,0,2,1,{shares}",
    ),
    "xiaohongshu": (
        "笔记标题,首次发布时间,体裁,曝光,观看量,封面点击率,点赞,评论,收藏,涨粉,分享,人均观看时长,弹幕",
        "{title},{time:%Y年%m月%d日%H时%M分%S秒},图文,90000,{views},0.1,7,3,2,0,{shares},36,0",
    ),
}


def save_sheet(path, rows):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, [int(cell) if cell.isdigit() else cell for cell in row.split(",")])


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_week_of_daily_exports_with_titles_for_ids(tmp_path, back_end):
    header, row = BACK_ENDS[back_end]
    posts = [
        ("早报", datetime(2026, 3, 2, 9)),
        ("大桥封闭", datetime(2026, 3, 3, 9)),
        ("早报", datetime(2026, 3, 4, 9)),
    ]
    for day in range(2, 9):
        rows = [
            row.format(title=title, time=time, views=1_000 * days, shares=10 * days)
            for title, time in posts
            if (days := day - time.day + 1) > 0
        ]
        banner = [",".join(["最多导出排序后前1000条笔记"] * 13)] * (back_end == "xiaohongshu")
        save_sheet(tmp_path / f"数据明细_2026-03-{day:02}.xlsx", [*banner, header, *rows])
    log = rc.read(tmp_path)
    first = DAY if back_end == "wechat" else 15 * HOUR
    assert log.posts["title"].to_list() == ["早报", "大桥封闭", "早报"]
    assert readings(log)[log.ids[2]] == [(first + day * DAY, 10 * (day + 1)) for day in range(5)]
    assert log.with_measure("views").counts.latest().tolist() == [7_000, 6_000, 5_000]
    assert log.timezone == "Asia/Shanghai"
    assert [note.code for note in log.report.notes()] == ["read_at_days_end"]


def test_a_single_export_is_one_reading_of_each_post():
    path = SAMPLES / "totals/one_export.csv"
    with pytest.raises(rc.RipplecastError, match="`read_at`"):
        rc.read(path)
    log = rc.read(path, read_at="2026-03-04 18:00")
    assert readings(log) == {"a1": [(9 * HOUR, 300)], "a2": [(8 * HOUR, 5)], "a3": [(7 * HOUR, 4_000)]}
    assert (log.caps, log.with_measure("views").counts.latest()[2]) == ({"views": 100_000}, 100_000)


def test_a_single_export_needs_post_times():
    with pytest.raises(rc.RipplecastError, match=r"`posts`.*post_time"):
        read_text("id,views\na,5\nb,7\n", read_at="2026-03-04")


def test_the_date_in_a_single_export_is_each_posts():
    log = read_text(
        "Post id,Date,Impressions,Likes\n1,2026-03-01,50,2\n2,2026-03-04,9,1\n", read_at="2026-03-04"
    )
    assert readings(log) == {"1": [(4 * DAY, 50)], "2": [(DAY, 9)]}


def test_daily_files_of_increases_are_added_up(tmp_path):
    for day, counts in enumerate([(90, 8), (40, 3), (12, 0)], start=4):
        rows = "".join(f"{id},2026-03-04 09:00,{count}\n" for id, count in zip("ab", counts, strict=True))
        (tmp_path / f"2026030{day}.csv").write_text("id,published,views\n" + rows)
    assert rc.read(tmp_path).counts.latest().tolist() == [142, 11]


@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("stats_2026-03-04.csv", ["2026-03-04"]),
        ("20260304_0930.csv", ["20260304 09:30:00"]),
        ("20260304093015.csv", ["20260304 09:30:15"]),
        ("a 2026-03-04T09-30-15Z (1).json", ["2026-03-04 09:30:15Z"]),
        ("2026_03_04_09.csv", ["2026-03-04 09:00:00"]),
        ("2026年3月4日.xlsx", ["2026年3月4日"]),
        ("poll-1772586000.json", ["1772586000"]),
        ("Content 2026-02-04_2026-03-04 Fog.zip", ["2026-02-04", "2026-03-04"]),
        ("20260204-20260304.xls", ["20260204", "20260304"]),
        ("13.03.2026.csv", ["13.03.2026"]),
        ("export (2026).csv", []),
    ],
)
def test_dates_in_names(name, dates):
    assert dates_in(name) == dates


def test_a_youtube_studio_archive(tmp_path):
    path = tmp_path / "Content 2026-03-03_2026-03-06 Fog.zip"
    facts = "Content,Video title,Video publish time,Duration,Views"
    new, old = 'vid1,Fog,"Mar 4, 2026",60', 'vid0,Rain,"Jan 4, 2026",60'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "Table data.csv",
            f"{facts},Subscribers,Comments added\nTotal,,,,39,3,5\n{new},30,2,4\n{old},9,1,1\n",
        )
        days = [
            f"2026-03-0{day},{new},{views}\n2026-03-0{day},{old},3"
            for day, views in ((3, 0), (4, 10), (5, 20))
        ]
        archive.writestr("Chart data.csv", "\n".join([f"Date,{facts}", *days]))
        archive.writestr("Totals.csv", "Date,Views\n2026-03-03,3\n")
    log = rc.read(path)
    assert readings(log)["vid1"] == [(0, 0), (DAY, 10), (2 * DAY, 30)]
    assert log.posts.rows() == [("vid0", "Rain", "early count"), ("vid1", "Fog", None)]
    assert log.with_measure("comments").counts.latest().tolist() == [1, 4]


@pytest.mark.parametrize(
    "header",
    [
        "2026-03-04,2026-03-05,2026-03-06",
        "views_20260304,views_20260305,views_20260306",
        "day1,day2,day3",
        "day_0,day_1,day_2",
        "第1天阅读量,第2天阅读量,第3天阅读量",
        "views at 24h,views at 48h,views at 72h",
    ],
)
def test_a_column_for_each_day(header):
    log = read_text(f"id,published,{header}\na,2026-03-04,5,9,12\nb,2026-03-04,1,2,\n", measure="views")
    assert readings(log) == {"a": [(DAY, 5), (2 * DAY, 9), (3 * DAY, 12)], "b": [(DAY, 1), (2 * DAY, 2)]}


def test_numbered_slices_need_a_length():
    text = "IDLink,TS1,TS2,TS3\n1,-1,2,5\n"
    assert readings(read_text(text)) == {"1": [(2_400, 2), (3_600, 5)]}
    with pytest.raises(rc.RipplecastError, match="how long one is"):
        read_text(text.replace("IDLink", "id"))


def test_a_row_for_each_counter():
    log = read_text("id,hour,metric,value\na,1,views,50\na,1,likes,2\na,2,views,90\na,2,likes,3\n")
    assert {name: total.tolist() for name, total in log.totals.items()} == {
        "views": [0, 50, 90],
        "likes": [0, 2, 3],
    }
    assert not log.report.repairs


def test_wechat_article_totals_are_read_at_midnight_in_beijing():
    log = rc.read(SAMPLES / "totals/wechat_article_total.json")
    assert readings(log)["2247480001_1"] == [(DAY, 210), (2 * DAY, 290), (3 * DAY, 300)]
    assert log.counts.latest().tolist() == [300, 5]
    assert log.with_measure("views").counts.latest().tolist() == [12_000, 800]
    assert log.to_polars()["time"].max().isoformat() == "2026-03-07T00:00:00+08:00"


def test_wechats_newer_article_details():
    days = [
        {
            "stat_date": f"2026-03-0{3 + day}",
            "read_user": 100 * day,
            "share_user": day,
            "like_user": 2,
            "comment_count": 1,
            "read_user_source": [{"user_count": 1, "scene_desc": "全部"}],
        }
        for day in (1, 2)
    ]
    response = {
        "list": [{"ref_date": "2026-03-04", "msgid": "22_1", "title": "雾", "detail_list": days}],
        "is_delay": False,
    }
    log = read_text(json.dumps(response), measure="views")
    assert readings(log) == {"22_1": [(DAY, 100), (2 * DAY, 200)]}
    assert log.measures == ["shares", "views", "likes", "comments"]


POSTED = "2026-03-04T09:00:00.000Z"
RESPONSES = {
    "x": lambda n: {
        "data": [
            {
                "id": "1",
                "text": "Fog",
                "author_id": "7",
                "created_at": POSTED,
                "public_metrics": {"retweet_count": 1, "like_count": n},
            }
        ],
        "includes": {"users": [{"id": "7", "username": "herald"}]},
    },
    "bluesky": lambda n: {
        "feed": [
            {
                "post": {
                    "uri": "1",
                    "author": {"handle": "herald"},
                    "record": {"text": "Fog", "createdAt": POSTED},
                    "repostCount": 1,
                    "likeCount": n,
                }
            }
        ],
        "cursor": "x",
    },
    "mastodon": lambda n: [
        {
            "id": "1",
            "created_at": POSTED,
            "content": "<p>Fog</p>",
            "account": {"acct": "herald"},
            "reblog": None,
            "reblogs_count": 1,
            "favourites_count": n,
        }
    ],
    "youtube": lambda n: {
        "kind": "youtube#videoListResponse",
        "items": [
            {
                "id": "1",
                "snippet": {"publishedAt": POSTED, "title": "Fog", "channelTitle": "herald"},
                "statistics": {"viewCount": "90", "likeCount": str(n)},
            }
        ],
    },
}


@pytest.mark.parametrize("platform", RESPONSES)
def test_lists_of_posts_as_apis_return_them(tmp_path, platform):
    respond, expected = RESPONSES[platform], {"1": [(HOUR, 5), (2 * HOUR, 9)]}
    for hour, likes in ((10, 5), (11, 9)):
        (tmp_path / f"2026-03-04T{hour}00.json").write_text(json.dumps(respond(likes), indent=1))
    log = rc.read(tmp_path, measure="likes")
    assert (readings(log), log.posts.rows()) == (expected, [("1", "Fog", "herald")])
    lines = (
        json.dumps({"fetched_at": f"2026-03-04T{hour}:00Z", "response": respond(likes)})
        for hour, likes in ((10, 5), (11, 9))
    )
    assert readings(read_text("\n".join(lines), measure="likes")) == expected
    with pytest.raises(rc.RipplecastError, match="`read_at`"):
        read_text(json.dumps(respond(5)))


def test_events_that_were_counted_by_the_hour():
    text = "post_id,date,hour,count\np,2026-03-04,22,40\np,2026-03-04,23,12\np,2026-03-05,0,3\n"
    posts = {"id": ["p"], "post_time": ["2026-03-04 22:30"]}
    log = read_text(text, posts=posts)
    assert readings(log) == {"p": [(1_800, 40), (5_400, 52), (9_000, 55)]}
    assert "called shares" in str(log.report.warnings[0])
    by_action = read_text("post_id,day,action,count\np,1,share,4\np,1,view,90\np,2,share,1\np,2,view,20\n")
    assert {name: total[-1] for name, total in by_action.totals.items()} == {"shares": 5, "views": 110}


@pytest.mark.parametrize(
    "text",
    [
        "id,published,updated_at,views\na,2026-03-04 09:00,2026-03-04 09:05,5\n",
        "id , published , views \nTotal,,5\na,2026-03-04 09:00,5\nb,,\n",
        "id,published,minutes,views\na,2026-03-04 09:00,700,5\n",
    ],
)
def test_an_exports_other_columns_and_rows_do_not_mislead(text):
    assert readings(read_text(text, read_at="2026-03-04 10:00")) == {"a": [(HOUR, 5)]}


def test_snapshots_may_be_timed_by_created_at():
    text = (
        "id,post_id,created_at,likes\n"
        + "1,a,2026-03-04 09:00,0\n2,a,2026-03-04 10:00,4\n3,a,2026-03-04 11:00,6\n"
    )
    assert readings(read_text(text)) == {"a": [(0, 0), (HOUR, 4), (2 * HOUR, 6)]}


@pytest.mark.parametrize(
    "files",
    [
        {
            "3月4日_10时00.csv": "标题,发布时间,阅读\na,2026-03-04 09:00,5",
            "3月4日_11时00.csv": "标题,发布时间,阅读\na,2026-03-04 09:00,9",
        },
        {
            "20260304_1000.csv": "标题,发布时间,阅读\na,1小时前,5",
            "20260304_1100.csv": "标题,发布时间,阅读\na,今天 09:00,9",
        },
        {"a.csv": "id,as_of,time,score\n1,2026-03-04 10:00,1772614800,5\n1,2026-03-04 11:00,1772614800,9"},
        {
            "a.csv": "id,posted,poll,reads\na,2026-03-04 09:00,2026-03-04 10:00,5\n"
            "a,2026-03-04 09:00,2026-03-04 11:00,9"
        },
        {
            f"20260304_{hour}00.csv": f"Post ID,Publish time,Date,Views\n1,2026-03-04 09:00,Lifetime,{n}"
            for hour, n in ((10, 5), (11, 9))
        },
        {
            f"20260304_{hour}00.json": json.dumps(
                {
                    "data": [
                        {
                            "id": str((1772614800_000 - 1288834974657) << 22),
                            "public_metrics": {"retweet_count": n},
                        }
                    ]
                }
            )
            for hour, n in ((10, 5), (11, 9))
        },
    ],
    ids=["no year", "hours ago", "a plain time", "an unknown name", "lifetime", "the time in an id"],
)
def test_other_ways_to_say_when(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert list(readings(rc.read(tmp_path)).values()) == [[(HOUR, 5), (2 * HOUR, 9)]]


def test_hours_ago_need_more_than_a_date():
    with pytest.raises(rc.RipplecastError, match="time of the crawl"):
        read_text("id,published,views\na,3 hours ago,5\n", read_at="2026-03-04")
