"""How often `compare` claims a difference, how fast it is, and how far inferred trees are off.

With --data, also on the real trees, and how the flags of `triage` fare against the labels in its `labels/`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import binom

import ripplecast as rc
from benchmarks.measure import RIPPLECAST, best_of, parser, report, run
from ripplecast._core.progress import muted
from ripplecast.cascades import SHARE, Cutoffs
from ripplecast.explain import triage
from ripplecast.structure.comparison.statistics import Means
from ripplecast.structure.matching import match_sizes

Labeller = Callable[[NDArray[np.int64], np.random.Generator], NDArray[np.integer]]

_NOT_RUMOURS = ("not rumour", "non-rumor")


def by_rank(sizes: NDArray[np.int64], random: np.random.Generator, steepness: float) -> NDArray[np.bool_]:
    rank = np.searchsorted(np.sort(sizes), sizes) / len(sizes)
    return random.logistic(size=len(sizes)) < steepness * (rank - 0.5)


LABELLERS: dict[str, Labeller] = {
    "random": lambda sizes, random: random.integers(2, size=len(sizes)),
    "random, 1 in 20": lambda sizes, random: random.random(len(sizes)) < 0.05,
    "random, 5 groups": lambda sizes, random: random.integers(5, size=len(sizes)),
    "by size": lambda sizes, random: by_rank(sizes, random, 4),
    "by size, steeply": lambda sizes, random: by_rank(sizes, random, 20),
    "by size, 3 groups": lambda sizes, random: 1 * by_rank(sizes, random, 6) + by_rank(sizes, random, 6),
    "by odd or even size": lambda sizes, random: (sizes + (random.random(len(sizes)) < 0.05)) % 2,
}


def labelled(log: rc.Cascades, labels: NDArray[np.integer]) -> rc.Cascades:
    return replace(log, posts=log.posts.with_columns(label=labels))


def null_logs(data: Path | None) -> Iterator[tuple[str, Callable[[int], rc.Cascades]]]:
    """Logs by the number of the draw. Simulated ones are grown anew for each."""

    def grown(count: int, smallest: int, theta: float) -> Callable[[int], rc.Cascades]:
        def grow(draw: int) -> rc.Cascades:
            sizes = smallest * (1 + np.random.default_rng([1, draw]).pareto(1.1, count))
            return rc.simulate_rrt(size=sizes.clip(max=5_000).astype(int), theta=theta, rng=draw)

        return grow

    yield "300 trees from size 30", grown(300, 30, 1.2)
    yield "10,000 trees from size 1", grown(10_000, 1, 1.0)
    yield "1,000 near stars", grown(1_000, 30, 2.5)
    for name in ("weibo_ced", "twitter_trees", "forum_threads") if data else ():
        log = rc.read(data / f"{name}.parquet")
        yield name, lambda _, log=log: log


def false_claims(data: Path | None, draws: int) -> None:
    # A true rate of 5 % stays under this in 99 of 100 runs.
    allowed = round(100 * binom.ppf(0.99, draws, 0.05) / draws, 1)
    for name, log_of in null_logs(data):
        claims = dict.fromkeys(LABELLERS, 0)
        for draw in range(draws):
            log, random = log_of(draw), np.random.default_rng([2, draw])
            sizes = rc.trees(log)["size"].to_numpy()
            for kind, label in LABELLERS.items():
                claims[kind] += rc.compare(labelled(log, label(sizes, random)), "label").differs
        for kind, count in claims.items():
            report(f"false claims, {name}, labels {kind}", 100 * count / draws, "%", at_most=allowed)


def planted(draws: int) -> None:
    found = 0
    for draw in range(draws):
        random = np.random.default_rng([3, draw])
        logs = {
            f"{theta}": rc.simulate_rrt(
                size=random.lognormal(mean, 0.7, 200).astype(int) + 1, theta=theta, rng=random
            )
            for theta, mean in ((1.0, 4.5), (1.1, 5.0))
        }
        found += rc.compare(logs).differs
    report("θ of 1.0 against 1.1 is found, with 200 trees each", 100 * found / draws, "%", at_least=80)


def speed(cascades: int, cache: Path) -> None:
    random = np.random.default_rng(1)
    log = rc.simulate_rrt(size=random.zipf(1.9, cascades).clip(max=20_000), theta=1.2, rng=1)
    log = labelled(log, random.integers(4, size=cascades))
    what = f"compare, {cascades:,} cascades of {len(log.age):,} nodes in 4 groups"
    report(what, best_of(lambda: rc.compare(log, "label"), repeats=1), "s", at_most=10)
    cache.mkdir(parents=True, exist_ok=True)
    events, posts = cache / "compared.parquet", cache / "compared-posts.parquet"
    rc.write(replace(log, posts=log.posts.drop("label")), events)
    log.posts.write_parquet(posts)
    cost = run(*RIPPLECAST, "compare", events, "--posts", posts, "--by", "label")
    report("the same by the command, with reading", cost.seconds, "s", at_most=10)


def inference() -> None:
    """Independent cascades, whose trees are known, inferred again from their network."""
    sparse = rc.scale_free_network(20_000, rng=1)
    clustered = rc.as_network(nx.powerlaw_cluster_graph(20_000, 13, 0.9, seed=1))
    for name, network, beta, known in (
        ("few triangles", sparse, 0.011, 1.0),
        ("few triangles, large cascades", sparse, 0.016, 1.0),
        ("many triangles", clustered, 0.014, 1.0),
        ("many triangles, 80 % of links known", clustered, 0.014, 0.8),
    ):
        log = rc.simulate_svfr(network, beta=beta, alpha=0, gamma=1, retry=True, messages=20_000, rng=1)
        log = log.take(np.flatnonzero(log.sizes >= 20))
        links = network.to_polars().sample(fraction=known, seed=1)
        inferred = rc.infer_parents(replace(log, parent=None), links, direction="mutual")
        right = (inferred.parent == log.parent)[log.action == SHARE].mean()
        report(
            f"{name}: right links in {len(log):,} trees of mean size {log.sizes.mean():,.0f}",
            100 * right,
            "%",
        )
        for kind, each in (("true", log), ("inferred", inferred)):
            table = rc.trees(each)
            report(f"{name}: {kind} depth", table["depth"].mean())
            report(f"{name}: {kind} structural virality", table["structural_virality"].mean())
            report(f"{name}: {kind} θ", rc.fit_rrt(each, min_size=20).theta)


def flags(log: rc.Cascades, name: str) -> None:
    """How often rumours and other posts are flagged, at equal counts of shares."""
    peers = triage.peers_at(log, log.end)
    for hours in (1, 6):
        cutoffs = Cutoffs.grid(np.arange(len(log)), [hours * 3_600])
        cutoffs = cutoffs[log.counts.by(cutoffs) >= triage.FEWEST_SHARES]
        rumour = (~log.posts["veracity"].is_in(_NOT_RUMOURS)).to_numpy()[cutoffs.cascade].astype(np.int64)
        matching = match_sizes(log.counts.by(cutoffs), rumour, per_decade=10)
        codes = triage.flags(log, cutoffs, peers).list.eval(pl.element().struct["code"])
        for code in triage.FLAGS:
            flagged = 100.0 * codes.list.contains(code).to_numpy()[matching.rows]
            if flagged.any():
                means = Means.of(
                    flagged, 0 * flagged, rumour[matching.rows], matching.stratum, matching.weight
                )
                gap, margin, _ = (
                    each.item() for each in means.differences(np.array([1]), np.array([0]), 0.95)
                )
                what = f"{name}, {hours}h, {len(flagged):,} posts, {code}"
                report(f"{what}: rumours", means.value[1], "%")
                report(f"{what}: others", means.value[0], "%")
                report(f"{what}: gap, ± {margin:.1f}", gap, "points")


def main() -> None:
    options = parser(__doc__).parse_args()
    draws = max(round(200 * options.scale), 1)
    with muted():
        speed(int(1_000_000 * options.scale), options.cache)
        inference()
        for labels in sorted(options.data.glob("labels/*.csv")) if options.data else ():
            flags(rc.read(options.data / f"{labels.stem}.parquet", posts=labels), labels.stem)
        planted(draws)
        false_claims(options.data, draws)


if __name__ == "__main__":
    main()
