"""Take batches of events, and tables of posts, into the store."""

import hashlib
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option, worded
from ripplecast.live.feeds.batches import parse_events, parse_posts
from ripplecast.live.journal import record
from ripplecast.live.service import Live
from ripplecast.server.live import admission
from ripplecast.server.live.source import Stored, StoreSource
from ripplecast.server.replies import refusal, reply
from ripplecast.server.wording import wording_of
from ripplecast.store.catalogue import EVENTS, POSTS
from ripplecast.store.writer import BatchPart, Receipt

router = APIRouter(prefix="/api", tags=["ingestion"])

Key = Annotated[
    str | None, Header(max_length=255, description="A batch that comes again under its key is stored once.")
]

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


class BatchOptions(BaseModel):
    """How to read a batch, as for a file."""

    format: str | None = None
    column: list[str] = Field([], description="OURS=THEIRS, as in time=sent_at.")
    timezone: str | None = None
    dates: str | None = None
    numeric_times: str | None = None
    repeated_hour: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    first_row: Literal["share"] | None = None
    measure: str | None = None
    counts: Literal["total", "new"] | None = None
    read_at: str | None = Field(None, description="When counters without a time were read. Default: now.")
    overlap: Literal["repeated", "new"] | None = None

    def for_reading(self) -> dict[str, Any]:
        columns = {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in self.column)}
        options = self.model_dump(exclude={"column"}) | {"columns": columns}
        return {name: value for name, value in options.items() if value}


Options = Annotated[BatchOptions, Query()]


@router.post("/events", openapi_extra=_BODY, response_model=Receipt)
async def add_events(
    request: Request, source: Stored, options: Options, idempotency_key: Key = None
) -> Response:
    """Store events or readings in any layout, all or none. The answer comes once they are on the disk."""
    return await _take(request, source, EVENTS, idempotency_key, options)


@router.post("/posts", openapi_extra=_BODY, response_model=Receipt)
async def describe_posts(
    request: Request, source: Stored, options: Options, idempotency_key: Key = None
) -> Response:
    """Store what is known of posts: `cascade` with `title`, `publisher` and so on. A later value wins."""
    return await _take(request, source, POSTS, idempotency_key, options)


async def _take(
    request: Request, source: StoreSource, kind: str, key: str | None, options: BatchOptions
) -> Response:
    system = source.system
    with worded(replace(wording_of(request), option=_as_parameter)):
        try:
            async with source.admission.body(request) as body:
                answer = reply(await run_in_threadpool(_store, system, body, kind, key or None, options))
        except RipplecastError as error:
            answer = refusal(error)
            record("batch_refused", problem=True, status=answer.status_code, reason=str(error), key=key)
    system.metrics.batches.labels(answer.status_code).inc()
    return answer


def _as_parameter(option: Option) -> str:
    return f"?{option.name.replace('columns', 'column')}={option.value}"


def _store(system: Live, body: bytes, kind: str, key: str | None, chosen: BatchOptions) -> Receipt:
    if system.backlog > admission.MOST_BACKLOG:
        raise admission.too_busy(Message("ranking_behind", "The ranking is too far behind."))
    digest, zone = hashlib.sha256(body).hexdigest() if key else "", system.tracker.timezone
    options = chosen.for_reading()
    if kind == POSTS:
        return system.append([BatchPart(parse_posts(body, zone, **options), POSTS, key, digest)])
    batch = parse_events(body, zone, keep=system.options.question.features, **options)
    if key:
        return system.append(batch.parts(key, digest), batch.also)
    with batch.compared(system.store) as (parts, repeated):
        return system.append(parts, batch.also) + repeated
