"""The page of one post: what it draws is what the Python API computes, and every interaction works."""

import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import ripplecast as rc
from ripplecast._core.durations import HOUR, WEEK

SUFFIXES = {"K": 1e3, "M": 1e6}


@pytest.fixture(scope="module")
def finished(stream):
    """The ids of the finished posts, the most shared first."""
    sizes = np.where(stream.ages_at(stream.end) >= WEEK, stream.counted().sizes, 0)
    return stream.ids.gather(np.argsort(-sizes, kind="stable")).to_list()


@pytest.fixture(scope="module")
def post(finished):
    return finished[0]


@pytest.fixture(scope="module")
def timeline(stream, post):
    return rc.timeline(stream, post)


@pytest.fixture(scope="module")
def busiest(timeline):
    """The timeframe on which the page opens."""
    return timeline.with_row_index()[timeline["shares"][:17].arg_max()].row(0, named=True)


@pytest.fixture
def page(site, stream, post):
    return site.open(stream, page="post", id=post, model="prior")


def chart(page, name):
    return page.locator(f"[data-chart={name}]")


def number(text):
    text = text.replace(",", "").strip()
    return float(text[:-1]) * SUFFIXES[text[-1]] if text[-1] in SUFFIXES else float(text)


def drawn(plot, series, logarithmic=True):
    """A line's values, read off its path against the ticks of the plot's left axis."""
    ticks = plot.locator(".axis:has(.grid) > g").evaluate_all(
        "ticks => ticks.map(tick => [tick.textContent, tick.transform.baseVal[0].matrix.f])"
    )
    scale, back = (np.log, np.exp) if logarithmic else (float, np.asarray)
    fit = np.polyfit([y for _, y in ticks], [scale(number(text)) for text, _ in ticks], 1)
    path = plot.locator(f"[data-series='{series}'] .line").get_attribute("d")
    return back(np.polyval(fit, [float(y) for y in re.findall(r",([\d.]+)", path)]))


def corners(plot, series):
    path = plot.locator(f"[data-series='{series}'] .line").get_attribute("d")
    return [{"x": float(x), "y": float(y)} for x, y in re.findall(r"([\d.]+),([\d.]+)", path)]


def close_to(values):
    return pytest.approx(values.filter(values.is_finite()).to_numpy(), rel=0.01)


def drag(page, element, start, end):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    for (across, down), button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=2)
        button()


def test_the_prediction_view_draws_the_timeline(site, page, stream, post, timeline):
    ours = rc.forecast(stream, at=timeline["age"], model="prior", reasons=True).filter(cascade=post)
    forecasts = chart(page, "forecasts")
    for series, values in {"seismic": "seismic", "speed": "speed_forecast", "weseer": "weseer"}.items():
        assert drawn(forecasts, series) == close_to(timeline[values])
    assert drawn(forecasts, "prior") == close_to(ours["forecast"])
    assert drawn(chart(page, "safe-zone"), "bounded") == close_to(timeline["mean_degree"])
    assert drawn(chart(page, "safe-zone"), "recommended") == close_to(timeline["recommended_mean_degree"])
    adjusted = drawn(
        chart(page, "infectiousness").locator(".time-chart").first, "adjusted", logarithmic=False
    )
    assert adjusted == pytest.approx(
        timeline["adjusted_infectiousness"], abs=timeline["infectiousness_high"].max() / 500
    )

    marked = forecasts.locator("[data-supercritical=seismic] g").evaluate_all(
        "all => all.map(g => g.dataset.frames)"
    )
    spans = [map(int, span.split("-")) for span in marked]
    infinite = timeline["seismic"].is_infinite().arg_true().to_list()
    assert [k for first, last in spans for k in range(first, last + 1)] == infinite != []

    bars = chart(page, "errors").locator("[data-series=weseer] .bars").get_attribute("d")
    heights = np.array(re.findall(r"v([\d.]+)", bars), float)
    assert heights == pytest.approx(38 * timeline["weseer_ape2"].clip(0, 1).to_numpy(), abs=0.5)

    then = ours.filter(age=HOUR).row(0, named=True)
    expect(page.get_by_role("heading", level=1)).to_contain_text(then["title"])
    expect(page.locator("[data-value=final]")).to_have_text(f"{timeline['observed'][-1]:,}")
    page.get_by_role("button", name="1h", exact=True).click()
    expect(page.locator("[data-value=forecast]")).to_have_text(f"{then['forecast']:,.0f}")
    expect(page.locator("[data-factor] b")).to_have_text([f"×{one['push']:.2f}" for one in then["factors"]])

    page.get_by_role("button", name="Hindsight").click()
    site.settle()
    assert drawn(forecasts, "hindsight") == close_to(timeline["hindsight"])


def test_tries_are_typed_clicked_kept_and_cleared(site, page, stream, post, timeline, busiest):
    zone, field = chart(page, "safe-zone"), page.get_by_label("Initial mean degree")
    field.fill("20")
    for _ in range(3):
        field.press("ArrowUp")
    field.press("Enter")
    expect(zone.locator("[data-initial='23']")).to_be_attached()
    site.settle()
    expected = rc.timeline(stream, post, mean_degree=23)
    assert drawn(chart(page, "forecasts"), "weseer") == close_to(expected["weseer"])

    errors = {
        degree: rc.timeline(stream, post, mean_degree=degree)["weseer_ape2"][:17].mean()
        for degree in (10, 23, 50, 140, 500, 2_000)
    }
    best = min(errors, key=errors.get)
    expect(page.locator("[data-value=best-try]")).to_contain_text(
        f"{best:,}, with a mean error of {errors[best]:.0%}"
    )

    # Halfway between the curves of 10 and 23, on a log scale, lies 15.
    ten, own = corners(zone, "try 10")[-1], corners(zone, "bounded")[-1]
    zone.locator(".time-chart").click(position={"x": own["x"] - 3, "y": (ten["y"] + own["y"]) / 2})
    expect(field).to_have_value(re.compile("^1[56]$"))
    site.settle()
    zone.locator(".time-chart").hover(position={"x": own["x"] - 3, "y": own["y"]})
    expect(page.get_by_role("tooltip")).to_contain_text("Initial mean degree 23")
    expect(page.get_by_role("tooltip")).to_contain_text(f"{expected['weseer'][-1]:,.0f}")
    expect(chart(page, "glyphs").locator(".lit")).to_have_attribute("data-try", "23")

    page.get_by_role("button", name="Presets").click()
    expect(chart(page, "glyphs").locator("[data-try]")).to_have_count(3)
    recommended = busiest["recommended_mean_degree"]
    page.get_by_role("button", name="Try the recommended").click()
    expect(field).to_have_value(f"{float(f'{recommended:.3g}'):g}")
    page.get_by_role("button", name="Clear tries").click()
    expect(field).to_have_value("140")
    site.settle()

    glyphs = (
        chart(page, "glyphs")
        .locator("[data-try='140'] .glyphs")
        .evaluate_all("all => all.map(p => p.outerHTML)")
    )
    alike = ((timeline["weseer_ape1"] - timeline["weseer_ape2"]).abs() < 0.1)[:17].sum()
    assert sum(path.count("M") for path in glyphs if "--red" in path) == 2 * alike


def test_the_snapshot_moves_every_view_and_the_address_keeps_it(site, page, timeline):
    strip = page.get_by_role("slider", name="Timeframe")
    strip.press("Home")
    strip.press("ArrowRight")
    site.settle()
    expect(strip).to_have_attribute("aria-valuetext", "10m to 20m")
    expect(page.locator(".marked[data-frame='1']")).to_have_count(6)
    expect(page.locator(".sharers[data-frame='1']")).to_have_count(4)
    expect(page.locator("[data-value=sharers]")).to_have_text(f"People: {timeline['observed'][1]:,}")

    forecasts = chart(page, "forecasts")
    forecasts.locator(".time-chart").click(position={"x": corners(forecasts, "weseer")[3]["x"] - 3, "y": 258})
    expect(strip).to_have_attribute("aria-valuetext", "40m to 1h")
    drag(page, chart(page, "infectiousness").locator(".time-chart").first, (0.1, 0.5), (0.23, 0.5))
    expect(page).to_have_url(re.compile("zoom=600-3600"))

    page.reload()
    site.settle()
    expect(strip).to_have_attribute("aria-valuetext", "40m to 1h")
    zoomed = drawn(chart(page, "infectiousness").locator(".time-chart").last, "original", logarithmic=False)
    assert zoomed == pytest.approx(
        timeline["infectiousness"][:4], abs=timeline["infectiousness_high"][:4].max() / 500
    )
    forecasts.locator(".time-chart").press("ArrowLeft")
    expect(page.get_by_role("tooltip")).to_contain_text(f"{timeline['weseer'][2]:,.0f}")
    page.get_by_role("button", name="Play through").click()
    expect(strip).not_to_have_attribute("aria-valuenow", "2")
    page.get_by_role("button", name="Pause").click()


def test_selecting_sharers_shows_the_forecast_without_them(site, page, stream, post, busiest):
    what_ifs = rc.what_if(stream, post, busiest["age"])
    exploration, without = chart(page, "exploration"), page.locator("[data-view=without]")
    last = exploration.locator("[data-river=added_infectiousness] [data-end=last]").text_content()
    assert number(last) == pytest.approx(what_ifs["added_infectiousness"][-1], rel=0.01)
    expect(exploration.locator("[data-big=false] .figure")).to_have_text(
        f"{(~what_ifs['big']).sum():,} shares"
    )

    strongest = without.locator("tbody button").first
    user = strongest.text_content().removeprefix("User ")
    strongest.click()
    events = stream.take([stream.index(post)]).to_polars()
    fewer = rc.read(events.filter((pl.col("user") != user) | (pl.col("action") != "share")))
    expected = rc.forecast(fewer, at=busiest["age"], model="weseer")["forecast"][0]
    expect(without.locator("[data-model=weseer] .after output")).to_have_text(f"{expected:,.0f}")
    expect(without.locator("[data-value=names]")).to_have_text(f"User {user}")

    without.get_by_role("button", name="Clear").click()
    site.settle()
    circle = exploration.locator(".pack").first
    circle.press("Enter")
    expect(without.get_by_role("heading", level=3)).to_contain_text(
        circle.get_attribute("aria-label").split(": ")[1]
    )
    drag(page, exploration.locator(".field-of-nodes"), (0.005, 0.04), (0.995, 0.96))
    expect(without.get_by_role("heading", level=3)).to_contain_text(f"their {len(what_ifs):,} shares")


def test_the_propagation_view_draws_the_timeframes_sharers(page, stream, post, busiest):
    events = stream.take([stream.index(post)]).to_polars()
    age = (pl.col("time") - pl.col("time").min()).dt.total_seconds()
    shares = events.filter(age.is_between(busiest["start"], busiest["age"], "right"), action="share")

    def counts(selector):
        return page.locator(selector).evaluate_all("all => all.map(mark => +mark.dataset.shares)")

    assert sum(counts(".arcs .sharer")) == len(shares)
    for trait in ("channel", "gender"):
        assert sorted(filter(None, counts(f"[data-trait={trait}] [data-shares]"))) == sorted(
            shares[trait].unique_counts()
        )
    page.locator(".arcs").press("ArrowRight")
    expect(page.get_by_role("tooltip")).to_contain_text("Shares caused")

    top = rc.spreaders(
        stream.until(stream.start[stream.index(post)] + int(WEEK * 1e6)),
        post,
        top=10,
        views=False,
        posters=False,
    )
    spreaders = page.locator("[data-view=spreaders]")
    expect(spreaders.locator("tbody th")).to_have_text(top["user"].to_list())
    spreaders.get_by_role("button").first.click()
    expect(spreaders.locator("tbody tr").first).to_have_class("during")


def test_two_timeframes_or_two_posts_stand_side_by_side(site, page, stream, finished, timeline):
    page.get_by_role("button", name="Compare timeframes").click()
    page.get_by_role("slider", name="Timeframe B").press("Home")
    site.settle()
    expect(chart(page, "forecasts").locator(".marked")).to_have_count(2)
    expect(page.locator("[data-value=sharers]").last).to_have_text(f"People: {timeline['observed'][0]:,}")
    left, right = (one.bounding_box() for one in chart(page, "exploration").all())
    assert left["y"] == right["y"]
    assert right["x"] + right["width"] <= 1280

    page.get_by_role("button", name="Stop comparing").click()
    page.get_by_role("combobox", name="Compare with a post").fill(finished[1])
    site.settle()
    page.keyboard.press("Enter")
    expect(chart(page, "forecasts")).to_have_count(2)
    expect(page.locator("[data-value=made]")).to_have_count(2)
    assert len(set(page.locator("[data-value=made]").all_text_contents())) == 1
    site.settle()
    assert drawn(chart(page, "forecasts").last, "weseer") == close_to(
        rc.timeline(stream, finished[1])["weseer"]
    )
    page.go_back()
    expect(chart(page, "forecasts")).to_have_count(1)


def test_a_bare_log_says_what_is_missing_and_keeps_text_as_text(site):
    odd, title = "a/b?c=1&d#", "<img src=x onerror=alert(1)>"
    log = rc.read(
        pl.DataFrame(
            {"cascade": [odd] * 3 + ["quiet"], "time": [0, 30, HOUR, 0], "title": title}, strict=False
        )
    )
    page = site.open(log, page="post", id=odd)
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    for name, column in {"tree": "parent", "channels": "channel", "portrait": "gender"}.items():
        expect(chart(page, name)).to_have_count(0)
        expect(page.get_by_text("Not shown")).to_contain_text(column)
    page.get_by_role("slider").press("End")
    chart(page, "exploration").get_by_role("button", name="Go to the busiest timeframe").click()
    expect(chart(page, "exploration").locator(".pack")).to_have_count(1)

    site.open(
        log, page="post", id="quiet", lang="zh", theme="dark", frame="junk", n0=-1, zoom="9-1", tries="x"
    )
    expect(page.get_by_text("帖子没有转发")).to_be_visible()
    site.open(log, page="post", id="nobody")
    expect(page.get_by_role("alert")).to_contain_text('no post with the id "nobody"')
    site.expect_refusal(404)


def test_a_growing_post_that_has_gone_quiet_opens_on_its_last_shares_and_the_present_forecast(site):
    log = rc.read(pl.DataFrame({"cascade": "a", "time": [0, 30, 40, 900]}))
    page = site.open(log, page="post", id="a", now="5h", model="prior")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "1")
    expect(page.locator("[data-value=made]")).to_contain_text("5h")
    expect(page.get_by_text("No shares in this timeframe")).to_have_count(0)


def test_a_chart_saves_as_vectors_with_its_colours(page):
    with page.expect_download() as saved:
        chart(page, "exploration").get_by_role("button", name="as SVG").click()
    drawing = ElementTree.parse(saved.value.path())
    fills = {path.get("fill") for path in drawing.iter("{http://www.w3.org/2000/svg}path")}
    assert len(fills) > 4
    assert not any("var(" in fill for fill in fills)


def test_a_saved_picture_of_channels_names_its_timeframe(page):
    page.get_by_role("slider").press("Home")
    with page.expect_download() as saved:
        chart(page, "channels").get_by_role("button", name="as SVG").click()
    assert "to 10m" in saved.value.path().read_text("utf-8")
