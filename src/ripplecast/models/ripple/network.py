"""A small neural network that corrects the prior: two hidden layers, and a straight path past them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast.models.ripple.distribution import STAGE_ENDS

Matrix = NDArray[np.floating]

STAGES = len(STAGE_ENDS)
FIRST, SECOND = 64, 32
OUTPUTS = 32
"""The log factors on each stage's expected shares, then on `down`, then on `up`; then padding."""


class Network(NamedTuple):
    first: Matrix
    second: Matrix
    last: Matrix
    straight: Matrix

    @staticmethod
    def shapes(inputs: int) -> list[tuple[int, int]]:
        return [(inputs, FIRST), (FIRST, SECOND), (SECOND, OUTPUTS), (inputs, OUTPUTS)]

    def apply(self, inputs: Matrix) -> Matrix:
        return forward(self, inputs)[-1]


def forward(network: Network, inputs: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The two hidden layers and the outputs, a row per row of inputs."""
    first = np.maximum(inputs @ network.first, np.float32(0))
    second = np.maximum(first @ network.second, np.float32(0))
    return first, second, second @ network.last + inputs @ network.straight
