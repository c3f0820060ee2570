"""Hand a model from outside only what had happened by each cut-off, and check what it gives back."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.models.base import History, Model, Question, forecast_in_groups

# Any other column of the posts, such as the count that a crawl reports, may have been known only afterwards.
_KNOWN_AT_POSTING = ("cascade", "title", "link", "category", "length", "publisher", "subscribers")
_SIZES = ("forecast", "low", "high", "expected")


@dataclass(frozen=True, eq=False)
class Isolated(Model):
    """A user's model, which sees only copies of the log that end at its cut-offs."""

    model: Model
    trained: bool = False
    until: int | None = None
    _causal = True

    def __post_init__(self) -> None:
        for offer in ("needs_events", "gives_probability", "gives_curve", "features"):
            object.__setattr__(self, offer, getattr(self.model, offer))
        object.__setattr__(self, "pretrained", not self.model.learns)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def learns(self) -> bool:
        return self.model.learns and not self.trained

    def forecast(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        """A post's several ages go in separate calls, youngest first, so that none shows a later one."""
        if not len(cutoffs):
            return pl.DataFrame(schema={"forecast": pl.Float64})
        turn = np.arange(len(cutoffs)) - np.repeat(cutoffs.offsets[:-1], np.diff(cutoffs.offsets))
        return forecast_in_groups(cutoffs, turn, lambda _, part: self._ask(log, part, question))

    def _ask(self, log: Cascades, cutoffs: Cutoffs, question: Question) -> pl.DataFrame:
        past = _without_hindsight(log.as_of(cutoffs), question)
        answer = self.model.forecast(past, Cutoffs(np.arange(len(past)), cutoffs.age), question)
        table = pl.DataFrame(answer)
        if "forecast" not in table or len(table) != len(cutoffs):
            raise RipplecastError(
                "bad_model_answer",
                "{model} must give a column `forecast` with a value for each of the {count} cut-offs.",
                model=self.name,
                count=len(cutoffs),
            )
        sizes = pl.selectors.by_name(_SIZES, require_all=False)
        return table.with_columns(sizes.cast(pl.Float64).fill_nan(None).clip(pl.Series(past.counts.latest())))

    def learn(self, history: History, question: Question) -> Model | None:
        past = _without_hindsight(history.log.as_of(history.at_end(history.posts)), question)
        # On a copy, since a model that learns in place would carry later posts back to earlier forecasts.
        learned = deepcopy(self.model).learn(History(past, np.arange(len(past)), history.now), question)
        return learned and Isolated(learned, trained=True, until=history.now)

    def fallback(self) -> Model | None:
        return (model := self.model.fallback()) and Isolated(model, trained=True)

    def checkpoints(self, starts: NDArray[np.int64], question: Question) -> NDArray[np.int64]:
        return self.model.checkpoints(starts, question)

    def training_question(self, question: Question) -> Question:
        return self.model.training_question(question)

    def bound(self, observed: Values, age: Values, question: Question, quantile: float = 0.5) -> Values:
        return self.model.bound(observed, age, question, quantile)

    def notes(self, log: Cascades, table: pl.DataFrame) -> Iterator[Message]:
        return self.model.notes(log.take([]), table)


def _without_hindsight(log: Cascades, question: Question) -> Cascades:
    posts = log.posts.select(
        name for name in log.posts.columns if name in _KNOWN_AT_POSTING + question.features
    )
    return replace(log, posts=posts, report=None)
