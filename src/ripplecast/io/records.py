"""Text that holds a record on each line, JSON above all."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ripplecast.errors import RipplecastError
from ripplecast.io.report import LINE
from ripplecast.io.tables import OnBroken, Table, numbered

TEXT = "text"

_BLOCK_BYTES = 1 << 24
_MOST_FIELDS = 2_000


def lines(path: Path, origin: int) -> Iterator[pl.DataFrame]:
    """The lines that are not blank, as TEXT and LINE, in batches of about equal bytes."""

    def blocks() -> Iterator[pl.DataFrame]:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                yield split_lines(block).to_frame()

    for batch in numbered(blocks(), origin + 1):
        yield batch.filter(pl.col(TEXT) != "")


def split_lines(block: bytes) -> pl.Series:
    """Each line without its padding. Bytes that are not UTF-8 become the replacement character."""
    text = pl.Series(TEXT, [block.decode(errors="replace").removesuffix("\n")])
    return text.str.split("\n").explode().str.strip_chars(" \t\r\ufeff")


def decode(batch: pl.DataFrame, fields: Mapping[str, Any] | None, on_broken: OnBroken) -> pl.DataFrame:
    """These fields of each line's JSON object, beside LINE. Without `fields`, all of them."""
    schema = None if fields is None else pl.Struct(fields)
    batch = batch.with_columns(pl.col(TEXT).str.strip_suffix(","))
    text = batch[TEXT]
    # A line cut short could otherwise join the next one to make a sound record.
    whole = text.str.starts_with("{") & text.str.ends_with("}")
    broken = [batch[LINE].filter(~whole)]

    def attempt(part: pl.DataFrame) -> list[pl.DataFrame]:
        try:
            records = part[TEXT].str.json_decode(schema, infer_schema_length=None)
            if len(records) == len(part):
                return [pl.DataFrame([part[LINE], *records.struct.unnest()])]
        except pl.exceptions.PolarsError:
            pass
        if len(part) == 1:
            broken.append(part[LINE])
            return []
        return attempt(part.head(len(part) // 2)) + attempt(part.slice(len(part) // 2))

    parts = attempt(batch.filter(whole)) if whole.any() else []
    on_broken(pl.concat(broken).sort())
    empty = pl.DataFrame(schema={LINE: pl.Int64, **(schema.to_schema() if schema else {})})
    return pl.concat([empty, *parts], how="diagonal_relaxed") if fields else _widest(empty, parts)


def _widest(empty: pl.DataFrame, parts: list[pl.DataFrame]) -> pl.DataFrame:
    """No rows, and a column for each field that any part has."""
    return pl.DataFrame(
        schema={name: dtype for part in (empty, *parts) for name, dtype in _flat(part.schema)}
    )


def _flat(schema: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _flat(dtype.to_schema(), f"{prefix}{name}\0")
        elif not dtype.is_nested():
            yield prefix + name, dtype


def json_table(path: Path, name: str, origin: int) -> Table:
    """JSON Lines as a table of text. A field inside an object is named with dots, as in `user.id`."""
    paths: dict[str, list[str]] = {}
    for batch in lines(path, origin):
        for column in decode(batch, None, lambda _lines: None).drop(LINE).columns:
            paths.setdefault(column.replace("\0", "."), column.split("\0"))
        if len(paths) > _MOST_FIELDS:
            raise RipplecastError(f"{name} has over {_MOST_FIELDS:,} fields. Give one JSON object per event.")

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        fields = _as_fields([paths[column] for column in wanted])
        for batch in lines(path, origin):
            records = decode(batch, fields, on_broken)
            columns = [records[LINE]]
            for column in wanted:
                values = records[paths[column][0]]
                for step in paths[column][1:]:
                    values = values.struct.unnest()[step]
                columns.append(values.alias(column))
            yield pl.DataFrame(columns)

    # A field that is an object on some lines and plain on others is read as the object.
    objects = {".".join(steps[:depth]) for steps in paths.values() for depth in range(1, len(steps))}
    return Table(name, [column for column in paths if column not in objects], stream)


def _as_fields(paths: list[list[str]]) -> dict[str, Any]:
    inner = {first: [path[1:] for path in paths if path[0] == first and path[1:]] for first, *_ in paths}
    return {name: pl.Struct(_as_fields(rest)) if rest else pl.String for name, rest in inner.items()}


def holds_lines(head: str) -> bool:
    """Whether JSON text has a record on each line, and is not one document."""
    first = [line.strip() for line in head.strip().split("\n", 3)[:3]]
    return (
        len(first) > 1
        and first[0][0] != "["
        and any(line.startswith('{"') for line in first)
        and first[0] != "{"
    )


def document_to_lines(path: Path, target: Path, name: str) -> None:
    """Write the records of one JSON document as JSON Lines."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RipplecastError(f"{name} is not sound JSON: {error}.") from error
    if isinstance(document, dict):
        values = list(document.values())
        lists = [
            value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(lists) == 1 and not {"includes", "user", "cascade"} & set(document):
            document = lists[0]
        elif values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
            # The default of pandas: an object for each column.
            document = [{column: cells[row] for column, cells in document.items()} for row in values[0]]
        else:
            document = [document]
    with target.open("w", encoding="ascii") as file:
        file.writelines(f"{record}\n" for record in map(json.JSONEncoder().encode, document))
