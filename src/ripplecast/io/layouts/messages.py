"""A row per message, flat or nested: its own id and, for a repost, the id of the original.

The original's own time, author and counts may stand beside that id, under the same prefix.
"""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ripplecast.cascades import ACTION
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts.events import take_side_tables
from ripplecast.io.layouts.message_columns import CHAIN, is_apart, match, original_fields
from ripplecast.io.layouts.message_ids import is_spread, with_scopes
from ripplecast.io.layouts.snowflakes import with_post_times
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.acceptance import accept
from ripplecast.io.parsing.actions import as_actions, as_flags
from ripplecast.io.parsing.columns import NO_ID, POST_PREFIX, POSTER, first_named, is_among
from ripplecast.io.parsing.events import matched_batches, typed
from ripplecast.io.parsing.samples import refuse_zeroed, share_among
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_MESSAGE_IDS = ("message", "cascade", "parent_message")
_OF_POSTS = ("title", "link", "category", "length", "publisher")
_OF_ORIGINALS = ("post_time", POSTER, "subscribers")
_NAMED_PARENT = pl.col("title").str.extract(CHAIN, 0).str.strip_chars("/@:： \t\n\u3000\xa0")
_REDDIT_KIND = r"^t[1-6]_"
_ADDRESS_ON_X = r"^https?://(?:\w+\.)?(?:twitter|x)\.com/.*/status(?:es)?/(\d+).*"
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&amp;": "&"}


def recognises(source: Source) -> bool:
    return any(match(table, source.reading) for table in source.tables)


def holds_reposts(source: Source) -> bool:
    """Whether rows may name originals. Readings of a counter are by nobody, and name no other row."""
    for table in source.tables:
        matched = match(table, source.reading)
        if not matched:
            continue
        rows = with_scopes(table.sample, matched)
        originals, own = rows[matched["cascade"]], rows[matched.get("message", matched["cascade"])]
        if "scope" in matched:
            return is_spread(originals, rows[matched["scope"]])
        names_any = original_fields(table.columns) or (~originals.is_in(NO_ID)).any()
        if (names_any and {"user", "title"} & set(matched)) or (
            originals.has_nulls() and share_among(originals, own)
        ):
            return True
    return False


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    return events_in([table for source in sources for table in source.tables], reading)


def events_in(tables: Sequence[Table], reading: Reading, screen_names: str = "") -> Iterator[pl.DataFrame]:
    """The typed rows of tables of messages. With a column among `screen_names`, texts name the parents."""
    found = [(table, match(table, reading)) for table in tables]
    if any(matched for _, matched in found):
        take_side_tables([table for table, matched in found if not matched], reading)
        found = [pair for pair in found if pair[1]]
    for table, matched in found:
        if name := first_named(table.columns, screen_names):
            matched["name"] = name
        accept(table, matched, ["cascade", "time"], reading)
        for ours in sorted({"cascade", "message"} & set(matched) - set(reading.chosen(table.name))):
            refuse_zeroed(table.sample, matched[ours], table.name)
    for batch, names in matched_batches(found, reading):
        yield as_events(with_scopes(batch, {ours: ours for ours in names}), names, reading)


def as_events(
    batch: pl.DataFrame, names: Mapping[str, str], reading: Reading, *, of_x: bool = False
) -> pl.DataFrame:
    """Typed events from rows of messages, where `cascade` is the original's id, or null for a post."""
    batch = _with_ids(batch.rename({"serial": "message"}, strict=False), names, reading)
    batch = batch if of_x else _with_plain_text(batch)
    message = _column(batch, "message")
    own = pl.col("cascade").is_null() | pl.col("cascade").eq_missing(message)
    action = pl.when(own).then(pl.lit("post", ACTION)).otherwise(pl.lit("share", ACTION))
    if "action" in batch.columns:
        stated = pl.lit(as_actions(batch["action"]))
        action = pl.when(own | (stated == "post")).then(action).otherwise(pl.coalesce(stated, action))
    if "is_share" in batch.columns:
        # A repost that names no original is no post of its own.
        message = pl.when(~as_flags(batch["is_share"]).fill_null(False)).then(message)
    cascade = pl.coalesce("cascade", message)
    # On X, a retweet has the count of its original. Elsewhere it has a count of its own.
    facts = _facts(batch, own, inherited=of_x or "retweet" in names.get("reported", "").lower())
    if {"name", "title"} <= set(batch.columns) and not {"parent", "parent_message"} & set(batch.columns):
        # A repost with no name in its text came from the post itself.
        named = pl.when(~own).then(_NAMED_PARENT)
        facts |= {"parent_name": named, "parent_message": pl.when(~own, named.is_null()).then("cascade")}
    batch = batch.with_columns(**facts, cascade=cascade, action=action)
    if reading.options.messages and "message" in batch.columns and "name" not in batch.columns:
        source = pl.coalesce(_column(batch, "parent_message"), "cascade")
        parent = pl.when(pl.col("action") != "post").then(source)
        batch = batch.with_columns(pl.col("cascade").alias(POSTER), user="message", parent=parent)
    spent = {"kind", "scope", "original_scope", "is_share", "original_title", "original_reported"}
    spent |= {column.name for column in batch if not column.count()} - {LINE, "cascade", "time"}
    if of_x and "user" in batch and not batch["user"].has_nulls():
        # X names no parents, and the user tells repeats apart, so the row's id is not needed.
        spent.add("message")
    events = typed(batch.drop(spent, strict=False), reading, names, ready=_MESSAGE_IDS)
    return with_post_times(events, of_x=of_x)


def _column(batch: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in batch.columns else pl.lit(None, pl.String)


def _with_ids(batch: pl.DataFrame, names: Mapping[str, str], reading: Reading) -> pl.DataFrame:
    is_list = is_among(names.get("cascade", ""), "referenced_tweets referenced_posts")
    if is_list and (listed := batch["cascade"]).dtype == pl.String:
        # Saved from pandas, X's list of references is text.
        retweeted = listed.str.extract(r"[{<]([^{<]*re(?:tweet|post)ed[^}>]*)").str.extract(r"\bid\W+(\d+)")
        batch = batch.with_columns(
            cascade=pl.when(listed.str.starts_with("[")).then(retweeted).otherwise(listed)
        )
    for name in (name for name in _MESSAGE_IDS if name in batch.columns):
        with reading.placing(batch[LINE], names.get(name, name)):
            ids = values.as_ids(batch[name])
        if ids.str.starts_with("t1_").any() or ids.str.starts_with("t3_").any():
            ids = ids.str.replace(_REDDIT_KIND, "")
        if ids.str.starts_with("http").any():
            ids = ids.str.replace(_ADDRESS_ON_X, "${1}")
        if name != "message" and (blank := ids.is_in(NO_ID)).any():
            # Where rows are counted from 0, that is an id like any other.
            own = batch.get_column("message", default=ids.clear())
            ids = ids.set(blank & ~ids.is_in(own.implode()), None)
        batch = batch.with_columns(ids)
    if "serial" in names:
        # The rows are numbered apart from their posts, so an equal number must not pass for the same message.
        batch = batch.with_columns(
            ("#" + batch[name]).alias(name) for name in ("message", "parent_message") if name in batch
        )
    original = pl.coalesce("cascade", _column(batch, "parent_message"))
    original = pl.when(~is_apart(batch["kind"])).then(original) if "kind" in batch else original
    return batch.with_columns(cascade=original)


def _with_plain_text(batch: pl.DataFrame) -> pl.DataFrame:
    """Without the HTML of Mastodon and Weibo."""
    for name in {"title", "original_title"} & set(batch.columns):
        text = batch[name].cast(pl.String)
        if (marked := text.str.contains("</(p|a|span)>")).any():
            plain = text.str.replace_all("</p>|<br ?/?>", " ").str.replace_all("<[^>]*>", "")
            text = plain.str.replace_many(_ENTITIES).zip_with(marked.fill_null(False), text)
        batch = batch.with_columns(text)
    return batch


def _facts(batch: pl.DataFrame, own: pl.Expr, *, inherited: bool) -> dict[str, pl.Expr]:
    """What each row says of its cascade's post: a post of itself, and a repost of its original."""
    facts: dict[str, pl.Expr] = {
        name: pl.when(own).then(name)
        for name in batch.columns
        if name in _OF_POSTS or name.startswith(POST_PREFIX) or (name == "reported" and not inherited)
    }
    facts |= {name: pl.when(~own).then(name) for name in _OF_ORIGINALS if name in batch}
    for name, wanted in (("title", pl.col("cascade").is_first_distinct()), ("reported", pl.lit(True))):
        if f"original_{name}" in batch.columns:
            embedded = pl.when(~own, wanted).then(f"original_{name}")
            facts[name] = pl.coalesce(embedded, facts.get(name, _column(batch, name)))
    return facts
