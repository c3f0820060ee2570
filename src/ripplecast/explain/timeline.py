"""One post at the end of each timeframe: everything that the papers' models say of it, and their errors."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import DAY, Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.evaluation.scores import ape
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.read import read
from ripplecast.models.seismic import weseer
from ripplecast.models.seismic.infectiousness import further_shares
from ripplecast.models.seismic.model import PAPER_MODELS, forecast_paper
from ripplecast.models.seismic.parameters import Edges, SeismicParameters


def timeline(
    log: Any,
    cascade: str,
    *,
    now: Now = None,
    measure: str | None = None,
    horizon: Duration = "7d",
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """A row for each timeframe of one post, up to `now` or the horizon.

    Args:
        log: A log of single events, or anything that `read` takes.
        cascade: The post's id.
        now: The moment up to which the log is complete. By default its last event.
        measure: What is counted, such as "views". By default the log's own measure.
        horizon: The age at which a post has its final size.
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        The count in each timeframe, the speed, the infectiousness before and after adjusting, the safe zone,
        the bounded and the recommended mean degree, the forecasts `seismic`, `speed_forecast` and `weseer`,
        and their APE₁ (against the one-day size) and APE₂ (against the final size), null until then.

    Example:
        >>> import ripplecast as rc
        >>> rc.timeline("examples/shares.csv", "p001")["age"][:3].to_list()
        [600.0, 1200.0, 2400.0]
    """
    log = read(log, measure=measure)
    post = events_of(log, cascade)
    parameters = SeismicParameters.of(mean_degree, margin, kernel, timeframes, window)
    age = float(post.ages_at(complete_until(log, now))[0])
    return post_timeline(post, age, parameters, seconds(horizon)).rename({"shares": log.measure})


def events_of(log: Cascades, cascade: str) -> Cascades:
    """A log of this one post, whose single events the papers' models need."""
    post = log.take([log.index(cascade)])
    post.require_events("WeSeer")
    return post


def timeline_cutoffs(age_now: float, parameters: SeismicParameters, horizon: float) -> Cutoffs:
    """The end of each timeframe of cascade 0. The last is cut short at `age_now` or the horizon."""
    if age_now < 0:
        raise RipplecastError("not_yet_made", "This post had not been made by then.")
    last = min(age_now, horizon)
    return Cutoffs.grid([0], np.minimum(parameters.timeframes.edges_until(last)[1:], last))


def post_timeline(
    post: Cascades, age_now: float, parameters: SeismicParameters, horizon: float
) -> pl.DataFrame:
    """`timeline` for a log of one cascade."""
    cutoffs = timeline_cutoffs(age_now, parameters, horizon)
    tables = {name: forecast_paper(name, post, cutoffs, parameters, horizon) for name in PAPER_MODELS}
    columns = {"seismic": "seismic", "speed": "speed_forecast", "weseer": "weseer"}
    table = tables["weseer"].select(
        pl.Series("start", np.append(0, cutoffs.age[:-1])),
        pl.Series("age", cutoffs.age),
        pl.col("observed").diff().fill_null(pl.col("observed")).alias("shares"),
        pl.exclude("forecast", "supercritical", "recommended_mean_degree"),
        pl.Series(
            "recommended_mean_degree", weseer.recommended_mean_degree(post, cutoffs, parameters, horizon)
        ),
        *(tables[name]["forecast"].alias(column) for name, column in columns.items()),
    )
    table = table.hstack(_hindsight(table, age_now, parameters))
    sizes = known_sizes(post, age_now, horizon)
    return table.with_columns(
        ape(pl.col(column), pl.lit(size, pl.Int64)).alias(f"{name}_ape{number}")
        for name, column in columns.items()
        for number, size in enumerate(sizes, 1)
    )


def try_mean_degree(
    table: pl.DataFrame, sizes: tuple[int | None, int | None], initial: float, parameters: SeismicParameters
) -> pl.DataFrame:
    """WeSeer from another initial mean degree, given a timeline and its `known_sizes`.

    The columns are `age`, the bounded `mean_degree`, `forecast`, `ape1` and `ape2`.
    """
    bounded, forecast = _weseer(table, table["adjusted_infectiousness"].to_numpy(), initial, parameters)
    tried = pl.DataFrame(
        {"age": table["age"], "mean_degree": bounded, "forecast": forecast}, nan_to_null=True
    )
    return tried.with_columns(
        ape(pl.col("forecast"), pl.lit(size, pl.Int64)).alias(f"ape{number}")
        for number, size in enumerate(sizes, 1)
    )


def mean_error(tried: pl.DataFrame) -> float | None:
    """A try's mean APE over the first day, against the final size if known, or else the one-day size."""
    first_day = tried.filter(pl.col("age").shift(fill_value=0) < DAY)
    return first_day.select(pl.coalesce("ape2", "ape1").mean()).item()


def counted_at(post: Cascades, ages: ArrayLike) -> NDArray[np.float64]:
    """The age at which the count by each of these ages held: 0 before the post's first reading."""
    cutoffs = Cutoffs.grid([0], ages)
    known = post.counts.known_until(cutoffs)
    return np.where(known > 0, cutoffs.age, 0) if post.has_events else known


def known_sizes(post: Cascades, age_now: float, horizon: float) -> tuple[int | None, int | None]:
    """The one-day size and the final size, each None unless it was known by `age_now`."""
    known = counted_at(post, [age_now])[0]
    sizes = {age: post.counts.final(np.arange(1), age)[0] for age in (DAY, horizon)}
    day, final = (int(sizes[age]) if known >= age and sizes[age] >= 0 else None for age in (DAY, horizon))
    return day, final


def _hindsight(table: pl.DataFrame, age_now: float, parameters: SeismicParameters) -> pl.DataFrame:
    """Equation 8 as printed, over the first day: the *next* frame's shares, between that day's extremes."""
    day = table.filter(pl.col("start") < DAY)["shares"].to_numpy()
    following = table["shares"].shift(-1).to_numpy()
    p = weseer.adjusted(table["infectiousness"].to_numpy(), following - day.min(), np.ptp(day))
    p = np.where((table["age"].to_numpy() < DAY) & (age_now >= DAY), p, np.nan)
    forecast = _weseer(table, p, parameters.mean_degree, parameters)[1]
    return pl.DataFrame({"hindsight_infectiousness": p, "hindsight": forecast}, nan_to_null=True)


def _weseer(
    table: pl.DataFrame, p: NDArray[np.float64], initial: float, parameters: SeismicParameters
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    bounded = weseer.bounded_mean_degree(initial, p, parameters.margin)
    further = further_shares(p, table["yet_to_react"].to_numpy(), bounded)
    return bounded, table["observed"].to_numpy() + further
