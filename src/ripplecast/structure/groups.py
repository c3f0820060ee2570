"""Split a log by a column, or take several logs, and fit each part."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted, note, task
from ripplecast.cascades import Cascades
from ripplecast.io.posts import post_column, select
from ripplecast.structure.trees.selection import tree_log

Logs = Cascades | Mapping[str, Cascades]
Result = TypeVar("Result")

BLANK, OTHERS = "(blank)", "the rest"
_MOST_GROUPS = 200
_MOST_NAMED = 5


def prepare(logs: Any, by: str | None, **options: Any) -> Logs:
    """Read a log, or each of several named ones, with the options of `tree_log`.

    That comes before any split, as a group can fall silent before its log ends.
    """
    keep = [] if by is None or by == "cascade" else [by]
    if isinstance(logs, Mapping):
        return {str(name): tree_log(log, keep=keep, **options) for name, log in logs.items()}
    return tree_log(logs, keep=keep, **options)


def split(logs: Logs, by: str | None) -> dict[str, Cascades]:
    """The named logs, each split by the posts' column `by` if that is given."""
    return {
        group: log if by is None else log.take(rows)
        for name, log in ({"": logs} if isinstance(logs, Cascades) else logs).items()
        for group, rows in members(log, name, by).items()
    }


def members(
    log: Cascades, name: str, by: str | None, versus: str | None = None
) -> dict[str, NDArray[np.integer]]:
    """The cascades with each value of the column `by`, or with `versus` and with any other value.

    Those without a value are a group of their own. A log's `name` goes before those of its groups.
    """
    if by is None:
        return {name: np.arange(len(log))}
    values = post_column(log, by)
    names = values.cast(pl.String)
    if versus is not None:
        chosen = log.ids.is_in(select(log, {by: versus}).ids.implode())
        names = pl.select(
            pl.when(chosen).then(names).when(names.is_not_null()).then(pl.lit(OTHERS))
        ).to_series()
        values = (~chosen).set(names.is_null(), None)
    groups = (
        pl.DataFrame({"name": names.fill_null(BLANK), "value": values})
        .with_row_index()
        .group_by("name")
        .agg("index", pl.col("value").first())
        .sort("value", "name", nulls_last=True)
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
    return {
        f"{name}: {value}" if name else value: rows.to_numpy()
        for value, rows in zip(groups["name"], groups["index"], strict=True)
    }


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
