"""Options that several commands share, declared once and handed to each as a dict."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

Command = Callable[..., None]


def parameter(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def option_group(
    name: str, options: Sequence[Parameter], collect: Callable[[dict[str, Any]], Any] = dict
) -> Callable[[Command], Command]:
    """A decorator that replaces a command's parameter `name` by `options`, and passes it their values."""

    def decorate(command: Command) -> Command:
        def run(**arguments: Any) -> None:
            values = {option.name: arguments.pop(option.name) for option in options}
            command(**{name: collect(values)}, **arguments)

        return in_place_of(command, run, [*parameters_but(command, name), *options])

    return decorate


def parameters_but(command: Command, name: str) -> list[Parameter]:
    own = signature(command).parameters.values()
    return [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own if each.name != name]


def in_place_of(command: Command, run: Command, parameters: Sequence[Parameter]) -> Command:
    """`run`, which Typer takes for `command` with these parameters."""
    wraps(command)(run)
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    del run.__wrapped__  # type: ignore[attr-defined]
    return run
