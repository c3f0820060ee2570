"""The distribution of cascade sizes, and its exponent by the log-binned slope and by likelihood."""

import math
import os
from typing import Any, TypeGuard

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.parallel import map_threads
from ripplecast._core.provenance import Provenance, percentile_interval
from ripplecast._core.random import Seed, generator, seed_of
from ripplecast._core.validation import check_int, confidence
from ripplecast.cascades import Cascades
from ripplecast.structure.curves import BINS_PER_DECADE, bin_edge, size_bins
from ripplecast.structure.groups import Logs, fit_groups, prepare, split
from ripplecast.structure.sizes import tails
from ripplecast.structure.sizes.results import Exponent, Lognormal, SizeComparison, SizeFit
from ripplecast.structure.trees.forest import build_forest

_RESAMPLES = 400
_FEWEST_IN_TAIL = 20
_FEWEST_IN_CHOSEN_TAIL = 50
_MOST_STARTS = 150
# A bin with fewer is mostly noise, and an empty one cannot be drawn, which would flatten the slope.
_FEWEST_IN_BIN = 5
_FEWEST_BINS = 4
_LINE_POINTS = 25


def size_distribution(sizes: ArrayLike, min_size: int = 1) -> pl.DataFrame:
    """A row per log bin that holds cascades: sizes `low` to `high`, their `count`, and `density`.

    `density` is the share of all cascades per unit of size, and `size` the bin's geometric middle. The first
    bin starts no lower than `min_size`, which no size is below.
    """
    values, counts = _histogram(sizes)
    low, high, member = _bins(values, min_size, math.inf)
    totals = np.bincount(member, counts)
    density = totals / counts.sum() / (high - low + 1)
    return pl.DataFrame(
        {
            "low": low,
            "high": high,
            "size": _middle(low, high),
            "count": totals.astype(np.int64),
            "density": density,
        }
    )


def binned_slope(sizes: ArrayLike, low: int, high: int) -> float:
    """The paper's exponent: minus the slope of log density on log size, from `low` to `high`, or NaN."""
    values, counts = _histogram(sizes)
    return float(_lines(values, counts[np.newaxis], low, high)[0][0])


def fit_sizes(
    log: Logs | ArrayLike,
    *,
    by: str | None = None,
    min_size: int | None = None,
    slope_range: tuple[int, int] | None = None,
    views: bool = True,
    finished: bool = False,
    measure: str | None = None,
    level: float = 0.95,
    rng: Seed = 0,
) -> SizeFit | SizeComparison:
    """Fit a power law to the sizes of cascades, and try a lognormal against it.

    Args:
        log: Whatever `read` takes, a dict of named logs, or a list of sizes.
        by: A column of the posts, for a fit per group.
        min_size: Where the tail starts. By default, where a power law fits best.
        slope_range: The sizes for the log-binned slope. By default the tail, as far as its bins are well
            filled.
        views: Whether users who only viewed the post are in its tree.
        finished: Keep only the cascades that start and end inside the log.
        measure: As in `trees`.
        level: The coverage of the intervals.
        rng: A seed or a NumPy generator.

    Returns:
        The fit, or one per group. It prints its verdict, and has `plot` and `to_dict`.

    Example:
        >>> import ripplecast as rc
        >>> sizes = np.random.default_rng(1).zipf(2.5, 10_000)
        >>> round(rc.fit_sizes(sizes, min_size=1).likelihood.value, 1)
        2.5
    """
    seed, level = seed_of(rng), confidence(level)
    min_size = None if min_size is None else check_int("min_size", min_size)
    if slope_range is not None:
        low = check_int(Message("slope_start", "The start of the slope's range"), slope_range[0])
        slope_range = (
            low,
            check_int(Message("slope_end", "The end of the slope's range"), slope_range[1], least=low + 1),
        )
    provenance = Provenance.of(
        seed,
        by=by,
        min_size=min_size,
        slope_range=slope_range,
        views=views,
        finished=finished,
        level=level,
        bins_per_decade=BINS_PER_DECADE,
        resamples=_RESAMPLES,
    )

    def fitted(part: Cascades) -> SizeFit:
        sizes = build_forest(part, views=views).sizes
        return _fit(sizes, min_size, slope_range, level, part.simulated, provenance)

    if _lists_sizes(log):
        if by is not None or finished:
            raise RipplecastError(
                "sizes_are_no_log", "{@by} and {@finished} need a log, and this is a list of sizes."
            )
        return _fit(log, min_size, slope_range, level, False, provenance)
    logs = prepare(log, by, finished=finished, measure=measure)
    if isinstance(logs, Cascades) and by is None:
        return fitted(logs)
    return SizeComparison(fit_groups(split(logs, by), fitted), provenance)


def _lists_sizes(given: Any) -> TypeGuard[ArrayLike]:
    if isinstance(given, list | tuple):
        return not any(isinstance(item, str | os.PathLike) for item in given[:1])
    return isinstance(given, range) or len(getattr(given, "shape", ())) == 1


def _fit(
    sizes: ArrayLike,
    min_size: int | None,
    slope_range: tuple[int, int] | None,
    level: float,
    simulated: bool,
    provenance: Provenance,
) -> SizeFit:
    values, counts = _histogram(sizes)
    starts = _starts(values, counts, min_size)
    resampled = generator(provenance.seed or 0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    samples = np.vstack([counts, resampled])
    # Each resample chooses its own lower bound, so the interval holds the doubt about that too.
    fits = np.array(map_threads(lambda sample: tails.best_power_law(values, sample, starts), samples))
    exponent, start, distance = fits[0].tolist()
    in_tail = values >= start
    tail = int(counts[in_tail].sum())
    likelihood = Exponent(
        exponent, *percentile_interval(fits[1:, 0], level), int(start), int(values[-1]), tail
    )

    low, high = slope_range or (int(start), _last_well_filled(values, counts, int(start)))
    slopes, intercepts = _lines(values, samples, low, high)
    within = int(counts[(values >= low) & (values <= high)].sum())
    slope = Exponent(float(slopes[0]), *percentile_interval(slopes[1:], level), low, high, within)

    lognormal = _lognormal(values[in_tail], counts[in_tail], start)
    mu, sigma = lognormal.mu, lognormal.sigma
    overall = lognormal if in_tail.all() else _lognormal(values, counts, values[0])

    cascades, largest = int(counts.sum()), values[-1]
    share = tail / cascades
    along_tail = np.geomspace(start, largest, _LINE_POINTS)
    along_slope = np.geomspace(low, high, _LINE_POINTS)
    densities = {
        "power law": (along_tail, share * np.exp(tails.power_law_log_mass(along_tail, start, exponent))),
        "slope": (along_slope, np.exp(intercepts[0] - slopes[0] * np.log(along_slope))),
        "lognormal": (along_tail, share * np.exp(tails.lognormal_log_mass(along_tail, start, mu, sigma))),
    }
    lines = pl.concat(
        pl.DataFrame({"fit": name, "size": size, "density": density})
        for name, (size, density) in densities.items()
    ).drop_nans()
    distribution = size_distribution(sizes)
    return SizeFit(
        likelihood, slope, lognormal, overall, distance, cascades, simulated, distribution, lines, provenance
    )


def _lognormal(values: NDArray[np.float64], counts: NDArray[np.int64], start: float) -> Lognormal:
    exponent = tails.best_power_law(values, counts, np.array([start]))[0]
    mu, sigma = tails.best_lognormal(values, counts, start)
    power_law = tails.power_law_log_mass(values, start, exponent)
    gains = tails.lognormal_log_mass(values, start, mu, sigma) - power_law
    return Lognormal(float(mu), sigma, *tails.likelihood_ratio(gains, counts))


def _histogram(sizes: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    sizes = np.asarray(sizes)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf":
        raise RipplecastError(
            "sizes_not_numbers", "Give a log, or a flat list of sizes that are all numbers."
        )
    values, counts = np.unique(sizes, return_counts=True)
    for value in values[~((values >= 1) & (np.floor(values) == values) & np.isfinite(values))][:1].tolist():
        check_int(Message("a_size", "A size"), value)
    return values.astype(np.float64), counts


def _starts(
    values: NDArray[np.float64], counts: NDArray[np.int64], min_size: int | None
) -> NDArray[np.float64]:
    """The lower bounds to try: the one given, or sizes spread evenly over the log scale."""
    in_tail = values >= (min_size or 1)
    tail = int(counts[in_tail].sum())
    if tail < _FEWEST_IN_TAIL:
        raise RipplecastError(
            "too_few_sizes",
            "Too few cascades to fit their sizes: {found} have a size of {size} or more. "
            "It takes at least {least}.",
            found=tail,
            size=min_size or 1,
            least=_FEWEST_IN_TAIL,
        )
    if in_tail.sum() < 3:
        raise RipplecastError(
            "too_few_different_sizes",
            "The cascades have only {found:different size|different sizes}, so there is no distribution "
            "to fit. It takes at least 3.",
            found=int(in_tail.sum()),
        )
    if min_size is not None:
        return np.array([float(min_size)])
    from_here = np.cumsum(counts[::-1])[::-1]
    starts = values[: max(np.count_nonzero(from_here[:-2] >= _FEWEST_IN_CHOSEN_TAIL), 1)]
    if len(starts) <= _MOST_STARTS:
        return starts
    return starts[np.unique(np.searchsorted(starts[:-1], np.geomspace(starts[0], starts[-1], _MOST_STARTS)))]


def _bins(
    values: NDArray[np.float64], low: int, high: float, per_decade: int = BINS_PER_DECADE
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The first and last size of each bin that holds `values`, cut to a range, and each value's bin."""
    # The end of a range such as 10 to 100 belongs to the bin before it, and makes no sliver of its own.
    bins, member = np.unique(size_bins(np.minimum(values, high - 1), per_decade), return_inverse=True)
    last = bin_edge(bins + 1, per_decade) - 1
    last = np.where(last >= high - 1, high, last).astype(np.int64)
    return np.maximum(bin_edge(bins, per_decade), low), last, member


def _middle(low: NDArray[np.int64], high: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.sqrt(low.astype(np.float64) * high)


def _last_well_filled(values: NDArray[np.float64], counts: NDArray[np.int64], start: int) -> int:
    _, high, member = _bins(values[values >= start], start, math.inf)
    filled = np.flatnonzero(np.bincount(member, counts[values >= start]) >= _FEWEST_IN_BIN)
    return int(min(high[filled[-1] if len(filled) > 1 else -1], values[-1]))


def _lines(
    values: NDArray[np.float64], samples: NDArray[np.int64], low: int, high: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Minus the slope, and the intercept, of each sample's least-squares line through its non-empty bins."""
    inside = (values >= low) & (values <= high)
    # A narrow range gets narrower bins, or it would hold too few for a line.
    per_decade = max(BINS_PER_DECADE, math.ceil(_FEWEST_BINS / math.log10((high + 1) / low)))
    first, last, member = _bins(values[inside], low, high, per_decade)
    totals = np.array([np.bincount(member, sample) for sample in samples[:, inside]])
    x, used = np.log(_middle(first, last)), totals > 0
    y = np.log(np.maximum(totals, 1) / samples[0].sum() / (last - first + 1))
    with np.errstate(invalid="ignore"):
        mean_x, mean_y = ((used * z).sum(axis=1) / used.sum(axis=1) for z in (x, y))
        spread = used * (x - mean_x[:, np.newaxis])
        exponents = -(spread * y).sum(axis=1) / (spread**2).sum(axis=1)
    return exponents, mean_y + exponents * mean_x
