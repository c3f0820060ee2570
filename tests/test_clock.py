from datetime import timedelta

import pytest

from ripplecast import RipplecastError
from ripplecast._core.durations import each_in_seconds, format_duration, seconds


@pytest.mark.parametrize(
    "hour_and_a_half", ["90m", "1.5H", "1h30m", " 1 hour 30 min ", "5400", 5400, timedelta(0, 5400)]
)
def test_a_duration_can_be_spelled_many_ways(hour_and_a_half):
    assert seconds(hour_and_a_half) == 5400


@pytest.mark.parametrize("text", ["", "soon", "-1h", "1h30", "1mo", "h", float("nan"), -5, "9" * 400])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(RipplecastError, match="not a duration"):
        seconds(text)


def test_ages_are_sorted_and_distinct():
    assert each_in_seconds("1h, 10m,60m") == [600, 3600]


def test_a_length_is_spelled_in_its_two_largest_units():
    assert [format_duration(s) for s in (0, 59, 600, 5_400, 86_430, 93_784)] == [
        "0s",
        "59s",
        "10m",
        "1h30m",
        "1d",
        "1d2h",
    ]
