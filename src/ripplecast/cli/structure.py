"""The commands `trees`, `spreaders`, `fit sizes`, `fit rrt` and `simulate rrt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_output
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples, fit, simulate
from ripplecast.cli.fits import AsJson, Plot, SeedOption, show_fit
from ripplecast.cli.logs import takes_log, takes_reading
from ripplecast.cli.tables import Output, check_table_output, present

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades
    from ripplecast.structure.groups import Logs

Paths = Annotated[list[str], typer.Argument(metavar="LOG", help="Files, a folder, a glob or a store.")]
Views = Annotated[
    bool, typer.Option("--views/--no-views", help="Whether users who only viewed the post are in its tree.")
]
Finished = Annotated[
    bool, typer.Option("--finished", help="Only cascades that start in the log and end with a silent day.")
]
OneCascade = Annotated[str | None, typer.Option("--cascade", metavar="ID", help="Only this post.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Compare groups of posts, as in category.")]
Compare = Annotated[bool, typer.Option("--compare", help="Compare the LOGs, instead of reading them as one.")]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="NAME", help="With --compare: a name for each LOG, in order."),
]
Level = Annotated[float, typer.Option(help="The share that an interval covers.")]
Numbers = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the figure's numbers: .csv, .parquet, .jsonl or .xlsx."),
]


@app.command(
    epilog=examples(
        "trees shares.csv",
        "trees shares.csv --finished -o trees.csv",
        "trees shares.csv --graphml all.graphml",
    )
)
@takes_log
def trees(
    log: "Cascades",
    views: Views = True,
    finished: Finished = False,
    cascade: OneCascade = None,
    nodes: Annotated[
        bool, typer.Option("--nodes", help="A row per user, with parent, depth and reach.")
    ] = False,
    graphml: Annotated[Path | None, typer.Option(help="Also write the trees for Gephi or Cytoscape.")] = None,
    output: Output = None,
) -> None:
    """Each cascade's tree: its size, depth, breadth, structural virality and more."""
    from ripplecast.structure.trees import export, tables

    check_table_output(output)
    check_output(graphml, (".graphml",))
    if finished:
        log = tables.finished_cascades(log)
    if cascade is not None:
        log = log.take([log.index(cascade)])
    if nodes:
        present(tables.tree_nodes(log, views=views).drop("event"), output, durations=["age"])
    else:
        table = tables.trees(log, views=views)
        # The terminal shows only the first rows, and the largest trees are the ones to see.
        present(table if output else table.sort("size", descending=True, maintain_order=True), output)
    if graphml is not None:
        export.write_graphml(log, graphml, views=views)
        note("wrote_trees", "Wrote the trees to {path}.", path=graphml)


@app.command(
    epilog=examples("spreaders shares.csv --no-posters", "spreaders shares.csv --cascade a1 --top 5")
)
@takes_log
def spreaders(
    log: "Cascades",
    cascade: OneCascade = None,
    top: Annotated[int, typer.Option(help="How many users to list.")] = 20,
    posters: Annotated[bool, typer.Option(help="Whether users' own posts count.")] = True,
    views: Views = True,
    output: Output = None,
) -> None:
    """The users through whom posts reached the most others."""
    from ripplecast.structure.trees.tables import spreaders

    table = spreaders(log, cascade, top=top, views=views, posters=posters)
    present(table, output, durations=["age"], most_rows=top)


@fit.command(
    "sizes",
    epilog=examples(
        "fit sizes shares.csv --plot sizes.pdf",
        "fit sizes shares.csv --min-size 100 --slope-range 10 100 --json",
        "fit sizes weibo.csv twitter.csv --compare",
    ),
)
@takes_reading
def fit_sizes(
    log: Paths,
    reading: dict[str, Any],
    min_size: Annotated[
        int | None, typer.Option(help="Where the tail starts. By default, where a power law fits best.")
    ] = None,
    slope_range: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="LOW HIGH", help="The sizes for the log-binned slope. By default, the tail."),
    ] = None,
    by: By = None,
    compare: Compare = False,
    labels: Labels = None,
    views: Views = True,
    finished: Finished = False,
    level: Level = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Numbers = None,
) -> None:
    """The exponent of the size distribution, and whether a lognormal fits better."""
    from ripplecast.structure.sizes.fit import fit_sizes

    check_table_output(output)
    logs = _read(log, reading, by, compare, labels)
    result = fit_sizes(
        logs,
        by=by,
        min_size=min_size,
        slope_range=slope_range,
        views=views,
        finished=finished,
        level=level,
        rng=seed,
    )
    show_fit(result, as_json, plot)
    if output is not None:
        present(result.distribution, output)


@fit.command(
    "rrt",
    epilog=examples(
        "fit rrt shares.csv --plot shapes.pdf",
        "fit rrt shares.csv --posts posts.csv --by category",
        "fit rrt weibo.csv twitter.csv --compare --label Weibo --label Twitter --plot both.pdf",
        "fit rrt shares.csv --by cascade -o thetas.csv",
    ),
)
@takes_reading
def fit_rrt(
    log: Paths,
    reading: dict[str, Any],
    min_size: Annotated[
        int | None, typer.Option(help="The smallest tree to use: 100 if 30 trees are that large, or else 4.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Compare groups of posts at equal sizes. `cascade` fits each tree."
        ),
    ] = None,
    compare: Compare = False,
    labels: Labels = None,
    views: Views = True,
    finished: Finished = False,
    level: Level = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Numbers = None,
) -> None:
    """How viral or broadcast the trees are: θ of the random recursive tree."""
    from ripplecast.structure.rrt.fit import fit_rrt
    from ripplecast.structure.rrt.results import RrtByCascade

    check_table_output(output)
    if by == "cascade" and compare:
        raise RipplecastError(
            "each_tree_compared", "--by cascade fits each tree of one log, so it cannot go with --compare."
        )
    logs = _read(log, reading, None if by == "cascade" else by, compare, labels)
    result = fit_rrt(logs, by=by, min_size=min_size, views=views, finished=finished, level=level, rng=seed)
    show_fit(result, as_json, plot)
    if output is not None:
        present(result.table if isinstance(result, RrtByCascade) else result.curves, output)


@simulate.command(
    "rrt", epilog=examples("simulate rrt --size 1000 --theta 1.2 --count 100 --seed 1 -o trees.parquet")
)
def simulate_rrt(
    size: Annotated[int, typer.Option(help="The nodes in each tree.")] = 1_000,
    theta: Annotated[float, typer.Option(help="0 is viral, 1 is scale-free, and 2 is nearly a star.")] = 1.2,
    count: Annotated[int, typer.Option(help="How many trees.")] = 1,
    seed: SeedOption = None,
    output: Output = None,
) -> None:
    """Random recursive trees: a new node joins one of degree d with probability ∝ d^θ."""
    from ripplecast._core.random import seed_of
    from ripplecast.structure.rrt.simulation import simulate_rrt

    check_table_output(output)
    seed = seed_of(seed)
    log = simulate_rrt(size=size, theta=theta, count=count, rng=seed)
    note("simulated_trees", "Simulated {count:tree|trees} with seed {seed:d}.", count=count, seed=seed)
    present(log, output)


def _read(
    paths: list[str], reading: dict[str, Any], by: str | None, compare: bool, labels: list[str] | None
) -> "Logs":
    """The paths as one log, or with `compare` as a named log each."""
    from ripplecast.io.read import read

    keep = [] if by is None else [by]
    if not compare:
        if labels:
            raise RipplecastError(
                "labels_without_compare", "--label names the logs of a comparison. Add --compare."
            )
        return read(paths, keep=keep, **reading)
    stems = [Path(path).stem for path in paths]
    names = labels or (stems if len(set(stems)) == len(paths) else paths)
    if len(set(paths)) < max(len(paths), 2):
        raise RipplecastError(
            "compare_one_log",
            "--compare takes two or more different LOGs. A folder counts as one: name its files.",
        )
    if len(names) != len(paths) or len(set(names)) != len(paths):
        raise RipplecastError(
            "labels_unlike_logs",
            "Give a different --label for each of the {logs} LOGs, or none.",
            logs=len(paths),
        )
    return {name: read(path, keep=keep, **reading) for name, path in zip(names, paths, strict=True)}
