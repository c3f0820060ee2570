"""Use what is known of the posts: select by it, and tell how complete a crawl is."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades
from ripplecast.io.parsing.columns import match_columns, squash
from ripplecast.io.parsing.values import as_ids, shorten


def post_column(log: Cascades, name: str) -> pl.Series:
    """A column of `log.posts`, by our name or the file's, in any letter case."""
    columns = {squash(column): column for column in log.posts.columns}
    ours = next(iter(match_columns([name], key="cascade")), "")
    found = name if name in log.posts.columns else columns.get(squash(name)) or columns.get(squash(ours))
    if found is None:
        raise RipplecastError(
            "no_post_column",
            'The posts have no column "{name}", only {columns}. Give a table that has it with {@posts}.',
            name=name,
            columns=log.posts.columns,
        )
    return log.posts[found]


def select(log: Cascades, where: Mapping[str, Any]) -> Cascades:
    """The posts whose column has the value, or one of a list of values, for each column in `where`."""
    keep = pl.repeat(True, len(log), eager=True)
    for name, value in where.items():
        column = post_column(log, name)
        wanted = [str(each) for each in (value if isinstance(value, list | tuple | set) else [value])]
        texts = as_ids(column).fill_null("")
        matches = texts.is_in(wanted)
        if not matches.any():
            matches = texts.str.to_lowercase().is_in([each.lower() for each in wanted])
        if not matches.any():
            raise RipplecastError(
                "no_post_has_value",
                "No post has {name}={wanted}. Its values include: {found}.",
                name=name,
                wanted=wanted,
                found=[shorten(text) for text in texts.unique().sort().head(10)],
            )
        keep &= matches
    if not keep.any():
        raise RipplecastError("no_post_meets_all", "No post meets every {@where} at once.")
    return log if keep.all() else log.take(keep.arg_true().to_numpy())


def completeness(log: Cascades) -> pl.Series | None:
    """For each post, the shares in the log as a part of the count that its source reports, at most 1."""
    if "reported" not in log.posts.columns or not len(log):
        return None
    found = pl.Series(log.counts.latest())
    return (found / log.posts["reported"]).fill_nan(1).clip(upper_bound=1).alias("completeness")


def completeness_note(log: Cascades) -> Message | None:
    """A sentence on how much is missing, if the log holds clearly fewer shares than its source reports."""
    parts = completeness(log)
    if parts is None:
        return None
    reported = log.posts["reported"]
    found, total = round((parts * reported).sum()), int(reported.sum())
    if found >= 0.95 * total:
        return None
    return Message(
        "incomplete_crawl",
        "The crawl is {part:.0%} complete: it holds {found} of the {total} shares that the source reports. "
        "Counts and forecasts are of the crawled shares only.",
        part=found / total,
        found=found,
        total=total,
    )
