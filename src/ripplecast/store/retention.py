"""Delete whole the posts that have had no event for a while."""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.store.catalogue import EVENTS, POSTS, Segment
from ripplecast.store.writer import REWRITTEN, Change, Store

_HOUR, _DAY = round(HOUR * MICROSECONDS), round(DAY * MICROSECONDS)
_CREDIBLE_PART, _CREDIBLE_EVENTS = 0.25, 10
"""Events after a day of silence may be strays until they are this part of the store, and so many."""


class Retention:
    """Keeps each post for `seconds` after its last event, and then until the next midnight in UTC."""

    def __init__(self, store: Store, seconds: float) -> None:
        self.store, self.seconds = store, seconds
        self._expired_before = 0
        self._tallies: dict[Segment, NDArray[np.int64]] = {}

    def apply(self, now: int | None = None, ends: dict[str, int] | None = None) -> pl.Series:
        """Delete the posts that are due, and return their ids. It is quick when none are.

        It counts back from `now`, but never from later than the wall's time or the last credible event.
        A server passes the `ends` of what it has read. Without them, a server is told to read anew.
        """
        latest = min(self._last_credible(), round(time.time() * MICROSECONDS), 2**62 if now is None else now)
        before = (latest - round(self.seconds * MICROSECONDS)) // _DAY * _DAY
        if before <= self._expired_before:
            return pl.Series("cascade", [], pl.String)
        deleted = expire(self.store, before, ends)
        with self.store.transaction() as database:
            for table in ("keys", "files", "refused", "gaps"):
                database.execute(f"DELETE FROM {table} WHERE stored < ?", [time.time() - self.seconds])
        self._expired_before = before
        return deleted

    def _last_credible(self) -> int:
        """The time of the last event, leaving out the few that lie beyond a day of silence."""
        known = self._tallies
        self._tallies = {
            segment: known[segment] if segment in known else self._tally(segment)
            for segment in self.store.segments(EVENTS)
        }
        if not self._tallies:
            return 0
        tallies = np.concatenate(list(self._tallies.values()))
        times, counts = tallies[np.argsort(tallies[:, 0])].T
        few_later = counts.sum() - counts.cumsum() < max(_CREDIBLE_EVENTS, _CREDIBLE_PART * counts.sum())
        return int(times[few_later & (np.diff(times, append=2**62) > _DAY)][0])

    def _tally(self, segment: Segment) -> NDArray[np.int64]:
        """Pairs of a time and the events up to it since the one before, fine enough to show a silent day."""
        if (segment.latest or 0) - (segment.earliest or 0) < _DAY:
            return np.array([[segment.earliest, 0], [segment.latest, segment.rows]])
        frames = self.store.frames(EVENTS, segment.first, segment.end, columns=["time"])
        times = pl.concat(frames).select(pl.col("time").to_physical())
        hours = times.group_by(hour=pl.col("time") // _HOUR).agg(pl.max("time"), pl.len().cast(pl.Int64))
        return hours.drop("hour").to_numpy()


def expire(store: Store, before: int, seen: dict[str, int] | None) -> pl.Series:
    """A post with an event past `seen`, which the caller has not read yet, stays."""
    with store.lock("upkeep"):
        ends, time = seen or store.ends(), pl.col("time").to_physical()
        found = store.frames(EVENTS, where=time < before, columns=["cascade"], between=(0, before - 1))
        old = pl.concat([pl.Series("cascade", [], pl.String), *(rows["cascade"].unique() for rows in found)])
        if not len(old):
            return old

        def spare(ids: pl.DataFrame) -> None:
            nonlocal old
            old = old.filter(~old.is_in(ids["cascade"].unique().implode()))

        old = old.unique()
        for rows in store.frames(EVENTS, where=time >= before, columns=["cascade"], between=(before, 2**62)):
            spare(rows)
        # Deleting from a segment that the caller is part of the way through would lose its place.
        for kind in (EVENTS, POSTS):
            for segment in store.segments(kind, ends[kind]):
                spare(store.load(segment, columns=["cascade"]))

        def changes() -> Iterator[Change]:
            for kind in (EVENTS, POSTS):
                for segment in store.segments(kind):
                    if segment.end <= ends[kind] and (segment.earliest or 0) < before:
                        kept = store.load(segment, where=~pl.col("cascade").is_in(old.implode()))
                        if len(kept) < segment.rows:
                            yield [segment], kept

        if len(old):
            store.append((), () if seen else [REWRITTEN], changes())
    return old
