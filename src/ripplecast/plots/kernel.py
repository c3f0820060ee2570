"""The figure of a fitted memory kernel."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ripplecast._core.durations import DAY, HOUR, MINUTE, WEEK, format_duration
from ripplecast.models.seismic.fit_kernel import KernelFit
from ripplecast.plots.style import COLORS, INK, MUTED, FigurePath, figure

_TICKS = (1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK)


def plot_kernel(fit: KernelFit, path: FigurePath | None = None) -> Figure:
    """The density of reaction delays on logarithmic axes: observed, fitted, and as SEISMIC has it."""
    curve, seen = fit.curve, fit.curve.filter(pl.col("shares") >= 1)
    with figure(path=path, panel=(4.2, 3.0)) as (drawn, (axes,)):
        label = "Observed" if fit.method == "delays" else "Inferred from times"
        axes.loglog(seen["delay"], seen["observed"], "o", color=INK, markersize=2.5, zorder=3, label=label)
        fitted = f"Fitted: cutoff {format_duration(fit.cutoff)}, θ = {fit.theta:.2f}"
        axes.plot(curve["delay"], curve["fitted"], color=COLORS[0], label=fitted)
        axes.plot(curve["delay"], curve["default"], "--", color=MUTED, label="SEISMIC's kernel")
        limits = axes.get_xlim()
        axes.set_xticks(_TICKS, [format_duration(tick) for tick in _TICKS])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlim=limits, xlabel="Reaction delay", ylabel="Density per second")
        axes.set_title(f"Memory kernel of {fit.shares:,} shares")
        axes.legend(loc="lower left")
    return drawn
