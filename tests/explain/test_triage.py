from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import ripplecast as rc

START = datetime(2026, 3, 4, tzinfo=UTC)
NOW = START + timedelta(hours=12)


def post(name, shares, rng, **changes):
    """An ordinary post: a quick start, a shallow tree, public channels and a mixed audience."""
    users = [f"{name}-{index}" for index in range(shares + 1)]
    columns = {
        "cascade": name,
        "time": [START + timedelta(seconds=s) for s in [0, *np.sort(1 + rng.exponential(600, shares))]],
        "user": users,
        "parent": [None, *(users[rng.integers(min(index, 3))] for index in range(1, shares + 1))],
        "channel": rng.choice(["moments", "group_chat", "private_chat"], shares + 1, p=[0.7, 0.2, 0.1]),
        "region": rng.choice(list("ABCD"), shares + 1),
    }
    return pl.DataFrame(columns | changes)


def crowd(rng):
    return [post(f"usual{index}", rng.integers(60, 200), rng) for index in range(70)]


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    chain = [f"link{index}" for index in range(101)]
    waves = [START + timedelta(minutes=m) for m in [*np.linspace(0, 20, 51), *np.linspace(400, 420, 50)]]
    odd = [
        post("deep", 100, rng, user=chain, parent=[None, *chain[:-1]]),
        post("private", 100, rng, channel="private_chat"),
        post("narrow", 100, rng, region="A"),
        post("wave", 100, rng, time=waves),
        post("tiny", 10, rng, channel="private_chat"),
        post("large", 5_000, rng),
    ]
    return rc.read(pl.concat([*crowd(rng), *odd]))


@pytest.fixture(scope="module")
def found(log):
    return rc.triage(log, now=NOW, min_to_come=0)


def test_each_oddity_gets_its_flag_with_its_measure_and_nothing_else_is_flagged(found):
    assert set(found.select("cascade", "code", "value").rows()) == {
        ("deep", "deep_tree", 100),
        ("private", "private_chat", 1),
        ("narrow", "narrow_audience", 1),
        ("wave", "second_wave", 1),
    }


def test_a_flag_says_what_is_usual(found):
    usual = dict(found.select("code", "usual").rows())
    assert usual["private_chat"] == pytest.approx(0.1, abs=0.04)
    assert usual["narrow_audience"] == pytest.approx(0.25, abs=0.04)


def test_the_queue_holds_the_flagged_posts_that_are_still_spreading_largest_first(log):
    now = START + timedelta(hours=1)
    queue, ranking = (
        rc.triage(log, now=now, model="prior", min_to_come=0),
        rc.rank(log, None, now=now, model="prior"),
    )
    assert queue["to_come"].n_unique() > 1
    assert (
        queue["to_come"].to_list()
        == queue.join(ranking, on="cascade", maintain_order="left")["to_come_right"].to_list()
    )
    assert (queue["to_come"] * (queue["flags"].str.count_matches(",") + 1)).is_sorted(descending=True)
    assert rc.triage(log, now=START + timedelta(days=6)).is_empty()


def test_a_path_is_read_and_the_command_gives_each_reason(log, cli, tmp_path):
    rc.write(log, tmp_path / "log.parquet")
    assert "deep" in rc.triage(tmp_path / "log.parquet", now=NOW, min_to_come=0)["cascade"]
    run = cli("triage", tmp_path / "log.parquet", "--now", NOW.isoformat(), "--min-to-come", 0)
    assert "Its longest chain has 100 shares, where" in run.out
    assert "4 flagged" in run.err


def test_what_every_post_does_is_not_unusual():
    rng = np.random.default_rng(1)
    log = rc.read(pl.concat(crowd(rng)).with_columns(channel=pl.lit("private_chat")))
    assert rc.triage(log, now=NOW, min_to_come=0).is_empty()


def test_without_enough_peers_or_columns_nothing_is_flagged():
    rng = np.random.default_rng(2)
    assert rc.triage(rc.read(post("alone", 100, rng, channel="private_chat")), now=NOW).is_empty()
    assert rc.triage(
        rc.read(pl.concat(crowd(rng)).select("cascade", "time")), now=NOW, min_to_come=0
    ).is_empty()


def test_a_model_gets_the_columns_that_it_needs_and_a_horizon_that_it_covers():
    model = rc.train(rc.read("examples/shares.csv", posts="examples/posts.csv"), features=["length"])
    with pytest.raises(rc.RipplecastError, match='needs the column "length"'):
        rc.triage("examples/shares.csv", model=model)
    with pytest.raises(rc.RipplecastError, match="from 1h to 30d"):
        rc.triage("examples/shares.csv", horizon="90d")
