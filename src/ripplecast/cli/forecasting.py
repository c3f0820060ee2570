"""The commands `forecast` and `rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ripplecast._core.progress import note
from ripplecast.cli import model_options as shared
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_log
from ripplecast.cli.tables import Output, present

if TYPE_CHECKING:
    import polars as pl

    from ripplecast.cascades import Cascades

_SHOWN = (
    *("rank", "cascade", "age", "observed", "forecast", "low", "high", "to_come", "probability"),
    *("supercritical", "completeness", "title", "reason"),
)
_SPENT = 0.1


@app.command(
    epilog=examples(
        "forecast shares.csv",
        "forecast shares.csv --at 10m,1h --horizon 3d -o forecasts.xlsx",
        "forecast shares.csv --at 1h --model weseer --mean-degree auto",
    )
)
@takes_log
def forecast(
    log: "Cascades",
    at: Annotated[
        str | None,
        typer.Option(
            metavar="AGES", help="Forecast at these ages, like 10m,1h.", show_default="the age at --now"
        ),
    ] = None,
    now: shared.Now = None,
    horizon: shared.Horizon = "7d",
    model: shared.Model = "ripple",
    level: shared.Level = 0.8,
    passing: shared.Passing = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Say what drives each forecast.")] = False,
    output: Output = None,
    mean_degree: shared.MeanDegree = "140",
    margin: shared.Margin = 0.9,
    kernel: shared.Kernel = None,
    timeframes: shared.Timeframes = None,
    window: shared.Window = "moving",
) -> None:
    """Forecast how many shares each post will end with."""
    from ripplecast.forecasting import forecast

    table = forecast(
        log,
        at,
        now=now,
        model=model,
        horizon=horizon,
        level=level,
        passing=passing,
        reasons=reasons,
        mean_degree=mean_degree,
        margin=margin,
        kernel=kernel,
        timeframes=timeframes,
        window=window,
    )
    _present(table, output, most_rows=100)


@app.command(
    epilog=examples(
        'rank shares.csv --top 20 --now "2026-03-04 10:00"',
        "rank shares.csv --sort to-come --max-age 6h --passing 1000",
        "rank shares.csv --posts posts.csv --where category=news -o top.xlsx",
    )
)
@takes_log
def rank(
    log: "Cascades",
    top: Annotated[int, typer.Option(metavar="K", help="How many posts to list.")] = 100,
    now: shared.Now = None,
    sort: Annotated[
        str, typer.Option(metavar="BY", help="forecast, or to-come for the shares still to come.")
    ] = "forecast",
    max_age: Annotated[
        str | None, typer.Option(metavar="DURATION", help="List only posts this young, like 6h.")
    ] = None,
    horizon: shared.Horizon = "7d",
    model: shared.Model = "ripple",
    level: shared.Level = 0.8,
    passing: shared.Passing = None,
    output: Output = None,
    mean_degree: shared.MeanDegree = "140",
    margin: shared.Margin = 0.9,
    kernel: shared.Kernel = None,
    timeframes: shared.Timeframes = None,
    window: shared.Window = "moving",
) -> None:
    """List the growing posts with the largest forecasts, and why."""
    from ripplecast.ranking import rank

    table = rank(
        log,
        top,
        now=now,
        sort=sort,
        max_age=max_age,
        model=model,
        horizon=horizon,
        level=level,
        passing=passing,
        mean_degree=mean_degree,
        margin=margin,
        kernel=kernel,
        timeframes=timeframes,
        window=window,
    )
    _present(table, output, most_rows=top)
    leaders = table.head(3)
    if sort == "forecast" and len(leaders) and (leaders["to_come"] < _SPENT * leaders["forecast"]).all():
        note("The top posts have all but stopped. For those on the rise, add --sort to-come or --max-age 6h.")


def _present(table: "pl.DataFrame", output: Path | None, most_rows: int) -> None:
    import polars as pl

    if "learned_from" in table and len(sources := table["learned_from"].drop_nulls().unique()):
        note(
            f"Learned from: {sources[0]}."
            if len(sources) == 1
            else "Each forecast learned only from the log before it: see learned_from in the file from -o."
        )
    if output is None:
        empty = [column.name for column in table if column.null_count() == len(table) > 0]
        table = table.with_columns(pl.col("forecast", "low", "high", "to_come").round()).drop(
            {*empty, *([] if table["supercritical"].any() else ["supercritical"])} - {"forecast"}
        )
    present(table, output, columns=_SHOWN, durations=["age"], below=["title", "reason"], most_rows=most_rows)
