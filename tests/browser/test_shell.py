import re
import xml.etree.ElementTree as ElementTree

import matplotlib.image
import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.server.workspace import Files, Workspace


@pytest.fixture(scope="module")
def log():
    return rc.read(pl.DataFrame({"cascade": list("aaab"), "time": [0, 60, 90, 0]}))


def test_language_and_theme_carry_across_pages_and_visits(site, stream):
    page = site.open(stream, model="prior")
    expect(page.get_by_text("Simulated data")).to_be_visible()
    page.get_by_role("button", name="Switch to the dark theme").click()
    page.get_by_role("button", name="中文").click()
    page.get_by_role("link", name="打开文件").press("Enter")
    expect(page).to_have_url(re.compile("page=open&lang=zh&theme=dark"))
    page.goto(f"{site.address}?model=prior")
    expect(page.get_by_role("heading", name="排行")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    site.settle()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_the_page_asks_nothing_of_the_network(site, log):
    asked = []
    site.page.on("request", lambda request: asked.append(request.url))
    site.open(log)
    assert asked
    assert all(url.startswith((site.address, "data:")) for url in asked)


def test_a_bad_address_shows_the_servers_reason(site, log):
    page = site.open(log, now="yesterday")
    expect(page.get_by_role("alert")).to_contain_text('not "yesterday"')
    site.expect_refusal(400)
    page.get_by_role("button", name="Start over").click()
    expect(page.locator("tbody tr")).to_have_count(2)


def test_a_chart_saves_as_svg_and_png_that_stand_alone(site, log):
    page = site.open(log, page="structure")
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save “Size distribution” as {kind}").click()
        assert download.value.suggested_filename == f"sizes.{kind.lower()}"
        saved[kind] = download.value.path()
    drawing = ElementTree.parse(saved["SVG"]).getroot()
    assert {"Size distribution", "This log", "Tree size (users)"} <= set(drawing.itertext())
    assert "var(--" not in saved["SVG"].read_text()
    with saved["PNG"].open("rb") as file:
        pixels = matplotlib.image.imread(file)
    assert pixels.shape[1] == pytest.approx(2 * float(drawing.get("width")), abs=2)
    assert 0.005 < (pixels[..., :3].mean(axis=2) < 0.5).mean() < 0.2


def test_a_page_is_told_that_its_log_was_replaced_and_shows_nothing_of_the_new_one(site, log):
    page = site.open(log, model="prior", measure="shares")
    site.app.state.workspace = Workspace(
        Files("other.csv", rc.read(pl.DataFrame({"cascade": "c", "time": [0, 5]})))
    )
    # A request that the page made ahead of need may be refused first, so this one is awaited.
    with page.expect_response(lambda response: "top=20" in response.url):
        page.get_by_label("Top", exact=True).select_option("20")
    expect(page.locator(".replaced")).to_contain_text("now has “other.csv” open")
    site.settle()
    site.expect_refusal(409)
    expect(page.locator(".open-log")).to_contain_text("test.csv")
    expect(page.locator("[data-cascade=c]")).to_have_count(0)
    page.get_by_role("button", name="Show what is open").click()
    expect(page.locator(".open-log")).to_contain_text("other.csv1 post · 1 share")
    expect(page.locator("[data-cascade=c]")).to_have_count(1)
    expect(page.locator(".replaced")).to_have_count(0)
