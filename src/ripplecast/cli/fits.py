"""What the `fit` and `simulate` commands share: their options, and how a fit is shown."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

import typer

from ripplecast._core.progress import note
from ripplecast.cli.console import printable
from ripplecast.cli.tables import STANDARD_OUTPUT, present

if TYPE_CHECKING:
    import polars as pl


def _checked_figure(path: Path | None) -> Path | None:
    if path is not None:
        from ripplecast.plots.style import check_path

        check_path(path)
    return path


Plot = Annotated[
    Path | None, typer.Option("--plot", callback=_checked_figure, help="Draw it: .png, .svg or .pdf.")
]
AsJson = Annotated[
    bool,
    typer.Option("--json", help="Print JSON, with the figure's numbers, the version, seed and settings."),
]
SeedOption = Annotated[
    int | None, typer.Option("--seed", help="The same seed gives the same result, on any number of cores.")
]


class Fit(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def plot(self, path: Path) -> object: ...


def show_fit(fit: Fit, as_json: bool, plot: Path | None, *tables: tuple["pl.DataFrame", Path | None]) -> None:
    """Print a fit, unless one of its `tables` takes standard output. Draw it, and write those asked for."""
    if all(path != STANDARD_OUTPUT for _, path in tables):
        print(json.dumps(fit.to_dict(), indent=2, allow_nan=False) if as_json else printable(str(fit)))
    draw(fit.plot, plot)
    for table, path in tables:
        if path is not None:
            present(table, path)


def draw(plot: Callable[[Path], object], path: Path | None) -> None:
    """Save a figure, if one was asked for."""
    if path is not None:
        plot(path)
        note("wrote_figure", "Wrote the figure to {path}.", path=path)
