import subprocess
import sys

import polars as pl
import pytest
from rich.cells import cell_len

import ripplecast as rc
from tests.logs import many, table


@pytest.fixture
def shares(tmp_path):
    many(30).write_csv(tmp_path / "shares.csv")
    return tmp_path / "shares.csv"


def test_forecast_writes_what_python_returns(cli, shares, tmp_path):
    run = cli(
        "forecast",
        shares,
        "--at",
        "10m,1h",
        "--model",
        "weseer",
        "--margin",
        0.5,
        "-o",
        tmp_path / "f.parquet",
    )
    assert (run.code, run.out) == (0, "")
    expected = rc.forecast(shares, "10m,1h", model="weseer", margin=0.5)
    assert pl.read_parquet(tmp_path / "f.parquet")["forecast"].equals(expected["forecast"])


def test_rank_prints_the_top_in_order(cli, shares):
    run = cli("rank", shares, "--top", 3, "--model", "weseer")
    assert [line.split()[1] for line in run.out.splitlines()[-3:]] == list(
        rc.rank(shares, 3, model="weseer")["cascade"]
    )


def test_ids_are_printed_as_text(cli, tmp_path):
    table([0, 10], cascade="[red]x\x1b[2J").write_parquet(tmp_path / "odd.parquet")
    out = cli("rank", tmp_path / "odd.parquet", "--model", "weseer").out
    assert "[red]x" in out
    assert "\x1b" not in out


def test_evaluate_always_shows_the_baselines(cli, shares, tmp_path):
    assert cli("evaluate", shares, "--model", "weseer", "--at", "1h", "-o", tmp_path / "scores.csv").code == 0
    assert pl.read_csv(tmp_path / "scores.csv")["model"].to_list() == [
        "weseer",
        "growth",
        "typical",
        "linear",
        "boosted",
    ]


def test_a_forecast_file_scores_as_its_model_does(cli, shares, tmp_path):
    cli("forecast", shares, "--at", "1h", "--model", "seismic", "-o", tmp_path / "mine.csv")
    scores = rc.evaluate(shares, models="seismic", forecasts=tmp_path / "mine.csv")
    assert scores.filter(model="yours")["median_ape"][0] == pytest.approx(scores["median_ape"][0])


@pytest.mark.parametrize(
    "bad", [("--model", "oracle"), ("--at", "soon"), ("--now", "then"), ("--horizon", "1y")]
)
def test_a_failed_run_gives_one_message_and_keeps_the_output(cli, shares, tmp_path, bad):
    (tmp_path / "out.csv").write_text("kept")
    run = cli("forecast", shares, *bad, "-o", tmp_path / "out.csv")
    assert run.code == 1
    assert len(run.err.splitlines()) == 1
    assert bad[1] in run.err
    assert (tmp_path / "out.csv").read_text() == "kept"


def test_the_command_line_loads_no_heavy_library_until_needed():
    check = "import sys, ripplecast.cli; print({'numpy', 'polars', 'numba', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_a_ranking_fits_a_narrow_terminal_and_loses_nothing(cli, tmp_path, monkeypatch):
    title = "一篇标题很长的文章" * 6
    table(range(0, 900, 9), cascade="5" * 19).with_columns(title=pl.lit(title)).write_csv(tmp_path / "a.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    out = cli("rank", tmp_path / "a.csv", "--model", "prior", "--passing", 500).out
    assert max(map(cell_len, out.splitlines())) <= 60
    assert title in "".join(out.split())
    assert "probability" in out


def test_max_age_lists_only_young_posts(cli, shares):
    run = cli("rank", shares, "--max-age", "5d", "--top", 2, "--model", "weseer", "-o", "-")
    everyone = rc.forecast(shares, model="weseer").filter(pl.col("age") <= 5 * 86_400)
    expected = everyone.sort("to_come", "observed", descending=True)["cascade"].head(2)
    assert pl.read_csv(run.out.encode())["cascade"].equals(expected)


def test_a_piped_log_is_whole_and_reads_back(cli):
    run = cli("simulate", "rrt", "--size", 200, "--theta", 1, "--count", 3, "--seed", 1)
    assert rc.trees(rc.read(run.out.encode()))["size"].to_list() == [200] * 3


def test_a_title_that_stands_for_the_id_is_printed_once(cli, tmp_path):
    (tmp_path / "log.csv").write_text(
        "title,post_time,time,views\n"
        "Harvest,2026-03-04 09:00,2026-03-04 10:00,20\nHarvest,2026-03-04 09:00,2026-03-04 11:00,50\n"
    )
    assert cli("rank", tmp_path / "log.csv").out.count("Harvest") == 1
