"""The post page's API says what the library says, in replies that stay small."""

import math

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast.models.base import Question
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.server.app import create_app
from ripplecast.server.post.exploration import MOST_DOTS_IN_GROUP, RIVERS
from ripplecast.server.post.propagation import MOST_ARCS, line_cuts
from ripplecast.server.post.tree import MOST_MARKS
from ripplecast.server.workspace import Files, Workspace
from ripplecast.structure.trees.tables import tree_nodes

ODD_ID = "a/b?c=1&d 帖"
LATER = "2030-01-01"


def log_of(ages, cascade="p", **columns):
    """One post at age 0 and its shares."""
    start = pl.datetime(2026, 3, 1, 9, time_zone="UTC")
    table = pl.DataFrame({"cascade": cascade, "seconds": np.append(0, ages).astype(int), **columns})
    return rc.read(table.with_columns(time=start + pl.duration(seconds="seconds")).drop("seconds"))


class Api:
    def __init__(self, log, **workspace):
        self.log, self.id = log, log.ids[0]
        app = create_app(Workspace(Files("test", log), **workspace))
        self.client = TestClient(app, base_url="http://localhost")

    def ask(self, part="", **params):
        return self.client.get(f"/api/post{part}", params={"id": self.id, "age": WEEK, **params})

    def __call__(self, part="", **params):
        while (response := self.ask(part, **params)).status_code == 202:
            pass
        assert response.status_code == 200, response.text
        return response.json()


def column(rows, name):
    return [row[name] for row in rows]


def finite(values):
    return pytest.approx([value if value is not None and math.isfinite(value) else None for value in values])


def forecast_in(result, model, left_out):
    return [
        row["forecast"] for row in result["forecasts"] if (row["model"], row["left_out"]) == (model, left_out)
    ]


@pytest.fixture(scope="module")
def small():
    """The post, three shares in the first timeframe and four in the second. `b` shares twice."""
    return Api(
        log_of(
            [60, 240, 420, 700, 800, 900, 1000],
            ODD_ID,
            user=["poster", "a", "b", "c", "d", "e", "b", "f"],
            parent=[None, "poster", "a", "poster", "b", "d", "c", "stranger"],
            degree=[5000, 1000, 200, 999, 3000, None, 200, 50],
            channel=[None, "moments", "moments", "moments", "private_chat", "moments", None, "moments"],
            age=[None, 17, 18, 30, 24, 25, 18, 70],
        )
    )


@pytest.fixture(scope="module")
def large():
    rng, users = np.random.default_rng(1), np.arange(12_001)
    parent = pl.Series((users * rng.random(len(users))).astype(int)).scatter(0, None)
    ages = np.sort(rng.lognormal(8.5, 0.8, len(users) - 1)) + 1
    degree = rng.lognormal(6, 1.2, len(users)).astype(int)
    region = [f"r{k}" for k in rng.integers(20, size=len(users))]
    return Api(log_of(ages, user=users, parent=parent, degree=degree, region=region))


def test_the_frames_are_the_librarys_timeline(large):
    post, expected = large(now=LATER), rc.timeline(large.log, "p", now=LATER)
    for name in ("age", "shares", "adjusted_infectiousness", "seismic", "weseer", "speed_ape2", "hindsight"):
        assert column(post["events"]["timeline"], name) == finite(expected[name])
    assert (
        column(post["events"]["timeline"], "seismic_supercritical")
        == expected["seismic"].is_infinite().to_list()
    )
    assert post["final_size"] == post["volume"][-1]["observed"] == 12_000
    hours = [(part["age"] - part["start"]) / HOUR for part in post["volume"]]
    assert np.dot(column(post["volume"], "per_hour"), hours) == pytest.approx(12_000)


def test_nothing_after_the_moment_is_shown(small):
    post = small(now="2026-03-01 09:12")
    assert (post["id"], post["age"], post["replayed"]) == (ODD_ID, 720, True)
    assert column(post["frames"], "added") == [3, 1]
    assert post["day_size"] is post["final_size"] is None
    assert column(post["events"]["standard"]["frames"], "ape2") == [None, None]
    assert small("/tree", age=720)["tree"]["sharers"] == [3, 4]
    assert column(small("/timeframe", age=720, at=720)["propagation"]["nodes"], "caused") == [0]


def test_shares_after_the_horizon_are_counted_apart():
    api = Api(log_of([60, 2 * HOUR, 2 * DAY]), question=Question(HOUR))
    post = api(now=LATER)
    assert (post["final_size"], post["day_size"], post["latest"]) == (1, 2, 3)
    assert post["frames"][-1]["age"] == HOUR


def test_a_try_is_weseer_from_that_mean_degree(large):
    tries = large("/tries", initial="45,2e4")["tries"]
    assert column(tries, "initial") == [45, 20_000]
    for one in tries:
        expected = rc.timeline(large.log, "p", now=LATER, mean_degree=one["initial"])
        assert column(one["frames"], "forecast") == finite(expected["weseer"])
        assert column(one["frames"], "ape1") == finite(expected["weseer_ape1"])
        assert one["mean_error"] == pytest.approx(expected["weseer_ape2"][:17].mean())


@pytest.mark.parametrize("shown", ["ripple", "weseer", "prior", "seismic-tuned"])
def test_a_models_forecasts_are_the_librarys(small, shown):
    course = small("/forecasts", model=shown)
    ages = column(small(now=LATER)["frames"], "age")
    expected = rc.forecast(small.log, at=ages, now=LATER, model=shown)
    assert course["model"] == shown
    for name in ("forecast", "low", "high"):
        assert column(course["frames"], name) == finite(expected[name])


def test_arcs_lead_from_each_parent(small):
    timeframe = small("/timeframe", at=1000)
    line = timeframe["propagation"]
    assert [(node["user"], node["caused"]) for node in line["nodes"]] == [
        ("d", 1),
        ("e", 0),
        ("b", 0),
        ("f", 0),
    ]
    assert line["earlier"] == [{"first": -1, "last": -1, "shares": 0}, {"first": 0, "last": 0, "shares": 1}]
    assert {(arc["earlier"], arc["source"], arc["target"]) for arc in line["arcs"]} == {
        (True, 1, 0),
        (False, 0, 1),
    }
    assert line["unlinked"] == 2


def test_the_portrait_sets_a_timeframe_beside_the_whole(small):
    timeframe = small("/timeframe", at=1000)
    portrait = timeframe["portrait"]
    assert portrait.keys() == {"channel", "age", "degree"}
    assert portrait["channel"] == {
        "labels": ["moments", "private_chat"],
        "frame": [2, 1, 0, 1],
        "whole": [5, 1, 0, 1],
    }
    assert portrait["age"]["whole"] == [1, 3, 2, 0, 0, 1, 0, 0]
    assert portrait["degree"]["whole"] == [1, 2, 1, 1, 1, 0, 0, 1]
    assert np.reshape(timeframe["channels"], (4, 4)).argmax(axis=1).tolist() == [1, 0, 3, 0]


def test_a_big_node_has_a_thousand_friends_or_more(small):
    dots = small("/timeframe", at=0)["exploration"]["dots"]
    assert {dot["user"]: (dot["big"], dot["column"]) for dot in dots} == {
        "a": (True, 1),
        "b": (False, 4),
        "c": (False, 8),
    }


def test_a_crowded_timeframe_is_bounded_and_loses_no_share(large):
    timeframe, expected = large("/timeframe", at=5400, columns=4), rc.what_if(large.log, "p", 5400)
    dots, line = timeframe["exploration"]["dots"], timeframe["propagation"]
    assert timeframe["shares"] == len(expected) > 2_000
    assert sum(column(dots, "shares")) == sum(column(line["nodes"], "shares")) == len(expected)
    assert len(dots) <= 2 * 4 * MOST_DOTS_IN_GROUP
    assert len(line["arcs"]) <= MOST_ARCS
    assert sum(column(line["arcs"], "shares")) + line["undrawn"] + line["unlinked"] == len(expected)
    assert expected.sort("degree")["user"][-1] in [dot["user"] for dot in dots if dot["shares"] == 1]
    assert sum(timeframe["portrait"]["region"]["frame"]) == len(expected)
    for name in RIVERS:
        river, values = timeframe["exploration"]["rivers"][name], expected[name]
        assert [river["first"], river["last"]] == finite([values[0], values[-1]])
        assert river["high"] == pytest.approx(values.filter(values.is_finite()).max())


@given(st.lists(st.integers(0, 50), max_size=120), st.integers(8, 40))
def test_the_line_keeps_the_leader_apart_within_its_limit(caused, most):
    cuts = line_cuts(np.array(caused, dtype=np.int64), most).tolist()
    assert (cuts[0], cuts[-1]) == (0, len(caused))
    assert len(cuts) - 1 <= most
    assert cuts == sorted(set(cuts))
    if any(caused):
        assert {np.argmax(caused), np.argmax(caused) + 1} <= set(cuts)


def test_the_forecast_without_sharers_is_that_of_a_log_without_them(large):
    dots = large("/timeframe", at=5400)["exploration"]["dots"]
    big = ",".join(str(dot["dot"]) for dot in dots if dot["big"])
    result = large("/without", at=5400, dots=big, initial=45, model="prior")
    gone = rc.what_if(large.log, "p", 5400).filter("big")["user"]
    fewer = rc.read(large.log.to_polars().filter(~pl.col("user").is_in(gone.to_list())))
    assert result["shares"] == len(gone)
    for left_out, log in ((False, large.log), (True, fewer)):
        for model, options in (("prior", {}), ("speed", {}), ("weseer", {"mean_degree": 45})):
            expected = rc.forecast(log, at=5400, model=model, **options)["forecast"]
            assert forecast_in(result, model, left_out) == finite(expected)


def test_the_strongest_people_are_found_among_all_of_them(large):
    exploration = large("/timeframe", at=5400, columns=2)["exploration"]
    shares = rc.what_if(large.log, "p", 5400).sort(pl.col("deleted_change").abs(), descending=True)
    strongest = column(exploration["strongest"], "user")
    assert strongest == shares["user"][:11].to_list()
    assert set(strongest) - {dot["user"] for dot in exploration["dots"] if dot["shares"] == 1}


def test_a_person_is_listed_once_and_left_out_with_all_their_shares(small):
    exploration = small("/timeframe", at=1000)["exploration"]
    (person,) = [one for one in exploration["strongest"] if one["user"] == "b"]
    (dot,) = [one["dot"] for one in exploration["dots"] if one["user"] == "b"]
    expected = rc.forecast_without(small.log, ODD_ID, "b", 1200, now=LATER, model="prior")
    for selection in ({"event": person["event"]}, {"dots": dot}):
        result = small("/without", at=1000, model="prior", **selection)
        assert (result["shares"], column(result["named"], "user"), result["dots"]) == (2, ["b"], [dot])
        assert column(result["terms"], "observed") == [7, 5]
        assert forecast_in(result, "prior", True) == finite(expected["forecast"][1:])


def test_another_measure_has_its_own_counts_and_people():
    actions = ["post", "view", "share", "like", "view", "like"]
    api = Api(log_of([10, 20, 30, 400, 500], action=actions, user=list("paabcc"), parent=[None, *"ppaaa"]))
    post = api(measure="likes", now=LATER)
    assert (post["final_size"], post["other_measures"]) == (2, {"shares": 1, "views": 2})
    assert not post["events"]["linked"]
    assert column(api("/timeframe", at=0, measure="likes")["propagation"]["nodes"], "user") == ["b", "c"]
    assert api(now=LATER)["final_size"] == 1


def test_views_do_not_shift_the_shares_that_are_left_out():
    actions = ["post", "view", "share", "view", "view", "share"]
    users, parents = ["p", "a", "a", "b", "c", "c"], [None, "p", "p", "a", "a", "a"]
    api = Api(log_of([10, 20, 30, 400, 500], action=actions, user=users, parent=parents))
    timeframe = api("/timeframe", at=600)
    assert [(node["user"], node["caused"]) for node in timeframe["propagation"]["nodes"]] == [
        ("a", 1),
        ("c", 0),
    ]
    result = api("/without", at=600, dots=timeframe["exploration"]["dots"][1]["dot"], model="prior")
    expected = rc.forecast(log_of([20]), at=600, now=LATER, model="weseer")["forecast"]
    assert forecast_in(result, "weseer", True) == finite(expected)


def test_subtrees_have_wedges_of_their_own(small):
    tree = small("/tree")["tree"]
    marks = pl.DataFrame(tree["marks"])
    assert marks["source"].to_list() == [0, 0, 1, 0, 2, 4, 0]
    wedges = marks.select(
        low=pl.col("turn") - (pl.col("reach") + 1) / 14, high=pl.col("turn") + (pl.col("reach") + 1) / 14
    )
    for child, parent in list(enumerate(marks["source"]))[1:]:
        assert wedges["low"][parent] < wedges["low"][child] < wedges["high"][child] < wedges["high"][parent]
        assert marks["radius"][child] > marks["radius"][parent]
    siblings = wedges[[1, 3, 6]].sort("low")
    assert (siblings["low"][1:] > siblings["high"][:-1] - 1e-3).all()
    assert (tree["depth"][:2], tree["unknown_links"]) == ([2, 4], 1)


def test_a_large_tree_is_merged_and_keeps_its_figures(large):
    tree = large("/tree")["tree"]
    assert MOST_MARKS / 2 < len(tree["marks"]["turn"]) <= MOST_MARKS
    assert (tree["sharers"][-1], tree["depth"][-1]) == (12_000, tree_nodes(large.log)["depth"].max())
    expected = rc.spreaders(large.log, "p", top=10, posters=False)
    assert [(one["user"], one["reach"]) for one in tree["spreaders"]] == expected.select(
        "user", "reach"
    ).rows()


CHAIN = {"user": np.arange(6_001), "parent": pl.Series(np.arange(6_001) - 1).scatter(0, None)}
ODD_POSTS = {
    "no shares": lambda: log_of([]),
    "most at the moment of posting": lambda: log_of([0] * 5 + [3]),
    "nobody exposed": lambda: log_of([5, 9], degree=[0, 0, 0]),
    "no share names a parent": lambda: log_of([5, 9], user=["a", "b", "c"], parent=["z", None, None]),
    "a child before its parent": lambda: log_of([5, 900], user=["a", "b", "c"], parent=[None, "c", "a"]),
    "a deep chain": lambda: log_of(np.arange(1, 6_001), **CHAIN),
    "no dates": lambda: rc.read(pl.DataFrame({"cascade": "p", "time": [0, 30, 4_000]})),
}


@pytest.mark.parametrize("kind", ODD_POSTS)
@pytest.mark.parametrize("now", [None, LATER])
def test_every_part_answers_for_an_odd_post(kind, now):
    api = Api(ODD_POSTS[kind]())
    post = api(now=now) if now and api.log.dated else api()
    age = {"age": post["age"]}
    assert post["frames"][-1]["observed"] == len(api.log.age) - 1
    assert len(api("/forecasts", model="prior", **age)["frames"]) == len(post["frames"])
    for frame in (post["frames"][0], post["frames"][-1]):
        dots = api("/timeframe", at=frame["age"], **age)["exploration"]["dots"]
        assert sum(column(dots, "shares")) == frame["added"]
    assert api("/without", at=0, dots="0-9999", model="prior", **age)["terms"][1]["observed"] == 0
    for at in (0, 100, post["reached"]):
        assert api("/answer", model="prior", at=at, **age)["made_at"] == min(at, post["reached"])
    assert api("/usual", at=0, **age)["curve"] == []
    assert (api("/tree", **age)["tree"] is not None) == (
        kind in ("a child before its parent", "a deep chain")
    )


@pytest.mark.parametrize(
    ("part", "params", "status", "cause"),
    [
        ("", {"id": "nobody"}, 404, 'no post with the id "nobody"'),
        ("", {"now": "2020-01-01"}, 400, "had not been made"),
        ("", {"now": "soon"}, 400, "soon"),
        ("/tries", {"initial": "0"}, 422, "greater than 0"),
        ("/tries", {"initial": "nan"}, 422, "initial"),
        ("/tries", {"initial": ",".join("1" * 13)}, 422, "at most 12"),
        ("/timeframe", {"at": "inf"}, 422, "finite"),
        ("/timeframe", {"at": 0, "columns": 10**6}, 422, "columns"),
        ("/without", {"at": 0, "dots": "1-"}, 422, "dots"),
        ("/forecasts", {"model": "model.json"}, 400, "no model"),
    ],
)
def test_a_bad_request_is_told_why(small, part, params, status, cause):
    response = small.ask(part, **params)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_too_many_timeframes_are_refused(small):
    response = Api(small.log, parameters=SeismicParameters.of(timeframes="1m")).ask(now=LATER)
    assert "10,080 timeframes" in response.json()["error"]
