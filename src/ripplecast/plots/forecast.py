"""The figure of one post's forecast curve."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from rich.text import Text

from ripplecast._core.durations import DAY, HOUR, format_duration
from ripplecast.explain.curve import Curve
from ripplecast.plots.style import COLORS, INK, MUTED, FigurePath, figure, literal


def plot_curve(curve: Curve, path: FigurePath | None, passing: float | None) -> Figure:
    past, table = curve.past, curve.table
    unit, word = (DAY, "Days") if table["age"][-1] > 2 * DAY else (HOUR, "Hours")
    with figure(path=path, panel=(5.2, 3.1)) as (drawn, (axes,)):
        ages = table["age"] / unit
        axes.plot(past["age"] / unit, past["observed"], color=INK, label="So far")
        axes.plot(ages[0], table["forecast"][0], "o", color=INK, zorder=3)
        axes.plot(ages, table["forecast"], color=COLORS[0], label="Forecast")
        if not table["high"].has_nulls():
            label = f"{curve.level:.0%} range"
            axes.fill_between(
                ages, table["low"], table["high"], color=COLORS[0], alpha=0.15, lw=0, label=label
            )
        if passing is not None:
            age = curve.passes(passing)
            label = f"{passing:,.0f}" + ("" if age is None else f", at {format_duration(age)}")
            axes.axhline(passing, color=MUTED, linestyle="--", linewidth=0.8, label=label)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axes.set(xlim=(0, ages[-1]), ylim=(0, None), xlabel=f"{word} since the post")
        axes.set_ylabel(literal(curve.measure.capitalize()))
        title = Text(curve.title or curve.cascade)
        title.truncate(60, overflow="ellipsis")
        axes.set_title(literal(title.plain) + " (simulated)" * curve.simulated)
        axes.grid(axis="y")
        drawn.legend(loc="outside lower center", ncols=4)
    return drawn
