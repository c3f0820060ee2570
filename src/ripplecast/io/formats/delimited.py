"""Delimited text, sound or not."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice
from pathlib import Path

import polars as pl

from ripplecast.io.formats.header import HEADER_WITHIN, best_header, column_names
from ripplecast.io.formats.tables import OnBroken, Table
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.write import FORMULA

_SEPARATORS = ",\t;| "
_BLOCK_BYTES = 1 << 23
_LINES_IN_A_ROW = 1_000


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])
    except csv.Error:
        return []


def text_table(path: Path, name: str, head: str, reading: Reading) -> Table:
    """Delimited UTF-8 text, which starts with `head`. Its separator is the one that reveals a header."""
    lines = head.split("\n")[:HEADER_WITHIN]
    found = {
        separator: best_header((_split(line, separator) for line in lines), reading.options.columns)
        for separator in _SEPARATORS[:-1]
        if separator in head
    }
    if not any(known for _, known in found.values()):
        spaced = best_header((_split(line, " ") for line in lines), reading.options.columns)
        found |= {" ": spaced} if spaced[1] > 1 else {}
    separator = max(
        found, key=lambda mark: (found[mark][1], len(_split(lines[found[mark][0]], mark))), default=","
    )
    header = found.get(separator, (0, 0))[0]
    columns = column_names(_split(lines[header], separator), name)
    origin = reading.report.origin(name)
    mark = re.escape(separator)
    padded_quotes = separator != " " and re.search(rf'{mark} "[^"\r\n{mark}][^"\n]*" *({mark}|\r?\n)', head)

    def stream(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        first = origin + header + 2
        for block in _blocks(path, header + 1):
            batch = None if padded_quotes else _parse(block, separator, columns, first)
            if batch is None:
                batch = _parse_damaged(block, separator, columns, first, on_broken)
            yield _unguard(batch.select(pl.selectors.by_name(*wanted, LINE)))
            first += block.count(b"\n")

    return Table(name, columns, stream)


def _blocks(path: Path, skip: int) -> Iterator[bytes]:
    """The file after `skip` lines, in pieces that end outside quotes. A fault then slows only its piece."""
    with path.open("rb") as file:
        deque(islice(file, skip), maxlen=0)
        while block := file.read(_BLOCK_BYTES):
            pieces = [block, file.readline()]
            quotes = sum(piece.count(b'"') for piece in pieces if b'"' in piece)
            while quotes % 2 and pieces[-1] and len(pieces) < _LINES_IN_A_ROW:
                pieces.append(file.readline())
                quotes += pieces[-1].count(b'"')
            yield b"".join(pieces)


def _parse(block: bytes, separator: str, columns: list[str], first: int) -> pl.DataFrame | None:
    """The rows of a block that starts at the line `first`, or None if it is not sound CSV."""
    # The header keeps Polars from taking the block's first row for one. Every column is parsed,
    # wanted or not: only then is a line with too many fields noticed.
    header = separator.join(f"c{index}" for index in range(len(columns))).encode() + b"\n"
    try:
        rows = pl.read_csv(header + block, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    rows.columns = columns
    line = pl.int_range(first, first + len(rows))
    if b'"' in block and block.count(b"\n", 0, -1) >= len(rows):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    return rows.with_columns(line.alias(LINE))


def _parse_damaged(
    block: bytes, separator: str, columns: list[str], first: int, on_broken: OnBroken
) -> pl.DataFrame:
    """The slow way. A broken row costs only its first line, as reading resumes on the next."""
    lines = list(StringIO(block.decode(errors="surrogateescape"), newline="\n"))
    rows, places, broken, done, width = [], [], [], 0, len(columns)
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=separator != " ")
        try:
            for cells in reader:
                "".join(cells).encode()
                if any(cells[width:]):
                    raise csv.Error
                rows.append((cells + [""] * width)[:width])
                places.append(first + done)
                done = start + reader.line_num
        except (csv.Error, UnicodeError):
            broken.append(first + done)
            done += 1
    on_broken(pl.Series(broken, dtype=pl.Int64))
    table = pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")
    return table.with_columns(pl.all().replace("", None), pl.Series(LINE, places, pl.Int64))


def _unguard(batch: pl.DataFrame) -> pl.DataFrame:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return batch.with_columns(
        column.str.replace(f"^'({FORMULA})", "${1}")
        for column in batch.drop(LINE)
        if column.str.starts_with("'").any()
    )
