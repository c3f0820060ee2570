"""Find the columns of a table of messages: each row's own id, its original's, and what it says of that."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import (
    MESSAGE_NAMES,
    ORIGINAL_NAMES,
    POSTER,
    WRAPPER,
    first_named,
    is_among,
    match_columns,
    squash,
    words_of,
)
from ripplecast.io.parsing.matching import (
    IS_SHARE_NAMES,
    MatchCorrector,
    constant_within,
    is_before,
    share_among,
    which_column,
)

NO_ID = ("0", "-1", "NA", "nan", "NaN", "None", "null", "false", "False", "-", "无")
CHAIN = r"//\s?@([^:：\s/@]+)\s?[:：]"
"""On Weibo, a repost's text goes on with its parent's name and text."""
TEXT_NAMES = "full_text text tweet_text raw_content content tweet body message 微博正文 正文 转发内容 内容"

_NOUN = "(?:(?:status|tweet|post|message|msg|weibo|note|item|content|微博|帖子?|文章?|推文)(?=.))?"
# What stands before a field of the original, best first. Case and punctuation do not count.
_PREFIXES = [
    re.compile(f"(?:{prefix})(?:of|from)?{_NOUN}(.*)")
    for prefix in (
        "root|根",
        "(?:referencedtweets|referencedposts)?(?:retweeted|reposted)|reblogged|reblog|reshared|renote|boosted",
        "original|origin|orig|源|原始?|被转发",
        "retweet|repost|reshare|rt|forwarded|forward|fwd|shared",
        "source(?=tweet|post|status|message|weibo)|referenced(?:tweets|posts)?|reference|ref",
    )
]
_OF_ORIGINALS = {
    "time": "post_time",
    "user": POSTER,
    "degree": "subscribers",
    "title": "original_title",
    "reported": "original_reported",
    "action": "kind",
}
_LINK_NAMES = "link_id object_id submission_id"
_THREAD_NAMES = "thread_id conversation_id note_id aweme_id answer_id topic_id story_id video_id post_id"
_PARENT_NAMES = """parent_id parent_mid parent_tweet_id parent_post_id parent_message_id parent_status_id
    parent_comment_id pid parent 父微博id 上级微博id"""
_REPLY_NAMES = """in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id in_reply_to_id
    reply_to_message_id reply_to_id reply_to reply_id"""
_SCREEN_NAMES = """user_screen_name user_nick_name screen_name nick_name username 用户昵称 昵称 用户名 author
    user"""
_NO_ORIGINAL = re.compile(
    r"repl|quot|conversation|thread|edit|user|owner|author|count|num|uid|next|prev|^is|(tweet|post|share)s$|回复|用户|数"
)


def match(table: Table, reading: Reading) -> dict[str, str]:
    """Our name for each column, with the original's id as `cascade`; nothing for other tables."""
    chosen = reading.chosen(table.name)
    key = ("messages", *table.columns, *chosen.items())
    # Where one file shows no repost, the next may.
    if not reading.matches.get(key):
        standard = "cascade" in table.columns and "cascade" not in chosen
        reading.matches[key] = {} if standard else _match(table, chosen)
    return dict(reading.matches[key])


def _match(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    given, fields = match_columns(table.columns, chosen), original_fields(table.columns)
    flat = table.sample.columns if fields or first_named(table.columns, MESSAGE_NAMES) or chosen else []
    names = [name for name in flat if name not in fields.values() or name == given.get("time")]
    named = given.get("cascade") if chosen.get("cascade") else fields.get("cascade")
    own = (
        given.get("message")
        if "message" in chosen
        else _own_id(table, [n for n in names if n != named], named)
    )
    if not flat or any(name is not None and name not in flat for name in (own, named)):
        return {}
    rows = table.sample
    parent = given.get("parent_message") or first_named(names, _PARENT_NAMES)
    original = _original(table, names, own, named, parent, given.get("cascade"))
    if original is None or (
        chosen.get("cascade") and named != fields.get("cascade") and not _refers(rows, original, own)
    ):
        return {}

    others = {ours: theirs for ours, theirs in chosen.items() if ours != "cascade"} | {"cascade": ""}
    matched = match_columns([name for name in names if name not in (own, original)], others)
    matched |= {"cascade": original} | ({"message": own} if own else {})
    if "parent" not in chosen:
        _settle_parent(rows, matched, parent or first_named(names, _REPLY_NAMES) if named is None else parent)
    for ours, usual in (("title", TEXT_NAMES), ("is_share", IS_SHARE_NAMES)):
        if ours not in matched and ours not in chosen and (found := first_named(names, usual)):
            matched[ours] = found
    _add_original(rows, matched, {ours: name for ours, name in fields.items() if ours not in chosen})
    MatchCorrector(table, matched, chosen).settle_time_and_user()
    if "title" in matched and not {"parent", "parent_message"} & {*matched, *chosen}:
        name = first_named(names, _SCREEN_NAMES)
        if name and rows[matched["title"]].str.contains(f"{CHAIN}|//<a|^转发微博").any():
            matched["name"] = name
    return matched if "time" in matched else {}


def original_fields(columns: Sequence[str]) -> dict[str, str]:
    """The original's id and facts, under the best prefix that has an id."""
    for prefix in _PREFIXES:
        found = ((prefix.fullmatch(squash(re.sub(WRAPPER, "", name))), name) for name in reversed(columns))
        rests = {rest[1]: name for rest, name in found if rest}
        own = first_named(rests, MESSAGE_NAMES) or ""
        if own or re.search(r"\b(of|from)$|^referenced (tweets|posts)$", words_of(rests.get("", ""))):
            # An id is a better match than a screen name.
            author = {"user": first_named(rests, "user_id uid author_id account_id") or ""}
            title = {"title": first_named(rests, TEXT_NAMES) or ""}
            matched = match_columns(list(rests), {"cascade": ""}) | {
                k: v for k, v in (author | title).items() if v
            }
            fields = {
                ours: rests[matched[theirs]] for theirs, ours in _OF_ORIGINALS.items() if theirs in matched
            }
            return fields | {"cascade": rests[own]}
    return {}


def _own_id(table: Table, names: list[str], original: str | None) -> str | None:
    """The first column that is named like a message's id, and does not stand for several messages."""
    fixed = [name for name in (match_columns(names).get("time"), original) if name in table.sample.columns]
    rows, found = table.sample, []
    while own := first_named(names, MESSAGE_NAMES):
        if all(constant_within(rows, own, str(name)) is not False for name in fixed):
            found.append(own)
        names.remove(own)
    return next((name for name in found if 2 * rows[name].n_unique() > len(rows)), next(iter(found), None))


def _original(
    table: Table, names: list[str], own: str | None, named: str | None, parent: str | None, post: str | None
) -> str | None:
    """The column that names each row's original. `post` is the one that a table of events would go by."""
    rows = table.sample
    if own is None:
        return (
            named
            if named and post in (None, named) and rows[named].drop_nulls().is_duplicated().any()
            else None
        )
    groups = (
        post not in (None, own, named)
        and not is_among(str(post), ORIGINAL_NAMES)
        and post in rows.columns
        and rows[post].drop_nulls().is_duplicated().any()
    )
    if not groups and (linked := named or first_named(names, _LINK_NAMES)):
        return linked
    others = [name for name in names if name not in (own, parent)]
    thread = post if groups else first_named(others, _THREAD_NAMES)
    counts_reposts = any(re.search("retweet|repost|reblog", name.lower()) for name in table.columns)
    if thread and (groups or not counts_reposts):
        # Comments are never the post. Nor is a row that answers the post's id, or that stands beside it.
        answers = parent and share_among(rows[parent], rows[thread]) > 0 and not _is_short(rows[thread])
        if re.search("comment|评论", f"{own} {parent}".lower()) or answers or _refers(rows, thread, own):
            return thread
    if groups:
        return None
    used = match_columns(others).values()
    found = [name for name in names if (name not in used or name == post) and _refers(rows, name, own)]
    # Of a root and a parent, the root has fewer values.
    reposts = sorted(
        (name for name in found if not _NO_ORIGINAL.search(name.lower())),
        key=lambda name: rows[name].n_unique(),
    )
    if len(set(reposts) - {parent}) > 1:
        raise which_column(table, "cascade", reposts)
    return reposts[0] if reposts else None if counts_reposts else first_named(found, _REPLY_NAMES)


def _refers(rows: pl.DataFrame, name: str, own: str | None) -> bool:
    """Whether a column's values are the ids of other rows. Short ids may agree by chance, and need more."""
    if own is None or name == own:
        return False
    others = rows[name].filter(~rows[name].is_in(NO_ID) & (rows[name] != rows[own]))
    found = share_among(others, rows[own])
    if not _is_short(others):
        return found > 0
    named = re.search(r"id\b|parent|orig|root|share|post|tweet|s(ou)?rc|\b(of|from|to)\b", words_of(name))
    heads = rows.filter(rows[own].is_in(others.implode()))
    # An original has none itself, or is its own.
    has_root = (heads[name].is_null() | heads[name].is_in(NO_ID) | (heads[name] == heads[own])).sum()
    return bool(named) and found > 0.8 and has_root >= (1 if rows[name].has_nulls() else len(heads))


def _is_short(ids: pl.Series) -> bool:
    return bool(ids.str.contains(r"^\d{1,5}$").any())


def _settle_parent(rows: pl.DataFrame, matched: dict[str, str], name: str | None) -> None:
    """A parent column may hold users or messages. `source` is the app, and a lone `from_user` the author."""
    if squash(matched.get("parent", "")) in ("source", "来源"):
        del matched["parent"]
    if "user" not in matched and squash(matched.get("parent", "")).startswith("from"):
        matched["user"] = matched.pop("parent")
    if name and "message" in matched and matched.get("parent", name) == name:
        users = share_among(rows[name], rows[matched["user"]]) if "user" in matched else 0
        as_messages = max(share_among(rows[name], rows[matched[ours]]) for ours in ("message", "cascade"))
        if users < as_messages or (users == as_messages and squash(name) != "parent"):
            matched.pop("parent", None)
            matched["parent_message"] = name


def _add_original(rows: pl.DataFrame, matched: dict[str, str], fields: Mapping[str, str]) -> None:
    """A fact about the original is the same on each of its reposts. Otherwise it is the repost's own."""
    for ours, name in fields.items():
        if ours == "cascade" or name not in rows.columns or name in matched.values():
            continue
        if (
            ours in ("post_time", POSTER, "original_title")
            and constant_within(rows, matched["cascade"], name) is False
        ):
            if ours == POSTER:
                matched.setdefault("user", name)
        elif ours != "post_time" or "time" not in matched or is_before(rows, name, matched["time"]):
            matched[ours] = name
