"""The API of the page that opens files."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response, UploadFile
from pydantic import BaseModel, Field

from ripplecast._core.messages import Message, Option, Wording
from ripplecast.io.options import CHOICES
from ripplecast.io.report import TableMatch
from ripplecast.server.cache import POLLED, Cache
from ripplecast.server.guard import LARGEST_UPLOAD, MEGABYTE
from ripplecast.server.overview import LogSummary, summarize
from ripplecast.server.replies import Problem, Refusal, reply
from ripplecast.server.uploads.files import Attempt, Corrections, Upload
from ripplecast.server.wording import Worded, label_of, value_label
from ripplecast.server.workspace import Current, Files

router = APIRouter(prefix="/api/uploads", tags=["uploads"])

MOST_FILES = 200

_PREVIEW_ROWS = 6
_CHOICES = {**CHOICES, "format": ("events", "totals")}


class UploadedFiles(BaseModel):
    upload: str
    files: list[str]


class UploadControl(BaseModel):
    """One of the corrections, in the request's language."""

    name: str
    label: str
    choices: dict[str, str] = Field(description="Each value with its label. Empty where any text will do.")


class UploadFinding(BaseModel):
    count: int
    examples: list[str]
    first: str | None


class UploadReport(BaseModel):
    layout: str
    rows: int
    passed_over: list[str]
    set_aside: dict[str, UploadFinding]
    repairs: dict[str, UploadFinding]
    skipped: dict[str, UploadFinding]


class UploadReading(BaseModel):
    """What the upload reads as, or the `problem`, with its `code` and the `options` that would settle it."""

    tables: list[TableMatch]
    columns: dict[str, str] = Field(description="The matches of all the tables together.")
    available: list[str]
    controls: list[UploadControl]
    problem: str | None = None
    code: str | None = None
    options: list[Option] = []
    summary: LogSummary | None = None
    report: UploadReport | None = None
    assumed: list[Problem] = []
    preview: list[dict[str, str | float | None]] = []


def _held(request: Request, upload: str) -> Upload:
    held: Upload | None = request.app.state.upload
    if held is None or held.id != upload:
        raise Refusal("upload_gone", "This upload is no longer held. Drop the file again.", status=404)
    return held


Held = Annotated[Upload, Depends(_held)]


@router.post("", response_model=UploadedFiles)
def receive(
    request: Request, workspace: Current, files: list[UploadFile], add_to: str | None = None
) -> Response:
    """Keep these files for reading: beside those of the upload `add_to`, or else in place of the last one."""
    if workspace.source is not None and workspace.source.live:
        raise Refusal(
            "follows_store", "This server follows a store. Start another one to open a file.", status=409
        )
    upload = Upload() if add_to is None else _held(request, add_to)
    if (count := len(upload.names) + len(files)) > MOST_FILES:
        raise Refusal(
            "too_many_files",
            "{files} files are over the limit of {most}. Zip them first.",
            files=count,
            most=MOST_FILES,
            status=413,
        )
    if upload.size + sum(file.size or 0 for file in files) > LARGEST_UPLOAD:
        raise Refusal(
            "files_too_large",
            "Together the files are over the limit of {limit} MB.",
            limit=LARGEST_UPLOAD // MEGABYTE,
            status=413,
        )
    for file in files:
        upload.add(file.filename or "", file.file)
    request.app.state.upload = upload
    return reply({"upload": upload.id, "files": upload.names})


@router.post("/{upload}/reading", response_model=UploadReading, responses=POLLED)
def inspect(held: Held, wording: Worded, corrections: Corrections) -> Response:
    """What the upload reads as, or the `problem` that stops it. 202 until it is ready."""
    return held.attempts.job(
        corrections.model_dump_json(),
        lambda: held.read(corrections),
        lambda attempt: held.without_paths(_describe(attempt)) | {"controls": _controls(wording)},
    )


@router.post("/{upload}/open")
def switch(request: Request, workspace: Current, held: Held, corrections: Corrections) -> Response:
    """Make the upload the log of every page."""
    log = held.attempts.get(corrections.model_dump_json(), lambda: held.read(corrections)).outcome
    if isinstance(log, Message):
        return reply(held.without_paths(Problem.of(log).model_dump()), 400)
    source = Files.named(list(held.roles(corrections)), log)
    request.app.state.workspace = replace(workspace, source=source, cache=Cache())
    request.app.state.upload = None
    request.app.state.on_open(request.app)
    return reply({"posts": len(log)})


def _describe(attempt: Attempt) -> dict[str, Any]:
    log, report = attempt.outcome, attempt.report
    found = {
        "tables": list({table.name: vars(table) for table in report.tables}.values()),
        "columns": report.columns,
        "available": list(dict.fromkeys(name for table in report.tables for name in table.available)),
    }
    if isinstance(log, Message):
        problem = Problem.of(log).model_dump()
        return {**found, "problem": problem.pop("error"), **problem}
    first = log.take(range(min(len(log), _PREVIEW_ROWS)))
    rows = first.to_polars().head(_PREVIEW_ROWS)
    if "title" in first.posts:
        rows = rows.join(first.posts["cascade", "title"], on="cascade", maintain_order="left")
    return found | {
        "summary": summarize(log),
        "report": report.to_dict(),
        "assumed": [Problem.of(warning).model_dump() for warning in report.warnings],
        "preview": rows,
    }


def _controls(wording: Wording) -> list[UploadControl]:
    return [
        UploadControl(
            name=name,
            label=label_of(name, wording.language),
            choices={value: value_label(name, value, wording.language) for value in _CHOICES.get(name, ())},
        )
        for name in Corrections.model_fields
        if name not in ("roles", "columns")
    ]
