import json
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.write import write


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Two logs whose cascades have the same ids."""
    folder = tmp_path_factory.mktemp("logs")
    sizes = np.random.default_rng(1).zipf(2, 60).clip(max=6) * 100
    for name, theta in (("deep", 0.5), ("flat", 1.4)):
        write(rc.simulate_rrt(size=sizes, theta=theta, rng=1), folder / f"{name}.parquet")
    return folder / "deep.parquet", folder / "flat.parquet"


def test_simulated_trees_read_back_from_csv_with_their_theta(cli, tmp_path):
    path = tmp_path / "trees.csv"
    assert (
        cli("simulate", "rrt", "--size", 500, "--theta", 1.2, "--count", 40, "--seed", 1, "-o", path).code
        == 0
    )
    fit = json.loads(cli("fit", "rrt", path, "--json", "--seed", 7, "--plot", tmp_path / "fit.png").out)
    assert fit["theta"] == pytest.approx(1.2, abs=0.03)
    assert (fit["version"], fit["seed"], fit["settings"]["min_size"]) == (rc.__version__, 7, 100)
    assert fit["simulated"]
    assert fit["curves"][0]["trees"] == 40
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_simulation_prints_its_events_and_the_seed_that_it_chose(cli):
    first = cli("simulate", "rrt", "--size", 30)
    seed = first.err.split("seed ")[1].split(".")[0]
    assert first.out.count("share") == 29
    assert cli("simulate", "rrt", "--size", 30, "--seed", seed).out == first.out


def test_trees_are_written_as_a_table_and_as_graphml(cli, logs, tmp_path):
    table, graph = tmp_path / "trees.parquet", tmp_path / "tree.graphml"
    assert cli("trees", logs[0], "--cascade", "simulated-03", "-o", table, "--graphml", graph).code == 0
    virality = nx.average_shortest_path_length(nx.read_graphml(graph).to_undirected())
    assert pl.read_parquet(table)["structural_virality"].item() == pytest.approx(virality)
    assert "599" in cli("spreaders", logs[0], "--top", 1, "--sort", "reach").out


def test_messages_with_ids_are_linked_by_them(cli, tmp_path):
    # Bo's second reply answers the post, and not Ann's later message.
    rows = [
        "id,root_id,parent_id,user,time",
        "m0,m0,,ann,0",
        "m1,m0,m0,bo,1",
        "m2,m0,m1,ann,2",
        "m3,m0,m0,bo,3",
    ]
    (path := tmp_path / "thread.csv").write_text("\n".join(rows))
    assert rc.tree_nodes(path, messages=True)["depth"].to_list() == [0, 1, 2, 1]
    assert cli("trees", path, "--messages", "-o", "-").out.splitlines()[1].startswith("m0,4,2,2,")


def test_two_logs_are_compared_in_one_figure(cli, logs, tmp_path):
    labels = "--label", "_$deep$", "--label", "Flat"
    run = cli(
        "fit",
        "rrt",
        *logs,
        "--compare",
        *labels,
        "--plot",
        tmp_path / "both.svg",
        "-o",
        tmp_path / "both.csv",
    )
    assert '"_$deep$" spreads more virally than "Flat"' in run.out
    assert "_$deep$, 60 simulated trees at equal sizes" in (tmp_path / "both.svg").read_text(encoding="utf-8")
    assert set(pl.read_csv(tmp_path / "both.csv")["group"]) == {"_$deep$", "Flat"}


def test_posts_are_grouped_by_a_column_of_a_side_table(cli, logs, tmp_path):
    ids = [f"simulated-{i:02}" for i in range(60)]
    pl.DataFrame({"cascade": ids, "topic": ["news", "fun"] * 30}).write_csv(tmp_path / "posts.csv")
    options = logs[1], "--posts", tmp_path / "posts.csv", "--by", "topic", "--json"
    assert json.loads(cli("fit", "rrt", *options).out)["theta"] == pytest.approx(
        {"fun": 1.4, "news": 1.4}, abs=0.03
    )
    sizes = json.loads(cli("fit", "sizes", *options, "--plot", tmp_path / "sizes.pdf").out)
    assert [fit["cascades"] for fit in sizes["fits"].values()] == [30, 30]
    assert (tmp_path / "sizes.pdf").read_bytes().startswith(b"%PDF")


def test_each_cascade_gets_its_own_theta(cli, logs, tmp_path):
    run = cli(
        "fit", "rrt", logs[0], "--by", "cascade", "-o", tmp_path / "each.csv", "--plot", tmp_path / "each.svg"
    )
    assert "each of 60 simulated trees" in run.out
    assert pl.read_csv(tmp_path / "each.csv")["theta"].median() == pytest.approx(0.5, abs=0.1)


def test_a_figure_shows_in_a_notebook_and_leaves_matplotlib_as_it_was(logs, monkeypatch):
    import matplotlib

    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    before = matplotlib.rcParams["font.size"], matplotlib.rcParams["pdf.fonttype"]
    assert rc.fit_sizes(rc.read(logs[0])).plot()._repr_png_().startswith(b"\x89PNG")
    assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["pdf.fonttype"]) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "fit.jpg"], ".png, .svg, .pdf"),
        (["--compare"], "two or more"),
        (["--label", "A"], "Add --compare"),
        (["--min-size", "5000"], "Too few trees"),
        (["--finished"], "count from each post"),
    ],
)
def test_bad_options_get_one_clear_message(cli, logs, options, message):
    run = cli("fit", "rrt", logs[0], *options)
    assert (run.code, run.out) == (1, "")
    assert message in run.err
