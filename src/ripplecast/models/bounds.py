"""Bound what millions of posts have still to come, with a few thousand of a model's bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import fill_in_blocks
from ripplecast.cascades import Values
from ripplecast.models.base import Model, Question

# Finer steps give tighter bounds, from a larger grid. With 8, a ranking forecasts under 7 % more posts.
_STEPS_PER_DOUBLING = 8
_ROUNDING = 1 + 1e-6


def most_to_come(
    model: Model, count: NDArray[np.int64], age: Values, question: Question, quantile: float = 0.5
) -> Values:
    """An upper bound on this quantile of the further count, for posts with so many by these ages.

    It rises with the count and falls with the age. So the model is asked only for a grid of both, in which
    each count is rounded up and each age down.
    """
    counts, ages = np.meshgrid(np.floor(_edges(count)[1:]), _edges(age)[:-1], indexing="ij")
    grid = model.bound(counts.ravel(), ages.ravel(), question, quantile) * _ROUNDING - counts.ravel()
    return fill_in_blocks(
        np.empty(len(age)), lambda rows: grid[_step(count[rows]) * ages.shape[1] + _step(age[rows])]
    )


def _step(values: NDArray[Any]) -> NDArray[np.int64]:
    """Each value's place on a logarithmic scale that starts at 0."""
    return (np.log2(values + 1.0) * _STEPS_PER_DOUBLING).astype(np.int64)


def _edges(values: NDArray[Any]) -> Values:
    """The edges of the steps, from 0 to beyond the largest of these values."""
    return np.exp2(np.arange(int(_step(values.max(initial=0))) + 2) / _STEPS_PER_DOUBLING) - 1
