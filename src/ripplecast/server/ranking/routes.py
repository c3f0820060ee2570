"""The ranking page's API. Only posts that could make the list are forecast, and only its rows described."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ripplecast._core.messages import Message
from ripplecast._core.parallel import map_threads
from ripplecast._core.progress import collecting_notes
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.explain import triage
from ripplecast.forecasting import forecast_table
from ripplecast.io.clock import resolve_now
from ripplecast.live.ranking import StoreSize
from ripplecast.models.base import Model
from ripplecast.models.caveats import note_caveats
from ripplecast.ranking import TopK
from ripplecast.server.ranking.downloads import Format, download
from ripplecast.server.ranking.replay import opening_moment
from ripplecast.server.ranking.search import FILTERS, filter_choices, matching
from ripplecast.server.replies import Moment, reply
from ripplecast.server.rows import ForecastRow, in_language
from ripplecast.server.wording import Worded
from ripplecast.server.workspace import Current, Files, Workspace

router = APIRouter(prefix="/api", tags=["ranking"])

MOST_ROWS = 1_000

_TRIAGED = 300
# An engine holds 32 bytes for each growing post, so few are kept.
_KEPT_ENGINES, _KEPT_PEERS = 3, 256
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

    @property
    def is_plain(self) -> bool:
        """Whether it is the present ranking of all posts, in the usual order."""
        return not self.model_dump(include={"now", "sort", "search", *FILTERS}, exclude_defaults=True)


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
    last: int
    revision: int
    store: StoreSize | None
    growing: int
    matching: int
    passing: float
    rows: pl.DataFrame
    training_note: Message | None


@router.get("/ranking", response_model=Ranking)
def ranking(workspace: Current, wording: Worded, choice: Annotated[Choice, Query()]) -> Response:
    """The top posts still growing at a moment, with their sparklines, reasons and flags."""
    with collecting_notes() as notes:
        found = ranked(workspace, choice)
    log = workspace.log
    now, last = log.as_times(np.array([found.now, found.last]))
    return reply(
        {
            **{name: value for name, value in vars(found).items() if name in Ranking.model_fields},
            "rows": in_language(found.rows, log.measure, wording),
            "now": now,
            "last": last,
            "latest": found.now >= found.last,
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
        training_note=found.training_note,
    )


def prepare(workspace: Workspace, now: int) -> None:
    """What rankings near this moment share: the model, the leaders' links, and the peers."""
    _engine(workspace, workspace.model_name(None), now).best(Choice().top, Choice().sort)
    _peers(workspace, now)


def ranked(workspace: Workspace, choice: Choice) -> Ranked:
    choice = choice.model_copy(update={"model": workspace.model_name(choice.model)})
    found = workspace.cached(("ranking", choice), lambda: _rank(workspace, choice))
    found = _brought_up_to_date(workspace, choice, found)
    if not choice.flagged:
        return found
    return replace(found, rows=found.rows.filter(pl.col("flags").list.len() > 0).head(choice.top))


def _rank(workspace: Workspace, choice: Choice) -> Ranked:
    revision, present, _, log, size = workspace.snapshot
    name, now = choice.model, _moment(workspace, choice.now)
    engine = workspace.recent("engines", partial(_engine, workspace), _KEPT_ENGINES)(name, now)
    growing = engine.candidates.codes
    among = matching(log, choice.search, {column: getattr(choice, column) for column in FILTERS})
    if among is not None and len(growing) < len(log):
        among = among.take(growing)
    best = engine.best(choice.length, choice.sort, among)
    passing = choice.passing
    if passing is None:
        passing = workspace.cached(("breakout", name, now), engine.breakout_size)

    # Another order, length or filter mostly shows posts that were described already.
    described: list[pl.DataFrame] = workspace.cached(("described", name, now, passing), list)
    tables = described.copy()
    new = best.filter(~pl.col("cascade").is_in(tables[0]["cascade"].implode())) if tables else best
    if len(new) or not tables:
        new = new.sort("row")
        cutoffs = Cutoffs.of(growing[new["row"].to_numpy()], new["age"])
        table = _describe(workspace, engine.model, log, cutoffs, now, passing)
        described[:] = tables = [pl.concat([*tables, table])]
    rows = best.select("rank", "cascade").join(tables[0], on="cascade", maintain_order="left")
    note_caveats(workspace.model(name), log, rows, workspace.question, now)
    matches = len(growing) if among is None else int(np.count_nonzero(among))
    return Ranked(
        now, present, revision, size, len(growing), matches, passing, rows, engine.model.training_note
    )


def _engine(workspace: Workspace, name: str, now: int) -> TopK:
    _, present, default, log, _ = workspace.snapshot
    model = default if now == present and name == workspace.model_name(None) else workspace.model(name)
    return TopK.at(model, log, now, workspace.question)


def _moment(workspace: Workspace, asked: str | None) -> int:
    if asked is None:
        return opening_moment(workspace)
    now = workspace.cached(("moment", asked), lambda: resolve_now(workspace.log, asked))
    # A store's copy knows nothing of the time since it was made.
    return min(now, workspace.snapshot.now) if workspace.opened.live else now


def _brought_up_to_date(workspace: Workspace, choice: Choice, found: Ranked) -> Ranked:
    """A large store's copy is old or partial. Where the running ranking has the rows, they come from that."""
    source = workspace.opened
    if isinstance(source, Files) or not choice.is_plain or choice.model != workspace.model_name(None):
        return found
    if choice.length > source.system.ranking.top:
        return found
    (revision, now, model, log, size), growing = source.system.ranking.first(choice.length)
    if (revision, growing) == (found.revision, found.growing):
        return found
    rows = _describe(workspace, model, log, log.cutoffs_at(now), found.now, found.passing)
    rows = rows.with_row_index("rank", 1).cast({"rank": pl.Int64})
    return Ranked(now, now, revision, size, growing, growing, found.passing, rows, model.training_note)


def _describe(
    workspace: Workspace, model: Model, log: Cascades, cutoffs: Cutoffs, now: int, passing: float
) -> pl.DataFrame:
    """Each row's forecast with its reasons, its flags against the peers at `now`, and its sparkline."""

    def flags() -> pl.DataFrame:
        return pl.DataFrame([triage.flags(log, cutoffs, _peers(workspace, now)), _sparklines(log, cutoffs)])

    def forecasts() -> pl.DataFrame:
        return forecast_table(model, log, cutoffs, replace(workspace.question, reasons=True, passing=passing))

    return pl.DataFrame.hstack(*map_threads(lambda part: part(), [forecasts, flags]))


def _peers(workspace: Workspace, now: int) -> pl.DataFrame:
    at = workspace.recent("peers", partial(triage.peers_at, workspace.log), _KEPT_PEERS)
    return at(triage.peer_checkpoint(workspace.log, now))


def _sparklines(log: Cascades, cutoffs: Cutoffs) -> pl.Series:
    """What came in equal parts of each post's life, up to its last reading."""
    return pl.Series("spark", np.diff(log.counts.curve(cutoffs, _SPARK_EDGES).T, prepend=0))
