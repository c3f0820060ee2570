"""The options that the commands about trees share, and the reading of their logs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_not_input
from ripplecast.cli.tables import check_table_output

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades
    from ripplecast.structure.groups import Logs

_option = partial(typer.Option, rich_help_panel="The trees")

Paths = Annotated[list[str], typer.Argument(metavar="LOG", help="Files, a folder, a glob or a store.")]
Views = Annotated[
    bool, _option("--views/--no-views", help="Whether users who only viewed the post are in its tree.")
]
Finished = Annotated[
    bool, _option("--finished", help="Only cascades that start in the log and end with a silent day.")
]
At = Annotated[
    str | None,
    _option(metavar="AGE", help="Measure each tree at this age, like 1d. Younger ones are left out."),
]
Messages = Annotated[
    bool, _option("--messages", help="A node for each message, and not each user: for reply threads.")
]
Follows = Annotated[
    Path | None, _option(metavar="FILE", help="Infer missing parents from this list of who follows whom.")
]
Direction = Annotated[
    str | None,
    _option(
        metavar="ORDER",
        help="Of --follows, unless its header says: follower-first, followee-first or mutual.",
    ),
]
ToDepth = Annotated[int, typer.Option(metavar="N", help="Measure the time to this depth.")]
ToUsers = Annotated[int, typer.Option(metavar="N", help="Measure the time to this many users.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Compare groups of posts, as in category.")]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="NAME", help="Where LOGs are compared: a name for each, in order."),
]
Level = Annotated[float, typer.Option(help="The share that an interval covers.")]


def with_parents(log: "Cascades", follows: Path | None, direction: str | None) -> "Cascades":
    if follows is None:
        if direction is not None:
            raise RipplecastError(
                "direction_without_follows", "--direction describes --follows FILE. Give that too."
            )
        return log
    from ripplecast.diffusion.networks.inference import infer_parents

    return infer_parents(log, follows, direction=direction)


def read_logs(
    paths: list[str],
    reading: dict[str, Any],
    *,
    outputs: list[Path | None],
    by: str | None = None,
    apart: bool = False,
    labels: list[str] | None = None,
    messages: bool = False,
    follows: Path | None = None,
    direction: str | None = None,
) -> "Logs":
    """The paths as one log, or `apart` as a named log each. No table in `outputs` may replace an input."""
    from ripplecast.io.read import input_files, read

    def one(source: str | list[str]) -> "Cascades":
        # A list of who follows whom names users, so it needs them in place of message ids.
        log = read(source, keep=[] if by is None else [by], messages=messages and not follows, **reading)
        for output in outputs:
            check_not_input(output, [*paths, follows, *input_files(log, reading)])
        return with_parents(log, follows, direction)

    for output in outputs:
        check_table_output(output)
    if not apart:
        if labels:
            raise RipplecastError(
                "labels_without_compare", "--label names the logs of a comparison. Add --compare."
            )
        return one(paths)
    stems = [Path(path).stem for path in paths]
    names = labels or (stems if len(set(stems)) == len(paths) else paths)
    if len(set(paths)) < max(len(paths), 2):
        raise RipplecastError(
            "compare_one_log",
            "Comparing logs takes two or more different LOGs. A folder counts as one: name its files.",
        )
    if len(names) != len(paths) or len(set(names)) != len(paths):
        raise RipplecastError(
            "labels_unlike_logs",
            "Give a different --label for each of the {logs} LOGs, or none.",
            logs=len(paths),
        )
    return {name: one(path) for name, path in zip(names, paths, strict=True)}
