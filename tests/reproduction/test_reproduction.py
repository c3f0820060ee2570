import json

import polars as pl
import pytest

import ripplecast as rc
from ripplecast.diffusion.svfr import fit as calibration
from ripplecast.diffusion.svfr.search import SearchBudget
from ripplecast.io.write import write
from ripplecast.reproduction import experiments


def test_a_log_takes_the_place_of_wechat_beside_the_papers_claims(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        calibration, "QUICK", SearchBudget(networks=1, rows=5, scan_work=5e4, grid_work=(3e5,))
    )
    monkeypatch.setattr(experiments, "_FEWEST_CASCADES", 1_000)
    write(rc.simulate_svfr(gamma=0.12, messages=4_000, rng=1), tmp_path / "log.parquet")
    folder = tmp_path / "new" / "figures"
    run = cli("reproduce", tmp_path / "log.parquet", "-o", folder, "--scale", 0.01, "--figures", "svg")
    assert run.code == 0
    figures = {f"figure{number}.{kind}" for number in (2, 4, 5, 6, 7, 8, 9) for kind in ("svg", "csv")}
    assert {path.name for path in folder.iterdir()} == {*figures, "comparison.csv", "run.json"}
    assert json.loads((folder / "run.json").read_text())["settings"]["scale"] == 0.01
    assert "Simulated log" in pl.read_csv(folder / "figure9.csv")["series"]

    verdicts = dict(pl.read_csv(folder / "comparison.csv", infer_schema=False)["quantity", "verdict"].rows())
    assert verdicts["Second peak in the sizes at β = 0.3, α = 0"] == "agrees"
    assert verdicts["λ as α grows"] == "agrees"
    assert verdicts["λ at β = 0.4, α = 1.2: likelihood from size 100"] == "disagrees"
    assert verdicts["Simulated log: γ, mean over trees of 100 or more"] == "unlike WeChat"


def test_what_cannot_work_is_refused_before_the_long_run(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(rc.RipplecastError, match="is a file"):
        rc.reproduce(output=tmp_path / "taken")
    with pytest.raises(rc.RipplecastError, match="png, svg, pdf"):
        rc.reproduce(output=tmp_path, format="gif")
    with pytest.raises(rc.RipplecastError, match="100 users or more"):
        rc.reproduce(rc.simulate_rrt(size=10, theta=1, count=50))
