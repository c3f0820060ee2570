"""The propagation view: a timeframe's sharers along a line, and the arcs from their parents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import MEASURES, POST, UNKNOWN, Cascades
from ripplecast.structure.trees.forest import LINKS, UNNAMED

MOST_ARCS = 500
MOST_EARLIER_FRAMES = 7


@dataclass(frozen=True)
class Links:
    """The tree by share: a value for the post, at position 0, and for each share."""

    parent: NDArray[np.int64]
    """The parent's first share, or UNKNOWN for the post, a repeated share and an unknown link."""
    caused: NDArray[np.int64]
    """How many sharers name this one as their parent."""

    @classmethod
    def of(cls, post: Cascades, nodes: pl.DataFrame | None) -> "Links":
        """From a post, views included, and the `tree_nodes` of its sharers."""
        share_of_event = np.cumsum(np.isin(post.action, [POST, MEASURES[post.measure]])) - 1
        parent, caused = np.full(share_of_event[-1] + 1, UNKNOWN), np.zeros(share_of_event[-1] + 1, np.int64)
        if nodes is not None:
            share = share_of_event[nodes["event"].to_numpy()]
            known = (nodes["link"].is_in(LINKS[:UNNAMED]) & nodes["parent_node"].is_not_null()).to_numpy()
            parent[share[known]] = share[nodes["parent_node"].fill_null(0).to_numpy()[known]]
            caused[share] = nodes["direct"].to_numpy()
        return cls(parent, caused)


def line_cuts(caused: NDArray[np.int64], most_nodes: int) -> NDArray[np.int64]:
    """Where each node of the line starts among a timeframe's shares, and their number last.

    If there are too many to draw, those who caused the most keep a node, and runs of the rest share one.
    """
    count = len(caused)
    if count <= most_nodes:
        return np.arange(count + 1)
    leaders = np.argsort(-caused, kind="stable")[: most_nodes // 4]
    leaders = leaders[caused[leaders] > 0]
    runs = np.linspace(0, count, most_nodes - 2 * len(leaders) + 1).astype(np.int64)
    return np.unique(np.concatenate([runs, leaders, leaders + 1]))


def propagation(
    shares: Cascades, links: Links, bounds: NDArray[np.int64], frame: int, cuts: NDArray[np.int64]
) -> dict[str, Any]:
    """Nodes, grey nodes and arcs. Timeframe k holds the shares from `bounds[k]` to `bounds[k + 1] - 1`.

    An arc's `source` is a node of the line, or with `earlier` a grey node. Grey node 0 is the post.
    """
    first, last = bounds[frame], bounds[frame + 1]
    node = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
    degree = np.full(last - first, np.nan) if shares.degree is None else shares.degree[first:last]
    table = pl.DataFrame(
        {"node": node, "age": shares.age[first:last], "degree": degree, "caused": links.caused[first:last]},
        nan_to_null=True,
    )
    users = np.full(len(cuts) - 1, UNKNOWN) if shares.user is None else shares.user[first + cuts[:-1]]
    nodes = (
        table.group_by("node", maintain_order=True)
        .agg(pl.col("age").first(), pl.col("degree").mean(), pl.col("caused").sum(), shares=pl.len())
        .with_columns(user=shares.name_users(users))
    )

    parent = links.parent[first:last]
    inside, before = (parent >= first) & (parent < last), (parent != UNKNOWN) & (parent < first)
    earlier, grey = _earlier_frames(np.searchsorted(bounds, parent[before], "right") - 1)
    arcs = pl.concat(
        pl.DataFrame(
            {"source": source, "target": node[rows], "earlier": np.full(len(source), rows is before)}
        )
        for source, rows in ((node[parent[inside] - first], inside), (grey, before))
    )
    # Among equally light arcs, a hash picks evenly along the line.
    arcs = arcs.group_by(pl.all()).len("shares").sort("shares", pl.struct(pl.all()).hash(), descending=True)
    return {
        "nodes": nodes.drop("node"),
        "earlier": earlier,
        "arcs": arcs.head(MOST_ARCS),
        "undrawn": arcs["shares"][MOST_ARCS:].sum(),
        "within": int(inside.sum()),
        "unlinked": int((~inside & ~before).sum()),
    }


def _earlier_frames(frames: NDArray[np.int64]) -> tuple[list[dict[str, int]], NDArray[np.int64]]:
    """The grey nodes for parents in these timeframes (-1 for the post), and each parent's grey node."""
    used = np.unique(frames[frames >= 0])
    merged = max(0, len(used) - MOST_EARLIER_FRAMES + 1)
    spans = [(-1, -1), *([(used[0], used[merged - 1])] if merged else []), *((k, k) for k in used[merged:])]
    grey = np.searchsorted([last for _, last in spans], frames)
    counts = np.bincount(grey, minlength=len(spans))
    nodes = [
        {"first": int(first), "last": int(last), "shares": int(count)}
        for (first, last), count in zip(spans, counts, strict=True)
    ]
    return nodes, grey
