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
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats import delimited, records, sheets
from ripplecast.io.formats.tables import Table, frame_table, memory_table
from ripplecast.io.options import Reading

_HEAD_BYTES = 1 << 18
_MOST_EXPANSION = 500
"""Logs compress about tenfold."""
_ALWAYS_EXPANDED = 1 << 28
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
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
_JSON = re.compile(r'\s*(\{|\[\s*[{\]])|.*\n\s*\{".*\}\s*(\n|$)')
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError, RuntimeError)


@dataclass(eq=False)
class Source:
    """A file or a folder. What is learned of it is kept, as each layout has a look."""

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
        for mark, unpack in _UNPACKERS.items():
            if start.startswith(mark):
                return self._unpack(lambda: unpack(path), self._temporary(), path.stat().st_size)  # noqa: B023
        return path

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
        if self.kind != "json" or records.holds_lines(self._raw_head):
            return self._recoded
        target = self._temporary()
        records.document_to_lines(self._recoded, target, self.name, self._raw_head)
        return target

    @cached_property
    def head(self) -> str:
        """The start of `text`; empty for other kinds of file."""
        if self.kind not in ("text", "json"):
            return ""
        return self._raw_head if self.text == self._recoded else _head(self.text)

    @cached_property
    def origin(self) -> int:
        """The place of line 0 of `text`."""
        return self.reading.report.origin(self.name, "line" if self.text == self._recoded else "record")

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
                    raise RipplecastError(f"{self.name} is no table: give CSV, Parquet, JSON or a workbook.")
                return []
            case "json":
                return [records.json_table(self.text, self.name, self.origin)]
            case _:
                return [delimited.text_table(self.text, self.name, self.head, self.reading)]

    def members(self) -> list["Source"]:
        """What a folder or an archive holds, without hidden files and other programs' bookkeeping."""
        folder = self.path
        if self.kind == "zip":
            folder, archive = self._temporary(), self._archive()
            size = sum(member.file_size for member in archive.infolist())
            self._check_expansion(size, self.plain.stat().st_size)
            try:
                archive.extractall(folder)
            except _DAMAGE as error:
                raise RipplecastError(f"{self.name} cannot be unpacked: {error}.") from error
        return [
            Source(path, f"{self.name.rstrip('/')}/{path.name}", self.reading, self.scratch, named=False)
            for path in sorted(folder.glob("*"))
            if not path.name.startswith((".", "_", "~$"))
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
                f"{self.name} is not {encoding} text throughout. Name its encoding with --encoding."
            ) from error
        return target

    def _frame(self) -> pl.DataFrame | pl.LazyFrame:
        if self.kind == "parquet":
            return pl.scan_parquet(self.plain, glob=False, hive_partitioning=False)
        import pyarrow as pa

        # Polars trusts an Arrow buffer's own account of itself, so a damaged one is checked first.
        try:
            table = (pa.ipc.open_file if self.kind == "arrow" else pa.ipc.open_stream)(
                self.plain.read_bytes()
            ).read_all()
            table.validate(full=True)
            # Arrow allows any bytes behind a null in a string view, and Polars would follow them.
            plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
            fields = [field.with_type(plain.get(field.type, field.type)) for field in table.schema]
            return pl.DataFrame(table.cast(pa.schema(fields)))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise RipplecastError(f"{self.name} is damaged or cut short: {error}") from error

    def _archive(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self.plain)
        except (*_DAMAGE, ValueError) as error:
            raise RipplecastError(f"{self.name} is damaged or cut short: {error}.") from error

    def _unpack(self, opened: Callable[[], IO[bytes]], target: Path, size: int) -> Path:
        with target.open("wb") as copy:
            try:
                with opened() as packed:
                    while block := packed.read(1 << 22):
                        copy.write(block)
                        self._check_expansion(copy.tell(), size)
            except _DAMAGE as error:
                raise RipplecastError(f"{self.name} cannot be unpacked: {error}.") from error
        return target

    def _check_expansion(self, unpacked: int, packed: int) -> None:
        if unpacked > max(_ALWAYS_EXPANDED, _MOST_EXPANSION * packed):
            raise RipplecastError(
                f"{self.name} unpacks to over {_MOST_EXPANSION} times its size, which no log does. "
                "If it is one, unpack it first."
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
        raise RipplecastError("This layout is read from its files, and not from a table. Give their paths.")


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _head(path: Path) -> str:
    return _start(path, _HEAD_BYTES).decode("utf-8-sig", errors="replace")


def _encoding(start: bytes) -> str:
    text = start.decode(errors="replace")
    foreign = len(text) - len(text.encode("ascii", errors="ignore"))
    # UTF-8 with a damaged byte or two is still UTF-8, and loses only those lines.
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
        raise RipplecastError(f"{pattern}: no such file or folder.")
    return [Source(Path(match), match, reading, scratch) for match in matches]
