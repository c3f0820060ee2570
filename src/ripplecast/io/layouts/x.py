"""Responses of the X API v2, with its old or new field names: pages, stream events, or flattened posts."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.formats.records import TEXT, decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.messages import as_events
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_NEW_NAMES = ['"referenced_posts"', '"posts"', '"repost_count"']
_OLD_NAMES = ['"referenced_tweets"', '"tweets"', '"retweet_count"']
_MARKS = re.compile('"(referenced_(tweets|posts)|edit_history_(tweet|post)_ids|result_count)"')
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
_FOLLOWERS = pl.col("author").struct["public_metrics"].struct["followers_count"]
_COUNT = pl.col("public_metrics").struct["retweet_count"]
_OWN: dict[str, Any] = {
    "message": "id",
    "time": "created_at",
    "user": "author_id",
    "title": "text",
    "reported": _COUNT,
}
_ORIGINAL: dict[str, Any] = {
    "post_time": "created_at",
    POSTER: "author_id",
    "original_title": "text",
    "original_reported": _COUNT,
}
_NAMES = {"time": "created_at", "post_time": "created_at", "cascade": "referenced_tweets", "message": "id"}


def recognises(source: Source) -> bool:
    head = source.head if source.kind == "json" else ""
    marked = _MARKS.search(head) or all(key in head for key in ('"includes"', '"author_id"'))
    # The same API lists users, and lists.
    of_posts = re.search(r'"(text|author_id|referenced_\w+)"', head) or '"data"' not in head
    return bool(marked and of_posts)


def holds_reposts(source: Source) -> bool:
    return recognises(source) and bool(
        re.search(r'"type"\s*:\s*"(re(tweet|post)ed|[ｒＲ]|\\uff)', source.head)
    )


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    for lines in (lines for source in sources for lines in source.lines()):
        if lines[TEXT].str.contains('_posts"|post_count"').any():
            lines = lines.with_columns(pl.col(TEXT).str.replace_many(_NEW_NAMES, _OLD_NAMES))
        opening = lines[TEXT].str.extract(r'"data"\s*:\s*([\[{])')
        for mark, data in (("[", pl.List(_TWEET)), ("{", _TWEET)):
            if (opening == mark).any():
                pages = decode(
                    lines.filter(opening == mark), {"data": data, "includes": _INCLUDES}, reading.broken
                )
                yield as_events(_responses(pages.unnest("includes")), _NAMES, reading, of_x=True)
        if opening.has_nulls():
            tweets = decode(lines.filter(opening.is_null()), _FLAT, reading.broken).drop_nulls("id")
            originals = tweets.select(_retweeted(tweets)).unnest("referenced_tweets")
            rows = tweets.select(LINE, **_OWN, degree=_FOLLOWERS)
            rows = rows.hstack(originals.select(**_ORIGINAL, cascade="id", subscribers=_FOLLOWERS))
            yield as_events(rows, _NAMES, reading, of_x=True)


def _retweeted(tweets: pl.DataFrame) -> pl.Expr:
    """The reference of each retweet to its original, however its type is spelled."""
    kinds = tweets["referenced_tweets"].explode().struct["type"].unique()
    kinds = kinds.filter(kinds.str.normalize("NFKC").str.contains("(?i)re(tweet|post)ed"))
    is_retweet = pl.element().struct["type"].is_in(kinds.to_list())
    return pl.col("referenced_tweets").list.filter(is_retweet).list.first()


def _responses(pages: pl.DataFrame) -> pl.DataFrame:
    """A row for each post, with what its page includes of its author and its original."""
    users = (
        pages.select(LINE, author="users")
        .explode("author")
        .select(LINE, followers=_FOLLOWERS, author_id=pl.col("author").struct["id"])
        .unique([LINE, "author_id"], keep="first")
    )

    def posts(column: str) -> pl.DataFrame:
        tweets = pages.select(LINE, column)
        tweets = tweets.explode(column) if tweets[column].dtype == pl.List else tweets
        return (
            tweets.unnest(column)
            .drop_nulls("id")
            .join(users, on=[LINE, "author_id"], how="left", maintain_order="left")
        )

    tweets = posts("data")
    rows = tweets.select(LINE, **_OWN, degree="followers", cascade=_retweeted(tweets).struct["id"])
    if not pages["tweets"].count():
        return rows
    originals = posts("tweets").select(LINE, **_ORIGINAL, cascade="id", subscribers="followers")
    return rows.join(
        originals.unique([LINE, "cascade"]), on=[LINE, "cascade"], how="left", maintain_order="left"
    )
