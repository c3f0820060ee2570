"""Find the header among a table's first rows, below any titles."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from ripplecast._core.errors import RipplecastError
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.totals.names import is_known

HEADER_WITHIN = 100

_MOST_COLUMNS = 2_000
_LONGEST_NAME = 200


def best_header(rows: Iterable[Sequence[str]], chosen: Mapping[str, str] | None) -> tuple[int, int]:
    """The position of the first row that holds known column names, and how many it holds.

    A title may hold a known word by chance, so a row that names a post and a time wins, and failing that
    the row with most known names, and then most cells.
    """
    best, position = (0, 0), 0
    for index, cells in enumerate(islice(rows, HEADER_WITHIN)):
        filled = [cell.strip()[:_LONGEST_NAME] for cell in cells[:_MOST_COLUMNS] if cell.strip()]
        # Rows of data are not worth matching.
        worded = len(filled) > 1 and (index < 5 or not any(cell[0].isdigit() for cell in filled[:2]))
        matched = match_columns(filled, chosen) if worded else {}
        if {"cascade", "time"} <= set(matched):
            return index, _MOST_COLUMNS + len(matched)
        if len(matched) > 3:
            return index, len(matched)
        known = len({*matched.values(), *filter(is_known, filled)}) if worded else 0
        if (known, len(filled)) > best:
            best, position = (known, len(filled)), index
    return position, best[0]


def literal(name: str) -> str:
    """A column's name, in brackets if Polars would take it for a pattern, as it does `*`."""
    return re.sub(r"^(\*|\^.*\$)$", r"(\1)", name)


def column_names(cells: Sequence[str], name: str) -> list[str]:
    if len(cells) > _MOST_COLUMNS:
        raise RipplecastError(
            "too_many_columns", "{name} has over {most} columns or fields.", name=name, most=_MOST_COLUMNS
        )
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        column = literal(cell.strip().strip("\ufeff\0")[:_LONGEST_NAME]) or f"column {position}"
        while column in names:
            column += " again"
        names[column] = None
    return list(names)
