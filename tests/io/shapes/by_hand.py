"""Spreadsheets and databases that people keep themselves."""

from tests.io.shapes import DAYS, POSTS, Shape, by_post, post_times, readings, table, wide

SHAPES = {
    "blocks with headers": Shape(
        {
            "tracker.xlsx": "\n".join(
                table(f"{day:%F}\nTitle,Published,Views,Likes", "{title},{posted},{views},{likes}", [day])
                for day in DAYS
            )
        }
    ),
    "blocks under one header": Shape(
        {
            "数据.csv": "标题,发布时间,阅读量\n"
            + "".join(table(f"3月{day.day}日,,", "{title},{posted},{views}", [day]) for day in DAYS)
        }
    ),
    "blocks without dates": Shape(
        {
            "tracker.csv": "\n".join(
                table("Title,Published,Views", "{title},{posted},{views}", [day]) for day in DAYS
            )
        },
        refused="above each",
    ),
    "days above counters": Shape(
        {
            "tracker.xlsx": wide(
                "Exported 2026-04-01\n,,"
                + "".join(f"{day:%F},," for day in DAYS)
                + "\nTitle,Published"
                + ",Views,Likes" * 6,
                "{views},{likes}",
            )
        }
    ),
    "days without years": Shape(
        {"views.csv": wide("Title,Published" + "".join(f",{day:%b %d}" for day in DAYS))}
    ),
    "days as 3/13": Shape({"views.csv": wide("Title,Published" + "".join(f",3/{day.day}" for day in DAYS))}),
    "a sheet for each day": Shape(
        {
            "tracker.xlsx": {
                f"{day:%b %d}": table("Title,Published,Views", "{title},{posted},{views}", [day])
                for day in DAYS
            }
        }
    ),
    "a sheet for each post": Shape(
        {
            "tracker.xlsx": {
                title: "Date,Views\n"
                + "".join(
                    "{read:%F},{views}\n".format(**each) for each in readings() if each["title"] == title
                )
                for title, *_ in POSTS
            }
        },
        posts=post_times("{title}"),
    ),
    "a column for each post": Shape(
        {"阅读量.xlsx": by_post("日期", "{:%F %R}", "{views}")}, by_day=False, posts=post_times("{title}")
    ),
    "totals beside increases": Shape(
        {
            "log.csv": table(
                ",Post,Posted on,Checked on,Views,Change,Views yesterday",
                "{n},{title},{posted},{read},{views},{new},{other}",
            )
        },
        by_day=False,
    ),
    "a sheet in german": Shape(
        {
            "zahlen.csv": table(
                "Datum;Beitrag;Veröffentlicht;Aufrufe",
                "{read:%d.%m.%Y};{title};{posted:%d.%m.%Y %H:%M};{views}",
            )
        },
        "Aufrufe",
        "views",
    ),
    "two platforms": Shape(
        {
            "log.csv": table(
                "Date,Title,Platform,Published,Views",
                "{read:%F},{title},Web,{posted},{views}\n{read:%F},{title},App,{posted},{other}",
            )
        },
        refused="Platform",
    ),
    "date once in column A": Shape(
        {
            "t.csv": "Date,Title,Published,Views\n"
            + "".join(f"{d:%F}" + table("", ",{title},{posted},{views}", [d])[1:] for d in DAYS)
        }
    ),
    "blocks with sums and weekdays": Shape(
        {
            "t.xlsx": "\n".join(
                table(f"{d:%A %d %B %Y}\nHeadline,Live at,Page views", "{title},{posted},{views}", [d])
                + "Total,,99999\n"
                for d in DAYS
            )
        }
    ),
    "blocks newest first": Shape(
        {
            "t.xlsx": "Story tracker\n"
            + "\n".join(
                table(f"As of {d:%m/%d/%Y %H:%M}\nTitle,Date,Views", "{title},{posted},{views}", [d])
                for d in DAYS[::-1]
            )
        },
        by_day=False,
    ),
    "column per post with published row": Shape(
        {
            "views.csv": by_post("Date", "{:%F}", "{views}").replace(
                "\n", "\nPublished," + ",".join(str(p[1]) for p in POSTS) + "\n", 1
            )
        }
    ),
    "wide with total and notes": Shape(
        {
            "t.csv": "\n".join(
                line + (",Total,Notes" if not i else ",5,good one")
                for i, line in enumerate(
                    wide("Title,Published" + "".join(f",Views {d:%d %b}" for d in DAYS)).splitlines()
                )
            )
        }
    ),
    "wide with weekdays": Shape(
        {"views.csv": wide("Title,Published" + "".join(f",{d:%a} 3/{d.day}" for d in DAYS))}
    ),
    "long yearless": Shape(
        {"t.csv": table("Day,Story,Published,Reads", "{read:%d %b},{title},{posted},{views}")}
    ),
    "renamed header midweek": Shape(
        {
            f"e_{d:%F}.csv": table(
                "Post ID,Publish time," + ("Impressions" if d.day < 16 else "Views"),
                "{id},{posted},{views}",
                [d],
            )
            for d in DAYS
        }
    ),
    "sql join": Shape(
        {
            "q.csv": table(
                "id,post_id,views,likes,created_at,title,created_at",
                "{read_s}{n},{id},{views},{likes},{read},{title},{posted}",
            )
        },
        by_day=False,
    ),
    "first seen": Shape(
        {
            "q.csv": table(
                "post_id,fetched_at,views,user_created_at,first_seen",
                "{id},{read},{views},2020-01-0{posted.month} 10:00,{posted:%F} 18:00",
            )
        },
        refused="when each post was made",
    ),
    "snapshot ids": Shape(
        {"q.csv": table("id,url,ts,published,views", "{read.day}{n},{url},{read},{posted},{views}")},
        by_day=False,
    ),
}
