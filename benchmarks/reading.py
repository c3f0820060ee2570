"""How fast, and in how much memory, each layout is read. Every input is simulated."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import ripplecast as rc
from benchmarks.day import wechat_day
from benchmarks.measure import best_of, parser, report, run
from ripplecast._core.progress import muted

LAYOUT_SCALE = 0.01
"""The part of the WeChat-sized day that each layout's file holds: 300,000 events."""
SNAP_TWEETS, SNAP_ROWS = 166_076, 34_784_488
TREE_FILES = 800

_TIME = pl.col("time")
_ISO, _PLAIN = _TIME.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"), _TIME.dt.to_string("%Y-%m-%d %H:%M:%S")
_IS_POST = pl.col("action") == "post"
_TWEET = pl.when(_IS_POST).then("cascade").otherwise(pl.format("t{}", pl.int_range(pl.len())))
_ORIGINAL = pl.when(~_IS_POST).then("cascade")
_DELAY = (_TIME - _TIME.min().over("cascade")).dt.total_seconds()
_TEXT = pl.lit("Some words that a person wrote, of about the length that such words have")


def _excel(events: pl.DataFrame, path: Path) -> None:
    table = events.select(
        文章="cascade", 用户="用户" + pl.col("user"), 时间=_TIME.dt.to_string("%Y/%-m/%-d %-H:%M:%S")
    )
    path.write_text("转发记录,,\n" + table.write_csv(), encoding="gb18030")


def _wechat(events: pl.DataFrame, path: Path) -> None:
    events.select(
        article_id="cascade",
        from_uid="parent",
        to_uid="user",
        from_type=pl.lit("timeline"),
        to_type=pl.lit("groupmessage"),
        share_time=_PLAIN,
        post_time=_PLAIN.min().over("cascade"),
    ).write_csv(path)


def _h5(events: pl.DataFrame, path: Path) -> None:
    events.select(
        WEBID="cascade",
        PUBLERID=pl.col("parent").fill_null("0"),
        VIEWERID="user",
        TYPE=pl.when(_IS_POST | (pl.col("degree") % 4 == 0)).then(pl.lit("share")).otherwise(pl.lit("view")),
        TIME=_PLAIN,
        JSON=pl.lit('{"shareType": "timeline"}'),
    ).write_csv(path, separator="\t", quote_style="never")


def _weibo(events: pl.DataFrame, path: Path) -> None:
    events.select(
        _id=_TWEET,
        created_at=_PLAIN,
        content=pl.format("转发微博//@名{}:说得好", pl.col("parent").fill_null("")),
        is_retweet=~_IS_POST,
        retweet_id=_ORIGINAL,
        ip_location=pl.lit("发布于 广东"),
        user=pl.struct(_id="user", nick_name="名" + pl.col("user")),
    ).write_ndjson(path)


def _twarc(events: pl.DataFrame, path: Path) -> None:
    events.select(
        _ORIGINAL.alias("referenced_tweets.retweeted.id"),
        pl.col("degree").alias("author.public_metrics.followers_count"),
        id=_TWEET,
        author_id="user",
        created_at=_ISO,
        text=_TEXT,
    ).write_csv(path)


def _x(events: pl.DataFrame, path: Path) -> None:
    reference = pl.when(~_IS_POST).then(pl.concat_list(pl.struct(type=pl.lit("retweeted"), id="cascade")))
    events.select(
        page=pl.int_range(pl.len()) // 100,
        data=pl.struct(id=_TWEET, author_id="user", created_at=_ISO, text=_TEXT, referenced_tweets=reference),
        users=pl.struct(id="user", public_metrics=pl.struct(followers_count="degree")),
    ).group_by("page").agg("data", "users").select("data", includes=pl.struct("users")).write_ndjson(path)


def _twitter(events: pl.DataFrame, path: Path) -> None:
    user = pl.struct(id_str="user", followers_count="degree")
    own = {"created_at": _TIME.dt.to_string("%a %b %d %H:%M:%S +0000 %Y"), "user": user}
    first = {name: field.first().over("cascade") for name, field in own.items()}
    original = pl.when(~_IS_POST).then(pl.struct(id_str="cascade", text=_TEXT, **first))
    events.select(id_str=_TWEET, text=_TEXT, **own, retweeted_status=original).write_ndjson(path)


def _bluesky(events: pl.DataFrame, path: Path) -> None:
    collection = (
        pl.when(_IS_POST).then(pl.lit("app.bsky.feed.post")).otherwise(pl.lit("app.bsky.feed.repost"))
    )
    subject = pl.format(
        "at://did:plc:{}/app.bsky.feed.post/{}", pl.col("user").first().over("cascade"), "cascade"
    )
    via = pl.format("at://did:plc:{}/app.bsky.feed.repost/3k", "parent")
    record = pl.struct(createdAt=_ISO, subject=pl.struct(uri=subject), via=pl.struct(uri=via))
    events.select(
        did="did:plc:" + pl.col("user"),
        time_us=_TIME.dt.epoch("us"),
        commit=pl.struct(operation=pl.lit("create"), collection=collection, rkey=_TWEET, record=record),
    ).write_ndjson(path)


def _deephawkes(events: pl.DataFrame, path: Path) -> None:
    root = pl.col("user").first()
    steps = pl.format("{}/{}/{}:{}", root.over("cascade"), "parent", "user", _DELAY)
    events.with_columns(step=steps.fill_null(pl.col("user") + ":0")).group_by("cascade").agg(
        root, _TIME.min().dt.epoch("s"), pl.len(), pl.col("step").str.join(" ")
    ).write_csv(path, separator="\t", include_header=False)


def _twitter15(events: pl.DataFrame, path: Path) -> None:
    path.mkdir()
    rows = events.with_columns(tree=pl.int_range(pl.len()) * TREE_FILES // pl.len())
    minutes = pl.int_range(pl.len()).over("tree") / 100
    source = pl.when(minutes == 0).then(pl.lit("ROOT")).otherwise(pl.col("user").shift())
    lines = rows.select(
        "tree", line=pl.format("['{}', '1', '0.0']->['{}', '1', '{}']", source, "user", minutes)
    )
    for tree, text in lines.group_by("tree").agg(pl.col("line").str.join("\n")).iter_rows():
        (path / f"{tree}.txt").write_text(text)


def _snap(rows: int, tweets: int, path: Path) -> None:
    path.mkdir()
    rng = np.random.default_rng(0)
    appeal = 1 + rng.pareto(1.5, tweets)
    sizes = 1 + rng.multinomial(rows - tweets, appeal / appeal.sum())
    last = np.cumsum(sizes)
    place = np.arange(rows) - np.repeat(last - sizes, sizes)
    data = {
        "relative_time_second": (place**1.3).astype(int),
        "number_of_followers": rng.integers(0, 999, rows),
    }
    pl.DataFrame(data).write_csv(path / "data.csv")
    index = {"tweet_id": 122 * 10**15 + np.arange(tweets), "post_time_day": rng.uniform(0, 15, tweets)}
    pl.DataFrame(index | {"start_ind": last - sizes + 1, "end_ind": last}).write_csv(path / "index.csv")


LAYOUTS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "JSON Lines": lambda events, path: events.write_ndjson(path),
    "JSON array": lambda events, path: events.write_json(path),
    "CSV by Chinese Excel": _excel,
    "WeChat tables": _wechat,
    "WeChat H5": _h5,
    "WeiboSpider": _weibo,
    "twarc-csv": _twarc,
    "Twitter 1.1": _twitter,
    "X API v2": _x,
    "Bluesky Jetstream": _bluesky,
    "DeepHawkes": _deephawkes,
    "Twitter15": _twitter15,
    "SNAP": lambda events, path: _snap(len(events), len(events) // 200, path),
}


def made(path: Path, write: Callable[[Path], object]) -> Path:
    """The file or folder at `path`, written if an earlier run has not left it."""
    if not path.exists():
        write(partial := path.with_name(f"{path.name}.{np.random.default_rng().integers(1 << 32)}"))
        partial.rename(path)
    return path


def day_as_csv(cache: Path, scale: float) -> Path:
    return made(cache / f"day-{scale:g}.csv", pl.scan_parquet(wechat_day(cache, scale)).sink_csv)


def reading(path: Path) -> tuple[str, ...]:
    return sys.executable, "-c", "import sys, ripplecast; ripplecast.read(sys.argv[1])", str(path)


def main() -> None:
    options = parser(__doc__).parse_args()
    cache, scale = options.cache, options.scale

    small, large = (day_as_csv(cache, scale * part) for part in (0.02, 0.2))
    ours = best_of(lambda: rc.read(large), 2)
    polars = best_of(lambda: pl.read_csv(large, try_parse_dates=True), 2)
    report("Event table as CSV: Polars' read_csv with dates parsed", polars, "s")
    report("Event table as CSV: read, sorted and repaired", ours, "s")
    report("  ratio", ours / polars, "x", at_most=2)
    report("Ten times the CSV: time", ours / best_of(lambda: rc.read(small)), "x", at_most=13)
    idle, little, much = (run(*reading(path)).gigabytes for path in (day_as_csv(cache, 1e-5), small, large))
    report("Ten times the CSV: memory beyond a tiny file's", (much - idle) / (little - idle), "x", at_most=13)

    events = pl.read_parquet(wechat_day(cache, scale * LAYOUT_SCALE))
    for name, write in LAYOUTS.items():
        path = made(cache / f"{name}-{scale:g}", lambda path, write=write: write(events, path))
        found = len(rc.read(path).age)
        assert found >= 0.99 * len(events), f"{name} lost events"
        report(name, len(events) / best_of(lambda path=path: rc.read(path), 1), "events/s", at_least=200_000)

    snap = made(
        cache / f"snap-{scale:g}", lambda path: _snap(int(SNAP_ROWS * scale), int(SNAP_TWEETS * scale), path)
    )
    for name, path in (
        ("The size of all SNAP", snap),
        ("A WeChat-sized day as Parquet", wechat_day(cache, scale)),
    ):
        cost = run(*reading(path))
        report(f"{name}: time", cost.seconds, "s")
        report(f"{name}: memory", cost.gigabytes, "GB", at_most=4)


if __name__ == "__main__":
    with muted():
        main()
