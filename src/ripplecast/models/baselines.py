"""`seismic-tuned` and the baselines: a few constants for each age, fitted on finished cascades."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS, MINUTE
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.seismic.infectiousness import further_shares, seismic_terms
from ripplecast.models.seismic.timeframes import Timeframes
from ripplecast.models.settings import Settings

Values = NDArray[np.floating]
Rule = Callable[[Cascades, Cutoffs, Settings], Values]
Fit = Callable[[Cascades, Cutoffs, Settings], Rule]

FITTED_AGES = (
    *(minutes * MINUTE for minutes in (1, 2, 3, 5, 7, 14, 28)),
    *Timeframes().edges[1:],
    *(days * DAY for days in (1.5, 2, 3, 4, 5, 6, 8, 11, 15, 20, 26)),
)
FEWEST_EXAMPLES, _MOST_EXAMPLES = 5, 2_000
_CHECKPOINTS = np.unique((FEWEST_EXAMPLES * 1.25 ** np.arange(90)).astype(np.int64))
_ALPHAS = np.geomspace(0.001, 100, 180, dtype=np.float32)
_DEGREE_FACTORS = np.append(0, 2.0 ** np.arange(-5, 5))


@dataclass(frozen=True)
class FittedModel:
    """Each moment gets the rule fitted at the nearest of `ages`, on the latest 2,000 suitable cascades.

    Those come from `among`, or else from the cascades that had finished by the last checkpoint before the
    moment. A checkpoint passes whenever the number of finished cascades has grown by a quarter.
    """

    fit: Fit
    min_shares: int = 10
    ages: tuple[float, ...] = FITTED_AGES
    among: NDArray[np.int64] | None = None

    def predict(self, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        # A finished cascade is known only up to the horizon: its later shares may lie in the future.
        ages = np.unique(np.minimum(self.ages, settings.horizon))
        nearest = np.searchsorted(np.sqrt(ages[:-1] * ages[1:]), cutoffs.age)
        forecast, examples = np.empty(len(cutoffs)), np.empty(len(cutoffs), np.int64)
        for rows, among in self._teachers(log, cutoffs, settings):
            for index in np.unique(nearest[rows]):
                chosen = rows[nearest[rows] == index]
                taught = self._examples(log, among, ages[index])
                forecast[chosen] = self.fit(log, taught, settings)(log, cutoffs[chosen], settings)
                examples[chosen] = len(taught)
        columns = {"forecast": forecast, "supercritical": np.isinf(forecast), "fitted_on": examples}
        return pl.DataFrame(columns, nan_to_null=True)

    def _teachers(
        self, log: Cascades, cutoffs: Cutoffs, settings: Settings
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Groups of rows, each with the cascades that it may learn from."""
        if self.among is not None:
            yield np.arange(len(cutoffs)), self.among
            return
        last_starts = np.sort(log.start)[_CHECKPOINTS[len(log) >= _CHECKPOINTS] - 1]
        passed = np.searchsorted(
            last_starts + round(settings.horizon * MICROSECONDS), log.times_of(cutoffs), "right"
        )
        for checkpoint in np.unique(passed):
            among = np.flatnonzero(log.start <= last_starts[checkpoint - 1]) if checkpoint else np.arange(0)
            yield np.flatnonzero(passed == checkpoint), among

    def _examples(self, log: Cascades, among: NDArray[np.int64], age: float) -> Cutoffs:
        examples = Cutoffs.grid(among, [age])
        examples = examples[log.counts.by(examples) >= max(self.min_shares, 1)]
        if len(examples) > _MOST_EXAMPLES:
            starts = log.start[examples.cascade]
            return examples[starts >= np.partition(starts, -_MOST_EXAMPLES)[-_MOST_EXAMPLES]]
        return examples if len(examples) >= FEWEST_EXAMPLES else examples[:0]


def fit_growth(log: Cascades, examples: Cutoffs, settings: Settings) -> Rule:
    """The count so far times the examples' median growth factor."""
    growth = log.counts.final(examples.cascade, settings.horizon) / log.counts.by(examples)
    factor = max(float(np.median(growth)), 1.0) if len(examples) else 1.0
    return lambda log, cutoffs, _: log.counts.by(cutoffs) * factor


def fit_typical(log: Cascades, examples: Cutoffs, settings: Settings) -> Rule:
    """The examples' median final size, or the count so far if that is larger."""
    size = float(np.median(log.counts.final(examples.cascade, settings.horizon))) if len(examples) else 0.0
    return lambda log, cutoffs, _: np.maximum(log.counts.by(cutoffs), size)


def fit_seismic(log: Cascades, examples: Cutoffs, settings: Settings) -> Rule:
    """R(t) + α·p·remaining / (1 - p·n*), at the α and n* with the examples' lowest median APE.

    Without examples it is plain SEISMIC.
    """
    alpha, mean_degree, lowest = 1.0, settings.mean_degree, np.inf
    terms = seismic_terms(log, examples, settings)
    p, final = terms.infectiousness, log.counts.final(examples.cascade, settings.horizon)
    short = (terms.observed / final - 1).astype(np.float32)
    for degree in settings.mean_degree * _DEGREE_FACTORS if len(examples) else ():
        further = np.nan_to_num(further_shares(p, terms.remaining, degree) / final, nan=np.inf, posinf=np.inf)
        apes = np.abs(short + np.outer(_ALPHAS, further.astype(np.float32)))
        errors = np.partition(apes, len(final) // 2)[:, len(final) // 2]
        if errors.min() < lowest:
            alpha, mean_degree, lowest = float(_ALPHAS[errors.argmin()]), degree, errors.min()

    def rule(log: Cascades, cutoffs: Cutoffs, settings: Settings) -> Values:
        terms = seismic_terms(log, cutoffs, settings)
        return terms.observed + alpha * further_shares(terms.infectiousness, terms.remaining, mean_degree)

    return rule


SEISMIC_TUNED = FittedModel(fit_seismic)
BASELINES = {"growth": FittedModel(fit_growth), "typical": FittedModel(fit_typical)}
