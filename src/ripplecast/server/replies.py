"""The one place that turns results into JSON, and failures into JSON that names the cause."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ripplecast._core.errors import RipplecastError

_IDS = ("cascade", "user", "parent")
_ISO = "%Y-%m-%dT%H:%M:%S%.f%:z"


@dataclasses.dataclass(frozen=True)
class Columns:
    """A long table, sent as an array per column rather than an object per row."""

    table: pl.DataFrame


def reply(content: Any, status: int = 200) -> Response:
    """`content` as JSON. Tables become rows, what is not finite becomes null, and id columns are text."""
    return Response(to_json(content), status, media_type="application/json")


def refusal(status: int, cause: str) -> Response:
    return reply({"error": cause}, status)


def to_json(value: Any) -> str:
    """JSON text for nested dicts, lists, dataclasses, arrays and tables. Polars writes the bulk."""
    match value:
        case str() | int() | None:
            return json.dumps(value)
        case pl.DataFrame():
            return _tidy(value).write_json()
        case Columns(table):
            return pl.DataFrame([column.implode() for column in _tidy(table)]).write_json()[1:-1] or "{}"
        case np.ndarray() if value.ndim == 1 and value.dtype.kind in "biuf":
            return to_json(pl.Series(value))
        case pl.Series():
            return to_json(Columns(value.to_frame("v")))[len('{"v":') : -1]
        case Mapping():
            return "{" + ",".join(f"{json.dumps(str(k))}:{to_json(v)}" for k, v in value.items()) + "}"
        case list() | tuple() | np.ndarray():
            return "[" + ",".join(map(to_json, value)) + "]"
        case np.generic():
            return to_json(value.item())
        case float() if not math.isfinite(value):
            return "null"
        case date():
            return json.dumps(value.isoformat())
        case _ if dataclasses.is_dataclass(value):
            return to_json({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        case _:
            return json.dumps(value)


def _tidy(table: pl.DataFrame) -> pl.DataFrame:
    changes = []
    for name, kind in table.schema.items():
        if name in _IDS and kind.is_integer():
            changes.append(table[name].cast(pl.String))
        elif isinstance(kind, pl.Datetime) and kind.time_zone:
            changes.append(table[name].dt.to_string(_ISO))
    return table.with_columns(changes) if changes else table


def explain_failures(app: FastAPI) -> None:
    """Answer every failure with `{"error": cause}`."""
    app.add_exception_handler(RipplecastError, lambda _, error: refusal(400, str(error)))
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(MemoryError, lambda *_: refusal(507, "This needs more memory than is free."))
    app.add_exception_handler(Exception, _unexpected)


def _refused(request: Request, error: Any) -> Response:
    stock = error.detail in ("Not Found", "Method Not Allowed")
    cause = f"There is no {request.method} {request.url.path}." if stock else error.detail
    response = refusal(error.status_code, cause)
    response.headers.update(error.headers or {})
    return response


def _invalid(_: Request, error: Any) -> Response:
    causes = (f'"{".".join(map(str, e["loc"][1:])) or e["loc"][0]}": {e["msg"]}.' for e in error.errors()[:5])
    return refusal(422, " ".join(causes))


def _unexpected(_: Request, error: Exception) -> Response:
    return refusal(
        500, f"Ripplecast failed with {type(error).__name__}. The server's output has the details."
    )
