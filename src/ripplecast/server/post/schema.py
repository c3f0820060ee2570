"""The replies of /api/post. Ages are in seconds, and null stands for what is unknown or infinite."""

from typing import Literal

from pydantic import BaseModel, Field

from ripplecast.server.replies import Moment
from ripplecast.server.rows import Factor, NamedPost


class AboutPost(BaseModel):
    id: str
    revision: int
    age: float = Field(description="The age up to which the log is read.")
    horizon: float


class PostDetails(NamedPost):
    subscribers: float | None = None
    length: float | None = None
    reported: float | None = None
    unknown: Literal["post time", "early count"] | None = None
    inferred: bool | None = None


class CountAt(BaseModel):
    age: float
    observed: int


class FrameCount(CountAt):
    start: float
    added: int
    speed: int


class VolumeBin(CountAt):
    start: float
    per_hour: float


class TimelineRow(CountAt):
    shares: int
    infectiousness: float | None
    infectiousness_low: float | None
    infectiousness_high: float | None
    adjusted_infectiousness: float | None
    safe_mean_degree: float | None
    recommended_mean_degree: float
    seismic: float | None
    seismic_supercritical: bool | None
    seismic_ape2: float | None
    speed_forecast: float | None
    speed_supercritical: bool | None
    speed_ape2: float | None
    hindsight_infectiousness: float | None
    hindsight: float | None


class TryFrame(BaseModel):
    mean_degree: float | None
    forecast: float | None
    ape1: float | None
    ape2: float | None


class DegreeTry(BaseModel):
    """WeSeer from one initial mean degree, or with null from the recommended one at each age."""

    initial: float | None
    mean_error: float | None
    frames: list[TryFrame]


class PostEvents(BaseModel):
    assumed_degree: float
    unknown_degrees: int
    traits: list[str] = Field(description="The columns that describe any of its sharers.")
    linked: bool
    timeline: list[TimelineRow]
    standard: DegreeTry
    presets: list[DegreeTry]


class PostOverview(AboutPost):
    now: Moment
    present: float = Field(description="The age to forecast from at `now`.")
    reached: float = Field(description="The last age that can be forecast from.")
    replayed: bool = Field(description="Whether the log follows the post further than `now`.")
    post: PostDetails
    posted: str | None
    poster_degree: float | None
    level: float
    day_size: int | None
    final_size: int | None
    latest: int = Field(description="The count at `age`, which may lie past the horizon.")
    cap: float | None = Field(description='A count from this up means "at least".')
    silence: float = Field(description="The seconds of its life in which the whole log was silent.")
    other_measures: dict[str, int]
    pattern: str | None
    counts: list[CountAt]
    frames: list[FrameCount]
    volume: list[VolumeBin]
    events: PostEvents | None = Field(description="Null for totals.")


class PostPair(PostOverview):
    other: PostOverview | None = Field(description="The post `vs`, if it had been made.")


class RangedForecast(BaseModel):
    forecast: float | None
    low: float | None
    high: float | None


class CurvePoint(RangedForecast):
    age: float


class FrameForecast(RangedForecast):
    observed: int
    supercritical: bool
    ape2: float | None


class PostAnswer(AboutPost, FrameForecast):
    model: str
    made_at: float
    counted_at: float = Field(description="The age at which `observed` held.")
    factors: list[Factor] | None = None
    learned_from: str | None = None
    curve: list[CurvePoint]
    next_size: int
    probability: float | None = Field(None, description="The chance of ending above `next_size`.")
    passes_at: float | None
    passes_on: str | None = None


class UsualCount(BaseModel):
    age: float
    count: float


class PostUsual(AboutPost):
    publisher: str | None
    posts: int
    curve: list[UsualCount]


class PostForecasts(AboutPost):
    model: str
    frames: list[FrameForecast]


class PostTries(AboutPost):
    tries: list[DegreeTry]
