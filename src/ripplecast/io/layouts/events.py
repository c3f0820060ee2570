"""The event table in any form, with any tables of users and posts that lie beside it."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.assembly.events import events_of, holds_views, side_of
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_COLUMNS, match_columns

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
    chosen = reading.options.columns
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
    if "cascade" in of_posts and _facts(of_posts) and "user" not in matched:
        return "cascade"
    of_users = match_columns(table.columns, chosen, key="user")
    return "user" if "user" in of_users and len(of_users) > 1 and "cascade" not in matched else None


def _facts(matched: dict[str, str]) -> set[str]:
    return set(matched) & set(POST_COLUMNS) - {"post_time", "simulated"}


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    tables = event_tables(sources, reading)

    def action_of(table: Table) -> str:
        return "view" if holds_views(match_columns(table.columns, reading.options.columns)) else "share"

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
