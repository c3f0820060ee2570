import numpy as np
import pytest

import ripplecast as rc
from ripplecast.forecasting import ranked
from ripplecast.models.settings import Settings
from ripplecast.ranking import Standings, _last_place


@pytest.fixture(scope="module")
def log():
    return rc.simulate_stream(posts=300, days=3, reach=0.3, users=20_000, views=False, rng=2)


@pytest.mark.parametrize("model", ["ripple", "prior", "seismic"])
@pytest.mark.parametrize("sort", ["forecast", "to-come"])
@pytest.mark.parametrize("top", [1, 10, 1_000])
def test_the_top_is_that_of_forecasting_every_post(log, model, sort, top, monkeypatch):
    everything = rc.forecast(log, model=model)
    monkeypatch.setattr("ripplecast.ranking._BLOCK", 100)
    standings = Standings.at(model, log, log.end, Settings())
    for among in (None, np.arange(len(log)) % 3 == 0):
        expected = ranked(everything if among is None else everything.filter(among), top, sort)
        assert ranked(standings.contenders(top, sort, among), top, sort)["cascade"].equals(
            expected["cascade"]
        )


@pytest.mark.parametrize("top", [1, 3, 50])
@pytest.mark.parametrize("distinct", [2, 10**6])
def test_the_last_place_is_that_of_a_full_sort(top, distinct):
    values = np.random.default_rng(0).integers(distinct, size=20_000) * 1.0
    assert _last_place(values, top) == np.sort(values)[-top]


def test_most_posts_are_never_forecast(log):
    standings = Standings.at("prior", log, log.end, Settings())
    standings.contenders(3)
    assert np.isnan(standings.forecast).mean() > 0.5
