"""Read forecasts that were made elsewhere, to score them beside ours."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ripplecast._core.durations import WEEK, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import Table, naming
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import first_named, match_columns
from ripplecast.io.parsing.events import renamed
from ripplecast.io.parsing.numbers import as_amounts
from ripplecast.io.parsing.values import BadValue, as_ids, as_text, refuse, shorten
from ripplecast.io.read import open_tables
from ripplecast.io.report import LINE

_SCHEMA = {
    "model": pl.String,
    "cascade": pl.String,
    **dict.fromkeys(("age", "horizon", "forecast", "low", "high"), pl.Float64),
}

_NAMES = {
    "model": "model method",
    "age": "age age_seconds at",
    "horizon": "horizon",
    "forecast": "forecast prediction predicted yhat",
    "low": "low lower",
    "high": "high upper",
}
_NEEDED = ("cascade", "age", "forecast")
_KEY = ("model", "cascade", "age")


def read_forecasts(source: Any, horizon: float = WEEK) -> pl.DataFrame:
    """`model`, `cascade`, `age`, `forecast`, `low` and `high`, from files or memory.

    `age` is in seconds or written like `10m`. An empty forecast means that the model gave none. Rows that
    name another `horizon` are left out.
    """
    reading = Reading.of(strict=True)
    with TemporaryDirectory(prefix="ripplecast-") as scratch:
        tables = open_tables(source, reading, Path(scratch))
        with naming(table.name for table in tables):
            parts = [
                _typed(batch, reading) for table in tables for batch in renamed(table, _match(table), reading)
            ]
    if not any(map(len, parts)):
        raise RipplecastError("no_forecasts", "{name} holds no forecasts.", name=tables[0].name)
    rows = pl.concat(parts).with_columns(pl.col("model").fill_null("yours"))
    forecasts = rows.filter(pl.col("horizon").fill_null(horizon) == horizon)
    if not len(forecasts):
        raise RipplecastError(
            "other_horizon",
            "Your forecasts are of the size at {found:duration}, not at {horizon:duration}. "
            "Say so with {@horizon}.",
            found=rows["horizon"].unique().sort().head(5).to_list(),
            horizon=horizon,
        )
    again = forecasts.filter(~pl.struct(_KEY).is_first_distinct())
    if len(again):
        line, model, cascade, age = again.select(LINE, *_KEY).row(0)
        raise RipplecastError(
            "second_forecast",
            '{place}: a second forecast by "{model}" for "{cascade}" at {age:g} s. '
            "Give one row for each model, post and age.",
            place=reading.report.place(line),
            model=model,
            cascade=cascade,
            age=age,
        )
    return forecasts.drop(LINE, "horizon")


def _match(table: Table) -> dict[str, str]:
    found = {ours: first_named(table.columns, names) for ours, names in _NAMES.items()}
    found["cascade"] = match_columns(table.columns, key="cascade").get("cascade")
    matched = {ours: theirs for ours, theirs in found.items() if theirs}
    if missing := [name for name in _NEEDED if name not in matched]:
        raise RipplecastError(
            "forecast_columns",
            "{name} has no column {missing}. Forecasts need {needed}, and its columns are: {columns}.",
            name=table.name,
            missing=missing,
            needed=_NEEDED,
            columns=[*map(shorten, table.columns[:30])],
        )
    return matched


def _typed(batch: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    columns = [batch[LINE]]
    for name, dtype in _SCHEMA.items():
        raw = batch[name] if name in batch.columns else pl.repeat(None, len(batch), dtype=dtype, eager=True)
        with reading.placing(batch[LINE], name):
            columns.append(_column(name, raw).alias(name))
    return pl.DataFrame(columns)


def _column(name: str, raw: pl.Series) -> pl.Series:
    if name == "model":
        return as_text(raw)
    if name == "horizon":
        return _ages(raw)
    if name not in _KEY:
        amounts = as_amounts(raw)
        refuse(amounts < 0, raw, "but a count cannot be negative")
        return amounts
    read = as_ids(raw) if name == "cascade" else _ages(raw)
    if read.has_nulls():
        raise BadValue(read.is_null().arg_true()[0], "is empty")
    return read


def _ages(raw: pl.Series) -> pl.Series:
    if isinstance(raw.dtype, pl.Duration):
        return raw.dt.total_seconds(fractional=True)
    text = as_text(raw)
    spelled = text.str.contains(r"(?i)\d\s*[smhdw]").fill_null(False)
    ages = as_amounts(raw.set(spelled, None))
    refuse((ages < 0) | ages.is_infinite(), raw, "which is not an age")
    for duration in text.filter(spelled).unique():
        try:
            ages = ages.set((text == duration).fill_null(False), seconds(duration))
        except RipplecastError:
            refuse(text == duration, raw, "which is not an age. Write it like 600, 10m or 1h")
    return ages
