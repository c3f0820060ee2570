"""Ripple's accuracy on real and simulated cascades, each target beside its measure.

    python -m benchmarks.accuracy --data DIR

DIR holds complete event tables as Parquet. Sets in which sharers have degrees give the headline figure.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

import ripplecast as rc
from benchmarks.measure import parser, report
from ripplecast._core.durations import WEEK, format_duration
from ripplecast._core.progress import muted
from ripplecast.cascades import Cutoffs
from ripplecast.models.base import Question
from scripts.fit_prior import fit_prior

AGES = (600, 3_600, 21_600)
LONG_AFTER = "2100-01-01"
PLAIN = ("seismic", "weseer", "growth", "typical")
SHOWN = ("ripple", "prior", "seismic-tuned", *PLAIN)
FEW, DRAWS, MIN_SHARES, LEVEL = 200, 5, 10, (76, 84)


class CountSoFar:
    def forecast(self, log: rc.Cascades, cutoffs: Cutoffs, _settings: Question) -> pl.DataFrame:
        return pl.DataFrame({"forecast": 1.0 * log.counts.by(cutoffs)})


def score(name: str, log: rc.Cascades, prior: object, **split: object) -> pl.DataFrame:
    """A row per age and model. The papers' models run at a fixed mean degree of 140."""
    models = {model: model for model in SHOWN} | {"prior": prior, "count": CountSoFar()}
    now = None if log.simulated else LONG_AFTER
    forecasts = rc.backtest(log, AGES, now=now, models=models, mean_degree=140, **split).forecasts
    final, tenth = pl.col("final"), pl.len() // 10
    found = pl.col("forecast").fill_null(pl.col("observed")).rank("random", descending=True, seed=0) <= tenth
    scores = forecasts.group_by("age", "model", maintain_order=True).agg(
        cascades=pl.len(),
        ape=pl.col("ape").median().fill_nan(np.inf),
        covered=100 * final.is_between("low", "high").mean(),
        top=100 * (found & (final.rank("ordinal", descending=True) <= tenth)).sum() / tenth,
    )
    return scores.sort("age", maintain_order=True).with_columns(set=pl.lit(name))


def wide(scores: pl.DataFrame, measure: str) -> pl.DataFrame:
    return scores.pivot("model", index=["set", "age", "cascades"], values=measure)


def ratio(cells: pl.DataFrame, model: str, rivals: Iterable[str]) -> float:
    """The geometric mean over the cells of a model's median APE to that of the best rival."""
    return cells.select((pl.col(model) / pl.min_horizontal(*rivals)).log().mean().exp()).item()


def show(title: str, scores: pl.DataFrame) -> None:
    print(f"\n{title}\n\n| set | age | cascades | {' | '.join(SHOWN)} |\n{'| --- ' * (len(SHOWN) + 3)}|")
    for name, age, count, *errors in wide(scores, "ape").select("set", "age", "cascades", *SHOWN).rows():
        figures = " | ".join(f"{error:.3f}" if np.isfinite(error) else "∞" for error in errors)
        print(f"| {name} | {format_duration(age)} | {count:,} | {figures} |")
    print()


def coverages(scores: pl.DataFrame, model: str) -> dict[str, float]:
    weighted = (pl.col("covered") * pl.col("cascades")).sum() / pl.sum("cascades")
    return dict(scores.filter(model=model).group_by("set", maintain_order=True).agg(weighted).rows())


def report_coverages(label: str, percentages: Mapping[str, float]) -> None:
    for name, covered in percentages.items():
        bound = {"at_least": LEVEL[0]} if covered < 80 else {"at_most": LEVEL[1]}
        report(f"80 % range covers, {label}: {name}", covered, "%", **bound)


def coverage_from_few(log: rc.Cascades) -> float:
    """The mean coverage of models trained on a few finished cascades, on all the others."""
    finished = np.flatnonzero(log.ages_at(log.end) >= WEEK) if log.simulated else np.arange(len(log))
    covered = []
    for draw in range(DRAWS):
        shuffled = np.random.default_rng(draw).permutation(finished)
        model = rc.train(log, now=None if log.simulated else LONG_AFTER, among=shuffled[:FEW])
        cutoffs = Cutoffs.grid(np.sort(shuffled[FEW:]), AGES)
        cutoffs = cutoffs[log.counts.by(cutoffs) >= MIN_SHARES]
        final = pl.lit(log.counts.final(cutoffs.cascade, WEEK))
        table = model.forecast(log, cutoffs, Question())
        covered.append(table.select(final.is_between("low", "high").mean()).item())
    return 100 * float(np.mean(covered))


def report_targets(scores: pl.DataFrame, headline: Iterable[str]) -> None:
    cells, top = wide(scores, "ape"), wide(scores, "top")
    for name in headline:
        own = ratio(cells.filter(set=name), "ripple", ["seismic-tuned"])
        report(f"ripple / seismic-tuned on {name}", own, at_most=0.5)
    report("ripple / seismic-tuned, all cells", ratio(cells, "ripple", ["seismic-tuned"]), at_most=0.63)
    report(f"ripple / best of {', '.join(PLAIN)}", ratio(cells, "ripple", PLAIN), at_most=0.56)
    worst = cells.select((pl.col("ripple") / pl.min_horizontal("seismic-tuned", *PLAIN)).max()).item()
    report("ripple / best baseline, worst cell", worst, at_most=1.05)
    report("prior / better of seismic and weseer", ratio(cells, "prior", PLAIN[:2]), at_most=0.85)
    rivals = {model: top[model].mean() for model in ("seismic", "weseer", "count")}
    report(
        "top tenth found: ripple", top["ripple"].mean(), "%", at_least=max(rivals["weseer"], rivals["count"])
    )
    for model, found in rivals.items():
        report(f"top tenth found: {model}", found, "%")
    report_coverages("ripple", coverages(scores, "ripple"))
    for name, covered in coverages(scores, "prior").items():
        report(f"80 % range covers, prior: {name}", covered, "%")


def report_weseer_claims(scores: pl.DataFrame) -> None:
    report("weseer / seismic, cells where both are finite", _finite_ratio(wide(scores, "ape")))
    for name, seismic, weseer in wide(scores, "top").filter(age=3_600).select("set", *PLAIN[:2]).rows():
        report(f"top tenth found at 1h on {name}: seismic", seismic, "%")
        report(f"top tenth found at 1h on {name}: weseer", weseer, "%")


def _finite_ratio(cells: pl.DataFrame) -> float:
    return ratio(cells.filter(pl.col("seismic").is_finite()), "weseer", ["seismic"])


def main() -> None:
    options = parser(__doc__).parse_args()
    logs = (
        {path.stem: rc.read(path) for path in sorted(options.data.glob("*.parquet"))} if options.data else {}
    )
    if logs:
        priors = {name: fit_prior([log for other, log in logs.items() if other != name]) for name in logs}
        headline = [
            name for name, log in logs.items() if log.degree is not None and np.isnan(log.degree).mean() < 0.5
        ]
        for title, split in ("5 folds", {"folds": 5}), ("Split by time (the targets are for folds)", {}):
            scores = pl.concat(score(name, log, priors[name], **split) for name, log in logs.items())
            show(f"{title}: median APE. Each set's prior was fitted without it.", scores)
            report_targets(scores, headline)
        report_weseer_claims(scores)

    stream = rc.simulate_stream(max(round(6_000 * options.scale), 1_000), days=30, rng=2026, reach=0.3)
    scores = pl.concat([score("simulated", stream, "prior", folds=5)])
    show("A simulated stream of mostly tiny posts, 5 folds: median APE.", scores)
    report_targets(scores, [])
    print()
    logs["simulated"] = stream
    report_coverages(f"learned from {FEW}", {name: coverage_from_few(log) for name, log in logs.items()})


if __name__ == "__main__":
    with muted():
        main()
