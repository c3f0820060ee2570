"""Tables about trees: a row per cascade, per node, or per spreader."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import Duration
from ripplecast._core.progress import note
from ripplecast._core.validation import check_choice, check_int
from ripplecast.cascades import UNKNOWN, Cascades
from ripplecast.structure.trees.forest import (
    LINKS,
    UNNAMED,
    Forest,
    build_forest,
    false_stars_note,
    missing_links,
    require_links,
)
from ripplecast.structure.trees.selection import is_inferred, tree_log
from ripplecast.structure.trees.shapes import CHILDREN, DEPTH, SUBTREE, forest_shapes, node_measures

TO_DEPTH, TO_USERS = 3, 10
SPREADER_SORTS = {"direct": "direct", "steady": "without_best", "reach": "reach"}

_SHAPES = ("depth", "breadth", "structural_virality", "degree_variance", "max_degree")


def trees(
    log: Any,
    *,
    views: bool = True,
    finished: bool = False,
    at: Duration | None = None,
    messages: bool = False,
    to_depth: int = TO_DEPTH,
    to_users: int = TO_USERS,
    measure: str | None = None,
) -> pl.DataFrame:
    """The size, shape and speed of each cascade's tree.

    Args:
        log: Whatever `read` takes.
        views: Whether users who only viewed the post are in its tree.
        finished: Keep only the cascades that start and end inside the log.
        at: Measure each tree at this age, such as "1d", and leave out younger ones.
        messages: Make each message a node, and not each user, as for reply threads.
        to_depth: The depth whose time is measured, in seconds, as `time_to_depth_3`.
        to_users: The size whose time is measured, in seconds, as `time_to_10_users`.
        measure: "comments" gives the trees of comments, and not of shares.

    Returns:
        A row per cascade, followed by the posts' own columns. What the log cannot tell is null: shapes
        without parents, the forward probability without views, and the time to a mark never reached.

    Example:
        >>> import ripplecast as rc
        >>> table = rc.trees(rc.simulate_rrt(size=3, theta=1, rng=1), to_users=3)
        >>> table.select("size", "max_degree", "time_to_3_users").row(0)
        (3, 2, 2.0)
    """
    log = tree_log(log, measure=measure, finished=finished, at=at, messages=messages)
    return tree_table(shaped_forest(log, views=views), views and log.has_views, to_depth, to_users)


def tree_table(forest: Forest, has_views: bool, to_depth: int, to_users: int) -> pl.DataFrame:
    """The table of `trees`. `has_views` tells of the whole log, of which the forest may be a part."""
    to_depth, to_users = check_int("to_depth", to_depth), check_int("to_users", to_users, least=2)
    table = measure_trees(forest, has_views=has_views, to_depth=to_depth, to_users=to_users)
    if forest.linked and (unlinked := table["depth"].null_count()):
        note(
            "some_without_parents",
            "{count} of {total} cascades name no parents, so their trees have no shapes.",
            count=unlinked,
            total=len(table),
        )
    own = forest.log.posts.drop("cascade", "post_added", strict=False).rename(
        lambda name: f"post_{name}" if name in table else name
    )
    return table.hstack(own.get_columns())


def shaped_forest(log: Cascades, *, views: bool = True, links: NDArray[np.int64] | None = None) -> Forest:
    """The forest, without parents that tell nothing. The user is told why shapes are missing or unsure.

    For a part of a log, `links` are the whole's, as in `missing_links`.
    """
    missing = missing_links(log, counts=links)
    forest = build_forest(replace(log, parent=None) if missing else log, views=views)
    if warning := missing or false_stars_note(forest):
        note(warning)
    return forest


def measure_trees(
    forest: Forest, *, has_views: bool, to_depth: int = TO_DEPTH, to_users: int = TO_USERS
) -> pl.DataFrame:
    """A row of measures per tree."""
    links = pl.col("size") - 1
    # Nodes that name no parent hang from the root. A whole tree of them is no star, just unknown.
    has_shape = ((pl.col("unnamed") < links) | (links < 2)) & forest.linked
    table = forest_shapes(forest.offsets, forest.parent, to_depth).with_columns(
        cascade=forest.log.ids,
        unnamed=forest.count(forest.link == UNNAMED),
        unknown=forest.count(forest.link >= UNNAMED),
        forwarders=forest.count(forest.forwarded) - 1,
    )
    *leading, max_degree = (pl.when(has_shape).then(name).alias(name) for name in _SHAPES)
    by_depth, by_users = speed_columns(to_depth, to_users)
    return table.select(
        "cascade",
        "size",
        *leading,
        pl.when((links > 0) & has_views).then(pl.col("forwarders") / links).alias("forward_probability"),
        pl.when(links > 0).then(pl.col("unknown") / links).alias("unknown_links"),
        max_degree,
        "forwarders",
        pl.when(has_shape).then(_age_of(forest, table["first_at_depth"].to_numpy())).alias(by_depth),
        _age_of(forest, to_users - 1).alias(by_users),
    )


def speed_columns(to_depth: int, to_users: int) -> tuple[str, str]:
    return f"time_to_depth_{to_depth}", f"time_to_{to_users}_users"


def _age_of(forest: Forest, node: NDArray[np.int64] | int) -> pl.Series:
    """When each tree got its node of this number: null if it never did, or its start was not seen.

    No time is shorter than a step of the log's clock, where that gives only hours or dates.
    """
    reached = (node < forest.sizes) & forest.log.seen_from_start
    ages = np.full(len(forest), np.nan)
    ages[reached] = forest.log.age[forest.event[(forest.offsets[:-1] + node)[reached]]]
    return pl.Series(np.maximum(ages, forest.log.resolution), nan_to_null=True)


def tree_nodes(
    log: Any,
    cascade: str | None = None,
    *,
    views: bool = True,
    messages: bool = False,
    measure: str | None = None,
) -> pl.DataFrame:
    """The nodes of every tree, or of one cascade's, in order of arrival.

    Args:
        log: Whatever `read` takes.
        cascade: The id of one post.
        views, messages, measure: As in `trees`.

    Returns:
        A row per node. `node` counts from 0 within a tree, and `parent_node` refers to it. `direct` counts
        the users who name this one as their parent, and `reach` all users below it. `event` is the row of
        `log` behind the node. Trees from `infer_parents` have the column `inferred`.

    Example:
        >>> import ripplecast as rc
        >>> rc.tree_nodes(rc.simulate_rrt(size=10, theta=1, rng=1))["reach"][0]
        9
    """
    log = tree_log(log, measure=measure, messages=messages)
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
    if is_inferred(log):
        table = table.with_columns(log.posts["inferred"].gather(tree))
    if log.degree is not None:
        table = table.with_columns(
            degree=pl.Series(log.degree[forest.event], nan_to_null=True).cast(pl.Int64)
        )
    if log.labels is not None:
        table = table.hstack(log.labels[forest.event].rename({"age": "user_age"}, strict=False))
    return table


def spreaders(
    log: Any,
    cascade: str | None = None,
    *,
    top: int | None = 20,
    sort: str = "direct",
    views: bool = True,
    posters: bool = True,
    measure: str | None = None,
) -> pl.DataFrame:
    """The users from whom the most others had a post, across the log or within one cascade.

    Args:
        log: Whatever `read` takes.
        cascade: The id of one post.
        top: How many to list, or None for everyone who reached anybody.
        sort: "direct" credits each person to the one user whom they name as parent. "steady" does the same
            without each user's best post. "reach" credits them to every user on the chain above them.
        posters: Whether what users reached with their own posts counts.
        views, measure: As in `trees`.

    Returns:
        A row per user, with `reach` and `direct`. Across the log, `cascades` and `posts` count those in which
        they reached somebody, `shared` all that they passed on, `median` is their `direct` in the middle one
        of those, and `without_best` their `direct` in all but the best.

    Example:
        >>> import ripplecast as rc
        >>> rc.spreaders("examples/shares.csv", top=3, sort="steady").columns
        ['user', 'reach', 'direct', 'cascades', 'posts', 'shared', 'median', 'without_best']
    """
    check_choice("sort", sort, [name for name in SPREADER_SORTS if cascade is None or name != "steady"])
    log = tree_log(log, measure=measure)
    require_links(log)
    if cascade is not None:
        log = log.take([log.index(cascade)])
    forest = build_forest(log, views=views)
    depth, direct, reach = _spread(forest)
    nodes = pl.DataFrame(
        {"user": _users(forest), "reach": reach, "direct": direct, "depth": depth, "event": forest.event}
    ).filter(pl.col("user") != UNKNOWN, (pl.col("depth") > 0) | posters, forest.forwarded | (reach > 0))
    table, key = nodes.filter(pl.col("reach") > 0), SPREADER_SORTS[sort]
    if cascade is None:
        table = table.group_by("user").agg(
            pl.col("reach", "direct").cast(pl.Int64).sum(),
            cascades=pl.len().cast(pl.Int64),
            posts=(pl.col("depth") == 0).sum().cast(pl.Int64),
            without_best=pl.col("direct").cast(pl.Int64).sum() - pl.max("direct"),
        )
    if top is not None:
        top = check_int("top", top)
        # Only those who can make the list need their ids, by which ties are broken.
        table = table.filter(pl.col(key) >= pl.col(key).top_k(top).min())
    if cascade is None:
        usual = nodes.join(table, on="user", how="semi").group_by("user")
        table = table.join(usual.agg(shared=pl.len().cast(pl.Int64), median=pl.median("direct")), on="user")
        table = table.select(pl.exclude("without_best"), "without_best")
    else:
        table = table.drop("event").with_columns(age=log.age[table["event"].to_numpy()])
    labelled = {"inferred": True} if is_inferred(log) else {}
    table = table.with_columns(user=log.name_users(table["user"].to_numpy()), **labelled)
    return table.sort(key, "direct", "reach", "user", descending=[True, True, True, False]).slice(0, top)


def _users(forest: Forest) -> NDArray[np.int32]:
    assert forest.log.user is not None
    return forest.log.user[forest.event]


def _spread(forest: Forest) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Each node's depth, its children by known links, and its descendants."""
    measures = node_measures(forest.offsets, forest.parent)
    measures[CHILDREN, forest.offsets[:-1]] -= forest.count(forest.link >= UNNAMED)
    return measures[DEPTH], measures[CHILDREN], measures[SUBTREE] - 1
