import re

import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.evaluation.backtest import REPORT_AGES
from ripplecast.server.workspace import Files, Workspace


@pytest.fixture(scope="module")
def workspace(stream):
    return Workspace(Files("test.csv", stream))


@pytest.fixture(scope="module")
def backtest(stream):
    return rc.backtest(stream, REPORT_AGES, top=10)


@pytest.fixture
def page(site, workspace):
    return site.open(workspace, page="evaluation", horizon=604_800, top=10)


def test_the_curves_and_scores_are_the_librarys(page, backtest):
    summary = backtest.summary()
    charts = {"errors": "median_ape", "breakouts": "breakout_coverage", "intervals": "interval_coverage"}
    for chart, measure in charts.items():
        dots = page.locator(f"[data-chart={chart}] [data-model=ripple] circle")
        heights = dots.evaluate_all("all => all.map(dot => dot.cy.baseVal.value)")
        drawn = dots.evaluate_all("all => all.map(dot => Number(dot.dataset.value))")
        assert drawn == pytest.approx(summary.filter(model="ripple")[measure].to_list())
        assert heights.index(min(heights)) == drawn.index(max(drawn))

    page.get_by_label("Age", exact=True).select_option("21600")
    expect(page.get_by_role("heading", name="Scores at 6h")).to_be_visible()
    drawn = [float(text) for text in page.locator("[data-value=msle]").all_inner_texts()]
    assert drawn == pytest.approx(summary.filter(age=21_600)["msle"].to_list(), abs=0.005)


def test_a_bar_lists_its_posts_and_a_click_opens_one(page, backtest, stream):
    scores = backtest.forecasts.filter(model="weseer", age=3_600)
    within = scores.filter(pl.col("ape") <= 0.25).sort("final", "cascade", descending=[True, False])
    within = within.join(stream.posts, on="cascade", maintain_order="left")
    widths = page.locator("[data-cell^='weseer,3600,']").evaluate_all(
        "all => all.map(b => b.width.baseVal.value)"
    )
    assert widths[0] / sum(widths) == pytest.approx(len(within) / len(scores), abs=1e-4)
    page.locator("[data-cell='weseer,3600,1']").press("Enter")
    expect(page.locator(".bin-posts a")).to_have_text(within["title"].head(30).to_list())
    page.locator(".bin-posts a").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(within["title"][0])
    expect(page.locator("[data-value=forecast]")).to_have_text(f"{within['forecast'][0]:,.0f}")


def test_the_grid_marks_the_breakouts_found_and_opens_them(page, backtest):
    grid = backtest.coverage_grid().filter(model="speed", age=3_600)
    cells = page.locator("[data-column='speed,3600'] .found").get_attribute("d")
    assert cells.count("M") == grid["covered"].sum()
    page.locator(".coverage-grid a rect").nth(2).click()
    expect(page).to_have_url(re.compile(f"page=post&model=ripple&id={grid['cascade'][2]}&"))


def test_settings_that_leave_nothing_to_score_say_so(site):
    page = site.open(rc.read(pl.DataFrame({"cascade": "a", "time": [0, 60, 90]})), page="evaluation")
    expect(page.locator(".missing")).to_contain_text("had 10 shares")
    page.get_by_label("Fewest shares").select_option("500")
    expect(page.locator(".missing")).to_contain_text("had 500 shares")
