"""Summarised posts as candidates for a ranking, which are assembled only if they could make the list."""

from collections.abc import Callable

import numpy as np

from ripplecast._core.durations import MICROSECONDS
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.live.tracking.summary import NEVER, PostSummary
from ripplecast.live.tracking.tracker import Tracker
from ripplecast.ranking import Candidates, Part, Rows, growing_at

Loader = Callable[[Rows], list[tuple[Cascades, Rows]]]
"""Takes codes, and gives logs that hold those posts, each with the posts' sorted positions in it."""


def candidates(
    tracker: Tracker, posts: PostSummary, now: int, logs: Loader, after: int = -NEVER
) -> Candidates:
    """The posts made from `after` to `now` that have a count by then. None is older than the horizon."""
    start, horizon = posts.starts(), tracker.question.horizon
    among = (start > after) & (start <= now)
    if tracker.whole is not None:
        counted = tracker.whole.ids.gather(growing_at(tracker.whole, now, np.inf).cascade)
        among &= posts.ids().is_in(counted.implode()).to_numpy()
    elif not tracker.has_events:
        among &= posts["first_read"] <= now
    codes = np.flatnonzero(among)
    start = start[codes]
    until = np.minimum(now, start + tracker.horizon)

    def load(rows: Rows) -> list[Part]:
        return [
            Part(
                np.searchsorted(codes, posts.codes(log.ids.gather(positions))),
                log,
                Cutoffs(positions, np.minimum(log.ages_at(now)[positions], horizon)),
            )
            for log, positions in logs(codes[rows])
        ]

    # The age of each count need only be a lower bound, as a model's bound falls with age.
    if tracker.has_events:
        counted_until = until.copy()
        if tracker.contents.has_readings:
            counted_until = np.where(tracker.clock.missed(start, np.ones(len(start), np.bool_)), start, until)
        for first, end in tracker.clock.gaps:
            counted_until -= (np.minimum(end, until) - np.maximum(first, start)).clip(0)
    else:
        read = posts.last_readings()[codes]
        counted_until = np.where((read <= until) & (tracker.whole is None), read, start)
    counted_at = (counted_until - start).clip(0) / MICROSECONDS
    return Candidates(codes, (until - start) / MICROSECONDS, posts.count_bounds()[codes], counted_at, load)
