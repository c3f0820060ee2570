"""The columns of a forecast, as the response models of every page that lists posts."""

from pydantic import BaseModel, Field


class NamedPost(BaseModel):
    cascade: str
    title: str | None = None
    link: str | None = None
    publisher: str | None = None
    category: str | None = None


class Factor(BaseModel):
    code: str
    push: float = Field(description="How it multiplies what is still to come.")


class Explained(BaseModel):
    reason: str | None = None
    versus_usual: float | None = Field(None, description="The count, over the usual post's at that age.")
    factors: list[Factor] | None = None


class ForecastRow(NamedPost, Explained):
    age: float
    observed: int
    forecast: float | None
    low: float | None
    high: float | None
    to_come: float | None
    supercritical: bool
    probability: float | None = None
    pattern: str | None = None
    posted: str | None = None
    completeness: float | None = None
