"""Fit the random recursive tree to a log, to each of its cascades, or to groups at equal sizes."""

import math
from bisect import bisect
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import task
from ripplecast._core.provenance import Provenance, percentile_interval, z_value
from ripplecast._core.random import Seed, seed_of, subseed
from ripplecast._core.validation import check_int, confidence
from ripplecast.cascades import Cascades
from ripplecast.structure.curves import (
    BINS_PER_DECADE,
    CURVES,
    PAPER_MIN_SIZE,
    bin_edge,
    binned,
    shape_curves,
)
from ripplecast.structure.groups import Logs, fit_groups, prepare, split
from ripplecast.structure.rrt.arrivals import arrivals_of
from ripplecast.structure.rrt.results import MODE_EDGES, MODES, RrtByCascade, RrtComparison, RrtFit
from ripplecast.structure.rrt.theta import (
    MODEL_RUNS,
    RESAMPLES,
    Bootstrap,
    CurveMatcher,
    Draws,
    by_likelihood,
)
from ripplecast.structure.trees.forest import build_forest, require_links
from ripplecast.structure.trees.tables import measure_trees

# The fourth node is the first to choose between different degrees.
SMALLEST_TREE = 4
_FEWEST_LINKS = 30
_FEWEST_LARGE_TREES = 30


def fit_rrt(
    log: Logs,
    *,
    by: str | None = None,
    min_size: int | None = None,
    views: bool = True,
    finished: bool = False,
    level: float = 0.95,
    rng: Seed = 0,
) -> RrtFit | RrtComparison | RrtByCascade:
    """Fit θ, how strongly well-connected users attract the next one: 0 is viral, and above 1 is broadcast.

    Args:
        log: Whatever `read` takes, or a dict of named logs to compare.
        by: A column of the posts, whose groups are compared at equal sizes. `"cascade"` gives a θ per tree.
        min_size: Smaller trees are left out. It is 100, as in the paper, where 30 trees are that large, and
            otherwise 4. Per tree, none is left out by default.
        views: Whether users who only viewed the post are in its tree.
        finished: Keep only the cascades that start and end inside the log.
        level: The coverage of the intervals.
        rng: A seed or a NumPy generator.

    Returns:
        The fit, the comparison or the table of trees. Each prints its verdict, and has `plot` and `to_dict`.

    Example:
        >>> import ripplecast as rc
        >>> round(rc.fit_rrt(rc.simulate_rrt(size=200, theta=0.7, count=50, rng=1)).theta, 1)
        0.7
    """
    seed, level = seed_of(rng), confidence(level)
    log = prepare(log, by, finished)
    single = isinstance(log, Cascades) and by is None
    if by == "cascade" and isinstance(log, Cascades):
        smallest = check_int("min_size", 1 if min_size is None else min_size)
        settings = Provenance.of(seed, by=by, min_size=smallest, views=views, finished=finished, level=level)
        return RrtByCascade(_fit_each(log, smallest, views, level), log.simulated, settings)
    groups = {"": log} if isinstance(log, Cascades) and single else split(log, by)
    if min_size is None:
        large = [(build_forest(part, views=views).sizes >= PAPER_MIN_SIZE).sum() for part in groups.values()]
        # Most groups must have enough, so that one small group does not decide for all.
        enough = bool(large) and np.quantile(large, 0.5, method="lower") >= _FEWEST_LARGE_TREES
        min_size = PAPER_MIN_SIZE if enough else SMALLEST_TREE
    smallest = max(check_int("min_size", min_size), SMALLEST_TREE)
    provenance = Provenance.of(
        seed,
        by=by,
        min_size=smallest,
        views=views,
        finished=finished,
        level=level,
        bins_per_decade=BINS_PER_DECADE,
        resamples=RESAMPLES,
        model_runs=MODEL_RUNS,
    )

    def fitted(part: Cascades) -> tuple[_Sample, RrtFit]:
        sample = _Sample(part, smallest, views, level, seed)
        return sample, sample.fit(provenance)

    if single:
        with task("Fitting θ"):
            return fitted(groups[""])[1]
    return _compare(fit_groups(groups, fitted), level, provenance)


def _fit_each(log: Cascades, min_size: int, views: bool, level: float) -> pl.DataFrame:
    require_links(log)
    forest = build_forest(log, views=views)
    theta, low, high = arrivals_of(forest).solve_each(z_value(level)).round(4)
    modes = pl.Series(MODES).gather(np.searchsorted(MODE_EDGES, theta, side="right"))
    table = measure_trees(forest, has_views=False).select(
        "cascade",
        "size",
        pl.Series("theta", theta, nan_to_null=True),
        pl.Series("theta_low", low, nan_to_null=True),
        pl.Series("theta_high", high, nan_to_null=True),
        pl.when(pl.Series(np.isfinite(theta))).then(modes).alias("mode"),
        "structural_virality",
        "degree_variance",
        "unknown_links",
    )
    table = table.filter(pl.col("size") >= min_size)
    if table["theta"].is_null().all():
        raise RipplecastError(
            "no_tree_fits",
            "No tree can be fitted: none of the {trees} has known parents and {size} nodes or more.",
            trees=len(log),
            size=max(min_size, SMALLEST_TREE),
        )
    return table


class _Sample:
    """The trees of one log that enter a fit, ready to be fitted under any weights."""

    def __init__(self, log: Cascades, min_size: int, views: bool, level: float, seed: int) -> None:
        require_links(log)
        forest = build_forest(log, views=views)
        table = measure_trees(forest, has_views=False).with_row_index()
        self.trees = binned(table.filter(pl.col("unknown_links") < 1), min_size=min_size)
        self.arrivals = arrivals_of(forest.take(self.trees["index"].to_numpy()))
        self.links = int(np.count_nonzero(self.arrivals.joined))
        if self.links < _FEWEST_LINKS or not self.arrivals.scores(1.0)[1].any():
            raise RipplecastError(
                "too_few_trees",
                "Too few trees to fit θ: {usable} of {trees} have known parents and {size} nodes or more, "
                "with {links} links to learn from. It takes at least {least} links.",
                usable=len(self.trees),
                trees=len(log),
                size=min_size,
                links=self.links,
                least=_FEWEST_LINKS,
            )
        self.level, self.simulated = level, log.simulated
        self.bins = self.trees["bin"].to_numpy()
        self.curves = shape_curves(self.trees, min_size=min_size)
        # Each group gets a seed of its own, so that the resamples of two groups are independent.
        seed = subseed(seed, len(self.trees), self.links)
        self.bootstrap = Bootstrap(len(self.trees), seed)
        self.matcher = CurveMatcher(self.trees, self.curves, self.bootstrap, seed)

    def estimates(self, weights: NDArray[np.float64]) -> tuple[Draws, Draws]:
        likelihood = by_likelihood(self.arrivals, weights, self.bootstrap, self.level)
        return likelihood, self.matcher.match(weights, likelihood.estimate.value, self.level)

    def fit(self, provenance: Provenance) -> RrtFit:
        likelihood, matched = (draws.estimate for draws in self.estimates(np.ones(len(self.trees))))
        curves = self.curves
        for prefix, estimate in (("likelihood", likelihood), ("matched", matched)):
            model = self.matcher.model(estimate.value).drop("size", "trees")
            curves = curves.hstack(model.select(pl.all().name.prefix(f"{prefix}_")))
        gaps = [np.log(curves[name] / curves[f"matched_{name}"]) ** 2 for name in CURVES]
        links = self.trees["size"].to_numpy() - 1
        return RrtFit(
            theta=likelihood.value,
            theta_low=likelihood.low,
            theta_high=likelihood.high,
            curve_theta=matched.value,
            curve_theta_low=matched.low,
            curve_theta_high=matched.high,
            curve_gap=math.expm1(math.sqrt(np.average(np.mean(gaps, axis=0), weights=curves["trees"]))),
            mode=MODES[bisect(MODE_EDGES, likelihood.value)],
            trees=len(self.trees),
            smallest=int(links.min()) + 1,
            largest=int(links.max()) + 1,
            links=self.links,
            unknown_links=float(np.average(self.trees["unknown_links"], weights=links)),
            tied=self.arrivals.tied,
            simulated=self.simulated,
            curves=curves.drop("bin"),
            provenance=provenance,
        )


def _compare(
    fitted: Mapping[str, tuple[_Sample, RrtFit]], level: float, provenance: Provenance
) -> RrtComparison:
    samples = {name: sample for name, (sample, _) in fitted.items()}
    equalised = _equal_size_weights(samples)
    rows, draws = [], {}
    with task("Comparing at equal sizes", len(samples)) as advance:
        for name, sample in samples.items():
            weights = equalised.get(name, np.ones(len(sample.trees)))
            draws[name], matched = sample.estimates(weights)
            rows.append(
                _row(name, sample, weights, draws[name], matched) | {"equal_sizes": name in equalised}
            )
            advance(1)
    pairs = list(combinations([name for name in samples if name in equalised], 2))
    differences = []
    for first, second in pairs:
        difference = draws[first].estimate.value - draws[second].estimate.value
        resampled = draws[first].resampled - draws[second].resampled
        # Among many pairs some differ by chance, so each must pass a stricter test (Bonferroni's).
        clear = abs(difference) > z_value(1 - (1 - level) / len(pairs)) * resampled.std()
        differences.append((first, second, difference, *percentile_interval(resampled, level), bool(clear)))
    schema = {"first": str, "second": str, "difference": float, "low": float, "high": float, "clear": bool}
    return RrtComparison(
        table=pl.DataFrame(rows).fill_nan(None),
        differences=pl.DataFrame(differences, schema=schema, orient="row"),
        fits={name: fit for name, (_, fit) in fitted.items()},
        provenance=provenance,
    )


def _equal_size_weights(samples: Mapping[str, _Sample]) -> dict[str, NDArray[np.float64]]:
    """Weights under which each size bin counts as many trees as in the group with the fewest.

    Groups join from the largest down. After the first two, one that would cost the others over half of
    their range, counted in nodes, is left out: one small group must not confine the rest to its sizes.
    """
    bins = np.arange(max(sample.bins.max() for sample in samples.values()) + 1)
    counts = {name: np.bincount(sample.bins, minlength=len(bins)) for name, sample in samples.items()}
    largest, *others = sorted(samples, key=lambda name: -samples[name].links)
    joined, shared = [largest], counts[largest]
    nodes = np.zeros_like(shared)
    for name in others:
        covered = (shared > 0) & (counts[name] > 0)
        if covered.any() and 2 * nodes[covered].sum() >= nodes.sum():
            shared = np.minimum(shared, counts[name])
            if len(joined) == 1:
                nodes = shared * bin_edge(bins)
            joined.append(name)
    if len(joined) == 1:
        return {}
    return {name: shared[samples[name].bins] / counts[name][samples[name].bins] for name in joined}


def _row(
    name: str, sample: _Sample, weights: NDArray[np.float64], likelihood: Draws, matched: Draws
) -> dict[str, Any]:
    sizes = sample.trees["size"].to_numpy()[weights > 0]
    row: dict[str, Any] = {
        "group": name,
        "trees": len(sizes),
        "smallest": sizes.min(),
        "largest": sizes.max(),
    }
    for key, estimate in (("theta", likelihood.estimate), ("curve_theta", matched.estimate)):
        row |= {key: estimate.value, f"{key}_low": estimate.low, f"{key}_high": estimate.high}
    for curve in CURVES:
        row[curve] = np.average(sample.trees[curve], weights=weights)
    return row | {"mode": MODES[bisect(MODE_EDGES, likelihood.estimate.value)]}
