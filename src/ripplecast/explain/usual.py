"""The usual post of a publisher or a log: the median count at each age."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.explain.analysis import spread_ages
from ripplecast.models.base import FEWEST_EXAMPLES, History

_MOST_POSTS, _AGES = 2_000, 96


@dataclass(frozen=True)
class UsualPost:
    publisher: str | None
    """Whose posts it is the median of. None stands for the whole log's."""
    posts: int
    curve: pl.DataFrame
    """`age` and `count`, for as long as enough of those posts were known. It may be empty."""


def usual_post(log: Cascades, post: Cascades, now: int, horizon: float) -> UsualPost:
    """From the other posts of `log` as known by `now`: the publisher's, if their curve goes half as far."""
    others = (log.start <= now) & (log.ids != post.ids[0]).to_numpy() & log.seen_from_start
    overall = _median(log, others, now, horizon, None)
    publisher = post.posts.row(0, named=True).get("publisher")
    if publisher is None or "publisher" not in log.posts or overall.curve.is_empty():
        return overall
    theirs = log.posts["publisher"].eq_missing(publisher).to_numpy()
    own = _median(log, others & theirs, now, horizon, publisher)
    return own if (own.curve["age"] >= overall.curve["age"][-1] / 2).any() else overall


def _median(
    log: Cascades, chosen: NDArray[np.bool_], now: int, horizon: float, publisher: str | None
) -> UsualPost:
    """The same posts make the whole curve, which ends early if few of them had reached the horizon."""
    posts = np.flatnonzero(chosen)
    if len(posts) < FEWEST_EXAMPLES:
        return UsualPost(publisher, 0, pl.DataFrame(schema={"age": pl.Float64, "count": pl.Float64}))
    known = log.counts.known_until(Cutoffs(posts, log.ages_at(now)[posts]))
    # A large log needs up to 30 posts at each age, so that a few unusually old posts do not stand for all.
    enough = max(FEWEST_EXAMPLES, min(len(posts) // 5, 30))
    ages = np.unique(spread_ages(min(np.partition(known, -enough)[-enough], horizon), _AGES))
    posts = posts[known >= ages[-1]]
    sample = posts[:: -(-len(posts) // _MOST_POSTS)]
    counts = History(log, sample, now).outcome(Cutoffs.grid(sample, ages)).reshape(-1, len(ages))
    # A counter that has reached its cap is above every count that is known. Other gaps rule a post out.
    if log.counts.cap < np.inf:
        counts = np.nan_to_num(counts, nan=log.counts.cap)
    counts = counts[~np.isnan(counts).any(axis=1)]
    median = np.median(counts, axis=0) if len(counts) >= FEWEST_EXAMPLES else np.full(len(ages), np.nan)
    curve = pl.DataFrame({"age": ages, "count": median}).filter(np.isfinite(median))
    return UsualPost(publisher, len(posts) * len(counts) // len(sample), curve)
