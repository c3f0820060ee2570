"""The records in a JSON document: an array, an API's wrapper around one, or a table by pandas."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.records import DECODER, parse
from ripplecast.io.parsing.columns import MESSAGE_NAMES, first_named, is_among, match_columns
from ripplecast.io.totals.names import READ_TIMES, counter_named, is_known

_LARGEST_DOCUMENT = 1 << 30
"""A document is held in memory whole, at several times its size."""
_DOCUMENT = re.compile(r"\s*(\[|\{\s*\n|.*\[\s*\n)")
"""The start of JSON whose lines are not its records."""
_WRAPPERS = "data statuses reposts items list posts messages response result"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-|\d{10}")
_POST_ID = re.compile(r"(?!page|part|batch|day)\S*\d")
_BETWEEN = re.compile(r"[\s,\]]*")


def as_lines(path: Path, name: str, head: str) -> Iterable[bytes] | None:
    """The records of a JSON file that starts with `head`, as JSON Lines; None if it is that already."""
    # The first lines of a capture may be broken.
    opening = () if _DOCUMENT.match(head) else islice(_parsed_lines(path), 3)
    if first := next(filter(None, opening), None):
        return None if records_in(first) == [first] else _record_lines(_parsed_lines(path))
    if path.stat().st_size > _LARGEST_DOCUMENT:
        raise RipplecastError(
            "huge_document", "{name} is one JSON document of over 1 GB. Save it as JSON Lines.", name=name
        )
    content = path.read_bytes()
    with suppress(msgspec.DecodeError):
        # The items of an array need not be decoded.
        flat = msgspec.json.format(content, indent=-1) if b"\n" in content else content
        return [b"\n".join(msgspec.json.decode(flat, type=list[msgspec.Raw]))]
    return _record_lines(_documents(content.decode("utf-8-sig", "replace")))


def _parsed_lines(path: Path) -> Iterator[dict[str, Any] | None]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from map(parse, filter(str.strip, file))


def _record_lines(documents: Iterable[Any]) -> Iterator[bytes]:
    """A line for each record. The half of an emoji that ends a shortened text is dropped."""
    for record in chain.from_iterable(map(records_in, documents)):
        yield json.dumps(record, ensure_ascii=False).encode(errors="ignore") + b"\n"


def _documents(text: str) -> Iterator[Any]:
    """Each document. An array that a crawler never closed gives its whole items, and None for the rest."""
    at, cut = 0, False
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, at = DECODER.raw_decode(text, at)
            yield document
        except json.JSONDecodeError as error:
            if text[at] == "[":
                at, cut = at + 1, not text[-100:].rstrip().endswith("]")
            elif cut and "{" not in text[error.pos :]:
                break
            else:
                raise
    yield from [None] * cut


def records_in(document: Any) -> list[Any]:
    """The records that a document holds; itself, if it is one."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    are_objects = all(isinstance(each, dict) for each in values)
    if are_objects and all(_POST_ID.match(key) and any(map(is_known, document[key])) for key in document):
        return [{"id": key} | row for key, row in document.items()] or [document]
    if len(values) > 1 and are_objects and all(each.keys() == values[0].keys() for each in values):
        return [{column: cells[row] for column, cells in document.items()} for row in values[0]]
    return _keyed(document) or _wrapped(document) or [document]


def _keyed(document: dict[str, Any]) -> list[Any]:
    """The records of lists that are named by their day or their post, each with that name."""
    if not all(each == [] or _holds_records(each) for each in document.values()):
        return []
    for column, key in (("date", _DAY), ("cascade", _POST_ID)):
        if all(map(key.match, document)):
            return [
                row
                if not isinstance(row, dict) or column in match_columns(list(row))
                else {column: name} | row
                for name, rows in document.items()
                for row in rows
            ]
    return []


def _wrapped(document: dict[str, Any]) -> list[Any]:
    """The records of an API's response, each with the time at which it was read, if that is given."""
    own = match_columns(list(document))
    # An export of a chat has an id of its own.
    identified = first_named(document, f"user {MESSAGE_NAMES}") and "messages" not in document
    if identified or "cascade" in own or "includes" in document:
        return []
    inner = {
        name: rows
        for name, value in document.items()
        if _holds_records(rows := _wrapped(value) if isinstance(value, dict) else value)
        and (rows is value or is_among(name, _WRAPPERS) or name.endswith("_list"))
    }
    # A list without times, such as that of the users, only accompanies the other.
    lists = [rows for rows in inner.values() if "time" in match_columns(list(rows[0]))] or [*inner.values()]
    rows = inner.get(first_named(inner, _WRAPPERS) or "") or (len(lists) == 1 and lists[0])
    # An event may hold a list of details, which says less than it does itself.
    if not rows or len(own) > max(1, len(match_columns(list(rows[0])))):
        return []
    read = {name: value for name, value in document.items() if is_among(name, READ_TIMES)}
    stamp = first_named(document, "time timestamp ts date")
    if not read and stamp and _MOMENT.match(str(document[stamp])) and any(map(counter_named, rows[0])):
        read = {"read_at": document[stamp]}
    return [read | row if isinstance(row, dict) else row for row in rows]


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
