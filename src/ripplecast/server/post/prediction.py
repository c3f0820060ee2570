"""The information and prediction views: a post's details, its counts, and the papers' models."""

from typing import Any

import numpy as np
import polars as pl

from ripplecast.cascades import Cutoffs
from ripplecast.explain.analysis import PostAnalysis
from ripplecast.explain.timeline import mean_error, try_mean_degree
from ripplecast.models.patterns import patterns
from ripplecast.server.post.schema import PostDetails

_PRESET_FACTORS = (1 / 14, 1 / 3, 3.5, 14)


def overview(analysis: PostAnalysis, linked: bool, present: float) -> dict[str, Any]:
    """All that needs no trained model. The pattern and the other measures are those at the age `present`."""
    frames, post, counts = analysis.frames(), analysis.post, analysis.whole.counts
    cutoff, details = Cutoffs.grid([0], [present]), post.posts.row(0, named=True)
    others = {
        name: post.with_measure(name).counts.by(cutoff)[0] for name in post.measures if name != post.measure
    }
    return {
        "post": {name: details[name] for name in PostDetails.model_fields if name in details},
        "posted": post.as_times(post.start)[0] if post.dated else None,
        "poster_degree": None if post.degree is None else post.degree[0],
        "level": analysis.question.level,
        "present": present,
        "reached": analysis.reached,
        "day_size": analysis.sizes[0],
        "final_size": analysis.sizes[1],
        "latest": counts.by(Cutoffs.grid([0], [analysis.age]))[0],
        "silence": analysis.silence,
        "cap": counts.cap,
        "other_measures": others,
        "pattern": patterns(post, cutoff)[0],
        "counts": analysis.counts(),
        "frames": frames,
        "volume": analysis.volume(),
        "events": _events(analysis) | {"linked": linked} if analysis.has_events else None,
    }


def _events(analysis: PostAnalysis) -> dict[str, Any]:
    """What needs single events. JSON has no infinity, so supercritical forecasts are flagged."""
    events, parameters, timeline = analysis.events, analysis.parameters, analysis.timeline
    initial = parameters.initial_degree or parameters.mean_degree
    degrees = np.full(len(events.age), np.nan) if events.degree is None else events.degree
    labels = [] if events.labels is None else events.labels[1:].get_columns()
    known = [column.name for column in labels if column.is_not_null().any()]
    standard = timeline.select(
        "age", "mean_degree", forecast="weseer", ape1="weseer_ape1", ape2="weseer_ape2"
    )
    return {
        "assumed_degree": parameters.mean_degree,
        "unknown_degrees": np.count_nonzero(np.isnan(degrees[1:])),
        "traits": known if np.isnan(degrees[1:]).all() else [*known, "degree"],
        "timeline": timeline.with_columns(
            seismic_supercritical=pl.col("seismic").is_infinite(),
            speed_supercritical=pl.col("speed_forecast").is_infinite(),
        ),
        "standard": _try_reply(None if initial == "auto" else initial, standard),
        "presets": [
            degree_try(analysis, float(f"{parameters.mean_degree * each:.1g}")) for each in _PRESET_FACTORS
        ],
    }


def degree_try(analysis: PostAnalysis, initial: float) -> dict[str, Any]:
    return _try_reply(
        initial, try_mean_degree(analysis.timeline, analysis.sizes, initial, analysis.parameters)
    )


def _try_reply(initial: float | None, table: pl.DataFrame) -> dict[str, Any]:
    return {"initial": initial, "mean_error": mean_error(table), "frames": table.drop("age")}
