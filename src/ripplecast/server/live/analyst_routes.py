"""What an analyst does with a feed: set alerts, mark posts, and look back at each day's list."""

from datetime import date
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from jinja2 import Template
from pydantic import BaseModel, Field

from ripplecast._core.durations import MINUTE
from ripplecast._core.progress import muted
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.json_rows import Json
from ripplecast.live.marks import Mark
from ripplecast.server.live.schema import AlertList, DayList, DayMenu, MarkList, RuleList
from ripplecast.server.live.source import Stored, StoreSource
from ripplecast.server.replies import Refusal, reply
from ripplecast.server.wording import Worded

router = APIRouter(prefix="/api/live", tags=["live"])

BRIEF_ROWS = 20

_BRIEF = Template(Path(__file__).with_name("brief.html").read_text("utf-8"), autoescape=True)
_SMALL_STORE = 1_000_000
"""From so many rows on, a day's list is made anew once a minute, and not at every change."""


class MarkSeen(BaseModel):
    mark: Mark
    note: str


class MarkChange(BaseModel):
    cascade: str = Field(max_length=1_000)
    mark: Mark | None = Field(description="null removes the mark and its note.")
    note: str = Field("", max_length=10_000)
    replaces: MarkSeen | None = Field(
        None, description="The mark that was being edited, or null for none. If given, any other gets a 409."
    )


@router.get("/alerts", response_model=AlertList)
def list_alerts(source: Stored, count: Annotated[int, Query(ge=1, le=100_000)] = 100) -> Response:
    """The rules, and the latest alerts with the state of their webhook calls."""
    alerts = source.system.alerts
    return reply({"rules": alerts.rules(), "alerts": alerts.latest(count)})


@router.put("/rules", response_model=RuleList)
def add_rule(source: Stored, size: int, level: float = AlertRule.level) -> Response:
    """Alert when a post's probability of passing `size` reaches `level`."""
    source.system.add_rule(AlertRule(size, level))
    return reply({"rules": source.system.alerts.rules()})


@router.delete("/rules", response_model=RuleList)
def remove_rule(source: Stored, size: int, level: float = AlertRule.level) -> Response:
    """Drop a rule. The alerts that it raised stay."""
    source.system.alerts.remove_rule(AlertRule(size, level))
    source.system.touch()
    return reply({"rules": source.system.alerts.rules()})


@router.get("/marks", response_model=MarkList)
def list_marks(source: Stored, cascade: str | None = None) -> Response:
    """All marks, the latest first, or that of one post."""
    marks = source.system.marks
    return reply({"marks": marks.latest() if cascade is None else marks.of_post(cascade)})


@router.put("/marks", response_model=MarkChange)
def mark(source: Stored, change: MarkChange) -> Response:
    """Mark a post, in place of any earlier mark."""
    seen = (change.replaces.mark, change.replaces.note) if change.replaces else None
    replaces = seen if "replaces" in change.model_fields_set else ...
    source.system.marks.save(change.cascade, change.mark, change.note, replaces)
    source.system.touch()
    return reply(change)


@router.get("/days", response_model=DayMenu)
def list_days(source: Stored) -> Response:
    """The days that have a list, the latest first. Today's is still open."""
    days = source.system.days
    return reply({"open": days.today(), "days": days.names()})


@router.get("/days/{day}", response_model=DayList)
def day_list(source: Stored, day: date) -> Response:
    """A day's list as it was made, each row with its `actual` count and true `place`, final or so far."""
    return reply(_day(source, day))


@router.get("/days/{day}/brief", response_class=Response)
def brief(source: Stored, day: date, wording: Worded) -> Response:
    """The head of a day's list with all of the day's marks and notes, as printable HTML."""
    listed = _day(source, day)
    rows = {row["cascade"]: row for row in listed["rows"]}
    marks = {mark["cascade"]: mark for mark in source.system.marks.of_day(listed["span"], list(rows))}
    noted = [rows.get(cascade, {}) | mark for cascade, mark in marks.items()]
    page = _BRIEF.render(
        listed,
        rows=listed["rows"][:BRIEF_ROWS],
        listed=len(rows),
        marks=marks,
        noted=sorted(noted, key=lambda mark: mark.get("rank", len(rows) + 1)),
        name=source.name,
        lang=wording.language,
        word=wording.format_field(listed["measure"], "word"),
        horizon=wording.format_field(listed["horizon"], "duration"),
    )
    headers = {"Content-Disposition": f'attachment; filename="ripplecast-brief-{day}.html"'}
    return Response(page, media_type="text/html", headers=headers)


def _day(source: StoreSource, day: date) -> Json:
    system, latest = source.system, source.system.ranking.latest

    def compute() -> Json:
        with muted():
            if (listed := system.days.get(day)) is None:
                raise Refusal("no_list", "No list was made for {day}.", day=str(day), status=404)
        return listed | {"revision": latest.number}

    version = system.version if latest.events < _SMALL_STORE else None
    return source.cache.get((day, system.days.today(), version), compute, ttl=MINUTE)
