"""Find the columns of a table of messages: each row's own id, its original's, and what it says of that."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.acceptance import missing_columns
from ripplecast.io.parsing.columns import (
    IS_SHARE_NAMES,
    MESSAGE_NAMES,
    NO_ID,
    ORIGINAL_NAMES,
    POSTER,
    first_named,
    is_among,
    match_columns,
    squash,
    unwrapped,
    words_of,
)
from ripplecast.io.parsing.matching import Matcher, which_column
from ripplecast.io.parsing.samples import constant_within, holds_numbers, is_before, repeats, share_among
from ripplecast.io.parsing.values import as_ids

CHAIN = r"//\s?@[^:：\s/@]+\s?[:：]"
"""On Weibo, a repost's text goes on with its parent's name and text."""
TEXT_NAMES = "full_text text tweet_text raw_content content tweet body message 微博正文 正文 转发内容 内容"

_NOUN = "(?:(?:status|tweet|post|message|msg|weibo|note|item|content|微博|帖子?|文章?|推文)(?=.))?"
# What stands before a field of the original, best first. Case and punctuation do not count.
_PREFIXES = [
    re.compile(f"(?:{prefix})(?:of|from|origin|parent|orquote)?{_NOUN}(.*)")
    for prefix in (
        "(?:reblogged)?root|根",
        "(?:referencedtweets|referencedposts)?(?:retweeted|reposted)|reblogged|reblog|reshared|renote|boosted|crosspost",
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
_SCOPE = re.compile("(channel|chat|owner)id$")
"""On Telegram and VK, each channel or wall numbers its messages for itself."""
_LINK_NAMES = "link_id object_id submission_id subject_uri"
_THREAD_NAMES = "thread_id conversation_id note_id aweme_id answer_id topic_id story_id video_id post_id"
_PARENT_NAMES = """parent_id parent_mid parent_tweet_id parent_post_id parent_message_id parent_status_id
    parent_comment_id reblogged_from_id pid parent 父微博id 上级微博id"""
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
    if "cascade" in table.columns and "cascade" not in chosen:
        return {}
    key = ("messages", *table.columns, *chosen.items())
    # Where one file shows no repost, the next may.
    if not reading.matches.get(key) and (*key, table.name) not in reading.matches:
        reading.matches[key] = reading.matches[*key, table.name] = _match(table, chosen)
    return dict(reading.matches[key])


def _match(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    given, fields = match_columns(table.columns, chosen), original_fields(table.columns)
    if not (fields or chosen or "link" in given or first_named(table.columns, MESSAGE_NAMES)):
        return {}
    rows = table.sample
    names = [name for name in rows.columns if name not in fields.values() or name == given.get("time")]
    named = given.get("cascade") if chosen.get("cascade") else fields.get("cascade")
    if any(name and name not in rows.columns for name in (named, given.get("message"))):
        return {}
    if named and not chosen.get("cascade") and _is_misnamed(rows, named, names):
        if named == given.get("cascade"):
            raise missing_columns(table, ["cascade"], ["cascade"], given)
        named, fields = None, {}
    matched = _ids(table, names, named, fields, given, chosen)
    if not matched:
        return {}
    rows = with_scopes(rows, matched)
    others = {ours: theirs for ours, theirs in chosen.items() if ours != "cascade"} | {"cascade": ""}
    matched = match_columns([name for name in names if name not in matched.values()], others) | matched
    if "parent" not in chosen:
        parent = given.get("parent_message") or first_named(names, _PARENT_NAMES)
        _settle_parent(rows, matched, parent if named else parent or first_named(names, _REPLY_NAMES))
    for ours, usual in (("title", TEXT_NAMES), ("is_share", IS_SHARE_NAMES)):
        if ours not in matched and ours not in chosen and (found := first_named(names, usual)):
            matched[ours] = found
    if re.search("ref|quot", matched["cascade"].lower()) and "action" not in chosen:
        # Such a column also names what a reply or a quote refers to.
        kinds = (name for name in names if re.search(r"\b(type|kind)$", words_of(name)))
        if kind := next((name for name in kinds if is_apart(rows[name]).any()), given.get("action")):
            matched["kind"] = kind
    _add_original(rows, matched, {ours: name for ours, name in fields.items() if ours not in chosen})
    Matcher(rows, table.name, matched, chosen).settle("time", "post_time", "user", "degree")
    if "scope" in matched:
        matched = {"user": matched["scope"], POSTER: matched["original_scope"]} | matched
    if "title" in matched and not {"parent", "parent_message"} & {*matched, *chosen}:
        name = first_named(names, _SCREEN_NAMES) or next((n for n in names if n.endswith("昵称")), None)
        if name and rows[matched["title"]].str.contains(f"{CHAIN}|//<a|^转发微博").any():
            matched["name"] = name
    return matched if "time" in matched else {}


def _is_misnamed(rows: pl.DataFrame, original: str, names: Sequence[str]) -> bool:
    """Whether a column is named like the original's id, but does not make the table one of reposts."""
    if original.startswith("crosspost"):
        # Any list of Reddit's posts holds a few.
        return 3 * rows[original].count() < len(rows)
    own, user = first_named(names, MESSAGE_NAMES), match_columns(names).get("user")
    named = rows[original].filter(~rows[original].is_in(NO_ID)).str.strip_prefix("@")
    if not own or not named.count() or share_among(named, rows[own]):
        return False
    # It may name the original's author: by a user's id, or by a word where the messages have numbers.
    is_user = user and share_among(named, rows[user]) and (_is_dated(rows[own]) or not _is_short(named))
    is_word = holds_numbers(rows[own]) and not named.str.contains(r"^(http|[-\d]+$|t\d_)").any()
    return bool(is_user or (is_word and re.search(r"\b(of|from( id)?)$", words_of(original))))


def _ids(
    table: Table,
    names: list[str],
    named: str | None,
    fields: Mapping[str, str],
    given: Mapping[str, str],
    chosen: Mapping[str, str],
) -> dict[str, str]:
    """The columns with the original's id and the row's own. `named` is the first by its name alone."""
    rows, post = table.sample, given.get("cascade")
    scope = next((name for name in names if _SCOPE.search(squash(name))), None)
    if named and scope and "original_scope" in fields and (own := first_named(names, MESSAGE_NAMES)):
        return {"cascade": named, "message": own, "scope": scope, "original_scope": fields["original_scope"]}
    # Beside a post's id that repeats, a "retweet_id" that never does is the retweet's own.
    is_own = named and rows[named].drop_nulls().n_unique() == len(rows) and not ("action" in given or chosen)
    if named and is_own and post and post in names and repeats(rows[post]) and _is_dated(rows[post]):
        return {"cascade": post, "message": named}
    own = given.get("message") if "message" in chosen else _own_id(rows, names, named)
    parent = given.get("parent_message") or first_named(names, _PARENT_NAMES)
    original, link = _original(table, names, own, named, parent, post), given.get("link")
    if not original and link in names and (found := [name for name in names if _links(rows, name, link)]):
        own, original = link, found[0]
    if not original or (
        chosen.get("cascade") and named != fields.get("cascade") and not _refers(rows, original, own)
    ):
        return {}
    return {"cascade": original} | ({"message": own} if own else {})


def with_scopes(rows: pl.DataFrame, matched: Mapping[str, str]) -> pl.DataFrame:
    """Rows whose ids begin with that of their channel or wall, as in `-1203_41`."""
    pairs = (("scope", "message"), ("original_scope", "cascade")) if "scope" in matched else ()
    return rows.with_columns(
        pl.concat_str(as_ids(rows[matched[scope]]), as_ids(rows[matched[ours]]), separator="_").alias(
            matched[ours]
        )
        for scope, ours in pairs
    )


def is_apart(kinds: pl.Series) -> pl.Series:
    """Which references are those of a reply or a quote, which is a post of its own."""
    return kinds.cast(pl.String).str.normalize("NFKC").str.contains("(?i)repl|quot").fill_null(False)


def original_fields(columns: Sequence[str]) -> dict[str, str]:
    """The original's id and facts, under the best prefix that has an id."""
    plain = {name: squash(unwrapped(name)) for name in reversed(columns)}
    for prefix in _PREFIXES:
        rests = {rest[1]: name for name in plain if (rest := prefix.fullmatch(plain[name]))}
        own = first_named(rests, f"{MESSAGE_NAMES} channel_post") or ""
        if own or re.search(r"\b(of|from|parent)$|^referenced (tweets|posts)$", words_of(rests.get("", ""))):
            matched = match_columns(list(rests), {"cascade": ""})
            # An id is a better match than a screen name.
            for ours, usual in (("user", "user_id uid author_id account_id"), ("title", TEXT_NAMES)):
                if better := first_named(rests, usual):
                    matched[ours] = better
            fields = {
                ours: rests[matched[theirs]] for theirs, ours in _OF_ORIGINALS.items() if theirs in matched
            }
            if scope := next(filter(_SCOPE.search, rests), None):
                fields["original_scope"] = rests[scope]
            return fields | {"cascade": rests[own]}
    return {}


def _own_id(rows: pl.DataFrame, names: Sequence[str], original: str | None) -> str | None:
    """A column that stands for one message each: that which holds the originals, or else the best named."""
    spare = [name for name in names if name != original]
    fixed = [name for name in (match_columns(names).get("time"), original) if name]

    def is_own(own: str) -> bool:
        return all(constant_within(rows, own, name) is not False for name in fixed)

    found = []
    while own := first_named(spare, MESSAGE_NAMES):
        found += [own] * is_own(own)
        spare.remove(own)
    others = (
        name for name in spare if re.search("(id|url|link)$", name.lower()) and not rows[name].has_nulls()
    )
    holders = (
        name for name in (*found, *others) if original and _refers(rows, original, name) and is_own(name)
    )
    distinct = (name for name in found if 2 * rows[name].n_unique() > len(rows))
    return next(chain(holders, distinct, found), None)


def is_spread(originals: pl.Series, users: pl.Series) -> bool:
    """Whether several users repost one original. The reposts in one account's feed never show that."""
    return pl.DataFrame({"of": originals, "by": users}).drop_nulls().unique()["of"].is_duplicated().any()


def _links(rows: pl.DataFrame, name: str, link: str) -> bool:
    """Whether a column holds the addresses of other rows, and says that they are originals."""
    return bool(re.search("re(tweet|post|blog)|share|orig|root", name.lower())) and _refers(rows, name, link)


def _original(
    table: Table, names: list[str], own: str | None, named: str | None, parent: str | None, post: str | None
) -> str | None:
    """The column that names each row's original. `post` is the one that a table of events would go by."""
    rows = table.sample
    if own is None:
        return named if named and post in (None, named) and repeats(rows[named]) else None
    groups = (
        post not in (None, own, named)
        and not is_among(str(post), ORIGINAL_NAMES)
        and post in rows.columns
        and repeats(rows[post])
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
        raise which_column(table.name, "cascade", reposts)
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


def _is_dated(ids: pl.Series) -> bool:
    """Whether ids are long enough to hold the time of their message."""
    return ids.str.contains(r"^\d{15,}$").all()


def _is_short(ids: pl.Series) -> bool:
    return bool(ids.str.contains(r"^\d{1,5}$").any())


def _settle_parent(rows: pl.DataFrame, matched: dict[str, str], name: str | None) -> None:
    """A parent column may hold users or messages. `source` is the app."""
    if squash(matched.get("parent", "")) in ("source", "来源"):
        del matched["parent"]
    if name and "message" in matched and matched.get("parent", name) == name:
        users = share_among(rows[name], rows[matched["user"]]) if "user" in matched else 0
        as_messages = max(share_among(rows[name], rows[matched[ours]]) for ours in ("message", "cascade"))
        if users < as_messages or (users == as_messages and squash(name) != "parent"):
            matched.pop("parent", None)
            matched["parent_message"] = name


def _add_original(rows: pl.DataFrame, matched: dict[str, str], fields: Mapping[str, str]) -> None:
    """A fact about the original is the same on each of its reposts. Otherwise it is the repost's own."""
    for ours, name in fields.items():
        if ours in ("cascade", "original_scope") or name not in rows.columns or name in matched.values():
            continue
        if (
            ours in ("post_time", POSTER, "original_title")
            and constant_within(rows, matched["cascade"], name) is False
        ):
            if ours == POSTER:
                matched.setdefault("user", name)
        elif ours != "post_time" or "time" not in matched or is_before(rows, name, matched["time"]):
            matched[ours] = name
