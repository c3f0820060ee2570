"""Rewrite a log in the standard layout."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ripplecast._core.output import check_not_input, check_output
from ripplecast.cascades import Cascades
from ripplecast.io.read import input_files, read
from ripplecast.io.report import ReadReport
from ripplecast.io.write import write


def convert(
    source: Any,
    output: str | Path,
    *,
    users: Any = None,
    posts: Any = None,
    where: Mapping[str, Any] | None = None,
    measure: str | None = None,
    counts: str | None = None,
    read_at: str | date | float | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    numeric_times: str | None = None,
    repeated_hour: str | None = None,
    first_row: str | None = None,
    overlap: str | None = None,
    messages: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    report: ReadReport | None = None,
) -> Cascades:
    """Write any log in the standard layout, sorted and repaired, so that it reads back the same.

    Args:
        source: Anything that `read` takes.
        output: The file to write, in the format of its suffix.
        users, posts, and the other options: As in `read`.

    Returns:
        The log.

    Example:
        >>> import tempfile, ripplecast as rc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rc.convert("examples/shares.csv", f"{folder}/shares.parquet")
        Cascades(160 posts, 4,994 shares, simulated)
    """
    arguments = {name: value for name, value in locals().items() if name != "output"}
    check_output(output)
    log = read(**arguments)
    check_not_input(output, input_files(log, arguments))
    write(log, output)
    return log
