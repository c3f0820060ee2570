import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.cascades import Cutoffs
from ripplecast.models.seismic.infectiousness import seismic_terms
from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel
from ripplecast.models.seismic.parameters import SeismicParameters
from tests.logs import ages, cascades, log_of
from tests.models import naive

REFERENCE = Path(__file__).parent / "reference"
LATER = "2030-01-01"
KERNELS = [DEFAULT_KERNEL, MemoryKernel(40, 1.0), MemoryKernel(900, 1.004), MemoryKernel(300, 1.6)]


@pytest.mark.parametrize("mean_degree", [100, 140])
def test_seismic_matches_the_r_package(mean_degree):
    expected = pl.read_csv(REFERENCE / "seismic_expected.csv", infer_schema_length=None).sort(
        "cascade", "age"
    )
    found = rc.forecast(
        REFERENCE / "seismic_events.csv", expected["age"].to_list(), model="seismic", mean_degree=mean_degree
    ).sort("cascade", "age")
    expected = expected.rename({f"forecast_degree_{mean_degree}": "forecast"})
    for column in (
        "age",
        "observed",
        "infectiousness",
        "infectiousness_low",
        "infectiousness_high",
        "forecast",
    ):
        np.testing.assert_allclose(found[column], [float(value) for value in expected[column]], rtol=1e-5)


@given(cascades(), ages, st.sampled_from(KERNELS), st.sampled_from(["seismic", "speed", "weseer"]))
def test_forecasts_follow_the_formulas(cascade, t, kernel, model):
    found = rc.forecast(log_of(*cascade), t, now=LATER, model=model, kernel=kernel)["forecast"].to_numpy()[0]
    assert found == pytest.approx(naive.forecast(model, *cascade, t, kernel), rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rounding", [1, 600])
def test_block_moments_equal_summing_event_by_event(kernel, rounding):
    rng = np.random.default_rng(1)
    times = [0, *np.sort(rng.lognormal(8, 2, 3_000) // rounding * rounding)]
    log = log_of(times, (rng.pareto(1, len(times)) * 100).astype(int))
    cutoffs, settings = (
        Cutoffs.grid([0], np.geomspace(30, 600_000, 40).round()),
        SeismicParameters(kernel=kernel),
    )
    together = seismic_terms(log, cutoffs, settings)
    for row in range(len(cutoffs)):
        alone = seismic_terms(log, cutoffs[row : row + 1], settings)
        assert together.exposure[row] == pytest.approx(alone.exposure[0], rel=1e-6)
        assert together.remaining[row] == pytest.approx(alone.remaining[0], rel=1e-10)


def test_the_whole_window_is_equation_4():
    times, degrees = [0, 60, 240, 900, 3000], [5000, 300, 90, 1400, 60]
    exposed = sum(
        n * (1 - naive.survival(3600 - t, DEFAULT_KERNEL)) for t, n in zip(times, degrees, strict=True)
    )
    found = rc.forecast(log_of(times, degrees), "1h", now=LATER, model="seismic", window="whole")
    assert found["infectiousness"][0] == pytest.approx(4 / exposed)


def test_speed_follows_the_given_timeframes():
    log = log_of([0, 10, 20, 30, 60, 70, 130], [9000] * 7)
    found = rc.forecast(log, "1m,2m,3m", now=LATER, model="speed", timeframes="1m")
    assert found["speed"].to_list() == [4, 1, 1]
    assert (found["adjusted_infectiousness"] / found["infectiousness"]).to_list() == pytest.approx(
        [1, 0.25, 0.25]
    )


def test_a_supercritical_cascade_is_flagged_and_weseer_stays_finite():
    log = log_of([0, *range(1, 200)], [5] * 200)
    seismic, weseer = (rc.forecast(log, model=model).row(0, named=True) for model in ("seismic", "weseer"))
    assert (seismic["forecast"], seismic["supercritical"]) == (math.inf, True)
    assert math.isfinite(weseer["forecast"])
    assert weseer["mean_degree"] == pytest.approx(0.9 * weseer["safe_mean_degree"])


def test_nobody_exposed_gives_no_forecast_and_says_so(caplog):
    assert rc.forecast(log_of([0, 10, 20, 30], [0] * 4), model="seismic")["forecast"].to_list() == [None]
    assert "nobody was exposed" in caplog.text


def test_unknown_degrees_count_as_the_mean_degree(caplog):
    times = [0, 100, 700, 900]
    unknown, known = (
        rc.forecast(log_of(times, degrees), model="seismic", mean_degree=77)["forecast"][0]
        for degrees in ([9000, None, None, 5], [9000, 77, 77, 5])
    )
    assert unknown == known
    assert "2 of 4 degrees are unknown" in caplog.text


def test_the_recommended_mean_degree_has_the_best_earlier_forecasts():
    rng = np.random.default_rng(3)
    times = [0, *np.sort(rng.lognormal(7.5, 1.5, 400).round())]
    log = log_of(times, [20_000, *rng.integers(20, 400, 400)])
    row = rc.forecast(log, "4h", now=LATER, model="weseer", mean_degree="auto").row(0, named=True)

    def error(initial):
        earlier = rc.forecast(log, naive.EDGES[1:9], now=LATER, model="weseer", mean_degree=initial)
        total = 0
        for age, observed, forecast in earlier.select("age", "observed", "forecast").rows():
            reached, now, end = (naive.survival(t - age / 2, DEFAULT_KERNEL) for t in (age, 14_400, 604_800))
            due = (forecast - observed) * (reached - now) / (reached - end)
            total += abs(math.log((1 + due) / (1 + row["observed"] - observed)))
        return total

    best = row["recommended_mean_degree"]
    assert all(error(best) <= error(140 * 2 ** (step / 2)) + 1e-9 for step in range(-14, 15))
    assert error(best) < error(140)


def test_sampled_delays_follow_the_kernel():
    delays = DEFAULT_KERNEL.sample(np.random.default_rng(0), 100_000)
    lags = [30, 300, 3_000, 600_000]
    expected = [naive.survival(lag, DEFAULT_KERNEL) for lag in lags]
    assert DEFAULT_KERNEL.survival(lags) == pytest.approx(expected)
    assert [(delays > lag).mean() for lag in lags] == pytest.approx(expected, abs=0.005)
