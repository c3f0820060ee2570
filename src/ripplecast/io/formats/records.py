"""Text that holds a record on each line, JSON above all."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ripplecast._core.parallel import map_threads
from ripplecast.io.formats.header import column_names
from ripplecast.io.formats.tables import OnBroken, Table, blocks, numbered
from ripplecast.io.parsing.columns import is_among, synonyms
from ripplecast.io.report import LINE

TEXT = "text"
DECODER = json.JSONDecoder(parse_constant=lambda _name: None, strict=False)
"""Allows what Python's own writers let through: NaN, and control characters in text."""

Steps = tuple[str, ...]
"""The names that lead to a field."""

_TYPES = {float: pl.Float64, str: pl.String, int: pl.Int64, bool: pl.Boolean}
_IDS = ("cascade", "user", "parent")
_ID_FIELDS = {(name,) for name in (*_IDS, "cascade_id", "post_id", "user_id")}
_HAS_VALUE = r'"\s*:\s*([^n"{\s]|"[^"])'
_RUN_BYTES = 1 << 19


def lines(path: Path, origin: int) -> Iterator[pl.DataFrame]:
    """The lines that are not blank, as TEXT and LINE, in batches."""
    for batch in numbered((split_lines(block).to_frame() for block in blocks(path)), origin + 1):
        yield batch.filter(batch[TEXT] != "")


def split_lines(block: bytes) -> pl.Series:
    """Each line without its padding. Bytes that are not UTF-8 become the replacement character."""
    try:
        text = pl.read_lines(block)
    except pl.exceptions.PolarsError:
        text = pl.read_lines(block.decode(errors="replace").encode())
    return text.to_series().str.strip_chars(" \t\r\ufeff").alias(TEXT)


def parse(line: str) -> dict[str, Any] | None:
    """The object on a line, if it is sound."""
    with suppress(ValueError, RecursionError):
        return record if isinstance(record := DECODER.decode(line.rstrip(", \r\n")), dict) else None
    return None


def flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The single values as text, with a dot in the name of each that lies in an object."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            flat[prefix + name] = None if value is None else str(value)
    return flat


def text_frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Flat records of text, each with its LINE."""
    return pl.DataFrame(rows, {name: pl.Int64 if name == LINE else pl.String for row in rows for name in row})


def decode(batch: pl.DataFrame, fields: Mapping[str, Any], on_broken: OnBroken) -> pl.DataFrame:
    """These fields of each line's JSON object, beside LINE. A field of another shape is null."""

    def read(run: pl.DataFrame) -> pl.DataFrame:
        with suppress(pl.exceptions.PolarsError):
            return pl.DataFrame([*run[TEXT].str.json_decode(pl.Struct(fields)).struct.unnest(), run[LINE]])
        # A field has another shape, or a line is not strict JSON, and Polars does not say which.
        run = _whole(run.with_columns(pl.Series(TEXT, [json.dumps(parse(line)) for line in run[TEXT]])))
        rows = pl.read_ndjson(_joined(run), schema=fields, ignore_errors=True)
        return pl.DataFrame([*rows.head(len(run)), run[LINE]])

    empty = pl.DataFrame(schema={**fields, LINE: pl.Int64})
    rows = pl.concat([empty, *map_threads(read, _runs(batch))], rechunk=True)
    if len(rows) < len(batch):
        on_broken(batch.join(rows, on=LINE, how="anti", maintain_order="left")[LINE])
    return rows


def _whole(batch: pl.DataFrame) -> pl.DataFrame:
    """The lines that look like objects. One cut short could join the next to make a sound record."""
    text = batch[TEXT].str.strip_suffix(",") if batch[TEXT].str.ends_with(",").any() else batch[TEXT]
    return batch.with_columns(text).filter(text.str.starts_with("{") & text.str.ends_with("}"))


def _runs(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The whole lines, in runs that share the work among the cores. A broken line slows only its run."""
    return _whole(batch).iter_slices(
        1 + _RUN_BYTES * len(batch) // (1 + int(batch[TEXT].str.len_bytes().sum()))
    )


def _joined(run: pl.DataFrame) -> bytes:
    return run[TEXT].str.join("\n").cast(pl.Binary).item() or b"{}"


def json_table(
    path: Path, name: str, origin: int, known: Collection[str] = (), *, chosen: Collection[str] = ()
) -> Table:
    """JSON Lines as a table. A field inside an object is named with dots, as in `user.id`.

    Unless its fields are `known`, every line is looked at, as a field may first appear in the last.
    Spellings of one column that never meet in a record are joined, but for those that the user has `chosen`.
    """
    types = {tuple(field.split(".")): pl.String for field in known} or _field_types(path)
    paths = dict(zip(column_names([".".join(steps) for steps in types], name), types, strict=True))

    def read(batch: pl.DataFrame, wanted: Sequence[str], on_broken: OnBroken) -> pl.DataFrame:
        records = decode(batch, _nested({paths[name]: types[paths[name]] for name in wanted}), on_broken)
        return pl.DataFrame([records[LINE], *(_field(records, paths[name]).alias(name) for name in wanted)])

    def meet(names: list[str]) -> bool:
        several = (pl.sum_horizontal(pl.exclude(LINE).is_not_null()) > 1).any()
        return any(
            read(batch, names, lambda _lines: None).select(several).item() for batch in lines(path, origin)
        )

    free = [name for name in paths if types[paths[name]] and not is_among(name, " ".join(chosen))]
    groups = {} if known else synonyms(free)
    ids = {name: paths[name][-1] for ours in _IDS for name in groups.get(ours, ())}
    spellings = {name: [name] for name in paths}
    for first, *others in groups.values():
        for other in others:
            if other in spellings and not meet([*spellings[first], other]):
                spellings[first] += spellings.pop(other)

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in lines(path, origin):
            rows = read(batch, [each for name in wanted for each in spellings[name]], on_broken)
            if not known and len(unusable := _unusable(rows, batch, ids)):
                on_broken(unusable)
                rows = rows.filter(~rows[LINE].is_in(unusable.implode()))
            joined = (reduce(pl.Series.fill_null, map(rows.get_column, spellings[name])) for name in wanted)
            yield pl.DataFrame([rows[LINE], *joined])

    return Table(name, list(spellings), stream)


def _unusable(rows: pl.DataFrame, batch: pl.DataFrame, ids: Mapping[str, str]) -> pl.Series:
    """The lines whose values all lie in other fields, or that give a list or an object for one of `ids`."""
    suspects = []
    if rows.width > 2 and all(column.has_nulls() for column in rows.drop(LINE)):
        suspects.append((rows.select(pl.all_horizontal(pl.exclude(LINE).is_null())).to_series(), _HAS_VALUE))
    for column in (column for column in rows if column.name in ids and column.dtype == pl.String):
        # Polars gives a list or an object as its text, which Reddit's "[deleted]" only looks like.
        nested = column.str.starts_with("{") | (column.str.starts_with("[") & (column != "[deleted]"))
        suspects.append((nested, rf'"{re.escape(ids[column.name])}"\s*:\s*[\[{{]'))
    found = [
        batch.join(rows.filter(suspect), on=LINE, how="semi").filter(pl.col(TEXT).str.contains(proof))[LINE]
        for suspect, proof in suspects
        if suspect.any()
    ]
    return pl.concat([batch[LINE].clear(), *found]).unique().sort()


def _field_types(path: Path) -> dict[Steps, Any]:
    """The type to read each field as, and None for one that is never filled."""
    found: dict[Steps, set[Any]] = {}
    for batch in lines(path, 0):
        for steps, dtype in chain(*map_threads(_fields_in, _runs(batch))):
            found.setdefault(steps, set()).add(dtype)
    if pl.String in found.get(("cascade",), ()):
        # A stray object in its place must not hide the column.
        found = {steps: kinds for steps, kinds in found.items() if steps[0] != "cascade" or not steps[1:]}
    objects = {steps[:depth] for steps in found for depth in range(1, len(steps))}
    return {steps: _type_of(kinds) for steps, kinds in found.items() if steps not in objects}


def _type_of(kinds: set[Any]) -> Any:
    """Text keeps long ids whole. Floats stay floats, so that an id rounded to one is noticed."""
    if pl.Float64 in kinds and pl.String not in kinds:
        return pl.Float64
    return pl.String if kinds - {pl.Null} else None


def _fields_in(run: pl.DataFrame) -> Iterable[tuple[Steps, Any]]:
    with suppress(pl.exceptions.PolarsError):
        return _leaves(pl.scan_ndjson(_joined(run), infer_schema_length=None).collect_schema())
    # A line is broken, or a field is a list in one record and an object in another.
    return dict.fromkeys(leaf for record in filter(None, map(parse, run[TEXT])) for leaf in _leaves(record))


def _leaves(fields: Mapping[str, Any], above: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """The single values of a schema or a record, with their types."""
    for name, kind in fields.items():
        if isinstance(kind, pl.Struct | dict):
            yield from _leaves(kind if isinstance(kind, dict) else kind.to_schema(), (*above, name))
        elif not isinstance(kind, pl.List | list):
            yield (*above, name), kind if isinstance(kind, pl.DataType) else _TYPES.get(type(kind), pl.Null)
        elif (*above, name) in _ID_FIELDS:
            yield (name,), pl.String


def _nested(fields: Mapping[Steps, Any]) -> dict[str, Any]:
    return {
        name: fields[name,] or pl.String
        if (name,) in fields
        else pl.Struct(_nested({steps[1:]: dtype for steps, dtype in fields.items() if steps[0] == name}))
        for name in dict.fromkeys(steps[0] for steps in fields)
    }


def _field(records: pl.DataFrame, steps: Steps) -> pl.Series:
    values = records[steps[0]]
    return _field(values.struct.unnest(), steps[1:]) if steps[1:] else values
