"""What the columns of a table of totals are called, in English and Chinese."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ripplecast.cascades import COUNTER_PREFIX, MEASURES, counter_column
from ripplecast.io.options import ReadOptions
from ripplecast.io.parsing.columns import (
    INCREASE,
    POST_PREFIX,
    counter_of,
    first_named,
    is_among,
    squash,
    words_of,
)
from ripplecast.io.parsing.partial import UNIT_WORDS

READ_TIMES = """read_at fetched_at fetch_time crawled_at crawl_time scraped_at scrape_time collected_at
    retrieved_at retrieved_on recorded_at observed_at checked_at polled_at measured_at captured_at snapshot_at
    snapshot_time snapshot_date snapshot as_of as_of_date stat_date stat_time metric_date report_date
    export_time last_modify_ts 统计时间 统计日期 采集时间 采集日期 抓取时间 爬取时间 记录时间
    快照时间 导出时间 数据时间 数据日期 数据截至"""
"""These can only be the time of a reading."""
AUTHORS = """publisher publisher_id official_account author author_id author_name account account_name
    username screen_name channel_title channel_name by 公众号 发布者 作者 账号 账号名称 up主 博主"""

POST_WORDS = "article post story video item 文章 帖子"
POST_DATES = "publish_date published_date post_date created_date upload_date 发布日期 发表日期"

UNNAMED = "count counts value total n 数量 次数 数值"
"""These count something, and do not say what."""

# Best first.
_NAMES = {
    "cascade": f"""cascade cascade_id article_id post_id video_id note_id aweme_id bvid tweet_id status_id
        story_id content_id item_id msgid message_id news_id page_id weibo_id mid id_str id uri id_link
        文章id 文章编号 作品id 视频id 笔记id 稿件id 内容id 帖子id 微博id bv号 {POST_WORDS}""",
    "time": f"""time {READ_TIMES} timestamp datetime time_stamp ts epoch unix_time time_utc read_time
        updated_at 时间 时间戳 日期时间 更新时间 阅读时间""",
    "date": "date day ref_date 日期",
    "post_time": f"""post_time posted_at publish_time published_at published video_publish_time
        posted pubdate upload_time uploaded_at created_at created_time
        create_time created created_utc 发布时间 发表时间 发文时间 首次发布时间 视频发布时间 推送时间
        群发时间 投稿时间 {POST_DATES} 创建时间""",
    "title": """title video_title headline article_title post_title post_text tweet_text text caption
        标题 文章标题 内容标题 视频标题 笔记标题 作品名称 作品标题 视频名称 稿件名称 稿件标题 视频描述
        图文标题 標題 题目 微博正文 微博内容 内容 正文""",
    "link": "permalink post_link url link content_url page_path 链接 文章链接 作品链接 内容url 网址",
    "category": "category 分类 类别 栏目 体裁",
    "length": "length word_count 字数",
    "publisher": AUTHORS,
    "subscribers": """subscribers subscriber_count followers followers_count target_user
        订阅数 粉丝数 送达人数""",
    "simulated": "simulated",
    INCREASE: INCREASE,
}
_YOUTUBE_IDS = "content video 内容 视频"
_KNOWN = {squash(name) for names in _NAMES.values() for name in names.split()}
_COUNTERS = {
    "shares": "share repost retweet reblog forward boost 转发 分享 分享转发 轉發",
    "views": "view read play pageview pv hit intpageread impression 阅读 播放 观看 浏览 瀏覽 閱讀 觀看 曝光",
    "likes": "like liked favorite favourite digg attitude reaction 点赞 赞 获赞 顶 喜欢 按讚",
    "comments": "comment reply replie descendant 评论 留言 回复 評論",
    "": """point score upvote save bookmark collect collected quote click coin danmaku dislike wow addtofav
        收藏 在看 推荐 弹幕 投币 硬币 点击""",
}
_WORDS = {word: (ours, rank) for ours, words in _COUNTERS.items() for rank, word in enumerate(words.split())}
_NEW = "new|daily|hourly|delta|gained|increase|新增|当日|今日|昨日|每日|增量"
_TOTAL = "total|cumulative|cum|lifetime|sofar|todate|总|累计"
_COUNTER = re.compile(
    rf"(?:{_NEW}|{_TOTAL}|data|public|metrics|statistics|stats?|insights|counts|numberof|noof|of|num|n|"
    r"video|post|视频|作品|笔记|文章|图文页?|添加的)*"
    rf"(?P<word>{'|'.join(sorted(_WORDS, key=len, reverse=True))})s?"
    rf"(?:{_NEW}|{_TOTAL}|counts?|cnt|num|added|summary|次数|次數|数量|量|数|數|次|条|(?P<people>人数?|users?))*"
)
_LAST_WORD = re.compile(r"(?<= )(view|play|read|share|like)s$|(阅读|播放|浏览|转发|点赞)[量数]$")
_DERIVED = re.compile(rf"\d|%|av(g|erage)|mean|max|per|expect|user|author|{_NEW}|均|作者|用户")
MULTIPLE = re.compile(r"[(（/]([万千kKwWM]|000s)[次人]?[)）]?\s*$")
"""The unit of a column such as 阅读量（万）."""
_UNITS = {unit: words.replace(" ", "|") for unit, words in UNIT_WORDS.items() if unit >= 1}
_AGE = re.compile(
    rf"(age|elapsed|time|relativetime|发布后|距发布)?(in)?({'|'.join(_UNITS.values())})"
    r"(数|since.*|after.*|elapsed|old|live|online|index)?"
)


class Counter(NamedTuple):
    """What a column's name says of its counter."""

    measure: str
    """One of MEASURES, or empty for a counter that keeps its own name."""
    kind: str | None
    """total or new, if the name says."""
    rank: tuple[bool, bool, int]
    """Of several columns for one measure, that with the lowest is taken."""


@lru_cache(maxsize=4096)
def counter_named(column: str) -> Counter | None:
    if column.startswith(COUNTER_PREFIX):
        return Counter("", None, (False, False, 0))
    name = squash(MULTIPLE.sub("", column))
    if column.startswith(POST_PREFIX) or "%" in column or not (found := _COUNTER.fullmatch(name)):
        return None
    measure, rank = _WORDS[found["word"]]
    kind = "new" if re.search(_NEW, name) else "total" if re.search(_TOTAL, name) else None
    return Counter(measure, kind, (kind == "new", bool(found["people"]), rank))


def is_known(column: str) -> bool:
    """Whether a header cell is a name that tables of totals use."""
    return counter_named(column) is not None or squash(column) in _KNOWN


def is_age(column: str) -> bool:
    """Whether this names a column of ages, as `hours_since_post` does."""
    return is_among(column, "age t elapsed relative_time delay") or bool(_AGE.fullmatch(squash(column)))


def age_in(text: str) -> tuple[int, float, str] | None:
    """The number, the unit in seconds and the rest of a name such as `views_day_3`, `6h` or `第3天`."""
    for unit, words in _UNITS.items():
        spelled = rf"(?<![a-z])(?:{words})[ _]?(\d+)|第?(\d+)[ _]?(?:{words})(?![a-z])"
        if unit > 1 and (found := re.search(spelled, text, re.IGNORECASE)):
            return int(found[1] or found[2]), unit, text.replace(found[0], "")
    return None


def match(available: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The table's column for each of ours, as {ours: theirs}. Counters are under their typed names."""
    chosen = options.columns or {}
    own = [name for name in available if not name.startswith(COUNTER_PREFIX)]
    wanted = {
        ours: theirs for ours, theirs in chosen.items() if theirs and (ours in _NAMES or ours in MEASURES)
    }
    matched = {ours: name for ours, theirs in wanted.items() if (name := first_named(own, squash(theirs)))}
    usual = dict(_NAMES)
    if is_youtube(available):
        # There "Content" is the id, and "Subscribers" are those that a video won.
        usual |= {"cascade": _YOUTUBE_IDS, "subscribers": ""}
    for ours, names in usual.items():
        free = [name for name in own if name not in matched.values()]
        if ours not in matched and chosen.get(ours) != "" and (found := first_named(free, names)):
            matched[ours] = found
    spare = [name for name in available if name not in matched.values()]
    # Beside a date, only an hour adds to it.
    ages = [name for name in spare if (is_among(name, "hour 小时") if "date" in matched else is_age(name))]
    if "time" not in matched and (ages or "date" in matched):
        matched["time"] = ages[0] if ages else matched.pop("date")
    if "cascade" not in matched and "link" in matched and not {"title", "post_time"} <= set(matched):
        matched["cascade"] = matched["link"]
    matched = _with_counters(matched, spare, options)
    free = [name for name in own if name not in matched.values()]
    kept = {POST_PREFIX + name: found for name in options.keep if (found := first_named(free, squash(name)))}
    # Where the post is an object within each record, its fields are columns like any other.
    facts = [name for name in available if name.startswith(POST_PREFIX) and "post.id" not in available]
    return matched | kept | {name: name for name in facts}


def _with_counters(matched: dict[str, str], spare: Sequence[str], options: ReadOptions) -> dict[str, str]:
    asked = [name for name in spare if options.measure and squash(name) == squash(options.measure)]
    known = {name: counter for name in spare if (counter := counter_named(name))}
    for name in dict.fromkeys([*asked, *sorted(known, key=lambda name: known[name].rank)]):
        measure = known[name].measure if name in known else ""
        if (options.columns or {}).get(measure) == "" or name in matched.values():
            continue
        if measure and measure not in matched:
            matched[measure] = name
        elif name in asked or not measure or known[name].kind != "new":
            matched.setdefault(counter_column(name.removeprefix(COUNTER_PREFIX)), name)
    # Failing a known name, one may say whose counts they are, as "YouTube views" and 公众号阅读量 do.
    free = [name for name in spare if name not in matched.values() and not _DERIVED.search(name.lower())]
    ends = [(name, found[0]) for name in free if (found := _LAST_WORD.search(words_of(name)))]
    if not counters_in(matched) and len(ends) == 1:
        matched[_WORDS[ends[0][1].rstrip("s量数")][0]] = ends[0][0]
    if not counters_in(matched) and (unnamed := [name for name in spare if is_among(name, UNNAMED)]):
        matched[counter_column(options.measure or "shares")] = unnamed[0]
    return matched


def counters_in(matched: Mapping[str, str]) -> list[str]:
    return [ours for ours in matched if counter_of(ours)]


def key_in(matched: Mapping[str, str]) -> str:
    """The column that tells the post, or an empty string."""
    return matched.get("cascade") or matched.get("title", "")


def is_youtube(columns: Sequence[str]) -> bool:
    """Whether these are the columns of an export from YouTube Studio."""
    return all(first_named(columns, names) for names in ("video_publish_time 视频发布时间", _YOUTUBE_IDS))


def is_in_beijing_time(columns: Sequence[str]) -> bool:
    """Whether these columns come from WeChat, its Channels, Douyin, Xiaohongshu or Bilibili."""
    marks = """总阅读次数 总阅读人数 送达人数 int_page_read_count msgid 视频描述 作品名称 笔记标题
        游客播放占比 投币量"""
    return any(is_among(name, marks) for name in columns)
