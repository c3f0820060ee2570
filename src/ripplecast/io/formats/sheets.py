"""The tables in a workbook."""

import logging
import re
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option
from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import Table, frame_table, naming
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.parsing.values import EXACT_IN_SHEETS, refuse_rounded

_VAST = re.compile(rb'<dimension ref="\w+:(?:[A-Z]{3}\d+|[A-Z]+\d{6,})"')
_FAR_COLUMN = re.compile(rb'<c r="[A-Z]{3}\d+"[^>]*?(?:/>|>.*?</c>)', re.DOTALL)
_FAR_ROW = re.compile(rb'<row r="(\d{6,})"[^>]*?(?:/>|>.*?</row>)', re.DOTALL)

# It warns of each empty column.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def sheet_tables(path: Path, name: str, reading: Reading) -> list[Table]:
    """The sheets of a workbook that are not empty, or the one asked for."""
    import fastexcel

    with naming([name], Exception):
        book = fastexcel.read_excel(_without_far_cells(path))
    sheets, asked = book.sheet_names, reading.options.sheet
    if asked in sheets:
        sheets = [asked]
    elif asked is not None and len(sheets) > 1:
        raise RipplecastError(
            "no_such_sheet",
            '{name} has no sheet "{sheet}". Choose from {options}.',
            name=name,
            sheet=asked,
            options=[Option("sheet", sheet) for sheet in sheets],
        )
    labels = {sheet: name if len(sheets) == 1 else f"{name} sheet {sheet}" for sheet in sheets}
    with naming([name], fastexcel.FastExcelError):
        return [table for sheet in sheets if (table := _table(book, sheet, labels[sheet], reading))]


def _table(book: Any, sheet: str, name: str, reading: Reading) -> Table | None:
    cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    if cells.is_empty():
        return None
    top = cells.head(HEADER_WITHIN).fill_null("").rows()
    header, _ = best_header(top, reading.chosen(name))
    rows, first = cells.slice(header + 1), reading.report.origin(name, "row") + header + 2
    rows.columns = column_names(top[header], name)
    matched = match_columns(rows.columns, reading.chosen(name))
    for ids in (rows[matched[ours]] for ours in ("cascade", "user", "parent") if ours in matched):
        if _look_rounded(ids):
            typed = book.load_sheet(sheet, header_row=None, skip_rows=header + 1).to_polars()
            with reading.placing(pl.Series([first]), ids.name):
                are_numbers = typed.dtypes[rows.columns.index(ids.name)].is_numeric()
                refuse_rounded(pl.Series([are_numbers]), ids.drop_nulls().head(1))
    caption = " ".join(cell for row in top[:header] for cell in row if cell)
    return replace(frame_table(rows, name, first), caption=caption)


def _without_far_cells(path: Path) -> bytes:
    """A workbook without stray cells far from its tables: all the empty ones between would take memory."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(copy := BytesIO(), "w") as near:
        for name in book.namelist():
            if _VAST.search(part := book.read(name), 0, 4_096):
                most = 2 * part.count(b"<row ")
                part = _FAR_ROW.sub(lambda row: row[0] * (int(row[1]) <= most), _FAR_COLUMN.sub(b"", part))  # noqa: B023
            near.writestr(name, part)
    return copy.getvalue()


def _look_rounded(ids: pl.Series) -> bool:
    """Whether long ids look as if a spreadsheet had held them as numbers."""
    sizes = ids.cast(pl.Float64, strict=False)
    long = ids.filter(sizes >= EXACT_IN_SHEETS)
    return len(long) > 0 and (long.str.ends_with("0").all() or (sizes > 2**53).any())
