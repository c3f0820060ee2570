"""Recognise a file that was ingested before by its bytes, also when it has grown or been renamed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from ripplecast.store.writer import Statement, Store

_HEAD_BYTES = 256
"""The checksum of so many narrows the search. A shorter file has the head 0, and is always a candidate."""


@dataclass(frozen=True)
class SourceFile:
    path: Path
    head: int
    size: int
    digest: str
    earlier: tuple[int, int, str, str, float] | None
    """The head, size, digest, timing and time of the longest ingested file that this one begins with."""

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
            file.seek(0)
            for record in (*known, None):
                while block := file.read(min((record[1] if record else size) - file.tell(), 1 << 22)):
                    digest.update(block)
                earlier = record if record and record[2] == digest.hexdigest() else earlier
        return cls(path, head, size, digest.hexdigest(), earlier)

    def record(self, selection: str, timing: str, wall: float) -> Iterator[Statement]:
        if self.earlier:
            where = "head = ? AND size = ? AND digest = ? AND selection = ?"
            yield f"DELETE FROM files WHERE {where}", [*self.earlier[:3], selection]
        if self.size:
            values = [self.head, self.size, self.digest, selection, timing, wall]
            yield "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", values
