"""Fit the memory kernel to a log by maximum likelihood."""

from dataclasses import dataclass
from itertools import product
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import stdtrit

from ripplecast._core.durations import DAY, MICROSECONDS, WEEK
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.provenance import Estimate, Provenance, as_record
from ripplecast._core.random import Seed, generator, seed_of
from ripplecast._core.validation import confidence
from ripplecast.cascades import Cascades, Values, to_microseconds
from ripplecast.io.clock import Now, complete_until
from ripplecast.io.read import read
from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.structure.trees.forest import SOUND, build_forest, has_links

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_FEWEST_SHARES, _MOST_SHARES = 50, 30_000
_FEWEST_CLUSTERS = 5
_BINS = 60
# The fit is of log(cutoff) and log(theta): their limits, and the step of numerical derivatives.
_BOUNDS = np.log([(1.001, DAY), (0.01, 4.999)])
_STEP = 0.05
_METHODS = {
    "delays": "from the delays from each share's parent",
    "times": "from the times of shares, since the log names no parents",
}


@dataclass(frozen=True, repr=False)
class KernelFit:
    """The density of reaction delays: flat up to `cutoff` seconds, then falling as s^-(1 + theta)."""

    cutoff: float
    cutoff_low: float
    cutoff_high: float
    theta: float
    theta_low: float
    theta_high: float
    method: str
    shares: int
    cascades: int
    gain: float
    """The log likelihood per share above that of SEISMIC's kernel."""
    curve: pl.DataFrame
    """A row per bin of `delay`: its `shares`, and the `observed`, `fitted` and `default` density."""
    provenance: Provenance

    @property
    def kernel(self) -> MemoryKernel:
        return MemoryKernel(self.cutoff, self.theta)

    def __repr__(self) -> str:
        cutoff = Estimate(self.cutoff, self.cutoff_low, self.cutoff_high)
        theta = Estimate(self.theta, self.theta_low, self.theta_high)
        lines = [
            f"Memory kernel of {self.shares:,} shares in {self.cascades:,} posts, {_METHODS[self.method]}",
            f"  cutoff  {cutoff:,.0f} seconds; SEISMIC's is {DEFAULT_KERNEL.cutoff:.0f}",
            f"  theta   {theta:.3f}; SEISMIC's is {DEFAULT_KERNEL.theta:.3f}",
            f"It gains {self.gain:.3f} in log likelihood per share over SEISMIC's kernel.",
        ]
        if np.isnan(self.theta_low):
            lines.append(
                "There is no interval: the posts are too few, or the fit lies at the edge of its range."
            )
        text = f"{self.cutoff:.0f}s,{self.theta:.3f}"
        lines.append(
            str(Message("kernel_option", "The papers' models take it as {@kernel:{text}}", text=text))
        )
        return "\n".join([*lines, self.provenance.footer()])

    def to_dict(self) -> dict[str, Any]:
        """Plain data, which `kernel=` accepts as a JSON file."""
        return as_record(self)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """The observed delays with the fitted kernel and SEISMIC's, saved to any `path`."""
        from ripplecast.plots.kernel import plot_kernel

        return plot_kernel(self, path)


@dataclass(frozen=True)
class _Likelihood:
    """For each sampled share, its possible causes by bin of delay.

    A share's likelihood is Σ causes·φ(delay) / Σ watched·Φ(delay): the rate at its time, over all that the
    log could have shown. Infectiousness cancels, and reactions that are still to come do not bias the fit.
    """

    edges: Values
    cascade: NDArray[np.int64]
    causes: Values
    watched: Values
    """The same causes, by how long the log went on after them."""

    def masses(self, kernel: MemoryKernel) -> Values:
        return -np.diff(kernel.survival(self.edges))

    def log_likelihoods(self, kernel: MemoryKernel) -> Values:
        mass = self.masses(kernel)
        return np.log(self.causes @ (mass / np.diff(self.edges)) / self.expected(mass))

    def expected(self, mass: Values) -> Values:
        """Σ watched·Φ(delay) for each share, with Φ at the middle of each bin."""
        return self.watched @ (mass.cumsum() - mass / 2)


def fit_kernel(log: Any, *, now: Now = None, level: float = 0.95, rng: Seed = 0) -> KernelFit:
    """Fit how long people take to share a post that has reached them, from each post's first week.

    With parents it fits the delays between parent and child. Without, it fits SEISMIC's process to the times
    and degrees. The intervals allow for shares of one post being alike.

    Args:
        log: A log of single shares, or anything that `read` takes.
        now: The moment up to which the log is complete.
        level: The intervals' confidence level.
        rng: The seed with which a large log is sampled.

    Returns:
        The fit, which `kernel=` accepts.

    Example:
        >>> import ripplecast as rc
        >>> rc.fit_kernel("examples/shares.csv").method
        'delays'
    """
    level, seed = confidence(level), seed_of(rng)
    log = read(log)
    log.require_events("fit kernel")
    moment = complete_until(log, now)
    # The delays from a post whose start was missed are not known.
    shares = log.counted().take(np.flatnonzero(log.seen_from_start)).until(moment)
    known = np.minimum(shares.ages_at(moment), WEEK)
    edges = _edges(shares)
    evidence = _from_parents(shares, known, edges, generator(seed)) if has_links(shares) else None
    method = "delays"
    if evidence is None or len(evidence.cascade) < _FEWEST_SHARES:
        evidence, method = _from_times(shares, known, edges, generator(seed)), "times"
    if len(evidence.cascade) < _FEWEST_SHARES:
        raise RipplecastError(
            "too_few_for_kernel",
            "Fitting a kernel needs {needed} shares of posts that reached someone, and this log has "
            "{found}. Give a longer log.",
            needed=_FEWEST_SHARES,
            found=len(evidence.cascade),
        )

    def cost(logs: Values) -> float:
        return -float(evidence.log_likelihoods(MemoryKernel(*np.exp(logs))).mean())

    start = min(np.log(list(product((10, 100, 1_000, 10_000), (0.2, 1)))), key=cost)
    best = minimize(cost, start, bounds=_BOUNDS).x
    kernel, margins = MemoryKernel(*np.exp(best).tolist()), _margins(evidence, best, level)
    low, high = np.exp(best - margins).tolist(), np.exp(best + margins).tolist()
    return KernelFit(
        *(kernel.cutoff, low[0], high[0]),
        *(kernel.theta, low[1], high[1]),
        method=method,
        shares=len(evidence.cascade),
        cascades=len(np.unique(evidence.cascade)),
        gain=cost(np.log(DEFAULT_KERNEL.shape)) - cost(best),
        curve=_curve(evidence, kernel),
        provenance=Provenance.of(seed, level=level, now=None if now is None else str(now)),
    )


def _edges(shares: Cascades) -> Values:
    """Bins even in log delay, with edges halfway between the ticks of the log's clock."""
    tick = max(np.gcd.reduce(to_microseconds(shares.age[:_MOST_SHARES])) / MICROSECONDS, 1)
    ticks = np.unique(np.ceil(np.geomspace(2, WEEK, _BINS) / tick))
    return np.r_[0, (ticks + 0.5) * tick]


def _sample(candidates: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    return np.sort(rng.choice(candidates, min(len(candidates), _MOST_SHARES), replace=False))


def _from_parents(shares: Cascades, known: Values, edges: Values, rng: np.random.Generator) -> _Likelihood:
    forest = build_forest(shares, views=False)
    age = shares.age[forest.event]
    usable = (forest.link == SOUND) & (forest.parent >= 0) & (age <= np.repeat(known, forest.sizes))
    nodes = _sample(np.flatnonzero(usable), rng)
    cascade = np.searchsorted(forest.offsets, nodes, "right") - 1
    since = age[forest.offsets[cascade] + forest.parent[nodes]]
    delay, window = (np.searchsorted(edges[1:], until - since) for until in (age[nodes], known[cascade]))
    one_bin = np.eye(len(edges) - 1)
    return _Likelihood(edges, cascade, one_bin[delay], one_bin[window])


def _from_times(shares: Cascades, known: Values, edges: Values, rng: np.random.Generator) -> _Likelihood:
    usable = shares.age <= np.repeat(known, shares.sizes)
    usable[shares.offsets[:-1]] = False
    events = _sample(np.flatnonzero(usable), rng)
    cascade = np.searchsorted(shares.offsets, events, "right") - 1
    degree = np.full(len(shares.age), np.nan) if shares.degree is None else shares.degree
    reached = np.r_[0, np.nan_to_num(degree, nan=SeismicParameters.mean_degree).cumsum(dtype=np.float64)]
    # One rising clock for the whole log lets a single search serve every cascade.
    origins = np.arange(len(shares)) * 4 * WEEK
    clock = np.repeat(origins, shares.sizes) + np.minimum(shares.age, 2 * WEEK)

    def audiences(times: Values, last: NDArray[np.int64]) -> Values:
        ends = np.searchsorted(clock, times - edges[:, None], "right").T
        return -np.diff(reached[np.minimum(ends, last[:, None])])

    causes = audiences(clock[events], events)
    watched = audiences(origins[cascade] + known[cascade], shares.offsets[cascade + 1])
    exposed = causes.any(axis=1)
    return _Likelihood(edges, cascade[exposed], causes[exposed], watched[exposed])


def _margins(evidence: _Likelihood, best: Values, level: float) -> Values:
    """Half the intervals of the log parameters, by the sandwich estimator with each cascade as a cluster."""
    cluster = np.unique(evidence.cascade, return_inverse=True)[1]
    clusters = cluster.max() + 1
    if clusters < _FEWEST_CLUSTERS or (np.abs(best[:, None] - _BOUNDS) < 2 * _STEP).any():
        return np.full(2, np.nan)
    steps = _STEP * np.eye(2)

    def scores(logs: Values) -> Values:
        up, down = (
            np.array([evidence.log_likelihoods(MemoryKernel(*np.exp(logs + step))) for step in sign * steps])
            for sign in (1, -1)
        )
        return (up - down) / (2 * _STEP)

    falls = [(scores(best - step) - scores(best + step)).sum(axis=1) for step in steps]
    curvature = np.array(falls) / (2 * _STEP)
    influence = np.linalg.pinv(curvature) @ np.array([np.bincount(cluster, row) for row in scores(best)])
    errors = np.sqrt(clusters * influence.var(axis=1, ddof=1))
    return np.minimum(stdtrit(clusters - 1, (1 + level) / 2) * errors, 20)


def _curve(evidence: _Likelihood, kernel: MemoryKernel) -> pl.DataFrame:
    """The observed density is the shares put down to each bin, over the time at risk there."""
    mass, widths = evidence.masses(kernel), np.diff(evidence.edges)
    attributed = evidence.causes * (mass / widths)
    found = (attributed / attributed.sum(axis=1, keepdims=True)).sum(axis=0)
    watched = (evidence.watched / evidence.expected(mass)[:, None]).sum(axis=0)
    at_risk = watched[::-1].cumsum()[::-1] - watched / 2
    seen = at_risk > 0
    return pl.DataFrame(
        {
            "delay": ((evidence.edges[:-1] + evidence.edges[1:]) / 2)[seen],
            "shares": found[seen],
            "observed": found[seen] / (at_risk * widths)[seen],
            "fitted": (mass / widths)[seen],
            "default": (evidence.masses(DEFAULT_KERNEL) / widths)[seen],
        }
    )
