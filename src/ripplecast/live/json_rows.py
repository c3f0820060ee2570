"""Tables as JSON values, in which alerts and daily lists are stored and sent."""

import json
from typing import Any

import polars as pl

Json = dict[str, Any]

ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f%:z"


def json_rows(table: pl.DataFrame) -> list[Json]:
    return json.loads(table.with_columns(pl.selectors.datetime().dt.to_string(ISO_TIME)).write_json())
