"""Any scikit-learn regressor as a model, with a range from its cross-validated errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Wording
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import History, Model, Question, read_by, when_finished
from ripplecast.models.baselines import FittedByAge, count_so_far
from ripplecast.models.residuals import Residuals
from ripplecast.models.ripple.distribution import zero_below_half
from ripplecast.models.ripple.features.extraction import feature_table

_FEWEST_POSTS, _MOST_POSTS, _FOLDS, _MOST_CATEGORIES = 20, 5_000, 3, 20
_AGES = 8
"""Where forecasts may be wanted at any age, it learns from so many, spread evenly in log age."""


def from_sklearn(regressor: Any, *, name: str | None = None) -> Model:
    """A model that fits `regressor` to the table of `features`, usable wherever a model is.

    Its target is log((further count + 1) / (count so far + 1)), on the latest 5,000 finished posts. Unknown
    values are imputed and categories one-hot encoded. Its errors in 3-fold cross-validation give the median,
    the mean, the range and probabilities. Until 20 posts have finished, `prior` stands in.

    Args:
        regressor: Anything with scikit-learn's `fit` and `predict`. It is cloned, and never changed.
        name: What tables call it. By default its class's name.

    Returns:
        A model for `model=` and `models=`.

    Example:
        >>> import ripplecast as rc
        >>> from sklearn.linear_model import Ridge
        >>> table = rc.forecast("examples/shares.csv", at="1h", horizon="1d", model=rc.from_sklearn(Ridge()))
        >>> table["high"].ge(table["forecast"]).all()
        True
    """
    if not is_regressor(regressor):
        raise RipplecastError("not_a_regressor", "{found} has no `fit` and `predict`.", found=repr(regressor))
    return Regressor(regressor, name or type(regressor).__name__)


def is_regressor(thing: Any) -> bool:
    return hasattr(thing, "fit") and hasattr(thing, "predict")


@dataclass(frozen=True, eq=False)
class Regressor(Model):
    regressor: Any
    label: str
    gives_probability = _causal = True

    @property
    def name(self) -> str:
        return self.label

    def checkpoints(self, starts: NDArray[np.int64], question: Question) -> NDArray[np.int64]:
        """Whenever the number of finished posts has doubled."""
        return when_finished(starts, _FEWEST_POSTS * 2 ** np.arange(30), question.horizon)

    def learn(self, history: History, question: Question) -> Model | None:
        from sklearn.base import clone
        from sklearn.model_selection import GroupKFold, cross_val_predict

        log, cutoffs = history.log, _examples(history, question)
        if (posts := len(cutoffs.offsets) - 1) < _FEWEST_POSTS:
            return None
        observed = log.counts.by(cutoffs)
        further = log.counts.final(cutoffs.cascade, question.horizon) - observed
        target = np.log1p(further.clip(0)) - np.log1p(observed)
        table = feature_table(log, cutoffs, question.features)
        encoder = _Encoder.of(table)
        inputs, regressor = encoder.inputs(table), clone(self.regressor, safe=False)
        held_out = cross_val_predict(regressor, inputs, target, groups=cutoffs.cascade, cv=GroupKFold(_FOLDS))
        regressor.fit(inputs, target)
        residuals = Residuals.of(_traits(log, cutoffs, held_out), target - held_out)
        return _Fitted(regressor, encoder, residuals, (target.min(), target.max()), posts, history.now)


def _examples(history: History, question: Question) -> Cutoffs:
    """The latest finished posts, at the ages that will be asked about."""
    log, horizon = history.log, question.horizon
    finished, _ = history.finished(horizon)
    latest = np.sort(finished[np.argsort(log.start[finished], kind="stable")[-_MOST_POSTS:]])
    ages = [age for age in question.ages if age < horizon] or np.geomspace(2 * MINUTE, 0.8 * horizon, _AGES)
    cutoffs = read_by(log, Cutoffs.grid(latest, ages))
    return cutoffs[log.counts.by(cutoffs) >= (question.scored_from or 0)]


class Boosted(Regressor):
    """The baseline `boosted`: untuned gradient-boosted trees on ripple's features."""

    def __init__(self) -> None:
        super().__init__(None, "boosted")

    def learn(self, history: History, question: Question) -> Model | None:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        trees = HistGradientBoostingRegressor(
            learning_rate=0.08,
            max_iter=80,
            max_leaf_nodes=8,
            min_samples_leaf=10,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        # On so few rows OpenMP's threads mostly wait for each other.
        with threadpool_limits(1, "openmp"):
            return Regressor(trees, self.label).learn(history, question)

    def fallback(self) -> Model:
        return FittedByAge(np.ones(1), [count_so_far], [0])


@dataclass(frozen=True)
class _Encoder:
    """Turns a table of features into numbers, as it did in training."""

    schema: pl.Schema
    medians: dict[str, Any]
    categories: dict[str, list[str]]

    @classmethod
    def of(cls, table: pl.DataFrame) -> "_Encoder":
        medians = table.select(_finite(pl.selectors.numeric()).median()).row(0, named=True)
        categories = {
            column.name: column.drop_nulls()
            .cast(pl.String)
            .rename("value")
            .value_counts()
            .sort("count", "value", descending=True)["value"]
            .head(_MOST_CATEGORIES)
            .to_list()
            for column in table.select(~pl.selectors.numeric())
        }
        return cls(
            table.schema, {name: value for name, value in medians.items() if value is not None}, categories
        )

    def inputs(self, table: pl.DataFrame) -> Values:
        table = pl.concat([pl.DataFrame(schema=self.schema), table], how="diagonal_relaxed")
        numbers = [_finite(pl.col(name)).fill_null(value) for name, value in self.medians.items()]
        flags = [
            pl.col(name).cast(pl.String).eq_missing(value).cast(pl.Float64)
            for name, values in self.categories.items()
            for value in values
        ]
        return table.select(each.alias(str(i)) for i, each in enumerate(numbers + flags)).to_numpy()


def _traits(log: Cascades, cutoffs: Cutoffs, growth: Values) -> Values:
    """What the size of an error depends on: the age, the count and the forecast growth."""
    age, count = log.counts.known_until(cutoffs), log.counts.by(cutoffs)
    return np.column_stack([np.ones(len(cutoffs)), np.log1p(age), np.log1p(count), growth])


def _finite(column: pl.Expr) -> pl.Expr:
    return column.cast(pl.Float64).replace([np.nan, np.inf, -np.inf], None)


@dataclass(frozen=True, eq=False)
class _Fitted(Model):
    regressor: Any
    encoder: _Encoder
    residuals: Residuals
    span: tuple[float, float]
    """Of the targets in training. A linear model would run far beyond it on an unusual post."""
    posts: int
    until: int | None = None
    gives_probability = _causal = True

    @property
    def training_note(self) -> Message:  # type: ignore[override]
        return Message("learned_from_finished", "{posts} finished posts", posts=self.posts)

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        observed = log.counts.by(cutoffs)
        inputs = self.encoder.inputs(feature_table(log, cutoffs, question.features))
        growth = np.clip(self.regressor.predict(inputs) if len(inputs) else [], *self.span)
        size, tail = np.log1p(observed) + growth, (1 - question.level) / 2
        bins = self.residuals.bins(_traits(log, cutoffs, growth))

        def quantile(level: float) -> Values:
            further = np.expm1(size + self.residuals.quantile(level, bins))
            return zero_below_half(further) + observed

        mean = np.exp(size) * self.residuals.smearing(bins) - 1
        columns = {"forecast": quantile(0.5), "low": quantile(tail), "high": quantile(1 - tail)}
        columns["expected"] = observed + mean.clip(0)
        if question.passing is not None:
            needed = np.floor(question.passing) + 0.5 - observed
            error = np.log1p(needed.clip(0)) - size
            below = self.residuals.chance_below(error, bins)
            columns["probability"] = np.where(needed < 0, 1.0, 1 - below)
        return pl.DataFrame(columns).with_columns(
            learned_from=pl.lit(Wording().text(self.training_note), pl.Categorical)
        )
