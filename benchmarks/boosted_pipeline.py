"""The rival of `rank`: from a day's Parquet file to a top 100 with Polars and LightGBM.

It learns the last six hours' growth from the log as it stood before them, on a sample of the posts. It never
sorts the rows, and works out features only for posts with a count of 10 or more.
"""

import sys

import lightgbm
import numpy as np
import polars as pl

FRACTIONS = (1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8, 15 / 16)
LEAST, AHEAD, TRAINING_POSTS = 10, 6 * 3_600_000_000, 20_000
SETTINGS = {"objective": "l2", "learning_rate": 0.02, "num_leaves": 8, "feature_fraction": 0.7, "verbose": -1}


def features(rows: pl.LazyFrame, now: int, events: bool) -> pl.DataFrame:
    part = (pl.col("time") - pl.col("start")) / (now - pl.col("start"))

    def count(rows: pl.Expr) -> pl.Expr:
        return rows.sum() if events else (pl.col("shares") * rows).max()

    if events:
        degree = pl.col("degree")
        others = {
            "audience": degree.sum(),
            "largest": degree.max(),
            "late_audience": (degree * (pl.col("part") > 0.5)).sum(),
            "direct": (pl.col("parent") == pl.col("poster")).mean(),
            "silence": 1 - pl.col("part").max(),
        }
    else:
        others = {"views": pl.col("views").max(), "first": pl.col("part").min()}
    curve = {f"by_{i}": count(pl.col("part") <= fraction) for i, fraction in enumerate(FRACTIONS)}
    return (
        rows.filter(pl.col("time") <= now)
        .with_columns(part=part)
        .group_by("cascade")
        .agg(seen=count(pl.col("part") <= 1), age=now - pl.col("start").first(), **curve, **others)
        .filter(pl.col("seen") >= LEAST)
        .with_columns(pl.col("^by_.*$") / pl.col("seen"))
        .collect(engine="streaming")
    )


def top(path: str) -> pl.DataFrame:
    rows = pl.scan_parquet(path).with_columns(pl.selectors.datetime().to_physical())
    events = "action" in rows.collect_schema()
    now = rows.select(pl.max("time")).collect().item()
    if events:
        sizes = rows.group_by("cascade").len().filter(pl.col("len") > LEAST)
        posts = rows.filter(action="post").select("cascade", start="time", poster="user")
        posts = posts.join(sizes, on="cascade", how="semi").collect(engine="streaming")
        rows = rows.filter(action="share").join(posts.lazy(), on="cascade")
    else:
        rows = rows.rename({"post_time": "start"}).filter(pl.col("shares") > 0)
    present = features(rows, now, events)
    sample = present.select("cascade", final="seen").sample(min(TRAINING_POSTS, len(present)), seed=0)
    past = features(rows.join(sample.lazy(), on="cascade", how="semi"), now - AHEAD, events).join(
        sample, on="cascade"
    )

    names = present.columns[1:]
    target = np.log1p((past["final"] - past["seen"]).to_numpy()) - np.log1p(past["seen"].to_numpy())
    trees = lightgbm.train(SETTINGS, lightgbm.Dataset(past[names].to_numpy(), target), 300)
    growth = np.exp(trees.predict(present[names].to_numpy()))
    return present.select("cascade", to_come=(pl.col("seen") + 1) * growth - 1).top_k(100, by="to_come")


if __name__ == "__main__":
    print(top(sys.argv[1]))
