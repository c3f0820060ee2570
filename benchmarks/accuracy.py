"""Ripple's accuracy on real events and totals against boosted trees, each target beside its measure.

    python -m benchmarks.accuracy --data DIR --peers FILE

DIR holds the sets of docs/accuracy.md as Parquet. FILE is the module that defines the rival, and needs
LightGBM. The rival's forecasts are kept in the cache folder, so a second run is quicker.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import ripplecast as rc
from benchmarks.measure import parser, report
from benchmarks.public_sets import FOLDS, SETS, DataSet, by_folds, by_time, open_sets
from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE, WEEK, format_duration
from ripplecast._core.progress import muted
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.models.base import History, Model, Question
from ripplecast.models.checkpoints import as_at
from ripplecast.models.ripple.base_curve import BaseCurve
from ripplecast.models.ripple.distribution import sum_rows, zero_below_half
from ripplecast.models.ripple.features.extraction import observe_all
from ripplecast.models.ripple.learner import Ripple
from ripplecast.models.ripple.model import Trained
from scripts.fit_prior import as_readings, fit_prior, parts_of

FIRST_PRIOR = BaseCurve((1.253, -0.416, 0.505, 0.159, 0.042), decay=0.947, turn=13.16, sparsity=24.806)
"""The prior of the first release, which was fitted to the first three sets."""
CELL = ("set", "age")


def cutoffs_of(rows: pl.DataFrame) -> Cutoffs:
    return Cutoffs.of(rows["post"], rows["age"])


def forecast(model: Model, log: Cascades, rows: pl.DataFrame, horizon: float) -> pl.DataFrame:
    """The rows with the model's forecasts. One that learns does so at its checkpoints, as in real use."""
    cutoffs, question = cutoffs_of(rows), Question(horizon)
    table = as_at(model, log, log.times_of(cutoffs), question).forecast(log, cutoffs, question)
    return rows.hstack(pl.DataFrame(table).select("forecast", "low", "high", "expected"))


def cross_validate(data: DataSet, prior: Trained, log: Cascades | None = None) -> pl.DataFrame:
    log, rows, tables = log or data.log, data.rival(by_folds), []
    now = log.end + round(data.horizon * MICROSECONDS) if log.dated else 2**62
    for fold in range(FOLDS):
        model = Ripple(prior).learn(History(log, np.flatnonzero(data.fold != fold), now), Question())
        tables.append(
            forecast(model or prior, log, rows.filter(data.fold[rows["post"]] == fold), data.horizon)
        )
    return pl.concat(tables)


def ape(column: str) -> pl.Expr:
    return ((pl.col(column) - pl.col("final")).abs() / pl.col("final")).median()


def msle(column: str) -> pl.Expr:
    further, true = (
        (pl.col(name) - pl.col("seen")).clip(0).log1p() / np.log(2) for name in (column, "final")
    )
    return (further - true).pow(2).mean()


def errors(table: pl.DataFrame) -> pl.DataFrame:
    """A row per cell, with ripple's errors and their ratios to the rival's."""
    cells = table.group_by(CELL, maintain_order=True).agg(
        posts=pl.len(),
        ape=ape("forecast"),
        ape_ratio=ape("forecast") / ape("boosted"),
        msle=msle("forecast"),
        msle_ratio=msle("forecast") / msle("boosted_msle"),
    )
    return cells.sort(pl.col("set").replace_strict({name: i for i, name in enumerate(SETS)}), "age")


def calibration(table: pl.DataFrame) -> pl.DataFrame:
    """A row per set, in percent."""
    final, seen = pl.col("final"), pl.col("seen")
    return table.group_by("set", maintain_order=True).agg(
        above=50 * ((final.round() - pl.col("forecast").round()).sign() + 1).mean(),
        added_up=100 * (pl.col("expected") - seen).sum() / (final - seen).sum(),
        covered=100 * final.is_between("low", "high").mean(),
    )


def geometric_mean(ratios: pl.Series) -> float:
    return float(np.exp(np.log(ratios.to_numpy()).mean()))


def show(title: str, table: pl.DataFrame) -> None:
    if "age" in table:
        table = table.with_columns(pl.col("age").map_elements(format_duration, pl.String))
    with pl.Config(
        tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_hide_column_data_types=True, float_precision=3
    ):
        print(f"\n{title}\n{table}\n")


def report_within(label: str, value: float, least: float, most: float) -> None:
    report(label, value, "%", **{"at_least": least} if value < (least + most) / 2 else {"at_most": most})


def report_folds(kind: str, table: pl.DataFrame, ape_target: float, msle_target: float) -> None:
    show(f"{kind}, by folds", cells := errors(table))
    report(f"{kind}: median APE / boosted", geometric_mean(cells["ape_ratio"]), at_most=ape_target)
    report(f"{kind}: MSLE / boosted_msle", geometric_mean(cells["msle_ratio"]), at_most=msle_target)
    report(f"{kind}: the worst cell", cells.select("ape_ratio", "msle_ratio").to_numpy().max(), at_most=1.1)
    for name, above, added_up, covered in calibration(table).rows():
        report_within(f"{name}: the outcome lies above the forecast", above, 45, 55)
        report_within(f"{name}: expected / true count to come", added_up, 85, 115)
        report_within(f"{name}: the 80 % range holds", covered, 76, 84)


def report_time(sets: list[DataSet], priors: dict[Path, Trained]) -> None:
    """Errors on the posts that the rival can forecast, and the range on all, from a log's first post on."""
    tables, to_seismic = [], []
    for data in (data for data in sets if data.log.dated):
        ripple, name = Ripple(priors[data.path]), data.path.stem
        everything = forecast(ripple, data.log, data.rival(by_folds), data.horizon)
        report_within(f"{name}: the 80 % range holds, by time", calibration(everything)["covered"][0], 76, 84)
        tables.append(forecast(ripple, data.log, data.rival(by_time), data.horizon))
        if data.log.has_events:
            seismic = rc.backtest(
                data.log, data.ages, now="2100-01-01", models=["seismic-tuned"], min_shares=data.least
            ).forecasts.filter(model="seismic-tuned")
            seismic = seismic.select("cascade", "age", seismic=pl.col("forecast").fill_null(np.inf))
            both = tables[-1].join(seismic.cast({"age": float}), on=["cascade", "age"])
            to_seismic.append(both.group_by(CELL).agg(ratio=ape("forecast") / ape("seismic")))
    show("By time", cells := errors(pl.concat(tables)))
    cells, ratios = cells.join(pl.concat(to_seismic), on=CELL), pl.concat(to_seismic)
    report("events by time: median APE / boosted", geometric_mean(cells["ape_ratio"]))
    report("events by time: MSLE / boosted_msle", geometric_mean(cells["msle_ratio"]))
    report("events by time: median APE / seismic-tuned", geometric_mean(cells["ratio"]))
    report("  on twitter_seismic alone", geometric_mean(ratios.filter(set="twitter_seismic")["ratio"]))


def report_prior(kind: str, sets: list[DataSet], priors: dict[Path, Trained]) -> None:
    tables = []
    for data in sets:
        table = forecast(priors[data.path], data.log, data.rival(by_folds), data.horizon)
        seen = observe_all(data.log, cutoffs_of(table), None)
        first = seen.count + zero_below_half(sum_rows(FIRST_PRIOR.distribution(seen, data.horizon).central))
        tables.append(table.with_columns(first=first))
    table = pl.concat(tables)
    cells = table.group_by(CELL).agg(
        ape=ape("forecast") / ape("first"), msle=msle("forecast") / msle("first")
    )
    target = 0.85 if kind == "events" else None
    report(f"{kind}: the prior's MSLE / the first release's", geometric_mean(cells["msle"]), at_most=target)
    report(f"{kind}: the prior's median APE / the first release's", geometric_mean(cells["ape"]))
    show("The prior, with the scored set left out", calibration(table))


def report_readings(sets: list[DataSet], priors: dict[Path, Trained]) -> None:
    """Event logs with their times alone, against the same logs read every 10 minutes."""
    tables: list[list[pl.DataFrame]] = [[], []]
    for data in sets:
        times = replace(data.log, degree=None, user=None, parent=None)
        readings = as_readings(data.log, np.arange(0, WEEK + 1, 10 * MINUTE))
        for table, log in zip(tables, (times, readings), strict=True):
            table.append(cross_validate(data, priors[data.path], log).filter(pl.col("age") >= HOUR))
    of_times, of_readings = (errors(pl.concat(table)) for table in tables)
    for error in "ape", "msle":
        ratios = of_readings[error] / of_times[error]
        report(f"readings / times alone: {error}", geometric_mean(ratios), at_most=1.1)
        report("  in the worst cell", float(ratios.to_numpy().max()))


def report_papers(sets: list[DataSet]) -> None:
    """The WeSeer paper's claims against SEISMIC, at a mean degree of 140, with the count as a yardstick."""
    tenth, final, tables = pl.len() // 10, pl.col("final").rank("ordinal", descending=True), []

    def found(ranked: pl.Expr) -> pl.Expr:
        return ((ranked.rank("random", descending=True, seed=0) <= tenth) & (final <= tenth)).sum() / tenth

    for data in sets:
        models = ["seismic", "weseer", "seismic-tuned"]
        rows = rc.backtest(data.log, data.ages, now="2100-01-01", models=models, folds=FOLDS).forecasts
        scores = (
            rows.filter(pl.col("model").is_in(models))
            .group_by("age", "model")
            .agg(
                set=pl.lit(data.path.stem),
                ape=pl.col("ape").median(),
                top_tenth=found(pl.col("forecast").fill_null(pl.col("observed"))),
                by_count=found(pl.col("observed")),
            )
        )
        tables.append(scores.sort("age", "model"))
    show("The papers' models", pl.concat(tables))


def priors_without(sets: list[DataSet]) -> dict[Path, Trained]:
    """For each set, a prior that is fitted to all the others."""
    parts = [(data.path, part) for data in sets for part in parts_of(data.log)]
    return {data.path: fit_prior(part for path, part in parts if path != data.path) for data in sets}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peers", type=Path, help="the module that defines the rival")
    options = arguments.parse_args()
    if not (options.data and options.peers):
        print("Accuracy is measured on real data. Give --data and --peers.")
        return
    sets = open_sets(options.data, options.peers, options.cache)
    priors = priors_without(sets)
    events, totals = ([data for data in sets if data.log.has_events == kind] for kind in (True, False))
    for kind, chosen, targets in ("events", events, (0.85, 0.92)), ("totals", totals, (0.92, 0.97)):
        report_folds(kind, pl.concat(cross_validate(data, priors[data.path]) for data in chosen), *targets)
        report_prior(kind, chosen, priors)
    report_time(sets, priors)
    report_readings(events, priors)
    report_papers(events[:3])


if __name__ == "__main__":
    with muted():
        main()
