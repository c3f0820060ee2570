import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR
from ripplecast.cascades import Cutoffs
from ripplecast.models.patterns import patterns
from tests.logs import log_of

rng = np.random.default_rng(0)
OUTBREAK = rng.exponential(HOUR, 500)
SLOW_START = rng.gamma(4, 2 * HOUR, 500)
WAVES = np.concatenate([rng.normal(day * DAY + 5 * HOUR, HOUR, 200) for day in range(3)])


def pattern(times, age):
    return patterns(log_of([0, *np.sort(times)]), Cutoffs.grid([0], [age]))[0]


@pytest.mark.parametrize(
    ("times", "age", "expected"),
    [
        (OUTBREAK, 600, "immediate outbreak"),
        (OUTBREAK, 6 * DAY, "immediate outbreak"),
        (SLOW_START, 6 * HOUR, "rise and recession"),
        (SLOW_START, 6 * DAY, "rise and recession"),
        (WAVES, 20 * HOUR, "rise and recession"),
        (WAVES, 2 * DAY, "wave-like"),
        (OUTBREAK[:9], DAY, None),
    ],
)
def test_the_pattern_is_that_of_the_shares_so_far(times, age, expected):
    assert pattern(times, age) == expected


def test_chance_alone_makes_no_waves():
    steady = [pattern(np.random.default_rng(seed).uniform(0, DAY, 60), DAY) for seed in range(20)]
    assert steady.count("wave-like") <= 2


@pytest.mark.parametrize(
    ("first", "scale", "expected"),
    [(60, 1, "immediate outbreak"), (70 * 60, 1, "immediate outbreak"), (DAY, 1, None), (60, 1_000, None)],
)
def test_totals_have_a_pattern_only_where_their_readings_show_it(first, scale, expected):
    ages = first + HOUR * np.arange(12)
    counts = np.searchsorted(np.sort(OUTBREAK), ages) * scale
    views = [str(count) if count < 100_000 else "10万+" for count in counts]
    log = rc.read(pl.DataFrame({"cascade": "a", "time": ages, "views": views}))
    assert patterns(log, Cutoffs.grid([0], ages[-1:]))[0] == expected
