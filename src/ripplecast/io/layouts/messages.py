"""A row per message, with its own id, the id of the original and perhaps that of the message it reposts."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.assembly.events import fixed_columns, typed
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import ORIGINAL_NAMES, POST_PREFIX, is_among, match_columns, squash
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_OWN_NAMES = ("id", "mid", "tweetid", "statusid", "postid", "messageid", "weiboid", "微博id")
_PARENT_NAMES = ("parentid", "parentmid", "parenttweetid", "parentpostid", "parentmessageid")
_OWN, _REPOSTED = f"{POST_PREFIX}\0own", f"{POST_PREFIX}\0reposted"


def recognises(source: Source) -> bool:
    return any(_match(table, source.reading) for table in source.tables)


def _match(table: Table, reading: Reading) -> dict[str, str]:
    """Our name for each column, or nothing if the table is not of messages."""
    chosen = reading.options.columns or {}
    matched = match_columns(table.columns, chosen)
    available = {squash(name): name for name in table.columns}
    own = next((available[name] for name in _OWN_NAMES if name in available), None)
    if own is None or "time" not in matched or not is_among(matched.get("cascade", ""), ORIGINAL_NAMES):
        return {}
    reposted = next((available[name] for name in _PARENT_NAMES if name in available), None)
    if (
        reposted
        and "user" in matched
        and "parent" not in chosen
        and matched.get("parent", reposted) == reposted
    ):
        matched.pop("parent", None)
        matched[_REPOSTED] = reposted
    return matched | {_OWN: own}


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    parts = []
    for table in (table for source in sources for table in source.tables):
        matched = _match(table, reading) or {"cascade": "root_id", _OWN: "id"}
        for batch, names in fixed_columns([table], matched, {}, reading):
            for name in {"cascade", _OWN, _REPOSTED} & set(batch.columns):
                with reading.placing(batch[LINE], names[name]):
                    batch = batch.with_columns(values.as_ids(batch[name]))
            original = pl.col("cascade").replace(["0", "NA"], None).fill_null(pl.col(_OWN))
            action = pl.when(original == pl.col(_OWN)).then(pl.lit("post")).otherwise(pl.lit("share"))
            batch = batch.with_columns(cascade=original, action="action" if "action" in names else action)
            parts.append(typed(batch, reading, names))
    if parts := [part for part in parts if len(part)]:
        yield _link(pl.concat(parts, how="diagonal_relaxed")).drop(_OWN)


def _link(events: pl.DataFrame) -> pl.DataFrame:
    """The parent is the author of the reposted message, unless that column holds users after all."""
    if _REPOSTED not in events.columns:
        return events
    authors = events.group_by("cascade", pl.col(_OWN).alias(_REPOSTED)).agg(author=pl.col("user").min())
    events = events.join(authors, on=["cascade", _REPOSTED], how="left", maintain_order="left")
    as_users = events.join(events, left_on=["cascade", _REPOSTED], right_on=["cascade", "user"], how="semi")
    parent = pl.col(_REPOSTED)
    if len(as_users) <= events["author"].count():
        parent = pl.coalesce("author", "author of " + parent)
    events = events.with_columns(parent=pl.when(pl.col("action") != "post").then(parent))
    return events.drop(_REPOSTED, "author")
