"""Lay a table out for a terminal of any width."""

import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from textwrap import indent
from typing import TYPE_CHECKING, NamedTuple

from ripplecast._core.durations import format_duration
from ripplecast.cli.console import printable

if TYPE_CHECKING:
    import polars as pl

_GAP, _INDENT = 2, "      "
_WIDEST_TEXT, _WIDEST_PROSE = 36, 110
_KEYS = ("rank", "cascade", "age", "model", "group")


class _TextColumn(NamedTuple):
    header: str
    cells: list[str]
    width: int
    numeric: bool


def print_table(
    table: "pl.DataFrame",
    *,
    title: str | None = None,
    durations: Sequence[str] = (),
    below: Sequence[str] = (),
) -> None:
    """Print to standard output. The columns in `below` are prose, and get lines of their own under each row.

    Columns that do not fit the terminal follow in a further block, beside the row's keys again.
    """
    from ripplecast._core.text_table import text_table

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    columns = [_column(column, column.name in durations) for column in table if column.name not in below]
    prose = [table[name] for name in below if name in table]
    blocks = []
    for block in _blocks(columns, width):
        cells = {column.header: column.cells for column in block}
        right = [column.header for column in block if column.numeric]
        rows = text_table(cells, right, spaced=bool(prose)).split("\n\n")
        for row, texts in enumerate(zip(*prose, strict=True)):
            for text in filter(None, texts):
                rows[row] += "\n" + indent(
                    _wrap(printable(text), min(width, _WIDEST_PROSE) - len(_INDENT)), _INDENT
                )
        blocks.append("\n".join(rows))
        prose = []
    print(*[printable(title)] if title else [], "\n\n".join(blocks), sep="\n")


def _blocks(columns: list[_TextColumn], width: int) -> Iterator[list[_TextColumn]]:
    keys = [columns[0], *(column for column in columns[1:2] if column.header in _KEYS)]
    block = list(keys)
    for column in columns[len(keys) :]:
        if len(block) > len(keys) and sum(one.width + _GAP for one in block) + column.width > width:
            yield block
            block = list(keys)
        block.append(column)
    yield block


def _column(column: "pl.Series", duration: bool) -> _TextColumn:
    from rich.cells import cell_len

    from ripplecast.cascades import ID_COLUMNS

    numeric, form = column.dtype.is_numeric(), _number_form(column)
    cells = [_text(value, form, duration) for value in column]
    if not numeric and column.name not in ID_COLUMNS:
        cells = [_wrap(text, _WIDEST_TEXT) for text in cells]
    words = printable(column.name).replace("_", " ")
    width = max(map(cell_len, [*words.split(), *"\n".join(cells).split("\n")]))
    return _TextColumn(_wrap(words, width), cells, width, numeric)


def _wrap(text: str, width: int) -> str:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    if cell_len(text) <= width:
        return text
    return "\n".join(line.plain.rstrip() for line in Text(text).wrap(Console(), max(width, 2)))


def _number_form(column: "pl.Series") -> str:
    """One number of decimals for a whole column, so that it lines up."""
    sizes = [abs(value) for value in column if isinstance(value, float) and value and math.isfinite(value)]
    if all(size.is_integer() for size in sizes):
        return ",.0f"
    if min(sizes) < 0.001 and sorted(sizes)[len(sizes) // 2] < 0.01:
        return ".3g"
    return f",.{3 if min(sizes) < 10 else 1}f"


def _text(value: object, form: str, duration: bool) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else ""
        case int() | float() if not math.isfinite(value):
            return "–" if math.isnan(value) else "∞"
        case int() | float() if duration:
            return format_duration(value)
        case int():
            return f"{value:,}"
        case float():
            return format(value, form)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case _:
            return printable(str(value)).replace("\n", " ")
