"""Simulated counters, as an editor would read them off a platform again and again."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from ripplecast._core.durations import MICROSECONDS, Duration, seconds
from ripplecast._core.messages import Message
from ripplecast._core.random import Seed, generator, seed_of
from ripplecast._core.validation import check_number, require_memory
from ripplecast.cascades import MEASURES, POST, READING, Cascades, Cutoffs, offsets_of
from ripplecast.datasets.stream import DEFAULT_END, simulate_stream
from ripplecast.io.parsing.times import parse_moment

_BYTES_PER_READING = 100
_PER_VIEW = {"likes": 0.03, "comments": 0.006}


def as_totals(
    log: Cascades, every: Duration, tracked: Duration | None = None, *, end: int | None = None
) -> Cascades:
    """What reading every counter of a log of events at even steps would give, for `tracked` after each post.

    A dated log is read by the clock, at the same moments for all posts and for the last time at `end`,
    which is by default its last event.
    """
    step = round(check_number("every", seconds(every), least=1) * MICROSECONDS)
    life = np.full(len(log), log.end if end is None else end) - log.start
    first = (life - 1) % step + 1 if log.dated else np.full(len(log), step)
    # The first reading after the end of tracking is the last, so that the count at that age is known.
    last = life if tracked is None else np.minimum(life, round(seconds(tracked) * MICROSECONDS) + step - 1)
    sizes = np.maximum((last - first) // step + 1, 0) + 1
    require_memory(
        sizes.sum() * _BYTES_PER_READING, Message("so_many_readings", "{count} readings", count=sizes.sum())
    )
    offsets = offsets_of(sizes)
    cascade = np.repeat(np.arange(len(log)), sizes)
    number = np.arange(offsets[-1]) - offsets[cascade]
    is_post = number == 0
    cutoffs = Cutoffs(cascade, np.where(is_post, 0, first[cascade] + (number - 1) * step) / MICROSECONDS)
    return Cascades(
        posts=log.posts.drop("post_added", "reported", strict=False),
        start=log.start,
        offsets=offsets,
        age=cutoffs.age,
        action=np.where(is_post, POST, READING).astype(np.uint8),
        totals={
            name: np.where(is_post, 0.0, log.with_measure(name).counts.by(cutoffs))
            for name in log.measures or ["shares"]
        },
        measure=log.measure,
        dated=log.dated,
        timezone=log.timezone,
        simulated=log.simulated,
    )


def simulate_totals(
    posts: int = 2_000,
    days: float = 12,
    *,
    every: Duration = "1h",
    tracked: Duration | None = "7d",
    missed: float = 0.03,
    rng: Seed = None,
    users: int = 1_000_000,
    reach: float = 1.0,
    end: str | datetime = DEFAULT_END,
) -> Cascades:
    """Simulate a stream of posts, and read their shares, views, likes and comments at even steps.

    Args:
        posts: How many posts are published.
        days: The length of the log.
        every: The time between two readings.
        tracked: How long each post is read for. None reads it to the end of the log.
        missed: The part of the readings that fail. A post's last reading never does.
        rng: A seed or a NumPy generator.
        users: How many readers there are.
        reach: A factor on the size of the largest posts.
        end: When the log ends: Beijing time, unless it has an offset.

    Returns:
        A log of totals that is marked as simulated.

    Example:
        >>> import ripplecast as rc
        >>> rc.simulate_totals(posts=20, days=2, users=10_000, rng=1).measures
        ['shares', 'views', 'likes', 'comments']
    """
    missed, rng = check_number("missed", missed, most=0.9), generator(seed_of(rng))
    stream = simulate_stream(posts, days, rng=rng, profiles=False, users=users, reach=reach, end=end)
    log = as_totals(stream, every, tracked, end=parse_moment(end, stream.timezone))
    totals = {"views": np.zeros(len(log.age)), **log.totals}
    totals.setdefault("shares", np.zeros(len(log.age)))
    new_views = np.diff(totals["views"], prepend=0).clip(0).astype(np.int64)
    for name, rate in _PER_VIEW.items():
        own_rate = np.minimum(rate * rng.lognormal(0, 0.5, len(log)), 1)
        running = np.cumsum(rng.binomial(new_views, np.repeat(own_rate, log.sizes)), dtype=np.float64)
        totals[name] = running - np.repeat(running[log.offsets[:-1]], log.sizes)
    kept = (rng.random(len(log.age)) >= missed) | (log.action == POST)
    kept[log.offsets[1:] - 1] = True
    return replace(log, totals={name: totals[name] for name in MEASURES}, measure="shares").keep_events(kept)


def demo_totals(*, end: str | datetime = DEFAULT_END) -> Cascades:
    """The demo's totals: twelve days of hourly readings, with large posts still growing on the last."""
    return simulate_totals(posts=2_000, days=12, rng=10, end=end)
