"""Build each cascade's tree: a node per user, linked to the parent that the user's first event names."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.parallel import jit, map_ranges
from ripplecast.cascades import COMMENT, POST, SHARE, UNKNOWN, VIEW, Cascades, offsets_of

# What became of a node's link. From UNNAMED on it is unknown, and the node hangs from the root.
SOUND, EARLY, UNNAMED, ABSENT, LOOP, CYCLE = range(6)
LINKS = ("sound", "before parent", "no parent named", "parent not in cascade", "loop", "cycle")
NO_SINGLE_EVENTS = Message(
    "trees_need_shares",
    "Trees need a row for each single share, and this log has only totals or other events.",
)
NO_PARENTS = Message(
    "no_parents",
    "The log does not say from whom each user had the post (it needs the columns user and parent), "
    "so its trees have no shapes. A list of who follows whom would let them be inferred.",
)
ONLY_POSTERS = Message(
    "only_posters_named",
    "The shares name the original's author as their parent, as in many exports, and not the user from whom "
    "they had the post. So the trees have no shapes. A list of who follows whom would let them be inferred.",
)

_STAR_LINKS = 3
# A few stars may be real. This many, with hardly a link elsewhere, show what the column holds.
_FEWEST_STARS, _STRAY_LINKS = 10, 0.005


@dataclass(frozen=True, repr=False, eq=False)
class Forest:
    """A tree per cascade of `log`. Tree i owns nodes `offsets[i]` to `offsets[i + 1] - 1`.

    Nodes are in order of arrival, so the root is first. A parent can arrive after its child.
    """

    log: Cascades
    offsets: NDArray[np.int64]
    parent: NDArray[np.int32]
    """The position of each node's parent within its tree, and -1 for a root."""
    event: NDArray[np.int64]
    """The event of `log` at which each node arrived."""
    link: NDArray[np.uint8]
    """One of LINKS, by position."""
    forwarded: NDArray[np.bool_]
    """Whether the user posted or shared, at any time."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @property
    def linked(self) -> bool:
        return has_links(self.log)

    def take(self, trees: NDArray[np.integer]) -> "Forest":
        """The trees at these rising positions. Their events stay those of the whole `log`."""
        if len(trees) == len(self):
            return self
        wanted = np.zeros(len(self), dtype=np.bool_)
        wanted[trees] = True
        nodes = np.repeat(wanted, self.sizes)
        columns = (self.parent[nodes], self.event[nodes], self.link[nodes], self.forwarded[nodes])
        return Forest(self.log, offsets_of(self.sizes[trees]), *columns)

    def count(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many nodes of each tree are flagged."""
        return np.add.reduceat(flags, self.offsets[:-1], dtype=np.int64)


def has_links(log: Cascades) -> bool:
    return log.user is not None and log.parent is not None


def missing_links(
    log: Cascades, fewest: int = _FEWEST_STARS, counts: NDArray[np.int64] | None = None
) -> Message | None:
    """Why the log tells no shapes, if it does not. It takes `fewest` stars to show that parents are false.

    For a part of a log, `counts` is the sum of `count_links` over all parts.
    """
    if not has_links(log):
        return NO_PARENTS
    stars, further, elsewhere = count_links(log) if counts is None else counts
    # A lone link can only name the poster, and a few real trees can come close to stars.
    allowed = _STRAY_LINKS * further * (stars >= _FEWEST_STARS)
    return ONLY_POSTERS if stars >= fewest and elsewhere <= allowed else None


def count_links(log: Cascades) -> NDArray[np.int64]:
    """The trees large enough to be stars, the links beyond each tree's first, and those to non-posters."""
    if log.user is None or log.parent is None:
        return np.zeros(3, np.int64)
    roots = log.offsets[:-1]
    named = (log.parent != UNKNOWN) & ((log.action == forwarding_action(log)) | (log.action == VIEW))
    links = np.add.reduceat(named, roots, dtype=np.int64)
    elsewhere = np.count_nonzero(named & (log.parent != np.repeat(log.user[roots], log.sizes)))
    return np.array(
        [np.count_nonzero(links >= _STAR_LINKS), links.sum() - np.count_nonzero(links), elsewhere]
    )


def forwarding_action(log: Cascades) -> int:
    """What passes a post on: a share, or in a log that counts comments, a comment."""
    return COMMENT if log.measure == "comments" and COMMENT in log.actions else SHARE


def require_single_events(log: Cascades) -> None:
    if log.actions - {POST} and not log.actions & {forwarding_action(log), VIEW}:
        raise RipplecastError(NO_SINGLE_EVENTS)


def require_links(log: Cascades) -> None:
    if not has_links(log):
        raise RipplecastError(NO_PARENTS)


def build_forest(log: Cascades, *, views: bool = True) -> Forest:
    """The view trees, or with `views=False` the trees of those who shared. O(events).

    Likes, readings and, unless they are what is counted, comments are no part of a tree.
    """
    events, forwarding = len(log.age), forwarding_action(log)
    user, named = (
        np.full(events, UNKNOWN, dtype=np.int32) if codes is None else codes
        for codes in (log.user, log.parent)
    )
    sizes = np.empty(len(log), dtype=np.int64)
    columns: list[NDArray] = [
        np.empty(events, dtype=kind) for kind in (np.int32, np.int64, np.uint8, np.bool_)
    ]

    def build(first: int, last: int) -> slice:
        offsets = log.offsets[first : last + 1]
        # NumPy asks for huge pages and Numba does not, which tells on the random reads of a giant tree.
        scratch = np.empty(5 * np.diff(offsets).max(initial=0), dtype=np.int32)
        build_trees(
            offsets, user, named, log.action, log.age, views, forwarding, scratch, sizes[first:last], *columns
        )
        return slice(offsets[0], offsets[0] + sizes[first:last].sum())

    filled = map_ranges(build, log.offsets)
    offsets = offsets_of(sizes)
    if offsets[-1] < events:
        columns = [np.concatenate([column[run] for run in filled]) for column in columns]
    return Forest(log, offsets, *columns)


def link_repairs(log: Cascades) -> dict[str, int]:
    """How many links of each kind were not sound. A child before its parent keeps its link."""
    if not has_links(log):
        return {}
    counts = np.bincount(build_forest(log).link, minlength=len(LINKS)).tolist()
    return {
        "unknown parent": counts[UNNAMED] + counts[ABSENT],
        "loop": counts[LOOP],
        "cycle": counts[CYCLE],
        "child before parent": counts[EARLY],
    }


def false_stars_note(forest: Forest) -> Message | None:
    """A sentence, if most links are unknown in the trees that name any parent."""
    links = forest.sizes - 1
    shaped = forest.count(forest.link == UNNAMED) < links
    unknown, total = forest.count(forest.link >= UNNAMED)[shaped].sum(), links[shaped].sum()
    if not forest.linked or 2 * unknown <= total:
        return None
    return Message(
        "false_stars",
        "{share:.0%} of the links name no known parent and hang from the poster, so the trees "
        "look more like stars than they are. Check that `parent` holds the same kind of id as `user`.",
        share=unknown / total,
    )


@jit
def _find(table: NDArray[np.int32], codes: NDArray[np.int32], code: int, keys: tuple[bool, int, int]) -> int:
    """The slot of a hash table that holds the node of the user `code`, or the free one where it belongs."""
    direct, lowest, mask = keys
    if direct:
        return code - lowest if 0 <= code - lowest < mask else mask
    slot = ((code * 0x9E3779B97F4A7C1) >> 31) & mask
    while table[slot] >= 0 and codes[table[slot]] != code:
        slot = (slot + 1) & mask
    return slot


@jit
def build_trees(
    offsets: NDArray[np.int64],
    user: NDArray[np.int32],
    named: NDArray[np.int32],
    action: NDArray[np.uint8],
    age: NDArray[np.float64],
    views: bool,
    forwarding: int,
    scratch: NDArray[np.int32],
    sizes: NDArray[np.int64],
    parent: NDArray[np.int32],
    event: NDArray[np.int64],
    link: NDArray[np.uint8],
    forwarded: NDArray[np.bool_],
) -> None:
    """Write the trees of a run of cascades one after the other, from position `offsets[0]` on."""
    codes, table = scratch[: len(scratch) // 5], scratch[len(scratch) // 5 :]
    root = offsets[0]
    for tree in range(len(sizes)):
        first, last = offsets[tree], offsets[tree + 1]
        lowest, highest = 2**31, UNKNOWN
        for row in range(first, last):
            if user[row] != UNKNOWN:
                lowest, highest = min(lowest, user[row]), max(highest, user[row])
        mask = 1
        while mask + 1 < 2 * (last - first):
            mask = 2 * mask + 1
        # Codes that lie close together index the table directly, and its last slot stands for all others.
        direct = highest - lowest < mask
        if direct:
            mask = max(highest - lowest + 1, 0)
        keys = (direct, lowest, mask)
        for slot in range(mask + 1):
            table[slot] = -1

        size = 0
        for row in range(first, last):
            if not (row == first or action[row] == forwarding or (views and action[row] == VIEW)):
                continue
            code = user[row]
            if code != UNKNOWN:
                slot = _find(table, codes, code, keys)
                if table[slot] >= 0:
                    forwarded[root + table[slot]] |= action[row] != VIEW
                    continue
                table[slot] = size
            codes[size] = code
            parent[root + size], event[root + size] = named[row], row
            forwarded[root + size] = action[row] != VIEW
            size += 1

        if not views:
            # A share that names no parent came from where its user viewed the post.
            for row in range(first, last):
                if action[row] == VIEW and user[row] != UNKNOWN:
                    viewer = table[_find(table, codes, user[row], keys)]
                    if viewer >= 0 and parent[root + viewer] == UNKNOWN:
                        parent[root + viewer] = named[row]

        parent[root], link[root] = -1, SOUND
        in_order = True
        for node in range(1, size):
            code = parent[root + node]
            above, kind = 0, UNNAMED
            if code != UNKNOWN:
                above, kind = table[_find(table, codes, code, keys)], SOUND
                if above < 0 or above == node:
                    above, kind = 0, ABSENT if above < 0 else LOOP
                elif above > node:
                    in_order = False
                    if age[event[root + above]] > age[event[root + node]]:
                        kind = EARLY
            parent[root + node], link[root + node] = above, kind
        if not in_order:
            _cut_cycles(parent[root : root + size], link[root : root + size], codes)
        sizes[tree] = size
        root += size


@jit
def _cut_cycles(parent: NDArray[np.int32], link: NDArray[np.uint8], walk: NDArray[np.int32]) -> None:
    """Hang each cycle from the root by its earliest member, who cannot have had the post from the others."""
    for node in range(len(parent)):
        walk[node] = 0
    for start in range(1, len(parent)):
        node = start
        while node > 0 and walk[node] == 0:
            walk[node] = start
            node = parent[node]
        if node > 0 and walk[node] == start:
            earliest, member = node, parent[node]
            while member != node:
                earliest, member = min(earliest, member), parent[member]
            parent[earliest], link[earliest] = 0, CYCLE
