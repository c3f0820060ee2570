from dataclasses import replace

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from tests.structure.naive import log_of

SHARES = pl.DataFrame({"cascade": "p", "time": [0, 10, 20, 30, 40], "user": ["ann", "bo", "cy", "di", "ed"]})
FOLLOWS = [("bo", "ann"), ("cy", "ann"), ("cy", "bo"), ("cy", "di"), ("di", "ann"), ("ed", "stranger")]
TABLE = pl.DataFrame(FOLLOWS, schema=["follower", "followee"], orient="row")


def parents(log):
    return log.name_users(log.parent).to_list()


@given(
    st.lists(
        st.lists(
            st.tuples(st.integers(0, 6), st.sampled_from(["share", "view", "like"])), min_size=1, max_size=12
        ),
        max_size=3,
    ),
    st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))),
)
def test_each_parent_is_the_last_followed_account_that_shared_before(cascades, follows):
    cascades = [[(0, "post"), *rows] for rows in [[(1, "share")], *cascades]]
    follows = follows | {(1, 0)}
    log = log_of(
        *([(user, None, age, action) for age, (user, action) in enumerate(rows)] for rows in cascades)
    )
    expected = []
    for rows in cascades:
        for place, (user, action) in enumerate(rows):
            senders = [other for other, did in rows[:place] if did in ("post", "share") and other != user]
            expected.append(
                [-1, *(other for other in senders if (user, other) in follows and action != "like")][-1]
            )
    assert rc.infer_parents(log, sorted(follows), direction="follower-first").parent.tolist() == expected


@pytest.mark.parametrize(
    ("follows", "direction"),
    [
        (TABLE, None),
        (TABLE.select("followee", "follower"), None),
        (rc.as_network(TABLE), None),
        (FOLLOWS, "follower-first"),
        ([pair[::-1] for pair in FOLLOWS], "followee-first"),
        (nx.DiGraph(FOLLOWS), "follower-first"),
    ],
)
def test_every_form_of_the_graph_gives_the_same_parents(follows, direction):
    assert parents(rc.infer_parents(SHARES, follows, direction=direction)) == [None, "ann", "bo", "ann", None]


def test_friendships_count_both_ways():
    assert parents(rc.infer_parents(SHARES, nx.Graph(FOLLOWS))) == [None, "ann", "bo", "cy", None]


def test_named_parents_are_kept_unless_they_only_name_the_author():
    named = SHARES.with_columns(parent=pl.Series([None, None, "ann", "cy", None]))
    assert parents(rc.infer_parents(named, TABLE)) == [None, "ann", "ann", "cy", None]
    assert parents(rc.infer_parents(SHARES.with_columns(parent=pl.lit("ann")), TABLE))[1:4] == [
        "ann",
        "bo",
        "ann",
    ]


@pytest.mark.parametrize(
    ("log", "follows", "message"),
    [
        (SHARES, FOLLOWS, "do not say who follows whom"),
        (SHARES, nx.DiGraph(FOLLOWS), "do not say who follows whom"),
        (
            SHARES,
            TABLE.select("@" + pl.col("follower"), "followee").rename({"literal": "follower"}),
            "No link joins",
        ),
        (SHARES.drop("user"), TABLE, "does not say who shared"),
    ],
)
def test_what_is_ambiguous_or_unrelated_is_refused(log, follows, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.infer_parents(log, follows)


def test_inferred_trees_are_labelled_wherever_they_appear(cli, tmp_path):
    true = rc.simulate_rrt(size=60, theta=1, count=30, rng=1)
    true = replace(true, posts=true.posts.with_columns(half=pl.int_range(30) % 2))
    true.to_polars().select(follower="user", followee="parent").drop_nulls().write_csv(
        tmp_path / "follows.csv"
    )
    log = rc.infer_parents(replace(true, parent=None), tmp_path / "follows.csv")
    assert log.parent.tolist() == true.parent.tolist()
    for table in (rc.trees(log), rc.tree_nodes(log), rc.spreaders(log)):
        assert table["inferred"].all()
    rc.write(log, tmp_path / "inferred.csv")
    assert rc.trees(tmp_path / "inferred.csv")["inferred"].all()
    assert rc.to_networkx(log).graph["inferred"]
    for result in (rc.fit_rrt(log), rc.compare(log, "half")):
        assert "inferred from who follows whom" in result.verdict
        assert "inferred trees" in result.plot().legends[0].get_texts()[0].get_text()
    rc.write(replace(true, parent=None), tmp_path / "shares.csv")
    run = cli(
        "trees", tmp_path / "shares.csv", "--follows", tmp_path / "follows.csv", "-o", tmp_path / "trees.csv"
    )
    assert "1,770 of the 1,770 shares" in run.err
    assert pl.read_csv(tmp_path / "trees.csv")["depth"].equals(rc.trees(true)["depth"])
