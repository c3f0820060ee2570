"""Redo the model figures of Liu et al., "Modeling of Information Diffusion on Social Networks" (2018)."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import atomic, check_output
from ripplecast._core.progress import task
from ripplecast._core.provenance import Provenance, plain
from ripplecast._core.random import Seed, seed_of
from ripplecast._core.text_table import text_table
from ripplecast._core.validation import check_number
from ripplecast.io.read import read
from ripplecast.io.write import write
from ripplecast.reproduction.comparison import compare_with_paper, straight_slope
from ripplecast.reproduction.experiments import (
    BY_ALPHA,
    BY_BETA,
    BY_NODES,
    CANDIDATES,
    Experiments,
    Observed,
    Setting,
    observe,
    run_experiments,
)
from ripplecast.structure.curves import CURVES, PAPER_MIN_SIZE, shape_curves
from ripplecast.structure.sizes.fit import size_distribution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

_CURVE_COLUMNS = ("size", "trees", *(name + end for name in CURVES for end in ("", "_sd")))


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction:
    """The paper's figures, redone."""

    table: pl.DataFrame
    """The paper's numbers and claims beside ours, each with a verdict and the test behind it."""
    figures: dict[int, pl.DataFrame]
    """The numbers behind each figure, by its number in the paper."""
    observed: Observed | None
    provenance: Provenance

    def __repr__(self) -> str:
        return f"{text_table(self.table.drop('test').to_dict(as_series=False))}\nBy {self.provenance}."

    def to_dict(self) -> dict[str, Any]:
        return {"table": plain(self.table), **plain(self.provenance)}

    def plot(self, figure: int, path: str | PathLike[str] | None = None) -> "Figure":
        """The figure with this number in the paper. `path` also saves it, as PNG, SVG or PDF."""
        if figure not in self.figures:
            raise RipplecastError(
                "no_such_figure",
                "There is no Figure {figure}, only {figures}.",
                figure=figure,
                figures=list(self.figures),
            )
        from ripplecast.plots.reproduction import plot_figure

        return plot_figure(self, figure, path)

    def save(self, folder: str | PathLike[str], format: str = "png") -> None:
        """Write each figure, its numbers as CSV, `comparison.csv`, and the settings in `run.json`."""
        folder = _prepare(folder, format)
        with task("Drawing the figures", len(self.figures)) as advance:
            for figure, numbers in self.figures.items():
                self.plot(figure, folder / f"figure{figure}.{format}")
                write(numbers, folder / f"figure{figure}.csv")
                advance(1)
        write(self.table, folder / "comparison.csv")
        with atomic(folder / "run.json") as temporary:
            temporary.write_text(json.dumps(self.to_dict(), indent=2) + "\n")


def reproduce(
    log: Any = None,
    *,
    output: str | PathLike[str] | None = None,
    format: str = "png",
    scale: float = 1.0,
    rng: Seed = 0,
) -> Reproduction:
    """Simulate the paper's Figures 2, 6, 7, 8 and 9, and set its numbers beside ours.

    Args:
        log: Takes the place of the WeChat data, which adds Figures 4 (given views) and 5.
        output: A folder to save everything in.
        format: Of the saved figures: png, svg or pdf.
        scale: A factor on the number of runs. 1 is the paper's.
        rng: A seed or a NumPy generator.

    Returns:
        The comparison as `table`, and the numbers of each figure, which `plot` draws.

    Example:
        >>> import ripplecast as rc
        >>> list(rc.reproduce(scale=0.01).figures)
        [2, 6, 7, 8, 9]
    """
    scale, seed = check_number("scale", scale, least=0.01, most=100), seed_of(rng)
    log = None if log is None else read(log)
    if output is not None:
        _prepare(output, format)
    observed = None if log is None else observe(log, seed, quick=scale < 1)
    experiments = run_experiments(scale, seed)
    figures = _figures(experiments, observed, seed)
    result = Reproduction(
        compare_with_paper(experiments, figures[8], observed, seed),
        dict(sorted(figures.items())),
        observed,
        Provenance.of(seed, scale=scale, log=None if log is None else repr(log)),
    )
    if output is not None:
        result.save(output, format)
    return result


def _prepare(folder: str | PathLike[str], format: str) -> Path:
    if format not in FORMATS:
        raise RipplecastError(
            "not_a_figure_format",
            '"{format}" is not a format for figures. Choose from {formats}.',
            format=format,
            formats=FORMATS,
        )
    folder = Path(folder).expanduser()
    if folder.is_file():
        raise RipplecastError(
            "figures_need_folder", "{path} is a file. Name a folder for the figures.", path=str(folder)
        )
    folder.mkdir(parents=True, exist_ok=True)
    check_output(folder / "comparison.csv")
    return folder


def _figures(experiments: Experiments, observed: Observed | None, seed: int) -> dict[int, pl.DataFrame]:
    cascades = experiments.cascades
    rrt = {theta: ("rrt", f"RRT, θ = {theta:g}", curves) for theta, curves in experiments.rrt.items()}
    svfr = [
        ("svfr", f"SVFR, {setting}", shape_curves(table)) for setting, table in experiments.candidates.items()
    ]
    data = [] if observed is None else [("log", observed.name, shape_curves(observed.trees))]
    if observed is not None and (fit := observed.svfr) is not None:
        label = f"SVFR fitted to the log, β = {fit.beta:.2f}, α = {fit.alpha:.1f}"
        svfr.append(("svfr", label, fit.model.curves.filter(pl.col("size") >= PAPER_MIN_SIZE)))
    figures = {
        2: _series([*rrt.values(), *data]),
        6: pl.concat(
            size_distribution(cascades[setting]["size"]).select(
                pl.lit(setting.alpha).alias("alpha"), pl.all()
            )
            for setting in BY_ALPHA
        ),
        7: pl.concat(
            cascades[setting].select(pl.lit(setting.alpha).alias("alpha"), "max_forwarder_degree", "size")
            for setting in (BY_ALPHA[0], CANDIDATES[0])
        ),
        8: pl.DataFrame(
            [
                (*setting, *astuple(straight_slope(cascades[setting]["size"], seed)))
                for setting in sorted({*BY_BETA, *BY_NODES})
            ],
            schema=[*Setting._fields, "exponent", "low", "high"],
            orient="row",
        ),
        9: _series([rrt[1.2], rrt[1.6], *svfr, *data]),
    }
    if observed is not None:
        sizes = observed.sizes
        figures[5] = size_distribution(observed.trees["size"]) if sizes is None else sizes.distribution
        if len(observed.forward_probabilities):
            counts, edges = np.histogram(observed.forward_probabilities, bins="rice")
            figures[4] = pl.DataFrame({"low": edges[:-1], "high": edges[1:], "cascades": counts})
    return figures


def _series(curves: Iterable[tuple[str, str, pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat(
        (
            table.select(pl.lit(kind).alias("kind"), pl.lit(name).alias("series"), *_CURVE_COLUMNS)
            for kind, name, table in curves
        ),
        how="vertical_relaxed",
    )
