"""Simulated logs of awkward shapes, at any size, for the sweep."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.day import POSTS
from benchmarks.totals import READINGS, day_of_totals
from ripplecast._core.output import atomic

SHAPES = ("usual", "giant", "tiny", "chains", "tied", "long-ids", "totals")

_ORIGIN, _SPAN = 1_772_582_400, 12 * 86_400


def shaped_log(shape: str, events: int, cache: Path) -> Path:
    """A Parquet event table over 12 days, made once. Its first post has the id `first_id(shape)`.

    `usual` has heavy-tailed sizes, as do `tied` (every event at its post's time) and `long-ids`. `giant` is
    one cascade, `tiny` has one share a post, and `chains` has 30 cascades that are each a single path.
    `totals` is instead a day's posts, each read hourly.
    """
    if shape == "totals":
        return day_of_totals(cache, events / (POSTS * READINGS))
    path = cache / f"{shape}-{events}.parquet"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary:
            _events(shape, events).write_parquet(temporary)
    return path


def first_id(shape: str) -> str:
    return f"{_prefix(shape)}p0"


def _prefix(shape: str) -> str:
    return "at://did:plc:" + "x" * 100 + "/" if shape == "long-ids" else ""


def _events(shape: str, events: int) -> pl.DataFrame:
    rng = np.random.default_rng(7)
    posts = {"giant": 1, "tiny": events // 2, "chains": 30}.get(shape, events // 30)
    appeal = np.sort(np.minimum(rng.pareto(1.1, posts), 3_000))[::-1]
    even = shape in ("giant", "tiny", "chains")
    sizes = (
        np.full(posts, events // posts)
        if even
        else 1 + rng.multinomial(events - posts, appeal / appeal.sum())
    )
    cascade = np.repeat(np.arange(posts), sizes)
    root = (np.cumsum(sizes) - sizes)[cascade]
    place = np.arange(len(cascade)) - root
    posted = np.append(0, rng.integers(0, _SPAN, posts - 1))[cascade]
    age = np.where(
        (place == 0) | (shape == "tied"), 0, rng.lognormal(8.5, 1.8, len(place)) % (_SPAN - posted)
    )
    age = age[np.lexsort((age, cascade))]
    user = (rng.integers(0, events, posts)[cascade] + place * 7_919) % (events + 1)
    parent = user[
        root
        + (
            np.maximum(place - 1, 0)
            if shape == "chains"
            else (place * rng.random(len(place)) ** 3).astype(int)
        )
    ]
    columns = {
        "cascade": cascade,
        "user": user,
        "parent": parent,
        "share": place > 0,
        "time": _ORIGIN + posted + age,
    }
    prefix = _prefix(shape)
    return (
        pl.DataFrame(columns)
        .select(
            cascade=pl.format(prefix + "p{}", "cascade"),
            user=pl.format(prefix + "u{}", "user"),
            parent=pl.when("share").then(pl.format(prefix + "u{}", "parent")),
            action=pl.when("share").then(pl.lit("share")).otherwise(pl.lit("post")),
            time=(pl.col("time").floor() * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
            degree=pl.Series(rng.lognormal(4.5, 1.2, len(place)).astype(int)),
        )
        .sort("time")
    )
