"""Delete whole the posts that have had no event for a while."""

import time
from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.store.catalogue import EVENTS, POSTS, Segment
from ripplecast.store.writer import REWRITTEN, Change, Store

_HOUR, _DAY = round(HOUR * MICROSECONDS), round(DAY * MICROSECONDS)
_NO_POSTS = pl.Series("cascade", [], pl.String)
_CREDIBLE_PART, _CREDIBLE_EVENTS = 0.25, 10
"""Events after a day of silence may be strays until they are this part of the store, and so many."""


class Retention:
    """Keeps each post for `seconds` after its last event, and then until the next midnight in UTC."""

    def __init__(self, store: Store, seconds: float) -> None:
        self.store, self.seconds = store, seconds
        self._expired_before = 0
        self._histograms: dict[Segment, NDArray[np.int64]] = {}

    def apply(self, now: int | None = None, ends: dict[str, int] | None = None) -> pl.Series:
        """Delete the posts that are due, and return their ids. It is quick when none are.

        It counts back from `now`, but never from later than the machine's clock or the last credible event.
        A server passes the `ends` of what it has read. Without them, a server is told to read anew.
        """
        latest = min(self._last_credible(), round(time.time() * MICROSECONDS), 2**62 if now is None else now)
        before = (latest - round(self.seconds * MICROSECONDS)) // _DAY * _DAY
        if before <= self._expired_before:
            return _NO_POSTS
        deleted = _expire(self.store, before, ends)
        with self.store.transaction() as database:
            for table in ("keys", "files", "refused", "gaps"):
                database.execute(f"DELETE FROM {table} WHERE stored < ?", [time.time() - self.seconds])
        self._expired_before = before
        return deleted

    def _last_credible(self) -> int:
        """The time of the last event, leaving out the few that lie beyond a day of silence."""
        known = self._histograms
        self._histograms = {
            segment: known[segment] if segment in known else self._histogram(segment)
            for segment in self.store.segments(EVENTS)
        }
        if not self._histograms:
            return 0
        bins = np.concatenate(list(self._histograms.values()))
        times, counts = bins[np.argsort(bins[:, 0])].T
        few_later = counts.sum() - counts.cumsum() < max(_CREDIBLE_EVENTS, _CREDIBLE_PART * counts.sum())
        return int(times[few_later & (np.diff(times, append=2**62) > _DAY)][0])

    def _histogram(self, segment: Segment) -> NDArray[np.int64]:
        """A histogram of its events, as pairs of a bin's last time and count, fine enough to show a gap."""
        if (segment.latest or 0) - (segment.earliest or 0) < _DAY:
            return np.array([[segment.earliest, 0], [segment.latest, segment.rows]])
        frames = self.store.frames(EVENTS, segment.first, segment.end, columns=["time"])
        times = pl.concat(frames).select(pl.col("time").to_physical())
        hours = times.group_by(hour=pl.col("time") // _HOUR).agg(pl.max("time"), pl.len().cast(pl.Int64))
        return hours.drop("hour").to_numpy()


def _expire(store: Store, before: int, seen: dict[str, int] | None) -> pl.Series:
    """Delete the posts whose last event is before this time. One with a row past `seen` stays."""
    with store.lock("upkeep"):
        ends, moment = seen or store.ends(), pl.col("time").to_physical()
        found = store.frames(EVENTS, where=moment < before, columns=["cascade"], between=(0, before - 1))
        old = pl.concat([_NO_POSTS, *(rows["cascade"].unique() for rows in found)]).unique()
        if not len(old):
            return old
        recent = store.frames(EVENTS, where=moment >= before, columns=["cascade"], between=(before, 2**62))
        # Deleting from a segment that the caller is part of the way through would lose its place.
        unseen = (segment for kind in ends for segment in store.segments(kind, after=ends[kind]))
        for rows in chain(recent, (store.load(segment, columns=["cascade"]) for segment in unseen)):
            old = old.filter(~old.is_in(rows["cascade"].unique().implode()))

        def changes() -> Iterator[Change]:
            for segment in (*store.segments(EVENTS), *store.segments(POSTS)):
                if segment.end <= ends[segment.kind] and (segment.earliest or 0) < before:
                    kept = store.load(segment, where=~pl.col("cascade").is_in(old.implode()))
                    if len(kept) < segment.rows:
                        yield [segment], kept

        if len(old):
            store.append((), () if seen else [REWRITTEN], changes())
    return old
