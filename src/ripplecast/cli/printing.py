"""Lay a table out for a terminal of any width."""

import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import TYPE_CHECKING

from ripplecast._core.durations import format_duration
from ripplecast.cli.console import printable

if TYPE_CHECKING:
    import polars as pl

_GAP, _INDENT = "  ", "      "
_WIDEST_TEXT, _WIDEST_PROSE = 36, 110
_IDS = ("cascade", "user", "parent")
_KEYS = ("rank", "cascade", "age", "model", "group")


@dataclass(frozen=True)
class _Column:
    name: str
    cells: list[list[str]]
    """The lines of the header, then those of each row, all padded to one width."""
    width: int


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
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    columns = [_column(column, column.name in durations) for column in table if column.name not in below]
    prose = [table[name] for name in below if name in table]
    lines = [printable(title)] if title else []
    for number, block in enumerate(_blocks(columns, width)):
        lines += [""] * (number > 0) + _row(block, 0)
        lines.append("─" * _width(block))
        for row in range(len(table)):
            lines += _row(block, row + 1)
            for text in filter(None, (column[row] for column in prose if number == 0)):
                wrapped = _wrap(printable(text), min(width, _WIDEST_PROSE) - len(_INDENT))
                lines += [_INDENT + line for line in wrapped]
    print("\n".join(lines))


def _blocks(columns: list[_Column], width: int) -> Iterator[list[_Column]]:
    keys = [columns[0], *(column for column in columns[1:2] if column.name in _KEYS)]
    block = list(keys)
    for column in columns[len(keys) :]:
        if len(block) > len(keys) and _width([*block, column]) > width:
            yield block
            block = list(keys)
        block.append(column)
    yield block


def _width(block: list[_Column]) -> int:
    return sum(column.width for column in block) + len(_GAP) * (len(block) - 1)


def _row(block: list[_Column], row: int) -> list[str]:
    # A header stands on its last line, and a row hangs from its first.
    step = 1 if row else -1
    lines = [
        _GAP.join(part or " " * column.width for part, column in zip(parts, block, strict=True)).rstrip()
        for parts in zip_longest(*(column.cells[row][::step] for column in block))
    ]
    return lines[::step]


def _column(column: "pl.Series", duration: bool) -> _Column:
    from rich.cells import cell_len

    numeric, form = column.dtype.is_numeric(), _number_form(column)
    texts = [_text(value, form, duration) for value in column]
    cells = [[text] if numeric or column.name in _IDS else _wrap(text, _WIDEST_TEXT) for text in texts]
    words = printable(column.name).replace("_", " ")
    width = max(map(cell_len, [*words.split(), *(line for cell in cells for line in cell)]), default=1)

    def padded(line: str) -> str:
        padding = " " * (width - cell_len(line))
        return padding + line if numeric else line + padding

    return _Column(column.name, [list(map(padded, cell)) for cell in [_wrap(words, width), *cells]], width)


def _wrap(text: str, width: int) -> list[str]:
    from rich.console import Console
    from rich.text import Text

    if text.isascii() and len(text) <= width and "\n" not in text:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(Console(), max(width, 2))]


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
