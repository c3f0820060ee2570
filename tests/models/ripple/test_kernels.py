import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ripplecast.cascades import offsets_of
from ripplecast.models.ripple.daily_cycle import DailyCycle
from ripplecast.models.ripple.descent import TrainingSet, loss_gradient
from ripplecast.models.ripple.distribution import GrowthDistribution
from ripplecast.models.ripple.network import OUTPUTS, STAGES
from ripplecast.models.ripple.prefix import EventPrefix
from tests.models.ripple import naive


@pytest.mark.parametrize("seed", range(3))
def test_loss_slopes_are_the_derivatives_of_the_loss(seed):
    rng = np.random.default_rng(seed)
    by_stage = rng.uniform(1, 9, STAGES), rng.poisson(5, STAGES).cumsum(), *rng.uniform(0.1, 1, (2, STAGES))
    lessons = TrainingSet(*(np.array([value], np.float32) for value in ([1], 20, 0.8, 1.1, *by_stage)))
    steps = rng.normal(0, 0.3, OUTPUTS)
    slopes = np.empty((1, OUTPUTS), np.float32)
    loss_gradient(lessons, np.array([0]), steps[None].astype(np.float32), 1.0, slopes)
    expected = [
        (naive.loss(lessons, steps + nudge, steps) - naive.loss(lessons, steps - nudge, steps)) / 2e-5
        for nudge in 1e-5 * np.eye(OUTPUTS)
    ]
    np.testing.assert_allclose(slopes[0], expected, rtol=1e-3, atol=1e-3)


@given(st.lists(st.lists(st.sampled_from([-1, 0, 1, 2, 8, 64, 2**31 - 1]), min_size=1), min_size=1))
def test_running_figures_start_afresh_in_each_cascade(cascades):
    codes = np.concatenate(cascades).astype(np.int32)
    offsets = offsets_of(np.array([len(cascade) for cascade in cascades]))
    seen, shares = EventPrefix(np.arange(len(codes)), offsets, offsets[:-1]), np.diff(offsets) - 1
    assert seen.occurrences(codes).tolist() == [n for cascade in cascades for n in naive.occurrences(cascade)]
    assert seen.sums(codes, shares).tolist() == [sum(cascade[1:]) for cascade in cascades]
    assert seen.maxima(codes, shares).tolist() == [max([0, *cascade[1:]]) for cascade in cascades]


def test_score_is_the_inverse_of_further():
    rng = np.random.default_rng(0)
    outlook = GrowthDistribution(rng.lognormal(2, 2, (STAGES, 200)), *rng.uniform(0.2, 2, (2, STAGES, 200)))
    scores = rng.uniform(-3, 3, 200)
    np.testing.assert_allclose(outlook.score(outlook.further(scores)), scores, atol=1e-3)


def test_rhythm_sees_the_morning_coming():
    rhythm = DailyCycle.of(np.arange(8 * 3_600.0, 20 * 3_600, 10), np.ones(4_320))
    ahead = rhythm.features(np.array([7.0, 14, 19.5]) * 3_600, np.full(3, 3_600.0))["busy_ahead"]
    assert ahead[0] > 1
    assert ahead[1] == pytest.approx(0, abs=1e-6)
    assert ahead[2] < -0.5
