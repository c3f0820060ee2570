"""Text that holds a record on each line, JSON above all."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import ID_COLUMNS
from ripplecast.io.formats.header import column_names
from ripplecast.io.formats.tables import OnBroken, Table, blocks, numbered
from ripplecast.io.parsing.columns import MESSAGE_NAMES, first_named, is_among, match_columns, synonyms
from ripplecast.io.report import LINE
from ripplecast.io.totals.names import READ_TIMES

TEXT = "text"

Fields = Mapping[tuple[str, ...], Any]
"""The type of each field, by the names that lead to it."""

_TYPES = {float: pl.Float64, str: pl.String}
_ID_FIELDS = {(name,) for name in (*ID_COLUMNS, "cascade_id", "post_id", "user_id")}
_HAS_VALUE = r'"\s*:\s*([^n"{\s]|"[^"])'
_MOST_BROKEN = 100
_RUN_BYTES = 1 << 19
_JSON = json.JSONDecoder(parse_constant=lambda _name: None, strict=False)
_BETWEEN = re.compile(r"[\s,\]]*")
_FIRST_KEY = re.compile(r'\{\s*"[^"]*"|')
_HALF_A_PAIR = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def lines(path: Path, origin: int) -> Iterator[pl.DataFrame]:
    """The lines that are not blank, as TEXT and LINE, in batches."""
    for batch in numbered((split_lines(block).to_frame() for block in blocks(path)), origin + 1):
        yield batch.filter(pl.col(TEXT) != "")


def split_lines(block: bytes) -> pl.Series:
    """Each line without its padding. Bytes that are not UTF-8 become the replacement character."""
    try:
        text = pl.read_lines(block)
    except pl.exceptions.PolarsError:
        text = pl.read_lines(block.decode(errors="replace").encode())
    return text.to_series().str.strip_chars(" \t\r\ufeff").alias(TEXT)


def parse(line: str) -> dict[str, Any] | None:
    """The object on a line, if it is sound. Python's NaN, and control characters in text, are allowed."""
    with suppress(ValueError, RecursionError):
        return record if isinstance(record := _JSON.decode(line.rstrip(", \r\n")), dict) else None
    return None


def decode(batch: pl.DataFrame, fields: Mapping[str, Any], on_broken: OnBroken) -> pl.DataFrame:
    """These fields of each line's JSON object, beside LINE. A field of another shape is null."""
    record = pl.Struct(fields)

    def read(run: pl.DataFrame) -> pl.DataFrame:
        with suppress(pl.exceptions.PolarsError):
            return pl.DataFrame([*run[TEXT].str.json_decode(record).struct.unnest(), run[LINE]])
        run = _valid_lines(run)
        rows = pl.read_ndjson(
            run[TEXT].str.join("\n").cast(pl.Binary).item() or b"{}", schema=fields, ignore_errors=True
        )
        return rows.head(len(run)).with_columns(run[LINE])

    whole = _whole(batch)
    runs = whole.iter_slices(1 + _RUN_BYTES * len(whole) // (1 + int(whole[TEXT].str.len_bytes().sum())))
    rows = pl.concat(
        [pl.DataFrame(schema={**fields, LINE: pl.Int64}), *map_threads(read, runs)], rechunk=True
    )
    if len(rows) < len(batch):
        on_broken(batch[LINE].filter(~batch[LINE].is_in(rows[LINE].implode())))
    return rows


def _whole(batch: pl.DataFrame) -> pl.DataFrame:
    """The lines that look like objects. One cut short could join the next to make a sound record."""
    text = batch[TEXT].str.strip_suffix(",") if batch[TEXT].str.ends_with(",").any() else batch[TEXT]
    return batch.with_columns(text).filter(text.str.starts_with("{") & text.str.ends_with("}"))


def _valid_lines(batch: pl.DataFrame) -> pl.DataFrame:
    """The sound lines alone, in strict JSON: Polars stops at any other."""
    return _whole(batch.with_columns(pl.Series(TEXT, [json.dumps(parse(line)) for line in batch[TEXT]])))


def json_table(
    path: Path, name: str, origin: int, known: Collection[str] = (), *, chosen: Collection[str] = ()
) -> Table:
    """JSON Lines as a table. A field inside an object is named with dots, as in `user.id`.

    Unless its fields are `known`, every line is looked at, as a field may first appear in the last.
    Spellings of one column that never meet in a record are joined, but for those that the user has `chosen`.
    """
    types: dict[tuple[str, ...], set[Any]] = {tuple(field.split(".")): {pl.String} for field in known}
    for block in () if types else blocks(path):
        for steps, dtype in _fields_in(block):
            types.setdefault(steps, set()).add(dtype)
    if pl.String in types.get(("cascade",), ()):
        # A stray object in its place must not hide the column.
        types = {steps: kinds for steps, kinds in types.items() if steps[0] != "cascade" or not steps[1:]}
    objects = {steps[:depth] for steps in types for depth in range(1, len(steps))}
    leaves = [steps for steps in types if steps not in objects]
    paths = dict(zip(column_names([".".join(steps) for steps in leaves], name), leaves, strict=True))

    def read(batch: pl.DataFrame, wanted: Sequence[str], on_broken: OnBroken) -> pl.DataFrame:
        # Text keeps long ids whole. Floats stay floats, so that an id rounded to one is noticed.
        fields = {
            steps: pl.Float64 if pl.Float64 in types[steps] and pl.String not in types[steps] else pl.String
            for steps in map(paths.__getitem__, wanted)
        }
        records = decode(batch, _nested(fields), on_broken)
        return pl.DataFrame([records[LINE], *(_field(records, paths[name]).alias(name) for name in wanted)])

    groups = {} if known else synonyms([name for name in paths if not is_among(name, " ".join(chosen))])
    ids = {name: paths[name] for ours in ID_COLUMNS for name in groups.get(ours, ())}
    joined = _never_together(
        groups.values(), lambda names: (read(batch, names, lambda _: None) for batch in lines(path, origin))
    )

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        others = [other for name in wanted for other in joined.get(name, ())]
        for batch in lines(path, origin):
            rows = read(batch, [*wanted, *others], on_broken)
            if not known and len(bad := _unusable(rows, batch, ids)):
                on_broken(bad)
                rows = rows.filter(~rows[LINE].is_in(bad.implode()))
            if others:
                filled = (pl.coalesce(name, *joined[name]) for name in wanted if name in joined)
                rows = rows.with_columns(filled).drop(others)
            yield rows

    return Table(name, [name for name in paths if not any(name in each for each in joined.values())], stream)


def _never_together(
    groups: Iterable[list[str]], read: Callable[[list[str]], Iterator[pl.DataFrame]]
) -> dict[str, list[str]]:
    """For the first field of each group, the others that fill its gaps and share no record with any."""
    candidates = [group for group in groups if group[1:]]
    filled: set[str] = set()
    for rows in read(list(dict.fromkeys(chain(*candidates)))) if candidates else ():
        filled |= {column.name for column in rows if column.count()}
        for group in candidates:
            taken = rows[group[0]].is_not_null()
            for name in group[1:]:
                if (taken & rows[name].is_not_null()).any():
                    group.remove(name)
                else:
                    taken |= rows[name].is_not_null()
        if not any(group[1:] for group in candidates):
            break
    return {
        first: [name for name in rest if name in filled] for first, *rest in candidates if first in filled
    }


def _unusable(rows: pl.DataFrame, batch: pl.DataFrame, ids: Mapping[str, tuple[str, ...]]) -> pl.Series:
    """The lines whose values all lie in other fields, or that give a list or an object as an id."""

    def lines_of(marked: pl.Series) -> pl.DataFrame:
        return batch.filter(batch[LINE].is_in(rows[LINE].filter(marked).implode()))

    bad: set[int] = set()
    if rows.width > 2 and all(column.has_nulls() for column in rows.drop(LINE)):
        blank = lines_of(rows.select(pl.all_horizontal(pl.exclude(LINE).is_null())).to_series())
        bad.update(blank.filter(blank[TEXT].str.contains(_HAS_VALUE))[LINE])
    for column in (column for column in rows if column.name in ids and column.dtype == pl.String):
        # Polars gives a list or an object as its text. Reddit's "[deleted]" is too common to parse again.
        if (odd := column.str.starts_with("[") | column.str.starts_with("{")).any():
            for text, line in lines_of(odd & (column != "[deleted]")).select(TEXT, LINE).iter_rows():
                with suppress(LookupError, TypeError):
                    value: Any = reduce(getitem, ids[column.name], parse(text))  # type: ignore[arg-type]
                    bad.update([line] if isinstance(value, list | dict) else [])
    return pl.Series(LINE, sorted(bad), pl.Int64)


def _fields_in(block: bytes) -> Iterable[tuple[tuple[str, ...], Any]]:
    with suppress(pl.exceptions.PolarsError):
        return _leaves(pl.scan_ndjson(block, infer_schema_length=None).collect_schema())
    # A line is broken, or a field is a list in one record and an object in another.
    return {leaf for record in filter(None, map(parse, split_lines(block))) for leaf in _leaves(record)}


def _leaves(fields: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The single values of a schema or a record, with their types."""
    for name, kind in fields.items():
        if isinstance(kind, pl.Struct | dict):
            yield from _leaves(kind if isinstance(kind, dict) else kind.to_schema(), (*above, name))
        elif not isinstance(kind, pl.List | list):
            yield (*above, name), kind if isinstance(kind, pl.DataType) else _TYPES.get(type(kind))
        elif (*above, name) in _ID_FIELDS:
            yield (name,), pl.String


def _nested(fields: Fields) -> dict[str, Any]:
    return {
        name: fields.get((name,))
        or pl.Struct(_nested({steps[1:]: dtype for steps, dtype in fields.items() if steps[0] == name}))
        for name in dict.fromkeys(steps[0] for steps in fields)
    }


def _field(records: pl.DataFrame, steps: tuple[str, ...]) -> pl.Series:
    values = records[steps[0]]
    return _field(values.struct.unnest(), steps[1:]) if steps[1:] else values


def documents_as_lines(content: bytes) -> Iterator[bytes]:
    """The records of a JSON document, or of several that follow one another, as the pages of an API do."""
    with suppress(msgspec.DecodeError):
        # The items of a sound array need not be decoded.
        items = msgspec.json.decode(msgspec.json.format(content, indent=-1), type=list[msgspec.Raw])
        yield b"\n".join(items)
        return
    text, at = _HALF_A_PAIR.sub(r"\1", content.decode("utf-8-sig", "replace")), 0
    opened, broken = False, 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, at = _JSON.raw_decode(text, at)
            yield b"\n".join([*map(msgspec.json.encode, records_in(document)), b""])
        except json.JSONDecodeError:
            if text[at] == "[":
                at, opened = at + 1, True
            elif (broken := broken + 1) < _MOST_BROKEN and text[:at].strip():
                # Only this item is lost. The next is known by its first key.
                key = _FIRST_KEY.match(text, at)[0] or "{"  # type: ignore[index]
                at = found if (found := text.find(key, at + 1)) > 0 else len(text)
                opened &= at < len(text)
                yield b"broken\n"
            else:
                raise
    if opened and not text[-100:].rstrip().endswith("]"):
        yield b"cut short\n"


def records_in(document: Any) -> list[Any]:
    """The rows of an array, of a wrapper around one, or of a table by pandas; or else the object itself."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if len(values) > 1 and all(isinstance(each, dict) and each.keys() == values[0].keys() for each in values):
        return [{column: cells[row] for column, cells in document.items()} for row in values[0]]
    if (
        "includes" in document
        or first_named(document, f"user {MESSAGE_NAMES}")
        or "cascade" in match_columns(list(document))
    ):
        return [document]
    lists = [
        name
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    name = first_named([*lists, *{"data"} & set(document)], "data statuses reposts items list") or (
        len(lists) == 1 and lists[0]
    )
    rows = records_in(document[name]) if name else []
    if not name or rows == [document[name]]:
        return [document]
    read = {name: value for name, value in document.items() if is_among(name, READ_TIMES)}
    return [read | row if read and isinstance(row, dict) else row for row in rows]
