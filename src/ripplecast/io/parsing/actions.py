"""What was done, from the words that platforms and trackers have for it, or from a flag or a parent."""

import re
import unicodedata

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import ACTION
from ripplecast.io.parsing.columns import NO_ID, words_of
from ripplecast.io.parsing.values import as_text

_WORDS = {
    "post": """posts posted publish published original origin root tweet tweets create created
        发布 发表 原创 发帖 发文 原帖""",
    "share": """shares shared reshare reshared repost reposts reposted retweet retweets retweeted rt
        forward forwarded reblog reblogs boost announce recast renote
        quote quoted 转发 分享 转载 转推 轉發""",
    "view": """views viewed read reads reading open opened click clicked visit pageview pv
        阅读 浏览 查看 点击 打开 閱讀""",
    "like": "likes liked favorite favorited favourite favourited fav upvote upvoted 点赞 赞 喜欢 點讚",
    "comment": "comments commented reply replies replied 评论 留言 回复 評論",
}
_ACTIONS = {word: action for action, words in _WORDS.items() for word in (action, *words.split())}
# These say nothing of the action. Any other word may reverse it, as in "Share Cancelled".
_NEUTRAL = """article story video content page item product link news note message social button to
    complete completed success"""
_NEUTRAL_IN_CHINESE = "文章|内容|视频|帖子|页面|成功"
_NO_PARENT = (*NO_ID, "none", "root", "direct", "self", "unknown")


def action_of(label: str) -> str | None:
    """The action in a word, or in a tracker's name for an event, such as "Article Shared"."""
    label = re.sub(_NEUTRAL_IN_CHINESE, "", unicodedata.normalize("NFKC", label))
    words = [word for word in words_of(label).split() if word not in _NEUTRAL.split()]
    if words in (["share", "click"], ["share", "clicked"]):
        return "share"
    actions = {_ACTIONS.get(word) for word in words}
    # Beside another word, "post" and "created" say no more than "article" does.
    actions = actions - {"post"} or actions
    return actions.pop() if len(actions) == 1 else None


def as_actions(labels: pl.Series) -> pl.Series:
    """The action of each event, or null. Without counters, a "reading" is a view."""
    text = labels if labels.dtype == pl.String else as_text(labels)
    actions = text.cast(ACTION, strict=False)
    if actions.null_count() == text.null_count() and not (actions == "reading").any():
        return actions
    meant = {label: action_of(label) for label in text.drop_nulls().unique()}
    return text.replace_strict(meant, return_dtype=pl.String).cast(ACTION)


def as_flags(raw: pl.Series) -> pl.Series:
    return as_text(raw).str.to_lowercase().is_in(("true", "1", "yes", "t", "y", "是"))


def names_another(parents: pl.Series, users: pl.Series) -> pl.Series:
    """Which rows have a parent other than their own user."""
    parents, users = (as_text(each).str.to_lowercase().str.strip_suffix(".0") for each in (parents, users))
    return (~parents.is_in(_NO_PARENT) & (parents != users)).fill_null(False)


def shares_among(labels: pl.Series) -> list[str]:
    return sorted(label for label in labels.drop_nulls().unique() if action_of(label) == "share")


def holds_actions(column: pl.Series) -> bool:
    """Whether nearly every row has one of a few labels, most of them actions, and not all of them shares."""
    labels = column.drop_nulls().unique()
    actions = [action_of(label) for label in labels] if len(labels) < 20 else []
    is_full = column.count() > 0.9 * len(column)
    return is_full and 2 * actions.count(None) < len(actions) and {*actions} - {None} > {"share"}


def refuse_steps(labels: pl.Series, table: str) -> None:
    """A click on the share button and the share itself are one share."""
    if 0 < sum("click" in label.lower() for label in shares_among(labels)) < len(shares_among(labels)):
        raise RipplecastError(
            "steps_of_a_share",
            "{table} holds the events {labels}, which would count one share twice. Keep only one of them.",
            table=table,
            labels=shares_among(labels),
        )
