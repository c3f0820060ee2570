"""Refuse settings out of range, and work too large for the machine, before any of it starts."""

import math

import numpy as np
import psutil

from ripplecast.errors import RipplecastError

MOST_NODES = 2**31 - 1
"""In one network or one simulated log, whose nodes have 32-bit codes."""

_NUMBERS = (int, float, np.integer, np.floating)


def number(name: str, value: object, *, least: float = 0, most: float = math.inf) -> float:
    """`value` as a float, if it lies from `least` to `most`."""
    if not (isinstance(value, _NUMBERS) and least <= float(value) <= most):
        raise _out_of_range(name, value, "a number", least, most)
    return float(value)


def whole(name: str, value: object, *, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`. `1e5` is one."""
    if not (isinstance(value, _NUMBERS) and value % 1 == 0 and least <= int(value) <= most):
        raise _out_of_range(name, value, "a whole number", least, most)
    return int(value)


def confidence(level: object) -> float:
    """The share of outcomes that an interval is to cover."""
    return number("level", level, least=0.5, most=0.999)


def require_memory(needed: float, what: str) -> None:
    """Refuse `what` if its `needed` bytes are more than the machine has."""
    total = psutil.virtual_memory().total
    if needed > total:
        raise RipplecastError(
            f"{what} would need about {needed / 1e9:,.0f} GB of memory, "
            f"and this machine has {total / 1e9:,.0f} GB. Ask for less at a time."
        )


def _out_of_range(name: str, value: object, kind: str, least: float, most: float) -> RipplecastError:
    span = f"of {least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
    found = f'"{value}"' if isinstance(value, str) else value
    return RipplecastError(f"{name} is {found}, but must be {kind} {span}.")
