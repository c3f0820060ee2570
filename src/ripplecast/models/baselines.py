"""Models with a few constants for each age, fitted on finished posts: the plain baselines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import DAY, MINUTE
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import FEWEST_EXAMPLES, History, Model, Question
from ripplecast.models.seismic.timeframes import Timeframes

Formula = Callable[[Cascades, Cutoffs], Values]
Fit = Callable[[Cascades, Cutoffs, Values], Formula]
"""From a log, examples in it and their final sizes."""

# WeSeer's timeframes, and further ages before and after them.
FITTED_AGES = (
    *(minutes * MINUTE for minutes in (1, 2, 3, 5, 7, 14, 28)),
    *Timeframes().edges[1:],
    *(days * DAY for days in (1.5, 2, 3, 4, 5, 6, 8, 11, 15, 20, 26)),
)
_FRACTIONS = np.array([1, 2, 4, 6, 8, 10, 12, 14, 15, 16]) / 16
_FEWEST_COUNTS, _MOST_EXAMPLES = 10, 2_000


@dataclass(frozen=True, eq=False)
class FittedByAge(Model):
    """Each cut-off gets the formula of the nearest of `ages`."""

    ages: Values
    formulas: list[Formula]
    examples: list[int]
    until: int | None = None
    _causal = True

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        nearest, forecast = _nearest(self.ages, cutoffs.age), np.empty(len(cutoffs))
        for index in np.unique(nearest):
            forecast[nearest == index] = self.formulas[index](log, cutoffs[nearest == index])
        return pl.DataFrame(
            {"forecast": forecast, "fitted_on": np.array(self.examples)[nearest]}, nan_to_null=True
        )


def count_so_far(log: Cascades, cutoffs: Cutoffs) -> Values:
    return log.counts.by(cutoffs).astype(np.float64)


@dataclass(frozen=True)
class ByAge(Model):
    """Fits a formula at each age, on the latest 2,000 finished posts that had enough by then."""

    fit: Fit
    untuned: Formula = count_so_far
    _causal = True

    def learn(self, history: History, question: Question) -> Model:
        # A finished post is known only up to the horizon: its later counts may lie in the future.
        log, ages = history.log, np.unique(np.minimum(FITTED_AGES, question.horizon))
        if question.ages:
            ages = np.unique(question.ages if question.scored_from else ages[_nearest(ages, question.ages)])
        finished, final = history.finished(question.horizon)
        formulas, sizes = [], []
        for age in ages:
            examples = Cutoffs.grid(finished, [age])
            rows = np.flatnonzero(log.counts.by(examples) >= (question.scored_from or _FEWEST_COUNTS))
            if len(rows) > _MOST_EXAMPLES:
                starts = log.start[examples.cascade[rows]]
                rows = rows[starts >= np.partition(starts, -_MOST_EXAMPLES)[-_MOST_EXAMPLES]]
            enough = len(rows) >= FEWEST_EXAMPLES
            formulas.append(self.fit(log, examples[rows], final[rows]) if enough else self.untuned)
            sizes.append(len(rows) * enough)
        return FittedByAge(ages, formulas, sizes, history.now)

    def fallback(self) -> Model:
        return FittedByAge(np.ones(1), [self.untuned], [0])


def fit_growth(log: Cascades, examples: Cutoffs, final: Values) -> Formula:
    """The count so far times the examples' median growth factor."""
    factor = max(float(np.median(final / log.counts.by(examples))), 1.0)
    return lambda log, cutoffs: count_so_far(log, cutoffs) * factor


def fit_typical(log: Cascades, examples: Cutoffs, final: Values) -> Formula:
    """The examples' median final size, or the count so far if that is larger."""
    size = float(np.median(final))
    return lambda log, cutoffs: np.maximum(log.counts.by(cutoffs), size)


def fit_linear(log: Cascades, examples: Cutoffs, final: Values) -> Formula:
    """Median regression of the log growth on the early curve, after Pinto et al. (WSDM 2013)."""
    inputs, growth = _early_curve(log, examples), np.log1p(final) - np.log1p(log.counts.by(examples))
    penalty, weights = np.diag([1e-9, *[1.0] * (inputs.shape[1] - 1)]), np.ones(len(growth))
    # Iteratively reweighted least squares.
    for _ in range(20):
        slopes = np.linalg.solve((inputs.T * weights) @ inputs + penalty, (inputs.T * weights) @ growth)
        weights = 1 / np.maximum(np.abs(growth - inputs @ slopes), 0.01)
    most = max(growth.max(), 0)
    return lambda log, cutoffs: (
        (log.counts.by(cutoffs) + 1) * np.exp((_early_curve(log, cutoffs) @ slopes).clip(0, most)) - 1
    )


def _early_curve(log: Cascades, cutoffs: Cutoffs) -> Values:
    """1, the log count, and the log part of it that came after each of _FRACTIONS of the age."""
    counts = log.counts.curve(cutoffs, _FRACTIONS)
    later = np.log(((counts[-1] - counts[:-1]).clip(0) + 0.5) / (counts[-1] + 1))
    return np.vstack([np.ones(len(cutoffs)), np.log1p(counts[-1]), later]).T


def _nearest(ages: Values, wanted: ArrayLike) -> NDArray[np.int64]:
    return np.searchsorted(np.sqrt(ages[:-1] * ages[1:]), np.asarray(wanted))
