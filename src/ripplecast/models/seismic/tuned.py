"""`seismic-tuned`: SEISMIC with the correction for staleness that its authors fit on past cascades."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import History, Model, Question
from ripplecast.models.baselines import ByAge, Formula
from ripplecast.models.seismic.infectiousness import further_shares, seismic_terms
from ripplecast.models.seismic.model import Seismic
from ripplecast.models.seismic.parameters import SeismicParameters

_ALPHAS = np.geomspace(0.001, 100, 180, dtype=np.float32)
_DEGREE_FACTORS = np.append(0, 2.0 ** np.arange(-5, 5))


@dataclass(frozen=True)
class TunedSeismic(Model):
    """R(t) + α·p·remaining / (1 - p·n*), at the α and n* with the lowest median APE on finished posts."""

    parameters: SeismicParameters
    name = "seismic-tuned"
    needs_events = _causal = True

    def learn(self, history: History, question: Question) -> Model:
        return self._by_age().learn(history, question)

    def fallback(self) -> Model:
        return self._by_age().fallback()

    def notes(self, log: Cascades, table: pl.DataFrame) -> Iterator[Message]:
        yield from Seismic("seismic", self.parameters).notes(log, table)
        if "fitted_on" in table and (count := len(table.filter(fitted_on=0))):
            yield Message(
                "untuned_rows",
                "{count:row is|rows are} plain SEISMIC: too few posts had finished by then to tune it on.",
                count=count,
            )

    def _by_age(self) -> ByAge:
        return ByAge(self._fit, self._formula(1.0, self.parameters.mean_degree))

    def _fit(self, log: Cascades, examples: Cutoffs, final: Values) -> Formula:
        alpha, mean_degree, lowest = 1.0, self.parameters.mean_degree, np.inf
        terms = seismic_terms(log, examples, self.parameters)
        short = (terms.observed / final - 1).astype(np.float32)
        middle = len(final) // 2
        for degree in self.parameters.mean_degree * _DEGREE_FACTORS:
            further = further_shares(terms.infectiousness, terms.remaining, degree) / final
            further = np.nan_to_num(further, nan=np.inf, posinf=np.inf).astype(np.float32)
            errors = np.partition(np.abs(short + np.outer(_ALPHAS, further)), middle)[:, middle]
            if errors.min() < lowest:
                alpha, mean_degree, lowest = float(_ALPHAS[errors.argmin()]), degree, errors.min()
        return self._formula(alpha, mean_degree)

    def _formula(self, alpha: float, mean_degree: float) -> Formula:
        def formula(log: Cascades, cutoffs: Cutoffs) -> Values:
            terms = seismic_terms(log, cutoffs, self.parameters)
            return terms.observed + alpha * further_shares(terms.infectiousness, terms.remaining, mean_degree)

        return formula
