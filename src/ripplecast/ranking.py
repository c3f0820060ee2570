"""`rank`, and the one top-k engine behind it, the page, the live ranking and Spark.

A model's `bound` limits a forecast by the post's count and age alone. A post whose bound is below the last
place among those already forecast cannot be in the list, so few are forecast and the result is exact.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import note, task
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import (
    as_horizons,
    by_horizon,
    forecast_table,
    note_caveats,
    predict,
    prepared,
    when,
)
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.base import Model, Question, Values, read_by
from ripplecast.models.checkpoints import as_at
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

Rows = NDArray[np.int64]

SORTS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "forecast": lambda forecast, observed, age: forecast,
    "to-come": lambda forecast, observed, age: forecast - observed,
    "observed": lambda forecast, observed, age: observed,
    "newest": lambda forecast, observed, age: -age,
}
DEFAULT_SORT = "to-come"

_FIRST_TRIED = 4
# Taken from the sort key of a post whose age is unknown, to put it after any other.
_DEMOTION = 2.0**42
_BLOCK = 1 << 15
_STRIDE = 64
_ROUNDING = 1 + 1e-6
_BREAKOUTS = 10


def rank(
    log: Any,
    top: int | None = 100,
    *,
    now: Now = None,
    sort: str = DEFAULT_SORT,
    max_age: Duration | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration | Iterable[Duration] = "7d",
    level: float = 0.8,
    passing: float | None = None,
    reasons: bool = True,
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """The top posts among those still growing at `now`.

    Args:
        log: A log, or anything that `read` takes.
        top: How many to list, or None for all.
        sort: "to-come", "forecast", "observed" or "newest". Ties go to the larger count, then by id.
        max_age: Keep only the posts no older than this.
        now, model, measure, features, level, passing, reasons: As in `forecast`.
        horizon: Likewise. Of several, the longest decides the order.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        `rank`, and then the columns of `forecast`.

    Example:
        >>> import ripplecast as rc
        >>> rc.rank("examples/shares.csv", top=3, model="prior")["rank"].to_list()
        [1, 2, 3]
    """
    horizons = as_horizons(horizon)
    question = Question(horizons[-1], level, passing, reasons)
    chosen = resolve_model(model, SeismicParameters.of(mean_degree, margin, kernel, timeframes, window))
    oldest = question.horizon if max_age is None else min(seconds(max_age), question.horizon)
    top, sort = None if top is None else check_int("top", top), _checked(sort)
    log, question = prepared(log, [chosen], question, measure, features)
    moment = resolve_now(log, now)
    with task("Ranking"):
        engine = TopK.at(chosen, log, moment, question)
        young = None
        if max_age is not None:
            cutoffs = growing_at(log, moment, question.horizon)
            young = (cutoffs.age <= oldest) & ~_age_unknown(log, cutoffs)
        table = engine.table(top, sort, young)
    if not len(table):
        note(
            "none_so_young",
            "No post was under {age:duration} old at {when}. Try another {@now}.",
            age=oldest,
            when=when(log, moment),
        )
    note_caveats(chosen, log, table, question, moment)
    tables = {question.horizon: table}
    for shorter in horizons[:-1]:
        posts = log.ids.is_in(table["cascade"].implode()).arg_true().to_numpy()
        rows = forecast_table(
            chosen, log, Cutoffs.of(posts, log.ages_at(moment)[posts]), replace(question, horizon=shorter)
        )
        tables[shorter] = table.select("rank", "cascade").join(rows, on="cascade", maintain_order="left")
    return by_horizon(tables, listed=isinstance(horizon, list | tuple))


def ranked(table: pl.DataFrame, top: int | None, sort: str = "forecast") -> pl.DataFrame:
    """The best rows of a forecast table, in order, with `rank`. Ties go to the larger count, then by id.

    Supercritical posts come first. A post without a forecast stands at its count so far. One whose
    post time is unknown only looks young, and comes last.
    """
    observed = pl.col("observed")
    key = SORTS[_checked(sort)](pl.col("forecast").fill_null(observed), observed, pl.col("age"))
    if "unknown" in table:
        key = pl.when(pl.col("unknown") == "post time").then(key - _DEMOTION).otherwise(key)
    ordered = table.lazy().sort(key, observed, "cascade", descending=[True, True, False])
    return ordered.head(top or len(table)).with_row_index("rank", 1).cast({"rank": pl.Int64}).collect()


class Part(NamedTuple):
    """Some candidates, at `rows`, as cut-offs in a log that holds them."""

    rows: Rows
    log: Cascades
    cutoffs: Cutoffs


@dataclass(frozen=True, repr=False, eq=False)
class Candidates:
    """The posts growing at one moment, wherever their events are kept."""

    age: Values
    count: NDArray[np.int64]
    """The count so far, or an upper bound on it."""
    counted_at: Values
    """The age of that count: the last reading's, where it comes from one."""
    load: Callable[[Rows], list[Part]]
    """From rising rows to one part or more."""

    @classmethod
    def of(cls, log: Cascades, cutoffs: Cutoffs) -> "Candidates":
        counts = log.counts
        return cls(
            cutoffs.age,
            counts.by(cutoffs),
            counts.known_until(cutoffs),
            lambda rows: [Part(rows, log, cutoffs[rows])],
        )

    def __len__(self) -> int:
        return len(self.age)


class TopK:
    """Ranks candidates with a model that has done its learning. Each is scored at most once."""

    def __init__(self, model: Model, candidates: Candidates, question: Question) -> None:
        self.model, self.candidates, self.question = model, candidates, question
        self._bound = self.bounds()
        self._observed, self._forecast = candidates.count.copy(), np.full(len(candidates), np.nan)
        self._age_unknown = np.zeros(len(candidates), np.bool_)

    @classmethod
    def at(cls, model: Model, log: Cascades, now: int, question: Question) -> "TopK":
        """Over the posts of a log that are growing at `now`."""
        if model.needs_events:
            log.require_events(model.name)
        cutoffs = growing_at(log, now, question.horizon)
        model = as_at(model, log, [now][: len(cutoffs)], question)
        return cls(model, Candidates.of(log, cutoffs), question)

    @property
    def nbytes(self) -> int:
        return 6 * self._forecast.nbytes

    @property
    def scored(self) -> int:
        """How many candidates have had to be forecast."""
        return int(np.count_nonzero(~np.isnan(self._forecast)))

    def bounds(self, quantile: float = 0.5) -> Values:
        """An upper bound on this quantile of each candidate's final size."""
        count, age, bounds = self.candidates.count, self.candidates.counted_at, np.empty(len(self.candidates))

        def fill(first: int) -> None:
            rows = slice(first, first + _BLOCK)
            bounds[rows] = (
                self.model.bound(count[rows].astype(np.float64), age[rows], self.question, quantile)
                * _ROUNDING
            )

        map_threads(fill, range(0, len(bounds), _BLOCK))
        return bounds

    def leaders(self, top: int, sort: str = "forecast", among: NDArray[np.bool_] | None = None) -> Rows:
        """The rising rows of the `top` candidates, and of those tied with the last. `among` is a filter."""
        key, age = SORTS[sort], self.candidates.age
        bound = key(self._bound, self.candidates.count, age)
        allowed = None if among is None else np.flatnonzero(among)
        bound = bound if allowed is None else bound[allowed]

        def reaching(score: float) -> Rows:
            return np.flatnonzero(bound >= score) if allowed is None else allowed[bound >= score]

        def scores(rows: Rows) -> Values:
            self._score(rows[np.isnan(self._forecast[rows])])
            values = key(self._forecast[rows], self._observed[rows], age[rows])
            return values - _DEMOTION * self._age_unknown[rows]

        # Where the key needs no forecast, its bound is as good as exact.
        likely = reaching(_last_place(bound, top if sort in ("observed", "newest") else _FIRST_TRIED * top))
        rows = reaching(_last_place(scores(likely), top))
        return rows[scores(rows) >= _last_place(scores(rows), top)]

    def best(self, top: int, sort: str = "forecast", among: NDArray[np.bool_] | None = None) -> pl.DataFrame:
        """`rank`, `row`, `cascade`, `age`, `observed` and `forecast` of the top candidates, in order."""
        named = pl.selectors.by_name("cascade", "unknown", require_all=False)
        parts = [
            log.posts.select(named)[cutoffs.cascade].with_columns(row=rows, age=cutoffs.age)
            for rows, log, cutoffs in self.candidates.load(self.leaders(top, sort, among))
        ]
        rows = (table := pl.concat(parts, how="diagonal_relaxed"))["row"].to_numpy()
        return ranked(
            table.with_columns(observed=self._observed[rows], forecast=self._forecast[rows]), top, sort
        )

    def table(
        self, top: int | None, sort: str = "forecast", among: NDArray[np.bool_] | None = None
    ) -> pl.DataFrame:
        """What `rank` returns."""
        rows = np.arange(len(self.candidates)) if among is None else np.flatnonzero(among)
        if top is not None and top < len(rows):
            rows = np.sort(self.best(top, sort, among)["row"].to_numpy())
        return ranked(self.describe(rows, self.question), top, sort)

    def describe(self, rows: Rows, question: Question) -> pl.DataFrame:
        """The whole forecast table of these candidates."""
        tables = [
            forecast_table(self.model, part.log, part.cutoffs, question)
            for part in self.candidates.load(rows)
        ]
        return pl.concat(tables, how="diagonal_relaxed")

    def breakout_size(self) -> float:
        """A size whose chance of being passed tells the leading posts apart."""
        rows = self.leaders(_BREAKOUTS)
        return round_size(
            np.where(np.isinf(self._forecast[rows]), self._observed[rows], self._forecast[rows])
        )

    def _score(self, rows: Rows) -> None:
        question = replace(self.question, reasons=False, passing=None)
        for part in self.candidates.load(rows) if len(rows) else ():
            table = predict(self.model, part.log, part.cutoffs, question)
            self._observed[part.rows] = table["observed"].to_numpy()
            self._age_unknown[part.rows] = _age_unknown(part.log, part.cutoffs)
            self._forecast[part.rows] = table["forecast"].fill_null(table["observed"]).to_numpy()


def round_size(sizes: Values) -> float:
    """The first round size from the tenth largest of these up."""
    size = max(_last_place(sizes, min(_BREAKOUTS, len(sizes))) if len(sizes) else 0, 10)
    decade = 10 ** math.floor(math.log10(size))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= size)


def growing_at(log: Cascades, now: int, horizon: float) -> Cutoffs:
    """The posts that a ranking at `now` considers, at their ages then."""
    cutoffs = log.cutoffs_at(now)
    growing = cutoffs.age < horizon
    return read_by(log, cutoffs if growing.all() else cutoffs[growing])


def _age_unknown(log: Cascades, cutoffs: Cutoffs) -> NDArray[np.bool_]:
    if "unknown" not in log.posts:
        return np.zeros(len(cutoffs), np.bool_)
    return log.posts["unknown"].gather(cutoffs.cascade).eq_missing("post time").to_numpy()


def _checked(sort: str) -> str:
    if (spelled := str(sort).replace("_", "-")) not in SORTS:
        raise RipplecastError(
            "bad_sort", 'Cannot sort by "{sort}". Choose from {sorts}.', sort=str(sort), sorts=[*SORTS]
        )
    return spelled


def _last_place(values: Values, top: int) -> float:
    """The smallest of the `top` largest values."""
    if len(values) > _STRIDE * top:
        # A sample's last place is no higher than the whole's, and rules out nearly all.
        values = values[values >= _last_place(values[::_STRIDE], top)]
    return np.partition(values, -top)[-top] if len(values) >= top else -np.inf
