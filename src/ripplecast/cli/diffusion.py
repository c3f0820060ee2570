"""The commands `simulate svfr`, `simulate stream`, `fit svfr` and `reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast.cli.app import examples, simulate
from ripplecast.cli.fits import SeedOption
from ripplecast.cli.tables import Output, present
from ripplecast.io.output import check_output


@simulate.command(
    epilog=examples(
        "simulate stream --seed 1 -o stream.parquet",
        "simulate stream --posts 200 --days 9 --no-views -o shares.csv --posts-output posts.csv",
    )
)
def stream(
    posts: Annotated[int, typer.Option(help="How many posts are published.")] = 2_000,
    days: Annotated[float, typer.Option(help="The length of the log.")] = 12,
    users: Annotated[int, typer.Option(help="How many readers there are.")] = 1_000_000,
    reach: Annotated[float, typer.Option(help="A factor on the size of the largest posts.")] = 1.0,
    end: Annotated[str, typer.Option(help="When the log ends, in Beijing time.")] = "2026-03-15 21:00",
    kernel: Annotated[
        str | None, typer.Option(help="Reaction delays: like 300s,0.23, or a file from `fit kernel --json`.")
    ] = None,
    views: Annotated[bool, typer.Option(help="Record views. The shares are the same either way.")] = True,
    profiles: Annotated[bool, typer.Option(help="Record gender, age, region and parent_channel.")] = True,
    seed: SeedOption = None,
    output: Output = None,
    posts_output: Annotated[
        Path | None, typer.Option(help="Write titles and publishers to a table of their own.")
    ] = None,
) -> None:
    """A WeChat-like log in continuous time, with views, channels and profiles."""
    check_output(output)
    check_output(posts_output)
    from dataclasses import replace

    from ripplecast.diffusion.stream import simulate_stream
    from ripplecast.forecasting.memory import DEFAULT_KERNEL, MemoryKernel
    from ripplecast.io.write import flatten

    log = simulate_stream(
        posts,
        days,
        rng=seed,
        views=views,
        profiles=profiles,
        users=users,
        reach=reach,
        end=end,
        kernel=DEFAULT_KERNEL if kernel is None else MemoryKernel.parse(kernel),
    )
    if posts_output is not None:
        present(log.posts, posts_output)
        log = replace(log, posts=log.posts.select("cascade"))
    present(flatten(log), output)
