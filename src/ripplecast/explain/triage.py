"""Flag what is unusual about a post's spread, given its size and age, for those who check rumours.

A flag says where to look first. It is no verdict on whether a post is true.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE, WEEK, Duration
from ripplecast._core.messages import Message, prose
from ripplecast._core.progress import note, task
from ripplecast._core.validation import check_int, check_number
from ripplecast.cascades import SHARE, Cascades, Cutoffs
from ripplecast.forecasting import forecast_table, prepared, when
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.base import Question, as_horizon
from ripplecast.models.caveats import note_caveats
from ripplecast.models.patterns import PATTERNS, patterns
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice, resolve_model
from ripplecast.ranking import growing_at
from ripplecast.structure.trees.depths import depths_at
from ripplecast.structure.trees.forest import has_links


class FlagRule(NamedTuple):
    least: float
    """The least value of its measure that is worth a look, however rare it is."""
    reason: Callable[..., Message]
    """From the post's `value` and the `usual` one."""


FLAGS = {
    "deep_tree": FlagRule(
        4,
        lambda **values: Message(
            "flag_deep_tree",
            "Its longest chain has {value:.0f} shares, where {usual:.0f} is usual.",
            **values,
        ),
    ),
    "second_wave": FlagRule(
        1,
        lambda **values: Message(
            "flag_second_wave", "It died down and rose again. Of similar posts, {usual:.0%} did.", **values
        ),
    ),
    "private_chat": FlagRule(
        0.5,
        lambda **values: Message(
            "flag_private_chat",
            "{value:.0%} of its shares went into private chat, where {usual:.0%} is usual.",
            **values,
        ),
    ),
    "narrow_audience": FlagRule(
        0,
        lambda **values: Message(
            "flag_narrow_audience", "Its sharers are {value:.0%} alike, where {usual:.0%} is usual.", **values
        ),
    ),
}
FEWEST_SHARES, FEWEST_PEERS = 20, 20

# A value is unusual above this quantile of the nearest peers, and this many times their median.
_NEIGHBOURS, _UNUSUAL, _LEAST_EXCESS = 60, 0.95, 1.25
# A second wave is unusual where under this part of the peers had one.
_RARE_WAVE = 0.25
# The sample of peers takes at most so many posts and shares from each doubling of the count.
_PEERS_PER_DOUBLING, _SHARES_PER_DOUBLING = 80, 200_000
_PEER_AGES = np.array([30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK])
_PROFILE = {"gender": pl.col("gender"), "age": pl.col("age") // 10, "region": pl.col("region")}
_FLAG = pl.Struct({"code": pl.String, "value": pl.Float64, "usual": pl.Float64})


def triage(
    log: Any,
    top: int | None = 100,
    *,
    now: Now = None,
    min_to_come: float = 5,
    model: ModelChoice = DEFAULT_MODEL,
    horizon: Duration = "7d",
    measure: str | None = None,
) -> pl.DataFrame:
    """The posts to check first: those that spread in an unusual way, and are still spreading.

    Args:
        log: A log, or anything that `read` takes.
        top: How many to list, or None for all.
        min_to_come: Leave out posts with fewer shares still to come, as checking them would change little.
        now, model, horizon, measure: As in `forecast`.

    Returns:
        A row per flagged post, in order of its shares to come times its number of flags. `flags` names
        them, and `reason` explains them. `code`, `value` and `usual` are those of the first.

    Example:
        >>> import ripplecast as rc
        >>> rc.triage("examples/shares.csv").columns[:8]
        ['rank', 'cascade', 'age', 'observed', 'forecast', 'to_come', 'flags', 'reason']
    """
    question, chosen = Question(as_horizon(horizon)), resolve_model(model)
    top, min_to_come = top if top is None else check_int("top", top), check_number("min_to_come", min_to_come)
    log, question = prepared(log, [chosen], question, measure, None)
    moment = resolve_now(log, now)
    with task("Flagging"):
        cutoffs = growing_at(log, moment, question.horizon)
        peers = peers_at(log, peer_checkpoint(log, moment))
        cutoffs = cutoffs[log.counts.by(cutoffs) >= FEWEST_SHARES]
        found = flags(log, cutoffs, peers)
        flagged = found.list.len() > 0
        table = forecast_table(chosen, log, cutoffs[flagged.to_numpy()], question)
    note_caveats(chosen, log, table, question, moment)
    own = pl.col("flags")
    queue = (
        table.with_columns(found.filter(flagged))
        .filter(pl.col("to_come") >= min_to_come)
        .sort(pl.col("to_come") * own.list.len(), "cascade", descending=[True, False])
    )
    if len(peers) < FEWEST_PEERS:
        note(
            "too_few_peers",
            "Nothing can be called unusual yet: it takes {posts} posts with {shares} {measure:word} or more.",
            posts=FEWEST_PEERS,
            shares=FEWEST_SHARES,
            measure=log.measure,
        )
    else:
        note(
            "triage_counts",
            "Of {posts:growing post|growing posts} with {shares} {measure:word} or more at {when}: {flagged} "
            "flagged, and {queued} of those with {least:g} or more to come. "
            "A flag is a reason to look, and no verdict.",
            posts=len(cutoffs),
            shares=FEWEST_SHARES,
            measure=log.measure,
            when=when(log, moment),
            flagged=len(table),
            queued=len(queue),
            least=min_to_come,
        )
    queue = queue.slice(0, top)
    reasons = [prose(FLAGS[flag["code"]].reason(**flag) for flag in each) for each in queue["flags"]]
    return queue.select(
        pl.int_range(1, pl.len() + 1).alias("rank"),
        *("cascade", "age", "observed", "forecast", "to_come"),
        own.list.eval(pl.element().struct["code"]).list.join(", "),
        pl.Series("reason", reasons, pl.String),
        own.list.first().struct.unnest(),
        pl.selectors.by_name("title", "link", "posted", require_all=False),
    )


def peer_checkpoint(log: Cascades, now: int) -> int:
    """The last full hour. Peers are taken then, so that a replay or a feed can reuse them."""
    return now - now % int(HOUR * MICROSECONDS) if log.dated else now


def peers_at(log: Cascades, now: int) -> pl.DataFrame:
    """The measures of a sample of posts that spans all sizes and ages, from the log as it stood at `now`."""
    posted = log.cutoffs_at(now)
    posted = Cutoffs(posted.cascade, np.minimum(posted.age, np.resize(_PEER_AGES, len(posted))))
    shares = pl.col("shares")
    newest_first = (
        pl.DataFrame({"shares": log.counts.by(posted)}).with_row_index().filter(shares >= FEWEST_SHARES)
    ).reverse()
    fits = (shares.cum_count() <= _PEERS_PER_DOUBLING) & (shares.cum_sum() <= _SHARES_PER_DOUBLING)
    sample = newest_first.filter(fits.over(shares.log(2).floor()))["index"].sort()
    return measures(log, posted[sample.to_numpy()])


def flags(log: Cascades, cutoffs: Cutoffs, peers: pl.DataFrame) -> pl.Series:
    """A list of {code, value, usual} per cut-off, one cut-off a cascade.

    A measure is flagged where it passes 95 % of the most similar peers, once a linear trend in log size and
    log age has moved them to this post's size and age. The largest post has only smaller peers, and would
    otherwise always look deep. It must also be a quarter above their median.
    """
    found: list[list[dict[str, object]]] = [[] for _ in range(len(cutoffs))]
    judged = np.flatnonzero(log.counts.by(cutoffs) >= FEWEST_SHARES)
    if not len(judged):
        return pl.Series("flags", found, dtype=pl.List(_FLAG))
    own = measures(log, cutoffs[judged])
    for code, (least, _) in FLAGS.items():
        known = peers.drop_nulls(code)
        if len(known) < FEWEST_PEERS:
            continue
        value = own[code].to_numpy()
        usual, limit = _expected(_coordinates(own), _coordinates(known), known[code].to_numpy(), code)
        for row in np.flatnonzero((value >= least) & (value > limit + 1e-9)):
            found[judged[row]].append({"code": code, "value": value[row], "usual": usual[row]})
    return pl.Series("flags", found, dtype=pl.List(_FLAG))


def measures(log: Cascades, cutoffs: Cutoffs) -> pl.DataFrame:
    """A row per cut-off: `shares`, `age`, and each flag's measure, null where the log cannot tell."""
    given = {"shares": pl.Series(log.counts.by(cutoffs)), "age": pl.Series(cutoffs.age)}
    given["second_wave"] = patterns(log, cutoffs) == PATTERNS[-1]
    if has_links(log):
        given["deep_tree"] = depths_at(log, cutoffs)
    table = pl.DataFrame(given).with_row_index("row")
    if log.labels is not None:
        past = replace(log, degree=None, user=None, parent=None).as_of(cutoffs)
        table = table.join(_about_sharers(past), on="row", how="left", maintain_order="left")
    known = {code: pl.col(code) if code in table else pl.lit(None) for code in FLAGS}
    return table.select("shares", "age", **{code: value.cast(pl.Float64) for code, value in known.items()})


def _about_sharers(past: Cascades) -> pl.DataFrame:
    assert past.labels is not None
    shares = past.labels.with_columns(row=past.cascade_of_events().astype(np.uint32)).filter(
        past.action == SHARE
    )
    private = {"private_chat": (pl.col("channel") == "private_chat").mean()} if "channel" in shares else {}
    table = shares.group_by("row").agg(**private)
    if traits := [name for name in _PROFILE if name in shares]:
        for name in traits:
            table = table.join(_alike(shares, name), on="row", how="left")
        table = table.with_columns(narrow_audience=pl.mean_horizontal(traits)).drop(traits)
    return table


def _alike(shares: pl.DataFrame, trait: str) -> pl.DataFrame:
    """The chance that two shares of a post come from people with the same trait: unbiased at any size."""
    counts = shares.drop_nulls(trait).group_by("row", _PROFILE[trait]).len()
    n = pl.col("len").cast(pl.Float64)
    chance = (n * (n - 1)).sum() / (n.sum() * (n.sum() - 1))
    return counts.group_by("row").agg(pl.when(n.sum() >= FEWEST_SHARES).then(chance).alias(trait))


def _coordinates(table: pl.DataFrame) -> NDArray[np.float64]:
    # Twice the size counts as far off as four times the age.
    return np.column_stack(
        [np.log2(table["shares"].to_numpy()), np.log2(table["age"].to_numpy() + MINUTE) / 2]
    )


def _expected(
    places: NDArray[np.float64], peer_places: NDArray[np.float64], values: NDArray[np.float64], code: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The usual value at each place, and the limit above which a value is unusual there."""
    from scipy.spatial import KDTree

    _, nearest = KDTree(peer_places).query(places, min(_NEIGHBOURS, len(values)))
    if code == "second_wave":
        # A rate needs fewer peers than a percentile does, and the nearest are the most like a large post.
        usual = values[nearest[:, :FEWEST_PEERS]].mean(axis=1)
        return usual, np.where(usual < _RARE_WAVE, 0.0, 1.0)
    slopes = np.linalg.lstsq(peer_places - peer_places.mean(axis=0), values - values.mean())[0]
    moved = values[nearest] + (places[:, None] - peer_places[nearest]) @ slopes
    usual, limit = np.quantile(moved, [0.5, _UNUSUAL], axis=1)
    return usual.clip(0), np.maximum(limit, _LEAST_EXCESS * usual)
