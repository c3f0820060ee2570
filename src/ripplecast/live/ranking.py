"""Rank and score the posts in memory, forecasting only those that can matter.

Every forecast moves with the clock, so none can be kept. A model's `ceiling` bounds a forecast by the post's
count and age alone, and a post whose ceiling is below the last place cannot be in the list.
"""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import forecast_table, ranked
from ripplecast.live.shelf import Positions, Shelf
from ripplecast.live.tracker import NEVER
from ripplecast.models.registry import Model, predict
from ripplecast.models.settings import Settings

Posts = list[tuple[Cascades, Positions]]

_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Field:
    """The posts growing at one moment, with upper bounds on their shares."""

    shelf: Shelf
    now: int
    settings: Settings
    codes: NDArray[np.int64]
    age: NDArray[np.float64]
    shares: NDArray[np.int64]

    @classmethod
    def at(cls, shelf: Shelf, now: int, settings: Settings, posted: tuple[int, int] = (0, NEVER)) -> "Field":
        """All of them, or those made from the first of `posted` up to the second."""
        start = shelf.tracker.starts()
        age = (now - start) / MICROSECONDS
        codes = np.flatnonzero(
            (start >= posted[0]) & (start < min(posted[1], now + 1)) & (age < settings.horizon)
        )
        return cls(shelf, now, settings, codes, age[codes], shelf.tracker["shares"][codes])

    def __len__(self) -> int:
        return len(self.codes)

    def ceilings(self, model: Model, quantile: float = 0.5) -> NDArray[np.float64]:
        if not hasattr(model, "ceiling"):
            return np.full(len(self), np.inf)
        return model.ceiling(self.shares, self.age, self.settings, quantile) * _ROUNDING

    def top(self, model: Model, count: int) -> tuple[pl.DataFrame, int]:
        """What `rank` gives for these posts, and how many of them had to be forecast."""
        ceilings = self.ceilings(model)
        # No forecast is below its count, so the last place has at least this, unless repeats swelled it.
        bar = np.partition(self.shares, -count)[-count] if len(self) > count else 0
        chosen = ceilings >= bar
        posts = self.shelf.logs(self.codes[chosen])
        scores = self.scores(model, posts)
        best = ranked(scores, count)
        if not chosen.all() and (rivals := ~chosen & (ceilings >= best["forecast"][-1])).any():
            more = self.shelf.logs(self.codes[rivals])
            posts, scores = posts + more, pl.concat([scores, self.scores(model, more)])
            best = ranked(scores, count)
        return ranked(self.describe(model, posts, best["cascade"], self.settings.passing), count), len(scores)

    def scores(self, model: Model, posts: Posts, passing: float | None = None) -> pl.DataFrame:
        """The bare forecasts of these posts."""
        settings, tables = replace(self.settings, reasons=False, passing=passing), []
        for log, positions in posts:
            table = predict(model, log, Cutoffs(positions, log.ages_at(self.now)[positions]), settings)
            wanted = pl.selectors.by_name("observed", "forecast", "probability", require_all=False)
            tables.append(table.select(wanted, cascade=log.ids.gather(positions)))
        return pl.concat(tables)

    def describe(self, model: Model, posts: Posts, ids: pl.Series, passing: float | None) -> pl.DataFrame:
        """The full forecast table, with reasons, of those of `posts` that have these ids."""
        settings = replace(self.settings, reasons=True, passing=passing)
        tables: list[pl.DataFrame] = []
        for log, positions in posts:
            named = positions[log.ids.gather(positions).is_in(ids.implode()).to_numpy()]
            if len(named) or not tables:
                tables.append(
                    forecast_table(model, log, Cutoffs(named, log.ages_at(self.now)[named]), settings)
                )
        return pl.concat(tables, how="diagonal_relaxed")


def plain_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values, to keep or send."""
    times = pl.selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    return json.loads(table.with_columns(times).write_json())
