"""Ripple and the prior on counters that are read again and again."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast.cascades import POST, READING, Cutoffs, offsets_of
from ripplecast.forecasting import forecast_table
from ripplecast.models.base import Question
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.ripple.reasons import sentences

AGES = HOUR * np.array([1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48, 72, 96, 130, 168.0])
REASONS = Question(reasons=True)


def log_of(ages, cap=None, **counters):
    """A log from each post's ages of readings and each counter's totals at them, with a post an hour."""
    age = np.concatenate([[0, *row] for row in ages]).astype(float)
    measure = next(iter(counters))
    return rc.Cascades(
        posts=pl.DataFrame({"cascade": [f"p{i}" for i in range(len(ages))]}),
        start=np.arange(len(ages)) * 3_600 * 10**6,
        offsets=offsets_of(np.array([len(row) + 1 for row in ages])),
        age=age,
        action=np.where(age > 0, READING, POST).astype(np.uint8),
        totals={
            name: np.concatenate([[0.0, *row] for row in rows]).round() for name, rows in counters.items()
        },
        caps={} if cap is None else {measure: cap},
        measure=measure,
    )


@pytest.fixture(scope="module")
def views():
    """Views that grow as the root of the age, and then double on the second day if the post is well liked."""
    rng = np.random.default_rng(0)
    liked = np.arange(300)[:, None] % 2
    views = rng.lognormal(8, 1, (300, 1)) * np.sqrt(AGES / HOUR) * (1 + liked * (AGES > DAY))
    return views, views * (0.01 + 0.04 * liked)


def error(model, log, final, posts=slice(200, 300), age=3 * HOUR):
    table = model.forecast(log, Cutoffs.grid(np.arange(len(log))[posts], [age]), Question())
    return np.median(np.abs(table["forecast"].to_numpy() / final[posts] - 1))


@pytest.fixture(scope="module")
def learned(views):
    log = log_of([AGES] * 300, views=views[0], likes=views[1])
    return rc.train(log, among=np.arange(200)), log


@pytest.fixture(params=["prior", "trained"])
def model(request, learned):
    return PRIOR if request.param == "prior" else learned[0]


def test_it_learns_from_totals_and_from_the_other_counters(learned, views):
    model, log = learned
    assert error(model, log, views[0][:, -1]) < 0.12
    row = model.forecast(log, Cutoffs.grid([201], [4 * HOUR]), REASONS).row(0, named=True)
    assert "13% of its views came in the latest quarter of its life. Pushed up by its likes" in row["reason"]
    assert model.measure == "views"


def test_the_median_splits_the_outcomes_and_the_means_add_up():
    """After three hours each post grows by a log-normal factor, whose mean is 1.38 times its median."""
    growth = np.random.default_rng(0).lognormal(0, 0.8, (1_500, 1))
    views = 1_000 * (1 + growth * np.log(np.maximum(AGES / (3 * HOUR), 1)))
    log = log_of([AGES] * len(views), views=views)
    model = rc.train(log, among=np.arange(0, 1_500, 2))
    table = model.forecast(log, Cutoffs.grid(np.arange(1, 1_500, 2), [3 * HOUR]), Question())
    final = pl.Series(views[1::2, -1])
    assert (final > table["forecast"]).mean() == pytest.approx(0.5, abs=0.08)
    assert (table["expected"] - 1_000).sum() == pytest.approx((final - 1_000).sum(), rel=0.15)


def test_reasons_are_worded_in_chinese_from_the_same_columns(learned):
    table = learned[0].forecast(learned[1], Cutoffs.grid([201], [4 * HOUR]), REASONS)
    assert "13% 的阅读来自发布以来最近四分之一的时间。推高预测：点赞（×" in sentences(table, "views", "zh")[0]


def test_a_post_that_is_dropped_from_tracking_is_not_taken_for_dead(views):
    kept = [len(AGES) if i % 3 == 0 else 6 for i in range(300)]
    cut = [[row[:length] for row, length in zip(rows, kept, strict=True)] for rows in ([AGES] * 300, *views)]
    log = log_of(cut[0], views=cut[1], likes=cut[2])
    assert error(rc.train(log, among=np.arange(200), now="1971-01-01"), log, views[0][:, -1]) < 0.3


def test_a_counter_at_its_cap_is_not_taken_to_have_stopped(views):
    log = log_of([AGES] * 300, cap=100_000, views=np.minimum(views[0], 100_000), likes=views[1])
    model, large = rc.train(log, among=np.arange(200)), np.flatnonzero(views[0][:, -1] > 150_000)
    assert error(model, log, views[0][:, -1], large[views[0][large, 2] < 100_000]) < 0.25
    capped = np.flatnonzero(views[0][:, 8] > 100_000)
    table = model.forecast(log, Cutoffs.grid(capped, [4 * DAY]), REASONS)
    assert (table["forecast"] > 150_000).all()
    assert not table["reason"].str.contains("stopped").any()


def test_growth_that_a_cap_has_hidden_is_not_still_to_come():
    rows = [[40_000, *[100_000] * (len(AGES) - 1)], np.linspace(1_000, 90_000, len(AGES))]
    log = log_of([AGES] * 2, cap=100_000, views=rows)
    ages = [AGES[1], DAY, 6 * DAY, 8 * DAY]
    table = forecast_table(PRIOR, log, Cutoffs.grid([0, 1], ages), Question())
    capped, rising = table.with_columns(rest=pl.col("forecast") - pl.col("observed")).partition_by("cascade")
    assert rising["to_come"].equals(rising["rest"])
    assert capped["to_come"][0] == capped["rest"][0]
    by_a_day = forecast_table(PRIOR, log, Cutoffs.grid([0], ages[:1]), Question(DAY))
    assert capped["to_come"][1] == pytest.approx(capped["forecast"][1] - by_a_day["forecast"][0], rel=0.01)
    assert capped["to_come"][2] < capped["rest"][2] / 20
    assert capped["to_come"][3] == 0


def test_the_range_widens_as_the_last_reading_grows_stale(model):
    log = log_of([AGES[:3]], views=[[3_000, 4_200, 5_100]])
    table = model.forecast(log, Cutoffs.grid([0], [3 * HOUR, 6 * HOUR, DAY, 8 * DAY]), Question())
    assert ((table["high"] - table["low"]).diff().drop_nulls() > 0).all()
    assert table["forecast"].to_numpy() == pytest.approx(table["forecast"][0], rel=0.05)


def test_no_pace_is_claimed_from_one_reading_or_none(model):
    table = model.forecast(log_of([[DAY]], views=[[500]]), Cutoffs.grid([0], [HOUR, DAY]), REASONS)
    assert table["recent_part"].to_list() == [None, None]
    assert table["versus_usual"][0] is None


def test_the_usual_count_at_an_early_age_comes_from_posts_that_were_read_then():
    ages = [HOUR * (1 + i % 24 + 24 * np.arange(5)) for i in range(120)]
    log = log_of(ages, views=[1_000 * np.sqrt(row / HOUR) for row in ages])
    table = rc.train(log).forecast(log, Cutoffs.grid([2], [3 * HOUR]), REASONS)
    assert table["versus_usual"][0] == pytest.approx(1, rel=0.25)


def test_one_reading_of_each_post_is_too_little_to_learn_from():
    with pytest.raises(rc.RipplecastError, match="two readings each"):
        rc.train(log_of([[DAY]] * 50, views=[[500]] * 50))


@settings(max_examples=20)
@given(
    st.dictionaries(st.integers(1, 20 * 86_400), st.integers(0, 10**10), min_size=1, max_size=8),
    st.integers(0, 6 * 86_400),
)
def test_a_later_reading_changes_nothing_and_any_readings_give_an_ordered_range(model, readings, age):
    ages, cutoff = sorted(readings), Cutoffs.grid([0], [age])
    log = log_of([ages], views=[[readings[at] for at in ages]])
    table, earlier = (model.forecast(each, cutoff, REASONS) for each in (log, log.as_of(cutoff)))
    assert_frame_equal(table, earlier)
    figures = [log.counts.by(cutoff)[0], *table.select("low", "forecast", "high").row(0)]
    assert figures == sorted(figures)
    assert np.isfinite(table["expected"][0] + figures[-1])
    assert figures[2] <= model.bound(log.counts.by(cutoff), log.counts.known_until(cutoff), Question(WEEK))[0]


def test_a_model_of_totals_and_columns_survives_its_file(learned, tmp_path):
    log = replace(learned[1], posts=learned[1].posts.with_columns(n=pl.int_range(300), kind=pl.lit("a")))
    (model := rc.train(log, among=np.arange(60), features=["n", "kind"])).save(tmp_path / "model.json")
    cutoffs, opened = Cutoffs.grid(np.arange(300), [HOUR]), rc.load_model(tmp_path / "model.json")
    assert opened.features == ("n", "kind")
    assert_frame_equal(*(each.forecast(log, cutoffs, REASONS) for each in (model, opened)), check_exact=True)
