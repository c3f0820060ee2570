"""Responses of the X API v2: pages, stream events, or tweets that twarc has flattened."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.events import typed
from ripplecast.io.options import Reading
from ripplecast.io.records import TEXT, decode
from ripplecast.io.report import LINE
from ripplecast.io.sources import Source

TIMEZONE = "UTC"

_USER = pl.Struct({"id": pl.String, "public_metrics": pl.Struct({"followers_count": pl.String})})
_PLAIN: dict[str, Any] = {
    **dict.fromkeys(("id", "author_id", "created_at", "text", "type"), pl.String),
    "public_metrics": pl.Struct({"retweet_count": pl.String}),
    "author": _USER,
}
_TWEET = {**_PLAIN, "referenced_tweets": pl.List(pl.Struct(_PLAIN))}
_INCLUDES = pl.Struct({"users": pl.List(_USER), "tweets": pl.List(pl.Struct(_PLAIN))})
_FOLLOWERS = pl.col("author").struct.field("public_metrics").struct.field("followers_count")


def recognises(source: Source) -> bool:
    marks = ('"referenced_tweets"', '"edit_history_tweet_ids"', '"result_count"')
    head = source.head if source.kind == "json" else ""
    return any(mark in head for mark in marks) or all(key in head for key in ('"includes"', '"author_id"'))


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    originals, posted = [], []
    for source in sources:
        for lines in source.lines():
            tweets, included, users = _unpack(lines, reading)
            reference = pl.col("referenced_tweets").list.filter(pl.element().struct["type"] == "retweeted")
            tweets = tweets.with_columns(original=reference.list.first())
            embedded = tweets.select(LINE, "original").unnest("original").drop_nulls("created_at")
            tweets = tweets.with_columns(original=pl.col("original").struct["id"])
            # Included tweets also hold those that were only quoted or answered.
            included = pl.concat([included, embedded]).join(tweets.select(id="original"), on="id", how="semi")
            originals.append(_events(included.with_columns(original=pl.lit(None, pl.String)), users))
            events = typed(_events(tweets, users), reading, {"time": "created_at"})
            posted.append(events.filter(pl.col("action") == "post").select("cascade"))
            yield events
    if originals:
        # Every page includes the original anew, which is no fault of the log.
        posts = pl.concat(originals).join(pl.concat(posted), on="cascade", how="anti").drop_nulls("time")
        posts = posts.sort(
            pl.col("degree", "reported").cast(pl.Int64, strict=False), descending=True, nulls_last=True
        )
        yield typed(posts.unique("cascade", keep="first"), reading, {"time": "created_at"})


def _unpack(lines: pl.DataFrame, reading: Reading) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The tweets, included tweets and included users, each beside the LINE of its response."""
    is_page = lines[TEXT].str.contains(r'"data"\s*:\s*\[')
    is_event = ~is_page & lines[TEXT].str.contains(r'"data"\s*:\s*\{')
    tweet = pl.Struct(_TWEET)
    pages = decode(lines.filter(is_page), {"data": pl.List(tweet), "includes": _INCLUDES}, reading.broken)
    events = decode(lines.filter(is_event), {"data": tweet, "includes": _INCLUDES}, reading.broken)
    flat = decode(lines.filter(~is_page & ~is_event), _TWEET, reading.broken)
    data = pl.concat([pages.select(LINE, "data").explode("data"), events.select(LINE, "data")])
    includes = pl.concat([pages.drop("data"), events.drop("data")]).unnest("includes")
    return (
        pl.concat([data.unnest("data"), flat]).drop_nulls("id"),
        includes.select(LINE, "tweets").explode("tweets").unnest("tweets").drop_nulls("id"),
        includes.select(LINE, author="users")
        .explode("author")
        .select(LINE, author_id=pl.col("author").struct["id"], followers=_FOLLOWERS)
        .unique([LINE, "author_id"], keep="first"),
    )


def _events(tweets: pl.DataFrame, users: pl.DataFrame) -> pl.DataFrame:
    is_post = pl.col("original").is_null()
    return tweets.join(users, on=[LINE, "author_id"], how="left", maintain_order="left").select(
        LINE,
        cascade=pl.coalesce("original", "id"),
        time="created_at",
        user="author_id",
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
        degree=pl.coalesce("followers", _FOLLOWERS),
        title=pl.when(is_post).then("text"),
        reported=pl.col("public_metrics").struct["retweet_count"],
    )
