"""Text that holds a record on each line, JSON above all."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import jit, map_threads
from ripplecast.io.formats.tables import OnBroken, Table, numbered
from ripplecast.io.report import LINE

TEXT = "text"

Result = TypeVar("Result")
FieldPath = tuple[str, ...]

_BLOCK_BYTES = 1 << 24
_RUN_BYTES = 1 << 19
_MOST_FIELDS = 2_000
_QUOTE, _BACKSLASH, _COMMA, _NEWLINE, _RETURN, _SPACE = b'"\\,\n\r '
_OPENING, _CLOSING = tuple(b"[{"), tuple(b"]}")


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
    try:
        text = pl.read_lines(block)
    except pl.exceptions.PolarsError:
        text = pl.read_lines(block.decode(errors="replace").encode())
    return text.to_series().str.strip_chars(" \t\r\ufeff").alias(TEXT)


def decode(batch: pl.DataFrame, fields: Mapping[str, Any], on_broken: OnBroken) -> pl.DataFrame:
    """These fields of each line's JSON object, beside LINE."""
    record = pl.Struct(fields)

    def parse(part: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([part[LINE], *part[TEXT].str.json_decode(record).struct.unnest()])

    empty = pl.DataFrame(schema={LINE: pl.Int64, **record.to_schema()})
    return pl.concat([empty, *_on_sound_lines(batch, parse, on_broken)], rechunk=True)


def _on_sound_lines(
    batch: pl.DataFrame, work: Callable[[pl.DataFrame], Result], on_broken: OnBroken
) -> list[Result]:
    """`work` on runs of lines, on all cores. A run that fails is halved until a broken line stands alone."""
    batch = batch.with_columns(pl.col(TEXT).str.strip_suffix(","))
    # A line cut short could otherwise join the next one to make a sound record.
    whole = batch[TEXT].str.starts_with("{") & batch[TEXT].str.ends_with("}")
    broken = [batch[LINE].filter(~whole)]

    def attempt(part: pl.DataFrame) -> list[Result]:
        try:
            return [work(part)]
        except pl.exceptions.PolarsError:
            if len(part) == 1:
                broken.append(part[LINE])
                return []
        return attempt(part.head(len(part) // 2)) + attempt(part.slice(len(part) // 2))

    lines_in_a_run = 1 + _RUN_BYTES * len(batch) // (1 + int(batch[TEXT].str.len_bytes().sum()))
    runs = map_threads(attempt, batch.filter(whole).iter_slices(lines_in_a_run))
    on_broken(pl.concat(broken).sort())
    return [result for run in runs for result in run]


def json_table(path: Path, name: str, origin: int) -> Table:
    """JSON Lines as a table. A field inside an object is named with dots, as in `user.id`."""
    types: dict[FieldPath, set[Any]] = {}
    # Every line is looked at, as a field may first appear in the last.
    for batch in lines(path, origin):
        for schema in _on_sound_lines(batch, _schema, lambda _lines: None):
            for steps, dtype in _leaves(schema):
                types.setdefault(steps, set()).add(dtype)
        if len(types) > _MOST_FIELDS:
            raise RipplecastError(f"{name} has over {_MOST_FIELDS:,} fields. Give one JSON object per event.")
    objects = {steps[:depth] for steps in types for depth in range(1, len(steps))}
    paths = {".".join(steps): steps for steps in types if steps not in objects}

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        # Text keeps long ids whole. Floats stay floats, so that an id rounded to one is noticed.
        leaves = {
            steps: pl.Float64 if pl.Float64 in types[steps] and pl.String not in types[steps] else pl.String
            for steps in map(paths.__getitem__, wanted)
        }
        for batch in lines(path, origin):
            records = decode(batch, _nested(leaves), on_broken)
            yield pl.DataFrame(
                [records[LINE], *(_field(records, paths[name]).alias(name) for name in wanted)]
            )

    return Table(name, list(paths), stream)


def _schema(part: pl.DataFrame) -> pl.Schema:
    text = part[TEXT].str.join("\n").cast(pl.Binary).item()
    return pl.scan_ndjson(text, infer_schema_length=None).collect_schema()


def _leaves(schema: Mapping[str, Any], above: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _leaves(dtype.to_schema(), (*above, name))
        elif not dtype.is_nested():
            yield (*above, name), dtype


def _nested(leaves: Mapping[FieldPath, Any]) -> dict[str, Any]:
    return {
        name: leaves[(name,)]
        if (name,) in leaves
        else pl.Struct(_nested({steps[1:]: dtype for steps, dtype in leaves.items() if steps[0] == name}))
        for name in dict.fromkeys(steps[0] for steps in leaves)
    }


def _field(records: pl.DataFrame, steps: FieldPath) -> pl.Series:
    values = records[steps[0]]
    return _field(values.struct.unnest(), steps[1:]) if steps[1:] else values


def holds_lines(head: str) -> bool:
    """Whether JSON text has a record on each line, and is not one document."""
    first = [line.strip() for line in head.strip().split("\n", 3)[:3]]
    opens_document = first[0].startswith("[") or first[0] == "{" or first[0].endswith("[")
    return len(first) > 1 and not opens_document and any(line.startswith('{"') for line in first)


def document_to_lines(path: Path, target: Path, name: str, head: str) -> None:
    """Write the records of one JSON document, which starts with `head`, as JSON Lines."""
    if head.lstrip().startswith("["):
        state = np.zeros(3, np.int64)
        with path.open("rb") as file, target.open("wb") as copy:
            while block := bytearray(file.read(_BLOCK_BYTES)):
                _part_items(np.frombuffer(block, np.uint8), state)
                copy.write(block)
        return
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RipplecastError(f"{name} is not sound JSON: {error}.") from error
    with target.open("w", encoding="ascii") as text:
        text.writelines(f"{json.dumps(record)}\n" for record in _records(document))


def _records(document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1 and not {"includes", "user", "cascade"} & set(document):
        return lists[0]
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        # The default of pandas: an object for each column.
        return [{column: cells[row] for column, cells in document.items()} for row in values[0]]
    return [document]


@jit
def _part_items(text: NDArray[np.uint8], state: NDArray[np.int64]) -> None:
    """Put each item of a JSON array on a line of its own, in place. `state` carries over between blocks."""
    depth, quoted, escaped = state[0], state[1] == 1, state[2] == 1
    for at in range(len(text)):
        letter = text[at]
        if letter in (_NEWLINE, _RETURN):
            text[at] = _SPACE
        elif quoted:
            quoted = escaped or letter != _QUOTE
            escaped = letter == _BACKSLASH and not escaped
        elif letter == _QUOTE:
            quoted = True
        elif letter in _OPENING:
            depth += 1
            text[at] = _SPACE if depth == 1 else letter
        elif letter in _CLOSING:
            depth -= 1
            text[at] = _NEWLINE if depth == 0 else letter
        elif letter == _COMMA and depth == 1:
            text[at] = _NEWLINE
    state[0], state[1], state[2] = depth, quoted, escaped
