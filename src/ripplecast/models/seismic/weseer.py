"""WeSeer (Li et al.): infectiousness scaled by propagation speed, and a mean degree kept in the safe zone."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.parallel import jit, map_ranges
from ripplecast.cascades import Cascades, Cutoffs, first_after, offsets_of
from ripplecast.models.seismic.infectiousness import further_shares, seismic_terms
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.models.seismic.timeframes import Timeframes

_CANDIDATE_FACTORS = 2 ** np.array(sorted(np.arange(-14, 15) / 2, key=abs))
_PAIRS_AT_ONCE = 20_000


def speeds(
    log: Cascades, cutoffs: Cutoffs, timeframes: Timeframes
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The shares in the last timeframe's length before each cut-off, and the highest such speed so far."""
    shares = log.counted()
    edges = timeframes.edges_until(cutoffs.age.max(initial=0))
    out = np.empty((2, len(cutoffs)), np.int64)
    cutoffs.map_cascades(
        shares.offsets,
        lambda runs: _speeds(shares.age, shares.offsets, cutoffs.cascade, cutoffs.age, runs, edges, out),
    )
    return out[0], out[1]


def adjusted(p: ArrayLike, speed: ArrayLike, highest: ArrayLike) -> NDArray[np.float64]:
    """p′ = p · speed now / highest speed so far."""
    return np.multiply(p, speed) / np.maximum(highest, 1)


def safe_mean_degree(adjusted_infectiousness: ArrayLike) -> NDArray[np.float64]:
    """1/p′, the edge of the safe zone: below this mean degree the forecast is finite."""
    with np.errstate(divide="ignore"):
        return np.divide(1.0, adjusted_infectiousness)


def bounded_mean_degree(
    initial: ArrayLike, adjusted_infectiousness: ArrayLike, margin: float
) -> NDArray[np.float64]:
    """n*(t) = min(n₀, margin/p′)."""
    return np.fmin(initial, margin * safe_mean_degree(adjusted_infectiousness))


def recommended_mean_degree(
    log: Cascades, cutoffs: Cutoffs, parameters: SeismicParameters, horizon: float
) -> NDArray[np.float64]:
    """The n₀ whose forecasts at earlier timeframe edges best match the shares that came by each cut-off.

    Of the further shares forecast at age τ, the part due by now is taken from the memory kernel, as for
    people reached at τ/2. Errors are summed on log(1 + shares). Candidates run from n*/128 to 128·n*, and of
    equally good ones the nearest to n* wins.
    """
    edges = parameters.timeframes.edges_until(cutoffs.age.max(initial=0))[1:]
    pairs = offsets_of(np.searchsorted(edges, cutoffs.age) + 1)
    parts = map_ranges(
        lambda first, last: _recommend(log, cutoffs[first:last], edges, parameters, horizon),
        pairs,
        largest=_PAIRS_AT_ONCE,
    )
    return np.concatenate(parts)


def _recommend(
    log: Cascades, cutoffs: Cutoffs, edges: NDArray[np.float64], parameters: SeismicParameters, horizon: float
) -> NDArray[np.float64]:
    earlier = np.searchsorted(edges, cutoffs.age)
    row = np.repeat(np.arange(len(cutoffs)), earlier)
    edge = np.arange(len(row)) - offsets_of(earlier)[row]
    keys, pair = np.unique(cutoffs.cascade[row] * len(edges) + edge, return_inverse=True)
    past = Cutoffs(keys // len(edges), edges[keys % len(edges)])
    terms = seismic_terms(log, past, parameters)
    p = np.nan_to_num(adjusted(terms.infectiousness, *speeds(log, past, parameters.timeframes)))

    # Where p′ is 0, every candidate forecasts the same.
    row, pair = row[p[pair] > 0], pair[p[pair] > 0]
    p, remaining = p[pair], terms.remaining[pair]
    came = np.log1p(log.counts.by(cutoffs)[row] - terms.observed[pair])
    midway, survival = past.age[pair] / 2, parameters.kernel.survival
    by_now, by_horizon = (survival(midway) - survival(age - midway) for age in (cutoffs.age[row], horizon))
    due = remaining * by_now / by_horizon

    def error(initial: float) -> np.ndarray:
        expected = further_shares(p, due, bounded_mean_degree(initial, p, parameters.margin))
        return np.bincount(row, np.abs(np.log1p(expected) - came), len(cutoffs))

    candidates = parameters.mean_degree * _CANDIDATE_FACTORS
    return candidates[np.argmin([error(initial) for initial in candidates], axis=0)]


@jit
def _speeds(
    ages: NDArray[np.float64],
    offsets: NDArray[np.int64],
    cascade: NDArray[np.int64],
    at: NDArray[np.float64],
    runs: NDArray[np.int64],
    edges: NDArray[np.float64],
    out: NDArray[np.int64],
) -> None:
    """Steps from one frame with shares to the next, so that empty frames cost nothing."""
    for run in range(len(runs) - 1):
        first, last = offsets[cascade[runs[run]]] + 1, offsets[cascade[runs[run]] + 1]
        counted, highest = first, 0
        for row in range(runs[run], runs[run + 1]):
            t = at[row]
            while counted < last and ages[counted] <= t:
                end = edges[_frame_end(edges, ages[counted])]
                if end > t:
                    break
                following = first_after(ages, counted, last, end)
                highest = max(highest, following - counted)
                counted = following
            frame = _frame_end(edges, t)
            start = t - (edges[frame] - edges[frame - 1])
            since = first_after(ages, first, last, start) if start > 0 else first
            out[0, row] = first_after(ages, since, last, t) - since
            out[1, row] = max(highest, out[0, row])


@jit
def _frame_end(edges: NDArray[np.float64], age: float) -> int:
    # A literal 1 would compile the callee a second time.
    after = first_after(edges, np.int64(1), len(edges), age)  # type: ignore[arg-type]
    return after - 1 if after > 1 and edges[after - 1] == age else after
