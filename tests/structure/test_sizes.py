import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import ripplecast as rc
from ripplecast.structure.sizes import tails
from ripplecast.structure.sizes.fit import binned_slope, size_distribution


@pytest.fixture(scope="module")
def zipf():
    return np.random.default_rng(1).zipf(2.17, 200_000)


@given(st.floats(1.05, 30), st.integers(1, 10**6), st.integers(0, 1000))
def test_the_power_law_is_normalised_by_the_hurwitz_zeta(exponent, start, beyond):
    expected = -exponent * math.log(start + beyond) - math.log(special.zeta(exponent, start))
    found = tails.power_law_log_mass(np.array([start + beyond]), start, exponent)
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("start", [1, 7, 100])
def test_the_exponent_and_distance_equal_a_direct_calculation(zipf, start):
    tail = np.sort(zipf[zipf >= start])
    logs = np.log(tail).mean()
    best = optimize.minimize_scalar(lambda a: a * logs + math.log(special.zeta(a, start)), bounds=(1.1, 5)).x
    assert rc.fit_sizes(zipf, min_size=start).likelihood.value == pytest.approx(best, abs=1e-4)
    sizes = np.arange(start, 20_000)
    gaps = (
        np.searchsorted(tail, sizes) / len(tail) - 1 + special.zeta(best, sizes) / special.zeta(best, start)
    )
    assert rc.fit_sizes(zipf, min_size=start).distance == pytest.approx(np.abs(gaps).max(), abs=1e-5)


def test_both_methods_find_a_known_exponent_and_state_their_range(zipf):
    fit = rc.fit_sizes(zipf, min_size=10, slope_range=(10, 100))
    for exponent in (fit.likelihood, fit.slope):
        assert exponent.low < 2.17 < exponent.high < exponent.low + 0.15
    assert (fit.likelihood.smallest, fit.likelihood.count) == (10, (zipf >= 10).sum())
    assert (fit.slope.largest, fit.slope.count) == (100, ((zipf >= 10) & (zipf <= 100)).sum())
    assert fit.better != "lognormal"


def test_the_slope_of_an_exact_power_law_is_its_exponent():
    sizes = np.arange(10, 1001)
    assert binned_slope(np.repeat(sizes, np.rint(2e7 / sizes**2).astype(int)), 10, 1000) == pytest.approx(
        2, abs=0.01
    )
    assert math.isnan(binned_slope(sizes, 2000, 3000))


def test_the_lower_bound_is_chosen_where_the_power_law_begins(zipf):
    sizes = np.r_[zipf[zipf >= 20], np.random.default_rng(2).integers(1, 20, 5_000)]
    fit = rc.fit_sizes(sizes)
    assert 17 <= fit.likelihood.smallest <= 40
    assert fit.likelihood.low < 2.17 < fit.likelihood.high


def test_a_lognormal_is_told_from_a_power_law():
    sizes = np.rint(stats.lognorm(1.1, scale=math.exp(4)).rvs(20_000, random_state=1)).clip(1)
    fit = rc.fit_sizes(sizes, min_size=30)
    assert fit.better == "lognormal"
    assert (fit.lognormal.mu, fit.lognormal.sigma) == pytest.approx((4, 1.1), abs=0.07)
    assert "Over all sizes, a lognormal fits better" in rc.fit_sizes(sizes).verdict


def test_the_density_is_the_share_of_cascades_per_size():
    bins = size_distribution([1, 1, 2, 10, 15, 16, 1, 1])
    assert bins.select("low", "high", "count").rows() == [(1, 1, 4), (2, 2, 1), (10, 15, 2), (16, 25, 1)]
    assert bins["density"].to_list() == pytest.approx([1 / 2, 1 / 8, 2 / 8 / 6, 1 / 8 / 10])


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ([1, 2, 3], {}, "Too few cascades"),
        ([], {}, "Too few cascades"),
        (range(1, 100), {"min_size": 95}, "5 have a size of 95"),
        ([7] * 100, {}, "only 1 different size"),
        (range(100), {}, "A size is 0"),
        ([1.5] * 100, {}, "A size is 1.5"),
        ([[1, 2], [3, 4]], {}, "Give a log"),
        (range(1, 100), {"slope_range": (50, 10)}, "end of the slope's range"),
        (range(1, 100), {"level": 95}, "`level` is 95"),
    ],
)
def test_what_cannot_be_fitted_is_refused(sizes, options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.fit_sizes(sizes, **options)


@pytest.mark.parametrize("by", ["category", "Category", "分类"])
def test_groups_are_named_as_posts_are_selected(by):
    rows = [(post, "ab"[post % 2], time) for post in range(100) for time in range(1 + post % 7)]
    table = pl.DataFrame(rows, schema=["cascade", "分类", "time"], orient="row")
    assert {name: fit.cascades for name, fit in rc.fit_sizes(table, by=by).fits.items()} == {"a": 50, "b": 50}


def test_a_comparison_names_the_groups_whose_tail_is_too_short():
    sizes = {"narrow": [5, 6, 7, 8] * 10, "wide": [5, 10, 20, 80] * 10}
    logs = {name: rc.simulate_rrt(size=each, theta=1, rng=0) for name, each in sizes.items()}
    assert "narrow: The tail spans less than a factor of 10" in repr(rc.fit_sizes(logs, min_size=5))
