"""Turn text ids into dense integer codes, batch by batch."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit, read_only
from ripplecast.cascades import UNKNOWN

_FULLEST = 0.7
_BLOCK = 2048


class Codebook:
    """Gives each distinct id the next free code.

    Ids are told apart by a 64-bit hash, which makes this about ten times as fast as a cast to categorical.
    In a table of 2^b slots, the hash's first b bits choose the slot, which holds its other bits and then the
    code plus one. Among ten million ids, the chance that any two are confused is 2 in 100,000.
    """

    def __init__(self) -> None:
        self._ids = [pl.Series(dtype=pl.String)]
        self.size = 0
        self._rehash(500)

    def encode(self, ids: pl.Series, *, grow: bool = True) -> NDArray[np.int32]:
        """The code of each id: UNKNOWN for null, and for a new id unless the book may `grow`."""
        if grow and self.size + len(ids) > _FULLEST * len(self._slots):
            self._rehash(self.size + len(ids))
        codes, fresh = np.empty(len(ids), np.int32), np.zeros(len(ids), np.bool_)
        added = _look_up(self._slots, _hashes(ids), self.size, grow, codes, fresh)
        if added:
            new = ids.filter(pl.Series(fresh))
            # Long text is only pointed to, and would keep its whole batch alive unless it is copied.
            self._ids.append(new + "" if (new.str.len_bytes() > 12).any() else new)
            self.size += added
        return codes

    def ids(self) -> pl.Series:
        """The id behind each code."""
        self._ids = [pl.concat(self._ids, rechunk=True)]
        return self._ids[0]

    def _rehash(self, needed: int) -> None:
        slots = np.zeros(1 << int(needed / _FULLEST).bit_length(), np.uint64)
        _insert(slots, _hashes(pl.concat([pl.Series([None], dtype=pl.String), *self._ids], rechunk=False)))
        self._slots = slots


def _hashes(ids: pl.Series) -> NDArray[np.uint64]:
    return read_only(ids.cast(pl.String).hash().to_numpy())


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
    slots: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    size: int,
    grow: bool,
    codes: NDArray[np.int32],
    fresh: NDArray[np.bool_],
) -> int:
    """Linear probing, where 0 is an empty slot. Returns how many rows `fresh` marks as new."""
    one, mask, bits = np.uint64(1), np.uint64(len(slots) - 1), np.uint64(np.log2(len(slots)) + 0.5)
    rest, added = np.uint64(64) - bits, 0
    loaded, missed = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(hashes), _BLOCK):
        block, found = hashes[first : first + _BLOCK], codes[first : first + _BLOCK]
        # Most ids are in their first slot. In a loop of their own, those loads wait for memory together.
        for row in range(len(block)):
            loaded[row] = slots[block[row] >> rest]
        for row in range(len(block)):
            difference = loaded[row] ^ block[row] << bits
            found[row] = UNKNOWN if difference > mask else np.int32(difference - one)
        misses = np.uint64(0)
        for row in range(len(block)):
            missed[misses] = row
            misses += np.uint64(found[row] == UNKNOWN)
        for row in missed[:misses]:
            at, tag = block[row] >> rest, block[row] << bits
            while slots[at] and slots[at] ^ tag > mask:
                at = (at + one) & mask
            if grow and not slots[at]:
                fresh[first + row] = True
                added += 1
                slots[at] = tag | np.uint64(size + added)
            found[row] = np.int32((slots[at] & mask) - one)
    return added


@jit
def _insert(slots: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> None:
    """Fill an empty table with the hashes of null and then of each code's id."""
    mask, bits = np.uint64(len(slots) - 1), np.uint64(np.log2(len(slots)) + 0.5)
    for place, key in enumerate(hashes):
        at = key >> (np.uint64(64) - bits)
        while slots[at]:
            at = (at + np.uint64(1)) & mask
        slots[at] = key << bits | np.uint64(place)
