"""Decide from its names and a sample of its rows whether a table holds readings, or single events."""

import re
from copy import deepcopy
from dataclasses import replace

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import counter_column
from ripplecast.io.formats.tables import Table, frame_table
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.actions import as_actions
from ripplecast.io.parsing.columns import INCREASE, ORIGINAL_NAMES, is_among, match_columns, squash
from ripplecast.io.parsing.events import renamed
from ripplecast.io.report import LINE
from ripplecast.io.totals import evidence, names
from ripplecast.io.totals.columns import holds_dates, match_by_values, with_later_rows
from ripplecast.io.totals.dates import is_bare, may_be_dated
from ripplecast.io.totals.plan import Plan
from ripplecast.io.totals.timing import settle_times

_SAMPLE_ROWS, _MOST_SPARE_COLUMNS = 20_000, 50
_OF_EVENTS = re.compile(
    r"(retweet|repost)(id|ed.)|^reblogid|referenced(tweets|posts)|^parent|from(uid|user)|^(share|repost"
    r"|retweet|forward|event)d?(time|at)$|(转发|分享|评论)时间|commentid|评论id|来源用户|上级"
)


def plan_of(table: Table, reading: Reading, *, workbook: bool) -> Plan | None:
    """How to read the table as readings, or None if it holds something else."""
    options, forced = reading.options, reading.options.format is not None
    columns, of_events = names.match(table.columns, options), match_columns(table.columns, options.columns)
    actors = {ours: theirs for ours, theirs in of_events.items() if ours in ("user", "action")}
    taken = {*columns.values(), *of_events.values()}
    spare = [name for name in table.columns if name not in taken][:_MOST_SPARE_COLUMNS]
    could_count = names.counters_in(columns) or (spare and "time" in columns and (forced or not actors))
    if not could_count or (_links_events(table) and not forced):
        return None
    # Reading on is needless where the names leave nothing open, and in a dated export without other dates.
    is_plain = {"cascade", "time", "post_time"} <= set(columns) and not is_among(columns["cascade"], "id")
    is_timed = "time" in columns or any(holds_dates(each) for each in table.sample if each.name in spare)
    if (spare or actors or not is_plain) and (is_timed or not may_be_dated(table)):
        table = with_later_rows(table, columns)
    columns = match_by_values(table, options)
    if not names.key_in(columns):
        return None
    trial, spare = _trial(reading), [name for name in spare if name not in columns.values()]
    sample = _sample(table, [*columns.values(), *spare, *actors.values()], trial)
    if sample is None:
        return Plan(columns) if names.counters_in(columns) and not actors else None
    action = sample.get_column(actors.get("action", LINE))
    stated = not action.dtype.is_nested() and (values.as_text(action).str.to_lowercase() == "reading").all()
    plan = Plan(columns, BEIJING if names.is_in_beijing_time(table.columns) else "UTC", options.counts)
    if not (forced or stated) and _names_actors(sample, actors, plan):
        return None
    if names.is_youtube(table.columns):
        plan.counts = plan.counts or ("new" if "time" in columns else "total")
    elif stated or INCREASE in columns:
        plan.counts = plan.counts or "total"
    try:
        rows = settle_times(table, sample, plan, trial, workbook=workbook)
    except RipplecastError:
        # The same fault stops the real reading, unless the other files settle it.
        return plan if names.counters_in(columns) else None

    named = bool(names.counters_in(columns))
    if named and not (forced or stated or _are_readings(table, rows, sample, plan, of_events)):
        return None
    counted = named or forced or options.counts
    if spare and "time" in columns and len(rows) and (counted or evidence.is_polled(rows)):
        others = rows.select(LINE).join(sample.unique(LINE), on=LINE, maintain_order="left")
        found = evidence.counting_columns(rows, [others[name] for name in spare], only_rising=named)
        if found and not counted:
            raise _events_or_readings(table, found[0])
        columns |= {counter_column(name): name for name in found}
    return plan if names.counters_in(columns) else None


def _sample(table: Table, wanted: list[str], trial: Reading) -> pl.DataFrame | None:
    """The first rows with their own types, and without empty ones."""
    if table.frame is not None:
        table = frame_table(table.frame.lazy().head(_SAMPLE_ROWS).collect(), table.name, 1)
    batches = renamed(table, {name: name for name in wanted}, trial)
    return next((rows.head(_SAMPLE_ROWS) for rows in batches if len(rows)), None)


def _links_events(table: Table) -> bool:
    """Whether a column names an original, a parent or the time of a share."""
    return any(_OF_EVENTS.search(squash(name)) or is_among(name, ORIGINAL_NAMES) for name in table.columns)


def _trial(reading: Reading) -> Reading:
    """A copy of the reading for a trial run, whose report is discarded."""
    report = replace(reading.report, set_aside={}, repairs={}, skipped={}, warnings=[])
    return Reading(
        replace(reading.options, strict=False),
        report,
        default_timezone=reading.default_timezone,
        settled=deepcopy(reading.settled),
    )


def _names_actors(sample: pl.DataFrame, actors: dict[str, str], plan: Plan) -> bool:
    """Whether rows say what was done or who did it, as only events do."""
    if "action" in actors and not (written := sample[actors["action"]]).dtype.is_nested():
        actions = as_actions(written).drop_nulls()
        # A list of posts may have a "type", and every type of post is a post.
        telling = is_among(actors["action"], "action") or (actions != "post").any()
        if telling and 2 * len(actions) >= written.count() > 0:
            return True
    if "user" not in actors:
        return False
    if "cascade" in plan.columns:
        pairs = pl.DataFrame({"post": sample[plan.columns["cascade"]], "user": sample[actors["user"]]})
        repeated = pairs.filter(pl.col("post").is_duplicated())
        users = repeated.group_by("post").agg(pl.col("user").drop_nulls().n_unique())["user"]
        if len(users):
            return (users > 1).sum() > 0.1 * len(users)
    time = plan.columns.get("time", "")
    if is_among(actors["user"], names.AUTHORS) or is_among(time, names.READ_TIMES):
        return False
    return bool(time) or len(names.counters_in(plan.columns)) < 2


def _are_readings(
    table: Table, rows: pl.DataFrame, sample: pl.DataFrame, plan: Plan, of_events: dict[str, str]
) -> bool:
    """Whether rows with a post, a time and counts, and nobody who acted, are readings and not events."""
    counters, time = names.counters_in(plan.columns), plan.columns.get("time", "")
    posts = rows["cascade"].n_unique()
    if not time or is_among(time, names.READ_TIMES) or (posts == len(rows) and "cascade" not in of_events):
        return True
    # A count on a post's own row, or the same on each of its events, is a fact about the post.
    if posts == len(rows):
        ids = sample[plan.columns["cascade"]] if "cascade" in plan.columns else rows["cascade"]
        return posts > 0 and ids.drop_nulls().is_unique().all()
    if plan.counts or plan.stating("new") or evidence.is_polled(rows.drop_nulls(counters[0])):
        return True
    changes = evidence.Changes.of(rows, counters)
    if not changes.count:
        if len(rows) >= 3 * posts or "reported" in of_events:
            return False
    elif changes.ones == changes.count > 5:
        # The column only numbers each post's rows.
        return False
    elif changes.kind == "total" or (len(counters) > 1 and "post_time" in plan.columns):
        return True
    elif (rows["time"].to_physical() == 0).sum() >= posts or "degree" in of_events:
        return False
    elif evidence.is_polled(rows.unique(["cascade", "time"])) and is_bare(sample[time]).all():
        # Each day is given in parts, which the reading itself then names.
        return True
    raise _events_or_readings(table, plan.columns[counters[0]])


def _events_or_readings(table: Table, column: str) -> RipplecastError:
    return RipplecastError(
        "events_or_readings",
        'It is unclear whether each row of {table} is one share, or a reading of the counter "{column}". '
        "For single shares give {@format:events}, and for readings {@counts:total} or {@counts:new}.",
        table=table.name,
        column=column,
    )
