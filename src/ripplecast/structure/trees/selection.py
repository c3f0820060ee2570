"""Get a log ready for its trees: which cascades count, and whether a node is a user or a message."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, MICROSECONDS, Duration, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import note
from ripplecast.cascades import POST, UNKNOWN, VIEW, Cascades, to_microseconds
from ripplecast.io.clock import complete_until, resolve_now
from ripplecast.io.read import read
from ripplecast.structure.trees.forest import forwarding_action, has_links, require_single_events

INFERRED = Message(
    "trees_inferred",
    "The trees are inferred from who follows whom, so some of their links are wrong.",
)

_SILENCE = int(DAY * MICROSECONDS)


def tree_log(
    source: Any,
    *,
    measure: str | None = None,
    finished: bool = False,
    at: Duration | None = None,
    messages: bool = False,
    keep: Sequence[str] = (),
) -> Cascades:
    """Read a log whose trees are to be measured. The options are those of `trees`."""
    log = read(source, keep=keep, measure=measure, messages=messages)
    require_single_events(log)
    log = finished_cascades(log) if finished else log
    log = log if at is None else _at_age(log, seconds(at))
    return _messages_as_users(log) if messages else log


def is_inferred(log: Cascades) -> bool:
    """Whether any of its parents come from `infer_parents`."""
    return log.posts.schema.get("inferred") == pl.Boolean and log.posts["inferred"].any()


def qualifiers(result: Any) -> str:
    """The words that go before "trees" where they are not simply observed."""
    return "simulated " * result.simulated + "inferred " * result.inferred


def finished_cascades(log: Cascades) -> Cascades:
    """The cascades that start inside the log, and whose last event is followed by a silent day."""
    if not log.dated:
        raise RipplecastError(
            "finished_needs_dates",
            "This log's times count from each post, so it does not tell which cascades had finished. "
            "Leave out {@finished}, or give each post's time.",
        )
    events = log.only(forwarding_action(log), VIEW)
    last_event = log.start + to_microseconds(events.age[events.offsets[1:] - 1])
    keep = (last_event + _SILENCE <= resolve_now(log, None)) & log.seen_from_start & _started_inside(log)
    note(
        "finished_count",
        "{count} of {total} cascades start and end inside the log.",
        count=keep.sum(),
        total=len(log),
    )
    return log.take(np.flatnonzero(keep))


def _started_inside(log: Cascades) -> NDArray[np.bool_]:
    """A post without a row of its own may be older than the log.

    If its time is only that of its first event, a silent day must come before it.
    """
    first_age = log.age[np.minimum(log.offsets[:-1] + log.added, log.offsets[1:] - 1)]
    opening = (log.start + to_microseconds(first_age)).min(initial=log.end)
    return ~log.added | (log.start >= opening + np.where(first_age == 0, _SILENCE, 0))


def _at_age(log: Cascades, age: float) -> Cascades:
    """The cascades that have reached this age, as they stood then."""
    cutoffs = log.cutoffs_at(complete_until(log, None), [age])
    note(
        "reached_age",
        "{count} of {total} cascades have reached the age of {age:duration}, and are measured then.",
        count=len(cutoffs),
        total=len(log),
        age=age,
    )
    return log.as_of(cutoffs)


def _messages_as_users(log: Cascades) -> Cascades:
    """Give each row a user of its own, linked to the latest earlier message of the user whom it names."""
    if log.user is None:
        return log
    rows = pl.DataFrame(
        {
            "tree": log.cascade_of_events(),
            "user": log.user,
            "named": log.parent if has_links(log) else np.full_like(log.user, UNKNOWN),
            "sent": np.isin(log.action, [POST, forwarding_action(log)]) & (log.user != UNKNOWN),
        }
    ).with_columns(
        row=pl.int_range(pl.len(), dtype=pl.Int32), nth=pl.col("sent").cum_sum().over("tree", "user")
    )
    sent, keys = rows.filter("sent").select("tree", named="user", above="row", which="nth"), ["tree", "named"]
    rows = rows.join_asof(
        sent, left_on="row", right_on="above", by=keys, allow_exact_matches=False, check_sortedness=False
    )
    # Where times tie, a reply can stand before the message that it answers.
    rows = rows.join(
        sent.filter(which=1).select(*keys, later="above"), on=keys, how="left", maintain_order="left"
    )
    if unsure := len(rows.filter(pl.col("which") > 1)):
        note(
            "replies_to_latest",
            "{count:reply names|replies name} a user with several earlier messages, and the latest is taken. "
            "Only a table with each message's id, and the id that it answers, gives exact links.",
            count=unsure,
        )
    # One more code stands for every parent who is not in the cascade.
    parent = (
        pl.when(pl.col("named") != UNKNOWN).then(pl.coalesce("above", "later", len(rows))).otherwise(UNKNOWN)
    )
    name = pl.lit(log.name_users(log.user)) + pl.when(pl.col("nth") > 1).then(
        pl.format(" #{}", "nth")
    ).otherwise(pl.lit(""))
    return replace(
        log,
        user=np.arange(len(rows), dtype=np.int32),
        parent=rows.select(parent).to_series().to_numpy().astype(np.int32) if has_links(log) else None,
        user_ids=rows.select(name).to_series().extend_constant(None, 1),
    )
