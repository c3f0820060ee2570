import re
import time
from datetime import date

import httpx
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.live import days
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.alerts.webhook import Delivery, Webhook
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.models.base import Question
from ripplecast.server.live.source import workspace_of
from ripplecast.store.writer import Store
from tests.live.chats import Chat
from tests.live.feeds import event, feed, shares, simulated

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.setattr(days, "IDLE_SECONDS", 0)
    options = LiveOptions("prior", Question(86_400), top=25)
    with Live(Store(tmp_path / "store", "Asia/Shanghai"), options) as system:
        yield system


def figures(page, name):
    return page.locator(f".live-table [data-value={name}]")


def test_the_ranking_follows_the_feed_from_an_empty_store(site, live):
    page = site.open(workspace_of(live))
    expect(page.get_by_text("The store is empty")).to_be_visible()
    for batch in simulated().iter_slices(len(simulated()) // 2 + 1):
        feed(live, batch)
        expected = rc.rank(live.store.path, 25, model="prior", horizon="1d")
        expect(figures(page, "forecast")).to_have_text([f"{value:,.0f}" for value in expected["forecast"]])
        expect(figures(page, "to_come")).to_have_text([f"+{value:,.0f}" for value in expected["to_come"]])
        expect(page.locator(".pushes").first).to_have_attribute("aria-label", expected["reason"][0])
        expect(page.locator(".live-table .live-title")).to_have_text(expected["title"].to_list())


def test_a_rule_made_on_the_page_alerts_on_any_page(site, live):
    feed(live, shares("small", 1))
    page = site.open(workspace_of(live), page="live")
    page.get_by_label("Shares", exact=True).fill("100")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("80% to pass 100")).to_be_visible()
    page.get_by_role("link", name="Daily lists").click()
    feed(live, [row | {"title": HOSTILE} for row in shares("big", 120)])
    expect(page.locator(".notice")).to_contain_text(f"New alerts: 1. The latest: {HOSTILE}")
    page.get_by_role("link", name="See the alerts").click()
    expect(page.locator(".live-alerts li")).to_contain_text("Past 100 shares, at 120")
    expect(page.locator(".notice")).to_have_count(0)
    page.get_by_role("button", name=re.compile("Remove the rule")).click()
    expect(page.locator(".rule")).to_have_count(0)
    assert live.alerts.rules() == []


def test_an_alert_opens_the_forecast_that_raised_it(site, live):
    live.add_rule(AlertRule(100))
    feed(live, shares("big", 90))
    feed(live, shares("big", 300)[91:])
    (alert,) = live.alerts.latest(9)
    page = site.open(workspace_of(live), page="live")
    page.locator(".live-alerts li a").click()
    expect(page.locator("[data-value=forecast]")).to_have_text(f"{alert['forecast']:,.0f}")
    expect(page.locator("[data-value=observed]")).to_have_text("90")
    page.get_by_role("button", name="Follow the feed").click()
    expect(page.locator("[data-value=observed]")).to_have_text("300")


def test_a_chart_says_that_it_is_simulated_once_such_rows_have_come(site, live):
    feed(live, shares("a", 5))
    page = site.open(workspace_of(live), page="post", id="a")
    feed(live, [row | {"simulated": True} for row in shares("b", 1)])
    expect(page.locator(".open-log")).to_contain_text("Simulated data")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save “Where it is heading” as SVG").click()
    assert "Simulated data" in download.value.path().read_text("utf-8")


def test_a_mark_and_its_note_reach_the_store_and_can_be_removed(site, live):
    feed(live, shares("a", 5))
    page = site.open(workspace_of(live), page="live")
    page.locator(".live-table button.mark").click()
    page.get_by_role("button", name="Check").click()
    page.get_by_label("Note").fill(HOSTILE)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".live-list .note")).to_have_text(HOSTILE)
    assert [(mark["mark"], mark["note"]) for mark in live.marks.latest()] == [("check", HOSTILE)]
    page.locator(".live-table [data-mark=check]").click()
    page.get_by_role("button", name="Remove the mark").click()
    expect(page.locator(".live-list .note")).to_have_count(0)


def test_the_page_says_when_the_feed_has_gone_quiet_and_when_it_is_back(site, live):
    feed(live, shares("a", 5))
    page = site.open(workspace_of(live), page="live")
    live.tracker._arrivals.append((time.monotonic() - 600, 0))
    expect(page.locator(".notice")).to_contain_text("nothing has arrived for 10m")
    feed(live, [event("a", 99, action="share")])
    expect(page.locator(".notice")).to_have_count(0)


def test_a_days_list_stands_beside_its_outcome_and_saves_as_one_page(site, live, tmp_path):
    feed(live, simulated())
    made = live.days.get(date(2026, 3, 12))
    for row in made["rows"][:5]:
        live.marks.save(row["cascade"], "watch", "A note. " * 10)
    page = site.open(workspace_of(live), page="days", day="2026-03-12")
    finals = dict(rc.forecast(live.store.path, at="1d", model="prior")["cascade", "observed"].rows())
    expect(figures(page, "forecast")).to_have_text([f"{row['forecast']:,.0f}" for row in made["rows"]])
    expect(figures(page, "actual")).to_have_text([f"{finals[row['cascade']]:,}" for row in made["rows"]])
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the brief").click()
    download.value.save_as(tmp_path / "brief.html")
    page.goto((tmp_path / "brief.html").as_uri())
    expect(page.get_by_text("Simulated data")).to_be_visible()
    expect(page.locator("tr").nth(1)).to_contain_text(made["rows"][0]["title"])
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1


def test_a_second_analyst_is_shown_the_first_ones_note_before_saving(site, live):
    feed(live, shares("a", 5))
    page = site.open(workspace_of(live), page="live")
    page.locator(".live-table button.mark").click()
    page.get_by_label("Note").fill("Mine.")
    live.marks.save("a", "check", "Theirs.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Note")).to_have_value("Theirs.\nMine.")
    expect(page.get_by_role("alert")).to_contain_text("Someone else has marked this post “Check”")
    site.expect_refusal(409)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".live-list .note")).to_have_text("Theirs. Mine.")


def test_daily_lists_follow_the_feed_through_midnight(site, live, monkeypatch):
    feed(live, shares("a", 5))
    page = site.open(workspace_of(live), page="days")
    feed(live, shares("a", 9))
    expect(figures(page, "observed")).to_have_text(["9"])
    monkeypatch.setattr(days, "IDLE_SECONDS", 60)
    feed(live, shares("b", 1, posted=16 * 3600))
    expect(page.get_by_label("Day").locator("option")).to_have_text(["2026-03-05 (so far)", "2026-03-04"])
    expect(figures(page, "actual")).to_have_text(["9"])


def test_a_phone_shows_first_the_alerts_and_why_they_were_not_sent(site, tmp_path):
    store = Store(tmp_path / "store")
    with Chat("wecom") as chat, httpx.Client(trust_env=False) as client:
        options = LiveOptions("prior", rules=[AlertRule(100)], webhook=Webhook(chat.address))
        chat.answers.append((200, {"errcode": 93000, "errmsg": "invalid webhook url"}))
        with Live(store, options) as live:
            feed(
                live,
                [
                    event(f"p{k}", 600, post_time=event("", 0)["time"], action="reading", views=k**3)
                    for k in range(9)
                ],
            )
            Delivery(store, options.webhook, client).send_next()
    site.page.set_viewport_size({"width": 390, "height": 844})
    with Live(store, LiveOptions("prior")) as live:
        page = site.open(workspace_of(live), page="live")
        failed = page.locator(".live-alerts li", has_text="errcode 93000: invalid webhook url")
        expect(failed).to_contain_text("started without a webhook")
        expect(page.locator(".live-alerts")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert "share" not in page.locator("main").inner_text().lower()
