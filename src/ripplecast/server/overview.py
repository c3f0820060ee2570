"""Whether the server is up, and what the open log holds."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from ripplecast.cascades import MEASURES, Cascades
from ripplecast.io.clock import resolve_now
from ripplecast.server.replies import Moment, reply
from ripplecast.server.workspace import Current

router = APIRouter(prefix="/api", tags=["log"])


class LogSummary(BaseModel):
    posts: int
    shares: int
    views: int
    measure: str
    measures: list[str]
    count: int = Field(description="The measure's total over all posts.")
    cap: float | None = Field(description='A count from this up means "at least this".')
    has_events: bool = Field(description="False where the measure is known only from readings.")
    first: Moment
    last: Moment
    dated: bool
    timezone: str
    simulated: bool
    columns: list[str] = Field(description="The optional columns that it has, such as user and parent.")
    post_columns: list[str] = Field(description="What is known of its posts, such as title and category.")


class OpenLog(LogSummary):
    id: str
    name: str
    live: bool


class Identity(BaseModel):
    id: str | None
    name: str | None


class Overview(BaseModel):
    log: OpenLog | None
    models: list[str] = Field(description="The default comes first.")
    model_file: str | None


@router.get("/health")
async def health(request: Request) -> Response:
    """Answers once the server is ready: with 503 and the tasks' names while work on a store is failing."""
    source = request.app.state.workspace.source
    if source and source.live and (failing := source.system.problems()):
        return reply({"status": "failing", "tasks": list(failing)}, 503)
    return reply({"status": "ok"})


@router.get("/log", response_model=Overview)
def describe(workspace: Current) -> Response:
    """The open log's size, span and columns, and the models on offer. `log` is null if none is open."""
    source = workspace.source
    log = source and {
        "id": workspace.log_id,
        "name": source.name,
        "live": source.live,
        **workspace.cached("overview", lambda: summarize(workspace.log)),
    }
    return reply({"log": log, "models": workspace.usable_models, "model_file": workspace.model_file})


@router.get("/log/id", response_model=Identity)
async def identify(request: Request) -> Response:
    """Which log is open. Pages ask this often, to learn when theirs has been replaced."""
    workspace = request.app.state.workspace
    return reply({"id": workspace.log_id, "name": workspace.source and workspace.source.name})


def summarize(log: Cascades) -> dict[str, Any]:
    held = {"user": log.user, "parent": log.parent, "degree": log.degree}
    first, last = log.as_times(np.array([log.start.min() if len(log) else 0, resolve_now(log, None)]))
    return {
        "posts": len(log),
        "shares": _total(log, "shares"),
        "views": _total(log, "views"),
        "measure": log.measure,
        "measures": log.measures,
        "count": _total(log, log.measure),
        "cap": log.caps.get(log.measure),
        "has_events": log.has_events,
        "first": first,
        "last": last,
        "dated": log.dated,
        "timezone": log.timezone,
        "simulated": log.simulated,
        "columns": [name for name, values in held.items() if values is not None]
        + ([] if log.labels is None else log.labels.columns),
        "post_columns": log.posts.columns[1:],
    }


def _total(log: Cascades, measure: str) -> int:
    if measure in log.totals:
        return int(log.with_measure(measure).counts.latest().sum())
    return int(np.count_nonzero(log.action == MEASURES.get(measure)))
