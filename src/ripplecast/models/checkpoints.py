"""Let any model learn from the log that it forecasts: at checkpoints, each time from the log before."""

from dataclasses import dataclass
from functools import partial
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from cachetools import LRUCache
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import Cascades, Cutoffs, to_microseconds
from ripplecast.models.base import History, Model, Question, forecast_in_groups
from ripplecast.models.ripple.prior import PRIOR

_KEPT_PER_LOG = 16
"""The pairs of a model and a question whose learning is kept, for as long as the log is."""


@dataclass(frozen=True, eq=False)
class Checkpoints(Model):
    """The models of some of a log's checkpoints, which can be applied to any part of that log."""

    times: NDArray[np.int64]
    models: dict[int, Model]
    """By the number of checkpoints passed."""
    _causal = True

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        if not len(cutoffs):
            return pl.DataFrame(self.models[max(self.models)].forecast(log, cutoffs, question))
        passed = np.searchsorted(self.times, log.times_of(cutoffs), "right")
        return forecast_in_groups(
            cutoffs, passed, lambda count, part: self.models[count].forecast(log, part, question)
        )


class _Learner:
    """One model's checkpoints in one log. Each is trained once, when it is first needed."""

    def __init__(self, model: Model, log: Cascades, question: Question) -> None:
        self.times = model.checkpoints(first_seen(log), question) if log.dated else np.empty(0, np.int64)
        self._model, self._question, self._learned = model, question, {0: untrained(model)}
        shared = Lock()
        self._locks = [Lock() if model._learns_in_parallel else shared for _ in self.times]

    def after(self, passed: int, log: Cascades) -> Model:
        if passed not in self._learned:
            with self._locks[passed - 1]:
                if passed not in self._learned:
                    history = history_at(log, int(self.times[passed - 1]))
                    self._learned[passed] = learn(self._model, history, self._question)
        return self._learned[passed]


_learners: WeakKeyDictionary[Cascades, LRUCache[tuple[Model, Question], _Learner]] = WeakKeyDictionary()
_learners_lock = Lock()


def first_seen(log: Cascades) -> NDArray[np.int64]:
    """When each post entered the log: as it was made, or at its first reading."""
    if log.has_events or log.resolution:
        return log.start
    return log.start + to_microseconds(log.age[np.minimum(log.offsets[:-1] + 1, log.offsets[1:] - 1)])


def history_at(log: Cascades, now: int) -> History:
    """The posts that the log held by `now`, but for those whose start it missed."""
    usable = (first_seen(log) <= now) & log.seen_from_start
    return History(log, np.flatnonzero(usable), now, quick=True)


def learn(model: Model, history: History, question: Question) -> Model:
    """The model after learning from `history`, or its fallback if that holds too little."""
    return model.learn(history, model.training_question(question)) or untrained(model)


def untrained(model: Model) -> Model:
    return model.fallback() or PRIOR


def unlearned(table: pl.DataFrame) -> pl.Series:
    """The rows of a learning model's forecasts that its fallback made, as it had too little to learn from."""
    marks = {"learned_from": PRIOR.learned_from, "fitted_on": 0}
    rows = pl.repeat(False, len(table), eager=True)
    for name in marks.keys() & table.columns:
        rows |= table[name].cast(pl.String).eq_missing(str(marks[name]))
    return rows


def as_at(
    model: Model, log: Cascades, times: ArrayLike, question: Question, *, between: bool = False
) -> Model:
    """The model as it stood at each of these times, or at any time `between` them. It needs `log` no more."""
    if not model.learns:
        return model
    key = model, model.training_question(question)
    with _learners_lock:
        learners = _learners.setdefault(log, LRUCache(_KEPT_PER_LOG))
        learner = learners[key] = learners.get(key) or _Learner(model, log, key[1])
    passed = np.searchsorted(learner.times, np.atleast_1d(times), "right")
    counts = np.flatnonzero(np.bincount(passed)).tolist() or [0]
    wanted = range(counts[0], counts[-1] + 1) if between else counts
    each = map_threads if model._learns_in_parallel else map
    models = dict(zip(wanted, each(partial(learner.after, log=log), wanted), strict=True))
    return Checkpoints(learner.times, models) if len(models) > 1 else models[counts[0]]
