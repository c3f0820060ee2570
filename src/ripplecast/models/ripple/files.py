"""The model file: versioned JSON that holds numbers and names, and no code."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.models.ripple.daily_cycle import HOURS, DailyCycle
from ripplecast.models.ripple.distribution import LEVELS, Calibration
from ripplecast.models.ripple.features import Context
from ripplecast.models.ripple.history import POSTER_VALUES, SHARER_VALUES, Records
from ripplecast.models.ripple.model import USUAL_AGES, Scaling, Trained
from ripplecast.models.ripple.network import Network
from ripplecast.models.ripple.prior import Prior

FORMAT, VERSION = "ripplecast model", 1

_LARGEST_FILE = 500_000_000
_SCALES = ("centre", "scale", "least", "most")


def to_json(model: Trained) -> str:
    context = model.context
    body = {
        **{name: getattr(model, name) for name in ("cascades", "reach", "familiar", "until", "pattern")},
        "trust": model.shrinkage,
        "prior": asdict(model.prior),
        "features": model.scaling.names,
        **{name: getattr(model.scaling, name).tolist() for name in _SCALES},
        "calibration": model.calibration.scores.tolist(),
        "headroom": model.headroom.tolist(),
        "usual_features": model.usual_features.tolist(),
        "usual_shares": model.usual_shares.tolist(),
        "activity": context.daily_cycle.activity.tolist(),
        "channels": context.channels,
        "categories": context.categories,
        # The shortest decimals that give back each 32-bit weight.
        "networks": [[layer.astype(str).astype(float).tolist() for layer in net] for net in model.networks],
        "posters": context.posters.table.to_dict(as_series=False),
        "sharers": context.sharers.table.to_dict(as_series=False),
    }
    return _text({"format": FORMAT, "version": VERSION, "sha256": _checksum(body), "model": body}) + "\n"


def load_model(path: str | os.PathLike[str]) -> Trained:
    """The model in a file that `train` wrote."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise RipplecastError(f"{path}: there is no such model file. `ripplecast train` writes one.")
    if path.stat().st_size > _LARGEST_FILE:
        raise RipplecastError(f"{path} is too large to be a model file. `ripplecast train` writes one.")
    return from_json(path.read_bytes(), source=str(path))


def from_json(text: str | bytes, source: str = "The text") -> Trained:
    """The model in the text of a model file."""
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError
        if document["version"] <= VERSION and document["sha256"] == _checksum(document["model"]):
            return _model(document["model"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError, pl.exceptions.PolarsError):
        raise RipplecastError(
            f"{source} is not a model file, or is damaged. Write a new one with `ripplecast train`."
        ) from None
    if document["version"] > VERSION:
        raise RipplecastError(
            f"{source} has model format {document['version']}, and this Ripplecast reads up to {VERSION}. "
            "Upgrade Ripplecast, or train the model again."
        )
    raise RipplecastError(f"{source} is damaged: it fails its checksum. Copy it again, or train a new one.")


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _checksum(body: Any) -> str:
    """Of the content rather than the bytes, so that new line ends or indentation do no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _model(body: dict[str, Any]) -> Trained:
    names = tuple(_renamed(str(name)) for name in body["features"])
    scaling = Scaling(names, *(_array(body[name], len(names)) for name in _SCALES))
    networks = tuple(
        Network(
            *(
                _array(layer, *shape).astype(np.float32)
                for layer, shape in zip(layers, Network.shapes(scaling.width), strict=True)
            )
        )
        for layers in body["networks"]
    )
    if not networks or not 0 < len(body["usual_shares"]) <= len(USUAL_AGES):
        raise ValueError
    return Trained(
        prior=_prior(body["prior"]),
        context=Context(
            DailyCycle(_array(body["activity"], HOURS)),
            tuple(map(str, body["channels"])),
            tuple(map(str, body["categories"])),
            _records(body["posters"], POSTER_VALUES),
            _records(body["sharers"], SHARER_VALUES),
        ),
        scaling=scaling,
        networks=networks,
        calibration=Calibration(_array(body["calibration"], 2, len(LEVELS))),
        headroom=_array(body["headroom"], 2),
        usual_features=_array(body["usual_features"], len(names), len(USUAL_AGES)),
        usual_shares=_array(body["usual_shares"], -1),
        cascades=int(body["cascades"]),
        reach=float(body["reach"]),
        familiar=float(body["familiar"]),
        shrinkage=float(body["trust"]),
        until=None if body["until"] is None else int(body["until"]),
        pattern=body["pattern"],
    )


def _renamed(name: str) -> str:
    return name.replace("views:per_share", "views:ratio").replace("size:shares", "size:count")


def _prior(fields: dict[str, Any]) -> Prior:
    return Prior(
        growth=tuple(_array(fields["growth"], 5).tolist()),
        **{name: float(fields[name]) for name in ("decay", "turn", "sparsity")},
        spread=tuple(_array(fields["spread"], 4).tolist()),
        scores=tuple(map(tuple, _array(fields["scores"], 2, len(LEVELS)).tolist())),
    )


def _records(columns: dict[str, list], values: tuple[str, ...]) -> Records:
    schema = {"user": pl.String, "known": pl.Int64, **dict.fromkeys(values, pl.Float64)}
    return Records(pl.DataFrame({name: columns[name] for name in schema}, schema))


def _array(values: Any, *shape: int) -> NDArray[np.float64]:
    """Finite numbers in this shape. Compiled code trusts both."""
    array = np.array(values, np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError
    return array
