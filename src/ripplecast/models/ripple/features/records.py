"""What posters achieved in earlier posts: dated records that a model carries with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE
from ripplecast.cascades import UNKNOWN, Cascades, Cutoffs, Values

POSTER_VALUES = ("poster_size", "poster_early_growth", "poster_growth", "poster_late_growth")
SHARER_VALUES = ("drawn",)

_MATURITY = DAY
_PARTS_OF_THE_DAY = np.array([10 * MINUTE, HOUR, 3 * HOUR, DAY]) / DAY


@dataclass(frozen=True)
class Records:
    """A row per user and cascade, sorted by `user` and then `known`, the time from which its values held."""

    table: pl.DataFrame

    @cached_property
    def _index(self) -> tuple[pl.Series, NDArray[np.int64], NDArray[np.int64], Values]:
        """The users, the distinct times, a rising key per record, and the totals before each record."""
        table = self.table
        times, turn = np.unique(table["known"].to_numpy(), return_inverse=True)
        keys = table["user"].rle_id().to_numpy().astype(np.int64) * (len(times) + 1) + turn
        values = table.drop("user", "known").to_numpy().astype(np.float64)
        totals = np.vstack([np.zeros(values.shape[1]), values]).cumsum(axis=0)
        return table["user"].unique(maintain_order=True), times, keys, totals

    def places(self, ids: pl.Series) -> NDArray[np.int32]:
        """The index of each of these users among those with records, or UNKNOWN."""
        users = self._index[0].rename("id").to_frame().with_row_index("place")
        found = ids.rename("id").to_frame().join(users, on="id", how="left", maintain_order="left")
        return found["place"].cast(pl.Int32).fill_null(UNKNOWN).to_numpy()

    def before(self, places: NDArray[np.int32], when: NDArray[np.int64]) -> tuple[NDArray[np.int64], Values]:
        """How many records each user had by then, and the sums of their values."""
        _, times, keys, totals = self._index
        base = places.astype(np.int64) * (len(times) + 1)
        first, last = np.searchsorted(keys, [base, base + np.searchsorted(times, when, "right")])
        return last - first, totals[last] - totals[first]


def posters_of(log: Cascades, cascades: NDArray[np.int64]) -> pl.Series:
    """The id of each cascade's poster, or else its publisher, or null."""
    ids = pl.repeat(None, len(cascades), dtype=pl.String, eager=True)
    if log.user is not None:
        ids = log.name_users(log.user[log.offsets[cascades]])
    if "publisher" in log.posts:
        ids = ids.fill_null(log.posts["publisher"].gather(cascades).cast(pl.String))
    return ids


def poster_records(log: Cascades, cascades: NDArray[np.int64], now: int, most: int) -> Records | None:
    """The posters' records from the first day of the latest `most` posts that have had one."""
    if not log.dated or (log.user is None and "publisher" not in log.posts):
        return None
    known = log.start[cascades] + round(_MATURITY * MICROSECONDS)
    cascades, known = cascades[known <= now], known[known <= now]
    if len(known) > most:
        latest = known >= np.partition(known, -most)[-most]
        cascades, known = cascades[latest], known[latest]
    first_day = Cutoffs.grid(cascades, [_MATURITY])
    early, first_hour, later, size = np.log1p(log.counts.curve(first_day, _PARTS_OF_THE_DAY))
    values = size, size - early, size - first_hour, np.log(size - later + 0.02)
    table = pl.DataFrame(
        {"user": posters_of(log, cascades), "known": known, **dict(zip(POSTER_VALUES, values, strict=True))}
    ).filter(log.counts.known_until(first_day) > 0)
    table = table.with_columns((pl.col(POSTER_VALUES) - pl.col(POSTER_VALUES).mean()).round(3))
    table = table.drop_nulls("user").sort(pl.all())
    return Records(table) if len(table) else None
