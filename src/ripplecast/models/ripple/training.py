"""Train ripple on a log: fit an ensemble, find how far to shrink it, and calibrate its range."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import MINUTE, WEEK
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import task
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.read import read
from ripplecast.models.patterns import PATTERNS, patterns
from ripplecast.models.ripple.descent import LARGEST_CORRECTION, TrainingSet, fit_network
from ripplecast.models.ripple.distribution import (
    LEVELS,
    LONG_LOOK,
    SMALL,
    STAGE_ENDS,
    Calibration,
    Columns,
    GrowthDistribution,
    Values,
    in_batches,
    logit,
    outcome_scores,
    settled,
)
from ripplecast.models.ripple.examples import (
    SHORTEST_STEP,
    choose_examples,
    describe_platform,
    hash_uniform,
    known_ages,
    usual_shares,
)
from ripplecast.models.ripple.features import Context, observe
from ripplecast.models.ripple.history import gather_records
from ripplecast.models.ripple.model import USUAL_AGES, Scaling, Trained, corrected, familiarity, pace_in
from ripplecast.models.ripple.network import OUTPUTS, STAGES, Matrix, Network
from ripplecast.models.ripple.prior import PRIOR, log_hours

FEWEST_CASCADES = 12

_MEMBERS, _SEVERAL = 4, 5
_STAGE_MIDDLES = np.sqrt(STAGE_ENDS * np.r_[MINUTE, STAGE_ENDS[:-1]])
_STAGE_WEIGHTS = np.where(STAGE_ENDS == WEEK, 3.0, np.where(STAGE_ENDS > WEEK, 0.5, 1.0))
_SMALL_WEIGHT = 0.3
_TOLERANCE, _LEAST_TOLERANCE = 0.6, 0.014
_SHRINKAGES = np.arange(9) / 8
_PRIOR_CASCADES = 10
_WIDENING = 0.4
_FARTHEST = 3.5
"""No percentile gets a wider score, or one freak post among a few would blow up every range."""


def train(
    log: Cascades | Any,
    *,
    now: Now = None,
    among: NDArray[np.integer] | Sequence[int] | None = None,
    pattern: str | None = None,
) -> Trained:
    """Learn how this log's posts grow, from what had happened by `now`. One model serves every horizon.

    `among` gives the positions of the posts to learn from. `pattern` keeps the cut-offs at which a post had
    so far been an "immediate outbreak", a "rise and recession" or "wave-like".
    """
    if pattern is not None and pattern not in PATTERNS:
        raise RipplecastError(
            "bad_pattern",
            '"{pattern}" is not a pattern. Choose from {patterns}.',
            pattern=pattern,
            patterns=PATTERNS,
        )
    log = read(log)
    cascades = np.arange(len(log)) if among is None else np.unique(np.arange(len(log))[among])
    model = learn(log, cascades, complete_until(log, now), pattern)
    if model is None:
        raise RipplecastError(
            "too_few_to_train",
            "Training needs {needed} posts that are {age:duration} old or more, with any pattern asked "
            "for, and this log has fewer. Give a longer log or a later {@now}, or use {@model:prior}.",
            needed=FEWEST_CASCADES,
            age=STAGE_ENDS[0],
        )
    return replace(model, until=None if model.until is None else min(model.until, log.end))


def learn(log: Cascades, cascades: NDArray[np.int64], now: int, pattern: str | None = None) -> Trained | None:
    """A model from these cascades as they stood at `now`, or None if they are too few to learn from."""
    shares = log.counted()
    cascades = cascades[known_ages(log, cascades, now) >= STAGE_ENDS[0]]
    cutoffs = choose_examples(shares, cascades, now)
    if pattern is not None:
        cutoffs = cutoffs[patterns(shares, cutoffs).eq_missing(pattern).to_numpy()]
    known = np.sort(known_ages(log, np.unique(cutoffs.cascade), now))
    if len(known) < FEWEST_CASCADES:
        return None
    stages = int(np.searchsorted(_STAGE_MIDDLES, known[-FEWEST_CASCADES], "right"))
    reach = min(STAGE_ENDS[stages - 1], known[-FEWEST_CASCADES])
    cutoffs = cutoffs[cutoffs.age * SHORTEST_STEP < reach]
    used, turn = np.unique(cutoffs.cascade, return_inverse=True)
    if len(used) < FEWEST_CASCADES:
        return None

    with task(f"Learning from {len(cascades):,} posts", _MEMBERS + 1) as advance:
        context = Context(*describe_platform(shares, used, now), *gather_records(shares, cascades, now))
        features = _measure(log, cutoffs, context)
        observed = shares.counts.by(cutoffs).astype(np.float64)
        ends = np.minimum(known_ages(log, cutoffs.cascade, now), reach)
        distribution = PRIOR.distribution(cutoffs.age, observed, pace_in(features), ends)
        scaling = Scaling.of(features)
        examples = _training_set(shares, cutoffs, ends, observed, distribution, scaling.inputs(features))
        fold = (np.argsort(np.argsort(hash_uniform(log, used, seed=4))) % _MEMBERS)[turn]
        held_out = np.empty((len(cutoffs), OUTPUTS), np.float32)
        advance(1)

        def fit_member(member: int) -> Network:
            network = fit_network(examples, np.flatnonzero(fold != member), np.random.default_rng(member))
            held_out[fold == member] = network.apply(examples.inputs[fold == member])
            advance(1)
            return network

        networks = map_threads(fit_member, range(_MEMBERS))

    familiar = float(np.sort(observed[cutoffs.offsets[1:] - 1])[-_SEVERAL])
    held_out *= familiarity(observed, familiar)
    shrinkage = _shrinkage(examples, held_out, turn)
    scales = np.zeros(OUTPUTS, np.float32)
    scales[:STAGES] = shrinkage
    for head in 1, 2:
        scales[head * STAGES :][:stages] = len(used) / (len(used) + 3 * _PRIOR_CASCADES)
    whole_life = PRIOR.distribution(cutoffs.age, observed, pace_in(features), STAGE_ENDS[-1])
    usual = usual_shares(shares, cascades, now, USUAL_AGES[: max(np.searchsorted(USUAL_AGES, reach), 1)])
    return Trained(
        prior=PRIOR,
        context=context,
        scaling=scaling,
        networks=tuple(n._replace(last=n.last * scales, straight=n.straight * scales) for n in networks),
        calibration=_calibrate(examples, corrected(distribution, held_out * scales), cutoffs, ends),
        headroom=_headroom(cutoffs.age, observed, corrected(whole_life, held_out * scales)),
        usual_features=_usual_features(features, scaling),
        usual_shares=usual[~np.isnan(usual)],
        cascades=len(used),
        reach=float(reach),
        familiar=familiar,
        shrinkage=shrinkage,
        until=now if log.dated else None,
        pattern=pattern,
    )


def _measure(log: Cascades, cutoffs: Cutoffs, context: Context) -> Columns:
    return in_batches(log.counted(), cutoffs, lambda rows: observe(log, cutoffs[rows], context).features)


def _training_set(
    shares: Cascades,
    cutoffs: Cutoffs,
    ends: Values,
    observed: Values,
    distribution: GrowthDistribution,
    inputs: Matrix,
) -> TrainingSet:
    horizons = np.minimum(STAGE_ENDS, ends[:, None])
    sizes = shares.counts.by(Cutoffs(np.repeat(cutoffs.cascade, STAGES), horizons.ravel())).reshape(
        -1, STAGES
    )
    further = np.maximum(sizes - observed[:, None], 0)
    covered = (horizons > SHORTEST_STEP * cutoffs.age[:, None]) & (distribution.expected.T > 0)
    small = observed < SMALL
    weight = covered * _STAGE_WEIGHTS * np.where(small, _SMALL_WEIGHT, 1)[:, None]

    # How far apart cascades of one age and size class end up sets the scale on which errors matter.
    growth, tolerance = np.log1p(further / (observed[:, None] + 1)), np.ones_like(further)
    group = 2 * np.floor(log_hours(cutoffs.age) / 0.7) + small
    for rows in (np.flatnonzero(group == value) for value in np.unique(group)):
        for stage in range(STAGES):
            if len(values := growth[rows[covered[rows, stage]], stage]):
                tolerance[rows, stage] = _TOLERANCE * np.median(np.abs(values - np.median(values)))
    tolerance = np.maximum(tolerance, np.maximum(0.3 / (observed[:, None] + 1), _LEAST_TOLERANCE))

    columns = (
        observed,
        distribution.down[0],
        distribution.up[0],
        distribution.expected.T,
        further,
        weight,
        tolerance,
    )
    return TrainingSet(inputs, *(np.ascontiguousarray(column, np.float32) for column in columns))


def _shrinkage(examples: TrainingSet, held_out: Matrix, cascade: NDArray[np.int64]) -> float:
    """The part of the correction that does best on held-out cascades, after a standard error's discount."""
    size, final = examples.observed[:, None] + 1, examples.observed[:, None] + 1 + examples.further
    losses = []
    for shrinkage in _SHRINKAGES.astype(np.float32):
        further = (
            examples.expected * np.exp(np.minimum(shrinkage * held_out[:, :STAGES], LARGEST_CORRECTION))
        ).cumsum(axis=1)
        loss = np.log1p(np.abs(np.log((size + settled(further)) / final)) / examples.tolerance)
        losses.append(np.bincount(cascade, (loss * examples.weight).sum(axis=1)))
    gains = losses[0] - np.array(losses)
    assured = gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1] - 1)
    return float(_SHRINKAGES[assured.argmax()])


def _calibrate(
    examples: TrainingSet, distribution: GrowthDistribution, cutoffs: Cutoffs, ends: Values
) -> Calibration:
    """The percentiles of the held-out outcomes' scores, each example at one horizon that the log covers."""
    rng = np.random.default_rng(0)
    far = np.minimum(STAGE_ENDS, ends[:, None]) >= LONG_LOOK * cutoffs.age[:, None]
    weights = (examples.weight * far).cumsum(axis=1)
    stage = (weights <= rng.random((len(weights), 1)) * weights[:, -1:]).sum(axis=1).clip(max=STAGES - 1)
    distribution = replace(
        distribution, expected=distribution.expected * (np.arange(STAGES)[:, None] <= stage)
    )
    scores = outcome_scores(
        distribution, examples.further[np.arange(len(stage)), stage].astype(np.float64), rng
    )
    rows = []
    for small, built_in in zip((True, False), PRIOR.calibration.scores, strict=True):
        chosen = ((examples.observed < SMALL) == small) & (weights[:, -1] > 0)
        count = len(np.unique(cutoffs.cascade[chosen]))
        # Percentiles of few cascades lie too close together, so they are taken further out.
        levels = 1 / (1 + np.exp(-logit(LEVELS) * (1 + _WIDENING / np.sqrt(count + 1))))
        measured = np.quantile(scores[chosen], levels).clip(-_FARTHEST, _FARTHEST) if count else built_in
        rows.append((count * measured + _PRIOR_CASCADES * built_in) / (count + _PRIOR_CASCADES))
    return Calibration(np.array(rows))


def _headroom(age: Values, observed: Values, distribution: GrowthDistribution) -> Values:
    """Twice the steepest growth forecast for an example: beyond that, the networks would be guessing."""
    growth = distribution.further(0) / ((observed + 1) * PRIOR.steepest(age))
    return 2 * np.array([growth[rows].max(initial=1) for rows in (observed < SMALL, observed >= SMALL)])


def _usual_features(features: Columns, scaling: Scaling) -> Values:
    """Each feature's mean among the examples near each of USUAL_AGES."""
    grid = log_hours(USUAL_AGES)
    near = np.searchsorted((grid[1:] + grid[:-1]) / 2, features["age:age"])
    usual = np.empty((len(scaling.names), len(grid)))
    for row, name in zip(usual, scaling.names, strict=True):
        known = ~np.isnan(features[name])
        counts, sums = np.bincount(near[known]), np.bincount(near[known], features[name][known])
        filled = np.flatnonzero(counts)
        row[:] = np.interp(grid, grid[filled], sums[filled] / counts[filled])
    return usual
