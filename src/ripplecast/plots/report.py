"""A backtest as one HTML page that needs no other file."""

import math
import os
from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

import ripplecast
from ripplecast._core.durations import format_duration
from ripplecast._core.output import atomic
from ripplecast.plots.backtest import plot_ape_bins, plot_coverage_grid, plot_scores

if TYPE_CHECKING:
    from ripplecast.evaluation.result import Backtest


def write_report(backtest: "Backtest", path: str | os.PathLike[str]) -> None:
    templates = Environment(
        loader=PackageLoader("ripplecast.plots", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters.update(duration=format_duration, number=_number, image=_image)
    summary, events = backtest.summary(), backtest.split.log.has_events
    page = templates.get_template("report.html").render(
        backtest=backtest,
        version=ripplecast.__version__,
        ages=[cell.to_dicts() for cell in summary.partition_by("age")],
        differences={(row["model"], row["age"]): row for row in backtest.differences().to_dicts()},
        accuracy=backtest.median_accuracy().drop_nulls("median").to_dicts() if events else [],
        scores=plot_scores(summary, backtest.top),
        bins=plot_ape_bins(summary),
        grid=plot_coverage_grid(backtest.coverage_grid()),
    )
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _number(value: float | None, form: str = ".3f") -> str:
    if value is None:
        return "–"
    return format(value, form) if math.isfinite(value) else "∞" if value > 0 else "−∞"


def _image(drawn: Figure) -> str:
    svg = BytesIO()
    drawn.savefig(svg, format="svg")
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
