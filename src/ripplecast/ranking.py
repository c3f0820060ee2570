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
from ripplecast._core.parallel import fill_in_blocks
from ripplecast._core.progress import note, task
from ripplecast._core.validation import check_choice, check_int
from ripplecast.cascades import Cascades, Cutoffs, Values
from ripplecast.forecasting import as_horizons, by_horizon, forecast_table, predict, prepared, to_come, when
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.base import Model, Question, read_by
from ripplecast.models.bounds import most_to_come
from ripplecast.models.caveats import note_caveats
from ripplecast.models.checkpoints import as_at
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

Rows = NDArray[np.int64]

_OBSERVED = pl.col("observed")
SORTS = {
    "forecast": pl.col("forecast").fill_null(_OBSERVED),
    "to-come": pl.col("to_come").fill_null(0),
    "observed": _OBSERVED,
    "newest": -pl.col("age"),
}
DEFAULT_SORT = "to-come"

# The first round forecasts so many candidates for each place. Their last place then rules out most others.
_FIRST_TRIED = 4
# Up to this many candidates, forecasting them all is quicker than pruning in two rounds.
_FEW_MATCHES = 2_000
# Subtracted from the sort key of a post whose age is unknown, to put it after any other.
_DEMOTION = 2.0**42
_SAMPLE_STEP = 64
_BREAKOUTS = 10
_SIZES = {"observed": pl.Int64, "forecast": pl.Float64, "to_come": pl.Float64}
_NO_SCORES = pl.DataFrame(schema={"row": pl.Int64, "cascade": pl.String, "age": pl.Float64, **_SIZES})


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
        young = None if max_age is None else _known_younger(log, engine.candidates, oldest)
        table = engine.table(top, sort, young)
    if not len(table):
        note(
            "none_so_young",
            "No post was under {age:duration} old at {when}. Try another {@now}.",
            age=oldest,
            when=when(log, moment),
        )
    note_caveats(chosen, log, table, question, moment)
    tables = {
        shorter: _same_posts(table, chosen, log, moment, replace(question, horizon=shorter))
        for shorter in horizons[:-1]
    }
    return by_horizon({question.horizon: table} | tables, listed=isinstance(horizon, list | tuple))


def _known_younger(log: Cascades, candidates: "Candidates", oldest: float) -> NDArray[np.bool_]:
    young = candidates.age <= oldest
    if "unknown" in log.posts:
        young &= log.posts["unknown"].ne_missing("post time").to_numpy()[candidates.codes]
    return young


def _same_posts(
    ranking: pl.DataFrame, model: Model, log: Cascades, now: int, question: Question
) -> pl.DataFrame:
    """The posts of a ranking, in its order, forecast for another question."""
    posts = log.ids.is_in(ranking["cascade"].implode()).arg_true().to_numpy()
    rows = forecast_table(model, log, Cutoffs.of(posts, log.ages_at(now)[posts]), question)
    return ranking.select("rank", "cascade").join(rows, on="cascade", maintain_order="left")


def ranked(table: pl.DataFrame, top: int | None, sort: str = "forecast") -> pl.DataFrame:
    """The best rows of a forecast table, in order, with `rank`. Ties go to the larger count, then by id.

    Supercritical posts come first. A post without a forecast stands at its count so far. One whose
    post time is unknown only looks young, and comes last.
    """
    ordered = table.lazy().sort(_key(table, sort), "observed", "cascade", descending=[True, True, False])
    return ordered.head(top or len(table)).with_row_index("rank", 1).cast({"rank": pl.Int64}).collect()


class Part(NamedTuple):
    """Some candidates, at `rows`, as cut-offs in a log that holds them."""

    rows: Rows
    log: Cascades
    cutoffs: Cutoffs


@dataclass(frozen=True, repr=False, eq=False)
class Candidates:
    """The posts growing at one moment, wherever their events are kept."""

    codes: Rows
    """Each one's position where it is kept."""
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
            cutoffs.cascade,
            cutoffs.age,
            fill_in_blocks(np.empty(len(cutoffs), np.int64), lambda rows: counts.by(cutoffs[rows])),
            counts.known_until(cutoffs),
            lambda rows: [Part(rows, log, cutoffs[rows])],
        )

    def __len__(self) -> int:
        return len(self.age)


class TopK:
    """Ranks candidates with a model that has done its learning. Each is scored at most once."""

    def __init__(self, model: Model, candidates: Candidates, question: Question) -> None:
        self.model, self.candidates, self.question = model, candidates, question
        self._most_to_come = most_to_come(model, candidates.count, candidates.counted_at, question)
        self._scores = _NO_SCORES

    @classmethod
    def at(cls, model: Model, log: Cascades, now: int, question: Question) -> "TopK":
        """Over the posts of a log that are growing at `now`."""
        if model.needs_events:
            log.require_events(model.name)
        cutoffs = growing_at(log, now, question.horizon)
        model = as_at(model, log, [now][: len(cutoffs)], question)
        return cls(model, Candidates.of(log, cutoffs), question)

    @property
    def scored(self) -> int:
        """How many candidates have had to be forecast."""
        return len(self._scores)

    def best(self, top: int, sort: str = "forecast", among: NDArray[np.bool_] | None = None) -> pl.DataFrame:
        """The top candidates in order: `rank`, `row`, `cascade`, `age` and sizes. `among` is a filter."""
        if among is not None and np.count_nonzero(among) <= _FEW_MATCHES:
            return ranked(self._scores_of(np.flatnonzero(among)), top, sort)
        bound = self._key_bounds(sort)

        def reaching(least: float) -> Rows:
            return np.flatnonzero(bound >= least if among is None else (bound >= least) & among)

        # Where the key needs no forecast, its bound is as good as exact.
        tried = top if sort in ("observed", "newest") else _FIRST_TRIED * top
        likely = reaching(_last_place(bound if among is None else bound[among], tried))
        scores = self._scores_of(likely[np.argsort(bound[likely])[-tried:]])
        keys = scores.select(_key(scores, sort)).to_series().to_numpy()
        return ranked(self._scores_of(reaching(_last_place(keys, top))), top, sort)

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
        """A size to give the chance of passing: the tenth largest forecast, rounded up to 1, 2 or 5 × 10ⁿ."""
        sizes = self.best(_BREAKOUTS).select(SORTS["forecast"].replace(np.inf, None).fill_null(_OBSERVED))
        size = max(min(sizes.to_series(), default=0), 10)
        decade = 10 ** math.floor(math.log10(size))
        return next(step * decade for step in (1, 2, 5, 10) if step * decade >= size)

    def _key_bounds(self, sort: str) -> NDArray[Any]:
        match sort:
            case "forecast":
                return self.candidates.count + self._most_to_come
            case "to-come":
                return self._most_to_come
            case "observed":
                return self.candidates.count
        return -self.candidates.age

    def _scores_of(self, rows: Rows) -> pl.DataFrame:
        """Forecast those that are new. Threads may share an engine, so its table is only ever replaced."""
        scores = self._scores
        if len(new := np.sort(rows[~np.isin(rows, scores["row"], kind="table")])):
            parts = map(self._score, self.candidates.load(new))
            scores = self._scores = pl.concat([scores, *parts], how="diagonal_relaxed")
        return scores.filter(np.isin(scores["row"], rows, kind="table"))

    def _score(self, part: Part) -> pl.DataFrame:
        rows, log, cutoffs = part
        table = predict(self.model, log, cutoffs, replace(self.question, reasons=False, passing=None))
        posts = log.posts.select(pl.selectors.by_name("cascade", "unknown", require_all=False))
        sizes = table.select("observed", "forecast", to_come(table), row=rows, age=cutoffs.age)
        return sizes.hstack(posts[cutoffs.cascade])


def growing_at(log: Cascades, now: int, horizon: float) -> Cutoffs:
    """The posts that a ranking at `now` considers, at their ages then."""
    cutoffs = log.cutoffs_at(now)
    growing = cutoffs.age < horizon
    return read_by(log, cutoffs if growing.all() else cutoffs[growing])


def _key(table: pl.DataFrame, sort: str) -> pl.Expr:
    key = SORTS[_checked(sort)]
    return key - _DEMOTION * pl.col("unknown").eq_missing("post time") if "unknown" in table else key


def _checked(sort: str) -> str:
    return check_choice("sort", str(sort).replace("_", "-"), SORTS)


def _last_place(values: Values, top: int) -> float:
    """The smallest of the `top` largest values."""
    if len(values) > _SAMPLE_STEP * top:
        # A sample's last place is no higher than the whole's, and rules out nearly all.
        values = values[values >= _last_place(values[::_SAMPLE_STEP], top)]
    return np.partition(values, -top)[-top] if len(values) >= top else -np.inf
