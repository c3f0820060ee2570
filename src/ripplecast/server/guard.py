"""Keep other sites and other machines out, and bound the size of requests."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplecast._core.messages import worded
from ripplecast.server.access import Access
from ripplecast.server.replies import Refusal, refusal
from ripplecast.server.wording import wording_of

MEGABYTE = 1_000_000
LARGEST_UPLOAD = 2_000 * MEGABYTE
LARGEST_BODY = 256 * MEGABYTE

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Admit a request only from this app's own page or a plain client, and with the token if one is set."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._access = Access(token) if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        limit = LARGEST_UPLOAD if scope["path"] == "/api/uploads" else LARGEST_BODY
        too_large = Refusal(
            "request_too_large",
            "The request is larger than the limit of {limit} MB.",
            limit=limit // MEGABYTE,
            status=413,
        )
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def stamping(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                # Only the bundle's files have their content's hash in their names.
                lasting = scope["path"].startswith("/assets/") and message["status"] == 200
                headers.setdefault("Cache-Control", "max-age=31536000, immutable" if lasting else "no-store")
            await send(message)

        with worded(wording_of(request)):
            try:
                _check_origin(request)
                if self._access is None:
                    _check_host(request)
                answer = await self._access.answer(request) if self._access else None
                if answer is None and int(request.headers.get("content-length", 0)) > limit:
                    raise too_large
            except Refusal as error:
                answer = refusal(error)
            await (answer or self._app)(scope, counting, stamping)


def _check_origin(request: Request) -> None:
    """Refuse what a browser sends for another site. A link from there may still open the page."""
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        raise Refusal(
            "foreign_origin",
            'Requests from the origin "{origin}" are refused. A proxy must pass on the Host header.',
            origin=origin,
            status=403,
        )
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/":
        raise Refusal("foreign_site", "Requests from other sites are refused.", status=403)


def _check_host(request: Request) -> None:
    """Refuse any name but loopback's: a site can point its own name at this machine."""
    host = request.headers.get("host", "")
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{host}").hostname or ""):
            return
    raise Refusal(
        "foreign_host",
        'The host "{host}" is refused. Use localhost, or start `ripplecast serve --token ...`.',
        host=host,
        status=403,
    )
