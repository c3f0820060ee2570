"""Crawls by WeiboSpider, where a repost's parent is the first `//@name:` in its text."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.assembly.events import typed
from ripplecast.io.formats.records import decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.parsing.numbers import as_counts
from ripplecast.io.report import LINE

TIMEZONE = BEIJING

_FIELDS = {
    **dict.fromkeys(("_id", "created_at", "content", "is_retweet", "retweet_id", "reposts_count"), pl.String),
    **dict.fromkeys(("url", "ip_location", "nick_name", "followers_count", "gender"), pl.String),
    "user": pl.Struct(dict.fromkeys(("_id", "nick_name", "followers_count"), pl.String)),
}
_CHAIN = r"//\s?@([^:：\s/@]+)\s?[:：]"
_NAME, _NAMED = "post.name", "post.named"


def recognises(source: Source) -> bool:
    return (
        source.kind == "json"
        and all(key in source.head for key in ('"_id"', '"nick_name"'))
        and ('"comment_user"' not in source.head)
    )


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    parts, profiles = [], []
    is_profile = pl.col("nick_name").is_not_null()
    for source in sources:
        for lines in source.lines():
            records = decode(lines, _FIELDS, reading.broken)
            profiles.append(records.filter(is_profile).select("_id", "followers_count", "gender"))
            parts.append(typed(_events(records.filter(~is_profile)), reading, {"time": "created_at"}))
    if parts:
        ids, followers, gender = pl.concat(profiles)
        users = {
            "user": values.as_ids(ids),
            "degree": as_counts(followers).cast(pl.Float32),
            "gender": values.as_labels(gender, values.GENDER_WORDS),
        }
        reading.users.append(pl.DataFrame(users))
        yield _link(pl.concat(parts))


def _events(records: pl.DataFrame) -> pl.DataFrame:
    user = pl.col("user").struct
    is_post = pl.col("retweet_id").is_null() & pl.col("is_retweet").ne_missing("true")
    return records.select(
        LINE,
        user.field("nick_name").alias(_NAME),
        pl.col("content").str.extract(_CHAIN).alias(_NAMED),
        cascade=pl.when(is_post).then("_id").otherwise("retweet_id"),
        time="created_at",
        user=user.field("_id"),
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
        degree=user.field("followers_count"),
        region=pl.col("ip_location").str.strip_prefix("发布于").str.strip_prefix("来自"),
        title=pl.when(is_post).then("content"),
        link=pl.when(is_post).then("url"),
        reported=pl.when(is_post).then("reposts_count"),
    )


def _link(events: pl.DataFrame) -> pl.DataFrame:
    """Names become ids within each cascade. A name that the crawl lacks stays, as an unknown parent."""
    is_post = pl.col("action") == "post"
    owners = (
        events.select("cascade", "time", pl.col(_NAME).alias(_NAMED), owner="user")
        .join(events, on=["cascade", _NAMED], how="semi")
        .sort("time", "owner")
        .unique(["cascade", _NAMED], keep="first")
        .drop("time")
    )
    posters = events.filter(is_post).group_by("cascade").agg(poster=pl.col("user").min())
    poster = pl.col("poster").fill_null("poster of " + pl.col("cascade"))
    return (
        events.join(owners, on=["cascade", _NAMED], how="left", maintain_order="left")
        .join(posters, on="cascade", how="left", maintain_order="left")
        .with_columns(
            pl.when(pl.col("poster").is_null()).then(poster).alias(POSTER),
            parent=pl.when(~is_post).then(pl.coalesce("owner", "@" + pl.col(_NAMED), poster)),
        )
        .drop(_NAME, _NAMED, "owner", "poster")
    )
