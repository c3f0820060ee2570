"""Slow, obvious twins of ripple's kernels."""

import numpy as np

from ripplecast.models.ripple.training import descent


def audience(degrees):
    known = [degree for degree in degrees if not np.isnan(degree)]
    counts = [sum(d >= 10_000 for d in known), sum(d >= 1_000 for d in known), sum(d < 50 for d in known)]
    return [len(known), sum(known), np.log1p(known).sum(), max(known, default=0), *counts]


def links(users, parents):
    """Of a post's row and the events after it."""
    sources = [parent for parent in parents[1:] if parent not in (-1, users[0])]
    return [
        sum(user >= 0 for user in users[1:]),
        sum(user >= 0 and user in users[:i] for i, user in enumerate(users)),
        sum(parent >= 0 for parent in parents[1:]),
        len(users) - 1 - len(sources),
        len(set(sources)),
        max(map(sources.count, sources), default=0),
    ]


def loss(logs, held, further, weight):
    """The loss of one example, whose percentiles are built on the central counts of the logs `held`."""
    central, down, up = np.exp(logs).reshape(3, -1)
    error = np.log(central.cumsum() / further)
    error = np.sqrt(error**2 + descent.SMOOTHING**2)
    losses = descent.FAR_PULL * error + (1 - descent.FAR_PULL) * np.arctan(2 * error)
    for level, spread in (0.1, -down), (0.9, up):
        miss = np.log(further / np.cumsum(np.exp(held[: len(spread)] + spread)))
        losses += descent.RANGE_WEIGHT * np.maximum(level * miss, (level - 1) * miss)
    return weight @ losses
