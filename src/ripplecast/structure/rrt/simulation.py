"""Grow random recursive trees, in which a new node joins node i with probability ∝ dᵢ^θ."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.parallel import jit, map_ranges
from ripplecast._core.random import (
    Seed,
    Stream,
    below,
    new_stream,
    restart,
    seed_of,
    simulated_ids,
    uniform,
)
from ripplecast._core.validation import MOST_NODES, check_int, check_number, require_memory
from ripplecast.cascades import POST, SHARE, UNKNOWN, Cascades, offsets_of
from ripplecast.structure.curves import CURVES
from ripplecast.structure.trees.shapes import WORK_ROWS, tree_shape

# Here all but one tree in a billion are stars, and any degree's weight still fits in a float.
_STAR_THETA = 32.0
_GROUPS = 32
_BYTES_PER_NODE, _BYTES_PER_TREE = 40, 64
_FEWEST_RUNS = 4
NODE_COUNT = Message("node_count", "The number of nodes in all")


def simulate_rrt(
    *, size: int | Sequence[int] | NDArray[np.integer], theta: float, count: int = 1, rng: Seed = None
) -> Cascades:
    """Grow random recursive trees.

    Args:
        size: The nodes in a tree, or a list of sizes.
        theta: At 0 every node is as likely a parent, at 1 the trees are scale-free, and far above 1 they
            are stars.
        count: How many trees of each size.
        rng: A seed or a NumPy generator.

    Returns:
        A simulated log. A node's time is its place in the order of arrival, in seconds.

    Example:
        >>> import ripplecast as rc
        >>> rc.simulate_rrt(size=100, theta=1.2, count=3, rng=1)
        Cascades(3 posts, 297 shares, simulated)
    """
    sizes, count = _checked(size), check_int("count", count)
    theta, seed = check_number("theta", theta), seed_of(rng)
    nodes, trees = int(sizes.sum()) * count, len(sizes) * count
    require_memory(nodes * _BYTES_PER_NODE + trees * _BYTES_PER_TREE, trees_of(nodes))
    check_int(NODE_COUNT, nodes, most=MOST_NODES)

    offsets = offsets_of(np.repeat(sizes, count))
    weight = _weights(theta, int(sizes.max()))
    parent, age = np.empty(nodes, dtype=np.int32), np.empty(nodes)
    map_ranges(lambda first, last: _grow_log(offsets, first, last, weight, seed, parent, age), offsets)
    action = np.full(nodes, SHARE, dtype=np.uint8)
    action[offsets[:-1]] = POST
    return Cascades(
        posts=simulated_ids(trees).to_frame(),
        start=np.zeros(trees, dtype=np.int64),
        offsets=offsets,
        age=age,
        action=action,
        user=np.arange(nodes, dtype=np.int32),
        parent=parent,
        dated=False,
        simulated=True,
    )


def rrt_curves(
    theta: float, sizes: ArrayLike, *, runs: int = 200, nodes_per_size: int | None = None, rng: Seed = 0
) -> pl.DataFrame:
    """The mean structural virality and degree deviation of random recursive trees, by size.

    A tree's first n nodes are a tree of size n, so each run is grown once and measured along the way.

    Args:
        theta: As in `simulate_rrt`.
        sizes: The sizes at which to measure.
        runs: How many trees to grow.
        nodes_per_size: Bounds the work, by giving large sizes fewer runs.
        rng: A seed or a NumPy generator.

    Returns:
        A row per distinct size, with each curve's mean and standard deviation.

    Example:
        >>> import ripplecast as rc
        >>> rc.rrt_curves(1, [100], runs=2000)["structural_virality"].round(1).to_list()
        [4.7]
    """
    sizes = np.unique(_checked(np.rint(sizes), least=2))
    theta, runs, seed = check_number("theta", theta), check_int("runs", runs), seed_of(rng)
    require_memory(
        2 * _BYTES_PER_NODE * int(sizes[-1]) + 16 * runs * len(sizes), trees_of(int(sizes[-1]) * runs)
    )
    trees = np.full(len(sizes), runs)
    if nodes_per_size is not None:
        trees = np.minimum(trees, np.maximum(nodes_per_size // sizes, _FEWEST_RUNS))
    reached = np.searchsorted(-trees, -np.arange(trees[0]))
    weight = _weights(theta, sizes[-1])
    shapes = np.full((len(CURVES), len(sizes), trees[0]), np.nan)
    map_ranges(
        lambda first, last: _grow_and_measure(sizes, reached, first, last, weight, seed, shapes),
        offsets_of(sizes[reached - 1]),
    )
    columns: dict[str, ArrayLike] = {"size": sizes, "trees": trees}
    for name, values in zip(CURVES, shapes, strict=True):
        columns[name], columns[f"{name}_sd"] = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    return pl.DataFrame(columns)


def trees_of(nodes: int) -> Message:
    return Message("trees_of", "Trees of {nodes} nodes in all", nodes=nodes)


def _checked(size: ArrayLike, least: int = 1) -> NDArray[np.int64]:
    sizes = np.ravel(size)
    if not len(sizes):
        raise RipplecastError("no_sizes", "The list of sizes is empty. Give at least one.")
    for value in np.unique(sizes).tolist():
        check_int("size", value, least=least, most=MOST_NODES)
    return sizes.astype(np.int64)


def _weights(theta: float, largest: int) -> NDArray[np.float64]:
    """d^θ for every degree that a tree of this size can hold."""
    degrees = np.arange(largest + 1, dtype=np.float64)
    return np.power(degrees, min(theta, _STAR_THETA), out=degrees)


@jit
def _grow(
    parent: NDArray[np.int32],
    weight: NDArray[np.float64],
    state: Stream,
    members: NDArray[np.int32],
    ends: NDArray[np.int64],
    mass: NDArray[np.float64],
) -> None:
    """Fill `parent` with one tree, in O(log n) a node.

    Group g holds the nodes of degree 2^g to 2^(g+1) − 1. A group is picked by its `mass`, and a node in it
    by rejection. `members` lists (node, degree) by group, highest first, with group g at places
    `ends[g + 1]` to `ends[g] - 1`, so a node moves up a group by one swap.
    """
    parent[0] = -1
    if len(parent) < 2:
        return
    for group in range(_GROUPS):
        ends[group], mass[group] = 0, 0.0
    parent[1] = 0
    members[0, 0], members[0, 1], members[1, 0], members[1, 1] = 0, 1, 1, 1
    ends[0], mass[0] = 2, 2.0
    total, top, highest = 2.0, 0, 1
    for node in range(2, len(parent)):
        mark = uniform(state) * total
        group = top
        if mark >= mass[top]:
            mark -= mass[top]
            group = 0
            while group < top and mark >= mass[group]:
                mark -= mass[group]
                group += 1
        first = ends[group + 1]
        bound = weight[min((2 << group) - 1, highest)]
        while True:
            place = first + below(state, ends[group] - first)
            degree = members[place, 1]
            if group == 0 or uniform(state) * bound < weight[degree]:
                break
        chosen = members[place, 0]
        parent[node] = chosen
        gain = weight[degree + 1] - weight[degree]
        if degree + 1 < 2 << group:
            mass[group] += gain
        else:
            members[place, 0], members[place, 1] = members[first, 0], members[first, 1]
            place = first
            ends[group + 1] += 1
            mass[group] = mass[group] - weight[degree] if ends[group] > first + 1 else 0.0
            mass[group + 1] += weight[degree + 1]
            top = max(top, group + 1)
        members[place, 0], members[place, 1] = chosen, degree + 1
        members[node, 0], members[node, 1] = node, 1
        highest = max(highest, degree + 1)
        ends[0] += 1
        mass[0] += 1.0
        total += gain + 1.0


@jit
def _grow_log(
    offsets: NDArray[np.int64],
    first: int,
    last: int,
    weight: NDArray[np.float64],
    seed: int,
    parent: NDArray[np.int32],
    age: NDArray[np.float64],
) -> None:
    """Grow trees `first` to `last - 1` as a log's columns, in which a user's code is their row."""
    state, members = new_stream(), np.empty((len(weight), 2), dtype=np.int32)
    ends, mass = np.empty(_GROUPS, dtype=np.int64), np.empty(_GROUPS)
    for tree in range(first, last):
        root = offsets[tree]
        restart(state, seed, tree)
        _grow(parent[root : offsets[tree + 1]], weight, state, members, ends, mass)
        for row in range(root, offsets[tree + 1]):
            parent[row] += root
            age[row] = row - root
        parent[root] = UNKNOWN


@jit
def _grow_and_measure(
    sizes: NDArray[np.int64],
    reached: NDArray[np.int64],
    first: int,
    last: int,
    weight: NDArray[np.float64],
    seed: int,
    shapes: NDArray[np.float64],
) -> None:
    """Grow runs `first` to `last - 1`, and measure run r at the first `reached[r]` sizes."""
    largest = sizes[reached[first] - 1]
    state, members = new_stream(), np.empty((largest, 2), dtype=np.int32)
    ends, mass = np.empty(_GROUPS, dtype=np.int64), np.empty(_GROUPS)
    parent, work = np.empty(largest, dtype=np.int32), np.empty((WORK_ROWS, largest), dtype=np.int32)
    for run in range(first, last):
        restart(state, seed, run)
        _grow(parent[: sizes[reached[run] - 1]], weight, state, members, ends, mass)
        for step in range(reached[run]):
            _, _, _, virality, variance = tree_shape(parent[: sizes[step]], work)
            shapes[0, step, run], shapes[1, step, run] = virality, np.sqrt(variance)
