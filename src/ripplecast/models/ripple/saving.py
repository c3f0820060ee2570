"""Write the model file: versioned JSON that holds numbers and names, and no code."""

import hashlib
import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ripplecast.models.ripple.features.extraction import Context
from ripplecast.models.ripple.network import Correction

if TYPE_CHECKING:
    from ripplecast.models.ripple.model import Trained

FORMAT, VERSION = "ripplecast model", 2
SCALES = ("centre", "scale", "least", "most")

Body = dict[str, Any]


def to_json(model: "Trained") -> str:
    body = {
        **{
            name: getattr(model, name)
            for name in ("cascades", "reach", "ramp", "measure", "until", "pattern")
        },
        "curve": asdict(model.curve),
        "corrections": [_correction_body(correction) for correction in model.corrections],
        "context": model.context and _context_body(model.context),
        "calibration": model.calibration.scores.tolist(),
        "upper_weights": model.calibration.upper_weights.tolist(),
        "steepest": model.steepest.tolist(),
        "usual_features": [[name, values.tolist()] for name, values in model.usual_features.items()],
        "usual_counts": model.usual_counts.tolist(),
    }
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(body), "model": body}
    return json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n"


def checksum(body: Any) -> str:
    """A hash of the content rather than the bytes, so that new line ends or indentation do no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _correction_body(correction: Correction) -> Body:
    return {
        "features": correction.scaling.names,
        **{name: getattr(correction.scaling, name).tolist() for name in SCALES},
        # The shortest decimals that give back each 32-bit weight.
        "networks": [layer.astype(str).astype(float).tolist() for layer in correction.networks],
        **{name: getattr(correction, name) for name in ("familiar", "replaces", "stages", "largest")},
    }


def _context_body(context: Context) -> Body:
    return {
        "activity": context.daily_cycle and context.daily_cycle.activity.tolist(),
        "channels": context.channels,
        "categories": context.categories,
        "posters": context.posters and context.posters.table.to_dict(as_series=False),
        "sharers": context.sharers and context.sharers.table.to_dict(as_series=False),
        "columns": list(context.columns.items()),
    }
