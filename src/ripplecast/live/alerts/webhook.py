"""Deliver stored alerts to a webhook, and try again where that fails."""

import json
import re
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

import httpx

from ripplecast._core.durations import HOUR
from ripplecast._core.errors import RipplecastError
from ripplecast._core.validation import check_choice
from ripplecast.live.alerts.chats import MOST_BYTES, SERVICES, Service, text_of
from ripplecast.live.journal import record
from ripplecast.live.json_rows import Json
from ripplecast.store.writer import Store

FORMATS = ("json", *SERVICES)
LANGUAGES = ("en", "zh")
MOST_ATTEMPTS = 30

_TIMEOUT = 10.0
_BACKLOG = 10
"""With more alerts than this waiting, a chat gets several in one message."""
_LONGEST_ANSWER, _LONGEST_ERROR = 4_096, 200
_SECRET_PART = re.compile(r"[\w-]{8,}")


@dataclass(frozen=True)
class Webhook:
    """Where alerts go. By default the `format` follows the address, and the `language` the service."""

    address: str = field(repr=False)
    format: str | None = None
    secret: str | None = field(default=None, repr=False)
    language: str | None = None

    def __post_init__(self) -> None:
        try:
            url = httpx.URL(self.address)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise RipplecastError(
                "bad_webhook", "The webhook must be an address that starts with https:// or http://."
            )
        check_choice("webhook_format", self.name, FORMATS)
        check_choice("webhook_language", self.language or "en", LANGUAGES)
        if self.secret and not (self.service and self.service.sign):
            raise RipplecastError("webhook_unsigned", "Only Feishu and DingTalk take {@webhook_secret}.")

    @property
    def name(self) -> str:
        url = httpx.URL(self.address)
        found = (name for name, each in SERVICES.items() if re.search(each.address, url.host + url.path))
        return self.format or next(found, "json")

    @property
    def service(self) -> Service | None:
        return SERVICES.get(self.name)

    def text(self, alert: Json) -> str:
        return text_of(alert, self.language or (self.service.language if self.service else "en"))

    def request(self, alerts: list[Json]) -> tuple[httpx.URL, Json]:
        """The address and the body that carry these alerts. Only a chat takes more than one."""
        url, text = httpx.URL(self.address), "\n\n".join(map(self.text, alerts))
        if (service := self.service) is None:
            return url, alerts[0] | {"text": text}
        fields, parameters = (
            service.sign(self.secret, time.time()) if self.secret and service.sign else ({}, {})
        )
        return url.copy_merge_params(parameters) if parameters else url, service.body(text) | fields

    def error_in(self, status: int, answer: str) -> str | None:
        """Why the alert did not arrive, if it did not. WeCom, Feishu and DingTalk fail with HTTP 200."""
        expected, fields = self.service and self.service.status, {}
        code, text = expected or ("errcode", "errmsg")
        with suppress(ValueError, TypeError):
            fields = {**json.loads(answer)}
        if fields.get(code, 0) not in (0, "0"):
            error = f"{code} {fields[code]}: {fields.get(text, '')}"
        elif not httpx.codes.is_success(status) or (expected and code not in fields):
            error = f"HTTP {status}: {'' if answer.lstrip().startswith('<') else answer}"
        else:
            return None
        # An answer may quote the address, which is often a secret.
        for part in _SECRET_PART.findall(httpx.URL(self.address).raw_path.decode()):
            error = error.replace(part, "…")
        return " ".join(error.split()).rstrip(":")[:_LONGEST_ERROR]


class Delivery:
    """Sends the alerts that are due, within the service's rate limit."""

    def __init__(self, store: Store, webhook: Webhook, client: httpx.Client) -> None:
        self._store, self._webhook, self._client = store, webhook, client
        calls, self._period = webhook.service.limit if webhook.service else (1, 0.0)
        self._calls = deque([-HOUR] * calls, maxlen=calls)
        self._resumes = 0.0
        # The address may have been corrected since the last run, so waiting alerts are tried at once.
        store.execute("UPDATE alerts SET due = 0 WHERE delivery = 'pending'")

    def send_next(self) -> bool:
        """Make one call, if any is due. After each failure an alert waits twice as long, up to an hour."""
        if time.monotonic() < max(self._calls[0] + self._period, self._resumes):
            return False
        due = self._store.query(
            "SELECT body, attempts FROM alerts WHERE delivery = 'pending' AND due <= ? "
            "ORDER BY due, rowid LIMIT ?",
            *(time.time(), 2 * _BACKLOG),
        )
        if not due:
            return False
        alerts, count = [json.loads(body) for body, _ in due], 1
        if self._webhook.service and len(due) > _BACKLOG:
            sizes = [len(self._webhook.text(alert).encode()) + 2 for alert in alerts]
            count = max(1, sum(total <= MOST_BYTES for total in accumulate(sizes)))
        error = self._call(alerts[:count])
        self._calls.append(time.monotonic())
        with self._store.transaction() as database:
            for alert, (_, attempts) in zip(alerts[:count], due, strict=False):
                state = (
                    "delivered" if error is None else "failed" if attempts + 1 >= MOST_ATTEMPTS else "pending"
                )
                database.execute(
                    "UPDATE alerts SET delivery = ?, attempts = ?, due = ?, error = ? WHERE id = ?",
                    (state, attempts + 1, time.time() + min(2**attempts / 2, HOUR), error, alert["id"]),
                )
                record(
                    "webhook",
                    problem=bool(error),
                    id=alert["id"],
                    state=state,
                    attempt=attempts + 1,
                    error=error,
                )
        return True

    def _call(self, alerts: list[Json]) -> str | None:
        url, body = self._webhook.request(alerts)
        headers = {"Content-Type": "application/json; charset=utf-8", "Idempotency-Key": alerts[0]["id"]}
        try:
            with self._client.stream("POST", url, json=body, headers=headers, timeout=_TIMEOUT) as answer:
                start = next(answer.iter_bytes(_LONGEST_ANSWER), b"")
        except httpx.HTTPError as failure:
            # Its message may hold the address.
            return type(failure).__name__
        if (wait := answer.headers.get("Retry-After", "")).isdecimal():
            self._resumes = time.monotonic() + min(int(wait), HOUR)
        return self._webhook.error_in(answer.status_code, start.decode(errors="replace"))
