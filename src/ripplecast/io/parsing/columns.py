"""Match a file's column names to the event table's."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ripplecast.cascades import COUNTER_PREFIX, LABELS, MEASURES

EVENT_COLUMNS = ("cascade", "time", "user", "parent", "action", "degree", *LABELS)
POST_COLUMNS = (
    "title", "link", "category", "length", "publisher", "subscribers", "post_time", "reported",
    "simulated", "post_added", "inferred",
)  # fmt: skip
POST_PREFIX = "post."
"""Marks any further column of an event table as a fact about the post."""
POSTER = "poster"
"""A layout's column for the user to give a post whose own row is missing."""
INCREASE = "increase"
"""Marks a reading whose counters are increases since the one before, and not running totals."""
LINK_COLUMNS = ("message", "parent_message", "name", "parent_name", "tracked")
"""A row's own id and screen name, its parent's, and whether its user's views show its parent."""

MESSAGE_NAMES = """id_str idstr comment_id tweet_id status_id message_id msg_id mid weibo_id 微博id 评论id
    post_id content_id id _id event_id share_id node_id uri"""
ORIGINAL_NAMES = """root_id root_mid original_id original_post_id original_tweet_id retweeted_id
    retweeted_status_id source_tweet_id 原微博id 原帖id"""
IS_SHARE_NAMES = "is_retweet is_repost is_share is_reshare is_reblog is_rt is_forward 是否转发"
IS_POST_NAMES = "is_original is_post is_root is_source 是否原创"
STATES_ACTION = frozenset(("action", "is_share", "is_post", "shared"))
"""Our names for the columns that tell which rows are shares."""
NO_ID = ("0", "-1", "NA", "nan", "NaN", "None", "null", "\\N", "false", "False", "-", "无")
"""What stands for the original or the parent of a row that has none."""
TRACKED = re.compile("(?i)event|behavio|事件|行为")
"""In the name of a tracker's column of actions, which holds many that are about no post."""
VIEW_TIME_NAMES = "read_time view_time 阅读时间 浏览时间"
VAGUE_PARENT_NAMES = "parent_id referrer via from source 来源"
"""These may as well hold an app, a site or a message."""
_AGE_NAMES = "relative_time relative_time_second seconds delay elapsed"

# Objects that only wrap a record's fields, as in "properties.time" and "user_results.result.legacy.name".
_WRAPPERS = re.compile(
    r"(^|(?<=\.))(data|payload|_source|value|mblog|node|(event_)?properties|legacy|core|result)\.|_results?(?=\.)"
    r"|\.\$(oid|date|numberLong)\b"
)
_REMARKS = re.compile(
    r"(?i)[(（\[].*[)）\]]\s*$|[_ ](in[_ ])?(ms|s|secs?|seconds|mins?|minutes|h|hours|days)$"
)
# Best first. Case, spaces and punctuation do not count.
_NAMES = {
    "cascade": f"""cascade cascade_id {ORIGINAL_NAMES} article_id post_id page_id story_id content_id
        item_id message_id msg_id news_id video_id tweet_id weibo_id mid article post story item
        级联 级联id 文章id 帖子id 内容id 消息id 微博id 文章 帖子""",
    "time": f"""time event_time event_timestamp
        share_time shared_at repost_time retweet_time forward_time read_time view_time
        retweeted_at reposted_at forwarded_at timestamp_share 完整日期 created_utc timestamp_utc
        timestamp datetime created_at created_time create_time created time_stamp ts epoch unix_time time_ms
        timestamp_ms time_utc {_AGE_NAMES} t
        时间 转发时间 分享时间 阅读时间 浏览时间 事件时间 操作时间 时间戳 创建时间 日期时间""",
    "date": "date day 日期",
    "user": """user user_id uid to_uid to_user to_user_id sharer sharer_id shared_by retweeted_by
        reposted_by user_id_str account_id retweeter retweeter_id reposter
        actor actor_id viewer viewer_id reader openid author_id author_channel_id username
        user_screen_name author_name author_display_name handle screen_name blog_name nickname account
        child target to dst receiver receiver_id recipient recipient_id vertex_1 author by
        用户 用户id 转发者 转发者id 转发人 转发用户 分享者 分享人 分享用户 读者
        用户名 用户昵称 昵称""",
    "parent": f"""parent parent_user parent_user_id parent_uid from_uid from_user from_user_id source_user
        source_user_id shared_from referrer_id sender sender_id
        来源用户 来源用户id 上级用户 上级用户id 上级 上游用户
        父节点 父用户 转发自 转发来源 {VAGUE_PARENT_NAMES}""",
    "action": """action action_type event_name event_type event behavior behaviour activity type kind
        行为 行为类型 动作 操作 操作类型 事件类型 事件 类型""",
    "degree": """degree followers followers_count follower_count number_of_followers num_followers n_followers
        user_followers user_followers_count author_followers_count account_followers_count magnitude
        fans fans_count friends friends_count friend_count num_friends
        粉丝数 粉丝 粉丝数量 粉丝量 好友数 好友 好友数量 度数""",
    "channel": "channel to_type share_channel share_type scene 渠道 分享渠道 转发渠道 分享到 场景",
    "parent_channel": "parent_channel from_type from_channel source_channel 来源渠道",
    "gender": "gender sex 性别",
    "age": "age user_age 年龄",
    "region": "region province location ip_location 地区 省份 地域 ip属地",
    "title": """title headline article_title post_title 标题 文章标题 微博标题 帖子标题 视频标题
        微博内容 微博正文 帖子内容 内容 正文""",
    "link": "link url permalink 链接 文章链接 网址",
    "category": "category 分类 类别 栏目",
    "length": "length word_count 字数 长度",
    "publisher": "publisher publisher_id official_account 公众号 发布者",
    "subscribers": "subscribers subscriber_count 订阅数 关注人数",
    "post_time": "post_time posted_at publish_time published_at published 发布时间 发表时间 发文时间",
    "reported": """reported reported_count reposts_count retweet_count reblogs_count repost_count share_count
         转发数 转发量 分享数""",
    "simulated": "simulated",
    "post_added": "post_added",
    "inferred": "inferred",
}
# In a side table, a few plain words can mean only one thing.
_SIDE_NAMES = {
    "user": {"user": "id", **dict.fromkeys(("degree", "gender", "age", "region"), "")},
    "cascade": {
        "cascade": "id",
        **dict.fromkeys(POST_COLUMNS, ""),
        "title": "text body",
        "publisher": "author author_id 作者",
        "post_time": "time created_at created_utc create_time timestamp date 时间",
    },
}


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """A name without its case, width, spaces and punctuation. 编号 is Chinese for id."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()).replace("编号", "id")


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """A name in lower case, with a space between its words."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def unwrapped(name: str) -> str:
    return _WRAPPERS.sub("", name)


def first_named(available: Iterable[str], names: str) -> str | None:
    """The column that has the first of these names, which are parted by spaces."""
    found = _by_spelling(tuple(available))
    return next((found[name] for name in map(squash, names.split()) if name in found), None)


@lru_cache(maxsize=256)
def _by_spelling(available: tuple[str, ...]) -> dict[str, str]:
    """The columns by name, also without a remark, as in "time (UTC)", or a wrapper, as in "data.id"."""
    names = [name for name in reversed(available) if name == "post.id" or not name.startswith(POST_PREFIX)]
    plain = {squash(_REMARKS.sub("", unwrapped(name[:200]))): name for name in names}
    return plain | {squash(name): name for name in names}


def counter_of(column: str) -> str | None:
    """The counter that a column of typed rows holds, if any."""
    if column.startswith(COUNTER_PREFIX):
        return column.removeprefix(COUNTER_PREFIX)
    return column if column in MEASURES else None


def is_among(name: str, names: str) -> bool:
    """Whether a column's name is one of these, which are parted by spaces."""
    return squash(name) in map(squash, names.split())


def has_names(available: Iterable[str], names: Iterable[str]) -> bool:
    return set(map(squash, names)) <= set(map(squash, available))


def _spellings(extra: Mapping[str, str]) -> dict[str, list[str]]:
    return {ours: [squash(name) for name in f"{_NAMES[ours]} {more}".split()] for ours, more in extra.items()}


_SPELLINGS = {None: _spellings(dict.fromkeys(_NAMES, ""))} | {
    key: _spellings(names) for key, names in _SIDE_NAMES.items()
}


def match_columns(
    available: Sequence[str], chosen: Mapping[str, str] | None = None, *, key: str | None = None
) -> dict[str, str]:
    """Our name for each of the `available` columns that has one, as {ours: theirs}.

    `chosen` overrides the usual names, and an empty choice leaves a column out. `key` is "user" or
    "cascade" for a side table.
    """
    chosen = {ours: theirs for ours, theirs in (chosen or {}).items() if ":" not in ours}
    spellings = _SPELLINGS[key]
    plain = _by_spelling(tuple(available))
    matched = {}
    for ours, theirs in chosen.items():
        found = theirs if theirs in available else plain.get(squash(theirs))
        if theirs and found and (ours in spellings or key is None):
            matched[ours] = found
    for ours, names in spellings.items():
        if ours not in matched and chosen.get(ours) != "":
            candidates = [ours] if ours in available else [plain[name] for name in names if name in plain]
            if free := [name for name in candidates if name not in matched.values()]:
                matched[ours] = free[0]
    if key is None:
        if "time" not in matched and "time" not in chosen:
            # Crawlers give each repost's own time under the name of a post's time.
            for other in ("date", "post_time"):
                if other in matched and other not in chosen:
                    matched["time"] = matched.pop(other)
                    break
        # Where the post is an object within each record, its fields are columns like any other.
        if matched.get("cascade") != "post.id":
            matched |= {name: name for name in available if name.startswith(POST_PREFIX)}
        if "action" in matched:
            # For the rows whose action is "reading".
            matched |= {name: name for name in available if counter_of(name) or name == INCREASE}
    return matched


def synonyms(available: Sequence[str]) -> dict[str, list[str]]:
    """For each of our names, the columns that could be it: the match, and then its other spellings."""
    matched = match_columns(available)
    # These names also imply an action or a unit, or are too vague to stand in for another.
    distinct = f"{VIEW_TIME_NAMES} {VAGUE_PARENT_NAMES} {_AGE_NAMES}"
    spare = [name for name in available if name not in matched.values() and not is_among(name, distinct)]
    return {
        ours: [theirs]
        + [name for name in spare if squash(name) in spellings and not is_among(theirs, distinct)]
        for ours, spellings in _SPELLINGS[None].items()
        if (theirs := matched.get(ours))
    }
