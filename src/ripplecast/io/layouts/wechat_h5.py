"""Tracking of WeChat H5 pages, where a share's parent must be found from the sharer's view."""

from collections.abc import Iterator

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import has_names
from ripplecast.io.parsing.events import fixed_columns, typed
from ripplecast.io.report import LINE

TIMEZONE = BEIJING

_NEEDED = {"cascade": "WEBID", "parent": "PUBLERID", "user": "VIEWERID", "action": "TYPE", "time": "TIME"}


def recognises(source: Source) -> bool:
    return any(has_names(table.columns, _NEEDED.values()) for table in source.tables)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    profiles = []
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
        yield typed(events, reading, names).with_columns(tracked=True)
    if profiles:
        reading.users.append(_users(pl.concat(profiles, how="vertical_relaxed")))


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
