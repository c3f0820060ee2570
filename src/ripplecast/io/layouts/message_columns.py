"""Match the columns of a table of messages: what each row says of itself, and of its original."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts.message_ids import (
    REPLY_NAMES,
    SCOPE,
    are_numbered_apart,
    find_ids,
    is_misnamed,
    parent_of,
    with_scopes,
)
from ripplecast.io.options import Reading
from ripplecast.io.parsing.acceptance import missing_columns
from ripplecast.io.parsing.columns import (
    IS_SHARE_NAMES,
    MESSAGE_NAMES,
    POSTER,
    first_named,
    match_columns,
    squash,
    unwrapped,
    words_of,
)
from ripplecast.io.parsing.matching import Matcher
from ripplecast.io.parsing.samples import constant_within, is_before, share_among, wide_sample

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
_SCREEN_NAMES = """user_screen_name user_nick_name screen_name nick_name username 用户昵称 昵称 用户名 author
    user"""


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
    if named and not chosen.get("cascade") and is_misnamed(rows, named, names):
        if named == given.get("cascade"):
            raise missing_columns(table, ["cascade"], ["cascade"], given)
        named, fields = None, {}
    ids = find_ids(table, names, named, fields, given, chosen)
    matched = _with_facts(table, names, ids, fields, chosen) if ids else {}
    return matched if "time" in matched else {}


def _with_facts(
    table: Table, names: list[str], ids: dict[str, str], fields: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The match of the ids, with the row's own columns among `names` and the original's among `fields`."""
    rows, given = with_scopes(table.sample, ids), match_columns(table.columns, chosen)
    others = {ours: theirs for ours, theirs in chosen.items() if ours != "cascade"} | {"cascade": ""}
    matched = match_columns([name for name in names if name not in ids.values()], others) | ids
    if "parent" not in chosen:
        parent = parent_of(names, given)
        is_named = fields or chosen.get("cascade")
        _settle_parent(rows, matched, parent if is_named else parent or first_named(names, REPLY_NAMES))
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
    if "message" in matched and "scope" not in matched:
        rows = wide_sample(table) if rows[matched["cascade"]].n_unique() == 1 else rows
        if are_numbered_apart(rows, matched["cascade"], matched["message"]):
            matched["serial"] = matched.pop("message")
    return matched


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
            fields = {ours: rests[matched[fact]] for fact, ours in _OF_ORIGINALS.items() if fact in matched}
            if scope := next(filter(SCOPE.search, rests), None):
                fields["original_scope"] = rests[scope]
            return fields | {"cascade": rests[own]}
    return {}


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
        varies = constant_within(rows, matched["cascade"], name) is False
        if varies and ours in ("post_time", POSTER, "original_title"):
            if ours == POSTER:
                matched.setdefault("user", name)
        elif ours != "post_time" or "time" not in matched or is_before(rows, name, matched["time"]):
            matched[ours] = name
