"""What a live model learns from."""

import numpy as np
import polars as pl

from ripplecast.io.assembly.assemble import assemble
from ripplecast.models.base import History
from ripplecast.store.catalogue import EVENTS, StoreReader

MOST_EVENTS = 10_000_000
"""From a larger store, training takes a sample of whole posts."""


def history(store: StoreReader, checkpoint: int) -> History:
    stored = sum(segment.rows for segment in store.segments(EVENTS))
    sample = pl.col("cascade").hash() % 10_000 < 10_000 * MOST_EVENTS / max(stored, 1)
    log = assemble(
        store.frames(EVENTS, where=sample), posts=store.posts(where=sample), timezone=store.timezone
    )
    return History(log, np.flatnonzero(log.start <= checkpoint), checkpoint)
