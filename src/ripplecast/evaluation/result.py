"""A finished backtest, and the tables that can be drawn from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import format_duration
from ripplecast._core.messages import Message, Option
from ripplecast._core.progress import muted, task
from ripplecast._core.validation import check_choice, check_int
from ripplecast.cascades import Cutoffs
from ripplecast.evaluation import scores
from ripplecast.evaluation.splits import ByTime, Split
from ripplecast.evaluation.svm import svm_accuracy, svm_features
from ripplecast.models.base import Model, Question

THRESHOLDS = (200, 300, 500, 800, 1000)


@dataclass(frozen=True, repr=False)
class Backtest:
    forecasts: pl.DataFrame
    """A row per model, cascade and age, with `observed`, `final`, `forecast`, `low`, `high` and `ape`.
    `stand_in` marks those that a model's fallback made, as it had too little to learn from."""
    top: int
    """M, the length of the lists that breakout coverage compares."""
    min_shares: int
    seed: int
    question: Question
    split: Split
    models: Mapping[str, Model]
    cascades: NDArray[np.int64]
    """The positions in the log of the finished cascades that may be scored."""

    def __repr__(self) -> str:
        return f"Backtest({self.description})"

    @property
    def description(self) -> str:
        """What was scored, and how, in one line."""
        kind = "simulated posts" if self.split.log.simulated else "posts"
        return (
            f"{self.forecasts['cascade'].n_unique():,} finished {kind} with {self.min_shares} or more "
            f"{self.split.log.measure} "
            f"at each age; size at {format_duration(self.question.horizon)}; {self.split.description}; "
            f"breakouts are the top {self.top}"
        )

    @property
    def caveat(self) -> Message | None:
        """Which models had too little to learn from for over a tenth of their forecasts."""
        parts = self.forecasts.group_by("model", maintain_order=True).agg(pl.mean("stand_in"))
        models = [f"{name} ({part:.0%})" for name, part in parts.filter(pl.col("stand_in") > 0.1).rows()]
        advice = Message("fairer_start", " A later {@since}, or {@folds}, gives them a fairer start.")
        found = Message(
            "cold_start",
            "With too few finished posts to learn from, a stand-in made some of the forecasts of "
            "{models}.{advice}",
            models=models,
            advice=advice if isinstance(self.split, ByTime) else "",
        )
        return found if models else None

    def summary(self) -> pl.DataFrame:
        """A row per age and model: APE percentiles and bins, MSLE, the interval's record, and breakouts."""
        return scores.summarise(self.forecasts, self.top)

    def coverage_grid(self) -> pl.DataFrame:
        """`model`, `age`, `rank`, `cascade`, `final`, `covered`: which of the true top each model found."""
        return scores.coverage_grid(self.forecasts, self.top)

    def differences(self, against: str | None = None) -> pl.DataFrame:
        """Each model's median APE minus that of `against` (or the first), with a paired 95 % interval."""
        names = self.forecasts["model"].unique(maintain_order=True).to_list()
        against = names[0] if against is None else check_choice("against", against, names)
        with task("Resampling the differences"):
            return scores.differences(self.forecasts, against, self.seed)

    def median_accuracy(self, thresholds: Sequence[int] = THRESHOLDS) -> pl.DataFrame:
        """After the first X events, how often each model tells whether a cascade ends above the median.

        The median is over the cascades that reach X. `svm` is always cross-validated, as in the paper.
        """
        log = self.split.log
        log.require_events(Option("median_accuracy"))
        shares = log.counted()
        finals = log.counts.final(self.cascades, self.question.horizon)
        thresholds = sorted(check_int("thresholds", threshold) for threshold in thresholds)
        # Where a reading stands for some of a post's events, its Xth is not among them.
        whole = (log.counts.latest() == shares.sizes - 1)[self.cascades]
        position, column = np.nonzero((finals * whole)[:, None] >= thresholds)
        cascades, final = self.cascades[position], finals[position]
        cutoffs = Cutoffs(
            cascades, shares.age[shares.offsets[cascades] + np.array(thresholds, np.int64)[column]]
        )
        forecasts, question = {}, replace(self.question, ages=())
        with task("Median accuracy", len(self.models)) as advance, muted():
            for name, model in self.models.items() if len(cutoffs) else ():
                forecasts[name] = self.split.predict(model, cutoffs, question)["forecast"].to_numpy()
                advance(1)
        rows = []
        for index, threshold in enumerate(thresholds):
            reached = column == index
            row: dict[str, float | None] = {"shares": threshold, "cascades": int(reached.sum())}
            if reached.sum() > 1:
                row["median"] = median = float(np.median(final[reached]))
                above = final[reached] > median
                row["svm"] = svm_accuracy(svm_features(log, cutoffs[reached]), above, self.seed)
                row |= {
                    name: np.mean((sizes[reached] > median) == above) for name, sizes in forecasts.items()
                }
            rows.append(row)
        accuracies = dict.fromkeys(["median", "svm", *self.models], pl.Float64)
        return pl.DataFrame(rows, schema={"shares": pl.Int64, "cascades": pl.Int64, **accuracies})

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with the tables, the APE distribution and the top-M coverage."""
        from ripplecast.plots.report import write_report

        write_report(self, path)
