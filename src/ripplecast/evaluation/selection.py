"""Choose the posts, ages and horizon on which models can be judged fairly."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS, each_in_seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import when
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.models.base import Model
from ripplecast.models.checkpoints import history_at

_FEW_AGES = each_in_seconds("10m,1h,6h,1d,2d,3d,7d")
_MANY_AGES = each_in_seconds("10m,20m,40m,1h,2h,3h,6h,12h,1d,2d,3d,5d,7d,14d")
_ENOUGH_POSTS = 30


def finished_posts(log: Cascades, now: int, horizon: float) -> NDArray[np.int64]:
    """The posts whose size at the horizon was known by `now`."""
    history = history_at(log, now)
    finished = history.examples(0, horizon)[0].cascade
    if not len(finished):
        known = log.counts.known_until(log.cutoffs_at(now))
        raise RipplecastError(
            "none_finished",
            "No post is known whole up to the horizon of {horizon:duration}: the oldest is known to the "
            "age of "
            "{oldest:duration}. Give a shorter {@horizon}, or a later {@now} if the log is complete up to "
            "then.",
            horizon=horizon,
            oldest=known.max(initial=0),
        )
    return finished


def usable_ages(log: Cascades, posts: NDArray[np.int64], horizon: float, *, many: bool) -> list[float]:
    """The first three or nine of the usual ages by which a fifth of the posts had a new reading."""
    ages = [age for age in (_MANY_AGES if many else _FEW_AGES) if age < horizon]
    known = log.counts.known_until(Cutoffs.grid(posts[:: 1 + len(posts) // 5_000], ages))
    fresh = (np.diff(known.reshape(-1, len(ages)), prepend=0) > 0).mean(axis=0) >= 0.2
    return [age for age, usable in zip(ages, fresh, strict=True) if usable][: 9 if many else 3] or ages[-1:]


def usable_horizon(log: Cascades, horizons: list[float]) -> float:
    """The longest of these at which every model can be judged fairly, even on a day's export."""
    known = log.counts.known_until(log.cutoffs_at(complete_until(log, None)))
    fair = [horizon for horizon in horizons if fair_start(log, horizon)]
    return max(
        fair or [horizon for horizon in horizons if np.mean(known >= horizon) >= 0.5], default=horizons[0]
    )


def fair_start(log: Cascades, horizon: float) -> int | None:
    """When the baselines first had finished posts to learn from, if enough later ones can be scored."""
    if len(log) < _ENOUGH_POSTS or not log.dated:
        return None
    starts = np.sort(log.start[history_at(log, resolve_now(log, None)).examples(0, horizon)[0].cascade])
    if len(starts) < _ENOUGH_POSTS:
        return None
    start = int(starts[_ENOUGH_POSTS - 1]) + round(horizon * MICROSECONDS)
    return start if (starts >= start).sum() >= max(_ENOUGH_POSTS, len(log) / 5) else None


def first_start(log: Cascades, since: Now, models: Mapping[str, Model], horizon: float) -> int:
    """From when posts are scored. A trained model is not scored on the time that it learned from."""
    if since not in (None, "fair"):
        return resolve_now(log, since)
    first = (since and fair_start(log, horizon)) or int(log.start.min())
    trained = {name: model.until for name, model in models.items() if model.until}
    if not trained or not log.dated or max(trained.values()) < first:
        return int(first)
    name = max(trained, key=trained.__getitem__)
    if trained[name] >= log.start.max():
        raise RipplecastError(
            "nothing_after_training",
            "{name} learned from events up to {when}, and this log has no later post to score it on. "
            "Train it with an earlier {@now} or, if it learned from other posts, score these with {@since}.",
            name=name,
            when=when(log, trained[name]),
        )
    note(
        "scored_after_training",
        "Only posts made after {when} are scored, since {name} learned from events up to then.",
        when=when(log, trained[name]),
        name=name,
    )
    return trained[name] + 1
