"""Follow a store, hold the rows of the posts that are still growing, and assemble any post on demand."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import UNKNOWN, Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.checks import without_parents
from ripplecast.io.clock import resolve_now
from ripplecast.io.formats.tables import batches
from ripplecast.io.layouts.totals import with_measure
from ripplecast.io.parsing.events import EVENT_SCHEMA
from ripplecast.io.timeline import Timeline
from ripplecast.live.tracking.buffer import RowBuffer
from ripplecast.live.tracking.contents import Contents
from ripplecast.live.tracking.evicted import Evicted
from ripplecast.live.tracking.parents import ParentCheck
from ripplecast.live.tracking.summary import NEVER, PostSummary, Times
from ripplecast.models.base import Question
from ripplecast.models.checkpoints import first_seen
from ripplecast.store.catalogue import EVENTS, POSTS, StoreReader, latest_facts

_NO_EVENTS = pl.DataFrame(schema={name: EVENT_SCHEMA[name] for name in ("cascade", "time")})
_EVICT_FROM_ROWS = 10_000_000
"""With so many rows in memory, finished posts are evicted while the store is still being read."""
_LEAST_EVICTED = 0.05
"""An eviction copies every row, so it waits until this part of the posts has finished."""


class Tracker:
    """The codes in `posts` hold until the next eviction.

    One thread may change it while others call `cascades`, `made_between`, `first_seen` or `read`.
    """

    def __init__(self, store: StoreReader, question: Question, measure: str | None = None) -> None:
        """Without a `measure`, it counts the default one of its first rows."""
        self.store, self.question = store, question
        self.horizon = round(question.horizon * MICROSECONDS)
        self.timezone, self.rewrites = store.timezone, store.rewrites
        self.ends = {EVENTS: 0, POSTS: 0}
        self.posts, self.contents = PostSummary(measure or "shares"), Contents()
        self.parents, self.revision = ParentCheck(), 0
        self._measure_chosen = measure is not None
        self._timeline, self._rows = Timeline(), RowBuffer()
        self.clock = self._timeline.clock()
        self.now = self.newest = 0
        """The feed's own time, and that of the latest row, which is later if it is a stray."""
        self.whole: Cascades | None = None
        """The whole store, while its times may be coarse."""
        self._arrivals = deque([(time.monotonic(), NEVER)], maxlen=100)
        self._evicted_until, self._skipped = -NEVER, (0, 0)
        self._evicted = Evicted()
        self._to_reload: list[pl.Series] = []
        self._lock = threading.RLock()

    @property
    def measure(self) -> str:
        return self.posts.measure

    @property
    def example(self) -> Cascades:
        """A log with the store's measures, set to the one in use."""
        return replace(self.contents.example, measure=self.measure) if self.whole is None else self.whole

    @property
    def has_events(self) -> bool:
        return self.example.has_events

    def measure_named(self, name: str | None) -> str:
        """The store's own word for a measure, or its default one, as far as the rows so far show."""
        try:
            return with_measure(self.contents.example, name).measure
        except RipplecastError:
            return str(name)

    def local(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment / MICROSECONDS, ZoneInfo(self.timezone))

    def silence(self, before: int = NEVER + 1) -> float:
        """The seconds since a row from before this time last arrived, as far back as it remembers."""
        arrivals = list(self._arrivals)
        last = next((at for at, earliest in reversed(arrivals) if earliest < before), arrivals[0][0])
        return time.monotonic() - last

    def catch_up(self) -> None:
        """Take in what has been stored since the last call."""
        if (ends := self.store.ends()) == self.ends:
            return
        if not self.ends[EVENTS]:
            self.timezone = self.store.timezone
        self.parents.catch_up(self.store, ends[EVENTS])
        for kind in (POSTS, EVENTS):
            for rows in self.store.frames(kind, self.ends[kind], ends[kind]):
                with self._lock:
                    self.contents.add(rows)
                    if kind == EVENTS and len(rows):
                        self._add_times(rows)
                    self._add(kind, self._not_evicted(rows))
                    # Should a later file fail, these rows are not taken in twice.
                    self.ends[kind] += len(rows)
                if kind == EVENTS and self.posts["rows"].sum() > _EVICT_FROM_ROWS:
                    self.evict(self._timeline.clock().last - self.horizon // 4)
        if self._to_reload:
            self._reload(pl.concat(self._to_reload).unique(), ends)
            self._to_reload.clear()
        with self._lock:
            self.clock = self._timeline.clock(round(time.time() * MICROSECONDS))
            self._skip_strays()
        self.whole = self.read(None, ends) if self.contents.maybe_coarse else None
        self.now, self.ends = self.clock.last if self.whole is None else resolve_now(self.whole, None), ends

    def _skip_strays(self) -> None:
        """A post does not begin at a stray time from long before the rest, if it has any other."""
        posts, first = self.posts, self.clock.first
        strays = posts.untimed_before(first)
        if self._skipped == (state := (first if strays.any() else 0, posts["rows"][strays].sum())):
            return
        after_strays = np.full(len(posts), NEVER)
        for rows in self._rows.pick(EVENTS, posts.ids(), np.where(strays, first, NEVER)):
            np.minimum.at(after_strays, posts.codes(rows["cascade"]), rows["time"].to_physical().to_numpy())
        posts["changed"][after_strays != posts["after_strays"]] = 0
        posts["after_strays"][:], self._skipped = after_strays, state

    def _add_times(self, rows: pl.DataFrame) -> None:
        if not self._measure_chosen:
            self.posts.measure, self._measure_chosen = self.measure_named(None), True
        self._timeline.add(rows)
        times = rows["time"].to_physical().to_numpy()
        self._arrivals.append((time.monotonic(), int(times.min())))
        self.newest = max(self.newest, int(times.max()))

    def _add(self, kind: str, rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        self.revision += 1
        if kind == POSTS:
            self._rows.add(kind, self.posts.add_facts(rows), rows.drop("cascade"))
            return
        codes = self.posts.add_events(rows)
        if not self.contents.exact and len(self.contents.example.actions) > 1:
            self.contents.add_times(rows, self.posts.starts()[codes])
        self.posts["changed"][self._rows.add_events(codes, rows.drop("cascade"))] = 0

    def _not_evicted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of posts in memory. An evicted post is queued for reloading if it gets a later start."""
        if not len(self._evicted):
            return rows
        gone = self._evicted.holds(rows["cascade"])
        claims = [pl.col("post_time")] if "post_time" in rows else []
        if "action" in rows and "time" in rows:
            claims.append(pl.when(pl.col("action") == "post").then("time"))
        if claims:
            later = pl.any_horizontal(claim.to_physical() > self._evicted_until for claim in claims)
            if len(ids := rows.filter(gone).filter(later)["cascade"]):
                self._to_reload.append(ids)
        return rows.filter(~gone)

    def _reload(self, ids: pl.Series, ends: dict[str, int]) -> None:
        named = pl.col("cascade").is_in(ids.implode())
        found = [
            (kind, rows) for kind in ends for rows in self.store.frames(kind, 0, ends[kind], where=named)
        ]
        with self._lock:
            self.forget(ids)
            for kind, rows in found:
                self._add(kind, rows)

    def evict(self, now: int) -> None:
        """Drop the posts that are finished at `now`. Those of the last day stay, for its list."""
        until, starts = now - max(self.horizon, round(DAY * MICROSECONDS)), self.posts.starts()
        # A post with nothing but a stray row may yet begin.
        stray = self.posts.untimed_before(self.clock.first) & (starts < self.clock.first)
        finished = (starts <= until) & ~stray
        if not finished.any() or finished.mean() < _LEAST_EVICTED:
            return
        with self._lock:
            self._evicted = self._evicted.adding(self.posts, finished)
            self._evicted_until = max(self._evicted_until, until)
            self._drop(finished)

    def forget(self, ids: pl.Series) -> None:
        """Drop these posts, and do not remember them as evicted."""
        with self._lock:
            self._evicted = self._evicted.without(ids)
            if (held := self.posts.ids().is_in(ids.implode())).any():
                self._drop(held.to_numpy())

    def _drop(self, leaving: NDArray[np.bool_]) -> None:
        staying = self.posts.take(~leaving)
        self._rows.recode(staying.codes(self.posts.ids()))
        self.posts = staying
        self.revision += 1

    def first_seen(self) -> Times:
        """When each post in the store was made or, for totals, first read."""
        if (whole := self.whole) is not None:
            return first_seen(whole)
        start, read = self.all_times()
        return (start if self.has_events else np.where(read == NEVER, start, read))[start != NEVER]

    @property
    def post_count(self) -> int:
        return len(self._evicted) + int(np.count_nonzero(self.posts["rows"]))

    def all_times(self) -> tuple[Times, Times]:
        """When each post in the store was made, and when it was first read."""
        with self._lock:
            start = np.append(self._evicted.start, self.posts.starts())
            return start, np.append(self._evicted.first_read, self.posts["first_read"])

    def made_between(self, first: int, end: int) -> PostSummary:
        """Every post made from `first` up to `end`, in memory or not."""
        with self._lock:
            starts, stored = self.posts.starts(), self.ends[EVENTS]
            posts = self.posts.take((starts >= first) & (starts < end))
            gone = self._evicted[(self._evicted.start >= first) & (self._evicted.start < end)]
        if len(gone):
            for rows in self.store.frames(
                EVENTS, 0, stored, where=gone.named, columns=posts.columns, between=(first, NEVER)
            ):
                codes = posts.add_events(rows)
                posts["posted"][codes] = gone.starts_of(rows["cascade"])
        return posts

    def build(self, codes: NDArray[np.integer], tails: NDArray[np.integer] | None = None) -> Cascades:
        """These posts as reading the store would give them. For the thread that changes the tracker.

        The posts in `tails` come too, as a bare post row and their events from the time `changed` on.
        """
        if self.whole is not None:
            return self.cascades(self.posts.ids().gather(codes))
        events, posts = self._pick(codes, tails)
        if tails is not None and len(tails):
            times = pl.Series(self.posts.starts()[tails]).cast(EVENT_SCHEMA["time"])
            events.append(
                pl.DataFrame({"cascade": self.posts.ids().gather(tails), "time": times, "action": "post"})
            )
        return self._assemble(events, posts)

    def cascades(self, ids: Sequence[str] | pl.Series) -> Cascades:
        """The posts with these ids, from memory or, where they have left it, from the store."""
        wanted = pl.Series(ids, dtype=pl.String)
        if (whole := self.whole) is not None:
            return whole.take(whole.ids.is_in(wanted.implode()).arg_true().to_numpy())
        with self._lock:
            codes, ends = self.posts.codes(wanted), dict(self.ends)
            events, posts = self._pick(codes[codes != UNKNOWN])
            gone = wanted.filter(self._evicted.holds(wanted))
        if len(gone):
            named = pl.col("cascade").is_in(gone.implode())
            events += self.store.frames(EVENTS, 0, ends[EVENTS], where=named)
            posts += self.store.frames(POSTS, 0, ends[POSTS], where=named)
        return self._assemble(events, posts)

    def newest_posts(self, most_rows: int) -> pl.Expr:
        """Picks the latest posts in memory that have so many rows between them."""
        with self._lock:
            order = np.argsort(self.posts.starts())[::-1]
            newest = self.posts.ids().gather(order[np.cumsum(self.posts["rows"][order]) <= most_rows])
        return pl.col("cascade").hash().is_in(newest.hash().implode())

    def read(self, where: pl.Expr | None, ends: dict[str, int]) -> Cascades:
        """The stored rows up to `ends`, streamed from the store: all, or those of the posts `where`."""
        events, posts = (self.store.frames(kind, 0, ends[kind], where=where) for kind in (EVENTS, POSTS))
        pieces = (piece for rows in events for piece in batches(rows))
        return self._assemble(pieces, list(posts), coarse=self.contents.maybe_coarse)

    def _pick(
        self, codes: NDArray[np.integer], tails: NDArray[np.integer] | None = None
    ) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        since = np.full(len(self.posts), NEVER)
        if tails is not None:
            since[tails] = self.posts["changed"][tails]
        since[codes] = -NEVER
        ids = self.posts.ids()
        return self._rows.pick(EVENTS, ids, since), self._rows.pick(POSTS, ids, since)

    def _assemble(
        self, events: Iterable[pl.DataFrame], posts: Sequence[pl.DataFrame], coarse: bool = False
    ) -> Cascades:
        log = assemble(
            chain([_NO_EVENTS], events),
            posts=latest_facts(posts),
            timezone=self.timezone,
            measure=self.measure,
            clock=self.clock,
            local_zone=(lambda: self.timezone) if coarse else None,
        )
        log = without_parents(log) if self.parents.spurious else log
        return self.contents.complete(log, self.question.features)
