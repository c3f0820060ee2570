"""Find the top of a ranking without forecasting every post.

A model's `ceiling` bounds a forecast by the post's count and age alone. A post whose ceiling is below the
last place among those already forecast cannot be in the list, so the result is exact.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.registry import Model, ModelChoice, predict, resolve_model
from ripplecast.models.ripple.teaching import RIPPLE, checkpoint_model
from ripplecast.models.settings import Settings

_FIRST_TRIED = 4
_BLOCK = 1 << 15
_STRIDE = 64
_ROUNDING = 1 + 1e-6


@dataclass(frozen=True, repr=False, eq=False)
class Standings:
    """The posts growing at one moment. Each is forecast at most once, however often it is ranked."""

    model: Model
    log: Cascades
    settings: Settings
    cutoffs: Cutoffs
    observed: NDArray[np.int64]
    ceiling: NDArray[np.float64]
    forecast: NDArray[np.float64]
    """NaN until it is needed. A post for which the model has none stands at its count so far."""

    @classmethod
    def at(cls, model: ModelChoice, log: Cascades, now: int, settings: Settings) -> "Standings":
        cutoffs = growing_at(log, now, settings)
        chosen = resolve_model(model)
        if chosen is RIPPLE and len(cutoffs):
            chosen = checkpoint_model(log, now)
        observed, ceiling = np.empty(len(cutoffs), np.int64), np.full(len(cutoffs), np.inf)
        shares = log.counted()

        def bound(first: int) -> None:
            rows = slice(first, first + _BLOCK)
            counts = observed[rows] = shares.counts.by(cutoffs[rows])
            if hasattr(chosen, "ceiling"):
                ceiling[rows] = chosen.ceiling(counts * 1.0, cutoffs.age[rows], settings) * _ROUNDING

        map_threads(bound, range(0, len(cutoffs), _BLOCK))
        settings = replace(settings, reasons=False, passing=None)
        return cls(chosen, log, settings, cutoffs, observed, ceiling, np.full(len(cutoffs), np.nan))

    @property
    def nbytes(self) -> int:
        return 5 * self.forecast.nbytes

    def contenders(
        self, top: int, sort: str = "forecast", among: NDArray[np.bool_] | None = None
    ) -> pl.DataFrame:
        """The `top` posts and those tied with the last, in the log's order, ready for `ranked`.

        `among` has an entry per post of the log. Besides "forecast" and "to-come", `sort` may be "observed"
        or "newest", which need no forecasts. `position` is a post's place in the log.
        """
        allowed = None if among is None else np.flatnonzero(among[self.cutoffs.cascade])

        def of(values: NDArray[np.generic], rows: NDArray[np.int64] | None = allowed) -> NDArray[np.float64]:
            return np.asarray(values if rows is None else values[rows], np.float64)

        def rows_where(chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
            return np.flatnonzero(chosen) if allowed is None else allowed[chosen]

        def scores(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            self._fill(rows)
            return self.forecast[rows] - (self.observed[rows] if sort == "to-come" else 0)

        if sort in ("observed", "newest"):
            key = of(self.observed) if sort == "observed" else -of(self.cutoffs.age)
            rows = rows_where(key >= _last_place(key, top))
        else:
            bound = of(self.ceiling) - of(self.observed) if sort == "to-come" else of(self.ceiling)
            likely = rows_where(bound >= _last_place(bound, _FIRST_TRIED * top))
            rows = rows_where(bound >= _last_place(scores(likely), top))
            rows = rows[scores(rows) >= _last_place(scores(rows), top)]
        positions = self.cutoffs.cascade[rows]
        return pl.DataFrame(
            {
                "position": positions,
                "cascade": self.log.ids.gather(positions),
                "age": self.cutoffs.age[rows],
                "observed": self.observed[rows],
                "forecast": self.forecast[rows],
            }
        )

    def _fill(self, rows: NDArray[np.int64]) -> None:
        rows = rows[np.isnan(self.forecast[rows])]
        if len(rows):
            table = predict(self.model, self.log, self.cutoffs[rows], self.settings)
            self.forecast[rows] = table["forecast"].fill_null(table["observed"]).to_numpy()


def growing_at(log: Cascades, now: int, settings: Settings) -> Cutoffs:
    """The cascades that a ranking at `now` considers, at their ages then."""
    cutoffs = log.cutoffs_at(now)
    growing = cutoffs.age < settings.horizon
    return cutoffs if growing.all() else cutoffs[growing]


def _last_place(values: NDArray[np.float64], top: int) -> float:
    """The smallest of the `top` largest values."""
    if len(values) > _STRIDE * top:
        # A sample's last place is no higher than the whole's, and rules out nearly all.
        values = values[values >= _last_place(values[::_STRIDE], top)]
    return np.partition(values, -top)[-top] if len(values) >= top else -np.inf
