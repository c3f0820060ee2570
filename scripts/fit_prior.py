"""Refit the built-in prior, and print it for forecasting/ripple/prior.py.

    python scripts/fit_prior.py LOG [LOG ...]

Each log must be complete, and counts alike. They teach how cascades with 10 shares or more grow. Public sets
hold only posts that grew large, so a simulated stream, whose posts are mostly tiny, stands in below that.
"""

import argparse
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.optimize import least_squares, minimize

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast.cascades import Cutoffs
from ripplecast.models.ripple.distribution import (
    LEVELS,
    LONG_LOOK,
    SMALL,
    STAGE_ENDS,
    GrowthDistribution,
    Values,
    outcome_scores,
)
from ripplecast.models.ripple.prior import PACE_FRACTIONS, PRIOR, Prior, pace_of

_AGES = np.geomspace(MINUTE, 4 * DAY, 40)
_HORIZONS = np.r_[STAGE_ENDS[2:-1], STAGE_ENDS[-2], STAGE_ENDS[-2]]
_EXAMPLES = 10_000


@dataclass(frozen=True)
class Examples:
    age: Values
    horizon: Values
    observed: Values
    further: Values
    pace: Values

    def outlook(self, prior: Prior) -> GrowthDistribution:
        return prior.outlook(self.age, self.observed, self.pace, self.horizon)


def draw_examples(log: rc.Cascades, small: bool, rng: np.random.Generator) -> Examples:
    shares = log.counted()
    cutoffs = Cutoffs.grid(np.arange(len(log)), _AGES)
    horizon = rng.choice(_HORIZONS, len(cutoffs))
    rows = np.flatnonzero(((shares.counts.by(cutoffs) < SMALL) == small) & (horizon > 1.5 * cutoffs.age))
    rows = np.sort(rng.choice(rows, _EXAMPLES))
    cutoffs, horizon = cutoffs[rows], horizon[rows]
    counts = shares.counts.curve(cutoffs, PACE_FRACTIONS)
    further = shares.counts.by(Cutoffs(cutoffs.cascade, horizon)) - counts[-1]
    return Examples(cutoffs.age, horizon, 1.0 * counts[-1], 1.0 * further, pace_of(counts))


def fit_prior(logs: Sequence[rc.Cascades]) -> Prior:
    rng = np.random.default_rng(0)
    stream = rc.simulate_stream(4_000, days=60, rng=0, views=False, profiles=False, reach=0.1)
    stream = stream.take(np.flatnonzero(stream.ages_at(stream.end) >= _HORIZONS[-1]))
    tiny, parts = draw_examples(stream, True, rng), [draw_examples(log, False, rng) for log in logs]
    examples = _joined(tiny, *parts)
    prior = _fit_spread(_fit_growth(examples), examples)

    def scores(part: Examples, growth: Prior) -> Values:
        outlook = part.outlook(replace(growth, spread=prior.spread))
        return outcome_scores(outlook, part.further, rng)[part.horizon >= LONG_LOOK * part.age]

    # The prior meets platforms that it has never seen, so each log is scored by a fit to the others.
    others = [[other for other in parts if other is not part] or parts for part in parts]
    unseen = [
        scores(part, _fit_growth(_joined(tiny, *rest))) for part, rest in zip(parts, others, strict=True)
    ]
    groups = scores(tiny, prior), np.concatenate(unseen)
    return replace(prior, scores=tuple(_rounded(np.quantile(group, LEVELS)) for group in groups))


def _joined(*parts: Examples) -> Examples:
    return Examples(*(np.concatenate(columns, axis=-1) for columns in zip(*map(astuple, parts), strict=True)))


def _fit_growth(examples: Examples) -> Prior:
    """Lowest relative error, under a robust loss, on a scale that narrows with age as the errors do."""
    final = examples.observed + 1 + examples.further
    ahead = np.log((examples.horizon + 1_000) / (examples.age + 1_000))
    scale = 0.15 * np.sqrt(ahead) * (1 + examples.age / HOUR) ** -0.4 + 0.3 / (examples.observed + 1)

    def prior_of(values: Sequence[float]) -> Prior:
        return replace(PRIOR, growth=tuple(values[:5]), decay=values[5], turn=values[6], sparsity=values[7])

    def errors(values: Values) -> Values:
        forecast = examples.observed + 1 + examples.outlook(prior_of(values.tolist())).further(0)
        return (forecast / final - 1) / scale

    bounds = [-np.inf] * 5 + [0.1, 0.1, 0.01], np.inf
    fit = least_squares(errors, [1, 0, 0.3, 0.3, 0.3, 1, 10, 1], bounds=bounds, loss="cauchy", x_scale="jac")
    return prior_of(_rounded(fit.x))


def _fit_spread(prior: Prior, examples: Examples) -> Prior:
    """Lowest pinball loss of the 10th and 90th percentile, on the log of the further shares."""

    def loss(values: Values) -> float:
        outlook = examples.outlook(replace(prior, spread=tuple(values)))
        low, high = (np.log((examples.further + 0.5) / (outlook.further(score) + 0.5)) for score in (-1, 1))
        return float(np.mean(low * (0.1 - (low < 0)) + high * (0.9 - (high < 0))))

    return replace(prior, spread=_rounded(minimize(loss, np.zeros(4), tol=1e-3).x))


def _rounded(values: Values) -> tuple[float, ...]:
    return tuple(values.round(3).tolist())


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("logs", nargs="+", metavar="LOG")
    print(f"PRIOR = {fit_prior([rc.read(path) for path in options.parse_args().logs])!r}")
