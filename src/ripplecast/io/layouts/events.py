"""The event table in any form, with any tables of users and posts that lie beside it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.actions import action_of, as_actions, as_flags
from ripplecast.io.parsing.columns import (
    IS_SHARE_NAMES,
    ORIGINAL_NAMES,
    POST_COLUMNS,
    first_named,
    match_columns,
)
from ripplecast.io.parsing.events import events_of, side_of
from ripplecast.io.parsing.matching import Matcher, match
from ripplecast.io.parsing.samples import constant_within, repeats
from ripplecast.io.report import LINE

TIMEZONE = "UTC"


def recognises(source: Source) -> bool:
    return any(role(table, source.reading) for table in source.tables)


def holds_reposts(source: Source) -> bool:
    """Whether most rows are marked as reposts, or share the same addresses, as in a search for a link."""
    return any(_are_marked(table) or _share_links(table, source.reading) for table in source.tables)


def exported_again(sources: list[Source]) -> bool:
    """Whether files of posts that share links hold the same posts, as readings of their counts do."""
    tables = [table for source in sources for table in source.tables if _share_links(table, source.reading)]
    if len(tables) < 2:
        return False
    posts = []
    for table in tables:
        key = [theirs for ours, theirs in match_columns(table.columns).items() if ours in ("link", "user")]
        posts.append(table.sample.select(key).unique().hash_rows())
    return repeats(pl.concat(posts)) > 0.5


def _are_marked(table: Table) -> bool:
    flag = first_named(table.columns, IS_SHARE_NAMES) or ""
    return bool(flag) and flag in table.sample and 2 * as_flags(table.sample[flag]).sum() > len(table.sample)


def _share_links(table: Table, reading: Reading) -> bool:
    chosen = reading.chosen(table.name)
    matched = match_columns(table.columns, chosen)
    if reading.options.counts or "link" not in {*matched, *match_columns([chosen.get("cascade", "")])}:
        return False
    if not set(matched.values()) <= set((rows := table.sample).columns):
        return False
    if "cascade" in chosen:
        return "user" in matched and constant_within(rows, matched.get("cascade"), matched["user"]) is False
    # Readings of a post repeat its own id, and a few repeated links do not make a log of shares.
    if "cascade" in matched and repeats(rows[matched["cascade"]]):
        return False
    shared = Matcher(rows, table.name, matched, chosen).shared()
    return any(repeats(rows[name]) > 0.5 and name != matched.get("title") for name in shared)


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
    if matched.get("user") == of_posts.get("publisher") and _facts(of_posts) != {"publisher"}:
        matched.pop("user", None)
    if {"cascade", "time"} <= set(matched):
        lists_posts = matched["time"] == of_posts.get("post_time") and matched["time"] != "time"
        if not lists_posts or {"user", "parent", "action"} & set(matched) or not _facts(of_posts):
            return "events"
    if _is_one_cascade(table, reading) or _shows_events(table, reading):
        return "events"
    # In a database's table of posts, the user is the author.
    are_posts = _kind(table.name) == "post" or ("user" in matched and "title" in of_posts)
    is_dated = "post_time" in of_posts and (
        (are_posts and "cascade" not in matched) or not {"user", "time"} & set(matched)
    )
    if "cascade" in of_posts and (is_dated or (_facts(of_posts) and "user" not in matched)):
        return "cascade"
    of_users = match_columns(table.columns, chosen, key="user")
    return "user" if "user" in of_users and len(of_users) > 1 and "cascade" not in matched else None


def _shows_events(table: Table, reading: Reading) -> bool:
    """Whether the values show what the names do not: several users of each post, each at a time."""
    with suppress(RipplecastError):
        matched = match(table, reading)
        if {"cascade", "time", "user"} <= set(matched) and matched["cascade"] in table.sample:
            return repeats(table.sample[matched["cascade"]]) > 0.5
    return False


def _is_one_cascade(table: Table, reading: Reading) -> bool:
    """Whether a table names no post, and has parents, one post row, times from 0 or an id for a name."""
    matched = match_columns(table.columns, reading.chosen(table.name))
    if "cascade" in matched or "time" not in matched or matched["time"] not in table.sample.columns:
        return False
    if re.fullmatch(r"\d{15,}", _stem(table.name)) and not first_named(table.columns, ORIGINAL_NAMES):
        return True
    rows = table.sample.filter(table.sample[matched["time"]].is_not_null())
    spare = (column for column in rows if column.name not in matched.values())
    if any(2 * column.count() > len(rows) and column.is_duplicated().any() for column in spare):
        return False
    times = rows[matched["time"]].cast(pl.Float64, strict=False)
    starts = (times == 0).sum()
    labels = rows.get_column(matched.get("action", ""), default=pl.Series(dtype=pl.String))
    is_rooted = "parent" in matched or (as_actions(labels) == "post").sum() == 1
    return is_rooted or starts == 1 or (starts > 1 and times.is_sorted() and times[-1] > 0)


def _named(table: Table, reading: Reading) -> Table:
    """A file that holds one cascade gives it its name."""
    if not _is_one_cascade(table, reading):
        return table
    name = _stem(table.name)

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in table.batches([column for column in wanted if column != "cascade"], on_broken):
            filled = pl.any_horizontal(pl.exclude(LINE).is_not_null())
            yield batch.with_columns(cascade=pl.when(filled).then(pl.lit(name)))

    return Table(table.name, ["cascade", *table.columns], batches)


def _stem(table: str) -> str:
    return PurePath(table.rpartition(" sheet ")[2].strip('"')).name.partition(".")[0]


def _kind(table: str) -> str | None:
    """The action that a file or a sheet is named after, as `likes_2026.csv` and `post_views.csv` are."""
    return action_of(re.sub(r"\d+", " ", _stem(table)))


def _facts(matched: dict[str, str]) -> set[str]:
    return set(matched) & set(POST_COLUMNS) - {"post_time", "simulated"}


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    tables = [_named(table, reading) for table in event_tables(sources, reading)]

    # Tables that are named after shares and after likes or the like hold just those.
    kinds = {_kind(table.name) for table in tables}
    are_apart = "share" in kinds and kinds & {"view", "like", "comment"}
    return events_of(tables, reading, lambda table: (_kind(table.name) or "share") if are_apart else None)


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
