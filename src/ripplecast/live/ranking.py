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

from ripplecast.cascades import Cascades
from ripplecast.clock import MICROSECONDS
from ripplecast.forecasting.forecast import forecast_table, growing_at, ranked
from ripplecast.forecasting.models import Model, predict
from ripplecast.forecasting.settings import Settings
from ripplecast.live.tracker import NEVER, Tracker

_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Field:
    """The posts growing at one moment."""

    tracker: Tracker
    now: int
    settings: Settings
    codes: NDArray[np.int64]
    age: NDArray[np.float64]

    @classmethod
    def at(
        cls, tracker: Tracker, now: int, settings: Settings, posted: tuple[int, int] = (0, NEVER)
    ) -> "Field":
        """All of them, or those made from the first of `posted` up to the second."""
        start = tracker.starts()
        age = (now - start) / MICROSECONDS
        codes = np.flatnonzero(
            (start >= posted[0]) & (start < min(posted[1], now + 1)) & (age < settings.horizon)
        )
        return cls(tracker, now, settings, codes, age[codes])

    def __len__(self) -> int:
        return len(self.codes)

    def ceilings(self, model: Model, quantile: float = 0.5) -> NDArray[np.float64]:
        if not hasattr(model, "ceiling"):
            return np.full(len(self), np.inf)
        return (
            model.ceiling(self.tracker["shares"][self.codes], self.age, self.settings, quantile) * _ROUNDING
        )

    def top(self, model: Model, count: int) -> tuple[pl.DataFrame, int]:
        """What `rank` gives for these posts, and how many of them had to be forecast."""
        ceilings = self.ceilings(model)
        # The most shared posts set a first bar, and are most of the work in any case.
        chosen = np.isinf(ceilings) | (len(self) <= 2 * count)
        if not chosen.all():
            chosen[np.argpartition(self.tracker["shares"][self.codes], -count)[-count:]] = True
        logs = [self.tracker.build(self.codes[chosen])]
        scores = [self._scores(model, logs[0])]
        if not chosen.all():
            last = ranked(scores[0], count).row(-1, named=True)
            rivals = ~chosen & (ceilings >= (last["forecast"] or last["observed"]))
            if rivals.any():
                logs.append(self.tracker.build(self.codes[rivals]))
                scores.append(self._scores(model, logs[1]))
        best = ranked(pl.concat(scores), count)["cascade"]
        tables = [self.describe(model, log, best, replace(self.settings, reasons=True)) for log in logs]
        return ranked(pl.concat(tables, how="diagonal_relaxed"), count), sum(map(len, logs))

    def _scores(self, model: Model, log: Cascades) -> pl.DataFrame:
        moments = growing_at(log, self.now, self.settings)
        scores = predict(model, log, moments, replace(self.settings, reasons=False, passing=None))
        return scores.select("observed", "forecast", cascade=log.ids.gather(moments.cascade))

    def describe(
        self, model: Model, log: Cascades, ids: pl.Series | None, settings: Settings
    ) -> pl.DataFrame:
        """The forecast table of the posts of `log`, or of those with these ids."""
        moments = growing_at(log, self.now, settings)
        if ids is not None:
            moments = moments[log.ids.gather(moments.cascade).is_in(ids.implode()).to_numpy()]
        return forecast_table(model, log, moments, settings)


def plain_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values, to keep or send."""
    return json.loads(
        table.with_columns(pl.selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")).write_json()
    )
