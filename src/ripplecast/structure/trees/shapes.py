"""Measure trees that are given as parent arrays, in O(n) and with no recursion."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_ranges

# The rows of the scratch array, as `measure_nodes` leaves them.
CHILDREN, SUBTREE, DEPTH, ORDER = range(4)
WORK_ROWS = 4


@jit
def measure_nodes(parent: NDArray[np.int32], work: NDArray[np.int32]) -> None:
    """Fill `work` with each node's children, subtree size and depth, and an order with parents first.

    Node 0 is the root, and the others may come in any order.
    """
    size = len(parent)
    children, subtree, depth, order = work[CHILDREN], work[SUBTREE], work[DEPTH], work[ORDER]
    in_order = True
    for node in range(size):
        children[node], subtree[node], order[node] = 0, 1, node
    for node in range(1, size):
        children[parent[node]] += 1
        in_order &= parent[node] < node
    if not in_order:
        _peel(parent, children, depth, order)
    for place in range(size - 1, 0, -1):
        subtree[parent[order[place]]] += subtree[order[place]]
    depth[0] = 0
    for place in range(1, size):
        depth[order[place]] = depth[parent[order[place]]] + 1


@jit
def _peel(
    parent: NDArray[np.int32], children: NDArray[np.int32], left: NDArray[np.int32], order: NDArray[np.int32]
) -> None:
    """Fill `order` from its end with the nodes that have no children `left`, taking each off its parent."""
    place = len(parent)
    for node in range(len(parent)):
        left[node] = children[node]
    for start in range(len(parent) - 1, 0, -1):
        node = start
        while node >= start and left[node] == 0:
            place -= 1
            order[place] = node
            node = parent[node]
            left[node] -= 1


@jit
def tree_shape(parent: NDArray[np.int32], work: NDArray[np.int32]) -> tuple[int, int, int, float, float]:
    """One tree's depth, breadth, highest degree, structural virality and degree variance.

    Structural virality is the mean distance over all pairs: Σ s·(N−s) / (N(N−1)/2) over subtree sizes s.
    `work` is scratch space of WORK_ROWS rows, at least as long as `parent`.
    """
    size = len(parent)
    measure_nodes(parent, work)
    children, subtree, depth, level = work[CHILDREN], work[SUBTREE], work[DEPTH], work[ORDER]
    highest = np.int64(children[0])
    squares = highest * highest
    deepest, breadth, distances = 0, 1, 0.0
    for node in range(size):
        level[node] = 0
    for node in range(1, size):
        degree = children[node] + 1
        squares += degree * degree
        highest = max(highest, degree)
        distances += subtree[node] * (size - subtree[node])
        deepest = max(deepest, depth[node])
        level[depth[node]] += 1
    for step in range(1, deepest + 1):
        breadth = max(breadth, level[step])
    mean_degree = 2 * (size - 1) / size
    virality = distances / (size * (size - 1) / 2)
    return deepest, breadth, highest, virality, squares / size - mean_degree * mean_degree  # type: ignore[return-value]


def work_for(offsets: NDArray[np.int64]) -> NDArray[np.int32]:
    """Scratch space that is enough for each of a run of trees."""
    return np.empty((WORK_ROWS, np.diff(offsets).max(initial=0)), dtype=np.int32)


def map_trees(function: Callable[..., None], offsets: NDArray[np.int64], *arguments: object) -> None:
    """Call a kernel on all cores, with the offsets of a run of trees, scratch space and `arguments`."""

    def run(first: int, last: int) -> None:
        function(offsets[first : last + 1], work_for(offsets[first : last + 1]), *arguments)

    map_ranges(run, offsets)


@jit
def _shapes(
    offsets: NDArray[np.int64],
    parent: NDArray[np.int32],
    first: int,
    last: int,
    to_depth: int,
    work: NDArray[np.int32],
    counts: NDArray[np.int64],
    means: NDArray[np.float64],
) -> None:
    for tree in range(first, last):
        shape = tree_shape(parent[offsets[tree] : offsets[tree + 1]], work)
        counts[0, tree], counts[1, tree], counts[2, tree], means[0, tree], means[1, tree] = shape
        node = 0 if shape[0] >= to_depth else offsets[tree + 1] - offsets[tree]
        while shape[0] >= to_depth and work[DEPTH, node] < to_depth:
            node += 1
        counts[3, tree] = node


def forest_shapes(offsets: NDArray[np.int64], parent: NDArray[np.int32], to_depth: int = 0) -> pl.DataFrame:
    """A row per tree. A lone root has no pairs, so its structural virality is null.

    `to_depth` adds `first_at_depth`: the first node that deep, or the size where there is none.
    """
    counts = np.empty((4, len(offsets) - 1), dtype=np.int64)
    means = np.empty((2, len(offsets) - 1))
    map_ranges(
        lambda first, last: _shapes(
            offsets, parent, first, last, to_depth, work_for(offsets[first : last + 1]), counts, means
        ),
        offsets,
    )
    return pl.DataFrame(
        {
            "size": np.diff(offsets),
            "depth": counts[0],
            "breadth": counts[1],
            "max_degree": counts[2],
            "structural_virality": means[0],
            "degree_variance": means[1],
            **({"first_at_depth": counts[3]} if to_depth else {}),
        },
        nan_to_null=True,
    )


@jit
def _nodes(
    offsets: NDArray[np.int64],
    work: NDArray[np.int32],
    parent: NDArray[np.int32],
    measures: NDArray[np.int32],
) -> None:
    for tree in range(len(offsets) - 1):
        first, last = offsets[tree], offsets[tree + 1]
        measure_nodes(parent[first:last], work)
        for row in range(len(measures)):
            for node in range(last - first):
                measures[row, first + node] = work[row, node]


def node_measures(offsets: NDArray[np.int64], parent: NDArray[np.int32]) -> NDArray[np.int32]:
    """The rows CHILDREN, SUBTREE and DEPTH, for every node of a forest."""
    measures = np.empty((DEPTH + 1, len(parent)), dtype=np.int32)
    map_trees(_nodes, offsets, parent, measures)
    return measures
