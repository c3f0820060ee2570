"""A trained model: the prior, the networks that correct it, and what they know of the platform."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ripplecast._core.durations import format_duration
from ripplecast._core.output import atomic
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.base import Model, Question
from ripplecast.models.ripple.descent import LARGEST_CORRECTION
from ripplecast.models.ripple.distribution import (
    SMALL,
    WIDEST_SPREAD,
    Calibration,
    Columns,
    GrowthDistribution,
    Values,
    in_batches,
    read_off,
)
from ripplecast.models.ripple.features import Context, observe
from ripplecast.models.ripple.network import OUTPUTS, STAGES, Matrix, Network
from ripplecast.models.ripple.prior import PACE, Prior, log_hours
from ripplecast.models.ripple.reasons import WORDING, push_column, tabulate

USUAL_AGES = 60 * 2.0 ** np.arange(0, 15.5, 0.5)

_WIDEST = 4


@dataclass(frozen=True)
class Scaling:
    """Turns features into the networks' inputs. None may leave the range that it had in training."""

    names: tuple[str, ...]
    centre: Values
    scale: Values
    least: Values
    most: Values

    @classmethod
    def of(cls, features: Columns) -> "Scaling":
        """The scaling of those features that vary."""
        known = {name: values[~np.isnan(values)] for name, values in features.items()}
        known = {name: values for name, values in known.items() if len(values) and np.ptp(values) > 1e-6}
        centre, scale, least, most = (
            np.array([figure(values) for values in known.values()])
            for figure in (np.mean, np.std, np.min, np.max)
        )
        least, most = np.maximum(least, centre - _WIDEST * scale), np.minimum(most, centre + _WIDEST * scale)
        return cls(tuple(known), centre, scale, least, most)

    @property
    def width(self) -> int:
        return len(self.names) + 1

    def inputs(self, features: Columns) -> Matrix:
        """A row per cut-off: the features, where an unknown one counts as average, and then a 1."""
        inputs = np.zeros((self.width, len(features["age:age"])), np.float32)
        for i, name in enumerate(self.names):
            if name in features:
                inputs[i] = (features[name].clip(self.least[i], self.most[i]) - self.centre[i]) / self.scale[
                    i
                ]
        inputs[-1] = 1
        np.copyto(inputs, 0, where=np.isnan(inputs))
        return np.ascontiguousarray(inputs.T)


def corrected(distribution: GrowthDistribution, outputs: Matrix) -> GrowthDistribution:
    """The prior's distribution with the networks' log factors applied."""
    logs = np.ascontiguousarray(outputs.T[: 3 * STAGES]).clip(-LARGEST_CORRECTION, LARGEST_CORRECTION)
    expected, down, up = np.exp(logs).reshape(3, STAGES, -1)
    return GrowthDistribution(
        distribution.expected * expected,
        *(np.minimum(s, WIDEST_SPREAD) for s in (distribution.down * down, distribution.up * up)),
    )


def familiarity(observed: Values, familiar: float) -> Matrix:
    """A column that falls from 1 to 0 as a cascade grows from 5 to 50 times the size that training knew."""
    return np.log10(50 * (familiar + 1) / (observed[:, None] + 1)).clip(0, 1).astype(np.float32)


def pace_in(features: Columns) -> Values:
    return np.array([features[f"momentum:{name}"] for name in PACE])


@dataclass(frozen=True, repr=False, eq=False)
class Trained(Model):
    """A model from `train` or `load_model`. Its forecast depends on the one cascade alone."""

    prior: Prior
    context: Context
    scaling: Scaling
    networks: tuple[Network, ...]
    calibration: Calibration
    headroom: Values
    """How many times the prior's steepest growth a small cascade, and any other, can be forecast."""
    usual_features: Values
    """The mean of each feature in `scaling` at each of USUAL_AGES, a row per feature."""
    usual_shares: Values
    """The median count at each of USUAL_AGES that the log covered."""
    cascades: int
    """How many posts it learned from."""
    reach: float
    """The age, in seconds, up to which it saw them grow. Beyond it, the prior's curve carries on."""
    familiar: float
    """A count that several of them reached. Far beyond it, too, the prior takes over."""
    shrinkage: float
    """How much of the networks' correction held up on posts that they had not seen, from 0 to 1."""
    until: int | None = None
    """The time up to which it learned, in microseconds since 1970 UTC; None for a log without dates."""
    pattern: str | None = None
    """The pattern to which training was limited."""
    name = "file"
    gives_probability = _causal = True

    @property
    def learned_from(self) -> str:
        kind = f" ({self.pattern})" if self.pattern else ""
        return f"{self.cascades:,} posts{kind}, to age {format_duration(self.reach)}"

    def __repr__(self) -> str:
        return f"Trained(learned from {self.learned_from}; reads {', '.join(self.factors)})"

    @property
    def factors(self) -> list[str]:
        """The families of features that the log had."""
        return [code for code in WORDING if any(name.startswith(f"{code}:") for name in self.scaling.names)]

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        """A row per cut-off: `forecast`, `low`, `high`, `learned_from`, and what the question ask for."""

        def work(rows: slice) -> Columns:
            seen = observe(log, cutoffs[rows], self.context)
            age, observed, features = seen.age, seen.count, seen.features
            distribution = self._distribution(age, observed, features, question.horizon)
            columns = read_off(distribution, self.calibration, observed, question)
            if question.reasons:
                for code in self.factors:
                    usual = self._distribution(
                        age, observed, self._as_usual(code, features, age), question.horizon
                    )
                    columns |= push_column(code, distribution, usual)
                covered = USUAL_AGES[: len(self.usual_shares)]
                columns["usual"] = np.interp(log_hours(age), log_hours(covered), self.usual_shares)
                columns |= {"observed": observed, "last_quarter": features["momentum:last_quarter"]}
            return columns

        return tabulate(in_batches(log.counted(), cutoffs, work), self.learned_from, question)

    def _distribution(
        self, age: Values, observed: Values, features: Columns, horizon: ArrayLike
    ) -> GrowthDistribution:
        inputs, outputs = self.scaling.inputs(features).astype(np.float64), np.zeros((len(age), OUTPUTS))
        for network in self.networks:
            outputs += network.apply(inputs)
        outputs *= familiarity(observed, self.familiar) / len(self.networks)
        distribution = self.prior.distribution(age, observed, pace_in(features), horizon)
        most = np.where(observed < SMALL, *self.headroom) * (observed + 1) * self.prior.steepest(age)
        return corrected(distribution, outputs).capped(most)

    def bound(self, observed: Values, age: Values, question: Question, quantile: float = 0.5) -> Values:
        """A bound on the forecast, and on this quantile, of any cascade with at most so many shares."""
        small, large = self.headroom
        most = np.maximum(
            small * np.minimum(observed + 1, SMALL), large * (observed + 1) * (observed >= SMALL)
        )
        return observed + 1 + most * self.prior.steepest(age) * self.calibration.stretch(quantile)

    def _as_usual(self, code: str, features: Columns, age: Values) -> Columns:
        """The features, with those of one family that are known put at their usual values for the age."""
        hours, grid = log_hours(age), log_hours(USUAL_AGES)
        return features | {
            name: np.where(np.isnan(features[name]), np.nan, np.interp(hours, grid, usual))
            for name, usual in zip(self.scaling.names, self.usual_features, strict=True)
            if name.startswith(f"{code}:") and name in features
        }

    def to_json(self) -> str:
        """The text of a model file."""
        from ripplecast.models.ripple.files import to_json

        return to_json(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `load_model` and `model=`."""
        with atomic(os.fspath(path)) as temporary:
            temporary.write_text(self.to_json(), encoding="utf-8")
