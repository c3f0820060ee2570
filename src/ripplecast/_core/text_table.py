"""Tables as plain text, for printed results."""

import sys
from collections.abc import Collection, Mapping, Sequence
from io import StringIO


def text_table(
    columns: Mapping[str, Sequence[str]], right: Collection[str] = (), spaced: bool = False
) -> str:
    """Named columns of text under a ruled header, those in `right` set flush right.

    `spaced` puts an empty line between rows.
    """
    from rich.box import SIMPLE_HEAD
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, leading=spaced)
    for name, cells in columns.items():
        # Left to find a width itself, Rich lays each cell out twice.
        width = max(map(cell_len, "\n".join([name, *cells]).split("\n")))
        table.add_column(Text(name), justify="right" if name in right else "left", width=width)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(Text, row))
    console = Console(file=StringIO(), width=sys.maxsize, force_jupyter=False, legacy_windows=False)
    return "\n".join(
        line.rstrip() for line in "".join(part.text for part in console.render(table)).splitlines()
    )
