"""How one table of totals is read, and its rows as typed readings."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from ripplecast._core.durations import MICROSECONDS
from ripplecast._core.messages import Message
from ripplecast.cascades import ACTION
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import INCREASE, POST_PREFIX, is_among
from ripplecast.io.parsing.events import SUM_WORDS, renamed, typed
from ripplecast.io.parsing.numbers import as_numbers
from ripplecast.io.parsing.partial import with_date
from ripplecast.io.parsing.times import INSTANT, as_span, as_times
from ripplecast.io.parsing.values import as_text, is_blank, refuse, without_tracking
from ripplecast.io.report import LINE
from ripplecast.io.totals import names
from ripplecast.io.totals.dates import as_of, end_of_day, is_bare, is_midnight, lacks_years

_BARE = "\0bare"
_SUMMARIES = f"{SUM_WORDS} subtotal average 全部 小计 汇总 平均 平均值"
_SUMMARY_ROWS = 3


@dataclass
class Plan:
    """All that was decided about a table, so that any part of its rows is then read alike."""

    columns: dict[str, str]
    """The table's name for each of our columns. Without `cascade`, title and post time make the id."""
    timezone: str = "UTC"
    counts: str | None = None
    """total or new, where that is known without a look at the values."""
    unit: float | None = None
    """The seconds in a unit of `time`, where that is an age, or an hour of the day beside `date`."""
    from_zero: bool = False
    """Whether ages number their intervals from 0."""
    midnights_are_dates: bool = False
    read_at: int = 0
    """When the table was read, if its rows do not say."""
    latest_post: date | None = None
    """Among the first rows. It gives the year to a file named 3月4日."""
    last_day: date | None = None
    """The latest day of reading, where the rows leave out the year."""
    counted_since: int | None = None
    """The start of the period that the table's totals cover, if it is not the life of each post."""

    def stating(self, kind: str) -> list[str]:
        """The counters whose names say `total`, or `new`."""
        named = {ours: names.counter_named(self.columns[ours]) for ours in names.counters_in(self.columns)}
        return [ours for ours, counter in named.items() if counter and counter.kind == kind]


def readings_of(table: Table, plan: Plan, reading: Reading) -> Iterator[pl.DataFrame]:
    """The table's typed rows, in batches. Whether they are increases is not yet marked."""
    batches = filter(len, renamed(table, plan.columns, reading))
    return filter(len, (typed_readings(batch, plan, reading) for batch in batches))


def typed_readings(batch: pl.DataFrame, plan: Plan, reading: Reading) -> pl.DataFrame:
    reading.use_zone(plan.timezone)
    key = "cascade" if "cascade" in plan.columns else "title"
    if "post_date" in batch:
        parts = batch.select(date="post_date", time="post_time")
        batch = batch.drop("post_date").with_columns(post_time=with_date(parts, packed=True)["time"])
    batch = _without_summaries(batch, key, reading)
    if key == "title":
        title = as_text(batch["title"]).str.normalize("NFKC").str.replace_all(r"\s+", " ")
        timed = ~is_blank(batch["post_time"]) if "post_time" in batch else False
        if "post_time" in batch and batch["post_time"].has_nulls():
            # By hand, a post's time may be written on only one of its rows.
            batch = batch.with_columns(pl.col("post_time").forward_fill().backward_fill().over("title"))
        batch = batch.with_columns(cascade=pl.coalesce(title, pl.when(timed).then(pl.lit("untitled"))))
    elif plan.columns["cascade"] == plan.columns.get("link") and batch["cascade"].dtype == pl.String:
        batch = batch.with_columns(without_tracking(batch["cascade"]))
    counters = names.counters_in(plan.columns)
    for name in counters:
        if unit := names.MULTIPLE.search(plan.columns[name]):
            batch = batch.with_columns(
                as_text(batch[name]).str.replace(r"\d$", "${0}" + unit[1].replace("000s", "k"))
            )
    for text in (batch[name] for name in counters if batch[name].dtype == pl.String):
        reason = Message("count_at_least", 'a count such as "999+" or "10万+", which is only a lower bound')
        reading.repaired(reason, batch[LINE].filter(text.str.ends_with("+")))
    relative = _relative_post_times(batch, plan, reading)
    batch = _with_time(batch, plan, reading).with_columns(*relative, action=pl.lit("reading", ACTION))
    rows = typed(batch, reading, plan.columns)
    if counters and all(rows[name].has_nulls() for name in counters):
        empty = rows.select(pl.all_horizontal(pl.selectors.by_name(counters).is_null())).to_series()
        reading.skip(Message("reading_without_counts", "a reading without counts"), rows[LINE].filter(empty))
        rows = rows.filter(~empty)
    if _BARE in rows.columns:
        bare = rows.drop_in_place(_BARE) | plan.midnights_are_dates
        if rows["time"].dtype == INSTANT and bare.any():
            rows = rows.with_columns(end_of_day(rows["time"], bare, reading.timezone))
    if "post_time" in rows.columns:
        posted = pl.col("post_time")
        if key == "title" and not relative:
            # Titles come again, as "Morning briefing" does, and an id must not depend on the other rows.
            minute = posted.dt.convert_time_zone(reading.timezone).dt.to_string(" (%F %R)").fill_null("")
            rows = rows.with_columns(pl.col("cascade") + minute)
        if plan.counted_since is not None:
            earlier = pl.when(posted.to_physical() < plan.counted_since).then(pl.lit("early count"))
            rows = rows.with_columns(earlier.alias(POST_PREFIX + "unknown"))
    return rows


def _without_summaries(batch: pl.DataFrame, key: str, reading: Reading) -> pl.DataFrame:
    """Without the rows that sum others up. Their word may stand in a column not read."""
    posted = batch.get_column("post_time", default=batch[LINE])
    untimed = [batch.filter(posted.is_null()).head(_SUMMARY_ROWS)] if posted.has_nulls() else []
    ends = pl.concat([batch.head(_SUMMARY_ROWS), *untimed, batch.tail(_SUMMARY_ROWS)])
    summary = pl.Series([is_among(str(cell), _SUMMARIES) for cell in ends[key]], dtype=pl.Boolean)
    if "time" not in batch and "post_time" in batch:
        summary |= is_blank(ends[key]) & is_blank(ends["post_time"])
    if not summary.any():
        return batch
    found = batch[LINE].is_in(ends[LINE].filter(summary).implode())
    found |= batch[key].is_in(ends[key].filter(summary).implode()).fill_null(False)
    reading.skip(Message("row_of_totals", "a row of totals"), batch[LINE].filter(found))
    return batch.filter(~found)


def _relative_post_times(batch: pl.DataFrame, plan: Plan, reading: Reading) -> list[pl.Series]:
    """The column of post times, if an export writes some as "3 hours ago" or "yesterday 09:00"."""
    if "time" in batch or batch.schema.get("post_time") != pl.String:
        return []
    written = batch["post_time"]
    # A file that is dated to the day tells which day was yesterday, but not what was 3 hours ago.
    by_day = is_midnight(pl.Series([plan.read_at]).cast(INSTANT), reading.timezone).item()
    unknown = by_day and written.str.contains("(?i)前$|ago$|刚刚|just now").any()
    read_at = None if unknown else datetime.fromtimestamp(plan.read_at // MICROSECONDS - by_day, UTC)
    with reading.placing(batch[LINE], plan.columns["post_time"]):
        whole = as_of(written, read_at, reading)
        return [whole] if whole.count() > as_times(written, reading, dated=True).count() else []


def _with_time(batch: pl.DataFrame, plan: Plan, reading: Reading) -> pl.DataFrame:
    if "time" not in batch.columns:
        moment = pl.lit(plan.read_at).cast(INSTANT)
        return batch.with_columns(time=moment.dt.convert_time_zone(reading.timezone))
    time = batch["time"]
    if plan.unit is None:
        is_exact = getattr(time.dtype, "time_zone", None) or "date" in batch.columns
        for column in batch:
            if plan.last_day and column.name in ("time", "post_time") and lacks_years(column):
                with reading.placing(batch[LINE], plan.columns[column.name]):
                    batch = batch.with_columns(as_of(column, plan.last_day, reading))
        return batch if is_exact else batch.with_columns(is_bare(time).alias(_BARE))
    with reading.placing(batch[LINE], plan.columns["time"]):
        number = as_numbers(time)
        if is_among(plan.columns["time"], "date 日期") and not reading.options.numeric_times:
            problem = Message(
                "number_as_date",
                "which is no date. Write dates like 2026-03-04, or head ages with their unit, such as days",
            )
            refuse(number.is_not_null(), time, problem)
    if "date" in batch.columns:
        # Like a bare date, a bare hour means its end.
        return batch.with_columns(time=pl.format("{}:00", number.cast(pl.Int64, strict=False) + 1))
    ages = pl.select(as_span(pl.lit(number) + int(plan.from_zero), plan.unit)).to_series()
    if time.dtype == pl.String and ages.has_nulls():
        found = ((text, names.age_in(text)) for text in time.filter(ages.is_null()).drop_nulls().unique())
        seconds = {text: float(age[0] * age[1]) for text, age in found if age and not age[2].strip()}
        named = time.replace_strict(seconds, default=None, return_dtype=pl.Float64)
        ages = ages.fill_null(pl.select(as_span(pl.lit(named))).to_series())
    return batch.with_columns(time=ages)


def mark_increases(rows: pl.DataFrame, plan: Plan, counts: str) -> Iterator[pl.DataFrame]:
    """The rows, saying whether they are increases. A table with both kinds gives a row of each."""
    counters = [name for name in rows.columns if name in names.counters_in(plan.columns)]
    new = counters if counts == "new" else [] if plan.counts else plan.stating("new")
    if len(new) < len(counters):
        yield rows.drop(new) if new else rows
    if new:
        yield rows.drop(set(counters) - set(new)).with_columns(pl.lit(True).alias(INCREASE))
