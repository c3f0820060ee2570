"""The commands `inspect` and `convert`."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast.cli.app import app, examples
from ripplecast.cli.console import printable
from ripplecast.cli.logs import LOG, takes_log, takes_reading
from ripplecast.cli.tables import Output, present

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

    try:
        found = inspection.inspect(log, **reading)
    except RipplecastError as error:
        if error.message.code == "no_post_times" and not as_json:
            # What the totals hold can be told all the same, unless they came through a pipe and are spent.
            reading["columns"] = {**(reading.get("columns") or {}), "post_time": ""}
            with suppress(RipplecastError):
                print(printable(repr(inspection.inspect(log, **reading))))
        raise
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
