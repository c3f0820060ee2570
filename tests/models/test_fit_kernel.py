import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast._core.durations import DAY
from tests import logs

TRUE = rc.MemoryKernel(cutoff=120, theta=0.5)


@pytest.fixture(scope="module")
def events():
    """SEISMIC's own process with a known kernel, in a log that ends while its posts are still growing."""
    rng, rows = np.random.default_rng(0), []
    for cascade in range(150):
        waiting = [(int(rng.uniform(0, DAY / 4)), None, 3_000)]
        while waiting:
            time, parent, degree = waiting.pop()
            if time <= DAY / 4:
                rows.append((cascade, len(rows), parent, time, degree))
                delays = TRUE.sample(rng, rng.poisson(degree / 200))
                waiting += [(time + delay, len(rows) - 1, int(rng.choice([20, 300]))) for delay in delays]
    table = pl.DataFrame(
        rows, {"cascade": int, "user": int, "parent": int, "time": float, "degree": int}, orient="row"
    )
    return table.with_columns(time=logs.ORIGIN + pl.duration(seconds=pl.col("time").round()))


@pytest.mark.parametrize(("dropped", "method"), [([], "delays"), (["parent"], "times")])
def test_it_recovers_a_known_kernel_from_unfinished_posts(events, dropped, method):
    fit = rc.fit_kernel(events.drop(dropped), level=0.99)
    assert fit.method == method
    assert fit.cutoff_low < TRUE.cutoff < fit.cutoff_high < 1.6 * fit.cutoff_low
    assert fit.theta_low < TRUE.theta < fit.theta_high < 1.6 * fit.theta_low
    busy = fit.curve.filter(pl.col("shares") > 150)
    np.testing.assert_allclose(busy["observed"], TRUE.pdf(busy["delay"]), rtol=0.3)


def test_a_log_with_one_post_gets_no_interval(events):
    log = rc.read(events)
    fit = rc.fit_kernel(log.take([log.sizes.argmax()]))
    assert fit.to_dict()["theta_low"] is None
    assert "no interval" in str(fit)


def test_posts_whose_start_was_missed_are_left_out(events):
    log = rc.read(events)
    missed = pl.when(pl.int_range(pl.len()) >= 100).then(pl.lit("post time"))
    marked = replace(log, posts=log.posts.with_columns(unknown=missed))
    now = events["time"].max()
    assert rc.fit_kernel(marked, now=now).kernel == rc.fit_kernel(log.take(range(100)), now=now).kernel


def test_too_few_shares_are_refused():
    with pytest.raises(rc.RipplecastError, match="needs 50 shares"):
        rc.fit_kernel(logs.table([0, 5, 9]))


def test_the_command_draws_the_fit_and_its_json_serves_as_a_kernel(cli, events, tmp_path):
    events.write_parquet(tmp_path / "log.parquet")
    run = cli("fit", "kernel", tmp_path / "log.parquet", "--json", "--plot", tmp_path / "kernel.svg")
    (tmp_path / "kernel.json").write_text(run.out)
    assert rc.MemoryKernel.parse(tmp_path / "kernel.json") == rc.fit_kernel(events).kernel
    assert json.loads(run.out).keys() >= {"curve", "version", "seed", "settings"}
    assert "Reaction delay" in (tmp_path / "kernel.svg").read_text()
