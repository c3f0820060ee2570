"""What analysts have decided about posts."""

from typing import Literal

from ripplecast.live.journal import timestamp
from ripplecast.store.writer import Store

Mark = Literal["watch", "promote", "check", "dismissed"]

_FIELDS = ("cascade", "mark", "note", "title", "marked")


def set_mark(store: Store, cascade: str, mark: Mark | None, note: str, title: str | None) -> None:
    """Mark a post, or with None remove its mark. The title is kept, as a mark outlasts a retention."""
    if mark is None:
        store.execute("DELETE FROM marks WHERE cascade = ?", cascade)
    else:
        store.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", cascade, mark, note, title, timestamp())


def marks_of(store: Store, most: int = -1) -> list[dict[str, str]]:
    """The marks, the latest first."""
    rows = store.query(f"SELECT {', '.join(_FIELDS)} FROM marks ORDER BY marked DESC LIMIT ?", most)
    return [dict(zip(_FIELDS, row, strict=True)) for row in rows]
