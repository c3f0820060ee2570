"""The commands `inspect`, `convert` and `simulate totals`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples, simulate
from ripplecast.cli.console import printable
from ripplecast.cli.fits import SeedOption
from ripplecast.cli.logs import LOG, takes_log, takes_reading
from ripplecast.cli.tables import Output, check_table_output, present

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades


@app.command(epilog=examples("inspect totals.csv", "inspect export.xlsx --column time=sent_at --json"))
@takes_reading
def inspect(
    log: Annotated[list[str], LOG],
    reading: dict[str, Any],
    as_json: Annotated[bool, typer.Option("--json", help="Print the account as JSON.")] = False,
) -> None:
    """Show what a log holds, how its columns were matched, and what was repaired or set aside."""
    from ripplecast import inspection

    found = inspection.inspect(log, **reading)
    print(json.dumps(found.to_dict(), indent=2) if as_json else printable(repr(found)))


@app.command(
    epilog=examples(
        "convert crawl.jsonl -o events.parquet", "convert 'exports/*.csv' --users users.csv -o events.xlsx"
    )
)
@takes_log
def convert(log: "Cascades", output: Output = None) -> None:
    """Write any log as a table of events or totals, sorted and repaired. A terminal shows its first rows."""
    present(log, output)


@simulate.command(epilog=examples("simulate totals --posts 200 --every 1d --seed 1 -o totals.csv"))
def totals(
    posts: Annotated[int, typer.Option(help="How many posts are published.")] = 2_000,
    days: Annotated[float, typer.Option(help="The length of the log.")] = 12,
    every: Annotated[str, typer.Option(metavar="DURATION", help="The time between two readings.")] = "1h",
    tracked: Annotated[str, typer.Option(metavar="DURATION", help="How long each post is read for.")] = "7d",
    missed: Annotated[float, typer.Option(help="The part of the readings that fail.")] = 0.03,
    users: Annotated[int, typer.Option(help="How many readers there are.")] = 1_000_000,
    reach: Annotated[float, typer.Option(help="A factor on the size of the largest posts.")] = 1.0,
    end: Annotated[str, typer.Option(help="When the log ends, in Beijing time.")] = "2026-03-15 21:00",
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
    note("simulated_posts", "Simulated {count:post|posts} with seed {seed:d}.", count=len(log), seed=seed)
    present(log, output)
