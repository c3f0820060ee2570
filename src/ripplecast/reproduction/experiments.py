"""The simulations behind the first paper's model figures, and the same measures on a user's log."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import note, task
from ripplecast._core.random import subseed
from ripplecast.cascades import Cascades
from ripplecast.diffusion.networks.network import PAPER_NODES, scale_free_network
from ripplecast.diffusion.svfr.fit import fit_svfr
from ripplecast.diffusion.svfr.results import SvfrFit
from ripplecast.diffusion.svfr.simulation import PAPER_GAMMA
from ripplecast.diffusion.svfr.spreading import SvfrParameters, spread
from ripplecast.structure.curves import PAPER_MIN_SIZE
from ripplecast.structure.rrt.fit import fit_rrt
from ripplecast.structure.rrt.results import RrtFit
from ripplecast.structure.rrt.simulation import rrt_curves
from ripplecast.structure.sizes.fit import fit_sizes
from ripplecast.structure.sizes.results import SizeFit
from ripplecast.structure.trees.tables import trees

Fit = TypeVar("Fit")


class Setting(NamedTuple):
    beta: float
    alpha: float
    nodes: int = PAPER_NODES

    def __str__(self) -> str:
        return f"β = {self.beta:g}, α = {self.alpha:g}"


THETAS = (0.0, 0.8, 1.0, 1.2, 1.6)
CANDIDATES = (Setting(0.3, 0.8), Setting(0.4, 1.2), Setting(0.5, 1.6))
"""The settings that the paper finds to give WeChat's exponent. It chooses the first."""
BY_ALPHA = tuple(Setting(0.3, alpha) for alpha in (0.0, 0.2, 0.4, 0.8, 1.2))

_ALPHAS = (0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8)
BY_BETA = tuple(Setting(beta, alpha) for beta, alpha in product((0.3, 0.4, 0.5), _ALPHAS))
BY_NODES = tuple(
    Setting(0.3, alpha, nodes) for nodes, alpha in product((10_000, 30_000, PAPER_NODES), _ALPHAS)
)

_NETWORKS, _MESSAGES, _TREES, _LARGEST_TREE = 100, 100, 1_000, 100_000
_FEWEST_CASCADES = 2_000
_MORE_FOR_CANDIDATES = 30


@dataclass(frozen=True)
class Experiments:
    cascades: dict[Setting, pl.DataFrame]
    """A summary per cascade, for each SVFR setting."""
    candidates: dict[Setting, pl.DataFrame]
    """The same for many more runs of the CANDIDATES, so that no verdict on them rests on chance."""
    mean_degrees: list[float]
    """Of each network of the paper's size."""
    rrt: dict[float, pl.DataFrame]
    """The shape curves for each θ."""


@dataclass(frozen=True)
class Observed:
    """A log in the place of the paper's WeChat data. A fit that the log does not allow is None."""

    name: str
    trees: pl.DataFrame
    forward_probabilities: pl.Series
    sizes: SizeFit | None
    rrt: RrtFit | None
    svfr: SvfrFit | None


def run_experiments(scale: float, seed: int) -> Experiments:
    """The paper's 100 networks × 100 messages for each setting, and 1,000 trees for each θ, times `scale`."""
    networks = max(round(_NETWORKS * scale), 1)
    messages = max(_MESSAGES, -(-_FEWEST_CASCADES // networks))
    settings = sorted({*BY_ALPHA, *BY_BETA, *BY_NODES})
    jobs = list(product(sorted({setting.nodes for setting in settings}), range(networks)))
    with task("Spreading messages", networks * len(settings)) as advance:

        def on_network(job: tuple[int, int]) -> tuple[float, dict[Setting, pl.DataFrame]]:
            network = scale_free_network(job[0], rng=subseed(seed, 0, *job))
            tables = {}
            for place, setting in enumerate(settings):
                if setting.nodes == len(network):
                    parameters = SvfrParameters(setting.beta, setting.alpha, PAPER_GAMMA)
                    count = messages * (_MORE_FOR_CANDIDATES if setting in CANDIDATES else 1)
                    batches = spread(network, parameters, range(count), subseed(seed, 1, *job, place))
                    tables[setting] = pl.concat([batch.summaries(network) for batch in batches])
                    advance(1)
            return network.mean_degree, tables

        results = map_threads(on_network, jobs)

    largest = max(_LARGEST_TREE * min(scale, 1), 10_000)
    sizes = PAPER_MIN_SIZE * 10 ** np.arange(0, np.log10(largest / PAPER_MIN_SIZE) + 0.01, 0.25)
    rrt = {}
    with task("Growing random recursive trees", len(THETAS)) as advance:
        for place, theta in enumerate(THETAS):
            runs = max(round(_TREES * scale), 10)
            rrt[theta] = rrt_curves(theta, sizes, runs=runs, rng=subseed(seed, 2, place))
            advance(1)
    return Experiments(
        {
            setting: pl.concat(tables[setting].head(messages) for _, tables in results if setting in tables)
            for setting in settings
        },
        {
            setting: pl.concat(tables[setting] for _, tables in results if setting in tables)
            for setting in CANDIDATES
        },
        [degree for degree, tables in results if CANDIDATES[0] in tables],
        rrt,
    )


def observe(log: Cascades, seed: int, *, quick: bool) -> Observed:
    """Measure a log as the paper measures WeChat."""
    table = trees(log)
    large = table.filter(pl.col("size") >= PAPER_MIN_SIZE)
    if large.is_empty():
        raise RipplecastError(
            "paper_needs_large",
            "The paper studies cascades of {size} users or more, and the log has none. "
            "`fit rrt` and `fit sizes` take smaller ones.",
            size=PAPER_MIN_SIZE,
        )
    if not log.has_views:
        note(
            "paper_without_views",
            "The log has no views, so Figure 4 is left out, and its SVFR fit takes γ = {gamma}.",
            gamma=PAPER_GAMMA,
        )
    gamma = None if log.has_views else PAPER_GAMMA
    return Observed(
        name="Simulated log" if log.simulated else "Log",
        trees=table,
        forward_probabilities=large["forward_probability"].drop_nulls(),
        sizes=fit_tail("size exponent", table["size"], seed),
        rrt=_attempt("θ", lambda: cast(RrtFit, fit_rrt(log, rng=seed))),
        svfr=_attempt("SVFR fit", partial(fit_svfr, log, gamma=gamma, quick=quick, rng=seed)),
    )


def fit_tail(what: str, sizes: pl.Series, seed: int) -> SizeFit | None:
    """The exponent from size 100 on, where the paper measured WeChat's."""
    return _attempt(
        what, lambda: cast(SizeFit, fit_sizes(sizes.to_numpy(), min_size=PAPER_MIN_SIZE, rng=seed))
    )


def _attempt(what: str, fit: Callable[[], Fit]) -> Fit | None:
    """The fit, or None and a note on why there is none."""
    try:
        return fit()
    except RipplecastError as error:
        note("fit_left_out", "No {what}: {reason}", what=what, reason=error.message)
        return None
