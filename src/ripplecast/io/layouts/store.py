"""A store that `ingest` or a server writes, as it stands when the reading begins."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.formats.sources import Source
from ripplecast.io.formats.tables import batches
from ripplecast.io.options import Reading
from ripplecast.store.catalogue import EVENTS, POSTS, StoreReader, is_store

TIMEZONE = "UTC"


def recognises(source: Source) -> bool:
    return source.named and is_store(source.path)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    for source in sources:
        store = StoreReader(source.path)
        ends = store.ends()
        reading.shown_timezone = store.timezone
        for events in store.frames(EVENTS, 0, ends[EVENTS]):
            reading.report.rows += len(events)
            reading.report.columns |= {name: name for name in events.columns}
            yield from batches(events)
        if "parent" in reading.report.columns:
            reading.report.columns["parent"] = store.setting("parent column", "parent")
        if (posts := store.posts(ends[POSTS])) is not None:
            reading.posts.append(posts)
