"""The one place that turns results into JSON, and failures into JSON that names the cause.

A route declares its `response_model` and returns `reply(...)`. The model gives /openapi.json, and from there
the page's types. Polars writes the tables, so no row becomes a Python object; the tests hold each reply to
its model.
"""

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
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option, worded
from ripplecast.cascades import ID_COLUMNS
from ripplecast.live.json_rows import ISO_TIME
from ripplecast.server.wording import wording_of
from ripplecast.store.catalogue import StoreError
from ripplecast.store.writer import ConflictError

Moment = str | float
"""A time with the log's offset, or an age in seconds where the log has no dates."""

_STATUS_OF_CODE = {"no_such_post": 404, "batch_too_long": 413}
_STATUS_OF_TYPE: dict[type, int] = {ConflictError: 409, StoreError: 507}


class Problem(BaseModel):
    """A failure or a warning: its text, its code, and the options that would settle it."""

    error: str
    code: str
    options: list[Option]

    @classmethod
    def of(cls, message: Message) -> "Problem":
        return cls(error=str(message), code=message.code, options=message.options)


class Refusal(RipplecastError):
    """An error that the server raises, with its HTTP status."""

    def __init__(
        self,
        code: str | Message,
        template: str | None = None,
        /,
        *,
        status: int,
        headers: Mapping[str, str] | None = None,
        **values: Any,
    ) -> None:
        super().__init__(code, template, **values)
        self.status, self.headers = status, headers


@dataclasses.dataclass(frozen=True)
class Columns:
    """A long table, sent as an array per column rather than an object per row."""

    table: pl.DataFrame


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """`content` as JSON: tables as rows, messages and id columns as text, and null for what is not finite."""
    return Response(to_json(content), status, headers, "application/json")


def refusal(error: RipplecastError) -> Response:
    problem = Problem.of(error.message)
    if isinstance(error, Refusal):
        return reply(problem, error.status, error.headers)
    return reply(problem, _STATUS_OF_CODE.get(problem.code) or _STATUS_OF_TYPE.get(type(error), 400))


def to_json(value: Any) -> str:
    """JSON text for nested dicts, lists, dataclasses, models, arrays and tables."""
    match value:
        case str() | int() | None:
            return json.dumps(value)
        case Message():
            return json.dumps(str(value))
        case pl.DataFrame():
            return _for_json(value).write_json()
        case Columns(table):
            return pl.DataFrame([column.implode() for column in _for_json(table)]).write_json()[1:-1] or "{}"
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
        case BaseModel():
            return to_json(dict(value))
        case _ if dataclasses.is_dataclass(value):
            return to_json({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        case _:
            return json.dumps(value)


def _for_json(table: pl.DataFrame) -> pl.DataFrame:
    changes = []
    for name, kind in table.schema.items():
        if name in ID_COLUMNS and kind.is_integer():
            changes.append(table[name].cast(pl.String))
        elif isinstance(kind, pl.Datetime) and kind.time_zone:
            changes.append(table[name].dt.to_string(ISO_TIME))
    return table.with_columns(changes) if changes else table


def explain_failures(app: FastAPI) -> None:
    """Answer every failure with a `Problem`."""
    for kind in (RipplecastError, HTTPException, RequestValidationError, MemoryError, Exception):
        app.add_exception_handler(kind, _failed)


async def _failed(request: Request, error: Exception) -> Response:
    # An unexpected error is handled outside the middleware that sets the wording.
    with worded(wording_of(request)):
        return refusal(_explained(request, error))


def _explained(request: Request, error: Exception) -> RipplecastError:
    match error:
        case RipplecastError():
            return error
        case HTTPException(__cause__=RipplecastError() as cause):
            # FastAPI wraps whatever is raised while it reads a body.
            return cause
        case HTTPException(detail="Not Found" | "Method Not Allowed"):
            route, status = f"{request.method} {request.url.path}", error.status_code
            return Refusal(
                "no_route", "There is no {route}.", route=route, status=status, headers=error.headers
            )
        case HTTPException():
            return Refusal(error.detail, status=error.status_code, headers=error.headers)
        case RequestValidationError():
            causes = [_invalid(each) for each in error.errors()[:5]]
            return Refusal("invalid_request", "{causes}.", causes=causes, status=422)
        case MemoryError():
            return Refusal("out_of_memory", "This needs more memory than is free.", status=507)
    return Refusal(
        "unexpected",
        "Ripplecast failed with {kind}. The server's output has the details.",
        kind=type(error).__name__,
        status=500,
    )


def _invalid(error: Mapping[str, Any]) -> Message:
    name = ".".join(map(str, error["loc"][1:])) or error["loc"][0]
    match error.get("ctx"):
        case {"ge": int() | float() as limit}:
            return Message("below_limit", '"{name}" must be at least {limit:,.13g}', name=name, limit=limit)
        case {"le": int() | float() as limit}:
            return Message("above_limit", '"{name}" must be at most {limit:,.13g}', name=name, limit=limit)
    return Message("invalid_value", '"{name}": {cause}', name=name, cause=error["msg"])
