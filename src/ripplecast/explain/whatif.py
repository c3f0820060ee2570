"""WeSeer's what-ifs: how each share of one timeframe moves the infectiousness and the mean degree's bound."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import jit
from ripplecast._core.validation import check_choice
from ripplecast.cascades import MEASURES, UNKNOWN, Cascades, Cutoffs
from ripplecast.explain.curve import checked_age
from ripplecast.explain.timeline import events_of
from ripplecast.forecasting import predict, prepared
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.read import read
from ripplecast.models.base import Model, Question, as_horizon
from ripplecast.models.checkpoints import as_at
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.seismic import weseer
from ripplecast.models.seismic.infectiousness import infectiousness, window_start
from ripplecast.models.seismic.memory import survival_and_integral
from ripplecast.models.seismic.parameters import Edges, SeismicParameters

BIG_NODE = 1_000


def what_if(
    log: Any,
    cascade: str,
    at: Duration,
    *,
    now: Now = None,
    by: Literal["event", "person"] = "event",
    measure: str | None = None,
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """How each share in the timeframe that holds the age `at`, up to `at`, moves the infectiousness p′.

    Args:
        log: A log of single events, or anything that `read` takes.
        cascade: The post's id.
        at: An age, such as "1h". A post that is younger at `now` is taken at its age then.
        now: The moment up to which the log is complete. By default its end.
        by: "event" gives a row per share, in order. "person" gives a row per sharer, the strongest first,
            with all of their `events` up to `at` deleted together.
        measure: What is counted, such as "views". By default the log's own measure.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        `deleted_infectiousness` is p′ at that age without the row's shares. By event, `added_infectiousness`
        is p′ with the frame's shares up to this one. `deleted_bound` and `added_bound` are the mean degree's
        bounds 1/p′, and `deleted_change` and `added_change` the step in p′. The window and the speed are held
        fixed. `event` is the share's position among the post's rows.

    Example:
        >>> import ripplecast as rc
        >>> rc.what_if("examples/shares.csv", "p001", "10m")["user"][0]
        'u54098'
    """
    check_choice("by", by, ("event", "person"))
    parameters = SeismicParameters.of(mean_degree, margin, kernel, timeframes, window)
    log = read(log, measure=measure)
    post, age_now = (
        events_of(log, cascade),
        checked_age(log, log.index(cascade), None, complete_until(log, now)),
    )
    frame = WhatIfs(post, min(seconds(at), age_now), parameters)
    return frame.by_event() if by == "event" else frame.by_person()


def forecast_without(
    log: Any,
    cascade: str,
    users: str | Iterable[str],
    at: Duration,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration = "7d",
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """A post's forecast as it was, and had these users not shared it. The shares that they caused stay.

    Args:
        log: A log of single events, or anything that `read` takes.
        cascade: The post's id.
        users: The ids of those to leave out.
        at: The age at which to forecast, which the post must have reached by `now`.
        now, model, measure, features, horizon: As in `forecast`.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        Two rows, told apart by `left_out`, with `observed`, `forecast`, `low`, `high` and `supercritical`.

    Example:
        >>> import ripplecast as rc
        >>> table = rc.forecast_without("examples/shares.csv", "p001", "u54098", "1h", model="prior")
        >>> table["observed"].diff()[1]
        -1
    """
    chosen = resolve_model(model, SeismicParameters.of(mean_degree, margin, kernel, timeframes, window))
    log, question = prepared(log, [chosen], Question(as_horizon(horizon)), measure, features)
    post, age = events_of(log, cascade), checked_age(log, log.index(cascade), at, complete_until(log, now))
    rows = counted_rows(post, age)[1:]
    names = post.name_users(np.full(len(rows), UNKNOWN) if post.user is None else post.user[rows])
    several = isinstance(users, Iterable) and not isinstance(users, str)
    wanted = [str(user) for user in (users if several else [users])]
    if absent := sorted(set(wanted) - set(names)):
        raise RipplecastError(
            "not_among_users",
            'None of the post\'s {measure:word} by {age:duration} is from the user "{user}".',
            measure=log.measure,
            age=age,
            user=absent[0],
        )
    trained = {"": as_at(chosen, log, post.times_of(Cutoffs.of([0], [age])), question)}
    theirs = rows[names.is_in(wanted).fill_null(False).to_numpy()]
    return with_and_without(trained, post, age, theirs, question).drop("model")


def with_and_without(
    models: Mapping[str, Model], post: Cascades, age: float, rows: ArrayLike, question: Question
) -> pl.DataFrame:
    """Each trained model's forecast for a log of one post, with these rows and then with them `left_out`."""
    cutoff, columns = Cutoffs.grid([0], [age]), ("observed", "forecast", "low", "high", "supercritical")
    return pl.concat(
        predict(model, each, cutoff, question).select(
            pl.lit(name).alias("model"), pl.lit(each is not post).alias("left_out"), *columns
        )
        for each in (post, without_rows(post, rows))
        for name, model in models.items()
    )


def without_rows(post: Cascades, rows: ArrayLike) -> Cascades:
    return post.keep_events(~np.isin(np.arange(len(post.age)), rows))


def counted_rows(post: Cascades, age: float) -> NDArray[np.int64]:
    """The rows of the post itself and of the measure's events up to an age."""
    return np.append(0, np.flatnonzero((post.action == MEASURES[post.measure]) & (post.age <= age)))


class WhatIfs:
    """The what-ifs at the age `t` for a log of one cascade. p′ is a ratio of sums, so they take O(n)."""

    def __init__(self, post: Cascades, t: float, parameters: SeismicParameters) -> None:
        self._post, self._rows = post, counted_rows(post, t)
        age = post.age[self._rows]
        self._degree = (
            np.full(len(age), np.nan) if post.degree is None else post.degree[self._rows].astype(float)
        )
        degree = np.where(np.isnan(self._degree), parameters.mean_degree, self._degree)
        start = (
            -np.inf if parameters.window == "whole" else window_start(age, int(np.searchsorted(age, t)), t)
        )
        self._terms = _parts(age, degree, t, start, parameters.kernel.shape)
        self._speed = weseer.speeds(post, Cutoffs.grid([0], [t]), parameters.timeframes)
        self._added = self._adjusted(*np.cumsum(self._terms, axis=1))
        opens = parameters.timeframes.edges_until(t)[-2]
        self._first = int(np.searchsorted(age, opens, "right")) if opens > 0 else 1

        # The post, and each event without a user, stands for a person of its own.
        users = np.full(len(age), UNKNOWN) if post.user is None else post.user[self._rows]
        alone = (users == UNKNOWN) | (self._rows == 0)
        self._person = np.unique(np.where(alone, -1 - self._rows, users), return_inverse=True)[1]

    def by_event(self) -> pl.DataFrame:
        frame = np.arange(self._first, len(self._rows))
        added = self._added[self._first - 1 :]
        columns = self._describe(frame, self._adjusted(*map(_others, self._terms))[frame]) | {
            "added_infectiousness": added[1:],
            "added_bound": weseer.safe_mean_degree(added[1:]),
            "added_change": np.diff(added),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def by_person(self) -> pl.DataFrame:
        """Each person is described by their first event in the timeframe."""
        people, first = np.unique(self._person[self._first :], return_index=True)
        deleted = self._adjusted(
            *(_others(np.bincount(self._person, terms).astype(float)) for terms in self._terms)
        )
        columns = self._describe(first + self._first, deleted[people])
        table = pl.DataFrame(columns | {"events": np.bincount(self._person)[people]}, nan_to_null=True)
        return table.sort(pl.col("deleted_change").abs(), "event", descending=[True, False], nulls_last=True)

    def rows_of_people(self, rows: ArrayLike) -> NDArray[np.int64]:
        """The rows of all events, in any timeframe, by the people behind these rows."""
        people = self._person[1:][np.isin(self._rows[1:], rows)]
        return self._rows[np.isin(self._person, people)]

    def _adjusted(self, weights: NDArray[np.float64], exposures: NDArray[np.float64]) -> NDArray[np.float64]:
        return weseer.adjusted(infectiousness(weights, exposures), *self._speed)

    def _describe(self, events: NDArray[np.int64], deleted: NDArray[np.float64]) -> dict[str, Any]:
        post, rows = self._post, self._rows[events]
        return {
            "event": rows,
            **({} if post.user is None else {"user": post.name_users(post.user[rows])}),
            "age": post.age[rows],
            "degree": self._degree[events],
            "big": self._degree[events] >= BIG_NODE,
            "deleted_infectiousness": deleted,
            "deleted_bound": weseer.safe_mean_degree(deleted),
            "deleted_change": deleted - self._added[-1],
        }


def _others(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sum of all values but each one. Subtracting from the total would leave rounding noise for 0."""
    before, after = np.cumsum(values[:-1]), np.cumsum(values[:0:-1])[::-1]
    return np.append(0, before) + np.append(after, 0)


@jit
def _parts(
    age: NDArray[np.float64], degree: NDArray[np.float64], t: float, start: float, shape: tuple[float, float]
) -> NDArray[np.float64]:
    """Each event's term in the numerator and the denominator of the infectiousness, as two rows."""
    parts = np.zeros((2, len(age)))
    slope = 1 / (t - start)
    for i in range(len(age)):
        survival, integral = survival_and_integral(t - age[i], shape)
        if age[i] < start:
            weight = 0.0
            integral -= survival_and_integral(start - age[i], shape)[1]
        else:
            weight = 1 - (t - age[i]) * slope if age[i] > start else 0.0
        parts[0, i] = weight if i > 0 and (age[i] < t or slope == 0) else 0.0
        parts[1, i] = degree[i] * (weight - survival + integral * slope)
    return parts
