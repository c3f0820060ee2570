"""How often the 80 % range of `total` holds the true sum, over runs of consecutive public posts."""

import polars as pl

import ripplecast as rc
from benchmarks.measure import parser, report
from ripplecast._core.progress import muted

SETS = {
    **dict.fromkeys(
        ["twitter_seismic", "weibo_ced", "twitter_trees", "forum_threads", "twitter_protest"], ("1h", "7d")
    ),
    "totals/hn_stories": ("4h", "2d"),
    "totals/facebook_news": ("6h", "2d"),
    "totals/youtube_videos": ("3d", "30d"),
}


def main() -> None:
    data, held = parser(__doc__).parse_args().data, []
    for name, (age, horizon) in SETS.items():
        log = rc.read(data / f"{name}.parquet")
        now = "2030-01-01" if log.dated else None
        table = rc.backtest(
            log, age, now=now, horizon=horizon, models="ripple", min_shares=1
        ).forecasts.filter(model="ripple")
        table = table.join(pl.DataFrame({"cascade": log.ids, "start": log.start}), on="cascade").sort(
            "start", "cascade"
        )
        for size in (20, 100):
            runs = table.head(len(table) // size * size).with_columns(run=pl.int_range(pl.len()) // size)
            sums = rc.total(runs, "run").join(runs.group_by("run").agg(pl.sum("final")), on="run")
            held.append(sums["final"].is_between(sums["low"], sums["high"]).mean())
            report(f"{name}: {len(sums)} sums of {size} posts", 100 * held[-1], "%")
    report("mean", 100 * sum(held) / len(held), "%")


if __name__ == "__main__":
    with muted():
        main()
