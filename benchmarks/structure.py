"""Growing, measuring and fitting trees, beside igraph. With --data, also on the real trees."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import igraph
import numba
import numpy as np

import ripplecast as rc
from benchmarks.measure import best_of, parser, report
from ripplecast._core.progress import muted
from ripplecast.structure.trees.forest import build_forest


@contextmanager
def one_thread() -> Iterator[None]:
    threads, numba.config.NUMBA_NUM_THREADS = numba.config.NUMBA_NUM_THREADS, 1
    yield
    numba.config.NUMBA_NUM_THREADS = threads


def barabasi(size: int, theta: float, count: int) -> list[igraph.Graph]:
    return [igraph.Graph.Barabasi(size, m=1, power=theta, zero_appeal=0, outpref=True) for _ in range(count)]


def growth(size: int, theta: float, count: int) -> None:
    def ours() -> None:
        rc.simulate_rrt(size=size, theta=theta, count=count, rng=1)

    peer = best_of(lambda: barabasi(size, theta, count), repeats=2)
    what = f"simulate_rrt, {count:,} × {size:,} nodes, θ = {theta}"
    report(f"{what}, beside igraph", peer / best_of(ours), "times", at_least=4)
    with one_thread():
        report(f"{what}, on one thread", peer / best_of(ours), "times", at_least=2)


def odd_logs(nodes: int) -> Iterator[tuple[str, rc.Cascades]]:
    chance = np.random.default_rng(1)
    sizes = chance.zipf(1.8, nodes).clip(max=nodes // 10)
    skewed = rc.simulate_rrt(size=sizes[np.cumsum(sizes) <= nodes], theta=1.2, rng=1)
    yield "trees of 1,000", rc.simulate_rrt(size=1_000, theta=1.2, count=nodes // 1_000, rng=1)
    yield "power-law sizes", skewed
    codes = np.append(chance.permutation(nodes), -1).astype(np.int32)
    yield (
        "power-law sizes, scattered ids",
        replace(skewed, user=codes[skewed.user], parent=codes[skewed.parent]),
    )
    yield "one-share posts", rc.simulate_rrt(size=2, theta=1, count=nodes // 2, rng=1)
    giant = rc.simulate_rrt(size=nodes, theta=1, rng=1)
    yield "one tree", giant
    yield "one tree, scattered ids", replace(giant, user=codes[giant.user], parent=codes[giant.parent])
    yield "one chain", replace(giant, parent=giant.user - 1)


def shapes(nodes: int) -> None:
    for name, log in odd_logs(nodes):
        report(f"trees, {nodes:,} nodes: {name}", best_of(lambda log=log: rc.trees(log)), "s", at_most=1)
        if name == "power-law sizes":
            for function in (rc.spreaders, rc.fit_sizes, rc.fit_rrt):
                seconds = best_of(lambda log=log, function=function: function(log), repeats=1)
                report(f"{function.__name__}, {nodes:,} nodes: {name}", seconds, "s")


def recovery(theta: float, size: int, count: int) -> None:
    log = rc.simulate_rrt(size=size, theta=0, count=count, rng=1)
    parents = np.array([[-1, *map(min, graph.get_edgelist())] for graph in barabasi(size, theta, count)])
    parents[:, 1:] += log.offsets[:-1, np.newaxis]
    fit = rc.fit_rrt(replace(log, parent=parents.ravel().astype(np.int32)))
    for method, found in (("likelihood", fit.theta), ("curve matching", fit.curve_theta)):
        report(f"error of θ = {theta} on igraph's trees, by {method}", abs(found - theta), at_most=0.03)


def real(path: Path) -> None:
    log = rc.read(path)
    if log.parent is None:
        return
    forest = build_forest(log)
    graphs = [
        igraph.Graph(len(parents), list(enumerate(parents.tolist()))[1:])
        for parents in np.split(forest.parent, forest.offsets[1:-1])
    ]

    def measure() -> list[tuple[float, float, float]]:
        return [
            (max(graph.distances(0)[0]), graph.average_path_length(), np.var(graph.degree()))
            for graph in graphs
        ]

    ours = rc.trees(log).select("depth", "structural_virality", "degree_variance").to_numpy()
    report(f"{path.stem}: largest gap to igraph's shapes", np.nanmax(np.abs(ours - measure())), at_most=1e-9)
    speedup = best_of(measure, repeats=1) / best_of(lambda: rc.trees(log))
    report(f"{path.stem}: trees, beside igraph", speedup, "times", at_least=2)
    report(f"{path.stem}: fit_rrt", best_of(lambda: rc.fit_rrt(log), repeats=1), "s")


def main() -> None:
    options = parser(__doc__).parse_args()
    # igraph's own generator is quicker than Python's, which it would otherwise call for every draw.
    igraph.set_random_number_generator(None)
    for size, theta in ((100, 1.2), (10_000, 0), (10_000, 1), (10_000, 1.2), (10_000, 1.6), (1_000_000, 1.2)):
        growth(size, theta, max(int(2_000_000 * options.scale) // size, 2))
    shapes(int(10_000_000 * options.scale))
    igraph.set_random_number_generator(random.Random(1))
    for theta in (0, 0.5, 1, 1.2, 1.6):
        recovery(theta, 1_000, 400)
    with muted():
        for path in sorted(options.data.glob("*.parquet")) if options.data else ():
            real(path)


if __name__ == "__main__":
    main()
