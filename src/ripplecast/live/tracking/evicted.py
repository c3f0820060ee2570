"""What is remembered of the posts that have left memory: 24 bytes each."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.live.tracking.summary import NEVER, PostSummary, Times


@dataclass(frozen=True, eq=False)
class Evicted:
    """The sorted hashes of their ids, with when each was made and first read."""

    keys: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    start: Times = field(default_factory=lambda: np.empty(0, np.int64))
    first_read: Times = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Evicted":
        return Evicted(self.keys[rows], self.start[rows], self.first_read[rows])

    def adding(self, posts: PostSummary, among: NDArray[np.bool_]) -> "Evicted":
        both = Evicted(
            np.append(self.keys, posts.ids().filter(among).hash().to_numpy()),
            np.append(self.start, posts.starts()[among]),
            np.append(self.first_read, posts["first_read"][among]),
        )
        return both[np.argsort(both.keys, kind="stable")]

    def without(self, ids: pl.Series) -> "Evicted":
        return self[~np.isin(self.keys, ids.hash().to_numpy())]

    def starts_of(self, ids: pl.Series) -> Times:
        """NEVER for a post that is not among them."""
        if not len(self):
            return np.full(len(ids), NEVER)
        keys = ids.hash().to_numpy()
        at = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return np.where(self.keys[at] == keys, self.start[at], NEVER)

    def holds(self, ids: pl.Series) -> pl.Series:
        return pl.Series(self.starts_of(ids) != NEVER)

    @property
    def named(self) -> pl.Expr:
        """Picks their rows."""
        return pl.col("cascade").hash().is_in(pl.Series(self.keys).implode())
