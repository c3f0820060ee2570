import math
import re
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.live import source
from ripplecast.server.live.source import workspace_of
from ripplecast.store.writer import Store
from tests.live.feeds import feed, shares

NOON = "2026-03-15T12:00:00+08:00"


def shown(site):
    site.settle()
    return site.page.locator("tbody tr").evaluate_all("rows => rows.map(row => row.dataset.cascade)")


def numbers(page, name):
    texts = page.locator(f"[data-value={name}]").all_inner_texts()
    return [float(number.replace(",", "")) for text in texts for number in re.findall(r"[\d,]+", text)]


def ids(table):
    return table["cascade"].to_list()


def test_the_rows_are_the_librarys(site, stream):
    page = site.open(stream, top=20, passing=300)
    expected = rc.rank(stream, top=20, passing=300)
    assert shown(site) == ids(expected)
    for name in ("observed", "forecast", "to_come"):
        assert numbers(page, name) == pytest.approx(expected[name].to_list(), abs=0.5)
    assert numbers(page, "range") == pytest.approx(expected["low", "high"].to_numpy().ravel(), abs=0.5)
    assert numbers(page, "probability") == pytest.approx((100 * expected["probability"]).to_list(), abs=1)
    first = page.locator("tbody tr").first
    expect(first).to_contain_text(expected["pattern"][0].capitalize())
    first.locator(".pushes").focus()
    expect(page.get_by_role("tooltip")).to_have_text(expected["reason"][0])

    page.get_by_label("Chance of over").fill("50")
    page.keyboard.press("Enter")
    site.settle()
    chances = 100 * rc.rank(stream, top=20, passing=50)["probability"]
    assert numbers(page, "probability") == pytest.approx(chances.to_list(), abs=1)


def test_model_order_and_filters_change_the_rows_and_survive_a_reload(site, stream):
    page = site.open(stream)
    page.get_by_label("Model").select_option("seismic")
    page.get_by_role("button", name="Forecast", exact=True).click()
    page.get_by_label("Top", exact=True).select_option("20")
    everything = rc.rank(stream, top=None, model="seismic", sort="forecast")
    assert shown(site) == ids(everything.head(20))
    expect(page.get_by_text("∞ Supercritical")).to_have_count(everything.head(20)["supercritical"].sum())

    best = everything.row(0, named=True)
    page.get_by_label("Category").select_option(best["category"])
    assert shown(site) == ids(everything.filter(category=best["category"]).head(20))
    page.get_by_label("Publisher", exact=True).select_option(best["publisher"])
    page.get_by_role("searchbox").fill(best["title"].upper())
    wanted = ids(everything.filter(title=best["title"], publisher=best["publisher"]))
    assert shown(site) == wanted
    expect(page).to_have_url(re.compile("search="))
    page.reload()
    assert shown(site) == wanted

    page.get_by_role("searchbox").fill("no such title")
    page.get_by_role("button", name="Clear the filters").click()
    assert shown(site) == ids(everything.head(20))


def test_the_time_control_replays_the_day(site, stream):
    page = site.open(stream, model="prior", top=20, now=NOON)
    table = page.locator("table.ranking")
    page.get_by_role("slider", name="Moment").press("ArrowLeft")
    expect(table).to_have_attribute("data-now", "2026-03-15T11:55:00+08:00")
    page.get_by_role("button", name="Previous day with shares").click()
    expect(table).to_have_attribute("data-now", "2026-03-14T11:55:00+08:00")
    page.get_by_label("Day", exact=True).fill("2026-03-12")
    expect(table).to_have_attribute("data-now", "2026-03-12T11:55:00+08:00")

    page.get_by_role("button", name="Replay from here").click()
    expect(table).not_to_have_attribute("data-now", "2026-03-12T11:55:00+08:00")
    page.get_by_role("button", name="Pause").click()
    rows, now = shown(site), table.get_attribute("data-now")
    assert now > "2026-03-12T12:00"
    expected = rc.rank(stream, top=20, model="prior", now=now)
    assert (rows, numbers(page, "observed")) == (ids(expected), expected["observed"].to_list())

    page.get_by_role("button", name="Latest", exact=True).click()
    assert shown(site) == ids(rc.rank(stream, top=20, model="prior"))


def test_flags_are_the_librarys_and_can_filter(site, stream):
    page = site.open(stream, model="prior")
    page.get_by_role("button", name="Flagged").click()
    site.settle()
    flags = page.locator("[data-flag]")
    drawn = flags.evaluate_all(
        "all => all.map(flag => [flag.closest('tr').dataset.cascade, flag.dataset.flag])"
    )
    expected = (
        rc.triage(stream, None, min_to_come=0)
        .select("cascade", code=pl.col("flags").str.split(", "))
        .explode("code")
    )
    assert len(expected)
    assert sorted(map(tuple, drawn)) == sorted(expected["cascade", "code"].rows())
    assert set(shown(site)) == set(ids(expected))
    flags.first.hover()
    expect(page.get_by_role("tooltip")).to_contain_text("A reason to look")


def test_the_export_is_what_is_shown(site, stream):
    page = site.open(stream, model="prior", top=20, sort="newest")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export the ranking as CSV").click()
    table = pl.read_csv(download.value.path())
    assert ids(table) == shown(site)
    assert table["age"].is_sorted()


def test_a_title_opens_its_post_at_the_same_moment_and_back_returns(site, stream):
    page = site.open(stream, model="prior", now=NOON)
    rows = shown(site)
    page.locator("tbody th a").first.click()
    expect(page).to_have_url(re.compile(rf"page=post.*now=2026-03-15T12.*id={rows[0]}"))
    page.go_back()
    expect(page.get_by_role("heading", name="Ranking")).to_be_visible()
    assert shown(site) == rows


def test_titles_and_links_stay_text_and_missing_columns_are_named(site):
    title, cascade = "<img src=x onerror=alert(1)>", "9007199254740993"
    posts = pl.DataFrame({"cascade": [cascade], "title": [title], "link": ["javascript:alert(1)"]})
    page = site.open(rc.read(pl.DataFrame({"cascade": cascade, "time": [0, 60, 7_000]}), posts=posts))
    assert shown(site) == [cascade]
    expect(page.locator("tbody a")).to_have_text([title])
    expect(page.locator(".notes").last).to_contain_text("Deep tree (parent)")
    page.get_by_role("slider", name="Age of every post").press("End")
    expect(page.locator("[data-value=observed]")).to_have_text("2")


def test_a_day_can_be_typed_digit_by_digit(site, stream):
    page = site.open(stream, model="prior", top=20, now=NOON)
    day = page.get_by_label("Day", exact=True)
    day.focus()
    day.press("ArrowRight")
    for digit in "12":
        page.keyboard.press(digit)
        site.settle()
    expect(page.locator("table.ranking")).to_have_attribute("data-now", "2026-03-12T12:00:00+08:00")


def test_back_returns_to_the_same_place(site, stream):
    page = site.open(stream, model="prior")
    link = page.locator("tbody th a").nth(40)
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator("table.ranking")).to_have_count(0)
    page.go_back()
    site.settle()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == pytest.approx(place, abs=2)


def test_titles_keep_their_room_on_small_screens(site, stream):
    page = site.open(stream, model="prior", top=20)
    for width in (1_120, 1_024, 950, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".ranked-post").first.bounding_box()["width"] >= 270
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        expect(page.locator("[data-value=to_come]").first).to_be_in_viewport(ratio=1)


def test_totals_are_shown_in_the_chosen_measure_with_what_is_not_known(site):
    readings = pl.DataFrame(
        {
            "cascade": list("aabbcc"),
            "post_time": "2026-03-04T08:00+08:00",
            "time": [f"2026-03-04T{hour:02}:00+08:00" for hour in (9, 12, 9, 10, 9, 12)],
            "views": ["9万", "10万+", "10", "20", "5", "6"],
            "likes": [0, 1, 0, 0, 0, 0],
        }
    )
    log = rc.read(readings)
    log = replace(log, posts=log.posts.with_columns(unknown=pl.Series([None, None, "post time"])))
    page = site.open(log, model="prior")
    expect(page.locator("[data-cascade=a] [data-value=observed]")).to_have_text("100,000+")
    expect(page.locator("[data-cascade=b]")).to_contain_text("4h old · read 2h ago")
    expect(page.locator("main")).to_contain_text("What is to come counts from each post")
    expect(page.locator("[data-cascade=c]")).to_contain_text("Post time unknown")
    expect(page.locator(".time-control output")).to_have_text("12:00")
    expect(page.locator(".time-control")).to_contain_text("UTC+8")
    page.get_by_label("Measure").select_option("likes")
    expect(page.locator(".open-log")).to_contain_text("3 posts · 1 like")
    site.settle()
    expect(page.locator(".time-control")).to_contain_text("New likes at each reading")
    expect(page.locator("main")).not_to_contain_text("share", ignore_case=True)


def test_on_a_store_the_rows_and_the_top_bar_follow_the_feed_together(site, tmp_path, monkeypatch):
    with Live(Store(tmp_path / "store"), LiveOptions("prior")) as live:
        feed(live, shares("a", 5))
        page = site.open(workspace_of(live), page="ranking")
        expect(page.locator(".open-log")).to_contain_text("1 post · 6 events")
        feed(live, shares("b", 40))
        expected = rc.rank(live.store.path, model="prior")["forecast"]
        expect(page.locator("[data-value=forecast]")).to_have_text([f"{size:,.0f}" for size in expected])
        expect(page.locator(".open-log")).to_contain_text("2 posts · 47 events")

        # As on a store that takes long to read again.
        monkeypatch.setattr(source, "_PAUSE_RATIO", math.inf)
        feed(live, shares("c", 2))
        expect(page.locator(".open-log")).to_contain_text("3 posts · 50 events")
        expect(page.locator("[data-value=forecast]")).to_have_count(3)
        page.get_by_role("button", name="Newest").click()
        expect(page.locator(".open-log")).to_contain_text("2 posts · 47 events")
        page.get_by_role("link", name="Live").click()
        expect(page.locator(".open-log")).to_contain_text("3 posts · 50 events")
        page.goto("about:blank")
