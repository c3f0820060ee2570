"""Tables with a header row somewhere near the top: delimited text and spreadsheets."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from ripplecast.errors import RipplecastError
from ripplecast.io.columns import match_columns
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.tables import BATCH_ROWS, OnBroken, Table, batches, frame_table, numbered
from ripplecast.io.values import shorten
from ripplecast.io.write import FORMULA

_SEPARATORS = ",\t;| "
_HEADER_WITHIN = 100
_MOST_COLUMNS = 2_000
_LINES_IN_A_ROW = 1_000
_EXACT_IN_SHEETS = 1e15


def _best_header(rows: Iterable[Sequence[str]], chosen: Mapping[str, str] | None) -> tuple[int, int]:
    """The position of the first row that holds known column names, and how many it holds.

    A title may hold a known word by chance, so a row that names a post and a time wins, and failing that
    the row with most known names, and then most cells.
    """
    best, position = (0, 0), 0
    for index, cells in enumerate(rows):
        filled = [cell.strip() for cell in cells[:_MOST_COLUMNS] if cell.strip()]
        matched = match_columns(filled, chosen) if len(filled) > 1 else {}
        if {"cascade", "time"} <= set(matched):
            return index, _MOST_COLUMNS + len(matched)
        if (len(matched), len(filled)) > best:
            best, position = (len(matched), len(filled)), index
    return position, best[0]


def _names(cells: Sequence[str], name: str) -> list[str]:
    if len(cells) > _MOST_COLUMNS:
        raise RipplecastError(f"{name} has {len(cells):,} columns, and the limit is {_MOST_COLUMNS:,}.")
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        column = cell.strip().strip("\ufeff\0") or f"column {position}"
        while column in names:
            column += f" {position}th"
        names[column] = None
    return list(names)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])
    except csv.Error:
        return []


def text_table(path: Path, name: str, head: str, reading: Reading) -> Table:
    """Delimited UTF-8 text, which starts with `head`. Its separator is the one that reveals a header."""
    lines = head.split("\n")[:_HEADER_WITHIN]
    found = {
        separator: _best_header((_split(line, separator) for line in lines), reading.options.columns)
        for separator in _SEPARATORS[:-1]
        if separator in head
    }
    if not any(known for _, known in found.values()):
        spaced = _best_header((_split(line, " ") for line in lines), reading.options.columns)
        found |= {" ": spaced} if spaced[1] > 1 else {}
    separator = max(
        found, key=lambda mark: (found[mark][1], len(_split(lines[found[mark][0]], mark))), default=","
    )
    header = found.get(separator, (0, 0))[0]
    columns = _names(_split(lines[header], separator), name)
    origin = reading.report.origin(name)
    mark = re.escape(separator)
    padded_quotes = separator != " " and re.search(rf'{mark} "[^"\r\n{mark}][^"\n]*" *({mark}|\r?\n)', head)

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        # Every column is parsed, wanted or not: only then is a line with too many fields noticed.
        scan = pl.scan_csv(
            path,
            has_header=False,
            skip_lines=header + 1,
            separator=separator,
            schema=dict.fromkeys(columns, pl.String),
            raise_if_empty=False,
            glob=False,
        )
        done = 0
        try:
            if not padded_quotes:
                for batch in numbered(batches(scan), origin + header + 2):
                    yield _unguard(batch.select(pl.selectors.by_name(*wanted, LINE)))
                    done += len(batch)
                return
        except pl.exceptions.PolarsError:
            pass
        rows = islice(_rows(path, separator, header + 1, len(columns)), done, None)
        while piece := list(islice(rows, BATCH_ROWS)):
            on_broken(pl.Series([origin + line for line, cells in piece if cells is None], dtype=pl.Int64))
            sound = [(line, cells) for line, cells in piece if cells is not None]
            batch = pl.DataFrame(
                pl.Series(column, [cells[index] or None for _, cells in sound], pl.String)
                for column, index in zip(wanted, map(columns.index, wanted), strict=True)
            )
            yield _unguard(
                batch.with_columns(pl.Series(LINE, [origin + line for line, _ in sound], pl.Int64))
            )

    return Table(name, columns, stream)


def _rows(path: Path, separator: str, skip: int, width: int) -> Iterator[tuple[int, list[str] | None]]:
    """The slow way, for a file that is not sound CSV: each row's line and cells, or None if it is broken.

    After a broken row, reading resumes on its second line, so a stray quote costs that line alone.
    """
    taken: list[str] = []
    again: list[str] = []

    def lines(file: Iterator[str]) -> Iterator[str]:
        while len(taken) < _LINES_IN_A_ROW and (line := again.pop() if again else next(file, "")):
            taken.append(line)
            yield line

    with path.open(encoding="utf-8", errors="surrogateescape", newline="\n") as opened:
        file, number, reader = islice(opened, skip, None), skip + 1, None
        while True:
            reader = reader or csv.reader(
                lines(file), delimiter=separator, strict=True, skipinitialspace=separator != " "
            )
            try:
                cells = next(reader)
                "".join(cells).encode()
                if any(cells[width:]):
                    raise csv.Error
            except StopIteration:
                return
            except (csv.Error, UnicodeError):
                again += reversed(taken[1:])
                del taken[1:]
                reader = None
                yield number, None
            else:
                yield number, cells + [""] * (width - len(cells))
            number += len(taken)
            taken.clear()


def _unguard(batch: pl.DataFrame) -> pl.DataFrame:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return batch.with_columns(
        column.str.replace(f"^'({FORMULA})", "${1}")
        for column in batch.drop(LINE)
        if column.str.starts_with("'").any()
    )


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
            top = cells.head(_HEADER_WITHIN).fill_null("").rows()
            header, _ = _best_header(top, reading.options.columns)
            label = name if len(sheets) == 1 else f"{name} sheet {sheet}"
            rows = cells.slice(header + 1)
            rows.columns = _names(top[header], label)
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
