"""Bound the memory that incoming batches take: past the bound, senders are asked to come back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from ripplecast._core.messages import Message
from ripplecast.live.feeds.batches import MOST_BYTES
from ripplecast.server.replies import Refusal

MOST_WAITING = 256
MOST_WAITING_BYTES = 4 * MOST_BYTES
MOST_BACKLOG = 5_000_000

_WORKERS = 2
_TIMEOUT = 60.0


def too_busy(reason: Message) -> Refusal:
    return Refusal(
        "too_busy",
        "{reason} Nothing was stored: send the batch again.",
        reason=reason,
        status=429,
        headers={"Retry-After": "1"},
    )


class Admission:
    """Lives on the event loop, and so needs no lock."""

    def __init__(self) -> None:
        self._waiting = self._bytes = 0
        self._workers = asyncio.Semaphore(_WORKERS)

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """The request's body, once it is its turn."""
        too_large = Refusal(
            "batch_too_large",
            "A batch holds at most {most} MB. Send it in parts.",
            most=MOST_BYTES // 10**6,
            status=413,
        )
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            raise too_large
        chunks, size = [], 0
        self._waiting += 1
        try:
            try:
                async with asyncio.timeout(_TIMEOUT):
                    async for chunk in request.stream():
                        size += len(chunk)
                        self._bytes += len(chunk)
                        if size > MOST_BYTES:
                            raise too_large
                        if self._waiting > MOST_WAITING or self._bytes > MOST_WAITING_BYTES:
                            raise too_busy(Message("batches_waiting", "Too many batches are waiting."))
                        chunks.append(chunk)
            except (TimeoutError, ClientDisconnect):
                raise Refusal(
                    "batch_cut_off", "The batch did not arrive whole. Nothing was stored.", status=408
                ) from None
            async with self._workers:
                yield b"".join(chunks)
        finally:
            self._waiting -= 1
            self._bytes -= size
