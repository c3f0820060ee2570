"""Describe a platform from its log: its daily cycle, channels, categories, posters and usual counts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cutoffs, Values
from ripplecast.models.base import History
from ripplecast.models.ripple.features.daily_cycle import DailyCycle
from ripplecast.models.ripple.features.events import Events
from ripplecast.models.ripple.features.extraction import Context
from ripplecast.models.ripple.features.records import poster_records
from ripplecast.models.ripple.training.examples import hash_uniform, sizes_at, threshold

_MOST_CHANNELS, _MOST_CATEGORIES, _MOST_VALUES, _FEWEST_OF_A_KIND = 5, 12, 40, 5
_SAMPLE = 1_000
_HOURS_OF_TWO_DAYS = np.arange(49) / 48


def describe(
    history: History, posts: NDArray[np.int64], columns: Sequence[str], most_records: int
) -> Context:
    """The context for a model that learns from these posts of the history, and from these columns."""
    log = history.log
    sample = history.at_end(posts[hash_uniform(log, posts, seed=5) < _SAMPLE / len(posts)])
    early = Cutoffs(sample.cascade, np.minimum(sample.age, 2 * DAY))
    channels: tuple[str, ...] = ()
    if log.has_events and log.labels is not None and "channel" in log.labels:
        events = Events(log.counted(), early)
        rows = np.delete(events.prefix.events, events.prefix.offsets[:-1])
        channels = _commonest(events.log.labels["channel"].gather(rows), _MOST_CHANNELS)  # type: ignore[index]
    table = log.posts.select(*{*columns, "category"} & {*log.posts.columns}, "cascade")[posts]
    builtin = "category" in table and "category" not in columns
    return Context(
        daily_cycle=_daily_cycle(history, early) if log.dated else None,
        channels=channels,
        categories=_commonest(table["category"], _MOST_CATEGORIES) if builtin else (),
        posters=poster_records(log, history.posts, history.now, most_records),
        columns={
            name: None if _is_number(table[name]) else _commonest(table[name], _MOST_VALUES)
            for name in columns
        },
    )


def usual_counts(history: History, ages: Values) -> Values:
    """The median count at each age, in an even sample of the posts that were read near that age."""
    draws = hash_uniform(history.log, history.posts, seed=3)
    sample = history.posts[draws < threshold(draws, _SAMPLE)]
    sizes = sizes_at(history, sample, np.tile(ages, (len(sample), 1)))[0]
    known = np.flatnonzero(~np.isnan(sizes).all(axis=0))
    if not len(known):
        return np.empty(0)
    return np.interp(np.arange(len(ages)), known, np.nanmedian(sizes[:, known], axis=0))


def _daily_cycle(history: History, cutoffs: Cutoffs) -> DailyCycle:
    """From when each post was made and when its count rose, with each post weighing alike."""
    counts = history.log.counts
    curve = counts.curve(cutoffs, _HOURS_OF_TWO_DAYS)
    middles = np.r_[0, (_HOURS_OF_TWO_DAYS[1:] + _HOURS_OF_TWO_DAYS[:-1]) / 2]
    times = history.log.start[cutoffs.cascade] / MICROSECONDS + middles[:, None] * counts.known_until(cutoffs)
    return DailyCycle.of(times.ravel(), (np.diff(curve, axis=0, prepend=-1) / (curve[-1] + 1)).ravel())


def _is_number(column: pl.Series) -> bool:
    if column.dtype.is_nested():
        raise RipplecastError(
            "nested_feature",
            'The column "{name}" holds lists or records. {@features} takes numbers or categories.',
            name=column.name,
        )
    return column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Duration)


def _commonest(labels: pl.Series, most: int) -> tuple[str, ...]:
    counts = labels.drop_nulls().cast(pl.String).rename("label").value_counts()
    counts = counts.filter(pl.col("count") >= _FEWEST_OF_A_KIND).sort("count", "label", descending=True)
    return tuple(counts["label"].head(most))
