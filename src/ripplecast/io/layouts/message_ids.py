"""Find the ids in a table of messages, by their values: each row's own, and its original's."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.parsing.actions import as_actions
from ripplecast.io.parsing.columns import (
    MESSAGE_NAMES,
    NO_ID,
    ORIGINAL_NAMES,
    first_named,
    is_among,
    match_columns,
    squash,
    words_of,
)
from ripplecast.io.parsing.matching import which_column
from ripplecast.io.parsing.samples import constant_within, holds_numbers, repeats, share_among
from ripplecast.io.parsing.values import as_ids

SCOPE = re.compile("(channel|chat|owner)id$")
"""On Telegram and VK, each channel or wall numbers its messages for itself."""
_LINK_NAMES = "link_id object_id submission_id subject_uri"
_THREAD_NAMES = "thread_id conversation_id note_id aweme_id answer_id topic_id story_id video_id post_id"
_PARENT_NAMES = """parent_id parent_mid parent_tweet_id parent_post_id parent_message_id parent_status_id
    parent_comment_id reblogged_from_id pid parent"""
REPLY_NAMES = """in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id in_reply_to_id
    reply_to_message_id reply_to_id reply_to reply_id"""
_NO_ORIGINAL = re.compile(
    r"repl|quot|conversation|thread|edit|user|owner|author|count|num|uid|next|prev|^is|(tweet|post|share)s$|回复|用户|数"
)


def is_misnamed(rows: pl.DataFrame, original: str, names: Sequence[str]) -> bool:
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


def find_ids(
    table: Table,
    names: list[str],
    named: str | None,
    fields: Mapping[str, str],
    given: Mapping[str, str],
    chosen: Mapping[str, str],
) -> dict[str, str]:
    """The columns with the original's id and the row's own. `named` is the original by its name alone."""
    rows, post = table.sample, given.get("cascade")
    scope = next((name for name in names if SCOPE.search(squash(name))), None)
    if named and scope and "original_scope" in fields and (own := first_named(names, MESSAGE_NAMES)):
        return {"cascade": named, "message": own, "scope": scope, "original_scope": fields["original_scope"]}
    # Beside a post's id that repeats, a "retweet_id" that never does is the retweet's own.
    is_own = named and rows[named].drop_nulls().n_unique() == len(rows) and not ("action" in given or chosen)
    if named and is_own and post and post in names and repeats(rows[post]) and _is_dated(rows[post]):
        return {"cascade": post, "message": named}
    own = given.get("message") if "message" in chosen else _own_id(rows, names, named)
    if named and named == post and len(fields) == 1 and _is_event_table(rows, named, own, given):
        return {}
    original, link = _original(table, names, own, named, parent_of(names, given), post), given.get("link")
    linking = (name for name in names if re.search("re(tweet|post|blog)|share|orig|root", name.lower()))
    if not original and link in names:
        own, original = link, next((name for name in linking if _refers(rows, name, link)), None)
    is_chosen = chosen.get("cascade") and named != fields.get("cascade")
    if not original or (is_chosen and not _is_original(rows, original, own, "action" in given)):
        return {}
    return {"cascade": original} | ({"message": own} if own else {})


def parent_of(names: Sequence[str], given: Mapping[str, str]) -> str | None:
    """The column that is named like the id of the message that each came from."""
    in_chinese = (name for name in names if re.fullmatch("(父|上级)[^用]*id", squash(name)))
    return given.get("parent_message") or first_named(names, _PARENT_NAMES) or next(in_chinese, None)


def are_numbered_apart(rows: pl.DataFrame, original: str, own: str) -> bool:
    """Whether rows and posts each count from a number of their own, as two tables of a database do."""
    if not (_is_short(rows[original]) and _is_full(rows, original, own)):
        return False
    # In one sequence, an original comes before its reposts. If any post names itself, each does.
    posts = rows.filter(rows[own].is_in(rows[original].implode()))
    if (is_post := posts[own] == posts[original]).any():
        return not is_post.all()
    return (rows[original].cast(pl.Int64, strict=False) > rows[own].cast(pl.Int64, strict=False)).any()


def _is_event_table(rows: pl.DataFrame, post: str, own: str | None, given: Mapping[str, str]) -> bool:
    """Whether a column such as `root_id` is the post's id on every row, the post's own included."""
    if own is None or (_is_short(rows[post]) and _is_full(rows, post, own)):
        return "root" in post.lower() or "action" in given or (not own and "parent" in given)
    if _refers(rows, post, own) or rows[post].has_nulls():
        return False
    # Every row names an original, so these are reposts, unless some show themselves to be posts.
    if given.get("action") in rows.columns:
        return (as_actions(rows[given["action"]]) == "post").any()
    parentless = rows[post].filter(rows.get_column(given.get("parent", ""), default=rows[post]).is_null())
    return not _is_dated(rows[own]) and 0 < len(parentless) == parentless.n_unique()


def _is_original(rows: pl.DataFrame, chosen: str, own: str | None, has_actions: bool) -> bool:
    """Whether the user's `cascade` names rows that leave it empty. If not, it is an event table's."""
    if own and not has_actions and rows[chosen].has_nulls():
        heads = rows[chosen].filter(rows[own].is_in(rows[chosen].implode()))
        return not rows[chosen].count() or heads.has_nulls()
    return _refers(rows, chosen, own)


def with_scopes(rows: pl.DataFrame, matched: Mapping[str, str]) -> pl.DataFrame:
    """Rows whose ids begin with that of their channel or wall, as in `-1203_41`."""
    if "scope" not in matched:
        return rows
    scope, other, own, original = (
        as_ids(rows[matched[ours]]) for ours in ("scope", "original_scope", "message", "cascade")
    )
    scoped = {own.name: scope + "_" + own, original.name: other.fill_null(scope) + "_" + original}
    return rows.with_columns(**scoped)


def _own_id(rows: pl.DataFrame, names: Sequence[str], original: str | None) -> str | None:
    """A column that stands for one message each: that which holds the originals, or else the best named."""
    spare = [name for name in names if name != original]
    usual = match_columns(names)
    fixed = [name for name in (usual.get("time"), original) if name]

    def is_own(own: str) -> bool:
        return all(constant_within(rows, own, name) is not False for name in fixed)

    found = []
    while own := first_named(spare, MESSAGE_NAMES):
        found += [own] * is_own(own)
        spare.remove(own)
    if found:
        # A parent's id holds the original's too, and in a few rows it may be as distinct as the row's own.
        spare = [name for name in spare if not is_among(name, f"{_PARENT_NAMES} {REPLY_NAMES}")]
    ids = (name for name in spare if re.search("(?i)(id|url|link)$", name) and name != usual.get("user"))
    whole = (name for name in ids if not rows[name].has_nulls())
    named = (name for name in (*found, *whole) if original and _refers(rows, original, name))
    distinct = (name for name in found if 2 * rows[name].n_unique() > len(rows))
    return next(chain(filter(is_own, named), distinct, found), None)


def is_spread(originals: pl.Series, users: pl.Series) -> bool:
    """Whether several users repost one original. The reposts in one account's feed never show that."""
    return pl.DataFrame({"of": originals, "by": users}).drop_nulls().unique()["of"].is_duplicated().any()


def _original(
    table: Table, names: list[str], own: str | None, named: str | None, parent: str | None, post: str | None
) -> str | None:
    """The column that names each row's original. `post` is the one that a table of events would go by."""
    rows = table.sample
    if own is None:
        return named if named and post in (None, named) and repeats(rows[named]) else None
    is_spare = post in rows.columns and post not in (own, named) and not is_among(str(post), ORIGINAL_NAMES)
    groups = is_spare and repeats(rows[str(post)])
    if not groups and (linked := named or first_named(names, _LINK_NAMES)):
        return linked
    others = [name for name in names if name not in (own, parent)]
    thread = post if groups else first_named(others, _THREAD_NAMES)
    counts_reposts = any(re.search("retweet|repost|reblog", name.lower()) for name in table.columns)
    if thread and (groups or not counts_reposts):
        # Comments are never the post.
        if re.search("comment|评论", f"{own} {parent}".lower()):
            return thread
        # Any numbering of the rows holds a thread's small number by chance.
        if _is_short(rows[thread]) and not rows[thread].has_nulls() and repeats(rows[thread]):
            return None
        if _refers(rows, thread, own) or (parent and share_among(rows[parent], rows[thread])):
            return thread
    if groups:
        return None
    used = match_columns(others).values()
    found = [name for name in names if (name not in used or name == post) and _refers(rows, name, own)]
    # Of a root and a parent, the root has fewer values.
    reposts = [name for name in found if not _NO_ORIGINAL.search(name.lower())]
    reposts.sort(key=lambda name: rows[name].n_unique())
    if len(set(reposts) - {parent}) > 1:
        raise which_column(table.name, "cascade", reposts)
    return reposts[0] if reposts else None if counts_reposts else first_named(found, REPLY_NAMES)


def _refers(rows: pl.DataFrame, name: str, own: str | None) -> bool:
    """Whether a column's values are the ids of other rows. Short ids may agree by chance, and need more."""
    if own is None or name == own:
        return False
    others = rows[name].filter(~rows[name].is_in(NO_ID) & (rows[name] != rows[own]))
    found = share_among(others, rows[own])
    if not _is_short(others):
        return found > 0
    named = re.search(r"id\b|parent|orig|root|share|post|tweet|s(ou)?rc|\b(of|from|to)\b", words_of(name))
    could_be_counts = others.str.contains(r"^\d{1,5}$").any()
    if not found or (could_be_counts and not (named and found > 0.8)):
        return False
    # An original names none itself, or each names itself.
    heads = rows.filter(rows[own].is_in(others.implode()))
    return not _is_full(heads, name, own) or (heads[name] == heads[own]).all()


def _is_full(rows: pl.DataFrame, name: str, own: str) -> bool:
    """Whether every row names an original. Where rows are counted from 0, that is an id like any other."""
    is_blank = rows[name].is_in(NO_ID) & ~rows[name].is_in(rows[own].implode())
    return not is_blank.fill_null(True).any()


def _is_dated(ids: pl.Series) -> bool:
    """Whether ids are long enough to hold the time of their message."""
    return ids.str.contains(r"^\d{15,}$").all()


def _is_short(ids: pl.Series) -> bool:
    """Whether ids may have been counted up, as a database's are."""
    return bool(ids.str.contains(r"^\d{1,9}$").any())
