"""Bound the memory that incoming batches take: past the bound, senders are asked to come back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from ripplecast.live.feeds.batches import MOST_BYTES

MOST_WAITING = 256
MOST_WAITING_BYTES = 4 * MOST_BYTES
MOST_BACKLOG = 5_000_000

_WORKERS = 2
_TIMEOUT = 60.0


def too_busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason} Nothing was stored: send the batch again.", {"Retry-After": "1"})


class Admission:
    """Lives on the event loop, and so needs no lock."""

    def __init__(self) -> None:
        self._waiting = self._bytes = 0
        self._workers = asyncio.Semaphore(_WORKERS)

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """The request's body, once it is its turn."""
        too_large = HTTPException(413, f"A batch holds at most {MOST_BYTES // 10**6} MB. Send it in parts.")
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
                            raise too_busy("Too many batches are waiting.")
                        chunks.append(chunk)
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(408, "The batch did not arrive whole. Nothing was stored.") from None
            async with self._workers:
                yield b"".join(chunks)
        finally:
            self._waiting -= 1
            self._bytes -= size
