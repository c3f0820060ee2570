"""What became of the posts of a daily list, and which posts belonged in it."""

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cutoffs
from ripplecast.live.json_rows import Json
from ripplecast.live.tracking.tracker import Tracker


def outcome_of(tracker: Tracker, daily: Json, now: int) -> Json:
    """The listed posts' counts and true places, and the posts that were missed.

    It is `final` once each of the day's posts has reached the horizon. A row is `finished` if its count at
    the horizon is known: a post that was dropped from tracking stands at its last reading.
    """
    (first, end), horizon = daily["span"], daily["horizon"]
    listed, posts = [row["cascade"] for row in daily["rows"]], tracker.made_between(first, end)
    bounds = pl.DataFrame({"cascade": posts.ids(), "bound": posts.count_bounds()}).sort(
        "bound", descending=True
    )
    # Only the posts with the highest bounds are assembled, and more of them until the top is certain.
    assembled = 2 * len(listed) + 1
    while True:
        log = tracker.cascades(list({*listed, *bounds["cascade"].head(assembled)}))
        cutoffs = Cutoffs(np.arange(len(log)), log.ages_at(now).clip(0, horizon))
        final = np.where(cutoffs.age == horizon, log.counts.outcome(cutoffs), np.nan)
        counts = log.posts.select(pl.selectors.by_name("cascade", "title", require_all=False)).with_columns(
            actual=np.where(np.isnan(final), log.counts.by(cutoffs), final).astype(np.int64),
            finished=~np.isnan(final),
        )
        counts = counts.with_columns(place=pl.col("actual").rank("min", descending=True))
        # A place is known where no post that was left out could stand higher.
        next_bound = bounds["bound"][assembled] if assembled < len(bounds) else 0
        counts = counts.with_columns(pl.when(pl.col("actual") >= next_bound).then("place"))
        if not next_bound or counts["place"].count() >= len(listed):
            break
        assembled *= 4
    is_listed = pl.col("cascade").is_in(listed)
    # Of posts that tie for the last place, a listed one counts as in.
    best = counts.sort("actual", is_listed, "cascade", descending=[True, True, False]).head(len(listed))
    return {
        "final": now >= end + horizon * MICROSECONDS,
        "rows": counts.filter(is_listed).to_dicts(),
        "found": len(best.filter(is_listed)),
        "missed": best.filter(~is_listed).to_dicts(),
    }
