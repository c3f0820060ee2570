"""Find the files that the user means, and open each by what it holds, whatever its name."""

import bz2
import codecs
import glob
import gzip
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats import delimited, records, sheets
from ripplecast.io.formats.tables import Table, frame_table, memory_table, unreadable
from ripplecast.io.options import Reading

_HEAD_BYTES = 1 << 18
_MOST_EXPANSION = 500
"""Logs compress about tenfold."""
_ALWAYS_EXPANDED = 1 << 28
_LARGEST_DOCUMENT = 1 << 30
"""A JSON document is held in memory whole, at several times its size."""
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_KINDS = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
}
# JSON Lines cut out of a stream may start in mid-line.
_JSON = re.compile(r'\s*(\{|\[\s*[{\]])|.*\n\s*\{".*(\}\s*\n|$)')
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError, RuntimeError, ValueError)


@dataclass(eq=False)
class Source:
    """A file or a folder. Its properties are cached, since each layout inspects them."""

    path: Path
    name: str
    reading: Reading
    scratch: Path
    """A folder for unpacked and recoded copies, which lasts as long as the reading."""
    named: bool = True
    """False for a file that was only found in a folder, and so may be no log at all."""

    @cached_property
    def plain(self) -> Path:
        """The content as an uncompressed file that can be read more than once."""
        path = self.path
        if not path.is_file():
            with self._temporary().open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else path.open("rb"), copy)
            path = Path(copy.name)
        start = _start(path, 8)
        unpack = next((unpack for mark, unpack in _UNPACKERS.items() if start.startswith(mark)), None)
        if unpack is None:
            return path
        with self._temporary().open("wb") as copy, self._naming(), unpack(path) as packed:
            while block := packed.read(1 << 22):
                copy.write(block)
                self._check_expansion(copy.tell(), path.stat().st_size)
        return Path(copy.name)

    @cached_property
    def kind(self) -> str:
        """folder, zip, workbook, parquet, arrow, arrow stream, json or text."""
        if self.path.is_dir():
            return "folder"
        start = _start(self.plain, 8)
        kind = next((kind for mark, kind in _KINDS.items() if start.startswith(mark)), None)
        if kind == "zip" and {"[Content_Types].xml", "mimetype"} & set(self._archive().namelist()):
            return "workbook"
        if kind is None:
            return "json" if _JSON.match(self._raw_head) else "text"
        return kind

    @cached_property
    def text(self) -> Path:
        """The content as UTF-8, and as a record on each line if it is JSON."""
        if self.kind != "json" or self._holds_lines():
            return self._recoded
        if self._recoded.stat().st_size > _LARGEST_DOCUMENT:
            raise RipplecastError(
                "huge_document",
                "{name} is one JSON document of over 1 GB. Save it as JSON Lines.",
                name=self.name,
            )
        with self._temporary().open("wb") as copy, self._naming():
            copy.writelines(records.documents_as_lines(self._recoded.read_bytes()))
        return Path(copy.name)

    def _holds_lines(self) -> bool:
        """Whether one of the first lines of JSON is a whole record, and no wrapper of records."""
        if re.match(r"\s*(\[|\{\s*\n|.*\[\s*\n)", self._raw_head):
            return False
        with self._recoded.open(encoding="utf-8-sig", errors="replace") as file:
            first = next(filter(None, map(records.parse, islice(filter(str.strip, file), 3))), None)
        return first is not None and records.records_in(first) == [first]

    @cached_property
    def head(self) -> str:
        """The start of `text`; empty for other kinds of file."""
        if self.kind not in ("text", "json"):
            return ""
        return self._raw_head if self.text == self._recoded else _head(self.text)

    @cached_property
    def origin(self) -> int:
        """The place of line 0 of `text`."""
        return self.reading.report.origin(self.name, "line" if self.text == self._recoded else "row")

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first records of a JSON file."""
        if self.kind != "json":
            return []
        lines = next(self.lines(), pl.DataFrame(schema=[records.TEXT]))[records.TEXT]
        return list(filter(None, map(records.parse, lines.head(100))))

    def lines(self) -> Iterator[pl.DataFrame]:
        return records.lines(self.text, self.origin)

    @cached_property
    def tables(self) -> list[Table]:
        """One table, or one for each sheet of a workbook; none if the file is empty."""
        match self.kind:
            case "parquet" | "arrow" | "arrow stream":
                return [
                    frame_table(self._frame(), self.name, self.reading.report.origin(self.name, "row") + 1)
                ]
            case "workbook":
                return sheets.sheet_tables(self.plain, self.name, self.reading)
            case _ if not self.head.strip() or self.head.count("\0") > len(self.head) // 100:
                if self.named and self.head.strip():
                    raise RipplecastError(
                        "no_table",
                        "{name} is no table: give CSV, Parquet, JSON or a workbook.",
                        name=self.name,
                    )
                return []
            case "json":
                chosen = [*self.reading.chosen(self.name).values(), *self.reading.options.keep]
                return [records.json_table(self.text, self.name, self.origin, chosen=chosen)]
            case _:
                return [delimited.text_table(self.text, self.name, self.head, self.reading)]

    def members(self) -> list["Source"]:
        """What a folder or an archive holds, without hidden files and other programs' bookkeeping."""
        folder = self.path
        if self.kind == "zip":
            folder, archive = self._temporary(), self._archive()
            size = sum(member.file_size for member in archive.infolist())
            self._check_expansion(size, self.plain.stat().st_size)
            with self._naming():
                archive.extractall(folder)
        return [
            Source(path, f"{self.name.rstrip('/')}/{path.name}", self.reading, self.scratch, named=False)
            for path in sorted(folder.glob("*"))
            if not path.name.startswith((".", "_", "~$", "Thumbs.db"))
            and (path.is_file() or (path.is_dir() and not path.is_symlink()))
            and (self.kind == "folder" or path.suffix.lower() != ".zip")
        ]

    @cached_property
    def _raw_head(self) -> str:
        return _head(self._recoded)

    @cached_property
    def _recoded(self) -> Path:
        start = _start(self.plain, _HEAD_BYTES)
        encoding = self.reading.options.encoding or _encoding(start)
        if codecs.lookup(encoding).name == "utf-8" and b"\r" not in start.partition(b"\n")[0].rstrip():
            return self.plain
        target = self._temporary()
        try:
            with (
                self.plain.open(encoding=encoding) as text,
                target.open("w", encoding="utf-8", newline="") as copy,
            ):
                shutil.copyfileobj(text, copy)
        except UnicodeError as error:
            raise RipplecastError(
                "wrong_encoding",
                "{name} is not {encoding} text throughout. Name its encoding with {@encoding}.",
                name=self.name,
                encoding=encoding,
            ) from error
        return target

    def _frame(self) -> pl.DataFrame | pl.LazyFrame:
        if self.kind == "parquet":
            return pl.scan_parquet(self.plain, glob=False, hive_partitioning=False)
        import pyarrow as pa

        # Polars trusts an Arrow buffer's own account of itself, so a damaged one is checked first.
        with self._naming(pa.ArrowException):
            table = (pa.ipc.open_file if self.kind == "arrow" else pa.ipc.open_stream)(
                self.plain.read_bytes()
            ).read_all()
            table.validate(full=True)
            # Arrow allows any bytes behind a null in a string view, and Polars would follow them.
            plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
            fields = [field.with_type(plain.get(field.type, field.type)) for field in table.schema]
            return pl.DataFrame(table.cast(pa.schema(fields)))

    def _archive(self) -> zipfile.ZipFile:
        with self._naming():
            return zipfile.ZipFile(self.plain)

    @contextmanager
    def _naming(self, *also: type[Exception]) -> Iterator[None]:
        try:
            yield
        except RipplecastError:
            raise
        except _DAMAGE + also as error:
            raise unreadable(self.name, error) from error

    def _check_expansion(self, unpacked: int, packed: int) -> None:
        if unpacked > max(_ALWAYS_EXPANDED, _MOST_EXPANSION * packed):
            raise RipplecastError(
                "unpacks_too_far",
                "{name} unpacks to over {most} times its size, which no log does. "
                "If it is one, unpack it first.",
                name=self.name,
                most=_MOST_EXPANSION,
            )

    def _temporary(self) -> Path:
        return self.scratch / uuid4().hex


class InMemory(Source):
    """A Polars, pandas or Arrow table, which is recognised and read as a file of its rows would be."""

    def __init__(self, table: Any, reading: Reading, scratch: Path = Path()) -> None:
        self.kind, self.tables = "table", [memory_table(table, reading.report)]
        super().__init__(scratch / uuid4().hex, self.tables[0].name, reading, scratch)

    @cached_property
    def plain(self) -> Path:
        raise RipplecastError(
            "needs_files", "This layout is read from its files, and not from a table. Give their paths."
        )


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _head(path: Path) -> str:
    return _start(path, _HEAD_BYTES).decode("utf-8-sig", errors="replace")


def _encoding(start: bytes) -> str:
    # Left to itself, the detector takes one small UTF-8 file in twenty for another encoding.
    text = start.decode(errors="replace")
    foreign = len(text) - len(text.encode("ascii", errors="ignore"))
    if 20 * text.count("\N{REPLACEMENT CHARACTER}") <= foreign and 100 * text.count("\0") <= len(text):
        return "utf-8"
    from charset_normalizer import from_bytes

    # The sample ends on a whole line, and so on a whole character.
    if len(start) == _HEAD_BYTES and b"\0" not in start:
        start = start.rpartition(b"\n")[0]
    best = from_bytes(start, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    return best.encoding if best else "utf-8"


def find(pattern: str | Path, reading: Reading, scratch: Path) -> list[Source]:
    """The file or folder of this name, or else those that match it as a glob. `-` is standard input."""
    path = Path(pattern).expanduser()
    if str(pattern) == "-":
        return [Source(path, "standard input", reading, scratch)]
    if str(pattern) and path.exists():
        return [Source(path, str(pattern), reading, scratch)]
    matches = sorted(glob.glob(str(path), recursive=True)) if str(pattern) else []  # noqa: PTH207
    if not matches:
        raise RipplecastError("no_such_path", "{path}: no such file or folder.", path=str(pattern))
    return [Source(Path(match), match, reading, scratch) for match in matches]
