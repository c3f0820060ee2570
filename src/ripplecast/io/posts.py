"""Use what is known of the posts: select by it, and tell how complete a crawl is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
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
            f'The posts have no column "{name}", only {", ".join(log.posts.columns)}. '
            "Give a table that has it with --posts."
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
            found = ", ".join(map(shorten, texts.unique().sort().head(10)))
            raise RipplecastError(f"No post has {name}={' or '.join(wanted)}. Its values include: {found}.")
        keep &= matches
    if not keep.any():
        raise RipplecastError("No post meets every --where at once.")
    return log if keep.all() else log.take(keep.arg_true().to_numpy())


def shares_found(log: Cascades) -> NDArray[np.int64]:
    """How many shares each post has in the log."""
    return log.counts.latest()


def completeness(log: Cascades) -> pl.Series | None:
    """For each post, the shares in the log as a part of the count that its source reports, at most 1."""
    if "reported" not in log.posts.columns or not len(log):
        return None
    found = pl.Series(shares_found(log))
    return (found / log.posts["reported"]).fill_nan(1).clip(upper_bound=1).alias("completeness")


def completeness_note(log: Cascades) -> str | None:
    """A sentence on how much is missing, if the log holds clearly fewer shares than its source reports."""
    parts = completeness(log)
    if parts is None:
        return None
    reported = log.posts["reported"]
    found, total = round((parts * reported).sum()), int(reported.sum())
    if found >= 0.95 * total:
        return None
    return (
        f"The crawl is {found / total:.0%} complete: it holds {found:,} of the {total:,} shares that the "
        "source reports. Counts and forecasts are of the crawled shares only."
    )
