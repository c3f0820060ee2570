"""What the structure page's API answers."""

from pydantic import BaseModel


class Unavailable(BaseModel):
    """Why there is no result."""

    missing: str


class SizeBin(BaseModel):
    low: int
    high: int
    size: float
    count: int
    density: float


class ShapeBin(BaseModel):
    size: float
    trees: int
    low: int | None = None
    high: int | None = None
    structural_virality: float
    structural_virality_sd: float
    degree_deviation: float
    degree_deviation_sd: float


class TreeProfile(BaseModel):
    trees: int
    mean_size: float | None
    sizes: list[SizeBin]
    curves: list[ShapeBin]


class SizeExponent(BaseModel):
    value: float
    low: float | None
    high: float | None
    smallest: int


class SizeLinePoint(BaseModel):
    fit: str
    size: float
    density: float | None


class SizesFitted(BaseModel):
    likelihood: SizeExponent
    lines: list[SizeLinePoint]
    verdict: str


class RrtFitted(BaseModel):
    theta: float
    theta_low: float | None
    theta_high: float | None
    curve_theta: float
    curve_theta_low: float | None
    curve_theta_high: float | None
    mode: str
    fits_well: bool
    verdict: str


class Grouping(BaseModel):
    """A column of the posts by which they can be compared."""

    column: str
    values: list[str]


class Structure(BaseModel):
    profile: TreeProfile
    smallest: int
    largest: int
    inferred: bool
    no_shapes: str | None
    sizes: SizesFitted | Unavailable
    rrt: RrtFitted | Unavailable
    groupings: list[Grouping]
    notes: list[str]


class RrtCurves(BaseModel):
    theta: float
    curves: list[ShapeBin]


class SvfrFitted(BaseModel):
    beta: float
    beta_low: float
    beta_high: float
    alpha: float
    alpha_low: float
    alpha_high: float
    gamma: float
    gamma_low: float | None
    gamma_high: float | None
    fits_well: bool
    verdict: str


class ComparedMeasure(BaseModel):
    column: str
    name: str
    geometric: bool
    is_time: bool


class GroupMean(BaseModel):
    measure: str
    group: str
    matched: bool
    value: float
    low: float | None
    high: float | None
    trees: int


class GroupCurvePoint(BaseModel):
    measure: str
    group: str
    matched: bool
    at_least: float
    share: float
    low: float
    high: float


class GroupComparison(BaseModel):
    findings: list[str]
    measures: list[ComparedMeasure]
    table: list[GroupMean]
    curves: list[GroupCurvePoint]
    notes: list[str]
