"""Measure what a distribution's scores mean, on examples that its networks did not learn from."""

from dataclasses import replace

import numpy as np

from ripplecast.cascades import Values
from ripplecast.models.ripple.distribution import (
    HALF,
    LEVELS,
    SIZE_CLASSES,
    TAIL_WEIGHT,
    Calibration,
    GrowthDistribution,
    expit,
    logit,
    size_class,
)
from ripplecast.models.ripple.training.examples import Examples

_MEDIAN_SHIFTS = (0.015, 0.015, 0.03)
"""For each size class, the quantile that is reported as the median lies this far below one half.

A percentage error costs more above the outcome than below it, so this lowers the typical one by about 3 %.
"""

_ODDS_PER_SCORE = logit(0.9)
_NOMINAL = logit(LEVELS) / _ODDS_PER_SCORE
_PRIOR_POSTS = 10
"""Measured values are shrunk towards the nominal ones, which count as so many posts."""
_SMALL_SAMPLE = 0.4
_FARTHEST = 3.5
"""No percentile gets a wider score, or one outlier among a few would blow up every range."""


def calibrate(
    distribution: GrowthDistribution, observed: Values, examples: Examples, widening: float
) -> Calibration:
    """The percentiles of the outcomes' scores, and the weights that make the means add up."""
    rng, rows = np.random.default_rng(0), np.arange(len(observed))
    weights = examples.weight.cumsum(axis=1)
    stage = (weights < rng.random((len(rows), 1)) * weights[:, -1:]).sum(axis=1)
    reached = np.arange(len(distribution.central))[:, None] <= stage
    distribution = replace(distribution, central=distribution.central * reached)
    further, exact = examples.further[rows, stage], examples.exact[rows, stage]
    scores = _outcome_scores(distribution, further, exact, rng)

    classes = [size_class(observed) == each for each in range(len(SIZE_CLASSES))]
    post, importance = examples.cutoffs.cascade, examples.importance
    measured = np.array(
        [
            _percentiles(scores[c], importance[c], len(np.unique(post[c])), shift)
            for c, shift in zip(classes, _MEDIAN_SHIFTS, strict=True)
        ]
    )
    median = measured[:, LEVELS == 0.5]
    calibration = Calibration(median + widening * (measured - median), np.full(len(classes), TAIL_WEIGHT))
    base, upside = calibration.mean_terms(distribution, observed)
    missing, upside = (importance * exact * values for values in (further - base, upside))
    return replace(
        calibration, upper_weights=np.array([_ratio(missing[c], upside[c], post[c]) for c in classes])
    )


def _outcome_scores(
    distribution: GrowthDistribution, further: Values, exact: np.ndarray, rng: np.random.Generator
) -> Values:
    """A whole or censored count stands for a range of scores, so one is drawn (Dunn and Smyth 1996)."""
    least, most = (
        expit(_ODDS_PER_SCORE * distribution.score(np.maximum(further + half, HALF)))
        for half in (-HALF, HALF)
    )
    least, most = np.where(further > 0, least, 0), np.where(exact, most, 1)
    return logit((least + rng.random(len(further)) * (most - least)).clip(1e-9, 1 - 1e-9)) / _ODDS_PER_SCORE


def _percentiles(scores: Values, weights: Values, posts: int, shift: float) -> Values:
    if not posts:
        return _NOMINAL
    # Percentiles of few posts lie too close together, so they are taken further out.
    levels = expit(logit(LEVELS) * (1 + _SMALL_SAMPLE / np.sqrt(posts + 1)))
    levels -= shift * (4 * LEVELS * (1 - LEVELS)) ** 2
    measured = np.quantile(scores, levels, weights=weights, method="inverted_cdf").clip(-_FARTHEST, _FARTHEST)
    return (posts * measured + _PRIOR_POSTS * _NOMINAL) / (posts + _PRIOR_POSTS)


def _ratio(missing: Values, upside: Values, post: np.ndarray) -> float:
    """The ratio of the sums, shrunk towards Swanson's weight where a few large posts make them up."""
    if not upside.sum() > 0:
        return TAIL_WEIGHT
    by_post = np.bincount(np.unique(post, return_inverse=True)[1], upside)
    posts = by_post.sum() ** 2 / (by_post**2).sum()
    measured = np.clip(missing.sum() / upside.sum(), 0.1, 1.5)
    return float((posts * measured + _PRIOR_POSTS * TAIL_WEIGHT) / (posts + _PRIOR_POSTS))
