"""Match the columns of a table of totals. Their names propose, and the values of the first rows decide."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import permutations

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.options import ReadOptions
from ripplecast.io.parsing.columns import INCREASE, first_named, is_among, words_of
from ripplecast.io.parsing.numbers import COUNTED
from ripplecast.io.parsing.samples import lag, repeats
from ripplecast.io.parsing.values import is_blank
from ripplecast.io.report import LINE
from ripplecast.io.totals import names
from ripplecast.io.totals.dates import TIME_OF_DAY, is_bare

COUNT = rf"^\W{{0,3}}\d[\d\W]*(\w\W*|[eE]\+\d+)?{COUNTED}?$"
_DATE = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d|\p{L}{3}\.?( \d\d?,)? 20\d\d($|,? \d)"
_SECONDS = r":\d\d:(0[1-9]|[1-5])"
_NUMERIC_DATE = r"^(1[3-9]\d{8}(\d{3})?|20\d\d[01]\d[0-3]\d)$"
_ADDRESS, _TOKEN = "^(https?:/)?/", "^[!-~]+$"
_PICTURE = re.compile("thumb|image|cover|avatar|photo|封面|图")
_PUBLISHED = re.compile("pub+li|post|creat|sent|live|releas|upload|öffentl|公開|投稿|[发發上推刊]")
_OF_ANOTHER = re.compile(
    r"user|author|creator|owner|account|channel|updat|edit|modif|last|report|seen|最后|最近|用户|作者|账号|^[um]id$"
    r"|^(?!data|snippet|post|video|article|item|story)\w+\.\w"
)
"""In the name of a date or an id of somebody or something else, as those in most nested objects are."""
_POSTS_FOLLOWED = 300


def match_by_values(table: Table, options: ReadOptions) -> dict[str, str]:
    """The table's column for each of ours, as {ours: theirs}."""
    rows, chosen = table.sample, options.columns or {}
    unfit = _unfit(table, options) - set(chosen.values())
    columns = names.match([name for name in table.columns if name not in unfit], options)
    if not names.counters_in(columns):
        return columns
    spare = [each for each in rows if each.count() and each.name not in columns.values()]
    dates = [each.name for each in spare if holds_dates(each)]
    if not {"title", "cascade"} & set(chosen):
        texts = [each for each in spare if each.name not in dates and not mostly(each, COUNT, 0.5)]
        columns = _names_of_posts(rows, columns, texts, dates) | columns
    if "cascade" not in chosen:
        columns = _with_post_id(rows, columns, dates)
    if not names.key_in(columns):
        return columns
    is_open = not {"time", "post_time"} & set(chosen) and "time" not in columns
    if is_open and _varies(rows, columns.get("post_time"), columns.get("cascade")):
        # A database of snapshots has the time of each under "created_at".
        columns["time"] = columns.pop("post_time")
    # Once the reading's time is known, the post's may show by its values alone.
    for correct in (_post_time, *[_time] * ("time" not in chosen), _post_time, _with_hours):
        found = correct(rows, columns, [name for name in dates if name not in columns.values()])
        columns |= {ours: theirs for ours, theirs in found.items() if ours not in chosen}
    # Under "Post" may stand a title, which comes again where an id does not.
    vague = is_among(named := columns.get("cascade", ""), names.POST_WORDS) and "cascade" not in chosen
    if vague and "post_time" in columns and not mostly(rows[named], _TOKEN, 0.5):
        columns["title"] = columns.pop("cascade")
    day = first_named([each.name for each in spare], names.POST_DATES)
    if day and "post_time" in columns and mostly(rows[columns["post_time"]], TIME_OF_DAY, 0):
        columns["post_date"] = day
    return columns


def is_series(rows: pl.DataFrame, columns: Mapping[str, str]) -> bool:
    """Whether the rows name no post, and each has a date of its own."""
    if names.key_in(columns) or columns.get("time") not in rows.columns:
        return False
    times, posted = rows[columns["time"]].drop_nulls(), columns.get("post_time")
    # Without a counter, times to the second are those of events.
    polled = bool(names.counters_in(columns)) or not mostly(times, _SECONDS, 0.5)
    one_post = posted not in rows.columns or rows[posted].drop_nulls().n_unique() == 1
    return one_post and polled and times.is_unique().all() and holds_dates(times)


def mostly(text: pl.Series, pattern: str, part: float = 0.8) -> bool:
    """Whether over this part of the values match. A few may be remarks, sums or repeats of the header."""
    given = text.drop_nulls().head(500)
    return given.str.contains(pattern).sum() > part * len(given)


def _unfit(table: Table, options: ReadOptions) -> set[str]:
    """The columns whose values belie their names."""
    rows = table.sample
    # A sample leaves out lists, and typed ages too.
    schema = {} if table.frame is None else table.frame.collect_schema()
    unfit = {name for name in set(table.columns) - set(rows.columns) if schema.get(name) != pl.Duration}
    filled = {}
    for column in rows:
        if counter := names.counter_named(column.name):
            given = column.filter(~is_blank(column))
            filled[column.name] = counter.measure, len(given)
            # "comments" may as well hold their text.
            belied = len(given) > 0 and (not mostly(given, COUNT, 0.49) or mostly(given, _DATE))
        elif column.name == INCREASE:
            belied = not mostly(column, "(?i)^(true|false)$")
        else:
            # Meta's exports have "Lifetime" under "Date".
            is_worded = column.count() > 0 and not mostly(column, r"\d", 0)
            belied = is_worded and is_among(column.name, "date time")
        unfit |= {column.name} if belied else set()
    # LinkedIn has "Views" for videos alone, and "Impressions" for every post.
    return unfit | {
        name
        for name, (measure, count) in filled.items()
        if measure
        and (name != options.measure or name == measure)
        and any(other == measure and more > 2 * count for other, more in filled.values())
    }


def holds_dates(text: pl.Series) -> bool:
    return mostly(text, _DATE) or (mostly(text, _NUMERIC_DATE) and not _is_post_id(text.name))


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


def _post_time(rows: pl.DataFrame, columns: dict[str, str], dates: list[str]) -> dict[str, str]:
    """The one date whose name speaks of publishing, or else that each post has before its readings."""
    key, time = names.key_in(columns), columns.get("time", "")
    fixed = [name for name in dates if _is_own(name) and not _varies(rows, name, columns.get("cascade"))]
    found = [name for name in fixed if _PUBLISHED.search(name.lower())]
    if not found and _varies(rows, time, key):
        found = [name for name in fixed if _go_together(rows, name, key) and lag(rows, name, time, 0) > 0]
    found = [name for name in found if not is_bare(rows[name]).any()] or found
    return {"post_time": found[0]} if len(found) == 1 and "post_time" not in columns else {}


def _time(rows: pl.DataFrame, columns: dict[str, str], dates: list[str]) -> dict[str, str]:
    """A time that varies within a post is the reading's, and one that does not is the post's."""
    time, date, posted = (columns.get(ours, "") for ours in ("time", "date", "post_time"))
    varies = partial(_varies, rows, key=names.key_in(columns))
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


def _is_post_id(name: str) -> bool:
    return bool(re.search(r"(id|\b(key|fk|no|number|slug)|编号)$", words_of(name)))


def _with_post_id(rows: pl.DataFrame, columns: dict[str, str], dates: list[str]) -> dict[str, str]:
    """Where no id is known, or the known one is each reading's own, another column tells the post."""
    named, title = columns.get("cascade"), columns.get("title", "")
    if named and (named not in rows.columns or not rows[named].drop_nulls().is_unique().all()):
        return columns
    matched = (columns.get(ours, "") for ours in ("time", "date", "post_time"))
    times = {*filter(_is_own, dates), *matched} & set(rows.columns)
    spare = [
        name
        for name in sorted(rows.columns, key=_is_post_id, reverse=True)
        if name not in (*columns.values(), *dates) and _is_own(name) and not rows[name].is_null().all()
        if not title and (not named or is_among(named, "id"))
        if rows.n_unique([name, *times]) > 0.9 * len(rows)
    ]
    pairs = _read_and_posted(rows, columns, times)

    def is_read_again(post: str) -> bool:
        # A column of an unknown name needs a post time of its own as proof.
        proven = (
            pair for pair in pairs if post not in spare or (pair[1:] and _go_together(rows, post, pair[1]))
        )
        return any(_varies(rows, read, post, *posted) for read, *posted in proven)

    post = next(filter(is_read_again, [columns.get("link", ""), title, *spare]), None)
    if not (post or named) and len(ids := list(filter(_is_post_id, spare))) == 1:
        post = ids[0]
    if post and post == title:
        return {ours: theirs for ours, theirs in columns.items() if ours != "cascade"}
    return columns | {"cascade": post} if post else columns


def _read_and_posted(rows: pl.DataFrame, columns: dict[str, str], times: set[str]) -> list[tuple[str, ...]]:
    """Each way to take one of the dates for the reading's, and another for the post's."""
    time, posted = columns.get("time", ""), columns.get("post_time", "")
    if not posted and is_among(time, names.READ_TIMES):
        return [(time,), *((time, other) for other in times - {time})]
    # A database of snapshots has the time of each under "created_at".
    if posted in times and not ("creat" in posted.lower() and repeats(rows[posted]) > 0.5):
        return [(read, posted) for read in times - {posted}]
    return [(read, other) for read, other in permutations(times, 2) if lag(rows, other, read) > 0]


def _is_own(name: str) -> bool:
    return not _OF_ANOTHER.search(name.lower())


def with_later_rows(table: Table, columns: Mapping[str, str]) -> Table:
    """All the rows of the first posts, to judge by, where sorting by time has put them far apart."""
    rows = table.sample
    changing = [columns.get(ours) for ours in ("time", *names.counters_in(columns))]
    distinct = max(0.7 * len(rows), _POSTS_FOLLOWED)
    keys = [each.name for each in rows if each.name not in changing and each.n_unique() > distinct]
    if not keys or (columns.get("cascade") or keys[0]) not in keys:
        return table
    batches = table.batches(table.columns, lambda _lines: None)
    opening = next(batches)
    first = opening.head(_POSTS_FOLLOWED)
    again = pl.any_horizontal(pl.col(name).is_in(first[name].drop_nulls().implode()) for name in keys)
    found = opening.filter(again)
    while len(found) < 4 * len(first) and (batch := next(batches, None)) is not None:
        found = pl.concat([found, batch.filter(again)], how="vertical_relaxed")
    if len(found) < 1.5 * len(first):
        return table
    return replace(table, batches=lambda wanted, _broken: iter([found[LINE, *wanted]]), frame=None)


def _varies(rows: pl.DataFrame, name: str | None, key: str | None, *more: str) -> bool:
    """Whether a column has several values for many of those of `key`."""
    if not {name, key, *more} <= set(rows.columns) or name in (key, *more):
        return False
    return rows.n_unique([key, *more, name]) > 1.5 * rows.n_unique([key, *more])


def _go_together(rows: pl.DataFrame, one: str, other: str) -> bool:
    return not (_varies(rows, one, other) or _varies(rows, other, one))


def dividing_column(table: Table, columns: dict[str, str]) -> str | None:
    """The column, such as a country, by which a post has several rows for one time."""
    rows, time = table.sample, [columns["time"]] if "time" in columns else []
    texts = [each.name for each in rows if each.name not in columns.values() and not mostly(each, COUNT, 0.5)]
    return next((name for name in texts if _varies(rows, name, names.key_in(columns), *time)), None)
