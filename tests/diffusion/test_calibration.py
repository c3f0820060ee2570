import json
from dataclasses import replace

import numba
import numpy as np
import pytest

import ripplecast as rc
from ripplecast.diffusion.svfr import fit as calibration
from ripplecast.diffusion.svfr.profile import log_profile, svfr_profile
from ripplecast.diffusion.svfr.search import SearchBudget
from ripplecast.io.write import write

NETWORK = rc.scale_free_network(5_000, rng=1)


@pytest.fixture(autouse=True)
def _little_effort(monkeypatch):
    monkeypatch.setattr(
        calibration, "QUICK", SearchBudget(networks=1, rows=5, scan_work=6e4, grid_work=(2e5, 5e5))
    )


def fit(log, **settings):
    return rc.fit_svfr(log, network=NETWORK, quick=True, **settings)


@pytest.mark.parametrize(("beta", "alpha"), [(0.3, 0.8), (0.4, 1.2), (0.5, 1.6)])
def test_the_papers_three_settings_are_told_apart(beta, alpha):
    result = fit(rc.simulate_svfr(NETWORK, beta=beta, alpha=alpha, messages=20_000, rng=1))
    assert beta - 0.05 < result.beta_low <= result.beta <= result.beta_high < beta + 0.05
    assert alpha - 0.3 < result.alpha_low <= result.alpha <= result.alpha_high < alpha + 0.3
    assert result.gamma_low < 0.091 < result.gamma_high
    assert result.fits_well


def test_a_log_without_views_needs_gamma_and_is_held_against_share_trees():
    log = rc.simulate_svfr(NETWORK, beta=0.3, alpha=0.8, gamma=0.15, messages=10_000, rng=2).counted()
    with pytest.raises(rc.RipplecastError, match=r"no views.*`gamma`"):
        fit(log)
    result = fit(log, gamma=0.15)
    assert (result.beta, result.alpha) == (pytest.approx(0.3, abs=0.04), pytest.approx(0.8, abs=0.2))
    assert "(given)" in str(result)


def test_a_crawl_that_lacks_small_cascades_is_compared_from_its_smallest_size():
    log = rc.simulate_svfr(NETWORK, messages=30_000, rng=3)
    result = fit(log.take(np.flatnonzero(log.sizes >= 12)))
    assert result.provenance.settings["min_size"] == 12
    assert result.alpha_low <= 0.8 <= result.alpha_high
    assert result.fits_well


def test_trees_of_another_kind_are_called_a_poor_fit():
    log = rc.simulate_rrt(size=[1, 30, 300], theta=0, count=100, rng=1)
    assert fit(log, gamma=0.5).verdict.startswith("SVFR does not describe this log")


def test_a_log_without_parents_is_fitted_on_its_sizes_on_any_number_of_threads(monkeypatch):
    log = replace(rc.simulate_svfr(NETWORK, messages=5_000, rng=4), parent=None)
    result = fit(log)
    assert "only the sizes were fitted" in result.verdict
    assert result.beta == pytest.approx(0.3, abs=0.06)
    assert len(result.plot().axes) == 4
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert fit(log).to_dict() == result.to_dict()


def test_too_little_to_fit_is_refused():
    with pytest.raises(rc.RipplecastError, match="at least 30 cascades, and the log has 29"):
        fit(rc.simulate_svfr(NETWORK, messages=29, rng=1))
    with pytest.raises(rc.RipplecastError, match="of about one size"):
        fit(rc.simulate_rrt(size=50, theta=1, count=40), gamma=0.1)
    with pytest.raises(rc.RipplecastError, match="hardly ever gives trees of 200 nodes"):
        rc.fit_svfr(rc.simulate_rrt(size=[200, 900], theta=1, count=20), gamma=0.1, nodes=100, quick=True)


def test_the_quick_profile_is_that_of_whole_simulated_logs():
    log = rc.simulate_svfr(messages=40_000, rng=5)
    for part in (log, log.counted()):
        model = svfr_profile(beta=0.3, alpha=0.8, gamma=0.091, views=part.has_views, min_size=5)
        data = log_profile(part, min_size=5)
        assert model.sizes["low"][0] == 5
        assert model.sizes["density"][:2].to_list() == pytest.approx(data.sizes["density"][:2], rel=0.12)


def test_the_command_prints_json_and_draws(cli, tmp_path):
    write(rc.simulate_svfr(nodes=5_000, messages=3_000, rng=1), tmp_path / "log.parquet")
    outputs = ("--json", "--plot", tmp_path / "fit.svg", "-o", tmp_path / "region.csv")
    run = cli("fit", "svfr", tmp_path / "log.parquet", "--nodes", 5_000, "--quick", "--seed", 7, *outputs)
    result = json.loads(run.out)
    assert result["beta"] == pytest.approx(0.3, abs=0.05)
    assert (result["seed"], result["version"], result["simulated"]) == (7, rc.__version__, True)
    assert sum(row["count"] for row in result["data"]["sizes"]) == 3_000
    assert "<svg" in (tmp_path / "fit.svg").read_text()
    assert (tmp_path / "region.csv").read_text().startswith("alpha,beta,beta_low,beta_high")
