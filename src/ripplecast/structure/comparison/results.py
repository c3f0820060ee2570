"""What `compare` returns, and its verdict in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.messages import Message
from ripplecast._core.provenance import HasVerdict, Provenance, as_record
from ripplecast._core.text_table import text_table
from ripplecast.structure.comparison.measures import Measure, measures
from ripplecast.structure.groups import OTHERS
from ripplecast.structure.trees.selection import INFERRED, qualifiers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_TREES = 10
"""A group with fewer is shown, but neither matched nor tested."""

_MANY_UNKNOWN = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(HasVerdict):
    """Groups of cascades side by side. In each table, `matched` is true at equal sizes, and false for raw."""

    table: pl.DataFrame
    """A row per `measure`, `group` and `matched`: the mean as `value`, its interval, and the `trees` in it.
    Sizes, breadths and times (in seconds) have geometric means."""
    differences: pl.DataFrame
    """A row per test: the `first` group's mean less the `second`'s, or for geometric means their ratio, with
    its interval. `p_adjusted` allows for all the tests, and `clear` says that it passes."""
    groups: pl.DataFrame
    """A row per group: its trees, their range of sizes, and the share of their links that are unknown."""
    curves: pl.DataFrame
    """The figure's numbers: the `share` of a group's trees with `at_least` so much, and its interval."""
    simulated: bool
    inferred: bool
    provenance: Provenance

    @property
    def measures(self) -> list[Measure]:
        """Those that any tree has."""
        settings = self.provenance.settings
        possible = measures(settings["to_depth"], settings["to_users"])
        return [measure for measure in possible if measure.column in self.table["measure"]]

    @property
    def differs(self) -> bool:
        """Whether any two groups differ beyond chance at equal sizes."""
        return len(self.differences.filter("matched", "clear")) > 0

    @property
    def findings(self) -> list[Message]:
        found = [*self._at_equal_sizes(), *self._raw(), *self._caveats()]
        if len(self.differences):
            found.append(
                Message(
                    "tests_allowed_for",
                    "This allows for {tests:test|tests} by Holm's method: "
                    "the chance of any false claim is at most {chance:g}%.",
                    tests=len(self.differences),
                    chance=round(100 - 100 * self.provenance.settings["level"], 6),
                )
            )
        return found

    def _tests(self, measure: Measure, matched: bool) -> pl.DataFrame:
        return self.differences.filter(measure=measure.column, matched=matched)

    def _claim(self, measure: Measure, matched: bool) -> Message | None:
        """The widest difference that is beyond chance."""
        clear = self._tests(measure, matched).filter("clear")
        if clear.is_empty():
            return None
        gap = pl.col("value").log() if measure.geometric else pl.col("value")
        means = dict(
            self.table.filter(measure=measure.column, matched=matched).select("group", "value").rows()
        )
        pair = clear.sort(gap.abs(), maintain_order=True).select("first", "second").row(-1)
        first, second = sorted(pair, key=means.__getitem__, reverse=not measure.is_time)
        more = Message("more_pairs", " (the widest of {pairs} clear gaps)", pairs=len(clear))
        return Message(
            "group_differs",
            '"{first}" {claim} than "{second}": its {name} is {value}, against {other}{more}',
            first=_worded(first),
            second=_worded(second),
            claim=measure.claim,
            name=measure.name,
            value=measure.amount(means[first]),
            other=measure.amount(means[second]),
            more=more if len(clear) > 1 else "",
        )

    def _at_equal_sizes(self) -> Iterator[Message]:
        tested = [measure for measure in self.measures if len(self._tests(measure, True))]
        if not tested:
            yield Message(
                "no_overlap",
                "The groups have too few trees of the same sizes to be compared at equal sizes: "
                "it takes {trees} in each of two. Any difference in shape or speed may be due to size alone.",
                trees=FEWEST_TREES,
            )
            return
        claims = [(measure.name, self._claim(measure, True)) for measure in tested]
        for _, claim in claims:
            if claim:
                yield Message("at_equal_sizes", "At equal sizes, {claim}.", claim=claim)
        if alike := [name for name, claim in claims if not claim]:
            yield Message(
                "groups_alike",
                "At equal sizes, no difference is beyond chance in {measures}.",
                measures=alike,
            )

    def _raw(self) -> Iterator[Message]:
        if claim := self._claim(self.measures[0], False):
            yield Message("over_all_trees", "Over all trees, {claim}.", claim=claim)
        tests = self.differences.with_columns(
            higher=pl.col("value") > (pl.col("contrast") == "ratio").cast(pl.Float64)
        )
        both = tests.filter("clear", matched=False).join(
            tests.filter("matched"), on=["measure", "first", "second"], suffix="_matched"
        )
        gone = both.filter(~pl.col("clear_matched").any().over("measure"))
        turned = both.filter("clear_matched", pl.col("higher") != pl.col("higher_matched"))
        if names := [one.name for one in self.measures if one.column in gone["measure"]]:
            yield Message(
                "raw_only",
                "The raw difference in {measures} is not found at equal sizes, so size may be the cause.",
                measures=names,
            )
        if names := [one.name for one in self.measures if one.column in turned["measure"]]:
            yield Message(
                "raw_reversed",
                "The raw difference in {measures} points the other way, because the sizes differ.",
                measures=names,
            )

    def _caveats(self) -> Iterator[Message]:
        matched = self.table.filter("matched")
        if len(matched):
            if untested := [one.name for one in self.measures[1:] if one.column not in matched["measure"]]:
                yield Message(
                    "measures_unmatched",
                    "Too few trees of the same sizes allow a comparison in {measures}.",
                    measures=untested,
                )
            if apart := [name for name in self.groups["group"] if name not in matched["group"]]:
                yield Message(
                    "groups_unmatched",
                    "Not compared at equal sizes, for too few trees of the others' sizes: {groups}.",
                    groups=apart,
                )
        if len(unsure := self.groups.filter(pl.col("unknown_links") > _MANY_UNKNOWN)):
            yield Message(
                "groups_with_unknown_links",
                "Up to {share:.0%} of the links are unknown in {groups}, which makes trees look flatter.",
                share=unsure["unknown_links"].max(),
                groups=unsure["group"].to_list(),
            )
        if self.inferred:
            yield INFERRED

    def __repr__(self) -> str:
        rows = []
        for measure in self.measures:
            both = {
                (row["group"], row["matched"]): row
                for row in self.table.filter(measure=measure.column).to_dicts()
            }
            for place, group in enumerate(name for name, matched in both if not matched):
                cells = (
                    cell for matched in (False, True) for cell in _cells(measure, both.get((group, matched)))
                )
                rows.append(("" if place else str(measure.name), group, *cells))
        names = ("measure", "group", "raw", "trees", "at equal sizes", "matched")
        table = text_table(dict(zip(names, zip(*rows, strict=True), strict=True)), right=("trees", "matched"))
        return "\n".join(
            [
                f"{self.groups['trees'].sum():,} {qualifiers(self)}trees in {len(self.groups)} groups",
                table,
                "Sizes, breadths and times are geometric means. A time is of the trees that got that far.",
                "",
                *map(str, self.findings),
                self.provenance.footer(),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return as_record(self, differs=self.differs, verdict=self.verdict)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Each measure's complementary distribution, raw and at equal sizes. `path` also saves the figure."""
        from ripplecast.plots.comparison import plot_comparison

        return plot_comparison(self, path)


def _worded(group: str) -> Message | str:
    """The one name of a group that is ours, and so is translated."""
    return Message("the_rest", "the rest") if group == OTHERS else group


def _cells(measure: Measure, row: dict[str, Any] | None) -> tuple[str, str]:
    if row is None:
        return "–", ""
    value, *ends = (measure.amount(row[name]) for name in ("value", "low", "high") if row[name] is not None)
    return f"{value} ({ends[0]} to {ends[1]})" if ends else str(value), f"{row['trees']:,}"
