"""Check a model that learned elsewhere against what the log in hand already shows."""

from dataclasses import replace

import numpy as np
import polars as pl

from ripplecast._core.durations import HOUR
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import History, Model, Question
from ripplecast.models.checkpoints import history_at
from ripplecast.models.ripple.prior import PRIOR

_FEWEST_POSTS, _MOST_POSTS, _FEWEST_COUNTS = 20, 400, 3
# The ratios of horizon to age to try. The first at which enough posts had begun to grow is used.
_LOOK_AHEAD = (24, 8, 3)
# A model is off if its range misses this much more often than it should, beyond two standard errors, or if
# its error is this many times that of the prior, which knows nothing of any one platform.
_EXTRA_MISSES, _EXTRA_ERROR = 0.15, 1.5


def drift(model: Model, log: Cascades, now: int, question: Question) -> Message | None:
    """A warning, if the model would have forecast this log's latest older posts badly."""
    if (test := _test_set(history_at(log, now), question.horizon)) is None:
        return None
    cutoffs, horizon, size = test
    asked = replace(question, horizon=horizon, passing=None, reasons=False)
    ours, prior = (pl.DataFrame(each.forecast(log, cutoffs, asked)) for each in (model, PRIOR))
    observed, ranged = pl.Series(log.counts.by(cutoffs)), {"low", "high"} <= {*ours.columns}
    ratios = [(table["forecast"].fill_null(observed).to_numpy() + 1) / (size + 1) for table in (ours, prior)]
    error, baseline = (np.median(np.abs(np.log(each))) for each in ratios)
    held = 1.0
    if ranged:
        held = pl.Series(size).is_between(ours["low"], ours["high"]).fill_null(True).to_numpy().mean()
    allowed = _EXTRA_MISSES + 2 * np.sqrt(question.level * (1 - question.level) / len(cutoffs))
    if held >= question.level - allowed and error <= _EXTRA_ERROR * baseline + 0.05:
        return None
    record = Message(
        "range_held", ", and its {level:.0%} range held {held:.0%}", level=question.level, held=held
    )
    return Message(
        "model_is_off",
        "This model is off for this log. On {posts} older posts, from the age of {age:duration} to "
        "{horizon:duration}, its median error was {error:.0%} against the built-in prior's "
        "{prior:.0%}{record}. "
        "Train it on this log, or use {@model:ripple}.",
        posts=len(cutoffs),
        age=cutoffs.age[0],
        horizon=horizon,
        error=np.median(np.abs(ratios[0] - 1)),
        prior=np.median(np.abs(ratios[1] - 1)),
        record=record if ranged else "",
    )


def _test_set(history: History, horizon: float) -> tuple[Cutoffs, float, Values] | None:
    """Early cut-offs of the latest posts, a horizon that half of all have reached, and their sizes there."""
    log, counts = history.log, history.log.counts
    known = counts.known_until(history.at_end(history.posts))
    if len(known) < _FEWEST_POSTS:
        return None
    horizon = min(horizon, float(np.quantile(known, 0.5, method="lower")))
    if horizon < HOUR:
        return None
    finished, final = history.finished(horizon)
    for ratio in _LOOK_AHEAD:
        cutoffs = Cutoffs.grid(finished, [horizon / ratio])
        rows = np.flatnonzero(counts.by(cutoffs) >= _FEWEST_COUNTS)
        if len(rows) >= _FEWEST_POSTS:
            rows = np.sort(rows[np.argsort(log.start[finished[rows]], kind="stable")[-_MOST_POSTS:]])
            return cutoffs[rows], horizon, final[rows]
    return None
