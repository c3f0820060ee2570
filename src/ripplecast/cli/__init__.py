"""The `ripplecast` command. Command modules import their work on call, which keeps `--help` quick."""

import sys
from importlib import import_module

from ripplecast.cli.app import app
from ripplecast.cli.console import fail, showing_progress
from ripplecast.errors import RipplecastError

# In the order that `--help` lists their commands.
_COMMAND_MODULES = (
    "serving",
    "live",
    "forecasting",
    "training",
    "files",
    "structure",
    "evaluation",
    "diffusion",
)

for _module in _COMMAND_MODULES:
    import_module(f"{__name__}.{_module}")


def main() -> None:
    """Run a command, and turn each expected failure into one message and a non-zero exit."""
    try:
        with showing_progress():
            app(prog_name="ripplecast")
    except RipplecastError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        fail("This needs more memory than the machine has.")
    else:
        return
    sys.exit(1)
