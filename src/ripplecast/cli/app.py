"""The command groups, to which each command module adds its own."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

_HELP = ["-h", "--help"]

app = typer.Typer(
    help="Forecast how big each post will get, see why, and measure how content spreads.",
    epilog="Try `ripplecast demo`, or `ripplecast rank shares.csv --top 20`. Every command has `--help`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP},
)
fit = typer.Typer(help="Fit a model to a log: parameters with intervals.", no_args_is_help=True)
simulate = typer.Typer(help="Simulate cascades, as an event table.", no_args_is_help=True)
app.add_typer(fit, name="fit")
app.add_typer(simulate, name="simulate")


def examples(*commands: str) -> str:
    """A command's epilog, from example calls without the leading `ripplecast`."""
    return "\n\n".join(["Examples:", *(f"ripplecast {command}" for command in commands)])


def program() -> Callable[..., Any]:
    """The whole program. Typer shows a flag with `<bool>`, as if it took a value, so that is blanked."""
    commands = [typer.main.get_command(app)]
    for one in commands:
        commands += getattr(one, "commands", {}).values()
        for option in one.get_params(typer.Context(one, help_option_names=_HELP)):
            if getattr(option, "is_flag", False):
                option.metavar = ""
    return commands[0]


def _print_version(wanted: bool) -> None:
    if wanted:
        import ripplecast

        typer.echo(f"ripplecast {ripplecast.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
