import gzip
from collections import Counter

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ripplecast as rc
from ripplecast.diffusion.networks.network import degree_distribution
from tests.diffusion import naive

LINKS = {("1", "2"), ("1", "30"), ("2", "30"), ("30", "4")}


def links(network):
    pairs = network.to_polars().cast(pl.String).rows()
    return set(pairs) if network.directed else {tuple(sorted(pair)) for pair in pairs}


def test_the_papers_network_has_its_mean_degree():
    degrees, odds = degree_distribution(100_000)
    assert (degrees[0], degrees[-1]) == (10, 2_154)
    assert degrees @ odds == pytest.approx(26.65, abs=0.005)
    means = [rc.scale_free_network(rng=seed).mean_degree for seed in range(4)]
    assert np.mean(means) == pytest.approx(26.5, abs=0.25)


@given(st.integers(12, 400), st.integers(1, 10), st.floats(1.5, 4), st.integers(0, 1000))
def test_a_network_is_simple_and_symmetric(nodes, min_degree, exponent, seed):
    network = rc.scale_free_network(nodes, exponent=exponent, min_degree=min_degree, rng=seed)
    pairs = list(
        zip(np.repeat(range(nodes), network.degrees).tolist(), network.neighbours.tolist(), strict=True)
    )
    assert len(network) == nodes
    assert len(set(pairs)) == len(pairs)
    assert set(pairs) == {(b, a) for a, b in pairs if a != b}


def test_stubs_pair_up_as_in_the_plain_configuration_model():
    runs, rng = 1_500, np.random.default_rng(0)
    ours, plain = Counter(), Counter()
    for seed in range(runs):
        network = rc.scale_free_network(4, min_degree=3, max_degree=3, rng=seed)
        ours.update(
            (a, int(b)) for a, b in zip(np.repeat(range(4), network.degrees), network.neighbours, strict=True)
        )
        plain.update(naive.configuration_model([3] * 4, rng))
    assert len(plain) == 6
    for link in plain:
        assert ours[link] / runs == pytest.approx(plain.total() / 6 / runs, abs=0.04)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes": 10}, "`nodes` is 10"),
        ({"nodes": 1000.5}, "whole number"),
        ({"exponent": 1}, "`exponent` is 1"),
        ({"nodes": 100, "max_degree": 100}, "`max_degree` is 100"),
        ({"nodes": 2 * 10**9, "min_degree": 10_000}, "GB of memory"),
    ],
)
def test_impossible_networks_are_refused(settings, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.scale_free_network(**settings)


@pytest.mark.parametrize(
    "graph",
    [
        [(1, 2), (2, 1), (1, 30), (2, 30), (30, 4), (4, 4)],
        np.array([(1, 2), (1, 30), (2, 30), (30, 4)]),
        pl.DataFrame(sorted(LINKS), schema=["a", "b"], orient="row"),
        pd.DataFrame({"weight": 1.0, "target": [2.0, 30, 30, 4], "source": [1, 1, 2, 30]}),
        nx.MultiGraph([*LINKS, *LINKS]),
        igraph.Graph.TupleList(sorted(LINKS)),
    ],
    ids=["pairs", "array", "polars", "pandas", "networkx", "igraph"],
)
def test_every_kind_of_graph_gives_the_same_links(graph):
    network = rc.as_network(graph)
    assert (links(network), network.directed, len(network)) == (LINKS, False, 4)


def test_a_matrix_is_directed_unless_symmetric_and_stored_zeros_are_no_links():
    matrix = sparse.coo_array(([1, 5, 0], ([0, 1, 2], [1, 2, 0])), shape=(4, 4))
    assert links(rc.as_network(matrix)) == {("0", "1"), ("1", "2")}
    assert rc.as_network(matrix).degrees.tolist() == [1, 1, 0, 0]
    assert rc.as_network(matrix).feeds.tolist() == [0, 1, 1, 0]
    assert not rc.as_network(matrix + matrix.T).directed
    assert rc.as_network(matrix, directed=False).degrees.tolist() == [1, 2, 1, 0]


def test_messages_flow_from_the_followed_to_the_follower():
    network = rc.as_network(pl.DataFrame({"follower_id": ["b", "c"], "followee_id": ["a", "a"]}))
    assert (
        links(network)
        == links(rc.as_network(nx.DiGraph([("a", "b"), ("a", "c")])))
        == {("a", "b"), ("a", "c")}
    )


@pytest.mark.parametrize(
    "content",
    [
        b"1,2\n1,30\n2,30\n30,4",
        b"# Nodes: 4\n# FromNodeId\tToNodeId\n1\t2\n1\t30\n2\t30\n30\t4\n",
        b"% sym\n 1   2 0.5\n 1  30 1\n 2  30 1\n30   4 1\n",
        b"1 2 {'a': 1, 'b': 2}\n1 30 {'a': 1, 'b': 2}\n2 30 {'a': 1, 'b': 2}\n30 4 {}\n",
        b'\xef\xbb\xbfFriends;;\r\nWeight;Target;Source\r\n0,5;"2";"1"\r\n1;30;1\r\n;;\r\n1;30;2\r\n1;4.0;30\r\n',
        b"left,right\n1, 2\n1, 30\n\n2, 30\n30, 4\n",
        b"1\t2\n1\t30\n2\t30\n30\t4\n",
        "source\ttarget\n1\t2\n1\t30\n2\t30\n30\t4\n".encode("utf-16"),
        gzip.compress(b"1 2\n1 30\n2 30\n30 4\n", mtime=0),
    ],
    ids=["bare", "snap", "konect", "networkx", "spreadsheet", "other header", "tabs", "utf-16", "gzip"],
)
def test_edge_lists_as_people_save_them_give_the_same_links(tmp_path, content):
    (tmp_path / "edges.txt").write_bytes(content)
    assert links(rc.as_network(tmp_path / "edges.txt")) == LINKS


def test_a_hashtag_is_an_id_and_an_empty_first_column_shifts_nothing(tmp_path):
    (tmp_path / "tags.csv").write_text("source,target\n#tea,#cake\n# a comment\n#cake,jam\n")
    assert links(rc.as_network(tmp_path / "tags.csv")) == {("#cake", "#tea"), ("#cake", "jam")}
    (tmp_path / "edges.tsv").write_text("note\tsource\ttarget\tweight\n\t1\t2\t9\n")
    assert links(rc.as_network(tmp_path / "edges.tsv")) == {("1", "2")}


@pytest.mark.parametrize("above", ["", "# my tags\n", "#Nodes: 3\n", "#made on a Thursday\n"])
@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("last", ["jam", "#jam"])
def test_a_hashtag_is_an_id_in_the_first_line_too(tmp_path, above, separator, last):
    rows = f"#tea,#cake\n#cake,bun\n{last},bun\n".replace(",", separator)
    (tmp_path / "tags.txt").write_text(above + rows)
    expected = {("#cake", "#tea"), ("#cake", "bun"), tuple(sorted([last, "bun"]))}
    assert links(rc.as_network(tmp_path / "tags.txt")) == expected


@pytest.mark.parametrize(
    "comment", ["#Nodes 4", "#source target", "%%MatrixMarket matrix", "#one\n#two words"]
)
def test_above_numbered_nodes_a_comment_needs_no_space(tmp_path, comment):
    (tmp_path / "edges.txt").write_text(f"{comment}\n1 2\n1 30\n2 30\n30 4\n")
    assert links(rc.as_network(tmp_path / "edges.txt")) == LINKS


def test_the_order_of_an_edge_list_changes_nothing():
    edges = rc.scale_free_network(200, rng=1).to_polars()
    one, other = rc.as_network(edges), rc.as_network(edges.reverse())
    assert one.ids.equals(other.ids)
    assert np.array_equal(one.neighbours, other.neighbours)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no links"),
        ("source,target\n", "no links"),
        ("1,1\n2,2\n", "no links between different nodes"),
        ("1,2\n2,3\n3\n", "line 3 names only one node"),
        ("1,2\n2,1.23457E+17\n", "line 2 .* rounded"),
        ("#my friends\nann bo\nbo cy\n", "could be a header or a link"),
        ("who,whom\nann,bo\nbo,cy\n", "could be a header or a link"),
    ],
)
def test_a_bad_edge_list_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "edges.csv").write_text(content)
    with pytest.raises(rc.RipplecastError, match=message):
        rc.as_network(tmp_path / "edges.csv")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (7, "not a network"),
        (np.eye(3), "must be pairs"),
        (sparse.eye_array(2, 3), "square"),
        ([(1, None)], "only one"),
    ],
)
def test_what_is_no_network_is_refused(graph, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.as_network(graph)
