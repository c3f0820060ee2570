"""Open a file from the page: take the upload, read it under the user's corrections, and switch to it."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response, UploadFile
from pydantic import BaseModel, Field

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted
from ripplecast.cascades import Cascades
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.read import read
from ripplecast.io.report import ColumnError
from ripplecast.server.cache import Cache
from ripplecast.server.overview import summarize
from ripplecast.server.replies import Refusal, reply
from ripplecast.server.workspace import Current, Files
from ripplecast.store.catalogue import CATALOGUE

router = APIRouter(prefix="/api/uploads", tags=["uploads"])

MOST_FILES = 200

_PREVIEW_ROWS = 6
_LONGEST_NAME = 60


class Corrections(BaseModel, extra="forbid"):
    """How to read the upload. The options are those of `ripplecast.read`."""

    roles: list[Literal["log", "posts", "users"]] = Field([], description="For each file; log by default.")
    columns: dict[str, str] = {}
    timezone: str | None = None
    dates: str | None = None
    numeric_times: str | None = None
    repeated_hour: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Upload:
    """The latest upload. Its folder goes when the next one comes, or when the server stops."""

    folder: TemporaryDirectory[str]
    names: list[str]
    id: str = field(default_factory=secrets.token_hex)
    readings: Cache = field(default_factory=Cache)

    def read(self, corrections: Corrections) -> Cascades | dict[str, Any]:
        """The log, or what stands in its way."""
        root = Path(mkdtemp(dir=self.folder.name))
        given: dict[str, Any] = {}
        for index, name in enumerate(self.names):
            role = corrections.roles[index] if index < len(corrections.roles) else "log"
            (root / role).mkdir(exist_ok=True)
            os.link(Path(self.folder.name, str(index)), root / role / name)
            given.setdefault(role, []).append(root / role / name)
        logs = given.pop("log", [])
        # Some layouts span several files, and are recognised from their folder.
        source = logs[0] if len(logs) == 1 else root / "log"
        options = corrections.model_dump(exclude={"roles"})
        try:
            if not logs:
                return {"problem": "Mark at least one of the files as the log."}
            with muted():
                return read(source, **given, **options)
        except RipplecastError as error:
            columns = error if isinstance(error, ColumnError) else _columns_of(source, options)
            found = {} if columns is None else {"columns": columns.matched, "available": columns.available}
            return {"problem": str(error), **found}
        finally:
            shutil.rmtree(root)

    def without_paths(self, content: Any) -> Any:
        """Text at any depth names files as the user does, not by where the server keeps them."""
        match content:
            case str():
                folder = re.escape(self.folder.name)
                return re.sub(rf"{folder}[/\\]\w+[/\\](?:(?:log|posts|users)[/\\])?", "", content)
            case list():
                return [self.without_paths(item) for item in content]
            case dict():
                return {key: self.without_paths(item) for key, item in content.items()}
        return content


def _columns_of(source: Path, options: dict[str, Any]) -> ColumnError | None:
    """A table's columns, since a wrong match may be what stopped the reading.

    The reader lists them when a needed one is lacking, so it is told to leave one out.
    """
    with suppress(RipplecastError), muted():
        try:
            read(source, **options | {"columns": {"cascade": ""}})
        except ColumnError as error:
            error.matched = match_columns(error.available, options["columns"])
            return error
    return None


def _held(request: Request, upload: str) -> Upload:
    held: Upload | None = getattr(request.app.state, "upload", None)
    if held is None or held.id != upload:
        raise Refusal("upload_gone", "This upload is no longer held. Drop the file again.", status=404)
    return held


Held = Annotated[Upload, Depends(_held)]


@router.post("")
def receive(request: Request, workspace: Current, files: list[UploadFile]) -> Response:
    """Keep these files for reading, in place of the last upload."""
    if workspace.source is not None and workspace.source.live:
        raise Refusal(
            "follows_store", "This server follows a store. Start another one to open a file.", status=409
        )
    if len(files) > MOST_FILES:
        raise Refusal(
            "too_many_files",
            "{files} files are over the limit of {most}. Zip them first.",
            files=len(files),
            most=MOST_FILES,
            status=413,
        )
    upload = Upload(TemporaryDirectory(prefix="ripplecast-upload-"), [])
    for index, file in enumerate(files):
        name = _plain_name(file.filename or "")
        # Under a catalogue's name, a file would make the folder a store, which can point at other paths.
        while name.casefold() in map(str.casefold, [CATALOGUE, *upload.names]):
            name = f"{index + 1}-{name}"
        upload.names.append(name)
        with Path(upload.folder.name, str(index)).open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
    request.app.state.upload = upload
    return reply({"upload": upload.id, "files": upload.names})


@router.post("/{upload}/reading")
def inspect(held: Held, corrections: Corrections) -> Response:
    """What the upload reads as, or the `problem` that stops it. 202 until it is ready."""
    key = corrections.model_dump_json()
    return held.readings.job(
        key, lambda: held.read(corrections), lambda log: held.without_paths(_describe(log))
    )


@router.post("/{upload}/open")
def switch(request: Request, workspace: Current, held: Held, corrections: Corrections) -> Response:
    """Make the upload the log of every page."""
    log = held.readings.get(corrections.model_dump_json(), lambda: held.read(corrections))
    if not isinstance(log, Cascades):
        raise RipplecastError(held.without_paths(log["problem"]))
    request.app.state.workspace = replace(workspace, source=Files(", ".join(held.names), log), cache=Cache())
    request.app.state.upload = None
    return reply({"posts": len(log)})


def _plain_name(name: str) -> str:
    """The client's name for a file, with nothing that could lead out of a folder or hide it."""
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w .()+-]", "_", last)[-_LONGEST_NAME:].strip(". _") or "log"


def _describe(log: Cascades | dict[str, Any]) -> dict[str, Any]:
    if not isinstance(log, Cascades):
        return log
    assert log.report is not None
    return {
        "summary": summarize(log),
        "report": log.report.to_dict(),
        "columns": log.report.columns,
        "available": [*log.report.columns.values(), *log.report.unmatched],
        "preview": log.take(range(min(len(log), _PREVIEW_ROWS))).to_polars().head(_PREVIEW_ROWS),
    }
