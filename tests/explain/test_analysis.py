import pytest

from ripplecast.explain.analysis import next_round_size


@pytest.mark.parametrize(
    ("count", "forecast", "size"),
    [
        (0, 3, 10),
        (10, 12, 20),
        (288, 331, 300),
        (288, 900, 500),
        (6_301, 70_000, 10_000),
        (1_000, 1_001, 2_000),
    ],
)
def test_the_next_round_size_is_the_roundest_that_the_forecast_reaches(count, forecast, size):
    assert next_round_size(count, forecast) == size
