import json
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from ripplecast._core.progress import collecting_notes, note, task
from ripplecast.server import cache
from ripplecast.server.cache import Cache
from ripplecast.server.live.source import workspace_of
from tests.live.feeds import wait_for


def test_a_result_is_computed_once_and_repeats_its_notes():
    kept, calls = Cache(), []

    def compute():
        calls.append(1)
        note("unknown", "{n} degrees are unknown.", n=3)
        return 7

    for _ in range(2):
        with collecting_notes() as notes:
            assert kept.get("key", compute) == 7
        assert [each.values for each in notes] == [{"n": 3}]
    assert len(calls) == 1


def test_results_of_an_old_revision_are_let_go():
    kept = Cache()
    old = weakref.ref(kept.get("key", lambda: np.zeros(1), revision=1))
    assert kept.get("key", lambda: 2, revision=2) == 2
    assert old() is None


def test_a_failure_is_not_kept():
    kept = Cache()
    with pytest.raises(ZeroDivisionError):
        kept.get("key", lambda: 1 / 0)
    assert kept.get("key", lambda: 2) == 2


def test_the_least_recently_used_results_go_when_memory_is_full(monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 2_000)
    kept = Cache()
    for key in "abcad":
        kept.get(key, lambda: np.zeros(100))
    assert kept.get("a", lambda: None) is not None
    assert kept.get("b", lambda: None) is None


def test_slow_jobs_report_progress_block_nothing_and_wait_for_a_free_slot(monkeypatch):
    monkeypatch.setattr(cache, "_job_slots", threading.BoundedSemaphore(1))
    kept, begun, release = Cache(), threading.Event(), threading.Event()

    def slow():
        with task("Fitting", 4) as advance:
            advance(1)
            begun.set()
            release.wait(60)
        return {"beta": 0.3}

    kept.job("fit", slow, dict)
    begun.wait(60)
    waiting = kept.job("fit", slow, dict)
    assert (waiting.status_code, json.loads(waiting.body)) == (202, {"label": "Fitting", "fraction": 0.25})
    assert kept.get("other", lambda: 1) == 1
    assert kept.job("another", lambda: 1 / 0, dict).status_code == 202
    release.set()
    kept.get("fit", slow)
    assert json.loads(kept.job("fit", slow, dict).body) == {"beta": 0.3, "notes": []}


def test_a_job_on_a_store_is_kept_for_a_while_from_its_end_however_long_it_took(live, monkeypatch):
    clock, release, calls = [0.0], threading.Event(), []
    monkeypatch.setattr(cache, "_WAIT", 0.01)
    monkeypatch.setattr(cache, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def backtest():
        calls.append(1)
        return release.wait(60)

    served = workspace_of(live)
    assert served.job("backtest", backtest, lambda _: {}).status_code == 202
    clock[0] += 3_600
    assert served.job("backtest", backtest, lambda _: {}).status_code == 202
    release.set()
    assert (served.job_result("backtest", backtest), len(calls)) == (True, 1)
    wait_for(lambda: not served.cache._running)
    clock[0] += 3_600
    assert (served.job_result("backtest", backtest), len(calls)) == (True, 2)
