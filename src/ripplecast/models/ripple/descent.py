"""Fit one network by stochastic gradient descent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast.models.ripple.network import STAGES, Matrix, Network, forward

LARGEST_CORRECTION = 8.0
RANGE_WEIGHT, ANCHOR = 0.5, 0.05
NEXT_TO_NONE = 0.1
CARRY = 0.5
"""In training, a stage's output is a step of this size from the one before, which an unseen stage follows."""

_SMALLEST_BATCH, _LARGEST_BATCH, _NOISE_ROWS = 32, 128, 1_021
_EPOCHS, _WARM_UP = 16, 30
_FEWEST_STEPS, _AMPLE_STEPS, _MOST_STEPS = 60, 1_200, 2_000
_RATE, _DECAY, _NOISE = 0.008, 0.4, 0.1
_TAIL = 0.1
_forward = jit(forward)


class TrainingSet(NamedTuple):
    """A row per example. From `expected` on, each has a column per stage."""

    inputs: Matrix
    observed: NDArray[np.float32]
    down: NDArray[np.float32]
    up: NDArray[np.float32]
    expected: Matrix
    """The prior's shares in the part of the stage that the log covers."""
    further: Matrix
    """The shares that came from the moment to the end of that part."""
    weight: Matrix
    tolerance: Matrix
    """The relative error that is typical of such a forecast."""


def fit_network(examples: TrainingSet, rows: NDArray[np.int64], rng: np.random.Generator) -> Network:
    """A network fitted to these rows with AdamW. It starts from no correction at all."""
    width = examples.inputs.shape[1]
    state = tuple(
        Network(*(np.zeros(shape, np.float32) for shape in Network.shapes(width))) for _ in range(3)
    )
    network = state[0]
    for layer in network.first, network.second:
        layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
    # A small log takes small batches, to get enough steps for the same work.
    batch = int(np.clip(_EPOCHS * len(rows) // _AMPLE_STEPS, _SMALLEST_BATCH, _LARGEST_BATCH))
    steps = int(np.clip(_EPOCHS * len(rows) // batch, _FEWEST_STEPS, _MOST_STEPS))
    batches = rows[rng.integers(len(rows), size=(steps, batch))]
    noise = _NOISE * rng.standard_normal((_NOISE_ROWS, width), np.float32)
    noise[:, -1] = 0
    progress = np.arange(steps) / steps
    rates = _RATE * np.minimum(np.arange(1, steps + 1) / _WARM_UP, 1) * (1 - progress)
    # The loss starts out lenient, so that a badly placed prior is not written off as all outliers.
    leniency = 1 + 3 * np.maximum(1 - 2 * progress, 0)
    _descend(examples, batches, noise, (rates, leniency), state)
    return network._replace(last=carried(network.last), straight=carried(network.straight))


def carried(steps: Matrix) -> Matrix:
    """Columns of log factors from columns of steps. The spreads move at a gentler pace than the forecast."""
    heads = steps[:, : 3 * STAGES].reshape(len(steps), 3, STAGES).copy()
    heads[:, :, 1:] *= CARRY
    heads[:, 1:] *= CARRY
    return np.hstack([heads.cumsum(axis=2).reshape(len(steps), -1), steps[:, 3 * STAGES :]])


@jit
def _descend(
    examples: TrainingSet,
    batches: NDArray[np.int64],
    noise: Matrix,
    schedule: tuple[NDArray[np.float64], NDArray[np.float64]],
    state: tuple[Network, ...],
) -> None:
    network, means, squares = state
    rates, leniency = schedule
    inputs = np.empty((batches.shape[1], noise.shape[1]), np.float32)
    for step in range(len(batches)):
        for i in range(len(inputs)):
            example, jitter = examples.inputs[batches[step, i]], noise[(step * len(inputs) + i) % len(noise)]
            for j in range(len(example)):
                inputs[i, j] = example[j] + jitter[j]
        first, second, outputs = _forward(network, inputs)
        at_outputs = np.empty_like(outputs)
        loss_gradient(examples, batches[step], outputs, leniency[step], at_outputs)
        at_second = (at_outputs @ network.last.T) * (second > 0)
        at_first = (at_second @ network.second.T) * (first > 0)
        gradient = inputs.T @ at_first, first.T @ at_second, second.T @ at_outputs, inputs.T @ at_outputs
        for depth in range(4):
            _adam(network[depth], gradient[depth], means[depth], squares[depth], rates[step], step + 1.0)


@jit
def loss_gradient(
    examples: TrainingSet, rows: NDArray[np.int64], outputs: Matrix, leniency: float, gradient: Matrix
) -> None:
    """The slope of each example's loss in each output, summed over the horizons that the log covers.

    The forecast's loss grows like the absolute log error up to the tolerance and then levels off, since the
    median error is lowest for a forecast that gives up on the cascades that nothing could foresee. A small
    anchor on the log of the further shares keeps it from sinking to none, where that loss has no slope. The
    two bounds have the pinball loss of their percentile, which moves the spreads alone.
    """
    by_stage, by_total = np.empty((3, STAGES)), np.empty((3, STAGES))
    for i in range(len(rows)):
        row, steps = rows[i], outputs[i]
        factor, down_factor = (1 - CARRY) * steps[0], (1 - CARRY) * steps[STAGES]
        up_factor, so_far = (1 - CARRY) * steps[2 * STAGES], examples.observed[row] + 1.0
        to_come = low = high = 1e-9
        for stage in range(STAGES):
            factor += CARRY * steps[stage]
            down_factor += CARRY * steps[STAGES + stage]
            up_factor += CARRY * steps[2 * STAGES + stage]
            if examples.expected[row, stage] == 0:
                for head in range(3):
                    by_stage[head, stage] = by_total[head, stage] = 0.0
                continue
            bounded = min(max(factor, -LARGEST_CORRECTION), LARGEST_CORRECTION)
            expected = examples.expected[row, stage] * math.exp(np.float32(bounded))
            down = examples.down[row] * math.exp(np.float32(min(CARRY * down_factor, 2.0)))
            up = examples.up[row] * math.exp(np.float32(min(CARRY * up_factor, 2.0)))
            fewest, most = expected * math.exp(-down), expected * math.exp(up)
            to_come, low, high = to_come + expected, low + fewest, high + most
            by_stage[0, stage], by_stage[1, stage], by_stage[2, stage] = expected, -down * fewest, up * most

            further, weight = max(examples.further[row, stage], NEXT_TO_NONE), examples.weight[row, stage]
            tolerance, size = examples.tolerance[row, stage], so_far + to_come
            error = math.log(np.float32(size / (so_far + further))) / tolerance / leniency
            pull = error / (math.sqrt(error * error + 0.1) * (1 + error * error) * tolerance * size)
            anchor = ANCHOR * (to_come - further) / ((to_come + further) * to_come)
            by_total[0, stage] = weight * (pull + anchor)
            by_total[1, stage] = weight * RANGE_WEIGHT * ((low > further) - _TAIL) / low
            by_total[2, stage] = weight * RANGE_WEIGHT * (_TAIL - (high < further)) / high
        for head in range(3):
            later_totals = later_stages = 0.0
            for stage in range(STAGES - 1, -1, -1):
                later_totals += by_total[head, stage]
                later_stages += later_totals * by_stage[head, stage]
                gradient[i, head * STAGES + stage] = (
                    later_stages * (CARRY if stage else 1) * (CARRY if head else 1)
                )
        for padding in range(3 * STAGES, gradient.shape[1]):
            gradient[i, padding] = 0


@jit
def _adam(
    weights: Matrix, gradient: Matrix, means: Matrix, squares: Matrix, rate: float, steps: float
) -> None:
    keep, stride = np.float32(1 - rate * _DECAY), np.float32(rate * math.sqrt(1 - 0.99**steps))
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            # The tiny term keeps an idle weight's moments from sinking into slow subnormal numbers.
            slope = gradient[i, j] + np.float32(1e-15)
            means[i, j] += np.float32(0.1) * (slope - means[i, j])
            squares[i, j] += np.float32(0.01) * (slope * slope - squares[i, j])
            change = stride * means[i, j] / (np.sqrt(squares[i, j]) + np.float32(1e-6))
            weights[i, j] = keep * weights[i, j] - change
