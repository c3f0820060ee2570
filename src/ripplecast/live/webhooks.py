"""Deliver stored alerts to a webhook, and try again where that fails."""

import time

import httpx

from ripplecast._core.durations import HOUR
from ripplecast._core.errors import RipplecastError
from ripplecast.live.journal import record
from ripplecast.store.writer import Store

MOST_ATTEMPTS = 30

_TIMEOUT = 10.0


def check_address(address: str) -> None:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise RipplecastError(
            "bad_webhook", "The webhook must be an address that starts with https:// or http://."
        )


def deliver_next(store: Store, client: httpx.Client, address: str) -> bool:
    """Send the alert that is due first, if any. After each failure it waits twice as long, up to an hour."""
    due = store.query(
        "SELECT id, body, attempts FROM alerts WHERE delivery = 'pending' AND due <= ? ORDER BY due LIMIT 1",
        time.time(),
    )
    for name, body, attempts in due:
        headers = {"Content-Type": "application/json", "Idempotency-Key": name}
        try:
            with client.stream("POST", address, content=body, headers=headers, timeout=_TIMEOUT) as answer:
                error = None if answer.is_success else f"HTTP {answer.status_code}"
        except httpx.HTTPError as failure:
            # Its message may hold the address, which is often a secret.
            error = type(failure).__name__
        state = "delivered" if error is None else "failed" if attempts + 1 >= MOST_ATTEMPTS else "pending"
        store.execute(
            "UPDATE alerts SET delivery = ?, attempts = ?, due = ?, error = ? WHERE id = ?",
            *(state, attempts + 1, time.time() + min(2**attempts / 2, HOUR), error, name),
        )
        record("webhook", problem=error is not None, id=name, state=state, attempt=attempts + 1, error=error)
    return bool(due)
