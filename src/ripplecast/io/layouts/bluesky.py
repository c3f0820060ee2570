"""Bluesky's Jetstream. Times are the server's, since clients' clocks lie."""

from collections.abc import Iterator

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.assembly.events import typed
from ripplecast.io.formats.records import TEXT, decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE, REPEATED_ROW

TIMEZONE = "UTC"

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_LINK = pl.Struct({"uri": pl.String})
_FIELDS = {
    "did": pl.String,
    "time_us": pl.String,
    "commit": pl.Struct(
        {
            **dict.fromkeys(("operation", "collection", "rkey"), pl.String),
            "record": pl.Struct({"text": pl.String, "subject": _LINK, "via": _LINK}),
        }
    ),
}
_RECORD = "post.record"
_OTHER = Message("other_record", "neither a new post nor a new repost")


def recognises(source: Source) -> bool:
    return source.kind == "json" and all(key in source.head for key in ('"did"', '"time_us"'))


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    parts = [_events(lines, reading) for source in sources for lines in source.lines()]
    if parts:
        # Two servers stamp one record with two times, so a repeat is known by the record's address.
        events = pl.concat(parts).sort("time", maintain_order=True)
        first = events[_RECORD].is_first_distinct() | events[_RECORD].is_null()
        reading.repaired(REPEATED_ROW, events[LINE].filter(~first))
        yield events.filter(first).drop(_RECORD)


def _events(lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    # Most of the stream is likes and follows, which are not worth decoding.
    text = lines[TEXT]
    wanted = text.str.contains(r'"app\.bsky\.feed\.(re)?post"') | ~text.str.ends_with("}")
    reading.skip(_OTHER, lines[LINE].filter(~wanted))
    records = decode(lines.filter(wanted), _FIELDS, reading.broken).unnest("commit").unnest("record")
    # A deletion is not applied: what was known at the time must stay as it was.
    new = (records["operation"] == "create") & records["collection"].is_in((_POST, _REPOST))
    new = new.fill_null(False)
    reading.skip(_OTHER, records[LINE].filter(~new))

    def author(link: str) -> pl.Expr:
        return pl.col(link).struct["uri"].str.strip_prefix("at://").str.splitn("/", 2).struct[0]

    is_post = pl.col("collection") == _POST
    address = pl.format("at://{}/{}/{}", "did", "collection", "rkey")
    events = records.filter(new).select(
        LINE,
        address.alias(_RECORD),
        author("subject").alias(POSTER),
        cascade=pl.when(is_post).then(address).otherwise(pl.col("subject").struct["uri"]),
        time=pl.col("time_us").cast(pl.Int64, strict=False).cast(pl.Datetime("us", "UTC")),
        user="did",
        parent=pl.when(~is_post).then(pl.coalesce(author("via"), author("subject"))),
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
        title=pl.when(is_post).then("text"),
    )
    return typed(events, reading, {"time": "time_us"})
