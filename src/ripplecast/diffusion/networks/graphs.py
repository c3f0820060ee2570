"""Turn the user's own network into a `Network`: an edge list, NetworkX, igraph or a SciPy matrix."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ripplecast._core.errors import RipplecastError
from ripplecast._core.validation import MOST_NODES, check_int, require_memory
from ripplecast.diffusion.networks.network import Network, network_of
from ripplecast.structure.rrt.simulation import NODE_COUNT

_BYTES_PER_NODE = 40


class GraphLinks(NamedTuple):
    """A graph's links as they were given, between nodes numbered from 0."""

    sources: Any
    targets: Any
    nodes: int
    ids: pl.Series | None
    directed: bool
    listed: bool
    """True for an edge list, which is `directed` only if its header says who follows whom."""


def as_network(graph: Any, *, directed: bool | None = None) -> Network:
    """A network for `simulate_svfr` and `fit_svfr`. Loops, repeated links and weights are dropped.

    Args:
        graph: An edge list (a file, a table, or a list or array of pairs), a NetworkX or igraph graph, or a
            sparse SciPy matrix.
        directed: Whether a link carries messages only from its first node to its second. By default a graph
            says so itself, a matrix is directed unless it is symmetric, and an edge list only if its columns
            are `follower` and `followee`.

    Returns:
        The network as compressed rows, with its nodes' ids.

    Example:
        >>> import ripplecast as rc
        >>> rc.as_network([("a", "b"), ("b", "c")])
        Network(3 nodes, 2 links, mean degree 1.33)
    """
    if isinstance(graph, Network):
        return graph
    links = links_of(graph)
    return _compress(*links[:4], bool(links.directed if directed is None else directed))


def links_of(graph: Any) -> GraphLinks:
    """The links of whatever `as_network` takes."""
    if isinstance(graph, Network):
        senders = np.repeat(np.arange(len(graph)), graph.degrees)
        return GraphLinks(senders, graph.neighbours, len(graph), graph.ids, graph.directed, False)
    libraries = {kind.__module__.partition(".")[0] for kind in type(graph).__mro__}
    ids = None
    if "networkx" in libraries:
        number = {node: place for place, node in enumerate(graph)}
        ends = np.fromiter((number[end] for link in graph.edges() for end in link), dtype=np.int32)
        sources, targets, nodes, own = ends[::2], ends[1::2], len(number), graph.is_directed()
        ids = pl.Series([str(node) for node in number], dtype=pl.String)
    elif "igraph" in libraries:
        sources, targets = np.array(graph.get_edgelist(), dtype=np.int32).reshape(-1, 2).T
        nodes, own = graph.vcount(), graph.is_directed()
        if "name" in graph.vs.attributes():
            ids = pl.Series([str(name) for name in graph.vs["name"]], dtype=pl.String)
    elif "scipy" in libraries:
        if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
            raise RipplecastError(
                "matrix_not_square",
                "The matrix has the shape {shape}, but a network's must be square.",
                shape=str(graph.shape),
            )
        nodes = check_int(NODE_COUNT, graph.shape[0], most=MOST_NODES)
        require_memory(nodes * _BYTES_PER_NODE, network_of(nodes))
        linked = graph.tocsr() != 0
        (sources, targets), own = linked.nonzero(), (linked != linked.T).nnz > 0
    else:
        sources, targets, ids, own = _from_edge_list(graph)
        nodes = len(ids)
    if ids is not None and ids.n_unique() < len(ids):
        raise RipplecastError(
            "node_named_twice",
            'Two nodes have the name "{name}". Rename one.',
            name=ids.filter(ids.is_duplicated())[0],
        )
    return GraphLinks(
        sources, targets, nodes, ids, bool(own), not libraries & {"networkx", "igraph", "scipy"}
    )


def _from_edge_list(edges: Any) -> tuple[Any, Any, pl.Series, bool]:
    from ripplecast.diffusion.networks.edges import read_edges

    if isinstance(edges, list | tuple | np.ndarray):
        edges = _pairs(edges)
    elif not hasattr(edges, "columns") and not hasattr(edges, "__fspath__") and not isinstance(edges, str):
        raise RipplecastError(
            "not_a_network",
            "A {kind} is not a network. "
            "Give an edge list, a NetworkX or igraph graph, or a sparse SciPy matrix.",
            kind=type(edges).__name__,
        )
    sources, targets, directed = read_edges(edges)
    # Numbered in the order of their ids, so that the order of the rows changes nothing.
    ids = pl.concat([sources, targets]).unique().sort().rename("user")
    codes = pl.Enum(ids)
    return (
        sources.cast(codes).to_physical().to_numpy(),
        targets.cast(codes).to_physical().to_numpy(),
        ids,
        directed,
    )


def _pairs(edges: Any) -> pl.DataFrame:
    pairs = edges if isinstance(edges, np.ndarray) else np.array(edges, dtype=object)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise RipplecastError(
            "links_not_pairs",
            "The links have the shape {shape}, but must be pairs. "
            "For an adjacency matrix, give scipy.sparse.csr_array(matrix).",
            shape=str(pairs.shape),
        )
    if pairs.dtype == object:
        rows = [[None if end is None else str(end) for end in pair] for pair in pairs]
        return pl.DataFrame(rows, schema={"source": pl.String, "target": pl.String}, orient="row")
    return pl.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1]})


def _compress(
    sources: ArrayLike, targets: ArrayLike, nodes: int, ids: pl.Series | None, directed: bool
) -> Network:
    sources, targets = np.asarray(sources, dtype=np.int64), np.asarray(targets, dtype=np.int64)
    proper = sources != targets
    if not proper.any():
        raise RipplecastError(
            "network_unlinked",
            "The network has no links between different nodes, so nothing can spread on it.",
        )
    sources, targets = sources[proper], targets[proper]
    links = sources << 32 | targets
    if not directed:
        links = np.concatenate([links, targets << 32 | sources])
    links.sort()
    links = links[np.append(True, links[1:] != links[:-1])]
    return Network(np.searchsorted(links, np.arange(nodes + 1) << 32), links.astype(np.int32), ids, directed)
