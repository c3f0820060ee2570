"""A list of forecasts as a file that says what it is, in the reader's language."""

from datetime import datetime
from typing import Literal

import polars as pl
from fastapi import Response

from ripplecast._core.durations import HOUR
from ripplecast._core.messages import Message, Wording
from ripplecast.io.write import MEDIA_TYPES, to_bytes
from ripplecast.server.rows import in_language

Format = Literal["csv", "xlsx", "parquet", "jsonl"]

_DURATIONS = ("age", "read_age", "horizon")
_TERMS = ("pattern", "flags", "unknown", "measure", "mark")


def download(
    rows: pl.DataFrame,
    format: Format,
    name: str,
    wording: Wording,
    *,
    measure: str,
    moment: datetime | float,
    model: str,
    horizon: float,
    training_note: Message | None,
) -> Response:
    """Every row names the moment, the model, the horizon and the measure.

    CSV and Excel files are read by people, so their headers and terms are translated, and a sheet gives ages
    in hours. The other formats keep the API's names.
    """
    table = in_language(rows, measure, wording).drop("factors", "recent_part", strict=False)
    when = pl.Series([moment]).new_from_index(0, len(table))
    table = table.with_columns(moment=when, model=pl.lit(model), horizon=horizon, measure=pl.lit(measure))
    if format == "xlsx":
        lengths = [column for column in _DURATIONS if column in table]
        lengths += [] if isinstance(moment, datetime) else ["moment"]
        table = table.with_columns((pl.col(lengths) / HOUR).round(2))
        table = table.rename({column: f"{column}_hours" for column in lengths})
    if format not in ("csv", "xlsx"):
        wording = Wording()
    if training_note and "learned_from" in table:
        table = table.with_columns(learned_from=pl.lit(wording.text(training_note)))
    table = table.with_columns(_translated(table[column], wording) for column in _TERMS if column in table)
    headers = [wording.translate(f"word_column_{column}", column) for column in table.columns]
    stamp = (
        f"{moment:%Y-%m-%d-%H%M}"
        if isinstance(moment, datetime)
        else Wording().format_field(moment, "duration")
    )
    return Response(
        to_bytes(table, format, headers),
        media_type=MEDIA_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="{name}-{stamp}.{format}"'},
    )


def _translated(terms: pl.Series, wording: Wording) -> pl.Series:
    """A column of terms, or of lists of them, as text."""
    lists = terms if terms.dtype == pl.List else terms.cast(pl.String).reshape((-1, 1)).arr.to_list()
    words = {term: wording.format_field(term, "word") for term in lists.explode().drop_nulls()}
    return lists.list.eval(pl.element().replace(words)).list.join(" ").replace("", None)
