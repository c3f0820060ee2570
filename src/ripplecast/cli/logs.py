"""The LOG argument and the reading options, shared by every command that takes a log."""

import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_not_input, check_output
from ripplecast.cli.option_groups import Command, in_place_of, option_group, parameter, parameters_but
from ripplecast.cli.tables import Output, check_table_output

LOG = typer.Argument(metavar="LOG", help="Files, a folder, a glob or a store.", show_default=False)


def _option(
    name: str, kind: Any, metavar: str | None, text: str, flag: str | None = None
) -> inspect.Parameter:
    option = typer.Option(
        flag or f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel="Reading the log"
    )
    return parameter(f"read_{name}", Annotated[kind, option], False if kind is bool else None)


_OPTIONS = [
    _option(
        "measure", str | None, "NAME", "What to count: shares, views, likes, comments or a column of totals."
    ),
    _option("counts", str | None, "KIND", "total or new: whether readings are running totals or increases."),
    _option("read_at", str | None, "TIME", "When a file was read, or the hour of daily exports, like 09:00."),
    _option(
        "format",
        str | None,
        "LAYOUT",
        "events, totals, messages, nested, wechat, wechat-h5, weibo, twarc, x, bluesky, vk, nostr, ga4, "
        "snap, deephawkes, twitter15.",
    ),
    _option("columns", list[str] | None, "OURS=THEIRS", "Match a column, as in time=sent_at.", "--column"),
    _option("users", str | None, "FILE", "A table of users: degree, gender, age, region."),
    _option("posts", str | None, "FILE", "A table of posts: title, category, post time and more."),
    _option("where", list[str] | None, "COLUMN=VALUE", "Keep only these posts."),
    _option("timezone", str | None, "ZONE", "The zone of times without an offset, as in Asia/Shanghai."),
    _option("dates", str | None, "ORDER", "day-first or month-first, for dates like 04/03/2026."),
    _option("numeric_times", str | None, "KIND", "epoch, relative or excel, for times that are numbers."),
    _option("repeated_hour", str | None, "WHICH", "earliest or latest, for the hour when clocks go back."),
    _option("first_row", str | None, "KIND", "post or share: what a post's earliest row is, if no row says."),
    _option("overlap", str | None, "KIND", "repeated or new: equal rows without a user in different files."),
    _option("encoding", str | None, "NAME", "The text encoding, if it is not recognised."),
    _option("sheet", str | None, "NAME", "The sheet of a workbook."),
    _option("strict", bool, None, "Stop at the first row that cannot be used."),
]


def takes_log(command: Command) -> Command:
    """Replace a command's `log` parameter by LOG and the reading options, and pass it the `Cascades`.

    LOG is optional where `log` is annotated as possibly None. A parameter `output` is checked before the
    log is read, and the columns of the posts that its options name are kept.
    """
    parameters = inspect.signature(command).parameters
    optional = "None" in str(parameters["log"].annotation)
    writes_table = "output" in parameters and parameters["output"].annotation == Output
    argument = parameter(
        "log", Annotated[list[str] | None, LOG], None if optional else inspect.Parameter.empty
    )

    def run(log: list[str] | None, reading: dict[str, Any], **arguments: Any) -> None:
        output = arguments.get("output")
        # A command that may run without a log may write a folder.
        if writes_table:
            check_table_output(output)
        elif not optional:
            check_output(output, suffixes=None)
        if not log:
            return command(log=None, **arguments)
        from ripplecast.io.read import input_files, read

        cascades = read(log, keep=_columns_named(arguments), **reading)
        check_not_input(output, [*log, *input_files(cascades, reading)] if not optional else ())
        return command(log=cascades, **arguments)

    return takes_reading(in_place_of(command, run, [argument, *parameters_but(command, "log")]))


def _columns_named(arguments: dict[str, Any]) -> list[str]:
    """The columns in `by` and `feature`, and those that the command's models were trained with."""
    by, models = arguments.get("by"), arguments.get("model") or []
    names = [*([by] if isinstance(by, str) else ()), *(arguments.get("feature") or ())]
    for given in [models] if isinstance(models, str) else models:
        for model in [given] if Path(given).is_file() else map(str.strip, given.split(",")):
            if Path(model).is_file() or ":" in model:
                from ripplecast.models.registry import resolve_model

                names += resolve_model(model).features
    return names


def _reading(values: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as `read` takes them."""
    reading = {name.removeprefix("read_"): value for name, value in values.items() if value}
    if "columns" in reading:
        reading["columns"] = dict(_pairs(reading["columns"], "--column", "time=sent_at"))
    if "where" in reading:
        pairs = _pairs(reading["where"], "--where", "category=news")
        reading["where"] = {name: [value for other, value in pairs if other == name] for name, _ in pairs}
    return reading


takes_reading = option_group("reading", _OPTIONS, _reading)


def _pairs(texts: Iterable[str], flag: str, example: str) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise RipplecastError(
                "not_a_pair",
                '{flag} was given "{text}". Write it like {flag} {example}.',
                flag=flag,
                text=text,
                example=example,
            )
        pairs.append((name.strip(), value.strip()))
    return pairs
