"""The commands `simulate svfr`, `fit svfr` and `reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples, fit, simulate
from ripplecast.cli.fits import AsJson, Plot, SeedOption, show_fit
from ripplecast.cli.logs import takes_log
from ripplecast.cli.printing import print_table
from ripplecast.cli.tables import Output, check_table_output, present
from ripplecast.cli.tree_options import Finished, Level

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades
    from ripplecast.diffusion.networks.network import Network

NetworkFile = Annotated[
    Path | None, typer.Option("--network", metavar="FILE", help="Your own network, as an edge list.")
]
Directed = Annotated[
    bool, typer.Option("--directed", help="A link carries messages only from its first node to its second.")
]
Nodes = Annotated[int | None, typer.Option(help="The size of the scale-free networks: 100,000 by default.")]


def _network(edge_list: Path | None, directed: bool) -> "Network | None":
    if edge_list is None:
        if directed:
            raise RipplecastError(
                "directed_without_network", "--directed describes an edge list. Give one with --network."
            )
        return None
    from ripplecast.diffusion.networks.graphs import as_network

    network = as_network(edge_list, directed=directed or None)
    note("read_network", "Read {network}.", network=network)
    return network


@simulate.command(
    "svfr",
    epilog=examples(
        "simulate svfr --beta 0.3 --alpha 0.8 --networks 100 --messages 100 --seed 1 -o svfr.parquet",
        "simulate svfr --network friends.csv --messages 1000000 --summaries -o sizes.parquet",
        "simulate svfr --beta 0.02 --alpha 0 --gamma 1 --retry -o independent.csv",
    ),
)
def simulate_svfr(
    beta: Annotated[float, typer.Option(help="The mean probability of viewing a friend's message.")] = 0.3,
    alpha: Annotated[float, typer.Option(help="A user with d friends views in proportion to d^-α.")] = 0.8,
    gamma: Annotated[float, typer.Option(help="The probability of forwarding after a view.")] = 0.091,
    nodes: Nodes = None,
    networks: Annotated[int, typer.Option(help="How many scale-free networks.")] = 1,
    messages: Annotated[int, typer.Option(help="How many messages, on each network.")] = 100,
    network: NetworkFile = None,
    directed: Directed = False,
    source: Annotated[str | None, typer.Option(metavar="ID", help="Who posts. By default, anyone.")] = None,
    retry: Annotated[
        bool,
        typer.Option("--retry", help="Try a user at every exposure, as in the independent cascade model."),
    ] = False,
    summaries: Annotated[
        bool,
        typer.Option("--summaries", help="A row per cascade instead of its events: for millions of runs."),
    ] = False,
    seed: SeedOption = None,
    output: Output = None,
) -> None:
    """Susceptible-View-Forward-Removed cascades on a network, with their views and forwards."""
    check_table_output(output)
    from ripplecast._core.random import seed_of
    from ripplecast.diffusion.svfr import simulation as svfr

    seed = seed_of(seed)
    result = (svfr.summarize_svfr if summaries else svfr.simulate_svfr)(
        _network(network, directed),
        beta=beta,
        alpha=alpha,
        gamma=gamma,
        messages=messages,
        nodes=nodes,
        networks=networks,
        source=source,
        retry=retry,
        rng=seed,
    )
    note(
        "simulated_cascades",
        "Simulated {count:cascade|cascades} with seed {seed:d}.",
        count=len(result),
        seed=seed,
    )
    present(result, output)


@fit.command(
    "svfr",
    epilog=examples(
        "fit svfr views.csv --plot svfr.png",
        "fit svfr shares.csv --gamma 0.091 --quick --json",
        "fit svfr views.csv --network friends.csv",
    ),
)
@takes_log
def fit_svfr(
    log: "Cascades",
    gamma: Annotated[
        float | None, typer.Option(help="The forward probability. A log without views needs it.")
    ] = None,
    network: NetworkFile = None,
    directed: Directed = False,
    nodes: Nodes = None,
    min_size: Annotated[
        int | None, typer.Option(help="Leave out smaller trees. By default, the log's smallest size.")
    ] = None,
    finished: Finished = False,
    quick: Annotated[bool, typer.Option("--quick", help="Simulate less, for a rougher result.")] = False,
    level: Level = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the region of settings that fit about as well."),
    ] = None,
) -> None:
    """SVFR's view probability β, its fall with degree α, and the forward probability γ."""
    check_table_output(output)
    from ripplecast.diffusion.svfr.fit import fit_svfr

    result = fit_svfr(
        log,
        gamma=gamma,
        network=_network(network, directed),
        nodes=nodes,
        min_size=min_size,
        finished=finished,
        quick=quick,
        level=level,
        rng=seed,
    )
    show_fit(result, as_json, plot, (result.region, output))


@app.command(epilog=examples("reproduce -o figures", "reproduce views.csv -o figures --figures pdf"))
@takes_log
def reproduce(
    log: "Cascades | None",
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the figures and tables.")
    ],
    figures: Annotated[str, typer.Option(metavar="FORMAT", help="png, svg or pdf.")] = "png",
    scale: Annotated[float, typer.Option(help="A factor on the number of runs. 1 is the paper's.")] = 1.0,
    finished: Finished = False,
    seed: SeedOption = 0,
) -> None:
    """The SVFR paper's model figures, and its numbers beside ours. A LOG stands in for its WeChat data."""
    from ripplecast.reproduction.run import reproduce
    from ripplecast.structure.trees.selection import finished_cascades

    if finished and log is not None:
        log = finished_cascades(log)
    result = reproduce(log, output=output, format=figures, scale=scale, rng=seed)
    print_table(result.table.drop("test"))
    note(
        "wrote_figures",
        "Wrote Figures {figures}, their numbers and this table to {path}.",
        figures=list(result.figures),
        path=str(output),
    )
