"""The ranking page's API. Only posts that could make the list are forecast, and only its rows described."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.explain import triage
from ripplecast.forecasting import forecast_table, note_caveats
from ripplecast.io.clock import resolve_now
from ripplecast.live.ranking import StoreSize
from ripplecast.models.base import Model
from ripplecast.models.checkpoints import as_at
from ripplecast.ranking import TopK, growing_at
from ripplecast.server.cache import collecting_notes
from ripplecast.server.downloads import Format, download
from ripplecast.server.replay import opening_moment
from ripplecast.server.replies import Moment, reply
from ripplecast.server.rows import ForecastRow, in_language
from ripplecast.server.search import FILTERS, filter_choices, matching
from ripplecast.server.wording import Worded
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api", tags=["ranking"])

MOST_ROWS = 1_000

_TRIAGED = 300
_SPARK_EDGES = np.arange(1, 37) / 36


class Choice(BaseModel, frozen=True):
    """Which ranking is wanted."""

    now: str | None = Field(default=None, description="A time, or an age where the log has no dates.")
    model: str | None = Field(default=None, description="One of the names in /api/log.")
    top: int = Field(default=50, ge=1, le=MOST_ROWS)
    sort: Literal["to-come", "forecast", "observed", "newest"] = "to-come"
    search: str = Field(default="", max_length=200, description="Part of an id, a title or a publisher.")
    category: str | None = None
    publisher: str | None = None
    flagged: bool = Field(
        default=False, description=f"Keep only flagged posts, from the first {_TRIAGED} or `top`."
    )
    passing: float | None = Field(
        default=None, ge=0, le=1e12, description="The size that counts as a breakout."
    )

    @property
    def length(self) -> int:
        """How many posts are looked at."""
        return max(_TRIAGED, self.top) if self.flagged else self.top


class Flag(BaseModel):
    code: Literal["deep_tree", "private_chat", "narrow_audience", "second_wave"]
    value: float
    usual: float


class RankingRow(ForecastRow):
    rank: int
    flags: list[Flag]
    spark: list[float]


class Ranking(BaseModel):
    now: Moment
    last: Moment = Field(description="The latest moment that can be ranked.")
    latest: bool
    revision: int = Field(description="As in /api/live, and 0 for a file.")
    store: StoreSize | None = Field(description="What a store held at that revision.")
    sort: str
    model: str
    horizon: float
    level: float
    growing: int
    matching: int
    triaged: int
    passing: float
    rows: list[RankingRow]
    choices: dict[str, list[str]]
    notes: list[str]


@dataclass(frozen=True)
class Ranked:
    now: int
    growing: int
    matching: int
    passing: float
    rows: pl.DataFrame


@router.get("/ranking", response_model=Ranking)
def ranking(workspace: Current, wording: Worded, choice: Annotated[Choice, Query()]) -> Response:
    """The top posts still growing at a moment, with their sparklines, reasons and flags."""
    with collecting_notes() as notes:
        found = ranked(workspace, choice)
    revision, present, _, log, size = workspace.snapshot
    now, last = log.as_times(np.array([found.now, present]))
    return reply(
        {
            **vars(found),
            "rows": in_language(found.rows, log.measure, wording),
            "now": now,
            "last": last,
            "latest": found.now >= present,
            "revision": revision,
            "store": size,
            "sort": choice.sort,
            "model": workspace.model_name(choice.model),
            "horizon": workspace.question.horizon,
            "level": workspace.question.level,
            "triaged": max(_TRIAGED, choice.top),
            "choices": workspace.cached("choices", lambda: filter_choices(log)),
            "notes": notes,
        }
    )


@router.get("/ranking.{format}")
def export(
    workspace: Current, wording: Worded, format: Format, choice: Annotated[Choice, Query()]
) -> Response:
    """The same ranking as a file."""
    found, log = ranked(workspace, choice), workspace.log
    table = found.rows.drop("spark").with_columns(
        pl.col("flags").list.eval(pl.element().struct.field("code"))
    )
    if "probability" in table:
        table = table.with_columns(passing=found.passing)
    if log.simulated:
        table = table.with_columns(simulated=True)
    return download(
        table,
        format,
        "ranking",
        wording,
        measure=log.measure,
        moment=log.as_times(np.array([found.now]))[0],
        model=workspace.model_name(choice.model),
        horizon=workspace.question.horizon,
    )


def learn_until(workspace: Workspace, now: int) -> None:
    """The slow part of a ranking at this moment, which those of the same hour share."""
    as_at(workspace.model(None), workspace.log, [now], workspace.question)
    _peers(workspace, now)


def ranked(workspace: Workspace, choice: Choice) -> Ranked:
    choice = choice.model_copy(update={"model": workspace.model_name(choice.model)})
    return workspace.cached(("ranking", choice), lambda: _rank(workspace, choice))


def _rank(workspace: Workspace, choice: Choice) -> Ranked:
    _, present, default, log, _ = workspace.snapshot
    name, question = choice.model, workspace.question
    now = opening_moment(workspace) if choice.now is None else resolve_now(log, choice.now)
    model = default if now == present and name == workspace.model_name(None) else workspace.model(name)
    growing = workspace.cached(("growing", now), lambda: growing_at(log, now, question.horizon).cascade)
    engine = workspace.cached(("top", name, now), lambda: TopK.at(model, log, now, question))
    among = matching(log, choice.search, {column: getattr(choice, column) for column in FILTERS})
    among = None if among is None else among[growing]
    best = engine.best(choice.length, choice.sort, among)
    passing = choice.passing
    if passing is None:
        passing = workspace.cached(("breakout", name, now), engine.breakout_size)

    # Another order, length or filter mostly shows posts that were described already.
    described: list[pl.DataFrame] = workspace.cached(("described", name, now, passing), list)
    new = best
    for table in described:
        new = new.filter(~pl.col("cascade").is_in(table["cascade"].implode()))
    if len(new) or not described:
        new = new.sort("row")
        cutoffs = Cutoffs.of(growing[new["row"].to_numpy()], new["age"])
        table = _describe(workspace, engine.model, log, cutoffs, now, passing)
        described[:] = [pl.concat([*described, table]).unique("cascade")]
    rows = best.select("rank", "cascade").join(described[0], on="cascade", maintain_order="left")
    if choice.flagged:
        rows = rows.filter(pl.col("flags").list.len() > 0).head(choice.top)
    note_caveats(workspace.model(name), log, rows, question, now)
    return Ranked(now, len(growing), len(growing) if among is None else int(among.sum()), passing, rows)


def _describe(
    workspace: Workspace, model: Model, log: Cascades, cutoffs: Cutoffs, now: int, passing: float
) -> pl.DataFrame:
    """All that a row shows: the forecast with its reasons, the flags, and the sparkline."""

    def flags() -> pl.DataFrame:
        return pl.DataFrame([triage.flags(log, cutoffs, _peers(workspace, now)), _sparklines(log, cutoffs)])

    def forecasts() -> pl.DataFrame:
        return forecast_table(model, log, cutoffs, replace(workspace.question, reasons=True, passing=passing))

    return pl.DataFrame.hstack(*map_threads(lambda part: part(), [forecasts, flags]))


def _peers(workspace: Workspace, now: int) -> pl.DataFrame:
    checkpoint = triage.peer_checkpoint(workspace.log, now)
    return workspace.cached(("peers", checkpoint), lambda: triage.peers_at(workspace.log, checkpoint))


def _sparklines(log: Cascades, cutoffs: Cutoffs) -> pl.Series:
    """What came in equal parts of each post's life, up to its last reading."""
    return pl.Series("spark", np.diff(log.counts.curve(cutoffs, _SPARK_EDGES).T, prepend=0))
