"""Match the columns of a table of totals. Their names propose, and the values of the first rows decide."""

import re
from collections.abc import Mapping
from functools import partial

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.options import ReadOptions
from ripplecast.io.parsing.columns import INCREASE, first_named, is_among
from ripplecast.io.parsing.numbers import COUNTED
from ripplecast.io.parsing.values import is_blank
from ripplecast.io.totals import names
from ripplecast.io.totals.dates import TIME_OF_DAY, is_bare

COUNT = rf"^\W{{0,3}}\d[\d\W]*(\w\W*|[eE]\+\d+)?{COUNTED}?$"
_DATE = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d|\p{L}{3}\.?( \d\d?,)? 20\d\d($|,? \d)"
_SECONDS = r":\d\d:(0[1-9]|[1-5])"
_EPOCH = r"^1[3-9]\d{8}(\d{3})?$"
_ADDRESS, _TOKEN = "^(https?:/)?/", "^[!-~]+$"
_PICTURE = re.compile("thumb|image|cover|avatar|photo|封面|图")
_PUBLISHED = re.compile("pub+li|post|creat|sent|live|releas|upload|öffentl|公開|投稿|[发發上推刊]")
_OTHER_DATE = re.compile(
    r"user|author|creator|owner|account|channel|updat|edit|modif|last|report|最后|最近|^(?!data|snippet)\w+\.\w"
)
"""Dates of somebody or something else, as those in most nested objects are."""


def match_by_values(table: Table, options: ReadOptions) -> dict[str, str]:
    """The table's column for each of ours, as {ours: theirs}."""
    rows, chosen = table.sample, options.columns or {}
    unfit = _unfit(table, options) - set(chosen.values())
    columns = names.match([name for name in table.columns if name not in unfit], options)
    if not names.counters_in(columns):
        return columns
    spare = [each for each in rows if each.count() and each.name not in columns.values()]
    dates = [each.name for each in spare if _holds_dates(each)]
    if not {"title", "cascade"} & set(chosen):
        texts = [each for each in spare if each.name not in dates and not mostly(each, COUNT, 0.5)]
        columns = _names_of_posts(rows, columns, texts, dates) | columns
    if not (key := names.key_in(columns)):
        return columns
    open_ = not {"time", "post_time"} & set(chosen)
    if open_ and "time" not in columns and _varies(rows, columns.get("post_time"), columns.get("cascade")):
        # A database of snapshots has the time of each under "created_at".
        columns["time"] = columns.pop("post_time")
    if "post_time" not in {*columns, *chosen}:
        columns |= _post_time(
            rows, [name for name in dates if not _varies(rows, name, columns.get("cascade"))]
        )
    for correct in (partial(_time, key=key), _with_hours) if open_ else ():
        columns |= correct(rows, columns, [name for name in dates if name not in columns.values()])
    if "cascade" not in chosen and (post := _post_of_rows(rows, columns)):
        del columns["cascade"]
        columns |= {"cascade": post} if post == columns.get("link") else {}
    day = first_named([each.name for each in spare], names.POST_DATES)
    if day and "post_time" in columns and mostly(rows[columns["post_time"]], TIME_OF_DAY, 0):
        columns["post_date"] = day
    return columns


def is_series(rows: pl.DataFrame, columns: Mapping[str, str]) -> bool:
    """Whether the rows name no post, and each has a date of its own. Times to the second are events'."""
    if names.key_in(columns) or "post_time" in columns or columns.get("time") not in rows.columns:
        return False
    times = rows[columns["time"]].drop_nulls()
    return times.is_unique().all() and mostly(times, _DATE, 0.5) and not mostly(times, _SECONDS, 0.5)


def mostly(text: pl.Series, pattern: str, part: float = 0.8) -> bool:
    """Whether over this part of the values match. A few may be remarks, sums or repeats of the header."""
    given = text.drop_nulls().head(500)
    return given.str.contains(pattern).sum() > part * len(given)


def _unfit(table: Table, options: ReadOptions) -> set[str]:
    """The columns whose values belie their names."""
    rows = table.sample
    unfit, filled = set(table.columns) - set(rows.columns) - _spans(table), {}
    for column in rows:
        if counter := names.counter_named(column.name):
            given = column.filter(~is_blank(column))
            filled[column.name] = counter.measure, len(given)
            # "comments" may as well hold their text.
            belied = len(given) > 0 and not mostly(given, COUNT, 0.49)
        elif column.name == INCREASE:
            belied = not mostly(column, "(?i)^(true|false)$")
        else:
            # Meta's exports have "Lifetime" under "Date".
            belied = (
                is_among(column.name, "date time") and column.count() > 0 and not mostly(column, r"\d", 0)
            )
        unfit |= {column.name} if belied else set()
    # LinkedIn has "Views" for videos alone, and "Impressions" for every post.
    return unfit | {
        name
        for name, (measure, count) in filled.items()
        if measure
        and (name != options.measure or name == measure)
        and any(other == measure and more > 2 * count for other, more in filled.values())
    }


def _spans(table: Table) -> set[str]:
    """The typed ages, which a sample leaves out as it does lists."""
    schema = {} if table.frame is None else table.frame.collect_schema()
    return {name for name, dtype in schema.items() if dtype == pl.Duration}


def _holds_dates(text: pl.Series) -> bool:
    return mostly(text, _DATE) or (mostly(text, _EPOCH) and not text.name.lower().endswith("id"))


def _names_of_posts(
    rows: pl.DataFrame, columns: dict[str, str], texts: list[pl.Series], dates: list[str]
) -> dict[str, str]:
    """Of the texts that tell posts apart, the one address is the id, and the one in words is the title."""
    if is_series(rows, columns) and not dates and not any(mostly(each, _ADDRESS) for each in texts):
        # Beside a row for each date, a text that never comes again is a remark.
        texts = [each for each in texts if 1 < each.n_unique() <= len(rows) / 2 and not each.has_nulls()]
    most = max((each.n_unique() for each in texts), default=0)
    named = [columns.get(ours, "") for ours in ("time", "date", "post_time")]
    times = [name for name in [*dates, *named] if name in rows.columns]
    telling = [
        each
        for each in texts
        if each.n_unique() > 0.7 * most and rows.n_unique([each.name, *times]) > 0.7 * len(rows)
    ]
    addresses = [each for each in telling if mostly(each, _ADDRESS)]
    others = [each for each in telling if not mostly(each, _ADDRESS)]
    found = {
        "cascade": [
            each for each in addresses if not ("title" in columns or _PICTURE.search(each.name.lower()))
        ],
        "title": [each for each in others if not mostly(each, _TOKEN)] or others,
    }
    return {ours: each[0].name for ours, each in found.items() if len(each) == 1}


def _post_time(rows: pl.DataFrame, dates: list[str]) -> dict[str, str]:
    """The one column of dates whose name speaks of publishing, or of several, the one with the hour."""
    found = [
        name for name in dates if _PUBLISHED.search(name.lower()) and not _OTHER_DATE.search(name.lower())
    ]
    found = [name for name in found if not is_bare(rows[name]).any()] or found
    return {"post_time": found[0]} if len(found) == 1 else {}


def _time(rows: pl.DataFrame, columns: dict[str, str], dates: list[str], key: str) -> dict[str, str]:
    """A time that varies within a post is the reading's, and one that does not is the post's."""
    time, date, posted = (columns.get(ours, "") for ours in ("time", "date", "post_time"))
    varies = partial(_varies, rows, key=key)
    varying = list(filter(varies, dates))
    if not time:
        return {"time": varying[0]} if len(varying) == 1 and not varies(posted) else {}
    if date:
        apart = not posted and varies(time) and not varies(date) and mostly(rows[time], _DATE)
        return {"post_time": date} if apart and rows[date].n_unique() > 1 else {}
    read = [name for name in dates if is_among(name, names.READ_TIMES)] or varying
    if len(read) != 1 or varies(time) or is_among(time, names.READ_TIMES):
        return {}
    return {"time": read[0], "post_time": posted if posted and not is_bare(rows[posted]).all() else time}


def _with_hours(rows: pl.DataFrame, columns: dict[str, str], dates: list[str]) -> dict[str, str]:
    """In place of a bare date, the column that gives the same day with its hour."""
    days = {ours: rows[columns[ours]] for ours in ("time", "post_time") if columns.get(ours) in rows.columns}
    return {
        ours: name
        for ours, day in days.items()
        for name in dates
        if day.n_unique() > 1
        and is_bare(day).all()
        and rows.select(pl.lit(rows[name]).str.starts_with(pl.lit(day)).all()).item()
    }


def _post_of_rows(rows: pl.DataFrame, columns: dict[str, str]) -> str | None:
    """The link or title that tells the post, where the id is only that of each reading."""
    ids, time, posted = (columns.get(ours, "") for ours in ("cascade", "time", "post_time"))
    if ids not in rows.columns or not rows[ids].drop_nulls().is_unique().all():
        return None
    post = columns.get("link") or columns.get("title")
    if posted:
        return post if _varies(rows, time, post, posted) else None
    return post if is_among(time, names.READ_TIMES) and _varies(rows, time, post) else None


def _varies(rows: pl.DataFrame, name: str | None, key: str | None, *more: str) -> bool:
    """Whether a column has several values for many of those of `key`."""
    if not {name, key, *more} <= set(rows.columns) or name in (key, *more):
        return False
    return rows.n_unique([key, *more, name]) > 1.5 * rows.n_unique([key, *more])


def dividing_column(table: Table, columns: dict[str, str]) -> str | None:
    """The column, such as a country, by which a post has several rows for one time."""
    rows, time = table.sample, [columns["time"]] if "time" in columns else []
    texts = [each.name for each in rows if each.name not in columns.values() and not mostly(each, COUNT, 0.5)]
    return next((name for name in texts if _varies(rows, name, names.key_in(columns), *time)), None)
