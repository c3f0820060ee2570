"""Compare incoming rows with a store, so that what it holds already is not stored again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import SHARE
from ripplecast.io.assembly import overlap
from ripplecast.store.catalogue import EVENTS, Segment
from ripplecast.store.writer import Change, ConflictError, Store

Piece = Callable[[], pl.DataFrame]
"""Loads some typed rows, so that a large log need not be in memory at once."""

RECENT_ROWS = 2_000_000
"""A feed's rows with a user are looked for among so many stored ones. Assembly merges older repeats."""

_KEYS = {"cascade": pl.UInt64, "action": pl.UInt8, "time": pl.Int64, "user": pl.UInt64}
_NO_KEYS = pl.DataFrame(schema=_KEYS)


@dataclass
class RepeatCheck:
    """What to do with the incoming rows."""

    store: Store
    pieces: Sequence[Piece]
    repeated: int = 0
    """Counted as `new_rows` goes."""
    outdated: dict[Segment, pl.Series] = field(default_factory=dict)
    """The stored rows that the incoming ones replace."""
    known: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    """The sorted fingerprints of stored rows."""
    anonymous_known: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, np.bool_))

    def new_rows(self) -> Iterator[pl.DataFrame]:
        first = 0
        for rows in (load() for load in self.pieces):
            known = among(fingerprints(rows), self.known) if len(self.known) else np.zeros(len(rows), bool)
            anonymous = overlap.anonymous(rows).arg_true().to_numpy()
            known[anonymous] = self.anonymous_known[first : first + len(anonymous)]
            first += len(anonymous)
            self.repeated += int(known.sum())
            yield rows.filter(~known) if known.any() else rows

    def changes(self) -> Iterator[Change]:
        for segment, outdated in self.outdated.items():
            yield [segment], self.store.load(segment).filter(~outdated)


@contextmanager
def compared(
    store: Store,
    pieces: Sequence[Piece],
    choice: str | None = None,
    *,
    earlier: Sequence[Piece] = (),
    end: int | None = None,
    most_rows: float = np.inf,
) -> Iterator[RepeatCheck]:
    """Compare the pieces with the stored rows up to the number `end`. The result holds within the block.

    `choice` is the reading option `overlap`. `earlier` is what the same files gave when they were ingested
    before, being shorter or read in another zone: those of its rows that they no longer give are outdated.

    Raises:
        ConflictError: if an overlap cannot be told from new events.
    """
    result, seconds, keys = RepeatCheck(store, pieces), [np.empty(0, np.int64)], [_NO_KEYS]
    for rows in (load() for load in pieces):
        seconds.append(np.unique(rows["time"].to_physical().to_numpy() // MICROSECONDS))
        keys.append(event_keys(rows.filter(overlap.anonymous(rows))))
    incoming = pl.concat(keys)
    with ExitStack() as locks:
        # Assembly merges the other rows if two writers both store them.
        if len(incoming) or earlier:
            locks.enter_context(store.lock("intake"))
        own, outdated = _earlier_keys(earlier, pieces)
        if len(outdated):
            locks.enter_context(store.lock("upkeep"))
            result.outdated = _locate(store, outdated)
        known, held = [result.known], [_NO_KEYS]
        for rows in _stored(
            result, np.unique(np.concatenate(seconds)), end, np.inf if len(incoming) else most_rows
        ):
            known.append(fingerprints(rows))
            if len(incoming):
                held.append(event_keys(rows.filter(overlap.anonymous(rows))))
        result.known = np.sort(np.concatenate(known))
        result.anonymous_known = _anonymous_known(incoming, pl.concat(held), own, choice)
        yield result


def _stored(
    result: RepeatCheck, seconds: NDArray[np.int64], end: int | None, most_rows: float
) -> Iterator[pl.DataFrame]:
    """The stored rows around these sorted seconds, the last stored first, without the outdated ones."""
    store = result.store
    for segment in reversed(_touched(store, seconds)):
        if segment in result.outdated:
            yield store.load(segment).filter(~result.outdated[segment])
        elif most_rows > 0 and (end is None or segment.first < end):
            span = pl.Series([seconds[0], seconds[-1] + 1]) * MICROSECONDS
            inside = pl.col("time").is_between(*span.cast(pl.Datetime("us", "UTC")))
            yield from store.frames(EVENTS, segment.first, min(segment.end, end or segment.end), where=inside)
            most_rows -= segment.rows


def _anonymous_known(
    incoming: pl.DataFrame, held: pl.DataFrame, own: pl.DataFrame, choice: str | None
) -> NDArray[np.bool_]:
    """A file's `own` earlier rows are known for certain, and are no evidence about its further ones."""
    own = own.filter(overlap.matched(own, held))
    known = overlap.matched(incoming, own).to_numpy(writable=True)
    rest = incoming.filter(~known)
    found = overlap.compare(rest, held.filter(~overlap.matched(held, own)), choice)
    if found.unclear.any():
        times = rest["time"].filter(found.unclear).sort().cast(pl.Datetime("us"))
        raise ConflictError(
            "overlap_unclear",
            "Nothing was stored. {rows:row has|rows have} the post and the time of a stored one, first at "
            "{time}, and no user to tell a repeat from another event. "
            "Give {@overlap:repeated} if they were sent before, or {@overlap:new} if they are new events.",
            rows=found.unclear.sum(),
            time=f"{times[0]:%Y-%m-%d %H:%M:%S} UTC",
        )
    known[~known] = found.repeated.to_numpy()
    return known


def _earlier_keys(earlier: Sequence[Piece], pieces: Sequence[Piece]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The keys of the earlier anonymous rows that still hold, and of all earlier rows that do not."""
    if not earlier:
        return _NO_KEYS, _NO_KEYS
    before = pl.concat(
        event_keys(rows).with_columns(hash=fingerprints(rows), anonymous=overlap.anonymous(rows))
        for rows in (load() for load in earlier)
    )
    now = np.sort(np.concatenate([np.empty(0, np.uint64), *(fingerprints(load()) for load in pieces)]))
    # Rows with one key are replaced together, since the store's may say more or less than they do.
    changed = before.filter(~among(before["hash"].to_numpy(), now))
    return (
        before.filter("anonymous").join(changed, on=list(_KEYS), how="anti").select(list(_KEYS)),
        before.join(changed, on=list(_KEYS), how="semi").select(list(_KEYS)),
    )


def _locate(store: Store, keys: pl.DataFrame) -> dict[Segment, pl.Series]:
    """Where the rows with these keys are. Each key stands for one row, the last stored."""
    places = {}
    for segment in reversed(_touched(store, np.unique(keys["time"].to_numpy() // MICROSECONDS))):
        stored = event_keys(store.load(segment, columns=list(_KEYS)))
        if (found := overlap.matched(stored.reverse(), keys).reverse()).any():
            places[segment], keys = found, keys.filter(~overlap.matched(keys, stored.filter(found)))
    return places


def _touched(store: Store, seconds: NDArray[np.int64]) -> list[Segment]:
    """The segments whose span holds one of these sorted seconds."""
    return [
        segment
        for segment in store.segments(EVENTS)
        if seconds.searchsorted((segment.earliest or 0) // MICROSECONDS)
        < seconds.searchsorted((segment.latest or 0) // MICROSECONDS, "right")
    ]


def event_keys(rows: pl.DataFrame) -> pl.DataFrame:
    """Which event each row is, as numbers. An action that is not stated counts as a share."""
    action = pl.col("action").to_physical().fill_null(SHARE) if "action" in rows else pl.lit(SHARE)
    user = (
        pl.when(pl.col("user").is_not_null()).then(pl.col("user").hash()) if "user" in rows else pl.lit(None)
    )
    keys = rows.with_columns(
        pl.col("cascade").hash(), pl.col("time").to_physical(), action=action, user=user.fill_null(0)
    )
    return keys.select(list(_KEYS)).cast(_KEYS)  # type: ignore[arg-type]


def fingerprints(rows: pl.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row's values, on which columns without a value have no bearing."""
    total = np.zeros(len(rows), np.uint64)
    for column in rows:
        # The odd factor keeps a value in one column from standing for the same value in another.
        hashes = column.to_physical().hash().to_numpy() * np.uint64(2 * crc32(column.name.encode()) + 1)
        total += hashes * column.is_not_null().to_numpy() if column.has_nulls() else hashes
    return total


def among(values: NDArray[np.uint64], known: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which values are in the sorted array `known`."""
    if not len(known):
        return np.zeros(len(values), np.bool_)
    return known.take(known.searchsorted(values), mode="clip") == values
