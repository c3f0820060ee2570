"""Keep each forecast out of sample: by time, or by folds over the cascades."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import Now
from ripplecast.models.baselines import FittedModel
from ripplecast.models.registry import Model, predict, resolve_model
from ripplecast.models.settings import Settings

_SCORED = ("forecast", "low", "high")


@dataclass(frozen=True)
class ByTime:
    """Each forecast is made as it would have been then: the models learn only from the log before it."""

    log: Cascades

    def __str__(self) -> str:
        return "split by time"

    def predict(self, model: Model, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        return predict(model, self.log, cutoffs, settings).select(_SCORED)


@dataclass(frozen=True)
class ByFolds:
    """The finished cascades are dealt into folds, and each fold is forecast from the others."""

    log: Cascades
    now: Now
    finished: NDArray[np.int64]
    folds: int
    seed: int
    _trained: dict[int, Model] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.folds} folds"

    def predict(self, model: Model, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        fold_of = np.full(len(self.log), -1)
        fold_of[self.finished] = np.random.default_rng(self.seed).permutation(len(self.finished)) % self.folds
        parts = []
        for fold in np.unique(fold_of[cutoffs.cascade]).tolist():
            rows = np.flatnonzero(fold_of[cutoffs.cascade] == fold)
            fitted = self._fit(model, fold, self.finished[fold_of[self.finished] != fold])
            parts.append(
                predict(fitted, self.log, cutoffs[rows], settings).select(*_SCORED, row=pl.Series(rows))
            )
        return pl.concat(parts).sort("row").drop("row")

    def _fit(self, model: Model, fold: int, among: NDArray[np.int64]) -> Model:
        if isinstance(model, FittedModel):
            return replace(model, among=among)
        if model is not resolve_model("ripple"):
            return model
        if fold not in self._trained:
            from ripplecast.models.ripple.training import train

            self._trained[fold] = train(self.log, now=self.now, among=among)
        return self._trained[fold]


Split = ByTime | ByFolds
