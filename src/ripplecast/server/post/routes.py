"""The HTTP side of the post page.

`GET /api/post` gives the post's `revision`, `age` and `horizon`. The other requests pass these back, so that
all views show the same events even while a store grows.
"""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator, Field

from ripplecast._core.durations import MICROSECONDS, MINUTE
from ripplecast.cascades import Cutoffs
from ripplecast.explain.usual import usual_post
from ripplecast.io.clock import complete_until, with_day
from ripplecast.models.base import Model
from ripplecast.server.cache import POLLED
from ripplecast.server.post import exploration, prediction, schema, sharer_schema
from ripplecast.server.post.sharers import timeframe_views
from ripplecast.server.post.state import Age, Chosen, Forecaster, Horizon, Id, PostState, State, latest
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api/post", tags=["one post"])

MOST_TRIES = 12

_USUAL_STEP = int(10 * MINUTE * MICROSECONDS)

Slices = Annotated[int, Query(ge=1, le=24, description="Into how many slices of time the timeframe is cut.")]
Degree = Annotated[float, Field(gt=0, le=1e10)]
Degrees = Annotated[
    list[Degree], BeforeValidator(lambda given: ",".join(given).split(",")), Query(max_length=MOST_TRIES)
]
Dots = Annotated[str | None, Query(pattern=r"^\d{1,5}(-\d{1,5})?(,\d{1,5}(-\d{1,5})?)*$", max_length=8_000)]


@router.get("", response_model=schema.PostPair)
def describe(
    workspace: Current,
    cascade: Id,
    vs: Annotated[str | None, Query(description="A second post, to have at the same revision.")] = None,
    now: str | None = None,
    later: bool = False,
    horizon: Horizon = None,
) -> Response:
    """A post's details and counts, and the papers' models, up to `now` or with `later` to the log's end."""
    snapshot = latest(workspace, cascade, vs)
    log = snapshot.log
    end = snapshot.now if log.dated else complete_until(log, None)
    moment = end if now is None else complete_until(log, with_day(now, log, end) if log.dated else now)

    def overview(position: int) -> dict[str, Any]:
        then, last = (float(log.ages_at(time)[position]) for time in (moment, end))
        one = snapshot._replace(log=log.take([position]))
        state = PostState.of(workspace, one, max(then, last) if later else then, horizon)
        present = replace(state.analysis, age=max(then, 0)).reached
        replay = {
            "now": log.as_times(np.array([moment]))[0] if log.dated else present,
            "replayed": then < last and present < state.about["horizon"],
        }
        return state.about | replay | prediction.overview(state.analysis, state.linked, present)

    compared = len(log) > 1 and log.start[1] <= (max(moment, end) if later else moment)
    return reply(overview(0) | {"other": overview(1) if compared else None})


@router.get("/answer", response_model=schema.PostAnswer, responses=POLLED)
def answer(chosen: Chosen, at: Age) -> Response:
    """The forecast made at the age `at`, with its reasons and its curve. It needs one checkpoint at most."""
    analysis = chosen.state.analysis
    age = min(at, analysis.reached)

    def present(model: Model) -> dict[str, Any]:
        found, post = analysis.answer(model, age), analysis.whole
        if found["passes_at"] is None or not post.dated:
            return found
        return found | {"passes_on": post.as_times(post.times_of(Cutoffs.grid([0], [found["passes_at"]])))[0]}

    return chosen.reply([age], present)


@router.get("/usual", response_model=schema.PostUsual, responses=POLLED)
def usual(workspace: Current, state: State, at: Age) -> Response:
    """The usual post of this publisher or log, as it was known when the post had the age `at`."""
    post, about = state.analysis.whole, state.about
    now = int(post.times_of(Cutoffs.grid([0], [min(at, about["age"])]))[0])
    if not post.dated:
        now = complete_until(post, None)
    key = "usual post", about["id"], about["horizon"], now // _USUAL_STEP if workspace.opened.live else now
    return workspace.job(
        key, lambda: usual_post(workspace.log, post, now, about["horizon"]), lambda found: about | vars(found)
    )


@router.get("/forecasts", response_model=schema.PostForecasts, responses=POLLED)
def forecasts(chosen: Chosen) -> Response:
    """A model's forecast and range at each timeframe's end."""
    analysis = chosen.state.analysis
    return chosen.reply(analysis.ends, lambda model: {"frames": analysis.forecasts(model)})


@router.get("/tries", response_model=schema.PostTries)
def tries(state: State, initial: Degrees) -> Response:
    """WeSeer from each of these initial mean degrees, such as `45,200`."""
    return reply(
        state.about | {"tries": [prediction.degree_try(state.analysis, degree) for degree in initial]}
    )


@router.get("/timeframe", response_model=sharer_schema.PostTimeframe)
def timeframe(state: State, at: Age, columns: Slices = 12) -> Response:
    """The sharers of the timeframe that holds the age `at`: their what-ifs, links, channels and portrait."""
    analysis = state.analysis
    return reply(state.about | timeframe_views(analysis, state.sharers, analysis.frame_at(at), columns))


@router.get("/without", response_model=sharer_schema.PostWithout, responses=POLLED)
def without(
    chosen: Chosen,
    at: Age,
    dots: Dots = None,
    event: Annotated[int | None, Query(ge=0, le=2**31)] = None,
    columns: Slices = 12,
    initial: Degree | None = None,
) -> Response:
    """The forecasts at a timeframe's end without the people behind an event, or these dots: `0-59,70`."""
    analysis = chosen.state.analysis
    frame = analysis.frame_at(at)
    people, rows = exploration.selected(analysis, frame, columns, dots or "", event)
    return chosen.reply(
        analysis.ends[frame : frame + 1],
        lambda model: people | analysis.left_out(frame, rows, {chosen.name: model}, initial),
    )


@router.get("/tree", response_model=sharer_schema.PostTree)
def tree(state: State) -> Response:
    """The tree of those who shared, laid out in rings, and its top spreaders. Null without parents."""
    return reply(state.about | {"tree": state.sharers.tree})


def prepare(workspace: Workspace, cascade: str, now: int) -> None:
    """Work through one post's page, so that the first visitor does not wait for its kernels to load."""
    snapshot = latest(workspace, cascade)
    state = PostState.of(workspace, snapshot, float(snapshot.log.ages_at(now)[0]), None)
    prediction.overview(state.analysis, state.linked, state.analysis.reached)
    answer(Forecaster(workspace, state), state.analysis.age)
    if state.analysis.has_events:
        timeframe(state, 0)
        tree(state)
