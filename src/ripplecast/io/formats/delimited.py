"""Delimited text, sound or not."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import OnBroken, Table, blocks
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.write import FORMULA

_QUOTED = r'"(?:[^"]|"")*"'
_BACKSLASHED = r'"(?:[^"\\\n]|\\.)*"'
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

    marks = (mark for mark in ",\t;| " if mark == "," or mark in head)
    _, _, header, cells, separator = max(map(header_by, marks), key=lambda found: found[:2])
    columns, origin = column_names(cells, name), reading.report.origin(name)

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        first = origin + header + 2
        for block in blocks(path, header + 1, quoted=True):
            rows = _parse(block, separator, columns, first, on_broken)
            yield rows.select(pl.selectors.by_name(*wanted, LINE))
            first += block.count(b"\n")

    return Table(name, columns, stream)


def _cells(line: str, mark: str) -> list[str]:
    found = re.findall(rf"[{mark}](?: *({_QUOTED})|([^{mark}]*))", mark + line)
    return [quoted[1:-1].replace('""', '"') or bare for quoted, bare in found]


def _parse(block: bytes, separator: str, columns: list[str], first: int, on_broken: OnBroken) -> pl.DataFrame:
    """The rows of a block that starts at the line `first`. Two spare columns catch any extra fields."""
    if not block.isascii() and (text := block.decode(errors="replace")).encode() != block:
        block = text.replace("\N{REPLACEMENT CHARACTER}", _DAMAGED).encode()
    if quoted := b'"' in block:
        block = _with_sound_quotes(block.decode().removesuffix("\n") + "\n", separator, len(columns)).encode()
    damaged = not block.isascii() and _DAMAGED.encode() in block
    header = separator.join(map(str, range(len(columns) + 2))).encode() + b"\n"
    rows = pl.read_csv(header + block, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    line = pl.int_range(first, first + len(rows))
    if quoted and block.count(b"\n") > len(rows):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    faults = [pl.nth(-1, -2).str.strip_chars() != "", *[pl.all().str.contains(_DAMAGED)] * damaged]
    lines, broken = rows.select(line.alias(LINE), pl.any_horizontal(faults).fill_null(False))
    on_broken(lines.filter(broken))
    rows = pl.DataFrame([*(column.alias(name) for column, name in zip(rows, columns, strict=False)), lines])
    if b"'" in block:
        # An apostrophe keeps a spreadsheet from running text as a formula.
        rows = rows.with_columns(pl.col(pl.String).str.replace(f"^'({FORMULA})", "${1}"))
    return rows.filter(~broken) if broken.any() else rows


def _with_sound_quotes(text: str, mark: str, width: int) -> str:
    """The text by the rules of CSV, so that a stray quote cannot swallow the lines after it."""
    end, whole = rf"\r?[{mark}\n]", pl.Series([text])
    if whole.str.contains(rf'\A(?:(?:"(?:[^"\n]|"")*"|[^"{mark}\n]*){end})*\z').item():
        return text
    pad = "" if mark == " " else " *"
    quoted = rf"{pad}({_QUOTED}){pad}({end})"
    cells = whole.str.extract_all(rf"{quoted}|{_BACKSLASHED}{end}|[^{mark}\n]*{end}").explode()
    rows = cells.str.contains('"', literal=True).arg_true()
    cell = pl.col("cell")
    lines = cell.str.count_matches("\n", literal=True)
    # Between two stray quotes lie whole rows, with their separators and times.
    swallowed = cell.str.count_matches(rf"\n(?:[^{mark}\n]*[{mark}]){{{max(width - 1, 1)}}}")
    times = cell.str.count_matches(r"\n.*(\d:\d\d|\d{9})")
    stray = (swallowed >= (lines - 2).clip(1)) & ((times >= swallowed) | (swallowed > 3))
    # A quote that is never closed is a cut, except between tabs, where text is seldom quoted at all.
    bare = cell.str.replace(r'^"([^"]*)\z', _DAMAGED * (mark != "\t") + "${1}").str.replace_all(
        '"', '""', literal=True
    )
    mended = (
        pl.when(stray)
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
