"""Infer who had a post from whom, given who follows whom (Goel et al., 2016)."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import jit, map_ranges
from ripplecast._core.progress import note, task
from ripplecast._core.validation import check_choice
from ripplecast.cascades import POST, UNKNOWN, VIEW, Cascades, offsets_of
from ripplecast.diffusion.networks.graphs import links_of
from ripplecast.diffusion.networks.network import Network
from ripplecast.structure.trees.forest import forwarding_action, missing_links
from ripplecast.structure.trees.selection import tree_log

DIRECTIONS = ("follower-first", "followee-first", "mutual")


def infer_parents(
    log: Any, follows: Any, *, direction: str | None = None, measure: str | None = None
) -> Cascades:
    """Link each share to the last account that its user follows and that shared the post before it.

    A parent that the log names is kept, unless the log only ever names the original's author. A share by
    someone who follows no earlier sharer stays without a parent.

    Args:
        log: Whatever `read` takes. It needs `user`.
        follows: Who follows whom: whatever `as_network` takes, with the log's user ids.
        direction: Which end of a link comes first: "follower-first", "followee-first", or "mutual" for
            friendships. Not needed where the columns are `follower` and `followee`, or a graph is undirected.
        measure: As in `trees`.

    Returns:
        The log with parents. Its posts get the column `inferred`, by which every result labels its trees.

    Example:
        >>> import polars as pl, ripplecast as rc
        >>> shares = pl.DataFrame({"cascade": "p", "time": [0, 60, 90], "user": ["ann", "bo", "cy"]})
        >>> follows = pl.DataFrame({"follower": ["bo", "cy", "cy"], "followee": ["ann", "ann", "bo"]})
        >>> rc.tree_nodes(rc.infer_parents(shares, follows))["parent"].to_list()
        [None, 'ann', 'bo']
    """
    if direction is not None:
        check_choice("direction", direction, DIRECTIONS)
    log = tree_log(log, measure=measure)
    if log.user is None:
        raise RipplecastError(
            "inference_needs_users",
            "The log does not say who shared, so no parents can be inferred. Try {@columns:user=NAME}.",
        )
    with task("Inferring parents"):
        user, users = log.user, int(log.user.max()) + 1
        follower, followee = _follows(follows, direction, log.name_users(np.arange(users)))
        order = np.argsort(follower, kind="stable")
        graph = offsets_of(np.bincount(follower, minlength=users)), followee[order]
        named = (
            np.full_like(user, UNKNOWN) if log.parent is None or missing_links(log, fewest=0) else log.parent
        )
        forwarding = forwarding_action(log)
        sends = np.isin(log.action, [POST, forwarding])
        wanted = np.isin(log.action, [VIEW, forwarding]) & (named == UNKNOWN)
        parent = named.copy()
        map_ranges(
            lambda first, last: _link(log.offsets[first : last + 1], user, sends, wanted, *graph, parent),
            log.offsets,
            grain=max(users // 4, 1),
        )
    linked = parent != named
    note(
        "parents_inferred",
        "Inferred the parent of {linked} of the {wanted} shares that name none. "
        "Any others follow no earlier sharer, and hang from the poster as unknown.",
        linked=linked.sum(),
        wanted=wanted.sum(),
    )
    inferred = np.logical_or.reduceat(linked, log.offsets[:-1])
    return replace(log, parent=parent, posts=log.posts.with_columns(inferred=inferred))


def _follows(
    follows: Any, direction: str | None, users: pl.Series
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The follower and the followee of each link between two of `users`, as positions in that list."""
    links = links_of(follows)
    if isinstance(follows, Network):
        direction = direction or ("followee-first" if follows.directed else "mutual")
    elif links.listed and links.directed:
        direction = "mutual" if direction == "mutual" else "followee-first"
    elif not links.listed and not links.directed:
        direction = "mutual"
    if direction is None:
        raise RipplecastError(
            "direction_unknown",
            "The links do not say who follows whom. Name their columns follower and followee, or give "
            "{@direction:follower-first}, {@direction:followee-first} or {@direction:mutual}.",
        )
    ids = pl.int_range(links.nodes, eager=True).cast(pl.String) if links.ids is None else links.ids
    known = users.drop_nulls()
    codes = ids.replace_strict(known, users.is_not_null().arg_true(), default=UNKNOWN, return_dtype=pl.Int32)
    first, second = codes.to_numpy()[links.sources], codes.to_numpy()[links.targets]
    inside = (first != UNKNOWN) & (second != UNKNOWN) & (first != second)
    if not inside.any():
        raise RipplecastError(
            "follows_unmatched",
            "No link joins two users of the log. "
            'The links have ids like "{theirs}", and the log like "{ours}".',
            theirs="".join(ids.head(1)),
            ours="".join(known.head(1)),
        )
    first, second = first[inside], second[inside]
    if direction == "mutual":
        return np.concatenate([first, second]), np.concatenate([second, first])
    return (first, second) if direction == "follower-first" else (second, first)


@jit
def _link(
    offsets: NDArray[np.int64],
    user: NDArray[np.int32],
    sends: NDArray[np.bool_],
    wanted: NDArray[np.bool_],
    starts: NDArray[np.int64],
    followees: NDArray[np.int32],
    parent: NDArray[np.int32],
) -> None:
    """Fill in the `wanted` parents of a run of cascades. O(the accounts followed, summed over those rows)."""
    last_sent = np.full(len(starts) - 1, -1, dtype=np.int64)
    for tree in range(len(offsets) - 1):
        for row in range(offsets[tree], offsets[tree + 1]):
            if user[row] == UNKNOWN:
                continue
            if wanted[row]:
                latest = -1
                for link in range(starts[user[row]], starts[user[row] + 1]):
                    latest = max(latest, last_sent[followees[link]])
                if latest >= offsets[tree]:
                    parent[row] = user[latest]
            if sends[row]:
                last_sent[user[row]] = row
