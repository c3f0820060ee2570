"""The tables in a workbook."""

from pathlib import Path

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import Table, frame_table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.parsing.values import shorten

_EXACT_IN_SHEETS = 1e15


def sheet_tables(path: Path, name: str, reading: Reading) -> list[Table]:
    """The sheets of a workbook that hold a table: those with events if any has, or the one asked for."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = book.sheet_names
        if reading.options.sheet is not None and reading.options.sheet in sheets:
            sheets = [reading.options.sheet]
        elif reading.options.sheet is not None and len(sheets) > 1:
            raise RipplecastError(f'{name} has no sheet "{reading.options.sheet}", only {", ".join(sheets)}.')
        tables = []
        for sheet in sheets:
            cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if cells.is_empty():
                continue
            top = cells.head(HEADER_WITHIN).fill_null("").rows()
            header, _ = best_header(top, reading.options.columns)
            label = name if len(sheets) == 1 else f"{name} sheet {sheet}"
            rows = cells.slice(header + 1)
            rows.columns = column_names(top[header], label)
            matched = match_columns(rows.columns, reading.options.columns)
            for column in (matched[ours] for ours in ("cascade", "user", "parent") if ours in matched):
                if _ends_in_zeros(rows[column]):
                    typed = book.load_sheet(sheet, header_row=None, skip_rows=header + 1).to_polars()
                    if typed.dtypes[rows.columns.index(column)].is_numeric():
                        raise RipplecastError(
                            f'{label}: "{shorten(column)}" holds long ids as numbers, which the '
                            "spreadsheet has rounded to 15 digits, so different ids can no longer be told "
                            "apart. Export the file again with the ids as text."
                        )
            tables.append(frame_table(rows, label, reading.report.origin(label, "row") + header + 2))
    except fastexcel.FastExcelError as error:
        raise RipplecastError(
            f"{name} is not a workbook that can be read: {str(error).splitlines()[0]}"
        ) from error
    return tables


def _ends_in_zeros(ids: pl.Series) -> bool:
    """Whether long ids look as if a spreadsheet had held them as numbers."""
    sizes = ids.cast(pl.Float64, strict=False)
    long = ids.filter(sizes >= _EXACT_IN_SHEETS)
    return len(long) > 0 and (long.str.ends_with("0").all() or (sizes > 2**53).any())
