from datetime import date

import polars as pl
import pytest

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.live import days
from tests.live.feeds import event, feed, shares, simulated

MIDNIGHT = 15 * HOUR
"""In Beijing, in seconds from the feeds' start."""


@pytest.fixture(autouse=True)
def beijing(store):
    store.set("timezone", "Asia/Shanghai")


def test_each_list_is_the_batch_ranking_of_the_days_posts_at_its_midnight(open_live):
    live = open_live("1d", top=4)
    for batch in simulated().iter_slices(len(simulated()) // 9):
        feed(live, batch)
        live.refresh()
    kept = [day for (day,) in live.store.query("SELECT day FROM days ORDER BY day")]
    assert kept == ["2026-03-11", "2026-03-12", "2026-03-13", "2026-03-14"]
    log = rc.read(live.store.path)
    finals = rc.forecast(log, model="prior", horizon="1d", at="1d")
    for day in kept[:-1]:
        made, _ = live.days.kept(day)
        that_day = pl.col("posted").dt.date() == date.fromisoformat(day)
        batch = rc.rank(log, None, now=made["time"], model="prior", horizon="1d").filter(that_day).head(4)
        assert made["time"].endswith("T00:00:00+08:00")
        assert [(row["cascade"], row["forecast"]) for row in made["rows"]] == batch[
            "cascade", "forecast"
        ].rows()
        truth = finals.filter(that_day).select(
            "cascade", actual="observed", place=pl.col("observed").rank("min", descending=True)
        )
        outcome = days.outcome_of(live.tracker, made)
        for row in outcome["rows"] + outcome["missed"]:
            expected = truth.row(by_predicate=pl.col("cascade") == row["cascade"], named=True)
            assert row["actual"] == expected["actual"]
            assert row["place"] == expected["place"] or (row["place"] is None and expected["place"] > 4)


def test_a_list_stays_as_made_and_its_outcome_outlasts_a_retention(open_live):
    live = open_live("1d", top=1, retention=2 * DAY)
    feed(live, shares("early", 9) + shares("sleeper", 1) + shares("next", 0, posted=MIDNIGHT + 1))
    made, _ = live.days.kept("2026-03-04")
    feed(live, shares("sleeper", 20, every=HOUR) + shares("early", 11))
    assert not days.outcome_of(live.tracker, made)["final"]
    feed(live, shares("much later", 9, posted=9 * DAY))
    live.tidy()
    assert "early" not in rc.read(live.store.path).ids
    assert live.days.kept("2026-03-04") == (
        made,
        {
            "final": True,
            "rows": [{"cascade": "early", "actual": 11, "place": 2}],
            "found": 0,
            "missed": [{"cascade": "sleeper", "actual": 21, "place": 1}],
        },
    )
    assert made["rows"][0]["observed"] == 9


def test_a_list_waits_while_its_days_events_still_arrive(open_live, monkeypatch):
    live = open_live()
    monkeypatch.setattr(days, "LULL", 60)
    feed(live, [event("a", 0), event("b", MIDNIGHT + 5)])
    feed(live, [event("a", 60)])
    assert live.days.kept("2026-03-04") is None
    monkeypatch.setattr(days, "LULL", 0)
    live.refresh()
    assert live.days.kept("2026-03-04")[0]["rows"][0]["observed"] == 1


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    first, end = days.span_of(date(2026, 3, 29), "Europe/Berlin")
    assert end - first == 23 * HOUR * MICROSECONDS
