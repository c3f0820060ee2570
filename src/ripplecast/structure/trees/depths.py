"""The depth of each post's tree of shares at a cut-off.

A ranking asks this of the largest posts at every moment. So each tree is built from the log's own columns,
into memory that serves them all in turn.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_ranges
from ripplecast.cascades import Cascades, Cutoffs, offsets_of
from ripplecast.cascades.counts import last_rows
from ripplecast.structure.trees.forest import UNNAMED, build_trees, forwarding_action
from ripplecast.structure.trees.shapes import DEPTH, WORK_ROWS, measure_nodes

Rows = NDArray[np.int64]

_GRAIN = 300_000


def depths_at(log: Cascades, cutoffs: Cutoffs) -> pl.Series:
    """`depth` as in `trees(log.as_of(cutoffs), views=False)`, for a log with users and parents."""
    assert log.user is not None
    assert log.parent is not None
    columns, forwarding = (log.user, log.parent, log.action, log.age), forwarding_action(log)
    posts = log.offsets[cutoffs.cascade]
    sizes = last_rows(log.offsets, log.age, cutoffs.cascade, cutoffs.age) + 1 - posts

    def run(first: int, last: int) -> NDArray[np.float64]:
        return _depths(posts[first:last], sizes[first:last], *columns, forwarding)

    return pl.Series("depth", np.concatenate(map_ranges(run, offsets_of(sizes), _GRAIN)), nan_to_null=True)


@jit
def _depths(
    posts: Rows,
    sizes: Rows,
    user: NDArray[np.int32],
    named: NDArray[np.int32],
    action: NDArray[np.uint8],
    age: NDArray[np.float64],
    forwarding: int,
) -> NDArray[np.float64]:
    most = sizes.max() if len(sizes) else 0
    scratch, work = np.empty(5 * most, np.int32), np.empty((WORK_ROWS, most), np.int32)
    nodes, parent, event = np.empty(1, np.int64), np.empty(most, np.int32), np.empty(most, np.int64)
    link, forwarded, depths = np.empty(most, np.uint8), np.empty(most, np.bool_), np.empty(len(posts))
    for i, post in enumerate(posts):
        columns = user[post:], named[post:], action[post:], age[post:]
        offsets = np.array([0, sizes[i]])
        build_trees(offsets, *columns, False, forwarding, scratch, nodes, parent, event, link, forwarded)
        size = nodes[0]
        measure_nodes(parent[:size], work)
        has_shape = size < 3 or (link[1:size] != UNNAMED).any()
        depths[i] = work[DEPTH, :size].max() if has_shape else np.nan
    return depths
