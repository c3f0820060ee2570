"""Who shared a post, and from whom: what the views of every timeframe draw on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ripplecast.cascades import MEASURES, UNKNOWN, VIEW, Cascades
from ripplecast.explain.analysis import PostAnalysis
from ripplecast.explain.whatif import BIG_NODE
from ripplecast.server.post.exploration import exploration
from ripplecast.server.post.portrait import FRIEND_BANDS, Trait, traits
from ripplecast.server.post.propagation import Links, line_cuts, propagation
from ripplecast.server.post.tree import whole_tree
from ripplecast.structure.trees.forest import forwarding_action
from ripplecast.structure.trees.tables import tree_nodes

_NODES_PER_COLUMN = 8


@dataclass(frozen=True)
class Sharers:
    analysis: PostAnalysis
    nodes: pl.DataFrame | None
    """The tree of those who shared, or None if the post has none."""
    links: Links
    traits: dict[str, Trait]

    @classmethod
    def of(cls, analysis: PostAnalysis, linked: bool) -> "Sharers":
        analysis.whole.require_events("WeSeer")
        nodes = tree_nodes(analysis.post, views=False) if linked else None
        return cls(analysis, nodes, Links.of(analysis.post, nodes), traits(analysis.events))

    @cached_property
    def tree(self) -> dict[str, Any] | None:
        return None if self.nodes is None else whole_tree(self.analysis.post, self.nodes, self.analysis.ends)


def is_linked(post: Cascades) -> bool:
    """Whether what is counted passes the post on, and the log says from whom anyone had it."""
    action = forwarding_action(post)
    if (
        MEASURES.get(post.measure) != action
        or action not in post.actions
        or post.user is None
        or post.parent is None
    ):
        return False
    return bool(((post.parent != UNKNOWN) & np.isin(post.action, [action, VIEW])).any())


def timeframe_views(analysis: PostAnalysis, sharers: Sharers, frame: int, columns: int) -> dict[str, Any]:
    first, last = analysis.bounds[frame : frame + 2]
    cuts = line_cuts(sharers.links.caused[first:last], columns * _NODES_PER_COLUMN)
    channel = sharers.traits.get("channel")
    return {
        **analysis.timeline.select("start", "shares", end="age").row(frame, named=True),
        "frame": frame,
        "columns": columns,
        "big_node": BIG_NODE,
        "friend_bands": FRIEND_BANDS,
        "linked": sharers.nodes is not None,
        "exploration": exploration(analysis, frame, columns),
        "propagation": propagation(analysis.events, sharers.links, analysis.bounds, frame, cuts),
        "channels": channel and channel.along(first, cuts),
        "portrait": {name: trait.summary(first, last) for name, trait in sharers.traits.items()},
    }
