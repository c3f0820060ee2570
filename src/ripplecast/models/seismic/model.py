"""The papers' three forecasts as models: `seismic`, `speed` and `weseer`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.seismic import weseer
from ripplecast.models.seismic.infectiousness import further_shares, seismic_terms
from ripplecast.models.settings import Settings

PAPER_MODELS = ("seismic", "speed", "weseer")


@dataclass(frozen=True)
class PaperModel:
    name: str

    def predict(self, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        return forecast_paper(self.name, log, cutoffs, settings)


def forecast_paper(name: str, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
    """A row per moment: the forecast and what it was made from. It is null where nobody was exposed."""
    terms = seismic_terms(log, cutoffs, settings)
    p = terms.infectiousness
    low, high = terms.interval()
    parts: dict[str, np.ndarray] = {
        "infectiousness": p,
        "infectiousness_low": low,
        "infectiousness_high": high,
    }
    mean_degree = np.full(len(cutoffs), float(settings.mean_degree))
    if name != "seismic":
        speed, highest = weseer.speeds(log, cutoffs, settings.timeframes)
        p = weseer.adjusted(p, speed, highest)
        parts |= {
            "speed": speed,
            "adjusted_infectiousness": p,
            "safe_mean_degree": weseer.safe_mean_degree(p),
        }
    if name == "weseer":
        if settings.initial_degree == "auto":
            mean_degree = weseer.recommended_mean_degree(log, cutoffs, settings)
            parts["recommended_mean_degree"] = mean_degree
        elif settings.initial_degree is not None:
            mean_degree[:] = settings.initial_degree
        mean_degree = weseer.bounded_mean_degree(mean_degree, p, settings.margin)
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
