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


class Sharer(BaseModel):
    """One share or, in a crowd, several."""

    user: str | None
    age: float
    degree: float | None
    shares: int


class DotGroup(BaseModel):
    column: int
    big: bool
    shares: int
    deleted_change: float | None
    added_change: float | None


class Dot(DotGroup, Sharer):
    dot: int


class Person(BaseModel):
    event: int
    user: str | None = None
    age: float
    degree: float | None
    events: int
    deleted_change: float | None


class River(BaseModel):
    first: float | None
    last: float | None
    low: float | None
    high: float | None
    position: list[float] = Field(description="From 0 at the timeframe's start to 1 at its end.")
    value: list[float]


class Exploration(BaseModel):
    dots: list[Dot]
    groups: list[DotGroup]
    rivers: dict[str, River]
    strongest: list[Person]


class LineNode(Sharer):
    caused: int


class EarlierFrames(BaseModel):
    """The timeframes from `first` to `last`, or the post itself where these are -1."""

    first: int
    last: int
    shares: int


class Arc(BaseModel):
    source: int
    target: int
    earlier: bool
    shares: int


class Propagation(BaseModel):
    nodes: list[LineNode]
    earlier: list[EarlierFrames]
    arcs: list[Arc]
    undrawn: int
    within: int
    unlinked: int


class TraitCounts(BaseModel):
    """Shares by class. After the labels come two more classes: other, and unknown."""

    labels: list[str]
    frame: list[int]
    whole: list[int]


class Portrait(BaseModel):
    channel: TraitCounts | None = None
    parent_channel: TraitCounts | None = None
    gender: TraitCounts | None = None
    age: TraitCounts | None = None
    region: TraitCounts | None = None
    degree: TraitCounts | None = None


class PostTimeframe(AboutPost):
    frame: int
    start: float
    end: float
    shares: int
    columns: int
    big_node: int
    friend_bands: list[int]
    linked: bool
    exploration: Exploration
    propagation: Propagation
    channels: list[int] | None = Field(
        description="For each node of the line in turn, its shares by channel."
    )
    portrait: Portrait


class ForecastWithout(RangedForecast):
    supercritical: bool
    model: str
    left_out: bool


class TermsWithout(BaseModel):
    observed: int
    adjusted_infectiousness: float | None
    safe_mean_degree: float | None


class PostWithout(AboutPost):
    shares: int
    people: int
    named: list[Person] = Field(description="The strongest of them.")
    dots: list[int] = Field(description="Those that hold any of their shares.")
    forecasts: list[ForecastWithout]
    terms: list[TermsWithout] = Field(description="With them, then without.")


class Spreader(BaseModel):
    user: str
    age: float
    depth: int
    direct: int
    reach: int
    degree: float | None = None
    turn: float
    radius: float
    frame: int


class TreeMarks(BaseModel):
    turn: list[float]
    radius: list[float]
    frame: list[int]
    source: list[int]
    reach: list[int]


class DrawnTree(BaseModel):
    marks: TreeMarks
    rings: list[float]
    sharers: list[int] = Field(description="By the end of each timeframe, like `depth`.")
    depth: list[int]
    unknown_links: int
    spreaders: list[Spreader]


class PostTree(AboutPost):
    tree: DrawnTree | None
