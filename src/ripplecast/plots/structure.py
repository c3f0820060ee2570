"""Figures of tree shapes and cascade sizes, with their fits."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ripplecast.plots.style import (
    COLORS,
    INK,
    MARKERS,
    MUTED,
    FigurePath,
    figure,
    label_panels,
    legend_below,
    literal,
    log_axis,
)
from ripplecast.structure.curves import CURVES, size_bins
from ripplecast.structure.rrt.groups import RrtComparison
from ripplecast.structure.rrt.results import RrtByCascade, RrtFit
from ripplecast.structure.sizes.results import Exponent, SizeComparison, SizeFit
from ripplecast.structure.trees.selection import qualifiers

FEWEST_IN_BIN = 3
"""The trees that a size bin needs for a model's curve to be drawn there."""

_SHORT_TAIL = "Too short a tail to show a power law"
_SIZE = "Cascade size (users)"
_CURVE_NAMES = ("Structural virality", "Degree standard deviation")
_POINTS: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": 0.4, "markersize": 5, "zorder": 4}


def draw_shape_curves(
    panels: Sequence[Axes], curves: pl.DataFrame, *, label: str, color: str = INK, marker: str = "o"
) -> None:
    """Each bin's mean as a point, with a bar of one standard deviation either way."""
    for axes, name in zip(panels, CURVES, strict=False):
        low, high = _spread(curves, name)
        mean = curves[name].to_numpy()
        bars = axes.errorbar(
            curves["size"],
            mean,
            [mean - low, high - mean],
            fmt=marker,
            color=color,
            elinewidth=0.7,
            label=label,
        )
        bars.lines[0].set(**_POINTS)


def draw_model_curves(
    panels: Sequence[Axes],
    curves: pl.DataFrame,
    *,
    label: str | None,
    color: str = COLORS[0],
    prefix: str = "",
    band: bool = True,
    linestyle: str = "-",
) -> None:
    """A model's means as a line, in a band of one standard deviation. Its columns may have a `prefix`."""
    if len(curves) == 1:
        # Trees of one size make no line, so draw a short level one.
        curves = pl.concat(curves.with_columns(pl.col("size") * factor) for factor in (0.8, 1.25))
    for axes, name in zip(panels, CURVES, strict=False):
        axes.plot(curves["size"], curves[prefix + name], color=color, linestyle=linestyle, label=label)
        if band:
            axes.fill_between(curves["size"], *_spread(curves, prefix + name), color=color, alpha=0.15, lw=0)


def finish_shape_panels(panels: Sequence[Axes]) -> None:
    """Name and scale the axes of the two shape curves, once they are drawn."""
    for axes, name in zip(panels, _CURVE_NAMES, strict=False):
        axes.set(xlabel=_SIZE, ylabel=name)
        log_axis(axes, "x")
    log_axis(panels[1], "y")


def draw_sizes(
    axes: Axes, distribution: pl.DataFrame, *, label: str, color: str = INK, marker: str = "o"
) -> None:
    """A log-binned size distribution as points."""
    axes.plot(distribution["size"], distribution["density"], marker, color=color, label=label, **_POINTS)


def finish_size_panel(axes: Axes) -> None:
    """Name and scale the axes of a size distribution, once it is drawn."""
    axes.set(xlabel=_SIZE, ylabel="Probability")
    log_axis(axes, "x")
    log_axis(axes, "y")


def plot_rrt(fit: RrtFit, path: FigurePath | None) -> Figure:
    with figure(2, path=path) as (drawn, panels):
        matched, likelihood = f"Curve matching, θ = {fit.by_curves}", f"Likelihood, θ = {fit.by_likelihood}"
        draw_model_curves(panels, fit.curves, label=matched, prefix="matched_")
        draw_model_curves(
            panels,
            fit.curves,
            label=likelihood,
            color=COLORS[1],
            prefix="likelihood_",
            band=False,
            linestyle="--",
        )
        trees = f"{fit.trees:,} {qualifiers(fit)}tree{'s' * (fit.trees > 1)}"
        draw_shape_curves(panels, fit.curves, label=f"{trees}, mean ± s.d.")
        finish_shape_panels(panels)
        label_panels(panels)
        legend_below(drawn, panels[0], columns=3)
        if not fit.fits_well:
            drawn.suptitle("No θ describes these trees. These are the nearest.")
    return drawn


def plot_rrt_comparison(comparison: RrtComparison, path: FigurePath | None) -> Figure:
    largest = sorted(comparison.fits, key=lambda name: -comparison.fits[name].trees)[: len(COLORS)]
    shown = [name for name in comparison.fits if name in largest]
    equal = dict(comparison.table.select("group", "equal_sizes").iter_rows())
    height = max(2.7, 0.8 + 0.22 * len(comparison.fits))
    with figure(3, path=path, panel=(2.45, height)) as (drawn, panels):
        for place, (name, color, marker) in enumerate(zip(shown, COLORS, MARKERS, strict=False)):
            fit = comparison.compared[name]
            draw_model_curves(panels, fit.curves, label=None, color=color, prefix="matched_", band=False)
            # Groups with the same sizes are drawn a little apart, or their bars would hide each other.
            apart = fit.curves.with_columns(pl.col("size") * 1.25 ** ((place + 0.5) / len(shown) - 0.5))
            sizes = "at equal sizes" if equal[name] else "at its own sizes"
            label = f"{group_label(name)}, {fit.trees:,} {qualifiers(fit)}trees {sizes}"
            draw_shape_curves(panels, apart, label=label, color=color, marker=marker)
        panels[0].plot([], [], color=MUTED, label="Random recursive tree, by curve matching")
        finish_shape_panels(panels)
        for axes, title in zip(panels, ("Path length", "Hubs"), strict=False):
            axes.set_title(f"{title}, mean ± s.d.")
            log_axis(axes, "x", narrow=True)
        _draw_thetas(panels[2], comparison, dict(zip(shown, COLORS, strict=False)))
        label_panels(panels)
        legend_below(drawn, panels[0], columns=2)
        if misfits := [f'"{group_label(name)}"' for name in shown if not comparison.compared[name].fits_well]:
            drawn.suptitle(f"No θ describes the trees of {', '.join(misfits)}.", wrap=True)
    return drawn


def plot_rrt_by_cascade(fit: RrtByCascade, path: FigurePath | None) -> Figure:
    trees = fit.table.drop_nulls("theta")
    medians = (
        trees.group_by(pl.Series("bin", size_bins(trees["size"].to_numpy())))
        .agg(pl.median("size", "theta"))
        .sort("size")
    )
    with figure(path=path, panel=(3.5, 3.1)) as (drawn, (axes,)):
        points = trees.select("size", "theta").unique(maintain_order=True)
        label = f"{len(trees):,} {qualifiers(fit)}trees"
        opacity = float(np.clip(10 / np.sqrt(len(points)), 0.1, 0.9))
        axes.scatter(
            points["size"],
            points["theta"],
            s=8,
            alpha=opacity,
            linewidths=0,
            label=label,
            rasterized=len(points) > 5_000,
        )
        axes.plot(medians["size"], medians["theta"], ".-", color=COLORS[1], label="Median by size")
        axes.set(xlabel=_SIZE, ylabel="← viral     θ     broadcast →")
        log_axis(axes, "x")
        legend_below(drawn, axes, columns=2)
    return drawn


def plot_sizes(fit: SizeFit, path: FigurePath | None) -> Figure:
    with figure(path=path, panel=(3.5, 3.4)) as (drawn, (axes,)):
        draw_sizes(axes, fit.distribution, label=f"{fit.cascades:,} {'simulated ' * fit.simulated}cascades")
        axes.set_title(_SHORT_TAIL if fit.short_tail else "")
        lines = {
            "power law": (f"Likelihood, {_exponent(fit.likelihood)}", "-"),
            "slope": (f"Binned slope, {_exponent(fit.slope)}", "--"),
            "lognormal": ("Lognormal", ":"),
        }
        for (name, (label, linestyle)), color in zip(lines.items(), COLORS, strict=False):
            _draw_density(axes, fit, name, color=color, linestyle=linestyle, label=label)
        finish_size_panel(axes)
        legend_below(drawn, axes, columns=1)
    return drawn


def plot_size_comparison(comparison: SizeComparison, path: FigurePath | None) -> Figure:
    with figure(path=path, panel=(4.2, 2.9 + 0.15 * len(comparison.fits))) as (drawn, (axes,)):
        markers = cycle(MARKERS[:-1])
        for (name, fit), color, marker in zip(comparison.fits.items(), cycle(COLORS), markers):
            label = f"{group_label(name)}{' (simulated)' * fit.simulated}, {_exponent(fit.likelihood)}"
            draw_sizes(axes, fit.distribution, label=label, color=color, marker=marker)
            _draw_density(axes, fit, "power law", color=color, linestyle="-", label=None)
        axes.set_title(_SHORT_TAIL if any(fit.short_tail for fit in comparison.fits.values()) else "")
        finish_size_panel(axes)
        legend_below(drawn, axes, columns=1)
    return drawn


def _draw_thetas(axes: Axes, comparison: RrtComparison, colors: dict[str, str]) -> None:
    names, equal = comparison.table.select("group", "equal_sizes")
    for key, label, shift, fill in (
        ("theta", "Likelihood", -0.13, None),
        ("curve_theta", "Curve matching", 0.13, "white"),
    ):
        for row, (name, estimate) in enumerate(zip(names, comparison.estimates(key), strict=True)):
            color = colors.get(name, MUTED)
            axes.plot([estimate.low, estimate.high], [row + shift] * 2, color=color, linewidth=1)
            axes.plot(estimate.value, row + shift, "o", color=color, markerfacecolor=fill)
        axes.plot([], [], "o", color=INK, markerfacecolor=fill, label=label)
    axes.plot(
        [], [], color=INK, linewidth=1, label=f"{comparison.provenance.settings['level'] * 100:g}% interval"
    )
    axes.set_yticks(
        range(len(names)),
        [group_label(name) + " *" * (not same) for name, same in zip(names, equal, strict=True)],
    )
    # The top of the panel is left free for its legend.
    axes.set_ylim(len(names) - 0.5, -0.5 - min(0.55 * len(names), 4.5))
    axes.set_xlabel("← viral     θ     broadcast →")
    exceptions = "" if equal.all() else ", but for *"
    axes.set_title(f"θ at equal sizes{exceptions}" if equal.any() else "θ at unequal sizes")
    axes.margins(x=0.15)
    axes.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1, borderaxespad=0)


def _draw_density(
    axes: Axes, fit: SizeFit, name: str, *, color: str, linestyle: str, label: str | None
) -> None:
    # A poor fit can fall far below the data, and must not stretch the axis.
    line = fit.lines.filter(pl.col("density") >= fit.distribution["density"].to_numpy().min() / 100, fit=name)
    if len(line):
        axes.plot(line["size"], line["density"], color=color, linestyle=linestyle, label=label)


def _spread(curves: pl.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    """One standard deviation either way, but no lower than a log axis can show."""
    mean, deviation = curves[name].to_numpy(), curves[f"{name}_sd"].to_numpy()
    return np.maximum(mean - deviation, mean / 4), mean + deviation


def _exponent(exponent: Exponent) -> str:
    return f"λ = {exponent} on {exponent.smallest:,}–{exponent.largest:,}"


def group_label(name: str) -> str:
    return literal(name if len(name) <= 24 else f"{name[:23]}…")
