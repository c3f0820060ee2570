"""Bluesky's Jetstream, in both versions, and its feeds. Times are the server's, not the clients'."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.formats.records import TEXT, decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.message_ids import is_spread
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
_AUTHOR = pl.Struct({"did": pl.String})
_VIEW: dict[str, Any] = {
    **dict.fromkeys(("uri", "indexedAt", "repostCount"), pl.String),
    "author": _AUTHOR,
    "record": pl.Struct({"text": pl.String}),
}
_FEED_ITEM = {"post": pl.Struct(_VIEW), "reason": pl.Struct({"by": _AUTHOR, "indexedAt": pl.String})}
OTHER_RECORD = Message("other_record", "neither a new post nor a new repost")


def recognises(source: Source) -> bool:
    head = source.head if source.kind == "json" else ""
    return ('"did"' in head and '"time_us"' in head) or '"network.bsky.jetstream.' in head or _is_feed(source)


def _is_feed(source: Source) -> bool:
    """Whether the file holds the items of feeds, in which posts spread. Otherwise it holds their totals."""
    if source.kind != "json" or "#reasonRepost" not in source.head:
        return False
    items = decode(next(source.lines()), _FEED_ITEM, lambda _lines: None)
    spread = is_spread(items["post"].struct["uri"], items["reason"].struct["by"].struct["did"])
    return spread or source.reading.options.format == "bluesky"


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    # Most of the stream is likes and follows, which are not worth decoding.
    kinds = list(_ACTIONS)[: 3 if (reading.options.measure or "").lower() == "likes" else 2]
    for lines in (lines for source in sources if _is_feed(source) for lines in source.lines()):
        yield _feed(decode(lines, _FEED_ITEM, reading.broken), reading)
    for lines in (lines for source in sources if not _is_feed(source) for lines in source.lines()):
        text = lines[TEXT]
        wanted = text.str.contains(f'"({"|".join(kinds)}|deleted)"') | ~text.str.ends_with("}")
        reading.skip(OTHER_RECORD, lines[LINE].filter(~wanted))
        framed = text.str.contains('"network.bsky.jetstream.', literal=True)
        if (wanted & ~framed).any():
            records = decode(lines.filter(wanted & ~framed), _VERSION_1, reading.broken).unnest("commit")
            time = pl.col("time_us").cast(pl.Int64, strict=False).cast(INSTANT)
            yield _events(records.with_columns(time=time), kinds, reading)
        if (wanted & framed).any():
            records = decode(lines.filter(wanted & framed), _VERSION_2, reading.broken)
            yield _events(records.unnest("payload"), kinds, reading)


def _feed(items: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Each item is a post, and for a repost also says who made that, and when."""
    post, reason = pl.col("post").struct, pl.col("reason").struct
    rows = items.select(
        LINE,
        post["author"].struct["did"].alias(POSTER),
        cascade=post["uri"],
        time=pl.coalesce(reason["indexedAt"], post["indexedAt"]),
        user=pl.coalesce(reason["by"], post["author"]).struct["did"],
        action=pl.when(reason["by"].is_null()).then(pl.lit("post")).otherwise(pl.lit("share")),
        post_time=post["indexedAt"],
        title=post["record"].struct["text"],
        reported=post["repostCount"],
    )
    return typed(rows, reading)


def _events(records: pl.DataFrame, kinds: list[str], reading: Reading) -> pl.DataFrame:
    address = pl.format("at://{}/{}/{}", "did", "collection", "rkey")
    is_post = pl.col("collection") == _POST
    # A deletion changes no count, since what was known at the time must stay as it was. Only the text goes.
    account = pl.when(pl.col("account").struct["status"] == "deleted").then("did")
    gone = account.when(is_post, pl.col("operation") == "delete").then(address)
    reading.deleted += records.select(gone).to_series().drop_nulls().to_list()
    new = ((records["operation"] == "create") & records["collection"].is_in(kinds)).fill_null(False)
    reading.skip(OTHER_RECORD, records[LINE].filter(~new))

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
