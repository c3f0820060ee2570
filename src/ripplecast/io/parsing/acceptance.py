"""Put a table's match in the report, or refuse it for the columns that it lacks."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from ripplecast._core.messages import Message, Option
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POST_PREFIX, squash
from ripplecast.io.parsing.values import shorten
from ripplecast.io.report import ColumnError, TableMatch

REPOST_TEXT = r"^RT @\w+|//\s?@[^:：\s]+[:：]|^(转发微博|轉發微博|Repost)。?$"


def accept(
    table: Table, matched: dict[str, str], needed: Sequence[str], reading: Reading, role: str = "log"
) -> dict[str, str]:
    """The match with the columns that the user keeps. `role` is log, posts or users."""
    report, chosen = reading.report, reading.chosen(table.name) if role == "log" else {}
    if role == "log":
        spare = {squash(name): name for name in table.columns if name not in matched.values()}
        kept = [name for name in set(reading.options.keep) if squash(name) in spare]
        matched |= {POST_PREFIX + name: spare.pop(squash(name)) for name in kept}
        report.unmatched = list(dict.fromkeys([*report.unmatched, *spare.values()]))
    shown = {ours: theirs for ours, theirs in matched.items() if role == "log" or POST_PREFIX not in ours}
    report.columns = shown | report.columns
    report.tables.append(TableMatch(table.name, role, list(table.columns), shown))
    lacking = {
        ours: chosen.get(ours) or ours
        for ours in needed
        if ours not in matched or squash(chosen.get(ours) or matched[ours]) != squash(matched[ours])
    }
    if lacking:
        raise missing_columns(table, list(lacking), list(lacking.values()), matched)
    return matched


def missing_columns(
    table: Table, missing: Sequence[str], wanted: Sequence[str], matched: Mapping[str, str]
) -> ColumnError:
    """The error for a table that lacks the `wanted` names for the `missing` ones of ours."""
    about = {"table": table.name, "columns": [shorten(name) for name in table.columns[:30]]}
    if not matched and any(re.search(r"\d{9}|\d\d:\d\d", name) for name in table.columns):
        message = Message(
            "no_header",
            "{table} has no header: it begins with {columns}. Put a line above it that names the columns, "
            "such as cascade, user and time.",
            **about,
        )
    elif wanted == ["cascade"] and "time" in matched and _holds_reposts(table.sample):
        message = Message(
            "names_no_original",
            "{table} holds reposts, but no column is seen to name their original. Export it again with "
            "the original's id, or choose that with {@columns:cascade=NAME}. Its columns are: {columns}.",
            **about,
        )
    else:
        message = Message(
            "missing_columns",
            "{table} has no {wanted} column. Its columns are: {columns}. Choose with {options}.",
            wanted=[f'"{name}"' for name in wanted],
            options=[Option("columns", f"{ours}=NAME") for ours in missing],
            **about,
        )
    return ColumnError(message, missing, table.columns, matched)


def _holds_reposts(rows: pl.DataFrame) -> bool:
    return any(
        re.match("forwarded|copy_history", each.name) or each.str.contains(REPOST_TEXT).any() for each in rows
    )
