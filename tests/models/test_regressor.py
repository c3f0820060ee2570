"""The user's knowledge: their own columns, their own regressors, and a model from elsewhere."""

import sys

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import ripplecast as rc
from tests.logs import table
from tests.models.outside import growth_factor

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


def test_its_range_holds_at_each_age():
    """What is to come is known much better at the later age."""
    rng = np.random.default_rng(0)
    factors = [rng.lognormal(9, 2, 500), 1 + rng.lognormal(0, 1, 500), 1 + rng.lognormal(0, 0.05, 500)]
    views = np.cumprod(factors, axis=0).round()
    totals = pl.concat(
        pl.DataFrame({"cascade": range(500), "time": age, "views": counts})
        for age, counts in zip((3_600, 7_200, 86_400), views, strict=True)
    )
    scores = rc.evaluate(totals, "1h,2h", horizon="1d", models=Ridge(), folds=2).filter(model="Ridge")
    assert scores["interval_coverage"].to_list() == pytest.approx([0.8, 0.8], abs=0.1)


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


def test_a_column_that_was_not_kept_or_that_a_model_needs_is_explained(events):
    with pytest.raises(rc.RipplecastError, match='keep="Placement"'):
        rc.forecast(rc.read(events), features=["Placement"])
    model = growth_factor()
    model.features = ("colour",)
    with pytest.raises(rc.RipplecastError, match='model needs the column "colour"'):
        rc.forecast(events, model=model)


def test_a_column_may_have_any_name_and_infinite_values(events):
    posts = pl.DataFrame({"cascade": ["p000", "p001", "p002"], "final": [1.0, np.inf, 3.0]})
    log, options = rc.read(events, posts=posts), {"at": "1h", "horizon": "1d", "features": ["final"]}
    assert rc.features(log, **options)["feature:final"][2] == 3
    assert rc.forecast(log, model=Ridge, **options)["learned_from"][-1] == "320 finished posts"


def test_a_post_whose_start_was_missed_gives_no_target(events):
    headless = events.filter((pl.col("cascade") != "p005") | (pl.col("action") != "post"))
    assert rc.features(headless, "1h", horizon="1d").filter(cascade="p005")["final"].to_list() == [None]


def test_forecasts_by_a_stand_in_are_pointed_out_and_not_added_up_with_the_rest(events, caplog):
    table = rc.forecast(events, "10m", horizon="1d", model=growth_factor())
    assert f"GrowthFactor had too little to learn from for {table['expected'].count()} rows" in caplog.text
    with pytest.raises(rc.RipplecastError, match="Not all"):
        rc.total(table)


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
