"""Say what a log holds, how it was read, and what was repaired or set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import format_duration
from ripplecast._core.messages import Message
from ripplecast._core.progress import muted
from ripplecast.cascades import POST, READING, UNKNOWN, Cascades
from ripplecast.io.posts import completeness_note
from ripplecast.io.read import read
from ripplecast.io.report import Finding, ReadReport
from ripplecast.structure.trees.forest import build_forest, false_stars_note, link_repairs

_LINK_RULES = {
    "unknown parent": "an unknown parent, hung from the poster",
    "loop": "a loop (a user as their own parent), hung from the poster",
    "cycle": "a cycle, cut and hung from the poster",
    "child before parent": "a child before its parent, link kept",
}
_FILES_SHOWN = 3
_NOT_FACTS = ("cascade", "post_added", "unknown")


@dataclass(frozen=True, repr=False)
class Inspection:
    posts: int
    measure: str
    """What is counted and forecast."""
    counts: dict[str, int]
    """Each measure's sum over the posts, at the end of the log."""
    readings: int
    interval: float | None
    """The median seconds between two readings of a post, or those to which events are timed, if coarse."""
    caps: dict[str, int]
    users: int | None
    largest: int
    """The largest count of the measure that any post has."""
    first: datetime | None
    last: datetime | None
    """The span of the events, unless times count from each post."""
    timezone: str
    simulated: bool
    known: dict[str, float]
    """For each optional column that the log has, the part of the events with a value."""
    post_columns: list[str]
    completeness: Message | None
    """A sentence, where the source reports clearly more shares than the log holds."""
    links: dict[str, int]
    """How many links to a parent were not sound, by fault."""
    false_stars: Message | None
    """A sentence, where most links are unknown."""
    report: ReadReport

    @property
    def shares(self) -> int:
        return self.counts.get("shares", 0)

    @property
    def views(self) -> int:
        return self.counts.get("views", 0)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values for JSON."""
        times = {
            name: time and time.isoformat() for name, time in (("first", self.first), ("last", self.last))
        }
        notes = {
            name: getattr(self, name) and str(getattr(self, name)) for name in ("completeness", "false_stars")
        }
        return (
            vars(self)
            | times
            | notes
            | {"shares": self.shares, "views": self.views, "report": self.report.to_dict()}
        )

    def __repr__(self) -> str:
        report = self.report
        more = len(report.files) - _FILES_SHOWN
        files = ", ".join(report.files[:_FILES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        span = "counted from each post"
        if self.first and self.last:
            span = f"{self.first:%Y-%m-%d %H:%M:%S} to {self.last:%Y-%m-%d %H:%M:%S} ({self.timezone})"
        usually = f", usually {format_duration(self.interval)} apart" if self.interval else ""
        facts = {
            "Files": files,
            "Layout": report.layout + " (simulated data)" * self.simulated,
            "Rows read": f"{report.rows:,}" if report.rows else "",
            "Posts": f"{self.posts:,}",
            "Readings": f"{self.readings:,}{usually}" if self.readings else "",
            "Measure": self.measure,
            **{name[0].upper() + name[1:]: self._count(name) for name in self.counts or ["shares"]},
            "Users": "" if self.users is None else f"{self.users:,}",
            "Times": span,
            "Events have": ", ".join(f"{name} ({_percent(part)})" for name, part in self.known.items()),
            "Posts have": ", ".join(self.post_columns),
            "Tree shapes": "yes" if "parent" in self.known else "no, as the log names no parents",
        }
        columns = {ours: f'from "{theirs}"' for ours, theirs in report.columns.items()}
        links = {fault: Finding(_LINK_RULES[fault], count) for fault, count in self.links.items() if count}
        blocks = [
            "\n".join(_aligned(facts)),
            _block("Columns", _aligned(columns | {"not used": ", ".join(report.unmatched)})),
            _block("Repaired", _findings(report.repairs | links) or ["nothing"]),
            _block("Set aside", _findings(report.set_aside) or ["nothing"]),
            _block("Skipped", [*_findings(report.skipped), *report.passed_over]),
            *report.warnings,
            self.completeness,
            self.false_stars,
        ]
        return "\n\n".join(str(block) for block in blocks if block)

    def _count(self, name: str) -> str:
        remarks = [f"at most {self.largest:,} of one post"] * (name == self.measure)
        remarks += [f"the counter stops at {self.caps[name]:,}"] if name in self.caps else []
        return f"{self.counts.get(name, 0):,}" + f" ({'; '.join(remarks)})" * bool(remarks)


def inspect(
    source: Any,
    *,
    users: Any = None,
    posts: Any = None,
    where: Mapping[str, Any] | None = None,
    measure: str | None = None,
    counts: str | None = None,
    read_at: str | date | float | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    numeric_times: str | None = None,
    repeated_hour: str | None = None,
    first_row: str | None = None,
    overlap: str | None = None,
    messages: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    report: ReadReport | None = None,
) -> Inspection:
    """Read a log, and say what it holds and how it was read.

    Args:
        source: Anything that `read` takes.
        users, posts, and the other options: As in `read`.

    Returns:
        An account to print, or to use field by field.

    Example:
        >>> import ripplecast as rc
        >>> found = rc.inspect("examples/shares.csv")
        >>> found.posts, found.shares
        (160, 4994)
    """
    with muted():
        log = read(**locals())
    first, last = (
        log.as_times(np.array([log.start.min(), log.end])) if log.dated and len(log) else (None, None)
    )
    links, is_reading = link_repairs(log), log.action == READING
    gaps = np.diff(log.age)[is_reading[1:] & is_reading[:-1]]
    return Inspection(
        posts=len(log),
        measure=log.measure,
        counts={name: int(log.with_measure(name).counts.latest().sum()) for name in log.measures},
        readings=int(np.count_nonzero(is_reading)),
        interval=log.resolution or (float(np.median(gaps)) if len(gaps) else None),
        caps={name: int(cap) for name, cap in log.caps.items()},
        users=None if log.user is None else pl.Series(log.user[log.user != UNKNOWN]).n_unique(),
        largest=int(log.counts.latest().max(initial=0)),
        first=first,
        last=last,
        timezone=log.timezone,
        simulated=log.simulated,
        known=_known(log),
        post_columns=[name for name in log.posts.columns if name not in _NOT_FACTS],
        completeness=completeness_note(log),
        links=links,
        false_stars=false_stars_note(build_forest(log)) if any(links.values()) else None,
        report=log.report or ReadReport(),
    )


def _known(log: Cascades) -> dict[str, float]:
    if log.actions <= {POST, READING}:
        return {}
    events = len(log.age)
    known: dict[str, Any] = {}
    if log.user is not None:
        known["user"] = np.count_nonzero(log.user != UNKNOWN) / events
    if log.parent is not None:
        # A post needs no parent.
        named = log.parent != UNKNOWN
        named[log.offsets[:-1]] = False
        known["parent"] = np.count_nonzero(named) / max(events - len(log), 1)
    if log.degree is not None:
        known["degree"] = np.count_nonzero(~np.isnan(log.degree)) / events
    known |= {column.name: column.count() / events for column in ([] if log.labels is None else log.labels)}
    return {name: float(part) for name, part in known.items()}


def _percent(part: float) -> str:
    return "under 1%" if 0 < part < 0.01 else f"{int(part * 100)}%"


def _aligned(facts: dict[str, str]) -> list[str]:
    width = max(map(len, facts))
    return [f"{name:<{width}}  {text}" for name, text in facts.items() if text]


def _block(title: str, lines: list[str]) -> str:
    return "\n  ".join([title, *lines]) if lines else ""


def _findings(findings: dict[str, Finding]) -> list[str]:
    width = max((len(f"{finding.count:,}") for finding in findings.values()), default=0)
    lines = []
    for finding in findings.values():
        lines.append(f"{finding.count:>{width},}  {finding.reason}")
        if finding.examples:
            # One file's name need not be repeated before each line number.
            lead = finding.examples[0].rpartition(" ")[0] + " "
            places = [finding.examples[0], *(place.removeprefix(lead) for place in finding.examples[1:])]
            lines.append(f"{'':>{width}}    {', '.join(places)}{', ...' * (finding.count > len(places))}")
    return lines
