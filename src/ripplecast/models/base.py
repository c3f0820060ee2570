"""The model interface: what a model is asked, what it may learn from, and what it offers."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, WEEK, Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades, Cutoffs, Values

SHORTEST_HORIZON, LONGEST_HORIZON = HOUR, 30 * DAY
FEWEST_EXAMPLES = 5

_CHECKPOINT_COUNTS = np.unique((FEWEST_EXAMPLES * 1.25 ** np.arange(90)).astype(np.int64))


@dataclass(frozen=True)
class Question:
    """What is asked of a model. The measure to forecast is the log's."""

    horizon: float = WEEK
    """The age, in seconds, at which a post has its final size."""
    level: float = 0.8
    """The chance that the final size lies between `low` and `high`."""
    passing: float | None = None
    """A size whose chance of being passed is wanted."""
    reasons: bool = False
    ages: tuple[float, ...] = ()
    """The ages at which forecasts will be wanted. Empty for any age."""
    scored_from: int | None = None
    """In a backtest, the count from which a post is scored."""
    features: tuple[str, ...] = ()
    """Columns of `log.posts` that the user wants learned from."""

    def __post_init__(self) -> None:
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise RipplecastError(
                "bad_level",
                "{@level} must be a number between 0 and 1, like 0.8, not {found}.",
                found=str(self.level),
            )
        if self.passing is not None and not (isinstance(self.passing, Real) and 0 <= self.passing < math.inf):
            raise RipplecastError(
                "bad_passing",
                "{@passing} must be a number of 0 or more, not {found}.",
                found=str(self.passing),
            )


def as_horizon(duration: Duration) -> float:
    """A horizon as a user gives it, in seconds."""
    if not SHORTEST_HORIZON <= (length := seconds(duration)) <= LONGEST_HORIZON:
        raise RipplecastError(
            "bad_horizon", "The horizon must be from 1h to 30d, not {found:duration}.", found=length
        )
    return length


def read_by(log: Cascades, cutoffs: Cutoffs) -> Cutoffs:
    """Those of the cut-offs by which the post had been read. With events, that is all."""
    counts = log.counts
    if log.resolution:
        return cutoffs[counts.known_until(cutoffs) > 0]
    return cutoffs if log.has_events else cutoffs[counts.last_row(cutoffs) > counts.offsets[cutoffs.cascade]]


def when_finished(starts: NDArray[np.int64], counts: NDArray[np.int64], horizon: float) -> NDArray[np.int64]:
    """The times at which so many of the posts made at `starts` have reached the horizon."""
    return np.unique(np.sort(starts)[counts[counts <= len(starts)] - 1]) + round(horizon * MICROSECONDS)


def forecast_in_groups(
    cutoffs: Cutoffs, group: NDArray[np.int64], forecast: Callable[[int, Cutoffs], Any]
) -> pl.DataFrame:
    """The columns of `forecast(group, its cut-offs)` for each group from 0 up, in the order of `cutoffs`."""
    present = np.flatnonzero(np.bincount(group)).tolist()
    tables = [pl.DataFrame(forecast(each, cutoffs[group == each])) for each in present]
    return pl.concat(tables, how="diagonal_relaxed")[np.argsort(np.argsort(group, kind="stable"))]


@dataclass(frozen=True, eq=False)
class History:
    """What a model may learn from: the `posts` at these positions in `log`, up to the time `now`."""

    log: Cascades
    posts: NDArray[np.int64]
    now: int
    quick: bool = False
    """Whether this is one of many fits, at a checkpoint, and so worth less time."""

    def at_end(self, posts: NDArray[np.int64]) -> Cutoffs:
        """These posts at their ages at `now`."""
        return Cutoffs(posts, np.maximum(self.now - self.log.start[posts], 0) / MICROSECONDS)

    def outcome(self, cutoffs: Cutoffs) -> Values:
        """The count at each age, or NaN where that was not known by `now`."""
        known = self.log.counts.known_until(self.at_end(cutoffs.cascade)) >= cutoffs.age
        return np.where(known, self.log.counts.outcome(cutoffs), np.nan)

    def finished(self, horizon: float) -> tuple[NDArray[np.int64], Values]:
        """The posts whose sizes at the horizon were known by `now`, and those sizes."""
        final = self.outcome(Cutoffs.grid(self.posts, [horizon]))
        return self.posts[~np.isnan(final)], final[~np.isnan(final)]

    def examples(self, age: float, horizon: float) -> tuple[Cutoffs, Values]:
        """The finished posts at this age, and their sizes at the horizon."""
        posts, final = self.finished(horizon)
        return Cutoffs.grid(posts, [age]), final


class Model:
    """The base of every model, built in or your own. Write `forecast`, and `learn` if it learns.

    Attributes:
        needs_events: Whether it needs single events, so that totals will not do.
        gives_probability: Whether it answers `question.passing` with a column `probability`.
        gives_curve: Whether it forecasts any horizon without learning anew.
        pretrained: Whether it learned from some other log, and so is checked against the one in hand.
        features: Columns of the posts that it needs.
        measure: What a pretrained model learned to forecast, if that is known.
        until: The time up to which it has learned, in microseconds since 1970 UTC.
        training_note: What it learned from. Its column `learned_from` says that in English.

    Example:
        >>> import ripplecast as rc
        >>> class Double(rc.Model):
        ...     def forecast(self, log, cutoffs, question):
        ...         return {"forecast": 2 * log.counts.by(cutoffs)}
        >>> table = rc.forecast("examples/shares.csv", at="1h", model=Double())
        >>> (table["forecast"] == 2 * table["observed"]).all()
        True
    """

    needs_events = False
    gives_probability = False
    gives_curve = False
    pretrained = False
    features: tuple[str, ...] = ()
    measure: str | None = None
    until: int | None = None
    training_note: Message | None = None
    _learns_in_parallel = False
    """Whether several checkpoints may be learned at once, on threads."""
    _causal = False
    """Set by the built-in models, which are tested never to read past a cut-off, and so need no copy."""

    @property
    def name(self) -> str:
        """What tables and pages call it."""
        return type(self).__name__

    @property
    def learns(self) -> bool:
        return type(self).learn is not Model.learn

    def forecast(
        self, log: Cascades, cutoffs: Cutoffs, question: Question
    ) -> Mapping[str, Any] | pl.DataFrame:
        """Columns with a value per cut-off: `forecast`, and any of `low`, `high`, `expected` or others.

        A post's forecast must not depend on the other posts in `log`, which may be any part of the whole.
        """
        raise NotImplementedError

    def learn(self, history: History, question: Question) -> "Model | None":
        """The model after learning from `history`, or None if that holds too little."""
        return self

    def fallback(self) -> "Model | None":
        """The model that forecasts until this one has learned. None stands for `prior`."""
        return None

    def checkpoints(self, starts: NDArray[np.int64], question: Question) -> NDArray[np.int64]:
        """When it learns anew, in a log whose posts were made at these times.

        By default that is when 5 posts have finished, and whenever their number has grown by a quarter.
        """
        return when_finished(starts, _CHECKPOINT_COUNTS, question.horizon)

    def training_question(self, question: Question) -> Question:
        """The part of a question that `learn` depends on. What was learned serves all that share it."""
        return replace(question, passing=None, reasons=False)

    def bound(self, observed: Values, age: Values, question: Question, quantile: float = 0.5) -> Values:
        """An upper bound on this quantile for any post with so many by that age, for rankings to prune by.

        The bound less `observed` must not fall as `observed` rises, nor rise with the age.
        """
        return np.full(len(age), np.inf)

    def notes(self, log: Cascades, table: pl.DataFrame) -> Iterator[Message]:
        """What a reader of its forecasts could otherwise miss."""
        return iter(())

    def to_json(self) -> str | None:
        """What it has learned, if that can be kept as text."""
        return None

    def from_json(self, text: str) -> "Model | None":
        """The model that `learn` once gave, from its `to_json`."""
        return None
