"""Weibo's crawlers and API: messages, where a repost's parent is the first `//@name:` in its text."""

import re
from collections.abc import Iterator

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.records import json_table
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts import messages
from ripplecast.io.layouts.message_columns import match
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing.columns import first_named
from ripplecast.io.parsing.events import fixed_columns, side_of

TIMEZONE = BEIJING

_SPIDER = {
    **{"message": "_id", "time": "created_at", "cascade": "retweet_id", "is_share": "is_retweet"},
    **{"user": "user._id", "name": "user.nick_name", "degree": "user.followers_count"},
    **{"region": "ip_location", "title": "content", "link": "url", "reported": "reposts_count"},
}
_PROFILES = {"nick_name": "", "fan_info": "fan_info.", "follower_info": "follower_info."}
_MARKS = "bid mblogid attitudes_count 微博id 源微博id 原微博id 微博正文 微博内容"
_SCREEN_NAMES = "user.screen_name user.nick_name screen_name nick_name user_name 用户昵称 昵称 用户名"


def recognises(source: Source) -> bool:
    return _by_spider(source) or (
        (source.kind != "json" or "attitudes_count" in source.head or '"bid"' in source.head)
        and any(
            first_named(table.columns, _MARKS) and match(table, source.reading) for table in source.tables
        )
    )


def holds_reposts(source: Source) -> bool:
    """WeiboSpider's posts are part of a log of events even where their reposts are in another file."""
    return _by_spider(source)


def _by_spider(source: Source) -> bool:
    head = source.head if source.kind == "json" else ""
    return '"_id"' in head and ('"nick_name"' in head or '"mblogid"' in head) and '"comment_user"' not in head


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    spidered = {source: set().union(*source.sample) for source in sources if _by_spider(source)}
    crawled = [
        _crawl(file, fields) for file, fields in spidered.items() if {"content", "retweet_id"} & fields
    ]
    for batch, names in fixed_columns(crawled, _SPIDER, {}, reading):
        # The user spider's profiles have neither a text nor an author.
        batch = batch.filter(pl.any_horizontal(pl.col("title", "user", "cascade").is_not_null()))
        region = pl.col("region").str.strip_prefix("发布于").str.strip_prefix("来自")
        yield messages.as_events(batch.with_columns(region), names, reading)
    for source, fields in spidered.items():
        reading.users += [
            _profiles(source, prefix, reading) for name, prefix in _PROFILES.items() if name in fields
        ]
    if tables := [table for source in sources if source not in spidered for table in source.tables]:
        yield from messages.events_in(tables, reading, _SCREEN_NAMES)


def _crawl(source: Source, fields: set[str]) -> Table:
    reposts = source.path.name.startswith("repost") or re.search('"转发微博"|//@', source.head)
    if reposts and not {"retweet_id", "is_retweet"} & fields:
        raise RipplecastError(
            "weibo_names_no_original",
            '{name} holds reposts, but no "retweet_id" names their original, as WeiboSpider wrote none '
            "before 2024. Crawl them again with a newer version, or add that field.",
            name=source.name,
        )
    return json_table(source.text, source.name, source.origin, _SPIDER.values())


def _profiles(source: Source, prefix: str, reading: Reading) -> pl.DataFrame:
    names = {"user": f"{prefix}_id", "degree": f"{prefix}followers_count", "gender": f"{prefix}gender"}
    table = json_table(source.text, source.name, source.origin, names.values())
    return side_of(table, "user", reading, names)
