import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.live import webhooks
from ripplecast.live.alerts import AlertRule
from tests.live.feeds import feed, part, shares, simulated


@pytest.fixture
def receiver():
    """A webhook on loopback that fails its first call."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(
                (
                    self.headers["Idempotency-Key"],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
            )
            self.send_response(503 if len(calls) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", calls
        server.shutdown()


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


def test_a_webhook_is_retried_across_a_restart_under_one_id(open_live, receiver):
    address, calls = receiver
    live = open_live(rules=[AlertRule(10)], webhook=address)
    feed(live, shares("big", 20) + shares("small", 0))
    with httpx.Client(trust_env=False) as client:
        assert webhooks.deliver_next(live.store, client, address)
    assert live.alerts.latest(1)[0]["error"] == "HTTP 503"
    live = open_live(webhook=address).start()
    for _ in range(600):
        if live.alerts.latest(1)[0]["delivery"] == "delivered" or live.scheduler.stopping.wait(0.05):
            break
    assert len(calls) == 2
    assert calls[0] == calls[1]
    key, body = calls[0]
    assert (body["id"], body["cascade"], body["observed"], body["probability"]) == (key, "big", 20, 1)


def test_a_webhook_is_given_up_after_the_last_attempt(open_live, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "MOST_ATTEMPTS", 1)
    live = open_live(rules=[AlertRule(10)], webhook=receiver[0])
    feed(live, shares("big", 20))
    with httpx.Client(trust_env=False) as client:
        assert [webhooks.deliver_next(live.store, client, receiver[0]) for _ in range(2)] == [True, False]
    assert live.alerts.latest(1)[0]["delivery"] == "failed"


def test_rules_are_read_as_people_write_them():
    assert [AlertRule.parse(text) for text in ("500", "10,000@90%", "20@.5")] == [
        AlertRule(500, 0.8),
        AlertRule(10_000, 0.9),
        AlertRule(20, 0.5),
    ]
    for text in ("big", "0", "100@80", "1,5"):
        with pytest.raises(rc.RipplecastError):
            AlertRule.parse(text)
