"""One invented week of four posts' counters, written in the shapes of people's files."""

# ruff: noqa: B905

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from xlsxwriter import Workbook

from ripplecast.cascades import MEASURES

POSTS = [
    ("Bridge shut", datetime(2026, 3, 13, 9, 30), 9_000),
    ("Mayor quits", datetime(2026, 3, 13, 15, 10), 41_000),
    ("Rain at last", datetime(2026, 3, 14, 8, 5), 2_300),
    ("New ferry", datetime(2026, 3, 15, 11, 45), 17_000),
]
DAYS = [datetime(2026, 3, day, 18) for day in range(13, 19)]


def readings(days=DAYS):
    """Each post's facts and counters on each of the days. A day adds half as much as the one before."""
    for read in days:
        for n, (title, posted, size) in enumerate(POSTS):
            if (age := read.day - posted.day + 1) > 0:
                views, before = (size - size // 2**days for days in (age, age - 1))
                yield {
                    "n": n, "id": 70_113 + 977 * n, "title": title, "url": f"https://example.com/p/{n}",
                    "posted": posted, "read": read, "views": views, "new": views - before,
                    "likes": views // 9, "shares": views // 30, "comments": views // 70, "other": views // 2,
                    "posted_s": epoch(posted), "read_s": epoch(read),
                }  # fmt: skip


def epoch(time):
    return int(time.replace(tzinfo=UTC).timestamp())


def table(header, row, days=DAYS):
    return "\n".join([header, *(row.format(**each) for each in readings(days))]) + "\n"


def daily(name, header, row):
    """An export for each day."""
    return {name.format(day, s=epoch(day), n=day.day): table(header.format(day), row, [day]) for day in DAYS}


def polled(name, record, wrap="[%s]"):
    """A JSON response for each day. In `record`, <views> is a field's value."""
    row = record.replace("{", "{{").replace("}", "}}").replace("<", "{").replace(">", "}")
    return {
        name.format(day, s=epoch(day)): wrap % ",".join(row.format(**each) for each in readings([day]))
        for day in DAYS
    }


def across(cell):
    """For each post, its cells for all the days."""
    known = {(each["n"], each["read"]): cell.format(**each) for each in readings()}
    return [[known.get((n, day), "," * cell.count(",")) for day in DAYS] for n in range(len(POSTS))]


def wide(header, cell="{views}"):
    rows = (",".join([title, str(posted), *cells]) for (title, posted, _), cells in zip(POSTS, across(cell)))
    return "\n".join([header, *rows]) + "\n"


def by_post(first, day, cell):
    """A column for each post."""
    rows = (",".join([day.format(read), *cells]) for read, *cells in zip(DAYS, *across(cell)))
    return "\n".join([",".join([first, *(title for title, *_ in POSTS)]), *rows]) + "\n"


def post_times(key):
    return table("id,published", key + ",{posted}", DAYS[-1:])


@dataclass
class Shape:
    files: dict
    """Text by file name. A workbook is text too, or text by sheet name."""
    measure: str = "views"
    holds: str = ""
    """Which of the invented counters the measure is, if not the one of its name."""
    by_day: bool = True
    """Whether readings are dated to the day alone."""
    posted_by_day: bool = False
    posts: str = ""
    refused: str = ""
    """What the refusal says, if that is the right result."""

    def save(self, folder):
        """Write the files, and return the arguments with which to read them."""
        (folder / "log").mkdir(parents=True)
        for name, content in self.files.items():
            if name.endswith(".xlsx"):
                save_workbook(folder / "log" / name, content if isinstance(content, dict) else {"1": content})
            else:
                (folder / "log" / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / "log" / name).write_text(content, encoding="utf-8")
        source = folder / "log" / (next(iter(self.files)) if len(self.files) == 1 else "")
        posts = {"posts": self.posts.encode()} if self.posts else {}
        own = {} if self.measure in MEASURES else {"measure": self.measure}
        return {"source": source, **own, **posts}

    def expected(self):
        """For each post, its readings as (age in seconds, count)."""
        curves = [[] for _ in POSTS]
        for each in readings():
            read = each["read"] + timedelta(hours=6 * self.by_day)
            posted = each["posted"].replace(hour=0, minute=0) if self.posted_by_day else each["posted"]
            curves[each["n"]].append(((read - posted).total_seconds(), each[self.holds or self.measure]))
        return sorted(curves)


def save_workbook(path, sheets):
    with Workbook(path) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(text.splitlines()):
                sheet.write_row(index, 0, [int(cell) if cell.isdigit() else cell for cell in row.split(",")])
