"""A trained model: a base curve, the networks that correct it, and what they know of the platform."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ripplecast._core.durations import HOUR
from ripplecast._core.messages import Message, Wording
from ripplecast._core.output import atomic
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import Model, Question
from ripplecast.models.ripple.base_curve import BaseCurve
from ripplecast.models.ripple.blas import one_thread
from ripplecast.models.ripple.distribution import (
    HALF,
    SIZE_CLASSES,
    SMALL,
    Calibration,
    Columns,
    GrowthDistribution,
    size_class,
    sum_rows,
    summarise,
    zero_below_half,
)
from ripplecast.models.ripple.features.extraction import (
    Context,
    Observation,
    family_of,
    in_batches,
    log_hours,
    observe,
    size_features,
)
from ripplecast.models.ripple.network import Correction, Matrix
from ripplecast.models.ripple.reasons import explain, without_missing
from ripplecast.models.ripple.saving import to_json

USUAL_AGES = 60 * 2.0 ** np.arange(0, 15.5, 0.5)

_PUBLIC = ("forecast", "low", "high", "to_come", "expected", "probability")
_STALE_WIDENING, _CAPPED_WIDENING = 0.05, 0.5
"""How much the spreads grow with each unit of log age since the count held, and `up` at a counter's cap.

Training cannot measure either: it never sees what became of a post that is no longer read, or is past a cap.
"""


def by_age(age: Values, values: Values) -> Values:
    """Interpolate values that are given at the first of USUAL_AGES."""
    return np.interp(log_hours(age), log_hours(USUAL_AGES[: len(values)]), values)


def corrected(distribution: GrowthDistribution, log_factors: Matrix) -> GrowthDistribution:
    return distribution.scaled(*np.split(np.exp(log_factors), 3))


@dataclass(frozen=True, repr=False, eq=False)
class Trained(Model):
    """A model from `train` or `load_model`. Its forecast depends on the one post alone."""

    curve: BaseCurve
    corrections: tuple[Correction, ...]
    """The prior's, and then the one learned from the log."""
    context: Context | None
    calibration: Calibration
    steepest: Values
    """The largest log ratio of the count to come to the count so far, by size class and USUAL_AGES."""
    usual_features: Mapping[str, Values]
    """The mean of each feature at each of USUAL_AGES."""
    usual_counts: Values
    """The median count at each of USUAL_AGES that the log covered."""
    cascades: int
    """How many posts it learned from."""
    reach: float
    """The age, in seconds, up to which it saw them grow. Beyond it, the prior's curve carries on."""
    ramp: float = 1.5
    """Below this log(horizon / age), the limit on growth falls linearly to 0. A ramp of 0 turns that off."""
    measure: str = "shares"
    until: int | None = None
    """The time up to which it learned, in microseconds since 1970 UTC; None for a log without dates."""
    pattern: str | None = None
    """The pattern to which training was limited."""
    name = "file"
    gives_probability = gives_curve = pretrained = _causal = True

    @property
    def training_note(self) -> Message:  # type: ignore[override]
        return Message(
            "learned_from_posts",
            "{posts} posts{pattern}, to age {age:duration}",
            posts=self.cascades,
            pattern=Message("learned_pattern", " ({kind:word})", kind=self.pattern) if self.pattern else "",
            age=self.reach,
        )

    @property
    def learned_from(self) -> str:
        return Wording().text(self.training_note)

    def __repr__(self) -> str:
        return f"Trained(learned from {self.learned_from}; reads {', '.join(self.factors)})"

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.context.columns) if self.context else ()

    @cached_property
    def factors(self) -> dict[str, list[str]]:
        """The families of features that a reason can name, each with its features."""
        families: dict[str, list[str]] = {}
        for name in self.usual_features:
            families.setdefault(family_of(name, self.features), []).append(name)
        return {code: names for code, names in families.items() if code not in ("age", "readings")}

    @one_thread()
    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        """A row per cut-off: `forecast`, `low`, `high`, `expected`, `learned_from`, and what is asked for."""
        if self.context and self.context.sharers is not None and log.clock and len(log.clock.gaps):
            # A file of version 1 keeps its ranges, and knew nothing of gaps.
            log = replace(log, clock=replace(log.clock, gaps=log.clock.gaps[:0]))
        counts = log.counts

        def work(part: Cutoffs) -> Columns:
            seen = observe(log, part, self.context)
            most = self._growth_limit(seen.count, counts.known_until(part), question.horizon)
            distribution = self.distribution(seen, question.horizon).capped(most)
            wider = 1 + _STALE_WIDENING * (log_hours(part.age) - log_hours(seen.age))
            widened = distribution.scaled(1, wider, wider + _CAPPED_WIDENING * (seen.count >= counts.cap))
            columns = summarise(widened, self.calibration, seen.count, question)
            if np.isfinite(counts.cap):
                # A counter at its cap hides what has come since, and that is not still to come.
                hidden = self.distribution(seen, np.where(seen.count >= counts.cap, part.age, 0)).capped(most)
                passed = hidden.further(self.calibration.score(0.5, seen.count))
                columns["to_come"] = zero_below_half(columns["forecast"] - seen.count - passed)
            if question.reasons:
                columns |= self._evidence(seen, sum_rows(distribution.central), question.horizon)
            return columns

        columns = in_batches(log, cutoffs, work)
        table = pl.DataFrame({name: columns.pop(name) for name in _PUBLIC if name in columns})
        table = table.with_columns(learned_from=pl.lit(self.learned_from, pl.Categorical))
        if not question.reasons:
            return table
        evidence = without_missing(pl.DataFrame(columns), log.posts, cutoffs.cascade)
        return table.hstack(explain(evidence, log.measure))

    def log_factors(self, seen: Observation) -> Matrix:
        """All that the networks change in the base curve, with a row per output."""
        factors: Matrix = np.zeros((3 * len(self.curve.stage_ends), len(seen.age)))
        for correction in self.corrections:
            factors = correction.apply(factors, seen.features, seen.count)
        return factors

    def distribution(self, seen: Observation, horizon: ArrayLike) -> GrowthDistribution:
        return corrected(self.curve.distribution(seen, horizon), self.log_factors(seen))

    def bound(self, observed: Values, age: Values, question: Question, quantile: float = 0.5) -> Values:
        # A smaller size class may have a steeper limit, and the bound must not fall as the count rises.
        counts = [observed, *(np.minimum(observed, least - 1) for least in SIZE_CLASSES[1:])]
        most = np.max([self._growth_limit(count, age, question.horizon) for count in counts], axis=0)
        return observed + 1 + most * self.calibration.stretch(quantile)

    def _growth_limit(self, observed: Values, age: Values, horizon: float) -> Values:
        """The largest central count to come that a post with so many by this age may be given."""
        steepest = np.choose(size_class(observed), [by_age(age, row) for row in self.steepest])
        return (observed + 1) * np.exp(steepest) * self.time_left(age, horizon)

    def time_left(self, age: Values, horizon: float) -> Values:
        """The part of the steepest growth that a post has time for before the horizon."""
        if not self.ramp:
            return np.ones(len(age))
        return ((np.log(horizon / HOUR) - log_hours(age)) / self.ramp).clip(0, 1)

    def _evidence(self, seen: Observation, to_come: Values, horizon: float) -> Columns:
        """What `explain` needs. A factor's push is the count to come, over that with its usual values."""
        recent = (seen.features["momentum:part_in_last_quarter"] * (seen.count + 1) - 1 / 8).clip(0)
        columns = {
            "versus_usual": np.where(seen.unread, np.nan, (seen.count + 1) / (self._usual_count(seen) + 1)),
            "recent_part": np.where(seen.paced & (seen.count >= SMALL), recent / seen.count.clip(1), np.nan),
        }
        for code in self.factors:
            usual = self._with_usual(code, seen)
            most = self._growth_limit(usual.count, usual.age, horizon)
            usually_to_come = np.minimum(sum_rows(self.distribution(usual, horizon).central), most)
            columns[code] = (to_come + HALF) / (usually_to_come + HALF)
        if "momentum" in columns:
            columns["momentum"][~seen.paced | (seen.count == 0)] = 1
        return columns

    def _usual_count(self, seen: Observation) -> Values:
        """NaN for the prior, which knows no usual post."""
        known = len(self.usual_counts)
        return by_age(seen.age, self.usual_counts) if known else np.full(len(seen.age), np.nan)

    def _with_usual(self, factor: str, seen: Observation) -> Observation:
        """The same posts, but with this factor at its usual level for their ages."""
        if factor == "size":
            count = self._usual_count(seen) if len(self.usual_counts) else seen.count
            usual = size_features(count, seen.age, seen.features["momentum:last_quarter"])
            return replace(seen, count=count, features=seen.features | usual)
        usual = {
            name: np.where(np.isnan(values), np.nan, by_age(seen.age, self.usual_features[name]))
            for name in self.factors[factor]
            if (values := seen.features.get(name)) is not None
        }
        return replace(seen, features=seen.features | usual)

    def to_json(self) -> str | None:
        """The text of a model file."""
        return to_json(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `load_model` and `model=`."""
        with atomic(path) as temporary:
            temporary.write_text(to_json(self), encoding="utf-8")
