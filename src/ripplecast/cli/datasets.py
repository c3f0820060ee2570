"""The commands `simulate stream` and `simulate totals`."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast._core.progress import note
from ripplecast.cli.app import examples, simulate
from ripplecast.cli.fits import SeedOption
from ripplecast.cli.tables import Output, check_distinct, check_table_output, present

Posts = Annotated[int, typer.Option(help="How many posts are published.")]
Days = Annotated[float, typer.Option(help="The length of the log.")]
Users = Annotated[int, typer.Option(help="How many readers there are.")]
Reach = Annotated[float, typer.Option(help="A factor on the size of the largest posts.")]
End = Annotated[str, typer.Option(help="When the log ends, in Beijing time.")]


@simulate.command(
    epilog=examples(
        "simulate stream --seed 1 -o stream.parquet",
        "simulate stream --posts 200 --days 9 --no-views -o shares.csv --posts-output posts.csv",
    )
)
def stream(
    posts: Posts = 2_000,
    days: Days = 12,
    users: Users = 1_000_000,
    reach: Reach = 1.0,
    end: End = "2026-03-15 21:00",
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
    check_table_output(output)
    check_table_output(posts_output)
    check_distinct(output, posts_output, "--posts-output")
    from dataclasses import replace

    from ripplecast._core.random import seed_of
    from ripplecast.datasets.stream import simulate_stream
    from ripplecast.models.seismic.memory import DEFAULT_KERNEL, MemoryKernel

    seed = seed_of(seed)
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
    _note_seed(len(log), seed)
    if posts_output is not None:
        present(log.posts, posts_output)
        log = replace(log, posts=log.posts.select("cascade"))
    present(log, output)


@simulate.command(epilog=examples("simulate totals --posts 200 --every 1d --seed 1 -o totals.csv"))
def totals(
    posts: Posts = 2_000,
    days: Days = 12,
    every: Annotated[str, typer.Option(metavar="DURATION", help="The time between two readings.")] = "1h",
    tracked: Annotated[str, typer.Option(metavar="DURATION", help="How long each post is read for.")] = "7d",
    missed: Annotated[float, typer.Option(help="The part of the readings that fail.")] = 0.03,
    users: Users = 1_000_000,
    reach: Reach = 1.0,
    end: End = "2026-03-15 21:00",
    seed: SeedOption = None,
    output: Output = None,
) -> None:
    """Each post's shares, views, likes and comments, read again and again."""
    check_table_output(output)
    from ripplecast._core.random import seed_of
    from ripplecast.datasets.totals import simulate_totals

    seed = seed_of(seed)
    log = simulate_totals(
        posts, days, every=every, tracked=tracked, missed=missed, rng=seed, users=users, reach=reach, end=end
    )
    _note_seed(len(log), seed)
    present(log, output)


def _note_seed(posts: int, seed: int) -> None:
    note("simulated_posts", "Simulated {count:post|posts} with seed {seed:d}.", count=posts, seed=seed)
