"""The first paper's figures, drawn from a `Reproduction`."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ripplecast.diffusion.networks.network import PAPER_NODES
from ripplecast.diffusion.svfr.simulation import PAPER_BETA, PAPER_GAMMA
from ripplecast.plots.structure import (
    FEWEST_IN_BIN,
    draw_model_curves,
    draw_shape_curves,
    draw_sizes,
    finish_shape_panels,
    finish_size_panel,
)
from ripplecast.plots.style import (
    COLORS,
    INK,
    MARKERS,
    MUTED,
    FigurePath,
    figure,
    label_panels,
    legend_below,
    log_axis,
)
from ripplecast.reproduction.comparison import PAPER_EXPONENT, STRAIGHT_PART
from ripplecast.reproduction.run import Reproduction


def plot_figure(result: Reproduction, number: int, path: FigurePath | None) -> Figure:
    columns, draw = {
        2: (2, _shapes),
        4: (1, _forward_probabilities),
        5: (1, _log_sizes),
        6: (1, _sizes_by_alpha),
        7: (2, _hubs),
        8: (2, _exponents),
        9: (2, _shapes),
    }[number]
    with figure(columns, path=path, panel=(3.6, 3.1) if columns > 1 else (4.2, 3.2)) as (drawn, panels):
        draw(panels, result.figures[number], result)
        if draw is _shapes:
            legend_below(drawn, panels[0], columns=3)
        if columns > 1:
            label_panels(panels)
    return drawn


def _shapes(panels: Sequence[Axes], table: pl.DataFrame, _result: Reproduction) -> None:
    beside_svfr = "svfr" in table["kind"]
    if beside_svfr:
        # The trees of the RRT grow far beyond any cascade, and would squeeze those into a corner.
        table = table.filter(pl.col("size") <= 2 * pl.col("size").filter(pl.col("kind") != "rrt").max())
    styles = iter(zip(COLORS, MARKERS[1:], strict=False))
    lines = iter(("--", ":"))
    for place, ((kind, name), curves) in enumerate(table.group_by("kind", "series", maintain_order=True)):
        if kind == "log":
            draw_shape_curves(panels, curves, label=name)
        elif kind == "svfr":
            color, marker = next(styles)
            curves = curves.filter(pl.col("trees") >= FEWEST_IN_BIN)
            apart = curves.with_columns(pl.col("size") * 1.03 ** (place - 3))
            draw_shape_curves(panels, apart, label=name, color=color, marker=marker)
        elif beside_svfr:
            draw_model_curves(panels, curves, label=name, color=MUTED, linestyle=next(lines))
        else:
            draw_model_curves(panels, curves, label=name, color=next(styles)[0])
    finish_shape_panels(panels)


def _forward_probabilities(panels: Sequence[Axes], table: pl.DataFrame, result: Reproduction) -> None:
    assert result.observed is not None
    axes, values = panels[0], result.observed.forward_probabilities.to_numpy()
    edges = np.append(table["low"], table["high"][-1])
    label = f"{result.observed.name}, {len(values):,} cascades of 100 or more"
    axes.stairs(table["cascades"], edges, fill=True, color=COLORS[0], alpha=0.45, label=label)
    mean, deviation = values.mean(), values.std()
    if deviation > 0:
        line = np.linspace(edges[0], edges[-1], 200)
        density = np.exp(-(((line - mean) / deviation) ** 2) / 2) / (deviation * np.sqrt(2 * np.pi))
        label = f"Gaussian, {mean:.3f} ± {deviation:.3f}"
        axes.plot(line, density * len(values) * (edges[1] - edges[0]), color=INK, label=label)
    axes.axvline(PAPER_GAMMA, color=COLORS[1], linestyle=":", label=f"WeChat's mean, {PAPER_GAMMA}")
    axes.set(xlabel="Forward probability", ylabel="Cascades")
    axes.margins(y=0.3)
    axes.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1)


def _log_sizes(panels: Sequence[Axes], table: pl.DataFrame, result: Reproduction) -> None:
    assert result.observed is not None
    axes, fit = panels[0], result.observed.sizes
    draw_sizes(axes, table, label=f"{result.observed.name}, {len(result.observed.trees):,} cascades")
    if fit is not None and len(line := fit.lines.filter(pl.col("density").is_finite(), fit="slope")):
        label = f"Slope on {fit.slope.smallest:,}–{fit.slope.largest:,}, λ = {fit.slope}"
        axes.plot(line["size"], line["density"], color=COLORS[0], label=label)
        wechat = line["density"][0] * (line["size"] / line["size"][0]) ** -PAPER_EXPONENT
        axes.plot(line["size"], wechat, ":", color=COLORS[1], label=f"WeChat's slope, λ = {PAPER_EXPONENT}")
    finish_size_panel(axes)
    axes.legend(loc="lower left")


def _sizes_by_alpha(panels: Sequence[Axes], table: pl.DataFrame, _result: Reproduction) -> None:
    axes = panels[0]
    groups = table.group_by("alpha", maintain_order=True)
    for ((alpha,), sizes), color, marker in zip(groups, COLORS, MARKERS, strict=False):
        axes.plot(sizes["size"], sizes["density"], color=color, linewidth=0.8)
        draw_sizes(axes, sizes, label=f"α = {alpha:g}", color=color, marker=marker)
    finish_size_panel(axes)
    axes.set_title(f"SVFR, β = {PAPER_BETA}, γ = {PAPER_GAMMA}")
    axes.legend(loc="upper right")


def _hubs(panels: Sequence[Axes], table: pl.DataFrame, _result: Reproduction) -> None:
    panels[1].sharex(panels[0])
    panels[1].sharey(panels[0])
    groups = table.group_by("alpha", maintain_order=True)
    for axes, ((alpha,), cascades), color in zip(panels, groups, COLORS, strict=False):
        points = cascades["max_forwarder_degree"], cascades["size"]
        axes.scatter(*points, s=5, color=color, alpha=0.3, linewidths=0, rasterized=True)
        axes.set(xlabel="Highest degree among the forwarders", ylabel="Cascade size (users)")
        axes.set_title(f"SVFR, β = {PAPER_BETA}, α = {alpha:g}")
    for axes in panels:
        log_axis(axes, "x")
        log_axis(axes, "y")


def _exponents(panels: Sequence[Axes], table: pl.DataFrame, _result: Reproduction) -> None:
    panels[1].sharey(panels[0])
    for axes, rows, varied, label, title in (
        (panels[0], table.filter(beta=PAPER_BETA), "nodes", "{:,} nodes", f"β = {PAPER_BETA}"),
        (panels[1], table.filter(nodes=PAPER_NODES), "beta", "β = {:g}", f"{PAPER_NODES:,} nodes"),
    ):
        groups = rows.sort(varied, "alpha").group_by(varied, maintain_order=True)
        for ((value,), line), color, marker in zip(groups, COLORS, MARKERS, strict=False):
            axes.plot(line["alpha"], line["exponent"], marker=marker, color=color, label=label.format(value))
            axes.fill_between(line["alpha"], line["low"], line["high"], color=color, alpha=0.15, linewidth=0)
        axes.axhline(
            PAPER_EXPONENT, color=INK, linestyle=":", linewidth=0.8, label=f"WeChat, {PAPER_EXPONENT}"
        )
        axes.set(xlabel="α", ylabel="λ, slope on sizes {} to {}".format(*STRAIGHT_PART))
        axes.set_title(f"SVFR, {title}")
        axes.legend(loc="lower right")
