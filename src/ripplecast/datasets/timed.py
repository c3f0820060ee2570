"""SVFR in continuous time: the kernel that spreads the posts of a simulated stream."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast._core.random import below, exponential, new_stream, restart, uniform
from ripplecast.cascades import POST, SHARE, UNKNOWN, VIEW

CHANNELS = ("moments", "group_chat", "private_chat", "favourites", "official_account")
MOMENTS, GROUP_CHAT, PRIVATE_CHAT, FAVOURITES, OFFICIAL_ACCOUNT = range(5)
NO_CHANNEL = len(CHANNELS)

POST_TYPE = np.dtype(
    [
        ("publisher", np.int64),
        ("home", np.int64),  # The user around whom the publisher's subscribers live.
        ("subscribers", np.int64),
        ("open_rate", np.float64),
        ("appeal", np.float64),  # The forward probability, until readers tire of the post.
        ("niche", np.float64),  # The number of recent shares at which it has halved.
        ("memory", np.float64),  # How long a share counts as recent.
        ("reader_age", np.float64),
        ("rise", np.float64),
        ("fade", np.float64),
        ("wave", np.float64),
        ("last_age", np.float64),
        ("channels", np.float64, (4,)),  # Cumulative probabilities.
    ]
)
EVENT_TYPE = np.dtype(
    [
        ("age", np.float64),
        ("user", np.int32),
        ("parent", np.int32),
        ("action", np.uint8),
        ("channel", np.uint8),
        ("parent_channel", np.uint8),
    ],
    align=True,
)

_MOMENTS_VIEW_RATE = 0.09
_GROUP_VIEW_RATE = 0.25
_PRIVATE_VIEW_RATE = 0.8
_LOCAL_FRIENDS = 0.6
_QUICKEST_REACTION = 4.0
_MEAN_READING_TIME = 40.0


class Readers(NamedTuple):
    friends: NDArray[np.float32]
    keenness: NDArray[np.float32]
    years: NDArray[np.uint8]


@jit
def _friend(owner: int, home: int, slot: int, users: int) -> int:
    """The owner's friend in this slot: a hash, so the network lasts from post to post and takes no memory."""
    bits = np.uint64(owner) << np.uint64(32) | np.uint64(slot)
    for _ in range(3):
        bits = (bits ^ bits >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
    place = (bits >> np.uint64(32)) / 2.0**32
    if place >= _LOCAL_FRIENDS:
        return int((place - _LOCAL_FRIENDS) / (1 - _LOCAL_FRIENDS) * users)
    return (home + users + int((place / _LOCAL_FRIENDS - 0.5) * users / 8)) % users


@jit
def _freshness(post: np.void, age: float) -> float:
    """The factor, at most 1, on the view probability at this age."""
    level = 1 / (1 + (age / post["fade"]) ** 2)
    if age < post["rise"]:
        level *= 0.45 + 0.55 * age / post["rise"]
    if post["wave"] > 0:
        level *= 1 - 0.6 * np.sin(np.pi * age / post["wave"]) ** 2
    return level


@jit
def _audience(channel: int, friends: float) -> tuple[int, float]:
    """How many users a share through this channel reaches, and the probability that each views it."""
    if channel == MOMENTS:
        return int(friends), _MOMENTS_VIEW_RATE
    if channel == GROUP_CHAT:
        return int(min(friends, 15 + friends / 4, 500)), _GROUP_VIEW_RATE
    return (2 if channel == PRIVATE_CHAT else 0), _PRIVATE_VIEW_RATE


@jit
def spread(
    posts: NDArray[np.void],
    first: int,
    readers: Readers,
    delays: NDArray[np.float64],
    views: bool,
    seed: int,
) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    """The events of these posts, numbered from `first`, in order of age, and how many each has.

    Whoever posts or shares queues a view, after a delay drawn from `delays`, for each of their audience who
    will look. A user's first view counts, and may queue a share. Costs O(v log v) for v views. Readers are
    coded from 0, and publisher p as the number of readers plus p.
    """
    users = len(readers.friends)
    last_seen = np.full(users, -1, dtype=np.int32)
    events = np.empty(1024, dtype=EVENT_TYPE)
    sizes = np.zeros(len(posts), dtype=np.int64)
    count, state = 0, new_stream()
    for index in range(len(posts)):
        post = posts[index]
        restart(state, seed, first + index)
        recent, clock = 0.0, 0.0
        queue = [(0.0, users + post["publisher"], UNKNOWN, POST, NO_CHANNEL)]
        while len(queue):
            age, user, parent, action, came_by = heappop(queue)
            recent, clock = recent * np.exp((clock - age) / post["memory"]), age
            channel = NO_CHANNEL
            audience, view_rate, home = 0, 0.5, user
            if action == VIEW:
                if last_seen[user] == index:
                    continue
                last_seen[user] = index
                taste = 0.6 + 0.7 * np.exp(-(((readers.years[user] - post["reader_age"]) / 14) ** 2))
                chance = post["appeal"] * readers.keenness[user] * taste / (1 + recent / post["niche"])
                if uniform(state) < chance:
                    read_by = age + _QUICKEST_REACTION + _MEAN_READING_TIME * exponential(state)
                    if read_by <= post["last_age"]:
                        heappush(queue, (read_by, user, parent, SHARE, came_by))
                if not views:
                    continue
            elif action == SHARE:
                recent += 1
                draw, channel = uniform(state), 0
                while channel < FAVOURITES and draw > post["channels"][channel]:
                    channel += 1
                audience, view_rate = _audience(channel, readers.friends[user])
            else:
                channel = OFFICIAL_ACCOUNT
                audience, view_rate, home = post["subscribers"], post["open_rate"], post["home"]

            if count == len(events):
                events = _doubled(events)
            event = events[count]
            event["age"], event["user"], event["parent"] = age, user, parent
            event["action"], event["channel"], event["parent_channel"] = action, channel, came_by
            count += 1
            sizes[index] += 1

            slot, gap = -1, -1 / np.log1p(-view_rate)
            while audience:
                slot += 1 + int(exponential(state) * gap)
                if slot >= audience:
                    break
                seen_at = age + _QUICKEST_REACTION + delays[below(state, len(delays))]
                if seen_at <= post["last_age"] and uniform(state) < _freshness(post, seen_at):
                    heappush(queue, (seen_at, _friend(user, home, slot, users), user, VIEW, channel))
    return events[:count], sizes


@jit
def _doubled(events: NDArray[np.void]) -> NDArray[np.void]:
    longer = np.empty(2 * len(events), dtype=EVENT_TYPE)
    for index in range(len(events)):
        longer[index] = events[index]
    return longer
