"""Find a model by its name or file."""

import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ripplecast._core.errors import RipplecastError
from ripplecast.models.base import Model
from ripplecast.models.baselines import ByAge, fit_growth, fit_linear, fit_typical
from ripplecast.models.isolation import Isolated
from ripplecast.models.regressor import Boosted, from_sklearn, is_regressor
from ripplecast.models.ripple.learner import Ripple
from ripplecast.models.ripple.loading import load_model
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
BASELINES = {
    "growth": ByAge(fit_growth),
    "typical": ByAge(fit_typical),
    "linear": ByAge(fit_linear),
    "boosted": Boosted(),
}

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def resolve_model(model: ModelChoice, parameters: SeismicParameters = DEFAULT_PARAMETERS) -> Model:
    """The model with this name, in this file, or at `package.module:name`."""
    if isinstance(model, type) and (issubclass(model, Model) or is_regressor(model)):
        model = model()
    if isinstance(model, Model):
        return model if model._causal else Isolated(model, until=model.until)
    if isinstance(model, str) and model.lower() in _BUILT_IN:
        return _BUILT_IN[model.lower()](parameters)
    if is_regressor(model):
        return from_sklearn(model)
    if isinstance(model, str) and _IMPORT_PATH.fullmatch(model) and not Path(model).is_file():
        return resolve_model(_imported(model))
    if not isinstance(model, str | os.PathLike) or not Path(model).is_file():
        raise RipplecastError(
            "no_such_model",
            '"{model}" is neither a model nor a model file. Choose from {models}, '
            "or give a file from `ripplecast train`, or package.module:name.",
            model=str(model),
            models=MODELS,
        )
    return load_model(Path(model))


def _imported(path: str) -> Any:
    # As with `python -m`, a module in the working folder is found, though only after installed ones.
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise RipplecastError(
            "cannot_import", "Cannot load {path}: {cause}.", path=path, cause=str(error)
        ) from None
    if not is_regressor(found) and not issubclass(found if isinstance(found, type) else type(found), Model):
        raise RipplecastError("not_a_model", "{path} is neither an rc.Model nor a regressor.", path=path)
    return found
