"""The structure page's API: the log's sizes and shapes, the two models, and groups side by side.

The fits load on first use, since SciPy's optimisers would slow every start of the server.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response

import ripplecast as rc
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.server.cache import POLLED
from ripplecast.server.replies import reply
from ripplecast.server.structure.schema import (
    GroupComparison,
    RrtCurves,
    Structure,
    SvfrFitted,
    TreeProfile,
    Unavailable,
)
from ripplecast.server.workspace import Current
from ripplecast.structure.rrt.simulation import rrt_curves
from ripplecast.structure.trees.forest import build_forest, missing_links, require_single_events
from ripplecast.structure.trees.selection import is_inferred
from ripplecast.structure.trees.tables import TO_USERS

router = APIRouter(prefix="/api/structure", tags=["structure"])

LARGEST_TREE = 200_000
RUNS, NODES_PER_SIZE = 200, 200_000

_BAND_POINTS = 16
_MOST_GROUPS = 30
_NO_GROUPS = ("cascade", "title", "link", "post_added", "unknown", "inferred")

Gamma = Annotated[float, Query(ge=0.001, le=1, description="The chance that a viewer forwards.")]


@router.get("", response_model=Structure | Unavailable, responses=POLLED)
def structure(workspace: Current) -> Response:
    """The size distribution and the shape curves, with their fits. 202 until it is ready."""
    log = workspace.log
    return workspace.job("structure", lambda: _attempt(lambda: _measure(log)), _worded)


@router.get("/compare", response_model=GroupComparison, responses=POLLED)
def compare(
    workspace: Current,
    by: Annotated[str, Query(description="A column of the posts.")],
    versus: Annotated[str | None, Query(description="One of its values, to set against the rest.")] = None,
    to_users: Annotated[int, Query(ge=2, le=10**9)] = TO_USERS,
) -> Response:
    """Groups of posts side by side, raw and at equal sizes, as from `rc.compare`. 202 until it is ready."""
    log = workspace.log
    return workspace.job(
        ("compare", by, versus, to_users),
        lambda: rc.compare(log, by, versus=versus, to_users=to_users),
        lambda result: {name: getattr(result, name) for name in ("findings", "measures", "table", "curves")},
    )


@router.get("/rrt", response_model=RrtCurves)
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


@router.get("/svfr", response_model=TreeProfile)
def simulate_svfr(
    workspace: Current,
    beta: Annotated[float, Query(ge=0.001, le=1, description="The mean chance of viewing.")],
    alpha: Annotated[float, Query(ge=0, le=3, description="How fast that chance falls with degree.")],
    gamma: Gamma,
    min_size: Annotated[int, Query(ge=1, le=10**9)] = 1,
) -> Response:
    """The sizes and shape curves of SVFR cascades from `min_size` up, or of all if none is that large.

    The work is bounded, whatever the setting.
    """
    from ripplecast.diffusion.svfr.profile import svfr_profile

    model = partial(svfr_profile, beta=beta, alpha=alpha, gamma=gamma, views=workspace.log.has_views)

    def simulate() -> Any:
        profile = model(min_size=min_size)
        return profile if profile.trees else model()

    return reply(workspace.cached(("svfr", beta, alpha, gamma, min_size), simulate))


@router.post("/svfr-fit", response_model=SvfrFitted, responses=POLLED)
def calibrate(workspace: Current, gamma: Gamma) -> Response:
    """Fit SVFR. `gamma` is used only where the log has no views to count it from. 202 until it is ready."""
    log = workspace.log
    given = None if log.has_views else gamma
    return workspace.job(
        ("svfr-fit", given), lambda: rc.fit_svfr(log, gamma=given, quick=True), lambda fit: fit.to_dict()
    )


def _measure(log: Cascades) -> dict[str, Any]:
    from ripplecast.diffusion.svfr.profile import log_profile

    require_single_events(log)
    sizes = build_forest(log).sizes
    smallest = int(sizes.min()) if len(log) else 1
    return {
        "profile": log_profile(log, min_size=smallest),
        "smallest": smallest,
        "largest": sizes.max(initial=1),
        "inferred": is_inferred(log),
        "no_shapes": missing_links(log),
        "sizes": _attempt(lambda: rc.fit_sizes(sizes)),
        "rrt": _attempt(lambda: rc.fit_rrt(log)),
        "groupings": [
            {"column": column.name, "values": column.drop_nulls().unique().sort().cast(pl.String)}
            for column in log.posts.drop(_NO_GROUPS, strict=False)
            if not column.dtype.is_nested() and 2 <= column.n_unique() <= min(_MOST_GROUPS, len(log) / 2)
        ],
    }


def _attempt(work: Callable[[], Any]) -> Any:
    """The result, or why there is none: a log too small for one fit still has the other views."""
    try:
        return work()
    except RipplecastError as error:
        return {"missing": error.message}


def _worded(measured: dict[str, Any]) -> dict[str, Any]:
    """With each fit as its record, whose verdict is in the request's language."""
    return {
        name: value.to_dict() if hasattr(value, "findings") else value for name, value in measured.items()
    }
