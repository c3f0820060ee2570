"""Bluesky's Jetstream, in both versions. Times are the server's, since clients' clocks may be wrong."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.formats.records import TEXT, decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.snowflakes import record_key_times, with_claimed
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_PREFIX, POSTER
from ripplecast.io.parsing.events import typed
from ripplecast.io.parsing.times import INSTANT
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_POST = "app.bsky.feed.post"
_ACTIONS = {_POST: "post", "app.bsky.feed.repost": "share", "app.bsky.feed.like": "like"}
_LINK = pl.Struct({"uri": pl.String})
_COMMIT: dict[str, Any] = {
    **dict.fromkeys(("operation", "collection", "rkey"), pl.String),
    "record": pl.Struct({"text": pl.String, "langs": pl.List(pl.String), "subject": _LINK, "via": _LINK}),
}
_ACCOUNT: dict[str, Any] = {"did": pl.String, "account": pl.Struct({"status": pl.String})}
_VERSION_1 = {**_ACCOUNT, "time_us": pl.String, "commit": pl.Struct(_COMMIT)}
_VERSION_2 = {"payload": pl.Struct({**_ACCOUNT, "time": pl.String, **_COMMIT})}
_OTHER = Message("other_record", "neither a new post nor a new repost")


def recognises(source: Source) -> bool:
    head = source.head if source.kind == "json" else ""
    return ('"did"' in head and '"time_us"' in head) or '"network.bsky.jetstream.' in head


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    # Most of the stream is likes and follows, which are not worth decoding.
    kinds = list(_ACTIONS)[: 3 if (reading.options.measure or "").lower() == "likes" else 2]
    for lines in (lines for source in sources for lines in source.lines()):
        text = lines[TEXT]
        wanted = text.str.contains(f'"({"|".join(kinds)}|deleted)"') | ~text.str.ends_with("}")
        reading.skip(_OTHER, lines[LINE].filter(~wanted))
        framed = text.str.contains('"network.bsky.jetstream.', literal=True)
        if (wanted & ~framed).any():
            records = decode(lines.filter(wanted & ~framed), _VERSION_1, reading.broken).unnest("commit")
            time = pl.col("time_us").cast(pl.Int64, strict=False).cast(INSTANT)
            yield _events(records.with_columns(time=time), kinds, reading)
        if (wanted & framed).any():
            records = decode(lines.filter(wanted & framed), _VERSION_2, reading.broken)
            yield _events(records.unnest("payload"), kinds, reading)


def _events(records: pl.DataFrame, kinds: list[str], reading: Reading) -> pl.DataFrame:
    address = pl.format("at://{}/{}/{}", "did", "collection", "rkey")
    is_post = pl.col("collection") == _POST
    # A deletion changes no count, since what was known at the time must stay as it was. Only the text goes.
    account = pl.when(pl.col("account").struct["status"] == "deleted").then("did")
    gone = account.when(is_post, pl.col("operation") == "delete").then(address)
    reading.deleted += records.select(gone).to_series().drop_nulls().to_list()
    new = ((records["operation"] == "create") & records["collection"].is_in(kinds)).fill_null(False)
    reading.skip(_OTHER, records[LINE].filter(~new))

    def author(link: str) -> pl.Expr:
        return pl.col(link).struct["uri"].str.strip_prefix("at://").str.splitn("/", 2).struct[0]

    rows = (
        records.filter(new)
        .unnest("record")
        .select(
            LINE,
            "time",
            author("subject").alias(POSTER),
            pl.when(is_post).then(pl.col("langs").list.join(",")).alias(POST_PREFIX + "language"),
            cascade=pl.when(is_post).then(address).otherwise(pl.col("subject").struct["uri"]),
            message="rkey",
            user="did",
            parent=pl.when(~is_post).then(pl.coalesce(author("via"), author("subject"))),
            action=pl.col("collection").replace(_ACTIONS),
            title=pl.when(is_post).then("text"),
            link=pl.when(is_post).then(pl.format("https://bsky.app/profile/{}/post/{}", "did", "rkey")),
        )
    )
    events = typed(rows, reading)
    return with_claimed(events, record_key_times(events["cascade"]))
