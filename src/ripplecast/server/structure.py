"""The structure page's API: the log's sizes and shapes, and the two models to hold against them.

The fits load on first use, since SciPy's optimisers would slow every start of the server.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response

import ripplecast as rc
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current
from ripplecast.structure.rrt.simulation import rrt_curves
from ripplecast.structure.trees.forest import build_forest

router = APIRouter(prefix="/api/structure", tags=["structure"])

LARGEST_TREE = 200_000
RUNS, NODES_PER_SIZE = 200, 200_000

_BAND_POINTS = 16

Gamma = Annotated[float, Query(ge=0.001, le=1, description="The chance that a viewer forwards.")]


@router.get("")
def structure(workspace: Current) -> Response:
    """The size distribution and the shape curves, with their fits. 202 until it is ready."""
    log = workspace.log
    return workspace.job("structure", lambda: _measure(log), dict)


@router.get("/rrt")
def simulate_rrt(
    workspace: Current,
    theta: Annotated[float, Query(ge=0, le=4)],
    largest: Annotated[int, Query(ge=20, le=LARGEST_TREE)] = 10_000,
) -> Response:
    """The shape curves of random recursive trees of up to `largest` nodes, with their deviations."""

    from ripplecast.diffusion.svfr.profile import SMALLEST_SHAPE

    def grow() -> pl.DataFrame:
        sizes = np.geomspace(SMALLEST_SHAPE, largest, _BAND_POINTS)
        return rrt_curves(theta, sizes, runs=RUNS, nodes_per_size=NODES_PER_SIZE)

    return reply({"theta": theta, "curves": workspace.cached(("rrt", theta, largest), grow)})


@router.get("/svfr")
def simulate_svfr(
    workspace: Current,
    beta: Annotated[float, Query(ge=0.001, le=1, description="The mean chance of viewing.")],
    alpha: Annotated[float, Query(ge=0, le=3, description="How fast that chance falls with degree.")],
    gamma: Gamma,
    min_size: Annotated[int, Query(ge=1, le=10**9)] = 1,
) -> Response:
    """The sizes and shape curves of SVFR cascades. The work is bounded, whatever the setting."""
    from ripplecast.diffusion.svfr.profile import svfr_profile

    views = workspace.log.has_views
    profile = workspace.cached(
        ("svfr", beta, alpha, gamma, min_size),
        lambda: svfr_profile(beta=beta, alpha=alpha, gamma=gamma, views=views, min_size=min_size),
    )
    return reply(profile)


@router.post("/svfr-fit")
def calibrate(workspace: Current, gamma: Gamma) -> Response:
    """Fit SVFR. `gamma` is used only where the log has no views to count it from. 202 until it is ready."""
    log = workspace.log
    given = None if log.has_views else gamma
    return workspace.job(
        ("svfr-fit", given), lambda: rc.fit_svfr(log, gamma=given, quick=True).to_dict(), dict
    )


def _measure(log: Cascades) -> dict[str, Any]:
    from ripplecast.diffusion.svfr.profile import log_profile

    sizes = build_forest(log).sizes
    smallest = int(sizes.min()) if len(log) else 1
    return {
        "profile": log_profile(log, min_size=smallest),
        "smallest": smallest,
        "largest": sizes.max(initial=1),
        "sizes": _attempt(lambda: rc.fit_sizes(sizes)),
        "rrt": _attempt(lambda: rc.fit_rrt(log)),
    }


def _attempt(fit: Callable[[], Any]) -> dict[str, Any]:
    """A fit's record, or why there is none: a log too small for one fit still has the other views."""
    try:
        return fit().to_dict()
    except RipplecastError as error:
        return {"missing": str(error)}
