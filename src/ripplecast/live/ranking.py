"""The posts in memory, as candidates for a ranking."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cutoffs
from ripplecast.live.shelf import Shelf
from ripplecast.live.tracker import NEVER
from ripplecast.ranking import Candidates, Part, Rows


@dataclass(frozen=True, repr=False, eq=False)
class Tracked(Candidates):
    now: int
    codes: NDArray[np.int64]
    """Each candidate's code in the tracker."""


def growing(shelf: Shelf, now: int, horizon: float, posted: tuple[int, int] = (0, NEVER)) -> Tracked:
    """The posts growing at `now`: all, or those made from the first of `posted` up to the second."""
    tracker = shelf.tracker
    start = tracker.starts()
    age = (now - start) / MICROSECONDS
    codes = np.flatnonzero((start >= posted[0]) & (start < min(posted[1], now + 1)) & (age < horizon))

    def load(rows: Rows) -> list[Part]:
        return [
            Part(
                np.searchsorted(codes, tracker.codes(log.ids.gather(positions))),
                log,
                Cutoffs(positions, log.ages_at(now)[positions]),
            )
            for log, positions in shelf.logs(codes[rows])
        ]

    return Tracked(age[codes], tracker["shares"][codes], age[codes], load, now, codes)


def plain_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values, to keep or send."""
    times = pl.selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    return json.loads(table.with_columns(times).write_json())
