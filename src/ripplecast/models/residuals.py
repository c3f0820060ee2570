"""The distribution of a regressor's held-out errors, kept apart by their likely size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Values

# A bin of 150 has 15 errors beyond each end of an 80 % range.
_ERRORS_PER_BIN, _MOST_BINS = 150, 5
_LEVELS = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Residuals:
    slopes: Values
    """From a forecast's traits to the likely size of its error, which `edges` cut into bins."""
    edges: Values
    quantiles: Values
    """Of the errors at _LEVELS, a row per bin."""

    @classmethod
    def of(cls, traits: Values, errors: Values) -> "Residuals":
        slopes = np.linalg.lstsq(traits, np.abs(errors))[0].astype(np.float64)
        spread = traits @ slopes
        count = int(np.clip(len(spread) // _ERRORS_PER_BIN, 1, _MOST_BINS))
        edges = np.unique(np.quantile(spread, np.arange(count) / count, method="lower"))[1:]
        bins = np.searchsorted(edges, spread, "right")
        rows = [
            np.quantile(errors[bins == each], _LEVELS, method="weibull") for each in range(len(edges) + 1)
        ]
        return cls(slopes, edges, np.array(rows))

    def bins(self, traits: Values) -> NDArray[np.int64]:
        return np.searchsorted(self.edges, traits @ self.slopes, "right")

    def quantile(self, level: float, bins: NDArray[np.int64]) -> Values:
        return np.array([np.interp(level, _LEVELS, row) for row in self.quantiles])[bins]

    def chance_below(self, errors: Values, bins: NDArray[np.int64]) -> Values:
        return np.choose(bins, [np.interp(errors, row, _LEVELS) for row in self.quantiles])

    def smearing(self, bins: NDArray[np.int64]) -> Values:
        """Duan's factor from a forecast on the log scale to the mean, without the two extreme errors."""
        return np.exp(self.quantiles[:, 1:-1]).mean(axis=1)[bins]
