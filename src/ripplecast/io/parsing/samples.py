"""What the first rows of a table show of its columns. A sample holds text, and null where a cell is empty."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import words_of
from ripplecast.io.parsing.times import as_times

_DATE_AND_TIME = r"^(\d+[-/.年]\w+[-/.月]\d+|\w{3}.*\d{4}|\w{3} \w{3} \d\d)\D{0,5}\d\d?[:时点]\d"
_EPOCH = r"^1\d{9}(\d{3})*(\.\d+)?$"
_TIME_NAME = re.compile(r"time|date|stamp|^(uploaded|posted)$|\b(at|on|ts|utc|when|created)\b|时间|日期")
_OTHER_TIME = re.compile(
    r"crawl|scrap|collect|fetch|retriev|insert|ingest|updat|modif|edit|index|(?<!up)load|export|process|regist"
    r"|join|birth|expir|until|user|author|creator|account|page created|抓取|采集|爬取|更新|注册|入库|导出"
)


def wide_sample(table: Table) -> pl.DataFrame:
    """The first rows, and others from all over the table. This takes a pass over it."""
    batches = table.batches(table.columns, lambda _lines: None)
    parts = [replace(table, frame=batch.sample(min(len(batch), 1_000), seed=0)).sample for batch in batches]
    rest = pl.concat([table.sample.clear(), *parts], how="diagonal").select(table.sample.columns)
    return pl.concat([table.sample, rest.sample(min(len(rest), 5_000), seed=0)]).unique(maintain_order=True)


def constant_within(rows: pl.DataFrame, key: str | None, name: str) -> bool | None:
    """Whether a column mostly has one value for each `key`; None where no key has two different rows."""
    if key is None or rows[key].n_unique() == len(rows):
        return None
    pairs = pl.DataFrame({"key": rows[key], "value": rows[name], "row": rows.hash_rows()}).drop_nulls()
    groups = pairs.group_by("key").agg(pl.n_unique("value", "row")).filter(pl.col("row") > 1)
    fixed, every = groups.select(pl.col("row").filter(pl.col("value") == 1).sum(), all=pl.sum("row")).row(0)
    return fixed >= 0.7 * every if every else None


def repeats(column: pl.Series) -> float:
    """The part of the rows whose value another row has too."""
    return int(column.drop_nulls().is_duplicated().sum()) / max(len(column), 1)


def share_among(column: pl.Series, others: pl.Series) -> float:
    """The part of a column's values that `others` holds too."""
    return int(column.is_in(others.implode()).sum()) / max(column.count(), 1)


def mostly(column: pl.Series, pattern: str) -> bool:
    text = column.drop_nulls().head(200)
    return text.str.contains(pattern).sum() > 0.8 * len(text)


def holds_numbers(column: pl.Series) -> bool:
    return mostly(column, r"^-?\d[\d.,\s]*([eE][-+]?\d+|[kKmM万])?$")


def holds_moments(column: pl.Series) -> bool:
    """Whether a column holds times of day with their dates."""
    pattern = f"{_DATE_AND_TIME}|{_EPOCH}" if _TIME_NAME.search(words_of(column.name)) else _DATE_AND_TIME
    return mostly(column, pattern)


def holds_times(column: pl.Series) -> bool:
    """Whether a column holds moments other than those of a crawl, a database or an account."""
    return not _OTHER_TIME.search(words_of(column.name)) and holds_moments(column)


def lag(rows: pl.DataFrame, earlier: str, later: str, quantile: float = 0.5) -> float:
    """The seconds from one column's times to another's; NaN where they cannot be compared."""
    with suppress(RipplecastError):
        first, second = (as_times(rows[name].head(200), Reading()) for name in (earlier, later))
        if first.dtype == second.dtype:
            return cast(float, (second - first).to_physical().quantile(quantile) or 0) / MICROSECONDS
    return math.nan


def is_before(rows: pl.DataFrame, earlier: str, later: str) -> bool:
    """Whether one column's times are hardly ever after another's."""
    return not lag(rows, earlier, later, 0.05) < 0


def is_same_time(rows: pl.DataFrame, one: str, other: str) -> bool:
    """Whether two columns differ by no more than a time zone's offset."""
    seconds = 0 if rows[one].equals(rows[other]) else lag(rows, one, other)
    return abs(seconds) < 15 * HOUR and (seconds + MINUTE) % (15 * MINUTE) < 2 * MINUTE


def refuse_zeroed(rows: pl.DataFrame, name: str, table: str) -> None:
    """A spreadsheet keeps 15 digits of a number, and writes zeros for the rest."""
    ids = rows.get_column(name, default=pl.Series(dtype=pl.String))
    long = ids.filter(ids.str.contains(r"^\d{16,}$")).unique()
    if len(long) > 3 and long.str.contains(r"^\d{15}0+$").all() and (long.str.slice(14, 1) != "0").any():
        raise RipplecastError(
            "zeroed_ids",
            '{table}: every id in "{column}", such as {id}, has only zeros after its 15th digit. A '
            "spreadsheet has rounded them, so different ids can no longer be told apart. Export the file "
            "again with the ids as text.",
            table=table,
            column=name,
            id=long.min(),
        )
