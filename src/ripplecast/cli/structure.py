"""The commands `trees`, `spreaders`, `fit sizes`, `fit rrt` and `simulate rrt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_not_input, check_output
from ripplecast._core.progress import note
from ripplecast.cli import tree_options as shared
from ripplecast.cli.app import app, examples, fit, simulate
from ripplecast.cli.fits import AsJson, Plot, SeedOption, show_fit
from ripplecast.cli.logs import takes_log, takes_reading
from ripplecast.cli.tables import Output, check_table_output, present
from ripplecast.cli.tree_options import read_logs, with_parents

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades

OneCascade = Annotated[str | None, typer.Option("--cascade", metavar="ID", help="Only this post.")]
Compare = Annotated[bool, typer.Option("--compare", help="Compare the LOGs, instead of reading them as one.")]
Numbers = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the figure's numbers: .csv, .parquet, .jsonl or .xlsx."),
]


@app.command(
    epilog=examples(
        "trees shares.csv --posts posts.csv --finished -o trees.csv",
        "trees retweets.csv --follows follows.csv --graphml all.graphml",
        "trees replies.csv --messages",
    )
)
@takes_reading
def trees(
    log: shared.Paths,
    reading: dict[str, Any],
    cascade: OneCascade = None,
    to_depth: shared.ToDepth = 3,
    to_users: shared.ToUsers = 10,
    nodes: Annotated[
        bool, typer.Option("--nodes", help="A row per user, with parent, depth and reach.")
    ] = False,
    graphml: Annotated[Path | None, typer.Option(help="Also write the trees for Gephi or Cytoscape.")] = None,
    output: Output = None,
    views: shared.Views = True,
    finished: shared.Finished = False,
    at: shared.At = None,
    messages: shared.Messages = False,
    follows: shared.Follows = None,
    direction: shared.Direction = None,
) -> None:
    """Each cascade's tree: its size, depth, breadth, structural virality, speed and more."""
    from ripplecast.structure.trees import export, selection, tables

    check_output(graphml, (".graphml",))
    source = read_logs(
        log, reading, outputs=[output], messages=messages, follows=follows, direction=direction
    )
    whole = selection.tree_log(source, finished=finished, at=at, messages=messages)
    if nodes:
        present(tables.tree_nodes(whole, cascade, views=views).drop("event"), output, durations=["age"])
    else:
        # Only the whole log shows whether its parents can be trusted.
        table = tables.trees(whole, views=views, to_depth=to_depth, to_users=to_users)
        table = table if cascade is None else table[[whole.index(cascade)]]
        # The terminal shows only the first rows, and the largest trees are the ones to see.
        table = table if output else table.sort("size", descending=True, maintain_order=True)
        present(table, output, durations=tables.speed_columns(to_depth, to_users))
    if graphml is not None:
        export.write_graphml(whole, graphml, cascade, views=views)
        note("wrote_trees", "Wrote the trees to {path}.", path=graphml)


@app.command(
    epilog=examples(
        "spreaders shares.csv --no-posters --sort steady", "spreaders shares.csv --cascade a1 --top 5"
    )
)
@takes_log
def spreaders(
    log: "Cascades",
    cascade: OneCascade = None,
    top: Annotated[int, typer.Option(help="How many users to list.")] = 20,
    sort: Annotated[
        str,
        typer.Option(
            metavar="BY", help="direct, steady (without each user's best post) or reach (all below them)."
        ),
    ] = "direct",
    posters: Annotated[bool, typer.Option(help="Whether users' own posts count.")] = True,
    output: Output = None,
    views: shared.Views = True,
    follows: shared.Follows = None,
    direction: shared.Direction = None,
) -> None:
    """The users from whom the most others had a post."""
    from ripplecast.structure.trees.tables import spreaders

    check_not_input(output, [follows])
    table = spreaders(
        with_parents(log, follows, direction), cascade, top=top, sort=sort, views=views, posters=posters
    )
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
    log: shared.Paths,
    reading: dict[str, Any],
    min_size: Annotated[
        int | None, typer.Option(help="Where the tail starts. By default, where a power law fits best.")
    ] = None,
    slope_range: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="LOW HIGH", help="The sizes for the log-binned slope. By default, the tail."),
    ] = None,
    by: shared.By = None,
    compare: Compare = False,
    labels: shared.Labels = None,
    views: shared.Views = True,
    finished: shared.Finished = False,
    level: shared.Level = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Numbers = None,
) -> None:
    """The exponent of the size distribution, and whether a lognormal fits better."""
    from ripplecast.structure.sizes.fit import fit_sizes

    logs = read_logs(log, reading, outputs=[output], by=by, apart=compare, labels=labels)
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
    show_fit(result, as_json, plot, (result.distribution, output))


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
    log: shared.Paths,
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
    labels: shared.Labels = None,
    views: shared.Views = True,
    finished: shared.Finished = False,
    level: shared.Level = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Numbers = None,
    messages: shared.Messages = False,
    follows: shared.Follows = None,
    direction: shared.Direction = None,
) -> None:
    """How viral or broadcast the trees are: θ of the random recursive tree."""
    from ripplecast.structure.rrt.fit import fit_rrt
    from ripplecast.structure.rrt.results import RrtByCascade

    if by == "cascade" and compare:
        raise RipplecastError(
            "each_tree_compared", "--by cascade fits each tree of one log, so it cannot go with --compare."
        )
    logs = read_logs(
        log,
        reading,
        outputs=[output],
        by=None if by == "cascade" else by,
        apart=compare,
        labels=labels,
        messages=messages,
        follows=follows,
        direction=direction,
    )
    result = fit_rrt(
        logs,
        by=by,
        min_size=min_size,
        views=views,
        finished=finished,
        messages=messages,
        level=level,
        rng=seed,
    )
    numbers = result.table if isinstance(result, RrtByCascade) else result.curves
    show_fit(result, as_json, plot, (numbers, output))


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
