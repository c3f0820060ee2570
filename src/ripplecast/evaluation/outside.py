"""Score forecasts that were made elsewhere, on the posts that they cover."""

from collections.abc import Container

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note

_KEY = ("cascade", "age")
_MOST_AGES = 200


def ages(outside: pl.DataFrame) -> list[float]:
    if len(found := outside["age"].unique()) > _MOST_AGES:
        raise RipplecastError(
            "too_many_ages",
            "Your forecasts are at {count} different ages, and each age is scored by itself. "
            "Forecast the posts at the same ages, or choose some with {@at}.",
            count=len(found),
        )
    return found.to_list()


def covered(truth: pl.DataFrame, outside: pl.DataFrame) -> NDArray[np.int64]:
    """The rows of `truth` for which every model of `outside` has a row."""
    rows = truth.with_row_index("row")
    for (model,), forecasts in outside.group_by("model", maintain_order=True):
        rows = rows.join(forecasts, on=_KEY, how="semi", maintain_order="left")
        if not len(rows):
            raise RipplecastError(
                "no_forecast_scored",
                'No forecast of "{model}" is for a scored post and age. Check its ids and ages.',
                model=model,
            )
    if len(rows) < len(truth):
        note(
            "forecasts_cover",
            "Your forecasts cover {covered} of the {count} that could be scored. Every model is scored on "
            "those.",
            covered=len(rows),
            count=len(truth),
        )
    return rows["row"].to_numpy().astype(np.int64)


def beside(truth: pl.DataFrame, outside: pl.DataFrame, taken: Container[str]) -> dict[str, pl.DataFrame]:
    """Each outside model's forecasts beside the truth, under a name that is not `taken`."""
    return {
        f"{model} (yours)" if model in taken else model: truth.join(
            rows.drop("model"), on=_KEY, maintain_order="left"
        )
        for (model,), rows in outside.group_by("model", maintain_order=True)
    }
