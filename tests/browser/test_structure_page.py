import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.diffusion.svfr.profile import log_profile
from ripplecast.server.workspace import Files, Workspace


@pytest.fixture(scope="module")
def workspace(stream):
    return Workspace(Files("test.csv", stream))


def curve(page, chart, series):
    return page.locator(f"[data-chart={chart}] [data-series={series}]").get_attribute("d")


def figure(page, label):
    return float(page.locator(".stats > div", has_text=label).locator("dd span").inner_text())


def test_the_figures_and_points_are_the_librarys(site, workspace, stream):
    page = site.open(workspace, page="structure")
    fit, profile = rc.fit_rrt(stream), log_profile(stream)
    assert figure(page, "θ by likelihood") == pytest.approx(fit.theta, abs=0.005)
    assert figure(page, "Size exponent") == pytest.approx(rc.fit_sizes(stream).likelihood.value, abs=0.005)
    assert float(page.get_by_role("slider", name="θ").input_value()) == round(fit.curve_theta, 2)
    expect(page.locator("[data-chart=sizes] .log-point")).to_have_count(len(profile.sizes))
    page.locator("[data-chart=structural_virality] .log-point").nth(1).focus()
    expect(page.get_by_role("tooltip")).to_contain_text(f"{profile.curves['structural_virality'][1]:.2f} ±")


def test_each_slider_simulates_again(site, workspace):
    page = site.open(workspace, page="structure")
    for name, value, chart, series in [
        ("θ", "0.5", "degree_deviation", "rrt"),
        ("β", "0.2", "sizes", "svfr"),
        ("α", "1.5", "sizes", "svfr"),
        ("γ", "0.15", "sizes", "svfr"),
    ]:
        before = curve(page, chart, series)
        page.get_by_role("slider", name=name).fill(value)
        site.settle()
        assert curve(page, chart, series) != before
    expect(page.locator("[data-chart=degree_deviation] .legend")).to_contain_text("θ = 0.5")


def test_the_fit_shows_progress_and_moves_the_sliders(site, workspace, monkeypatch):
    fits, fit_svfr, seen = [], rc.fit_svfr, threading.Event()

    def on_a_small_network(log, **options):
        fits.append(fit_svfr(log, nodes=1_500, **options))
        seen.wait(60)
        return fits[0]

    monkeypatch.setattr(rc, "fit_svfr", on_a_small_network)
    page = site.open(workspace, page="structure")
    page.get_by_role("button", name="Fit SVFR").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    seen.set()
    expect(page.locator("p.verdict")).to_be_visible()
    expect(page.get_by_role("slider", name="β")).to_have_attribute("aria-valuetext", f"{fits[0].beta:.3g}")


def test_a_log_without_parents_says_what_would_give_shapes(site):
    log = rc.read(pl.DataFrame({"cascade": list("aaab"), "time": [0, 60, 90, 0]}))
    page = site.open(log, page="structure")
    expect(page.locator(".structure-findings")).to_contain_text("needs the columns user and parent")
    expect(page.locator("[data-chart=sizes] .log-point")).to_have_count(2)


def test_groups_are_compared_as_in_the_library_and_in_chinese(site):
    logs = [rc.simulate_rrt(size=range(2_000, 2_030), theta=theta, rng=1) for theta in (0.5, 1.5, 1.5)]
    log = rc.read(
        pl.concat(
            each.to_polars().with_columns(pl.col("cascade") + name, category=pl.lit(name))
            for name, each in zip("abc", logs, strict=True)
        )
    )
    page = site.open(log, page="structure")
    expect(page.locator(".findings li")).to_have_text(list(map(str, rc.compare(log, "category").findings)))
    expect(page.locator("[data-chart=groups_equal] [data-group]")).to_have_count(3)
    page.get_by_label("Groups", exact=True).select_option("a")
    expect(page.locator(".groups tbody th")).to_have_text(["a", "the rest"])
    # The smallest tree has over a thousand users, a number that must reach the server without a comma.
    expect(page.get_by_role("alert")).to_have_count(0)
    assert curve(page, "sizes", "svfr")
    page = site.open(site.app.state.workspace, page="structure", lang="zh", versus="a")
    expect(page.locator(".findings")).to_contain_text("“a”比“其余”传播得更深")
    expect(page.locator(".structure-findings > p")).to_contain_text("没有哪个 θ 能描述这些树")


def test_a_log_of_totals_says_that_trees_need_single_shares(site):
    log = rc.read(pl.DataFrame({"cascade": list("aa"), "time": [0, 60]}))
    log = replace(log, action=np.array([0, 5], np.uint8), totals={"shares": np.array([0.0, 9])})
    page = site.open(log, page="structure")
    expect(page.locator(".missing")).to_contain_text("Trees need a row for each single share")
