"""How far a model's profile lies from a log's, in units of what chance alone would explain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast.diffusion.svfr.profile import Profile
from ripplecast.structure.curves import CURVES, size_bins

# Two networks with the same parameters differ by about this much, however many cascades each has.
_SIZE_TOLERANCE, _CURVE_TOLERANCE = 0.02, 0.015
_FEWEST_FOR_CURVE = 5
_LEAST_VARIATION = 0.1
_LARGE_TERM = 6.0


@dataclass(frozen=True)
class Target:
    """A log's profile as a vector of features, each with its standard error.

    The features are the square root of each size bin's share, whose error is the same for full and empty
    bins, and the logarithm of both curves wherever the log has enough trees. One more bin holds all sizes
    beyond the log's largest.
    """

    first_bin: int
    bins: int
    curve_sizes: NDArray[np.float64]
    features: NDArray[np.float64]
    errors: NDArray[np.float64]

    @classmethod
    def of(cls, data: Profile, min_size: int) -> "Target":
        first = int(size_bins(min_size))
        bins = int(size_bins(data.sizes["low"][-1])) - first + 2
        shares = _shares(data, first, bins)
        features, errors = [np.sqrt(shares)], [np.sqrt(1 / data.trees + _SIZE_TOLERANCE**2 * shares) / 2]
        curves = data.curves.filter(data.curves["trees"] >= _FEWEST_FOR_CURVE)
        for name in CURVES:
            means, deviations, trees = (curves[column].to_numpy() for column in (name, f"{name}_sd", "trees"))
            variation = np.maximum(deviations / means, _LEAST_VARIATION)
            features.append(np.log(means))
            # A deviation from few trees is itself unsure, so this is the variance of Student's t.
            errors.append(np.sqrt(variation**2 / (trees - 3) + _CURVE_TOLERANCE**2))
        return cls(first, bins, curves["size"].to_numpy(), np.concatenate(features), np.concatenate(errors))

    @property
    def freedom(self) -> int:
        """The degrees of freedom left by β, α, and shares that add up to 1."""
        return max(len(self.features) - 3, 1)

    def features_of(self, model: Profile) -> NDArray[np.float64]:
        """The same features of a model."""
        features = [np.sqrt(_shares(model, self.first_bin, self.bins))]
        for name in CURVES:
            # Past its own largest trees, the model's curve stays level. With none, it is that of a pair.
            sizes, means = (model.curves["size"], model.curves[name]) if len(model.curves) else ([2], [1])
            features.append(np.interp(np.log(self.curve_sizes), np.log(sizes), np.log(means)))
        return np.concatenate(features)

    def misfit(
        self, features: NDArray[np.float64], variances: NDArray[np.float64] | float = 0
    ) -> NDArray[np.float64]:
        """χ² along the last axis, given the features' own variances.

        A curve's term grows only with the logarithm once it is large. Otherwise, on a log that the model
        cannot describe, the many points of the curves would win a setting with quite the wrong sizes.
        """
        terms = (features - self.features) ** 2 / (self.errors**2 + variances)
        curves = _LARGE_TERM * np.log1p(terms[..., self.bins :] / _LARGE_TERM)
        return terms[..., : self.bins].sum(axis=-1) + curves.sum(axis=-1)

    def gaps(self, features: NDArray[np.float64]) -> tuple[float, float]:
        """The share of cascades that the model puts in other size bins, and the curves' typical gap."""
        sizes = np.abs(features[: self.bins] ** 2 - self.features[: self.bins] ** 2).sum() / 2
        curves = np.abs(features - self.features)[self.bins :]
        return float(sizes), float(np.expm1(np.median(curves))) if len(curves) else np.nan


def _shares(profile: Profile, first: int, bins: int) -> NDArray[np.float64]:
    if not profile.trees:
        # As trees this large get rare, those that remain are the smallest.
        return np.eye(bins)[0]
    places = np.minimum(size_bins(profile.sizes["low"].to_numpy()) - first, bins - 1)
    return np.bincount(places, profile.sizes["count"].to_numpy(), bins) / profile.trees
