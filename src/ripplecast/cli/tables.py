"""Present a result table: readably in the terminal, or whole in a file or a pipe."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_output
from ripplecast._core.progress import note
from ripplecast.cli.printing import print_table

if TYPE_CHECKING:
    import polars as pl

    from ripplecast.cascades import Cascades

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the whole table: .csv, .parquet, .jsonl, .xlsx, or - for CSV on standard output.",
    ),
]

_MOST_ROWS = 100
STANDARD_OUTPUT = Path("-")


def check_table_output(output: Path | None) -> None:
    """Refuse a place that `present` could not write to, before any long work is done for it."""
    if output != STANDARD_OUTPUT:
        check_output(output)


def check_distinct(output: Path | None, other: Path | None, flag: str) -> None:
    if output and other and output.resolve() == other.resolve():
        raise RipplecastError(
            "same_outputs",
            "-o and {flag} both name {path}. Give each a file of its own.",
            flag=flag,
            path=output,
        )


def present(
    table: "pl.DataFrame | Cascades",
    output: Path | None,
    *,
    columns: Sequence[str] | None = None,
    durations: Sequence[str] = (),
    below: Sequence[str] = (),
    most_rows: int = _MOST_ROWS,
) -> None:
    """Write `table` to `output`, or print those of `columns` that it has, as `print_table` does.

    A log is data for the next command, so it goes whole into a pipe or a redirection.
    """
    from ripplecast.cascades import Cascades
    from ripplecast.io.write import flatten, to_bytes, write

    is_log = isinstance(table, Cascades)
    rows = len(table.age) if isinstance(table, Cascades) else len(table)
    if output == STANDARD_OUTPUT or (output is None and is_log and not sys.stdout.isatty()):
        sys.stdout.buffer.write(to_bytes(table, "csv"))
        return
    if output is not None:
        write(table, output)
        note("wrote_table", "Wrote {rows:row|rows} to {path}.", rows=rows, path=output)
        return
    if isinstance(table, Cascades):
        table = flatten(table.take(range(int((table.offsets[:-1] < most_rows).sum()))))
    shown = table if columns is None else table.select(name for name in columns if name in table.columns)
    print_table(shown.head(most_rows), durations=durations, below=below)
    if rows > most_rows:
        note(
            "table_cut",
            "The first {shown} of {rows} rows. -o FILE writes them all.",
            shown=most_rows,
            rows=rows,
        )
