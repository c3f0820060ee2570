"""Read and check a model file of any version."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Values
from ripplecast.models.ripple.base_curve import BaseCurve
from ripplecast.models.ripple.distribution import LEVELS, SIZE_CLASSES, Calibration
from ripplecast.models.ripple.features.daily_cycle import HOURS, DailyCycle
from ripplecast.models.ripple.features.extraction import Context, log_hours
from ripplecast.models.ripple.features.records import POSTER_VALUES, SHARER_VALUES, Records
from ripplecast.models.ripple.model import USUAL_AGES, Trained
from ripplecast.models.ripple.network import Correction, Networks, Scaling
from ripplecast.models.ripple.saving import FORMAT, SCALES, VERSION, Body, checksum

_LARGEST_FILE = 500_000_000
_CLASSES_OF_1 = [0, 0, 1]
"""For each size class, the one of version 1 that covered it."""


def load_model(path: str | os.PathLike[str]) -> Trained:
    """Open a model file, of this release or an earlier one.

    Args:
        path: A file that `train` wrote.

    Returns:
        The model, for `model=` in `forecast`, `rank` and others.

    Example:
        >>> import tempfile, ripplecast as rc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rc.train("examples/shares.csv").save(f"{folder}/model.json")
        ...     rc.load_model(f"{folder}/model.json").measure
        'shares'
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise RipplecastError(
            "no_model_file",
            "{path}: there is no such model file. `ripplecast train` writes one.",
            path=str(path),
        )
    return from_json(path.read_bytes() if path.stat().st_size <= _LARGEST_FILE else b"", source=str(path))


def from_json(text: str | bytes, source: str = "The text", kind: type[Trained] = Trained) -> Trained:
    """The model in the text of a model file."""
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError
        version, body = document["version"], document["model"]
        if version <= VERSION and document["sha256"] == checksum(body):
            return _model(_from_version_1(body) if version == 1 else body, kind)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, pl.exceptions.PolarsError):
        raise RipplecastError(
            "not_a_model_file",
            "{source} is not a model file, or is damaged. Write a new one with `ripplecast train`.",
            source=source,
        ) from None
    if version > VERSION:
        raise RipplecastError(
            "newer_model_file",
            "{source} has model format {found}, and this Ripplecast reads up to {known}. "
            "Upgrade Ripplecast, or train the model again.",
            source=source,
            found=version,
            known=VERSION,
        )
    raise RipplecastError(
        "model_checksum",
        "{source} is damaged: it fails its checksum. Copy it again, or train a new one.",
        source=source,
    )


def _from_version_1(body: Body) -> Body:
    """Version 1 had a fitted base curve as its prior, one correction, nine stages and two size classes."""
    names = [str(name).replace("views:per_share", "views:ratio") for name in body["features"]]
    names = ["size:count" if name == "size:shares" else name for name in names]
    stage_ends = [10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY]
    first, second, *last = (np.array(layer).mT for layer in zip(*body["networks"], strict=True))
    networks = [first, second, *(layer[:, : 3 * len(stage_ends)] for layer in last)]
    correction = {
        "features": names,
        "networks": networks,
        "replaces": 0,
        "stages": len(stage_ends),
        "largest": 8,
    }
    level, slope = body["prior"]["growth"][:2]
    return body | {
        "ramp": 0,
        "measure": "shares",
        "curve": body["prior"] | {"stage_ends": stage_ends},
        "corrections": [body | correction],
        "context": body | {"columns": []},
        "upper_weights": [0.4] * len(SIZE_CLASSES),
        "calibration": np.array(body["calibration"])[_CLASSES_OF_1],
        "steepest": np.log(body["headroom"])[_CLASSES_OF_1, None] + level + slope * log_hours(USUAL_AGES),
        "usual_features": list(zip(names, body["usual_features"], strict=True)),
        "usual_counts": body["usual_shares"],
    }


def _model(body: Body, kind: type[Trained]) -> Trained:
    numbers, classes = body["curve"], len(SIZE_CLASSES)
    growth, spread, stage_ends = (
        tuple(_array(numbers[name], length).tolist())
        for name, length in (("growth", 5), ("spread", 4), ("stage_ends", -1))
    )
    decay, turn, sparsity = (float(numbers[name]) for name in ("decay", "turn", "sparsity"))
    curve = BaseCurve(growth, decay, turn, sparsity, spread, stage_ends)
    return kind(
        curve=curve,
        corrections=tuple(_correction(each, len(curve.stage_ends)) for each in body["corrections"]),
        context=body["context"] and _context(body["context"]),
        calibration=Calibration(
            _array(body["calibration"], classes, len(LEVELS)), _array(body["upper_weights"], classes)
        ),
        steepest=_array(body["steepest"], classes, len(USUAL_AGES)),
        usual_features={str(name): _array(row, len(USUAL_AGES)) for name, row in body["usual_features"]},
        usual_counts=_array(body["usual_counts"], -1)[: len(USUAL_AGES)],
        cascades=int(body["cascades"]),
        reach=float(body["reach"]),
        ramp=float(body["ramp"]),
        measure=str(body["measure"]),
        until=None if body["until"] is None else int(body["until"]),
        pattern=body["pattern"],
    )


def _correction(body: Body, stages: int) -> Correction:
    names = tuple(map(str, body["features"]))
    networks = Networks(*(_array(layer, *np.shape(layer)).astype(np.float32) for layer in body["networks"]))
    # Layers that do not fit together raise here, and not in a forecast.
    networks.layers(np.zeros((len(names) + 1, 1)))[-1].mean(axis=0).reshape(3 * stages)
    learned = range(stages + 1).index(body["stages"])
    scaling = Scaling(names, *(_array(body[name], len(names)) for name in SCALES))
    return Correction(
        scaling, networks, float(body["familiar"]), float(body["replaces"]), learned, float(body["largest"])
    )


def _context(body: Body) -> Context:
    return Context(
        body["activity"] and DailyCycle(_array(body["activity"], HOURS)),
        tuple(map(str, body["channels"])),
        tuple(map(str, body["categories"])),
        body["posters"] and _records(body["posters"], POSTER_VALUES),
        body["sharers"] and _records(body["sharers"], SHARER_VALUES),
        {str(name): None if values is None else tuple(map(str, values)) for name, values in body["columns"]},
    )


def _records(columns: dict[str, list], values: tuple[str, ...]) -> Records:
    schema = {"user": pl.String, "known": pl.Int64, **dict.fromkeys(values, pl.Float64)}
    return Records(pl.DataFrame({name: columns[name] for name in schema}, schema))


def _array(values: Any, *shape: int) -> Values:
    """Finite numbers in this shape."""
    array = np.array(values, np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError
    return array
