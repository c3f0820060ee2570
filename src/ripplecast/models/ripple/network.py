"""A small neural network that corrects the prior: two hidden layers, and a straight path past them."""

from typing import NamedTuple

import numpy as np

from ripplecast._core.parallel import jit
from ripplecast.models.ripple.distribution import STAGE_ENDS
from ripplecast.models.ripple.matrices import LANES, Matrix, multiply

STAGES = len(STAGE_ENDS)
FIRST, SECOND = 2 * LANES, LANES
OUTPUTS = LANES
"""The log factors on each stage's expected shares, then on `down`, then on `up`; then padding."""


class Network(NamedTuple):
    first: Matrix
    second: Matrix
    last: Matrix
    straight: Matrix

    @staticmethod
    def shapes(inputs: int) -> list[tuple[int, int]]:
        return [(inputs, FIRST), (FIRST, SECOND), (SECOND, OUTPUTS), (inputs, OUTPUTS)]

    def blank_layers(self, rows: int) -> tuple[Matrix, ...]:
        """Room for what each matrix gives for so many rows."""
        return tuple(np.empty((rows, matrix.shape[1]), np.float32) for matrix in self)

    def apply(self, inputs: Matrix) -> Matrix:
        return forward(self, inputs, self.blank_layers(len(inputs)))


@jit
def forward(network: Network, inputs: Matrix, layers: tuple[Matrix, ...]) -> Matrix:
    """Fill in the layers, a row per row of inputs, and give the outputs."""
    values = inputs
    for depth in range(3):
        values = multiply(values, network[depth], layers[depth])
        if depth < 2:
            flat = values.reshape(-1)
            for i in range(len(flat)):
                flat[i] = max(flat[i], np.float32(0))
    outputs, straight = values.reshape(-1), multiply(inputs, network.straight, layers[3]).reshape(-1)
    for i in range(len(outputs)):
        outputs[i] += straight[i]
    return values
