"""Find a model by its name or file, and apply it so that every model's table follows the same rules."""

import os
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.baselines import SEISMIC_TUNED
from ripplecast.models.seismic.model import PAPER_MODELS, PaperModel
from ripplecast.models.settings import Settings


class Model(Protocol):
    def predict(self, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        """A row per moment, with `forecast` and whatever else the model can say."""


ModelChoice = str | os.PathLike[str] | Model

MODELS = ("ripple", "prior", "seismic", "seismic-tuned", "speed", "weseer")
DEFAULT_MODEL = "ripple"


def resolve_model(model: ModelChoice) -> Model:
    """The model with this name, or in this file. A model passes through."""
    if not isinstance(model, str | os.PathLike):
        return model
    name = model.lower() if isinstance(model, str) else None
    if name in PAPER_MODELS:
        return PaperModel(name)
    if name == "seismic-tuned":
        return SEISMIC_TUNED
    if name == "ripple":
        from ripplecast.models.ripple.teaching import RIPPLE

        return RIPPLE
    if name == "prior":
        from ripplecast.models.ripple.prior import PRIOR

        return PRIOR
    if not Path(model).is_file():
        raise RipplecastError(
            f'"{model}" is neither a model nor a model file. Choose from {", ".join(MODELS)}, '
            "or give a file from `ripplecast train`."
        )
    from ripplecast.models.ripple.files import load_model

    return load_model(Path(model))


def predict(model: ModelChoice, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
    """A row per moment: `observed`, `forecast`, `low`, `high`, `supercritical`, then the model's own columns.

    From the age of the horizon on, the forecast is the final size, and the model is not asked.
    """
    growing = cutoffs.age < settings.horizon
    if growing.all():
        table = resolve_model(model).predict(log, cutoffs, settings)
    else:
        table = resolve_model(model).predict(log, cutoffs[growing], settings)
        table = table.select(
            pl.all().gather(pl.Series(np.cumsum(growing) - 1).set(pl.Series(~growing), None))
        )
    lacking = {
        "low": pl.lit(None, pl.Float64),
        "high": pl.lit(None, pl.Float64),
        "supercritical": pl.lit(False),
    }
    table = table.with_columns(
        observed=log.counts.by(cutoffs), **{name: lacking[name] for name in lacking if name not in table}
    )
    if not growing.all():
        final = pl.Series(log.counts.by(Cutoffs(cutoffs.cascade, np.minimum(cutoffs.age, settings.horizon))))
        known: dict[str, pl.Series | pl.Expr] = {
            "forecast": final,
            "low": final,
            "high": final,
            "supercritical": pl.lit(False),
        }
        if "probability" in table:
            known["probability"] = (final > settings.passing).cast(pl.Float64)
        table = table.with_columns(
            pl.when(pl.Series(growing)).then(name).otherwise(value).alias(name)
            for name, value in known.items()
        )
    first = "observed", "forecast", "low", "high", "supercritical"
    return table.select(*first, pl.exclude(first))
