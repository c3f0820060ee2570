"""VK's wall posts. A repost lists its sources in `copy_history`, from its parent back to the original."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.formats.records import decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.message_ids import is_spread
from ripplecast.io.layouts.messages import as_events
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_PLAIN: dict[str, Any] = dict.fromkeys(("id", "owner_id", "date", "text"), pl.String)
_POST = {**_PLAIN, "reposts": pl.Struct({"count": pl.String}), "copy_history": pl.List(pl.Struct(_PLAIN))}
_NAMES = {"message": "id", "user": "owner_id", "time": "date", "cascade": "copy_history"}


def recognises(source: Source) -> bool:
    head = source.head if source.kind == "json" else ""
    return '"owner_id"' in head and ('"copy_history"' in head or '"post_type"' in head)


def holds_reposts(source: Source) -> bool:
    if not recognises(source):
        return False
    rows = _messages(decode(next(source.lines()), _POST, lambda _lines: None))
    return is_spread(rows["cascade"], rows["user"])


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    reading.report.columns |= _NAMES
    for lines in (lines for source in sources for lines in source.lines()):
        yield as_events(_messages(decode(lines, _POST, reading.broken)), _NAMES, reading)


def _messages(posts: pl.DataFrame) -> pl.DataFrame:
    parent, original = pl.col("copy_history").list.first().struct, pl.col("copy_history").list.last().struct
    # Each wall numbers its posts for itself, so an id begins with the wall's, as in VK's addresses.
    return posts.select(
        LINE,
        original["owner_id"].alias(POSTER),
        message=pl.format("{}_{}", "owner_id", "id"),
        cascade=pl.format("{}_{}", original["owner_id"], original["id"]),
        time="date",
        user="owner_id",
        parent=parent["owner_id"],
        title="text",
        reported=pl.col("reposts").struct["count"],
        post_time=original["date"],
        original_title=original["text"],
    )
