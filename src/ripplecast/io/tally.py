"""The few counts by which a whole log is judged."""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast.cascades import UNKNOWN, Cascades
from ripplecast.io.parsing.acceptance import REPOST_TEXT

_YEAR_1975 = 5 * 365 * DAY * MICROSECONDS


@dataclass(frozen=True)
class Tally:
    """Counts that add up over the parts of a log, so that Spark can judge one that no machine holds."""

    posts: int = 0
    rows: int = 0
    """All but the posts' own."""
    later_rows: int = 0
    """Those at an age above 0."""
    lone_posts: int = 0
    """Posts for which the source has at most one row."""
    added_posts: int = 0
    """Posts that the source has no row of their own for."""
    rooted_posts: int = 0
    """Posts whose own row has no parent, in a log with parents."""
    posts_titled_as_shares: int = 0
    posts_in_1970: int = 0
    """Posts dated 1970 to 1974."""
    untimed_posts: int = 0
    late_posts: int = 0
    """Posts whose start the log did not see."""
    parts_with_strays: int = 0

    @classmethod
    def of(cls, log: Cascades) -> "Tally":
        title, unknown = (
            log.posts.get_column(name, default=pl.Series([""])) for name in ("title", "unknown")
        )
        counts = {
            "posts": len(log),
            "rows": len(log.age) - len(log),
            "later_rows": np.count_nonzero(log.age > 0),
            "lone_posts": np.sum(log.sizes - log.added <= 1),
            "added_posts": log.added.sum(),
            "rooted_posts": log.parent is not None and np.sum(log.parent[log.offsets[:-1]] == UNKNOWN),
            "posts_titled_as_shares": title.str.contains(REPOST_TEXT).sum(),
            "posts_in_1970": log.dated and np.sum((log.start >= 0) & (log.start < _YEAR_1975)),
            "untimed_posts": (unknown == "post time").sum(),
            "late_posts": (unknown == "early count").sum(),
            "parts_with_strays": len(log) and log.clock is not None and log.end > log.clock.last,
        }
        return cls(**{name: int(count) for name, count in counts.items()})

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))
