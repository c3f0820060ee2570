"""Keep each forecast out of sample: by time, by folds, or as the deep-learning papers do."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import note
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import predict
from ripplecast.models.base import History, Model, Question, forecast_in_groups
from ripplecast.models.checkpoints import learn, unlearned

Posts = NDArray[np.int64]

_SCORED = pl.selectors.by_name("forecast", "low", "high", "expected", require_all=False)
_DEFAULT_FOLDS, _MOST_FOLDS = 5, 100
_TRAINING, _TESTING = 0.7, 0.15


@dataclass(frozen=True)
class ByTime:
    """Each forecast is made as it would have been then: the models learn only from the log before it."""

    log: Cascades
    tested: Posts

    @property
    def description(self) -> Message:
        return Message("by_time", "split by time")

    def predict(self, model: Model, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        return _scored(predict(model, self.log, cutoffs, question), model)

    def model_for(self, model: Model, position: int, question: Question) -> Model:
        return model


@dataclass(frozen=True)
class ByPosts:
    """Each set of tested posts is forecast by what was learned from another."""

    log: Cascades
    now: int
    folds: list[tuple[Posts, Posts]]
    """The posts to learn from, and the posts to test."""
    description: Message
    _learned: dict[tuple[Model, Question, int], Model] = field(default_factory=dict)

    @property
    def tested(self) -> Posts:
        return np.sort(np.concatenate([tested for _, tested in self.folds]))

    def predict(self, model: Model, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        def forecast(fold: int, part: Cutoffs) -> pl.DataFrame:
            return _scored(predict(self._of_fold(model, fold, question), self.log, part, question), model)

        return forecast_in_groups(cutoffs, self._fold_of_post[cutoffs.cascade], forecast)

    def model_for(self, model: Model, position: int, question: Question) -> Model:
        """The model that forecasts this post. For one that is never tested, that is the first fold's."""
        return self._of_fold(model, int(self._fold_of_post[position]), question)

    @cached_property
    def _fold_of_post(self) -> Posts:
        folds = np.zeros(len(self.log), np.int64)
        for fold, (_, tested) in enumerate(self.folds):
            folds[tested] = fold
        return folds

    def _of_fold(self, model: Model, fold: int, question: Question) -> Model:
        if not model.learns:
            return model
        if (key := (model, model.training_question(question), fold)) not in self._learned:
            self._learned[key] = learn(model, History(self.log, self.folds[fold][0], self.now), question)
        return self._learned[key]


Split = ByTime | ByPosts


def _scored(table: pl.DataFrame, model: Model) -> pl.DataFrame:
    return table.select(_SCORED, stand_in=unlearned(table) & model.learns)


def choose_split(
    log: Cascades, now: int, finished: Posts, folds: int | None, protocol: str | None, seed: int
) -> Split:
    shuffled = np.random.default_rng(seed).permutation(len(finished))
    if protocol is not None:
        if str(protocol).lower() != "deep-learning" or folds is not None:
            raise RipplecastError(
                "bad_protocol", "The one protocol is {@protocol:deep-learning}, which takes no {@folds}."
            )
        ordered = finished[np.lexsort([shuffled, log.start[finished]])]
        first_tested = min(round((1 - _TESTING) * len(ordered)), len(ordered) - 1)
        training = np.sort(ordered[: min(round(_TRAINING * len(ordered)), first_tested)])
        tested = ordered[first_tested:]
        order = Message("by_post_time", "by post time") if log.dated else Message("at_random", "at random")
        return ByPosts(
            log, now, [(training, tested)], Message("by_protocol", "split 70/15/15 {order}", order=order)
        )
    if folds is None and log.dated:
        return ByTime(log, finished)
    if folds is None:
        folds = _DEFAULT_FOLDS
        note(
            "undated_folds",
            "This log has no dates to split by, so it is split into {folds} folds.",
            folds=folds,
        )
    folds = check_int("folds", folds, least=2, most=_MOST_FOLDS)
    parts = [
        (finished[shuffled % folds != fold], finished[shuffled % folds == fold]) for fold in range(folds)
    ]
    return ByPosts(log, now, parts, Message("by_folds", "{folds} folds", folds=folds))
