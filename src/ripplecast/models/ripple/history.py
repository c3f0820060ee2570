"""What posters and sharers achieved in earlier cascades: dated records that a model carries with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE
from ripplecast.cascades import UNKNOWN, Cascades, Cutoffs
from ripplecast.models.ripple.distribution import Values
from ripplecast.models.ripple.prefix import EventPrefix

POSTER_VALUES = ("poster_size", "poster_early_growth", "poster_growth", "poster_late_growth")
SHARER_VALUES = ("drawn",)

_MATURITY = DAY
_MOST_RECORDS = 200_000
_MOST_EVENTS = 3_000_000


@dataclass(frozen=True)
class Records:
    """A row per user and cascade, sorted by `user` and then `known`, the time from which its values held."""

    table: pl.DataFrame

    @classmethod
    def latest(cls, table: pl.DataFrame) -> "Records":
        table = table.drop_nulls("user")
        table = table.sort("known", pl.exclude("known")).tail(_MOST_RECORDS)
        return cls(table.sort("user", pl.exclude("user")))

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
        """Where each of these users stands among those with records, or UNKNOWN."""
        users = self._index[0].rename("id").to_frame().with_row_index("place")
        found = ids.rename("id").to_frame().join(users, on="id", how="left", maintain_order="left")
        return found["place"].cast(pl.Int32).fill_null(UNKNOWN).to_numpy()

    def before(self, places: NDArray[np.int32], when: NDArray[np.int64]) -> tuple[NDArray[np.int64], Values]:
        """How many records each user had by then, and the sums of their values."""
        _, times, keys, totals = self._index
        base = places.astype(np.int64) * (len(times) + 1)
        first, last = np.searchsorted(keys, [base, base + np.searchsorted(times, when, "right")])
        return last - first, totals[last] - totals[first]


def posters_of(shares: Cascades, cascades: NDArray[np.int64]) -> pl.Series:
    """The id of each cascade's poster, or else its publisher, or null."""
    ids = pl.repeat(None, len(cascades), dtype=pl.String, eager=True)
    if shares.user is not None:
        ids = shares.name_users(shares.user[shares.offsets[cascades]])
    if "publisher" in shares.posts:
        ids = ids.fill_null(shares.posts["publisher"].gather(cascades).cast(pl.String))
    return ids


def gather_records(shares: Cascades, cascades: NDArray[np.int64], now: int) -> tuple[Records, Records]:
    """The posters' and the sharers' records from the first day of each cascade that has had one."""
    mature = cascades[shares.ages_at(now)[cascades] >= _MATURITY] if shares.dated else cascades[:0]
    if len(mature) > _MOST_RECORDS:
        mature = mature[shares.start[mature] >= np.sort(shares.start[mature])[-_MOST_RECORDS]]
    known = shares.start[mature] + round(_MATURITY * MICROSECONDS)
    counts = shares.counts.by(Cutoffs.grid(mature, [10 * MINUTE, HOUR, 3 * HOUR, _MATURITY])).reshape(-1, 4)
    early, first_hour, later, size = np.log1p(counts.T)
    values = size, size - early, size - first_hour, np.log(size - later + 0.02)
    centred = {
        name: (value - value.sum() / max(len(value), 1)).round(3)
        for name, value in zip(POSTER_VALUES, values, strict=True)
    }
    posters = pl.DataFrame({"user": posters_of(shares, mature), "known": known, **centred})

    newest_first = np.argsort(-known, kind="stable")
    recent = np.sort(newest_first[np.cumsum(counts[newest_first, -1]) <= _MOST_EVENTS])
    sharers = _reshares_drawn(shares, mature[recent], counts[recent, -1], known[recent])
    return Records.latest(posters), Records.latest(sharers)


def _reshares_drawn(
    shares: Cascades, cascades: NDArray[np.int64], counts: NDArray[np.int64], known: NDArray[np.int64]
) -> pl.DataFrame:
    """How many of each cascade's first `counts` shares came from each user, for those who drew any."""
    if shares.parent is None or shares.user is None:
        return pl.DataFrame(schema={"user": pl.String, "known": pl.Int64, "drawn": pl.Float64})
    seen = EventPrefix.by(shares, Cutoffs.grid(cascades, [_MATURITY]), counts)
    parent = shares.parent[seen.events]
    drawn = (
        pl.DataFrame({"code": parent, "known": np.repeat(known, counts + 1)})
        .filter((parent != UNKNOWN) & (parent != seen.of_post(shares.user[seen.events])))
        .group_by("code", "known")
        .agg(drawn=pl.len().cast(pl.Float64))
    )
    return drawn.select(shares.name_users(drawn["code"].to_numpy()).alias("user"), "known", "drawn")
