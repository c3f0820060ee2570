"""The demo's start, and the ranking page in a real Chromium on a simulated day of 1.5 million posts.

A change is timed from its input event until the new rows on the screen are painted. Each round jumps two
hours back, so nothing that is timed comes from a cache that the same change filled.
`benchmarks.post_page` times a post.
"""

import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx
import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.day import wechat_day
from benchmarks.measure import RIPPLECAST, parser, report

ROUNDS = 7
READING_TIME = 15

_PAINTED = """async () => {
  while (!document.querySelector("table.ranking") || document.querySelector(".loaded[aria-busy=true]"))
    await new Promise((resolve) => setTimeout(resolve, 2));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now();
}"""
_ARM = f"""(type) => {{
  window.taken = new Promise((resolve) => addEventListener(type, ({{ timeStamp }}) =>
    setTimeout(async () => resolve(await ({_PAINTED})() - timeStamp)), {{ once: true }}));
}}"""


@contextmanager
def serving(*arguments: object) -> Iterator[str]:
    """Run a command that serves, on a free port, and give its address."""
    command = [*RIPPLECAST, *map(str, arguments), "--port", "0", "--no-open"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def time_to_ranking(*arguments: object) -> float:
    started = time.perf_counter()
    with serving(*arguments) as address:
        httpx.get(f"{address}api/ranking", timeout=600).raise_for_status()
        return time.perf_counter() - started


def load(page: Page, address: str) -> float:
    page.goto(address, wait_until="commit")
    return page.evaluate(_PAINTED) / 1000


def changes(page: Page, round_: int) -> dict[str, tuple[str, Callable[[], object]]]:
    """Each change, with the event that starts it."""

    def sort(name: str) -> tuple[str, Callable[[], object]]:
        return "click", page.get_by_role("button", name=name, exact=True).click

    return {
        "moment": ("input", lambda: page.get_by_role("slider").fill(str(287 - 25 * round_))),
        "order to shares so far": sort("So far"),
        "order to forecast": sort("Forecast"),
        "order to newest": sort("Newest"),
        "order back to still to come": sort("Still to come"),
        "search": ("input", lambda: page.get_by_role("searchbox").fill(f"p{123 + round_}")),
        "search back to all": ("input", lambda: page.get_by_role("searchbox").fill("")),
    }


def main() -> None:
    arguments = parser(__doc__).parse_args()
    time_to_ranking("demo")
    report("demo, compiled: from the command to its first ranking", time_to_ranking("demo"), "s", at_most=10)

    day = wechat_day(arguments.cache, arguments.scale)
    started = time.perf_counter()
    with serving("serve", day) as address, sync_playwright() as playwright:
        posts = httpx.get(f"{address}api/ranking", timeout=600).json()["growing"]
        report(f"serve: reading {posts:,} posts, learning and ranking", time.perf_counter() - started, "s")
        chromium = os.environ.get("RIPPLECAST_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 900}, locale="en-US")
        report("ranking page, as it opens", load(page, address), "s", at_most=1)
        fresh = load(page, f"{address}?now=2026-03-04T23:20")
        report("ranking page, at a moment not ranked before", fresh, "s", at_most=1)

        # As a reader would, look at the page for a while. The server learns the day's checkpoints meanwhile.
        page.wait_for_timeout(READING_TIME * 1_000)
        times = defaultdict(list)
        for round_ in range(ROUNDS):
            for name, (event, act) in changes(page, round_).items():
                page.evaluate(_ARM, event)
                act()
                times[name].append(page.evaluate("window.taken"))
        for name, taken in times.items():
            report(
                f"changing the {name}, 95th percentile",
                np.percentile(taken, 95),
                "ms",
                at_most=300 if name == "moment" else 100,
            )


if __name__ == "__main__":
    main()
