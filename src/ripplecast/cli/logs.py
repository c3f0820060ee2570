"""The LOG argument and the reading options, shared by every command that takes a log."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import check_not_input, check_output
from ripplecast.cli.tables import Output, check_table_output

Command = Callable[..., None]

LOG = typer.Argument(metavar="LOG", help="Files, a folder, a glob or a store.", show_default=False)


def _option(
    name: str, kind: Any, metavar: str | None, text: str, flag: str | None = None
) -> inspect.Parameter:
    option = typer.Option(
        flag or f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel="Reading the log"
    )
    return inspect.Parameter(
        f"read_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[kind, option],
        default=False if kind is bool else None,
    )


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
    argument = inspect.Parameter(
        "log",
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[list[str] | None, LOG],
        default=None if optional else inspect.Parameter.empty,
    )

    @wraps(command)
    def run(log: list[str] | None, **arguments: Any) -> None:
        reading = _pop_reading(arguments)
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

    return _with_options(run, command, "log", [argument])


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


def takes_reading(command: Command) -> Command:
    """Replace a command's `reading` parameter by the reading options, and pass those given as a dict."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        reading = _pop_reading(arguments)
        command(reading=reading, **arguments)

    return _with_options(run, command, "reading", [])


def _with_options(run: Command, command: Command, replaced: str, first: list[inspect.Parameter]) -> Command:
    own = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(command).parameters.values()
        if parameter.name != replaced
    ]
    parameters = [*first, *own, *_OPTIONS]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del run.__wrapped__  # type: ignore[attr-defined]
    return run


def _pop_reading(arguments: dict[str, Any]) -> dict[str, Any]:
    values = {option.name.removeprefix("read_"): arguments.pop(option.name) for option in _OPTIONS}
    reading = {name: value for name, value in values.items() if value}
    if "columns" in reading:
        reading["columns"] = dict(_pairs(reading["columns"], "--column", "time=sent_at"))
    if "where" in reading:
        pairs = _pairs(reading["where"], "--where", "category=news")
        reading["where"] = {name: [value for other, value in pairs if other == name] for name, _ in pairs}
    return reading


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
