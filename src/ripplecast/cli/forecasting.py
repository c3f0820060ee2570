"""The commands `forecast`, `rank`, `curve` and `features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.progress import note
from ripplecast.cli import model_options as shared
from ripplecast.cli.app import app, examples
from ripplecast.cli.fits import Plot, draw
from ripplecast.cli.logs import takes_log
from ripplecast.cli.tables import Output, present

if TYPE_CHECKING:
    import polars as pl

    from ripplecast.cascades import Cascades

_SIZES = ("forecast", "low", "high", "to_come", "expected")
_SHOWN = (
    *("rank", "cascade", "age", "horizon", "observed", "forecast", "low", "high", "to_come", "probability"),
    *("supercritical", "at_least", "completeness", "unknown", "title", "reason"),
)


@app.command(
    epilog=examples(
        "forecast totals.csv --measure views --horizon 1d,7d",
        "forecast shares.csv --at 10m,1h --horizon 3d -o forecasts.xlsx",
        "forecast shares.csv --at 1h --model weseer --mean-degree auto",
    )
)
@takes_log
@shared.takes_seismic
def forecast(
    log: "Cascades",
    seismic: dict[str, Any],
    at: shared.Ages = None,
    now: shared.Now = None,
    horizon: shared.Horizons = "7d",
    model: shared.Model = "ripple",
    feature: shared.Features = None,
    level: shared.Level = 0.8,
    passing: shared.Passing = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Say what drives each forecast.")] = False,
    output: Output = None,
) -> None:
    """Forecast how big each post will get."""
    from ripplecast.explain.sums import can_add_up, total
    from ripplecast.forecasting import forecast

    table = forecast(
        log,
        at,
        now=now,
        model=model,
        features=feature,
        horizon=horizon,
        level=level,
        passing=passing,
        reasons=reasons,
        **seismic,
    )
    _present(log, table, output, most_rows=100)
    if can_add_up(table) and len(table) > 1 and len(sums := total(table, level=level)) == 1:
        note(
            "in_all",
            "In all, {posts} posts have {observed} {measure}, and are expected to end at {expected:,.0f} "
            "({low:,.0f} to {high:,.0f}).",
            measure=log.measure,
            **sums.row(0, named=True),
        )


@app.command(
    epilog=examples(
        'rank shares.csv --top 20 --now "2026-03-04 10:00"',
        "rank totals.csv --measure views --max-age 6h --passing 1000",
        "rank shares.csv --posts posts.csv --where category=news -o top.xlsx",
    )
)
@takes_log
@shared.takes_seismic
def rank(
    log: "Cascades",
    seismic: dict[str, Any],
    top: Annotated[int, typer.Option(metavar="K", help="How many posts to list.")] = 100,
    now: shared.Now = None,
    sort: Annotated[
        str, typer.Option(metavar="BY", help="to-come, forecast, observed or newest.")
    ] = "to-come",
    max_age: Annotated[
        str | None, typer.Option(metavar="DURATION", help="List only posts this young, like 6h.")
    ] = None,
    horizon: shared.Horizons = "7d",
    model: shared.Model = "ripple",
    feature: shared.Features = None,
    level: shared.Level = 0.8,
    passing: shared.Passing = None,
    output: Output = None,
) -> None:
    """List the growing posts with the most still to come, and why."""
    from ripplecast.ranking import rank

    table = rank(
        log,
        top,
        now=now,
        sort=sort,
        max_age=max_age,
        model=model,
        features=feature,
        horizon=horizon,
        level=level,
        passing=passing,
        **seismic,
    )
    _present(log, table, output, most_rows=len(table))


@app.command(
    epilog=examples(
        "curve totals.csv --post 17 --passing 10000 --plot curve.png",
        "curve shares.csv --post 17 --at 1h -o curve.csv",
    )
)
@takes_log
def curve(
    log: "Cascades",
    post: Annotated[str, typer.Option(metavar="ID", help="The post's id.")],
    at: Annotated[
        str | None, typer.Option(metavar="AGE", help="From this age.", show_default="the age at --now")
    ] = None,
    now: shared.Now = None,
    horizon: shared.Horizon = "7d",
    model: shared.Model = "ripple",
    feature: shared.Features = None,
    level: shared.Level = 0.8,
    passing: shared.Passing = None,
    plot: Plot = None,
    output: Output = None,
) -> None:
    """One post's forecast at every age up to the horizon, and when it should pass a size."""
    from ripplecast.explain.curve import curve

    found = curve(
        log, post, at, now=now, model=model, features=feature, horizon=horizon, level=level, passing=passing
    )
    shown = _rounded(found.table.gather_every(2))
    present(found.table if output else shown, output, durations=["age"])
    if passing is not None and (age := found.passes(passing)) is not None:
        note(
            "passes_at",
            "Its {measure} pass {size:,.0f} at the age of about {age:duration}.",
            size=passing,
            measure=log.measure,
            age=age,
        )
    elif passing is not None and found.table["forecast"].is_finite()[-1]:
        note(
            "stays_below",
            "Its {measure} are more likely than not to stay at or under {size:,.0f}.",
            size=passing,
            measure=log.measure,
        )
    draw(lambda path: found.plot(path, passing=passing), plot)


@app.command(epilog=examples("features shares.csv --at 1h --horizon 7d -o features.parquet"))
@takes_log
def features(
    log: "Cascades",
    at: shared.Ages = None,
    now: shared.Now = None,
    feature: shared.Features = None,
    horizon: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Add final, the size at this age, as a target.")
    ] = None,
    output: Output = None,
) -> None:
    """What ripple reads of each post, as a table for a model of your own."""
    from ripplecast.explain.feature_export import features

    table = features(log, at, now=now, features=feature, horizon=horizon)
    present(table, output, columns=table.columns[:8], durations=["age"], most_rows=20)
    if output is None:
        note("more_columns", "It has {count} columns in all.", count=table.width)


def _rounded(table: "pl.DataFrame") -> "pl.DataFrame":
    digits = {**dict.fromkeys(_SIZES, 0), "probability": 3}
    return table.with_columns(table[name].round(digits[name]) for name in digits if name in table)


def _present(log: "Cascades", table: "pl.DataFrame", output: Path | None, most_rows: int) -> None:
    import polars as pl

    sources = table.get_column("learned_from", default=pl.Series()).drop_nulls().unique()
    if len(sources) == 1:
        note(
            "learned_from",
            "Forecasts are of {measure}. Learned from: {source}.",
            measure=log.measure,
            source=sources[0],
        )
    elif len(sources):
        note(
            "learned_as_it_went",
            "Forecasts are of {measure}, each learned from the log before it.",
            measure=log.measure,
        )
    if output is None:
        blank = [
            each.name for each in table if not (each.any() if each.dtype == pl.Boolean else each.count())
        ]
        cascade, title = (pl.col(name).str.normalize("NFKC") for name in ("cascade", "title"))
        if "title" in table and table.select(cascade.str.starts_with(title).all()).item():
            blank.append("title")
        table = _rounded(table).drop({*blank} - {"forecast"} if len(table) else ())
    present(
        table,
        output,
        columns=_SHOWN,
        durations=["age", "horizon"],
        below=["title", "reason"],
        most_rows=most_rows,
    )
