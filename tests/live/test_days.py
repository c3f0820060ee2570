from datetime import date

import polars as pl
import pytest

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.live import days
from tests.live.feeds import event, feed, part, shares, simulated

FIRST_DAY = date(2026, 3, 4)
MIDNIGHT = 15 * HOUR
"""In Beijing, in seconds from the feeds' start."""


@pytest.fixture(autouse=True)
def beijing(store):
    store.set("timezone", "Asia/Shanghai")


def outcome(live, day=FIRST_DAY):
    listed = live.days.get(day)
    return [
        [(row["cascade"], row["actual"], row["place"]) for row in listed[name]] for name in ("rows", "missed")
    ]


def kept(live):
    return [day for (day,) in live.store.query("SELECT day FROM days ORDER BY day")]


@pytest.mark.parametrize(("horizon", "model"), [("1d", "ripple"), ("6h", "prior")])
def test_each_list_has_the_largest_of_all_the_days_posts_as_forecast_at_its_midnight(
    open_live, horizon, model
):
    live = open_live(horizon, model, top=4)
    for batch in simulated().iter_slices(len(simulated()) // 5):
        feed(live, batch)
    assert kept(live) == ["2026-03-11", "2026-03-12", "2026-03-13", "2026-03-14"]
    log = rc.read(live.store.path)
    finals = rc.forecast(log, model="prior", horizon=horizon, at=horizon)
    for day in map(date.fromisoformat, kept(live)[:-1]):
        listed, that_day = live.days.get(day), pl.col("posted").dt.date() == day
        batch = rc.forecast(log, now=listed["time"], model=model, horizon=horizon).filter(that_day)
        size = pl.coalesce("at_horizon", "forecast") if "at_horizon" in batch else "forecast"
        assert listed["time"].endswith("T00:00:00+08:00")
        assert listed["posts"] == len(batch)
        assert [row["forecast"] for row in listed["rows"]] == pytest.approx(
            sorted(batch.select(size).to_series(), reverse=True)[:4]
        )
        truth = finals.filter(that_day).select(
            "cascade", actual="observed", place=pl.col("observed").rank("min", descending=True)
        )
        for row in listed["rows"] + listed["missed"]:
            expected = truth.row(by_predicate=pl.col("cascade") == row["cascade"], named=True)
            assert row["actual"] == expected["actual"]
            assert row["place"] == expected["place"] or (row["place"] is None and expected["place"] > 4)


def test_a_list_stays_as_made_and_its_outcome_outlasts_a_retention(open_live):
    live = open_live("1d", top=1, retention=2 * DAY)
    feed(live, shares("early", 9) + shares("sleeper", 1) + shares("next", 0, posted=MIDNIGHT + 1))
    feed(live, shares("sleeper", 20, every=HOUR) + shares("early", 11))
    assert not live.days.get(FIRST_DAY)["final"]
    feed(live, shares("much later", 60, posted=9 * DAY))
    live.tidy()
    assert "early" not in rc.read(live.store.path).ids
    feed(live, [event("early", 500, user="straggler", action="share")])
    live.tidy()
    assert outcome(live) == [[("early", 11, 2)], [("sleeper", 21, 1)]]
    assert live.days.get(FIRST_DAY)["rows"][0]["observed"] == 9


def test_final_counts_follow_history_that_is_loaded_later(open_live):
    live, rows = open_live("1d", top=1), shares("a", 61, every=1000)
    feed(live, rows[:36] + shares("later", 30, posted=3 * DAY))
    live.tidy()
    assert (live.days.get(FIRST_DAY)["final"], outcome(live)) == (True, [[("a", 35, 1)], []])
    live.store.append([part(rows[36:])])
    live = open_live("1d", top=1)
    assert outcome(live) == [[("a", 61, 1)], []]
    assert [live.days.save_outcomes(), live.days.save_outcomes()] == [True, False]


def test_a_day_whose_posts_arrive_after_they_have_finished_gets_its_list(open_live):
    live = open_live("1d")
    feed(live, shares("old", 30) + shares("new", 30, posted=5 * DAY))
    feed(live, shares("late", 5, posted=DAY))
    assert outcome(live, date(2026, 3, 5)) == [[("late", 5, 1)], []]


def test_an_ended_day_stays_in_the_menu_while_its_events_still_arrive(open_live, monkeypatch):
    live = open_live()
    monkeypatch.setattr(days, "IDLE_SECONDS", 60)
    feed(live, [event("a", 0), event("b", MIDNIGHT + 5)])
    feed(live, [event("a", 60)])
    assert (kept(live), live.days.names()) == ([], ["2026-03-05", "2026-03-04"])
    assert outcome(live) == [[("a", 1, 1)], []]
    monkeypatch.setattr(days, "IDLE_SECONDS", 0)
    live.close_days()
    assert kept(live) == ["2026-03-04"]


def test_a_list_is_not_scored_in_another_measure(open_live):
    rows = [*shares("a", 3), event("a", 5, action="like"), *shares("b", 30, posted=3 * DAY)]
    feed(open_live("1d"), rows)
    live = open_live("1d", measure="likes")
    assert not live.days.save_outcomes()
    assert (live.days.get(FIRST_DAY)["measure"], outcome(live)) == ("shares", [[("a", None, None)], []])


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    first, end = days.span_of(date(2026, 3, 29), "Europe/Berlin")
    assert end - first == 23 * HOUR * MICROSECONDS
