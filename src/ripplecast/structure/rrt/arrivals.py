"""The exact likelihood of θ, from the order in which each tree's nodes arrived.

log L(θ) = Σ θ·log d − log Z(θ), over arrivals: d is the degree of the node that was joined, and Z the sum
of dᵢ^θ over the nodes present. It is concave, so its slope (the score) has one zero.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_ranges
from ripplecast._core.random import exponential, new_stream, restart
from ripplecast.structure.trees.forest import SOUND, UNNAMED, Forest
from ripplecast.structure.trees.shapes import ORDER, map_trees, measure_nodes

# Trees at this θ are all but stars, and a true star's likelihood rises for ever.
HIGHEST_THETA = 5.0
_HALVINGS = 18


@dataclass(frozen=True)
class Arrivals:
    """All that the likelihood needs to know of each arrival, with the forest's offsets."""

    offsets: NDArray[np.int64]
    joined: NDArray[np.int32]
    """The parent's degree just before. 0 where the arrival adds no term."""
    entered: NDArray[np.int32]
    """The degree that the node arrives with: above 1 only if children came before it."""
    tied: float
    """The share of nodes whose time equals that of the node before."""

    def scores(self, theta: float) -> NDArray[np.float64]:
        """Two rows, with each tree's score and information (minus the score's slope) at `theta`."""
        result = np.empty((2, len(self.offsets) - 1))
        map_ranges(
            lambda first, last: _scores(self.offsets, self.joined, self.entered, first, last, theta, result),
            self.offsets,
        )
        return result

    def solve_each(self, z: float) -> NDArray[np.float64]:
        """Three rows: each tree's own θ, and the ends of its score interval of `z` standard errors."""
        result = np.empty((3, len(self.offsets) - 1))
        map_ranges(
            lambda first, last: _solve_each(self.offsets, self.joined, self.entered, first, last, z, result),
            self.offsets,
        )
        return result


def arrivals_of(forest: Forest) -> Arrivals:
    """Replay the growth of every tree."""
    offsets, age = forest.offsets, forest.log.age[forest.event]
    tied = np.zeros(len(age), dtype=np.bool_)
    tied[1:] = age[1:] == age[:-1]
    tied[offsets[:-1]] = False
    order = np.arange(len(age))
    if tied.any():
        # Ties are sorted by id in the log, which would put siblings side by side and inflate θ.
        keys = np.empty(len(age))
        map_trees(_shuffle, offsets, forest.parent, age, keys)
        movable = np.flatnonzero(tied | np.roll(tied, -1))
        order[movable] = movable[np.lexsort((keys[movable], np.cumsum(~tied[movable])))]
    joined, entered = np.empty((2, len(age)), dtype=np.int32)
    map_trees(_replay, offsets, forest.parent, forest.link, order, joined, entered)
    return Arrivals(offsets, joined, entered, float(tied.sum() / max(len(age) - len(forest), 1)))


@jit
def _shuffle(
    offsets: NDArray[np.int64],
    work: NDArray[np.int32],
    parents: NDArray[np.int32],
    ages: NDArray[np.float64],
    keys: NDArray[np.float64],
) -> None:
    """Keys that sort nodes of one age into an order drawn evenly from those with parents first.

    A node waits, after its parent, as long as the quickest of the nodes of its age in its subtree would.
    """
    state = new_stream()
    for tree in range(len(offsets) - 1):
        first, last = offsets[tree], offsets[tree + 1]
        parent, age, key = parents[first:last], ages[first:last], keys[first:last]
        measure_nodes(parent, work)
        order = work[ORDER]
        for node in range(len(parent)):
            key[node] = 1.0
        for place in range(len(parent) - 1, 0, -1):
            node = order[place]
            if age[parent[node]] == age[node]:
                key[parent[node]] += key[node]
        # Seeded by the tree alone, so that its θ is the same in any log and under any seed.
        restart(state, len(parent), parent[len(parent) - 1] + 1)
        key[0] = 0.0
        for place in range(1, len(parent)):
            node = order[place]
            key[node] = exponential(state) / key[node]
            if age[parent[node]] == age[node]:
                key[node] += key[parent[node]]


@jit
def _replay(
    offsets: NDArray[np.int64],
    work: NDArray[np.int32],
    parent: NDArray[np.int32],
    link: NDArray[np.uint8],
    order: NDArray[np.int64],
    joined: NDArray[np.int32],
    entered: NDArray[np.int32],
) -> None:
    """An unknown link adds no term, and nothing to the root's degree: nothing says that it is the root's."""
    degree = work[0]
    for tree in range(len(offsets) - 1):
        root, last = offsets[tree], offsets[tree + 1]
        for node in range(last - root):
            degree[node] = 1
        joined[root], entered[root] = 0, 1
        for step in range(root + 1, last):
            row = order[step]
            joined[step], entered[step] = 0, degree[row - root]
            # The second node has only the root to join, and the root's degree of 1 already counts it.
            if link[row] < UNNAMED and (step > root + 1 or parent[row] > 0):
                if link[row] == SOUND:
                    joined[step] = degree[parent[row]]
                degree[parent[row]] += 1


@jit
def _score(
    joined: NDArray[np.int32], entered: NDArray[np.int32], powers: NDArray[np.float64]
) -> tuple[float, float]:
    """One tree's score and information, keeping Z and its two derivatives up to date. O(n)."""
    total, first, second, score, information = 0.0, 0.0, 0.0, 0.0, 0.0
    for step in range(len(joined)):
        degree = joined[step]
        if degree:
            share = 1.0 / total
            expected = first * share
            score += powers[degree, 3] - expected
            information += second * share - expected * expected
            total += powers[degree + 1, 0] - powers[degree, 0]
            first += powers[degree + 1, 1] - powers[degree, 1]
            second += powers[degree + 1, 2] - powers[degree, 2]
        total += powers[entered[step], 0]
        first += powers[entered[step], 1]
        second += powers[entered[step], 2]
    return score, max(information, 0.0)


@jit
def _powers(theta: float, highest: int) -> NDArray[np.float64]:
    """For each degree d up to `highest`: d^θ, its first two derivatives in θ, and log d."""
    powers = np.empty((highest + 1, 4))
    for degree in range(1, highest + 1):
        log = math.log(degree)
        weight = math.exp(theta * log)
        powers[degree, 0], powers[degree, 1] = weight, weight * log
        powers[degree, 2], powers[degree, 3] = weight * log * log, log
    return powers


@jit
def _highest_degree(joined: NDArray[np.int32], entered: NDArray[np.int32]) -> int:
    highest = 1
    for step in range(len(joined)):
        highest = max(highest, joined[step] + 1, entered[step])
    return highest


@jit
def _scores(
    offsets: NDArray[np.int64],
    joined: NDArray[np.int32],
    entered: NDArray[np.int32],
    first: int,
    last: int,
    theta: float,
    result: NDArray[np.float64],
) -> None:
    start, stop = offsets[first], offsets[last]
    powers = _powers(theta, _highest_degree(joined[start:stop], entered[start:stop]))
    for tree in range(first, last):
        start, stop = offsets[tree], offsets[tree + 1]
        result[0, tree], result[1, tree] = _score(joined[start:stop], entered[start:stop], powers)


@jit
def _solve_each(
    offsets: NDArray[np.int64],
    joined: NDArray[np.int32],
    entered: NDArray[np.int32],
    first: int,
    last: int,
    z: float,
    result: NDArray[np.float64],
) -> None:
    """Bisect for where the score is 0, z and −z times its standard error. NaN for a tree with no terms."""
    for tree in range(first, last):
        own_joined = joined[offsets[tree] : offsets[tree + 1]]
        own_entered = entered[offsets[tree] : offsets[tree + 1]]
        highest = _highest_degree(own_joined, own_entered)
        informed = _score(own_joined, own_entered, _powers(1.0, highest))[1] > 0
        for row, errors in enumerate((0.0, z, -z)):
            low, high = 0.0, HIGHEST_THETA
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                score, information = _score(own_joined, own_entered, _powers(middle, highest))
                if score > errors * math.sqrt(information):
                    low = middle
                else:
                    high = middle
            result[row, tree] = np.nan if not informed else high if high == HIGHEST_THETA else low
