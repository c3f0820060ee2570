"""Stratified means with t intervals, their differences, Holm's correction and weighted distributions.

All trees in one stratum give the plain mean and Welch's test, so raw and matched results share this code.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ripplecast._core.provenance import z_value
from ripplecast.cascades import Values
from ripplecast.structure.curves import size_bins
from ripplecast.structure.matching import Ints

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Means:
    """Each group's mean over strata that hold every group, with what its error is made of."""

    trees: Ints
    value: Values
    variance: Values
    """Of the mean, from the spread within the group."""
    pooled_variance: Values
    """The same, if all groups had one spread in each stratum."""
    freedom: Values
    adjustment: Values
    """What was taken off the mean for the differences in size within strata."""

    @classmethod
    def of(cls, values: Values, adjustment: Values, group: Ints, stratum: Ints, weight: Values) -> "Means":
        groups = group.max() + 1
        cell = stratum * groups + group

        def by_cell(terms: Values | None) -> Values:
            return np.bincount(cell, terms).reshape(-1, groups)  # type: ignore[return-value]

        count, share, adjusted = by_cell(None), by_cell(weight), values - adjustment
        share, means = share / share.sum(axis=0), by_cell(adjusted) / count
        squares, freedom = by_cell((adjusted - means.ravel()[cell]) ** 2), count - 1
        # A group's only tree in a stratum gets the pooled variance, or failing that the one between groups.
        between = means.var(axis=1) * groups / max(groups - 1, 1)
        pooled = np.divide(squares.sum(axis=1), freedom.sum(axis=1), out=between, where=freedom.any(axis=1))
        pooled = np.repeat(pooled[:, np.newaxis], groups, axis=1)
        parts = share**2 / count * np.divide(squares, freedom, out=pooled.copy(), where=freedom > 0)
        return cls(
            trees=count.sum(axis=0).astype(np.int64),
            value=(share * means).sum(axis=0),
            variance=parts.sum(axis=0),
            pooled_variance=(share**2 / count * pooled).sum(axis=0),
            freedom=_satterthwaite(parts, np.maximum(freedom, 1)),
            adjustment=(share * by_cell(adjustment) / count).sum(axis=0),
        )

    def margins(self, level: float) -> Values:
        """Half the width of each mean's interval. A lone tree has none."""
        error = np.sqrt(self.variance + self.adjustment**2)
        return np.where(self.trees > 1, stdtrit(self.freedom, (1 + level) / 2) * error, np.nan)

    def differences(self, first: Ints, second: Ints, level: float) -> tuple[Values, Values, Values]:
        """The difference between each pair of groups, half the width of its interval, and its p-value.

        A small group of skewed values tends to show too small a spread just when its mean is off, so the
        larger of Welch's and the pooled variance is taken. The adjustment for size counts as an error as
        large as itself, so that no difference rests on it.
        """
        pair = np.array([first, second])
        difference = self.value[first] - self.value[second]
        variance = np.maximum(self.variance[pair].sum(axis=0), self.pooled_variance[pair].sum(axis=0))
        error = np.sqrt(variance + (self.adjustment[first] - self.adjustment[second]) ** 2) + _ROUNDING
        freedom = _satterthwaite(self.variance[pair], self.freedom[pair])
        return (
            difference,
            stdtrit(freedom, (1 + level) / 2) * error,
            2 * stdtr(freedom, -abs(difference) / error),
        )


def _satterthwaite(variances: Values, freedom: Values) -> Values:
    """The degrees of freedom of the sum down each column."""
    spread = (variances**2 / freedom).sum(axis=0)
    return np.divide(variances.sum(axis=0) ** 2, spread, out=freedom.sum(axis=0) * 1.0, where=spread > 0)


def size_adjustment(values: Values, size: Ints, stratum: Ints) -> Values:
    """Each value's regression adjustment for its tree's size within the stratum. 0 where all are one size.

    The slope on log size is fitted by least squares in each fifth of a factor of ten, over all groups.
    """
    log_size, band = np.log(size), size_bins(size)

    def centred(terms: Values, key: Ints) -> Values:
        return terms - (np.bincount(key, terms) / np.maximum(np.bincount(key), 1))[key]

    offset = centred(log_size, band)
    slopes = np.bincount(band, offset * centred(values, band)) / (np.bincount(band, offset**2) + _ROUNDING**2)
    within = centred(log_size, stratum)
    return np.where(abs(within) > _ROUNDING, slopes[band] * within, 0)


def holm(p_values: Values) -> Values:
    """P-values adjusted for their number. Of the tests that pass a level, any is false with that chance."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def complementary(
    values: Values, group: Ints, weight: Values, grid: Values, level: float
) -> tuple[Values, Values, Values]:
    """A row per group: its weighted share of values from each point of `grid` up, with Wilson's interval.

    The interval takes the group for as many trees as its weights are worth (Kish's effective size).
    """
    cell = group * len(grid) + np.searchsorted(grid, values, side="right") - 1
    mass = np.bincount(cell, weight, (group.max() + 1) * len(grid)).reshape(-1, len(grid))
    above = mass[:, ::-1].cumsum(axis=1)[:, ::-1]
    share, total = above / above[:, :1], above[:, :1]
    prior = z_value(level) ** 2 * np.bincount(group, weight**2)[:, np.newaxis] / total**2
    middle, margin = share + prior / 2, np.sqrt(prior * (share * (1 - share) + prior / 4))
    return share, (middle - margin) / (1 + prior), ((middle + margin) / (1 + prior)).clip(max=1)
