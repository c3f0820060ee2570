"""Remove the text of deleted posts and accounts from a store. Their events stay, as what was known then.

It takes two steps, since the second rewrites segments all over the store. Hiding marks the posts as deleted,
which blanks their text for every reader, and takes it out of the catalogue. Erasing takes it off the disk.
"""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl
from filelock import Timeout

from ripplecast.store.catalogue import EVENTS, POSTS
from ripplecast.store.writer import BatchPart, Change, Statement, Store

_TEXT = ("title", "link")
_HAS_TEXT = pl.any_horizontal(pl.col(name).is_not_null() for name in _TEXT)
_JSON_COLUMNS = (("alerts", "body"), ("days", "list"), ("days", "outcome"))
_QUICK_SECONDS = 1.0


def deleting(ids: Iterable[str]) -> list[Statement]:
    """The statement that queues these posts, or all posts of these users, for erasure."""
    ids = list(ids)
    statement = "INSERT OR IGNORE INTO deletions (id) SELECT value FROM json_each(?)"
    return [(statement, [json.dumps(ids)])] if ids else []


def erase(store: Store, *, closing: bool = False) -> list[str]:
    """Take the steps that are due, or on `closing` those that are quick, and return the posts affected."""
    affected: list[str] = []
    # Each step pauses so many times as long as it last took, which bounds its share of the time.
    for name, step, hidden, pause in (("hiding", _hide, False, 20), ("erasing", _erase, True, 200)):
        ended, took = json.loads(store.setting(name, "[0, 0]"))
        if abs(time.time() - ended) < pause * took and not (closing and took < _QUICK_SECONDS):
            continue
        if store.query("SELECT 1 FROM deletions WHERE hidden = ? LIMIT 1", hidden):
            with suppress(Timeout), store.lock("upkeep").acquire(blocking=closing):
                began = time.process_time(), time.monotonic()
                ids = [each for (each,) in store.query("SELECT id FROM deletions WHERE hidden = ?", hidden)]
                affected += step(store, ids)
                took = min(time.process_time() - began[0], time.monotonic() - began[1])
                store.set(name, json.dumps([time.time(), took]))
    return affected


def _hide(store: Store, ids: list[str]) -> list[str]:
    wanted = pl.Series(ids).implode()
    named = _HAS_TEXT & (pl.col("cascade").is_in(wanted) | pl.col("user").is_in(wanted))
    found = (
        rows for kind in (EVENTS, POSTS) for rows in store.frames(kind, where=named, columns=["cascade"])
    )
    posts = sorted({post for rows in found for post in rows["cascade"]})
    # A mark or a list may outlast its post's events.
    _blank_catalogue(store, {*ids, *posts})
    marked = pl.DataFrame({"cascade": posts, "deleted": True}, {"cascade": pl.String, "deleted": pl.Boolean})
    queued = ("REPLACE INTO deletions SELECT value, 1 FROM json_each(?)", [json.dumps(posts)])
    store.append([BatchPart(marked, POSTS)], [_done(ids), queued])
    return posts


def _erase(store: Store, posts: list[str]) -> list[str]:
    named = pl.col("cascade").is_in(pl.Series(posts).implode())

    def changes() -> Iterator[Change]:
        for segment in (*store.segments(EVENTS), *store.segments(POSTS)):
            if len(store.load(segment, where=named & _HAS_TEXT, columns=["cascade"])):
                rows = store.load(segment)
                blanked = (pl.when(~named).then(name) for name in _TEXT if name in rows)
                yield [segment], rows.with_columns(blanked)

    # A server may have made a list or an alert before it learned of the deletion.
    _blank_catalogue(store, set(posts))
    store.append((), [_done(posts)], changes())
    return posts


def _done(ids: list[str]) -> Statement:
    return "DELETE FROM deletions WHERE id IN (SELECT value FROM json_each(?))", [json.dumps(ids)]


def _blank_catalogue(store: Store, ids: set[str]) -> None:
    def is_deleted(post: str) -> bool:
        # A Bluesky post's id names its account: at://ACCOUNT/COLLECTION/KEY.
        return post in ids or post.removeprefix("at://").partition("/")[0] in ids

    def blanked(record: dict[str, Any]) -> dict[str, Any]:
        deleted = is_deleted(str(record.get("cascade")))
        return record | {name: None for name in _TEXT if deleted and name in record}

    with store.transaction() as database:
        marked = database.execute("SELECT cascade FROM marks WHERE title NOT NULL").fetchall()
        database.executemany(
            "UPDATE marks SET title = NULL WHERE cascade = ?", [row for row in marked if is_deleted(*row)]
        )
        for table, column in _JSON_COLUMNS:
            found = database.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} NOT NULL")
            for row, text in found.fetchall():
                if (new := json.dumps(json.loads(text, object_hook=blanked))) != text:
                    database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [new, row])
