"""The replies of /api/post about those who shared: a timeframe, the forecasts without some, and the tree."""

from pydantic import BaseModel, Field

from ripplecast.server.post.schema import AboutPost, RangedForecast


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
