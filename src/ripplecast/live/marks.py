"""What analysts have decided about posts."""

import json
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Literal

import polars as pl

from ripplecast.cascades import Cascades
from ripplecast.live.journal import timestamp
from ripplecast.live.json_rows import Json
from ripplecast.live.ranking import RunningRanking
from ripplecast.store.catalogue import EVENTS, MARK_CHECKSUM, POSTS, mark_checksum
from ripplecast.store.writer import ConflictError, Store

Mark = Literal["watch", "promote", "check", "dismissed"]

_FIELDS = ("cascade", "mark", "note", "title", "marked")


class Marks:
    """A mark keeps its post's title and time, as it outlasts a retention."""

    def __init__(self, store: Store, ranking: RunningRanking) -> None:
        self._store, self._ranking = store, ranking
        self._seen = {EVENTS: 0, POSTS: 0}

    def latest(self, most: int = -1) -> list[Json]:
        return self._select("TRUE", most=most)

    def of_post(self, cascade: str) -> list[Json]:
        return self._select("cascade = ?", cascade)

    def of_day(self, span: Sequence[int], listed: Sequence[str]) -> list[Json]:
        """The marks that were saved in this span, or are on posts that were made in it or are `listed`."""
        saved = "(julianday(marked) - julianday('1970-01-01')) * 86400e6"
        times = " OR ".join(
            f"{name} >= ?1 AND {name} < ?2" for name in ("posted", "created", "edited", saved)
        )
        return self._select(
            f"{times} OR cascade IN (SELECT value FROM json_each(?3))", *span, json.dumps(listed)
        )

    def _select(self, condition: str, *values: Any, most: int = -1) -> list[Json]:
        statement = (
            f"SELECT {', '.join(_FIELDS)} FROM marks WHERE {condition} ORDER BY marked DESC LIMIT {most}"
        )
        return [dict(zip(_FIELDS, row, strict=True)) for row in self._store.query(statement, *values)]

    def save(
        self,
        cascade: str,
        mark: Mark | None,
        note: str = "",
        replaces: tuple[str, str] | EllipsisType | None = ...,
    ) -> None:
        """Mark a post, or with None remove its mark.

        `replaces` is the mark and the note that the analyst was looking at, or None for no mark. If the post
        has another by now, nothing is saved.
        """
        snapshot = self._ranking.posts([cascade])
        now, post = snapshot.now, snapshot.log
        with self._store.transaction() as database:
            present = database.execute("SELECT mark, note FROM marks WHERE cascade = ?", [cascade]).fetchone()
            if replaces is not ... and present not in (replaces, None, (mark, note)):
                raise ConflictError(
                    "mark_changed", "Someone else has changed this post's mark. Nothing was saved."
                )
            if mark is None:
                database.execute("DELETE FROM marks WHERE cascade = ?", [cascade])
                database.execute("DELETE FROM settings WHERE name = ?", [MARK_CHECKSUM + cascade])
            else:
                if not present:
                    post.index(cascade)  # Raises unless the store has this post.
                database.execute(
                    "INSERT INTO marks (cascade, mark, note, marked, created, edited) "
                    "VALUES (?1, ?2, ?3, ?4, ?5, ?5) "
                    "ON CONFLICT (cascade) DO UPDATE SET mark = ?2, note = ?3, marked = ?4, edited = ?5",
                    [cascade, mark, note, timestamp(), now],
                )
                database.execute("REPLACE INTO settings VALUES (?, ?)", mark_checksum(cascade, mark, note))
                database.executemany(*_title_updates(post))

    def update_titles(self) -> bool:
        """Copy the titles that have been stored since the last call, and say whether there were any."""
        ends = self._ranking.latest.ends
        marked = [name for (name,) in self._store.query("SELECT cascade FROM marks")]
        titled = pl.col("cascade").is_in(marked) & pl.col("title").is_not_null()
        ids: set[str] = set()
        for kind, seen in self._seen.items():
            if marked and (unseen := self._store.segments(kind, after=seen)):
                # A segment is read from its start, since a retention may have left holes in its row numbers.
                for rows in self._store.frames(kind, unseen[0].first, where=titled, columns=["cascade"]):
                    ids.update(rows["cascade"])
        if ids:
            updates = _title_updates(self._ranking.tracker.cascades(list(ids)))
            with self._store.transaction() as database:
                database.executemany(*updates)
        self._seen = ends
        return bool(ids)


def _title_updates(posts: Cascades) -> tuple[str, list[Any]]:
    titles = posts.posts.get_column("title", default=pl.Series([None] * len(posts)))
    statement = "UPDATE marks SET title = coalesce(?, title), posted = coalesce(posted, ?) WHERE cascade = ?"
    return statement, list(zip(titles, posts.start.tolist(), posts.ids, strict=True))
