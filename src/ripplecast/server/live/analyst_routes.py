"""What an analyst does with a feed: set alerts, mark posts, and look back at each day's list."""

import time
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from jinja2 import Environment, FileSystemLoader
from pydantic import BaseModel, Field

from ripplecast._core.durations import format_duration
from ripplecast._core.progress import muted
from ripplecast.live import days, marks
from ripplecast.live.alerts import AlertRule
from ripplecast.server.live.source import Stored, StoreSource
from ripplecast.server.replies import reply

router = APIRouter(prefix="/api/live", tags=["live"])

BRIEF_ROWS, BRIEF_NOTES = 20, 6

_SMALL_STORE = 1_000_000
_FRESH_FOR = 60


class Marking(BaseModel):
    cascade: str = Field(max_length=1_000)
    mark: marks.Mark | None = Field(description="null removes the mark and its note.")
    note: str = Field("", max_length=2_000)


@router.get("/alerts")
def list_alerts(source: Stored, count: Annotated[int, Query(ge=1, le=100_000)] = 100) -> Response:
    """The rules, and the latest alerts with the state of their webhook calls."""
    alerts = source.system.alerts
    return reply({"rules": alerts.rules(), "alerts": alerts.latest(count)})


@router.put("/rules")
def add_rule(source: Stored, size: int, level: float = AlertRule.level) -> Response:
    """Alert when a post's probability of passing `size` shares reaches `level`."""
    source.system.add_rule(AlertRule(size, level))
    return reply({"rules": source.system.alerts.rules()})


@router.delete("/rules")
def remove_rule(source: Stored, size: int, level: float = AlertRule.level) -> Response:
    """Drop a rule. The alerts that it raised stay."""
    source.system.alerts.remove_rule(AlertRule(size, level))
    source.system.touch()
    return reply({"rules": source.system.alerts.rules()})


@router.get("/marks")
def list_marks(source: Stored) -> Response:
    return reply({"marks": marks.marks_of(source.system.store)})


@router.put("/marks")
def mark(source: Stored, marking: Marking) -> Response:
    """Mark a post, in place of any earlier mark."""
    title = None
    if marking.mark is not None:
        post = source.posts([marking.cascade])
        if not len(post):
            raise HTTPException(404, f'The store has no post with the id "{marking.cascade}".')
        title = post.posts.row(0, named=True).get("title")
    marks.set_mark(source.system.store, marking.cascade, marking.mark, marking.note, title)
    source.system.touch()
    return reply(marking.model_dump())


@router.get("/days")
def list_days(source: Stored) -> Response:
    """The days that have a list, the latest first. Today's is still open."""
    system = source.system
    kept = {day for (day,) in system.store.query("SELECT day FROM days")}
    today = {str(system.days.today())} if system.ranking.latest.events else set()
    return reply({"days": sorted(kept | today, reverse=True), "open": next(iter(today - kept), None)})


@router.get("/days/{day}")
def day_list(source: Stored, day: date) -> Response:
    """A day's list as it was made, each row with its `actual` shares and true `place`, final or so far."""
    return reply(_day(source, day))


@router.get("/days/{day}/brief", response_class=Response)
def brief(source: Stored, day: date, lang: Literal["en", "zh"] = "en") -> Response:
    """The head of a day's list with the analysts' marks, as one printable page of HTML."""
    listed = _day(source, day)
    marked = {mark["cascade"]: mark for mark in marks.marks_of(source.system.store)}
    rows = [row | {"marking": marked.get(row["cascade"])} for row in listed["rows"]]
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    pages.filters |= {
        "count": lambda value: "–" if value is None else f"{value:,.0f}",
        "duration": format_duration,
    }
    page = pages.get_template("brief.html").render(
        listed,
        rows=rows[:BRIEF_ROWS],
        listed=len(rows),
        noted=[
            row for row in rows if row["marking"] and (row["marking"]["note"] or row["rank"] > BRIEF_ROWS)
        ],
        most_notes=BRIEF_NOTES,
        name=source.name,
        lang=lang,
    )
    headers = {"Content-Disposition": f'attachment; filename="ripplecast-brief-{day}.html"'}
    return Response(page, media_type="text/html", headers=headers)


def _day(source: StoreSource, day: date) -> days.Json:
    system = source.system

    def compute() -> days.Json:
        kept = system.days.kept(day)
        if kept is None and not (system.ranking.latest.events and day == system.days.today()):
            raise HTTPException(404, f"No list was made for {day}.")
        with muted():
            made, outcome = kept or (system.days.make(day), None)
            outcome = outcome or days.outcome_of(system.tracker, made)
        actual = {row["cascade"]: row for row in outcome["rows"]}
        blank = {"actual": None, "place": None}
        return made | outcome | {"rows": [row | actual.get(row["cascade"], blank) for row in made["rows"]]}

    small = system.ranking.latest.events < _SMALL_STORE
    return source.cache.get((day, system.version if small else time.monotonic() // _FRESH_FOR), compute)
