"""The columns of a forecast, as the response models of every page that lists posts."""

import polars as pl
from pydantic import BaseModel, Field

from ripplecast._core.messages import Wording
from ripplecast.models.ripple.reasons import sentences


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
    expected: float | None = Field(None, description="The mean, which can be added up.")
    read_age: float | None = Field(None, description="For totals, the age at which `observed` was read.")
    at_least: bool | None = Field(None, description="Whether the counter has stopped at its cap.")
    unknown: str | None = Field(None, description='"post time" or "early count", where the log lacks it.')
    learned_from: str | None = Field(None, description='"built-in prior" until a model has learned.')
    probability: float | None = None
    pattern: str | None = None
    posted: str | None = None
    completeness: float | None = None


def in_language(rows: pl.DataFrame, measure: str, wording: Wording) -> pl.DataFrame:
    """The rows with their reasons in the reader's language."""
    if wording.language == "en" or "factors" not in rows or rows["factors"].null_count() == len(rows):
        return rows
    worded = sentences(rows, measure, wording.language)
    return rows.with_columns(reason=pl.when(pl.col("factors").is_not_null()).then(worded))
