"""The event table in any form, with any tables of users and posts that lie beside it."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_COLUMNS, match_columns
from ripplecast.io.parsing.events import events_of, holds_views, side_of
from ripplecast.io.report import LINE

TIMEZONE = "UTC"


def recognises(source: Source) -> bool:
    return any(role(table, source.reading) for table in source.tables)


def is_side_table(source: Source) -> bool:
    roles = {role(table, source.reading) for table in source.tables}
    return "events" not in roles and roles != {None}


def take_side_tables(tables: list[Table], reading: Reading) -> None:
    for table in tables:
        if (key := role(table, reading)) in ("user", "cascade"):
            (reading.users if key == "user" else reading.posts).append(side_of(table, key, reading))


def role(table: Table, reading: Reading) -> str | None:
    """`events`, or the key of a side table: `user` or `cascade`."""
    chosen = reading.chosen(table.name)
    matched = match_columns(table.columns, chosen)
    of_posts = match_columns(table.columns, chosen, key="cascade")
    if (
        "user" in matched
        and matched["user"] == of_posts.get("publisher")
        and _facts(of_posts) != {"publisher"}
    ):
        del matched["user"]
    if {"cascade", "time"} <= set(matched):
        lists_posts = matched["time"] == of_posts.get("post_time") and matched["time"] != "time"
        if not lists_posts or {"user", "parent", "action"} & set(matched) or not _facts(of_posts):
            return "events"
    if _is_one_cascade(table, reading):
        return "events"
    if "cascade" in of_posts and _facts(of_posts) and "user" not in matched:
        return "cascade"
    of_users = match_columns(table.columns, chosen, key="user")
    return "user" if "user" in of_users and len(of_users) > 1 and "cascade" not in matched else None


def _is_one_cascade(table: Table, reading: Reading) -> bool:
    """Whether a table with no column that could name a post has parents, or times that start at 0."""
    matched = match_columns(table.columns, reading.chosen(table.name))
    if "cascade" in matched or "time" not in matched or matched["time"] not in table.sample.columns:
        return False
    rows = table.sample.filter(table.sample[matched["time"]].is_not_null())
    spare = (column for column in rows if column.name not in matched.values())
    if any(2 * column.count() > len(rows) and column.is_duplicated().any() for column in spare):
        return False
    times = rows[matched["time"]].cast(pl.Float64, strict=False)
    starts = (times == 0).sum()
    return "parent" in matched or starts == 1 or (starts > 1 and times.is_sorted() and times[-1] > 0)


def _named(table: Table, reading: Reading) -> Table:
    """A file that holds one cascade gives it its name."""
    if not _is_one_cascade(table, reading):
        return table
    name = PurePath(table.name).name.partition(".")[0]

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in table.batches([column for column in wanted if column != "cascade"], on_broken):
            filled = pl.any_horizontal(pl.exclude(LINE).is_not_null())
            yield batch.with_columns(cascade=pl.when(filled).then(pl.lit(name)))

    return Table(table.name, ["cascade", *table.columns], batches)


def _facts(matched: dict[str, str]) -> set[str]:
    return set(matched) & set(POST_COLUMNS) - {"post_time", "simulated"}


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    tables = [_named(table, reading) for table in event_tables(sources, reading)]

    def action_of(table: Table) -> str:
        return "view" if holds_views(match_columns(table.columns, reading.chosen(table.name))) else "share"

    if "view" not in map(action_of, tables):
        return events_of(tables, reading)
    # Where views have a table of their own, so have shares, and neither holds the post.
    return events_of(tables, reading, action_of)


def event_tables(sources: list[Source], reading: Reading) -> list[Table]:
    """The tables that hold events, once the side tables among them have been taken in."""
    tables = []
    for source in sources:
        events = [table for table in source.tables if role(table, reading) == "events"]
        if events:
            take_side_tables(source.tables, reading)
        # Read as events, the others give the error that names what they lack.
        tables += events or source.tables
    return tables
