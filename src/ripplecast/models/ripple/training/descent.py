"""Fit the networks by stochastic gradient descent, all members at once.

The constants were chosen by cross-validation on the sets in docs/accuracy.md, with one setting for all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Values
from ripplecast.models.ripple.base_curve import STAGE_ENDS
from ripplecast.models.ripple.distribution import HALF, WIDEST_SPREAD
from ripplecast.models.ripple.network import Matrix, Networks

STAGES = len(STAGE_ENDS)
RANGE_WEIGHT, TAIL = 0.3, 0.1
"""The weight of the range's pinball losses against the median's loss, and the chance beyond each end."""
SMOOTHING, FAR_PULL = 0.1, 0.7
"""The log error below which the median's loss is about quadratic, and its slope for very large errors."""
NEXT_TO_NONE = 0.2
"""Stands for an outcome of 0, towards which a log factor would sink without end."""

_BATCH, _RATE, _WARM_UP = 128, 0.008, 0.05
_LARGEST_LOGS = np.log([[1e17], [WIDEST_SPREAD], [WIDEST_SPREAD]], dtype=np.float32).repeat(STAGES, axis=0)
_RUNNING_SUM = np.tri(STAGES, dtype=np.float32)


class Hyperparameters(NamedTuple):
    """The ensemble's size, the steps of descent, the hidden layers' widths and the weight decay."""

    members: int
    steps: int
    widths: tuple[int, int] = (48, 32)
    decay: float = 0.25
    noise: float = 0.36
    """The standard deviation of the noise that is added to each input, against overfitting."""


class TrainingSet(NamedTuple):
    """A row per example."""

    inputs: Matrix
    start: Matrix
    """The logs of each stage's central count, `down` and `up`, before this correction."""
    further: Matrix
    """The count that came from the cut-off to the end of each stage."""
    weight: Matrix
    """The weight of each stage's end as a horizon: 0 where the log does not show it."""
    exact: Matrix
    """1, or 0 where `further` means "at least", because the counter had reached its cap."""


def fit_networks(
    examples: TrainingSet, chances: list[Values], noisy: NDArray[np.bool_], settings: Hyperparameters
) -> Networks:
    """Networks fitted with AdamW, starting from no correction.

    Each draws examples by its own chances. The inputs that are marked in `noisy` get noise.
    """
    rng, width, members = np.random.default_rng(0), examples.inputs.shape[1], len(chances)
    shapes = [
        (settings.widths[0], width),
        settings.widths[::-1],
        (3 * STAGES, settings.widths[1]),
        (3 * STAGES, 1),
    ]
    (weights, networks), (slope, gradients) = _flat(members, shapes), _flat(members, shapes)
    for layer in networks.first, networks.second:
        layer[:] = rng.normal(0, layer.shape[2] ** -0.5, layer.shape)
    mean, square, mixing = np.zeros_like(weights), np.zeros_like(weights), _mixing()

    batches = np.stack(
        [draw(chance, settings.steps * _BATCH, rng).reshape(-1, _BATCH) for chance in chances], 1
    )
    noise = settings.noise * rng.standard_normal((8 * members, _BATCH, width), np.float32)
    noise[..., ~noisy] = 0
    targets = np.hstack(examples[1:], dtype=np.float32)
    for step, rows in enumerate(batches):
        inputs = examples.inputs.take(rows, axis=0) + noise[step % (7 * members) :][:members]
        target = np.ascontiguousarray(targets.take(rows, axis=0).mT)
        first, second, outputs = networks.layers(inputs.mT)
        logs = mixing @ outputs + target[:, : 3 * STAGES]
        back = mixing.T @ loss_gradient(logs, *(target[:, k * STAGES :][:, :STAGES] for k in (3, 4, 5)))
        back.sum(axis=2, keepdims=True, out=gradients.straight)
        np.matmul(back, second.mT, out=gradients.last)
        back = (networks.last.mT @ back) * (second > 0)
        np.matmul(back, first.mT, out=gradients.second)
        np.matmul((networks.second.mT @ back) * (first > 0), inputs, out=gradients.first)

        rate = _RATE * min((step + 1) / (_WARM_UP * settings.steps), 1) * (1 - step / settings.steps)
        # The tiny term keeps an idle weight's moments from sinking into slow subnormal numbers.
        slope += 1e-15
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope * slope - square)
        weights *= 1 - rate * settings.decay
        weights -= rate * (1 - 0.99 ** (step + 1)) ** 0.5 * mean / (np.sqrt(square) + 1e-6)
    return networks._replace(last=mixing @ networks.last, straight=mixing @ networks.straight)


def loss_gradient(logs: Matrix, further: Matrix, weight: Matrix, exact: Matrix) -> Matrix:
    """The loss's gradient in `logs`. The arrays have a row per output or stage, and a column per example.

    At each horizon, the central count has the loss p·e + (1 - p)·arctan(2e), for its smoothed absolute log
    error e and p = FAR_PULL. That is least near the median, and gives less weight to the posts that nothing
    could foresee. The outcomes at the scores -1 and 1 have the pinball loss of their percentile, which moves
    the spreads alone. A censored outcome only pulls upwards.
    """
    values = np.exp(np.minimum(logs, _LARGEST_LOGS))
    central, down, up = (values[..., k * STAGES : (k + 1) * STAGES, :] for k in range(3))
    fewest, most = central * np.exp(-down), central * np.exp(up)
    median, low, high = (_RUNNING_SUM @ stages + 1e-6 for stages in (central, fewest, most))
    further = np.maximum(further, NEXT_TO_NONE)
    error = np.log((median + HALF) / (further + HALF))
    square = error * error + SMOOTHING**2
    pulls = (
        error / np.sqrt(square) * (FAR_PULL + 2 * (1 - FAR_PULL) / (1 + 4 * square)),
        (low > further) * np.float32(RANGE_WEIGHT) - RANGE_WEIGHT * TAIL,
        (high > further) * np.float32(RANGE_WEIGHT) - RANGE_WEIGHT * (1 - TAIL),
    )
    strongest = 2 * exact  # Above any gradient, or 0 where the outcome is censored.
    parts = zip(pulls, (median, low, high), (central, -down * fewest, up * most), strict=True)
    return np.concatenate(
        [
            _RUNNING_SUM.T @ (weight * np.minimum(pull, strongest) / sums) * slope
            for pull, sums, slope in parts
        ],
        -2,
    )


def draw(chances: Values, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Positions in random order, each about as often as its share of the chances (systematic sampling)."""
    sums = chances.cumsum()
    times = np.diff(np.floor(sums * (count / sums[-1]) + 0.5), prepend=0).astype(np.int64)
    return rng.permutation(np.repeat(np.arange(len(chances)), times))


def _flat(members: int, shapes: list[tuple[int, int]]) -> tuple[Matrix, Networks]:
    """Zeros as one array, for the optimiser, and as views of it by layer."""
    ends = np.cumsum([members * outputs * inputs for outputs, inputs in shapes])
    flat = np.zeros(ends[-1], np.float32)
    parts = zip(np.split(flat, ends[:-1]), shapes, strict=True)
    return flat, Networks(*(part.reshape(members, *shape) for part, shape in parts))


def _mixing() -> Matrix:
    """Spreads each output over the nearby stages, so that they learn together. Spreads move half as fast."""
    distance = np.abs(np.arange(STAGES)[:, None] - np.arange(STAGES))
    values, vectors = np.linalg.eigh(np.exp(-0.4 * distance))
    return np.kron(np.diag([1, 0.5, 0.5]), vectors * np.sqrt(values) @ vectors.T).astype(np.float32)
