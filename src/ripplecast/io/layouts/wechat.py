"""WeChat's sharing and reading tables, as the WeSeer paper describes them."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import Table
from ripplecast.io.layouts.events import event_tables
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing.columns import squash
from ripplecast.io.parsing.events import events_of

TIMEZONE = BEIJING


def recognises(source: Source) -> bool:
    return any(_action(table) and "touid" in map(squash, table.columns) for table in source.tables)


def _action(table: Table) -> str | None:
    """Each table holds one kind of event, and none holds the post."""
    names = set(map(squash, table.columns))
    return "share" if "sharetime" in names else "view" if "readtime" in names else None


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    return events_of(event_tables(sources, reading), reading, _action)
