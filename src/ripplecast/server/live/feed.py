"""The running ranking and the state of the feed: on request, as server-sent events, and as metrics."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ripplecast._core.messages import Wording
from ripplecast.live.service import Live
from ripplecast.server.live.schema import Feed
from ripplecast.server.live.source import Stored
from ripplecast.server.replies import Refusal, reply, to_json
from ripplecast.server.rows import in_language
from ripplecast.server.wording import Worded

router = APIRouter(tags=["live"])

_POLL, _HEARTBEAT = 0.1, 5.0
_SHOWN_ALERTS, _SHOWN_MARKS = 50, 1_000


@router.get("/api/live", response_model=Feed)
def state(source: Stored, wording: Worded) -> Response:
    """The running ranking as of `now`, which reflects the store's first `events`; also alerts and marks."""
    return reply(_state(source.system, wording))


@router.get("/api/live/stream", response_class=StreamingResponse)
async def stream(request: Request, source: Stored, wording: Worded) -> Response:
    """The same as server-sent events: one at once, one with each change, and one every 5 s in any case."""
    return StreamingResponse(
        _changes(source.system, wording, request.app.state.server),
        media_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


@router.get("/api/live/model")
def model(source: Stored) -> Response:
    """The trained model in use, as a file for `--model`."""
    if (text := source.system.ranking.latest.model.to_json()) is None:
        raise Refusal(
            "no_trained_model",
            "No trained model is in use. Until ripple has learned, it is `prior`.",
            status=404,
        )
    return Response(text, media_type="application/json")


@router.get("/metrics")
def metrics(source: Stored) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(source.system.read_metrics().registry), media_type=CONTENT_TYPE_LATEST)


async def _changes(system: Live, wording: Wording, server: uvicorn.Server | None) -> AsyncIterator[str]:
    sent, due = None, 0.0
    yield "retry: 2000\n\n"
    while not (system.scheduler.stopping.is_set() or (server and server.should_exit)):
        if (current := (system.version, system.quiet, system.problems())) != sent or time.monotonic() > due:
            sent, due = current, time.monotonic() + _HEARTBEAT
            yield f"data: {await run_in_threadpool(lambda: to_json(_state(system, wording)))}\n\n"
        await asyncio.sleep(_POLL)


def _state(system: Live, wording: Wording) -> dict[str, Any]:
    version, latest, question = system.version, system.ranking.latest, system.options.question
    return {
        "version": version,
        "revision": latest.number,
        "now": system.tracker.local(latest.now) if latest.events else None,
        "timezone": system.tracker.timezone,
        "events": latest.events,
        "posts": latest.posts,
        "growing": latest.growing,
        "silence": round(system.tracker.silence()),
        "quiet": system.quiet,
        "problems": list(dict.fromkeys(map(wording.text, system.problems().values()))),
        "warnings": [wording.text(warning) for warning in system.warnings()],
        "model": system.retraining.learner.name,
        "measure": latest.leaders.measure,
        "has_events": latest.leaders.has_events,
        "simulated": system.tracker.contents.simulated,
        "horizon": question.horizon,
        "level": question.level,
        "rows": in_language(latest.rows, latest.leaders.measure, wording),
        "following": system.feed and system.feed.name,
        "rules": system.alerts.rules(),
        "webhook": system.options.webhook is not None,
        "alerts": system.alerts.latest(_SHOWN_ALERTS),
        "marks": system.marks.latest(_SHOWN_MARKS),
    }
