"""The information and prediction views: a post's details, volume and forecasts at each timeframe's end."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR
from ripplecast.cascades import VIEW, Cascades, Cutoffs
from ripplecast.evaluation.scores import ape
from ripplecast.explain.timeline import try_mean_degree
from ripplecast.explain.whatif import without_shares
from ripplecast.forecasting import predict
from ripplecast.models.base import Model
from ripplecast.models.patterns import patterns
from ripplecast.models.seismic.model import PAPER_MODELS, Seismic, forecast_paper
from ripplecast.server.post.analysis import PostAnalysis

_PRESET_FACTORS = (1 / 14, 1 / 3, 3.5, 14)
_SHARES_PER_BIN, _MOST_BINS_IN_FRAME = 12, 5


def overview(study: PostAnalysis) -> dict[str, Any]:
    """All that needs no learned model. JSON has no infinity, so supercritical forecasts are flagged."""
    post, shares, parameters, timeline = study.post, study.shares, study.parameters, study.timeline
    initial = parameters.initial_degree or parameters.mean_degree
    degrees = np.full(len(shares.age), np.nan) if shares.degree is None else shares.degree
    return {
        "post": post.posts.row(0, named=True),
        "posted": post.as_times(post.start)[0] if post.dated else None,
        "horizon": study.question.horizon,
        "level": study.question.level,
        "assumed_degree": parameters.mean_degree,
        "day_size": study.sizes[0],
        "final_size": study.sizes[1],
        "views": len(post.age) - len(shares.age),
        "poster_degree": degrees[0],
        "unknown_degrees": np.count_nonzero(np.isnan(degrees[1:])),
        "pattern": patterns(post, Cutoffs.grid([0], study.ends[-1:]))[0],
        "frames": timeline.with_columns(
            seismic_supercritical=pl.col("seismic").is_infinite(),
            speed_supercritical=pl.col("speed_forecast").is_infinite(),
        ),
        "volume": _volume(study),
        "standard": {
            "initial": None if initial == "auto" else initial,
            "frames": timeline.select(
                "mean_degree", forecast="weseer", ape1="weseer_ape1", ape2="weseer_ape2"
            ),
        },
        "presets": [
            tried(study, float(f"{parameters.mean_degree * factor:.1g}")) for factor in _PRESET_FACTORS
        ],
    }


def tried(study: PostAnalysis, initial: float) -> dict[str, Any]:
    frames = try_mean_degree(study.timeline, study.sizes, initial, study.parameters)
    return {"initial": initial, "frames": frames.drop("age")}


def model_course(model: Model, log: Cascades, study: PostAnalysis) -> pl.DataFrame:
    """A model's forecast, range, reasons and APE at each timeframe's end. It may learn from all of `log`."""
    cutoffs = Cutoffs.grid([log.index(study.post.ids[0])], study.ends)
    table = predict(model, log, cutoffs, replace(study.question, reasons=True))
    return table.with_columns(ape2=ape(pl.col("forecast"), pl.lit(study.sizes[1], pl.Int64)))


def left_out(
    study: PostAnalysis, frame: int, shares: NDArray[np.int64], initial: float | None, more: dict[str, Model]
) -> dict[str, Any]:
    """The papers' models and `more` at a timeframe's end, with and without these of `study.shares`."""
    parameters = study.parameters if initial is None else replace(study.parameters, initial_degree=initial)
    cutoffs = Cutoffs.grid([0], study.ends[frame : frame + 1])
    models = more | {name: Seismic(name, parameters) for name in PAPER_MODELS}

    def state(post: Cascades) -> dict[str, Any]:
        terms = forecast_paper("speed", post, cutoffs, parameters, study.question.horizon)
        forecasts = {name: predict(model, post, cutoffs, study.question) for name, model in models.items()}
        return {
            **terms.select("observed", "adjusted_infectiousness", "safe_mean_degree").row(0, named=True),
            "forecasts": {
                name: table.select("forecast", "supercritical").row(0, named=True)
                for name, table in forecasts.items()
            },
        }

    events = np.flatnonzero(study.post.action != VIEW)[shares]
    return {
        "shares": len(shares),
        "with": state(study.post),
        "without": state(without_shares(study.post, events)),
    }


def _volume(study: PostAnalysis) -> pl.DataFrame:
    """Shares per hour and in all, with the first day's timeframes cut as finely as there are shares for."""
    early = study.timeline.filter(pl.col("start") < DAY)
    parts = int(np.clip(early["observed"][-1] // (len(early) * _SHARES_PER_BIN), 1, _MOST_BINS_IN_FRAME))
    inner = np.linspace(early["start"].to_numpy(), early["age"].to_numpy(), parts + 1)[1:]
    ends = np.unique(np.append(inner, study.ends))
    total = study.shares.counts.by(Cutoffs.grid([0], ends))
    length = np.diff(ends, prepend=0)
    rate = np.diff(total, prepend=0) * HOUR / np.where(length > 0, length, np.inf)
    return pl.DataFrame({"start": ends - length, "age": ends, "per_hour": rate, "total": total})
