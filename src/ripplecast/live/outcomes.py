"""What became of the posts of a daily list, and which posts belonged in it."""

from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cutoffs
from ripplecast.live.tracking.tracker import Tracker

Json = dict[str, Any]


def outcome_of(tracker: Tracker, made: Json, now: int) -> Json:
    """The listed posts' counts and true places, and the posts that were missed.

    It is `final` once each of the day's posts has reached the horizon. A row is `finished` if its count at
    the horizon is known: a post that was dropped from tracking stands at its last reading.
    """
    (first, end), horizon = made["span"], made["horizon"]
    listed, posts = [row["cascade"] for row in made["rows"]], tracker.made_between(first, end)
    bounds = pl.DataFrame({"cascade": posts.ids(), "bound": posts.count_bounds()}).sort(
        "bound", descending=True
    )
    looked = 2 * len(listed) + 1
    while True:
        log = tracker.cascades(list({*listed, *bounds["cascade"].head(looked)}))
        cutoffs = Cutoffs(np.arange(len(log)), log.ages_at(now).clip(0, horizon))
        final = np.where(cutoffs.age == horizon, log.counts.outcome(cutoffs), np.nan)
        counts = log.posts.select(pl.selectors.by_name("cascade", "title", require_all=False)).with_columns(
            actual=np.where(np.isnan(final), log.counts.by(cutoffs), final).astype(np.int64),
            finished=~np.isnan(final),
        )
        counts = counts.with_columns(place=pl.col("actual").rank("min", descending=True))
        # A place is known where no post that was passed over could stand higher.
        passed_over = bounds["bound"][looked] if looked < len(bounds) else 0
        counts = counts.with_columns(pl.when(pl.col("actual") >= passed_over).then("place"))
        if not passed_over or counts["place"].count() >= len(listed):
            break
        looked *= 4
    ours = pl.col("cascade").is_in(listed)
    # Of posts that tie for the last place, a listed one counts as in.
    best = counts.sort("actual", ours, "cascade", descending=[True, True, False]).head(len(listed))
    return {
        "final": now >= end + horizon * MICROSECONDS,
        "rows": counts.filter(ours).to_dicts(),
        "found": len(best.filter(ours)),
        "missed": best.filter(~ours).to_dicts(),
    }
