import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ripplecast as rc
from ripplecast._core.messages import Wording, worded
from ripplecast.structure.comparison.statistics import holm
from ripplecast.structure.matching import match_sizes
from tests.structure.naive import events_of, log_of


def grown(theta, mean, count=200, seed=1):
    sizes = np.random.default_rng(seed).lognormal(mean, 0.7, count).astype(int) + 2
    return rc.simulate_rrt(size=sizes, theta=theta, rng=seed)


def labelled(log, labels):
    return replace(log, posts=log.posts.with_columns(label=pl.Series(labels)))


def by_size(sizes, random):
    return random.logistic(size=len(sizes)) < 2 * np.log(sizes / np.median(sizes))


def row(table, measure, matched, **more):
    return table.filter(measure=measure, matched=matched, **more).row(0, named=True)


@pytest.mark.parametrize("label", [lambda sizes, random: random.random(len(sizes)) < 0.3, by_size])
def test_labels_that_say_nothing_beyond_size_seldom_get_a_claim(label):
    claims = 0
    for draw in range(60):
        log = grown(1.1, 4, seed=draw)
        claims += rc.compare(
            labelled(log, label(log.sizes, np.random.default_rng([1, draw]))), "label"
        ).differs
    assert claims <= stats.binom.ppf(0.95, 60, 0.05)


def test_a_raw_difference_that_size_explains_is_called_that():
    log = grown(1, 4, count=1_000)
    result = rc.compare(labelled(log, by_size(log.sizes, np.random.default_rng(1))), "label")
    assert row(result.differences, "depth", False)["clear"]
    assert result.verdict.startswith("At equal sizes, no difference is beyond chance in depth, breadth")
    assert "so size may be the cause" in result.verdict
    gaps = [
        np.ptp(result.curves.filter(measure="depth", matched=matched, at_least=7)["share"].to_numpy())
        for matched in (False, True)
    ]
    assert gaps[0] > 0.1 > 0.05 > gaps[1]


@pytest.mark.parametrize(
    "parents", [lambda size: [-1, 0] + [1] * (size - 2), lambda size: range(-1, size - 1)]
)
def test_shapes_that_size_alone_settles_never_differ(parents):
    sizes = np.tile(np.arange(5, 150), 4)
    log = log_of(*(events_of(parents(size)) for size in sizes))
    for labels in (sizes % 2, sizes // 3 % 2, sizes > 60):
        assert not rc.compare(labelled(log, labels), "label").differs


def test_a_planted_difference_is_found_although_sizes_hide_it():
    result = rc.compare({"viral": grown(0.9, 3.7), "flat": grown(1.15, 5.2, seed=2)})
    assert row(result.differences, "depth", False)["high"] < 0 < row(result.differences, "depth", True)["low"]
    assert result.verdict.startswith('At equal sizes, "viral" spreads deeper than "flat"')
    assert "points the other way, because the sizes differ" in result.verdict
    with worded(Wording(language="zh")):
        assert result.verdict.startswith("在相同规模下，“viral”比“flat”传播得更深")


def test_a_planted_speed_is_measured_as_its_ratio():
    quick = grown(1, 4)
    result = rc.compare({"slow": replace(quick, age=3 * quick.age), "quick": quick})
    for measure in ("time_to_depth_3", "time_to_10_users"):
        assert row(result.differences, measure, True)["value"] == pytest.approx(3, rel=0.02)
    assert '"quick" grows faster than "slow": its time to 10 users is 9s, against 27s' in result.verdict


def test_raw_results_equal_the_textbook_ones():
    logs = {"a": grown(1, 4, 80), "b": grown(1.2, 4, 80, seed=2)}
    result, (a, b) = rc.compare(logs), (rc.trees(log) for log in logs.values())
    welch = stats.ttest_ind(a["depth"], b["depth"], equal_var=False)
    found = row(result.differences, "depth", False)
    assert (found["p_value"], found["low"], found["high"]) == pytest.approx(
        (welch.pvalue, *welch.confidence_interval())
    )
    found, ends = (
        row(result.table, "breadth", False, group="a"),
        stats.ttest_1samp(a["breadth"].log(), 0).confidence_interval(),
    )
    assert (found["value"], found["low"], found["high"]) == pytest.approx(
        (stats.gmean(a["breadth"]), *np.exp(ends))
    )
    found = row(result.curves, "depth", False, group="b", at_least=6)
    wilson = stats.binomtest((b["depth"] >= 6).sum(), 80).proportion_ci(method="wilson")
    assert (found["share"], found["low"], found["high"]) == pytest.approx(((b["depth"] >= 6).mean(), *wilson))


def test_exactly_matched_means_weight_each_size_by_the_harmonic_mean_of_its_counts():
    logs = {
        "a": rc.simulate_rrt(size=[10] * 30 + [50] * 10, theta=1, rng=1),
        "b": rc.simulate_rrt(size=[10] * 10 + [50] * 10 + [900] * 5, theta=1, rng=2),
    }
    means = rc.trees(logs["a"]).group_by("size").agg(pl.mean("depth")).sort("size")["depth"]
    found = row(rc.compare(logs).table, "depth", True, group="a")
    assert found["value"] == pytest.approx(np.average(means, weights=[15, 10]))


def test_holms_adjustment():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(0, 2)), max_size=200))
def test_strata_are_narrow_and_weigh_the_same_in_every_group(trees):
    size, group = np.array(trees, dtype=np.int64).reshape(-1, 2).T
    found = match_sizes(size, group, per_decade=10, exact_below=20)
    size, group = size[found.rows], group[found.rows]
    for stratum in set(found.stratum):
        own = found.stratum == stratum
        assert size[own].max() <= size[own].min() * (1.26 if size[own].min() >= 20 else 1)
        weights = [found.weight[own & (group == one)].sum() for one in found.groups]
        assert weights == pytest.approx([stats.hmean(np.bincount(group[own])[found.groups])] * len(weights))


def test_sizes_are_matched_exactly_where_the_trees_allow():
    size = np.repeat(np.arange(100, 200), 6)
    found = match_sizes(size, np.arange(len(size)) % 2, per_decade=10)
    assert found.stratum.tolist() == (size - 100).tolist()


def test_groups_without_common_sizes_and_tiny_groups_get_no_claim():
    result = rc.compare({"small": grown(0, 2), "large": grown(2, 7, count=20)})
    assert result.verdict.startswith("The groups have too few trees of the same sizes")
    assert result.table.filter("matched").is_empty()
    result = rc.compare({"a": grown(1, 4), "b": grown(1, 4, seed=2), "lone": grown(2, 4, count=1)})
    assert "lone" not in result.differences["second"]
    assert row(result.table, "depth", False, group="lone")["low"] is None
    assert "too few trees of the others' sizes: lone" in str(result)


def test_one_value_is_set_against_the_rest_and_unlabelled_posts_stay_apart():
    log = labelled(grown(1, 4), ["True", "false", "other", None] * 50)
    groups = rc.compare(log, "label", versus="true").groups
    assert groups.select("group", "trees").rows() == [("True", 50), ("the rest", 100), ("(blank)", 50)]


def test_cascades_are_compared_at_one_age_and_younger_ones_are_left_out():
    chain = events_of(range(-1, 20))
    log = log_of(chain, chain, chain[:15], chain[:3], start=[0, 0, 0, 15_000_000], label=list("abab"))
    assert rc.compare(log, "label", at="10s").groups.select("trees", "smallest", "largest").rows() == [
        (2, 11, 11),
        (1, 11, 11),
    ]


def test_cascades_whose_start_was_not_seen_are_left_out(caplog):
    log = labelled(grown(1, 4), ["a", "b"] * 100)
    log = replace(log, posts=log.posts.with_columns(unknown=pl.Series(["early count"] * 20 + [None] * 180)))
    assert rc.compare(log, "label").groups["trees"].to_list() == [90, 90]
    assert "Left out 20 cascades" in caplog.text


def test_a_log_without_parents_is_compared_in_size_and_speed(tmp_path):
    result = rc.compare(labelled(replace(grown(1, 4), parent=None), ["a", "b"] * 100), "label")
    assert set(result.table["measure"]) == {"size", "time_to_10_users"}
    assert [axes.get_xlabel() for axes in result.plot().axes] == ["Size"] * 2 + ["Time to 10 users"] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "holds their groups with `by`"),
        ({"by": "topic"}, 'no column "topic"'),
        ({"by": "label", "versus": "c"}, "Its values include: a, b"),
        ({"by": "label", "min_size": 10**6}, "0 groups have"),
        ({"by": "label", "to_users": 1}, "`to_users` is 1"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.compare(labelled(grown(1, 4), ["a", "b"] * 100), **options)


def test_the_command_writes_the_means_the_tests_and_the_figure(cli, tmp_path):
    logs = {"deep": grown(0.5, 4), "flat": grown(1.4, 4, seed=2)}
    for name, log in logs.items():
        rc.write(log, tmp_path / f"{name}.parquet")
    paths = [tmp_path / f"{name}.parquet" for name in logs]
    files = "-o", tmp_path / "means.csv", "--tests", tmp_path / "tests.csv", "--plot", tmp_path / "both.svg"
    result = json.loads(cli("compare", *paths, "--json", *files).out)
    assert result["verdict"] == rc.compare(logs).verdict
    means = pl.read_csv(tmp_path / "means.csv")
    assert means.columns == ["measure", "group", "matched", "value", "low", "high", "trees"]
    assert set(means["measure"]) <= set(rc.trees(logs["deep"]).columns)
    assert row(pl.read_csv(tmp_path / "tests.csv"), "structural_virality", True)["clear"]
    assert "deep, 200 simulated trees" in (tmp_path / "both.svg").read_text(encoding="utf-8")
    assert cli("compare", *paths, "-o", "-").out.lstrip("\ufeff").startswith("measure,group")
    assert "would be lost" in cli("compare", *paths, "-o", paths[0]).err
