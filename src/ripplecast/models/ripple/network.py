"""An ensemble of small neural networks, which gives log factors on a distribution's stages."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Values
from ripplecast.models.ripple.distribution import Columns

Matrix = NDArray[np.floating]

_WIDEST = 4
"""An input is clipped this many standard deviations from its mean."""
MAIN_FEATURES = ("age:age", "size:count", "size:projected")
_MAIN_WEIGHT = 3
"""These and the user's own columns are scaled up by this, so that noise and weight decay act on them less."""
_MOST_PIECES, _POSTS_PER_PIECE = 10, 60


@dataclass(frozen=True)
class Scaling:
    """Standardises features as inputs, each clipped to the range that it had in training."""

    names: tuple[str, ...]
    """The feature behind each input. One that comes several times is cut into pieces."""
    centre: Values
    scale: Values
    least: Values
    most: Values

    @classmethod
    def of(cls, features: Columns, posts: int) -> "Scaling":
        """The scaling of those features that vary, in a sample from so many posts.

        The main ones also get a piecewise linear encoding, an input per stretch between two quantiles, so
        that a network can bend there as readily as a tree (Gorishniy et al. 2022).
        """
        inputs, pieces = [], min(posts // _POSTS_PER_PIECE, _MOST_PIECES)
        for name, column in features.items():
            values = column[~np.isnan(column)]
            if not len(values) or np.ptp(values) < 1e-6:
                continue
            centre, scale = values.mean(), values.std()
            least, most = np.clip(
                [centre - _WIDEST * scale, centre + _WIDEST * scale], values.min(), values.max()
            )
            weight = _MAIN_WEIGHT if name in MAIN_FEATURES or name.startswith("feature:") else 1
            inputs.append((name, centre, scale / weight, least, most))
            if name in MAIN_FEATURES and pieces > 1:
                knots = np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1)).round(4))
                for least, most in pairwise(knots):
                    piece = values.clip(least, most)
                    inputs.append((name, piece.mean(), max(piece.std(), (most - least) / 4), least, most))
        names, *figures = zip(*inputs, strict=True)
        return cls(names, *map(np.array, figures))

    def inputs(self, features: Columns) -> Matrix:
        """A column per cut-off: the features, where an unknown one counts as average, and then a 1."""
        inputs = np.ones((len(self.names) + 1, len(features["age:age"])))
        for row, name in zip(inputs, self.names, strict=False):
            row[:] = features.get(name, np.nan)
        values = inputs[:-1]
        values.clip(self.least[:, None], self.most[:, None], out=values)
        values -= self.centre[:, None]
        values /= self.scale[:, None]
        values[np.isnan(values)] = 0
        return inputs


class Networks(NamedTuple):
    """The weights of each member, as arrays of [member, output, input].

    The outputs are the log factors on each stage's central count, then on `down`, then on `up`.
    """

    first: Matrix
    second: Matrix
    last: Matrix
    straight: Matrix
    """From the last inputs straight to the outputs. With one column, that is the bias."""

    def layers(self, inputs: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Each member's two hidden layers and outputs, with a column per column of inputs."""
        first = np.maximum(self.first @ inputs, 0)
        second = np.maximum(self.second @ first, 0)
        return first, second, self.last @ second + self.straight @ inputs[..., -self.straight.shape[2] :, :]


@dataclass(frozen=True)
class Correction:
    """Adds to the log factors of the corrections before it."""

    scaling: Scaling
    networks: Networks
    familiar: float
    """A count that several posts reached in training. From 5 to 50 times that, the correction fades out."""
    replaces: float
    """The part of the earlier log factors that it takes back, from 0 to 1."""
    stages: int
    """How many it learned. Later ones get the last one's factor, and keep their earlier spreads."""
    largest: float = 20.0
    """The most by which it changes a log factor."""

    def apply(self, before: Matrix, features: Columns, observed: Values) -> Matrix:
        """The log factors after it, by the members' mean: a row per output and a column per cut-off."""
        return self.add(
            before, self.networks.layers(self.scaling.inputs(features))[-1].mean(axis=0), observed
        )

    def add(self, before: Matrix, outputs: Matrix, observed: Values) -> Matrix:
        change = outputs - self.replaces * before
        central, down, up = np.split(change, 3)
        central[self.stages :] = central[self.stages - 1]
        down[self.stages :] = up[self.stages :] = 0
        change *= np.log10(50 * (self.familiar + 1) / (observed + 1)).clip(0, 1)
        return before + change.clip(-self.largest, self.largest)
