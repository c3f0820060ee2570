"""What ripple reads from a cascade at a cut-off, by family. An unknown feature is NaN or left out.

Each value depends on the cascade's own events up to the cut-off and on the model's `Context`, and on nothing
else in the log: not even on which columns it has, since one that is absent counts as blank.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast.cascades import UNKNOWN, Cascades, Counts, Cutoffs
from ripplecast.cascades.counts import SIXTEENTHS
from ripplecast.models.patterns import RISE, WAVES, pattern_codes
from ripplecast.models.ripple.daily_cycle import DailyCycle
from ripplecast.models.ripple.distribution import Columns, Values, total
from ripplecast.models.ripple.history import POSTER_VALUES, Records, posters_of
from ripplecast.models.ripple.prefix import EventPrefix
from ripplecast.models.ripple.prior import PACE, PACE_FRACTIONS, log_hours, pace_of
from ripplecast.models.seismic.memory import DEFAULT_KERNEL

_FRACTIONS = np.sort([1 / 64, *SIXTEENTHS, 63 / 64])
_EXPOSURE_FRACTIONS = (1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16, 63 / 64, 1.0)


@dataclass(frozen=True)
class Context:
    """What the features need to know of the platform, as it stood when the model was trained."""

    daily_cycle: DailyCycle
    channels: tuple[str, ...]
    categories: tuple[str, ...]
    posters: Records
    sharers: Records


@dataclass(frozen=True)
class FeatureExtractor:
    """Measures slices of these cut-offs."""

    log: Cascades
    cutoffs: Cutoffs
    context: Context
    views: Counts | None
    poster_places: NDArray[np.int32]
    sharer_places: NDArray[np.int32] | None
    """By user code, with a last entry for UNKNOWN."""

    @classmethod
    def of(cls, log: Cascades, cutoffs: Cutoffs, context: Context) -> "FeatureExtractor":
        shares, sharer_places = log.counted(), None
        if shares.user is not None and len(context.sharers.table):
            codes = _users_seen(shares, shares.user, cutoffs)
            sharer_places = np.full(codes.max(initial=0) + 2, UNKNOWN, np.int32)
            sharer_places[codes] = context.sharers.places(shares.name_users(codes))
        poster_places = np.full(len(cutoffs), UNKNOWN, np.int32)
        if len(context.posters.table):
            poster_places = context.posters.places(posters_of(shares, cutoffs.cascade))
        views = log.with_measure("views").counts if "views" in log.measures else None
        return cls(log, cutoffs, context, views, poster_places, sharer_places)

    def measure(self, rows: slice) -> tuple[Values, Columns]:
        """The shares so far, and the features, named `family:feature`."""
        batch = _Batch(self, rows, self.log.counted(), self.cutoffs[rows])
        features = {
            f"{family}:{name}": values
            for family, measure in _FAMILIES.items()
            for name, values in measure(batch).items()
        }
        return batch.observed.astype(np.float64), features


def _users_seen(shares: Cascades, user: NDArray[np.int32], cutoffs: Cutoffs) -> NDArray[np.int64]:
    """Codes that include those of every user whom these cut-offs can see."""
    observed = shares.counts.by(cutoffs)
    if shares.user_ids is not None and observed.sum() > len(shares.user_ids):
        return np.arange(len(shares.user_ids))
    codes = pl.Series(user[EventPrefix.by(shares, cutoffs, observed).events]).unique().to_numpy()
    return codes[codes != UNKNOWN].astype(np.int64)


@dataclass(frozen=True)
class _Batch:
    extractor: FeatureExtractor
    rows: slice
    shares: Cascades
    cutoffs: Cutoffs

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return self.shares.counts.curve(self.cutoffs, _FRACTIONS).astype(np.int64)

    def by(self, fractions: float | Values | tuple[float, ...]) -> NDArray[np.int64]:
        """The shares by these fractions of the age."""
        return self.counts[np.searchsorted(_FRACTIONS, fractions)]

    @property
    def observed(self) -> NDArray[np.int64]:
        return self.counts[-1]

    @cached_property
    def seen(self) -> EventPrefix:
        return EventPrefix.by(self.shares, self.cutoffs, self.observed)

    def portion(self, count: NDArray) -> Values:
        """The log of a count as a part of the shares so far."""
        return np.log((count + 0.5) / (self.observed + 1))


def _age(batch: _Batch) -> Columns:
    features = {"age": log_hours(batch.cutoffs.age)}
    if batch.shares.dated:
        features["date"] = batch.shares.start[batch.cutoffs.cascade] / (DAY * MICROSECONDS)
    return features


def _size(batch: _Batch) -> Columns:
    return {"shares": np.log1p(batch.observed)}


def _momentum(batch: _Batch) -> Columns:
    shares, cutoffs, observed = batch.shares, batch.cutoffs, batch.observed
    post, age, by, portion = shares.offsets[cutoffs.cascade], cutoffs.age, batch.by, batch.portion

    def part_of_life(span: Values) -> Values:
        return np.log((span + 1) / (age + 1))

    sixteenths = by(SIXTEENTHS)
    parts = np.diff(sixteenths, axis=0, prepend=0)
    pattern = pattern_codes(shares, cutoffs, sixteenths)
    ages = shares.age[batch.seen.events]
    return {
        **dict(zip(PACE, pace_of(by(PACE_FRACTIONS)), strict=True)),
        "last_three_quarters": portion(observed - by(1 / 4)),
        "last_sixteenth": portion(parts[-1]),
        "last_64th": portion(observed - by(63 / 64)),
        "first_64th": portion(by(1 / 64)),
        "first_sixteenth": portion(parts[0]),
        "first_eighth": portion(by(1 / 8)),
        "second_quarter": portion(by(1 / 2) - by(1 / 4)),
        "third_quarter": portion(by(3 / 4) - by(1 / 2)),
        "seventh_eighth": portion(by(7 / 8) - by(3 / 4)),
        "silence": part_of_life(age - shares.age[post + observed]),
        "last_five": part_of_life(age - shares.age[post + np.maximum(observed - 4, 0)]),
        "first_share": np.log1p(shares.age[post + np.minimum(observed, 1)]),
        "tenth_share": np.log1p(shares.age[post + np.minimum(observed, 10)]),
        "quartile_share": part_of_life(shares.age[post + (observed + 3) // 4]),
        "median_share": part_of_life(shares.age[post + (observed + 1) // 2]),
        "peak": portion(parts.max(axis=0)),
        "peak_time": np.log1p(parts.argmax(axis=0)),
        "roughness": np.log(total(np.diff(np.sqrt(parts), axis=0) ** 2) / 15 + 0.1),
        "ties": batch.seen.sums(np.diff(ages, prepend=0) == 0, observed) / (observed + 1),
        "slow_start": 1.0 * (pattern == RISE),
        "waves": 1.0 * (pattern == WAVES),
    }


def _time_of_day(batch: _Batch) -> Columns:
    if not batch.shares.dated:
        return {}
    now = batch.shares.times_of(batch.cutoffs) / MICROSECONDS
    return batch.extractor.context.daily_cycle.features(now, batch.cutoffs.age)


def _audience(batch: _Batch) -> Columns:
    """The degrees, and SEISMIC's terms with the shares taken in stretches of time."""
    if batch.shares.degree is None:
        return {}
    seen, observed, age = batch.seen, batch.observed, batch.cutoffs.age
    degree = batch.shares.degree[seen.events]
    own, known = degree[seen.first].astype(np.float64), ~np.isnan(degree)
    features, counted = {"own": np.log1p(own)}, seen.sums(known, observed)
    degree, own = np.where(known, degree, 0), np.nan_to_num(own)

    reached = seen.sums(degree, batch.by(_EXPOSURE_FRACTIONS))
    everyone = np.log1p(reached[-1] + own)
    edges = np.array([0, *_EXPOSURE_FRACTIONS])
    arrived = np.array([0, *(edges[1:] + edges[:-1]) / 2])[:, None]
    audiences = np.vstack([own, np.diff(reached, axis=0, prepend=0)])
    waiting = DEFAULT_KERNEL.survival((1 - arrived) * age)
    early = int((arrived < 0.5).sum())
    reacted = total(audiences * (1 - waiting)) - total(
        audiences[:early] * (1 - DEFAULT_KERNEL.survival((0.5 - arrived[:early]) * age))
    )
    remaining = np.log1p(total(audiences * waiting))
    infectiousness = np.log(observed - batch.by(1 / 2) + 0.5) - np.log1p(np.maximum(reacted, 0))

    half_and_all = batch.by((1 / 2, 1.0))
    logs, largest = seen.sums(np.log1p(degree), half_and_all), np.log1p(seen.maxima(degree, half_and_all))
    typical = (logs[1] + 5) / (counted + 1)
    lately = counted - seen.sums(known, half_and_all[0])
    of_sharers = {
        "sharers": np.log1p(reached[-1]),
        "everyone": everyone,
        "largest": largest[1],
        "largest_is_new": largest[1] - largest[0],
        "typical": typical,
        "typical_lately": (logs[1] - logs[0] + typical) / (lately + 1) - typical,
        "response": np.log1p(observed) - everyone,
        "last_half": np.log(reached[-1] - reached[1] + 100) - everyone,
        "last_eighth": np.log(reached[-1] - reached[3] + 100) - everyone,
        "last_sixteenth": np.log(reached[-1] - reached[4] + 100) - everyone,
        "above_10000": batch.portion(seen.sums(degree >= 10_000, observed)),
        "above_1000": batch.portion(seen.sums(degree >= 1_000, observed)),
        "below_50": batch.portion(seen.sums(known & (degree < 50), observed)),
        "remaining": remaining - everyone,
        "infectiousness": infectiousness,
        "seismic": infectiousness + remaining - np.log1p(observed),
    }
    return features | _where(counted > 0, of_sharers)


def _spread(batch: _Batch) -> Columns:
    shares, seen, observed = batch.shares, batch.seen, batch.observed
    if shares.user is None:
        return {}
    user = shares.user[seen.events]
    repeats = seen.occurrences(user)
    features = _where(
        seen.sums(repeats > 0, observed) > 0, {"repeats": batch.portion(seen.sums(repeats > 1, observed))}
    )
    if shares.parent is None:
        return features
    parent, half_and_all = shares.parent[seen.events], batch.by((1 / 2, 1.0))
    named = parent != UNKNOWN
    relayed = named & (parent != seen.of_post(user))
    drawn = seen.occurrences(np.where(relayed, parent, np.int32(UNKNOWN)))
    direct, relays = seen.sums(~relayed, half_and_all), seen.sums(drawn == 1, half_and_all)
    lately, overall = observed - half_and_all[0] + 1, (direct[1] + 0.5) / (observed + 1)
    of_tree = {
        "direct": overall,
        "direct_lately": (direct[1] - direct[0] + overall) / lately,
        "hub": batch.portion(seen.maxima(drawn, observed)),
        "relays": batch.portion(relays[1]),
        "relays_lately": np.log((relays[1] - relays[0] + 0.5) / lately),
    }
    return features | _where(seen.sums(named, observed) > 0, of_tree)


def _views(batch: _Batch) -> Columns:
    if batch.extractor.views is None:
        return {}
    views = batch.extractor.views.curve(batch.cutoffs, PACE_FRACTIONS)
    features = {
        "count": np.log1p(views[-1]),
        "per_share": batch.portion(views[-1]),
        "per_share_lately": np.log((views[-1] - views[0] + 1) / (batch.observed - batch.by(1 / 2) + 1)),
        **dict(zip(PACE, pace_of(views), strict=True)),
    }
    return _where(views[-1] > 0, features)


def _channels(batch: _Batch) -> Columns:
    labels, names = batch.shares.labels, batch.extractor.context.channels
    if labels is None or "channel" not in labels or not names:
        return {}
    channel = labels["channel"].gather(batch.seen.events)
    counted = batch.seen.sums(channel.is_not_null().to_numpy(), batch.observed)
    features = {
        name: batch.seen.sums(channel.eq_missing(name).to_numpy(), batch.observed) / (counted + 2)
        for name in names
    }
    return _where(counted > 0, features)


def _category(batch: _Batch) -> Columns:
    if "category" not in batch.shares.posts:
        return {}
    category = batch.shares.posts["category"].gather(batch.cutoffs.cascade)
    return {
        name: (category == name).cast(pl.Float64).to_numpy() for name in batch.extractor.context.categories
    }


def _poster(batch: _Batch) -> Columns:
    start = batch.shares.start[batch.cutoffs.cascade]
    count, sums = batch.extractor.context.posters.before(batch.extractor.poster_places[batch.rows], start)
    return {"posts": np.log1p(count), **dict(zip(POSTER_VALUES, sums.T / (count + 1), strict=True))}


def _sharers(batch: _Batch) -> Columns:
    shares, seen, places = batch.shares, batch.seen, batch.extractor.sharer_places
    drawn = np.zeros(len(seen.events))
    if shares.user is not None and places is not None:
        place = places[shares.user[seen.events]]
        known = np.flatnonzero(place != UNKNOWN)
        cascade = batch.cutoffs.cascade[batch.cutoffs.offsets[:-1]]
        start = np.repeat(shares.start[cascade], np.diff(seen.offsets))[known]
        drawn[known] = batch.extractor.context.sharers.before(place[known], start)[1][:, 0]
    half, everyone = seen.sums(drawn, batch.by((1 / 2, 1.0)))
    return {"drawn": np.log1p(everyone), "drawn_lately": np.log1p(everyone - half)}


def _where(known: NDArray[np.bool_], features: Columns) -> Columns:
    return {name: np.where(known, values, np.nan) for name, values in features.items()}


_FAMILIES: dict[str, Callable[[_Batch], Columns]] = {
    "age": _age,
    "size": _size,
    "momentum": _momentum,
    "time_of_day": _time_of_day,
    "audience": _audience,
    "spread": _spread,
    "views": _views,
    "channels": _channels,
    "category": _category,
    "poster": _poster,
    "sharers": _sharers,
}
