"""Posts with their counters, as the platforms' APIs return them."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from ripplecast.io.formats.records import TEXT, flattened, parse, text_frame
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import BEIJING
from ripplecast.io.parsing.columns import is_among
from ripplecast.io.report import LINE
from ripplecast.io.totals.names import READ_TIMES, counter_named

Record = dict[str, Any]


@dataclass(frozen=True)
class Platform:
    mark: str
    """A field that each of its readings has."""
    fields: Mapping[str, str]
    """For each column, the path to its field. Of several, parted by spaces, the first that is there."""
    counts: str = "total"
    timezone: str = "UTC"


_WECHAT = {
    "cascade": "msgid",
    "title": "title",
    "link": "content_url url",
    "subscribers": "target_user",
    "shares": "share_count share_user",
    "views": "int_page_read_count read_user",
    "likes": "like_user",
    "comments": "comment_count",
    "saves": "add_to_fav_count collection_user",
    "wows": "zaikan_user",
}
PLATFORMS = (
    # getarticletotal and getarticletotaldetail: the totals up to each day since the day of publishing.
    Platform("stat_date", {**_WECHAT, "time": "stat_date", "post_time": "ref_date"}, timezone=BEIJING),
    # getarticlesummary: what each article gained on one day.
    Platform("int_page_read_count", {**_WECHAT, "time": "ref_date"}, "new", BEIJING),
    Platform(
        "public_metrics",
        {
            "cascade": "id",
            "post_time": "created_at",
            "title": "text",
            "publisher": "author.username author_id",
            "subscribers": "author.public_metrics.followers_count",
            "shares": "public_metrics.retweet_count public_metrics.repost_count",
            "views": "public_metrics.impression_count",
            "likes": "public_metrics.like_count",
            "comments": "public_metrics.reply_count",
            "quotes": "public_metrics.quote_count",
            "bookmarks": "public_metrics.bookmark_count",
        },
    ),
    Platform(
        "likeCount",
        {
            "cascade": "uri",
            "post_time": "record.createdAt indexedAt",
            "title": "record.text",
            "publisher": "author.handle",
            "shares": "repostCount",
            "likes": "likeCount",
            "comments": "replyCount",
            "quotes": "quoteCount",
            "bookmarks": "bookmarkCount",
        },
    ),
    Platform(
        "reblogs_count",
        {
            "cascade": "id",
            "post_time": "created_at",
            "title": "content",
            "link": "url",
            "publisher": "account.acct",
            "subscribers": "account.followers_count",
            "shares": "reblogs_count",
            "likes": "favourites_count",
            "comments": "replies_count",
            "quotes": "quotes_count",
        },
    ),
    # CrowdTangle: each post has a history of readings.
    Platform(
        "timestep",
        {
            "cascade": "platformId",
            "time": "date",
            "post_time": "post.date",
            "title": "message title",
            "publisher": "account.name",
            "shares": "actual.shareCount",
            "likes": "actual.likeCount actual.favoriteCount",
            "comments": "actual.commentCount",
        },
    ),
    # Wikimedia: what each article gained on one day.
    Platform("granularity", {"cascade": "article", "time": "timestamp", "views": "views"}, "new"),
    Platform(
        "statistics",
        {
            "cascade": "id",
            "post_time": "snippet.publishedAt",
            "title": "snippet.title",
            "publisher": "snippet.channelTitle",
            "category": "snippet.categoryId",
            "views": "statistics.viewCount",
            "likes": "statistics.likeCount",
            "comments": "statistics.commentCount",
        },
    ),
)
_MARKS = re.compile("|".join(f'"{platform.mark}"' for platform in PLATFORMS))
_WRAPPERS = ("data", "items", "posts", "feed", "post", "statuses", "list", "response", "result", "body")
_X_EPOCH = 1_288_834_974_657
_HISTORY = re.compile("(?i)history|snapshots|readings|samples|observations|stats|metrics|series|daily")
_DAYS = ("details", "detail_list", "history")


def platform_table(source: Source, *, despite_reposts: bool) -> tuple[Table, Platform] | None:
    """The readings in a file of API responses. One with reposts is by default a log of events."""
    if source.kind != "json" or not _MARKS.search(source.head):
        return None
    platform, rows, broken = None, [], []
    for batch in source.lines():
        for text, line in batch.select(TEXT, LINE).iter_rows():
            try:
                posts = list(_posts(json.loads(text.removesuffix(",")), {}))
            except (ValueError, RecursionError):
                broken.append(line)
                continue
            for post in posts:
                if _is_repost(post):
                    if not despite_reposts:
                        return None
                    post = post.get("reblog") or {}
                platform = platform or next((each for each in PLATFORMS if _fits(post, each)), None)
                if platform and platform.mark in post:
                    fields = {"time": "read_at", **platform.fields}
                    rows.append({name: _field(post, paths) for name, paths in fields.items()} | {LINE: line})
        if platform is None:
            return None
    if platform is None:
        return None
    frame = text_frame(rows)
    if platform.mark == "public_metrics":
        # Unless it is asked for, X leaves out the time of a post, which its id holds too.
        number = pl.col("cascade").cast(pl.Int64, strict=False)
        made = pl.when(number >= 2**45).then(pl.from_epoch(number // 2**22 + _X_EPOCH, "ms"))
        frame = frame.with_columns(pl.col("post_time").fill_null(made.dt.to_string("%FT%T%.3fZ")))
    if platform.mark == "granularity":
        # A day is written 2026030400, which would pass for an epoch time.
        frame = frame.with_columns(pl.col("time").str.head(8))
    if platform.mark == "reblogs_count":
        text = frame["title"].str.replace_all("</p>|<br ?/?>", " ").str.replace_all("<[^>]*>", "")
        frame = frame.with_columns(text.map_elements(html.unescape, pl.String))
    return _table(source, frame, broken), platform


def _table(source: Source, frame: pl.DataFrame, broken: list[int]) -> Table:
    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        on_broken(pl.Series(broken, dtype=pl.Int64))
        yield frame[LINE, *wanted]

    return Table(source.name, [column.name for column in frame.drop(LINE) if column.count()], batches)


def history_tables(source: Source) -> list[Table]:
    """The readings in JSON with a record for each post, which holds the list of them."""
    lists = (
        name
        for post in source.sample
        for name, items in post.items()
        if _HISTORY.search(name) and isinstance(items, list) and items and isinstance(items[0], dict)
        if any(map(counter_named, items[0]))
    )
    if not (history := next(lists, None)):
        return []
    rows, broken = [], []
    for text, line in chain.from_iterable(batch[TEXT, LINE].rows() for batch in source.lines()):
        broken += [line] if (post := parse(text)) is None else []
        own = flattened(post or {})
        for item in (flattened(each) for each in (post or {}).get(history) or () if isinstance(each, dict)):
            # Beside its history, a post's own counts are only the latest.
            facts = {
                f"post_{name}" if name in item else name: own[name] for name in own if not counter_named(name)
            }
            rows.append(facts | item | {LINE: line})
    return [_table(source, text_frame(rows), broken)]


def _posts(value: Any, outer: Record) -> Iterator[Record]:
    """The posts in a response, or an article's days. Each has the `read_at` of whatever wraps it."""
    if isinstance(value, list):
        for item in value:
            yield from _posts(item, outer)
    elif isinstance(value, dict):
        inner = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list | dict)]
        stamps = f"{READ_TIMES} time timestamp" if inner else READ_TIMES
        stamp = (cell for key, cell in {**value, **value.get("__twarc", {})}.items() if is_among(key, stamps))
        outer = outer | {"read_at": next(stamp, outer.get("read_at"))}
        if isinstance(included := value.get("includes"), dict):
            outer["users"] = {user.get("id"): user for user in included.get("users") or ()}
        if days := next((value[key] for key in _DAYS if isinstance(value.get(key), list)), None):
            yield from (value | day | {"post": value} for day in days if isinstance(day, dict))
        elif inner:
            yield from _posts(inner, outer)
        else:
            yield {"author": outer.get("users", {}).get(value.get("author_id"))} | value | outer


def _is_repost(post: Record) -> bool:
    references = post.get("referenced_tweets") or post.get("referenced_posts") or ()
    return bool(post.get("reblog") or {each.get("type") for each in references} & {"retweeted", "reposted"})


def _fits(post: Record, platform: Platform) -> bool:
    counters = " ".join(platform.fields.get(name, "") for name in ("shares", "views"))
    filled = _field(post, platform.fields["cascade"]) and _field(post, counters)
    return bool(filled) and platform.mark in post and post.get("granularity") != "monthly"


def _field(post: Record, paths: str) -> str | None:
    for path in paths.split():
        value: Any = post
        for step in path.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        if value is not None:
            return str(value)
    return None
