"""Social networks as compressed rows, and the paper's scale-free configuration model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.parallel import jit
from ripplecast._core.random import Seed, below, generator, new_stream, restart, seed_of
from ripplecast._core.validation import MOST_NODES, check_int, check_number, require_memory
from ripplecast.cascades import offsets_of

PAPER_NODES = 100_000

_BYTES_PER_NODE, _BYTES_PER_STUB = 32, 8
_BLOCK = 256


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """What node i shares reaches `neighbours[offsets[i] : offsets[i + 1]]`. No loops, no double links.

    `as_network` and `scale_free_network` make one.

    Example:
        >>> import ripplecast as rc
        >>> network = rc.as_network([("a", "b"), ("b", "c")])
        >>> network.degrees.tolist(), network.to_polars().rows()
        ([1, 2, 1], [('a', 'b'), ('b', 'c')])
    """

    offsets: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    ids: pl.Series | None = None
    """The id behind each node, as text. Without it, a node's number is its id."""
    directed: bool = False

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        kind = "directed links" if self.directed else "links"
        return f"Network({len(self):,} nodes, {self.links:,} {kind}, mean degree {self.mean_degree:.2f})"

    @property
    def links(self) -> int:
        return len(self.neighbours) // (1 if self.directed else 2)

    @property
    def mean_degree(self) -> float:
        return len(self.neighbours) / len(self)

    @cached_property
    def degrees(self) -> NDArray[np.int32]:
        """Each node's friends, or its followers where links have a direction."""
        return np.diff(self.offsets).astype(np.int32)

    @cached_property
    def feeds(self) -> NDArray[np.int32]:
        """How many nodes compete for each one's attention: its friends, or those that it follows."""
        if not self.directed:
            return self.degrees
        return np.bincount(self.neighbours, minlength=len(self)).astype(np.int32)

    @cached_property
    def feed_counts(self) -> NDArray[np.int64]:
        """How many nodes have each value of `feeds`, from 0."""
        return np.bincount(self.feeds)

    def index(self, node: object) -> int:
        """The number of the node with this id."""
        if self.ids is None:
            node = int(node) if isinstance(node, str) and node.isdecimal() else node
            return check_int("source", node, least=0, most=len(self) - 1)
        position = self.ids.index_of(str(node))
        if position is None:
            raise RipplecastError(
                "no_such_node", 'The network has no node with the id "{node}".', node=str(node)
            )
        return position

    def to_polars(self) -> pl.DataFrame:
        """The edge list, as `source` and `target`."""
        source = np.repeat(np.arange(len(self), dtype=np.int32), self.degrees)
        links = pl.DataFrame({"source": source, "target": self.neighbours})
        links = links if self.directed else links.filter(source < self.neighbours)
        return links if self.ids is None else pl.DataFrame({end.name: self.ids.gather(end) for end in links})


def scale_free_network(
    nodes: int = PAPER_NODES,
    *,
    exponent: float = 2.5,
    min_degree: int = 10,
    max_degree: int | None = None,
    rng: Seed = None,
) -> Network:
    """A configuration model with degrees ∝ k^−exponent. The defaults are the paper's.

    Args:
        nodes: How many users.
        exponent: How fast the share of users falls with their degree.
        min_degree: The lowest degree, before loops and double links are erased.
        max_degree: The highest. By default nodes^(1 / (exponent − 1)).
        rng: A seed or a NumPy generator.

    Returns:
        An undirected network, without loops or double links.

    Example:
        >>> import ripplecast as rc
        >>> len(rc.scale_free_network(1_000, rng=1))
        1000
    """
    degrees, odds = degree_distribution(nodes, exponent, min_degree, max_degree)
    nodes, seed = int(nodes), seed_of(rng)
    require_memory(nodes * (_BYTES_PER_NODE + _BYTES_PER_STUB * float(degrees @ odds)), network_of(nodes))
    random = generator(seed)
    stubs = np.repeat(degrees, random.multinomial(nodes, odds))
    random.shuffle(stubs)
    # Stubs pair up, so their number must be even.
    stubs[0] += stubs.sum() % 2 * (1 if stubs[0] < degrees[-1] else -1)
    offsets = offsets_of(stubs)
    ends = np.repeat(np.arange(nodes, dtype=np.int32), stubs)
    _pair(ends, seed)
    neighbours = np.empty_like(ends)
    _link(ends, offsets[:-1].copy(), neighbours)
    del ends
    _erase(offsets, neighbours, np.full(nodes, -1, dtype=np.int32))
    return Network(offsets, neighbours[: offsets[-1]])


def network_of(nodes: int) -> Message:
    return Message("network_of", "A network of {nodes} nodes", nodes=nodes)


def degree_distribution(
    nodes: int, exponent: float = 2.5, min_degree: int = 10, max_degree: int | None = None
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The degrees of a scale-free network and their probabilities, before anything is erased."""
    min_degree = check_int("min_degree", min_degree)
    nodes = check_int("nodes", nodes, least=min_degree + 1, most=MOST_NODES)
    exponent = check_number("exponent", exponent, least=1.5, most=20)
    if max_degree is None:
        max_degree = int(np.clip(nodes ** (1 / (exponent - 1)) + 1e-9, min_degree, nodes - 1))
    max_degree = check_int("max_degree", max_degree, least=min_degree, most=nodes - 1)
    require_memory(_BYTES_PER_NODE * nodes, network_of(nodes))
    degrees = np.arange(min_degree, max_degree + 1)
    odds = (degrees / min_degree) ** -exponent
    return degrees, odds / odds.sum()


@jit
def _pair(ends: NDArray[np.int32], seed: int) -> None:
    """Rearrange the stubs so that places 2i and 2i + 1 form a uniformly random matching. O(stubs)."""
    state, partners = new_stream(), np.empty(_BLOCK, dtype=np.int64)
    restart(state, seed, 0)
    for first in range(1, len(ends), 2 * _BLOCK):
        count = min(_BLOCK, (len(ends) - first + 1) // 2)
        # Drawn ahead, so that the swaps' cache misses overlap.
        for pair in range(count):
            place = first + 2 * pair
            partners[pair] = place + below(state, len(ends) - place)
        for pair in range(count):
            own, partner = np.uint64(first + 2 * pair), np.uint64(partners[pair])
            ends[own], ends[partner] = ends[partner], ends[own]


@jit
def _link(ends: NDArray[np.int32], free: NDArray[np.int64], neighbours: NDArray[np.int32]) -> None:
    """Write each pair into both nodes' rows, whose first `free` places are given."""
    for place in range(len(ends)):
        node = np.uint32(ends[place])
        neighbours[np.uint64(free[node])] = ends[np.uint64(place ^ 1)]
        free[node] += 1


@jit
def _erase(offsets: NDArray[np.int64], neighbours: NDArray[np.int32], met_by: NDArray[np.int32]) -> None:
    """Drop loops and repeats from each row, and close the gaps."""
    kept, first = 0, 0
    for node in range(len(met_by)):
        met_by[node] = node
        for place in range(first, offsets[node + 1]):
            other = np.uint32(neighbours[np.uint64(place)])
            if met_by[other] != node:
                met_by[other] = node
                neighbours[np.uint64(kept)] = other
                kept += 1
        first, offsets[node + 1] = offsets[node + 1], kept
