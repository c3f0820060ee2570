"""Slow, obvious twins of ripple's kernels."""

import numpy as np

from ripplecast.models.ripple import descent
from ripplecast.models.ripple.network import STAGES


def forward(network, inputs):
    hidden = np.maximum(np.maximum(inputs @ network.first, 0) @ network.second, 0)
    return hidden @ network.last + inputs @ network.straight


def occurrences(codes):
    return [codes[: i + 1].count(code) if code >= 0 else 0 for i, code in enumerate(codes)]


def loss(lessons, steps, held):
    """The loss of the first example, whose bounds are built on the expected shares of the steps `held`."""
    factors, down, up = np.exp(descent.carried(steps[None])[0, : 3 * STAGES]).reshape(3, STAGES)
    centre = lessons.expected[0] * np.exp(descent.carried(held[None])[0, :STAGES])
    to_come, so_far = np.cumsum(lessons.expected[0] * factors), lessons.observed[0] + 1
    further = np.maximum(lessons.further[0], descent.NEXT_TO_NONE)

    error = np.log((so_far + to_come) / (so_far + further)) / lessons.tolerance[0]
    robust = np.arctan(np.sqrt((error**2 + 0.1) / 0.9)) / np.sqrt(0.9)
    anchor = 2 * np.log(np.cosh(np.log(to_come / further) / 2))
    pinball = 0
    for level, spread in (0.1, -lessons.down[0] * down), (0.9, lessons.up[0] * up):
        miss = np.log(further / np.cumsum(centre * np.exp(spread)))
        pinball += np.maximum(level * miss, (level - 1) * miss)
    return lessons.weight[0] @ (robust + descent.ANCHOR * anchor + descent.RANGE_WEIGHT * pinball)
