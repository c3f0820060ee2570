import numpy as np

import ripplecast as rc
from ripplecast.datasets.totals import as_totals
from tests.io.logs import read_text, readings


def test_events_are_read_by_the_clock_until_the_log_ends():
    shares = "".join(f"p,2026-03-04 {time}\n" for time in ("09:20", "09:30", "10:00", "10:01", "12:00"))
    log = read_text(f"cascade,time\n{shares}")
    assert readings(as_totals(log, "1h")) == {"p": [(2_400, 2), (6_000, 3), (9_600, 4)]}
    assert readings(as_totals(log, "1h", tracked="1h")) == {"p": [(2_400, 2), (6_000, 3)]}


def test_simulated_totals_rise_and_say_that_they_are_simulated():
    log = rc.simulate_totals(30, 2, users=10_000, missed=0.2, rng=1)
    inside = np.diff(log.cascade_of_events()) == 0
    assert all((np.diff(total)[inside] >= 0).all() for total in log.totals.values())
    assert (log.totals["likes"] <= log.totals["views"]).all()
    assert 0.1 < (np.diff(log.age)[inside] > 3_600).mean() < 0.3
    found = rc.inspect(log)
    assert (found.simulated, found.interval, found.readings) == (True, 3_600, len(log.age) - 30)
    assert found.views == log.with_measure("views").counts.latest().sum() > found.shares > 0
