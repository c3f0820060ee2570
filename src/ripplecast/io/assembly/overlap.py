"""Tell whether two pieces of a log overlap, where its rows have neither a user nor an id to go by.

Equal rows within one piece are different events. Equal rows in two pieces may be one event that both hold,
or two events at one time.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.report import ReadReport

KEY = ["cascade", "action", "time"]

_BEYOND_CHANCE = 10
"""In a log with ties, so many times with the same counts on both sides are no coincidence."""


class Overlap(NamedTuple):
    repeated: pl.Series
    """Which rows the other piece holds already."""
    unclear: pl.Series
    """Which rows are equal to one of the other piece's, and could as well be further events."""


def anonymous(rows: pl.DataFrame) -> pl.Series:
    """Which typed rows assembly cannot merge with their repeats."""
    tests = [pl.col(name).is_null() for name in ("user", "message") if name in rows]
    if "action" in rows:
        tests.append(~pl.col("action").cast(pl.String).is_in(("post", "reading")).fill_null(False))
    return rows.select(pl.all_horizontal(pl.col("time").is_not_null(), *tests)).to_series()


def matched(rows: pl.DataFrame, held: pl.DataFrame) -> pl.Series:
    """Which rows have an equal in `held`, where each of those serves once."""
    found = pl.repeat(False, len(rows), eager=True)
    if not len(rows) or not len(held):
        return found
    counts = held.group_by(rows.columns).len("\0held")
    pairs = rows.with_row_index("\0row").join(counts, on=rows.columns, maintain_order="left")
    pairs = pairs.filter(pl.int_range(pl.len()).over(rows.columns) < pl.col("\0held"))
    return found.scatter(pairs["\0row"], True)


def compare(rows: pl.DataFrame, held: pl.DataFrame, choice: str | None = None) -> Overlap:
    """Compare two tables with the columns KEY and no nulls. `choice`, "repeated" or "new", settles it."""
    rows, held = rows.select(KEY), held.select(KEY)
    none = pl.repeat(False, len(rows), eager=True)
    equal = none if choice == "new" else matched(rows, held)
    if choice or not equal.any() or _agree(rows, held, whole=equal.all()):
        return Overlap(equal, none)
    return Overlap(none, equal)


def between_files(rows: pl.DataFrame, choice: str | None = None) -> Overlap:
    """As `compare`, for rows with a number in `file`. Each file is compared with those that are larger."""
    repeated, unclear = np.zeros((2, len(rows)), np.bool_)
    if choice != "new" and rows["file"].n_unique() > 1:
        rows = rows.with_row_index("row")
        hashes = rows.select("file", "cascade", hash=rows.select(KEY).hash_rows())
        shared = hashes.filter(hashes["hash"].is_duplicated())
        shared = shared.filter(pl.col("file").n_unique().over("hash") > 1)
        sizes = dict(rows["file"].value_counts().iter_rows())
        involved = rows.join(shared, on=["file", "cascade"], how="semi", maintain_order="left")
        held = involved.clear()
        for piece in sorted(involved.partition_by("file"), key=lambda piece: -sizes[piece["file"][0]]):
            found = compare(piece, held, choice)
            repeated[piece["row"]], unclear[piece["row"]] = found
            held = pl.concat([held, piece.filter(~found.repeated)])
    return Overlap(pl.Series(repeated), pl.Series(unclear))


def report(found: Overlap, to: ReadReport) -> None:
    """Say that rows which may be repeats were kept."""
    if found.unclear.any():
        to.warn(
            Message(
                "equal_rows_kept",
                "{rows:row equals|rows equal} one in another file, and with no user to go by, each was taken "
                "for a further event. If the files overlap, give {@overlap:repeated}.",
                rows=int(found.unclear.sum()),
            )
        )


def _agree(rows: pl.DataFrame, held: pl.DataFrame, whole: bool) -> bool:
    """Whether both hold the same events for each post, over the span that both cover."""
    new, old, time, post = pl.col("new"), pl.col("old"), pl.col("time"), KEY[:2]
    counts = (
        rows.group_by(KEY)
        .len("new")
        .join(held.group_by(KEY).len("old"), on=KEY, how="full", coalesce=True)
        .filter((new.max() + old.max()).over(post).is_not_null())
    )
    tied = counts.select(pl.max_horizontal(new, old).max() > 1).item()
    firsts, lasts = (
        [end(pl.when(side > 0).then(time)).over(post) for side in (new, old)]
        for end in (pl.Expr.min, pl.Expr.max)
    )
    common = counts.filter(time.is_between(pl.max_horizontal(firsts), pl.min_horizontal(lasts)))
    both, same = common.drop_nulls(), common.filter(new == old)
    # A cut may fall between equal rows, so the counts may differ at either end of the overlap.
    if len(both.filter(new != old, time > time.min(), time < time.max())):
        return False
    times = (
        same["time"].n_unique() if whole else int(same.group_by(post).len()["len"].to_numpy().max(initial=0))
    )
    # One side may have holes, as a store has that was given the first and the third of three exports.
    holes = common["new"].has_nulls() + common["old"].has_nulls()
    return holes < 2 and times >= (_BEYOND_CHANCE if holes and tied else 2)
