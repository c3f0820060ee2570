"""Wording at the edges: no age yet, one of a thing, a counter that fell, and the zone of a time."""

import re

import polars as pl
from playwright.sync_api import expect

import ripplecast as rc
from tests.browser.test_open_page import DROP

CLUMSY = re.compile(r"(?<![\d,.])(0s? old|1 (shares|posts|rows|events)\b)|in 0s?\b(?![.,]\d)|NaN|undefined")


def clumsy(page):
    return CLUMSY.findall(page.locator("body").text_content())


def test_a_post_of_no_age_and_a_post_with_one_share(site):
    times = [f"2026-03-04T09:{minute:02}+08:00" for minute in (0, 1, 5)]
    log = rc.read(pl.DataFrame({"cascade": ["one", "one", "new"], "time": times}))
    page = site.open(log, model="prior")
    expect(page.locator("[data-cascade=new]")).to_contain_text("just posted")
    page.locator("[data-cascade=new] .pace svg").hover()
    assert clumsy(page) == []

    site.open(log, page="post", id="new", model="prior")
    expect(page.locator(".heading .badge").first).to_have_text("Just posted")
    expect(page.locator(".facts")).to_contain_text("Posted 2026-03-04 09:05 UTC+8")
    assert clumsy(page) == []
    site.open(log, page="post", id="one", model="prior")
    expect(page.locator("[data-big=false] .figure")).to_have_text("1 share")
    assert clumsy(page) == []


def test_the_first_day_is_never_more_than_the_final_size(site):
    readings = pl.DataFrame({"cascade": "a", "time": [3_600, 86_400, 604_800], "views": [50, 103, 100]})
    page = site.open(rc.read(readings, counts="total"), page="post", id="a", model="prior")
    expect(page.locator(".figures")).to_contain_text("100% of the final size")


def test_one_unusable_row(site):
    page = site.open(None)
    page.evaluate(DROP, ["shares.csv", "cascade,time\na,0\na,60\na,\n"])
    expect(page.locator(".reading-findings")).to_contain_text("shares.csv line 4")
    assert clumsy(page) == []


def test_a_forecast_says_when_the_prior_stood_in_for_ripple(site):
    page = site.open(rc.read(pl.DataFrame({"cascade": "a", "time": [0, 60, 7_000]})))
    expect(page.locator(".notes").first).to_contain_text("come from its built-in prior")
    page.locator("tbody th a").click()
    expect(page.locator("[data-value=made]")).to_contain_text("by the built-in prior, as Ripple had")


def test_a_capped_counter_has_no_pace_past_its_cap_and_its_forecast_is_a_floor(site):
    readings = pl.DataFrame(
        {"cascade": "a", "time": [3_600, 7_200, 14_400], "views": ["5万", "10万+", "10万+"]}
    )
    spark = site.open(rc.read(readings), model="prior", now="4h").locator(".spark")
    assert float(spark.locator("circle").get_attribute("cx")) < float(spark.get_attribute("width")) / 2
    site.page.locator("tbody th a").click()
    expect(site.page.locator(".headline")).to_contain_text("≥ ")
    expect(site.page.locator(".figures")).not_to_contain_text("Still to come")
