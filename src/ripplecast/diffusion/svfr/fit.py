"""Fit SVFR to a log: γ by counting, and β and α by simulation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import note, task
from ripplecast._core.provenance import Estimate, Provenance, z_value
from ripplecast._core.random import Seed, seed_of, subseed
from ripplecast._core.validation import check_int, check_number, confidence, require_memory
from ripplecast.diffusion.networks.graphs import as_network
from ripplecast.diffusion.networks.network import PAPER_NODES, Network, network_of, scale_free_network
from ripplecast.diffusion.svfr.misfit import Target
from ripplecast.diffusion.svfr.profile import Profile, model_profile
from ripplecast.diffusion.svfr.results import SvfrFit
from ripplecast.diffusion.svfr.search import SearchBudget, Surface, search
from ripplecast.diffusion.svfr.simulation import PAPER_GAMMA
from ripplecast.diffusion.svfr.spreading import SvfrParameters
from ripplecast.structure.trees.selection import is_inferred, tree_log
from ripplecast.structure.trees.tables import measure_trees, shaped_forest

FULL = SearchBudget(networks=16, rows=11, scan_work=1e6, grid_work=(4e6, 1.2e7))
QUICK = SearchBudget(networks=3, rows=7, scan_work=4e5, grid_work=(1.5e6, 3e6))

_FEWEST_TREES = 30
_FINAL_RUNS = 3
_MOST_MODEL_NOISE = 2
_WORK_PER_NETWORK = 700_000
_BYTES_PER_NODE = 130


def fit_svfr(
    log: Any,
    *,
    gamma: float | None = None,
    network: Any = None,
    nodes: int | None = None,
    min_size: int | None = None,
    finished: bool = False,
    measure: str | None = None,
    quick: bool = False,
    level: float = 0.95,
    rng: Seed = 0,
) -> SvfrFit:
    """Find the β and α whose cascades are most like the log's, in size distribution and both shape curves.

    Args:
        log: Whatever `read` takes, with at least 30 cascades.
        gamma: The forward probability. By default it is counted, which needs views.
        network: Whatever `as_network` takes. By default the paper's scale-free networks, of `nodes` nodes.
        min_size: Leave out smaller trees, from the log and the model alike. By default it is the log's
            smallest size, since a crawl often lacks the small cascades.
        finished: Keep only the cascades that start and end inside the log.
        measure: As in `trees`.
        quick: Simulate about a quarter as much, for a rougher result.
        level: The confidence of the region and the intervals.
        rng: A seed or a NumPy generator.

    Returns:
        The fit, which prints its verdict, and has `plot` and `to_dict`.

    Example:
        >>> import ripplecast as rc
        >>> log = rc.simulate_svfr(nodes=2_000, gamma=0.1, messages=500, rng=1)
        >>> round(rc.fit_svfr(log, nodes=2_000, quick=True).gamma, 1)
        0.1
    """
    seed, level, budget = seed_of(rng), confidence(level), QUICK if quick else FULL
    log = tree_log(log, measure=measure, finished=finished)
    views = log.has_views
    if gamma is None and not views:
        raise RipplecastError(
            "gamma_needs_views",
            "The log has no views, so it cannot give γ, the share of viewers who forward. "
            "Give it with {@gamma}. On WeChat it was {paper}.",
            paper=PAPER_GAMMA,
        )
    if gamma is not None:
        gamma = check_number("gamma", gamma, least=0.0001, most=1)
    trees = measure_trees(shaped_forest(log), has_views=views)
    data, min_size = _data_profile(trees, min_size)
    forwarding = _count_gamma(trees, level) if gamma is None else Estimate(gamma, math.nan, math.nan)
    networks = _networks(network, nodes, budget, seed)
    if trees["size"].to_numpy().max() > len(networks[0]):
        note(
            "network_too_small",
            "The largest cascade has more users than the network's {nodes}. See {@nodes}.",
            nodes=len(networks[0]),
        )
    target, parameters = Target.of(data, min_size), SvfrParameters(0, 0, forwarding.value, views=views)

    surface, model = _search(target, networks, parameters, budget, level, seed, min_size)
    if not model.trees:
        raise RipplecastError(
            "svfr_trees_too_small",
            "With γ = {gamma:.3g}, the model hardly ever gives trees of {size} nodes or more on this "
            "network, so there is nothing to compare. Try a higher {@gamma} or more {@nodes}.",
            gamma=forwarding.value,
            size=min_size,
        )
    region = _region(surface)
    features = target.features_of(model)
    size_gap, curve_gap = target.gaps(features)
    # Judged on a run of its own, not on the smoothed surface, whose lowest point is optimistic.
    misfit = target.misfit(features, target.errors**2 * min(data.trees / model.trees, _MOST_MODEL_NOISE))
    return SvfrFit(
        beta=math.exp(surface.log_betas[surface.best]),
        beta_low=min(region["beta_low"]),
        beta_high=max(region["beta_high"]),
        alpha=float(surface.alphas[surface.best[0]]),
        alpha_low=region["alpha"][0],
        alpha_high=region["alpha"][-1],
        gamma=forwarding.value,
        gamma_low=forwarding.low,
        gamma_high=forwarding.high,
        misfit=float(misfit) / target.freedom,
        size_gap=size_gap,
        curve_gap=curve_gap,
        views=views,
        simulated=log.simulated,
        inferred=is_inferred(log),
        region=region,
        data=data,
        model=model,
        provenance=Provenance.of(
            seed,
            gamma=gamma,
            network="scale-free" if network is None else repr(networks[0]),
            nodes=len(networks[0]),
            min_size=min_size,
            finished=finished,
            quick=quick,
            level=level,
        ),
    )


def _search(
    target: Target,
    networks: list[Network],
    parameters: SvfrParameters,
    budget: SearchBudget,
    level: float,
    seed: int,
    min_size: int,
) -> tuple[Surface, Profile]:
    """The misfit around the best β and α, and the profile of a longer run there."""
    final_work = _FINAL_RUNS * budget.grid_work[-1]
    with task("Fitting SVFR", budget.total + final_work) as advance:

        def profile_at(log_beta: float, alpha: float, work: float) -> Profile:
            # A seed of its own for each setting, so that smoothing averages their errors out.
            own = subseed(seed, 1, round(-1e6 * log_beta), round(1e6 * alpha))
            used = networks[: math.ceil(work / _WORK_PER_NETWORK)]
            setting = replace(parameters, beta=math.exp(log_beta), alpha=alpha)
            profile = model_profile(used, setting, work, own, min_size)
            advance(work)
            return profile

        surface = search(target, lambda *setting: target.features_of(profile_at(*setting)), budget, level)
        log_beta, alpha = float(surface.log_betas[surface.best]), float(surface.alphas[surface.best[0]])
        return surface, profile_at(log_beta, alpha, final_work)


def _data_profile(trees: pl.DataFrame, min_size: int | None) -> tuple[Profile, int]:
    smallest = min(trees["size"].unique(), default=1) if min_size is None else check_int("min_size", min_size)
    data = Profile.of(trees, smallest)
    if data.trees < _FEWEST_TREES:
        raise RipplecastError(
            "svfr_few_cascades",
            "Fitting SVFR needs at least {least} cascades, and the log has {found} of size {size} or more.",
            least=_FEWEST_TREES,
            found=data.trees,
            size=smallest,
        )
    if len(data.sizes) < 2:
        raise RipplecastError(
            "svfr_one_size",
            "All cascades in the log are of about one size, so there is no size distribution to fit SVFR to.",
        )
    return data, smallest


def _count_gamma(trees: pl.DataFrame, level: float) -> Estimate:
    """Forwarders over viewers in all trees together, with an interval that lets γ vary between them."""
    forwarders, viewers = trees["forwarders"].to_numpy(), trees["size"].to_numpy() - 1
    if not forwarders.any():
        raise RipplecastError(
            "nobody_forwards", "Nobody in the log forwards, so it cannot give γ. Give it with {@gamma}."
        )
    gamma = float(forwarders.sum() / viewers.sum())
    error = math.sqrt(((forwarders - gamma * viewers) ** 2).sum()) / int(viewers.sum())
    margin = z_value(level) * error
    return Estimate(gamma, max(gamma - margin, 0), min(gamma + margin, 1))


def _networks(network: Any, nodes: int | None, budget: SearchBudget, seed: int) -> list[Network]:
    if network is not None:
        if nodes is not None:
            raise RipplecastError(
                "nodes_or_network", "{@nodes} builds scale-free networks. Give it or a network."
            )
        return [as_network(network)]
    size = PAPER_NODES if nodes is None else check_int("nodes", nodes)
    # Large networks differ less from each other, so fewer will do.
    count = int(np.clip(budget.networks * PAPER_NODES // size, 1, budget.networks))
    require_memory(count * size * _BYTES_PER_NODE, network_of(size))
    with task("Building networks"):
        return map_threads(lambda index: scale_free_network(size, rng=subseed(seed, 0, index)), range(count))


def _region(surface: Surface) -> pl.DataFrame:
    rows = surface.inside.any(axis=1)
    betas = np.where(surface.inside, np.exp(surface.log_betas), np.nan)[rows]
    return pl.DataFrame(
        {
            "alpha": surface.alphas[rows],
            "beta": np.exp(surface.floor[rows]),
            "beta_low": np.nanmin(betas, axis=1),
            "beta_high": np.nanmax(betas, axis=1),
        }
    )
