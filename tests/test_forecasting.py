from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.models.registry import MODELS
from tests.logs import ORIGIN, ages, cascades, log_of, many, table

LATER = "2030-01-01"
models = st.sampled_from(MODELS)


@given(cascades(), cascades(), ages, models, st.sampled_from([140, "auto"]))
def test_later_events_never_change_a_forecast(first, second, t, model, mean_degree):
    events = pl.concat([table(*first), table(*second, cascade="b", posted=400)])
    now = ORIGIN + timedelta(seconds=t)
    whole, cut = (
        rc.forecast(rows, now=now, model=model, mean_degree=mean_degree)
        for rows in (events, events.filter(pl.col("time") <= now))
    )
    assert_frame_equal(whole, cut, check_exact=True)


@given(cascades(), models, st.integers(0, 99))
def test_the_order_of_rows_never_changes_a_forecast(cascade, model, seed):
    events = table(*cascade)
    ordered, shuffled = (
        rc.forecast(rows, "5m,10m,1h,1d", now=LATER, model=model)
        for rows in (events, events.sample(fraction=1, shuffle=True, seed=seed))
    )
    assert_frame_equal(ordered, shuffled, check_exact=True)


@given(cascades(), ages, models)
def test_a_growing_forecast_is_never_below_the_count(cascade, t, model):
    row = rc.forecast(log_of(*cascade), t, now=LATER, model=model).row(0, named=True)
    assert row["observed"] == sum(time <= t for time in cascade[0][1:])
    assert row["forecast"] is None or row["forecast"] >= row["observed"]


def test_tuning_uses_only_cascades_that_had_finished():
    events, now = many(), ORIGIN + timedelta(days=20)
    whole, cut = (
        rc.forecast(rows, "1h", now=now, model="seismic-tuned")
        for rows in (events, events.filter(pl.col("time") <= now))
    )
    assert_frame_equal(whole, cut, check_exact=True)
    assert whole["fitted_on"][0] == 0 < whole["fitted_on"][-1] <= (20 - 7) * 86_400 / 40_000 + 1


def test_tuning_just_below_the_horizon_does_not_see_what_finished_cascades_did_later():
    # The nearest fitted age is 2h. By then "late" has enough shares to teach, but not at the forecast.
    old = [table(range(0, 6_000, 100), cascade=f"old{i}", posted=i) for i in range(5)]
    late = table([0, *range(6_900, 7_200, 10)], cascade="late", posted=5)
    events = pl.concat([*old, late, table(range(0, 6_400, 100), cascade="new", posted=200)])
    now = ORIGIN + timedelta(seconds=6_700)
    whole, cut = (
        rc.forecast(rows, now=now, model="seismic-tuned", horizon="110m")
        for rows in (events, events.filter(pl.col("time") <= now))
    )
    assert whole["fitted_on"][-1] == 5
    assert_frame_equal(whole, cut, check_exact=True)


@pytest.mark.parametrize("model", MODELS)
def test_a_finished_cascade_stands_at_its_count_and_leaves_the_ranking(model):
    log = rc.read(
        pl.concat([table([0, 10, 20, 9_000], cascade="old"), table([0, 5], cascade="new", posted=8_000)])
    )
    found = rc.forecast(log, horizon="2h", model=model).row(0, named=True)
    assert [found[name] for name in ("observed", "forecast", "low", "high", "at_horizon")] == [3, 3, 3, 3, 2]
    assert rc.rank(log, horizon="2h", model=model)["cascade"].to_list() == ["new"]


def test_only_ages_that_were_reached_are_forecast():
    log = rc.read(pl.concat([table([0, 4_000], cascade="old"), table([0], cascade="new", posted=3_000)]))
    found = rc.forecast(log, "1h,10m", model="weseer")
    assert found.select("cascade", "age").rows() == [("old", 600), ("old", 3_600), ("new", 600)]


def test_views_do_not_count():
    shares = table([0, 100, 700, 900], [9_000, 10, 20, 30])
    views = table([0, 50, 800], [1, 2, 3])[1:].with_columns(action=pl.lit("view"))
    assert_frame_equal(
        rc.forecast(pl.concat([shares, views]), model="weseer"), rc.forecast(shares, model="weseer")
    )


@pytest.mark.parametrize(("sort", "column"), [("forecast", "forecast"), ("to-come", "to_come")])
def test_a_ranking_is_the_top_of_the_forecasts(sort, column):
    log = rc.read(many(spacing=300))
    now = ORIGIN + timedelta(hours=5)
    expected = rc.forecast(log, now=now, model="weseer").sort(column, descending=True).head(7)
    found = rc.rank(log, 7, now=now, sort=sort, model="weseer")
    assert found["rank"].to_list() == [1, 2, 3, 4, 5, 6, 7]
    assert_frame_equal(found.drop("rank"), expected)


def test_supercritical_cascades_rank_first():
    events = pl.concat(
        [table(range(0, 900, 3), [90_000] * 300, "big"), table(range(800, 900), [1] * 100, "wild")]
    )
    found = rc.rank(events, model="seismic")
    assert found.select("cascade", "supercritical").rows() == [("wild", True), ("big", False)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "oracle"}, "neither a model nor a model file"),
        ({"horizon": "10m"}, "from 1h to 30d"),
        ({"horizon": "soon"}, "not a duration"),
        ({"level": 80}, "between 0 and 1"),
        ({"mean_degree": -1}, "above 0"),
        ({"mean_degree": "nan"}, "above 0"),
        ({"kernel": "300"}, "not a memory kernel"),
        ({"kernel": (300, 0.23)}, "not a memory kernel"),
        ({"timeframes": "0"}, "at least one edge"),
        ({"sort": "size"}, "Choose from forecast"),
        ({"top": 0}, "1 or more"),
        ({"top": 2.5}, "whole number"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.rank(log_of([0, 10]), **options)


def test_every_function_of_a_log_takes_a_plain_table():
    events = table([0, 100, 700, 900], [9_000, 10, 20, 30])
    assert_frame_equal(rc.timeline(events, "a"), rc.timeline(rc.read(events), "a"))
    assert_frame_equal(rc.what_if(events, "a", "10m"), rc.what_if(rc.read(events), "a", "10m"))
    with pytest.raises(rc.RipplecastError, match="has no views"):
        rc.fit_svfr(events)
    with pytest.raises(rc.RipplecastError, match="100 users or more"):
        rc.reproduce(events)


@pytest.mark.parametrize("now", ["09:00", "9:00:00", "9:00 am", "01:00Z"])
def test_a_time_of_day_lies_on_the_logs_last_day_in_its_zone(now):
    # Posted on 2 March at 08:00 in Beijing, where the last share comes on 3 March at 04:00.
    log = rc.read(table([0, 20 * 3_600]), timezone="Asia/Shanghai")
    assert rc.forecast(log, now=now, model="weseer")["age"].to_list() == [25 * 3_600]


def test_several_horizons_give_each_post_a_row_for_each():
    log = rc.read(many(8, spacing=600))
    found = rc.forecast(log, "30m", horizon="1d,6h", model="prior")
    assert found["horizon"].to_list() == [21_600, 86_400] * 8
    assert_frame_equal(
        found.filter(horizon=21_600).drop("horizon"), rc.forecast(log, "30m", horizon="6h", model="prior")
    )
    now = ORIGIN + timedelta(hours=2)
    listed = rc.rank(log, 3, now=now, horizon=["6h", "1d"], model="prior")
    assert listed["rank"].to_list() == [1, 1, 2, 2, 3, 3]
    assert_frame_equal(
        listed.filter(horizon=86_400).drop("horizon"), rc.rank(log, 3, now=now, horizon="1d", model="prior")
    )


def test_a_ranking_opens_with_what_is_taking_off():
    events = pl.concat(
        [table(range(500), cascade="stopped"), table(range(0, 600, 10), cascade="rising", posted=300_000)]
    )
    assert rc.rank(events, model="prior")["cascade"].to_list() == ["rising", "stopped"]


@pytest.mark.parametrize("sort", ["to-come", "newest"])
def test_a_post_that_only_looks_young_is_ranked_last_and_says_so(sort):
    log = rc.read(pl.concat([many(8, spacing=60), table(range(300), cascade="old", posted=1_000)]))
    log = replace(log, posts=log.posts.with_columns(unknown=pl.when(cascade="old").then(pl.lit("post time"))))
    options = {"now": ORIGIN + timedelta(seconds=1_300), "model": "prior", "sort": sort}
    assert rc.rank(log, **options)["cascade", "unknown"].row(-1) == ("old", "post time")
    assert "old" not in rc.rank(log, 1, **options)["cascade"]
    assert "old" not in rc.rank(log, max_age="1h", **options)["cascade"]


@st.composite
def readings(draw):
    rows = []
    for post in range(draw(st.integers(1, 40))):
        made, count = ORIGIN + timedelta(hours=7 * post), 0
        for minutes in sorted(draw(st.sets(st.integers(5, 20_000), min_size=2, max_size=8))):
            count += draw(st.integers(1, 500))
            rows.append((f"p{post}", made, made + timedelta(minutes=minutes), count))
    return pl.DataFrame(rows, ["cascade", "post_time", "time", "views"], orient="row")


@settings(max_examples=15, phases=[Phase.generate])
@given(readings(), st.floats(0.3, 1))
def test_a_later_reading_never_changes_a_forecast(totals, part):
    now = totals["time"].sort()[int(part * (len(totals) - 1))]
    whole, cut = (
        rc.forecast(rc.read(rows, counts="total"), now=now, reasons=True)
        for rows in (totals, totals.filter(pl.col("time") <= now))
    )
    assert_frame_equal(whole, cut)
    assert (whole["forecast"] >= whole["observed"]).all()


def test_a_post_dropped_from_tracking_is_unfinished():
    totals = pl.DataFrame({"cascade": "a", "time": [600, 1_200, 1_800], "views": [100, 220, 350]})
    row = rc.forecast(rc.read(totals, counts="total", numeric_times="relative"), "8d", model="prior").row(
        0, named=True
    )
    assert (row["observed"], row["read_age"]) == (350, 1_800)
    assert row["forecast"] > 350
