"""Match groups of trees by size: strata that hold every group, and weights that give each the same mix.

Matching looks only at sizes and groups, never at what is then compared.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast.structure.curves import size_bins

Ints = NDArray[np.int64]

# Narrower strata would leave too few trees of a group to tell its variance.
_FEWEST_TO_SPLIT = 3


@dataclass(frozen=True)
class Matching:
    """The trees that are matched, each with its stratum and weight."""

    groups: list[int]
    """Two or more, in rising order, or none."""
    rows: Ints
    stratum: Ints
    weight: NDArray[np.float64]
    """In a stratum, each group's weights add up to the harmonic mean of the groups' counts there. That makes
    a difference between groups most precise."""


def match_sizes(
    size: Ints, group: Ints, *, per_decade: int, exact_below: int = 0, fewest: int = 1
) -> Matching:
    """Coarsened exact matching on size, within the range of sizes that the groups share.

    Strata start as `per_decade` bins to a factor of ten, and are halved for as long as every group fills both
    halves, down to single sizes. Sizes under `exact_below` are always matched exactly. A group with under
    `fewest` trees to match is left out.
    """
    sizes, place = np.unique(size, return_inverse=True)
    counts = _tally(group, place, group.max(initial=-1) + 1, len(sizes))
    starts = _starts(sizes, per_decade) | (sizes <= exact_below)
    groups = _overlapping(sizes, counts, starts, fewest)
    if len(groups) < 2:
        return Matching([], place[:0], place[:0], np.empty(0))
    shared = _shared(counts[groups], starts)
    counts, starts = counts[groups][:, shared], np.diff(np.cumsum(starts)[shared], prepend=-1) > 0
    finer = starts
    while not finer.all():
        per_decade *= 2
        finer = starts | _starts(sizes[shared], per_decade)
        starts = _split(counts, starts, finer)
    filled = np.add.reduceat(counts, np.flatnonzero(starts), axis=1)
    rows = np.flatnonzero(shared[place] & np.isin(group, groups))
    stratum = (np.cumsum(starts) - 1)[(np.cumsum(shared) - 1)[place[rows]]]
    weights = 1 / (1 / filled).mean(axis=0) / filled
    return Matching(groups, rows, stratum, weights[np.searchsorted(groups, group[rows]), stratum])


def _tally(row: Ints, column: Ints, rows: int, columns: int) -> Ints:
    return np.bincount(row * columns + column, minlength=rows * columns).reshape(rows, columns)


def _starts(sizes: Ints, per_decade: int) -> NDArray[np.bool_]:
    """Which of these rising sizes is the first in its bin."""
    return np.diff(size_bins(sizes, per_decade), prepend=-1) > 0


def _split(counts: Ints, starts: NDArray[np.bool_], finer: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The `finer` strata in place of each stratum whose parts all hold enough of every group."""
    stratum = np.cumsum(starts) - 1
    thin = np.add.reduceat(counts, np.flatnonzero(finer), axis=1).min(axis=0) < _FEWEST_TO_SPLIT
    return starts | (finer & (np.bincount(stratum[finer], thin) == 0)[stratum])


def _shared(counts: Ints, starts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The sizes that lie in every group's range, and in a bin that holds every group."""
    present = counts > 0
    places = np.arange(counts.shape[1])
    inside = (places >= present.argmax(axis=1).max()) & (
        places[::-1] >= present[:, ::-1].argmax(axis=1).max()
    )
    fewest = np.add.reduceat(counts * inside, np.flatnonzero(starts), axis=1).min(axis=0)
    return inside & (fewest[np.cumsum(starts) - 1] > 0)


def _overlapping(sizes: Ints, counts: Ints, starts: NDArray[np.bool_], fewest: int) -> list[int]:
    """The groups to match. They join from the largest down.

    After the first two, one that would cost those two over half of their matched trees is left out, so that a
    small group does not confine the rest to its sizes. A tree counts by the logarithm of its size.
    """
    evidence = counts * np.log(sizes)
    joined: list[int] = []
    at_stake = np.zeros(len(sizes))
    for group in np.argsort(-evidence.sum(axis=1), kind="stable").tolist():
        trial = [*joined, group]
        shared = _shared(counts[trial], starts)
        if (
            counts[trial][:, shared].sum(axis=1).min() >= fewest
            and 2 * at_stake[shared].sum() >= at_stake.sum()
        ):
            joined = trial
            if len(joined) == 2:
                at_stake = evidence[joined].sum(axis=0) * shared
    return sorted(joined)
