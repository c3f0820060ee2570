"""Simulate SVFR cascades on one network or many, as a log or as a summary per cascade."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.parallel import jit, map_threads, thread_count
from ripplecast._core.progress import Advance, task
from ripplecast._core.random import Seed, seed_of, simulated_ids, subseed
from ripplecast._core.validation import MOST_NODES, check_int, require_memory
from ripplecast.cascades import POST, SHARE, UNKNOWN, VIEW, Cascades, offsets_of
from ripplecast.diffusion.networks.graphs import as_network
from ripplecast.diffusion.networks.network import PAPER_NODES, Network, scale_free_network
from ripplecast.diffusion.svfr.spreading import ANY_SOURCE, SpreadTrees, SvfrParameters, spread
from ripplecast.structure.rrt.simulation import NODE_COUNT, trees_of

Part = TypeVar("Part")

PAPER_BETA, PAPER_ALPHA, PAPER_GAMMA = 0.3, 0.8, 0.091

_PILOT_WORK = 50_000
_PILOTS_PER_PIECE = 100
_BYTES_PER_EVENT, _BYTES_PER_TREE = 42, 140
# Larger networks are built one at a time, so that memory does not grow with the number of cores.
_MOST_NODES_AT_ONCE = 8_000_000


def simulate_svfr(
    network: Any = None,
    *,
    beta: float = PAPER_BETA,
    alpha: float = PAPER_ALPHA,
    gamma: float = PAPER_GAMMA,
    messages: int = 100,
    nodes: int | None = None,
    networks: int = 1,
    source: object = None,
    retry: bool = False,
    rng: Seed = None,
) -> Cascades:
    """Spread messages by the Susceptible-View-Forward-Removed model, and return their trees as a log.

    Args:
        network: Whatever `as_network` takes. Without it, `networks` scale-free ones of `nodes` are built.
        beta: The probability of viewing a message that a friend forwards, as a mean over the nodes.
        alpha: A node of degree d views with probability ∝ d^−alpha. At 0 all are alike.
        gamma: The probability of forwarding after a view.
        messages: How many cascades, on each network.
        nodes: The size of the scale-free networks, 100,000 by default.
        networks: How many of them.
        source: The id of the node that posts. By default each message has a random one.
        retry: Try a user at every exposure, not only the first. With `gamma=1` and `alpha=0` this is the
            independent cascade model.
        rng: A seed or a NumPy generator.

    Returns:
        A simulated log, with one row for each user: a share if they forwarded, and otherwise a view. Its
        time is the step, in seconds.

    Example:
        >>> import ripplecast as rc
        >>> rc.simulate_svfr([("a", "b"), ("b", "c")], beta=1, gamma=1, source="a", messages=1)
        Cascades(1 posts, 2 shares, simulated)
    """
    job = _Job.of(network, SvfrParameters(beta, alpha, gamma, retry), messages, nodes, networks, source, rng)
    check_int(NODE_COUNT, job.networks * job.nodes, most=MOST_NODES)
    parts = job.run(_events, bytes_per_node=_BYTES_PER_EVENT)
    sizes, user, parent, age, action, degree = (
        column[0] if len(column) == 1 else np.concatenate(column) for column in zip(*parts, strict=True)
    )
    return Cascades(
        posts=simulated_ids(len(sizes)).to_frame(),
        start=np.zeros(len(sizes), dtype=np.int64),
        offsets=offsets_of(sizes),
        age=age,
        action=action,
        degree=degree,
        user=user,
        parent=parent,
        user_ids=None if job.network is None else job.network.ids,
        dated=False,
        simulated=True,
    )


def summarize_svfr(
    network: Any = None,
    *,
    beta: float = PAPER_BETA,
    alpha: float = PAPER_ALPHA,
    gamma: float = PAPER_GAMMA,
    messages: int = 100,
    nodes: int | None = None,
    networks: int = 1,
    source: object = None,
    retry: bool = False,
    rng: Seed = None,
) -> pl.DataFrame:
    """The cascades of `simulate_svfr`, without keeping their trees: for millions of runs.

    Args:
        network, beta, alpha, gamma, messages, nodes, networks, source, retry, rng: As in `simulate_svfr`.

    Returns:
        A row per cascade. `forwarders` leaves out the poster. `max_forwarder_degree` is the highest degree
        in the network among those who forwarded, the poster included.

    Example:
        >>> import ripplecast as rc
        >>> chain = [("a", "b"), ("b", "c")]
        >>> rc.summarize_svfr(chain, beta=1, gamma=1, source="a", messages=1).select("size", "depth").row(0)
        (3, 2)
    """
    job = _Job.of(network, SvfrParameters(beta, alpha, gamma, retry), messages, nodes, networks, source, rng)

    def summaries(batch: SpreadTrees, graph: Network, first_code: int) -> pl.DataFrame:
        table = batch.summaries(graph)
        codes = table["source"].cast(pl.Int64) + first_code
        return table.with_columns(
            source=codes.cast(pl.String) if graph.ids is None else graph.ids.gather(codes)
        )

    table = pl.concat(job.run(summaries, bytes_per_node=0))
    return table.select(simulated_ids(len(table)), "source", pl.exclude("source"))


@dataclass(frozen=True)
class _Job:
    network: Network | None
    parameters: SvfrParameters
    messages: int
    nodes: int
    networks: int
    source: object
    seed: int

    @classmethod
    def of(
        cls,
        network: Any,
        parameters: SvfrParameters,
        messages: int,
        nodes: int | None,
        networks: int,
        source: object,
        rng: Seed,
    ) -> "_Job":
        messages, networks = check_int("messages", messages), check_int("networks", networks)
        seed = seed_of(rng)
        require_memory(
            messages * networks * _BYTES_PER_TREE,
            Message("cascade_count", "{count} cascades", count=messages * networks),
        )
        if network is None:
            nodes = check_int("nodes", PAPER_NODES if nodes is None else nodes)
            return cls(None, parameters, messages, nodes, networks, source, seed)
        if nodes is not None or networks != 1:
            raise RipplecastError(
                "networks_or_network",
                "{@nodes} and {@networks} build scale-free networks. Give them or a network.",
            )
        network = as_network(network)
        return cls(network, parameters, messages, len(network), 1, source, seed)

    def run(self, keep: Callable[[SpreadTrees, Network, int], Part], *, bytes_per_node: int) -> list[Part]:
        """What `keep` makes of each batch, given its network and the code of that network's node 0."""
        at_once = self.nodes * thread_count() <= _MOST_NODES_AT_ONCE
        with task("Spreading messages", self.messages * self.networks) as advance:
            each = (map_threads if at_once else map)(
                lambda index: self._on_network(index, keep, bytes_per_node, advance), range(self.networks)
            )
            return list(chain.from_iterable(each))

    def _on_network(
        self,
        index: int,
        keep: Callable[[SpreadTrees, Network, int], Part],
        bytes_per_node: int,
        advance: Advance,
    ) -> list[Part]:
        network = self.network or scale_free_network(self.nodes, rng=subseed(self.seed, index))
        source = ANY_SOURCE if self.source is None else network.index(self.source)
        first, last = index * self.messages, (index + 1) * self.messages

        def piece(messages: range, work: float = np.inf) -> tuple[list[Part], int]:
            parts, trees, nodes = [], 0, 0
            for batch in spread(network, self.parameters, messages, self.seed, source=source, work=work):
                trees, nodes = trees + len(batch), nodes + len(batch.node)
                self._require_room(trees, nodes, bytes_per_node)
                parts.append(keep(batch, network, index * self.nodes))
                advance(len(batch))
            return parts, trees

        # A short pilot tells how large the trees are, and so how to split the rest.
        parts, piloted = piece(range(first, last), _PILOT_WORK)
        rest = range(first + piloted, last)
        step = int(
            np.clip(len(rest) // (4 * thread_count()) + 1, piloted, (piloted + 10) * _PILOTS_PER_PIECE)
        )
        pieces = (rest[start : start + step] for start in range(0, len(rest), step))
        return [*parts, *(part for later, _ in map_threads(piece, pieces) for part in later)]

    def _require_room(self, trees: int, nodes: int, bytes_per_node: int) -> None:
        # One large tree among the first few says little about the mean.
        expected = nodes * max(1, self.messages * self.networks / (trees + 20))
        if expected * bytes_per_node > 1e8:
            require_memory(expected * bytes_per_node, trees_of(round(expected)))


def _events(batch: SpreadTrees, network: Network, first_code: int) -> tuple[NDArray[Any], ...]:
    columns = tuple(
        np.empty(len(batch.node), dtype=kind)
        for kind in (np.int32, np.int32, np.float64, np.uint8, np.float32)
    )
    _fill_events(
        batch.offsets, batch.node, batch.parent, batch.forwarded, network.degrees, first_code, columns
    )
    return np.diff(batch.offsets), *columns


@jit
def _fill_events(
    offsets: NDArray[np.int64],
    node: NDArray[np.int32],
    above: NDArray[np.int32],
    forwarded: NDArray[np.bool_],
    degrees: NDArray[np.int32],
    first_code: int,
    columns: tuple[NDArray[Any], ...],
) -> None:
    user, parent, step, action, degree = columns
    for tree in range(len(offsets) - 1):
        root = offsets[tree]
        user[root], parent[root], step[root] = first_code + node[root], UNKNOWN, 0
        action[root], degree[root] = POST, degrees[node[root]]
        for place in range(root + 1, offsets[tree + 1]):
            row, sender = np.uint64(place), np.uint64(root + above[np.uint64(place)])
            user[row], parent[row], step[row] = first_code + node[row], user[sender], step[sender] + 1
            action[row], degree[row] = SHARE if forwarded[row] else VIEW, degrees[np.uint32(node[row])]
