"""Any table becomes the typed event table, row by row."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import ACTION
from ripplecast.io.formats.header import literal
from ripplecast.io.formats.tables import Table, merged
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.acceptance import accept, missing_columns
from ripplecast.io.parsing.actions import as_actions, as_flags, names_another
from ripplecast.io.parsing.columns import (
    INCREASE,
    LINK_COLUMNS,
    POST_PREFIX,
    POSTER,
    VIEW_TIME_NAMES,
    counter_of,
    is_among,
    match_columns,
    squash,
)
from ripplecast.io.parsing.matching import match
from ripplecast.io.parsing.numbers import as_counts, as_totals
from ripplecast.io.parsing.partial import completed, with_whole_times
from ripplecast.io.parsing.samples import holds_times
from ripplecast.io.parsing.times import INSTANT, SPAN, as_times
from ripplecast.io.report import LINE

EVENT_SCHEMA: dict[str, Any] = {
    **{"cascade": pl.String, "time": INSTANT, "user": pl.String, "parent": pl.String, "action": ACTION},
    **{"degree": pl.Float32, "channel": pl.String, "parent_channel": pl.String},
    **{"gender": pl.String, "age": pl.Float32, "region": pl.String},
    **{"title": pl.String, "link": pl.String, "category": pl.String, "length": pl.Int64},
    **{"publisher": pl.String, "subscribers": pl.Int64, "post_time": INSTANT, "reported": pl.Int64},
    **{"simulated": pl.Boolean, "post_added": pl.Boolean, "inferred": pl.Boolean, INCREASE: pl.Boolean},
    **dict.fromkeys((POSTER, *LINK_COLUMNS), pl.String),
    "tracked": pl.Boolean,
}

Matches = Sequence[tuple[Table, dict[str, str]]]

UNREADABLE_TIME = Message("unreadable_time", "an unreadable time")
NO_POST_ID = Message("no_post_id", "no post id")
NO_ACTION = Message("no_action", "no action")
UNKNOWN_ACTION = Message("unknown_action", "an unknown action")
_NO_TIME = Message("no_time", "no time")
_NOT_A_TIME = Message("not_date_or_time", "which is not a date or a time")
_NOT_AN_ACTION = Message("not_an_action", "which is not post, share, view, like or comment")
# The columns that a row needs: the reason for a blank cell, that for an unreadable one, and what is wrong.
_NEEDED = {
    "time": (_NO_TIME, UNREADABLE_TIME, _NOT_A_TIME),
    "action": (NO_ACTION, UNKNOWN_ACTION, _NOT_AN_ACTION),
    "cascade": (NO_POST_ID, None, None),
}
# Each flag's action where it is set, and where it is not.
_FLAGS = (("is_share", "share", "post"), ("is_post", "post", "share"), ("shared", "share", "view"))
SUM_WORDS = "total totals grand_total 合计 总计"
_WORDS = dict.fromkeys(("channel", "parent_channel"), values.CHANNEL_WORDS) | {"gender": values.GENDER_WORDS}
_NEGATIVE = Message("negative_degree", "but a degree cannot be negative. Leave an unknown one empty")


def type_of(name: str) -> Any:
    """The type of a column of typed rows. Further facts about a post are text."""
    return pl.Float64 if counter_of(name) else EVENT_SCHEMA.get(name, pl.String)


def events_of(
    tables: Sequence[Table], reading: Reading, action_of: Callable[[Table], str | None] = lambda _: None
) -> Iterator[pl.DataFrame]:
    """The typed rows of event tables, in batches. `action_of` serves tables without that column."""
    found = []
    if len(tables) > 1:
        # The first match holds for each table with the same header, so it is made on the best evidence.
        with suppress(RipplecastError):
            match(max(tables[:5], key=lambda table: len(table.sample)), reading)
    for table in tables:
        # Other choices may be meant for a side table, and are checked once all is read.
        chosen = [ours for ours in ("user", "parent", "action") if reading.chosen(table.name).get(ours)]
        found.append((table, accept(table, match(table, reading), ["cascade", "time", *chosen], reading)))

    # Where views have a table of their own, so have shares, and neither holds the post.
    views = {table.name for table, matched in found if is_among(matched["time"], VIEW_TIME_NAMES)}
    others = "share" if views or reading.options.first_row == "share" else None

    def implied(table: Table) -> str | None:
        return action_of(table) or ("view" if table.name in views else others)

    for action, alike in groupby(found, lambda pair: implied(pair[0])):
        for batch, matched in matched_batches(list(alike), reading, among=found):
            batch = _without_tracking(_with_action(batch, matched, action, reading), matched)
            if len(events := typed(batch, reading, matched)):
                yield events


def _with_action(
    batch: pl.DataFrame, matched: Mapping[str, str], implied: str | None, reading: Reading
) -> pl.DataFrame:
    """Rows with their action, where a flag, a parent or the table gives it."""
    if "is_share" in matched and matched["is_share"] == matched.get("parent"):
        batch, is_share = batch.drop("is_share"), names_another(batch["parent"], batch["user"])
        if not (implied or reading.options.first_row):
            return batch.with_columns(implied=pl.when(is_share).then(pl.lit("share", ACTION)))
    for flag, yes, no in _FLAGS:
        if flag in batch.columns:
            action = pl.when(as_flags(batch[flag])).then(pl.lit(yes, ACTION)).otherwise(pl.lit(no, ACTION))
            return batch.drop(flag).with_columns(action=action)
    return batch.with_columns(action=pl.lit(implied, ACTION)) if implied and "action" not in batch else batch


def _without_tracking(batch: pl.DataFrame, matched: Mapping[str, str]) -> pl.DataFrame:
    """Where a post is known by its address, the marks of a campaign or a click do not make it another."""
    if batch["cascade"].dtype != pl.String or not re.search("(?i)url|link|location|链接", matched["cascade"]):
        return batch
    return batch.with_columns(values.without_tracking(batch["cascade"]))


def matched_batches(
    found: Matches, reading: Reading, among: Matches = ()
) -> Iterator[tuple[pl.DataFrame, dict[str, str]]]:
    """Untyped batches, with their matches. The times of all, or of `among`, settle their spelling."""
    reading.all_times = lambda: (
        batch[matched[ours]]
        for table, matched in among or found
        for ours in {"time", "date"} & set(matched)
        for batch in table.batches([matched[ours]], lambda _lines: None)
    )
    for matched, alike in groupby(found, key=lambda pair: pair[1]):
        for batch in merged(batch for pair in alike for batch in renamed(*pair, reading)):
            yield batch, matched
    reading.all_times = None


def fixed_columns(
    tables: Sequence[Table], needed: Mapping[str, str], optional: Mapping[str, str], reading: Reading
) -> Iterator[tuple[pl.DataFrame, dict[str, str]]]:
    """Untyped batches of a layout with fixed names, given as {ours: theirs}, each with the names found."""
    found = []
    for table in tables:
        wanted = {**needed, **optional, **reading.chosen(table.name)}
        available = {squash(name): name for name in table.columns if squash(name)}
        matched = {
            ours: available[squash(name)] for ours, name in wanted.items() if squash(name) in available
        }
        if missing := [ours for ours in needed if ours not in matched]:
            raise missing_columns(table, missing, [wanted[ours] for ours in missing], matched)
        found.append((table, accept(table, matched, (), reading)))
    return matched_batches(found, reading)


def renamed(table: Table, matched: Mapping[str, str], reading: Reading) -> Iterator[pl.DataFrame]:
    """A table's batches under our names, without empty rows and repeats of the header."""
    for batch in table.batches(list(dict.fromkeys(matched.values())), reading.broken):
        batch = pl.DataFrame([batch[LINE], *(batch[theirs].alias(ours) for ours, theirs in matched.items())])
        if sum(column.has_nulls() for column in batch) >= len(matched) - 1:
            batch = batch.filter(~_is_empty(batch.drop(LINE)))
        if len(batch) and _is_totals(batch.tail(1).drop(LINE)):
            reading.skip(Message("row_of_totals", "a row of totals"), batch[LINE].tail(1))
            batch = batch.head(-1)
        key = "time" if "time" in matched else next(iter(matched))
        if batch[key].dtype == pl.String and len(matched) > 1 and (batch[key] == matched[key]).any():
            batch = batch.filter(batch[key].ne_missing(matched[key]))
        yield batch


def _is_totals(row: pl.DataFrame) -> bool:
    """Whether a word such as Total stands for the row's id, or in any cell of a row without one."""
    key = row[next((name for name in ("cascade", "user") if name in row.columns), row.columns[0])]
    cells = [key] if key.count() else row.get_columns()
    return any(is_among(cell.item() or "", SUM_WORDS) for cell in cells if cell.dtype == pl.String)


def _is_empty(batch: pl.DataFrame) -> pl.Series:
    """Which rows are blank. A line of spaces has no separators, so only rows of one cell are stripped."""
    empty = batch.select(pl.sum_horizontal(pl.all().is_not_null()) <= 1).to_series()
    few = empty.arg_true()
    blank = batch[few].with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return empty.scatter(few, blank.select(pl.all_horizontal(pl.all().is_null())).to_series())


def typed(
    batch: pl.DataFrame, reading: Reading, names: Mapping[str, str] | None = None, ready: Sequence[str] = ()
) -> pl.DataFrame:
    """Rows under our column names, beside LINE, with our types and without those that cannot be used.

    `names` gives the file's own name for each column, for messages. The columns in `ready` are typed already.
    """
    names = names or {}
    reading.report.rows += len(batch)
    if "time" in names or "date" in batch.columns:
        with reading.placing(batch[LINE], names.get("time", "time")):
            batch = with_whole_times(batch, names.get("time", ""), reading)
    if "action" in batch.columns and batch["action"].dtype != ACTION:
        batch = _with_readings(batch)
    events = _convert(batch, reading, names, ready)
    if events["time"].has_nulls() and events["time"].dtype == INSTANT and batch["time"].dtype == pl.String:
        with reading.placing(batch[LINE], names.get("time", "time")):
            events = events.with_columns(completed(batch["time"], events, reading).alias("time"))
    for column, (missing, unreadable, problem) in _NEEDED.items():
        if column not in events.columns or not (unusable := events[column].is_null()).any():
            continue
        wrong, name = unusable & ~values.is_blank(batch[column]) & bool(problem), names.get(column, column)
        empty = Message("cell_is_empty", '"{column}" is empty', column=name)
        reading.set_aside(missing, batch[LINE].filter(unusable & ~wrong), empty)
        if unreadable and problem and wrong.any():
            holds = values.holds(values.first_of(batch[column], wrong), problem)
            detail = Message("cell_holds", '"{column}" {holds}', column=name, holds=holds)
            reading.set_aside(unreadable, batch[LINE].filter(wrong), detail)
        events, batch = events.filter(~unusable), batch.filter(~unusable)
    if events["time"].dtype == SPAN and "post_time" in events.columns and not events["post_time"].has_nulls():
        events = events.with_columns(time=pl.col("post_time") + pl.col("time"))
    # An action that a parent implies may be null, so it takes its name only after the checks above.
    return events.rename({"implied": "action"}, strict=False)


def _with_readings(batch: pl.DataFrame) -> pl.DataFrame:
    """Keep counters only on the rows that call themselves readings: an event's own likes are no total."""
    counters = [name for name in batch.columns if counter_of(name)]
    if not counters or not (stated := values.as_text(batch["action"]).str.to_lowercase() == "reading").any():
        return batch.drop(*counters, INCREASE, strict=False)
    action = pl.when(stated).then(pl.lit("reading", ACTION)).otherwise(as_actions(batch["action"]))
    return batch.with_columns(pl.when(stated).then(pl.selectors.by_name(counters)), action=action)


def _convert(
    batch: pl.DataFrame, reading: Reading, names: Mapping[str, str], ready: Sequence[str] = ()
) -> pl.DataFrame:
    lines, columns = batch[LINE], []
    for raw in batch:
        name = names.get(raw.name, raw.name)
        with reading.placing(lines, name):
            columns.append(raw if raw.name in ready else _column(raw, name, lines, reading).alias(raw.name))
    return pl.DataFrame(columns)


def _column(raw: pl.Series, name: str, lines: pl.Series, reading: Reading) -> pl.Series:
    match raw.name:
        case ours if ours in ("cascade", "user", "parent", "publisher", POSTER, "message", "parent_message"):
            return values.as_ids(raw)
        case "time":
            return as_times(raw, reading)
        case "action":
            return raw if raw.dtype == ACTION else as_actions(raw)
        case "channel" | "parent_channel" | "gender" | "region":
            return values.as_labels(raw, _WORDS.get(raw.name, {}))
        case "simulated" | "post_added" | "inferred" | "increase":
            return as_flags(raw)
        case "title" | "link" | "category" | "name":
            return values.as_text(raw)
        case "post_time":
            read = as_times(raw, reading, dated=True).cast(INSTANT)
        case "degree" | "age" | "length" | "subscribers" | "reported":
            read = as_counts(raw)
            if raw.name == "degree":
                values.refuse(read < 0, raw, _NEGATIVE)
            read = read.set(read < 0, None) if (read < 0).any() else read
            dtype = EVENT_SCHEMA[raw.name]
            read = (read.round() if dtype == pl.Int64 else read).cast(dtype)
        case ours if counter_of(ours):
            read = as_totals(raw)
        case _:
            return values.as_text(raw) if raw.dtype == pl.String else raw
    if read.null_count() > raw.null_count():
        unreadable = read.is_null() & ~values.is_blank(raw)
        if reading.options.strict or (raw.name == "degree" and unreadable.sum() > read.count()):
            kind = raw.name.replace("_", " ")
            values.refuse(unreadable, raw, Message("not_of_kind", "which is no {kind:word}", kind=kind))
        reading.unreadable(name, lines.filter(unreadable))
    return read


def side_of(table: Table, key: str, reading: Reading, names: Mapping[str, str] | None = None) -> pl.DataFrame:
    """A table of users or posts. A table of posts keeps its other columns too."""
    matched = match_columns(table.columns, names or reading.chosen(table.name), key=key)
    if key == "cascade" and "post_time" not in {*matched, *reading.chosen(table.name)}:
        named = (each for each in table.sample if re.match("(?i)upload|pub|posted|ctime|上传", each.name))
        if posted := next((each.name for each in named if holds_times(each)), None):
            matched["post_time"] = posted
    accept(table, matched, [key], reading, "users" if key == "user" else "posts")
    if key == "cascade":
        others = [name for name in table.columns if name not in matched.values() and name not in matched]
        matched |= {POST_PREFIX + literal(name): name for name in others}
    elif len(matched) == 1:
        raise missing_columns(table, ["degree"], ["degree", "gender", "age", "region"], matched)
    parts = [_convert(batch, reading, matched) for batch in renamed(table, matched, reading)]
    if not parts:
        return pl.DataFrame(schema={key: pl.String})
    side = pl.concat(parts).drop(LINE).drop_nulls(key)
    return side.rename(lambda name: name.removeprefix(POST_PREFIX))
