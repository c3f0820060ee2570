import numpy as np
import pytest

import ripplecast as rc
from ripplecast.models.base import Question
from ripplecast.models.registry import resolve_model
from ripplecast.ranking import TopK, _last_place, ranked


@pytest.fixture(scope="module")
def log():
    return rc.simulate_stream(posts=300, days=3, reach=0.3, users=20_000, views=False, rng=2)


@pytest.mark.parametrize("model", ["ripple", "prior", "seismic"])
@pytest.mark.parametrize("sort", ["forecast", "to-come", "observed", "newest"])
@pytest.mark.parametrize("top", [1, 10, 1_000])
def test_the_top_is_that_of_forecasting_every_post(log, model, sort, top, monkeypatch):
    everything = rc.forecast(log, model=model)
    monkeypatch.setattr("ripplecast.ranking._BLOCK", 100)
    engine = TopK.at(resolve_model(model), log, log.end, Question())
    for among in (None, np.arange(len(log)) % 3 == 0):
        expected = ranked(everything if among is None else everything.filter(among), top, sort)
        assert engine.best(top, sort, among)["cascade"].equals(expected["cascade"])


@pytest.mark.parametrize("top", [1, 3, 50])
@pytest.mark.parametrize("distinct", [2, 10**6])
def test_the_last_place_is_that_of_a_full_sort(top, distinct):
    values = np.random.default_rng(0).integers(distinct, size=20_000) * 1.0
    assert _last_place(values, top) == np.sort(values)[-top]


def test_most_posts_are_never_forecast(log):
    engine = TopK.at(resolve_model("prior"), log, log.end, Question())
    engine.best(3)
    assert engine.scored < len(log) / 2
