from dataclasses import replace

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.cascades import Cutoffs
from ripplecast.structure.curves import shape_curves
from ripplecast.structure.trees.depths import depths_at
from ripplecast.structure.trees.forest import LINKS, build_forest, link_repairs
from ripplecast.structure.trees.tables import measure_trees
from tests.structure import naive
from tests.structure.naive import log_of

DAY = 86_400
SHARES = [(0, None, 0), (1, 0, 60), (2, 0, 240), (3, 1, 420), (4, 3, 900), (5, 1, 3000)]
# As WeChat logs it: the view names the parent, and the share that follows does not.
VIEWED = [
    (0, None, 0),
    *sorted(
        [
            *((user, parent, age - 20, "view") for user, parent, age in SHARES[1:]),
            *((user, None, age, "share") for user, _, age in SHARES[1:]),
            *[(6, 0, 300, "view"), (7, 3, 1000, "view"), (6, 1, 1200, "view")],
        ],
        key=lambda event: event[2],
    ),
]


@st.composite
def messy_cascades(draw):
    # Codes far apart go through the hash table, and codes close together around it.
    step = draw(st.sampled_from([1, 2**27]))
    users = st.none() | st.integers(0, 12).map(lambda code: code * step)
    rows = st.tuples(users, users, st.integers(0, 6), st.sampled_from(["share", "view"]))
    return [(draw(users), draw(users), 0), *sorted(draw(st.lists(rows, max_size=30)), key=lambda row: row[2])]


@settings(max_examples=150)
@given(st.lists(messy_cascades(), min_size=1, max_size=3))
@example([[(0, None, 0), (9, 2, 1), (1, 3, 2), (2, 1, 3), (3, 2, 4), (4, 5, 5), (5, 4, 5)]])
def test_messy_cascades_give_the_trees_and_shapes_of_the_slow_twin(cascades):
    log = log_of(*cascades)
    forest, table = build_forest(log), rc.trees(log)
    for i, events in enumerate(cascades):
        parents, links = naive.tree(events)
        nodes = slice(*forest.offsets[i : i + 2])
        assert forest.parent[nodes].tolist() == parents
        assert [LINKS[link] for link in forest.link[nodes]] == links
        expected, row = naive.shape(parents), table.row(i, named=True)
        if len(links) > 2 and set(links[1:]) == {"no parent named"}:
            expected = dict.fromkeys(expected) | {"size": len(parents)}
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@given(st.lists(messy_cascades(), min_size=1, max_size=3))
def test_the_depth_at_a_cut_off_is_that_of_the_log_until_then(cascades):
    log = log_of(*cascades)
    cutoffs = Cutoffs.grid(range(len(log)), [0, 2, 4, 6])
    expected = measure_trees(build_forest(log.as_of(cutoffs), views=False), has_views=False)["depth"]
    assert depths_at(log, cutoffs).to_list() == expected.to_list()


def test_a_view_tree_holds_the_viewers_and_a_share_tree_does_not():
    columns = (
        "size",
        "depth",
        "structural_virality",
        "degree_variance",
        "forward_probability",
        "unknown_links",
    )
    log = log_of(VIEWED)
    assert rc.trees(log).select(columns).row(0) == pytest.approx((8, 3, 2.3214, 0.9375, 5 / 7, 0), abs=1e-4)
    for table in (rc.trees(log, views=False), rc.trees(log_of(SHARES))):
        assert table.select(columns).row(0) == pytest.approx((6, 3, 2.0667, 0.5556, None, 0), abs=1e-4)


def test_each_kind_of_repair_is_counted():
    events = [(0, None, 0), (1, 99, 1), (2, None, 2), (3, 3, 3), (4, 5, 4), (5, 4, 5), (6, 7, 6), (7, 0, 7)]
    log = log_of([*events, (8, 9, 8), (9, 0, 8), (1, 0, 9)])
    assert link_repairs(log) == {"unknown parent": 2, "loop": 1, "cycle": 1, "child before parent": 1}
    assert rc.trees(log)["unknown_links"].item() == pytest.approx(4 / 9)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_chain_of_a_million_nodes_is_measured(backwards):
    size = 1_000_000
    log = rc.simulate_rrt(size=size, theta=50, rng=1)
    parent = np.r_[-1, 2:size, 0] if backwards else np.arange(-1, size - 1)
    row = rc.trees(replace(log, parent=parent.astype(np.int32))).row(0, named=True)
    assert (row["depth"], row["breadth"], row["unknown_links"]) == (size - 1, 1, 0)
    assert row["structural_virality"] == pytest.approx((size + 1) / 3)


def test_a_log_without_parents_has_sizes_but_no_shapes(caplog):
    log = replace(log_of(SHARES), user=None, parent=None)
    assert rc.trees(log).select("size", "depth", "structural_virality").row(0) == (6, None, None)
    assert "no shapes" in caplog.text
    assert link_repairs(log) == {}
    with pytest.raises(rc.RipplecastError, match="no shapes"):
        rc.spreaders(log)


def test_finished_keeps_cascades_that_start_in_the_log_and_end_with_a_silent_day():
    short, headless = [(0, None, 0), (1, 0, 60)], [(None, None, 0), (1, 0, 0)]
    cascades = {
        "first": (short, 0, False),
        "may be older than the log": (headless, 0.5, True),
        "has no post row, but a silent day before it": (headless, 2, True),
        "wakes again": ([*short, (2, 0, 4 * DAY)], 1, False),
        "just silent for a day": (short, 4 - 60 / DAY, False),
        "recent": (short, 4.5, False),
    }
    events, days, added = zip(*cascades.values(), strict=True)
    log = log_of(*events, start=[round(day * DAY * 1e6) for day in days], post_added=added)
    assert rc.trees(log, finished=True)["cascade"].to_list() == ["c0", "c2", "c4"]
    with pytest.raises(rc.RipplecastError, match="count from each post"):
        rc.trees(log_of(short), finished=True)


def test_spreaders_are_ranked_by_the_users_who_had_the_post_from_them():
    log = log_of(SHARES, [(3, None, 0), (1, 3, 1), (8, 1, 2), (9, 77, 3)])
    assert rc.spreaders(log).rows() == [
        ("1", 4, 3, 2, 0, 2, 1.5, 1),
        ("0", 5, 2, 1, 1, 1, 2, 0),
        ("3", 4, 2, 2, 1, 2, 1, 1),
    ]
    assert rc.spreaders(log, posters=False)["user"].to_list() == ["1", "3"]
    assert rc.spreaders(log, "c0").rows() == [("0", 5, 2, 0, 0), ("1", 3, 2, 1, 60), ("3", 1, 1, 2, 420)]


def test_a_chain_is_not_credited_with_the_audience_of_the_hub_at_its_end():
    log = log_of(naive.events_of([-1, 0, 1, 2, 0] + [3] * 100 + [4] * 20))
    assert rc.spreaders(log, top=2).select("user", "direct").rows() == [("3", 100), ("4", 20)]
    assert rc.spreaders(log, top=3, sort="reach")["user"].to_list() == ["0", "1", "2"]


def test_a_steady_spreader_is_told_from_one_with_a_single_hit():
    log = log_of(*(naive.events_of([-1, 0, 0] + [1] * 10 + [2] * 200 * (post == 0)) for post in range(9)))
    columns = "user", "direct", "shared", "median", "without_best"
    assert rc.spreaders(log, posters=False).select(columns).rows() == [
        ("2", 200, 9, 0, 0),
        ("1", 90, 9, 10, 80),
    ]
    assert rc.spreaders(log, top=1, sort="steady")["user"].item() == "1"


def test_speed_is_the_age_at_which_a_depth_or_a_size_is_first_reached():
    log = log_of(SHARES, SHARES[:3], SHARES, unknown=[None, None, "post time"])
    table = rc.trees(log, to_depth=2, to_users=3)
    assert table.select("time_to_depth_2", "time_to_3_users").rows() == [
        (420, 240),
        (None, 240),
        (None, None),
    ]


def test_the_posts_own_columns_are_kept():
    table = rc.trees(log_of(SHARES, topic=["tea"], size=["XL"]))
    assert table.select("topic", "post_size", "size").row(0) == ("tea", "XL", 6)


def test_likes_comments_and_readings_are_no_nodes():
    others = [
        (7, 1, 100, "like"),
        (4, 2, 300, "comment"),
        (None, None, 500, "reading"),
        (8, 4, 600, "comment"),
    ]
    log = log_of(sorted(SHARES + others, key=lambda event: event[2]))
    assert rc.trees(log).equals(rc.trees(log_of(SHARES)))
    assert log.age[rc.tree_nodes(log)["event"].to_numpy()].tolist() == [age for *_, age in SHARES]
    assert rc.tree_nodes(log, measure="comments")["user"].to_list() == ["0", "4", "8"]


@pytest.mark.parametrize("function", [rc.trees, rc.spreaders, rc.fit_sizes, rc.fit_rrt, rc.fit_svfr])
def test_a_log_of_totals_has_no_trees(function):
    log = replace(
        log_of([(None, None, 0), (None, None, 60, "reading")]), totals={"shares": np.array([0.0, 9])}
    )
    with pytest.raises(rc.RipplecastError, match="Trees need a row for each single share"):
        function(log)


def test_messages_are_nodes_in_a_thread_where_two_users_answer_each_other(caplog):
    thread = log_of([(0, None, 0), (1, 0, 1), (0, 1, 2), (1, 0, 3), (2, 3, 4), (3, 1, 4), (4, 9, 5)])
    assert rc.trees(thread).select("size", "depth").row(0) == (5, 3)
    assert rc.tree_nodes(thread, messages=True).select("user", "parent", "depth").rows() == [
        ("0", None, 0),
        ("1", "0", 1),
        ("0 #2", "1", 2),
        ("1 #2", "0 #2", 3),
        ("2", "3", 5),
        ("3", "1 #2", 4),
        ("4", "0", 1),
    ]
    assert "2 replies name a user with several earlier messages" in caplog.text


def test_parents_that_only_name_the_author_give_no_shapes_and_no_verdict(caplog):
    true = rc.simulate_rrt(size=50, theta=0.5, count=20, rng=1)
    log = replace(true, parent=np.where(true.parent < 0, -1, true.user // 50 * 50).astype(np.int32))
    assert rc.trees(log).select("size", "depth", "structural_virality").unique().rows() == [(50, None, None)]
    assert "name the original's author" in caplog.text
    for options in ({}, {"by": "cascade"}):
        with pytest.raises(rc.RipplecastError, match="name the original's author"):
            rc.fit_rrt(log, **options)
    assert rc.trees(log.take([0]))["structural_virality"].item() == pytest.approx(2 - 2 / 50)


def test_a_node_points_to_its_event_in_the_whole_log():
    log = log_of(SHARES, VIEWED)
    nodes = rc.tree_nodes(log, "c1")
    assert nodes["user"].to_list() == [str(user) for user in log.user[nodes["event"].to_numpy()]]
    assert nodes.filter(user="7").select("parent", "depth", "forwarded").row(0) == ("3", 3, False)


def test_exports_hold_the_same_trees_and_keep_odd_ids_as_text(tmp_path):
    names = ["a<b>&c", "]]>", "微博", 'q"', "007", "bell\x07", "6", "7"]
    log = replace(log_of(SHARES, VIEWED), user_ids=pl.Series(names))
    graph = rc.to_networkx(log, "c0")
    assert set(graph.edges) == {(names[parent], names[user]) for user, parent, _ in SHARES[1:]}
    assert nx.number_weakly_connected_components(rc.to_networkx(log)) == 2

    path = tmp_path / "trees.graphml"
    rc.write_graphml(log, path)
    read = nx.read_graphml(path)
    assert [read.nodes[f"n{i}"]["user"] for i in range(6)] == [*names[:5], "bell\N{REPLACEMENT CHARACTER}"]
    parts = igraph.Graph.Read_GraphML(str(path)).as_undirected().decompose()
    assert [part.average_path_length() for part in parts] == pytest.approx([2.0667, 2.3214], abs=1e-4)


def test_shape_curves_bin_trees_from_each_power_of_ten():
    table = pl.DataFrame(
        {
            "size": [99, 100, 158, 159, 1000, 1000],
            "structural_virality": [9.0, 2, 4, 5, 6, None],
            "degree_variance": [9.0, 1, 9, 16, 25, None],
        }
    )
    columns = "low", "high", "trees", "structural_virality", "structural_virality_sd", "degree_deviation"
    assert shape_curves(table).select(columns).rows() == [
        (100, 158, 2, 3, 1, 2),
        (159, 251, 1, 5, 0, 4),
        (1000, 1584, 1, 6, 0, 5),
    ]
    assert shape_curves(table, min_size=5000).is_empty()


@pytest.mark.parametrize(("parents", "told"), [("xyza", True), ("xyaa", False), ([None] * 4, False)])
def test_the_user_is_told_when_most_links_are_unknown(caplog, parents, told):
    table = pl.DataFrame(
        {"cascade": "p", "time": range(5), "user": list("abcde"), "parent": [None, *parents]}
    )
    rc.trees(table)
    assert ("75% of the links" in caplog.text) == told
    assert ("like stars" in repr(rc.inspect(table))) == told
