from datetime import timedelta

import pytest

import ripplecast as rc
from tests.logs import ORIGIN, log_of

TIMES = [0, 30, 100, 200, 500, 700, 900, 2_000, 50_000, 100_000, 700_000]
LOG = log_of(TIMES, [8_000] + [150] * 10)


def test_each_ape_exists_only_once_its_time_has_passed():
    def first_row(days):
        return rc.timeline(LOG, "a", now=ORIGIN + timedelta(days=days)).row(0, named=True)

    young, day_old, finished = first_row(0.5), first_row(2), first_row(9)
    assert (young["weseer_ape1"], young["weseer_ape2"], day_old["weseer_ape2"]) == (None, None, None)
    assert day_old["weseer_ape1"] == pytest.approx(abs(young["weseer"] - 8) / 8)
    assert finished["weseer_ape2"] == pytest.approx(abs(young["weseer"] - 9) / 9)


def test_the_last_timeframe_ends_now():
    found = rc.timeline(LOG, "a", now=ORIGIN + timedelta(minutes=35))
    assert found.select("start", "age", "shares").rows() == [(0, 600, 4), (600, 1_200, 2), (1_200, 2_100, 1)]
    assert found["hindsight"].null_count() == 3


def test_hindsight_scales_by_the_next_frame():
    first = rc.timeline(LOG, "a").row(0, named=True)
    assert first["hindsight_infectiousness"] == pytest.approx(first["infectiousness"] * 2 / 4)
