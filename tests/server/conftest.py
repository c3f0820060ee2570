import pytest
from fastapi.testclient import TestClient

from ripplecast.live import days
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.app import create_app
from ripplecast.server.live.source import workspace_of
from ripplecast.store.writer import Store


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.setattr(days, "IDLE_SECONDS", 0)
    with Live(Store(tmp_path / "store", "Asia/Shanghai"), LiveOptions("prior", top=5)) as system:
        yield system


@pytest.fixture
def client(live):
    return TestClient(create_app(workspace_of(live)), base_url="http://localhost")
