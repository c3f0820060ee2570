"""Infer from the values whether rows are readings, and whether those are totals or increases."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast.io.assembly.readings import FAILED_FROM
from ripplecast.io.parsing.columns import counter_of, squash

_SMALL_FALL = 0.1
"""Platforms take back spam and undone likes, which costs a total less than this part."""
_POSTS_SAMPLED, _POSTS_PER_BATCH, _ROWS_SEARCHED = 3_000, 300, 20_000
_ENOUGH_CHANGES, _ENOUGH_ROWS_PER_POST = 1_000, 6
_NO_COUNTER = re.compile(
    r"id$|index|seq|^no$|row|unnamed|column|time|date|age|hour|day|minute|sec|delay|elapsed|depth|level|rank"
    r"|duration|follower|fans|subscri|时|序|号|粉丝|率"
)


@dataclass(frozen=True)
class Changes:
    """How counters move from each of a post's readings to the next."""

    rises: int = 0
    falls: int = 0
    large_falls: int = 0
    ones: int = 0
    """Rises of exactly 1, as in a column that numbers the rows."""
    posts_changed: int = 0
    posts_fallen: int = 0
    """Those with a large fall."""
    posts_climbing: int = 0
    """Those whose first three changes are rises, as while a moving period fills."""

    @classmethod
    def of(cls, rows: pl.DataFrame, counters: Sequence[str]) -> "Changes":
        count, series = pl.col("value"), ("cascade", "variable")
        before = count.shift().over(series)
        long = (
            rows.unpivot(counters, index=["cascade", "time"])
            .filter(count >= 0)
            .group_by(*series, "time")
            .max()
            .sort(*series, "time")
        )
        # A single 0 between two totals is a request that failed.
        failed = (count == 0) & (before >= FAILED_FROM) & (count.shift(-1).over(series) >= before)
        steps = long.filter(~failed.fill_null(False)).with_columns(step=count - before, before=before)
        step = pl.col("step")
        large = (-step > _SMALL_FALL * pl.col("before")) & ((step < -1) | (count == 0))
        return cls(
            *steps.filter(step != 0)
            .with_columns(climbs=(step.head(3) > 0).sum().over(series) == 3)
            .select(
                rises=(step > 0).sum(),
                falls=(step < 0).sum(),
                large_falls=large.sum(),
                ones=(step == 1).sum(),
                posts_changed=pl.col("cascade").n_unique(),
                posts_fallen=pl.col("cascade").filter(large).n_unique(),
                posts_climbing=pl.col("cascade").filter(pl.col("climbs").all().over("cascade")).n_unique(),
            )
            .row(0)
        )

    @property
    def count(self) -> int:
        return self.rises + self.falls

    @property
    def kind(self) -> str | None:
        """total where counts hardly fall, new where most posts' counts often drop, and else None."""
        if self.large_falls <= 0.05 * self.count and self.falls <= max(0.35 * self.count, 1):
            return "total"
        often = self.large_falls >= max(0.3 * self.count, 2)
        return (
            "new" if often and self.posts_fallen > 0.5 * self.posts_changed >= self.posts_climbing else None
        )


def look_ahead(
    batches: Iterable[pl.DataFrame], ignored: Sequence[str]
) -> tuple[Changes, Iterator[pl.DataFrame]]:
    """The changes in a sample of posts, and the batches. These are held back until the sample is enough."""
    held: list[pl.DataFrame] = []
    sampled: list[pl.DataFrame] = []
    batches = iter(batches)
    posts, judged = pl.Series(dtype=pl.String), 0

    def changes() -> Changes:
        rows = pl.concat(sampled, how="diagonal_relaxed")
        counters = [name for name in rows.columns if counter_of(name) and name not in ignored]
        return Changes.of(rows, counters) if counters else Changes()

    for batch in batches:
        held.append(batch)
        if len(posts) < _POSTS_SAMPLED:
            ids = batch["cascade"].gather_every(1 + len(batch) // _ROWS_SEARCHED).unique(maintain_order=True)
            posts = pl.concat([posts, ids.gather_every(1 + len(ids) // _POSTS_PER_BATCH)]).unique()
        sampled.append(batch.filter(pl.col("cascade").is_in(posts.implode())))
        # Looking again only as the sample doubles keeps a folder of many files from costing their square.
        if (size := sum(map(len, sampled))) >= max(_ENOUGH_ROWS_PER_POST * len(posts), 2 * judged):
            found, judged = changes(), size
            if found.count >= _ENOUGH_CHANGES:
                break
    else:
        found = changes() if held else Changes()
    return found, chain((held.pop(0) for _ in range(len(held))), batches)


def is_polled(rows: pl.DataFrame) -> bool:
    """Whether rows come as a poller makes them: at even steps, or for many posts at once."""
    time = pl.col("time").to_physical()
    gaps = rows.sort("cascade", "time").select(time.diff().over("cascade")).to_series().drop_nulls()
    usual = gaps.cast(pl.Float64).quantile(0.5) or 0
    even = ((gaps - usual).abs() <= 0.05 * usual).sum() > max(0.5 * len(gaps), 1)
    even |= len(gaps) > 0 and (gaps > 0).all() and (gaps % int(HOUR * MICROSECONDS) == 0).all()
    shared = rows["time"].is_duplicated().sum() >= 0.5 * len(rows)
    return usual >= 5 * MINUTE * MICROSECONDS and (even or shared)


def conflicts(rows: pl.DataFrame, counters: Sequence[str]) -> pl.DataFrame:
    """The rows that give a counter another value than a row for the same post and time does."""
    key = ("cascade", "time")
    differs = (pl.max(name).over(key) != pl.min(name).over(key) for name in counters)
    return rows.filter(pl.struct(key).is_duplicated()).filter(pl.any_horizontal(differs))


def counting_columns(rows: pl.DataFrame, others: Sequence[pl.Series], *, only_rising: bool) -> list[str]:
    """Those of `others`, with a value for each of `rows`, that behave as a counter's readings do."""
    if rows.n_unique(["cascade", "time"]) < 0.9 * len(rows):
        return []
    found = []
    for column in others:
        may_count = column.dtype.is_numeric() or column.dtype == pl.String
        if _NO_COUNTER.search(squash(column.name)) or not may_count:
            continue
        counts = column.cast(pl.Float64, strict=False)
        if counts.count() < max(0.9 * column.count(), 1) or (counts % 1 != 0).any():
            continue
        changes = Changes.of(rows.select("cascade", "time", count=counts), ["count"])
        rising = changes.falls <= 0.05 * changes.count
        if changes.count >= 2 and changes.ones < changes.count and (rising or not only_rising):
            found.append(column.name)
    return found
