"""Decide from its names and a sample of its rows whether a table holds readings, and how to read it."""

import re
from dataclasses import replace

import polars as pl

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import counter_column
from ripplecast.io.assembly.events import renamed
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import INCREASE, ORIGINAL_NAMES, is_among, match_columns, squash
from ripplecast.io.parsing.numbers import as_counts
from ripplecast.io.parsing.times import INSTANT
from ripplecast.io.report import LINE
from ripplecast.io.totals import evidence, names
from ripplecast.io.totals.dates import is_midnight
from ripplecast.io.totals.plan import Plan, numbers_intervals, typed_readings

_SAMPLE_ROWS = 20_000
_OLDEST_AGE = 1e7 * 1.9
"""Larger numbers may be dates, such as 20260304."""
_OF_EVENTS = re.compile(
    r"retweet(id|ed)|repost(id|ed)|^reblogid|referenced(tweets|posts)|^parent|from(uid|user)|^(share|repost"
    r"|retweet|forward|event)d?(time|at)$|(转发|分享|评论)时间|commentid|评论id|来源用户|上级"
)
_SPARE = "\0spare "


def plan_of(table: Table, reading: Reading, *, dated: bool, workbook: bool = False) -> Plan | None:
    """How to read the table as readings, or None if it holds something else.

    `dated` says that the time of reading is known from outside the table.
    """
    options = reading.options
    forced = options.format is not None
    columns = names.match(table.columns, options)
    if "cascade" not in columns and "link" in columns and not {"title", "post_time"} <= set(columns):
        columns["cascade"] = columns["link"]
    spare = [name for name in table.columns if name not in columns.values()]
    of_events = match_columns(table.columns, options.columns)
    actors: dict[str, str] = {ours: of_events[ours] for ours in ("user", "action") if ours in of_events}
    if not {"cascade", "title"} & set(columns):
        return None
    if not forced and any(
        _OF_EVENTS.search(squash(name)) or is_among(name, ORIGINAL_NAMES) for name in table.columns
    ):
        return None
    if not (names.counters_in(columns) or (spare and "time" in columns and (forced or not actors))):
        return None

    trial = _trial(reading)
    looked_at = columns | {_SPARE + name: name for name in [*spare[:50], *actors.values()]}
    sample = next(
        (batch.head(_SAMPLE_ROWS) for batch in renamed(table, looked_at, trial) if len(batch)), None
    )
    if sample is None:
        return Plan(columns) if names.counters_in(columns) and not actors else None
    columns = {ours: theirs for ours, theirs in columns.items() if _is_sound(ours, sample[ours])}
    plan = Plan(
        columns, BEIJING if names.is_in_beijing_time(table.columns) else "UTC", options.counts, read_at=0
    )
    stated = "action" in columns and bool(
        (values.as_text(sample["action"]).str.to_lowercase() == "reading").all()
    )
    columns.pop("action", None)
    if not (forced or stated) and _names_actors(sample, actors, plan):
        return None
    if stated or INCREASE in columns:
        plan.counts = plan.counts or "total"
    if names.is_youtube(table.columns):
        plan.counts = plan.counts or ("new" if "time" in columns else "total")

    try:
        rows = _settle_times(sample, plan, trial, dated, workbook)
    except RipplecastError:
        # The same fault stops the real reading, unless the other files settle it.
        return plan if names.counters_in(columns) else None
    others = sample.filter(pl.col(LINE).is_in(rows[LINE].implode())).select(
        pl.selectors.by_name([_SPARE + name for name in spare[:50]])
    )
    known = names.counters_in(columns)
    if "time" in columns and len(others) == len(rows):
        rising = evidence.rising_columns(rows, others.rename(lambda name: name.removeprefix(_SPARE)))
        if rising and not (known or forced or options.counts) and evidence.is_polled(rows):
            raise _events_or_readings(table, rising[0])
        if known or forced or options.counts:
            columns |= {counter_column(name): name for name in rising}
    if not names.counters_in(columns):
        return None
    return plan if forced or stated or not known or _are_readings(table, rows, plan, of_events) else None


def _trial(reading: Reading) -> Reading:
    """A reading whose findings go nowhere."""
    report = replace(reading.report, set_aside={}, repairs={}, skipped={}, warnings=[])
    return Reading(replace(reading.options, strict=False), report)


def _is_sound(ours: str, sample: pl.Series) -> bool:
    """Whether a column's values fit its name: "comments" may as well hold their text."""
    if sample.dtype.is_nested():
        return False
    if ours == INCREASE:
        return bool(values.as_text(sample).str.to_lowercase().is_in(("true", "false")).all())
    if not names.counters_in({ours: ours}) or sample.dtype.is_numeric():
        return True
    given = sample.filter(~values.is_blank(sample))
    return sample.dtype in (pl.String, pl.Null) and given.cast(pl.String).str.contains(
        r"^\W{0,3}\d[\d\W]*(\w\W*|[eE]\+\d+)?$"
    ).sum() >= 0.5 * len(given)


def _names_actors(sample: pl.DataFrame, actors: dict[str, str], plan: Plan) -> bool:
    """Whether rows say what was done or who did it, as only events do."""
    if "action" in actors and not (written := sample[_SPARE + actors["action"]]).dtype.is_nested():
        actions = values.as_actions(written).drop_nulls()
        # A list of posts may have a "type", and every type of post is a post.
        if 2 * len(actions) >= written.count() > 0 and (
            is_among(actors["action"], "action") or (actions != "post").any()
        ):
            return True
    if "user" not in actors:
        return False
    key = "cascade" if "cascade" in plan.columns else "title"
    posts = sample.group_by(key).agg(
        rows=pl.len(), users=pl.selectors.by_name(_SPARE + actors["user"]).drop_nulls().n_unique()
    )
    repeated = posts.filter(pl.col("rows") > 1)
    if len(repeated) and key == "cascade":
        return (repeated["users"] > 1).sum() > 0.1 * len(repeated)
    by_author = is_among(actors["user"], names.AUTHORS) or is_among(
        plan.columns.get("time", ""), names.READ_TIMES
    )
    return not by_author and ("time" in plan.columns or len(names.counters_in(plan.columns)) < 2)


def _settle_times(
    sample: pl.DataFrame, plan: Plan, trial: Reading, dated: bool, workbook: bool
) -> pl.DataFrame:
    """Complete the plan by what the times turn out to be, and return the sample's typed rows."""
    columns, chosen = plan.columns, trial.options.columns or {}

    def rows() -> pl.DataFrame:
        return typed_readings(sample.select(pl.selectors.by_name(LINE, *columns)), plan, trial)

    def swap(old: str, new: str) -> pl.DataFrame:
        columns[new] = columns.pop(old)
        return sample.rename({old: new})

    if "time" in columns:
        plan.unit = _unit(sample["time"], columns, trial)
    if plan.unit not in (None, HOUR):
        columns.pop("date", None)
    elif (
        "date" in columns
        and not plan.unit
        and not values.as_text(sample["time"]).str.contains(r"^(1899-\S+ )?\d\d?:").any()
    ):
        del columns["date"]
    typed = rows()
    if "time" not in columns and "post_time" in columns and "post_time" not in chosen:
        # A table of snapshots in a database has the time of each under "created_at".
        times = typed.group_by("cascade").agg(pl.col("post_time").n_unique())["post_time"]
        if (times > 1).sum() > 0.5 * len(times):
            sample = swap("post_time", "time")
            typed = rows()
    elif dated and "time" in columns and not {"post_time", "date"} & set(columns) and "time" not in chosen:
        once = typed["cascade"].is_unique().all() and not is_among(columns["time"], names.READ_TIMES)
        times = typed["time"].to_physical()
        # One export's "Date" that differs by days from row to row is each post's.
        if (
            once
            and len(typed)
            and typed["time"].dtype == INSTANT
            and (times - times.min() >= DAY * MICROSECONDS).any()
            and columns.get("cascade") != "cascade"
        ):
            sample = swap("time", "post_time")
            return rows()
    if "time" in columns:
        plan.from_zero = numbers_intervals(plan, typed)
        plan.midnights_are_dates = _are_dates(sample["time"], typed, plan, trial, workbook)
    return typed


def _unit(time: pl.Series, columns: dict[str, str], trial: Reading) -> float | None:
    """The seconds in the unit of a column of ages; None for a column of dates."""
    unit = names.unit_of(columns["time"])
    if time.dtype.is_temporal() or trial.options.numeric_times not in (None, "relative"):
        return None
    numbers = as_counts(time) if time.dtype.is_numeric() else time.cast(pl.Float64, strict=False)
    if 2 * numbers.count() <= time.count():
        spelled = time.dtype == pl.String and time.str.contains(r"(?i)^\d+ ?[mhd][a-z]*$|^day ?\d+$").all()
        return (unit or 1) if spelled else None
    # Whether such numbers are a spreadsheet's days or seconds is for the reader of times to ask.
    days = numbers.is_between(36_526, 54_789).all() and trial.options.numeric_times is None
    return (unit or 1) if (numbers.quantile(0.5) or 0) < _OLDEST_AGE and not days else None


def _are_dates(written: pl.Series, rows: pl.DataFrame, plan: Plan, trial: Reading, workbook: bool) -> bool:
    """Whether times that are all midnight stand for dates, as in a workbook or a pandas column."""
    if rows["time"].dtype != INSTANT or plan.unit or not is_midnight(rows["time"], trial.timezone).all():
        return False
    if written.dtype == pl.String and written.str.contains(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d)").any():
        return False
    if workbook or re.search("date$|day|日期", squash(plan.columns["time"])):
        return True
    counted = pl.any_horizontal(pl.selectors.by_name(names.counters_in(plan.columns)) > 0)
    return (
        "post_time" in rows
        and bool(names.counters_in(plan.columns))
        and len(rows.filter(pl.col("time") <= pl.col("post_time"), counted)) > 0
    )


def _are_readings(table: Table, rows: pl.DataFrame, plan: Plan, of_events: dict[str, str]) -> bool:
    """Whether rows with a post, a time and counts, and nobody who acted, are readings and not events."""
    counters, time = (
        [name for name in names.counters_in(plan.columns) if name in rows],
        plan.columns.get("time", ""),
    )
    posts = rows["cascade"].n_unique()
    if posts == len(rows) or not time or is_among(time, names.READ_TIMES) or "cascade" not in of_events:
        return True
    polled = evidence.is_polled(rows)
    given = rows.select(pl.any_horizontal(pl.selectors.by_name(counters).is_not_null())).to_series().sum()
    # A count on a post's own row, or the same on each of its events, is a fact about the post.
    if given <= posts:
        return False
    if polled or plan.counts or plan.stating("new"):
        return True
    changes = evidence.Changes.of(rows, counters)
    if not changes.count:
        if len(rows) >= 3 * posts or "reported" in of_events:
            return False
    elif changes.kind == "total" or (len(counters) > 1 and "post_time" in plan.columns):
        return True
    elif (rows["time"].to_physical() == 0).sum() >= posts:
        return False
    raise _events_or_readings(table, plan.columns[counters[0]])


def _events_or_readings(table: Table, column: str) -> RipplecastError:
    return RipplecastError(
        "events_or_readings",
        'It is unclear whether each row of {table} is one share, or a reading of the counter "{column}". '
        "For single shares give {@format:events}, and for readings {@counts:total} or {@counts:new}.",
        table=table.name,
        column=column,
    )
