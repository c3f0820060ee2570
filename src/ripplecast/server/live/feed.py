"""The running ranking and the state of the feed: on request, as server-sent events, and as metrics."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ripplecast.live.alerts import latest_alerts, rules_of
from ripplecast.live.clock import local_time
from ripplecast.live.marks import marks_of
from ripplecast.live.service import Live
from ripplecast.server.live.source import Stored, StoreSource
from ripplecast.server.replies import reply, to_json

router = APIRouter(tags=["live"])

_LOOK, _HEARTBEAT = 0.1, 5.0
_SHOWN_ALERTS, _SHOWN_MARKS = 50, 1_000


@router.get("/api/live")
def state(source: Stored) -> Response:
    """The running ranking as of `now`, which reflects the store's first `events`; also alerts and marks."""
    return reply(_state(source.system))


@router.get("/api/live/stream", response_class=StreamingResponse)
async def stream(request: Request, source: Stored) -> Response:
    """The same as server-sent events: one at once, one with each change, and one every 5 s in any case."""
    return StreamingResponse(
        _changes(source, getattr(request.app.state, "server", None)),
        media_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


@router.get("/api/live/model")
def model(source: Stored) -> Response:
    """The trained model in use, as a file for `--model`."""
    if not hasattr(source.model, "to_json"):
        raise HTTPException(404, "No trained model is in use. Until ripple has learned, it is `prior`.")
    return Response(source.model.to_json(), media_type="application/json")


@router.get("/metrics")
def metrics(source: Stored) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(source.system.measure().registry), media_type=CONTENT_TYPE_LATEST)


async def _changes(source: StoreSource, server: uvicorn.Server | None) -> AsyncIterator[str]:
    system, sent, due = source.system, None, 0.0
    yield "retry: 2000\n\n"
    while not (system.stopping.is_set() or (server and server.should_exit)):
        if (latest := (system.version, _is_quiet(system))) != sent or time.monotonic() > due:
            sent, due = latest, time.monotonic() + _HEARTBEAT
            yield f"data: {await run_in_threadpool(lambda: to_json(_state(system)))}\n\n"
        await asyncio.sleep(_LOOK)


def _is_quiet(system: Live) -> bool:
    return system.silence > system.options.quiet_after


def _state(system: Live) -> dict[str, Any]:
    version, standing, question = system.version, system.standing, system.options.question
    now = local_time(standing.now, system.tracker.timezone)
    return {
        "version": version,
        "now": now if standing.events else None,
        "timezone": system.tracker.timezone,
        "events": standing.events,
        "growing": standing.growing,
        "silence": round(system.silence),
        "quiet": _is_quiet(system),
        "held_back": system.tracker.clock.held_back,
        "problems": list(dict.fromkeys(system.problems.values())),
        "model": system.name,
        "horizon": question.horizon,
        "level": question.level,
        "rows": standing.rows,
        "rules": rules_of(system.store),
        "webhook": system.options.webhook is not None,
        "alerts": latest_alerts(system.store, _SHOWN_ALERTS),
        "marks": marks_of(system.store, _SHOWN_MARKS),
    }
