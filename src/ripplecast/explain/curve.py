"""One post's forecast at every age up to the horizon, and when it should pass a size."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS, MINUTE, Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.forecasting import forecast_table, predict, prepared
from ripplecast.io.clock import Now, complete_until, resolve_now
from ripplecast.models.base import Model, Question, as_horizon, read_by
from ripplecast.models.caveats import note_caveats
from ripplecast.models.checkpoints import as_at
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.models.ripple.prior import PRIOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEPS, _PAST_POINTS = 32, 200
_SIZES = ("forecast", "low", "high", "expected")


@dataclass(frozen=True, repr=False)
class Curve:
    cascade: str
    title: str | None
    measure: str
    level: float
    simulated: bool
    past: pl.DataFrame
    """`age` and `observed`, up to the moment of the forecast."""
    table: pl.DataFrame
    """A row per `age` from the last count to the horizon, with `forecast`, `low`, `high` and any `time`."""

    def __repr__(self) -> str:
        return repr(self.table)

    def passes(self, size: float) -> float | None:
        """The age, in seconds, by which the post has an even chance of having passed `size`, or None."""
        ahead = self.table["age", "forecast"].filter(pl.col("forecast").is_finite())
        return passing_time(
            pl.concat([self.past.select("age", forecast=pl.col("observed") * 1.0), ahead]),
            size,
        )

    def plot(self, path: str | PathLike[str] | None = None, *, passing: float | None = None) -> "Figure":
        """The count so far running on into the forecast and its range, saved to any `path`."""
        from ripplecast.plots.forecast import plot_curve

        return plot_curve(self, path, passing)


def curve(
    log: Any,
    cascade: str,
    at: Duration | None = None,
    *,
    now: Now = None,
    model: ModelChoice = DEFAULT_MODEL,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration = "7d",
    level: float = 0.8,
    passing: float | None = None,
) -> Curve:
    """One post's forecast curve.

    Args:
        log: A log, or anything that `read` takes.
        cascade: The post's id.
        at: The age from which to forecast. By default the post's age at `now`.
        now, model, measure, features, horizon, level, passing: As in `forecast`.

    Returns:
        The curve, with `.table`, `.plot()` and `.passes(size)`.

    Example:
        >>> import ripplecast as rc
        >>> log = rc.read("examples/shares.csv")
        >>> rc.curve(log, log.ids[0], "1h", model="prior").table["age"][-1]
        604800.0
    """
    chosen = resolve_model(model)
    log, question = prepared(log, [chosen], Question(as_horizon(horizon), level, passing), measure, features)
    position = log.index(cascade)
    moment = resolve_now(log, now) if at is None else complete_until(log, now)
    age = checked_age(log, position, at, moment)
    cutoff = Cutoffs.of([position], [age])
    table = post_curve(chosen, log, position, age, question)
    if len(table) == 1:
        raise RipplecastError(
            "curve_past_horizon",
            '"{cascade}" is {age:duration} old, past the horizon. '
            "Give an earlier {@at}, or a longer {@horizon}.",
            cascade=str(cascade),
            age=age,
        )
    note_caveats(chosen, log, forecast_table(chosen, log, cutoff, question), question, moment)
    if log.dated:
        times = log.times_of(Cutoffs.grid([position], table["age"].to_numpy()))
        table = table.insert_column(1, log.as_times(times - times % MICROSECONDS).alias("time"))
    past = Cutoffs.grid([position], np.linspace(0, age, _PAST_POINTS))
    past = Cutoffs.grid([position], np.unique(past.age if log.has_events else log.counts.known_until(past)))
    title = log.posts["title"][position] if "title" in log.posts else None
    seen = pl.DataFrame({"age": past.age, "observed": log.counts.by(past)})
    return Curve(str(cascade), title, log.measure, level, log.simulated, seen, table)


def checked_age(log: Cascades, position: int, at: Duration | None, now: int) -> float:
    """The age `at`, or else the post's age at `now`, if the log shows the post at that age."""
    cascade, age_now = log.ids[position], float(log.ages_at(now)[position])
    age = age_now if at is None else seconds(at)
    if 0 <= age_now < age:
        raise RipplecastError(
            "not_so_old",
            '"{cascade}" is only {age:duration} old. Give an earlier {@at}.',
            cascade=cascade,
            age=age_now,
        )
    if age_now < 0 or not len(read_by(log, Cutoffs.of([position], [age]))):
        raise RipplecastError(
            "nothing_known_yet", 'Nothing was known of "{cascade}" by then.', cascade=cascade
        )
    return age


def post_curve(model: Model, log: Cascades, position: int, age: float, question: Question) -> pl.DataFrame:
    """`age`, `forecast`, `low`, `high` and more, from the last count known at `age` to the horizon.

    A model that forecasts one horizon only gets there along the prior's curve, without `probability`.
    """
    cutoff, question = Cutoffs.of([position], [age]), replace(question, reasons=False)
    start = age if log.counts.continuous else float(log.counts.known_until(cutoff)[0])
    observed = float(log.counts.by(cutoff)[0])
    first = pl.DataFrame({"age": start, **dict.fromkeys(_SIZES[:3], observed)})
    if start >= question.horizon:
        return first
    # Fine steps at first, where the curve is steepest.
    lead = max(start, MINUTE) / 8
    ages = np.append(
        start - lead + np.geomspace(lead, question.horizon - start + lead, _STEPS + 1)[1:-1], question.horizon
    )
    columns = pl.selectors.by_name(*_SIZES, "probability", require_all=False)
    along = as_at(model, log, log.times_of(cutoff), question) if model.gives_curve else PRIOR
    post, alone = log.as_of(cutoff), Cutoffs.of([0], [age])
    table = pl.concat(
        [predict(along, post, alone, replace(question, horizon=each)).select(columns) for each in ages],
        how="vertical_relaxed",
    )
    if not model.gives_curve:
        further = table["expected"].to_numpy() - observed
        part = further / further[-1] if further[-1] else np.linspace(0, 1, len(ages) + 1)[1:]
        end = predict(model, log, cutoff, question).select(columns - pl.selectors.matches("probability"))
        sizes = observed + np.outer(part.clip(1e-9), end.to_numpy()[0] - observed)
        table = pl.DataFrame(sizes, end.columns, orient="row", nan_to_null=True)
    table = pl.concat([first, table.with_columns(age=ages)], how="diagonal_relaxed")
    known = {"expected": observed, "probability": float(observed > (question.passing or 0))}
    return table.with_columns(pl.col(name).fill_null(value) for name, value in known.items() if name in table)


def passing_time(table: pl.DataFrame, size: float) -> float | None:
    """The age at which a curve's `forecast` passes `size`, or None if it does not."""
    ages, sizes = table["age"].to_numpy(), table["forecast"].to_numpy()
    if not (sizes > size).any():
        return None
    after = int((sizes > size).argmax())
    return float(
        np.interp(size, sizes[after - 1 : after + 1], ages[after - 1 : after + 1]) if after else ages[0]
    )
