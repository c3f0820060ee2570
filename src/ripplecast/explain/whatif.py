"""WeSeer's what-ifs: how each share of one timeframe moves the infectiousness and the mean degree's bound."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.durations import Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import jit
from ripplecast.cascades import SHARE, VIEW, Cascades, Cutoffs
from ripplecast.io.read import read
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
    mean_degree: float | str = 140,
    margin: float = 0.9,
    kernel: Any = None,
    timeframes: Edges = None,
    window: str = "moving",
) -> pl.DataFrame:
    """A row for each share in the timeframe that holds the age `at`, up to `at`.

    Args:
        log: A log of single events, or anything that `read` takes.
        cascade: The post's id.
        at: An age, such as "1h".
        mean_degree, margin, kernel, timeframes, window: The parameters of SEISMIC and WeSeer.

    Returns:
        `deleted_infectiousness` is p′ at that age without this share. `added_infectiousness` is p′ with the
        frame's shares up to this one. `deleted_bound` and `added_bound` are the mean degree's bounds 1/p′,
        and `deleted_change` and `added_change` the step in p′. The window and the speed are held fixed.

    Example:
        >>> import ripplecast as rc
        >>> rc.what_if("examples/shares.csv", "p001", "10m")["user"][0]
        'u54098'
    """
    log = read(log)
    return frame_what_ifs(
        log.take([log.index(cascade)]),
        seconds(at),
        SeismicParameters.of(mean_degree, margin, kernel, timeframes, window),
    )


def frame_what_ifs(post: Cascades, t: float, parameters: SeismicParameters) -> pl.DataFrame:
    """`what_if` for a log of one cascade, in O(n). `event` is the share's position in it."""
    events = np.flatnonzero((post.action != VIEW) & (post.age <= t))
    age = post.age[events]
    given = np.full(len(events), np.nan) if post.degree is None else post.degree[events].astype(np.float64)
    degree = np.where(np.isnan(given), parameters.mean_degree, given)
    start = -np.inf if parameters.window == "whole" else window_start(age, int(np.searchsorted(age, t)), t)
    weights, exposures = _parts(age, degree, t, start, parameters.kernel.shape)
    speed = weseer.speeds(post, Cutoffs.grid([0], [t]), parameters.timeframes)

    opens = parameters.timeframes.edges_until(t)[-2]
    first = int(np.searchsorted(age, opens, "right")) if opens > 0 else 1
    added = weseer.adjusted(infectiousness(np.cumsum(weights), np.cumsum(exposures)), *speed)[first - 1 :]
    deleted = weseer.adjusted(infectiousness(_others(weights), _others(exposures)), *speed)[first:]
    columns = {
        "event": events[first:],
        **({} if post.user is None else {"user": post.name_users(post.user[events[first:]])}),
        "age": age[first:],
        "degree": given[first:],
        "big": given[first:] >= BIG_NODE,
        "deleted_infectiousness": deleted,
        "deleted_bound": weseer.safe_mean_degree(deleted),
        "deleted_change": deleted - added[-1],
        "added_infectiousness": added[1:],
        "added_bound": weseer.safe_mean_degree(added[1:]),
        "added_change": np.diff(added),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def without_shares(post: Cascades, events: ArrayLike) -> Cascades:
    """A log of one cascade without the shares at these positions, for any model to forecast afresh."""
    events = np.asarray(events, dtype=np.int64)
    if not np.isin(events, np.flatnonzero(post.action == SHARE)).all():
        raise RipplecastError("not_its_shares", "Only this post's shares can be left out.")
    keep = np.ones(len(post.age), dtype=np.bool_)
    keep[events] = False
    return post.keep_events(keep)


def _others(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sum of all values but each one. Subtracting from the total would leave rounding noise for 0."""
    before, after = np.cumsum(values[:-1]), np.cumsum(values[:0:-1])[::-1]
    return np.append(0, before) + np.append(after, 0)


@jit
def _parts(
    age: NDArray[np.float64], degree: NDArray[np.float64], t: float, start: float, shape: tuple[float, float]
) -> NDArray[np.float64]:
    """Each event's term in the top and in the bottom of the infectiousness, as two rows."""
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
