from collections import Counter

import networkx as nx
import numba
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.diffusion.svfr import spreading
from ripplecast.structure.sizes.fit import binned_slope
from tests.diffusion import naive

HOUSE = nx.Graph([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (2, 4), (3, 4), (4, 5)])


@given(st.lists(st.integers(1, 300), min_size=1, max_size=30), st.floats(0.001, 0.999), st.floats(0, 3))
def test_view_probabilities_are_capped_and_keep_their_mean(degrees, beta, alpha):
    chances = spreading.view_probabilities(np.bincount([0, *degrees]), beta, alpha)
    assert chances[degrees] == pytest.approx(naive.view_probabilities(degrees, beta, alpha), rel=1e-6)


def test_everyone_views_at_beta_one():
    assert spreading.view_probabilities(np.array([0, 3, 1, 7]), 1, 1.3)[1:] == pytest.approx(1)


@pytest.mark.parametrize(
    ("beta", "alpha", "gamma", "retry"),
    [
        (0.5, 0, 0.6, False),
        (0.7, 1.5, 0.8, False),
        (0.35, 0, 1, True),
        (0.4, 1, 0.7, True),
        (0.8, 2, 0.7, True),
    ],
)
def test_outcomes_have_their_exact_probabilities(beta, alpha, gamma, retry):
    runs = 40_000
    chances = naive.view_probabilities([HOUSE.degree[node] for node in range(6)], beta, alpha)
    expected = naive.outcomes(HOUSE, 0, chances, gamma, retry)
    table = rc.summarize_svfr(
        HOUSE, beta=beta, alpha=alpha, gamma=gamma, retry=retry, source=0, messages=runs, rng=1
    )
    found = Counter(table.select("size", "forwarders", "depth").rows())
    assert set(found) <= set(expected)
    for outcome, share in expected.items():
        assert abs(found[outcome] - share * runs) <= 4.5 * np.sqrt(share * runs) + 1


@pytest.mark.parametrize("retry", [False, True])
def test_a_sure_message_travels_along_shortest_paths(retry):
    graph = nx.gnm_random_graph(300, 500, seed=1)
    events = rc.simulate_svfr(graph, beta=1, gamma=1, source=5, messages=1, retry=retry, rng=1).to_polars()
    steps = {int(user): step for user, step in events.select("user", "time").rows()}
    assert steps == nx.single_source_shortest_path_length(graph, 5)
    for user, parent, degree in events[1:].select("user", "parent", "degree").cast(int).rows():
        assert graph.has_edge(user, parent)
        assert (steps[parent], degree) == (steps[user] - 1, graph.degree[user])


@pytest.mark.parametrize("retry", [False, True])
def test_each_forwarder_of_a_step_is_as_likely_to_be_the_parent(retry):
    graph = [("root", via) for via in "abc"] + [(via, "end") for via in "abc"] + [("c", "x"), ("c", "y")]
    log = rc.simulate_svfr(graph, beta=1, gamma=1, source="root", messages=6_000, retry=retry, rng=1)
    parents = Counter(log.to_polars().filter(user="end")["parent"])
    assert [parents[via] for via in "abc"] == pytest.approx([2_000] * 3, abs=150)


@pytest.mark.parametrize(
    ("beta", "alpha", "mean", "large", "slope", "tail", "virality", "deviation"),
    [
        (0.3, 0.8, 11.9, 0.0160, 2.09, 2.44, 3.48, 5.93),
        (0.4, 1.2, 11.8, 0.0124, 2.19, 2.76, 3.47, 6.03),
        (0.5, 1.6, 12.9, 0.0118, 2.22, 2.83, 3.45, 6.15),
    ],
)
def test_the_papers_settings_match_an_independent_simulation(
    beta, alpha, mean, large, slope, tail, virality, deviation
):
    table = rc.summarize_svfr(beta=beta, alpha=alpha, networks=3, messages=50_000, rng=2)
    sizes, shapes = table["size"].to_numpy(), table.filter(pl.col("size").is_between(100, 199))
    assert sizes.mean() == pytest.approx(mean, rel=0.03)
    assert (sizes >= 100).mean() == pytest.approx(large, rel=0.1)
    assert binned_slope(sizes, 10, 100) == pytest.approx(slope, abs=0.08)
    assert rc.fit_sizes(sizes, min_size=100).likelihood.value == pytest.approx(tail, abs=0.2)
    assert shapes["structural_virality"].mean() == pytest.approx(virality, abs=0.1)
    assert shapes["degree_variance"].sqrt().mean() == pytest.approx(deviation, abs=0.2)


def test_summaries_describe_the_trees_of_the_same_seed():
    settings = {"nodes": 2_000, "networks": 3, "messages": 400, "rng": 4}
    log, table = rc.simulate_svfr(**settings), rc.summarize_svfr(**settings)
    shared = ["cascade", "size", "depth", "structural_virality", "degree_variance", "forwarders"]
    assert_frame_equal(table.select(shared), rc.trees(log).select(shared))
    senders = log.counted().to_polars().group_by("cascade", maintain_order=True)
    expected = senders.agg(pl.first("user"), pl.max("degree"))
    assert table.select("cascade", "source", "max_forwarder_degree").rows() == expected.rows()
    assert (len(log), log.simulated, table["size"].min()) == (1_200, True, 1)


def test_threads_and_batches_do_not_change_the_result(monkeypatch):
    def run():
        return rc.simulate_svfr(nodes=3_000, networks=2, messages=3_000, alpha=0.3, rng=9).to_polars()

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    many = run()
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    monkeypatch.setattr(spreading, "_BATCH_NODES", 500)
    assert_frame_equal(many, run())


@pytest.mark.parametrize("retry", [False, True])
def test_nobody_views_at_beta_zero(retry):
    assert rc.simulate_svfr(HOUSE, beta=0, retry=retry, messages=5).sizes.tolist() == [1] * 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta": 1.5}, "`beta` is 1.5"),
        ({"alpha": -1}, "`alpha` is -1"),
        ({"gamma": float("nan")}, "`gamma` is nan"),
        ({"messages": 0}, "`messages` is 0"),
        ({"messages": 10**13}, "GB of memory"),
        ({"nodes": 20_000, "beta": 1, "gamma": 1, "messages": 10**7}, "GB of memory"),
        ({"network": HOUSE, "source": "ann"}, 'no node with the id "ann"'),
        ({"network": HOUSE, "networks": 2}, "Give them or a network"),
    ],
)
def test_impossible_simulations_are_refused(settings, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.simulate_svfr(**settings)


def test_the_command_writes_a_log_that_reads_back(cli, tmp_path):
    options = ("simulate", "svfr", "--nodes", 500, "--networks", 2, "--messages", 30, "--seed", 1)
    assert cli(*options, "-o", tmp_path / "log.csv").code == 0
    assert cli(*options, "--summaries", "-o", tmp_path / "rows.csv").code == 0
    log, rows = rc.read(tmp_path / "log.csv"), pl.read_csv(tmp_path / "rows.csv")
    columns = ["cascade", "size", "structural_virality"]
    assert_frame_equal(rc.trees(log).select(columns), rows.select(columns))
    assert (len(log), log.simulated) == (60, True)


def test_the_command_spreads_along_a_directed_edge_list(cli, tmp_path):
    (tmp_path / "edges.csv").write_text("ann,bo\nbo,cy\n")
    options = (
        "--network",
        tmp_path / "edges.csv",
        "--directed",
        "--source",
        "bo",
        "--beta",
        1,
        "--messages",
        1,
    )
    run = cli("simulate", "svfr", *options)
    assert (run.code, "cy" in run.out, "ann" in run.out) == (0, True, False)
