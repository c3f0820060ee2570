import polars as pl
import pytest

import ripplecast as rc
from ripplecast.live.alerts.raising import AlertRule
from tests.live.feeds import feed, part, shares, simulated


@pytest.mark.parametrize("rule", [AlertRule(30, 0.8), AlertRule(60, 0.05)])
def test_exactly_the_posts_that_meet_a_rule_alert_and_each_once(open_live, rule):
    live, expected = open_live(rules=[rule]), set()
    for batch in simulated().iter_slices(len(simulated()) // 6 + 1):
        feed(live, batch)
        table = rc.rank(live.store.path, None, model="prior", passing=rule.size)
        expected |= set(table.filter(pl.col("probability") >= rule.level)["cascade"])
    open_live().refresh()
    assert expected
    assert sorted(alert["cascade"] for alert in live.alerts.latest(1000)) == sorted(expected)


def test_a_post_that_is_past_the_size_when_a_rule_is_added_never_alerts(open_live):
    # Repeats swell the tracker's bound on "at", which has exactly the size.
    feed(open_live(), shares("past", 11) + shares("at", 10) * 2)
    live = open_live(rules=[AlertRule(10, 1)])
    live.refresh()
    assert live.alerts.latest(9) == []
    live.append([part(shares("past", 12) + shares("at", 11))])
    live = open_live(rules=[AlertRule(10, 1)])
    live.refresh()
    assert [alert["cascade"] for alert in live.alerts.latest(9)] == ["at"]


def test_rules_are_read_as_people_write_them():
    assert [AlertRule.parse(text) for text in ("500", "10,000@90%", "20@.5")] == [
        AlertRule(500, 0.8),
        AlertRule(10_000, 0.9),
        AlertRule(20, 0.5),
    ]
    for text in ("big", "0", "100@80", "1,5"):
        with pytest.raises(rc.RipplecastError):
            AlertRule.parse(text)
