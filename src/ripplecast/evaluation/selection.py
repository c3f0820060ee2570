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
    finished = history.finished(horizon)[0]
    if not len(finished):
        known = log.counts.known_until(log.cutoffs_at(now))
        if known.max(initial=0) >= horizon:
            raise RipplecastError(
                "none_whole",
                "No post that has reached the horizon of {horizon:duration} can be scored: the log misses "
                "its start or has a gap in its life, or its counter reached a cap. Try a shorter {@horizon}.",
                horizon=horizon,
            )
        raise RipplecastError(
            "none_finished",
            "No post is known whole up to the horizon of {horizon:duration}: the oldest is known to the "
            "age of {oldest:duration}. Give a shorter {@horizon}, or a later {@now} if the log is complete "
            "up to then.",
            horizon=horizon,
            oldest=known.max(initial=0),
        )
    if np.isfinite(cap := log.counts.cap):
        ages = np.minimum(log.ages_at(now)[history.posts], horizon)
        if capped := int((log.counts.by(Cutoffs(history.posts, ages)) >= cap).sum()):
            note(
                "capped_not_scored",
                "{count:post|posts} reached the counter's cap of {cap:,.0f}, and cannot be scored. "
                "So the scores are of the smaller posts.",
                count=capped,
                cap=cap,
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
    starts = np.sort(log.start[history_at(log, resolve_now(log, None)).finished(horizon)[0]])
    if len(starts) < _ENOUGH_POSTS:
        return None
    start = int(starts[_ENOUGH_POSTS - 1]) + round(horizon * MICROSECONDS)
    return start if (starts >= start).sum() >= max(_ENOUGH_POSTS, len(log) / 5) else None


def scored_posts(
    log: Cascades, tested: NDArray[np.int64], since: Now, models: Mapping[str, Model], horizon: float
) -> NDArray[np.int64]:
    """Those of the `tested` posts that were made late enough to be scored."""
    if since is not None and not log.dated:
        raise RipplecastError("since_needs_dates", "This log has no dates, so leave out {@since}.")
    if not log.dated:
        for name, model in models.items():
            if model.pretrained and model.until is None:
                note(
                    "maybe_in_sample",
                    "Without dates, nothing shows whether {name} learned from these posts. "
                    "If it did, its scores are in sample, and too good.",
                    name=name,
                )
        return tested
    first = _first_start(log, since, models, horizon)
    if log.start[tested].max() < first:
        raise RipplecastError(
            "none_since",
            "Posts are scored from {when} on, and the last that had finished was made at {last}. "
            "Give an earlier {@since}, or a shorter {@horizon}.",
            when=when(log, first),
            last=when(log, log.start[tested].max()),
        )
    return tested[log.start[tested] >= first]


def _first_start(log: Cascades, since: Now, models: Mapping[str, Model], horizon: float) -> int:
    """From when posts are scored. A trained model is not scored on the time that it learned from."""
    fair = str(since).lower() == "fair"
    if since is not None and not fair:
        return resolve_now(log, since)
    start = fair_start(log, horizon) if fair else None
    if fair and start is None:
        note("no_fair_start", "Too few posts have finished for a fair start, so the first are scored too.")
    first = start or int(log.start.min())
    trained = {name: model.until for name, model in models.items() if model.until}
    if not trained or max(trained.values()) < first:
        return first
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
