"""The stored rows of the posts that are still growing, with a few numbers on each post."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_threads
from ripplecast.cascades import POST, UNKNOWN, VIEW, Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.assembly.codes import Codebook
from ripplecast.io.assembly.events import EVENT_SCHEMA
from ripplecast.io.formats.tables import batches
from ripplecast.live.clock import FeedClock
from ripplecast.store.catalogue import EVENTS, POSTS, StoreReader, latest_facts

NEVER = np.iinfo(np.int64).max

_PER_EVENT = (
    "time",
    "user",
    "parent",
    "action",
    "degree",
    "channel",
    "parent_channel",
    "gender",
    "age",
    "region",
)
_NO_EVENTS = pl.DataFrame(schema={name: EVENT_SCHEMA[name] for name in ("cascade", "time")})
_BLANKS = {
    "rows": 0,
    "shares": 0,
    "earliest": NEVER,
    "posted": NEVER,
    "told": NEVER,
    "told_at": NEVER,
    "listed": NEVER,
    "changed": NEVER,
}
_CHUNK_ROWS = 500_000
_CROWDED = 10_000_000
_WORTH_EVICTING = 0.05


@dataclass(frozen=True)
class _Chunk:
    codes: NDArray[np.int32]
    rows: pl.DataFrame


class Tracker:
    """Follows a store. Each post in memory has a code, which holds until the next eviction.

    Per code it keeps `rows`; `shares`, which counts repeats too and so is an upper bound; and the times from
    which `assemble` picks the start: the first post row's, a table's, an event row's, the earliest event's.
    `changed` is the earliest time among the rows since its reader last reset it, and 0 after any new fact.
    One thread may change it while others call `cascades`.
    """

    def __init__(self, store: StoreReader, horizon: int, clock: FeedClock) -> None:
        self.store, self.horizon, self.clock = store, horizon, clock
        self.timezone = store.timezone
        self.ends = {EVENTS: 0, POSTS: 0}
        self.complete_after = -NEVER
        """Every post made after this time is in memory."""
        self.simulated = False
        self.revision = 0
        self._book = Codebook()
        self._numbers = {name: np.empty(0, np.int64) for name in _BLANKS}
        self._chunks: dict[tuple[str, ...], list[_Chunk]] = {}
        self._evicted = np.empty(0, np.uint64)
        self._evicted_starts = np.empty(0, np.int64)
        self._returning: list[pl.Series] = []
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return self._book.size

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        return self._numbers[name][: len(self)]

    def starts(self) -> NDArray[np.int64]:
        """When each post was made; NEVER for one that has no events yet."""
        start = self["posted"].copy()
        for name in ("listed", "told", "earliest"):
            np.copyto(start, self[name], where=start == NEVER)
        start[self["rows"] == 0] = NEVER
        return start

    def all_starts(self) -> NDArray[np.int64]:
        """When every post in the store was made, in memory or not."""
        with self._lock:
            starts = np.concatenate([self._evicted_starts, self.starts()])
        return starts[starts != NEVER]

    def count_bounds(self, first: int, end: int) -> pl.DataFrame:
        """`cascade` and `shares`, an upper bound, for every post made from `first` up to `end`."""
        with self._lock:
            starts = self.starts()
            held = pl.DataFrame({"cascade": self._book.ids(), "shares": self["shares"]})
            bounds = [held.filter((starts >= first) & (starts < end))]
            gone = self._evicted[(self._evicted_starts >= first) & (self._evicted_starts < end)]
        if len(gone):
            named = pl.col("cascade").hash().is_in(pl.Series(gone).implode())
            span = first, end + self.horizon
            for rows in self.store.frames(EVENTS, where=named, columns=["cascade"], between=span):
                bounds.append(rows["cascade"].value_counts(name="shares").cast({"shares": pl.Int64}))
        return pl.concat(bounds).group_by("cascade").sum()

    def ids(self) -> pl.Series:
        with self._lock:
            return self._book.ids()

    def codes(self, ids: Sequence[str] | pl.Series) -> NDArray[np.int32]:
        with self._lock:
            return self._book.encode(pl.Series(ids, dtype=pl.String), grow=False)

    def catch_up(self) -> int:
        """Take in what has been stored since the last call. Returns its earliest time, or NEVER."""
        ends, earliest = self.store.ends(), NEVER
        for kind in (POSTS, EVENTS):
            for rows in self.store.frames(kind, self.ends[kind], ends[kind]):
                with self._lock:
                    if kind == EVENTS:
                        self.clock.see(times := rows["time"].to_physical().to_numpy())
                        earliest = min(earliest, times.min(initial=NEVER))
                    self._absorb(kind, self._unfinished(rows))
                    # Should a later file fail, these rows are not taken in twice.
                    self.ends[kind] += len(rows)
                if kind == EVENTS and self["rows"].sum() > _CROWDED:
                    self.evict(self.clock.advance() - self.horizon // 4)
            self.ends[kind] = ends[kind]
        if self._returning:
            self._reload(pl.concat(self._returning).unique())
            self._returning.clear()
        self.clock.advance()
        return int(earliest)

    def _unfinished(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of posts that have not left memory. Others matter only if they move a start forward."""
        if not len(self._evicted):
            return rows
        keys = rows["cascade"].hash().to_numpy()
        gone = pl.Series(self._evicted.take(np.searchsorted(self._evicted, keys), mode="clip") == keys)
        claims = [pl.col("post_time")] if "post_time" in rows else []
        claims += (
            [pl.when(pl.col("action") == "post").then("time")] if "action" in rows and "time" in rows else []
        )
        if claims:
            later = pl.any_horizontal(claim.to_physical() > self.complete_after for claim in claims)
            if len(ids := rows.filter(gone).filter(later)["cascade"]):
                self._returning.append(ids)
        return rows.filter(~gone)

    def _reload(self, ids: pl.Series) -> None:
        named = pl.col("cascade").is_in(ids.implode())
        found = {kind: list(self.store.frames(kind, 0, end, where=named)) for kind, end in self.ends.items()}
        with self._lock:
            self._unevict(ids)
            for kind, tables in found.items():
                for rows in tables:
                    self._absorb(kind, rows)

    def _unevict(self, ids: pl.Series) -> None:
        kept = ~np.isin(self._evicted, ids.hash().to_numpy())
        self._evicted, self._evicted_starts = self._evicted[kept], self._evicted_starts[kept]

    def _absorb(self, kind: str, rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        codes = self._book.encode(rows["cascade"])
        rows = rows.drop("cascade")
        self.simulated |= "simulated" in rows and rows["simulated"].any()
        if (lacking := len(self) - len(self._numbers["rows"])) > 0:
            for name, blank in _BLANKS.items():
                self._numbers[name] = np.append(self._numbers[name], np.full(lacking + len(self) // 4, blank))
        self.revision += 1
        told = rows["post_time"].to_physical() if "post_time" in rows else pl.Series(dtype=pl.Int64)
        telling, told_times = told.is_not_null().arg_true().to_numpy(), told.drop_nulls().to_numpy()
        if kind == POSTS:
            self["listed"][codes[telling]] = told_times
            self["changed"][codes] = 0
            if rows.width:
                self._keep(kind, codes, rows)
            return
        times = rows["time"].to_physical().to_numpy()
        np.add.at(self["rows"], codes, 1)
        np.minimum.at(self["earliest"], codes, times)
        np.minimum.at(self["changed"], codes, times)
        if "action" in rows:
            action = rows["action"].to_physical().fill_null(255).to_numpy()
            np.minimum.at(self["posted"], codes[action == POST], times[action == POST])
            np.add.at(self["shares"], codes[(action != POST) & (action != VIEW)], 1)
        else:
            np.add.at(self["shares"], codes, 1)
        self._note_told(codes[telling], times[telling], told_times)
        # Titles and the like fill few rows, so those rows are kept apart and the others stay narrow.
        facts = [name for name in rows.columns if name not in _PER_EVENT]
        if facts:
            wide = rows.select(pl.any_horizontal(pl.selectors.by_name(facts).is_not_null())).to_series()
            self["changed"][codes[wide.to_numpy()]] = 0
            self._keep(kind, codes[wide.to_numpy()], rows.filter(wide))
            codes, rows = codes[~wide.to_numpy()], rows.drop(facts).filter(~wide)
        self._keep(kind, codes, rows)

    def _note_told(self, codes: NDArray[np.int32], times: NDArray[np.int64], told: NDArray[np.int64]) -> None:
        """Keep the post time that the earliest row gives, and the latest of those where several tie."""
        self["told"][codes[times < self["told_at"][codes]]] = NEVER
        np.minimum.at(self["told_at"], codes, times)
        first = times == self["told_at"][codes]
        codes, told = codes[first], told[first]
        latest = np.where(self["told"][codes] == NEVER, told, self["told"][codes])
        self["told"][codes] = latest
        np.maximum.at(self["told"], codes, told)

    def _keep(self, kind: str, codes: NDArray[np.int32], rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        # Tables of posts share one list, as their order matters.
        chunks = self._chunks.setdefault((kind, *sorted(rows.columns)) if kind == EVENTS else (kind,), [])
        while chunks and len(chunks[-1].rows) <= 2 * len(rows) < _CHUNK_ROWS:
            last = chunks.pop()
            codes = np.concatenate([last.codes, codes])
            rows = pl.concat([last.rows, rows], how="diagonal", rechunk=True)
        chunks.append(_Chunk(codes, rows.rechunk()))

    def evict(self, now: int) -> int:
        """Let the posts that are finished at `now` go, once they are enough to be worth it."""
        finished = self.starts() <= now - self.horizon
        if not finished.any() or finished.mean() < _WORTH_EVICTING:
            return 0
        with self._lock:
            keys = np.append(self._evicted, self._book.ids().filter(finished).hash().to_numpy())
            order = np.argsort(keys, kind="stable")
            self._evicted = keys[order]
            self._evicted_starts = np.append(self._evicted_starts, self.starts()[finished])[order]
            self.complete_after = max(self.complete_after, now - self.horizon)
            self._drop(finished)
        return int(finished.sum())

    def forget(self, ids: pl.Series) -> None:
        """Lose all trace of posts that have been deleted from the store."""
        with self._lock:
            self._unevict(ids)
            if (deleted := self._book.ids().is_in(ids.implode())).any():
                self._drop(deleted.to_numpy())

    def _drop(self, leaving: NDArray[np.bool_]) -> None:
        ids, numbers = self._book.ids().filter(~leaving), {name: self[name][~leaving] for name in _BLANKS}
        self._book, self._numbers = Codebook(), numbers
        self.revision += 1
        renamed = np.full(len(leaving), UNKNOWN, np.int32)
        renamed[~leaving] = self._book.encode(ids)
        for chunks in self._chunks.values():
            for place, chunk in enumerate(chunks):
                codes = renamed[chunk.codes]
                stays = codes != UNKNOWN
                chunks[place] = _Chunk(codes[stays], chunk.rows if stays.all() else chunk.rows.filter(stays))
            chunks[:] = [chunk for chunk in chunks if len(chunk.codes)]

    def build(self, codes: NDArray[np.integer], tails: NDArray[np.integer] | None = None) -> Cascades:
        """These posts as reading the store would give them. For the thread that changes the tracker.

        The posts in `tails` come too, as a bare post row and their events from the time `changed` on.
        """
        events, posts = self._rows(codes, tails)
        if tails is not None and len(tails):
            times = pl.Series(self.starts()[tails]).cast(EVENT_SCHEMA["time"])
            events.append(
                pl.DataFrame({"cascade": self.ids().gather(tails), "time": times, "action": "post"})
            )
        return self._assemble(events, posts)

    def cascades(self, ids: Sequence[str]) -> Cascades:
        """The posts with these ids, from memory or, where they have left it, from the store."""
        wanted = pl.Series(ids, dtype=pl.String)
        with self._lock:
            codes = self.codes(wanted)
            events, posts = self._rows(codes[codes != UNKNOWN])
            gone = wanted.filter(np.isin(wanted.hash().to_numpy(), self._evicted))
        if len(gone):
            named = pl.col("cascade").is_in(gone.implode())
            events += self.store.frames(EVENTS, where=named)
            posts += self.store.frames(POSTS, where=named)
        return self._assemble(events, posts)

    def snapshot(self, most_rows: int, ends: dict[str, int]) -> Cascades:
        """The rows up to `ends`, streamed from the store. Past `most_rows`, the newest posts only."""
        with self._lock:
            where = None
            if sum(each.rows for each in self.store.segments(EVENTS)) > most_rows:
                order = np.argsort(self.starts())[::-1]
                newest = self.ids().gather(order[np.cumsum(self["rows"][order]) <= most_rows])
                where = pl.col("cascade").hash().is_in(newest.hash().implode())
        events, posts = (self.store.frames(kind, 0, ends[kind], where=where) for kind in (EVENTS, POSTS))
        return self._assemble((piece for rows in events for piece in batches(rows)), list(posts))

    def _assemble(self, events: Iterable[pl.DataFrame], posts: Sequence[pl.DataFrame]) -> Cascades:
        log = assemble(chain([_NO_EVENTS], events), posts=latest_facts(posts), timezone=self.timezone)
        return replace(log, simulated=self.simulated)

    def _rows(
        self, codes: NDArray[np.integer], tails: NDArray[np.integer] | None = None
    ) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """The rows of events and of tables of posts. The caller keeps the tracker from changing."""
        ids, since = self.ids(), np.full(len(self), NEVER)
        if tails is not None:
            since[tails] = self["changed"][tails]
        since[codes] = 0
        wanted = since != NEVER

        def pick(chunk: _Chunk) -> pl.DataFrame:
            timed = "time" in chunk.rows
            times = (
                chunk.rows["time"].to_physical().to_numpy() if timed else np.zeros(len(chunk.codes), np.int64)
            )
            times.flags.writeable = False
            rows = _wanted_rows(chunk.codes, times, wanted, since)
            return chunk.rows[rows].with_columns(cascade=ids.gather(chunk.codes[rows]))

        def gather(kind: str) -> list[pl.DataFrame]:
            chunks = [chunk for key, chunks in self._chunks.items() if key[0] == kind for chunk in chunks]
            return [rows for rows in map_threads(pick, chunks if wanted.any() else ()) if len(rows)]

        return gather(EVENTS), gather(POSTS)


@jit
def _wanted_rows(
    codes: NDArray[np.int32], times: NDArray[np.int64], wanted: NDArray[np.bool_], since: NDArray[np.int64]
) -> NDArray[np.uint32]:
    """The rows from their post's time `since` on. `wanted` says little more, but fits in the cache."""
    rows, count = np.empty(len(codes), np.uint32), 0
    for row in range(len(codes)):
        if wanted[codes[row]] and times[row] >= since[codes[row]]:
            rows[count] = row
            count += 1
    return rows[:count]
