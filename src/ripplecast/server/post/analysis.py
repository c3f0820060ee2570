"""One post as it stood at some age, with what its views have in common."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import Cascades
from ripplecast.explain.timeline import known_sizes, post_timeline, timeline_cutoffs
from ripplecast.models.base import Question
from ripplecast.models.seismic.parameters import SeismicParameters
from ripplecast.server.post.portrait import Trait, traits
from ripplecast.server.post.propagation import Links
from ripplecast.structure.trees.forest import LINKS, UNNAMED, has_links
from ripplecast.structure.trees.tables import tree_nodes

MOST_FRAMES = 1_000


@dataclass(frozen=True)
class PostAnalysis:
    post: Cascades
    """The one cascade with its views, up to the last timeframe's end."""
    question: Question
    parameters: SeismicParameters
    timeline: pl.DataFrame
    sizes: tuple[int | None, int | None]
    """The one-day size and the final size, each None until its time has passed."""

    @classmethod
    def of(
        cls, post: Cascades, age: float, question: Question, parameters: SeismicParameters
    ) -> "PostAnalysis":
        if (frames := len(timeline_cutoffs(age, parameters, question.horizon))) > MOST_FRAMES:
            raise RipplecastError(
                f"This post has {frames:,} timeframes, and the page draws {MOST_FRAMES:,} at most. "
                "Make the last of --timeframes longer."
            )
        known = post.age <= min(age, question.horizon)
        return cls(
            post if known.all() else post.keep_events(known),
            question,
            parameters,
            post_timeline(post, age, parameters, question.horizon),
            known_sizes(post, age, question.horizon),
        )

    @property
    def shares(self) -> Cascades:
        return self.post.counted()

    @property
    def ends(self) -> NDArray[np.float64]:
        """The age at which each timeframe ends."""
        return self.timeline["age"].to_numpy()

    @property
    def bounds(self) -> NDArray[np.int64]:
        """The position in `shares` at which each timeframe starts, and their number last."""
        return np.append(0, self.timeline["observed"].to_numpy()) + 1

    def frame_at(self, age: float) -> int:
        """The timeframe that holds this age, or else the last."""
        return min(int(np.searchsorted(self.ends, age)), len(self.ends) - 1)


def settled_age(age: float, question: Question) -> float:
    """`age`, or the age from which nothing on the page changes any more, if that is less."""
    return min(age, max(question.horizon, DAY))


@dataclass(frozen=True)
class Sharers:
    """Who shared a post, and from whom."""

    nodes: pl.DataFrame | None
    """The tree of those who shared, or None if no share names a parent."""
    links: Links
    traits: dict[str, Trait]

    @classmethod
    def of(cls, study: PostAnalysis) -> "Sharers":
        nodes = tree_nodes(study.post, views=False) if has_links(study.post) else None
        if nodes is not None and len(nodes) > 1 and (nodes["link"][1:] == LINKS[UNNAMED]).all():
            nodes = None
        return cls(nodes, Links.of(study.post, nodes), traits(study.shares))
