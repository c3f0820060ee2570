import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.evaluation.scores import APE_BINS
from tests.logs import ORIGIN, many, table

LATER = "2030-01-01"
LOG = rc.read(many())


def scores_of(result, model):
    return result.summary().filter(model=model).row(0, named=True)


def test_scores_equal_a_count_by_hand():
    finals = {"a": 10, "b": 20, "c": 40, "d": 50, "e": 100}
    events = pl.concat(table([0, 5, *[9_000] * (final - 1)], cascade=name) for name, final in finals.items())
    mine = pl.DataFrame(
        {
            "cascade": ["a", "b", "c", "d"],
            "age": 600,
            "forecast": [11.0, 200, 20, 15],
            "low": [5.0, 100, 10, 10],
            "high": [15.0, 300, 40, 20],
        }
    )
    found = scores_of(rc.backtest(events, now=LATER, models=[], forecasts=mine, min_shares=1, top=3), "yours")
    assert (found["cascades"], found["median_ape"], found["ape_75"], found["ape_95"]) == (5, 0.7, 9, math.inf)
    assert [found[name] for name in APE_BINS] == [0.2, 0.2, 0.2, 0.2, 0, 0.2]
    assert found["msle"] == pytest.approx(np.mean(np.log2([1.1, 10, 0.5, 0.3]) ** 2))
    assert found["interval_coverage"] == 0.5
    assert found["breakout_coverage"] == pytest.approx(2 / 3)


def test_the_baselines_never_see_the_cascade_that_they_forecast():
    result = rc.backtest(LOG, "1h", now=LATER, models=[], folds=len(LOG), min_shares=1)
    growth, typical = (result.forecasts.filter(model=name) for name in ("growth", "typical"))
    observed, final = growth["observed"].to_numpy(), growth["final"].to_numpy()
    others = [np.arange(len(final)) != row for row in range(len(final))]
    factors = np.array([np.median((final / observed)[keep]) for keep in others])
    assert growth["forecast"].to_numpy() == pytest.approx(observed * factors)
    assert typical["forecast"].to_numpy() == pytest.approx(
        np.maximum(observed, [np.median(final[k]) for k in others])
    )


def test_a_split_by_time_scores_what_forecast_would_have_said():
    result = rc.backtest(LOG, "1h", now=LATER, min_shares=10)
    for model in ("ripple", "seismic-tuned", "weseer"):
        scored = result.forecasts.filter(model=model).join(rc.forecast(LOG, "1h", model=model), on="cascade")
        assert len(scored) > 50
        assert scored["forecast"].to_list() == scored["forecast_right"].to_list()


def test_tuning_beats_plain_seismic_and_the_paired_interval_shows_it():
    result = rc.backtest(LOG, "1h", now=LATER, models="seismic-tuned,seismic", folds=5)
    gap = result.differences().filter(model="seismic").row(0, named=True)
    assert gap["difference"] == pytest.approx(
        scores_of(result, "seismic")["median_ape"] - scores_of(result, "seismic-tuned")["median_ape"]
    )
    assert 0 < gap["low"] < gap["difference"] < gap["high"]


def test_only_finished_cascades_are_scored():
    now, since = ORIGIN + timedelta(days=7, seconds=400_000), ORIGIN + timedelta(seconds=100_000)
    result = rc.backtest(LOG, "6h", now=now, since=since, models="weseer")
    assert result.forecasts.filter(model="weseer")["cascade"].to_list() == [f"p{i:02}" for i in range(3, 11)]


def test_a_trained_model_is_scored_only_on_later_posts():
    model = rc.train(LOG, now=ORIGIN + timedelta(seconds=1_610_000))
    assert rc.backtest(LOG, "1h", now=LATER, models=model).forecasts["cascade"].min() == "p41"
    with pytest.raises(rc.RipplecastError, match="no later post"):
        rc.backtest(LOG, "1h", now=LATER, models=rc.train(LOG))


def test_the_svm_learns_a_feature_that_decides_the_size():
    events = pl.concat(
        table(
            range(0, 600 if i % 2 else 300, 10), [9_000 if i % 2 else 50] * (60 if i % 2 else 30), f"p{i}", i
        )
        for i in range(30)
    )
    found = rc.backtest(events, now=LATER, models=[], folds=3).median_accuracy([20, 500])
    assert found.select("shares", "cascades", "median", "svm").rows() == [
        (20, 30, 44, 1),
        (500, 0, None, None),
    ]


def test_the_report_is_one_file_and_keeps_names_as_text(tmp_path):
    rc.backtest(LOG, "10m,1h", now=LATER, models={"<b>$x^$": "weseer"}).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 3
    assert "&lt;b&gt;$x^$" in page
    assert "<b>$x" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"now": ORIGIN + timedelta(days=1)}, "shorter `horizon`"),
        ({"min_shares": 10_000}, "Lower `min_shares`"),
        ({"folds": 1}, "from 2 to 100"),
        ({"folds": 2.5}, "whole number"),
        ({"top": 0}, "1 or more"),
        ({"at": "8d"}, "below the horizon"),
    ],
)
def test_nothing_to_score_is_explained(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.evaluate(LOG, models="weseer", **options)
