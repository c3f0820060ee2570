"""Take batches of events, and tables of posts, into the store."""

import hashlib
import re
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from ripplecast._core.errors import RipplecastError
from ripplecast.io.report import ColumnError
from ripplecast.live.feeds.batches import TooLargeError, parse
from ripplecast.live.journal import record
from ripplecast.live.service import Live
from ripplecast.server.live import admission
from ripplecast.server.live.source import Stored, StoreSource
from ripplecast.server.replies import reply
from ripplecast.store.catalogue import EVENTS, POSTS, StoreError
from ripplecast.store.writer import ConflictError, Part, Receipt

router = APIRouter(prefix="/api", tags=["ingestion"])

Key = Annotated[
    str | None, Header(max_length=255, description="A batch that comes again under its key is stored once.")
]

_STATUS = {ConflictError: 409, TooLargeError: 413, StoreError: 507}
_OPTION_ADVICE = re.compile(r"(.*)\. [^.]*[Cc]hoose [a-z ]*with --", re.DOTALL)
_TIME = "2026-03-04T09:00:00+08:00"
_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
            "application/x-ndjson": {"schema": {"type": "string"}},
            "application/vnd.apache.arrow.stream": {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


@router.post("/events", openapi_extra=_BODY)
async def add_events(request: Request, source: Stored, idempotency_key: Key = None) -> Response:
    """Store rows of the event table, all or none. The answer comes once they are on the disk."""
    return await _take(request, source, EVENTS, idempotency_key)


@router.post("/posts", openapi_extra=_BODY)
async def describe_posts(request: Request, source: Stored, idempotency_key: Key = None) -> Response:
    """Store what is known of posts: `cascade` with `title`, `publisher` and so on. A later value wins."""
    return await _take(request, source, POSTS, idempotency_key)


async def _take(request: Request, source: StoreSource, kind: str, key: str | None) -> Response:
    system = source.system
    try:
        async with source.admission.body(request) as body:
            receipt = await run_in_threadpool(_store, system, body, kind, key or None)
    except (HTTPException, RipplecastError) as error:
        refusal = (
            error
            if isinstance(error, HTTPException)
            else HTTPException(_STATUS.get(type(error), 400), str(error))
        )
        system.metrics.batches.labels(refusal.status_code).inc()
        record("batch_refused", problem=True, status=refusal.status_code, reason=refusal.detail, key=key)
        raise refusal from None
    system.metrics.batches.labels(200).inc()
    return reply(receipt)


def _store(system: Live, body: bytes, kind: str, key: str | None) -> Receipt:
    if system.backlog > admission.MOST_BACKLOG:
        raise admission.too_busy("The ranking is too far behind.")
    digest = hashlib.sha256(body).hexdigest() if key else ""
    return system.append(Part(_rows(body, system.tracker.timezone, kind), kind, key, digest))


def _rows(body: bytes, timezone: str, kind: str) -> pl.DataFrame:
    """As `parse`, whose advice may name options of the command line, which a request cannot give."""
    try:
        return parse(body, timezone, kind)
    except RipplecastError as error:
        if not (cause := _OPTION_ADVICE.match(str(error))):
            raise
        advice = "Rename the field" if isinstance(error, ColumnError) else f"Write times like {_TIME}"
        raise RipplecastError(f"{cause[1]}. {advice}.") from None
