"""Ingest files of any layout, whole or not at all."""

import json
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note, task
from ripplecast.io.assembly import overlap
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.checks import check_usable, checked
from ripplecast.io.options import Reading
from ripplecast.io.read import typed_batches
from ripplecast.io.report import LINE, LINES_PER_FILE
from ripplecast.live.feeds.batches import (
    profiles_of,
    reading_in,
    statements_of,
    storable,
    storable_posts,
    with_profiles,
)
from ripplecast.live.feeds.repeats import Piece, compared, event_keys
from ripplecast.live.feeds.source_files import SourceFile
from ripplecast.store.catalogue import EVENTS, POSTS, StoreReader, is_store
from ripplecast.store.folder import check_folder
from ripplecast.store.upkeep import tidy
from ripplecast.store.writer import REWRITTEN, BatchPart, Receipt, Statement, Store

_SELECTION = ("format", "columns", "sheet", "measure")
"""The options that choose a file's rows. With others of these, it is another source."""
_TIMING = ("timezone", "dates", "numeric_times", "repeated_hour", "encoding", "counts", "first_row")
"""The options that say what its rows mean. With others of these, the new reading replaces the old."""
_FEWEST_CHECKED, _MOST_CHECKED = 50, 200_000


def ingest(
    source: Any, store: Store | Path, *, users: Any = None, posts: Any = None, **options: Any
) -> Receipt:
    """Store a log. The options are those of `read`, and a store is made only once the log is found sound.

    What the store holds already is passed over. A file that was ingested before, when it was shorter or with
    other options for its times, replaces what it gave then.
    """
    zone, began = stated_zone(store), time.time()
    reading = reading_in(zone, {"strict": True, **options})
    with TemporaryDirectory(prefix="ripplecast-") as folder, task("Ingesting"):
        spool = _Spool(source, reading, Path(folder), began, users=users, posts=posts)
        check_usable(reading.report)
        if not stored_events(store):
            _check_sense(spool.pieces(None), reading)
        store = store if isinstance(store, Store) else Store(store)
        profiles, chosen = profiles_of(reading), asdict(reading.options)
        selection = json.dumps([chosen[name] for name in _SELECTION], sort_keys=True)
        timing = json.dumps([zone, {name: chosen[name] for name in _TIMING}])
        paths = [path for name in reading.report.files if (path := Path(name).expanduser()).is_file()]
        files = [SourceFile.of(path, store, selection) for path in paths]
        earlier = [piece for each in _reread(files, options, Path(folder)) for piece in each.pieces(profiles)]
        also = [
            *zone_statements(reading),
            *statements_of(reading),
            *(statement for file in files for statement in file.record(selection, timing, began)),
        ]
        with compared(store, spool.pieces(profiles), reading.options.overlap, earlier=earlier) as found:
            tables = [BatchPart(storable_posts(table), POSTS) for table in reading.posts]
            # The empty part makes the receipt count events, also where there are only tables of posts.
            parts = chain([BatchPart(pl.DataFrame())], map(BatchPart, found.new_rows()), tables)
            receipt = store.append(parts, also + [REWRITTEN] * bool(found.outdated), found.changes())
    for message in reading.report.notes():
        note(message)
    if replaced := sum(rows.sum() for rows in found.outdated.values()):
        note(
            "events_replaced",
            "Replaced {events:event|events} of an earlier reading of the same file.",
            events=replaced,
        )
    tidy(store, closing=True)
    return receipt + Receipt(0, found.repeated + spool.repeated)


def stored_events(store: Store | Path) -> int:
    path = store.path if isinstance(store, Store) else store.expanduser()
    return StoreReader(path).ends()[EVENTS] if is_store(path) else 0


def _check_sense(pieces: Sequence[Piece], reading: Reading) -> None:
    """Run the checks of `read` for a misread log on a sample of posts, unless it is too short."""
    if reading.report.rows >= _FEWEST_CHECKED:
        sample = pl.col("cascade").hash() % -(-reading.report.rows // _MOST_CHECKED) == 0
        trial = replace(
            reading, options=replace(reading.options, strict=False), report=deepcopy(reading.report)
        )
        if sampled := [rows for load in pieces if len(rows := load().filter(sample))]:
            checked(assemble(sampled, posts=reading.posts, report=trial.report), trial)


def stated_zone(store: Store | Path) -> str:
    """The zone that the user has given the store. One that it took from a file does not bind other files."""
    if isinstance(store, Store):
        return store.setting("stated timezone", "UTC")
    if is_store(path := store.expanduser()):
        reader = StoreReader(path)
        return reader.timezone if reader.format == 1 else reader.setting("stated timezone", "UTC")
    check_folder(path)
    return "UTC"


def zone_statements(reading: Reading) -> list[Statement]:
    """A store takes its first file's zone. A UTC that was only assumed gives way to a zone that is stated."""
    stated = reading.options.timezone
    shown = stated or reading.shown_timezone or reading.timezone
    assumed = """NOT EXISTS (SELECT 1 FROM settings
        WHERE name = 'stated timezone' OR (name = 'timezone' AND value != 'UTC'))"""
    both = f"""REPLACE INTO settings
        SELECT column1, ? FROM (VALUES ('timezone'), ('stated timezone')) WHERE {assumed}"""
    return [
        (both, [stated]) if stated else ("INSERT OR IGNORE INTO settings VALUES ('timezone', ?)", [shown])
    ]


class _Spool:
    """A log's storable rows, on the disk. Where its files overlap, each event is there once."""

    def __init__(self, source: Any, reading: Reading, folder: Path, ingested_at: float, **sides: Any) -> None:
        self._paths: list[Path] = []
        folder, keys = Path(mkdtemp(dir=folder)), []
        for events in typed_batches(source, reading, **sides):
            rows = storable(events, reading, ingested_at)
            anonymous = rows.filter(overlap.anonymous(rows))
            file = anonymous[LINE] // LINES_PER_FILE if LINE in rows else pl.lit(0, pl.Int64)
            keys.append(event_keys(anonymous).drop("user").with_columns(file=file))
            self._paths.append(folder / str(len(self._paths)))
            rows.drop(LINE, strict=False).write_ipc(self._paths[-1])
        self._repeats: list[pl.Series] = []
        if keys:
            found = overlap.between_files(pl.concat(keys), reading.options.overlap)
            overlap.report(found, reading.report)
            bounds = np.cumsum([0, *map(len, keys)]).tolist()
            self._repeats = [
                found.repeated.slice(first, len(each)) for first, each in zip(bounds, keys, strict=False)
            ]
        self.repeated = sum(int(each.sum()) for each in self._repeats)

    def pieces(self, profiles: pl.DataFrame | None) -> list[Piece]:
        def load(path: Path, repeats: pl.Series) -> pl.DataFrame:
            rows = pl.read_ipc(path.read_bytes())
            if repeats.any():
                anonymous = overlap.anonymous(rows)
                rows = rows.filter(~anonymous.scatter(anonymous.arg_true(), repeats))
            return with_profiles(rows, profiles)

        return [partial(load, *pair) for pair in zip(self._paths, self._repeats, strict=True)]


def _reread(files: Sequence[SourceFile], options: dict[str, Any], folder: Path) -> Iterator[_Spool]:
    """What the files gave when they were last ingested."""
    groups: dict[tuple[str, float], list[Path]] = defaultdict(list)
    for file in files:
        if earlier := file.earlier:
            path = file.path
            if earlier.size < file.size:
                path = Path(shutil.copy2(file.path, mkdtemp(dir=folder)))
                with path.open("r+b") as copy:
                    copy.truncate(earlier.size)
            groups[earlier.timing, earlier.stored].append(path)
    for (timing, ingested_at), paths in groups.items():
        zone, chosen = json.loads(timing)
        try:
            with muted():
                yield _Spool(
                    paths, reading_in(zone, options | chosen | {"strict": False}), folder, ingested_at
                )
        except RipplecastError:
            # They made sense only beside other files. Their rows are then compared like any others.
            continue
