"""The evaluation's API, where it differs from a backtest in the library."""

from dataclasses import replace

import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast.models.base import Question
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.server.app import create_app
from ripplecast.server.workspace import Files, Workspace

HOUR = 3_600
START = 1_772_586_000


def evaluated(workspace, **params):
    client = TestClient(create_app(workspace), base_url="http://localhost")
    while (answer := client.get("/api/evaluation", params=params)).status_code == 202:
        pass
    return answer.json()


@pytest.fixture(scope="module")
def log():
    """Four posts, half an hour apart, and a later one that is still growing."""
    rows = [(f"p{k}", START + 1_800 * k + 20 * n) for k in (0, 1, 2, 3, 9) for n in range(15 + k)]
    events = pl.DataFrame(rows, schema=["cascade", "time"], orient="row")
    return rc.read(events, posts=pl.DataFrame({"cascade": [f"p{k}" for k in range(4)], "boost": 3}))


def test_advice_names_only_the_controls_of_the_page(log):
    workspace = Workspace(Files("test", log), "prior")
    assert evaluated(workspace, horizon=24 * HOUR)["missing"].endswith(". Choose a shorter “Horizon”.")
    assert "Choose folds under “Split” to" in " ".join(evaluated(workspace, horizon=HOUR)["notes"])
    hourly = pl.DataFrame({"cascade": list("aabb"), "time": [HOUR, 2 * HOUR] * 2, "views": [20, 30, 20, 40]})
    missing = evaluated(Workspace(Files("test", rc.read(hourly)), "prior"), horizon=HOUR)["missing"]
    assert missing.endswith(". Choose a longer “Horizon”.")


def test_a_model_file_that_has_seen_every_finished_post_leaves_the_others_to_be_scored(log):
    trained = replace(PRIOR, until=(START + 2 * HOUR) * 10**6)
    found = evaluated(Workspace(Files("test", log), trained), horizon=HOUR)
    assert {"ripple", "growth"} <= {score["model"] for score in found["scores"]}
    assert trained.name not in {score["model"] for score in found["scores"]}
    assert found["notes"][0].startswith("The model file is not scored")


def test_the_models_get_the_features_that_are_served(log):
    class Boosted(rc.Model):
        name = "own"

        def forecast(self, log, cutoffs, question):
            boost = log.posts[question.features[0]].cast(pl.Float64).to_numpy()
            return {"forecast": log.counts.by(cutoffs) * boost[cutoffs.cascade]}

    found = evaluated(Workspace(Files("test", log), Boosted(), Question(HOUR, features=("boost",))))
    assert {score["median_ape"] for score in found["scores"] if score["model"] == "own"} == {2}
