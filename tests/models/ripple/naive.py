"""Slow, obvious twins of ripple's kernels."""

import numpy as np

from ripplecast.models.ripple import descent


def occurrences(codes):
    return [codes[: i + 1].count(code) if code >= 0 else 0 for i, code in enumerate(codes)]


def loss(logs, held, further, weight):
    """The loss of one example, whose percentiles are built on the central counts of the logs `held`."""
    central, down, up = np.exp(logs).reshape(3, -1)
    error = np.log(central.cumsum() / further)
    losses = np.sqrt(error**2 + descent.SMOOTHING**2)
    for level, spread in (0.1, -down), (0.9, up):
        miss = np.log(further / np.cumsum(np.exp(held[: len(spread)] + spread)))
        losses += descent.RANGE_WEIGHT * np.maximum(level * miss, (level - 1) * miss)
    return weight @ losses
