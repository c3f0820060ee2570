"""A log: the events or readings of many posts as flat columns, with an offset per cascade."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades.clock import Clock
from ripplecast.cascades.counting import counts_of
from ripplecast.cascades.counts import Counts, last_rows
from ripplecast.cascades.cutoffs import Cutoffs, offsets_of, to_microseconds
from ripplecast.cascades.schema import (
    ACTIONS,
    MEASURES,
    POST,
    UNKNOWN,
    VIEW,
    check_measure,
    counter_column,
)

if TYPE_CHECKING:
    from ripplecast.io.report import ReadReport


@dataclass(frozen=True, repr=False, eq=False)
class Cascades:
    """A checked and sorted log, as `read` returns it.

    Cascade i owns rows `offsets[i]` to `offsets[i + 1] - 1`. A row is an event, or a reading of the post's
    counters. Within a cascade the post comes first, at age 0, and ages never fall. A column that the log
    lacks is `None`.

    Example:
        >>> import ripplecast as rc
        >>> log = rc.read("examples/shares.csv")
        >>> len(log), log.measure, log.ids[0]
        (160, 'shares', 'p001')
        >>> len(log.take([0, 1]))
        2
    """

    posts: pl.DataFrame
    """A row per cascade: its id as text in `cascade`, then whatever is known, such as `title`."""
    start: NDArray[np.int64]
    """When each was posted, in microseconds since 1970 UTC. All 0 where the log is not `dated`."""
    offsets: NDArray[np.int64]
    age: NDArray[np.float64]
    """Seconds from the post to each event, in whole microseconds."""
    action: NDArray[np.uint8]
    """A position in ACTIONS."""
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
    totals: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """Each counter's running total at each row: 0 at the post, and NaN at a row that does not give it."""
    caps: Mapping[str, float] = field(default_factory=dict)
    """The total at which a counter stops, where its source shows no more than "100,000+"."""
    only_read: frozenset[str] | None = None
    """The counters that have no events. By default the rows tell, and a part of a log keeps the whole's."""
    measure: str = "shares"
    """What is counted and forecast."""
    resolution: float = 0.0
    """The seconds to which events are timed, where that is an hour or more. They then count as totals."""
    clock: Clock | None = None
    """What the times of the whole log show: strays, the start of the capture, and gaps."""
    dated: bool = True
    """False where times count from each post, so that cascades have no order among themselves."""
    timezone: str = "UTC"
    """The zone in which times are shown, and in which a time without an offset is read."""
    simulated: bool = False
    report: "ReadReport | None" = None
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
    def added(self) -> NDArray[np.bool_]:
        """Which posts had no row of their own."""
        added = self.posts.get_column("post_added", default=pl.repeat(False, len(self), eager=True))
        return added.fill_null(False).to_numpy()

    @cached_property
    def seen_from_start(self) -> NDArray[np.bool_]:
        """Which cascades the log holds from their post on."""
        if "unknown" not in self.posts:
            return np.ones(len(self), np.bool_)
        return self.posts["unknown"].is_null().to_numpy()

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of rows in each cascade, whatever their action."""
        return np.diff(self.offsets)

    @cached_property
    def end(self) -> int:
        """The time of the last event, on the scale of `start`."""
        return int((self.start + to_microseconds(self.age[self.offsets[1:] - 1])).max()) if len(self) else 0

    @cached_property
    def actions(self) -> frozenset[int]:
        """The actions that occur."""
        return frozenset(action for action in range(len(ACTIONS)) if (self.action == action).any())

    @property
    def has_views(self) -> bool:
        return VIEW in self.actions

    @property
    def measures(self) -> list[str]:
        """What the log counts, the usual measures first."""
        usual = [name for name, action in MEASURES.items() if action in self.actions or name in self.totals]
        return [*usual, *(name for name in self.totals if name not in usual)]

    @property
    def has_events(self) -> bool:
        """Whether the measure is known event by event, and not only from readings or coarse times."""
        return self.measure not in self._only_read and not self.resolution

    @property
    def _only_read(self) -> frozenset[str]:
        if self.only_read is not None:
            return self.only_read
        return frozenset(name for name in self.totals if MEASURES.get(name) not in self.actions)

    def require_events(self, what: object) -> None:
        """Refuse totals and coarse times, since `what` needs the time of each event."""
        if self.resolution:
            raise RipplecastError(
                "needs_exact_times",
                "{what} needs the time of each of the {measure:word}, and this log gives them only to "
                "{step:duration}.",
                what=what,
                measure=self.measure,
                step=self.resolution,
            )
        if self.measure in self._only_read:
            raise RipplecastError(
                "needs_events",
                "{what} needs a row for each of the {measure:word}, and this log has only their totals.",
                what=what,
                measure=self.measure,
            )

    def with_measure(self, measure: str) -> "Cascades":
        """The same log, counting something else."""
        if measure == self.measure:
            return self
        return replace(self, measure=check_measure(measure, self.measures))

    def only(self, *actions: int) -> "Cascades":
        """The posts, and the rows with these actions."""
        if self.actions <= (kept := frozenset((POST, *actions))):
            return self
        if kept not in self._subsets:
            self._subsets[kept] = self.keep_events(np.isin(np.arange(len(ACTIONS)), list(kept))[self.action])
        return self._subsets[kept]

    @cached_property
    def _subsets(self) -> dict[frozenset[int], "Cascades"]:
        return {}

    def counted(self) -> "Cascades":
        """The posts, and the events of the measure."""
        return self.only(MEASURES.get(self.measure, POST))

    @cached_property
    def counts(self) -> Counts:
        """The measure by age. Where a post has readings and events, each event adds to the last reading."""
        return counts_of(self)

    def cutoffs_at(self, now: int, ages: Sequence[float] | None = None) -> Cutoffs:
        """Each cascade posted by `now` at its age then, or at each of `ages` that it had reached."""
        age_now = self.ages_at(now)
        posted = np.flatnonzero(age_now >= 0)
        if ages is None:
            return Cutoffs(posted, age_now[posted])
        grid = Cutoffs.grid(posted, ages)
        return grid[grid.age <= age_now[grid.cascade]]

    def times_of(self, cutoffs: Cutoffs) -> NDArray[np.int64]:
        """When each cut-off is, on the scale of `start`."""
        return self.start[cutoffs.cascade] + to_microseconds(cutoffs.age)

    def as_of(self, cutoffs: Cutoffs) -> "Cascades":
        """A cascade per cut-off, with its rows up to that age."""
        last = last_rows(self.offsets, self.age, cutoffs.cascade, cutoffs.age)
        return self.take(cutoffs.cascade, last + 1 - self.offsets[cutoffs.cascade])

    def cascade_of_events(self) -> NDArray[np.int32]:
        """The index of each event's cascade."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def index(self, cascade: str) -> int:
        """The position of the cascade with this id."""
        position = self.ids.index_of(str(cascade))
        if position is None:
            raise RipplecastError(
                "no_such_post", 'The log has no post with the id "{cascade}".', cascade=str(cascade)
            )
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
        """The table of its events or readings."""
        cascade = self.cascade_of_events()
        columns = {"cascade": self.ids.gather(cascade)}
        for name, codes in (("user", self.user), ("parent", self.parent)):
            if codes is not None:
                columns[name] = self.name_users(codes)
        columns["action"] = pl.Series(ACTIONS).gather(self.action)
        columns["time"] = self.as_times(self.start[cascade] + to_microseconds(self.age))
        if self.degree is not None:
            columns["degree"] = pl.Series(self.degree, nan_to_null=True).round().cast(pl.Int64)
        for name, total in self.totals.items():
            columns[counter_column(name)] = pl.Series(total, nan_to_null=True).cast(pl.Int64)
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
            only_read=self._only_read,
            totals={name: total[events] for name, total in self.totals.items()},
        )
