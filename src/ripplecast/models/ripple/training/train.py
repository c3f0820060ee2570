"""Train ripple on a log, starting from the prior."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import task
from ripplecast._core.validation import as_names, check_choice
from ripplecast.cascades import Values
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.posts import post_column
from ripplecast.io.read import read
from ripplecast.models.base import History
from ripplecast.models.checkpoints import history_at
from ripplecast.models.patterns import PATTERNS
from ripplecast.models.ripple.features.extraction import observe_all
from ripplecast.models.ripple.model import USUAL_AGES, Trained
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.ripple.training.context import describe, usual_counts
from ripplecast.models.ripple.training.descent import Hyperparameters
from ripplecast.models.ripple.training.examples import FEWEST_POSTS, YOUNGEST, choose_examples, hash_uniform
from ripplecast.models.ripple.training.fitting import FOLDS, with_correction


class _Budget(NamedTuple):
    """The most posts and posters' records to use, and how many networks to fit."""

    posts: int
    records: int
    members: int
    steps: float
    """Times (examples ** 0.65), the steps of descent. A short log gets few, and so stays near the prior."""
    most_steps: int


_FULL, _QUICK = _Budget(8_000, 200_000, 4, 2.2, 3_000), _Budget(1_500, 20_000, 2, 1.3, 260)

_LEAST_SPANS = {"age:date": 60 * DAY, "time_of_day:week": 21 * DAY}
"""In a shorter log, these features would only pick out the events of single days, which do not return."""
_TIME_BLOCKS, _DRIFT = 8, 1.04
"""A checkpoint forecasts only later posts, so it is calibrated on blocks of time, and widened by this."""


def train(
    log: Any,
    *,
    measure: str | None = None,
    features: Sequence[str] | None = None,
    now: Now = None,
    among: NDArray[np.integer] | Sequence[int] | None = None,
    pattern: str | None = None,
) -> Trained:
    """Learn how this log's posts grow. One model serves every age and horizon.

    Args:
        log: Events or totals, in any form that `read` takes.
        measure: What to forecast, such as "views".
        features: Columns of the posts to learn from as well, numbers or categories.
        now: Learn only from what had happened by then.
        among: The positions of the posts to learn from.
        pattern: Keep the cut-offs at which a post had so far been an "immediate outbreak", a
            "rise and recession" or "wave-like".

    Returns:
        The model, for `model=` in `forecast`, `rank` and others. Its `save` writes a model file.

    Example:
        >>> import ripplecast as rc
        >>> model = rc.train("examples/shares.csv")
        >>> len(rc.rank("examples/shares.csv", top=3, model=model))
        3
    """
    if pattern is not None:
        check_choice("pattern", pattern, PATTERNS)
    wanted = as_names(features)
    log = read(log, keep=wanted, measure=measure)
    history = history_at(log, complete_until(log, now))
    posts = history.posts if among is None else np.intersect1d(history.posts, np.arange(len(log))[among])
    columns = dict.fromkeys(post_column(log, name).name for name in wanted)
    model = learn(replace(history, posts=posts, quick=False), tuple(columns), pattern)
    if model is None:
        raise RipplecastError(
            "too_few_to_train",
            "Training needs {needed} posts that are {age:duration} old or more, with any pattern asked for "
            "and, for totals, two readings each. This log has fewer. Give a longer log or a later {@now}, "
            "or use {@model:prior}.",
            needed=FEWEST_POSTS,
            age=YOUNGEST,
        )
    return replace(model, until=None if model.until is None else min(model.until, log.end))


def learn(
    history: History, features: Sequence[str] = (), pattern: str | None = None, prior: Trained = PRIOR
) -> Trained | None:
    """The prior, corrected by what this history shows, or None if that is too little."""
    log, budget = history.log, _QUICK if history.quick else _FULL
    if (examples := choose_examples(history, budget.posts, pattern)) is None:
        return None
    posts, post = np.unique(examples.cutoffs.cascade, return_inverse=True)
    order = hash_uniform(log, posts, seed=4)
    fold = _ranks(order) % FOLDS
    if history.quick:
        older = _ranks(order - (log.start[posts] - history.now)) / len(posts)
        fold = (older * _TIME_BLOCKS).astype(np.int64) % FOLDS
        recency = np.exp(-older)
        examples = replace(examples, importance=examples.importance * (recency / recency.mean())[post])
    steps = round(budget.steps * examples.importance.sum() ** 0.65) + 10
    settings = Hyperparameters(budget.members, min(steps, budget.most_steps))

    with task(f"Learning from {len(history.posts):,} posts", 2) as advance:
        context = describe(history, posts, features, budget.records)
        seen = observe_all(log, examples.cutoffs, context)
        advance(1)
        span = np.ptp(log.start[posts]) / MICROSECONDS
        left_out = tuple(name for name, least in _LEAST_SPANS.items() if span < least)
        inputs = {name: values for name, values in seen.features.items() if not name.startswith(left_out)}
        start = Trained(**{field.name: getattr(prior, field.name) for field in fields(prior)})
        model = with_correction(
            start, examples, seen, inputs, fold[post], settings, _DRIFT if history.quick else 1
        )
        advance(1)
    return replace(
        model,
        context=context,
        usual_counts=usual_counts(history, USUAL_AGES[: np.searchsorted(USUAL_AGES, model.reach) + 1]),
        measure=log.measure,
        until=history.now if log.dated else None,
        pattern=pattern,
    )


def _ranks(values: Values) -> NDArray[np.int64]:
    return np.argsort(np.argsort(values))
