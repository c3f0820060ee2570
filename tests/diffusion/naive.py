"""Slow, obviously right versions of the diffusion kernels."""

from collections import Counter
from itertools import product

import numpy as np
from scipy.optimize import brentq


def view_probabilities(degrees, beta, alpha):
    """A value per node, by searching for c."""
    weights = np.asarray(degrees, dtype=float) ** -alpha
    scale = brentq(lambda c: np.minimum(1, c * weights).mean() - beta, 0, 2 / weights.min(), xtol=1e-14)
    return np.minimum(1, scale * weights)


def outcomes(friends, source, chances, gamma, retry):
    """The exact probability of each (size, forwarders, depth), by following every way that a step can go."""
    totals = Counter()

    def step(forwarding, removed, size, forwarders, depth, probability):
        exposures = Counter(other for node in forwarding for other in friends[node] if other not in removed)
        if not exposures:
            totals[size, forwarders, depth] += probability
            return
        for choices in product("IVF", repeat=len(exposures)):
            chance = probability
            for (node, tries), choice in zip(exposures.items(), choices, strict=True):
                views = 1 - (1 - chances[node]) ** (tries if retry else 1)
                chance *= {"I": 1 - views, "V": views * (1 - gamma), "F": views * gamma}[choice]
            viewers = {node for node, choice in zip(exposures, choices, strict=True) if choice != "I"}
            senders = {node for node, choice in zip(exposures, choices, strict=True) if choice == "F"}
            gone = removed | (viewers if retry else set(exposures))
            if chance:
                step(
                    senders,
                    gone,
                    size + len(viewers),
                    forwarders + len(senders),
                    depth + bool(viewers),
                    chance,
                )

    step({source}, {source}, 1, 0, 0, 1.0)
    return totals


def configuration_model(degrees, rng):
    """The set of links left after pairing all stubs at random and erasing loops and repeats."""
    stubs = rng.permutation(np.repeat(np.arange(len(degrees)), degrees)).reshape(-1, 2).tolist()
    return {(min(pair), max(pair)) for pair in stubs if pair[0] != pair[1]}
