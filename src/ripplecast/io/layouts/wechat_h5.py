"""Tracking of WeChat H5 pages, where a share's parent must be found from the sharer's view."""

from collections.abc import Iterator

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.assembly.events import fixed_columns, has_columns, typed
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE

TIMEZONE = BEIJING

_NEEDED = {"cascade": "WEBID", "parent": "PUBLERID", "user": "VIEWERID", "action": "TYPE", "time": "TIME"}
_OFFICIAL_ACCOUNT = "0"


def recognises(source: Source) -> bool:
    return any(has_columns(table, _NEEDED.values()) for table in source.tables)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    parts, profiles = [], []
    tables = [table for source in sources for table in source.tables]
    for batch, names in fixed_columns(tables, _NEEDED, {"details": "JSON"}, reading):
        kind = values.as_labels(batch["action"], {word: word for word in ("share", "view", "userinfo")})
        if "details" not in batch.columns:
            batch = batch.with_columns(details=pl.lit(None, pl.String))
        batch = batch.with_columns(channel=_detail("shareType"))
        _check_details(batch.filter(pl.col("channel").is_null()), reading)
        profiles.append(batch.filter(kind == "userinfo").select("user", "details"))
        is_event = kind.is_in(("share", "view")).fill_null(True)
        reading.skip(
            Message("neither_view_nor_share", "neither a view nor a share"), batch[LINE].filter(~is_event)
        )
        events = batch.filter(is_event).drop("details")
        parts.append(typed(events, reading, names))
    if parts:
        reading.users.append(_users(pl.concat(profiles, how="vertical_relaxed")))
        yield _link(pl.concat(part for part in parts if len(part)) if any(map(len, parts)) else parts[0])


def _detail(name: str) -> pl.Expr:
    return pl.col("details").cast(pl.String).str.json_path_match(f"$.{name}").replace("", None)


def _check_details(rows: pl.DataFrame, reading: Reading) -> None:
    details, lines = rows["details"].cast(pl.String), rows[LINE]
    unreadable = details.str.json_path_match("$").is_null() & ~values.is_blank(details)
    if reading.options.strict:
        with reading.placing(lines, "JSON"):
            values.refuse(unreadable, details, Message("not_json_cell", "which is not JSON"))
    reading.unreadable("JSON", lines.filter(unreadable))


def _users(profiles: pl.DataFrame) -> pl.DataFrame:
    return profiles.select(
        user=values.as_ids(profiles["user"]),
        gender=_detail("sex").replace_strict({"1": "male", "2": "female"}, default=None),
        region=_detail("province"),
    )


def _link(events: pl.DataFrame) -> pl.DataFrame:
    """Mark the posts, and give each share the source of its user's first view, if that came before it."""
    is_view, time = pl.col("action") == "view", pl.col("time")
    first_views = (
        events.filter(is_view, pl.col("parent").ne_missing(pl.col("user")))
        .filter(time == time.min().over("cascade", "user"))
        .sort("parent", "channel", nulls_last=True)
        .unique(["cascade", "user"], keep="first")
        .select("cascade", "user", seen="time", source="parent", source_channel="channel")
    )
    seen = (pl.col("seen") <= time).fill_null(False)
    opens = ~is_view & ~seen & (time == time.min().over("cascade"))
    events = (
        events.join(first_views, on=["cascade", "user"], how="left", maintain_order="left")
        .with_columns(opens=opens)
        .with_columns(root=pl.when("opens").then("user").min().over("cascade"))
    )
    is_post = (pl.col("opens") & (pl.col("user") == pl.col("root"))).fill_null(False)
    root = pl.col("root").fill_null(_OFFICIAL_ACCOUNT)
    source = pl.when(is_view).then("parent").when(seen).then("source")
    official = source == _OFFICIAL_ACCOUNT
    return events.select(
        LINE,
        "cascade",
        "user",
        "time",
        pl.when(pl.col("root").is_null()).then(root).alias(POSTER),
        action=pl.when(is_post).then(pl.lit("post", values.ACTION)).otherwise("action"),
        parent=pl.when(~is_post).then(pl.when(official).then(root).otherwise(source.fill_null(root))),
        channel=pl.when(~is_view).then("channel"),
        parent_channel=pl.when(official)
        .then(pl.lit("official_account"))
        .when(is_view)
        .then("channel")
        .when(seen)
        .then("source_channel"),
    )
