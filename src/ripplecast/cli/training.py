"""The commands `train` and `fit kernel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ripplecast._core.progress import note
from ripplecast.cli import model_options as shared
from ripplecast.cli.app import app, examples, fit
from ripplecast.cli.fits import AsJson, Plot, SeedOption, show_fit
from ripplecast.cli.logs import takes_log

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades


@app.command(
    epilog=examples(
        "train shares.csv -o model.json",
        "train shares.csv --posts posts.csv --where category=news -o news.json",
        "train shares.csv --pattern wave-like -o waves.json",
    )
)
@takes_log
def train(
    log: "Cascades",
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, as JSON.")],
    now: shared.Now = None,
    feature: shared.Features = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help='Learn from one class of posts: "immediate outbreak", "rise and recession" or wave-like.',
        ),
    ] = None,
) -> None:
    """Learn how this log's posts grow, and save a model file for --model."""
    from ripplecast.models.ripple.training.train import train

    model = train(log, now=now, pattern=pattern, features=feature)
    model.save(output)
    factors = [factor.partition(":")[2] or factor.replace("_", " ") for factor in model.factors]
    note("trained", "Learned from {source}. It reads: {factors}.", source=model.learned_from, factors=factors)
    note("wrote_model", "Wrote the model to {path}. Apply it with --model.", path=output)


@fit.command(
    "kernel",
    epilog=examples("fit kernel shares.csv --plot kernel.pdf", "fit kernel shares.csv --json > kernel.json"),
)
@takes_log
def fit_kernel(
    log: "Cascades",
    now: shared.Now = None,
    level: Annotated[float, typer.Option(help="The intervals' confidence level.")] = 0.95,
    seed: SeedOption = 0,
    as_json: AsJson = False,
    plot: Plot = None,
) -> None:
    """How long people take to share what reaches them: the memory kernel, for --kernel."""
    from ripplecast.models.seismic.fit_kernel import fit_kernel

    show_fit(fit_kernel(log, now=now, level=level, rng=seed), as_json, plot)
