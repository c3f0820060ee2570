"""The user's knowledge: their own columns, their own regressors, and a model from elsewhere."""

import sys

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import ripplecast as rc
from tests.logs import table

LATER = "2030-01-01"


@pytest.fixture(scope="module")
def events():
    """Posts that start alike. Those on the front page then get about eight times as many."""
    rng = np.random.default_rng(0)
    return pl.concat(
        table(
            [0, *range(60, 1_260, 60), *[9_000] * int(rng.lognormal(3 + 2 * (i % 2), 0.3))],
            cascade=f"p{i:03}",
            posted=i * 3_000,
        )
        .drop("degree")
        .with_columns(Placement=pl.lit("front" if i % 2 else "inside"))
        for i in range(400)
    )


def test_a_regressor_learns_a_column_only_when_asked_and_its_range_holds(events):
    options = {"now": LATER, "models": rc.from_sklearn(Ridge()), "folds": 3, "horizon": "1d"}
    told, untold = (
        rc.evaluate(events, "1h", features=names, **options).row(0, named=True)
        for names in (["placement"], None)
    )
    assert told["model"] == "Ridge"
    assert told["median_ape"] < 0.2 < 0.4 < untold["median_ape"]
    assert told["interval_coverage"] == pytest.approx(0.8, abs=0.06)


def test_its_median_mean_and_probability_agree(events):
    options = {"at": "1h", "horizon": "1d", "model": rc.from_sklearn(Ridge()), "features": ["Placement"]}
    last = rc.forecast(events, **options).row(-2, named=True)
    assert last["forecast"] == pytest.approx(20 + np.exp(3), rel=0.1)
    assert last["expected"] == pytest.approx(20 + np.exp(3.045), rel=0.1)
    assert rc.forecast(events, passing=last["forecast"], **options)["probability"][-2] == pytest.approx(
        0.5, abs=0.06
    )


def test_exported_features_do_not_change_with_later_events(events):
    whole = rc.features(events, "1h", features=["Placement"], horizon="1d")
    early = events.filter(pl.col("time") <= pl.col("time").min().over("cascade") + pl.duration(hours=1))
    assert whole.drop("final").equals(
        rc.features(early, "1h", now=LATER, features=["Placement"]).head(len(whole))
    )
    assert whole["final"][0] == len(events.filter(cascade="p000")) - 1
    assert whole["final"][-1] is None


def test_an_unknown_column_is_named(events):
    with pytest.raises(rc.RipplecastError, match="colour"):
        rc.forecast(events, features=["colour"])


def test_the_command_line_loads_a_model_from_the_working_folder(cli, events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "ours.py").write_text("from sklearn.linear_model import Ridge\nridge = Ridge()\nnumber = 3\n")
    events.write_csv("log.csv")
    run = cli(
        "forecast",
        "log.csv",
        "--at",
        "1h",
        "--horizon",
        "1d",
        "--model",
        "ours:ridge",
        "--feature",
        "placement",
        "-o",
        "out.csv",
    )
    assert run.code == 0, run.err
    assert pl.read_csv("out.csv")["forecast"][-2] == pytest.approx(40, rel=0.1)
    assert "neither" in cli("rank", "log.csv", "--model", "ours:number").err
    assert "No module named" in cli("rank", "log.csv", "--model", "theirs:ridge").err


def test_a_model_from_another_platform_is_said_to_be_off(events, caplog):
    model = rc.train(events)
    rc.rank(events, model=model)
    assert "is off" not in caplog.text
    rng = np.random.default_rng(0)
    brief = pl.concat(
        table([0, *np.sort(rng.uniform(0, 1_200, 20))], cascade=f"q{i}", posted=i * 600) for i in range(200)
    )
    rc.rank(brief, model=model)
    assert "This model is off for this log" in caplog.text
