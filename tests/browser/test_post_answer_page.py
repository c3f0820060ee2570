"""The top of the post page: the forecast curve in a replay, on totals, on a phone and under a feed."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.live.source import workspace_of
from ripplecast.store.writer import Store
from tests.browser.test_post_page import chart, drawn
from tests.live.feeds import event


def largest_at(log, age):
    """The largest of the log's early posts, and the moment at which it had this age."""
    position = int(log.counts.latest()[log.start.argsort()[: len(log) // 5]].argmax())
    position = int(log.start.argsort()[position])
    return log.ids[position], (log.as_times(log.start)[position] + age).isoformat()


def value(page, name):
    return page.locator(f"[data-value={name}]")


def test_a_replay_draws_the_forecast_curve_and_then_the_truth_over_it(site, stream):
    post, now = largest_at(stream, timedelta(minutes=50))
    page = site.open(stream, page="post", id=post, now=now, model="prior")
    curve, plot = rc.curve(stream, post, now=now, model="prior").table, chart(page, "curve")
    forecast, low, high = curve.select("forecast", "low", "high").row(-1)
    expect(value(page, "forecast")).to_have_text(f"{forecast:,.0f}")
    expect(value(page, "range")).to_contain_text(f"{low:,.0f} to {high:,.0f}")
    assert drawn(plot, "forecast", logarithmic=False) == pytest.approx(curve["forecast"], abs=high / 200)
    expect(page.get_by_text("Not shown")).to_contain_text("still growing")
    expect(page.locator("[data-series=later], [data-chart=errors]")).to_have_count(0)

    page.get_by_role("combobox", name="Compare with a post").fill(post)
    expect(page.locator(".picker [role=option]").first).to_contain_text(f"{curve['forecast'][0]:,.0f} shares")
    page.keyboard.press("Escape")

    page.locator(".strongest button").first.click()
    page.get_by_role("button", name="Show what came later").click()
    expect(chart(page, "errors")).to_be_visible()
    final = rc.timeline(stream, post)["observed"][-1]
    assert drawn(plot, "later", logarithmic=False)[-1] == pytest.approx(final, rel=0.01)
    expect(value(page, "forecast")).to_have_text(f"{forecast:,.0f}")
    expect(page.locator(".comparison")).to_have_count(0)

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)


def test_totals_get_the_answer_in_their_measure_and_one_sentence_for_the_rest(site):
    log = rc.simulate_totals(posts=30, days=3, rng=1).with_measure("views")
    post, now = largest_at(log, timedelta(hours=5))
    page = site.open(log, page="post", id=post, now=now, model="prior")
    expected = rc.forecast(log, now=now, model="prior").filter(cascade=post)["forecast"][0]
    expect(page.locator(".headline")).to_have_text(f"{expected:,.0f} views")
    expect(page.locator("[data-chart]")).to_have_count(3)
    expect(page.get_by_text("SEISMIC, WeSeer and trees need a row for each view")).to_be_visible()
    assert "share" not in " ".join(page.locator(".card").all_text_contents()).lower()


def test_the_page_follows_a_feed_late_events_included(site, tmp_path):
    with Live(Store(tmp_path / "store", "UTC"), LiveOptions("prior")) as live:
        site.app.state.workspace = workspace = workspace_of(live)

        def send(events):
            assert site.page.request.post(f"{site.address}api/events", data=events).ok
            live.refresh()
            return site.page.request.get(f"{site.address}api/live").json()

        send([event("a", second) for second in range(0, 530, 10)])
        page = site.open(workspace, page="post", id="a")
        expect(value(page, "observed")).to_have_text("52")
        feed = send([event("a", second, user=f"late{second}") for second in range(1, 201)])
        expect(page.locator(".post-page")).to_have_attribute("data-revision", str(feed["revision"]))
        # Read at once: the count, the forecast and the timeframe change together.
        shown = [value(page, name).text_content() for name in ("observed", "forecast")]
        assert shown == ["252", f"{feed['rows'][0]['forecast']:,.0f}"]
        assert page.locator("[data-big=false] .figure").text_content() == "252 shares"
        page.goto("about:blank")
