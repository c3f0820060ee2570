"""Plausibility checks on a log that has been read."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.cascades import UNKNOWN, Cascades
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import (
    STATES_ACTION,
    TRACKED,
    VAGUE_PARENT_NAMES,
    is_among,
    squash,
    words_of,
)
from ripplecast.io.parsing.events import NO_ACTION, NO_POST_ID, UNKNOWN_ACTION, UNREADABLE_TIME
from ripplecast.io.report import REPEATED_ROW, TAKEN_ID, THE_TABLE, ColumnError, ReadReport, key_of
from ripplecast.io.tally import Tally

# Fewer posts with a taken id, in number or as a part of all, are stray rows.
_MANY_TAKEN_IDS, _MANY_TAKEN_PART = 5, 0.05
_TOO_MANY_UNREADABLE = 0.2
"""A few unreadable times are damage. This many are a spelling that we do not know."""
_RUSH = 8
"""How much faster than usual the first ten posts turn up in a window. Whole real logs reached 6."""
_OF_OTHER_EVENTS = (NO_ACTION, UNKNOWN_ACTION, NO_POST_ID)
_NAMES_ORIGINAL = re.compile(
    r"(retweet|repost|reblog|reshar|forward|orig|root|parent).*\b[mu]?id\b|[原源父].*id"
)


def checked(log: Cascades, reading: Reading) -> Cascades:
    """The log, if it makes sense, with what the user's options and its own values correct."""
    log = with_first_row(log, reading.options.first_row)
    if _guesses_posts(log, reading) and {"post_time", "parent"}.isdisjoint(reading.report.columns):
        log = _with_old_posts(log)
    check(Tally.of(log), log, reading)
    return without_parents(log) if has_false_parents(log, reading, lambda: parents_are_users(log)) else log


def check(tally: Tally, log: Cascades, reading: Reading) -> None:
    """Refuse a log that cannot have been understood, and say what was assumed and what is unknown.

    `tally` counts the whole log. `log` gives only its columns and its clock, and may be any part of it.
    """
    report, options = reading.report, reading.options
    _check_ids(tally.posts, report)
    if report.layout != "store":
        check_usable(report)
    check_filled(tally.posts, report)
    for finding in report.set_aside.values() if options.strict else ():
        placed = Message("at_place", "{place}: {problem}", place=finding.places, problem=finding.reason)
        problem = placed if finding.places else finding.reason
        raise RipplecastError("unusable_row", "{problem}.", problem=problem)
    _check_choices(reading)
    # A store holds only what it has accepted, and totals have rules of their own.
    if report.layout not in ("store", "totals") and (sign := _implausible(tally, log, reading)):
        raise RipplecastError(sign)
    for message in (*_assumptions(tally, log, reading), *_unknowns(tally, log)):
        report.warn(message)


def with_first_row(log: Cascades, first_row: str | None) -> Cascades:
    """If the user says that each post's earliest row is the post, no post time is unknown."""
    if first_row != "post" or "unknown" not in log.posts:
        return log
    return replace(log, posts=log.posts.with_columns(pl.col("unknown").replace("post time", None)))


def _guesses_posts(log: Cascades, reading: Reading) -> bool:
    """Whether nothing but its being the earliest says which row is the post."""
    stated = STATES_ACTION & set(reading.report.columns) or reading.options.first_row
    return reading.report.layout == "events" and log.dated and not stated


def _with_old_posts(log: Cascades) -> Cascades:
    """In a window of a longer log, the old posts all turn up at once. Their post times are unknown."""
    if len(log) < 30 or log.clock is None or not (steps := np.diff(log.start)).any():
        return log
    spans = log.start[10:] - log.start[:-10]
    if np.median(spans) < _RUSH * max(spans[0], steps[steps > 0].min()):
        return log
    unknown = pl.when(pl.Series(~log.clock.looks_new(log.start))).then(pl.lit("post time"))
    return replace(log, posts=log.posts.with_columns(unknown=unknown))


def check_filled(rows: int, report: ReadReport) -> None:
    if not rows:
        raise RipplecastError(
            "log_is_empty",
            "{files} is empty: there are no posts, shares or views in it.",
            files=report.files[:3] or THE_TABLE,
        )


def check_usable(report: ReadReport) -> None:
    """Raise if so many rows were set aside that the file cannot have been understood."""
    unreadable = report.set_aside.get(key_of(UNREADABLE_TIME))
    if unreadable and unreadable.count >= max(_TOO_MANY_UNREADABLE * report.rows, min(2, report.rows / 2)):
        raise RipplecastError(
            "many_unreadable_times",
            "{first}. {count} of {rows} rows have such a time. "
            "Write times like 2026-03-04 09:00:00, or choose another column with {@columns:time=NAME}.",
            first=unreadable.first,
            count=unreadable.count,
            rows=report.rows,
        )
    # Most of what a tracker records, such as visits and sign-ups, is about no post.
    is_tracker = TRACKED.search(report.columns.get("action", "")) or "event" in report.unmatched
    others = (each.count for each in report.set_aside.values() if each.reason in _OF_OTHER_EVENTS)
    excused = sum(others) if is_tracker and report.unusable < report.rows else 0
    if 2 * (report.unusable - excused) > report.rows - excused:
        worst = max(report.set_aside.values(), key=lambda finding: finding.count)
        advice = Message(
            "leave_out_actions", " If that column holds no actions, leave it out with {@columns:action=}"
        )
        raise RipplecastError(
            "mostly_unusable",
            "{count} of {rows} rows cannot be used, most for this reason: {reason}. {first}.{advice}",
            count=report.unusable,
            rows=report.rows,
            reason=worst.reason,
            first=worst.first or worst.places,
            advice=advice
            if worst.reason in (NO_ACTION, UNKNOWN_ACTION) and worst.count == report.rows
            else "",
        )


def _check_ids(posts: int, report: ReadReport) -> None:
    """Refuse to merge different posts that share their ids."""
    taken = report.set_aside.get(key_of(TAKEN_ID))
    if not taken or report.layout == "store" or taken.count < max(_MANY_TAKEN_IDS, _MANY_TAKEN_PART * posts):
        return
    apart = Message(
        "read_files_apart",
        "Read the files separately (`ripplecast fit rrt --compare` sets them side by side), or give each "
        "its own ids.",
    )
    rename = Message(
        "give_own_ids", "Give each post its own id, or choose another column with {@columns:cascade=NAME}."
    )
    raise RipplecastError(
        "ids_taken",
        "{count} posts have the id of a different post, by another user or at another time.{first} "
        "Their shares cannot be told apart. {advice}",
        count=taken.count,
        first=Message("first_at", " First at {place}.", place=taken.places[0]) if taken.places else "",
        advice=apart if len(report.files) > 1 else rename,
    )


def _check_choices(reading: Reading) -> None:
    report = reading.report
    matches = [report.columns, *(table.columns for table in report.tables)]
    used = {squash(name) for matched in matches for name in matched.values()}
    for ours, theirs in (reading.options.columns or {}).items():
        if theirs and squash(theirs) not in used:
            available = [*report.columns.values(), *report.unmatched]
            message = Message(
                "chosen_column_missing",
                'There is no column "{theirs}" to take as {ours}. The columns are: {columns}.',
                theirs=theirs,
                ours=ours,
                columns=available,
            )
            raise ColumnError(message, [ours], available, report.columns)


def _implausible(tally: Tally, log: Cascades, reading: Reading) -> Message | None:
    """A sign that the log was misread, unless the user's options account for it."""
    report, options = reading.report, reading.options
    chosen = {name.rpartition(":")[2] for name in options.columns or ()}
    names, events = dict.fromkeys(("cascade", "time", "user"), "") | report.columns, tally.rows
    unused = report.unmatched and Message(
        "unused_columns", " Not used: {columns}.", columns=report.unmatched[:30]
    )
    looks_shared = tally.posts_titled_as_shares > max(0.5 * tally.posts, events, 1)
    # Each row is a cascade of its own where the id is the row's, and not its post's.
    alone = tally.lone_posts == tally.posts > (2 if not events else 4)
    meant = names["cascade"] == "cascade" or options.first_row == "post" or (events and "cascade" in chosen)
    doubted = report.layout == "events" or (report.layout == "messages" and not events)
    if not log.totals and (looks_shared or (alone and doubted and not meant)):
        return Message(
            "no_shares",
            'With "{column}" as the post\'s id, {rows} rows make {posts} separate posts. A share must name '
            "its original: choose that column with {@columns:cascade=NAME}. A list of posts or users is no "
            "log, and goes beside one, as {@posts} or {@users}.{unused}",
            column=names["cascade"] or names.get("message", "id"),
            posts=tally.posts,
            rows=report.rows,
            unused=unused or "",
        )
    is_timed = "time" in chosen or names.get("action") == "action" or log.resolution
    if events > 1 and not tally.later_rows and not is_timed:
        return Message(
            "all_at_age_zero",
            'By "{column}", everything happened at the moment of its post, so that seems to be the post\'s '
            "time. Choose the time of each event with {@columns:time=NAME}.{unused}",
            column=names["time"],
            unused=unused or "",
        )
    if reading.settled.get("numbers") == "epoch" and tally.posts_in_1970 > tally.posts / 2:
        return Message(
            "dates_in_1970",
            'As dates, the numbers in "{column}" lie around 1970. If they are seconds since each post, give '
            "{@numeric_times:relative}, and if they are seconds on one clock, {@numeric_times:epoch}.",
            column=names["time"],
        )
    repeats = report.repairs.get(key_of(REPEATED_ROW))
    by_user = "user" not in chosen and names["user"] not in ("", "user") and "message" not in names
    is_one_table = report.layout == "events" and len(report.files) == 1
    if repeats and repeats.count > report.rows / 2 and by_user and unused and is_one_table:
        return Message(
            "mostly_repeats",
            '{count} of {rows} rows have the same post, time and "{column}" as another, and would count '
            "once. Choose who acted with {@columns:user=NAME}, or confirm with "
            "{@columns:user={column}}.{unused}",
            count=repeats.count,
            rows=report.rows,
            column=names["user"],
            unused=unused,
        )
    return None


def _assumptions(tally: Tally, log: Cascades, reading: Reading) -> Iterator[Message]:
    report = reading.report
    # Beside post times, a row at its post's time is doubtful only where most posts have none.
    is_sure = "post_time" in report.columns and 2 * tally.added_posts <= tally.posts
    is_sure |= tally.rooted_posts > 0.9 * tally.posts or tally.added_posts == tally.posts
    if _guesses_posts(log, reading) and not is_sure:
        yield Message(
            "first_row_is_post",
            "No column says which rows are posts, so each post's earliest row was taken for the post "
            "itself. If all rows are shares, give {@first_row:share}.",
        )
    name = next((name for name in report.unmatched if _NAMES_ORIGINAL.search(words_of(name))), None)
    if name and report.layout == "events" and tally.lone_posts > tally.posts / 2:
        yield Message(
            "likely_column",
            '"{name}" is not used. If it names the original post, give {@columns:cascade={name}}.',
            name=name,
        )


def _unknowns(tally: Tally, log: Cascades) -> Iterator[Message]:
    if tally.untimed_posts and log.has_events:
        yield Message(
            "posts_untimed",
            "The time of {posts:post|posts} is unknown, as only later events are in the log. Give it "
            "with {@posts}, or take the first event's time with {@first_row:post}.",
            posts=tally.untimed_posts,
        )
    if tally.late_posts and log.has_events:
        yield Message(
            "posts_late",
            "The log did not see the start of {posts:post|posts}, whose counts are too low.",
            posts=tally.late_posts,
        )
    if log.clock is None:
        return
    last, *edges = log.as_times(np.append(log.clock.last, log.clock.gaps)).dt.to_string("%F %R")
    if tally.parts_with_strays:
        yield Message(
            "stray_times",
            "A few rows are dated far after the rest, so the log is taken to end at {time}. {@now} sets "
            "another end.",
            time=last,
        )
    if edges and log.has_events:
        yield Message(
            "log_has_gaps",
            "The whole log falls silent {gaps:time|times}, first from {start} to {end}. That is taken "
            "for a gap in the data, and not for the end of each post.",
            gaps=len(edges) // 2,
            start=edges[0],
            end=edges[1],
        )


def has_false_parents(log: Cascades, reading: Reading, are_users: Callable[[], bool]) -> bool:
    """Whether a column such as "source" was taken for the parent but names no user. The report is told."""
    report = reading.report
    name = report.columns.get("parent", "")
    if (
        log.parent is None
        or name in (reading.options.columns or {}).values()
        or not is_among(name, VAGUE_PARENT_NAMES)
        or are_users()
    ):
        return False
    report.unmatched.append(report.columns.pop("parent"))
    report.warn(
        Message(
            "false_parents",
            '"{name}" names no user of the log, so it is not used. Insist with {@columns:parent={name}}.',
            name=name,
        )
    )
    return True


def parents_are_users(log: Cascades) -> bool:
    """Whether any parent is a user of the log."""
    if log.user is None or log.parent is None:
        return False
    # An added post was given its first event's parent as its user, which proves nothing.
    users = np.delete(log.user, log.offsets[:-1][log.added])
    return bool(np.isin(log.parent[log.parent != UNKNOWN], users, kind="table").any())


def without_parents(log: Cascades) -> Cascades:
    """The log without its parents, and without the users that added posts took from them."""
    if log.user is not None and log.parent is not None:
        unnamed = log.posts["publisher"].is_null().to_numpy() if "publisher" in log.posts else True
        log.user[log.offsets[:-1][log.added & unnamed]] = UNKNOWN
    return replace(log, parent=None)
