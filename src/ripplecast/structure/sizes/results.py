"""What a fit of the size distribution returns, and its verdict in plain words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast._core.provenance import Estimate, HasVerdict, Provenance, as_record
from ripplecast._core.text_table import text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNIFICANT = 0.1
_SHORT_TAIL = Message(
    "short_tail", "The tail spans less than a factor of 10, which is too little to show a power law."
)


@dataclass(frozen=True)
class Exponent(Estimate):
    """λ in P(size) ∝ size^−λ, from the `count` cascades of `smallest` to `largest` users."""

    smallest: int
    largest: int
    count: int

    def describe(self) -> str:
        value = "no line through fewer than 2 bins" if math.isnan(self.value) else str(self)
        return f"{value}, on {self.count:,} cascades of size {self.smallest:,} to {self.largest:,}"


@dataclass(frozen=True)
class Lognormal:
    """The likeliest lognormal for some sizes, and how it compares with the likeliest power law for them."""

    mu: float
    sigma: float
    log_likelihood_ratio: float
    """Above 0 where the lognormal is likelier."""
    p_value: float

    @property
    def better(self) -> str:
        """`power law`, `lognormal`, or `neither` where the data cannot tell them apart."""
        # A lognormal comes as near to a power law as it likes, so a tiny ratio says nothing, however sure.
        if self.p_value >= _SIGNIFICANT or abs(self.log_likelihood_ratio) < 1:
            return "neither"
        return "lognormal" if self.log_likelihood_ratio > 0 else "power law"

    def describe(self) -> Message:
        finding = {
            "neither": Message("lognormal_ties", "a lognormal fits no better than a power law"),
            "lognormal": Message("lognormal_wins", "a lognormal fits better than a power law"),
            "power law": Message("power_law_wins", "a power law fits better than a lognormal"),
        }[self.better]
        return Message(
            "likelihood_ratio",
            "{finding} (log likelihood ratio {ratio:,.1f}, {p})",
            finding=finding,
            ratio=self.log_likelihood_ratio,
            p="p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}",
        )


@dataclass(frozen=True, repr=False, eq=False)
class SizeFit(HasVerdict):
    """The exponent of one size distribution."""

    likelihood: Exponent
    slope: Exponent
    """By the paper's method: a straight line through the log-binned density."""
    lognormal: Lognormal
    """On the power law's tail."""
    lognormal_overall: Lognormal
    """On all sizes. A lognormal's far tail passes for a power law, and only the whole gives it away."""
    distance: float
    """The largest gap between the tail's cumulative distribution and the power law's."""
    cascades: int
    simulated: bool
    distribution: pl.DataFrame
    """The figure's points: a row per log bin."""
    lines: pl.DataFrame
    """The figure's lines: `size` and `density` along each `fit`."""
    provenance: Provenance

    @property
    def better(self) -> str:
        """Which fits the tail better: `power law`, `lognormal` or `neither`."""
        return self.lognormal.better

    @property
    def short_tail(self) -> bool:
        return self.likelihood.largest < 10 * self.likelihood.smallest

    @property
    def findings(self) -> list[Message]:
        found = [Message("in_the_tail", "In the tail, {finding}.", finding=self.lognormal.describe())]
        if self.short_tail:
            found.append(_SHORT_TAIL)
        if self.likelihood.count < self.cascades:
            found.append(
                Message(
                    "over_all_sizes", "Over all sizes, {finding}.", finding=self.lognormal_overall.describe()
                )
            )
        return found

    def __repr__(self) -> str:
        bound = "chosen by fit" if self.provenance.settings["min_size"] is None else "as given"
        return "\n".join(
            [
                f"Sizes of {self.cascades:,} {'simulated ' * self.simulated}cascades, lower bound {bound}",
                f"  exponent by likelihood        {self.likelihood.describe()}",
                f"  exponent by log-binned slope  {self.slope.describe()}",
                self.verdict,
                self.provenance.footer(),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return as_record(self, exponent=self.likelihood.value, better=self.better, verdict=self.verdict)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """The distribution and its fits. `path` also saves the figure, as PNG, SVG or PDF."""
        from ripplecast.plots.structure import plot_sizes

        return plot_sizes(self, path)


@dataclass(frozen=True, repr=False, eq=False)
class SizeComparison:
    """The size distributions of several groups."""

    fits: Mapping[str, SizeFit]
    provenance: Provenance

    @property
    def distribution(self) -> pl.DataFrame:
        """The figure's numbers: every group's bins."""
        return pl.concat(
            fit.distribution.select(pl.lit(name).alias("group"), pl.all()) for name, fit in self.fits.items()
        )

    def __repr__(self) -> str:
        fits = self.fits.values()
        columns = {
            "group": list(self.fits),
            "exponent by likelihood": [fit.likelihood.describe() for fit in fits],
            "by log-binned slope": [fit.slope.describe() for fit in fits],
            "fits better": [fit.better.replace("neither", "too close to tell") for fit in fits],
        }
        heading = f"Sizes by group{', on simulated data' * any(fit.simulated for fit in fits)}"
        lines = [heading, text_table(columns)]
        if short := [name for name, fit in self.fits.items() if fit.short_tail]:
            lines.append(f"{', '.join(short)}: {_SHORT_TAIL}")
        return "\n".join([*lines, self.provenance.footer()])

    def to_dict(self) -> dict[str, Any]:
        return as_record(self, fits={name: fit.to_dict() for name, fit in self.fits.items()})

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Every group's distribution and power law. `path` also saves the figure, as PNG, SVG or PDF."""
        from ripplecast.plots.structure import plot_size_comparison

        return plot_size_comparison(self, path)
