"""Responses of the X API v2: pages, stream events, or tweets that twarc has flattened."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.assembly.events import typed
from ripplecast.io.formats.records import TEXT, decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_USER = pl.Struct({"id": pl.String, "public_metrics": pl.Struct({"followers_count": pl.String})})
_PLAIN: dict[str, Any] = {
    **dict.fromkeys(("id", "author_id", "created_at", "text"), pl.String),
    "public_metrics": pl.Struct({"retweet_count": pl.String}),
}
_TWEET = pl.Struct({**_PLAIN, "referenced_tweets": pl.List(pl.Struct({"id": pl.String, "type": pl.String}))})
_INCLUDES = pl.Struct({"users": pl.List(_USER), "tweets": pl.List(pl.Struct(_PLAIN))})
_FLAT = {
    **_PLAIN,
    "author": _USER,
    "referenced_tweets": pl.List(pl.Struct({**_PLAIN, "author": _USER, "type": pl.String})),
}
_FOLLOWERS = pl.col("author").struct["public_metrics"].struct["followers_count"].alias("degree")
_KIND = pl.element().struct["type"].str.strip_chars().str.to_lowercase()
_RETWEETED = pl.col("referenced_tweets").list.filter(_KIND == "retweeted").list.first()
_NAMES = {"time": "created_at"}


def recognises(source: Source) -> bool:
    marks = ('"referenced_tweets"', '"edit_history_tweet_ids"', '"result_count"')
    head = source.head if source.kind == "json" else ""
    return any(mark in head for mark in marks) or all(key in head for key in ('"includes"', '"author_id"'))


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    originals, posted = [], []
    for source in sources:
        for lines in source.lines():
            for rows, included in _unpack(lines, reading):
                # Included tweets also hold those that were only quoted or answered.
                originals.append(included.drop_nulls("time").join(rows, on="cascade", how="semi"))
                events = typed(rows, reading, _NAMES)
                posted.append(events.filter(pl.col("action") == "post").select("cascade"))
                yield events
    if originals:
        # Every page includes the original anew, which is no fault of the log.
        posts = pl.concat(originals).join(pl.concat(posted), on="cascade", how="anti")
        counts = pl.col("degree", "reported").cast(pl.Int64, strict=False)
        posts = posts.sort(counts, descending=True, nulls_last=True).unique("cascade", keep="first")
        yield typed(posts, reading, _NAMES)


def _unpack(lines: pl.DataFrame, reading: Reading) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """For each form of response: its tweets as events, and the tweets that it includes as posts."""
    opening = lines[TEXT].str.extract(r'"data"\s*:\s*([\[{])')
    for mark, data in (("[", pl.List(_TWEET)), ("{", _TWEET)):
        if (opening == mark).any():
            pages = decode(
                lines.filter(opening == mark), {"data": data, "includes": _INCLUDES}, reading.broken
            )
            yield _responses(pages.unnest("includes"))
    if opening.has_nulls():
        tweets = decode(lines.filter(opening.is_null()), _FLAT, reading.broken).drop_nulls("id")
        embedded = tweets.select(LINE, _RETWEETED).unnest("referenced_tweets")
        yield _events(tweets.with_columns(_FOLLOWERS)), _events(embedded.with_columns(_FOLLOWERS))


def _responses(pages: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    users = (
        pages.select(LINE, author="users")
        .explode("author")
        .select(LINE, _FOLLOWERS, author_id=pl.col("author").struct["id"])
        .unique([LINE, "author_id"], keep="first")
    )

    def events(column: str) -> pl.DataFrame:
        tweets = pages.select(LINE, column)
        tweets = tweets.explode(column) if tweets[column].dtype == pl.List else tweets
        tweets = tweets.unnest(column).drop_nulls("id")
        return _events(tweets.join(users, on=[LINE, "author_id"], how="left", maintain_order="left"))

    return events("data"), events("tweets")


def _events(tweets: pl.DataFrame) -> pl.DataFrame:
    original = _RETWEETED.struct["id"] if "referenced_tweets" in tweets.columns else pl.lit(None, pl.String)
    is_post = pl.col("original").is_null()
    return tweets.with_columns(original=original).select(
        LINE,
        "degree",
        cascade=pl.coalesce("original", "id"),
        time="created_at",
        user="author_id",
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
        title=pl.when(is_post).then("text"),
        reported=pl.col("public_metrics").struct["retweet_count"],
    )
