"""What SVFR is fitted to: the size distribution and the two shape curves, of a log or of the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from ripplecast._core.random import Seed, seed_of, subseed
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades
from ripplecast.diffusion.networks.network import Network, scale_free_network
from ripplecast.diffusion.svfr.spreading import SvfrParameters, spread
from ripplecast.structure.curves import shape_curves
from ripplecast.structure.sizes.fit import size_distribution
from ripplecast.structure.trees.shapes import forest_shapes
from ripplecast.structure.trees.tables import measure_trees, shaped_forest

# Smaller trees have only a few possible shapes, which their size all but settles.
SMALLEST_SHAPE = 10

_PREVIEW_WORK = 5_000_000
_MESSAGES_PER_NETWORK = 2**40


@dataclass(frozen=True, repr=False, eq=False)
class Profile:
    """A set of trees, binned by log size."""

    trees: int
    mean_size: float
    sizes: pl.DataFrame
    """As from `size_distribution`."""
    curves: pl.DataFrame
    """As from `shape_curves`."""

    def __repr__(self) -> str:
        return f"Profile({self.trees:,} trees, mean size {self.mean_size:,.1f})"

    @classmethod
    def of(cls, trees: pl.DataFrame, min_size: int = 1) -> "Profile":
        """From a row per tree, with `size`, `structural_virality` and `degree_variance`."""
        trees = trees.filter(pl.col("size") >= min_size)
        sizes = trees["size"].to_numpy()
        curves = shape_curves(trees, min_size=max(min_size, SMALLEST_SHAPE))
        if not len(sizes):
            return cls(0, np.nan, size_distribution([1]).clear(), curves)
        return cls(len(sizes), float(sizes.mean()), size_distribution(sizes, min_size), curves)


def log_profile(log: Cascades, *, min_size: int = 1) -> Profile:
    """The profile of a log's trees of `min_size` or more."""
    return Profile.of(
        measure_trees(shaped_forest(log), has_views=log.has_views), check_int("min_size", min_size)
    )


def svfr_profile(
    *, beta: float, alpha: float, gamma: float, views: bool = True, min_size: int = 1, rng: Seed = 0
) -> Profile:
    """A quick profile of the model on one of the paper's networks. Any setting takes about as long.

    `views=False` gives the trees of those who forwarded, to set beside a log without views.
    """
    parameters = SvfrParameters(beta, alpha, gamma, views=views)
    return model_profile(
        [paper_network()], parameters, _PREVIEW_WORK, seed_of(rng), check_int("min_size", min_size)
    )


@cache
def paper_network() -> Network:
    return scale_free_network(rng=subseed(0, 0))


def model_profile(
    networks: Sequence[Network], parameters: SvfrParameters, work: float, seed: int, min_size: int
) -> Profile:
    """The profile of as many cascades as fit in `work` links looked at, shared out over the networks."""
    shapes = []
    for index, network in enumerate(networks):
        messages = range(index * _MESSAGES_PER_NETWORK, (index + 1) * _MESSAGES_PER_NETWORK)
        for batch in spread(network, parameters, messages, seed, work=work / len(networks)):
            shapes.append(forest_shapes(batch.offsets, batch.parent))
    return Profile.of(pl.concat(shapes), min_size)
