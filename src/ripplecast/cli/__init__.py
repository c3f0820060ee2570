"""The `ripplecast` command. Command modules import their work on call, which keeps `--help` quick."""

import atexit
import gc
import sys
from importlib import import_module

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option, Wording, worded
from ripplecast.cli.app import app, program
from ripplecast.cli.console import fail, showing_progress

# Each module under its heading in `--help`.
_COMMAND_MODULES = {
    "serving": "The web app",
    "forecasting": "Forecasts",
    "training": "Forecasts",
    "evaluation": "Forecasts",
    "structure": "How content spreads",
    "comparison": "How content spreads",
    "diffusion": "How content spreads",
    "datasets": "How content spreads",
    "files": "Files and stores",
    "ingest": "Files and stores",
    "store": "Files and stores",
}


def _add_commands() -> None:
    headings = {
        import_module(f"{__name__}.{name}").__name__: heading for name, heading in _COMMAND_MODULES.items()
    }
    app.registered_commands.sort(key=lambda command: list(headings).index(command.callback.__module__))
    for command in app.registered_commands:
        command.rich_help_panel = headings[command.callback.__module__]
    for group in app.registered_groups:
        group.rich_help_panel = _COMMAND_MODULES["diffusion"]


_add_commands()


def main() -> None:
    """Run a command, and turn each expected failure into one message and a non-zero exit."""
    # Collections that walk all of Numba and Polars, as they load and at exit, are a tenth of a small job.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    with worded(Wording(Option.as_flag)):
        try:
            with showing_progress():
                program()(prog_name="ripplecast")
        except RipplecastError as error:
            fail(str(error))
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except MemoryError:
            fail("This needs more memory than the machine has.")
        else:
            return
    sys.exit(1)
