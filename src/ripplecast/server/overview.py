"""Whether the server is up, and what the open log holds."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from ripplecast.cascades import SHARE, VIEW, Cascades
from ripplecast.server.replies import Moment, reply
from ripplecast.server.workspace import Current

router = APIRouter(prefix="/api", tags=["log"])


class LogSummary(BaseModel):
    posts: int
    shares: int
    views: int
    first: Moment
    last: Moment
    dated: bool
    timezone: str
    simulated: bool
    columns: list[str] = Field(description="The optional columns that it has, such as user and parent.")
    post_columns: list[str] = Field(description="What is known of its posts, such as title and category.")


class OpenLog(LogSummary):
    name: str
    live: bool


class Overview(BaseModel):
    log: OpenLog | None
    models: list[str] = Field(description="The default comes first.")
    model_file: str | None


@router.get("/health")
async def health(workspace: Current) -> Response:
    """Answers once the server is ready: with 503 and the tasks' names while work on a store is failing."""
    if failing := getattr(workspace.source, "problems", None):
        return reply({"status": "failing", "tasks": list(failing)}, 503)
    return reply({"status": "ok"})


@router.get("/log", response_model=Overview)
def describe(workspace: Current) -> Response:
    """The open log's size, span and columns, and the models on offer. `log` is null if none is open."""
    source = workspace.source
    log = source and {
        "name": source.name,
        "live": source.live,
        **workspace.cached("overview", lambda: summarize(workspace.log)),
    }
    return reply({"log": log, "models": workspace.model_names, "model_file": workspace.model_file})


def summarize(log: Cascades) -> dict[str, Any]:
    held = {"user": log.user, "parent": log.parent, "degree": log.degree}
    first, last = log.as_times(np.array([log.start.min() if len(log) else 0, log.end]))
    return {
        "posts": len(log),
        "shares": np.count_nonzero(log.action == SHARE),
        "views": np.count_nonzero(log.action == VIEW),
        "first": first,
        "last": last,
        "dated": log.dated,
        "timezone": log.timezone,
        "simulated": log.simulated,
        "columns": [name for name, values in held.items() if values is not None]
        + ([] if log.labels is None else log.labels.columns),
        "post_columns": log.posts.columns[1:],
    }
