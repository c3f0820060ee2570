"""The first paper's numbers and claims beside ours. Each row's verdict is computed by its test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ripplecast._core.provenance import Estimate, percentile_interval
from ripplecast._core.random import generator
from ripplecast.diffusion.networks.network import PAPER_NODES, degree_distribution
from ripplecast.diffusion.svfr.simulation import PAPER_ALPHA, PAPER_BETA, PAPER_GAMMA
from ripplecast.reproduction.experiments import BY_ALPHA, CANDIDATES, Experiments, Observed, fit_tail
from ripplecast.structure.curves import CURVES, PAPER_MIN_SIZE, shape_curves
from ripplecast.structure.sizes.fit import binned_slope, size_distribution

PAPER_EXPONENT, PAPER_THETA, PAPER_MEAN_DEGREE = 2.17, 1.2, 26.7
STRAIGHT_PART = (10, 99)

_NEAR = 0.1
_RESAMPLES = 200
_LARGE, _HUB = 1_000, 300
_FEWEST_IN_BIN = 5


class Row(NamedTuple):
    figure: str
    quantity: str
    paper: str
    ours: str
    verdict: str
    test: str


def compare_with_paper(
    experiments: Experiments, exponents: pl.DataFrame, observed: Observed | None, seed: int
) -> pl.DataFrame:
    """A row per claim. `exponents` is the table behind Figure 8."""
    rows = [
        *_networks(experiments),
        *_random_recursive_trees(experiments),
        *_hubs(experiments),
        *_exponents(experiments, seed),
        *_trends(exponents),
        *_shapes(experiments),
        *(() if observed is None else _log(observed)),
    ]
    return pl.DataFrame(rows, schema=list(Row._fields), orient="row")


def straight_slope(sizes: pl.Series, seed: int) -> Estimate:
    """The exponent on the straight part of a size distribution, with a bootstrap interval."""
    within, random = sizes.filter(sizes.is_between(*STRAIGHT_PART)).to_numpy(), generator(seed, 3)
    draws = [binned_slope(random.choice(within, len(within)), *STRAIGHT_PART) for _ in range(_RESAMPLES)]
    return Estimate(binned_slope(within, *STRAIGHT_PART), *percentile_interval(np.array(draws), 0.95))


def _verdict(agrees: object) -> str:
    return "agrees" if agrees else "disagrees"


def _within(figure: str, quantity: str, paper: float, ours: Estimate, margin: float) -> Row:
    verdict = _verdict(abs(ours.value - paper) <= margin)
    return Row(figure, quantity, f"{paper:g}", str(ours), verdict, f"within {margin:g}")


def _networks(experiments: Experiments) -> Iterator[Row]:
    degrees, odds = degree_distribution(PAPER_NODES)
    for quantity, mean in (
        ("Mean degree, expected before erasing", degrees @ odds),
        ("Mean degree, loops and double links erased", np.mean(experiments.mean_degrees)),
    ):
        yield _within("text", quantity, PAPER_MEAN_DEGREE, Estimate(float(mean), np.nan, np.nan), 0.3)


def _random_recursive_trees(experiments: Experiments) -> Iterator[Row]:
    curve = experiments.rrt[PAPER_THETA]
    peak = int(curve["structural_virality"].to_numpy().argmax())
    yield Row(
        "2",
        f"Path length of the RRT at θ = {PAPER_THETA}, as it grows",
        "rises, then falls",
        f"highest at {curve['size'][peak]:,} nodes",
        _verdict(0 < peak < len(curve) - 1),
        f"a peak between {curve['size'][0]:,} and {curve['size'][-1]:,} nodes",
    )


def _hubs(experiments: Experiments) -> Iterator[Row]:
    cascades = [experiments.cascades[setting] for setting in BY_ALPHA]
    for setting, expected in ((BY_ALPHA[0], True), (CANDIDATES[0], False)):
        peak = _second_peak(experiments.cascades[setting]["size"])
        yield Row(
            "6",
            f"Second peak in the sizes at {setting}",
            "yes" if expected else "no",
            "no" if peak is None else f"at about {peak:,.0f} users",
            _verdict((peak is not None) == expected),
            f"past size {PAPER_MIN_SIZE}, a bin of 20 cascades or more holds 3 times an earlier one",
        )
    largest = [int(table["size"].to_numpy().max()) for table in cascades]
    yield Row(
        "6",
        f"Largest cascade, from α = {BY_ALPHA[0].alpha:g} to {BY_ALPHA[-1].alpha:g}",
        "falls",
        "; ".join(f"{size:,}" for size in largest),
        _verdict(np.polyfit([setting.alpha for setting in BY_ALPHA], np.log(largest), 1)[0] < 0),
        "the slope of its logarithm on α",
    )
    hubs = cascades[0].filter(pl.col("size") >= _LARGE)["max_forwarder_degree"].to_numpy() >= _HUB
    yield Row(
        "7",
        f"Cascades of {_LARGE:,} or more at α = 0 that a hub forwarded",
        "the bulk",
        f"{hubs.sum():,} of {len(hubs):,}",
        _verdict(hubs.sum() > 0.9 * len(hubs)),
        f"over 90 %, where a hub has {_HUB} friends or more",
    )


def _second_peak(sizes: pl.Series) -> float | None:
    bins = size_distribution(sizes).filter(pl.col("low") >= PAPER_MIN_SIZE)
    count = pl.col("count")
    risen = bins.filter(count >= 20, count >= 3 * count.cum_min()).sort("count", maintain_order=True)
    return risen["size"][-1] if len(risen) else None


def _exponents(experiments: Experiments, seed: int) -> Iterator[Row]:
    for setting, cascades in experiments.candidates.items():
        ways = {"slope on sizes {} to {}".format(*STRAIGHT_PART): straight_slope(cascades["size"], seed)}
        tail = fit_tail(f"tail at {setting}", cascades["size"], seed)
        if tail is not None:
            ways[f"slope on sizes {tail.slope.smallest} to {tail.slope.largest:,}"] = tail.slope
            ways[f"likelihood from size {PAPER_MIN_SIZE}"] = tail.likelihood
        for way, estimate in ways.items():
            yield _within("8", f"λ at {setting}: {way}", PAPER_EXPONENT, estimate, _NEAR)


def _trends(exponents: pl.DataFrame) -> Iterator[Row]:
    exponent = exponents["exponent"].to_numpy()
    factors = exponents.select("alpha", "beta", pl.col("nodes").log10(), one=1.0).to_numpy()
    by_alpha, by_beta, by_nodes, _ = np.linalg.lstsq(factors, exponent)[0]
    test = "a linear fit over all settings"
    yield Row("8", "λ as α grows", "rises", f"{by_alpha / 10:+.3f} per 0.1", _verdict(by_alpha > 0), test)
    yield Row("8", "λ as β grows", "falls", f"{by_beta / 10:+.3f} per 0.1", _verdict(by_beta < 0), test)
    yield Row(
        "8",
        "λ as the network grows",
        "insensitive",
        f"{by_nodes:+.3f} per tenfold",
        _verdict(abs(by_nodes) <= _NEAR),
        f"{test}, within {_NEAR}",
    )


def _shapes(experiments: Experiments) -> Iterator[Row]:
    setting = CANDIDATES[0]
    curves = shape_curves(experiments.candidates[setting]).filter(pl.col("trees") >= _FEWEST_IN_BIN)
    for name, title in zip(CURVES, ("Path length", "Degree deviation"), strict=True):
        ours = curves[name].to_numpy()
        near, far = (
            np.interp(np.log(curves["size"]), np.log(rrt["size"]), rrt[name])
            for rrt in (experiments.rrt[PAPER_THETA], experiments.rrt[1.6])
        )
        for claim, holds in (
            ("between the RRTs of θ = 1.2 and 1.6", (ours - near) * (ours - far) <= 0),
            ("closer to θ = 1.2", np.abs(ours - near) < np.abs(ours - far)),
        ):
            yield Row(
                "9",
                f"{title} at {setting}",
                claim,
                f"in {holds.sum()} of {len(holds)} bins",
                _verdict(holds.mean() > 0.5),
                f"most of the size bins that hold {_FEWEST_IN_BIN} trees or more",
            )


def _log(observed: Observed) -> Iterator[Row]:
    def row(figure: str, quantity: str, paper: float, ours: Estimate, digits: int = 2) -> Row:
        verdict = "like WeChat" if ours.low <= paper <= ours.high else "unlike WeChat"
        test = "the log's 95 % interval holds the paper's value"
        return Row(figure, f"{observed.name}: {quantity}", f"{paper:g}", f"{ours:.{digits}f}", verdict, test)

    if observed.rrt is not None:
        yield row("2", "θ by curve matching", PAPER_THETA, observed.rrt.by_curves)
    if observed.sizes is not None:
        slope = observed.sizes.slope
        yield row("5", f"λ, slope on sizes {slope.smallest} to {slope.largest:,}", PAPER_EXPONENT, slope)
    if len(shares := observed.forward_probabilities.to_numpy()) > 1:
        mean, margin = shares.mean(), 1.96 * shares.std(ddof=1) / np.sqrt(len(shares))
        quantity = f"γ, mean over trees of {PAPER_MIN_SIZE} or more"
        yield row("4", quantity, PAPER_GAMMA, Estimate(mean, mean - margin, mean + margin), 4)
    if (fit := observed.svfr) is not None:
        for fitted in (
            row("9", "β", PAPER_BETA, fit.estimate("beta"), 3),
            row("9", "α", PAPER_ALPHA, fit.estimate("alpha")),
        ):
            yield (
                fitted if fit.fits_well else fitted._replace(verdict="no fit", test="SVFR describes the log")
            )
