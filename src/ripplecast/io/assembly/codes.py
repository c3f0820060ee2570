"""Turn text ids into dense integer codes, batch by batch."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast.cascades import UNKNOWN

_SLOT = np.dtype([("key", np.uint64), ("code", np.int32)])
_NULL = pl.Series([None], dtype=pl.String).hash().to_numpy()[0]
_FULLEST = 0.7
_BLOCK = 2048


class Codebook:
    """Gives each distinct id the next free code.

    Ids are told apart by a 64-bit hash, which makes this about ten times as fast as a cast to categorical.
    Among ten million ids, the chance that any two share a hash is 3 in a million.
    """

    def __init__(self) -> None:
        self._slots = np.zeros(1024, _SLOT)
        self._slots[_NULL % 1024] = _NULL, UNKNOWN
        self._ids = [pl.Series(dtype=pl.String)]
        self.size = 0

    def encode(self, ids: pl.Series, *, grow: bool = True) -> NDArray[np.int32]:
        """The code of each id: UNKNOWN for null, and for a new id unless the book may `grow`."""
        if grow and self.size + len(ids) > _FULLEST * len(self._slots):
            self._enlarge(self.size + len(ids))
        codes, fresh = np.empty(len(ids), np.int32), np.empty(len(ids), np.uint32)
        keys = ids.cast(pl.String).hash().to_numpy()
        keys.flags.writeable = False
        added = _look_up(self._slots, keys, self.size, grow, codes, fresh)
        if added:
            new = ids.gather(fresh[:added])
            # Long text is only pointed to, and would keep its whole batch alive unless it is copied.
            self._ids.append(new + "" if (new.str.len_bytes() > 12).any() else new)
            self.size += added
        return codes

    def ids(self) -> pl.Series:
        """The id behind each code."""
        self._ids = [pl.concat(self._ids, rechunk=True)]
        return self._ids[0]

    def _enlarge(self, needed: int) -> None:
        slots = np.zeros(1 << int(needed / _FULLEST).bit_length(), _SLOT)
        _move(self._slots, slots)
        self._slots = slots


def spread(values: pl.Series, codes: NDArray[np.integer], size: int) -> pl.Series:
    """A column of `size` rows, with each value at its code and null elsewhere. UNKNOWN codes are left out."""
    rows = np.full(size + 1, UNKNOWN, np.int32)
    rows[codes] = np.arange(len(codes))
    return at_codes(values, rows[:-1])


def at_codes(values: pl.Series, codes: NDArray[np.int32]) -> pl.Series:
    """The value at each code, and null for UNKNOWN."""
    return values.gather(pl.Series(codes).replace(UNKNOWN, None))


@jit
def _look_up(
    slots: NDArray[np.void],
    keys: NDArray[np.uint64],
    size: int,
    grow: bool,
    codes: NDArray[np.int32],
    fresh: NDArray[np.uint32],
) -> int:
    """Linear probing, where key 0 is an empty slot. Returns how many rows `fresh` lists as new."""
    mask, added = len(slots) - 1, 0
    missed = np.empty(_BLOCK, np.int64)
    for first in range(0, len(keys), _BLOCK):
        block, found, misses = keys[first : first + _BLOCK], codes[first : first + _BLOCK], 0
        # Most keys are in their first slot. With no branch here, the loads wait for memory together.
        for row in range(len(block)):
            slot = slots[block[row] & np.uint64(mask)]
            found[row] = slot["code"] if slot["key"] == block[row] else UNKNOWN
        for row in range(len(block)):
            missed[misses] = row
            misses += found[row] == UNKNOWN
        for row in missed[:misses]:
            key = block[row]
            at = np.int64(key) & mask
            while slots[at]["key"] != key and slots[at]["key"] != 0:
                at = (at + 1) & mask
            if slots[at]["key"] != 0:
                found[row] = slots[at]["code"]
            elif grow:
                slots[at]["key"] = key
                slots[at]["code"] = found[row] = size + added
                fresh[added] = first + row
                added += 1
    return added


@jit
def _move(old: NDArray[np.void], new: NDArray[np.void]) -> None:
    mask = len(new) - 1
    for slot in range(len(old)):
        key = old[slot]["key"]
        if key != 0:
            at = np.int64(key) & mask
            while new[at]["key"] != 0:
                at = (at + 1) & mask
            new[at]["key"] = key
            new[at]["code"] = old[slot]["code"]
