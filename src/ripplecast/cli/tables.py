"""Present a result table: readably in the terminal, or whole in a file."""

import math
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ripplecast.cli.console import printable
from ripplecast.clock import spell
from ripplecast.progress import note

if TYPE_CHECKING:
    import polars as pl

    from ripplecast.cascades import Cascades

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the whole table: .csv, .parquet, .jsonl or .xlsx."),
]

_MOST_ROWS = 100
_WIDEST_TEXT = 40


def present(
    table: "pl.DataFrame | Cascades",
    output: Path | None,
    *,
    columns: Sequence[str] | None = None,
    durations: Sequence[str] = (),
    most_rows: int = _MOST_ROWS,
) -> None:
    """Write `table` to `output`, or print those of `columns` that it has, with `durations` spelled out."""
    from ripplecast.cascades import Cascades
    from ripplecast.io.write import flatten, write

    rows = len(table.age) if isinstance(table, Cascades) else len(table)
    if output is not None:
        write(table, output)
        note(f"Wrote {rows:,} rows to {output}.")
        return
    if isinstance(table, Cascades):
        table = flatten(table.take(range(int((table.offsets[:-1] < most_rows).sum()))))
    shown = table if columns is None else table.select(name for name in columns if name in table.columns)
    print_table(shown.head(most_rows), durations=durations)
    if rows > most_rows:
        note(f"The first {most_rows:,} of {rows:,} rows. -o FILE writes them all.")


def print_table(table: "pl.DataFrame", *, title: str | None = None, durations: Sequence[str] = ()) -> None:
    """Print a table to standard output. Where it is too wide, prose wraps; numbers and ids stay whole."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(
        title=title and Text(title), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0
    )
    cells = [_cells(column, duration=column.name in durations) for column in table.iter_columns()]
    narrowest = 0
    for column, texts in zip(table.iter_columns(), cells, strict=True):
        whole = column.dtype.is_numeric() or column.name in ("cascade", "user", "parent")
        words = [*column.name.split("_"), *texts]
        width = max(map(cell_len, words))
        width = width if whole else min(width, _WIDEST_TEXT // 2)
        header = Text(" " + column.name.replace("_", "\n "))
        justify = "right" if column.dtype.is_numeric() else "left"
        drawn.add_column(header, justify=justify, min_width=width + 1, overflow="fold")  # type: ignore[arg-type]
        narrowest += width + 2
    for row in zip(*cells, strict=True):
        drawn.add_row(*(Text(f" {text}") for text in row))
    console = Console()
    console.width = max(console.width, narrowest) if sys.stdout.isatty() else max(200, narrowest)
    console.print(drawn)


def _cells(column: "pl.Series", *, duration: bool) -> list[str]:
    """A column as text. Its numbers share one number of decimals, so that they line up."""
    sizes = [abs(value) for value in column if isinstance(value, float) and value and math.isfinite(value)]
    if all(size.is_integer() for size in sizes):
        form = ",.0f"
    elif min(sizes) < 0.001 and sorted(sizes)[len(sizes) // 2] < 0.01:
        form = ".3g"
    else:
        form = f",.{3 if min(sizes) < 10 else 1}f"
    return [_cell(value, form, duration=duration) for value in column]


def _cell(value: object, form: str, *, duration: bool) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else ""
        case int() | float() if not math.isfinite(value):
            return "–" if math.isnan(value) else "∞"
        case int() | float() if duration:
            return spell(value)
        case int():
            return f"{value:,}"
        case float():
            return format(value, form)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case _:
            return printable(str(value))
