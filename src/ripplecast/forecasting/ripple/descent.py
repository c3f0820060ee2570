"""Fit one network by stochastic gradient descent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast.forecasting.ripple.network import (
    FIRST,
    OUTPUTS,
    SECOND,
    STAGES,
    Matrix,
    Network,
    clear,
    forward,
    multiply,
)
from ripplecast.parallel import kernel

BATCH = 128
LARGEST_CORRECTION = 8.0

_EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _WARM_UP = 16, 100, 2_000, 30
_RATE, _DECAY, _NOISE = 0.008, 0.4, 0.1
_CARRY = 0.5
_TAIL, _RANGE_WEIGHT, _ANCHOR = 0.1, 0.5, 0.1
_NEXT_TO_NONE = 0.1


class Lessons(NamedTuple):
    """A row per example. All but `inputs` and `observed` have a column per stage."""

    inputs: Matrix
    observed: NDArray[np.float32]
    expected: Matrix
    """The prior's shares in the part of the stage that the log covers."""
    down: Matrix
    up: Matrix
    further: Matrix
    """The shares that came from the moment to the end of that part."""
    weight: Matrix
    tolerance: Matrix
    """The relative error that is typical of such a forecast."""


def fit_network(lessons: Lessons, rows: NDArray[np.int64], rng: np.random.Generator) -> Network:
    """A network fitted to these rows with AdamW. It starts from no correction at all."""
    inputs = lessons.inputs.shape[1]
    weights, slopes, first_moments, second_moments = (
        Network(*(np.zeros(shape, np.float32) for shape in Network.shapes(inputs))) for _ in range(4)
    )
    for layer in weights.first, weights.second:
        layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
    steps = int(np.clip(_EPOCHS * len(rows) // BATCH, _FEWEST_STEPS, _MOST_STEPS))
    batches = rows[rng.integers(len(rows), size=(steps, BATCH))]
    noise = _NOISE * rng.standard_normal((1_021, inputs), np.float32) * lessons.inputs[:1_000].std(axis=0)
    progress = np.arange(steps) / steps
    rates = _RATE * np.minimum(np.arange(1, steps + 1) / _WARM_UP, 1) * (1 - progress)
    # The loss starts out lenient, so that a badly placed prior is not written off as all outliers.
    leniency = 1 + 3 * np.maximum(1 - 2 * progress, 0)
    _descend(
        lessons,
        batches,
        noise,
        (rates, leniency, _DECAY, (_RANGE_WEIGHT, _ANCHOR)),
        weights,
        slopes,
        (first_moments, second_moments),
        _work(inputs),
    )
    return weights._replace(last=_carried(weights.last), straight=_carried(weights.straight))


def _work(inputs: int) -> tuple[Matrix, ...]:
    widths = inputs, FIRST, SECOND, OUTPUTS
    shapes = [(BATCH, n) for n in (*widths, *widths[1:])] + [(n, BATCH) for n in widths[:3]]
    return tuple(np.empty(shape, np.float32) for shape in [*shapes, (SECOND, FIRST), (OUTPUTS, SECOND)])


def _carried(layer: Matrix) -> Matrix:
    """In training, a stage's output is its step from the stage before, so an unseen stage follows that one."""
    heads = layer[:, : 3 * STAGES].reshape(len(layer), 3, STAGES).copy()
    heads[:, :, 1:] *= _CARRY
    heads[:, 1:] *= _CARRY
    layer[:, : 3 * STAGES] = heads.cumsum(axis=2).reshape(len(layer), -1)
    return layer


@kernel
def _descend(
    lessons: Lessons,
    batches: NDArray[np.int64],
    noise: Matrix,
    schedule: tuple,
    weights: Network,
    slopes: Network,
    moments: tuple[Network, Network],
    work: tuple[Matrix, ...],
) -> None:
    inputs, first, second, outputs, first_slope, second_slope, output_slope = work[:7]
    inputs_turned, first_turned, second_turned, second_layer_turned, last_layer_turned = work[7:]
    rates, leniency, decay, range_weight = schedule
    scratch = np.empty((6, STAGES))
    for step in range(len(batches)):
        for i in range(BATCH):
            row, draw = batches[step, i], (step * BATCH + i) % len(noise)
            for j in range(inputs.shape[1]):
                inputs[i, j] = lessons.inputs[row, j] + noise[draw, j]
        forward(weights, inputs, first, second, outputs)
        clear(output_slope)
        for i in range(BATCH):
            loss_slope(
                lessons, batches[step, i], outputs[i], leniency[step], range_weight, scratch, output_slope[i]
            )

        multiply(_turn(inputs, inputs_turned), output_slope, clear(slopes.straight))
        multiply(_turn(second, second_turned), output_slope, clear(slopes.last))
        multiply(output_slope, _turn(weights.last, last_layer_turned), clear(second_slope))
        multiply(_turn(first, first_turned), _where_active(second_slope, second), clear(slopes.second))
        multiply(second_slope, _turn(weights.second, second_layer_turned), clear(first_slope))
        multiply(inputs_turned, _where_active(first_slope, first), clear(slopes.first))
        for layer in range(4):
            _adam(
                weights[layer], slopes[layer], moments[0][layer], moments[1][layer], rates[step], decay, step
            )


@kernel
def loss_slope(
    lessons: Lessons,
    row: int,
    outputs: NDArray[np.float32],
    leniency: float,
    range_weight: float,
    scratch: NDArray[np.float64],
    slope: NDArray[np.float32],
) -> None:
    """The slope of one example's loss in each output.

    The forecast's loss grows like the absolute log error up to the tolerance and then levels off, since the
    median error is lowest for a forecast that gives up on the cascades that nothing could foresee. The two
    bounds have the pinball loss of their percentile, which moves the spreads alone.
    """
    factor = (1 - _CARRY) * outputs[0]
    down_factor, up_factor = (1 - _CARRY) * outputs[STAGES], (1 - _CARRY) * outputs[2 * STAGES]
    so_far = lessons.observed[row] + 1.0
    to_come = low = high = 1e-9
    for stage in range(STAGES):
        factor += _CARRY * outputs[stage]
        down_factor += _CARRY * outputs[STAGES + stage]
        up_factor += _CARRY * outputs[2 * STAGES + stage]
        for part in range(6):
            scratch[part, stage] = 0.0
        if lessons.expected[row, stage] == 0:
            continue
        expected = lessons.expected[row, stage] * math.exp(
            min(max(factor, -LARGEST_CORRECTION), LARGEST_CORRECTION)
        )
        down = lessons.down[row, stage] * math.exp(min(_CARRY * down_factor, 2.0))
        up = lessons.up[row, stage] * math.exp(min(_CARRY * up_factor, 2.0))
        fewest, most = expected * math.exp(-down), expected * math.exp(up)
        to_come, low, high = to_come + expected, low + fewest, high + most

        further, weight = max(lessons.further[row, stage], _NEXT_TO_NONE), lessons.weight[row, stage]
        tolerance = lessons.tolerance[row, stage]
        error = math.log((so_far + to_come) / (so_far + further)) / tolerance
        pull = error / math.sqrt(error**2 + 0.1 * leniency**2) / (1 + (error / leniency) ** 2)
        anchor = range_weight[1] * (to_come - further) / (to_come + further)
        scratch[0, stage], scratch[1, stage], scratch[2, stage] = expected, -down * fewest, up * most
        scratch[3, stage] = weight * (pull / (tolerance * (so_far + to_come)) + anchor / to_come)
        scratch[4, stage] = weight * range_weight[0] * ((low > further) - _TAIL) / low
        scratch[5, stage] = weight * range_weight[0] * (_TAIL - (high < further)) / high
    for head in range(3):
        later_losses = later_stages = 0.0
        for stage in range(STAGES - 1, -1, -1):
            later_losses += scratch[3 + head, stage]
            later_stages += later_losses * scratch[head, stage]
            slope[head * STAGES + stage] = later_stages * (_CARRY if stage else 1) * (_CARRY if head else 1)


@kernel
def _turn(matrix: Matrix, turned: Matrix) -> Matrix:
    for j in range(matrix.shape[1]):
        for i in range(matrix.shape[0]):
            turned[j, i] = matrix[i, j]
    return turned


@kernel
def _where_active(slope: Matrix, values: Matrix) -> Matrix:
    for i in range(slope.shape[0]):
        for j in range(slope.shape[1]):
            slope[i, j] *= np.float32(values[i, j] > 0)
    return slope


@kernel
def _adam(
    weights: Matrix, slopes: Matrix, means: Matrix, squares: Matrix, rate: float, decay: float, step: int
) -> None:
    keep, stride = np.float32(1 - rate * decay), np.float32(rate * math.sqrt(1 - 0.99 ** (step + 1.0)))
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            # The tiny term keeps an idle weight's moments from sinking into slow subnormal numbers.
            slope = slopes[i, j] + np.float32(1e-15)
            means[i, j] += np.float32(0.1) * (slope - means[i, j])
            squares[i, j] += np.float32(0.01) * (slope * slope - squares[i, j])
            weights[i, j] = keep * weights[i, j] - stride * means[i, j] / (
                np.sqrt(squares[i, j]) + np.float32(1e-6)
            )
