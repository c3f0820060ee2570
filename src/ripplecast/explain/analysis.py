"""One post as it stood at some age: its counts by timeframe, and what a model forecast along the way."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.evaluation.scores import ape
from ripplecast.explain.curve import passing_time, post_curve
from ripplecast.explain.timeline import counted_at, known_sizes, post_timeline, timeline_cutoffs
from ripplecast.explain.whatif import WhatIfs, with_and_without, without_rows
from ripplecast.forecasting import predict
from ripplecast.models.base import Model, Question, read_by
from ripplecast.models.seismic.model import PAPER_MODELS, Seismic, forecast_paper
from ripplecast.models.seismic.parameters import SeismicParameters

MOST_FRAMES = 1_000

_CURVE_POINTS = 120
# The chart of volume splits a timeframe into bins that hold about so many events.
_PER_BIN, _MOST_BINS_IN_FRAME = 12, 5


@dataclass(frozen=True)
class PostAnalysis:
    whole: Cascades
    """A log of the one post. Nothing after `age` is read from it."""
    age: float
    question: Question
    parameters: SeismicParameters

    @cached_property
    def post(self) -> Cascades:
        """Its rows up to the last timeframe's end."""
        return self.whole.as_of(Cutoffs.grid([0], [self.reached]))

    @property
    def has_events(self) -> bool:
        return self.whole.has_events

    @cached_property
    def reached(self) -> float:
        """The last age to forecast from: the present, the horizon, or the last reading of a post dropped."""
        horizon = self.question.horizon
        return min(self.age if self.age < horizon else float(counted_at(self.whole, [self.age])[0]), horizon)

    @cached_property
    def sizes(self) -> tuple[int | None, int | None]:
        """The one-day size and the final size, each None until it is known."""
        return known_sizes(self.whole, self.age, self.question.horizon)

    @property
    def events(self) -> Cascades:
        return self.post.counted()

    @cached_property
    def ends(self) -> NDArray[np.float64]:
        """The age at which each timeframe ends. With totals, that is the last reading in it."""
        cutoffs = timeline_cutoffs(self.reached, self.parameters, self.question.horizon)
        if len(cutoffs) > MOST_FRAMES:
            raise RipplecastError(
                "too_many_to_draw",
                "This post has {frames} timeframes, and the page draws {most} at most. "
                "Make the last of {@timeframes} longer.",
                frames=len(cutoffs),
                most=MOST_FRAMES,
            )
        if self.has_events:
            return cutoffs.age
        read = np.unique(counted_at(self.whole, cutoffs.age))
        return read[read > 0] if read[-1] else cutoffs.age[-1:]

    @cached_property
    def timeline(self) -> pl.DataFrame:
        """The papers' models at each timeframe's end, as `rc.timeline` gives them."""
        self.whole.require_events("WeSeer")
        return post_timeline(self.whole, self.age, self.parameters, self.question.horizon)

    @property
    def bounds(self) -> NDArray[np.int64]:
        """The position in `events` at which each timeframe starts, and their number last."""
        return np.append(0, self.timeline["observed"].to_numpy()) + 1

    @property
    def silence(self) -> float:
        """The seconds of its life in which the whole log was silent."""
        seen = self.whole.counts.known_until(Cutoffs.grid([0], [self.reached]))[0]
        return self.reached - seen if self.has_events and seen else 0.0

    def frame_at(self, age: float) -> int:
        """The timeframe that holds this age, or else the last."""
        return min(int(np.searchsorted(self.ends, age)), len(self.ends) - 1)

    def frames(self) -> pl.DataFrame:
        """`start`, `age`, the count `added` in each timeframe, the `observed` total, and WeSeer's `speed`."""
        table = self._bins(self.ends)
        return table.with_columns(speed=self.timeline["speed"] if self.has_events else pl.col("added"))

    def volume(self) -> pl.DataFrame:
        """The count `per_hour`, with the first day's timeframes cut as finely as there are events for."""
        ends, early = self.ends, self._bins(self.ends).filter(pl.col("start") < DAY)
        if self.has_events:
            parts = int(np.clip(early["observed"][-1] // (len(early) * _PER_BIN), 1, _MOST_BINS_IN_FRAME))
            inner = np.linspace(early["start"].to_numpy(), early["age"].to_numpy(), parts + 1)[1:]
            ends = np.unique(np.append(inner, ends))
        length = pl.col("age") - pl.col("start")
        rate = pl.when(length > 0).then(pl.col("added") * HOUR / length).otherwise(0)
        return self._bins(ends).select("start", "age", "observed", per_hour=rate)

    def _bins(self, ends: NDArray[np.float64]) -> pl.DataFrame:
        observed = self.whole.counts.by(Cutoffs.grid([0], ends))
        added = np.diff(observed, prepend=0).clip(0)
        return pl.DataFrame(
            {"start": np.append(0, ends[:-1]), "age": ends, "added": added, "observed": observed}
        )

    def counts(self) -> pl.DataFrame:
        """`age` and `observed`, finely enough to draw, and at each timeframe's end."""
        last = self.reached
        grid = [np.linspace(0, last, _CURVE_POINTS), spread_ages(last, 2 * _CURVE_POINTS), self.ends]
        ages = np.unique(counted_at(self.whole, np.unique(np.concatenate(grid))))
        table = self._bins(ages).select("age", "observed")
        if self.sizes[1] is None or ages[-1] == last:
            return table
        return table.vstack(pl.DataFrame({"age": last, "observed": self.sizes[1]}, table.schema))

    def forecasts(self, model: Model) -> pl.DataFrame:
        """A trained model's forecast, range and APE at each timeframe's end."""
        return self._predict(model, self.ends, self.question)

    def answer(self, model: Model, age: float) -> dict[str, Any]:
        """A trained model's forecast at an age, with its reasons, its curve and the next round size."""
        curve = post_curve(model, self.whole, 0, age, self.question).select("age", "forecast", "low", "high")
        size = next_round_size(int(curve["forecast"][0]), curve["forecast"][-1] or 0)
        row = self._predict(model, np.array([age], float), replace(self.question, reasons=True, passing=size))
        if not row["forecast"].is_finite().any():
            curve = curve.clear()
        return {
            "made_at": age,
            "counted_at": counted_at(self.whole, [age])[0],
            **row.row(0, named=True),
            "curve": curve,
            "next_size": size,
            "passes_at": passing_time(curve, size),
        }

    def what_ifs(self, frame: int) -> WhatIfs:
        return WhatIfs(self.post, self.timeline["age"][frame], self.parameters)

    def left_out(
        self, frame: int, rows: NDArray[np.int64], models: dict[str, Model], initial: float | None
    ) -> dict[str, pl.DataFrame]:
        """These models and the papers' at a timeframe's end, with these rows of `post` and without."""
        parameters = replace(self.parameters, initial_degree=initial or self.parameters.initial_degree)
        models = models | {name: Seismic(name, parameters) for name in PAPER_MODELS}
        cutoff = Cutoffs.grid([0], [self.ends[frame]])
        terms = pl.concat(
            forecast_paper("speed", post, cutoff, parameters, self.question.horizon)
            for post in (self.post, without_rows(self.post, rows))
        )
        return {
            "forecasts": with_and_without(models, self.post, self.ends[frame], rows, self.question),
            "terms": terms.select("observed", "adjusted_infectiousness", "safe_mean_degree"),
        }

    def _predict(self, model: Model, ages: NDArray[np.float64], question: Question) -> pl.DataFrame:
        """Before a post's first reading there is no forecast."""
        cutoffs = Cutoffs.grid([0], ages)
        read = pl.Series(np.isin(ages, read_by(self.whole, cutoffs).age))
        about = ("probability", "factors", "learned_from") if question.reasons else ()
        shown = pl.selectors.by_name("forecast", "low", "high", *about, require_all=False)
        table = predict(model, self.whole, cutoffs, question)
        table = table.select("observed", "supercritical", pl.when(read).then(shown).name.keep())
        return table.with_columns(ape2=ape(pl.col("forecast"), pl.lit(self.sizes[1], pl.Int64)))


def spread_ages(last: float, count: int) -> NDArray[np.float64]:
    """Ages from 0 to `last`, closest together at first, when a post grows fastest."""
    return np.append(np.geomspace(MINUTE, last + MINUTE, count)[:-1] - MINUTE, last).clip(0, last)


def next_round_size(count: int, forecast: float) -> int:
    """The next of 10, 20, 50, 100… if the forecast gets there, and else the next of 10, 20, 30, 40…"""
    step = 10 ** (len(str(max(count, 10))) - 1)
    roundest = next(size for size in (step, 2 * step, 5 * step, 10 * step) if size > count)
    return roundest if forecast > roundest else (count // step + 1) * step
