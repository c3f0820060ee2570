"""Listen on an address, and run the app there until it is stopped."""

import signal
import socket
import threading
import webbrowser
from contextlib import suppress
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast.server.guard import is_loopback
from ripplecast.server.preloading import preload

SHORTEST_TOKEN = 8


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Take the address before any slow work, so that a bad one is refused at once."""
    if token is None and not is_loopback(host):
        raise RipplecastError(
            "open_host",
            "Other machines could read the log at {host}. Set a secret with {@token} or RIPPLECAST_TOKEN.",
            host=host,
        )
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise RipplecastError(
            "short_token", "The token must have {least} or more characters.", least=SHORTEST_TOKEN
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise RipplecastError(
            "cannot_listen",
            "Cannot listen on {host}, port {port:d}: {cause}. Choose another {@port} or {@host}.",
            host=host,
            port=port,
            cause=error.strerror,
        ) from None
    # Connections inherit this. Without it each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def server_for(app: FastAPI) -> uvicorn.Server:
    # Event streams look here to end when the server is stopping.
    app.state.server = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    )
    return app.state.server


def run(app: FastAPI, listener: socket.socket, *, token: str | None, open_browser: bool) -> None:
    address = address_of(listener)
    note("serving_at", "Ripplecast is at {address} (Ctrl+C stops it)", address=address)
    if open_browser:
        address += f"?token={quote(token)}" if token else ""
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    app.state.on_open = preload
    preload(app)
    # A request to terminate then ends the process like Ctrl+C, which also removes an upload's folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server_for(app).run([listener])
