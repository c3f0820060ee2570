"""The two shape curves: structural virality and degree deviation, over trees binned by log size."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

BINS_PER_DECADE = 5
PAPER_MIN_SIZE = 100
CURVES = ("structural_virality", "degree_deviation")

_ROUNDING = 1e-12


def size_bins(sizes: ArrayLike, per_decade: int = BINS_PER_DECADE) -> NDArray[np.int64]:
    """Each size's bin. Every power of ten starts a bin, so that bins mean the same in any data."""
    return np.floor(np.log10(sizes) * per_decade + _ROUNDING).astype(np.int64)


def bin_edge(bins: ArrayLike, per_decade: int = BINS_PER_DECADE) -> NDArray[np.int64]:
    """The smallest whole size in each bin."""
    return np.ceil(10.0 ** ((np.asarray(bins) - _ROUNDING) / per_decade)).astype(np.int64)


def binned(trees: pl.DataFrame, *, min_size: int) -> pl.DataFrame:
    """The trees of `min_size` or more that have a shape, with their `bin` and `degree_deviation`."""
    trees = trees.filter(pl.col("size") >= max(min_size, 2), pl.col("structural_virality").is_finite())
    return trees.with_columns(
        bin=size_bins(trees["size"].to_numpy()), degree_deviation=pl.col("degree_variance").sqrt()
    )


def shape_curves(trees: pl.DataFrame, *, min_size: int = PAPER_MIN_SIZE) -> pl.DataFrame:
    """A row per bin that holds trees: its sizes `low` to `high`, and each curve's mean and deviation.

    `trees` has `size`, `structural_virality` and `degree_variance`, and perhaps a `weight`. A bin's `size`
    is the geometric mean.
    """
    trees = binned(trees, min_size=min_size)
    bins, member, counts = np.unique(trees["bin"].to_numpy(), return_inverse=True, return_counts=True)

    weight = trees.get_column("weight", default=pl.ones(len(trees), eager=True)).to_numpy()

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        # NumPy adds in one fixed order, so even the last digit is the same on any number of threads.
        return np.bincount(member, values * weight) / np.bincount(member, weight)

    columns: dict[str, ArrayLike] = {
        "bin": bins,
        "low": np.maximum(bin_edge(bins), min_size),
        "high": bin_edge(bins + 1) - 1,
        "size": np.exp(mean(np.log(trees["size"].to_numpy()))),
        "trees": counts,
    }
    for name in CURVES:
        values = trees[name].to_numpy()
        columns[name] = means = mean(values)
        columns[f"{name}_sd"] = np.sqrt(mean((values - means[member]) ** 2))
    return pl.DataFrame(columns)
