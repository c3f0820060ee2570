"""The one data type: the events of many posts as flat columns, with an offset per cascade."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.clock import MICROSECONDS
from ripplecast.errors import RipplecastError

if TYPE_CHECKING:
    from ripplecast.io.report import ReadReport

POST, SHARE, VIEW = 0, 1, 2
ACTIONS = ("post", "share", "view")
UNKNOWN = -1
LABELS = ("channel", "parent_channel", "gender", "age", "region")


@dataclass(frozen=True, repr=False, eq=False)
class Cascades:
    """A sorted, sound log. Cascade i owns events `offsets[i]` to `offsets[i + 1] - 1`.

    Within a cascade the post comes first, at age 0, and ages never fall. A column that the log
    lacks is `None`.
    """

    posts: pl.DataFrame
    """A row per cascade: its id as text in `cascade`, then whatever is known, such as `title`."""
    start: NDArray[np.int64]
    """When each was posted, in microseconds since 1970 UTC. All 0 where the log is not `dated`."""
    offsets: NDArray[np.int64]
    age: NDArray[np.float64]
    """Seconds from the post to each event, in whole microseconds."""
    action: NDArray[np.uint8]
    """POST, SHARE or VIEW."""
    degree: NDArray[np.float32] | None = None
    """The friends or followers of each event's user, NaN where unknown."""
    user: NDArray[np.int32] | None = None
    """Who acted, as a code that holds across cascades; UNKNOWN for nobody. Codes have no order."""
    parent: NDArray[np.int32] | None = None
    """From whom the post reached them, in the same codes."""
    user_ids: pl.Series | None = None
    """The id behind each code, as text. Without it, a code is its own id."""
    labels: pl.DataFrame | None = None
    """A row per event, with those of LABELS that the log has. Here `age` is the user's, in years."""
    dated: bool = True
    """False where times count from each post, so that cascades have no order among themselves."""
    timezone: str = "UTC"
    """The zone in which times are shown, and in which a time without an offset is read."""
    simulated: bool = False
    report: "ReadReport | None" = field(default=None)
    """How the log was read, and what was repaired or set aside."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        counts = np.bincount(self.action, minlength=len(ACTIONS))
        parts = ", ".join(f"{count:,} {name}s" for name, count in zip(ACTIONS, counts, strict=True) if count)
        return f"Cascades({parts or 'empty'}{', simulated' if self.simulated else ''})"

    @property
    def ids(self) -> pl.Series:
        return self.posts["cascade"]

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of events in each cascade, the post and views included."""
        return np.diff(self.offsets)

    @cached_property
    def end(self) -> int:
        """The time of the last event, on the scale of `start`."""
        return int((self.start + to_microseconds(self.age[self.offsets[1:] - 1])).max()) if len(self) else 0

    @cached_property
    def has_views(self) -> bool:
        return bool((self.action == VIEW).any())

    def without_views(self) -> "Cascades":
        """The posts and shares alone."""
        return self._shares if self.has_views else self

    @cached_property
    def _shares(self) -> "Cascades":
        return self.keep_events(self.action != VIEW)

    def cascade_of_events(self) -> NDArray[np.int32]:
        """The index of each event's cascade."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def index(self, cascade: str) -> int:
        """The position of the cascade with this id."""
        position = self.ids.index_of(str(cascade))
        if position is None:
            raise RipplecastError(f'The log has no post with the id "{cascade}".')
        return position

    def take(
        self, cascades: NDArray[np.integer] | Sequence[int], sizes: NDArray[np.int64] | None = None
    ) -> "Cascades":
        """The cascades at these positions, in this order: whole, or cut to their first `sizes` events."""
        cascades = np.asarray(cascades, dtype=np.int64)
        offsets = offsets_of(self.offsets[cascades + 1] - self.offsets[cascades] if sizes is None else sizes)
        return self._gather(cascades, offsets, self.first_events(cascades, offsets))

    def first_events(self, cascades: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """The positions of each of these cascades' first events, as many as `offsets` leaves room for."""
        events = np.repeat(self.offsets[cascades] - offsets[:-1], np.diff(offsets))
        events += np.arange(offsets[-1])
        return events

    def keep_events(self, keep: NDArray[np.bool_]) -> "Cascades":
        """The events where `keep` is true. A cascade whose post is dropped must lose all its events."""
        events = np.flatnonzero(keep)
        cascades = np.flatnonzero(keep[self.offsets[:-1]])
        offsets = np.append(np.searchsorted(events, self.offsets[cascades]), len(events))
        return self._gather(cascades, offsets, events)

    def until(self, now: int) -> "Cascades":
        """The log as it stood at `now`, on the scale of `start`."""
        if now >= self.end:
            return self
        return self.keep_events(self.age <= np.repeat(self.ages_at(now), self.sizes))

    def ages_at(self, now: int) -> NDArray[np.float64]:
        """Each cascade's age at `now`: negative for those still to be posted."""
        return (now - self.start) / MICROSECONDS

    def name_users(self, codes: NDArray[np.integer]) -> pl.Series:
        """The ids behind user codes, with null for UNKNOWN."""
        known = pl.Series(codes).replace(UNKNOWN, None)
        return known.cast(pl.String) if self.user_ids is None else self.user_ids.gather(known)

    def as_times(self, microseconds: NDArray[np.int64]) -> pl.Series:
        """Values on the scale of `start` as timestamps in the log's zone, or as seconds without dates."""
        if not self.dated:
            return pl.Series(microseconds / MICROSECONDS)
        return pl.Series(microseconds).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(self.timezone)

    def to_polars(self) -> pl.DataFrame:
        """The event table."""
        cascade = self.cascade_of_events()
        columns = {"cascade": self.ids.gather(cascade)}
        for name, codes in (("user", self.user), ("parent", self.parent)):
            if codes is not None:
                columns[name] = self.name_users(codes)
        columns["action"] = pl.Series(ACTIONS).gather(self.action)
        columns["time"] = self.as_times(self.start[cascade] + to_microseconds(self.age))
        if self.degree is not None:
            columns["degree"] = pl.Series(self.degree, nan_to_null=True).round().cast(pl.Int64)
        table = pl.DataFrame(columns)
        return table if self.labels is None else table.hstack(self.labels)

    def _gather(
        self, cascades: NDArray[np.int64], offsets: NDArray[np.int64], events: NDArray[np.int64]
    ) -> "Cascades":
        return replace(
            self,
            posts=self.posts[cascades],
            start=self.start[cascades],
            offsets=offsets,
            age=self.age[events],
            action=self.action[events],
            degree=None if self.degree is None else self.degree[events],
            user=None if self.user is None else self.user[events],
            parent=None if self.parent is None else self.parent[events],
            labels=None if self.labels is None else self.labels[events],
        )


def offsets_of(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    """The offsets of groups with these sizes: 0, then the running total."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def to_microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.rint(seconds * MICROSECONDS).astype(np.int64)
