"""Find a model by its name or file."""

import os
from collections.abc import Callable
from pathlib import Path

from ripplecast._core.errors import RipplecastError
from ripplecast.models.base import Model
from ripplecast.models.baselines import ByAge, fit_growth, fit_typical
from ripplecast.models.isolation import Isolated
from ripplecast.models.ripple.learner import Ripple
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.seismic.model import Seismic
from ripplecast.models.seismic.parameters import DEFAULT_PARAMETERS, SeismicParameters
from ripplecast.models.seismic.tuned import TunedSeismic

ModelChoice = str | os.PathLike[str] | Model

_BUILT_IN: dict[str, Callable[[SeismicParameters], Model]] = {
    "ripple": lambda _: Ripple(),
    "prior": lambda _: PRIOR,
    "seismic": lambda parameters: Seismic("seismic", parameters),
    "seismic-tuned": TunedSeismic,
    "speed": lambda parameters: Seismic("speed", parameters),
    "weseer": lambda parameters: Seismic("weseer", parameters),
}
MODELS = tuple(_BUILT_IN)
DEFAULT_MODEL = "ripple"
BASELINES = {"growth": ByAge(fit_growth), "typical": ByAge(fit_typical)}


def resolve_model(model: ModelChoice, parameters: SeismicParameters = DEFAULT_PARAMETERS) -> Model:
    """The model with this name, or in this file. `parameters` go to those of the papers."""
    if isinstance(model, Model):
        return model if model._causal else Isolated(model, until=model.until)
    if isinstance(model, str) and model.lower() in _BUILT_IN:
        return _BUILT_IN[model.lower()](parameters)
    if not isinstance(model, str | os.PathLike) or not Path(model).is_file():
        raise RipplecastError(
            "no_such_model",
            '"{model}" is neither a model nor a model file. Choose from {models}, '
            "or give a file from `ripplecast train`.",
            model=str(model),
            models=MODELS,
        )
    from ripplecast.models.ripple.files import load_model

    return load_model(Path(model))
