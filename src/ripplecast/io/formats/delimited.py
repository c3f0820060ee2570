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
_SOUND = r'\A(?:(?:"(?:[^"\n]|"")*"|[^"{mark}\n]*)(?:\r?[{mark}\n]|\z))*\z'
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

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        first = origin + header + 2
        for block in blocks(path, header + 1, quoted=True):
            rows, broken, first = _parse(block, separator, len(columns), first)
            on_broken(broken)
            yield _unguard(
                pl.DataFrame([*(rows[:, columns.index(name)].alias(name) for name in wanted), rows[LINE]])
            )

    return Table(name, columns, stream)


def _cells(line: str, mark: str) -> list[str]:
    found = re.findall(rf"[{mark}](?: *({_QUOTED})|([^{mark}]*))", mark + line)
    return [quoted[1:-1].replace('""', '"') or bare for quoted, bare in found]


def _parse(block: bytes, mark: str, width: int, first: int) -> tuple[pl.DataFrame, pl.Series, int]:
    """The rows of a block that starts at the line `first`, its broken lines, and the line after it."""
    text = block.decode(errors="replace") if b'"' in block or not block.isascii() else ""
    if "\N{REPLACEMENT CHARACTER}" in text and text.encode() != block:
        block = (text := text.replace("\N{REPLACEMENT CHARACTER}", _DAMAGED)).encode()
    quoted, whole = '"' in text, pl.Series([text * ('"' in text)])
    if quoted and not whole.str.contains(_SOUND.format(mark=mark)).item():
        # Quotes within a cell, as of JSON, mean nothing unless some cell starts with one.
        quoted = whole.str.contains(rf'(^|[{mark}\n]) *"').item()
        if quoted:
            block = (text := _with_sound_quotes(text.removesuffix("\n") + "\n", mark, width)).encode()
    # Two spare columns catch any extra fields.
    header = mark.join(map(str, range(width + 2))).encode() + b"\n"
    rows = pl.read_csv(
        header + block,
        separator=mark,
        quote_char='"' if quoted else None,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    lines, line = block.count(b"\n") if quoted else len(rows), pl.int_range(first, first + len(rows))
    if lines > len(rows):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    faults = [pl.nth(-1, -2).str.strip_chars() != "", *[pl.all().str.contains(_DAMAGED)] * (_DAMAGED in text)]
    broken = rows.select(pl.any_horizontal(faults).fill_null(False)).to_series()
    rows = rows.with_columns(line.alias(LINE))
    return rows.filter(~broken) if broken.any() else rows, rows[LINE].filter(broken), first + lines


def _unguard(batch: pl.DataFrame) -> pl.DataFrame:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    guarded = (column for column in batch.drop(LINE) if column.str.starts_with("'").any())
    return batch.with_columns(column.str.replace(f"^'({FORMULA})", "${1}") for column in guarded)


def _with_sound_quotes(text: str, mark: str, width: int) -> str:
    """The text by the rules of CSV, so that no stray quote swallows the lines after it."""
    end, whole = rf"\r?[{mark}\n]", pl.Series([text])
    pad = "" if mark == " " else " *"
    quoted = rf"{pad}({_QUOTED}){pad}({end})"
    cells = whole.str.extract_all(rf"{quoted}|{_BACKSLASHED}{end}|[^{mark}\n]*{end}").explode()
    rows = cells.str.contains('"', literal=True).arg_true()
    cell = pl.col("cell")
    lines = cell.str.count_matches("\n", literal=True)
    # Between two stray quotes lie whole rows, with their separators and a time or a number.
    swallowed = cell.str.count_matches(rf"\n(?:[^{mark}\n]*[{mark}]){{{max(width - 1, 1)}}}")
    times = cell.str.count_matches(rf"(?m)\n(.*[{mark}])? *\d[\d\-/:.+TZ年月日 ]*([{mark}]|\r?$)")
    stray = (swallowed >= (lines - 2).clip(1)) & (times >= swallowed)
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
