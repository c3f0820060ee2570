"""The Susceptible-View-Forward-Removed process: who views a message, and the kernel that spreads it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast._core.random import below, exponential, new_stream, restart, uniform
from ripplecast._core.validation import check_number
from ripplecast.diffusion.networks.network import Network
from ripplecast.structure.trees.shapes import forest_shapes

ANY_SOURCE = -1
HIGHEST_ALPHA = 10

_BATCH_NODES = 2**20
# In units of one link looked at.
_WORK_PER_MESSAGE = 20


@dataclass(frozen=True)
class SvfrParameters:
    """How users react to a message."""

    beta: float
    """The mean view probability over the nodes."""
    alpha: float
    """How fast a node's view probability falls with its degree."""
    gamma: float
    """The probability that a viewer forwards."""
    retry: bool = False
    """Whether a user who ignored the message is tried again at each further exposure."""
    views: bool = True
    """False leaves out of the trees those who only viewed. Not with `retry`."""

    def __post_init__(self) -> None:
        check_number("beta", self.beta, most=1)
        check_number("alpha", self.alpha, most=HIGHEST_ALPHA)
        check_number("gamma", self.gamma, most=1)


@dataclass(frozen=True)
class SpreadTrees:
    """Trees in order of arrival. Tree i owns nodes `offsets[i]` to `offsets[i + 1] - 1`."""

    offsets: NDArray[np.int64]
    node: NDArray[np.int32]
    parent: NDArray[np.int32]
    """The position of each node's parent within its tree."""
    forwarded: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def summaries(self, network: Network) -> pl.DataFrame:
        roots = self.offsets[:-1]
        shapes = forest_shapes(self.offsets, self.parent)
        return shapes.with_columns(
            source=self.node[roots],
            forwarders=np.add.reduceat(self.forwarded, roots, dtype=np.int64) - 1,
            max_forwarder_degree=np.maximum.reduceat(network.degrees[self.node] * self.forwarded, roots),
        )


def view_probabilities(counts: NDArray[np.int64], beta: float, alpha: float) -> NDArray[np.float64]:
    """min(1, c·d^−α) for each degree d, where `counts[d]` nodes have it, with c such that the mean is β.

    Nodes of degree 0 are never exposed, and stay out of the mean.
    """
    chances = np.zeros(len(counts))
    degrees = np.flatnonzero(counts[1:]) + 1
    if alpha == 0 or not len(degrees):
        chances[degrees] = beta
        return chances
    nodes, weights = counts[degrees], (degrees / degrees[0]) ** -alpha
    # The c that gives the mean if all lower degrees are capped. The first to need no cap itself is right.
    scales = (beta * nodes.sum() - (np.cumsum(nodes) - nodes)) / np.cumsum((nodes * weights)[::-1])[::-1]
    first = min(np.flatnonzero(scales * weights <= 1), default=-1)
    chances[degrees] = np.minimum(1, scales[first] * weights)
    return chances


def spread(
    network: Network,
    parameters: SvfrParameters,
    messages: range,
    seed: int,
    *,
    source: int = ANY_SOURCE,
    work: float = math.inf,
) -> Iterator[SpreadTrees]:
    """The trees of these messages, on one thread, stopping early once `work` links have been looked at.

    A message's tree depends on the seed and its own number alone. A batch's arrays are reused for the next.
    """
    chances = view_probabilities(network.feed_counts, float(parameters.beta), float(parameters.alpha))
    gamma = float(parameters.gamma)
    if not parameters.views:
        # To those downstream, a viewer who does not forward is the same as one who ignores.
        chances, gamma = chances * gamma, 1.0
    # Pages are only taken up once written, so room for the largest possible tree costs nothing.
    room = len(network) + _BATCH_NODES
    node, parent, rivals, queue = (np.empty(room, dtype=np.int32) for _ in range(4))
    forwarded, offsets = np.empty(room, dtype=np.bool_), np.empty(_BATCH_NODES + 1, dtype=np.int64)
    graph = network.offsets, network.neighbours, network.feeds
    odds = chances, float(chances.max()), gamma, bool(parameters.retry), parameters.alpha == 0
    first = messages.start
    while first < messages.stop and work > 0:
        marks = np.zeros(len(network), dtype=np.uint32)
        count = min(messages.stop - first, _BATCH_NODES)
        trees = offsets[: count + 1], node, parent, forwarded
        done, spent = _spread(graph, odds, (seed, first, source), float(work), trees, (marks, rivals, queue))
        size = offsets[done]
        yield SpreadTrees(offsets[: done + 1], node[:size], parent[:size], forwarded[:size])
        first, work = first + done, work - spent


@jit
def _spread(
    graph: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]],
    odds: tuple[NDArray[np.float64], float, float, bool, bool],
    start: tuple[int, int, int],
    work: float,
    trees: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]],
    scratch: tuple[NDArray[np.uint32], NDArray[np.int32], NDArray[np.int32]],
) -> tuple[int, int]:
    """Fill `trees`, step by step, until they are full or `work` is spent. Returns their count and the work.

    A node's mark is 1 + its row once it has viewed, and that of the root if it has ignored, so marks need no
    clearing between trees. Of the forwarders that reach a viewer in the same step, each is as likely to be
    the parent. With `retry`, failed tries leave no trace, so they are skipped in geometric jumps and the cost
    is O(views); without it, O(links of the forwarders).
    """
    rows, neighbours, feeds = graph
    chances, highest, gamma, retry, alike = odds
    seed, first_message, source = start
    offsets, node, parent, forwarded = trees
    marks, rivals, queue = scratch
    state = new_stream()
    jump = -1 / math.log1p(-highest) if highest > 0 else 1e18
    count, end, spent = 0, 0, 0
    offsets[0] = 0
    while count + 1 < len(offsets) and end + len(marks) <= len(node) and spent < work:
        restart(state, seed, first_message + count)
        root = end
        node[root] = below(state, len(marks)) if source == ANY_SOURCE else source
        parent[root], forwarded[root], marks[node[root]] = -1, True, root + 1
        queue[0], head, tail, end = root, 0, 1, root + 1
        step_start, step_tail = end, 1
        skip = int(min(exponential(state) * jump, 1e18)) if retry else 0
        while head < tail:
            if head == step_tail:
                step_start, step_tail = end, tail
            row = queue[head]
            head += 1
            sender = np.uint32(node[np.uint32(row)])
            link, last = rows[sender] + skip, rows[sender + np.uint32(1)]
            while link < last:
                other = np.uint32(neighbours[np.uint64(link)])
                link += 1 + (int(min(exponential(state) * jump, 1e18)) if retry else 0)
                spent += 1
                if retry and not alike and uniform(state) * highest >= chances[feeds[other]]:
                    continue
                seen = np.int64(marks[other]) - 1
                if seen >= step_start:
                    rivals[seen] += 1
                    if below(state, rivals[seen]) == 0:
                        parent[seen] = row - root
                elif seen < root:
                    if retry or uniform(state) < (highest if alike else chances[np.uint32(feeds[other])]):
                        new = np.uint64(end)
                        forwards = gamma == 1 or uniform(state) < gamma
                        node[new], parent[new], forwarded[new], rivals[new] = other, row - root, forwards, 1
                        queue[np.uint64(tail)] = end
                        tail += forwards
                        end += 1
                        marks[other] = end
                    else:
                        marks[other] = root + 1
            skip = link - last
        count += 1
        offsets[count] = end
        spent += _WORK_PER_MESSAGE
    return count, spent
