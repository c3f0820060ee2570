"""Totals, other measures, features and the clock: live as in a batch."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.io.write import flatten
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.feeds.files import ingest
from tests.live.feeds import assert_equals_batch, event, feed, part, shares, simulated


@cache
def totals():
    log = rc.simulate_totals(posts=150, days=4, every="2h", tracked="30h", reach=0.1, users=20_000, rng=3)
    return flatten(log).sort("time", maintain_order=True)


def in_batches(rows, count):
    """With a fifth of the rows late by up to a day."""
    rng = np.random.default_rng(0)
    delay = rng.random(len(rows)) * DAY * MICROSECONDS * (rng.random(len(rows)) < 0.2)
    return rows[np.argsort(rows["time"].to_physical().to_numpy() + delay)].iter_slices(len(rows) // count + 1)


def reading(cascade, hours, posted=0, **counters):
    return event(
        cascade, hours * HOUR, action="reading", post_time=event("", posted * HOUR)["time"], **counters
    )


@pytest.mark.parametrize(("rows", "measure"), [(totals, None), (totals, "Views"), (simulated, "views")])
def test_the_ranking_and_the_alerts_equal_the_batch_ones_in_any_measure(open_live, rows, measure):
    rule = AlertRule(300 if measure else 30)
    live, expected = open_live("1d", measure=measure, top=5, rules=[rule]), set()
    for batch in in_batches(rows(), 5):
        feed(live, batch)
        assert_equals_batch(live)
        table = rc.rank(
            live.store.path, None, model="prior", horizon="1d", measure=measure, passing=rule.size
        )
        sure = pl.col("unknown").is_null() | (pl.col("observed") > rule.size) if "unknown" in table else True
        expected |= set(table.filter(pl.col("probability") >= rule.level, sure)["cascade"])
    alerts = live.alerts.latest(1000)
    assert expected
    assert sorted(alert["cascade"] for alert in alerts) == sorted(expected)
    assert {alert["measure"] for alert in alerts} == {(measure or "shares").lower()}


def test_ripple_learns_from_totals_and_features_as_in_a_batch(open_live):
    live = open_live("1d", "ripple", measure="views", features=("Category",), top=5)
    feed(live, totals())
    live.retraining.run()
    live.refresh()
    batch = rc.rank(live.store.path, 5, horizon="1d", measure="views", features=["category"])
    assert "posts" in batch["learned_from"][0]
    assert_frame_equal(live.ranking.latest.rows["cascade", "forecast"], batch["cascade", "forecast"])
    assert open_live("1d", "ripple", measure="likes").retraining.model.name == "prior"


def test_a_list_of_totals_is_scored_between_the_readings_around_the_horizon(open_live):
    live = open_live("1d", top=2)
    feed(
        live,
        [reading("read", 10, views=100), reading("dropped", 12, views=50), reading("read", 23, views=230)],
    )
    feed(live, [reading("next", 50, posted=49, views=1)])
    live.tidy()
    feed(live, [reading("read", 53, views=530)])
    listed = live.days.get(date(2026, 3, 4))
    assert (listed["measure"], listed["final"]) == ("views", True)
    assert [(row["observed"], row["actual"], row["finished"]) for row in listed["rows"]] == [
        (230, 240, True),
        (50, 50, False),
    ]


def test_failed_readings_caps_and_missing_counters_are_as_in_a_batch(open_live):
    live = open_live(measure="views", top=3)
    feed(live, [reading("capped", 1, views=100_001, likes=3), reading("failed", 1, views=900)])
    feed(live, [reading("failed", 9, views=0), reading("fell", 2, views=500), reading("fell", 8, views=490)])
    feed(live, [reading("unread", 9, likes=5), *(reading(f"small {k}", 9, views=k) for k in range(30))])
    assert_equals_batch(live)
    assert live.ranking.posts(["fell"]).log.caps == {"views": 100_000}


def test_events_timed_to_the_hour_count_as_totals(open_live):
    live = open_live("1d", top=5)
    hourly = simulated().filter(action="share").select("cascade", "action", pl.col("time").dt.truncate("1h"))
    feed(live, simulated().filter(action="post").select("cascade", post_time="time"), "posts")
    for batch in hourly.iter_slices(len(hourly) // 2 + 1):
        feed(live, batch)
        assert_equals_batch(live)
    assert "read_age" in live.ranking.latest.rows


def test_the_default_measure_follows_the_store_and_takes_the_rules_along(open_live):
    live = open_live(rules=[AlertRule(10)])
    feed(live, [reading("a", 1, views=50)])
    feed(live, [reading("a", 2, views=60, shares=11)])
    assert_equals_batch(live)
    assert [(alert["measure"], alert["observed"]) for alert in live.alerts.latest(9)] == [
        ("shares", 11),
        ("views", 50),
    ]
    assert open_live(measure="views").alerts.rules() == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"measure": "veiws"}, "Choose `measure` from shares"), ({"features": ("desk",)}, '"desk"')],
)
def test_a_measure_or_feature_that_the_store_lacks_is_named(open_live, options, cause):
    live = open_live(**options)
    feed(live, shares("a", 3))
    assert cause in str(live.warnings()[0])
    with pytest.raises(rc.RipplecastError, match=cause):
        open_live(**options)


def test_one_event_from_far_ahead_moves_neither_the_clock_nor_the_retention(open_live):
    live = open_live(retention=8 * DAY)
    feed(live, shares("a", 200))
    before = live.ranking.latest
    feed(live, [event("a", 200 * DAY, action="share"), event("b", 200 * DAY, action="post")])
    live.tidy()
    assert live.ranking.latest.now == before.now
    assert "2026-09-20 01:00 lies far ahead" in str(live.warnings()[0])
    assert_frame_equal(live.ranking.latest.rows, before.rows)
    assert_equals_batch(live)
    assert rc.read(live.store.path).sizes.tolist() == [202, 1]
    assert live.store.query("SELECT day FROM days") == []
    assert open_live().ranking.latest.now == before.now


def test_an_outage_and_a_late_start_are_read_as_in_a_batch(open_live):
    live, rows, time = open_live("2d", top=8), simulated(), pl.col("time")
    end = rows["time"].max()
    seen = rows.filter(
        time > end - timedelta(hours=33), ~time.is_between(end - timedelta(hours=8), end - timedelta(hours=2))
    )
    for batch in seen.iter_slices(len(seen) // 4 + 1):
        feed(live, batch)
        assert_equals_batch(live)
    assert "The feed has a gap" in str(live.warnings()[0])
    everyone = open_live("2d", top=200)
    assert_equals_batch(everyone)
    assert everyone.ranking.latest.rows["unknown"].count()
    # The history comes last, and shows those posts' starts.
    feed(everyone, rows.filter(time <= end - timedelta(hours=33)))
    assert_equals_batch(everyone)


def test_parents_named_by_message_are_found_in_earlier_batches(open_live):
    live = open_live()
    rows = [event("a", k, user=f"u{k}", action="share" if k else "post") for k in range(4)]
    for k, row in enumerate(rows):
        links = {"message": f"m{k}", "parent_message": f"m{k - 1}" if k else None}
        typed = part([row])
        live.append(
            [
                type(typed)(
                    typed.rows.with_columns(**{name: pl.lit(text, pl.String) for name, text in links.items()})
                )
            ]
        )
        live.refresh()
    log = live.ranking.posts(["a"]).log
    assert log.name_users(log.parent).to_list() == [None, "u0", "u1", "u2"]


def test_a_row_from_decades_ago_does_not_become_its_post(open_live):
    live = open_live()
    feed(live, [event("a", 10 * k) for k in range(40)] + [event("b", -40 * 365 * DAY)])
    feed(live, [event("a", -40 * 365 * DAY), event("b", 300), event("b", 310)])
    assert sorted(live.ranking.latest.rows["cascade", "observed"].rows()) == [("a", 39), ("b", 1)]
    assert_equals_batch(live)


def test_a_file_that_is_ingested_again_in_another_zone_is_read_anew(open_live, tmp_path):
    live, path = open_live(), tmp_path / "log.csv"
    path.write_text("cascade,time\n" + "".join(f"a,2026-03-04 09:0{k}:07\n" for k in range(5)))
    for options in ({}, {"timezone": "Asia/Shanghai"}):
        ingest([path], live.store, **options)
        live.refresh()
        assert live.ranking.latest.rows["observed"].to_list() == [4]
        assert_equals_batch(live)


def test_a_model_that_is_off_for_the_store_is_named(open_live):
    class Hundredfold(rc.Model):
        def forecast(self, log, cutoffs, question):
            return {"forecast": 100.0 * log.counts.by(cutoffs)}

    live = open_live("1d", Hundredfold())
    feed(live, simulated())
    live.retraining.run()
    assert [warning.code for warning in live.warnings()] == ["model_is_off"]
