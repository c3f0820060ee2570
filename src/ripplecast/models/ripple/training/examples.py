"""Choose the cut-offs to learn from, by what the log held at the time and never by how things turned out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MINUTE, WEEK
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import History
from ripplecast.models.patterns import patterns
from ripplecast.models.ripple.base_curve import STAGE_ENDS
from ripplecast.models.ripple.distribution import size_class

FEWEST_POSTS, YOUNGEST = 12, 10 * MINUTE

_SHORTEST_STEP = 1.2
"""An outcome counts once the post is this many times as old as it was at the forecast."""
_NEAREST_READING = 1.4
"""An interpolated outcome counts if the post was read within this factor of that age."""
_AGES, _OLDEST = 20, 15 * DAY
"""Each post gets cut-offs at so many ages, from a minute to this."""
_EXAMPLES_PER_POST = 10
_AMPLE_COUNT = 100
"""From this count up, a larger one no longer makes a cut-off likelier to be sampled."""
_HORIZON_WEIGHTS = np.select([STAGE_ENDS < DAY, np.isin(STAGE_ENDS, [WEEK, 30 * DAY])], [0.2, 2.5], 1.0)
"""The horizons that users ask for most weigh most."""


@dataclass(frozen=True)
class Examples:
    """Cut-offs, and what came after. A table has a row per cut-off and a column per stage."""

    cutoffs: Cutoffs
    importance: Values
    """How often to draw each: less for a post with next to nothing, minutes old, or long past its peak."""
    end: Values
    """The age up to which each one's outcome is known."""
    further: Values
    """The count that came from the cut-off to the end of the stage, or to `end`."""
    weight: Values
    """The weight of each stage's end as a horizon, 0 where the log does not show it. A row sums to 1."""
    exact: NDArray[np.bool_]
    """False where `further` means "at least", because the counter had reached its cap."""


def hash_uniform(log: Cascades, cascades: NDArray[np.int64], seed: int) -> Values:
    """Each post's id, hashed to a uniform number from 0 to 1."""
    return (log.ids.gather(cascades).hash(seed).to_numpy() >> np.uint64(11)) / 2.0**53


def threshold(values: Values, most: int) -> float:
    """The limit below which at most so many of the values lie."""
    return float(np.partition(values, most)[most]) if len(values) > most else np.inf


def choose_examples(history: History, most_posts: int, pattern: str | None = None) -> Examples | None:
    """The examples in a history, or None if too few posts show any growth to learn from."""
    log, counts = history.log, history.log.counts
    cutoffs = _sample(history, most_posts)
    age, count = counts.known_until(cutoffs), counts.by(cutoffs)
    repeated = (np.diff(age, prepend=-1) == 0) & (np.diff(cutoffs.cascade, prepend=-1) == 0)
    keep = ~repeated & (count < counts.cap) & ((age > 0) | (not log.has_events))
    if pattern is not None:
        keep &= patterns(log, cutoffs).eq_missing(pattern).to_numpy()
    cutoffs, age, count = cutoffs[keep], age[keep], count[keep]

    posts, post = np.unique(cutoffs.cascade, return_inverse=True)
    if len(posts) < FEWEST_POSTS:
        return None
    known = counts.known_until(history.at_end(posts))
    end = np.minimum(known, min(np.sort(known)[-FEWEST_POSTS], STAGE_ENDS[-1]))
    sizes, exact = sizes_at(history, posts, np.minimum(STAGE_ENDS, end[:, None]))

    lead = np.minimum(STAGE_ENDS, end[post, None]) / np.maximum(age, MINUTE)[:, None]
    shown = (lead > _SHORTEST_STEP) & (np.r_[0, STAGE_ENDS[:-1]] < end[post, None]) & ~np.isnan(sizes[post])
    weight = shown * _HORIZON_WEIGHTS * np.minimum(np.log(lead.clip(1)) / 3, 1)
    rows = np.flatnonzero(shown.any(axis=1))
    if len(np.unique(post[rows][age[rows] > 0])) < FEWEST_POSTS:
        return None

    first_read = np.full(len(posts), np.inf)
    np.minimum.at(first_read, post[age > 0], age[age > 0])
    young, old = age < YOUNGEST / 2, age > np.maximum(DAY, 7 * first_read[post])
    importance = np.array([0.1, 0.55, 1])[size_class(count)] * np.select([young, old], [0.4, 0.2], 1)
    return Examples(
        cutoffs[rows],
        importance[rows],
        end[post[rows]],
        np.nan_to_num(sizes[post[rows]] - count[rows, None]).clip(0),
        weight[rows] / weight[rows].sum(axis=1, keepdims=True),
        exact[post[rows]],
    )


def _sample(history: History, most_posts: int) -> Cutoffs:
    """Cut-offs spread evenly in log age. A large log gets priority sampling, weighted by the count so far.

    Posts are first narrowed down by their latest count, which only drops those with no cut-off that could
    be drawn. Each cut-off is then judged by its own count, so later growth never favours it.
    """
    log = history.log

    def priority(draws: Values, cutoffs: Cutoffs) -> Values:
        return draws / np.minimum(log.counts.by(cutoffs) + 1, _AMPLE_COUNT)

    posts = history.at_end(history.posts)
    posts = posts[posts.age >= YOUNGEST]
    draws = hash_uniform(log, posts.cascade, seed=1)
    best = priority(draws, posts)
    limit = threshold(best, most_posts)
    posts, draws = posts[best < limit], draws[best < limit]

    steps = (np.arange(_AGES) + hash_uniform(log, posts.cascade, seed=2)[:, None]) / _AGES
    ages = np.round(MINUTE * (_OLDEST / MINUTE) ** steps)
    rows, columns = np.nonzero(ages < posts.age[:, None])
    cutoffs = Cutoffs(posts.cascade[rows], ages[rows, columns])
    priorities = priority(draws[rows], cutoffs)
    return cutoffs[priorities < min(limit, threshold(priorities, most_posts * _EXAMPLES_PER_POST))]


def sizes_at(history: History, posts: NDArray[np.int64], ages: Values) -> tuple[Values, NDArray[np.bool_]]:
    """Each post's count at its row of ages, NaN where that is unknown, and whether it is below the cap."""
    counts, cascade = history.log.counts, np.repeat(posts, ages.shape[1])
    cutoffs = Cutoffs(cascade, ages.ravel())
    around = Cutoffs(cascade, np.minimum(cutoffs.age * _NEAREST_READING, history.at_end(cascade).age))
    sizes = np.where(
        counts.known_until(around) >= cutoffs.age / _NEAREST_READING, history.outcome(cutoffs), np.nan
    )
    exact = (counts.by(cutoffs) < counts.cap) | (cutoffs.age > around.age)
    return np.where(exact, sizes, counts.cap).reshape(ages.shape), exact.reshape(ages.shape)
