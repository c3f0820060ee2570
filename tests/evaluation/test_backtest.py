import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.evaluation.scores import APE_BINS
from tests.logs import ORIGIN, many, table
from tests.models.outside import growth_factor

LATER = "2030-01-01"
LOG = rc.read(many())


def scores_of(result, model):
    return result.summary().filter(model=model).row(0, named=True)


def test_scores_equal_a_count_by_hand():
    finals = {"a": 10, "b": 20, "c": 40, "d": 50, "e": 100}
    events = pl.concat(table([0, 5, *[9_000] * (final - 1)], cascade=name) for name, final in finals.items())
    mine = pl.DataFrame(
        {
            "cascade": ["a", "b", "c", "d", "e"],
            "age": 600,
            "forecast": [11.0, 200, 20, 15, None],
            "low": [5.0, 100, 10, 10, None],
            "high": [15.0, 300, 40, 20, None],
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
        ({"since": LATER}, "earlier `since`"),
        ({"level": "0.9"}, "`level` must be a number"),
        ({"forecasts": pl.DataFrame({"cascade": "p01", "age": range(201), "forecast": 1})}, "different ages"),
    ],
)
def test_nothing_to_score_is_explained(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.evaluate(LOG, models="weseer", **options)


def test_every_model_is_scored_on_the_posts_that_a_file_covers():
    mine = rc.forecast(LOG, "1h", model="weseer").select("cascade", "age", "forecast").gather_every(3)
    scores = rc.evaluate(LOG, now=LATER, models="weseer", forecasts=mine, folds=3, min_shares=1)
    assert scores["cascades"].unique().to_list() == [20]
    assert scores.filter(model="yours")["median_ape"][0] == scores.filter(model="weseer")["median_ape"][0]


def test_a_file_is_scored_at_the_horizon_that_it_names():
    mine = rc.forecast(LOG, "1h", model="prior", horizon="1d,3d")
    scores = rc.evaluate(LOG, now=LATER, models="prior", forecasts=mine, horizon="1d")
    assert scores.filter(model="yours")["msle"][0] == pytest.approx(scores.filter(model="prior")["msle"][0])
    with pytest.raises(rc.RipplecastError, match="size at 1d, 3d, not at 7d"):
        rc.evaluate(LOG, forecasts=mine)


def test_a_stand_in_is_named_and_its_range_is_not_the_models(caplog):
    result = rc.backtest(LOG, "10m", now=LATER, models=growth_factor(), min_shares=1)
    rows = result.forecasts.filter(model="GrowthFactor")
    assert rows["stand_in"].to_list() == rows["high"].is_not_null().to_list()
    assert f"GrowthFactor ({rows['stand_in'].mean():.0%})" in caplog.text
    assert scores_of(result, "GrowthFactor")["interval_coverage"] is None


def test_the_protocol_scores_a_post_of_a_tiny_log_that_it_has_not_learned_from():
    result = rc.backtest(many(2), "1h", now=LATER, models=[], protocol="deep-learning", min_shares=1)
    assert [[list(posts) for posts in fold] for fold in result.split.folds] == [[[0], [1]]]


def test_the_papers_protocol_learns_from_the_first_posts_and_scores_the_last_at_a_day():
    result = rc.backtest(LOG, "1h", now=LATER, models=[], protocol="deep-learning", min_shares=1)
    typical, finals = result.forecasts.filter(model="typical"), LOG.counts.final(np.arange(60), 86_400)
    assert typical["cascade"].to_list() == [f"p{i}" for i in range(51, 60)]
    assert typical["final"].to_list() == finals[51:].tolist()
    assert typical["forecast"].to_list() == np.maximum(typical["observed"], np.median(finals[:42])).to_list()


def test_the_linear_baseline_and_the_trees_read_the_early_curve():
    rng = np.random.default_rng(0)
    # Posts that are still busy in their second half hour triple. The rest have stopped.
    events = pl.concat(
        table(
            [0, *np.sort(rng.uniform(0, 3_600 if i % 2 else 1_800, 20)), *[9_000] * (40 * (i % 2))],
            cascade=f"p{i}",
            posted=i * 1_000,
        )
        for i in range(90)
    )
    errors = dict(rc.evaluate(events, "1h", now=LATER, models=[], folds=3)["model", "ape_75"].rows())
    assert max(errors["linear"], errors["boosted"]) < 0.15 < errors["growth"]


def daily_totals(posts=40, days=9):
    return pl.DataFrame(
        {
            "cascade": f"p{i}",
            "post_time": ORIGIN,
            "time": ORIGIN + timedelta(days=day),
            "views": (i + 20) * day,
        }
        for i in range(posts)
        for day in range(1, 4 if i == 0 else days)
    )


def test_totals_are_scored_at_ages_that_were_read_and_a_dropped_post_is_not():
    result = rc.backtest(daily_totals(), folds=2, horizon="156h")
    assert list(result.models) == ["ripple", "prior", "growth", "typical", "linear", "boosted"]
    growth = result.forecasts.filter(model="growth")
    assert growth["age"].unique().sort().to_list() == [86_400, 172_800, 259_200]
    assert "p0" not in growth["cascade"]
    assert growth.filter(cascade="p2")["final"].to_list() == [22 * 6.5] * 3


def test_totals_have_a_report_and_capped_posts_are_said_to_be_missing(tmp_path, caplog):
    views = pl.col("views") * 300
    capped = daily_totals().with_columns(
        views=pl.when(views < 100_000).then(views.cast(pl.String)).otherwise(pl.lit("10万+"))
    )
    result = rc.backtest(capped, "1d", models=[], folds=2)
    assert "12 posts reached the counter's cap" in caplog.text
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "27 finished posts with 10 or more views" in page
    assert "above the median" not in page
    with pytest.raises(rc.RipplecastError, match="its counter reached a cap"):
        rc.evaluate(capped.filter(cascade="p39"))
    assert rc.forecast(capped, passing=200_000, model="prior")["probability"].tail(1).to_list() == [None]


def test_coarse_times_show_that_a_post_had_no_shares():
    hours = {"busy": [0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 5], "late": [0, 4, 4], "never": [0]}
    events = pl.concat(table([3_600 * hour for hour in ages], cascade=name) for name, ages in hours.items())
    log = rc.read(events.drop("degree"))
    assert log.resolution == 3_600
    assert rc.forecast(log, "2h", model="prior")["observed"].to_list()[1:] == [0, 0]
    with pytest.raises(rc.RipplecastError, match="first reading is at 1h"):
        rc.forecast(log, "10m")


def test_a_log_without_dates_cannot_keep_a_model_file_out_of_sample(caplog):
    undated = daily_totals().select("cascade", "views", time=(pl.col("time") - ORIGIN).dt.total_seconds())
    rc.evaluate(undated, "1d", models=rc.train(undated), folds=2)
    assert "its scores are in sample" in caplog.text
    with pytest.raises(rc.RipplecastError, match="leave out `since`"):
        rc.evaluate(undated, since="2026-03-01")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"at": "1h"}, "first reading is at 1d"), ({"models": "weseer"}, "only their totals")],
)
def test_what_totals_cannot_show_is_refused(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.evaluate(daily_totals(), **options)
