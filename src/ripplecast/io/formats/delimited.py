"""Delimited text, which Polars parses."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import OnBroken, Table, blocks, count_of
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.write import FORMULA

_OVERFLOWS = pl.any_horizontal(pl.nth(-1, -2).str.strip_chars() != "").fill_null(False)
"""Whether a row is broken. Two spare columns catch any extra fields."""
_DAMAGED = "\ufffe"
"""Stands for bytes that are not UTF-8. Unlike the replacement character, no text holds it."""


def text_table(path: Path, name: str, head: str, reading: Reading) -> Table:
    """Delimited UTF-8 text, which starts with `head`. Its separator is the one that reveals a header."""
    lines = [line[: csv.field_size_limit()] for line in head.replace("\r", "").split("\n", HEADER_WITHIN)]

    def header_by(mark: str) -> tuple[int, int, int, str]:
        header, known = best_header((_cells(line, mark) for line in lines), reading.chosen(name))
        plausible = mark != " " or (known > 1 and not re.search("[,\t;|]", lines[header]))
        return (known if plausible else -1), len(_cells(lines[header], mark)), header, mark

    found = [header_by(mark) for mark in ",\t;|" if mark == "," or mark in head]
    found += [header_by(" ")] if max(found)[0] < 2 else []
    _, width, header, mark = max(found, key=lambda each: each[:2])
    columns, origin = column_names(_cells(lines[header], mark), name), reading.report.origin(name)
    padded = mark != " " and re.search(rf'[{mark}] +"[^"{mark}\r\n]', head) is not None

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        first = origin + header + 2
        for block in blocks(path, header + 1, quoted=True):
            count = count_of(b"\n", block) + (not block.endswith(b"\n"))
            rows = _rows(block, mark, width, count, padded)
            line, first = pl.int_range(first, first + len(rows)), first + count
            if len(rows) < count:
                breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
                line += breaks.cum_sum() - breaks
            places, broken = rows.select(line.alias(LINE), _OVERFLOWS)
            on_broken(places.filter(broken))
            cells = (_unguarded(rows[:, columns.index(name)]).alias(name) for name in wanted)
            yield pl.DataFrame([*cells, places]).filter(~broken)

    return Table(name, columns, stream, caption=" ".join(lines[:header]))


def _cells(line: str, mark: str) -> list[str]:
    return next(csv.reader([line], delimiter=mark, skipinitialspace=mark != " ")) or [""]


def _rows(block: bytes, mark: str, width: int, lines: int, padded: bool) -> pl.DataFrame:
    """A row for each record, broken ones included. Polars takes nothing but standard CSV in UTF-8."""
    header = mark.join(map(str, range(width + 2))).encode() + b"\n"

    def read(content: bytes) -> pl.DataFrame:
        return pl.read_csv(header + content, separator=mark, infer_schema=False, truncate_ragged_lines=True)

    if not padded and not (b"\\" in block and b'\\"' in block):
        with suppress(pl.exceptions.ComputeError):
            rows = read(block)
            swallowed = pl.any_horizontal(_encloses_rows(pl.all(), mark, width), _OVERFLOWS)
            if len(rows) == lines or not rows.select(swallowed.any()).item():
                return rows
    return read(_standard(block, mark, width))


def _encloses_rows(cell: pl.Expr, mark: str, width: int) -> pl.Expr:
    """Whether whole rows lie between a cell's quotes, each with its separators and a time or a number."""
    rows, number = 0.8 * cell.str.count_matches("\n", literal=True), r" *\d[\d\-/:.+TZ年月日 ]*"
    numbers = cell.str.count_matches(rf"(?m)[{mark}]{number}([{mark}]|\r?$)|^{number}[{mark}]")
    return (rows > 0) & (cell.str.count_matches(mark, literal=True) >= rows * (width - 1)) & (numbers >= rows)


def _standard(block: bytes, mark: str, width: int) -> bytes:
    """The block in standard CSV, where a stray quote is text and a damaged or cut row overflows.

    The parsers that take any quotes, such as Arrow's and DuckDB's, lose the rows after an open one.
    """
    text = re.sub("[\udc80-\udcff]", _DAMAGED, block.decode(errors="surrogateescape"))
    end, pad = rf"\r?[{mark}\n]", "" if mark == " " else " *"
    quoted, backslashed = rf'{pad}("(?:[^"]|"")*"){pad}({end})', rf'"(?:[^"\\\n]|\\.)*"{end}'
    cells = pl.Series("cell", [text.removesuffix("\n") + "\n"])
    cells = cells.str.extract_all(rf"{quoted}|{backslashed}|[^{mark}\n]*{end}").explode()
    odd, cell = cells.str.contains_any(['"', _DAMAGED]).arg_true(), pl.col("cell")
    standard = (
        pl.when(_encloses_rows(cell.str.strip_suffix("\n"), mark, width))
        .then(cell.str.replace_all('"', "", literal=True))
        .when(cell.str.contains(rf"\A{quoted}\z"))
        .then(cell.str.replace(rf"\A{quoted}\z", "${1}${2}"))
        .when(cell.str.contains(rf"\A{backslashed}\z"))
        .then(cell.str.replace_all(r"\"", '""', literal=True))
        .otherwise('"' + cell.str.replace_all('"', '""', literal=True).str.replace(rf"({end})\z", '"${1}'))
    )
    # A quote that is never closed is a cut, except between tabs, where text is seldom quoted at all.
    broken = cell.str.contains(_DAMAGED) | (cell.str.contains(r'^"[^"]*\z') & (mark != "\t"))
    standard = pl.when(broken).then(f"?{mark}" * (width + 1) + standard).otherwise(standard)
    cells.scatter(odd, cells[odd].to_frame().select(standard).to_series())
    return cells.str.join("").cast(pl.Binary).item()


def _unguarded(cells: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return cells.str.replace(f"^'({FORMULA})", "${1}") if cells.str.starts_with("'").any() else cells
