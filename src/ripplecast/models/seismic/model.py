"""The papers' three forecasts as models: `seismic`, `speed` and `weseer`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.base import Model, Question
from ripplecast.models.seismic import weseer
from ripplecast.models.seismic.infectiousness import further_shares, seismic_terms
from ripplecast.models.seismic.parameters import SeismicParameters

PAPER_MODELS = ("seismic", "speed", "weseer")


@dataclass(frozen=True)
class Seismic(Model):
    variant: str
    """One of PAPER_MODELS."""
    parameters: SeismicParameters
    needs_events = _causal = True

    @property
    def name(self) -> str:
        return self.variant

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        return forecast_paper(self.variant, log, cutoffs, self.parameters, question.horizon)

    def notes(self, log: Cascades, table: pl.DataFrame) -> Iterator[Message]:
        shares = log.counted()
        if unknown := len(shares.age) if shares.degree is None else int(np.isnan(shares.degree).sum()):
            yield Message(
                "unknown_degrees",
                "{unknown} of {count} degrees are unknown. SEISMIC and WeSeer count each as {degree:g}.",
                unknown=unknown,
                count=len(shares.age),
                degree=self.parameters.mean_degree,
            )
        if count := table["forecast"].null_count():
            yield Message(
                "nobody_exposed",
                "{count:row has|rows have} no forecast: every degree so far is 0, so nobody was exposed.",
                count=count,
            )
        if count := int(table["forecast"].is_infinite().sum()):
            yield Message(
                "supercritical_rows",
                "{count:row is|rows are} supercritical, with an infinite forecast. "
                "`ripple` and `weseer` stay finite.",
                count=count,
            )


def forecast_paper(
    name: str, log: Cascades, cutoffs: Cutoffs, parameters: SeismicParameters, horizon: float
) -> pl.DataFrame:
    """A row per cut-off: the forecast and what it was made from. It is null where nobody was exposed."""
    terms = seismic_terms(log, cutoffs, parameters)
    p = terms.infectiousness
    low, high = terms.interval()
    parts: dict[str, np.ndarray] = {
        "infectiousness": p,
        "infectiousness_low": low,
        "infectiousness_high": high,
    }
    mean_degree = np.full(len(cutoffs), float(parameters.mean_degree))
    if name != "seismic":
        speed, highest = weseer.speeds(log, cutoffs, parameters.timeframes)
        p = weseer.adjusted(p, speed, highest)
        parts |= {
            "speed": speed,
            "adjusted_infectiousness": p,
            "safe_mean_degree": weseer.safe_mean_degree(p),
        }
    if name == "weseer":
        if parameters.initial_degree == "auto":
            mean_degree = weseer.recommended_mean_degree(log, cutoffs, parameters, horizon)
            parts["recommended_mean_degree"] = mean_degree
        elif parameters.initial_degree is not None:
            mean_degree[:] = parameters.initial_degree
        mean_degree = weseer.bounded_mean_degree(mean_degree, p, parameters.margin)
    forecast = terms.observed + further_shares(p, terms.remaining, mean_degree)
    columns = {
        "observed": terms.observed.astype(np.int64),
        "forecast": forecast,
        "supercritical": np.isinf(forecast),
        **parts,
        "mean_degree": mean_degree,
        "yet_to_react": terms.remaining,
    }
    return pl.DataFrame(columns, nan_to_null=True)
