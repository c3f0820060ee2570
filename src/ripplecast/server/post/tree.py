"""The whole tree, laid out in rings, with sharers that would be drawn on one spot merged into one mark."""

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from ripplecast.cascades import Cascades
from ripplecast.server.replies import Columns
from ripplecast.structure.trees.forest import LINKS, UNNAMED
from ripplecast.structure.trees.tables import spreaders

MOST_MARKS = 5_000
TOP_SPREADERS = 10

_MOST_RINGS = 25
_GOLDEN = 0.6180339887
_FINEST_GRID = 400.0
_BAND = 0.55


def whole_tree(post: Cascades, nodes: pl.DataFrame, ends: NDArray[np.float64]) -> dict[str, Any]:
    """Marks and top spreaders for the `tree_nodes` of one post, whose timeframes end at the ages `ends`.

    `turn` is a fraction of a circle, and `radius` runs from 0 to 1. A generation is a ring, within
    which later sharers lie further out. A mark appears, and is linked, as the earliest of its sharers is.
    """
    parent = nodes["parent_node"].fill_null(0).to_numpy()
    depth, reach = nodes["depth"].to_numpy(), nodes["reach"].to_numpy().astype(np.int64)
    rings = _rings(depth)
    radius = rings[depth] - np.diff(rings, prepend=0)[depth] * _BAND * np.linspace(1, 0, len(nodes))
    turn = _turns(parent, reach + 1)
    frame = np.searchsorted(ends, nodes["age"].to_numpy())
    places = pl.DataFrame({"turn": turn.round(4), "radius": radius.round(4), "frame": frame})
    shown, mark = _merge(turn, radius)
    top = spreaders(post, post.ids[0], top=TOP_SPREADERS, views=False, posters=False)
    located = nodes.select("user", cs.by_name("degree", require_all=False)).hstack(places)
    return {
        "marks": Columns(places[shown].with_columns(source=mark[parent[shown]], reach=reach[shown])),
        "rings": rings[1:] if len(rings) <= _MOST_RINGS else [],
        "sharers": np.bincount(frame[1:], minlength=len(ends)).cumsum(),
        "depth": _deepest_by_frame(frame, depth, len(ends)),
        "unknown_links": nodes["link"].is_in(LINKS[UNNAMED:]).sum(),
        "spreaders": top.join(located, on="user", maintain_order="left"),
    }


def _rings(depth: NDArray[np.integer]) -> NDArray[np.float64]:
    """Each generation's outer radius: between even steps, and areas that match the generations' sizes."""
    sizes = np.bincount(depth)
    sizes[0] = 0
    filled = sizes.cumsum() / max(len(depth) - 1, 1)
    return 0.6 * np.sqrt(filled) + 0.4 * np.sqrt(np.linspace(0, 1, len(sizes)))


def _turns(parent: NDArray[np.integer], span: NDArray[np.int64]) -> NDArray[np.float64]:
    """The middle of each node's wedge. Children divide their parent's wedge by their subtrees' sizes."""
    # Large subtrees come early, and would all lie on one side if siblings kept their order.
    children = np.arange(1, len(parent))
    order = children[np.argsort(parent[1:] + children * _GOLDEN % 1)]
    before = np.cumsum(span[order]) - span[order]
    start = np.zeros(len(parent))
    start[order] = before - before[np.searchsorted(parent[order], parent[order])] + 0.5
    # Pointer doubling adds up the starts along each path to the root, in log(depth) passes.
    above = parent
    while above.any():
        start, above = start + start[above], above[above]
    return (start + span / 2) / span[0]


def _merge(
    turn: NDArray[np.float64], radius: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first node in each cell of a grid coarse enough for MOST_MARKS, and each node's mark."""
    if len(turn) <= MOST_MARKS:
        return np.arange(len(turn)), np.arange(len(turn))
    x, y = radius * np.sin(2 * np.pi * turn) + 1, radius * np.cos(2 * np.pi * turn) + 1
    grid = _FINEST_GRID
    while True:
        cell = (x * grid / 2).astype(np.int64) * 1024 + (y * grid / 2).astype(np.int64)
        filled = np.count_nonzero(np.bincount(cell))
        if filled <= MOST_MARKS:
            break
        grid *= 0.95 * np.sqrt(MOST_MARKS / filled)
    first = np.full(cell.max() + 1, len(cell))
    np.minimum.at(first, cell, np.arange(len(cell)))
    shown = np.sort(first[first < len(cell)])
    return shown, np.searchsorted(shown, first[cell])


def _deepest_by_frame(frame: NDArray[np.int64], depth: NDArray[np.integer], frames: int) -> NDArray[np.int64]:
    deepest = np.zeros(frames, np.int64)
    np.maximum.at(deepest, frame, depth.astype(np.int64))
    return np.maximum.accumulate(deepest)
