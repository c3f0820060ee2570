"""One server and one Chromium for the whole run. Any error in the page's console fails its test."""

import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

import pytest
from fastapi import FastAPI
from playwright.sync_api import Page, expect, sync_playwright

import ripplecast as rc
from ripplecast.server.app import PAGE, create_app
from ripplecast.server.running import address_of, listen, server_for
from ripplecast.server.workspace import Files, Workspace

# A first request may have to compile kernels.
PATIENCE = 60_000


@dataclass
class Site:
    app: FastAPI
    address: str
    page: Page
    errors: list[str] = field(default_factory=list)

    def open(self, source, /, **params):
        """Serve a log, a workspace or nothing, and load the page with these parameters in its address."""
        if not isinstance(source, Workspace):
            source = Workspace(None if source is None else Files("test.csv", source))
        # A page that was still asking about the last log would rightly be refused.
        self.page.goto("about:blank")
        self.app.state.workspace = source
        self.page.goto(f"{self.address}?{urlencode(params)}")
        self.settle()
        return self.page

    def settle(self):
        """Wait until nothing on the page is loading."""
        self.page.locator("main").wait_for()
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def expect_refusal(self, status):
        """Chromium logs each refused request as an error: require this one, and excuse it."""
        others = [error for error in self.errors if f"status of {status}" not in error]
        assert others != self.errors
        self.errors[:] = others


@pytest.fixture(scope="session")
def stream():
    """A small simulated log with every column, and with both finished and growing posts."""
    return rc.simulate_stream(posts=240, days=10, reach=0.3, users=50_000, rng=5)


@contextmanager
def serving(app):
    assert (PAGE / "index.html").exists(), "Build the page first: npm --prefix web run build"
    with listen("127.0.0.1", 0, None) as listener:
        server = server_for(app)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address_of(listener)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def served():
    app = create_app(Workspace())
    with serving(app) as address:
        yield app, address


# Playwright keeps an event loop running in this thread, which other tests' loops cannot share.
@pytest.fixture(scope="package")
def browser():
    installed = os.environ.get("RIPPLECAST_CHROMIUM") or shutil.which("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def site(served, browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}, locale="en-US") as context:
        context.set_default_timeout(PATIENCE)
        site = Site(*served, context.new_page())
        site.page.on("console", lambda line: line.type == "error" and site.errors.append(line.text))
        site.page.on("pageerror", lambda error: site.errors.append(str(error)))
        yield site
        assert site.errors == []
