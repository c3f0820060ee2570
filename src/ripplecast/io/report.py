"""The account of how a log was read: columns matched, rows set aside and repairs made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Wording

EXAMPLES = 5
REPEATED_ROW = Message("repeated_row", "a repeated row, counted once")
TAKEN_ID = Message("taken_id", "a different post under an id that is taken")
THE_TABLE = Message("the_table", "The table")
LINE = "\0line"
"""The column that says where a row came from. No file can have a column of this name."""

LINES_PER_FILE = 1 << 40


class ColumnError(RipplecastError):
    """A needed column was not found. Carries what a front needs to let the user choose it."""

    def __init__(
        self,
        message: Message,
        missing: Sequence[str] = (),
        available: Sequence[str] = (),
        matched: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.missing, self.available, self.matched = list(missing), list(available), dict(matched or {})


@dataclass
class Finding:
    """The rows that have one thing in common."""

    reason: Message | str
    count: int = 0
    places: list[Message] = field(default_factory=list)
    """Where the first few are."""
    first: Message | str | None = None
    """What is wrong with the first."""

    @property
    def examples(self) -> list[str]:
        """The places as text, such as `shares.csv line 12`."""
        return [str(place) for place in self.places]

    def to_dict(self) -> dict[str, Any]:
        return {"count": self.count, "examples": self.examples, "first": self.first and str(self.first)}


@dataclass
class TableMatch:
    """One file's or sheet's columns: all that it has, and its name for each of ours."""

    name: str
    role: str
    """log, posts or users."""
    available: list[str]
    columns: dict[str, str]


def key_of(reason: Message | str) -> str:
    """A reason's English text, under which a report lists it."""
    return reason if isinstance(reason, str) else Wording().text(reason)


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
    tables: list[TableMatch] = field(default_factory=list)
    set_aside: dict[str, Finding] = field(default_factory=dict)
    """Rows that could not be used, by reason."""
    repairs: dict[str, Finding] = field(default_factory=dict)
    skipped: dict[str, Finding] = field(default_factory=dict)
    """Sound records that are no posts, shares or views, such as likes."""
    warnings: list[Message] = field(default_factory=list)
    _origins: list[tuple[str, str]] = field(default_factory=list, repr=False)

    def origin(self, name: str, unit: str = "line") -> int:
        """The number to add to a file's line numbers, so that `place` can name the file."""
        self._origins.append((name and f"{name} ", unit))
        return (len(self._origins) - 1) * LINES_PER_FILE

    def place(self, line: int) -> Message:
        file, number = divmod(line, LINES_PER_FILE)
        name, unit = self._origins[file] if self._origins else ("", "row")
        return Message("place_in_file", "{file}{unit:word} {number:d}", file=name, unit=unit, number=number)

    def count(
        self, findings: dict[str, Finding], reason: Message | str, count: int, lines: Iterable[int] = ()
    ) -> None:
        """Add to one of `set_aside`, `repairs` and `skipped`."""
        if count:
            finding = findings.setdefault(key_of(reason), Finding(reason))
            finding.count += int(count)
            finding.places += map(self.place, islice(lines, EXAMPLES - len(finding.places)))

    def warn(self, message: Message) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def add(self, part: "ReadReport") -> None:
        """Take in the account of further rows of the same tables."""
        self.rows += part.rows
        for name in ("set_aside", "repairs", "skipped"):
            for key, finding in getattr(part, name).items():
                getattr(self, name).setdefault(key, replace(finding, count=0)).count += finding.count
        for message in part.warnings:
            self.warn(message)

    @property
    def unusable(self) -> int:
        return sum(finding.count for finding in self.set_aside.values())

    def notes(self) -> list[Message]:
        """A sentence for each kind of row set aside and each kind of repair, then the warnings."""
        notes = []
        for verb, findings in (("Set aside", self.set_aside), ("Repaired", self.repairs)):
            for finding in findings.values():
                first = finding.places and (finding.first or finding.places[0])
                notes.append(
                    Message(
                        "finding",
                        "{verb:word} ({count}): {reason}.{first}",
                        verb=verb,
                        count=finding.count,
                        reason=finding.reason,
                        first=Message("first_at", " First at {place}.", place=first) if first else "",
                    )
                )
        return notes + self.warnings

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, worded for the front that is listening."""
        plain = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        for name in ("set_aside", "repairs", "skipped"):
            plain[name] = {str(finding.reason): finding.to_dict() for finding in plain[name].values()}
        return plain | {
            "warnings": [str(warning) for warning in self.warnings],
            "tables": list(map(vars, self.tables)),
        }
