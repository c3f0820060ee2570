"""The HTTP side of the post page.

`GET /api/post` turns a moment into the post's `age`. The other requests pass that age back, so that all views
show the same events even while a store grows.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BeforeValidator, Field

from ripplecast.cascades import SHARE, Cascades, to_microseconds
from ripplecast.explain.analysis import PostAnalysis, settled_age
from ripplecast.explain.whatif import BIG_NODE, frame_what_ifs
from ripplecast.io.clock import complete_until
from ripplecast.models.base import Model
from ripplecast.models.checkpoints import as_at
from ripplecast.server.post import prediction
from ripplecast.server.post.exploration import assign_dots, exploration
from ripplecast.server.post.portrait import FRIEND_BANDS
from ripplecast.server.post.propagation import line_cuts, propagation
from ripplecast.server.post.sharers import Sharers
from ripplecast.server.post.tree import whole_tree
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api/post", tags=["one post"])

MOST_TRIES = 12
_NODES_PER_COLUMN = 8

Id = Annotated[str, Query(alias="id", description="The post's id.")]
Age = Annotated[float, Query(ge=0, allow_inf_nan=False, description="An age of the post, in seconds.")]
Slices = Annotated[int, Query(ge=1, le=24, description="Into how many slices of time the timeframe is cut.")]
Degree = Annotated[float, Field(gt=0, le=1e10)]
Degrees = Annotated[
    list[Degree], BeforeValidator(lambda given: ",".join(given).split(",")), Query(max_length=MOST_TRIES)
]


@dataclass(frozen=True)
class Subject:
    """The post that a request is about, at the age up to which it is known."""

    workspace: Workspace
    cascade: str
    age: float

    def analysis(self) -> PostAnalysis:
        return self.workspace.cached(
            ("post", self.cascade, self.age),
            lambda: PostAnalysis.of(
                _find(self.workspace, self.cascade),
                self.age,
                self.workspace.question,
                self.workspace.parameters,
            ),
        )

    def sharers(self) -> Sharers:
        return self.workspace.cached(("sharers", self.cascade, self.age), lambda: Sharers.of(self.analysis()))

    def about(self, content: dict[str, Any]) -> dict[str, Any]:
        return {"id": self.cascade, "age": self.age, **content}

    def model(self, name: str) -> Model:
        """The model as it stood at each timeframe's end."""
        analysis = self.analysis()
        times, workspace = analysis.post.start[0] + to_microseconds(analysis.ends), self.workspace
        # What was learned by then stays true as a store grows, so it outlasts the log's revision.
        key = ("post model", self.cascade, self.age, name)
        return workspace.cache.get(
            key, lambda: as_at(workspace.model(name), workspace.log, times, analysis.question)
        )

    def what_ifs(self, frame: int, columns: int) -> pl.DataFrame:
        analysis = self.analysis()
        start, end = analysis.timeline.select("start", "age").row(frame)
        return assign_dots(frame_what_ifs(analysis.shares, end, analysis.parameters), start, end, columns)


async def _subject(workspace: Current, cascade: Id, age: Age) -> Subject:
    return Subject(workspace, cascade, settled_age(age, workspace.question))


Asked = Annotated[Subject, Depends(_subject)]


@router.get("")
def describe(workspace: Current, cascade: Id, now: str | None = None) -> Response:
    """A post's details and the papers' models at each timeframe's end, from the log as it stood at `now`."""
    post, question = _find(workspace, cascade), workspace.question
    latest = workspace.latest([]).now if workspace.opened.live else complete_until(workspace.log, None)
    age = float(post.ages_at(latest if now is None else complete_until(post, now))[0])
    subject = Subject(workspace, cascade, settled_age(age, question))
    late = (post.action == SHARE) & (post.age > question.horizon) & (post.age <= age)
    more_known = settled_age(float(post.ages_at(latest)[0]), question) > subject.age
    known = {"more_known": more_known, "late_shares": np.count_nonzero(late)}
    return reply(subject.about(known | prediction.overview(subject.analysis())))


@router.get("/forecast")
def forecast(post: Asked, model: str | None = None) -> Response:
    """A model's forecast, range and reasons at each timeframe's end."""
    workspace, name, analysis = post.workspace, post.workspace.model_name(model), post.analysis()

    def course() -> pl.DataFrame:
        return analysis.forecasts(post.model(name))

    key = ("post forecast", post.cascade, post.age, name)
    return workspace.job(key, course, lambda frames: post.about({"model": name, "frames": frames}))


@router.get("/tries")
def tries(post: Asked, initial: Degrees) -> Response:
    """WeSeer from each of these initial mean degrees, such as `45,200`."""
    analysis = post.analysis()
    return reply(post.about({"tries": [prediction.tried(analysis, degree) for degree in initial]}))


@router.get("/timeframe")
def timeframe(post: Asked, at: Age, columns: Slices = 12) -> Response:
    """The sharers of the timeframe that holds the age `at`: their what-ifs, links, channels and portrait."""
    analysis, sharers = post.analysis(), post.sharers()
    frame = analysis.frame_at(at)
    first, last = analysis.bounds[frame : frame + 2]
    cuts = line_cuts(sharers.links.caused[first:last], columns * _NODES_PER_COLUMN)
    channel = sharers.traits.get("channel")
    content = {
        **analysis.timeline.select("start", "shares", end="age").row(frame, named=True),
        "frame": frame,
        "columns": columns,
        "big_node": BIG_NODE,
        "friend_bands": FRIEND_BANDS,
        "linked": sharers.nodes is not None,
        "exploration": exploration(post.what_ifs(frame, columns)),
        "propagation": propagation(analysis.shares, sharers.links, analysis.bounds, frame, cuts),
        "channels": channel and channel.along(first, cuts),
        "portrait": {name: trait.summary(first, last) for name, trait in sharers.traits.items()},
    }
    return reply(post.about(content))


@router.get("/without")
def without(
    post: Asked,
    at: Age,
    dots: Annotated[str, Query(pattern=r"^\d{1,5}(-\d{1,5})?(,\d{1,5}(-\d{1,5})?)*$", max_length=8_000)],
    columns: Slices = 12,
    initial: Degree | None = None,
    model: str | None = None,
) -> Response:
    """The forecasts at a timeframe's end with and without the shares behind these dots, such as `0-59,70`."""
    analysis, name = post.analysis(), post.workspace.model_name(model)
    frame = analysis.frame_at(at)
    table = post.what_ifs(frame, columns)
    chosen = np.zeros(100_000, np.bool_)
    for first, last in re.findall(r"(\d+)-?(\d*)", dots):
        chosen[int(first) : int(last or first) + 1] = True
    shares = table["event"].to_numpy()[chosen[table["dot"].to_numpy()]]
    return reply(analysis.left_out(frame, shares, initial, post.model(name), name))


@router.get("/tree")
def tree(post: Asked) -> Response:
    """The tree of those who shared, laid out in rings, and its top spreaders. Null without parents."""
    analysis, nodes = post.analysis(), post.sharers().nodes
    if nodes is None:
        return reply(post.about({"tree": None}))
    key = ("post tree", post.cascade, post.age)
    drawn = post.workspace.cached(key, lambda: whole_tree(analysis.post, nodes, analysis.ends))
    return reply(post.about({"tree": drawn}))


def _find(workspace: Workspace, cascade: str) -> Cascades:
    def take() -> Cascades:
        post = workspace.latest([cascade]).log
        return post.take([post.index(cascade)])

    return workspace.cached(("post events", cascade), take)
