"""Delimited text, sound or not."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import OnBroken, Table, blocks
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.write import FORMULA

_QUOTED = r'"(?:[^"]|"")*"'
_BACKSLASHED = r'"(?:[^"\\\n]|\\.)*"'
_BROKEN = pl.nth(-1, -2).str.strip_chars() != ""
"""Two spare columns catch any extra fields."""
_DAMAGED = "\ufffe"
"""Marks a damaged cell. Unlike the replacement character, no text holds it."""


def text_table(path: Path, name: str, head: str, reading: Reading) -> Table:
    """Delimited UTF-8 text, which starts with `head`. Its separator is the one that reveals a header."""
    lines = head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]

    def header_by(mark: str) -> tuple[int, int, int, list[str], str]:
        header, known = best_header((_cells(line, mark) for line in lines), reading.chosen(name))
        cells = _cells(lines[header], mark)
        plausible = mark != " " or (known > 1 and not re.search("[,\t;|]", lines[header]))
        return (known if plausible else -1), len(cells), header, cells, mark

    found = [header_by(mark) for mark in ",\t;|" if mark == "," or mark in head]
    found += [header_by(" ")] if max(found)[0] < 2 else []
    _, _, header, cells, separator = max(found, key=lambda each: each[:2])
    columns, origin = column_names(cells, name), reading.report.origin(name)
    padded = separator != " " and re.search(rf'[{separator}] +"[^"{separator}\r\n]', head) is not None

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        first = origin + header + 2
        for block in blocks(path, header + 1, quoted=True):
            rows, broken, first = _parse(block, separator, len(columns), first, padded)
            on_broken(broken)
            yield _unguard(
                pl.DataFrame([*(rows[:, columns.index(name)].alias(name) for name in wanted), rows[LINE]])
            )

    return Table(name, columns, stream, caption=" ".join(lines[:header]))


def _cells(line: str, mark: str) -> list[str]:
    found = re.findall(rf"[{mark}](?: *({_QUOTED})|([^{mark}]*))", mark + line)
    return [quoted[1:-1].replace('""', '"') or bare for quoted, bare in found]


def _parse(
    block: bytes, mark: str, width: int, first: int, padded: bool
) -> tuple[pl.DataFrame, pl.Series, int]:
    """The rows of a block that starts at the line `first`, its broken lines, and the line after it."""
    if (
        not block.isascii()
        and "\ufffd" in (text := block.decode(errors="replace"))
        and text.encode() != block
    ):
        block = text.replace("\ufffd", _DAMAGED).encode()
    rows, quoted = None, b'"' in block
    lines = block.count(b"\n", 0, -1) + 1 if quoted else 0
    if not (quoted and (padded or b'\\"' in block)):
        with suppress(pl.exceptions.ComputeError):
            rows = _read(block, mark, width)
    if rows is None or (
        lines > len(rows)
        and rows.select(pl.any_horizontal(_encloses_rows(pl.all(), mark, width), _BROKEN).any()).item()
    ):
        rows = _read(block := _with_sound_quotes(block.decode(), mark, width).encode(), mark, width)
    line = pl.int_range(first, first + len(rows))
    if lines > len(rows):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    damaged = not block.isascii() and _DAMAGED.encode() in block
    faults = pl.any_horizontal(_BROKEN, *[pl.all().str.contains(_DAMAGED)] * damaged)
    broken = rows.select(faults.fill_null(False)).to_series()
    rows = rows.with_columns(line.alias(LINE))
    return (
        rows.filter(~broken) if broken.any() else rows,
        rows[LINE].filter(broken),
        first + max(lines, len(rows)),
    )


def _read(block: bytes, mark: str, width: int) -> pl.DataFrame:
    header = mark.join(map(str, range(width + 2))).encode() + b"\n"
    return pl.read_csv(header + block, separator=mark, infer_schema=False, truncate_ragged_lines=True)


def _encloses_rows(cell: pl.Expr, mark: str, width: int) -> pl.Expr:
    """Whether whole rows lie between a cell's quotes, each with its separators and a time or a number."""
    rows, number = 0.8 * cell.str.count_matches("\n", literal=True), r" *\d[\d\-/:.+TZ年月日 ]*"
    numbers = cell.str.count_matches(rf"(?m)[{mark}]{number}([{mark}]|\r?$)|^{number}[{mark}]")
    return (rows > 0) & (cell.str.count_matches(mark, literal=True) >= rows * (width - 1)) & (numbers >= rows)


def _unguard(batch: pl.DataFrame) -> pl.DataFrame:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    guarded = (column for column in batch.drop(LINE) if column.str.starts_with("'").any())
    return batch.with_columns(column.str.replace(f"^'({FORMULA})", "${1}") for column in guarded)


def _with_sound_quotes(text: str, mark: str, width: int) -> str:
    """The text by the rules of CSV, so that no stray quote swallows the lines after it."""
    end, whole = rf"\r?[{mark}\n]", pl.Series([text.removesuffix("\n") + "\n"])
    pad = "" if mark == " " else " *"
    quoted = rf"{pad}({_QUOTED}){pad}({end})"
    cells = whole.str.extract_all(rf"{quoted}|{_BACKSLASHED}{end}|[^{mark}\n]*{end}").explode()
    rows = cells.str.contains('"', literal=True).arg_true()
    cell = pl.col("cell")
    # A quote that is never closed is a cut, except between tabs, where text is seldom quoted at all.
    bare = cell.str.replace(r'^"([^"]*)\z', _DAMAGED * (mark != "\t") + "${1}").str.replace_all(
        '"', '""', literal=True
    )
    mended = (
        pl.when(_encloses_rows(cell.str.strip_suffix("\n"), mark, width))
        .then(cell.str.replace_all('"', "", literal=True))
        .when(cell.str.contains(rf"\A{quoted}\z"))
        .then(cell.str.replace(rf"\A{quoted}\z", "${1}${2}"))
        .when(cell.str.contains(rf"\A{_BACKSLASHED}{end}\z"))
        .then(cell.str.replace_all(r"\"", '""', literal=True))
        .otherwise('"' + bare.str.replace(rf"({end})\z", '"${1}'))
    )
    odd = cells[rows].to_frame("cell").unique()
    replaced = cells[rows].replace_strict(odd["cell"], odd.select(mended).to_series())
    return cells.scatter(rows, replaced).str.join("").item()
