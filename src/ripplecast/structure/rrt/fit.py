"""Fit the random recursive tree to a log, to each of its cascades, or to groups at equal sizes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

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
    binned,
    shape_curves,
)
from ripplecast.structure.groups import fit_groups, prepare, split
from ripplecast.structure.matching import match_sizes
from ripplecast.structure.rrt.arrivals import arrivals_of
from ripplecast.structure.rrt.groups import RrtComparison
from ripplecast.structure.rrt.results import MODE_EDGES, MODES, RrtByCascade, RrtFit
from ripplecast.structure.rrt.theta import (
    MODEL_RUNS,
    RESAMPLES,
    Bootstrap,
    CurveMatcher,
    Draws,
    by_likelihood,
)
from ripplecast.structure.trees.forest import Forest, build_forest, missing_links
from ripplecast.structure.trees.selection import is_inferred
from ripplecast.structure.trees.tables import measure_trees

# The fourth node is the first to choose between different degrees.
SMALLEST_TREE = 4
_FEWEST_LINKS = 30
_FEWEST_LARGE_TREES = 30
_COMPARED = (
    "trees",
    "smallest",
    "largest",
    *(theta + end for theta in ("theta", "curve_theta") for end in ("", "_low", "_high")),
)


def fit_rrt(
    log: Any,
    *,
    by: str | None = None,
    min_size: int | None = None,
    views: bool = True,
    finished: bool = False,
    messages: bool = False,
    measure: str | None = None,
    level: float = 0.95,
    rng: Seed = 0,
) -> RrtFit | RrtComparison | RrtByCascade:
    """Fit θ, how strongly well-connected users attract the next one: 0 is viral, and above 1 is broadcast.

    Args:
        log: Whatever `read` takes, or a dict of named logs to compare.
        by: A column of the posts, whose groups are compared at equal sizes. `"cascade"` gives a θ per tree.
        min_size: Smaller trees are left out. It is 100, as in the paper, where 30 trees are that large, and
            otherwise 4. Per tree, none is left out by default.
        views, finished, messages, measure: As in `trees`.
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
    log = prepare(log, by, finished=finished, messages=messages, measure=measure)
    if by == "cascade" and isinstance(log, Cascades):
        smallest = check_int("min_size", 1 if min_size is None else min_size)
        settings = Provenance.of(seed, by=by, min_size=smallest, views=views, finished=finished, level=level)
        return RrtByCascade(_fit_each(log, smallest, views, level), log.simulated, is_inferred(log), settings)
    groups = split(log, by)
    min_size = _default_min_size(groups.values(), views) if min_size is None else min_size
    smallest = max(check_int("min_size", min_size), SMALLEST_TREE)
    provenance = Provenance.of(
        seed,
        by=by,
        min_size=smallest,
        views=views,
        finished=finished,
        messages=messages,
        level=level,
        bins_per_decade=BINS_PER_DECADE,
        resamples=RESAMPLES,
        model_runs=MODEL_RUNS,
    )

    def fitted(part: Cascades) -> tuple[_Sample, RrtFit]:
        sample = _Sample.of(part, smallest, views)
        return sample, sample.fit(provenance)[0]

    if isinstance(log, Cascades) and by is None:
        with task("Fitting θ"):
            return fitted(log)[1]
    return _compare(fit_groups(groups, fitted), provenance)


def _default_min_size(groups: Iterable[Cascades], views: bool) -> int:
    """The paper's, if most groups have enough such trees: one small group does not decide for all."""
    large = [(build_forest(log, views=views).sizes >= PAPER_MIN_SIZE).sum() for log in groups]
    enough = bool(large) and np.quantile(large, 0.5, method="lower") >= _FEWEST_LARGE_TREES
    return PAPER_MIN_SIZE if enough else SMALLEST_TREE


def _linked_forest(log: Cascades, views: bool) -> Forest:
    # Even one star tells nothing of θ, whose likelihood then rises for ever.
    if missing := missing_links(log, fewest=1):
        raise RipplecastError(missing)
    return build_forest(log, views=views)


def _fit_each(log: Cascades, min_size: int, views: bool, level: float) -> pl.DataFrame:
    forest = _linked_forest(log, views)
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


class _Sample(NamedTuple):
    """The trees of one log that enter a fit, each with its `index` in the forest and its `weight`."""

    forest: Forest
    trees: pl.DataFrame

    @classmethod
    def of(cls, log: Cascades, min_size: int, views: bool) -> "_Sample":
        forest = _linked_forest(log, views)
        table = measure_trees(forest, has_views=False).with_row_index().with_columns(weight=1.0)
        return cls(forest, binned(table.filter(pl.col("unknown_links") < 1), min_size=min_size))

    def fit(self, provenance: Provenance) -> tuple[RrtFit, Draws]:
        """The fit, and its θ by likelihood in each resample."""
        trees, log = self.trees, self.forest.log
        level, min_size = provenance.settings["level"], provenance.settings["min_size"]
        arrivals = arrivals_of(self.forest.take(trees["index"].to_numpy()))
        terms = int(np.count_nonzero(arrivals.joined))
        if terms < _FEWEST_LINKS or not arrivals.scores(1.0)[1].any():
            raise RipplecastError(
                "too_few_trees",
                "Too few trees to fit θ: {usable} of {trees} have known parents and {size} nodes or more, "
                "with {links} links to learn from. It takes at least {least} links.",
                usable=len(trees),
                trees=len(log),
                size=min_size,
                links=terms,
                least=_FEWEST_LINKS,
            )
        # Each group gets a seed of its own, so that the resamples of two groups are independent.
        seed = subseed(provenance.seed or 0, len(trees), terms)
        weights, curves = trees["weight"].to_numpy(), shape_curves(trees, min_size=min_size)
        bootstrap = Bootstrap(len(trees), seed)
        matcher = CurveMatcher(trees, curves, bootstrap, seed)
        draws = by_likelihood(arrivals, weights, bootstrap, level)
        likelihood, matched = draws.estimate, matcher.match(weights, draws.estimate.value, level)
        for prefix, estimate in (("likelihood", likelihood), ("matched", matched)):
            model = matcher.model(estimate.value).drop("size", "trees")
            curves = curves.hstack(model.select(pl.all().name.prefix(f"{prefix}_")))
        links = trees["size"].to_numpy() - 1
        fit = RrtFit(
            theta=likelihood.value,
            theta_low=likelihood.low,
            theta_high=likelihood.high,
            curve_theta=matched.value,
            curve_theta_low=matched.low,
            curve_theta_high=matched.high,
            trees=len(trees),
            smallest=int(links.min()) + 1,
            largest=int(links.max()) + 1,
            links=terms,
            unknown_links=float(np.average(trees["unknown_links"], weights=links)),
            tied=arrivals.tied,
            simulated=log.simulated,
            inferred=is_inferred(log),
            curves=curves.drop("bin"),
            provenance=provenance,
        )
        return fit, draws


def _compare(fitted: Mapping[str, tuple[_Sample, RrtFit]], provenance: Provenance) -> RrtComparison:
    names, samples = list(fitted), [sample for sample, _ in fitted.values()]
    fits = {name: fit for name, (_, fit) in fitted.items()}
    trees = pl.concat(
        sample.trees.with_columns(group=pl.lit(place, pl.Int64)) for place, sample in enumerate(samples)
    )
    matching = match_sizes(trees["size"].to_numpy(), trees["group"].to_numpy(), per_decade=BINS_PER_DECADE)
    matched = trees[matching.rows].with_columns(weight=matching.weight)
    compared, draws = dict(fits), {}
    with task("Comparing at equal sizes", len(matching.groups)) as advance:
        for place in matching.groups:
            sample = _Sample(samples[place].forest, matched.filter(group=place))
            # A group that is left with too few links is shown at its own sizes.
            with suppress(RipplecastError):
                compared[names[place]], draws[names[place]] = sample.fit(provenance)
                samples[place] = sample
            advance(1)
    level, pairs, differences = provenance.settings["level"], list(combinations(draws, 2)), []
    for first, second in pairs:
        difference = draws[first].estimate.value - draws[second].estimate.value
        resampled = draws[first].resampled - draws[second].resampled
        # Among many pairs some differ by chance, so each must pass a stricter test (Bonferroni's).
        clear = abs(difference) > z_value(1 - (1 - level) / len(pairs)) * resampled.std()
        differences.append((first, second, difference, *percentile_interval(resampled, level), bool(clear)))
    schema = {"first": str, "second": str, "difference": float, "low": float, "high": float, "clear": bool}
    rows = [
        {"group": name}
        | {column: getattr(fit, column) for column in _COMPARED}
        | {curve: np.average(sample.trees[curve], weights=sample.trees["weight"]) for curve in CURVES}
        | {"mode": fit.mode, "equal_sizes": name in draws}
        for (name, fit), sample in zip(compared.items(), samples, strict=True)
    ]
    return RrtComparison(
        table=pl.DataFrame(rows).fill_nan(None),
        differences=pl.DataFrame(differences, schema=schema, orient="row"),
        compared=compared,
        fits=fits,
        provenance=provenance,
    )
