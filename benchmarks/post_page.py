"""The post page in a real Chromium: in a log of 3 million events, and for the WeSeer paper's largest cascade.

The first page is timed until its answer is drawn. Opening a large post is timed until every view is.
A change is timed from the key until the views on the screen are; the page brings the others up to date once
changes pause.
"""

import os
import shutil
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.measure import parser, report
from benchmarks.shapes import shaped_log
from benchmarks.web import serving

EVENTS, SHARES = 3_000_000, 110_000
POSTS = 4
CHANGES = 100

_DRAWN = """async (whole) => {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const seen = (part) => {
    const { top, bottom } = (part.closest(".card") ?? part.firstElementChild ?? part).getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const loading = () =>
    !document.querySelector("[data-chart=tree]") ||
    [...document.querySelectorAll("[aria-busy=true]")].some((part) => whole || seen(part));
  await new Promise((resolve) => {
    const check = () => loading() || resolve(observer.disconnect());
    const observer = new MutationObserver(check);
    observer.observe(document, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
    check();
  });
  await frame();
  return performance.now();
}"""

# Starts the clock at the next input event, so that the test driver's own delay is left out.
_ARM = f"""(type) => {{
  window.taken = new Promise((resolve) => addEventListener(type, async ({{ timeStamp }}) => {{
    await null;
    resolve(await ({_DRAWN})() - timeStamp);
  }}, {{ once: true }}));
}}"""


def giant(name: str, shares: int, rng: np.random.Generator) -> pl.DataFrame:
    """A week of one post with every column. A sharer's parent is an earlier one, more often a recent one."""
    users = np.arange(shares + 1)
    age = np.sort(np.append(0, rng.lognormal(10, 1.2, shares).clip(1, 600_000)))
    parent = (users * rng.random(shares + 1) ** 0.5).astype(int)

    def labels(*names: str) -> pl.Series:
        return pl.Series(names).gather(rng.integers(len(names), size=shares + 1))

    channels = ("moments", "group_chat", "private_chat", "favourites")
    return pl.DataFrame(
        {
            "cascade": name,
            "user": users,
            "parent": pl.Series(parent).scatter(0, None),
            "time": pl.Series((1.7e9 + age) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
            "degree": rng.lognormal(5.2, 1.1, shares + 1).astype(int),
            "channel": labels(*channels),
            "parent_channel": labels(*channels),
            "gender": labels("female", "male"),
            "age": rng.integers(14, 70, shares + 1),
            "region": labels(*(f"region {k}" for k in range(30))),
        }
    )


def open_post(page: Page, address: str, post: str) -> float:
    page.goto(f"{address}?page=post&id={post}&now=2030-01-01", wait_until="commit")
    return page.evaluate(_DRAWN, True) / 1000


def open_answer(page: Page, address: str, **params: str) -> float:
    page.goto(f"{address}?{urlencode({'page': 'post', **params})}", wait_until="commit")
    page.locator("[data-series=forecast]").wait_for(state="attached", timeout=600_000)
    return page.evaluate("performance.now()") / 1000


def first_pages(page: Page, log: Path) -> None:
    with serving("serve", log) as address:
        ranking = httpx.get(f"{address}api/ranking", timeout=600).json()
        row = ranking["rows"][1]
        first = open_answer(page, address, id=row["cascade"], now=ranking["now"])
        report("first post page of the log, opened from the ranking", first, "s", at_most=2)
    with serving("serve", log) as address:
        posts = httpx.get(f"{address}api/posts", timeout=600).json()["posts"]
        middle = sorted(posts, key=lambda post: post["age"])[len(posts) // 2]["cascade"]
        posted = httpx.get(f"{address}api/post", params={"id": middle}, timeout=600).json()["posted"]
        now = (datetime.fromisoformat(posted) + timedelta(hours=1)).isoformat()
        first = open_answer(page, address, id=middle, now=now)
        report("first post page of the log, at a moment not ranked before", first, "s", at_most=2)


def change_timeframes(page: Page, chart: str) -> list[float]:
    """Step through every timeframe, with this chart on the screen."""
    strip = page.get_by_role("slider")
    strip.press("End")
    page.locator(f"[data-chart={chart}]").evaluate("chart => chart.scrollIntoView()")
    page.evaluate(_DRAWN, True)
    times = []
    for _ in range(int(strip.get_attribute("aria-valuemax") or 0)):
        page.evaluate(_ARM, "keydown")
        page.keyboard.press("ArrowLeft")
        times.append(page.evaluate("window.taken"))
    return times


def change_degrees(page: Page) -> list[float]:
    field = page.get_by_role("spinbutton")
    times = []
    for degree in range(20, 20 + CHANGES):
        field.fill(str(degree))
        page.evaluate(_ARM, "submit")
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.taken"))
    return times


def main() -> None:
    arguments = parser(__doc__).parse_args()
    shares, rng = round(SHARES * arguments.scale), np.random.default_rng(0)
    path = arguments.cache / f"giant-posts-{shares}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.concat(giant(f"p{k}", shares, rng) for k in range(POSTS)).write_parquet(path)

    with sync_playwright() as playwright, ExitStack() as servers:
        chromium = os.environ.get("RIPPLECAST_CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1280, "height": 900}, locale="en-US"
        )
        first_pages(page, shaped_log("usual", round(EVENTS * arguments.scale), arguments.cache))
        address = servers.enter_context(serving("serve", path))
        report("first post that the server opens, loading its kernels", open_post(page, address, "p0"), "s")
        slowest = max(open_post(page, address, f"p{k}") for k in range(1, POSTS))
        report(f"page of a post with {shares:,} shares, not opened before", slowest, "s", at_most=1)
        changes = {"mean degree": change_degrees(page)} | {
            f"timeframe, {chart} on screen": change_timeframes(page, chart)
            for chart in ("volume", "exploration", "propagation", "tree")
        }
        for what, times in changes.items():
            report(
                f"changing the {what}, 95th percentile", float(np.percentile(times, 95)), "ms", at_most=100
            )


if __name__ == "__main__":
    main()
