"""`compare`: measure each group's trees, match them by size, and test every pair."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ripplecast._core.durations import Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import note, task
from ripplecast._core.provenance import Provenance
from ripplecast._core.validation import check_int, confidence
from ripplecast.cascades import Cascades, Values
from ripplecast.structure.comparison.measures import Measure, measures
from ripplecast.structure.comparison.results import FEWEST_TREES, Comparison
from ripplecast.structure.comparison.statistics import Means, complementary, holm, size_adjustment
from ripplecast.structure.groups import members, prepare
from ripplecast.structure.matching import Ints, Matching, match_sizes
from ripplecast.structure.trees.selection import is_inferred
from ripplecast.structure.trees.tables import TO_DEPTH, TO_USERS, measure_trees, shaped_forest

# No stratum spans more than 26 % in size. Under 20 nodes, a single node changes a shape too much for that.
_STRATA_PER_DECADE, _EXACT_BELOW = 10, 20
_CURVE_POINTS = 100


class _Tables(NamedTuple):
    means: pl.DataFrame
    differences: pl.DataFrame
    curves: pl.DataFrame


def compare(
    log: Any,
    by: str | None = None,
    *,
    versus: str | None = None,
    min_size: int = 1,
    to_depth: int = TO_DEPTH,
    to_users: int = TO_USERS,
    views: bool = True,
    finished: bool = False,
    at: Duration | None = None,
    messages: bool = False,
    measure: str | None = None,
    level: float = 0.95,
) -> Comparison:
    """Compare the size, depth, breadth, structural virality and speed of groups of cascades.

    Nearly every such measure follows size, so each is compared both raw and at equal sizes.

    Args:
        log: Whatever `read` takes, or a dict of named logs.
        by: A column of the posts, whose values are the groups.
        versus: One of those values, to compare with all the others together.
        min_size: Leave out smaller trees.
        to_depth, to_users, views, finished, at, messages, measure: As in `trees`.
        level: The coverage of the intervals. The chance of any false claim is at most 1 − `level`.

    Returns:
        The comparison. It prints its table and verdict, and has `plot` and `to_dict`.

    Example:
        >>> import ripplecast as rc
        >>> deep = rc.simulate_rrt(size=range(50, 150), theta=0.5, rng=1)
        >>> flat = rc.simulate_rrt(size=range(80, 180), theta=1.5, rng=2)
        >>> rc.compare({"Deep": deep, "Flat": flat}).verdict.split(":")[0]
        'At equal sizes, "Deep" spreads deeper than "Flat"'
    """
    level, min_size = confidence(level), check_int("min_size", min_size)
    to_depth, to_users = check_int("to_depth", to_depth), check_int("to_users", to_users, least=2)
    if by is None and (versus is not None or not isinstance(log, Mapping)):
        raise RipplecastError(
            "compare_what", "Name the column of the posts that holds their groups with {@by}."
        )
    prepared = prepare(log, by, finished=finished, at=at, messages=messages, measure=measure)
    logs = {"": prepared} if isinstance(prepared, Cascades) else prepared
    if views and len({each.has_views for each in logs.values()}) > 1:
        note("views_in_some", "Only some of the logs have views, so the trees of sharers are compared.")
        views = False
    with task("Comparing the groups"):
        groups: dict[str, pl.DataFrame] = {}
        for name, each in logs.items():
            table = measure_trees(
                shaped_forest(each, views=views), has_views=False, to_depth=to_depth, to_users=to_users
            )
            table = table.drop("cascade").with_columns(seen=each.seen_from_start)
            groups |= {group: table[rows] for group, rows in members(each, name, by, versus).items()}
        groups = _usable(groups, min_size)
        names, trees = pl.Series(list(groups)), pl.concat(groups.values())
        group = np.repeat(np.arange(len(groups)), [len(table) for table in groups.values()])
        found = map_threads(
            lambda one: _compare(one, trees, group, names, level), measures(to_depth, to_users)
        )
    means, differences, curves = (
        pl.concat(parts) for parts in zip(*(t for each in found for t in each), strict=True)
    )
    adjusted = holm(differences["p_value"].to_numpy())
    return Comparison(
        table=means,
        differences=differences.with_columns(p_adjusted=adjusted, clear=adjusted < 1 - level),
        groups=_describe(trees, names.gather(group)),
        curves=curves,
        simulated=any(each.simulated for each in logs.values()),
        inferred=any(map(is_inferred, logs.values())),
        provenance=Provenance.of(
            None,
            by=by,
            versus=versus,
            min_size=min_size,
            to_depth=to_depth,
            to_users=to_users,
            views=views,
            finished=finished,
            at=at if at is None else seconds(at),
            messages=messages,
            level=level,
        ),
    )


def _describe(trees: pl.DataFrame, group: pl.Series) -> pl.DataFrame:
    """A row per group. Unknown links are counted in the trees that have a shape."""
    links = (pl.col("size") - 1) * pl.col("depth").is_not_null()
    table = trees.group_by(group.alias("group"), maintain_order=True).agg(
        trees=pl.len(),
        smallest=pl.min("size"),
        largest=pl.max("size"),
        unknown_links=(pl.col("unknown_links") * links).sum() / links.sum(),
    )
    return table.fill_nan(None)


def _usable(groups: Mapping[str, pl.DataFrame], min_size: int) -> dict[str, pl.DataFrame]:
    """The groups that have trees which are large enough, and whole."""
    if cut := sum(len(table) - table["seen"].sum() for table in groups.values()):
        note(
            "starts_unseen", "Left out {count:cascade|cascades} whose start the log does not hold.", count=cut
        )
    kept = {name: table.filter("seen", pl.col("size") >= min_size) for name, table in groups.items()}
    kept = {name: table for name, table in kept.items() if len(table)}
    if len(kept) < 2:
        raise RipplecastError(
            "one_group",
            "A comparison takes two groups or more, "
            "but {count:group has|groups have} trees of size {size} or more.",
            count=len(kept),
            size=min_size,
        )
    return kept


def _compare(
    measure: Measure, trees: pl.DataFrame, group: Ints, names: pl.Series, level: float
) -> list[_Tables]:
    """One measure, raw and at equal sizes, over the trees that have it."""
    known = trees[measure.column].is_not_null().to_numpy()
    values = trees[measure.column].drop_nulls().to_numpy().astype(np.float64)
    size, group = trees["size"].to_numpy()[known], group[known]
    if not len(values):
        return []
    everyone = Matching(
        np.unique(group).tolist(), np.arange(len(group)), np.zeros_like(group), np.ones(len(group))
    )
    matching = match_sizes(
        size, group, per_decade=_STRATA_PER_DECADE, exact_below=_EXACT_BELOW, fewest=FEWEST_TREES
    )
    grid, tables = _grid(values), []
    for matched, used in ((False, everyone), (True, matching)):
        if not used.groups:
            continue
        own, member = values[used.rows], np.searchsorted(used.groups, group[used.rows])
        scaled, called = measure.scaled(own), names.gather(used.groups)
        adjustment = size_adjustment(scaled, size[used.rows], used.stratum) if matched else np.zeros(len(own))
        means = Means.of(scaled, adjustment, member, used.stratum, used.weight)
        found = _Tables(
            _means(measure, means, called, level),
            _differences(measure, means, called, level),
            _curves(complementary(own, member, used.weight, grid, level), grid, called),
        )
        if matched and measure.column == "size":
            # Equal by design, which only the figure has to show.
            found = _Tables(found.means.clear(), found.differences.clear(), found.curves)
        keys = {"measure": pl.lit(measure.column), "matched": pl.lit(matched)}
        order = pl.selectors.by_name("measure", "group", "first", "second", "matched", require_all=False)
        tables.append(_Tables(*(table.with_columns(**keys).select(order, ~order) for table in found)))
    return tables


def _estimates(measure: Measure, value: Values, margin: Values) -> dict[str, Values]:
    ends = {"value": value, "low": value - margin, "high": value + margin}
    return {name: measure.unscaled(end) for name, end in ends.items()}


def _means(measure: Measure, means: Means, names: pl.Series, level: float) -> pl.DataFrame:
    columns = {"group": names, **_estimates(measure, means.value, means.margins(level)), "trees": means.trees}
    return pl.DataFrame(columns, nan_to_null=True).with_columns(pl.col("low").clip(0))


def _differences(measure: Measure, means: Means, names: pl.Series, level: float) -> pl.DataFrame:
    tested = np.flatnonzero(means.trees >= FEWEST_TREES)
    first, second = (tested[side] for side in np.triu_indices(len(tested), 1))
    difference, margin, p_value = means.differences(first, second, level)
    return pl.DataFrame(
        {
            "first": names.gather(first),
            "second": names.gather(second),
            "contrast": pl.repeat("ratio" if measure.geometric else "difference", len(first), eager=True),
            **_estimates(measure, difference, margin),
            "trees": means.trees[first] + means.trees[second],
            "p_value": p_value,
        }
    )


def _grid(values: Values) -> Values:
    """Where the distributions are given: at every value that occurs, or at some evenly over the log scale."""
    distinct = np.unique(values)
    if len(distinct) <= _CURVE_POINTS:
        return distinct
    marks = np.geomspace(distinct[1], distinct[-1], _CURVE_POINTS)
    return distinct[np.union1d(0, np.searchsorted(distinct[:-1], marks))]


def _curves(shares: tuple[Values, Values, Values], grid: Values, names: pl.Series) -> pl.DataFrame:
    share, low, high = (each.ravel() for each in shares)
    table = pl.DataFrame(
        {
            "group": names.gather(np.repeat(np.arange(len(names)), len(grid))),
            "at_least": np.tile(grid, len(names)),
            "share": share,
            "low": low,
            "high": high,
        }
    )
    return table.filter(pl.col("share") > 0)
