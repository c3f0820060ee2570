"""Nostr's events. A repost names its original in an `e` tag, and that note's author in a `p` tag."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.formats.records import decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.bluesky import OTHER_RECORD
from ripplecast.io.layouts.messages import as_events
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_NOTE, _REPOSTS = "1", ("6", "16")
_EVENT: dict[str, Any] = {
    **dict.fromkeys(("id", "pubkey", "created_at", "kind", "content"), pl.String),
    "tags": pl.List(pl.List(pl.String)),
}
_NAMES = {"message": "id", "user": "pubkey", "time": "created_at", "cascade": "tags", "is_share": "kind"}


def recognises(source: Source) -> bool:
    return source.kind == "json" and all(f'"{name}"' in source.head for name in _EVENT)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    reading.report.columns |= _NAMES
    for lines in (lines for source in sources for lines in source.lines()):
        events = decode(lines, _EVENT, reading.broken)
        wanted = events["kind"].is_in((_NOTE, *_REPOSTS)).fill_null(False)
        reading.skip(OTHER_RECORD, events[LINE].filter(~wanted))
        is_repost = pl.col("kind") != _NOTE
        # A repost's content is the original as JSON, or is empty.
        original = pl.when(is_repost).then("content")
        rows = events.filter(wanted).select(
            LINE,
            pl.when(is_repost).then(_tag("p")).alias(POSTER),
            message="id",
            cascade=pl.when(is_repost).then(_tag("e")),
            is_share=is_repost,
            time="created_at",
            user="pubkey",
            title="content",
            post_time=original.str.json_path_match("$.created_at"),
            original_title=original.str.json_path_match("$.content"),
        )
        yield as_events(rows, _NAMES, reading)


def _tag(name: str) -> pl.Expr:
    tag = pl.col("tags").list.filter(pl.element().list.first() == name).list.first()
    return tag.list.get(1, null_on_oob=True)
