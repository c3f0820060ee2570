import os
import sys
from dataclasses import dataclass
from functools import cache

import pytest
from fastapi import FastAPI
from hypothesis import HealthCheck, settings
from pydantic import TypeAdapter

from ripplecast.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process. An unexpected exception fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ripplecast", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session", autouse=True)
def replies_fit_their_models():
    """Hold every reply in every test to its route's response model, which the page's types come from."""
    call, adapter = FastAPI.__call__, cache(TypeAdapter)

    async def checking(app, scope, receive, send):
        start = {}

        async def sending(message):
            model = getattr(scope.get("route"), "response_model", None)
            if message["type"] == "http.response.start":
                start.update(message)
            elif model and start["status"] == 200:
                adapter(model).validate_json(message["body"])
            await send(message)

        await call(app, scope, receive, sending)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FastAPI, "__call__", checking)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
