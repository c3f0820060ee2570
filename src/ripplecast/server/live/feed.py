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
    if (text := source.model.to_json()) is None:
        raise HTTPException(404, "No trained model is in use. Until ripple has learned, it is `prior`.")
    return Response(text, media_type="application/json")


@router.get("/metrics")
def metrics(source: Stored) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(source.system.read_metrics().registry), media_type=CONTENT_TYPE_LATEST)


async def _changes(source: StoreSource, server: uvicorn.Server | None) -> AsyncIterator[str]:
    system, sent, due = source.system, None, 0.0
    yield "retry: 2000\n\n"
    while not (system.scheduler.stopping.is_set() or (server and server.should_exit)):
        if (current := (system.version, _is_quiet(system))) != sent or time.monotonic() > due:
            sent, due = current, time.monotonic() + _HEARTBEAT
            yield f"data: {await run_in_threadpool(lambda: to_json(_state(system)))}\n\n"
        await asyncio.sleep(_LOOK)


def _is_quiet(system: Live) -> bool:
    return system.ranking.silence > system.options.quiet_after


def _state(system: Live) -> dict[str, Any]:
    version, latest, question = system.version, system.ranking.latest, system.options.question
    now = local_time(latest.now, system.tracker.timezone)
    return {
        "version": version,
        "revision": latest.number,
        "now": now if latest.events else None,
        "timezone": system.tracker.timezone,
        "events": latest.events,
        "growing": latest.growing,
        "silence": round(system.ranking.silence),
        "quiet": _is_quiet(system),
        "held_back": system.tracker.clock.held_back,
        "problems": list(dict.fromkeys(map(str, system.scheduler.problems.values()))),
        "model": system.retraining.learner.name,
        "horizon": question.horizon,
        "level": question.level,
        "rows": latest.rows,
        "rules": system.alerts.rules(),
        "webhook": system.options.webhook is not None,
        "alerts": system.alerts.latest(_SHOWN_ALERTS),
        "marks": marks_of(system.store, _SHOWN_MARKS),
    }
