"""Forecast how big each post will get, see why, and measure how content spreads.

Each name loads its module on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ripplecast.cascades import Cascades as Cascades
    from ripplecast.diffusion.calibration import fit_svfr as fit_svfr
    from ripplecast.diffusion.graphs import as_network as as_network
    from ripplecast.diffusion.network import Network as Network
    from ripplecast.diffusion.network import scale_free_network as scale_free_network
    from ripplecast.diffusion.reproduction import reproduce as reproduce
    from ripplecast.diffusion.stream import simulate_stream as simulate_stream
    from ripplecast.diffusion.svfr import simulate_svfr as simulate_svfr
    from ripplecast.diffusion.svfr import summarize_svfr as summarize_svfr
    from ripplecast.errors import RipplecastError as RipplecastError
    from ripplecast.forecasting.evaluation.backtest import backtest as backtest
    from ripplecast.forecasting.evaluation.backtest import evaluate as evaluate
    from ripplecast.forecasting.fit_kernel import fit_kernel as fit_kernel
    from ripplecast.forecasting.forecast import forecast as forecast
    from ripplecast.forecasting.forecast import rank as rank
    from ripplecast.forecasting.memory import MemoryKernel as MemoryKernel
    from ripplecast.forecasting.ripple.files import load_model as load_model
    from ripplecast.forecasting.ripple.training import train as train
    from ripplecast.forecasting.timeline import timeline as timeline
    from ripplecast.forecasting.triage import triage as triage
    from ripplecast.forecasting.whatif import what_if as what_if
    from ripplecast.inspection import inspect as inspect
    from ripplecast.io.read import convert as convert
    from ripplecast.io.read import read as read
    from ripplecast.io.write import write as write
    from ripplecast.structure.export import to_networkx as to_networkx
    from ripplecast.structure.export import write_graphml as write_graphml
    from ripplecast.structure.fit_rrt import fit_rrt as fit_rrt
    from ripplecast.structure.rrt import rrt_curves as rrt_curves
    from ripplecast.structure.rrt import simulate_rrt as simulate_rrt
    from ripplecast.structure.sizes import fit_sizes as fit_sizes
    from ripplecast.structure.trees import spreaders as spreaders
    from ripplecast.structure.trees import tree_nodes as tree_nodes
    from ripplecast.structure.trees import trees as trees

_HOMES = {
    "triage": "forecasting.triage",
    "fit_kernel": "forecasting.fit_kernel",
    "train": "forecasting.ripple.training",
    "load_model": "forecasting.ripple.files",
    "reproduce": "diffusion.reproduction",
    "as_network": "diffusion.graphs",
    "fit_svfr": "diffusion.calibration",
    "simulate_svfr": "diffusion.svfr",
    "summarize_svfr": "diffusion.svfr",
    "convert": "io.read",
    "inspect": "inspection",
    "read": "io.read",
    "write": "io.write",
    "MemoryKernel": "forecasting.memory",
    "timeline": "forecasting.timeline",
    "what_if": "forecasting.whatif",
    "backtest": "forecasting.evaluation.backtest",
    "evaluate": "forecasting.evaluation.backtest",
    "rank": "forecasting.forecast",
    "forecast": "forecasting.forecast",
    "rrt_curves": "structure.rrt",
    "write_graphml": "structure.export",
    "to_networkx": "structure.export",
    "fit_sizes": "structure.sizes",
    "fit_rrt": "structure.fit_rrt",
    "Network": "diffusion.network",
    "scale_free_network": "diffusion.network",
    "simulate_stream": "diffusion.stream",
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
