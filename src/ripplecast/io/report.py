"""The account of how a log was read: columns matched, rows set aside and repairs made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from ripplecast._core.errors import RipplecastError

EXAMPLES = 5
REPEATED_ROW = "a repeated row, counted once"
TAKEN_ID = "a different post under an id that is taken"
LINE = "\0line"
"""The column that says where a row came from. No file can have a column of this name."""

_LINES_PER_FILE = 1 << 40


class ColumnError(RipplecastError):
    """A needed column was not found. Carries what a front needs to let the user choose it."""

    def __init__(
        self,
        message: str,
        missing: Sequence[str] = (),
        available: Sequence[str] = (),
        matched: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.missing, self.available, self.matched = list(missing), list(available), dict(matched or {})


@dataclass
class Finding:
    count: int = 0
    examples: list[str] = field(default_factory=list)
    """Where the first few are, such as `shares.csv line 12`."""
    first: str | None = None
    """What is wrong with the first."""


@dataclass
class ReadReport:
    layout: str = "events"
    files: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """Tables in a folder that are no part of a log."""
    rows: int = 0
    """The rows that were meant as events, those set aside included."""
    columns: dict[str, str] = field(default_factory=dict)
    """The file's name for each of our columns."""
    unmatched: list[str] = field(default_factory=list)
    set_aside: dict[str, Finding] = field(default_factory=dict)
    """Rows that could not be used, by reason."""
    repairs: dict[str, Finding] = field(default_factory=dict)
    skipped: dict[str, Finding] = field(default_factory=dict)
    """Sound records that are no posts, shares or views, such as likes."""
    warnings: list[str] = field(default_factory=list)
    _origins: list[str] = field(default_factory=list, repr=False)

    def origin(self, name: str, unit: str = "line") -> int:
        """The number to add to a file's line numbers, so that `place` can name the file."""
        self._origins.append(f"{name} {unit}".strip())
        return (len(self._origins) - 1) * _LINES_PER_FILE

    def place(self, line: int) -> str:
        file, number = divmod(line, _LINES_PER_FILE)
        return f"{self._origins[file] if self._origins else 'row'} {number}"

    def count(self, findings: dict[str, Finding], reason: str, count: int, lines: Iterable[int] = ()) -> None:
        """Add to one of `set_aside`, `repairs` and `skipped`."""
        if count:
            finding = findings.setdefault(reason, Finding())
            finding.count += int(count)
            finding.examples += map(self.place, islice(lines, EXAMPLES - len(finding.examples)))

    @property
    def unusable(self) -> int:
        return sum(finding.count for finding in self.set_aside.values())

    def notes(self) -> list[str]:
        """A sentence for each kind of row set aside and each kind of repair."""
        return [
            f"{verb} ({finding.count:,}): {reason}"
            + (f". First at {finding.first or finding.examples[0]}." if finding.examples else ".")
            for verb, findings in (("Set aside", self.set_aside), ("Repaired", self.repairs))
            for reason, finding in findings.items()
        ] + self.warnings

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if not name.startswith("_")}
