"""The information and prediction views: a post's details, volume and forecasts at each timeframe's end."""

from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY, HOUR
from ripplecast.cascades import Cutoffs
from ripplecast.explain.analysis import PostAnalysis
from ripplecast.explain.timeline import try_mean_degree
from ripplecast.models.patterns import patterns

_PRESET_FACTORS = (1 / 14, 1 / 3, 3.5, 14)
_SHARES_PER_BIN, _MOST_BINS_IN_FRAME = 12, 5


def overview(analysis: PostAnalysis) -> dict[str, Any]:
    """All that needs no learned model. JSON has no infinity, so supercritical forecasts are flagged."""
    post, shares, parameters, timeline = (
        analysis.post,
        analysis.shares,
        analysis.parameters,
        analysis.timeline,
    )
    initial = parameters.initial_degree or parameters.mean_degree
    degrees = np.full(len(shares.age), np.nan) if shares.degree is None else shares.degree
    return {
        "post": post.posts.row(0, named=True),
        "posted": post.as_times(post.start)[0] if post.dated else None,
        "horizon": analysis.question.horizon,
        "level": analysis.question.level,
        "assumed_degree": parameters.mean_degree,
        "day_size": analysis.sizes[0],
        "final_size": analysis.sizes[1],
        "views": len(post.age) - len(shares.age),
        "poster_degree": degrees[0],
        "unknown_degrees": np.count_nonzero(np.isnan(degrees[1:])),
        "pattern": patterns(post, Cutoffs.grid([0], analysis.ends[-1:]))[0],
        "frames": timeline.with_columns(
            seismic_supercritical=pl.col("seismic").is_infinite(),
            speed_supercritical=pl.col("speed_forecast").is_infinite(),
        ),
        "volume": _volume(analysis),
        "standard": {
            "initial": None if initial == "auto" else initial,
            "frames": timeline.select(
                "mean_degree", forecast="weseer", ape1="weseer_ape1", ape2="weseer_ape2"
            ),
        },
        "presets": [
            tried(analysis, float(f"{parameters.mean_degree * factor:.1g}")) for factor in _PRESET_FACTORS
        ],
    }


def tried(analysis: PostAnalysis, initial: float) -> dict[str, Any]:
    frames = try_mean_degree(analysis.timeline, analysis.sizes, initial, analysis.parameters)
    return {"initial": initial, "frames": frames.drop("age")}


def _volume(analysis: PostAnalysis) -> pl.DataFrame:
    """Shares per hour and in all, with the first day's timeframes cut as finely as there are shares for."""
    early = analysis.timeline.filter(pl.col("start") < DAY)
    parts = int(np.clip(early["observed"][-1] // (len(early) * _SHARES_PER_BIN), 1, _MOST_BINS_IN_FRAME))
    inner = np.linspace(early["start"].to_numpy(), early["age"].to_numpy(), parts + 1)[1:]
    ends = np.unique(np.append(inner, analysis.ends))
    total = analysis.shares.counts.by(Cutoffs.grid([0], ends))
    length = np.diff(ends, prepend=0)
    rate = np.diff(total, prepend=0) * HOUR / np.where(length > 0, length, np.inf)
    return pl.DataFrame({"start": ends - length, "age": ends, "per_hour": rate, "total": total})
