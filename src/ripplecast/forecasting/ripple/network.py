"""A small neural network that corrects the prior, stage by stage.

It has two hidden layers and a straight path from input to output. The arithmetic is written out rather than
left to BLAS, whose rounding varies with the batch and the threads: a forecast must not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast.forecasting.ripple.outlook import STAGE_ENDS
from ripplecast.parallel import kernel

Matrix = NDArray[np.float32]

STAGES = len(STAGE_ENDS)
FIRST, SECOND = 64, 32
OUTPUTS = 32
"""The log factors on each stage's expected shares, then on `down`, then on `up`; padded for vector units."""
UNROLLED = 8
"""The number of inputs is padded to a multiple of this."""


class Network(NamedTuple):
    first: Matrix
    second: Matrix
    last: Matrix
    straight: Matrix

    @staticmethod
    def shapes(inputs: int) -> list[tuple[int, int]]:
        return [(inputs, FIRST), (FIRST, SECOND), (SECOND, OUTPUTS), (inputs, OUTPUTS)]

    def apply(self, inputs: Matrix) -> Matrix:
        first, second, outputs = (np.empty((len(inputs), n), np.float32) for n in (FIRST, SECOND, OUTPUTS))
        forward(self, inputs, first, second, outputs)
        return outputs


@kernel
def forward(network: Network, inputs: Matrix, first: Matrix, second: Matrix, outputs: Matrix) -> None:
    """Fill in each layer's values, a row per example."""
    multiply(inputs, network.first, clear(first))
    multiply(_rectify(first), network.second, clear(second))
    multiply(_rectify(second), network.last, clear(outputs))
    multiply(inputs, network.straight, outputs)


@kernel
def multiply(left: Matrix, right: Matrix, product: Matrix) -> None:
    """Add left · right to `product`. The inner length is a multiple of UNROLLED."""
    for i in range(left.shape[0]):
        for k in range(0, left.shape[1], UNROLLED):
            a, b, c, d = left[i, k], left[i, k + 1], left[i, k + 2], left[i, k + 3]
            e, f, g, h = left[i, k + 4], left[i, k + 5], left[i, k + 6], left[i, k + 7]
            for j in range(right.shape[1]):
                low = (a * right[k, j] + b * right[k + 1, j]) + (c * right[k + 2, j] + d * right[k + 3, j])
                high = (e * right[k + 4, j] + f * right[k + 5, j]) + (
                    g * right[k + 6, j] + h * right[k + 7, j]
                )
                product[i, j] += low + high


@kernel
def clear(matrix: Matrix) -> Matrix:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0
    return matrix


@kernel
def _rectify(matrix: Matrix) -> Matrix:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = max(matrix[i, j], np.float32(0))
    return matrix
