"""What is known of posts and users beside their rows: facts, side tables, and what a post row lacks."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.messages import Message
from ripplecast.cascades import LABELS, UNKNOWN
from ripplecast.io.assembly.codes import Codebook, at_codes, spread
from ripplecast.io.assembly.gathering import GIVEN_POSTER
from ripplecast.io.assembly.rows import Flags, Rows
from ripplecast.io.parsing.columns import POST_COLUMNS
from ripplecast.io.report import ReadReport

Side = pl.DataFrame | Sequence[pl.DataFrame] | None
Columns = dict[str, pl.Series]


def joined(columns: Columns, tables: Side, key: str, book: Codebook, report: ReadReport) -> Columns:
    """`columns`, which have a row for each code in `book`, overridden by each of the side tables in turn."""
    for table in [tables] if isinstance(tables, pl.DataFrame) else tables or ():
        table = table.select(name for name, dtype in table.schema.items() if not dtype.is_nested())
        codes = book.encode(table[key], grow=False)
        if len(table) and (codes == UNKNOWN).all():
            report.warn(
                Message(
                    "side_table_unmatched",
                    'No {key:word} in a side table, such as "{id}", is in the log.',
                    key=key,
                    id=table[key][0],
                )
            )
        if np.bincount(codes[codes != UNKNOWN]).max(initial=0) > 1:
            # Rows that disagree are settled by their content, not by their order.
            table = table.group_by(key).max()
            codes = book.encode(table[key], grow=False)
        for values in table.drop(key):
            column = spread(values, codes, book.size)
            if column.count():
                earlier = columns.get(values.name, column)
                columns[values.name] = column.fill_null(earlier) if earlier.dtype == column.dtype else column
    return columns


def posters_of(facts: pl.DataFrame, added: Flags, users: Codebook) -> NDArray[np.int32] | None:
    """The code of the user whom the facts name for each added post."""
    named = [name for name in (GIVEN_POSTER, "publisher") if name in facts.columns]
    if not named:
        return None
    return users.encode(facts.select(pl.when(pl.lit(added)).then(pl.coalesce(named))).to_series())


def describe_posts(
    rows: Rows,
    offsets: NDArray[np.int64],
    added: Flags,
    posters: NDArray[np.int32] | None,
    facts: pl.DataFrame,
) -> None:
    """Give post rows the user and the degree that they lack, as far as those can be told."""
    posts = offsets[:-1]
    if rows.user is not None:
        if posters is not None:
            rows.user[posts[added]] = posters[added]
        if rows.parent is not None:
            nameless = posts[added & (rows.user[posts] == UNKNOWN) & (np.diff(offsets) > 1)]
            user, source = rows.user[nameless + 1], rows.parent[nameless + 1]
            # An event without a user tells nothing, just as it would in a log with no such column.
            rows.user[nameless] = np.where((source == user) | (user == UNKNOWN), UNKNOWN, source)
    if "subscribers" in facts.columns:
        if rows.degree is None:
            rows.degree = np.full(len(rows.action), np.nan, np.float32)
        own = rows.degree[posts]
        rows.degree[posts] = np.where(np.isnan(own), facts["subscribers"].to_numpy(), own)


def describe_users(rows: Rows, users: Columns) -> None:
    """Fill in what an event's own row does not say of its user."""
    if rows.user is not None and "degree" in users:
        degree = np.append(users["degree"].to_numpy(), np.nan).astype(np.float32)[rows.user]
        rows.degree = degree if rows.degree is None else np.where(np.isnan(rows.degree), degree, rows.degree)
    labels = {} if rows.labels is None else rows.labels.to_dict()
    for name in LABELS:
        if rows.user is not None and name in users:
            known = at_codes(users[name], rows.user)
            labels[name] = labels[name].fill_null(known) if name in labels else known
    rows.labels = pl.DataFrame({name: labels[name] for name in LABELS if name in labels}) if labels else None


def table_of_posts(facts: pl.DataFrame, added: Flags, untimed: Flags, late: Flags) -> pl.DataFrame:
    """The facts as a log holds them, with which posts were added and what is unknown of their start."""
    if (untimed | late).any():
        unknown = pl.when(pl.Series(untimed)).then(pl.lit("post time")).when(pl.Series(late))
        known = pl.col("unknown") if "unknown" in facts.columns else None
        facts = facts.with_columns(unknown=pl.coalesce(known, unknown.then(pl.lit("early count"))))
    if "post_added" in facts.columns:
        added = added | facts["post_added"].fill_null(False).to_numpy()
    if facts.schema.get("deleted") == pl.Boolean:
        facts = without_text(facts, facts["deleted"]).drop("deleted")
    facts = facts.drop("post_time", "simulated", "post_added", GIVEN_POSTER, strict=False)
    if added.any():
        facts = facts.with_columns(post_added=added)
    return in_usual_order(facts)


def in_usual_order(facts: pl.DataFrame) -> pl.DataFrame:
    """Our columns first, and then the others by name."""
    ours = [name for name in ("cascade", *POST_COLUMNS) if name in facts.columns]
    return facts.select(pl.selectors.by_name(*ours, *sorted(set(facts.columns) - set(ours))))


def without_text(posts: pl.DataFrame, gone: pl.Series) -> pl.DataFrame:
    text = pl.selectors.by_name("title", "link", require_all=False)
    return posts.with_columns(pl.when(~gone.fill_null(False)).then(text))
