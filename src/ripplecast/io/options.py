"""What the user says about a log, and the state of one reading of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any
from zoneinfo import available_timezones

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.validation import check_choice
from ripplecast.cascades import MEASURES
from ripplecast.io.parsing.columns import EVENT_COLUMNS, POST_COLUMNS, POST_PREFIX
from ripplecast.io.parsing.values import BadValue
from ripplecast.io.report import EXAMPLES, THE_TABLE, ReadReport, key_of

BEIJING = "Asia/Shanghai"

CHOICES = {
    "dates": ("day-first", "month-first", "year-first"),
    "numeric_times": ("epoch", "relative", "excel"),
    "counts": ("total", "new"),
    "repeated_hour": ("earliest", "latest"),
    "first_row": ("post", "share"),
    "overlap": ("repeated", "new"),
}
CHOOSABLE = (*EVENT_COLUMNS, "date", "message", "parent_message", *POST_COLUMNS, *MEASURES)


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read` that say how to understand a file, which are described there."""

    format: str | None = None
    columns: Mapping[str, str] | None = None
    timezone: str | None = None
    dates: str | None = None
    numeric_times: str | None = None
    repeated_hour: str | None = None
    measure: str | None = None
    counts: str | None = None
    read_at: str | date | float | None = None
    first_row: str | None = None
    overlap: str | None = None
    messages: bool = False
    encoding: str | None = None
    sheet: str | None = None
    keep: Sequence[str] = ()
    strict: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in (name.rpartition(":")[2] for name in self.columns or ()):
            if name not in CHOOSABLE and not name.startswith(POST_PREFIX):
                raise RipplecastError(
                    "not_our_column",
                    '{@columns} names "{name}", which is none of ours: {known}. '
                    "Ours comes first, as in {@columns:time=sent_at}.",
                    name=name,
                    known=CHOOSABLE,
                )
        if self.timezone is not None:
            object.__setattr__(self, "timezone", _zone(self.timezone))
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise RipplecastError(
                    "not_an_encoding",
                    '"{name}" is not an encoding. Try utf-8 or gb18030.',
                    name=self.encoding,
                ) from None


@lru_cache
def _zone(name: str) -> str:
    zones = {zone.casefold(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    for hours in range(-12, 15):
        # The tz database counts these zones' hours westwards.
        spellings = (f"{hours:+}", f"{hours:+03}", f"{hours:+03}00", f"{hours:+03}:00")
        zones |= {lead + end: f"Etc/GMT{-hours:+}" for lead in ("", "utc") for end in spellings}
    if name.strip().casefold() not in zones:
        raise RipplecastError(
            "not_a_time_zone",
            '"{name}" is not a time zone. Write it like Asia/Shanghai, UTC or +08:00.',
            name=name,
        )
    return zones[name.strip().casefold()]


@dataclass
class Reading:
    """What the readers of one log share."""

    options: ReadOptions = field(default_factory=ReadOptions)
    report: ReadReport = field(default_factory=ReadReport)
    timezone: str = "UTC"
    """The zone of times without an offset, in the layout being read."""
    default_timezone: str = "UTC"
    """The zone for the layouts that have none of their own."""
    shown_timezone: str | None = None
    """The zone that a typed time column came in."""
    users: list[pl.DataFrame] = field(default_factory=list)
    posts: list[pl.DataFrame] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    """The ids of deleted posts and accounts."""
    matches: dict[tuple[Any, ...], dict[str, str]] = field(default_factory=dict)
    """The match of each header so far."""
    settled: dict[str, Any] = field(default_factory=dict)
    """What has been learned of how the times are written."""
    all_times: Callable[[], Iterable[pl.Series]] | None = None
    """A pass over every file's times, for the questions that one batch cannot settle."""

    @classmethod
    def of(cls, report: ReadReport | None = None, **options: Any) -> "Reading":
        chosen = ReadOptions(**options)
        return cls(chosen, report or ReadReport(), chosen.timezone or "UTC")

    def zone(self) -> str:
        """The zone in which the log's times are shown."""
        offset, *others = self.settled.get("offsets") or [0]
        fixed = self.timezone == "UTC" and offset and not others and offset in range(-43_200, 50_401, 3_600)
        return (
            self.options.timezone
            or self.shown_timezone
            or (_zone(f"{offset // 3_600:+}") if fixed else self.timezone)
        )

    def use_zone(self, own: str) -> None:
        """Go on to a layout with this zone for times without an offset. UTC stands for none of its own."""
        self.timezone = self.options.timezone or (self.default_timezone if own == "UTC" else own)

    def chosen(self, table: str) -> dict[str, str]:
        """The user's choice of columns for this table: those for all, then those written `FILE:ours`."""
        choices = sorted(
            (*key.rpartition(":"), theirs) for key, theirs in (self.options.columns or {}).items()
        )
        pattern = r"(^|[/\\]){}( sheet .*)?$"
        return {
            ours: theirs
            for file, _, ours, theirs in choices
            if not file or re.search(pattern.format(re.escape(file)), table)
        }

    def set_aside(self, reason: Message | str, lines: pl.Series, detail: Message | str | None = None) -> None:
        """Count rows that cannot be used. `detail` describes the first of them."""
        if len(lines) == 0:
            return
        problem = Message(
            "at_place", "{place}: {problem}", place=self.report.place(lines[0]), problem=detail or reason
        )
        if self.options.strict:
            raise RipplecastError("unusable_row", "{problem}.", problem=problem)
        self.report.count(self.report.set_aside, reason, len(lines), lines.head(EXAMPLES))
        finding = self.report.set_aside[key_of(reason)]
        finding.first = finding.first or problem

    @contextmanager
    def placing(self, lines: pl.Series, column: str) -> Iterator[None]:
        """Add the file, the line and the column to a complaint about a value."""
        try:
            yield
        except BadValue as error:
            raise RipplecastError(
                "bad_value",
                '{place}: "{column}" {problem}.',
                place=self.report.place(lines[error.row]) if len(lines) else THE_TABLE,
                column=column,
                problem=error.message,
            ) from None

    def repaired(self, reason: Message | str, lines: pl.Series) -> None:
        self.report.count(self.report.repairs, reason, len(lines), lines.head(EXAMPLES))

    def unreadable(self, column: str, lines: pl.Series) -> None:
        self.repaired(
            Message("unreadable_value", 'an unreadable "{column}", taken as unknown', column=column), lines
        )

    def skip(self, reason: Message | str, lines: pl.Series) -> None:
        self.report.count(self.report.skipped, reason, len(lines), lines.head(EXAMPLES))

    def broken(self, lines: pl.Series) -> None:
        """Count lines that could not be split into fields."""
        self.report.rows += len(lines)
        self.set_aside(
            Message("broken_line", "a broken line"),
            lines,
            Message(
                "line_is_broken",
                "the line is broken (cut short, stray quotes or separators, no known field, or a nested id)",
            ),
        )
