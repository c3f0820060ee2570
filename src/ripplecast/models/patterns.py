"""Which of the WeSeer paper's three patterns a cascade has followed so far."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import HOUR
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.cascades.counts import SIXTEENTHS

PATTERNS = ("immediate outbreak", "rise and recession", "wave-like")
OUTBREAK, RISE, WAVES, NO_PATTERN = 0, 1, 2, -1
FEWEST_SHARES = 10

_FEWEST_READINGS = 3
_OPENING = HOUR
# A wave is at least this part of the busiest one.
_SMALLEST_WAVE = 0.2
# The root of a Poisson count has a standard deviation of one half, so a dip this deep is rarely chance.
_SHALLOWEST_DIP = 2.25


def patterns(log: Cascades, cutoffs: Cutoffs) -> pl.Series:
    """The pattern at each cut-off, from the shares up to it; null under 10 shares or 3 readings, or at a cap.

    The cascade's life so far is cut into sixteen equal parts. After its first hour, it is wave-like if two
    busy parts lie either side of one with under a third of their shares. Otherwise it is an immediate
    outbreak if its first hour held its top speed or ran at half of it, and else a rise and recession.
    """
    codes = np.full(len(cutoffs), NO_PATTERN, np.int8)
    observed = log.counts.by(cutoffs)
    judged = (observed >= FEWEST_SHARES) & (observed < log.counts.cap)
    if not log.has_events:
        judged &= log.counts.last_row(cutoffs) - log.counts.offsets[cutoffs.cascade] >= _FEWEST_READINGS
    rows = np.flatnonzero(judged & log.seen_from_start[cutoffs.cascade])
    codes[rows] = pattern_codes(log, cutoffs[rows], log.counts.curve(cutoffs[rows], SIXTEENTHS))
    if not log.has_events:
        # Only an early reading tells a quick start from a slow one.
        unread = log.counts.known_until(Cutoffs(cutoffs.cascade, cutoffs.age.clip(0, 2 * _OPENING))) == 0
        codes[unread & (codes != WAVES)] = NO_PATTERN
    names = pl.Series("pattern", [*PATTERNS, None], pl.Enum(PATTERNS))
    return names.gather(codes.astype(np.int64))


def pattern_codes(shares: Cascades, cutoffs: Cutoffs, counts: NDArray[np.number]) -> NDArray[np.int8]:
    """Positions in PATTERNS, given the shares by each sixteenth of the age."""
    parts = np.diff(counts, axis=0, prepend=0).astype(np.float32)
    before, after = parts.copy(), parts.copy()
    for part in range(1, len(parts)):
        np.maximum(before[part], before[part - 1], out=before[part])
        np.maximum(after[-1 - part], after[-part], out=after[-1 - part])
    peak, crest = after[0], np.minimum(before, after)
    dips = (3 * parts < crest) & (np.sqrt(crest) - np.sqrt(parts) > _SHALLOWEST_DIP)
    waves = (dips & (crest >= _SMALLEST_WAVE * peak)).any(axis=0)

    span, opening = cutoffs.age / len(parts), np.minimum(cutoffs.age, _OPENING)
    early = shares.counts.by(Cutoffs(cutoffs.cascade, opening)).astype(np.float64)
    if not shares.has_events:
        between = Cutoffs(cutoffs.cascade, np.minimum(opening, shares.counts.known_until(cutoffs)))
        early = shares.counts.outcome(between)
    # One standard deviation in favour of the opening, since the busiest of many parts is partly chance.
    quick = 2 * early * span >= (peak - np.sqrt(peak)) * opening
    quick |= (parts.argmax(axis=0) + 1) * span <= _OPENING
    codes = np.where(waves & (cutoffs.age > _OPENING), WAVES, np.where(quick, OUTBREAK, RISE))
    return np.where(counts[-1] >= FEWEST_SHARES, codes, NO_PATTERN).astype(np.int8)
