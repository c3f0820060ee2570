"""Sheets that are kept by hand, where a day or a post is written once for the cells beneath it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePath

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import ReadOptions
from ripplecast.io.report import LINE
from ripplecast.io.totals import names
from ripplecast.io.totals.columns import COUNT, is_series, mostly
from ripplecast.io.totals.dates import days_above, days_in


def remade(table: Table, columns: Sequence[str], change: Callable[[pl.DataFrame], pl.DataFrame]) -> Table:
    """A table with these columns, which `change` makes of all the rows at once."""

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        yield change(pl.concat(table.batches(table.columns, on_broken)))[LINE, *wanted]

    return Table(table.name, columns, batches)


def with_merged_cells(table: Table, matched: Mapping[str, str]) -> Table:
    """Each post or each day may be named once, in cells that are merged over its rows."""
    rows, counter = table.sample, matched[names.counters_in(matched)[0]]
    facts = {matched[ours] for ours in ("cascade", "title", "post_time") if ours in matched}
    if not (len(rows) and facts and {*facts, counter, matched.get("time")} <= set(rows.columns)):
        return table

    in_workbook = isinstance(table.frame, pl.DataFrame) and set(table.frame.dtypes) == {pl.String}

    def given(cells: set[str]) -> pl.Expr:
        return pl.any_horizontal(
            pl.selectors.by_name(cells).cast(pl.String).str.strip_chars() != ""
        ).fill_null(False)

    def is_merged(cells: set[str]) -> bool:
        heads = rows.filter(given(cells)).select(pl.selectors.by_name(cells))
        # Outside a workbook, one filled cell above empty ones is too little to go by.
        enough = 2 - in_workbook <= len(heads) <= rows[counter].count() / 2
        return enough and heads.is_unique().all() and rows.select(given(cells)).item(0, 0)

    if not (merged := next(filter(is_merged, (facts, {matched["time"]})), None)):
        return table
    head = pl.when(given(merged)).then(pl.int_range(pl.len())).forward_fill()
    filled = pl.when(given({counter})).then(pl.selectors.by_name(merged).gather(head))
    return remade(table, table.columns, lambda rows: rows.with_columns(filled))


def with_blocks_dated(table: Table, matched: Mapping[str, str]) -> Table:
    """Each day's export may be pasted below the last, under a row that holds only its date."""
    if "read_at" in table.columns or not (repeats_posts(table, matched) and _headings(table.sample).count()):
        return table
    counter = matched[names.counters_in(matched)[0]]
    first = pl.lit(next(reversed(days_above(table)), None), pl.String)

    def dated(rows: pl.DataFrame) -> pl.DataFrame:
        day = _headings(rows.drop(LINE))
        filled = pl.any_horizontal(pl.exclude(LINE, "read_at").is_not_null())
        rows = rows.with_columns(read_at=pl.lit(day).forward_fill().fill_null(first))
        return rows.filter(filled, day.is_null(), rows[counter].cast(pl.String).ne_missing(counter))

    return remade(table, ["read_at", *table.columns], dated)


def repeats_posts(table: Table, matched: Mapping[str, str]) -> bool:
    """Whether many rows are of a post that another row is of, at the same time if they give one."""
    post = [matched[ours] for ours in ("cascade", "title", "post_time", "time") if ours in matched]
    rows = table.sample.select(pl.selectors.by_name(post, require_all=False)).drop_nulls()
    return len(rows) > 0 and rows.is_duplicated().sum() > len(rows) / 2


def _headings(rows: pl.DataFrame) -> pl.Series:
    """The date on each row that holds nothing else, and null on the others."""
    cells = pl.all().cast(pl.String).str.strip_chars().replace("", None)
    alone = rows.select(
        pl.when(pl.sum_horizontal(cells.is_not_null()) == 1).then(pl.coalesce(cells))
    ).to_series()
    days = {text: found[-1] for text in alone.drop_nulls().unique() if (found := days_in(text))}
    return alone.replace_strict(days, default=None, return_dtype=pl.String)


def with_days_above(table: Table, matched: Mapping[str, str]) -> Table:
    """A row of dates may stand above a header that repeats its counters for each."""
    repeats: dict[str, list[str]] = {}
    for name in table.columns:
        repeats.setdefault(re.sub("( again)+$", "", name), []).append(name)
    days, counter = days_above(table), matched[names.counters_in(matched)[0]]
    if "time" not in matched and len(days) != len(repeats.get(counter, ())) > 2:
        raise RipplecastError(
            "counters_without_dates",
            '{table} has several columns called "{column}". Put the day of each in its header, or above it.',
            table=table.name,
            column=counter,
        )
    dated = {
        name: f"{day} {header}"
        for header, alike in repeats.items()
        if len(alike) == len(days) > 1
        for day, name in zip(days, alike, strict=True)
    }
    columns = [dated.get(name, name) for name in table.columns]
    return remade(table, columns, lambda rows: rows.rename(dated)) if dated else table


def with_dotted_days(table: Table) -> Table:
    """Days may be headed 3.9, 3.10 and 3.11, of which a spreadsheet makes 3.9, 3.1 and 3.11."""
    found = (re.fullmatch(r"(\d\d?)\.(\d\d?)\.?( again)?", name) for name in table.columns)
    written = {each[0]: (int(each[1]), int(each[2])) for each in found if each}
    days = list(written.values())
    for index, (month, day) in enumerate(days):
        if {(month, 10 * day - 1), (month, 10 * day + 1)} & set(days[max(index - 1, 0) : index + 2]):
            days[index] = (month, 10 * day)
    # Out of order, they are other numbers, or have lost a zero that their neighbours do not show.
    if len(days) < 2 or not any(map(_are_in_order, (days, [day[::-1] for day in days]))):
        return table
    slashed = {name: f"{first}/{second}" for name, (first, second) in zip(written, days, strict=True)}
    return remade(
        table, [slashed.get(name, name) for name in table.columns], lambda rows: rows.rename(slashed)
    )


def _are_in_order(days: list[tuple[int, int]]) -> bool:
    steps = [(b[0] - a[0]) % 12 if a[0] != b[0] else (b[1] > a[1]) - (b[1] < a[1]) for a, b in pairwise(days)]
    return set(steps) <= {1} or set(steps) <= {-1, 11}


def with_name_as_post(table: Table, matched: Mapping[str, str]) -> Table:
    """One of several series, each of the post that its sheet or its file is named for."""
    if not is_series(table.sample, matched):
        return table
    name = table.name.partition(" sheet ")[2] or re.sub(r"(\.[a-zA-Z]\w*)+$", "", PurePath(table.name).name)
    post = pl.when(pl.col(matched["time"]).is_not_null()).then(pl.lit(name))
    return remade(table, ["cascade", *table.columns], lambda rows: rows.with_columns(cascade=post))


def with_posts_stacked(table: Table, matched: Mapping[str, str], counter: str) -> Table:
    """A series with a column for each post. Its first row may say when each was published."""
    time = matched["time"]
    posts = [each.name for each in table.sample if each.name != time and mostly(each, COUNT, 0.5)]
    if len(posts) < max(2, len(table.columns) - 2) or not is_series(table.sample, matched):
        return table
    timed = "post_time" in names.match([table.sample[time][0] or ""], ReadOptions())

    def stacked(rows: pl.DataFrame) -> pl.DataFrame:
        long = rows.slice(timed).unpivot(
            posts, index=[LINE, time], variable_name="cascade", value_name=counter
        )
        posted = pl.col("cascade").replace_strict(rows[posts].row(0, named=True))
        return long.drop_nulls(counter).with_columns(**{"post_time": posted} if timed else {})

    return remade(table, ["cascade", time, counter, *["post_time"] * timed], stacked)
