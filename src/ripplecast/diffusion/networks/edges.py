"""Read an edge list: with a header or without, and with any further columns ignored."""

import csv
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.io.formats.sources import Source, find
from ripplecast.io.formats.tables import Table, memory_table, naming
from ripplecast.io.options import Reading
from ripplecast.io.parsing.values import BadValue, as_ids, shorten
from ripplecast.io.report import LINE, ReadReport

# The sender's column, then the receiver's.
_FOLLOWING = (("followee", "follower"), ("followed", "follower"), ("following", "follower"))
_HEADERS = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("fromnode", "tonode"), ("node1", "node2"),
    ("user1", "user2"), ("user", "friend"), *_FOLLOWING,
)  # fmt: skip
_SEPARATORS = ("\t", ",", ";", "|", " ")
_HEADER_WITHIN = 100
_COMMENT = r"^\s*([#%]+(\s|$)|sep=)"
_MARKED = r"^\s*[#%]"
"""With no space behind the mark, a line above the links may be a comment, or start with an id like #tea."""
_ADVICE = Message("edges_advice", "An edge list has two ids a line, and may have the header source,target.")

_Ends = tuple[pl.Series, pl.Series]


class EdgeList(NamedTuple):
    sources: pl.Series
    targets: pl.Series
    directed: bool
    """Whether the header says who follows whom."""


def read_edges(edges: Any) -> EdgeList:
    """The links in a file, or in a Polars, pandas or Arrow table."""
    if not isinstance(edges, str | PathLike):
        report = ReadReport()
        return _from_table(memory_table(edges, report), report)
    with TemporaryDirectory() as scratch:
        reading = Reading()
        source, *others = find(Path(edges), reading, Path(scratch))
        if others or source.kind in ("folder", "zip"):
            raise RipplecastError(
                "edges_not_one_file",
                "{path} is not one file. Name the file that holds the edge list.",
                path=str(edges),
            )
        with naming([source.name]):
            if source.kind == "text" and "\0" not in source.head:
                return _from_text(source)
            if not source.tables:
                raise RipplecastError(_no_links(source.name))
            return _from_table(source.tables[0], reading.report, sheet=source.kind == "workbook")


def _no_links(name: str) -> Message:
    return Message("edges_empty", "{name} has no links. {advice}", name=name, advice=_ADVICE)


def _named_ends(cells: Sequence[str]) -> tuple[int, int, bool] | None:
    """The places of the sender and the receiver in a header, and whether it gives a direction."""
    names = [re.sub(r"[\W_]", "", cell.lower()).removesuffix("id") for cell in cells]
    for pair in _HEADERS:
        if set(pair) <= set(names):
            return names.index(pair[0]), names.index(pair[1]), pair in _FOLLOWING
    return None


def _from_table(table: Table, report: ReadReport, *, sheet: bool = False) -> EdgeList:
    if len(table.columns) < 2:
        raise RipplecastError(
            "edges_one_column", "{name} has fewer than two columns. {advice}", name=table.name, advice=_ADVICE
        )
    header = _named_ends(table.columns)
    first, second, directed = header or (0, 1, False)
    names = [table.columns[first], table.columns[second]]
    if header is None and (sheet or len(table.columns) > 2):
        raise RipplecastError(
            "edges_unnamed", "{name}: name the two columns of ids source and target.", name=table.name
        )
    batches = list(table.batches(names, lambda lines: _refuse_broken(lines, report)))
    if not batches:
        raise RipplecastError(_no_links(table.name))
    rows = pl.concat(batches, how="vertical_relaxed")
    return EdgeList(*_ends(rows[names[0]], rows[names[1]], rows[LINE], report), directed)


def _refuse_broken(lines: pl.Series, report: ReadReport) -> None:
    if len(lines):
        raise RipplecastError(
            "edges_broken", "{place} cannot be read. {advice}", place=report.place(lines[0]), advice=_ADVICE
        )


def _from_text(source: Source) -> EdgeList:
    separator, skipped, header = _layout(source)
    first, second, directed = header or (0, 1, False)
    lines = pl.read_lines(source.text, glob=False).with_columns(
        pl.col("line").str.strip_prefix("\ufeff").alias("text"),
        (pl.int_range(pl.len()) + source.origin + 1).alias(LINE),
    )
    text = pl.col("text")
    lines = lines.slice(skipped).filter(~text.str.contains(_COMMENT))
    if separator == " ":
        cell = r'("[^"]*"|\S+)'
        pattern = r"^\s*" + cell + rf"(?:\s+{cell})?" * max(first, second)
    else:
        cell = rf'( *"(?:[^"]|"")*" *|[^{separator}]*)'
        pattern = "^" + cell + rf"(?:[{separator}]{cell})?" * max(first, second)
    cells = lines.select(text.str.extract_groups(pattern)).to_series().struct.unnest()
    ends = _ends(_unquoted(cells[:, first]), _unquoted(cells[:, second]), lines[LINE], source.reading.report)
    return EdgeList(*(ends if header else _without_header(*ends, source.name)), directed)


def _layout(source: Source) -> tuple[str, int, tuple[int, int, bool] | None]:
    """The separator, the number of lines before the links, and what `_named_ends` makes of any header."""
    lines = [line.strip("\r") for line in source.head.split("\n")[:_HEADER_WITHIN]]
    # NetworkX ends each line with the link's attributes in braces.
    rows = {
        place: line.partition(" {")[0]
        for place, line in enumerate(lines)
        if line.strip() and not re.match(_COMMENT, line)
    }
    if not rows:
        raise RipplecastError(_no_links(source.name))
    plain = {place: row for place, row in rows.items() if not re.match(_MARKED, row)}
    for place, row in plain.items():
        for separator in _SEPARATORS:
            if header := _named_ends(_cells(row, separator)):
                return separator, place + 1, header
    links = list((plain or rows).values())
    common = (mark for mark in _SEPARATORS if sum(mark in link for link in links) > len(links) / 2)
    separator = next(common, " ")
    first = next(
        place for place, row in rows.items() if place in plain or _is_like(row, links[-1], separator)
    )
    return separator, first, None


def _cells(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else next(csv.reader([line], delimiter=separator))


def _is_like(marked: str, link: str, separator: str) -> bool:
    """Whether a line that starts with # or % is a link too: as wide as this one, and among ids of text."""
    cells, usual = _cells(marked, separator), _cells(link, separator)
    among_text = not all(cell.strip().isdecimal() for cell in usual[:2])
    return marked == link or (len(cells) == len(usual) and among_text and not cells[0].endswith(":"))


def _unquoted(cells: pl.Series) -> pl.Series:
    if not cells.str.contains('"', literal=True).any():
        return cells
    return cells.str.replace(r'^\s*"(.*)"\s*$', "${1}").str.replace_all('""', '"', literal=True)


def _ends(sources: pl.Series, targets: pl.Series, lines: pl.Series, report: ReadReport) -> _Ends:
    """Both columns as ids, without the empty rows."""
    try:
        sources, targets = as_ids(sources), as_ids(targets)
    except BadValue as error:
        raise RipplecastError(
            "edges_bad_id", "{place} {reason}.", place=report.place(lines[error.row]), reason=error.args[0]
        ) from None
    lone = sources.is_null() != targets.is_null()
    if lone.any():
        raise RipplecastError(
            "edges_one_node",
            "{place} names only one node. {advice}",
            place=report.place(lines.filter(lone)[0]),
            advice=_ADVICE,
        )
    return sources.drop_nulls(), targets.drop_nulls()


def _without_header(sources: pl.Series, targets: pl.Series, name: str) -> _Ends:
    """The links of a file with no known header, whose first line may yet be one."""
    if len(sources) < 2:
        return sources, targets
    top, rest = [sources[0], targets[0]], pl.concat([sources[1:], targets[1:]])
    if any(cell.isdecimal() for cell in top) or rest.is_in(top).any():
        return sources, targets
    if rest.str.contains(r"^\d+$").all():
        return sources[1:], targets[1:]
    raise RipplecastError(
        "edges_header_or_link",
        '{name} starts with "{first}" and "{second}", which could be a header or a link. '
        "Start it with the header source,target.",
        name=name,
        first=shorten(top[0]),
        second=shorten(top[1]),
    )
