"""Figures of a backtest, after the WeSeer paper's Figs. 12 and 13."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ripplecast._core.durations import format_duration
from ripplecast.evaluation.scores import APE_BINS
from ripplecast.models.registry import BASELINES
from ripplecast.plots.style import COLORS, INK, MARKERS, MUTED, figure, literal

_BIN_COLORS = {
    "ape_to_25": "#0B5A8F",
    "ape_to_50": "#5BA3D0",
    "ape_to_75": "#C6E0F0",
    "ape_to_100": "#F6C28B",
    "ape_over_100": "#D55E00",
    "no_forecast": "#BBBBBB",
}
_COLUMNS = 4
_BASELINE_LINES = dict(zip(BASELINES, [(MUTED, "--"), (MUTED, ":"), (INK, ":"), (INK, "--")], strict=True))


def plot_scores(summary: pl.DataFrame, top: int) -> Figure:
    """Median APE and breakout coverage by age, a line per model. At a single age, a bar per model."""
    ages = summary["age"].unique().sort()
    with figure(2, panel=(4.4, 3)) as (drawn, (errors, coverage)):
        for number, ((model,), rows) in enumerate(summary.group_by("model", maintain_order=True)):
            color, line = _BASELINE_LINES.get(model, (COLORS[number % len(COLORS)], "-"))
            marker = "" if model in BASELINES else MARKERS[number % len(MARKERS)]
            for axes, score in ((errors, "median_ape"), (coverage, "breakout_coverage")):
                if len(ages) > 1:
                    axes.plot(rows[score], color=color, marker=marker, linestyle=line, label=literal(model))
                else:
                    axes.bar(
                        literal(model), rows[score].clip(upper_bound=2), color=MUTED if not marker else color
                    )
        highest = np.max(summary["median_ape"].to_numpy().clip(0.05, 1.2))
        errors.set(title="Median error (lower is better)", ylabel="Median APE", ylim=(0, highest * 1.05))
        coverage.set(title=f"True top {top} found (higher is better)", ylabel="Coverage", ylim=(0, 1.02))
        for axes in (errors, coverage):
            if len(ages) > 1:
                _label_ages(axes, ages)
            else:
                axes.set_xlabel(f"At the age of {format_duration(ages[0])}")
                axes.tick_params("x", labelrotation=90)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.grid(axis="y")
        if len(ages) > 1:
            drawn.legend(*errors.get_legend_handles_labels(), loc="outside right center")
    return drawn


def plot_ape_bins(summary: pl.DataFrame) -> Figure:
    """For each model, the share of its forecasts in each APE bin, by age."""
    with figure(_COLUMNS, _rows(summary), panel=(2.2, 2.2)) as (drawn, panels):
        for axes, rows in _model_panels(panels, summary):
            below = np.zeros(len(rows))
            for column, color in _BIN_COLORS.items():
                axes.bar(range(len(rows)), rows[column], 0.85, below, color=color, label=APE_BINS[column])
                below += rows[column].to_numpy()
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        for axes in panels[::_COLUMNS]:
            axes.set_ylabel("Share of forecasts")
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, title="APE")
    return drawn


def plot_coverage_grid(grid: pl.DataFrame) -> Figure:
    """For each model, a row per post of the true top and a column per age: green where the model found it."""
    with figure(_COLUMNS, _rows(grid), panel=(2.2, 2.4)) as (drawn, panels):
        for axes, rows in _model_panels(panels, grid):
            covered = rows.sort("rank", "age")["covered"].to_numpy().reshape(-1, rows["age"].n_unique())
            axes.imshow(
                covered,
                cmap=ListedColormap(["#F2F2F2", "#009E73"]),
                vmin=0,
                vmax=1,
                aspect="auto",
                interpolation="nearest",
                extent=(-0.5, covered.shape[1] - 0.5, len(covered) + 0.5, 0.5),
            )
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        for axes in panels[::_COLUMNS]:
            axes.set_ylabel("True rank")
    return drawn


def _rows(table: pl.DataFrame) -> int:
    return math.ceil(table["model"].n_unique() / _COLUMNS)


def _model_panels(panels: list[Axes], table: pl.DataFrame) -> Iterator[tuple[Axes, pl.DataFrame]]:
    models = table.partition_by("model")
    for axes in panels[len(models) :]:
        axes.set_visible(False)
    for axes, rows in zip(panels, models, strict=False):
        yield axes, rows
        axes.set_title(literal(rows["model"][0]))
        ages = rows["age"].unique().sort()
        _label_ages(axes, ages, rotation=90 * (len(ages) > 3))


def _label_ages(axes: Axes, ages: pl.Series, rotation: float = 0) -> None:
    step = math.ceil(len(ages) / 12)
    axes.set_xticks(
        range(0, len(ages), step), [format_duration(age) for age in ages[::step]], rotation=rotation
    )
    axes.set_xlabel("Age at the forecast")
