"""Find the files that the user means, and open each by what it holds, whatever its name."""

import codecs
import glob
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import ZipFile

import polars as pl
from chardet import detect
from xopen import xopen

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats import delimited, documents, records, sheets
from ripplecast.io.formats.tables import Table, frame_table, memory_table, naming, prefetched
from ripplecast.io.options import Reading

_HEAD_BYTES = 1 << 18
_MOST_EXPANSION = 500
"""Logs compress about tenfold."""
_ALWAYS_EXPANDED = 1 << 28
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,2}[\x80-\xff][0-9\x40-\xff]*")
_WORDS_SAMPLED = 10
_KINDS = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
}
# JSON Lines cut out of a stream may start in mid-line.
_JSON = re.compile(r'\s*(\{|\[\s*[{\]])|.*\n\s*\{".*(\}\s*\n|$)')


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
        # Opened again by its descriptor, a file has no suffix to mislead xopen.
        with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            if (content := xopen(file, "rb", threads=0)) is file:
                return path
            with self._temporary().open("wb") as copy, naming([self.name], Exception):
                while block := content.read(1 << 22):
                    copy.write(block)
                    self._check_expansion(copy.tell(), path)
        return Path(copy.name)

    @cached_property
    def kind(self) -> str:
        """folder, zip, workbook, parquet, arrow, arrow stream, json or text."""
        if self.path.is_dir():
            return "folder"
        start = _start(self.plain, 8)
        kind = next((kind for mark, kind in _KINDS.items() if start.startswith(mark)), None)
        if kind == "zip":
            with naming([self.name], Exception), ZipFile(self.plain) as archive:
                return "workbook" if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()) else kind
        return kind or ("json" if _JSON.match(self._utf8_head) else "text")

    @cached_property
    def text(self) -> Path:
        """The content as UTF-8, and as a record on each line if it is JSON."""
        if self.kind != "json":
            return self._utf8
        with naming([self.name], ValueError, RecursionError):
            lines = documents.as_lines(self._utf8, self.name, self._utf8_head)
            if lines is None:
                return self._utf8
            with self._temporary().open("wb") as copy:
                copy.writelines(lines)
        return Path(copy.name)

    @cached_property
    def head(self) -> str:
        """The start of `text`; empty for other kinds of file."""
        if self.kind not in ("text", "json"):
            return ""
        return self._utf8_head if self.text == self._utf8 else _head(self.text)

    @cached_property
    def origin(self) -> int:
        """The place of line 0 of `text`."""
        return self.reading.report.origin(self.name, "line" if self.text == self._utf8 else "row")

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first records of a JSON file."""
        if self.kind != "json":
            return []
        lines = next(records.lines(self.text, 0), pl.DataFrame(schema=[records.TEXT]))[records.TEXT]
        return list(filter(None, map(records.parse, lines.head(100))))

    def lines(self) -> Iterator[pl.DataFrame]:
        return prefetched(records.lines(self.text, self.origin))

    @cached_property
    def tables(self) -> list[Table]:
        """One table, or one for each sheet of a workbook; none if the file is empty."""
        match self.kind:
            case "parquet" | "arrow" | "arrow stream":
                first = self.reading.report.origin(self.name, "row") + 1
                return [frame_table(self._frame(), self.name, first)]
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
            with naming([self.name], Exception), ZipFile(self.plain) as archive:
                self._check_expansion(sum(member.file_size for member in archive.infolist()), self.plain)
                archive.extractall(folder := self._temporary())
        return [
            Source(path, f"{self.name.rstrip('/')}/{path.name}", self.reading, self.scratch, named=False)
            for path in sorted(folder.glob("*"))
            if not path.name.startswith((".", "_", "~$", "Thumbs.db"))
            and (path.is_file() or (path.is_dir() and not path.is_symlink()))
            and (self.kind == "folder" or path.suffix.lower() != ".zip")
        ]

    @cached_property
    def _utf8_head(self) -> str:
        return _head(self._utf8)

    @cached_property
    def _utf8(self) -> Path:
        """The text in UTF-8, with lines that Polars can split."""
        encoding = self.reading.options.encoding or _encoding(self.plain)
        first_line = _start(self.plain).partition(b"\n")[0]
        if codecs.lookup(encoding).name.startswith("utf-8") and b"\r" not in first_line.rstrip():
            return self.plain
        target = self._temporary()
        try:
            with self.plain.open(encoding=encoding) as text, target.open("w", encoding="utf-8") as copy:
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
        with naming([self.name], Exception):
            open_arrow = pa.ipc.open_file if self.kind == "arrow" else pa.ipc.open_stream
            table = open_arrow(self.plain.read_bytes()).read_all()
            table.validate(full=True)
            # Arrow allows any bytes behind a null in a string view, and Polars would follow them.
            plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
            fields = [field.with_type(plain.get(field.type, field.type)) for field in table.schema]
            return pl.DataFrame(table.cast(pa.schema(fields)))

    def _check_expansion(self, unpacked: int, packed: Path) -> None:
        if unpacked > max(_ALWAYS_EXPANDED, _MOST_EXPANSION * packed.stat().st_size):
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


def _start(path: Path, size: int = _HEAD_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _head(path: Path) -> str:
    return _start(path).decode("utf-8-sig", errors="replace")


def _encoding(path: Path) -> str:
    """By the first words that are not ASCII, each once: chardet takes repeated Chinese for Windows-1252."""
    sample = _start(path, 1 << 10)
    if sample.count(b"\0") < 4:  # UTF-16 cannot be cut into words.
        with path.open("rb") as file:
            pieces = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
            words = (
                word[0] for each in pieces if not each.isascii() for word in _FOREIGN_WORD.finditer(each)
            )
            sample = b" ".join(dict.fromkeys(islice(words, _WORDS_SAMPLED)))
    return detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"] or "utf-8"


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
