"""What holds for every forecast of the prior and of a trained model."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast.cascades import Cutoffs
from ripplecast.models.base import Question
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.ripple.reasons import WORDING
from tests import logs

EVERYTHING = Question(passing=30, reasons=True)


@pytest.fixture(params=["prior", "trained"])
def model(request, trained):
    return PRIOR if request.param == "prior" else trained


@settings(max_examples=15)
@given(logs.cascades(), st.floats(0.5, 0.99))
def test_forecasts_are_finite_ordered_and_never_fall_as_the_horizon_grows(model, cascade, level):
    log, cutoffs = logs.log_of(*cascade), Cutoffs.grid([0], [0, 1, 60, 600, 3_599])
    mean_before = log.counts.by(cutoffs)
    before = mean_before[:, None]
    for horizon in HOUR, 2 * HOUR, 8 * HOUR, 30 * HOUR, WEEK, 30 * DAY:
        table = model.forecast(log, cutoffs, Question(horizon=horizon, level=level))
        figures = table.select("low", "forecast", "high").to_numpy()
        assert np.isfinite(figures).all()
        assert (np.diff(figures) >= 0).all()
        assert (figures >= before - 1e-9).all()
        assert (table["expected"].to_numpy() >= mean_before - 1e-9).all()
        before, mean_before = figures, table["expected"].to_numpy()


def test_a_forecast_depends_on_its_own_cascade_alone(model, stream):
    cascades = np.arange(len(stream) - 300, len(stream))
    cutoffs = Cutoffs.grid(cascades, [600, 9_000])
    together = model.forecast(stream, cutoffs, EVERYTHING)
    for i in np.argsort(stream.sizes[cascades])[[0, 100, 200, -1]]:
        alone = stream.take([cascades[i]]).until(stream.start[cascades[i]] + 9_000 * 10**6)
        alone = replace(rc.read(alone.to_polars(), posts=alone.posts), measure="shares")
        table = pickle.loads(pickle.dumps(model)).forecast(alone, Cutoffs.grid([0], [9_000]), EVERYTHING)
        assert_frame_equal(table, together[int(2 * i + 1)], rel_tol=1e-9)


def test_no_cutoffs_give_the_usual_columns(model, stream):
    usual = model.forecast(stream, Cutoffs.grid([0], [600]), EVERYTHING)
    assert_frame_equal(model.forecast(stream.take([]), Cutoffs.grid([], [600]), EVERYTHING), usual.clear())


def test_a_missing_column_counts_as_a_blank_one(trained, times_only):
    events, cutoffs = len(times_only.age), Cutoffs.grid(np.arange(50), [3_600])
    nobody = np.full(events, -1, np.int32)
    blank = replace(times_only, degree=np.full(events, np.nan, np.float32), user=nobody, parent=nobody)
    assert_frame_equal(*(trained.forecast(log, cutoffs, EVERYTHING) for log in (times_only, blank)))


def test_a_higher_level_gives_a_wider_range(model, stream):
    cutoffs = Cutoffs.grid(np.arange(300), [600, 6 * HOUR])
    narrow, wide = (model.forecast(stream, cutoffs, Question(level=level)) for level in (0.5, 0.95))
    assert (wide["low"] <= narrow["low"]).all()
    assert (wide["high"] >= narrow["high"]).all()
    assert (wide["high"] - wide["low"]).sum() > 2 * (narrow["high"] - narrow["low"]).sum()


def test_the_chance_of_passing_agrees_with_the_range(model, stream):
    cutoffs = Cutoffs.grid([stream.sizes.argmax()], [HOUR])
    row, observed = (
        model.forecast(stream, cutoffs, Question()).row(0, named=True),
        stream.counts.by(cutoffs)[0],
    )
    chances = [
        model.forecast(stream, cutoffs, Question(passing=size))["probability"][0]
        for size in (observed - 1, row["low"], row["forecast"], row["high"], 1e15)
    ]
    assert chances == pytest.approx([1, 0.9, 0.5, 0.1, 0], abs=0.02)


def test_the_chance_of_passing_comes_true_as_often_as_it_says(trained, stream, halves):
    cutoffs = Cutoffs.grid(halves[1], [600, HOUR])
    cutoffs = cutoffs[stream.counts.by(cutoffs) <= 10]
    chance = trained.forecast(stream, cutoffs, Question(passing=10))["probability"].to_numpy()
    passed = stream.counts.final(cutoffs.cascade, WEEK) > 10
    for rows in chance < 0.2, chance >= 0.2:
        assert passed[rows].mean() == pytest.approx(chance[rows].mean(), abs=0.08)


def test_the_bound_holds_for_every_cascade_with_no_more_shares(model, stream):
    cutoffs = Cutoffs.grid(np.arange(len(stream)), [0, 600, DAY])
    observed, longest = stream.counts.by(cutoffs), Question(horizon=30 * DAY)
    table = model.forecast(stream, cutoffs, longest)
    assert (table["forecast"].to_numpy() <= model.bound(observed, cutoffs.age, longest)).all()
    assert (table["high"].to_numpy() <= model.bound(observed, cutoffs.age, longest, 0.9)).all()
    assert (np.diff(model.bound(np.arange(50), np.full(50, 600.0), longest)) > 0).all()


@pytest.mark.parametrize(
    ("times", "opening"),
    [
        (
            np.linspace(3_000, 3_600, 80),
            "100% of its shares came in the latest quarter of its life. Pushed up",
        ),
        (np.linspace(1, 600, 80), "Its shares have all but stopped. Held back"),
    ],
)
def test_a_reason_names_the_pace_and_its_direction(times, opening):
    table = rc.forecast(logs.log_of([0, *times]), "1h", now="2030-01-01", model="prior", reasons=True)
    assert table["reason"][0].startswith(f"{opening} by its recent pace")


def test_reasons_compare_with_the_median_post_and_list_the_strongest_factors_first(trained, stream, halves):
    cutoffs = Cutoffs.grid(halves[1], [3_840])
    table = trained.forecast(stream, cutoffs, EVERYTHING)
    usual = np.median(stream.counts.by(Cutoffs.grid(halves[0], [3_840])))
    np.testing.assert_allclose(table["versus_usual"], (stream.counts.by(cutoffs) + 1) / (usual + 1))
    row = table.sort("versus_usual").row(-1, named=True)
    strengths = [abs(np.log(factor["push"])) for factor in row["factors"]]
    assert strengths
    assert strengths == sorted(strengths, reverse=True)
    assert "× the usual post at this age" in row["reason"]
    assert all(WORDING.get(factor["code"], "its views") in row["reason"] for factor in row["factors"])
    assert table.select(pl.col("factors").list.len().max()).item() == 3
