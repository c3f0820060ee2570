"""What a fit of the random recursive tree returns, and its verdict in plain words."""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast._core.provenance import Estimate, HasVerdict, Provenance, as_record
from ripplecast._core.text_table import text_table
from ripplecast.structure.curves import CURVES
from ripplecast.structure.rrt.arrivals import HIGHEST_THETA
from ripplecast.structure.trees.selection import INFERRED, qualifiers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEANINGS = {
    "viral": Message("mode_viral", "Viral: posts pass from person to person, and hubs hardly form."),
    "mostly viral": Message(
        "mode_mostly_viral",
        "Mostly viral: well-connected users draw more of the audience, but no hub takes over.",
    ),
    "mixed": Message(
        "mode_mixed", "Mixed: users draw newcomers in step with their links, so hubs of every size form."
    ),
    "mostly broadcast": Message(
        "mode_mostly_broadcast",
        "Mostly broadcast: a few hubs draw much of the audience, and more so in larger cascades.",
    ),
    "broadcast": Message("mode_broadcast", "Broadcast: one hub draws nearly the whole audience."),
}
NO_FIT = "no fit"
MODES = tuple(_MEANINGS)
MODE_EDGES = (0.5, 0.9, 1.1, 1.5)

# With thousands of trees any two estimates differ significantly. These are the gaps that matter.
_THETA_GAP, _CURVE_GAP = 0.1, 0.15
# A gap in the curves must also be this many times the variance that chance gives the means of so many trees.
_BEYOND_CHANCE = 4
_MANY_UNKNOWN, _MANY_TIED = 0.1, 0.5
_MOST_ROWS = 20


@dataclass(frozen=True, repr=False, eq=False)
class RrtFit(HasVerdict):
    """θ for one set of trees."""

    theta: float
    """By exact likelihood, from the order of arrival."""
    theta_low: float
    theta_high: float
    curve_theta: float
    """By matching the two shape curves. Only this compares with the 1.2 that the paper found for WeChat."""
    curve_theta_low: float
    curve_theta_high: float
    trees: int
    smallest: int
    largest: int
    links: int
    """The arrivals that add a term to the likelihood."""
    unknown_links: float
    tied: float
    simulated: bool
    inferred: bool
    curves: pl.DataFrame
    """The figure's numbers: a row per size bin, for the data and for the model at each θ."""
    provenance: Provenance

    @property
    def by_likelihood(self) -> Estimate:
        return Estimate(self.theta, self.theta_low, self.theta_high)

    @property
    def by_curves(self) -> Estimate:
        return Estimate(self.curve_theta, self.curve_theta_low, self.curve_theta_high)

    @property
    def estimates_agree(self) -> bool:
        """False where the two θ lie more than 0.1 apart, and their intervals do not meet."""
        apart = self.theta_low > self.curve_theta_high or self.curve_theta_low > self.theta_high
        return not apart or abs(self.theta - self.curve_theta) <= _THETA_GAP

    def _over_curves(self, term: Callable[[pl.Expr, pl.Expr, pl.Expr], pl.Expr]) -> float:
        """The mean over trees and both curves of a term of the data, the matched model and its deviation."""
        terms = (
            term(pl.col(name), pl.col(f"matched_{name}"), pl.col(f"matched_{name}_sd")) for name in CURVES
        )
        return self.curves.select(pl.mean_horizontal(terms).dot("trees") / pl.sum("trees")).item()

    @property
    def curve_gap(self) -> float:
        """How far the data's curves typically lie from the matched model's, as a share."""
        return math.expm1(math.sqrt(self._over_curves(lambda data, model, _: (data / model).log() ** 2)))

    @property
    def curves_match(self) -> bool:
        """False where the best θ misses the curves by over 15 %, and by more than chance would."""
        chance = self._over_curves(lambda _, model, deviation: (deviation / model) ** 2 / pl.col("trees"))
        return self.curve_gap <= _CURVE_GAP or math.log1p(self.curve_gap) ** 2 <= _BEYOND_CHANCE * chance

    @property
    def fits_well(self) -> bool:
        """Whether one θ describes the trees."""
        return self.curves_match and self.estimates_agree

    @property
    def mode(self) -> str:
        """From "viral" to "broadcast", or "no fit"."""
        return MODES[bisect(MODE_EDGES, self.theta)] if self.fits_well else NO_FIT

    @property
    def findings(self) -> list[Message]:
        if self.fits_well:
            found = [_MEANINGS[self.mode]]
        elif self.curves_match:
            found = [
                Message("thetas_disagree", "No θ describes these trees: the two estimates disagree."),
                self._observed(),
            ]
        else:
            found = [
                Message(
                    "curves_unmatched",
                    "No θ describes these trees: the best lies about {gap:.0%} off their shape curves.",
                    gap=self.curve_gap,
                ),
                self._observed(),
            ]
        if self.theta >= HIGHEST_THETA:
            found.append(
                Message(
                    "trees_are_stars",
                    "The trees are all but stars, so θ is {theta:g} or more.",
                    theta=HIGHEST_THETA,
                )
            )
        if self.unknown_links > _MANY_UNKNOWN:
            found.append(
                Message(
                    "many_unknown_links",
                    "{share:.0%} of the links are unknown and hang from the root, "
                    "which pushes the curves, but not the likelihood, toward broadcast.",
                    share=self.unknown_links,
                )
            )
        if self.tied > _MANY_TIED:
            found.append(
                Message(
                    "many_ties",
                    "{share:.0%} of the times tie, so the order of arrival is partly random.",
                    share=self.tied,
                )
            )
        return found + [INFERRED] * self.inferred

    def _observed(self) -> Message:
        """What the trees themselves show, in the smallest and the largest size bin."""
        (small, first), (large, last) = self.curves.select("size", "structural_virality")[[0, -1]].rows()
        if len(self.curves) == 1:
            return Message(
                "virality_is", "Their structural virality is {mean:.1f}, where a star has 2.", mean=first
            )
        return Message(
            "virality_goes",
            "Their structural virality goes from {first:.1f} at about {small:,.0f} users to {last:.1f} "
            "at about {large:,.0f}, where a star has 2.",
            first=first,
            last=last,
            small=small,
            large=large,
        )

    def __repr__(self) -> str:
        trees = f"{self.trees:,} {qualifiers(self)}tree{'s' * (self.trees > 1)}"
        return "\n".join(
            [
                f"Random recursive tree, fitted to {trees} of {span(self.smallest, self.largest)} nodes",
                f"  θ by likelihood      {self.by_likelihood:.3f}",
                f"  θ by curve matching  {self.by_curves:.3f}",
                self.verdict,
                self.provenance.footer(),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        derived = "curve_gap", "mode", "verdict", "estimates_agree", "fits_well"
        return as_record(self, **{name: getattr(self, name) for name in derived})

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Both shape curves beside the model's. `path` also saves the figure, as PNG, SVG or PDF."""
        from ripplecast.plots.structure import plot_rrt

        return plot_rrt(self, path)


@dataclass(frozen=True, repr=False, eq=False)
class RrtByCascade:
    """θ by likelihood for each tree on its own."""

    table: pl.DataFrame
    """A row per cascade. θ is null where the tree is too small to tell anything."""
    simulated: bool
    inferred: bool
    provenance: Provenance

    def __repr__(self) -> str:
        fitted = self.table.drop_nulls("theta")
        largest = fitted.sort("size", descending=True, maintain_order=True).head(_MOST_ROWS)
        estimates = largest.select("theta", "theta_low", "theta_high").rows()
        columns = {
            "cascade": largest["cascade"].to_list(),
            "size": [f"{size:,}" for size in largest["size"]],
            "θ by likelihood": [str(Estimate(*row)) for row in estimates],
            "mode": largest["mode"].to_list(),
        }
        counts = ", ".join(f"{(fitted['mode'] == mode).sum():,} {mode}" for mode in MODES)
        return "\n".join(
            [
                f"Random recursive tree, for each of {len(fitted):,} {qualifiers(self)}trees"
                + f". The largest {_MOST_ROWS}:" * (len(fitted) > _MOST_ROWS),
                text_table(columns),
                f"The median θ is {fitted.select(pl.median('theta')).item():.2f}: {counts}.",
                self.provenance.footer(),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return as_record(self, theta=dict(self.table.select("cascade", "theta").iter_rows()))

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Each tree's θ against its size. `path` also saves the figure, as PNG, SVG or PDF."""
        from ripplecast.plots.structure import plot_rrt_by_cascade

        return plot_rrt_by_cascade(self, path)


def span(smallest: int, largest: int) -> str:
    return f"{smallest:,}" if smallest == largest else f"{smallest:,} to {largest:,}"
