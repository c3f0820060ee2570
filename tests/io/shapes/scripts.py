"""Readings as people's own scripts and databases keep them."""

import json

from tests.io.shapes import DAYS, POSTS, Shape, daily, polled, readings, table, wide


def long(header, row):
    return Shape({"log.csv": table(header, row)}, by_day=False)


def of_post(n):
    return [each for each in readings() if each["n"] == n]


def history(n):
    items = [{"time": str(each["read"]), "views": each["views"]} for each in of_post(n)]
    return {"time": str(POSTS[n][1]), "views": 1, "snapshots": items}


def ranked(day, name):
    """An export whose id is each row's place in it."""
    rows = enumerate(reversed(list(readings([day]))), start=1)
    lines = (f"{place},{each[name]},{each['posted']},{each['views']}\n" for place, each in rows)
    return f"id,{name},published,views\n" + "".join(lines)


EACH = range(len(POSTS))
SHAPES = {
    "an id of another name": long("aid,pubdate,crawl_time,views", "{id},{posted_s},{read},{views}"),
    "a foreign key": long(
        "id,tweet,created_at,tweet_created_at,views", "{other},{id},{read},{posted},{views}"
    ),
    "no known time": long("id,url,published,checked,views", "{other},{url},{posted},{read},{views}"),
    "a post time of another name": long("When,Video,Out,Views", "{read},{title},{posted},{views}"),
    "a date named like a counter": long("id,published,collected,views", "{id},{posted},{read},{views}"),
    **{
        name: long(f"title,published,time,{name}", "{title},{posted},{read},{views}")
        for name in ("# of views", "Views to date", "YouTube views", "公众号阅读量")
    },
    "counts in thousands": Shape(
        {
            "log.csv": "id,published,time,Views (000s)\n"
            + "".join(
                f"{each['id']},{each['posted']},{each['read']},{each['views'] / 1_000:.4f}\n"
                for each in readings()
            )
        },
        by_day=False,
    ),
    "a file for each platform": Shape(
        {
            f"{name}.csv": table("id,published,time,views", f"{{id}},{{posted}},{{read}},{{{name}}}")
            for name in ("views", "other")
        },
        refused="add them up",
    ),
    "a partition": Shape(
        {"log.csv": table("dt,item_id,publish_time,pv", "{read:%Y%m%d},{id},{posted},{views}")}
    ),
    "a file for each post": Shape(
        {
            f"{POSTS[n][0]}.csv": "time,published,views\n"
            + "".join("{read},{posted},{views}\n".format(**each) for each in of_post(n))
            for n in EACH
        },
        by_day=False,
    ),
    "a history in each post": Shape(
        {"log.json": json.dumps([{"id": n, **history(n)} for n in EACH])}, by_day=False
    ),
    "histories by id": Shape({"log.json": json.dumps({f"v{n}": history(n) for n in EACH})}, by_day=False),
    "a line for each poll": Shape(
        {
            "log.jsonl": "".join(
                f'{{"ts": "{day}", "posts": {posts}}}\n'
                for day, posts in polled(
                    "{}", '{"id": <id>, "created": "<posted>", "views": <views>}'
                ).items()
            )
        },
        by_day=False,
    ),
    "discourse": Shape(
        polled(
            "{:%F}.json",
            '{"id": <id>, "title": "<title>", "created_at": "<posted>", "bumped_at": "<read>", '
            '"views": <views>}',
            '{"users": [{"id": 1, "username": "a"}], "topic_list": {"topics": [%s]}}',
        )
    ),
    "lemmy": Shape(
        polled(
            "{:%F}.json",
            '{"post": {"id": <id>, "name": "<title>", "published": "<posted>"}, '
            '"creator": {"id": 3, "published": "2023-01-01 08:00"}, "counts": {"score": <likes>}}',
            '{"posts": [%s]}',
        ),
        measure="score",
        holds="likes",
    ),
    "folders by day": Shape(daily("{:%Y/%m/%d}/posts.csv", "id,published,views", "{id},{posted},{views}")),
    **{
        f"ranks beside a {name}": Shape({f"{day:%F}.csv": ranked(day, name) for day in DAYS})
        for name in ("title", "url")
    },
    "days with dots": Shape({"views.csv": wide("标题,发布时间," + ",".join(f"3.{day.day}" for day in DAYS))}),
    "days with dots in a column": Shape(
        {"log.csv": table("日期,标题,发布时间,阅读", "3.{read.day},{title},{posted},{views}")},
        refused="no date",
    ),
}
