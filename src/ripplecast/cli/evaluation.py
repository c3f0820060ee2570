"""The command `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.messages import Option
from ripplecast._core.output import check_output
from ripplecast._core.progress import note
from ripplecast.cli import model_options as shared
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_log
from ripplecast.cli.printing import print_table
from ripplecast.cli.tables import Output, present

if TYPE_CHECKING:
    import polars as pl

    from ripplecast.cascades import Cascades

_ERRORS = (
    "median_ape",
    "ape_75",
    "ape_95",
    "msle",
    "breakout_coverage",
    "interval_coverage",
    "interval_width",
)


@app.command(
    epilog=examples(
        "evaluate totals.csv --measure views --report report.html",
        "evaluate shares.csv --folds 5 --at 10m,1h --model ripple,seismic-tuned --differences",
        "evaluate shares.csv --protocol deep-learning --at 1h --forecasts mine.csv",
    )
)
@takes_log
@shared.takes_seismic
def evaluate(
    log: "Cascades",
    seismic: dict[str, Any],
    at: Annotated[
        str | None,
        typer.Option(metavar="AGES", help="Score at these ages.", show_default="10m,1h,6h if read so often"),
    ] = None,
    now: shared.Now = None,
    horizon: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="The age at which a post has its final size.", show_default="7d"
        ),
    ] = None,
    feature: shared.Features = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="Models, files or package.module:name, beside the baselines.",
            show_default="all",
        ),
    ] = None,
    forecasts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own: cascade, age, forecast, and maybe low, high, model."),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="K", help="Split the posts into folds.", show_default="split by time"),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="deep-learning: the size at a day, with the posts split 70/15/15."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Score only posts made from then on, or from a fair start with: fair."
        ),
    ] = None,
    min_shares: Annotated[
        int, typer.Option(metavar="N", help="Score a post once its count is this high.")
    ] = 10,
    top: Annotated[
        int | None,
        typer.Option(metavar="M", help="How many posts are breakouts.", show_default="a tenth, up to 100"),
    ] = None,
    level: shared.Level = 0.8,
    seed: Annotated[int, typer.Option(help="For the folds and the resampling.")] = 0,
    differences: Annotated[
        bool, typer.Option("--differences", help="Add paired intervals against the first model.")
    ] = False,
    median_accuracy: Annotated[
        bool,
        typer.Option(
            "--median-accuracy", help="Add the above-the-median test, with the SVM. Needs single events."
        ),
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html",
            help="Write one page with every table and chart, at up to nine ages unless --at is given.",
            callback=lambda path: check_output(path, suffixes=(".html", ".htm")) or path,
        ),
    ] = None,
    output: Output = None,
) -> None:
    """Backtest the models on the finished posts, out of sample."""
    from ripplecast.evaluation.backtest import REPORT_AGES, backtest
    from ripplecast.evaluation.scores import APE_BINS

    if median_accuracy:
        log.require_events(Option("median_accuracy"))
    result = backtest(
        log,
        REPORT_AGES if report and not at and not forecasts else at,
        now=now,
        models=model or None,
        protocol=protocol,
        features=feature,
        forecasts=forecasts,
        folds=folds,
        since=since,
        min_shares=min_shares,
        top=top,
        seed=seed,
        horizon=horizon,
        level=level,
        **seismic,
    )
    note("scored", "Scored {what}.", what=result.description)
    summary = result.summary()
    if output:
        present(summary, output)
    else:
        _show(
            summary.select("age", "model", "cascades", *_ERRORS), "Errors (APE is |forecast - final| / final)"
        )
    if not output and not report:
        _show(
            summary.select("age", "model", *APE_BINS).rename(APE_BINS), "Share of forecasts in each APE bin"
        )
    if differences:
        _show(result.differences(), "Difference in median APE, with its 95 % interval")
    if median_accuracy:
        _show(
            result.median_accuracy().rename({"shares": log.measure}),
            f"Telling, after so many {log.measure}, who ends above the median",
        )
    if report:
        result.report(report)
        note("wrote_report", "Wrote {path}.", path=report)


def _show(table: "pl.DataFrame", title: str) -> None:
    print_table(table, title=title, durations=["age"])
    print()
