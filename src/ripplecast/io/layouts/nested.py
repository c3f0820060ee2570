"""JSON with a record for each post, which holds the list of its reposts or comments."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ripplecast.io.formats import records
from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import frame_table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import EVENT_COLUMNS, LINK_COLUMNS, first_named, match_columns
from ripplecast.io.parsing.events import typed
from ripplecast.io.parsing.matching import match
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

Record = dict[str, Any]

_LISTS = "reposts retweets shares reshares reblogs forwards events cascade comments replies notes"


def recognises(source: Source) -> bool:
    return any(
        "cascade" in match_columns(list(records.flattened(post)), key="cascade")
        and "time" in match_columns(list(records.flattened(event)), source.reading.chosen(source.name))
        for post in source.sample
        for event in _events(post)[:1]
    )


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    for source in sources:
        chosen = reading.chosen(source.name)
        names: dict[str, str] = {}
        for lines in source.lines():
            posts = dict(zip(lines[LINE], map(records.parse, lines[records.TEXT]), strict=True))
            reading.broken(lines[LINE].filter([post is None for post in posts.values()]))
            own = {line: _own_row(post, chosen) for line, post in posts.items() if post}
            events = [
                records.flattened(event) | {LINE: line, "cascade": row["cascade"]}
                for line, row in own.items()
                for event in _events(posts[line] or {})
            ]
            names = names or (_match(records.text_frame(events), source) if events else {})
            rows = [row | {LINE: line} for line, row in own.items() if "time" in row]
            rows += [
                {LINE: event[LINE]}
                | {ours: event.get(theirs) for ours, theirs in names.items()}
                | {"action": event.get(names.get("action", "")) or "share"}
                for event in events
            ]
            if rows:
                yield typed(records.text_frame(rows), reading, names)


def _match(events: pl.DataFrame, source: Source) -> dict[str, str]:
    """The items are matched as any table of events is, but say nothing of the post."""
    matched = match(frame_table(events.drop(LINE), source.name, 0), source.reading) | {"cascade": "cascade"}
    names = {ours: theirs for ours, theirs in matched.items() if ours in (*EVENT_COLUMNS, *LINK_COLUMNS)}
    source.reading.report.columns |= source.reading.chosen(source.name) | names
    return names


def _own_row(post: Record, chosen: dict[str, str]) -> Record:
    """The post's id and, if it has a time, its row."""
    own = records.flattened(post)
    facts = match_columns(list(own), chosen, key="cascade")
    row = {"cascade": own.get(facts.get("cascade", "")), "action": "post"}
    if "post_time" not in facts:
        return row
    names = match_columns(list(own), {"cascade": "", "date": "", "time": facts["post_time"]})
    return {ours: own[theirs] for ours, theirs in names.items()} | row


def _events(post: Record) -> list[Record]:
    name = first_named([name for name, value in post.items() if isinstance(value, list)], _LISTS)
    return [event for event in post[name] if isinstance(event, dict)] if name else []
