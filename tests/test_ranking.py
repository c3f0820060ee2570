from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.models.base import Question
from ripplecast.models.bounds import most_to_come
from ripplecast.models.registry import resolve_model
from ripplecast.ranking import TopK, _last_place, ranked


@pytest.fixture(scope="module")
def log():
    return rc.simulate_stream(posts=300, days=3, reach=0.3, users=20_000, views=False, rng=2)


@pytest.mark.parametrize("model", ["ripple", "prior", "seismic"])
@pytest.mark.parametrize("sort", ["forecast", "to-come", "observed", "newest"])
@pytest.mark.parametrize("top", [1, 10, 1_000])
def test_the_top_is_that_of_forecasting_every_post(log, model, sort, top, monkeypatch):
    everything = rc.forecast(log, model=model)
    monkeypatch.setattr("ripplecast._core.parallel._BLOCK", 100)
    monkeypatch.setattr("ripplecast.ranking._FEW_MATCHES", 50)
    engine = TopK.at(resolve_model(model), log, log.end, Question())
    for among in (None, np.arange(len(log)) % 3 == 0, np.arange(len(log)) % 9 == 0):
        expected = ranked(everything if among is None else everything.filter(among), top, sort)
        assert engine.best(top, sort, among)["cascade"].equals(expected["cascade"])


@pytest.mark.parametrize("model", ["ripple", "prior"])
@pytest.mark.parametrize("horizon", ["3h", "30d"])
def test_the_top_of_stale_and_capped_totals_is_that_of_forecasting_every_post(model, horizon):
    totals = rc.simulate_totals(posts=400, days=1, every="2h", missed=0.3, users=20_000, rng=3)
    views = np.minimum(totals.totals["views"], 500)
    log = replace(totals, totals={"views": views}, caps={"views": 500}, measure="views")
    for sort in "forecast", "to-come":
        top, everything = (rc.rank(log, k, sort=sort, model=model, horizon=horizon) for k in (5, None))
        assert top["cascade"].equals(everything["cascade"].head(5))


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_the_grid_never_undercuts_the_models_own_bound(quantile):
    rng, model = np.random.default_rng(0), resolve_model("prior")
    count = np.r_[np.arange(40), np.exp(rng.uniform(0, 20, 5_000)).astype(np.int64)]
    age = np.r_[np.arange(40.0), np.exp(rng.uniform(0, 13, 5_000))]
    exact = model.bound(count * 1.0, age, Question(), quantile)
    assert (count + most_to_come(model, count, age, Question(), quantile) >= exact).all()


def test_a_post_long_at_its_cap_ranks_after_one_that_is_rising():
    readings = [("capped", 0, hour, min(30_000 * hour, 100_001)) for hour in range(1, 145)]
    readings += [("rising", 141, hour, 4_000 * hour) for hour in (1, 2, 3)]
    table = pl.DataFrame(readings, ["cascade", "made", "hours", "views"], orient="row").select(
        "cascade",
        "views",
        post_time=pl.datetime(2026, 3, 4) + pl.duration(hours="made"),
        time=pl.datetime(2026, 3, 4) + pl.duration(hours=pl.col("made") + pl.col("hours")),
    )
    ranking = rc.rank(table, model="prior")
    assert ranking["cascade", "at_least"].rows() == [("rising", False), ("capped", True)]
    assert ranking["forecast"][1] - 100_001 > ranking["to_come"][0]
    assert rc.rank(table, 1, model="prior")["to_come"].item() == pytest.approx(ranking["to_come"][0])


@pytest.mark.parametrize("top", [1, 3, 50])
@pytest.mark.parametrize("distinct", [2, 10**6])
def test_the_last_place_is_that_of_a_full_sort(top, distinct):
    values = np.random.default_rng(0).integers(distinct, size=20_000) * 1.0
    assert _last_place(values, top) == np.sort(values)[-top]


def test_most_posts_are_never_forecast(log):
    engine = TopK.at(resolve_model("prior"), log, log.end, Question())
    engine.best(3)
    assert engine.scored < len(log) / 2
