from contextlib import ExitStack

import pytest

from ripplecast._core.durations import seconds
from ripplecast.live import days
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.models.base import Question
from ripplecast.store.writer import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def open_live(store, monkeypatch):
    """Opens the store without threads: a test calls `refresh` and `tidy` itself. Again, it is a restart."""
    monkeypatch.setattr(days, "IDLE_SECONDS", 0)
    with ExitStack() as stack:

        def open_it(horizon="7d", model="prior", features=(), **options):
            stack.close()
            chosen = LiveOptions(model, Question(seconds(horizon), features=features), **options)
            return stack.enter_context(Live(Store(store.path), chosen))

        yield open_it
