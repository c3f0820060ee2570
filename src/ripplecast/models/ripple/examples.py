"""Choose the cut-offs to learn from, by what the log held at the time and never by how things turned out."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS, MINUTE
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.ripple.daily_cycle import DailyCycle
from ripplecast.models.ripple.distribution import STAGE_ENDS, Values
from ripplecast.models.ripple.prefix import EventPrefix

SHORTEST_STEP = 1.2
"""An outcome counts once the cascade is this many times as old as it was at the forecast."""

_AGES, _OLDEST = 20, 15 * DAY
_MOST_CASCADES, _MOST_EXAMPLES, _AMPLE_SHARES = 6_000, 60_000, 100
_MOST_CHANNELS, _MOST_CATEGORIES, _FEWEST_OF_A_KIND = 5, 12, 10
_RHYTHM_SHARES = 1_000


def hash_uniform(log: Cascades, cascades: NDArray[np.int64], seed: int) -> Values:
    """A number from 0 to 1 for each cascade that is as good as random, yet depends on its id alone."""
    return (log.ids.gather(cascades).hash(seed).to_numpy() >> np.uint64(11)) / 2.0**53


def known_ages(log: Cascades, cascades: NDArray[np.int64], now: int) -> Values:
    """The age up to which each cascade is known."""
    return np.minimum((now - log.start[cascades]) / MICROSECONDS, STAGE_ENDS[-1])


def choose_examples(shares: Cascades, cascades: NDArray[np.int64], now: int) -> Cutoffs:
    """Moments spread evenly in log age, thinned on a large log in favour of those with more shares so far.

    This is priority sampling, weighted by the shares so far, so later growth never gets a cut-off in.
    """

    def priority(draw: Values, cutoffs: Cutoffs) -> Values:
        return draw / np.minimum(shares.counts.by(cutoffs) + 1, _AMPLE_SHARES)

    draw, known = hash_uniform(shares, cascades, seed=1), known_ages(shares, cascades, now)
    best = priority(draw, Cutoffs(cascades, known))
    limit = _cut_off(best, _MOST_CASCADES)
    cascades, draw, known = cascades[best < limit], draw[best < limit], known[best < limit]

    steps = (np.arange(_AGES) + hash_uniform(shares, cascades, seed=2)[:, None]) / _AGES
    ages = np.round(MINUTE * (_OLDEST / MINUTE) ** steps)
    rows, columns = np.nonzero(ages * SHORTEST_STEP < known[:, None])
    cutoffs = Cutoffs(cascades[rows], ages[rows, columns])
    priorities = priority(draw[rows], cutoffs)
    return cutoffs[priorities < min(limit, _cut_off(priorities, _MOST_EXAMPLES))]


def _cut_off(values: Values, most: int) -> float:
    return float(np.partition(values, most)[most]) if len(values) > most else np.inf


def usual_shares(shares: Cascades, cascades: NDArray[np.int64], now: int, ages: Values) -> Values:
    """The median count at each age among an even sample of the cascades that had reached it, or NaN."""
    draw = hash_uniform(shares, cascades, seed=3)
    sample = cascades[draw < _cut_off(draw, _MOST_CASCADES)]
    counts = shares.counts.by(Cutoffs.grid(sample, ages)).reshape(len(sample), -1)
    reached = known_ages(shares, sample, now)[:, None] >= ages
    return np.array(
        [np.median(c[r]) if r.any() else np.nan for c, r in zip(counts.T, reached.T, strict=True)]
    )


def describe_platform(
    shares: Cascades, cascades: NDArray[np.int64], now: int
) -> tuple[DailyCycle, tuple[str, ...], tuple[str, ...]]:
    """The daily cycle, the main channels and the main categories, with each cascade counting alike."""
    cutoffs = Cutoffs(cascades, known_ages(shares, cascades, now))
    counts = shares.counts.by(cutoffs)
    taken = np.minimum(counts, _RHYTHM_SHARES)
    seen = EventPrefix.by(shares, cutoffs, taken)
    sizes, first = taken + 1, shares.offsets[cascades]
    stride = np.repeat((counts + 1) / sizes, sizes)
    events = np.repeat(first, sizes)
    events += ((seen.events - events) * stride).astype(np.int64)
    times = np.repeat(shares.start[cascades] / MICROSECONDS, sizes) + shares.age[events]

    channels: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    if shares.labels is not None and "channel" in shares.labels:
        shared = events[events != np.repeat(first, sizes)]
        channels = _commonest(shares.labels["channel"].gather(shared), _MOST_CHANNELS)
    if "category" in shares.posts:
        categories = _commonest(shares.posts["category"].gather(cascades), _MOST_CATEGORIES)
    return DailyCycle.of(times, np.repeat(1 / sizes, sizes)), channels, categories


def _commonest(labels: pl.Series, most: int) -> tuple[str, ...]:
    counts = labels.drop_nulls().cast(pl.String).rename("label").value_counts()
    counts = counts.filter(pl.col("count") >= _FEWEST_OF_A_KIND).sort("count", "label", descending=True)
    return tuple(counts["label"].head(most))
