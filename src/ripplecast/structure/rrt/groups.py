"""θ for several groups at equal sizes, and the verdict on how they differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast._core.provenance import Estimate, HasVerdict, Provenance, as_record
from ripplecast._core.text_table import text_table
from ripplecast.structure.rrt.results import RrtFit, span
from ripplecast.structure.trees.selection import INFERRED

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class RrtComparison(HasVerdict):
    """θ for several groups of trees, weighted to the same mix of sizes."""

    table: pl.DataFrame
    """A row per group: both θ with their intervals, and the mean of each shape. `equal_sizes` is false for a
    group that shares too few sizes with the rest, and is shown at its own."""
    differences: pl.DataFrame
    """A row per pair at equal sizes: the first's θ by likelihood less the second's, with its interval.
    `clear` says that it is beyond chance, allowing for the number of pairs."""
    compared: Mapping[str, RrtFit]
    """The fit behind each row of `table`."""
    fits: Mapping[str, RrtFit]
    """Each group's own fit, over all its sizes."""
    provenance: Provenance

    @property
    def curves(self) -> pl.DataFrame:
        """The figure's numbers: every group's curves, weighted as in `table`."""
        return pl.concat(
            fit.curves.select(pl.lit(name).alias("group"), pl.all()) for name, fit in self.compared.items()
        )

    @property
    def labels(self) -> list[str]:
        """The groups' names, with a star on those that are not at equal sizes."""
        return [name + " *" * (not equal) for name, equal in self.table.select("group", "equal_sizes").rows()]

    def estimates(self, key: str) -> list[Estimate]:
        """Each group's `theta` or `curve_theta`, at equal sizes."""
        return [
            Estimate(*row) for row in self.table.select(key, f"{key}_low", f"{key}_high").to_numpy().tolist()
        ]

    @property
    def findings(self) -> list[Message]:
        clear = self.differences.filter("clear")
        if self.differences.is_empty():
            found = [
                Message(
                    "no_equal_sizes",
                    "No two groups have trees of the same sizes, so none can be called more viral.",
                )
            ]
        elif clear.is_empty():
            found = [Message("thetas_alike", "The groups' θ differ by no more than chance would make them.")]
        else:
            viral, broadcast, *gap, _ = clear.sort(pl.col("difference").abs()).row(-1)
            if gap[0] > 0:
                viral, broadcast = broadcast, viral
            lower = Estimate(*gap) if gap[0] > 0 else Estimate(-gap[0], -gap[2], -gap[1])
            found = [
                Message(
                    "more_viral",
                    '"{viral}" spreads more virally than "{broadcast}": '
                    "its θ by likelihood is lower by {gap:.3f} ({low:.3f} to {high:.3f}).",
                    viral=viral,
                    broadcast=broadcast,
                    gap=lower.value,
                    low=lower.low,
                    high=lower.high,
                )
            ]
            curve = dict(self.table.select("group", "curve_theta").iter_rows())
            if curve[viral] > curve[broadcast]:
                found.append(
                    Message(
                        "order_unsettled",
                        "Curve matching puts them the other way round, so the order is not settled.",
                    )
                )
        if misfits := [name for name, fit in self.compared.items() if not fit.fits_well]:
            found.insert(
                0,
                Message(
                    "groups_misfit",
                    "No θ describes the trees of {groups}, so θ only roughly orders the groups. "
                    "`compare` sets their shapes side by side without a model.",
                    groups=[f'"{name}"' for name in misfits],
                ),
            )
        return found + [INFERRED] * any(fit.inferred for fit in self.fits.values())

    def __repr__(self) -> str:
        equal = self.table.filter("equal_sizes")
        simulated = any(fit.simulated for fit in self.fits.values())
        columns = {
            "group": self.labels,
            "trees": [f"{trees:,}" for trees in self.table["trees"]],
            "θ by likelihood": [f"{estimate:.3f}" for estimate in self.estimates("theta")],
            "θ by curve matching": [f"{estimate:.3f}" for estimate in self.estimates("curve_theta")],
            "structural virality": [f"{mean:.2f}" for mean in self.table["structural_virality"]],
            "mode": self.table["mode"].to_list(),
        }
        sizes = span(min(equal["smallest"]), max(equal["largest"])) if len(equal) else None
        heading = f"Random recursive tree, {f'at equal sizes of {sizes} nodes' if sizes else 'by group'}"
        lines = [heading + ", on simulated data" * simulated, text_table(columns)]
        if len(equal) < len(self.table):
            lines.append("* At its own sizes, which overlap too little with the others' for a comparison.")
        return "\n".join([*lines, self.verdict, self.provenance.footer()])

    def to_dict(self) -> dict[str, Any]:
        return as_record(
            self,
            theta=dict(self.table.select("group", "theta").iter_rows()),
            fits={name: fit.to_dict() for name, fit in self.fits.items()},
            compared={name: fit.to_dict() for name, fit in self.compared.items()},
            verdict=self.verdict,
        )

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Every group's shape curves and θ. `path` also saves the figure, as PNG, SVG or PDF."""
        from ripplecast.plots.structure import plot_rrt_comparison

        return plot_rrt_comparison(self, path)
