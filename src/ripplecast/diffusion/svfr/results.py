"""What a fit of SVFR returns, and its verdict in plain words."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast._core.provenance import Estimate, HasVerdict, Provenance, as_record
from ripplecast.diffusion.svfr.profile import Profile
from ripplecast.diffusion.svfr.search import HIGHEST_FITTED_ALPHA, LOWEST_BETA
from ripplecast.structure.trees.selection import INFERRED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POOR_MISFIT = 3.0
_WIDE_ALPHAS = 1.5


@dataclass(frozen=True, repr=False, eq=False)
class SvfrFit(HasVerdict):
    """β, α and γ for one log. The intervals of β and α are the extent of `region`."""

    beta: float
    beta_low: float
    beta_high: float
    alpha: float
    alpha_low: float
    alpha_high: float
    gamma: float
    gamma_low: float
    """NaN where γ was given."""
    gamma_high: float
    misfit: float
    """χ² per degree of freedom: near 1 or below where chance explains what is left."""
    size_gap: float
    """The share of cascades that the model puts in other size bins."""
    curve_gap: float
    """How far the log's shape curves typically lie from the model's, as a share. NaN without shapes."""
    views: bool
    """False where the log has no views, and was compared with the trees of the model's forwarders."""
    simulated: bool
    inferred: bool
    region: pl.DataFrame
    """The settings that fit about as well: per `alpha`, the best `beta`, `beta_low` and `beta_high`."""
    data: Profile
    model: Profile
    provenance: Provenance

    def estimate(self, name: str) -> Estimate:
        return Estimate(*(getattr(self, name + end) for end in ("", "_low", "_high")))

    @property
    def fits_well(self) -> bool:
        return self.misfit <= _POOR_MISFIT

    @property
    def findings(self) -> list[Message]:
        gaps = self._gaps()
        if not self.fits_well:
            found = [
                Message(
                    "svfr_misfits", "SVFR does not describe this log: even at its best, {gaps}.", gaps=gaps
                )
            ]
        else:
            found = [
                Message(
                    "svfr_fits", "SVFR describes this log about as well as chance allows: {gaps}.", gaps=gaps
                )
            ]
            if self.alpha_high - self.alpha_low >= _WIDE_ALPHAS:
                found.append(Message("alpha_unknown", "These cascades say little about α."))
            elif self.alpha_low > 0:
                found.append(Message("alpha_positive", "Users with more friends are less likely to view."))
        if (
            self.alpha_high >= HIGHEST_FITTED_ALPHA
            or self.beta_high > 0.999
            or self.beta_low < 1.001 * LOWEST_BETA
        ):
            found.append(Message("region_at_edge", "The region reaches the edge of the search."))
        if math.isnan(self.curve_gap):
            found.append(
                Message("only_sizes_fitted", "Too few trees have a shape, so only the sizes were fitted.")
            )
        if not self.views:
            found.append(
                Message(
                    "beta_rests_on_gamma",
                    "Without views the log tells only the product of β and γ, so β rests on the γ given.",
                )
            )
        return found + [INFERRED] * self.inferred

    def _gaps(self) -> Message:
        sizes = Message(
            "size_gap", "it puts {share:.1%} of the cascades in other size bins", share=self.size_gap
        )
        if math.isnan(self.curve_gap):
            return sizes
        if self.curve_gap > 0.5:
            return Message(
                "curve_factor",
                "{sizes}, and its shape curves are off by a factor of about {factor:.1f}",
                sizes=sizes,
                factor=1 + self.curve_gap,
            )
        return Message(
            "curve_gap",
            "{sizes}, and its shape curves lie about {gap:.1%} off",
            sizes=sizes,
            gap=self.curve_gap,
        )

    def __repr__(self) -> str:
        trees = (
            f"{self.data.trees:,} {'simulated ' * self.simulated}{'view' if self.views else 'share'} trees"
        )
        smallest = self.provenance.settings["min_size"]
        given = " (given)" if math.isnan(self.gamma_low) else ""
        return "\n".join(
            [
                f"SVFR, fitted to {trees}{f' of {smallest:,} nodes or more' * (smallest > 1)}",
                f"  β, mean view probability   {self.estimate('beta'):.3f}",
                f"  α, its fall with degree    {self.estimate('alpha'):.2f}",
                f"  γ, forward probability     {self.estimate('gamma'):.4f}{given}",
                self.verdict,
                self.provenance.footer(),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return as_record(self, verdict=self.verdict, fits_well=self.fits_well)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """The sizes and both curves beside the model's, and the region. `path` also saves the figure."""
        from ripplecast.plots.svfr import plot_svfr

        return plot_svfr(self, path)
