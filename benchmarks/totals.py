"""A day of hourly totals, from Parquet to a top 100, beside what Polars needs to read, encode and sort it."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.day import DAY, MIDNIGHT, POSTS
from benchmarks.measure import RIPPLECAST, best_run, parser, report, run
from ripplecast._core.output import atomic

READINGS, HOUR = 24, 3_600

_FLOOR = """
import sys, polars as pl
pl.read_parquet(sys.argv[1]).with_columns(pl.col("cascade").cast(pl.Categorical)).sort(
    pl.col("cascade").to_physical(), "time"
)
"""


def day_of_totals(cache: Path, scale: float = 1.0) -> Path:
    """A day's posts, each read on the hour 24 times, as a Parquet file in time order. It is made once."""
    path = cache / f"totals-{scale:g}.parquet"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary:
            _readings(int(POSTS * scale)).sink_parquet(temporary)
    return path


def _readings(posts: int) -> pl.LazyFrame:
    rng = np.random.default_rng(0)
    posted = np.sort(rng.integers(0, DAY, posts))
    appeal, fade = 300 * np.minimum(rng.pareto(1.1, posts), 1e5), rng.lognormal(np.log(5 * HOUR), 0.7, posts)
    ids = pl.select(pl.format("p{}", pl.Series(rng.permutation(posts)))).to_series()
    views, shares, hours = np.zeros(posts, np.int64), np.zeros(posts, np.int64), []
    for hour in range(1, 2 * READINGS):
        now = slice(*np.searchsorted(posted, [(hour - READINGS) * HOUR, hour * HOUR]))
        age = hour * HOUR - posted[now]
        part = np.exp(-np.maximum(age - HOUR, 0) / fade[now]) - np.exp(-age / fade[now])
        new = rng.poisson(appeal[now] * part * rng.lognormal(0, 0.3, len(age)))
        views[now] += new
        shares[now] += rng.binomial(new, 0.03)
        columns = {"cascade": ids[now], "time": hour * HOUR, "post_time": posted[now]}
        hours.append(pl.DataFrame(columns | {"shares": shares[now].copy(), "views": views[now].copy()}))
    instants = (pl.col("time", "post_time").cast(pl.Int64) + MIDNIGHT) * 1_000_000
    return pl.concat(hours).lazy().with_columns(instants.cast(pl.Datetime("us", "UTC")))


def main() -> None:
    options = parser(__doc__).parse_args()
    path = day_of_totals(options.cache, options.scale)
    print(f"{int(POSTS * options.scale):,} simulated posts with {READINGS} readings of two counters each")
    rank = (*RIPPLECAST, "rank", "--top", 100)
    # The first run compiles.
    run(*rank, day_of_totals(options.cache, 0.002))
    floor = best_run(sys.executable, "-c", _FLOOR, path)
    report("Polars reads, encodes and sorts", floor.seconds, "s")
    report("Polars: peak memory", floor.gigabytes, "GB")
    ranked = best_run(*rank, path)
    report("rank --top 100", ranked.seconds, "s")
    report("rank --top 100, as a part of Polars' time", ranked.seconds / floor.seconds, at_most=1)
    report("rank --top 100: peak memory", ranked.gigabytes, "GB", at_most=4)


if __name__ == "__main__":
    main()
