"""Tell from a sample what a table's times are: the post's or the reading's, dates or ages."""

import re
from contextlib import suppress
from datetime import date

import polars as pl

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import is_among, squash
from ripplecast.io.parsing.partial import unit_in
from ripplecast.io.parsing.times import INSTANT, are_serial_days, as_times
from ripplecast.io.parsing.values import BadValue, as_text
from ripplecast.io.report import LINE
from ripplecast.io.totals import names
from ripplecast.io.totals.dates import TIME_OF_DAY, dates_of, is_midnight, lacks_years, last_day, may_be_dated
from ripplecast.io.totals.plan import Plan, typed_readings

_OLDEST_AGE = 19e6
"""Larger numbers may be dates, such as 20260304."""


def settle_times(
    table: Table, sample: pl.DataFrame, plan: Plan, trial: Reading, *, workbook: bool
) -> pl.DataFrame:
    """Complete the plan by what the times turn out to be, and return the sample's typed rows."""
    columns = plan.columns
    dated = trial.options.read_at is not None or may_be_dated(table)
    if "time" in columns and lacks_years(days := sample[columns["time"]]):
        # The latest post tells the year or, where the posts lack theirs too, the table's own date.
        given = trial.options.read_at
        own = pl.Series([str(given)] if given else dates_of(table), dtype=pl.String)
        known = (sample.get_column(columns.get("post_time", ""), default=own), own)
        latest = (_latest_day(as_times(each, trial, dated=True), trial) for each in known)
        plan.last_day = near = next(filter(None, latest), None)
        # Where the order of day and month is open, the real reading asks for it.
        with suppress(BadValue):
            plan.last_day = near and last_day(days, near, trial)

    def typed() -> pl.DataFrame:
        plan.unit = _unit(sample[columns["time"]], columns["time"], trial) if "time" in columns else None
        if "date" in columns and not ("time" in columns and _is_time_of_day(sample[columns["time"]], plan)):
            del columns["date"]
        named = (sample[theirs].alias(ours) for ours, theirs in columns.items())
        return typed_readings(pl.DataFrame([sample[LINE], *named]), plan, trial)

    rows = typed()
    if not {"time", "post_time"} & set(trial.options.columns or ()) and _rematch(columns, rows, dated):
        rows = typed()
    if "time" in columns and names.counters_in(columns):
        # Counts at the very time of the post cannot be, so that time stands for the interval after it.
        too_early = _counts_at_the_start(rows, names.counters_in(columns))
        plan.from_zero = too_early and (plan.unit or 0) >= HOUR and "date" not in columns
        named_date = bool(re.search("date$|day|日期", squash(columns["time"])))
        plan.midnights_are_dates = (too_early or workbook or named_date) and _are_local_midnights(
            sample[columns["time"]], rows["time"], trial
        )
    # Another export may yet show that "time" is the post's.
    posted = "post_time" if "post_time" in rows else "time"
    if posted in columns and rows[posted].dtype == INSTANT:
        plan.latest_post = _latest_day(rows[posted], trial)
    return rows


def _latest_day(times: pl.Series, trial: Reading) -> date | None:
    return times.dt.convert_time_zone(trial.timezone).dt.date().sort().last()  # type: ignore[return-value]


def _rematch(columns: dict[str, str], rows: pl.DataFrame, dated: bool) -> bool:
    """Correct which column is the reading's time and which the post's. Returns whether anything changed."""
    name = columns.get("time", "")
    if not (name and dated) or is_among(name, names.READ_TIMES) or not rows["cascade"].is_unique().all():
        return False
    # This is one export, whose own time is known from outside.
    times = rows["time"].to_physical()
    if "post_time" in columns:
        if _is_post_time(rows):
            take_for_post_time(columns)
            return True
        vague = names.is_age(name) or is_among(name, "updated_at 更新时间")
        return vague and "date" not in columns and bool(columns.pop("time"))
    spread = rows["time"].dtype == INSTANT and (times - times.min() >= DAY * MICROSECONDS).any()
    if are_posts := spread and columns.get("cascade") != "cascade":
        take_for_post_time(columns)
    return are_posts


def _is_post_time(rows: pl.DataFrame) -> bool:
    """Whether the times only add the hour to each post's day, over several days."""
    if rows["time"].dtype != INSTANT:
        return False
    time, day = pl.col("time").to_physical() / MICROSECONDS, pl.col("post_time").to_physical() / MICROSECONDS
    bare = (day % DAY).n_unique() == 1
    return bool(rows.select(bare & ((time - day).abs() < DAY).all() & (day.n_unique() > 1)).item())


def take_for_post_time(columns: dict[str, str]) -> None:
    columns["post_time"] = columns.pop("time")
    if "date" in columns:
        columns["post_date"] = columns.pop("date")


def _counts_at_the_start(rows: pl.DataFrame, counters: list[str]) -> bool:
    if rows["time"].dtype == INSTANT and "post_time" not in rows:
        return False
    start = pl.col("post_time") if rows["time"].dtype == INSTANT else pl.duration(seconds=0)
    counted = pl.any_horizontal(pl.selectors.by_name(counters) > 0)
    return len(rows.filter(pl.col("time") <= start, counted)) > 0


def _unit(time: pl.Series, name: str, trial: Reading) -> float | None:
    """The seconds in the unit of a column of ages; None for a column of dates."""
    kind, unit = trial.options.numeric_times, unit_in(name)
    if time.dtype.is_temporal() or kind not in (None, "relative"):
        return None
    numbers = time.cast(pl.Float64, strict=False)
    if 2 * numbers.count() <= time.count():
        ages = (names.age_in(text) for text in as_text(time).drop_nulls().head(100))
        return unit if all(age and not age[2].strip() for age in ages) else None
    # The reader of times asks whether such numbers are a spreadsheet's days or seconds.
    unclear = are_serial_days(numbers) or (numbers.quantile(0.5) or 0) >= _OLDEST_AGE
    return None if unclear and kind is None else unit


def _is_time_of_day(time: pl.Series, plan: Plan) -> bool:
    if plan.unit:
        return plan.unit == HOUR
    return time.dtype in (pl.String, pl.Time) and as_text(time).str.contains(TIME_OF_DAY).any()


def _are_local_midnights(written: pl.Series, times: pl.Series, trial: Reading) -> bool:
    """Whether times look as dates do in a workbook, or in a column of pandas."""
    if times.dtype != INSTANT or not is_midnight(times, trial.timezone).all():
        return False
    return written.dtype != pl.String or not written.str.contains(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d)").any()
