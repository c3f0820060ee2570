import math
import random
from collections import Counter
from dataclasses import replace
from itertools import product

import igraph
import numba
import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import ripplecast as rc
from ripplecast._core import random as chance
from tests.structure import naive
from tests.structure.naive import events_of, log_of


def grown_by_igraph(theta, size, count):
    igraph.set_random_number_generator(random.Random(1))
    graphs = [
        igraph.Graph.Barabasi(size, m=1, power=theta, zero_appeal=0, outpref=True) for _ in range(count)
    ]
    return [[-1, *(min(edge) for edge in graph.get_edgelist())] for graph in graphs]


def test_the_stream_is_xoshiro256_plus_plus():
    state = np.array([1, 2, 3, 4], dtype=np.uint64)
    assert [chance.bits(state) for _ in range(4)] == [41943041, 58720359, 3588806011781223, 3591011842654386]


@pytest.mark.parametrize("theta", [0, 1.2, 2])
def test_every_small_tree_is_grown_as_often_as_its_probability_says(theta):
    size, count = 7, 200_000
    log = rc.simulate_rrt(size=size, theta=theta, count=count, rng=1)
    grown = Counter(map(tuple, (log.parent.reshape(count, size) % size)[:, 1:].tolist()))
    trees = list(product(*map(range, range(1, size))))
    expected = [count * math.exp(naive.log_likelihood([-1, *tree], theta)) for tree in trees]
    assert stats.chisquare([grown[tree] for tree in trees], expected).pvalue > 0.001


@pytest.mark.parametrize(
    ("theta", "virality", "deviation"),
    [
        (0, [6.54, 10.99, 15.57], [1.34, 1.41, 1.41]),
        (1, [4.69, 6.98, 9.33], [2.48, 3.29, 3.90]),
        (1.2, [4.09, 5.27, 5.32], [3.37, 7.7, 31.6]),
        (1.6, [2.77, 2.29, 2.07], [6.73, 28.0, 97.2]),
    ],
)
def test_mean_shapes_equal_independently_simulated_ones(theta, virality, deviation):
    curves = rc.rrt_curves(theta, [100, 1_000, 10_000], runs=1_000, nodes_per_size=2_000_000, rng=1)
    for name, expected in (("structural_virality", virality), ("degree_deviation", deviation)):
        # The expected means are rounded, and over at least 500 trees.
        error = curves[f"{name}_sd"] * (1 / curves["trees"] + 1 / 500).sqrt()
        assert ((curves[name] - pl.Series(expected)).abs() < 3 * error + 0.005).all()


@pytest.mark.parametrize("theta", [40, 1e6, math.inf])
def test_a_huge_theta_grows_stars(theta):
    table = rc.trees(rc.simulate_rrt(size=5_000, theta=theta, count=3, rng=1))
    assert table["structural_virality"].to_list() == pytest.approx([2 - 2 / 5_000] * 3)


def test_a_seed_gives_the_same_result_on_any_number_of_threads(monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        log = rc.simulate_rrt(size=range(100, 400), theta=1.1, rng=5)
        results.append((log.parent.tolist(), rc.fit_rrt(log).to_dict(), rc.fit_sizes(log).to_dict()))
    assert results[0] == results[1]
    assert rc.simulate_rrt(size=range(100, 400), theta=1.1, rng=6).parent.tolist() != results[0][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"theta": -1}, "`theta` is -1"),
        ({"theta": math.nan}, "`theta` is nan"),
        ({"size": 0}, "`size` is 0"),
        ({"size": 2.5}, "`size` is 2.5"),
        ({"size": 10**30}, "`size` is 1000"),
        ({"count": 0}, "`count` is 0"),
        ({"rng": -1}, "`rng` is -1"),
        ({"size": 10**9, "count": 10**9}, "GB of memory"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.simulate_rrt(**{"size": 10, "theta": 1} | options)


@pytest.mark.parametrize(
    ("theta", "mode"), [(0.3, "viral"), (1, "mixed"), (1.2, "mostly broadcast"), (1.6, "broadcast")]
)
def test_theta_is_recovered_from_trees_that_igraph_grew(theta, mode):
    fit = rc.fit_rrt(log_of(*map(events_of, grown_by_igraph(theta, 500, 150))))
    assert fit.theta == pytest.approx(theta, abs=0.03)
    assert fit.curve_theta == pytest.approx(theta, abs=0.05)
    assert fit.theta_low < fit.theta < fit.theta_high < fit.theta_low + 0.06
    assert (fit.mode, fit.estimates_agree) == (mode, True)


def test_theta_maximises_the_slow_likelihood_in_which_unknown_links_add_no_term():
    trees = [
        [None if node % 7 == 5 else parent for node, parent in enumerate(parents)]
        for parents in grown_by_igraph(1.1, 60, 3)
    ]

    def best(some):
        def loss(theta):
            return -sum(naive.log_likelihood(parents, theta) for parents in some)

        return pytest.approx(optimize.minimize_scalar(loss, bounds=(0, 5)).x, abs=2e-4)

    log = log_of(*map(events_of, trees))
    assert rc.fit_rrt(log).theta == best(trees)
    assert rc.fit_rrt(log, by="cascade").table["theta"].to_list() == [best([parents]) for parents in trees]


def test_each_trees_interval_covers_the_truth_as_often_as_it_says():
    table = rc.fit_rrt(rc.simulate_rrt(size=300, theta=1, count=500, rng=2), by="cascade", level=0.9).table
    assert ((table["theta_low"] < 1) & (table["theta_high"] > 1)).mean() == pytest.approx(0.9, abs=0.04)


def test_times_that_tie_do_not_bias_theta():
    # Siblings stand side by side within each tick of a coarse clock.
    cascades = [
        [
            (0, None, 0),
            *sorted(((n, p, n // 100) for n, p, _ in events_of(tree)[1:]), key=lambda e: (e[2], -e[1])),
        ]
        for tree in grown_by_igraph(1, 300, 100)
    ]
    fit = rc.fit_rrt(log_of(*cascades))
    assert fit.theta == pytest.approx(1, abs=0.02)
    assert "times tie" in fit.verdict


def test_stars_and_chains_lie_at_the_ends_of_the_scale():
    star, chain = events_of([-1, 0] + [1] * 48), events_of(range(-1, 49))
    assert "stars" in rc.fit_rrt(log_of(star)).verdict
    assert rc.fit_rrt(log_of(chain)).theta == 0
    each = rc.fit_rrt(log_of(star, chain, chain[:3]), by="cascade").table
    assert each.select("theta", "mode").rows() == [(5, "broadcast"), (0, "viral"), (None, None)]


def test_trees_that_no_theta_grows_are_called_out():
    # A star's arms, grown on into chains.
    fit = rc.fit_rrt(log_of(*[events_of([0] * 50 + list(range(1, 151)))] * 30))
    assert not fit.estimates_agree
    assert (fit.mode, fit.verdict.split(":")[0]) == ("no fit", "No θ describes these trees")


def test_a_stream_whose_virality_rises_with_size_is_not_called_broadcast():
    fit = rc.fit_rrt(rc.simulate_stream(450, 10, rng=3))
    assert fit.verdict.startswith("No θ describes these trees: the best lies about")
    assert "broadcast" not in str(fit).lower()
    assert "virality goes from 2.9 at about 123 users to 30.3" in fit.verdict


@pytest.mark.parametrize("count", [1, 5, 25])
def test_chance_alone_is_not_taken_for_a_poor_fit(count):
    sizes = np.geomspace(100, 2_000, count).astype(int)
    assert rc.fit_rrt(rc.simulate_rrt(size=sizes, theta=1.25, rng=count)).curves_match


def test_too_few_trees_are_refused():
    with pytest.raises(rc.RipplecastError, match="Too few trees"):
        rc.fit_rrt(log_of(events_of([-1, 0, 0, 1, 3, 1])))


def test_groups_are_compared_at_equal_sizes():
    # Large trees are more broadcast in both groups, and one group simply has more of them.
    small, large = grown_by_igraph(0.5, 100, 160), grown_by_igraph(1.3, 400, 160)
    trees = small[:130] + large[:30] + small[130:] + large[30:]
    log = log_of(*map(events_of, trees), kind=["few"] * 160 + ["many"] * 160)
    comparison = rc.fit_rrt(log, by="kind")
    assert comparison.fits["many"].theta - comparison.fits["few"].theta > 0.03
    assert comparison.differences["difference"].item() == pytest.approx(0, abs=0.015)
    assert "no more than chance" in comparison.verdict
    # The figure draws what the table measured, and no other platform's value.
    figure = comparison.plot()
    few, many = (
        line.get_ydata()
        for line in figure.axes[0].lines
        if line.get_linestyle() == "-" and len(line.get_ydata())
    )
    assert few == pytest.approx(many, rel=0.04)
    assert not any("WeChat" in line.get_label() for axes in figure.axes for line in axes.lines)


def test_a_group_of_small_trees_does_not_confine_the_others_to_its_sizes():
    sizes = {"A": [10, 1_000], "B": [10, 1_000], "small": [10]}
    logs = {
        name: rc.simulate_rrt(size=size, theta=1, count=10, rng=len(name)) for name, size in sizes.items()
    }
    comparison = rc.fit_rrt(logs)
    assert comparison.table.select("largest", "equal_sizes").rows() == [
        (1000, True),
        (1000, True),
        (10, False),
    ]
    assert "small *" in str(comparison)
    assert "No two groups" in str(
        rc.fit_rrt({"small": logs["small"], "large": logs["A"].take(range(10, 20))})
    )


def test_a_comparison_of_logs_names_the_more_viral_and_leaves_out_what_it_cannot_fit(caplog):
    logs = {
        name: rc.simulate_rrt(size=200, theta=theta, count=40, rng=1)
        for name, theta in (("A", 1.3), ("B", 0.8))
    }
    comparison = rc.fit_rrt(logs | {"C": replace(logs["A"], parent=None)})
    assert comparison.verdict.startswith('"B" spreads more virally than "A"')
    assert comparison.differences["low"].item() < 0.5 < comparison.differences["high"].item()
    assert 'Left out "C"' in caplog.text
    with pytest.raises(rc.RipplecastError, match='no column "topic"'):
        rc.fit_rrt(logs["A"], by="topic")
