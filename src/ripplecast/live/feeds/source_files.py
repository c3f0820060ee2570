"""Recognise a file that was ingested before by its bytes, also when it has grown or been renamed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from ripplecast.store.writer import Statement, Store

_HEAD_BYTES = 256
"""A file's `head` is the checksum of so many bytes, or 0 if it is shorter. It narrows the search."""


class Ingested(NamedTuple):
    """A row of the catalogue's table `files`."""

    head: int
    size: int
    digest: str
    timing: str
    stored: float


@dataclass(frozen=True)
class SourceFile:
    path: Path
    head: int
    size: int
    digest: str
    earlier: Ingested | None
    """The longest ingested file that this one begins with."""

    @classmethod
    def of(cls, path: Path, store: Store, selection: str) -> "SourceFile":
        with path.open("rb") as file:
            start, digest, earlier = file.read(_HEAD_BYTES), hashlib.sha256(), None
            head, size = crc32(start) if len(start) == _HEAD_BYTES else 0, path.stat().st_size
            known = store.query(
                "SELECT head, size, digest, timing, stored FROM files "
                "WHERE head IN (0, ?) AND selection = ? AND size <= ? ORDER BY size",
                *(head, selection, size),
            )
            # One pass gives the digest of each known length, and at last of the whole file.
            file.seek(0)
            for record in (*map(Ingested._make, known), None):
                while block := file.read(min((record.size if record else size) - file.tell(), 1 << 22)):
                    digest.update(block)
                earlier = record if record and record.digest == digest.hexdigest() else earlier
        return cls(path, head, size, digest.hexdigest(), earlier)

    def record(self, selection: str, timing: str, stored: float) -> Iterator[Statement]:
        if self.earlier:
            where = "head = ? AND size = ? AND digest = ? AND selection = ?"
            yield f"DELETE FROM files WHERE {where}", [*self.earlier[:3], selection]
        if self.size:
            values = [self.head, self.size, self.digest, selection, timing, stored]
            yield "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", values
