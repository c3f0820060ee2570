"""The page, its event stream and its token behind nginx with TLS, configured as the manual says."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.app import create_app
from ripplecast.server.live.source import workspace_of
from ripplecast.server.workspace import Workspace
from ripplecast.store.writer import Store
from tests.browser.conftest import PATIENCE, serving
from tests.live.feeds import feed, shares

TOKEN = "a+b &c=口令;"
BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
MANUAL = Path(__file__).parents[2] / "docs" / "web.md"

pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")


@contextmanager
def nginx(folder, upstream):
    """The manual's configuration, with only its addresses and paths changed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout ripplecast.key -out ripplecast.crt"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1]
    changes = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl": str(folder),
        "http://127.0.0.1:8000": upstream,
    }
    for given, ours in changes.items():
        server = server.replace(given, ours)
    scratch = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch}\n{server} }}"
    )
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}/"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder, app = tmp_path_factory.mktemp("nginx"), create_app(Workspace(), token=TOKEN)
    with serving(app) as upstream, nginx(folder, upstream.rstrip("/")) as address:
        trust = ssl.create_default_context(cafile=folder / "ripplecast.crt")
        with httpx.Client(base_url=address, verify=trust, trust_env=False, timeout=60) as client:
            yield app, client


@pytest.fixture
def live(proxied, tmp_path):
    with Live(Store(tmp_path / "store"), LiveOptions("prior")) as system:
        feed(system, shares("a", 5))
        proxied[0].state.workspace = workspace_of(system)
        yield system


def test_a_browser_signs_in_follows_the_feed_and_is_asked_again_when_its_cookie_goes(proxied, live, browser):
    link = f"{proxied[1].base_url}?page=live&theme=dark"
    with browser.new_context(ignore_https_errors=True, locale="en-US") as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(link)
        for typed in ("a wrong token", TOKEN):
            expect(page.get_by_role("alert")).to_have_count(int(typed == TOKEN))
            page.get_by_label("Token").fill(typed)
            page.get_by_role("button", name="Sign in").click()
        counts = page.locator("[data-value=observed]")
        expect(counts).to_have_text(["5"])
        assert page.url == link
        [cookie] = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

        feed(live, shares("b", 40))
        expect(counts).to_have_text(["40", "5"])
        expect(page.locator(".open-log")).to_contain_text("2 posts · 47 events")
        rule = "fetch('api/uploads', {method: 'POST', body: new FormData()}).then(answer => answer.status)"
        assert page.evaluate(rule) == 422, "the page's own requests pass the check of their origin"

        context.clear_cookies()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.url == link


def test_the_stream_needs_the_token_and_is_not_held_back(proxied, live):
    client = proxied[1]
    assert client.get("api/live/stream").status_code == 401
    assert client.get("api/health").status_code == 200
    with client.stream("GET", "api/live/stream", headers=BEARER) as stream:
        events = (line for line in stream.iter_lines() if line.startswith("data:"))
        assert '"cascade":"b"' not in next(events)
        feed(live, shares("b", 3))
        assert any('"cascade":"b"' in next(events) for _ in range(3))


def test_an_upload_over_the_proxys_default_limit_arrives(proxied):
    app, client = proxied
    app.state.workspace = Workspace()
    answer = client.post("api/uploads", files={"files": ("log.csv", b"x" * 3_000_000)}, headers=BEARER)
    assert answer.json()["files"] == ["log.csv"]
