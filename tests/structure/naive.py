"""Slow, obvious versions of the structure kernels, and a way to write small logs by hand."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import polars as pl

from ripplecast.cascades import ACTIONS, UNKNOWN, Cascades, offsets_of


def log_of(*cascades, start=None, **posts):
    """Cascades from lists of (user, parent, age) or (user, parent, age, action), in the order given."""
    rows = [
        (*event, "share" if place else "post")[:4]
        for events in cascades
        for place, event in enumerate(events)
    ]
    user, parent, age, action = zip(*rows, strict=True)
    return Cascades(
        posts=pl.DataFrame({"cascade": [f"c{i}" for i in range(len(cascades))], **posts}),
        start=np.array(start or [0] * len(cascades), dtype=np.int64),
        offsets=offsets_of(np.array([len(events) for events in cascades])),
        age=np.array(age, dtype=np.float64),
        action=np.array([ACTIONS.index(name) for name in action], dtype=np.uint8),
        user=np.array([UNKNOWN if code is None else code for code in user], dtype=np.int32),
        parent=np.array([UNKNOWN if code is None else code for code in parent], dtype=np.int32),
        dated=start is not None,
    )


def events_of(parents):
    """The events of a tree that grew in order, from its parent list."""
    return [(node, parent if node else None, node) for node, parent in enumerate(parents)]


def tree(events):
    """Each node's parent, and what became of its link."""
    firsts = []
    for event in events:
        if event[0] is None or event[0] not in [first[0] for first in firsts]:
            firsts.append(event)
    node_of = {first[0]: node for node, first in enumerate(firsts) if first[0] is not None}
    parents, links = [-1], ["sound"]
    for node, (_, named, age, *_) in enumerate(firsts[1:], 1):
        if named is None:
            parent, link = 0, "no parent named"
        elif named not in node_of:
            parent, link = 0, "parent not in cascade"
        elif node_of[named] == node:
            parent, link = 0, "loop"
        else:
            parent = node_of[named]
            link = "before parent" if firsts[parent][2] > age else "sound"
        parents.append(parent)
        links.append(link)
    for cycle in nx.simple_cycles(nx.DiGraph(list(enumerate(parents))[1:])):
        parents[min(cycle)], links[min(cycle)] = 0, "cycle"
    return parents, links


def shape(parents):
    graph = nx.Graph(list(enumerate(parents))[1:])
    graph.add_node(0)
    depths = nx.single_source_shortest_path_length(graph, 0).values()
    degrees = [degree for _, degree in graph.degree]
    return {
        "size": len(parents),
        "depth": max(depths),
        "breadth": max(Counter(depths).values()),
        "max_degree": max(degrees),
        "structural_virality": nx.average_shortest_path_length(graph) if len(parents) > 1 else None,
        "degree_variance": np.var(degrees),
    }


def log_likelihood(parents, theta):
    """Of a tree that grew in order. A parent of None is an unknown link."""
    degrees, total = [1, 1], 0.0
    for parent in parents[2:]:
        if parent is not None:
            total += math.log(degrees[parent] ** theta / sum(degree**theta for degree in degrees))
            degrees[parent] += 1
        degrees.append(1)
    return total
