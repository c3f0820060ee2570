"""Who shared a post, and from whom: what the views of every timeframe draw on."""

from dataclasses import dataclass

import polars as pl

from ripplecast.explain.analysis import PostAnalysis
from ripplecast.server.post.portrait import Trait, traits
from ripplecast.server.post.propagation import Links
from ripplecast.structure.trees.forest import LINKS, UNNAMED, has_links
from ripplecast.structure.trees.tables import tree_nodes


@dataclass(frozen=True)
class Sharers:
    nodes: pl.DataFrame | None
    """The tree of those who shared, or None if no share names a parent."""
    links: Links
    traits: dict[str, Trait]

    @classmethod
    def of(cls, analysis: PostAnalysis) -> "Sharers":
        nodes = tree_nodes(analysis.post, views=False) if has_links(analysis.post) else None
        if nodes is not None and len(nodes) > 1 and (nodes["link"][1:] == LINKS[UNNAMED]).all():
            nodes = None
        return cls(nodes, Links.of(analysis.post, nodes), traits(analysis.shares))
