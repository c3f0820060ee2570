"""Tables about trees: a row per cascade, per node, or per spreader."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast._core.validation import check_int
from ripplecast.cascades import UNKNOWN, Cascades, to_microseconds
from ripplecast.io.read import read
from ripplecast.structure.trees.forest import (
    LINKS,
    NO_PARENTS,
    UNNAMED,
    Forest,
    build_forest,
    false_stars_note,
    require_links,
)
from ripplecast.structure.trees.shapes import CHILDREN, DEPTH, SUBTREE, forest_shapes, node_measures

_SHAPES = ("depth", "breadth", "structural_virality", "degree_variance", "max_degree")
_SILENCE = int(DAY * MICROSECONDS)


def trees(log: Cascades, *, views: bool = True, finished: bool = False) -> pl.DataFrame:
    """The size and shape of each cascade's tree.

    Args:
        log: Whatever `read` takes.
        views: Whether users who only viewed the post are in its tree.
        finished: Keep only the cascades that start and end inside the log.

    Returns:
        A row per cascade. What the log cannot tell is null: shapes without parents, and the forward
        probability without views.

    Example:
        >>> import ripplecast as rc
        >>> rc.trees(rc.simulate_rrt(size=3, theta=1, rng=1)).select("size", "max_degree").row(0)
        (3, 2)
    """
    log = read(log)
    forest = build_forest(finished_cascades(log) if finished else log, views=views)
    table = measure_trees(forest, has_views=views and log.has_views)
    if not forest.linked:
        note(NO_PARENTS)
    elif unlinked := table["depth"].null_count():
        note(
            "some_without_parents",
            "{count} of {total} cascades name no parents, so their trees have no shapes.",
            count=unlinked,
            total=len(table),
        )
    if warning := false_stars_note(forest):
        note(warning)
    return table


def measure_trees(forest: Forest, *, has_views: bool) -> pl.DataFrame:
    """The table of `trees`, for a forest that is already built."""
    links = pl.col("size") - 1
    # Nodes that name no parent hang from the root. A whole tree of them is no star, just unknown.
    has_shape = ((pl.col("unnamed") < links) | (links < 2)) & forest.linked
    table = forest_shapes(forest.offsets, forest.parent).with_columns(
        cascade=forest.log.ids,
        unnamed=forest.count(forest.link == UNNAMED),
        unknown=forest.count(forest.link >= UNNAMED),
        forwarders=forest.count(forest.forwarded) - 1,
    )
    *leading, max_degree = (pl.when(has_shape).then(name).alias(name) for name in _SHAPES)
    return table.select(
        "cascade",
        "size",
        *leading,
        pl.when((links > 0) & has_views).then(pl.col("forwarders") / links).alias("forward_probability"),
        pl.when(links > 0).then(pl.col("unknown") / links).alias("unknown_links"),
        max_degree,
        "forwarders",
    )


def finished_cascades(log: Cascades) -> Cascades:
    """The cascades that start inside the log, and whose last event is followed by a silent day."""
    if not log.dated:
        raise RipplecastError(
            "finished_needs_dates",
            "This log's times count from each post, so it does not tell which cascades had finished. "
            "Leave out {@finished}, or give each post's time.",
        )
    keep = log.start + to_microseconds(log.age[log.offsets[1:] - 1]) + _SILENCE <= log.end
    if "post_added" in log.posts.columns:
        keep &= _started_inside(log, log.posts["post_added"].fill_null(False).to_numpy())
    note(
        "finished_count",
        "{count} of {total} cascades start and end inside the log.",
        count=keep.sum(),
        total=len(log),
    )
    return log.take(np.flatnonzero(keep))


def _started_inside(log: Cascades, added: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A post without a row of its own may be older than the log.

    If its time is only that of its first event, a silent day must come before it.
    """
    first_age = log.age[np.minimum(log.offsets[:-1] + added, log.offsets[1:] - 1)]
    opening = (log.start + to_microseconds(first_age)).min(initial=log.end)
    return ~added | (log.start >= opening + np.where(first_age == 0, _SILENCE, 0))


def tree_nodes(log: Cascades, cascade: str | None = None, *, views: bool = True) -> pl.DataFrame:
    """The nodes of every tree, or of one cascade's, in order of arrival.

    Args:
        log: Whatever `read` takes.
        cascade: The id of one post.
        views: Whether users who only viewed the post are in its tree.

    Returns:
        A row per node. `node` counts from 0 within a tree, and `parent_node` refers to it. `direct` counts
        the users who name this one as their parent, and `reach` all users below it. `event` is the row of
        `log` behind the node.

    Example:
        >>> import ripplecast as rc
        >>> rc.tree_nodes(rc.simulate_rrt(size=10, theta=1, rng=1))["reach"][0]
        9
    """
    log = read(log)
    require_links(log)
    first_event = 0
    if cascade is not None:
        index = log.index(cascade)
        log, first_event = log.take([index]), log.offsets[index]
    forest = build_forest(log, views=views)
    tree = np.repeat(np.arange(len(forest), dtype=np.int32), forest.sizes)
    roots, is_root = forest.offsets[tree], forest.parent < 0
    users, (depth, direct, reach) = _users(forest), _spread(forest)
    table = pl.DataFrame(
        {
            "cascade": log.ids.gather(tree),
            "node": np.arange(len(tree)) - roots,
            "parent_node": pl.Series(forest.parent).replace(-1, None),
            "user": log.name_users(users),
            "parent": log.name_users(np.where(is_root, UNKNOWN, users[roots + forest.parent])),
            "age": log.age[forest.event],
            "depth": depth,
            "direct": direct,
            "reach": reach,
            "forwarded": forest.forwarded,
            "link": pl.Series(LINKS, dtype=pl.Enum(LINKS)).gather(forest.link),
            "event": forest.event + first_event,
        }
    )
    if log.degree is not None:
        table = table.with_columns(
            degree=pl.Series(log.degree[forest.event], nan_to_null=True).cast(pl.Int64)
        )
    if log.labels is not None:
        table = table.hstack(log.labels[forest.event].rename({"age": "user_age"}, strict=False))
    return table


def spreaders(
    log: Cascades,
    cascade: str | None = None,
    *,
    top: int | None = 20,
    views: bool = True,
    posters: bool = True,
) -> pl.DataFrame:
    """The users through whom posts reached the most others, across the log or within one cascade.

    `reach` counts all users below them in the trees, and `direct` those who name them as their parent.
    `posters=False` leaves out what users reached with their own posts. `top=None` lists everyone who reached
    anybody.
    """
    log = read(log)
    require_links(log)
    if cascade is not None:
        log = log.take([log.index(cascade)])
    forest = build_forest(log, views=views)
    depth, direct, reach = _spread(forest)
    nodes = pl.DataFrame(
        {"user": _users(forest), "reach": reach, "direct": direct, "depth": depth, "event": forest.event}
    ).filter(pl.col("user") != UNKNOWN, pl.col("reach") > 0, (pl.col("depth") > 0) | posters)
    if cascade is None:
        table = nodes.group_by("user").agg(
            pl.col("reach", "direct").cast(pl.Int64).sum(),
            cascades=pl.len().cast(pl.Int64),
            posts=(pl.col("depth") == 0).sum().cast(pl.Int64),
        )
    else:
        table = nodes.drop("event").with_columns(age=log.age[nodes["event"].to_numpy()])
    if top is not None:
        top = check_int("top", top)
        # Only those who can make the list need their ids, by which ties are broken.
        table = table.filter(pl.col("reach") >= pl.col("reach").top_k(top).min())
    table = table.with_columns(user=log.name_users(table["user"].to_numpy()))
    return table.sort("reach", "direct", "user", descending=[True, True, False]).slice(0, top)


def _users(forest: Forest) -> NDArray[np.int32]:
    assert forest.log.user is not None
    return forest.log.user[forest.event]


def _spread(forest: Forest) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Each node's depth, its children by known links, and its descendants."""
    measures = node_measures(forest.offsets, forest.parent)
    measures[CHILDREN, forest.offsets[:-1]] -= forest.count(forest.link >= UNNAMED)
    return measures[DEPTH], measures[CHILDREN], measures[SUBTREE] - 1
