"""A row per message, flat or nested: its own id and, for a repost, the id of the original.

The original's own time, author and counts may stand beside that id, under the same prefix.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from ripplecast.io.assembly.events import matched_batches, typed
from ripplecast.io.assembly.matching import (
    accept,
    constant_within,
    holds_times,
    is_before,
    refuse_zeroed,
    share_among,
    which_column,
)
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts.events import take_side_tables
from ripplecast.io.layouts.snowflakes import with_post_times
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import (
    MESSAGE_NAMES,
    POST_PREFIX,
    POSTER,
    first_named,
    match_columns,
    squash,
    words_of,
)
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

Prepare = Callable[[pl.DataFrame], pl.DataFrame]

_NOUN = "(?:status|tweet|post|message|msg|weibo|note|item|content|微博|帖子?|文章?|推文)?"
# What stands before a field of the original, best first. Case and punctuation do not count.
_PREFIXES = [
    re.compile(f"(?:{prefix})(?:of|from)?{_NOUN}(.*)")
    for prefix in (
        "root|根",
        "(?:referencedtweets|referencedposts)?(?:retweeted|reposted)|reblogged|reblog|reshared|renote|boosted",
        "original|origin|orig|源|原始?|被转发",
        "retweet|repost|reshare|rt|forwarded|forward|fwd|shared",
        "sourcetweet|sourcepost|sourcestatus|sourcemessage|sourceweibo|referenced|reference|ref",
    )
]
_OWN_COLUMNS = re.compile(
    r"(retweet|repost|reblog|reshare|forward|renote)(s|ed)?(count|counts|num)?|\w*(ed|er)(at|by)\w*"
)
_THREAD_NAMES = "link_id object_id submission_id"
_PARENT_NAMES = """parent_id parent_mid parent_tweet_id parent_post_id parent_message_id parent_status_id
    parent_comment_id pid 父微博id 上级微博id"""
_REPLY_NAMES = "in_reply_to_status_id_str in_reply_to_status_id in_reply_to_id reply_to_id reply_to reply_id"
_NO_ORIGINAL = re.compile(r"repl|quot|conversation|thread|edit|user|author|account|uid|next|prev|回复|用户")
_NO_ID = ("0", "-1", "NA", "nan", "NaN", "None", "null", "false", "False", "-", "无")
_OF_POSTS = ("title", "link", "category", "length", "publisher")
_OF_ORIGINALS = {
    "time": "post_time",
    "user": POSTER,
    "degree": "subscribers",
    "title": "original_title",
    "reported": "original_reported",
}
_TEXT_NAMES = "full_text text content body message 微博正文 正文 内容"
_REDDIT_KIND = r"^t[1-6]_"


def recognises(source: Source) -> bool:
    return any(match(table, source.reading) for table in source.tables)


def holds_reposts(source: Source) -> bool:
    found = ((table, match(table, source.reading)) for table in source.tables)
    return any(
        matched and (~table.sample[matched["cascade"]].is_in(_NO_ID)).any() for table, matched in found
    )


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    return events_in([table for source in sources for table in source.tables], reading)


def match(table: Table, reading: Reading) -> dict[str, str]:
    """Our name for each column, with the original's id as `cascade`; nothing for other tables."""
    chosen = reading.chosen(table.name)
    key = ("messages", *table.columns, *chosen.items())
    if key not in reading.matches:
        reading.matches[key] = _match(table, chosen)
    return dict(reading.matches[key])


def _match(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    if "cascade" in table.columns and "cascade" not in chosen:
        return {}
    given = match_columns(table.columns, chosen)
    fields = _original_fields(table.columns)
    names = [name for name in table.columns if name not in fields.values() or name == given.get("time")]
    original = (
        given.get("cascade")
        if chosen.get("cascade")
        else fields.get("cascade") or first_named(names, _THREAD_NAMES)
    )
    own = (
        given.get("message")
        if "message" in chosen
        else _own_id(table, [name for name in names if name != original])
    )
    if own is None and (
        original is None or chosen.get("cascade") or given.get("cascade", original) != original
    ):
        return {}
    others = {ours: theirs for ours, theirs in chosen.items() if ours != "cascade"} | {"cascade": ""}
    matched = match_columns([name for name in names if name not in (own, original)], others)
    if "time" not in matched:
        times = [name for name in table.sample.columns if name in names and holds_times(table.sample[name])]
        if len(times) != 1:
            return {}
        matched["time"] = times[0]
    rows = table.sample
    if any(name is not None and name not in rows.columns for name in (own, original)):
        return {}
    reposted = matched.get("parent_message") or first_named(names, _PARENT_NAMES)
    if original is None:
        # With a post's id beside the row's own, this is a table of events.
        if (
            own
            and given.get("cascade", own) != own
            and constant_within(rows, given["cascade"], own) is not None
        ):
            return {}
        spare = [name for name in names if name not in matched.values() or name == reposted]
        original = _names_rows(table, own, spare)
    elif chosen.get("cascade") and original != fields.get("cascade") and not _refers(rows, original, own):
        return {}
    if original is None or (own is None and rows[original].drop_nulls().is_unique().all()):
        return {}

    if reposted and "parent" not in chosen and own and reposted in rows.columns:
        users = share_among(rows[reposted], rows[matched["user"]]) if "user" in matched else 0
        if users <= max(share_among(rows[reposted], rows[each]) for each in (own, original)):
            matched = {ours: theirs for ours, theirs in matched.items() if theirs != reposted}
            matched["parent_message"] = reposted
    if matched.get("parent") in ("source", "来源") and "parent" not in chosen:
        del matched["parent"]
    if text := "title" not in chosen and "title" not in matched and first_named(names, _TEXT_NAMES):
        matched["title"] = text
    # A fact about the original is the same on each of its reposts.
    for ours, theirs in fields.items():
        if (
            ours != "cascade"
            and ours not in chosen
            and theirs in rows.columns
            and theirs not in matched.values()
        ):
            steady = (
                "reported" in ours
                or ours in ("subscribers", "kind")
                or constant_within(rows, original, theirs) is not False
            )
            if steady and (ours != "post_time" or is_before(rows, theirs, matched["time"])):
                matched[ours] = theirs
            elif ours == POSTER:
                matched.setdefault("user", theirs)
    return matched | {"cascade": original} | ({"message": own} if own else {})


def _original_fields(columns: Sequence[str]) -> dict[str, str]:
    """The original's id and facts, under the best prefix that has an id."""
    for prefix in _PREFIXES:
        found = ((prefix.fullmatch(squash(name)), name) for name in reversed(columns))
        rests = {
            rest[1]: name
            for rest, name in found
            if rest and (rest[1] or not _OWN_COLUMNS.fullmatch(squash(name)))
        }
        bare = [name for name in rests if not name and re.search(r"\b(of|from)$", words_of(rests[name]))]
        if (own := first_named(rests, MESSAGE_NAMES)) is None and not bare:
            continue
        matched = match_columns(list(rests), {"cascade": ""})
        matched["title"] = first_named(rests, _TEXT_NAMES) or ""
        fields = {
            ours: rests[matched[theirs]] for theirs, ours in _OF_ORIGINALS.items() if matched.get(theirs)
        }
        # `retweet_count` is the row's own, where `retweeted_status.retweet_count` is the original's.
        return fields | {"cascade": rests[own or ""]} | ({"kind": rests["type"]} if "type" in rests else {})
    return {}


def _own_id(table: Table, names: list[str]) -> str | None:
    """The first column that is named like a message's id, and does not stand for several messages."""
    time = match_columns(names).get("time")
    while own := first_named(names, MESSAGE_NAMES):
        rows = table.sample
        if own in rows.columns and (
            time not in rows.columns or constant_within(rows, own, str(time)) is not False
        ):
            return own
        names.remove(own)
    return None


def _refers(rows: pl.DataFrame, name: str, own: str | None) -> bool:
    """Whether a column's values are the ids of other rows. Short ids may agree by chance, and need more."""
    if own is None or name == own or name not in rows.columns:
        return False
    ids = rows[name].filter(~rows[name].is_in(_NO_ID))
    found = share_among(ids.filter(ids != rows[own].filter(~rows[name].is_in(_NO_ID))), rows[own])
    if (ids.str.len_bytes() < 6).any():
        return (
            found > 0.8
            and len(ids) < len(rows)
            and bool(re.search(r"id\b|parent|\b(of|from|to)\b", words_of(name)))
        )
    return found > 0


def _names_rows(table: Table, own: str | None, spare: list[str]) -> str | None:
    """The column that names the original by its values. Without reposts, replies form the cascades."""
    found = [name for name in spare if _refers(table.sample, name, own)]
    reposts = [name for name in found if not _NO_ORIGINAL.search(name.lower())]
    if len(reposts) > 1:
        # Of a root and a parent, the root has fewer values.
        reposts.sort(key=lambda name: table.sample[name].n_unique())
        if not first_named(reposts[1:], _PARENT_NAMES):
            raise which_column(table, "cascade", reposts)
    counts_reposts = any(re.search("retweet|repost|reblog", name.lower()) for name in table.columns)
    return reposts[0] if reposts else None if counts_reposts else first_named(found, _REPLY_NAMES)


def events_in(
    tables: Sequence[Table], reading: Reading, also: Mapping[str, str] = {}, prepare: Prepare | None = None
) -> Iterator[pl.DataFrame]:
    """The typed rows of tables of messages. `also` names further columns for `prepare`."""
    found = [(table, match(table, reading)) for table in tables]
    if any(matched for _, matched in found):
        take_side_tables([table for table, matched in found if not matched], reading)
        found = [pair for pair in found if pair[1]]
    for table, matched in found:
        matched |= {ours: name for ours, names in also.items() if (name := first_named(table.columns, names))}
        accept(table, matched, ["cascade", "time"], reading)
        for ours in {"cascade", "message"} & set(matched):
            refuse_zeroed(table, matched[ours])
    for batch, names in matched_batches(found, reading):
        yield as_events(prepare(batch) if prepare else batch, names, reading)


def as_events(
    batch: pl.DataFrame, names: Mapping[str, str], reading: Reading, *, of_x: bool = False
) -> pl.DataFrame:
    """Typed events from rows of messages, where `cascade` is the original's id, or null for a post."""
    for name in {"cascade", "message", "parent_message"} & set(batch.columns):
        with reading.placing(batch[LINE], names.get(name, name)):
            ids = values.as_ids(batch[name])
        if ids.str.starts_with("t").any():
            ids = ids.str.replace(_REDDIT_KIND, "")
        batch = batch.with_columns(ids if name == "message" else ids.replace(_NO_ID, None))

    def column(name: str) -> pl.Expr:
        return pl.col(name) if name in batch.columns else pl.lit(None, pl.String)

    original = pl.col("cascade")
    if "kind" in batch.columns:
        # A reply or a quote is a post of its own.
        original = pl.when(
            ~pl.col("kind").cast(pl.String).str.contains("(?i)repl|quot").fill_null(False)
        ).then(original)
    batch = batch.with_columns(cascade=pl.coalesce(original, column("parent_message")))
    own = pl.col("cascade").is_null() | pl.col("cascade").eq_missing(column("message"))
    action = pl.when(own).then(pl.lit("post", values.ACTION)).otherwise(pl.lit("share", values.ACTION))
    cascade = pl.coalesce("cascade", column("message"))
    if "action" in batch.columns:
        stated = pl.lit(values.as_actions(batch["action"]))
        action = pl.when(own | (stated == "post")).then(action).otherwise(pl.coalesce(stated, action))
    # On X, a retweet has the count of its original. Elsewhere it has a count of its own.
    inherited = of_x or "retweet" in names.get("reported", "")
    facts: dict[str, pl.Expr] = {
        name: pl.when(own).then(name)
        for name in batch.columns
        if name in _OF_POSTS or name.startswith(POST_PREFIX) or (name == "reported" and not inherited)
    }
    for name in ("title", "reported"):
        if f"original_{name}" in batch.columns:
            embedded = pl.when(~own & (cascade.is_first_distinct() | (name == "reported"))).then(
                f"original_{name}"
            )
            facts[name] = pl.coalesce(embedded, facts.get(name, column(name)))
    facts |= {
        name: pl.when(~own).then(name) for name in ("post_time", POSTER, "subscribers") if name in batch
    }
    batch = batch.with_columns(**facts, cascade=cascade, action=action)
    if reading.options.messages and "message" in batch.columns:
        parent = pl.when(pl.col("action") != "post").then(pl.coalesce(column("parent_message"), "cascade"))
        batch = batch.with_columns(pl.col("cascade").alias(POSTER), user="message", parent=parent)
    events = typed(batch.drop("kind", "original_title", "original_reported", strict=False), reading, names)
    return with_post_times(events, of_x=of_x)
