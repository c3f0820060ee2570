"""Keep each forecast out of sample, by time or by folds, and choose a fair start for a split by time."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import predict
from ripplecast.models.base import History, Model, Question
from ripplecast.models.checkpoints import learn

_SCORED = ("forecast", "low", "high")
_ENOUGH_POSTS = 30


@dataclass(frozen=True)
class ByTime:
    """Each forecast is made as it would have been then: the models learn only from the log before it."""

    log: Cascades

    @property
    def description(self) -> Message:
        return Message("by_time", "split by time")

    def predict(self, model: Model, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        return predict(model, self.log, cutoffs, question).select(_SCORED)


@dataclass(frozen=True)
class ByFolds:
    """The finished cascades are dealt into folds, and each fold is forecast from the others."""

    log: Cascades
    now: int
    finished: NDArray[np.int64]
    folds: int
    seed: int
    _learned: dict[tuple[Model, Question, int], Model] = field(default_factory=dict)

    @property
    def description(self) -> Message:
        return Message("by_folds", "{folds} folds", folds=self.folds)

    def predict(self, model: Model, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        fold_of = np.full(len(self.log), -1)
        fold_of[self.finished] = np.random.default_rng(self.seed).permutation(len(self.finished)) % self.folds
        parts = []
        for fold in np.unique(fold_of[cutoffs.cascade]).tolist():
            rows, key = (
                np.flatnonzero(fold_of[cutoffs.cascade] == fold),
                (model, model.training_question(question), fold),
            )
            if model.learns and key not in self._learned:
                others = History(self.log, self.finished[fold_of[self.finished] != fold], self.now)
                self._learned[key] = learn(model, others, question)
            table = predict(self._learned[key] if model.learns else model, self.log, cutoffs[rows], question)
            parts.append(table.select(*_SCORED, row=pl.Series(rows)))
        return pl.concat(parts).sort("row").drop("row")


Split = ByTime | ByFolds


def fair_start(log: Cascades, horizon: float) -> int | None:
    """When the baselines first had finished posts to learn from, if enough later ones can be scored."""
    if len(log) < _ENOUGH_POSTS or not log.dated:
        return None
    start = int(np.sort(log.start)[_ENOUGH_POSTS - 1]) + round(horizon * MICROSECONDS)
    later = (log.start >= start) & (log.ages_at(log.end) >= horizon)
    return start if later.sum() >= max(_ENOUGH_POSTS, len(log) / 5) else None


def usable_horizon(log: Cascades, horizons: list[float]) -> float:
    """The longest of these at which every model can be judged fairly, even on a day's export."""
    if not log.dated:
        return horizons[-1]
    fair = [horizon for horizon in horizons if fair_start(log, horizon)]
    reached = [horizon for horizon in horizons if np.mean(log.ages_at(log.end) >= horizon) >= 0.5]
    return max(fair or reached, default=horizons[0])
