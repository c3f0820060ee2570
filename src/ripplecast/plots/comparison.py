"""The figure of `compare`: complementary distributions, raw and at equal sizes."""

from itertools import product
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from ripplecast._core.durations import DAY, HOUR, MINUTE, format_duration
from ripplecast.plots.structure import group_label
from ripplecast.plots.style import COLORS, MUTED, FigurePath, figure, label_panels, log_axis
from ripplecast.structure.comparison.measures import Measure
from ripplecast.structure.comparison.results import Comparison
from ripplecast.structure.trees.selection import qualifiers

# Lines differ in more than colour, for print in grey.
_DASHES = ("-", (0, (4, 1.2)), (0, (1, 0.8)), (0, (4, 1, 1, 1))) * 2
_TIMES = (1, MINUTE, HOUR, DAY, 30 * DAY, 365 * DAY)
_CLOSE_TIMES = (1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
_MOST_BANDS = 4
_LONGEST_LINEAR, _LEVEL = 15, 0.99


def plot_comparison(comparison: Comparison, path: FigurePath | None) -> Figure:
    groups = comparison.groups.filter(pl.col("trees").rank("ordinal", descending=True) <= len(COLORS))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": color, "linestyle": dash}
        for name, color, dash in zip(groups["group"], COLORS, _DASHES, strict=False)
    }
    curves = comparison.curves.filter(pl.col("group").is_in(list(styles)))
    banded = len(styles) <= _MOST_BANDS
    rows = -(-len(comparison.measures) // 2)
    with figure(4, rows, path=path, panel=(1.8, 1.75 + 0.45 / rows)) as (drawn, panels):
        for axes, (measure, matched) in zip(
            panels, product(comparison.measures, (False, True)), strict=False
        ):
            _draw_curves(axes, curves.filter(measure=measure.column, matched=matched), measure, styles)
            _scale(
                axes, measure, curves.filter(measure=measure.column), float(curves["share"].to_numpy().min())
            )
            clear = comparison.differences.filter("clear", measure=measure.column, matched=matched)
            axes.set_title(("Equal sizes" if matched else "Raw") + " *" * (len(clear) > 0))
        for place, axes in enumerate(panels):
            axes.tick_params(labelleft=place % 4 == 0)
            axes.set(
                ylabel="P(X ≥ x)" if place % 4 == 0 else "",
                visible=place < 2 * len(comparison.measures),
            )
        label_panels(panels)
        level = comparison.provenance.settings["level"]
        handles = [
            *(
                Line2D(
                    [],
                    [],
                    label=f"{group_label(name)}, {trees:,} {qualifiers(comparison)}trees",
                    **styles[name],
                )
                for name, trees in groups.select("group", "trees").rows()
            ),
            *[Patch(color=MUTED, alpha=0.3, lw=0, label=f"{level * 100:g}% pointwise interval")] * banded,
            Patch(visible=False, label=f"* Means differ (Holm, p < {1 - level:.3g})"),
        ]
        drawn.legend(handles=handles, loc="outside lower center", ncols=min(len(handles) // 2, 3))
    return drawn


def _draw_curves(
    axes: Axes, curves: pl.DataFrame, measure: Measure, styles: dict[str, dict[str, Any]]
) -> None:
    for (name,), curve in curves.group_by("group", maintain_order=True):
        at_least, style = curve["at_least"].clip(float(measure.geometric)), styles[name]
        axes.step(at_least, curve["share"], where="pre", linewidth=1, **style)
        if len(styles) <= _MOST_BANDS:
            axes.fill_between(
                at_least, curve["low"], curve["high"], step="pre", color=style["color"], alpha=0.18, lw=0
            )
    if curves.is_empty():
        axes.text(
            0.5, 0.5, "Too few trees of\nthe same sizes", color=MUTED, ha="center", transform=axes.transAxes
        )


def _scale(axes: Axes, measure: Measure, curves: pl.DataFrame, rarest: float) -> None:
    """The same scales for both panels of a measure."""
    values = curves["at_least"].to_numpy().clip(float(measure.geometric))
    # The axis starts where the first curve begins to fall.
    falling = values[curves["share"].to_numpy() < _LEVEL].min(initial=values.max())
    low, high = values[values < falling].max(initial=values.min()), values.max()
    axes.set(xlabel=str(measure.name).capitalize(), ylim=(rarest / 1.5, 1.3))
    log_axis(axes, "y", narrow=True)
    if not measure.geometric and high <= _LONGEST_LINEAR:
        axes.set_xlim(low - 0.3, high + 0.3)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        return
    axes.set_xlim(max(low, 1) / 1.15, high * 1.15)
    log_axis(axes, "x", narrow=True)
    if measure.is_time:
        axes.xaxis.set_major_locator(FixedLocator(_TIMES if high / low > DAY else _CLOSE_TIMES))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: format_duration(seconds)))
        axes.xaxis.set_minor_locator(NullLocator())
