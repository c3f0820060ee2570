import re
import shlex
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR
from ripplecast.models.seismic.memory import MemoryKernel

EXAMPLES = Path(__file__).parents[2] / "examples"
SETTINGS = {"posts": 900, "days": 20, "users": 200_000, "reach": 0.4, "rng": 1}


@pytest.fixture(scope="module")
def log():
    return rc.simulate_stream(**SETTINGS, reveal=True)


@pytest.fixture(scope="module")
def events(log):
    return log.to_polars()


def test_the_log_is_sound_and_cut_at_its_end(log, events):
    assert (len(log), log.simulated, log.dated, log.timezone) == (900, True, True, "Asia/Shanghai")
    assert not log.action[log.offsets[:-1]].any()
    assert not log.age[log.offsets[:-1]].any()
    assert events.select(pl.col("time").diff().over("cascade").min().dt.total_seconds()).item() >= 0
    assert "2026-03-15 20:30" < f"{events['time'].max():%Y-%m-%d %H:%M}" <= "2026-03-15 21:00"
    assert f"{events['time'].min():%Y-%m-%d %H:%M}" >= "2026-02-23 21:00"
    assert np.array_equal(log.degree[log.offsets[:-1]], log.posts["subscribers"])


def test_a_user_views_once_after_their_parent_shared_and_shares_after_viewing(events):
    assert not events.select("cascade", "user", "action").is_duplicated().any()
    views, sent = events.filter(action="view"), events.filter(pl.col("action") != "view")
    received = views.join(sent, left_on=["cascade", "parent"], right_on=["cascade", "user"], suffix="_sent")
    assert len(received) == len(views)
    assert (received["time"] > received["time_sent"]).all()
    assert (received["parent_channel"] == received["channel_sent"]).all()
    assert set(received["parent_channel"]) == {"official_account", "moments", "group_chat", "private_chat"}
    shares = events.filter(action="share")
    read = shares.join(views, on=["cascade", "user", "parent", "gender", "age", "region"], suffix="_viewed")
    assert len(read) == len(shares)
    assert (read["time"] > read["time_viewed"]).all()


def test_it_is_like_wechat(log, events):
    shares, sizes = events.filter(action="share"), log.counts.latest()
    assert shares["degree"].mean() == pytest.approx(140, rel=0.05)
    assert 0.002 < (shares["degree"] >= 1_000).mean() < 0.02
    assert np.median(sizes) < 10 < 1_000 < sizes.max()
    hours = shares["time"].dt.hour()
    assert hours.is_between(19, 22).sum() > 4 * hours.is_between(2, 5).sum()


def test_the_three_patterns_differ_in_pace(log):
    shares = log.counted()
    ages = np.split(shares.age, shares.offsets[1:-1])
    table = shares.posts.with_columns(late=np.array([np.quantile(age, 0.8) for age in ages]))
    large = table.filter((shares.sizes > 200) & (shares.ages_at(log.end) > 5 * DAY))
    late = dict(large.group_by("true_pattern").agg(pl.median("late")).rows())
    assert late["immediate outbreak"] < 8 * HOUR < late["rise and recession"] < late["wave-like"]
    assert late["wave-like"] > DAY


def test_views_and_threads_do_not_change_the_shares(log, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    plain = rc.simulate_stream(**SETTINGS, views=False)
    assert_frame_equal(plain.to_polars(), log.counted().to_polars())
    assert plain.posts.columns == [
        "cascade",
        "title",
        "link",
        "category",
        "length",
        "publisher",
        "subscribers",
    ]


def test_delays_follow_the_memory_kernel():
    kernel = MemoryKernel(cutoff=60, theta=2)
    log = rc.simulate_stream(300, users=50_000, reach=0.001, kernel=kernel, rng=1)
    events = (
        log.to_polars().with_columns(delay=log.age).filter(action="view", parent_channel="official_account")
    )
    # At four in the afternoon the waking clock runs at about its mean pace.
    delays = events.filter(pl.col("time").dt.hour().is_between(14, 16))["delay"]
    assert delays.median() == pytest.approx(45, rel=0.2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"posts": 0}, "`posts` is 0"),
        ({"days": 0}, "`days` is 0"),
        ({"end": "soon"}, "not a time"),
        ({"posts": 10**10}, "GB"),
    ],
)
def test_impossible_streams_are_refused(settings, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.simulate_stream(**settings)


def test_the_examples_are_what_their_commands_make(cli, tmp_path, monkeypatch):
    recipe = (EXAMPLES / "README.md").read_text()
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"^ripplecast (.*)", recipe, re.M):
        assert cli(*shlex.split(command)).code == 0
    exec(re.search(r"```python\n(.*?)```", recipe, re.S)[1], {})
    for name in ("shares.csv", "posts.csv", "totals.csv"):
        assert_frame_equal(pl.read_csv(name), pl.read_csv(EXAMPLES / name))
