"""Decide from its names and a sample of its rows whether a table holds readings, or single events."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import counter_column
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import (
    INCREASE,
    ORIGINAL_NAMES,
    counter_of,
    first_named,
    is_among,
    match_columns,
    squash,
    words_of,
)
from ripplecast.io.parsing.events import renamed
from ripplecast.io.parsing.numbers import COUNTED
from ripplecast.io.report import LINE
from ripplecast.io.totals import evidence, names
from ripplecast.io.totals.plan import Plan
from ripplecast.io.totals.timing import TIME_OF_DAY, settle_times

_SAMPLE_ROWS, _MOST_SPARE_COLUMNS = 20_000, 50
_OF_EVENTS = re.compile(
    r"(retweet|repost)(id|ed.)|^reblogid|referenced(tweets|posts)|^parent|from(uid|user)|^(share|repost"
    r"|retweet|forward|event)d?(time|at)$|(转发|分享|评论)时间|commentid|评论id|来源用户|上级"
)
_A_COUNT = rf"^\W{{0,3}}\d[\d\W]*(\w\W*|[eE]\+\d+)?{COUNTED}?$"
_A_DATE = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d"
_PUBLISHED = "(?i)publi|post|creat|sent|live|releas|upload|[发發上推刊]"
_OTHER = "\0other "
"""Marks a column of the sample that is looked at, and is none of ours."""


def plan_of(table: Table, reading: Reading, *, dated: bool, workbook: bool = False) -> Plan | None:
    """How to read the table as readings, or None if it holds something else.

    `dated` says that a time of reading is known from outside the table.
    """
    options, forced = reading.options, reading.options.format is not None
    columns, of_events = names.match(table.columns, options), match_columns(table.columns, options.columns)
    actors = {ours: theirs for ours, theirs in of_events.items() if ours in ("user", "action")}
    if dated and names.counters_in(columns) and not actors and not _links_events(table):
        columns = _facts_by_values(table, columns, options.columns or {}) | columns
    taken = {*columns.values(), *of_events.values()}
    spare = [name for name in table.columns if name not in taken][:_MOST_SPARE_COLUMNS]
    could_count = names.counters_in(columns) or (spare and "time" in columns and (forced or not actors))
    if not (could_count and {"cascade", "title"} & set(columns)) or (_links_events(table) and not forced):
        return None

    trial = _trial(reading)
    looked_at = columns | {_OTHER + name: name for name in [*spare, *actors.values()]}
    sample = next((rows.head(_SAMPLE_ROWS) for rows in renamed(table, looked_at, trial) if len(rows)), None)
    if sample is None:
        return Plan(columns) if names.counters_in(columns) and not actors else None
    held = {theirs: name for name, theirs in looked_at.items()}
    stated = "action" in columns and (values.as_text(sample["action"]).str.to_lowercase() == "reading").all()
    columns = {ours: theirs for ours, theirs in columns.items() if _fits(ours, sample[ours])}
    if not {"time", "post_time"} & set(options.columns or ()) and {"cascade", "title"} & set(columns):
        columns |= _time_by_values(columns, sample, spare)
    day = first_named(spare, names.POST_DATES)
    if day and "post_time" in sample and values.as_text(sample["post_time"]).str.contains(TIME_OF_DAY).any():
        columns["post_date"] = day
    plan = Plan(columns, BEIJING if names.is_in_beijing_time(table.columns) else "UTC", options.counts)
    sample = sample.with_columns(sample[held[theirs]].alias(ours) for ours, theirs in columns.items())
    if not (forced or stated) and _names_actors(sample, actors, plan):
        return None
    if names.is_youtube(table.columns):
        plan.counts = plan.counts or ("new" if "time" in columns else "total")
    elif stated or INCREASE in columns:
        plan.counts = plan.counts or "total"
    try:
        rows = settle_times(sample, plan, trial, dated=dated, workbook=workbook)
    except RipplecastError:
        # The same fault stops the real reading, unless the other files settle it.
        return plan if names.counters_in(columns) else None

    named = bool(names.counters_in(columns))
    if named and not (forced or stated or _are_readings(table, rows, sample, plan, of_events)):
        return None
    if spare and "time" in columns and len(rows):
        spare = [name for name in spare if name not in columns.values()]
        others = rows.select(LINE).join(sample.unique(LINE), on=LINE, maintain_order="left")
        if named or forced or options.counts or evidence.is_polled(rows):
            found = evidence.counting_columns(
                rows, [others[_OTHER + name].alias(name) for name in spare], named
            )
            if found and not (named or forced or options.counts):
                raise _events_or_readings(table, found[0])
            columns |= {counter_column(name): name for name in found}
    return plan if names.counters_in(columns) else None


def _facts_by_values(table: Table, columns: dict[str, str], chosen: Mapping[str, str]) -> dict[str, str]:
    """In an export with unknown headers, the title is the one column of texts, and the post time of dates."""
    wanted = {"title": {"cascade", "title"}, "post_time": {"time", "post_time"}}
    if not (lacking := [ours for ours, known in wanted.items() if not known & {*columns, *chosen}]):
        return {}
    spare = [each.drop_nulls() for each in table.sample if each.count() and each.name not in columns.values()]
    dates = [each.name for each in spare if each.str.contains(_A_DATE).all()]
    worded = [each for each in spare if each.name not in dates and not each.str.contains(_A_COUNT).all()]
    texts = [each.name for each in worded if each.n_unique() > 0.7 * len(table.sample)]
    found = {"title": texts, "post_time": [name for name in dates if re.search(_PUBLISHED, name)]}
    return {ours: found[ours][0] for ours in lacking if len(found[ours]) == 1}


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


def _fits(ours: str, sample: pl.Series) -> bool:
    """Whether a column's values fit its name: "comments" may as well hold their text."""
    if sample.dtype.is_nested() or ours == "action":
        return False
    if ours == INCREASE:
        return values.as_text(sample).str.to_lowercase().is_in(("true", "false")).all()
    if ours == "time" and sample.dtype == pl.String:
        # Meta's exports say "Lifetime" there.
        return sample.str.contains(r"\d").any() or not sample.count()
    if not counter_of(ours) or sample.dtype.is_numeric():
        return True
    given = values.as_text(sample).filter(~values.is_blank(sample))
    return 2 * given.str.contains(_A_COUNT).sum() >= len(given)


def _time_by_values(columns: dict[str, str], sample: pl.DataFrame, spare: list[str]) -> dict[str, str]:
    """Changes to the match, where the time of reading has an unknown name or stands beside a plain "time"."""
    key = "cascade" if "cascade" in columns else "title"

    def varies(name: str) -> bool:
        return sample.n_unique([key, name]) > 1.5 * sample.n_unique(key)

    if "time" not in columns:
        flat = [name for name in spare if not sample[_OTHER + name].dtype.is_nested()]
        dates = [name for name in flat if _holds_dates(values.as_text(sample[_OTHER + name]), name)]
        found = [name for name in dates if varies(_OTHER + name)]
        return (
            {"time": found[0]}
            if len(found) == 1 and not ("post_time" in columns and varies("post_time"))
            else {}
        )
    if "date" in columns and "post_time" not in columns and varies("time") and not varies("date"):
        whole = values.as_text(sample["time"]).str.contains(_A_DATE).all()
        return {"post_time": columns["date"]} if whole and sample["date"].n_unique() > 1 else {}
    plain = not is_among(columns["time"], names.READ_TIMES) and not {"post_time", "date"} & set(columns)
    read = [name for name in spare if is_among(name, names.READ_TIMES)]
    return {"time": read[0], "post_time": columns["time"]} if plain and read and not varies("time") else {}


def _holds_dates(text: pl.Series, name: str) -> bool:
    epoch = r"|^1\d{9}(\d{3})?$" * bool(re.search(r"\b(at|on|ts|time)$", words_of(name)))
    return text.str.contains(_A_DATE + epoch).all()


def _names_actors(sample: pl.DataFrame, actors: dict[str, str], plan: Plan) -> bool:
    """Whether rows say what was done or who did it, as only events do."""
    if "action" in actors and not (written := sample[_OTHER + actors["action"]]).dtype.is_nested():
        actions = values.as_actions(written).drop_nulls()
        # A list of posts may have a "type", and every type of post is a post.
        telling = is_among(actors["action"], "action") or (actions != "post").any()
        if telling and 2 * len(actions) >= written.count() > 0:
            return True
    if "user" not in actors:
        return False
    if "cascade" in plan.columns:
        pairs = pl.DataFrame({"post": sample["cascade"], "user": sample[_OTHER + actors["user"]]})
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
    if not time or is_among(time, names.READ_TIMES) or "cascade" not in of_events:
        return True
    # A count on a post's own row, or the same on each of its events, is a fact about the post.
    if posts == len(rows):
        return (
            posts > 0 and sample.get_column("cascade", default=rows["cascade"]).drop_nulls().is_unique().all()
        )
    if plan.counts or plan.stating("new") or evidence.is_polled(rows.drop_nulls(counters[0])):
        return True
    changes = evidence.Changes.of(rows, counters)
    if not changes.count:
        if len(rows) >= 3 * posts or "reported" in of_events:
            return False
    elif changes.count > 5 and all(evidence.is_row_number(rows, name) for name in counters):
        return False
    elif changes.kind == "total" or (len(counters) > 1 and "post_time" in plan.columns):
        return True
    elif (rows["time"].to_physical() == 0).sum() >= posts or "degree" in of_events:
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
