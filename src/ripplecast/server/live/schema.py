"""The replies of the live API."""

from typing import Literal

from pydantic import BaseModel, Field

from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.marks import Mark
from ripplecast.server.rows import ForecastRow, NamedPost


class LiveRow(ForecastRow):
    rank: int


class Alert(ForecastRow):
    id: str
    size: int
    level: float
    measure: str
    horizon: float | None = None
    time: str = Field(description="When it was raised, on the feed's clock.")
    raised: str = Field(description="When it was raised, on the machine's clock.")
    delivery: Literal["pending", "delivered", "failed"] | None
    attempts: int
    error: str | None = Field(description="Why the last call of the webhook failed.")


class Marking(NamedPost):
    mark: Mark
    note: str
    marked: str


class RuleList(BaseModel):
    rules: list[AlertRule]


class AlertList(RuleList):
    alerts: list[Alert]


class MarkList(BaseModel):
    marks: list[Marking]


class Feed(AlertList, MarkList):
    version: int = Field(description="Rises with any change to this reply.")
    revision: int = Field(description="Rises when the ranking is made anew.")
    now: str | None
    timezone: str
    events: int = Field(description="The ranking reflects so many of the store's rows.")
    posts: int
    growing: int
    silence: int
    quiet: bool
    problems: list[str]
    warnings: list[str]
    model: str
    measure: str
    has_events: bool
    simulated: bool
    horizon: float
    level: float
    rows: list[LiveRow]
    following: str | None = Field(description="The feed that the server reads.")
    webhook: bool


class DayMenu(BaseModel):
    days: list[str]
    open: str | None


class PostOutcome(NamedPost):
    actual: int | None
    finished: bool = Field(True, description="False while its count at the horizon is not known.")
    place: int | None = Field(description="Its true rank among the day's posts, where that is near the top.")


class ListedPost(LiveRow, PostOutcome):
    pass


class DayList(BaseModel):
    revision: int
    day: str
    timezone: str
    time: str
    closed: bool = Field(description="Whether the day has ended.")
    final: bool = Field(description="Whether its last post has reached the horizon.")
    model: str
    measure: str
    horizon: float
    level: float
    posts: int
    found: int | None = Field(description="The listed posts in the true top. Null under another measure.")
    rows: list[ListedPost]
    missed: list[PostOutcome]
