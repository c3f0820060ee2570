"""Small logs for the forecasting tests."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import strategies as st

import ripplecast as rc

ORIGIN = datetime(2026, 3, 2, tzinfo=UTC)

ages = st.one_of(
    st.integers(0, 900), st.integers(0, 20_000), st.integers(0, 500_000), st.sampled_from([0, 300, 600, 1200])
)


@st.composite
def cascades(draw, most=25):
    """The sorted times and the degrees of a post and its shares."""
    events = draw(st.lists(st.tuples(ages, st.integers(0, 50_000)), max_size=most))
    times, degrees = zip((0, draw(st.integers(0, 100_000))), *sorted(events), strict=True)
    return list(times), list(degrees)


def table(times, degrees=None, cascade="a", posted=0):
    return pl.DataFrame(
        {
            "cascade": cascade,
            "time": [ORIGIN + timedelta(seconds=float(posted + time)) for time in times],
            "action": ["post"] + ["share"] * (len(times) - 1),
            "degree": pl.Series([None] * len(times) if degrees is None else degrees, dtype=pl.Int64),
        }
    )


def log_of(times, degrees=None):
    return rc.read(table(times, degrees))


def many(count=60, spacing=40_000, seed=0):
    """An event table of posts made one after another, with some tens of shares each."""
    rng = np.random.default_rng(seed)
    tables = []
    for i in range(count):
        times = [0, *np.sort(rng.lognormal(rng.normal(7, 0.5), 2, rng.integers(25, 120)).round())]
        tables.append(table(times, rng.integers(50, 2_000, len(times)), f"p{i:02}", i * spacing))
    return pl.concat(tables)
