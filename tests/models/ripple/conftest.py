from dataclasses import replace

import numpy as np
import pytest

import ripplecast as rc


@pytest.fixture(scope="session")
def stream():
    """A simulated log with every kind of column, and mostly tiny posts."""
    return rc.simulate_stream(1_200, days=24, rng=3, reach=0.03, users=20_000)


@pytest.fixture(scope="session")
def halves(stream):
    """The finished posts, dealt into some to learn from and some to forecast."""
    finished = np.flatnonzero(stream.ages_at(stream.end) >= 7 * 86_400)
    return finished[::2], finished[1::2]


@pytest.fixture(scope="session")
def trained(stream, halves):
    return rc.train(stream, among=halves[0])


@pytest.fixture(scope="session")
def times_only(stream):
    shares = stream.counted()
    return replace(shares, degree=None, user=None, parent=None, labels=None, posts=shares.posts[["cascade"]])
