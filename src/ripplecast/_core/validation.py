"""Refuse settings out of range, and work too large for the machine, before any of it starts."""

import math
from collections.abc import Collection, Iterable

import numpy as np

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option

Name = str | Message
"""An option by its Python name, or a description."""

MOST_NODES = 2**31 - 1
"""In one network or one simulated log, whose nodes have 32-bit codes."""

_NUMBERS = (int, float, np.integer, np.floating)


def check_number(name: Name, value: object, *, least: float = 0, most: float = math.inf) -> float:
    """`value` as a float, if it lies from `least` to `most`."""
    if not (isinstance(value, _NUMBERS) and least <= float(value) <= most):
        raise _out_of_range(name, value, Message("a_number", "a number"), least, most)
    return float(value)


def check_int(name: Name, value: object, *, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`. `1e5` is one."""
    if not (isinstance(value, _NUMBERS) and value % 1 == 0 and least <= int(value) <= most):
        raise _out_of_range(name, value, Message("a_whole_number", "a whole number"), least, most)
    return int(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise RipplecastError(
            "not_a_choice",
            '{option} is "{found}". Choose from {choices}.',
            option=Option(name),
            found=str(value),
            choices=[*choices],
        )
    return value


def as_names(names: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def confidence(level: object) -> float:
    """The share of outcomes that an interval is to cover."""
    return check_number("level", level, least=0.5, most=0.999)


def require_memory(needed: float, what: Message | str) -> None:
    """Refuse `what` if its `needed` bytes are more than the machine has."""
    import psutil

    total = psutil.virtual_memory().total
    if needed > total:
        raise RipplecastError(
            "too_much_memory",
            "{what} would need about {needed:,.0f} GB of memory, and this machine has {total:,.0f} GB. "
            "Ask for less at a time.",
            what=what,
            needed=needed / 1e9,
            total=total / 1e9,
        )


def _out_of_range(name: Name, value: object, kind: Message, least: float, most: float) -> RipplecastError:
    span = Message("from_to", "from {least} to {most}", least=least, most=most)
    return RipplecastError(
        "out_of_range",
        "{name} is {found}, but must be {kind} {span}.",
        name=Option(name) if isinstance(name, str) and name.isidentifier() else name,
        found=f'"{value}"' if isinstance(value, str) else str(value),
        kind=kind,
        span=Message("at_least", "of {least} or more", least=least) if most == math.inf else span,
    )
