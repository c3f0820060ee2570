import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from ripplecast.cascades import Cascades, offsets_of
from ripplecast.models.ripple.blas import one_thread
from ripplecast.models.ripple.distribution import GrowthDistribution
from ripplecast.models.ripple.features.daily_cycle import DailyCycle
from ripplecast.models.ripple.features.prefix import EventPrefix
from ripplecast.models.ripple.features.running import audience_figures, link_figures
from ripplecast.models.ripple.training.descent import STAGES, draw, loss_gradient
from tests.models.ripple import naive


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_loss_where_counts_are_large(seed):
    rng = np.random.default_rng(seed)
    logs = rng.normal(np.repeat([10, 0, 0], STAGES), 0.5)
    further, weight = rng.lognormal(10, 1, STAGES).cumsum(), rng.random(STAGES)
    gradient = loss_gradient(logs[:, None], further[:, None], weight[:, None], np.ones((STAGES, 1)))
    expected = [
        (naive.loss(logs + nudge, logs, further, weight) - naive.loss(logs - nudge, logs, further, weight))
        / 2e-6
        for nudge in 1e-6 * np.eye(len(logs))
    ]
    np.testing.assert_allclose(gradient[:, 0], expected, atol=1e-3)


@pytest.mark.parametrize(("at_least", "pulled"), [(1e-3, False), (1e9, True)])
def test_a_censored_outcome_only_pulls_upwards(at_least, pulled):
    ones = np.ones((STAGES, 1))
    gradient = loss_gradient(np.repeat([[9.0], [0], [0]], STAGES, axis=0), at_least * ones, ones, 0 * ones)
    assert (gradient[:STAGES] < 0).all() if pulled else not gradient.any()


@given(st.lists(st.integers(0, 9), min_size=1).filter(any), st.integers(1, 500))
def test_each_example_is_drawn_as_often_as_its_chance_says(chances, count):
    drawn = draw(np.array(chances, float), count, np.random.default_rng(0))
    assert len(drawn) == count
    assert np.bincount(drawn, minlength=len(chances)) == pytest.approx(
        count * np.array(chances) / sum(chances), abs=1
    )


@given(st.lists(st.lists(st.sampled_from([-1, 0, 1, 2, 8, 64, 2**31 - 1]), min_size=1), min_size=1))
def test_running_figures_start_afresh_in_each_cascade(cascades):
    codes = np.concatenate(cascades).astype(np.int32)
    offsets = offsets_of(np.array([len(cascade) for cascade in cascades]))
    seen, shares = EventPrefix(np.arange(len(codes)), offsets, offsets[:-1]), np.diff(offsets) - 1
    assert seen.sums(codes, shares).tolist() == [sum(cascade[1:]) for cascade in cascades]


CODES = st.sampled_from([-1, 0, 1, 2, 8, 64, 2**31 - 1])
DEGREES = st.sampled_from([np.nan, 0, 49.5, 50, 1_000, 10_000, 2.0**100])


@given(st.lists(st.lists(st.tuples(CODES, CODES, DEGREES), min_size=1), min_size=1), st.data())
def test_the_figures_of_audience_and_links_hold_in_whatever_order_they_are_asked_for(cascades, data):
    user, parent, degree = np.concatenate(cascades).T
    offsets, posts = offsets_of(np.array(list(map(len, cascades)))), np.arange(len(cascades))
    log = Cascades(None, posts, offsets, user, user, None, user.astype(np.int32), parent.astype(np.int32))
    for _ in range(3):
        counts = np.array([[data.draw(st.integers(0, len(rows) - 1)) for rows in cascades] for _ in range(2)])
        audience = audience_figures(degree.astype(np.float32), offsets[:-1], counts)
        links = link_figures(log, posts, counts)
        for at, count in np.ndenumerate(counts):
            users, parents, degrees = zip(*cascades[at[1]][: count + 1], strict=True)
            assert [figure[at] for figure in audience.values()] == pytest.approx(naive.audience(degrees[1:]))
            assert [figure[at] for figure in links.values()] == naive.links(users, parents)


def test_the_users_own_blas_threads_come_back_after_overlapping_forecasts():
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_thread(), one_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == before


def test_score_is_the_inverse_of_further():
    rng = np.random.default_rng(0)
    distribution = GrowthDistribution(
        rng.lognormal(2, 2, (STAGES, 200)), *rng.uniform(0.2, 2, (2, STAGES, 200))
    )
    scores = rng.uniform(-3, 3, 200)
    np.testing.assert_allclose(distribution.score(distribution.further(scores)), scores, atol=1e-3)


def test_the_daily_cycle_sees_the_morning_coming():
    cycle = DailyCycle.of(np.arange(8 * 3_600.0, 20 * 3_600, 10), np.ones(4_320))
    ahead = cycle.features(np.array([7.0, 14, 19.5]) * 3_600, np.full(3, 3_600.0))["busy_ahead"]
    assert ahead[0] > 1
    assert ahead[1] == pytest.approx(0, abs=1e-6)
    assert ahead[2] < -0.5
