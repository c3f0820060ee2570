"""The public sets of docs/accuracy.md: how each is scored, and the rival's forecasts for it."""

import runpy
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE, WEEK
from ripplecast.cascades import Cascades

FOLDS, BLOCKS, FEWEST_IN_A_CELL, FEWEST_FOR_TREES = 5, 10, 45, 30
EVENT_AGES = (10 * MINUTE, HOUR, 6 * HOUR)
SETS = {
    "twitter_seismic": (EVENT_AGES, WEEK, 10),
    "twitter_trees": (EVENT_AGES, WEEK, 10),
    "weibo_ced": (EVENT_AGES, WEEK, 10),
    "forum_threads": (EVENT_AGES, WEEK, 5),
    "twitter_protest": (EVENT_AGES, WEEK, 5),
    "facebook_news": ((HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR), 2 * DAY, 5),
    "youtube_videos": ((DAY, 2 * DAY, 3 * DAY, WEEK), 30 * DAY, 10),
    "hn_stories": ((2 * HOUR, 4 * HOUR, 6 * HOUR), 2 * DAY, 3),
}
"""Each set's ages, horizon, and the count from which a post is scored."""


@dataclass(frozen=True)
class DataSet:
    path: Path
    ages: tuple[float, ...]
    horizon: float
    least: int
    peers: dict[str, Any]
    cache: Path

    @cached_property
    def log(self) -> Cascades:
        return rc.read(self.path)

    @cached_property
    def fold(self) -> np.ndarray:
        return np.array([zlib.crc32(name.encode()) % FOLDS for name in self.log.ids])

    def cells(self) -> Iterator[pl.DataFrame]:
        """The rival's table at each age, with each post's position in the log."""
        rows, positions = pl.read_parquet(self.path), self.log.ids.to_frame().with_row_index("post")
        for age in self.ages:
            if self.log.has_events:
                table = self.peers["of_events"](rows, age, self.horizon, self.least)
            else:
                table = self.peers["of_totals"](rows, self.log.measure, age, self.horizon, self.least)
            if len(table) >= FEWEST_IN_A_CELL:
                yield table.join(positions, on="cascade", maintain_order="left").with_columns(age=float(age))

    def rival(self, splits: Callable[["DataSet", pl.DataFrame], Iterator[tuple]]) -> pl.DataFrame:
        """The rival's forecasts, for each pair of masks: the rows to forecast and those to learn from."""
        kept = self.cache / f"rival-{self.path.stem}-{splits.__name__}.parquet"
        if not kept.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            pl.concat(
                self.peers["with_peers"](cell.filter(test), cell.filter(history)).drop("x")
                for cell in self.cells()
                for test, history in splits(self, cell)
            ).cast({"seen": float, "final": float}).write_parquet(kept)
        return pl.read_parquet(kept).with_columns(set=pl.lit(self.path.stem)).sort("post", "age")


def by_folds(data: DataSet, cell: pl.DataFrame) -> Iterator[tuple]:
    fold = data.fold[cell["post"]]
    return ((fold == left_out, fold != left_out) for left_out in range(FOLDS))


def by_time(data: DataSet, cell: pl.DataFrame) -> Iterator[tuple]:
    """The rival learns anew before each tenth of the posts, from those that have finished."""
    start = data.log.start[cell["post"]]
    for block in np.array_split(np.argsort(start), BLOCKS):
        finished = start + data.horizon * MICROSECONDS <= start[block].min() + cell["age"][0] * MICROSECONDS
        if finished.sum() >= FEWEST_FOR_TREES:
            yield np.isin(np.arange(len(cell)), block), finished


def open_sets(folder: Path, peers: Path, cache: Path) -> list[DataSet]:
    paths, module = {path.stem: path for path in folder.rglob("*.parquet")}, runpy.run_path(str(peers))
    return [DataSet(paths[name], *scoring, module, cache) for name, scoring in SETS.items()]
