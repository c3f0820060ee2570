"""A simulated day of WeChat's size, for the benchmarks: 1.5 million posts and 30 million events."""

from pathlib import Path

import numpy as np
import polars as pl

from ripplecast._core.output import atomic
from ripplecast.models.seismic.memory import DEFAULT_KERNEL

POSTS, EVENTS, USERS, LARGEST = 1_500_000, 30_000_000, 5_000_000, 110_000
MIDNIGHT, DAY = 1_772_582_400, 86_400


def wechat_day(cache: Path, scale: float = 1.0) -> Path:
    """The day as a Parquet file in time order, with heavy-tailed sizes and text ids. It is made once."""
    path = cache / f"day-{scale:g}.parquet"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary:
            _events(int(POSTS * scale), int(EVENTS * scale), int(USERS * scale)).sink_parquet(temporary)
    return path


def _events(posts: int, events: int, users: int) -> pl.LazyFrame:
    rng = np.random.default_rng(0)
    appeal = np.minimum(rng.pareto(1.1, posts), LARGEST / 3)
    sizes = 1 + rng.multinomial(events - posts, appeal / appeal.sum())
    cascade = np.repeat(np.arange(posts, dtype=np.int32), sizes)
    root = (np.cumsum(sizes) - sizes).astype(np.int32)[cascade]
    posted = rng.integers(0, DAY, posts, dtype=np.int32)[cascade]
    time = (posted + np.minimum(DEFAULT_KERNEL.sample(rng, events), 1e12) % (DAY - posted)).astype(np.int32)
    time[root] = posted
    time = time[np.lexsort((time, cascade))]

    user = rng.integers(0, users, events, dtype=np.int32)
    place = np.arange(events, dtype=np.int32) - root
    parent = user[root + (place * rng.random(events) ** 3).astype(np.int32)]
    degree = rng.lognormal(4.45, 1, users).astype(np.int32)[user]
    order = np.argsort(time, kind="stable")
    columns = {
        "cascade": cascade,
        "user": user,
        "parent": parent,
        "share": place > 0,
        "time": time,
        "degree": degree,
    }
    return (
        pl.DataFrame({name: column[order] for name, column in columns.items()})
        .lazy()
        .select(
            cascade=pl.format("p{}", "cascade"),
            user=pl.format("u{}", "user"),
            parent=pl.when("share").then(pl.format("u{}", "parent")),
            action=pl.when("share").then(pl.lit("share")).otherwise(pl.lit("post")),
            time=((pl.col("time").cast(pl.Int64) + MIDNIGHT) * 1_000_000).cast(pl.Datetime("us", "UTC")),
            degree=pl.col("degree").cast(pl.Int64),
        )
    )
