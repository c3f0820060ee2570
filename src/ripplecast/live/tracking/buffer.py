"""Stored rows in memory, in chunks, from which those of a few posts can be picked quickly."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, map_threads, read_only
from ripplecast.cascades import LABELS, UNKNOWN
from ripplecast.io.parsing.columns import INCREASE, LINK_COLUMNS, POSTER, counter_of
from ripplecast.live.tracking.summary import NEVER, Codes
from ripplecast.store.catalogue import EVENTS

_CHUNK_ROWS = 500_000
_PER_ROW = {
    "time",
    "user",
    "parent",
    "action",
    "degree",
    "post_time",
    POSTER,
    INCREASE,
    *LABELS,
    *LINK_COLUMNS,
}


@dataclass(frozen=True)
class _Chunk:
    codes: Codes
    rows: pl.DataFrame


class RowBuffer:
    """Rows of events and of tables of posts, with a code in place of each post's id."""

    def __init__(self) -> None:
        self._chunks: dict[tuple[str, ...], list[_Chunk]] = {}

    def add(self, kind: str, codes: Codes, rows: pl.DataFrame) -> None:
        if not len(rows) or not rows.width:
            return
        # Tables of posts share one list, as their order matters.
        chunks = self._chunks.setdefault((kind, *sorted(rows.columns)) if kind == EVENTS else (kind,), [])
        while chunks and len(chunks[-1].rows) <= 2 * len(rows) < _CHUNK_ROWS:
            last = chunks.pop()
            codes = np.concatenate([last.codes, codes])
            rows = pl.concat([last.rows, rows], how="diagonal_relaxed", rechunk=True)
        chunks.append(_Chunk(codes, rows.rechunk()))

    def add_events(self, codes: Codes, rows: pl.DataFrame) -> Codes:
        """Returns the codes of the rows that give a title or another fact about their post.

        Those rows are few, and are kept apart so that the others need no columns for the facts.
        """
        if not (facts := [name for name in rows.columns if name not in _PER_ROW and not counter_of(name)]):
            self.add(EVENTS, codes, rows)
            return codes[:0]
        filled = pl.any_horizontal(pl.selectors.by_name(facts).is_not_null())
        wide = rows.select(filled).to_series().to_numpy()
        self.add(EVENTS, codes[wide], rows.filter(wide))
        self.add(EVENTS, codes[~wide], rows.drop(facts).filter(~wide))
        return codes[wide]

    def recode(self, new_codes: Codes) -> None:
        """Give each post its new code, and drop the rows of those whose new code is UNKNOWN."""
        for chunks in self._chunks.values():
            for place, chunk in enumerate(chunks):
                codes = new_codes[chunk.codes]
                stays = codes != UNKNOWN
                chunks[place] = _Chunk(codes[stays], chunk.rows if stays.all() else chunk.rows.filter(stays))
            chunks[:] = [chunk for chunk in chunks if len(chunk.codes)]

    def pick(self, kind: str, ids: pl.Series, since: NDArray[np.int64]) -> list[pl.DataFrame]:
        """Each post's rows from its time in `since` on, which is NEVER for a post that is not wanted."""
        wanted = since != NEVER

        def of(chunk: _Chunk) -> pl.DataFrame:
            times = (
                chunk.rows["time"].to_physical().to_numpy()
                if kind == EVENTS
                else np.zeros(len(chunk.codes), np.int64)
            )
            rows = _wanted_rows(chunk.codes, read_only(times), wanted, since)
            return chunk.rows[rows].with_columns(cascade=ids.gather(chunk.codes[rows]))

        chunks = [chunk for key, chunks in self._chunks.items() if key[0] == kind for chunk in chunks]
        return [rows for rows in map_threads(of, chunks if wanted.any() else ()) if len(rows)]


@jit
def _wanted_rows(
    codes: Codes, times: NDArray[np.int64], wanted: NDArray[np.bool_], since: NDArray[np.int64]
) -> NDArray[np.uint32]:
    """`since` alone would do, but `wanted` is small enough for the CPU's cache and rules out most rows."""
    rows, count = np.empty(len(codes), np.uint32), 0
    for row in range(len(codes)):
        if wanted[codes[row]] and times[row] >= since[codes[row]]:
            rows[count] = row
            count += 1
    return rows[:count]
