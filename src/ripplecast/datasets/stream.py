"""A simulated WeChat-like log: timed views and shares, with publishers, channels and profiles."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import task
from ripplecast._core.random import Seed, generator, seed_of
from ripplecast._core.validation import check_int, check_number, require_memory
from ripplecast.cascades import UNKNOWN, Cascades, offsets_of
from ripplecast.datasets.catalogue import CATEGORIES, invent_publishers, invent_titles
from ripplecast.datasets.population import Population, WakingClock, invent_population
from ripplecast.datasets.timed import CHANNELS, POST_TYPE, Readers, spread
from ripplecast.io.options import BEIJING
from ripplecast.io.parsing.times import parse_moment
from ripplecast.models.patterns import PATTERNS
from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel

DEFAULT_END = "2026-03-15 21:00"

_UTC_OFFSET = 8 * HOUR
_POSTS_PER_PUBLISHER = 12
_DELAYS = 2**17
_SHARES_PER_POST, _EVENTS_PER_SHARE = 90, 8
_BYTES_PER_EVENT, _BYTES_PER_USER = 170, 40


def simulate_stream(
    posts: int = 2_000,
    days: float = 12,
    *,
    rng: Seed = None,
    views: bool = True,
    profiles: bool = True,
    users: int = 1_000_000,
    reach: float = 1.0,
    end: str | datetime = DEFAULT_END,
    kernel: MemoryKernel = DEFAULT_KERNEL,
    reveal: bool = False,
) -> Cascades:
    """Simulate SVFR in continuous time, and cut the log at `end`, so that its last posts are still growing.

    Args:
        posts: How many posts are published.
        days: The length of the log.
        rng: A seed or a NumPy generator.
        views: Whether the log records views. The shares are the same either way.
        profiles: Whether it has `gender`, `age`, `region` and `parent_channel`.
        users: How many readers there are.
        reach: A factor on the size of the largest posts.
        end: When the log ends: Beijing time, unless it has an offset.
        kernel: The distribution of the delay from a share to a view.
        reveal: Add each post's `true_pattern` and `true_appeal`, which no real log would have.

    Returns:
        A log that is marked as simulated.

    Example:
        >>> import ripplecast as rc
        >>> log = rc.simulate_stream(posts=20, days=2, users=10_000, rng=1)
        >>> len(log), log.simulated
        (20, True)
    """
    posts, users = check_int("posts", posts), check_int("users", users, least=1_000, most=10**9)
    days = check_number("days", days, least=0.01, most=3_650)
    reach = check_number("reach", reach, least=0.001, most=100)
    # In whole seconds since the start of 1970 in Beijing.
    last, seed = parse_moment(end, BEIJING) // MICROSECONDS + _UTC_OFFSET, seed_of(rng)
    events_expected = posts * _SHARES_PER_POST * max(reach, 0.2) * (_EVENTS_PER_SHARE if views else 1)
    require_memory(
        events_expected * _BYTES_PER_EVENT + users * _BYTES_PER_USER,
        Message("stream_of_posts", "A stream of {posts} posts", posts=posts),
    )
    rng = generator(seed)

    population = invent_population(users, rng)
    publishers = _invent_publishers(-(-posts // _POSTS_PER_PUBLISHER), users, rng)
    clock = WakingClock.covering(last - days * DAY, last)
    opens, closes = clock.from_local(np.array([last - days * DAY, last]))
    posted = np.floor(clock.to_local(np.sort(rng.uniform(opens, closes, posts))))
    plan, table = _invent_posts(posts, publishers, reach, rng)
    waking = clock.from_local(posted)
    plan["last_age"] = closes - waking
    events, sizes = _spread_all(plan, population, kernel.sample(rng, _DELAYS), views, seed)

    local = clock.to_local(np.repeat(waking, sizes) + events["age"])
    reader = np.where(events["user"] < users, events["user"], UNKNOWN)
    offsets = offsets_of(sizes)
    degree = population.friends[reader]
    degree[offsets[:-1]] = plan["subscribers"]
    channels = pl.Series([*CHANNELS, None])
    labels = {"channel": channels.gather(events["channel"])}
    if profiles:
        labels |= {"parent_channel": channels.gather(events["parent_channel"]), **population.profiles(reader)}
    user, parent, user_ids = _code_users(events, users, publishers["publisher"])
    return Cascades(
        posts=table if reveal else table.drop("true_pattern", "true_appeal"),
        start=(posted - _UTC_OFFSET).astype(np.int64) * MICROSECONDS,
        offsets=offsets,
        age=np.rint(local) - np.repeat(posted, sizes),
        action=np.ascontiguousarray(events["action"]),
        degree=degree,
        user=user,
        parent=parent,
        user_ids=user_ids,
        labels=pl.DataFrame(labels),
        timezone=BEIJING,
        simulated=True,
    )


def demo_stream(*, views: bool = True, end: str | datetime = DEFAULT_END) -> Cascades:
    """The demo's log: twelve days, with several large posts still growing on the last."""
    return simulate_stream(posts=2_000, days=12, rng=10, views=views, end=end)


def _invent_publishers(count: int, users: int, rng: np.random.Generator) -> pl.DataFrame:
    category, names = invent_publishers(count, rng)
    return pl.DataFrame(
        {
            "publisher": names,
            "category": category,
            "subscribers": np.clip(rng.lognormal(np.log(1_300), 1.5, count), 20, users / 4).astype(np.int64),
            "home": rng.integers(0, users, count),
            "flair": rng.normal(0, 0.2, count),
            "output": rng.gamma(3, size=count),
        }
    )


def _invent_posts(
    count: int, publishers: pl.DataFrame, reach: float, rng: np.random.Generator
) -> tuple[NDArray[np.void], pl.DataFrame]:
    """What the kernel needs to know of each post, and the table that a log would have."""
    output = publishers["output"].to_numpy()
    plan = np.zeros(count, dtype=POST_TYPE)
    plan["publisher"] = rng.choice(len(publishers), count, p=output / output.sum())
    own = publishers[plan["publisher"]]
    category = own["category"].to_numpy()
    odds = np.cumsum([kind.patterns for kind in CATEGORIES], axis=1)[category]
    pattern = (rng.random((count, 1)) > odds[:, :-1]).sum(axis=1)

    def around(medians: Any, spread: float) -> NDArray[np.float64]:
        return np.broadcast_to(medians, len(PATTERNS))[pattern] * rng.lognormal(0, spread, count)

    plan["home"], plan["subscribers"] = own["home"], own["subscribers"]
    plan["open_rate"] = np.minimum(around([0.07, 0.04, 0.04], 0.4), 0.5)
    plan["appeal"] = np.minimum(around([0.08, 0.085, 0.085], 0.55) * np.exp(own["flair"].to_numpy()), 0.5)
    plan["niche"] = reach * np.minimum(around([700, 350, 150], 1.4), 15_000)
    plan["memory"] = around([8 * HOUR, 4 * HOUR, 3 * HOUR], 0.3)
    plan["fade"] = around([4 * HOUR, 15 * HOUR, 3 * DAY], 0.4)
    plan["rise"] = around([0, 7 * HOUR, 0], 0.4)
    plan["wave"] = around([0, 0, 1.1 * DAY], 0.2)
    plan["reader_age"] = np.array([kind.reader_age for kind in CATEGORIES])[category]
    mix = rng.gamma(40 * np.array([kind.channels for kind in CATEGORIES])[category])
    plan["channels"] = np.cumsum(mix, axis=1) / mix.sum(axis=1, keepdims=True)

    ids = pl.int_range(1, count + 1, eager=True).cast(pl.String).str.zfill(len(str(count)))
    table = {
        "cascade": "p" + ids,
        "title": invent_titles(category, rng),
        "link": "https://example.com/posts/" + ids,
        "category": pl.Series([kind.name for kind in CATEGORIES]).gather(category),
        "length": around(1_400, 0.6).astype(np.int64),
        "publisher": own["publisher"],
        "subscribers": own["subscribers"],
        "true_pattern": pl.Series(PATTERNS).gather(pattern),
        "true_appeal": plan["appeal"].copy(),
    }
    return plan, pl.DataFrame(table)


def _spread_all(
    plan: NDArray[np.void],
    population: Population,
    delays: NDArray[np.float64],
    views: bool,
    seed: int,
) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    readers = Readers(population.friends, population.keenness, population.years)
    batch = max(100, len(plan) // 256)
    with task("Simulating posts", len(plan)) as advance:

        def run(first: int) -> tuple[NDArray[np.void], NDArray[np.int64]]:
            events, sizes = spread(plan[first : first + batch], first, readers, delays, views, seed)
            advance(len(sizes))
            return events, sizes

        events, sizes = zip(*map_threads(run, range(0, len(plan), batch)), strict=True)
    return np.concatenate(events), np.concatenate(sizes)


def _code_users(
    events: NDArray[np.void], users: int, publishers: pl.Series
) -> tuple[NDArray[np.int32], NDArray[np.int32], pl.Series]:
    """Dense codes for the users and parents that appear, and their ids: a publisher's is its name."""
    appears = np.zeros(users + len(publishers), dtype=np.bool_)
    appears[events["user"]] = True
    codes = np.append(np.cumsum(appears) - 1, UNKNOWN).astype(np.int32)
    readers = pl.Series(np.flatnonzero(appears[:users])).cast(pl.String)
    ids = pl.concat(["u" + readers, publishers.filter(appears[users:])])
    return codes[events["user"]], codes[events["parent"]], ids.rename("user")
