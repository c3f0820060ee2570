"""Google Analytics 4, as BigQuery exports it: each event has a list of parameters, by key."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from ripplecast.io.formats.records import decode
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.events import events_of
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_VALUE = pl.Struct(dict.fromkeys(("string_value", "int_value"), pl.String))
_FIELDS = ("event_timestamp", "event_name", "user_pseudo_id")
_EVENT: dict[str, Any] = {
    **dict.fromkeys(_FIELDS, pl.String),
    "event_params": pl.List(pl.Struct({"key": pl.String, "value": _VALUE})),
}


def recognises(source: Source) -> bool:
    return source.kind == "json" and all(f'"{name}"' in source.head for name in (*_EVENT, "key"))


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    return events_of([_table(source) for source in sources], reading)


def _table(source: Source) -> Table:
    """The events with a column for each parameter, which is then read as any table of events is."""

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for lines in source.lines():
            events = decode(lines, _EVENT, on_broken)
            yield events.select(LINE, *(name if name in _FIELDS else _parameter(name) for name in wanted))

    first = decode(next(source.lines()), _EVENT, lambda _lines: None)["event_params"]
    keys = first.explode().struct["key"].drop_nulls()
    return Table(source.name, list(dict.fromkeys([*_FIELDS, *keys])), batches)


def _parameter(key: str) -> pl.Expr:
    value = pl.col("event_params").list.filter(pl.element().struct["key"] == key).list.first().struct["value"]
    return pl.coalesce(value.struct["string_value"], value.struct["int_value"]).alias(key)
