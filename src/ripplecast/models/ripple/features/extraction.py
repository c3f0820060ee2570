"""What ripple reads from a post at a cut-off, named `family:feature`. An unknown one is NaN or left out.

Each value depends on the post's own rows up to the cut-off and on the model's `Context`, and on nothing else
in the log: not even on which columns it has, since one that is absent counts as blank.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE, WEEK
from ripplecast.cascades import MEASURES, Cascades, Counts, Cutoffs, Values
from ripplecast.cascades.counts import SIXTEENTHS
from ripplecast.models.ripple.distribution import Columns, sum_rows
from ripplecast.models.ripple.features import events as event_features
from ripplecast.models.ripple.features.daily_cycle import DailyCycle
from ripplecast.models.ripple.features.events import Events, log_fraction, where_known
from ripplecast.models.ripple.features.records import POSTER_VALUES, Records, posters_of

PACE = ("last_half", "last_quarter", "last_eighth")
PACE_FRACTIONS = np.array([1 / 2, 3 / 4, 7 / 8, 1])

_FRACTIONS = np.sort([1 / 64, *SIXTEENTHS, 63 / 64])
_BATCH = 8_192
# Each batch spends some milliseconds in Python, whatever its size.
_GRAIN, _GRAIN_OF_FEW = 250_000, 1_000_000
_FINEST_READINGS = 1 / 64
"""Readings closer together than this part of the age count as continuous."""

_other_counts: WeakKeyDictionary[Cascades, dict[str, Counts]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Context:
    """What the features need to know of the platform, as it stood when the model was trained."""

    daily_cycle: DailyCycle | None = None
    channels: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    posters: Records | None = None
    sharers: Records | None = None
    """Only in model files of version 1."""
    columns: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """The user's columns of the posts, each with its commonest values, or with None for a number."""


@dataclass(frozen=True)
class Observation:
    """What was known of some posts at their cut-offs."""

    age: Values
    """The age at which the count held: on totals, that of the last reading."""
    count: Values
    features: Columns
    unread: NDArray[np.bool_]
    """Where nothing is known of the count yet."""
    paced: NDArray[np.bool_]
    """Where the recent pace was measured: by a reading in the second half of the age, besides the last."""


def log_hours(age: Values) -> Values:
    return np.log(np.maximum(age, MINUTE) / HOUR)


def pace_of(counts: NDArray) -> Values:
    """The log of the part of a count that came after each of PACE_FRACTIONS, from the counts by them."""
    return np.log((counts[-1] - counts[:-1] + (1 - PACE_FRACTIONS[:-1, None]) / 2) / (counts[-1] + 1))


def size_features(count: Values, age: Values, last_quarter: Values) -> Columns:
    """The count, its Poisson noise, and a rough final size at the pace of the latest quarter of its life."""
    to_come = (count + 1) * np.exp(last_quarter) * 2 * np.log1p(DAY / np.maximum(age, MINUTE))
    return {
        "size:count": np.log1p(count),
        "size:noise": (count + 1) ** -0.5,
        "size:projected": np.log1p(count + to_come),
    }


def observe(log: Cascades, cutoffs: Cutoffs, context: Context | None) -> Observation:
    """The features at these cut-offs. Without a context, only those of the count, which are O(log n) each."""
    counts = log.counts
    count, cutoffs = counts.by(cutoffs).astype(np.float64), _back_to_the_cap(counts, cutoffs)
    age, curve = counts.known_until(cutoffs), counts.curve(cutoffs, _FRACTIONS)
    before = age if log.has_events else counts.known_until(Cutoffs(cutoffs.cascade, (age - 0.001).clip(0)))
    unread = (age == 0) & ((cutoffs.age > 0) | (not log.has_events))
    features = _of_the_count(age, curve) | {"readings:none": 1.0 * unread}
    features["readings:last_interval"] = np.log(np.maximum(1 - (before + 1) / (age + 1), _FINEST_READINGS))
    if context is not None:
        families = _of_the_post(log, cutoffs, age, context) | _of_other_counters(log, cutoffs, curve)
        if log.has_events:
            events = Events(log.counted(), cutoffs)
            families |= {
                "momentum": event_features.timing(events),
                "audience": event_features.audience(events),
                "spread": event_features.spread(events),
                "channels": event_features.channels(events, context.channels),
            }
            if context.sharers is not None:
                features |= event_features.version_1(events, context.sharers)
        for family, columns in families.items():
            features |= {f"{family}:{name}": values for name, values in columns.items()}
    return Observation(age, count, features, unread, (before >= age / 2) & (count < counts.cap) & ~unread)


def observe_all(log: Cascades, cutoffs: Cutoffs, context: Context | None) -> Observation:
    """As `observe`, on all cores."""

    def work(part: Cutoffs) -> Columns:
        columns = vars(observe(log, part, context)).copy()
        return columns.pop("features") | columns

    columns = in_batches(log, cutoffs, work)
    others = {name: columns.pop(name) for name in ("age", "count", "unread", "paced")}
    return Observation(features=columns, **others)  # type: ignore[arg-type]


def feature_table(log: Cascades, cutoffs: Cutoffs, features: Sequence[str] = ()) -> pl.DataFrame:
    """A row per cut-off: the features that need no learning, then these columns of the posts."""
    table = pl.DataFrame(observe_all(log, cutoffs, Context()).features)
    return table.with_columns(log.posts[name].gather(cutoffs.cascade) for name in features)


def in_batches(log: Cascades, cutoffs: Cutoffs, work: Callable[[Cutoffs], Columns]) -> Columns:
    """The columns that `work` gives for parts of the cut-offs, computed on all cores in bounded memory."""
    parts: dict[int, Columns] = {}

    def run(offsets: NDArray[np.int64]) -> None:
        for first in range(offsets[0], offsets[-1], _BATCH):
            parts[first] = work(cutoffs[first : min(first + _BATCH, offsets[-1])])

    cutoffs.map_cascades(log.counts.offsets, run, _GRAIN if len(cutoffs) > _BATCH else _GRAIN_OF_FEW)
    ordered = [parts[first] for first in sorted(parts)] or [work(cutoffs)]
    return {name: np.concatenate([part.pop(name) for part in ordered]) for name in list(ordered[0])}


def family_of(feature: str, columns: Sequence[str]) -> str:
    """The code of a feature's family. A counter's or a column's own name may hold a colon too."""
    kind, _, rest = feature.partition(":")
    if kind == "feature":
        return "feature:" + max((name for name in columns if rest.startswith(f"{name}:")), key=len)
    return feature.rpartition(":")[0] if kind == "counter" else kind


def _back_to_the_cap(counts: Counts, cutoffs: Cutoffs) -> Cutoffs:
    """Move each cut-off back to the first reading at the counter's cap, since later ones tell nothing."""
    if counts.total is None or np.isinf(counts.cap):
        return cutoffs
    last = counts.last_row(cutoffs)
    capped = np.flatnonzero(counts.total[last] >= counts.cap)
    below, first = counts.offsets[cutoffs.cascade[capped]], last[capped]
    while (first - below > 1).any():
        middle = (below + first) // 2
        reached = counts.total[middle] >= counts.cap
        below, first = np.where(reached, below, middle), np.where(reached, middle, first)
    age = cutoffs.age.copy()
    age[capped] = counts.age[first]
    return Cutoffs(cutoffs.cascade, age)


def _by(curve: Values, fractions: float | Values) -> Values:
    return curve[np.searchsorted(_FRACTIONS, fractions)]


def _of_the_count(age: Values, curve: Values) -> Columns:
    observed, pace = curve[-1], pace_of(_by(curve, PACE_FRACTIONS))
    parts = np.diff(_by(curve, SIXTEENTHS), axis=0, prepend=0).clip(0)

    def between(first: float, last: float) -> Values:
        return log_fraction(_by(curve, last) - (_by(curve, first) if first else 0), observed)

    momentum = {
        **dict(zip(PACE, pace, strict=True)),
        "last_three_quarters": between(1 / 4, 1),
        "last_sixteenth": between(15 / 16, 1),
        "last_64th": between(63 / 64, 1),
        "first_64th": between(0, 1 / 64),
        "first_sixteenth": between(0, 1 / 16),
        "first_eighth": between(0, 1 / 8),
        "second_quarter": between(1 / 4, 1 / 2),
        "third_quarter": between(1 / 2, 3 / 4),
        "seventh_eighth": between(3 / 4, 7 / 8),
        "peak": log_fraction(parts.max(axis=0), observed),
        # Rounded, since the parts between two readings are equal but for the last digits.
        "peak_time": np.log1p(parts.round(3).argmax(axis=0)),
        "roughness": np.log(sum_rows(np.diff(np.sqrt(parts), axis=0) ** 2) / 15 + 0.1),
        "part_in_last_half": np.exp(pace[0]),
        "part_in_last_quarter": np.exp(pace[1]),
        "part_in_last_eighth": np.exp(pace[2]),
        "part_in_first_eighth": _by(curve, 1 / 8) / (observed + 1),
    }
    features = {"age:age": log_hours(age), **size_features(observed, age, pace[1])}
    return features | {f"momentum:{name}": values for name, values in momentum.items()}


def _of_other_counters(log: Cascades, cutoffs: Cutoffs, curve: Values) -> dict[str, Columns]:
    if log not in _other_counts:
        others = (name for name in log.measures if name != log.measure)
        _other_counts[log] = {name: log.with_measure(name).counts for name in others}
    families = {}
    for name, counts in _other_counts[log].items():
        other = counts.curve(cutoffs, PACE_FRACTIONS)
        features = {
            "count": np.log1p(other[-1]),
            "ratio": log_fraction(other[-1], curve[-1]),
            "ratio_lately": np.log((other[-1] - other[0] + 1) / (curve[-1] - _by(curve, 1 / 2) + 1)),
            **dict(zip(PACE, pace_of(other), strict=True)),
        }
        # No event of a kind may mean that the log leaves the kind out. A reading of 0 means none.
        known = other[-1] > 0 if name not in log.totals else counts.known_until(cutoffs) > 0
        families[name if name in MEASURES else f"counter:{name}"] = where_known(known, features)
    return families


def _of_the_post(log: Cascades, cutoffs: Cutoffs, age: Values, context: Context) -> dict[str, Columns]:
    families, cascade = {}, cutoffs.cascade
    if log.dated:
        start = log.start[cascade] / MICROSECONDS
        families["age"] = {"date": start / DAY}
        families["time_of_day"] = _clock(start + age)
        if context.daily_cycle is not None:
            families["time_of_day"] |= context.daily_cycle.features(start + age, age)
    if context.posters is not None:
        places = context.posters.places(posters_of(log, cascade))
        count, sums = context.posters.before(places, log.start[cascade])
        means = dict(zip(POSTER_VALUES, sums.T / (count + 1), strict=True))
        families["poster"] = {"posts": np.log1p(count), **means}
    if context.categories and "category" in log.posts:
        families["category"] = _encoded(log.posts["category"].gather(cascade), context.categories)
    for name, values in context.columns.items():
        if name in log.posts:
            families[f"feature:{name}"] = _encoded(log.posts[name].gather(cascade), values)
    return families


def _clock(now: Values) -> Columns:
    """Where each time falls in the UTC day and week."""
    features: Columns = {"weekend": np.where((now // DAY + 3) % 7 >= 5, 1.0, 0.0)}
    for name, period in ("hour", DAY), ("half_day", DAY / 2), ("week", WEEK):
        angle = now % period * (2 * np.pi / period)
        features |= {f"{name}_sine": np.sin(angle), f"{name}_cosine": np.cos(angle)}
    return features


def _encoded(column: pl.Series, values: tuple[str, ...] | None) -> Columns:
    """A category as an indicator for each of these values, or a number on a signed log scale."""
    if values is not None:
        text = column.cast(pl.String)
        return {value: (text == value).cast(pl.Float64).to_numpy() for value in values}
    column = column.dt.epoch("d") if column.dtype in (pl.Date, pl.Datetime) else column
    number = column.cast(pl.Float64, strict=False).to_numpy()
    known = np.isfinite(number)
    return {"value": np.where(known, np.arcsinh(number), np.nan), "missing": np.where(known, 0.0, 1.0)}
