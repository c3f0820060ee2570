"""Flag what is unusual about a post's spread, given its size and age, for those who check rumours.

A flag says where to look first. It is no verdict on whether a post is true.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR, MICROSECONDS, MINUTE, WEEK
from ripplecast.cascades import SHARE, Cascades, Cutoffs
from ripplecast.io.clock import Now, resolve_now
from ripplecast.models.patterns import PATTERNS, patterns
from ripplecast.structure.trees.forest import build_forest
from ripplecast.structure.trees.tables import measure_trees

# Each flag, with the least value of its measure that is worth a look however rare it is.
FLAGS = {
    "deep_tree": 4,
    "private_chat": 0.5,
    "narrow_audience": 0.0,
    "repeat_sharers": 0.05,
    "second_wave": 1,
}
FEWEST_SHARES, FEWEST_PEERS = 20, 20

_UNUSUAL, _LEAST_EXCESS = 0.95, 1.25
_RARE_WAVE = 0.25
_NEIGHBOURS = 60
_PEERS_PER_DOUBLING, _SHARES_PER_DOUBLING = 80, 200_000
_PEER_AGES = np.array([30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK])
_PROFILE = {"gender": pl.col("gender"), "age": pl.col("age") // 10, "region": pl.col("region")}
_FLAG = pl.Struct({"code": pl.String, "value": pl.Float64, "usual": pl.Float64})


def triage(log: Cascades, *, now: Now = None) -> pl.DataFrame:
    """A row per flag on a post under a week old at `now`: `cascade`, `code`, `value`, and the `usual` one."""
    moment = resolve_now(log, now)
    cutoffs = log.cutoffs_at(moment)
    cutoffs = cutoffs[(cutoffs.age < WEEK) & (log.counts.by(cutoffs) >= FEWEST_SHARES)]
    found = flags(log, cutoffs, peers_at(log, peer_checkpoint(log, moment)))
    table = pl.DataFrame([log.ids.gather(cutoffs.cascade), found])
    return table.filter(pl.col("flags").list.len() > 0).explode("flags").unnest("flags")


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
    """A list of {code, value, usual} per moment, one moment a cascade.

    A measure is flagged where it passes 95 % of the most similar peers, once a linear trend in log size and
    log age has moved them to this post's size and age. The largest post has only smaller peers, and would
    otherwise always look deep. It must also be a quarter above their median.
    """
    found: list[list[dict[str, object]]] = [[] for _ in range(len(cutoffs))]
    judged = np.flatnonzero(log.counts.by(cutoffs) >= FEWEST_SHARES)
    if not len(judged):
        return pl.Series("flags", found, dtype=pl.List(_FLAG))
    own = measures(log, cutoffs[judged])
    for code, least in FLAGS.items():
        known = peers.drop_nulls(code)
        if len(known) < FEWEST_PEERS:
            continue
        value = own[code].to_numpy()
        usual, limit = _expected(_place(own), _place(known), known[code].to_numpy(), code)
        for row in np.flatnonzero((value >= least) & (value > limit + 1e-9)):
            found[judged[row]].append({"code": code, "value": value[row], "usual": usual[row]})
    return pl.Series("flags", found, dtype=pl.List(_FLAG))


def measures(log: Cascades, cutoffs: Cutoffs) -> pl.DataFrame:
    """A row per moment: `shares`, `age`, and each flag's measure, null where the log cannot tell."""
    past = replace(log, degree=None).as_of(cutoffs)
    given = {"shares": pl.Series(log.counts.by(cutoffs)), "age": pl.Series(cutoffs.age)}
    given["second_wave"] = patterns(log, cutoffs) == PATTERNS[-1]
    if past.user is not None and len(past):
        # A tree has one node per user, so the shares beyond its nodes are repeats.
        trees = measure_trees(build_forest(past, views=False), has_views=False)
        given["deep_tree"] = trees["depth"]
        given["repeat_sharers"] = 1 - (trees["size"] - 1) / given["shares"]
    table = pl.DataFrame(given).with_row_index("row")
    if past.labels is not None:
        table = table.join(_about_sharers(past, past.labels), on="row", how="left", maintain_order="left")
    known = {code: pl.col(code) if code in table else pl.lit(None) for code in FLAGS}
    return table.select("shares", "age", **{code: value.cast(pl.Float64) for code, value in known.items()})


def _about_sharers(past: Cascades, labels: pl.DataFrame) -> pl.DataFrame:
    shares = labels.with_columns(row=past.cascade_of_events().astype(np.uint32)).filter(past.action == SHARE)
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


def _place(table: pl.DataFrame) -> NDArray[np.float64]:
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
