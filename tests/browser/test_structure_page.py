import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast.diffusion.svfr import fit as calibration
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
    fits, fit_svfr = [], calibration.fit_svfr

    def on_a_small_network(log, **options):
        fits.append(fit_svfr(log, nodes=5_000, **options))
        return fits[0]

    monkeypatch.setattr(calibration, "fit_svfr", on_a_small_network)
    page = site.open(workspace, page="structure")
    page.get_by_role("button", name="Fit SVFR").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("p.verdict")).to_be_visible()
    expect(page.get_by_role("slider", name="β")).to_have_attribute("aria-valuetext", f"{fits[0].beta:.3g}")


def test_a_log_without_parents_says_what_would_give_shapes(site):
    log = rc.read(pl.DataFrame({"cascade": list("aaab"), "time": [0, 60, 90, 0]}))
    page = site.open(log, page="structure")
    expect(page.locator("[data-chart=structural_virality] code")).to_have_text(["user", "parent"])
    expect(page.locator("[data-chart=sizes] .log-point")).to_have_count(2)
