"""Add a correction to a model: fit its networks, and calibrate the result on the posts that each left out."""

from dataclasses import fields, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MINUTE
from ripplecast.cascades import Values
from ripplecast.models.ripple.base_curve import STAGE_ENDS
from ripplecast.models.ripple.blas import one_thread
from ripplecast.models.ripple.distribution import Columns, size_class, sum_rows
from ripplecast.models.ripple.features.extraction import Observation, log_hours
from ripplecast.models.ripple.model import USUAL_AGES, Trained, corrected
from ripplecast.models.ripple.network import MAIN_FEATURES, Correction, Matrix, Networks, Scaling
from ripplecast.models.ripple.training.calibration import calibrate
from ripplecast.models.ripple.training.descent import Hyperparameters, TrainingSet, draw, fit_networks
from ripplecast.models.ripple.training.examples import Examples

FOLDS = 4

_STAGE_MIDDLES = np.sqrt(STAGE_ENDS * np.r_[MINUTE, STAGE_ENDS[:-1]])
_PRIOR_POSTS = 200
"""With so many posts, a correction replaces half of the prior, whose biases it would have to undo."""
_FAMILIAR_POSTS = 5
"""A count is familiar to the networks if so many posts reached it."""
_SCALING_SAMPLE = 3_000
_HEADROOM, _AMPLE_EXAMPLES = 1.3, 200
"""The limit on growth lies this factor above the steepest forecasts, and takes so many examples to lower."""


@one_thread()
def with_correction(
    model: Trained,
    examples: Examples,
    seen: Observation,
    inputs: Columns,
    fold: NDArray[np.int64],
    settings: Hyperparameters,
    widening: float,
) -> Trained:
    """The model with one more correction, which reads the features in `inputs`.

    Member i leaves out the examples of fold i. The calibrated range is stretched by `widening`.
    """
    largest = np.sort(np.maximum.reduceat(seen.count, examples.cutoffs.offsets[:-1]))
    sample = draw(examples.importance, _SCALING_SAMPLE, np.random.default_rng(0))
    scaling = Scaling.of({name: values[sample] for name, values in inputs.items()}, len(largest))
    scaled = np.ascontiguousarray(scaling.inputs(inputs).T, np.float32)

    replaces = len(largest) / (len(largest) + _PRIOR_POSTS)
    base, before = model.curve.distribution(seen, examples.end), model.log_factors(seen)
    start = np.log(np.vstack([base.central + 1e-12, base.down, base.up])) + (1 - replaces) * before
    training_set = TrainingSet(scaled, start.T, examples.further, examples.weight, examples.exact * 1.0)
    chances = [examples.importance * (fold != member) for member in range(settings.members)]
    # The main features are measured exactly, and small differences in them matter.
    noisy = np.array([*(name not in MAIN_FEATURES for name in scaling.names), False])
    networks = fit_networks(training_set, chances, noisy, settings)
    stages = max(int(np.searchsorted(_STAGE_MIDDLES, examples.end.max(), "right")), 1)
    correction = Correction(scaling, networks, float(largest[-_FAMILIAR_POSTS]), replaces, stages)

    rows = np.flatnonzero(fold < settings.members)
    outputs: Matrix = np.zeros(before.shape)
    for member in range(settings.members):
        alone = Networks(*(layer[member : member + 1] for layer in networks))
        outputs[:, fold == member] = alone.layers(scaled[fold == member].T)[-1][0]
    after = correction.add(before, outputs, seen.count)
    held_out = Examples(*(getattr(examples, field.name)[rows] for field in fields(examples)))
    whole_life = corrected(model.curve.distribution(seen, STAGE_ENDS[-1]), after)
    return replace(
        model,
        corrections=(*model.corrections, correction),
        calibration=calibrate(corrected(base, after)[rows], seen.count[rows], held_out, widening),
        steepest=_steepest(model, seen.age[rows], seen.count[rows], sum_rows(whole_life.central)[rows]),
        usual_features=_usual_features({name: inputs[name] for name in scaling.names}, seen.age),
        cascades=len(largest),
        reach=float(examples.end.max()),
    )


def _nearest_age(age: Values) -> NDArray[np.int64]:
    grid = log_hours(USUAL_AGES)
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, log_hours(age))


def _steepest(model: Trained, age: Values, observed: Values, further: Values) -> Values:
    """A limit on growth, just above nearly every forecast for an example of that age or older.

    Beyond it the networks would be guessing, and rankings prune by it. With few examples of a size and age,
    the earlier model's limit is kept as the least, since they have not shown how steep such a post can be.
    """
    growth = np.log(_HEADROOM * further / ((observed + 1) * model.time_left(age, STAGE_ENDS[-1])))
    steepest, column = model.steepest.copy(), np.minimum(_nearest_age(age) + 1, len(USUAL_AGES) - 1)
    table = pl.DataFrame({"row": size_class(observed), "column": column, "growth": growth})
    limits = table.group_by("row", "column").agg(pl.len(), pl.col("growth").quantile(0.998, "higher"))
    for row, column, count, limit in limits.rows():
        steepest[row, column] = limit if count >= _AMPLE_EXAMPLES else max(limit, steepest[row, column])
    return np.maximum.accumulate(steepest[:, ::-1], axis=1)[:, ::-1].round(4)


def _usual_features(features: Columns, age: Values) -> Columns:
    """Each feature's mean among the examples near each of USUAL_AGES."""
    near, grid, usual = _nearest_age(age), np.arange(len(USUAL_AGES)), {}
    for name, values in features.items():
        known = ~np.isnan(values)
        counts, sums = np.bincount(near, known), np.bincount(near, np.where(known, values, 0))
        filled = np.flatnonzero(counts)
        usual[name] = np.interp(grid, filled, sums[filled] / counts[filled]).round(6)
    return usual
