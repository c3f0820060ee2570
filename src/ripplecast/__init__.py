"""Forecast how big each post will get, see why, and measure how content spreads.

Each name loads its module on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades as Cascades
    from ripplecast.errors import RipplecastError as RipplecastError
    from ripplecast.structure.rrt import simulate_rrt as simulate_rrt
    from ripplecast.structure.trees import spreaders as spreaders
    from ripplecast.structure.trees import tree_nodes as tree_nodes
    from ripplecast.structure.trees import trees as trees

_HOMES = {
    "simulate_rrt": "structure.rrt",
    "spreaders": "structure.trees",
    "tree_nodes": "structure.trees",
    "trees": "structure.trees",
    "Cascades": "cascades",
    "RipplecastError": "errors",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
