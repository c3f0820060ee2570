"""Structured logs: a JSON object on a line for each thing that an operator may want to know."""

import json
import logging
from datetime import UTC, datetime

logger = logging.getLogger("ripplecast.live")


def record(event: str, *, problem: bool = False, **fields: object) -> None:
    level = logging.WARNING if problem else logging.INFO
    line = {"time": timestamp(), "level": logging.getLevelName(level).lower(), "event": event, **fields}
    logger.log(level, "%s", json.dumps(line, default=str))


def timestamp() -> str:
    """The machine's time, in ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
