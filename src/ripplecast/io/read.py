"""Read a log from files or from a table in memory."""

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from io import IOBase
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note, task
from ripplecast._core.validation import as_names
from ripplecast.cascades import Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.assembly.facts import without_text
from ripplecast.io.checks import checked
from ripplecast.io.formats.sources import InMemory, Source, find
from ripplecast.io.formats.tables import Table, naming, prefetched
from ripplecast.io.layouts import totals
from ripplecast.io.layouts.events import exported_again, is_side_table, take_side_tables
from ripplecast.io.layouts.registry import layout, recognise
from ripplecast.io.options import Reading, ReadOptions
from ripplecast.io.parsing.events import side_of
from ripplecast.io.posts import completeness_note, select
from ripplecast.io.report import ReadReport
from ripplecast.io.write import flatten

# What a folder holds beside its log is passed over unless it has one of these suffixes.
_DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".gz"}


def read(
    source: Any,
    *,
    users: Any = None,
    posts: Any = None,
    where: Mapping[str, Any] | None = None,
    measure: str | None = None,
    counts: str | None = None,
    read_at: str | date | float | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    numeric_times: str | None = None,
    repeated_hour: str | None = None,
    first_row: str | None = None,
    overlap: str | None = None,
    messages: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    report: ReadReport | None = None,
) -> Cascades:
    """Read a log. Every command that takes a log has these options as flags.

    Args:
        source: Files, a folder, a glob, a store, bytes, a Polars, pandas or Arrow table, or a log.
        users: A table of users, as a path or in memory: degree, gender, age, region.
        posts: A table of posts: title, category, post time and any other columns.
        where: Keep only these posts, as in `{"category": "news"}`.
        measure: What is counted and forecast: shares, views, likes, comments, or a column of totals by its
            own name. By default the first of these that the log has.
        counts: total or new: whether a reading is the running total or the increase since the one before.
            Needed only where the values do not show it.
        read_at: When a file was read, if neither its rows nor its name say. For exports that are named by
            their day, it may be the hour alone, as in "09:00".
        format: The layout, where it should not be recognised from the content.
        columns: The file's name for any of ours, as in `{"time": "sent_at"}`. An empty name leaves one out,
            and `"posts.csv:cascade"` chooses for one file.
        timezone: The zone of times that have no offset.
        dates: day-first, month-first or year-first, for dates such as 04/03/26.
        numeric_times: epoch, relative (seconds since the post) or excel, for times that are numbers.
        repeated_hour: earliest or latest, for a local time that came twice because the clocks went back.
        first_row: post or share: what a post's earliest row is, where no row says that it is the post.
        overlap: repeated or new: what equal rows in different files are, where they have no user or id.
        messages: In a table of messages, take each message for a user, as the nodes of a reply thread are.
        encoding: The text encoding, where it should not be recognised.
        sheet: The sheet of a workbook.
        keep: Further columns of the log to keep as facts about each post.
        strict: Whether a row that cannot be used is an error.
        report: A report to fill in, which then tells how far a failed reading came.

    Returns:
        The log. Its `report` says what was matched, repaired and set aside.

    Example:
        >>> import ripplecast as rc
        >>> rc.read("examples/shares.csv", posts="examples/posts.csv")
        Cascades(160 posts, 4,994 shares, simulated)
    """
    options = {name: value for name, value in locals().items() if name in ReadOptions.__annotations__}
    options["keep"] = [*as_names(keep), *(where or ())]
    if isinstance(source, Cascades):
        options |= {"measure": measure or source.measure, "timezone": timezone or source.timezone}
    reading = Reading.of(report, **options)
    if isinstance(source, Cascades) and users is None and posts is None:
        log = replace(source, timezone=reading.timezone) if timezone else source
        log = totals.with_measure(log, measure)
        return select(log, where) if where else log
    with (
        task("Reading the log"),
        closing(typed_batches(source, reading, users=users, posts=posts)) as batches,
    ):
        log = assemble(
            prefetched(batches),
            users=reading.users,
            posts=reading.posts,
            report=reading.report,
            local_zone=reading.zone,
            overlap=overlap,
        )
    log = checked(_without_deleted(replace(log, timezone=reading.zone()), reading.deleted), reading)
    if users is not None and log.user is None:
        raise RipplecastError(
            "no_user_to_join",
            "The log has no user column to join the table of users on. Try {@columns:user=NAME}.",
        )
    log = totals.with_measure(log, reading.options.measure)
    totals.check(log, reading)
    log = select(log, where) if where else log
    for message in filter(None, [*reading.report.notes(), completeness_note(log)]):
        note(message)
    return log


def _without_deleted(log: Cascades, deleted: list[str]) -> Cascades:
    """The log without the text of deleted posts, whose ids may start with that of a deleted account."""
    if not deleted:
        return log
    gone = log.ids.is_in(deleted) | log.ids.str.extract("^at://([^/]+)").is_in(deleted).fill_null(False)
    return replace(log, posts=without_text(log.posts, gone))


def input_files(log: Cascades, options: Mapping[str, Any]) -> list[object]:
    """What was read to make a log with these options."""
    return [*(log.report.files if log.report else ()), options.get("users"), options.get("posts")]


def typed_batches(
    source: Any, reading: Reading, *, users: Any = None, posts: Any = None
) -> Generator[pl.DataFrame, None, None]:
    """Step one for any source: typed events in batches. By the end, `reading` holds the side tables."""
    with TemporaryDirectory(prefix="ripplecast-") as folder:
        scratch = Path(folder)
        events = _events(flatten(source) if isinstance(source, Cascades) else source, reading, scratch)
        # The first batch settles the layout's time zone. A faulty side table should then show at once.
        yield from islice(events, 1)
        own = side_tables(users, "user", reading), side_tables(posts, "cascade", reading)
        yield from events
    # The user's own side tables come last, and so override the others.
    reading.users += own[0]
    reading.posts += own[1]


def _sources(source: Any, reading: Reading, scratch: Path) -> list[Source]:
    if isinstance(source, IOBase):
        content = source.read()
        source = content.encode() if isinstance(content, str) else content
    if isinstance(source, bytes):
        (scratch / "data").write_bytes(source)
        return [Source(scratch / "data", "The data", reading, scratch)]
    items = list(source) if isinstance(source, list | tuple | set | Iterator) else [source]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [each for path in items for each in find(os.fspath(path), reading, scratch)]
    with naming([]):
        return [InMemory(table, reading, scratch) for table in items]


def _events(source: Any, reading: Reading, scratch: Path) -> Iterator[pl.DataFrame]:
    groups, sides = _by_layout(_sources(source, reading, scratch), reading)
    reading.report.layout = ", ".join(groups)
    reading.report.files = [source.name for sources in (*groups.values(), sides) for source in sources]
    for name, sources in groups.items():
        reading.use_zone(layout(name).TIMEZONE)
        with naming(source.name for source in sources):
            yield from filter(len, layout(name).read(sources, reading))
    with naming(source.name for source in sides):
        take_side_tables([table for source in sides for table in source.tables], reading)


def _by_layout(named: list[Source], reading: Reading) -> tuple[dict[str, list[Source]], list[Source]]:
    """Every file once, under its layout's name or among the side tables. Folders are looked into."""
    forced = reading.options.format and reading.options.format.lower().replace("_", "-")
    if forced:
        layout(forced)
    groups: dict[str, list[Source]] = {}
    any_known = False
    waiting, seen, sides, unrecognised = named[::-1], set(), [], []
    while waiting:
        source = waiting.pop()
        if source.path.resolve() in seen:
            continue
        seen.add(source.path.resolve())
        with naming([source.name]):
            name = recognise(source)
            if name is None and source.kind in ("folder", "zip"):
                waiting += source.members()[::-1]
            elif name == "events" and is_side_table(source):
                sides.append(source)
            elif name or source.named:
                any_known |= name is not None
                groups.setdefault(forced or name or "events", []).append(source)
            elif source.path.suffix.lower() in _DATA_SUFFIXES and source.tables:
                unrecognised.append(source)
    unknown = unrecognised + [source for sources in groups.values() for source in sources]
    if not any_known and forced in (None, "totals") and totals.are_series(unknown):
        return {"totals": unknown}, sides
    shared = [] if forced or reading.options.columns else groups.get("events", [])
    if shared[1:] and exported_again(shared) and all(map(totals.recognises, shared)):
        groups.setdefault("totals", []).extend(groups.pop("events"))
    if len(groups) > 1:
        # Beside events, a list of posts describes them, and its counts are those that the source reports.
        for source in [source for source in groups.get("totals", ()) if totals.lists_posts(source)]:
            groups["totals"].remove(source)
            name = recognise(source, without="totals") or "events"
            is_side = name == "events" and is_side_table(source)
            (sides if is_side else groups.setdefault(name, [])).append(source)
        groups = {name: sources for name, sources in groups.items() if sources}
    if not groups and (sides or unrecognised):
        return {forced or "events": sides + unrecognised}, []
    if not groups:
        raise RipplecastError(
            "holds_no_log", "{files} holds no log.", files=[source.name for source in named] or "[]"
        )
    for source in unrecognised:
        note(
            "file_passed_over",
            "Passed over {file}: it has no known layout, nor columns for the post and the time.",
            file=source.name,
        )
    reading.report.passed_over = [source.name for source in unrecognised]
    return groups, sides


def open_tables(source: Any, reading: Reading, scratch: Path) -> list[Table]:
    """The plain tables in files or folders, or a table in memory, whatever they hold."""
    found = _sources(source, reading, scratch)
    files = [file for each in found for file in (each.members() if each.kind == "folder" else [each])]
    with naming(file.name for file in files):
        tables = [table for file in files for table in file.tables]
    if not tables:
        raise RipplecastError("files_are_empty", "{files} is empty.", files=[each.name for each in found])
    return tables


def side_tables(source: Any, key: str, reading: Reading) -> list[pl.DataFrame]:
    """The typed table of users or of posts in any source, by its `key`: user or cascade."""
    if source is None:
        return []
    with TemporaryDirectory(prefix="ripplecast-") as folder:
        tables = open_tables(source, reading, Path(folder))
        with naming(table.name for table in tables):
            return [pl.concat([side_of(table, key, reading) for table in tables], how="diagonal_relaxed")]
