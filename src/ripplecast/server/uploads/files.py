"""The uploaded files, and how to read them."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import IO, Any, Literal

from pydantic import BaseModel, Field

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted
from ripplecast.cascades import Cascades
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.read import open_tables, read
from ripplecast.io.report import ReadReport, TableMatch
from ripplecast.server.cache import Cache
from ripplecast.store.catalogue import CATALOGUE

Role = Literal["log", "posts", "users", "unused"]

_LONGEST_NAME = 120
_KEYS = {"posts": "cascade", "users": "user"}


class Corrections(BaseModel, extra="forbid"):
    """How to read the upload. The options are those of `ripplecast.read`."""

    roles: list[Role] = Field([], description="For each file; log by default.")
    columns: dict[str, str] = Field({}, description='Keys such as "titles.csv:title" hold for one file.')
    format: Literal["events", "totals"] | None = None
    measure: str | None = None
    counts: str | None = None
    read_at: str | None = None
    first_row: str | None = None
    overlap: str | None = None
    timezone: str | None = None
    dates: str | None = None
    numeric_times: str | None = None
    repeated_hour: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Attempt:
    """The log or what stands in its way, and what was found either way."""

    outcome: Cascades | Message
    report: ReadReport

    @property
    def nbytes(self) -> int:
        """About the size of the log, so that a cache holds few of a large one."""
        return 32 * len(self.outcome.age) if isinstance(self.outcome, Cascades) else 0


@dataclass
class Upload:
    """The latest upload. Its folder goes when the next one comes, or when the server stops."""

    folder: TemporaryDirectory[str] = field(
        default_factory=lambda: TemporaryDirectory(prefix="ripplecast-upload-")
    )
    names: list[str] = field(default_factory=list)
    size: int = 0
    id: str = field(default_factory=secrets.token_hex)
    attempts: Cache = field(default_factory=Cache)

    def add(self, name: str, content: IO[bytes]) -> None:
        name = _plain_name(name)
        # Under a catalogue's name, a file would make the folder a store, which can point at other paths.
        while name.casefold() in map(str.casefold, [CATALOGUE, *self.names]):
            name = f"{len(self.names) + 1}-{name}"
        with Path(self.folder.name, str(len(self.names))).open("wb") as copy:
            shutil.copyfileobj(content, copy)
            self.size += copy.tell()
        self.names.append(name)
        self.attempts = Cache()

    def roles(self, corrections: Corrections) -> dict[str, Role]:
        """Of the files that are to be read."""
        given = dict(zip(self.names, corrections.roles, strict=False))
        return {name: given.get(name, "log") for name in self.names if given.get(name) != "unused"}

    def read(self, corrections: Corrections) -> Attempt:
        root, report = Path(mkdtemp(dir=self.folder.name)), ReadReport()
        given: dict[str, Any] = {}
        for name, role in self.roles(corrections).items():
            (root / role).mkdir(exist_ok=True)
            os.link(Path(self.folder.name, str(self.names.index(name))), root / role / name)
            given.setdefault(role, []).append(root / role / name)
        paths, logs = dict(given), given.pop("log", [])
        options = corrections.model_dump(exclude={"roles"}, exclude_none=True)
        unused = tuple(name for name in self.names if name not in self.roles(corrections))
        options["columns"] = {
            key: name
            for key, name in corrections.columns.items()
            if not (":" in key and key.startswith(unused))
        }
        try:
            if not logs:
                return Attempt(
                    Message("no_log_among_files", "Mark at least one of the files as the log."), report
                )
            # Some layouts span several files, and are recognised from their folder.
            with muted():
                log = read(logs[0] if len(logs) == 1 else root / "log", **given, **options, report=report)
            return Attempt(log, report)
        except RipplecastError as error:
            for kind, files in paths.items():
                for path in files:
                    _match_by_names(path, kind, options, report)
            return Attempt(error.message, report)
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
                return {self.without_paths(key): self.without_paths(item) for key, item in content.items()}
        return content


def _match_by_names(path: Path, role: str, options: dict[str, Any], report: ReadReport) -> None:
    """Offer the columns of a file that a failed reading did not get to match."""
    with suppress(RipplecastError), muted(), TemporaryDirectory(dir=path.parents[1]) as scratch:
        reading = Reading.of(**{name: options.get(name) for name in ("columns", "encoding", "sheet")})
        known = {table.name for table in report.tables}
        for table in open_tables(path, reading, Path(scratch)):
            if table.name not in known:
                matched = match_columns(table.columns, reading.chosen(table.name), key=_KEYS.get(role))
                report.tables.append(TableMatch(table.name, role, list(table.columns), matched))


def _plain_name(name: str) -> str:
    """The client's name for a file, with nothing that could lead out of a folder or hide it."""
    last = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", name)[-1])
    return last.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". _") or "log"
