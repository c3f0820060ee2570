"""Split a log by a column, or take several logs, and fit each part."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted, note, task
from ripplecast.cascades import Cascades
from ripplecast.io.posts import post_column
from ripplecast.io.read import read
from ripplecast.structure.trees.tables import finished_cascades

Logs = Cascades | Mapping[str, Cascades]
Result = TypeVar("Result")

BLANK = "(blank)"
_MOST_GROUPS = 200
_MOST_NAMED = 5


def prepare(logs: Any, by: str | None, finished: bool) -> Logs:
    """Read a log, or each of several named ones, and keep its finished cascades if asked.

    That comes before any split, as a group can fall silent before its log ends.
    """

    def one(source: Any) -> Cascades:
        log = read(source, keep=[] if by in (None, "cascade") else [by])
        return finished_cascades(log) if finished else log

    return {name: one(source) for name, source in logs.items()} if isinstance(logs, Mapping) else one(logs)


def split(logs: Logs, by: str | None) -> dict[str, Cascades]:
    """The named logs, each split by the posts' column `by` if that is given."""
    if not isinstance(logs, Cascades):
        if by is None:
            return {str(name): log for name, log in logs.items()}
        return {
            f"{name}: {value}": part for name, log in logs.items() for value, part in split(log, by).items()
        }
    values = post_column(logs, str(by))
    groups = (
        pl.DataFrame({"name": values.cast(pl.String).fill_null(BLANK), "value": values})
        .with_row_index()
        .group_by("name")
        .agg("index", pl.col("value").first())
        .sort("value", nulls_last=True)
    )
    if len(groups) > _MOST_GROUPS:
        raise RipplecastError(
            "too_many_groups",
            '"{column}" has {values} values, and at most {most} groups can be compared. '
            "Choose some with {@where}, or group by a coarser column.",
            column=by,
            values=len(groups),
            most=_MOST_GROUPS,
        )
    return {name: logs.take(members) for name, members in groups.select("name", "index").iter_rows()}


def fit_groups(groups: Mapping[str, Cascades], fit: Callable[[Cascades], Result]) -> dict[str, Result]:
    """`fit` of each group that allows it. The user is told of the others."""
    fits, refusals = {}, []
    with task("Fitting each group", len(groups)) as advance, muted():
        for name, log in groups.items():
            try:
                fits[name] = fit(log)
            except RipplecastError as error:
                refusals.append(
                    Message("group_reason", '"{group}": {reason}', group=name, reason=error.message)
                )
            advance(1)
    if not fits:
        raise RipplecastError("no_group_fits", "No group can be fitted. {reasons}", reasons=refusals[:1])
    for refusal in refusals[:_MOST_NAMED]:
        note("group_left_out", "Left out {reason}", reason=refusal)
    if len(refusals) > _MOST_NAMED:
        note("groups_left_out", "Left out {count} more groups.", count=len(refusals) - _MOST_NAMED)
    return fits
