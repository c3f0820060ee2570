"""Checks across a series of exports: consistent columns, and titles that were edited."""

from collections.abc import Iterable, Sequence

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.report import LINE
from ripplecast.io.totals.dates import is_midnight, may_be_dated
from ripplecast.io.totals.plan import Plan
from ripplecast.io.totals.timing import take_for_post_time


def agree(exports: Sequence[tuple[Table, Plan]], reading: Reading) -> None:
    """Correct each export's columns by the others."""
    # A first export, with one day's posts, does not show that its "Date" is theirs.
    posted = {plan.columns.get("post_time", "") for _, plan in exports if "time" not in plan.columns}
    for table, plan in exports:
        if plan.columns.get("time") in posted and may_be_dated(table):
            take_for_post_time(plan.columns)
    # Exports with one header are read alike, as the fullest shows: a counter may be empty in one of them.
    fullest: dict[tuple[object, ...], Plan] = {}
    for table, plan in sorted(exports, key=lambda pair: -len(pair[0].sample)) if len(exports) > 1 else ():
        best = fullest.setdefault((*table.columns, *reading.chosen(table.name).items()), plan)
        plan.columns, plan.unit = dict(best.columns), best.unit
    for ours in ("title", "link"):
        named = [(table, plan.columns) for table, plan in exports if {"cascade", ours} <= set(plan.columns)]
        is_open = len(named) > 1 and not reading.chosen(named[0][0].name).get("cascade")
        for _, columns in named if is_open and _ids_are_row_numbers(named, ours) else ():
            del columns["cascade"]
            columns |= {"cascade": columns["link"]} if ours == "link" else {}


def _ids_are_row_numbers(exports: Sequence[tuple[Table, dict[str, str]]], post: str) -> bool:
    """Whether the id is only a row's place in its export, so that posts move from one id to another."""
    pairs = []
    for table, columns in exports:
        if not {columns["cascade"], columns[post]} <= set(table.sample.columns):
            return False
        ids, posts = table.sample[columns["cascade"]], table.sample[columns[post]]
        if not (ids.count() and (ids.drop_nulls().cast(pl.Int64, strict=False).diff().abs() == 1).all()):
            return False
        pairs.append(pl.DataFrame({"id": ids, "post": posts}).drop_nulls())
    found = pl.concat(pairs).unique()
    return (found["id"].is_duplicated() & found["post"].is_duplicated()).sum() > 2


def with_edited_titles(batches: Iterable[pl.DataFrame], reading: Reading) -> list[pl.DataFrame]:
    """Rows whose ids are titles, with each post under its first.

    A title was edited if, of those with its post time, it alone goes and one other comes at the next reading.
    """
    if not (held := list(batches)):
        return held
    rows = pl.concat(
        (rows.select("cascade", "post_time", "time", LINE) for rows in held), how="vertical_relaxed"
    )
    step, title = pl.col("step"), pl.col("cascade")
    # A title that is typed again may differ in its capitals.
    spellings = rows.select(title.unique()).with_columns(usual=title.min().over(title.str.to_lowercase()))
    usual = dict(spellings.filter(title != pl.col("usual")).rows())
    titles = (
        rows.filter(~is_midnight(rows["post_time"], reading.timezone))
        .with_columns(title.replace(usual))
        .with_columns(step=pl.col("time").rank("dense").over("post_time"))
        .group_by("cascade", "post_time")
        .agg(pl.min(LINE), come=step.min(), gone=step.max() + 1)
    )
    come, gone = (titles.unique(["post_time", end], keep="none") for end in ("come", "gone"))
    edits = come.join(gone, left_on=["post_time", "come"], right_on=["post_time", "gone"]).sort("come")
    first: dict[str, str] = {}
    for new, old in edits.select("cascade", "cascade_right").rows():
        first[new] = first.get(old, old)
    reading.repaired(Message("title_edited", "an edited title, kept as the same post"), edits[LINE].sort())
    return (
        [rows.with_columns(title.replace(usual).replace(first)) for rows in held] if first or usual else held
    )
