"""The commands `compare` and `triage`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast.cli import model_options
from ripplecast.cli import tree_options as shared
from ripplecast.cli.app import app, examples
from ripplecast.cli.fits import AsJson, Plot, show_fit
from ripplecast.cli.logs import takes_log, takes_reading
from ripplecast.cli.tables import Output, check_distinct, present
from ripplecast.cli.tree_options import read_logs

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades


@app.command(
    epilog=examples(
        "compare shares.csv --posts labels.csv --by veracity --plot spread.pdf --tests tests.csv",
        "compare shares.csv --posts posts.csv --by category --versus news -o means.csv",
        "compare weibo.csv twitter.csv --label Weibo --label Twitter --to-users 100",
    )
)
@takes_reading
def compare(
    log: shared.Paths,
    reading: dict[str, Any],
    by: shared.By = None,
    versus: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="Set this value of --by against all the others together."),
    ] = None,
    labels: shared.Labels = None,
    min_size: Annotated[int, typer.Option(help="Leave out smaller trees.")] = 1,
    to_depth: shared.ToDepth = 3,
    to_users: shared.ToUsers = 10,
    level: shared.Level = 0.95,
    as_json: AsJson = False,
    plot: Plot = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write each group's means, with intervals."),
    ] = None,
    tests: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each pair's differences, with intervals and p-values."),
    ] = None,
    views: shared.Views = True,
    finished: shared.Finished = False,
    at: shared.At = None,
    messages: shared.Messages = False,
    follows: shared.Follows = None,
    direction: shared.Direction = None,
) -> None:
    """Whether groups of posts, or LOGs, spread deeper, wider or faster: raw, and at equal sizes."""
    from ripplecast.structure.comparison.fit import compare

    check_distinct(output, tests, "--tests")
    apart = bool(labels) or (by is None and len(log) > 1)
    result = compare(
        read_logs(
            log,
            reading,
            outputs=[output, tests],
            by=by,
            apart=apart,
            labels=labels,
            messages=messages,
            follows=follows,
            direction=direction,
        ),
        by,
        versus=versus,
        min_size=min_size,
        to_depth=to_depth,
        to_users=to_users,
        views=views,
        finished=finished,
        at=at,
        messages=messages,
        level=level,
    )
    labelled = {"inferred": True} if result.inferred else {}
    means, differences = (table.with_columns(**labelled) for table in (result.table, result.differences))
    show_fit(result, as_json, plot, (means, output), (differences, tests))


@app.command(
    epilog=examples(
        "triage shares.csv --posts posts.csv", 'triage shares.csv --now "2026-03-04 15:00" -o queue.xlsx'
    )
)
@takes_log
def triage(
    log: "Cascades",
    top: Annotated[int, typer.Option(metavar="K", help="How many posts to list.")] = 100,
    now: model_options.Now = None,
    min_to_come: Annotated[
        float, typer.Option(metavar="N", help="Leave out posts with fewer shares still to come.")
    ] = 5,
    horizon: model_options.Horizon = "7d",
    model: model_options.Model = "ripple",
    output: Output = None,
) -> None:
    """The posts to check first: those that spread in an unusual way, and are still spreading."""
    import polars as pl

    from ripplecast.explain.triage import triage

    table = triage(log, top, now=now, min_to_come=min_to_come, model=model, horizon=horizon)
    present(
        table if output else table.with_columns(pl.col("forecast", "to_come").round()),
        output,
        columns=["rank", "cascade", "age", "observed", "forecast", "to_come", "flags", "title", "reason"],
        durations=["age"],
        below=["title", "reason"],
        most_rows=top,
    )
