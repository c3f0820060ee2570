"""JSON with a record for each post, which holds the list of its reposts or comments."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.formats import records
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import EVENT_COLUMNS, first_named, match_columns
from ripplecast.io.parsing.events import typed
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

Record = dict[str, Any]

_LISTS = "reposts retweets shares reshares reblogs forwards events cascade comments replies"


def recognises(source: Source) -> bool:
    return any(
        "cascade" in match_columns(list(_flat(post)), key="cascade")
        and "time" in match_columns(list(_flat(event)), source.reading.chosen(source.name))
        for post in source.sample
        for event in _events(post)[:1]
    )


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    for source in sources:
        chosen = reading.chosen(source.name)
        first = next((event for post in source.sample for event in _events(post)), {})
        names = match_columns(list(_flat(first)), chosen)
        reading.report.columns |= chosen | names
        for lines in source.lines():
            posts = list(map(records.parse, lines[records.TEXT]))
            reading.broken(lines[LINE].filter([post is None for post in posts]))
            rows = [
                row | {LINE: line}
                for post, line in zip(posts, lines[LINE], strict=True)
                if post
                for row in _rows(post, chosen)
            ]
            schema = {name: pl.Int64 if name == LINE else pl.String for row in rows for name in row}
            if rows:
                yield typed(pl.DataFrame(rows, schema), reading, names)


def _rows(post: Record, chosen: dict[str, str]) -> Iterator[Record]:
    """The post's own row, if it has a time, and one for each event."""
    own, events = _flat(post), list(map(_flat, _events(post)))
    facts = match_columns(list(own), chosen, key="cascade")
    cascade = {"cascade": own.get(facts.get("cascade", ""))}
    if "post_time" in facts:
        names = match_columns(list(own), {"cascade": "", "time": facts["post_time"]})
        yield {ours: own[theirs] for ours, theirs in names.items()} | cascade | {"action": "post"}
    for event in events:
        names = match_columns(list(event), chosen)
        yield (
            {"action": "share"}
            | {ours: event[theirs] for ours, theirs in names.items() if ours in EVENT_COLUMNS}
            | cascade
        )


def _events(post: Record) -> list[Record]:
    name = first_named([name for name, value in post.items() if isinstance(value, list)], _LISTS)
    return [event for event in post[name] if isinstance(event, dict)] if name else []


def _flat(record: Record, prefix: str = "") -> Record:
    """The single values as text, with a dot in the name of each that lies in an object."""
    flat: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            flat[prefix + name] = None if value is None else str(value)
    return flat
