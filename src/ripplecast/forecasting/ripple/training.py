"""Train ripple on a log: fit an ensemble, find how far to trust it, and calibrate its range."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Cascades
from ripplecast.clock import MINUTE, WEEK, spell
from ripplecast.errors import RipplecastError
from ripplecast.forecasting.moments import Moments, Now, complete_until, shares_by
from ripplecast.forecasting.patterns import PATTERNS, patterns
from ripplecast.forecasting.ripple.descent import LARGEST_CORRECTION, Lessons, fit_network
from ripplecast.forecasting.ripple.examples import (
    SHORTEST_STEP,
    choose_examples,
    describe_platform,
    known_ages,
    lots,
    usual_shares,
)
from ripplecast.forecasting.ripple.features import Context, Survey
from ripplecast.forecasting.ripple.history import gather_records
from ripplecast.forecasting.ripple.matrices import Matrix
from ripplecast.forecasting.ripple.model import USUAL_AGES, Scaling, Trained, corrected, familiarity, pace_in
from ripplecast.forecasting.ripple.network import OUTPUTS, STAGES, Network
from ripplecast.forecasting.ripple.outlook import (
    LEVELS,
    LONG_LOOK,
    SMALL,
    STAGE_ENDS,
    Calibration,
    Columns,
    Outlook,
    Values,
    in_batches,
    logit,
    outcome_scores,
    settled,
)
from ripplecast.forecasting.ripple.prior import PRIOR, log_hours
from ripplecast.io.read import read
from ripplecast.parallel import map_threads
from ripplecast.progress import task

FEWEST_CASCADES = 12

_MEMBERS, _SEVERAL = 4, 5
_STAGE_MIDDLES = np.sqrt(STAGE_ENDS * np.r_[MINUTE, STAGE_ENDS[:-1]])
_STAGE_WEIGHTS = np.where(STAGE_ENDS == WEEK, 3.0, np.where(STAGE_ENDS > WEEK, 0.5, 1.0))
_SMALL_WEIGHT = 0.3
_TOLERANCE, _LEAST_TOLERANCE = 0.6, 0.014
_TRUSTS = np.arange(9) / 8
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

    `among` gives the positions of the posts to learn from. `pattern` keeps the moments at which a post had
    so far been an "immediate outbreak", a "rise and recession" or "wave-like".
    """
    if pattern is not None and pattern not in PATTERNS:
        raise RipplecastError(f'"{pattern}" is not a pattern. Choose from {", ".join(PATTERNS)}.')
    log = read(log)
    cascades = np.arange(len(log)) if among is None else np.unique(np.arange(len(log))[among])
    model = learn(log, cascades, complete_until(log, now), pattern)
    if model is None:
        kind = f' with the pattern "{pattern}"' if pattern else ""
        raise RipplecastError(
            f"Training needs {FEWEST_CASCADES} posts{kind} that are {spell(STAGE_ENDS[0])} old or more, and "
            "this log has fewer. Give a longer log or a later --now, or use --model prior, which needs none."
        )
    return replace(model, until=None if model.until is None else min(model.until, log.end))


def learn(log: Cascades, cascades: NDArray[np.int64], now: int, pattern: str | None = None) -> Trained | None:
    """A model from these cascades as they stood at `now`, or None if they are too few to teach anything."""
    shares = log.without_views()
    cascades = cascades[known_ages(log, cascades, now) >= STAGE_ENDS[0]]
    moments = choose_examples(shares, cascades, now)
    if pattern is not None:
        moments = moments[patterns(shares, moments).eq_missing(pattern).to_numpy()]
    known = np.sort(known_ages(log, np.unique(moments.cascade), now))
    if len(known) < FEWEST_CASCADES:
        return None
    stages = int(np.searchsorted(_STAGE_MIDDLES, known[-FEWEST_CASCADES], "right"))
    reach = min(STAGE_ENDS[stages - 1], known[-FEWEST_CASCADES])
    moments = moments[moments.age * SHORTEST_STEP < reach]
    taught, turn = np.unique(moments.cascade, return_inverse=True)
    if len(taught) < FEWEST_CASCADES:
        return None

    with task(f"Learning from {len(cascades):,} posts", _MEMBERS + 1) as advance:
        context = Context(*describe_platform(shares, taught, now), *gather_records(shares, cascades, now))
        features = _measure(log, moments, context)
        observed = shares_by(shares, moments).astype(np.float64)
        ends = np.minimum(known_ages(log, moments.cascade, now), reach)
        outlook = PRIOR.outlook(moments.age, observed, pace_in(features), ends)
        scaling = Scaling.of(features)
        lessons = _lessons(shares, moments, ends, observed, outlook, scaling.inputs(features))
        fold = (np.argsort(np.argsort(lots(log, taught, seed=4))) % _MEMBERS)[turn]
        held_out = np.empty((len(moments), OUTPUTS), np.float32)
        advance(1)

        def fit_member(member: int) -> Network:
            network = fit_network(lessons, np.flatnonzero(fold != member), np.random.default_rng(member))
            held_out[fold == member] = network.apply(lessons.inputs[fold == member])
            advance(1)
            return network

        networks = map_threads(fit_member, range(_MEMBERS))

    familiar = float(np.sort(observed[moments.offsets[1:] - 1])[-_SEVERAL])
    held_out *= familiarity(observed, familiar)
    trust = _trust(lessons, held_out, turn)
    shrinkage = np.zeros(OUTPUTS, np.float32)
    shrinkage[:STAGES] = trust
    for head in 1, 2:
        shrinkage[head * STAGES :][:stages] = len(taught) / (len(taught) + 3 * _PRIOR_CASCADES)
    whole_life = PRIOR.outlook(moments.age, observed, pace_in(features), STAGE_ENDS[-1])
    usual = usual_shares(shares, cascades, now, USUAL_AGES[: max(np.searchsorted(USUAL_AGES, reach), 1)])
    return Trained(
        prior=PRIOR,
        context=context,
        scaling=scaling,
        networks=tuple(
            n._replace(last=n.last * shrinkage, straight=n.straight * shrinkage) for n in networks
        ),
        calibration=_calibrate(lessons, corrected(outlook, held_out * shrinkage), moments, ends),
        headroom=_headroom(moments.age, observed, corrected(whole_life, held_out * shrinkage)),
        usual_features=_usual_features(features, scaling),
        usual_shares=usual[~np.isnan(usual)],
        cascades=len(taught),
        reach=float(reach),
        familiar=familiar,
        trust=trust,
        until=now if log.dated else None,
        pattern=pattern,
    )


def _measure(log: Cascades, moments: Moments, context: Context) -> Columns:
    survey = Survey.of(log, moments, context)
    return in_batches(log.without_views(), moments, lambda rows: survey.measure(rows)[1])


def _lessons(
    shares: Cascades, moments: Moments, ends: Values, observed: Values, outlook: Outlook, inputs: Matrix
) -> Lessons:
    horizons = np.minimum(STAGE_ENDS, ends[:, None])
    sizes = shares_by(shares, Moments(np.repeat(moments.cascade, STAGES), horizons.ravel())).reshape(
        -1, STAGES
    )
    further = np.maximum(sizes - observed[:, None], 0)
    covered = (horizons > SHORTEST_STEP * moments.age[:, None]) & (outlook.expected.T > 0)
    small = observed < SMALL
    weight = covered * _STAGE_WEIGHTS * np.where(small, _SMALL_WEIGHT, 1)[:, None]

    # How far apart cascades of one age and size class end up sets the scale on which errors matter.
    growth, tolerance = np.log1p(further / (observed[:, None] + 1)), np.ones_like(further)
    group = 2 * np.floor(log_hours(moments.age) / 0.7) + small
    for rows in (np.flatnonzero(group == value) for value in np.unique(group)):
        for stage in range(STAGES):
            if len(values := growth[rows[covered[rows, stage]], stage]):
                tolerance[rows, stage] = _TOLERANCE * np.median(np.abs(values - np.median(values)))
    tolerance = np.maximum(tolerance, np.maximum(0.3 / (observed[:, None] + 1), _LEAST_TOLERANCE))

    columns = observed, outlook.down[0], outlook.up[0], outlook.expected.T, further, weight, tolerance
    return Lessons(inputs, *(np.ascontiguousarray(column, np.float32) for column in columns))


def _trust(lessons: Lessons, held_out: Matrix, cascade: NDArray[np.int64]) -> float:
    """The part of the correction that does best on held-out cascades, after a standard error's discount."""
    size, final = lessons.observed[:, None] + 1, lessons.observed[:, None] + 1 + lessons.further
    losses = []
    for trust in _TRUSTS.astype(np.float32):
        further = (
            lessons.expected * np.exp(np.minimum(trust * held_out[:, :STAGES], LARGEST_CORRECTION))
        ).cumsum(axis=1)
        loss = np.log1p(np.abs(np.log((size + settled(further)) / final)) / lessons.tolerance)
        losses.append(np.bincount(cascade, (loss * lessons.weight).sum(axis=1)))
    gains = losses[0] - np.array(losses)
    assured = gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1] - 1)
    return float(_TRUSTS[assured.argmax()])


def _calibrate(lessons: Lessons, outlook: Outlook, moments: Moments, ends: Values) -> Calibration:
    """The percentiles of the held-out outcomes' scores, each example at one horizon that the log covers."""
    rng = np.random.default_rng(0)
    far = np.minimum(STAGE_ENDS, ends[:, None]) >= LONG_LOOK * moments.age[:, None]
    weights = (lessons.weight * far).cumsum(axis=1)
    stage = (weights <= rng.random((len(weights), 1)) * weights[:, -1:]).sum(axis=1).clip(max=STAGES - 1)
    outlook = replace(outlook, expected=outlook.expected * (np.arange(STAGES)[:, None] <= stage))
    scores = outcome_scores(outlook, lessons.further[np.arange(len(stage)), stage].astype(np.float64), rng)
    rows = []
    for small, built_in in zip((True, False), PRIOR.calibration.scores, strict=True):
        chosen = ((lessons.observed < SMALL) == small) & (weights[:, -1] > 0)
        count = len(np.unique(moments.cascade[chosen]))
        # Percentiles of few cascades lie too close together, so they are taken further out.
        levels = 1 / (1 + np.exp(-logit(LEVELS) * (1 + _WIDENING / np.sqrt(count + 1))))
        measured = np.quantile(scores[chosen], levels).clip(-_FARTHEST, _FARTHEST) if count else built_in
        rows.append((count * measured + _PRIOR_CASCADES * built_in) / (count + _PRIOR_CASCADES))
    return Calibration(np.array(rows))


def _headroom(age: Values, observed: Values, outlook: Outlook) -> Values:
    """Twice the steepest growth forecast for an example: beyond that, the networks would be guessing."""
    growth = outlook.further(0) / ((observed + 1) * PRIOR.steepest(age))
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
