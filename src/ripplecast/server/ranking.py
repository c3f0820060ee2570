"""The ranking page's API. Only posts that could make the list are forecast, and only its rows described."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ripplecast._core.parallel import map_threads
from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.explain import triage
from ripplecast.forecasting import forecast_table, note_caveats
from ripplecast.io.clock import resolve_now
from ripplecast.io.write import MEDIA_TYPES, to_bytes
from ripplecast.models.base import Model
from ripplecast.ranking import TopK, growing_at, ranked, round_size
from ripplecast.server.cache import collecting_notes
from ripplecast.server.replay import opening_moment, replay
from ripplecast.server.replies import Moment, reply
from ripplecast.server.rows import ForecastRow
from ripplecast.server.workspace import Current, Running, Workspace

router = APIRouter(prefix="/api", tags=["ranking"])

MOST_ROWS = 1_000

_TRIAGED = 300
_SPARK_BINS = 36
_MOST_CHOICES, _MOST_MATCHES = 200, 20
_FILTERS = ("category", "publisher")

_texts: WeakKeyDictionary[Cascades, pl.Series] = WeakKeyDictionary()


class Choice(BaseModel, frozen=True):
    """Which ranking is wanted."""

    now: str | None = Field(default=None, description="A time, or an age where the log has no dates.")
    model: str | None = Field(default=None, description="One of the names in /api/log.")
    top: int = Field(default=50, ge=1, le=MOST_ROWS)
    sort: Literal["forecast", "to-come", "observed", "newest"] = "forecast"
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
    code: Literal["deep_tree", "private_chat", "narrow_audience", "repeat_sharers", "second_wave"]
    value: float
    usual: float


class RankingRow(ForecastRow):
    rank: int
    flags: list[Flag]
    spark: list[float]


class Ranking(BaseModel):
    now: Moment
    latest: bool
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


class FoundPost(BaseModel):
    cascade: str
    title: str | None
    shares: int


class FoundPosts(BaseModel):
    posts: list[FoundPost]


@dataclass(frozen=True)
class _Ranked:
    now: int
    growing: int
    matching: int
    passing: float
    rows: pl.DataFrame


@router.get("/ranking", response_model=Ranking)
def ranking(workspace: Current, choice: Annotated[Choice, Query()]) -> Response:
    """The top posts still growing at a moment, with their sparklines, reasons and flags."""
    with collecting_notes() as notes:
        found = _ranking(workspace, choice)
    log = workspace.log
    return reply(
        {
            **vars(found),
            "now": log.as_times(np.array([found.now]))[0],
            "latest": found.now >= log.end,
            "model": workspace.model_name(choice.model),
            "horizon": workspace.question.horizon,
            "level": workspace.question.level,
            "triaged": max(_TRIAGED, choice.top),
            "choices": workspace.cached("choices", lambda: _choices(log)),
            "notes": notes,
        }
    )


@router.get("/ranking.{format}")
def export(
    workspace: Current, format: Literal["csv", "xlsx", "parquet", "jsonl"], choice: Annotated[Choice, Query()]
) -> Response:
    """The same ranking as a file."""
    found = _ranking(workspace, choice)
    table = found.rows.drop("spark", "factors", strict=False).with_columns(
        pl.col("flags").list.eval(pl.element().struct.field("code")).list.join(" ")
    )
    if "probability" in table:
        table = table.with_columns(passing=found.passing)
    if workspace.log.simulated:
        table = table.with_columns(simulated=True)
    headers = {"Content-Disposition": f'attachment; filename="ranking.{format}"'}
    return Response(to_bytes(table, format), media_type=MEDIA_TYPES[format], headers=headers)


@router.get("/posts", response_model=FoundPosts)
def find_posts(workspace: Current, search: Annotated[str, Query(max_length=200)] = "") -> Response:
    """The largest posts, finished or not, whose id, title or publisher holds this text."""
    log = workspace.log
    posts = log.posts.with_columns(shares=log.counts.latest()).filter(_mentions(log, search))
    exact = pl.col("cascade") == search.strip()
    largest = posts.lazy().sort(exact, "shares", descending=True).head(_MOST_MATCHES).collect()
    title = pl.col("title") if "title" in largest else pl.lit(None).alias("title")
    return reply({"posts": largest.select("cascade", title, "shares")})


def prepare(workspace: Workspace) -> None:
    """Compute the page's opening view, so that its first visitor need not wait for the model to learn."""
    if workspace.source is not None and not workspace.source.live:
        _ranking(workspace, Choice())
        replay(workspace)
        for sort in ("observed", "to-come", "newest"):
            _ranking(workspace, Choice(sort=sort))
        _searched(workspace.log)


def _ranking(workspace: Workspace, choice: Choice) -> _Ranked:
    name = workspace.model_name(choice.model)
    plain = choice == Choice(model=choice.model, top=choice.top, passing=choice.passing)
    if choice.now is None and (running := workspace.opened.running(name, choice.top if plain else None)):
        found = _rank_running(workspace, choice, running)
        return replace(found, matching=running.growing) if plain else found
    return workspace.cached(("ranking", choice), lambda: _rank_log(workspace, choice))


def _rank_log(workspace: Workspace, choice: Choice) -> _Ranked:
    log, name = workspace.log, workspace.model_name(choice.model)
    now = workspace.cached(
        ("now", choice.now),
        lambda: opening_moment(workspace) if choice.now is None else resolve_now(log, choice.now),
    )
    growing = workspace.cached(
        ("growing", now), lambda: growing_at(log, now, workspace.question.horizon).cascade
    )
    engine = workspace.cached(
        ("top", name, now), lambda: TopK.at(workspace.model(name), log, now, workspace.question)
    )
    among = _matching(log, choice)
    best = engine.best(choice.length, choice.sort, None if among is None else among[growing])
    passing = (
        workspace.cached(("breakout", name, now), engine.breakout_size)
        if choice.passing is None
        else choice.passing
    )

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
    matching = len(growing) if among is None else int(among[growing].sum())
    rows = _rows(best, described[0], choice)
    note_caveats(workspace.model(name), log, rows, workspace.question)
    return _Ranked(now, len(growing), matching, passing, rows)


def _rank_running(workspace: Workspace, choice: Choice, running: Running) -> _Ranked:
    """Rank a live source's own scores, and describe the chosen posts from its newest events."""
    source, scores = workspace.opened, running.scores
    if (among := _matching(snapshot := workspace.log, choice)) is not None:
        scores = scores.filter(pl.col("cascade").is_in(snapshot.ids.filter(among).implode()))
    best = ranked(scores, choice.length, choice.sort)
    log = source.posts(best["cascade"].to_list())
    cutoffs = Cutoffs(np.arange(len(log)), log.ages_at(running.now).clip(0))
    model = getattr(source, "model", None) or workspace.model(choice.model)
    passing = (
        round_size(
            running.scores["forecast"].replace(np.inf, None).fill_null(running.scores["observed"]).to_numpy()
        )
        if choice.passing is None
        else choice.passing
    )
    described = _describe(workspace, model, log, cutoffs, running.now, passing)
    return _Ranked(running.now, running.growing, len(scores), passing, _rows(best, described, choice))


def _describe(
    workspace: Workspace, model: Model, log: Cascades, cutoffs: Cutoffs, now: int, passing: float
) -> pl.DataFrame:
    """All that a row shows: the forecast with its reasons, the flags, and the sparkline."""
    checkpoint = triage.peer_checkpoint(log, now)

    def flags() -> pl.DataFrame:
        peers = workspace.cached(("peers", checkpoint), lambda: triage.peers_at(workspace.log, checkpoint))
        return pl.DataFrame([triage.flags(log, cutoffs, peers), _sparklines(log, cutoffs)])

    def forecasts() -> pl.DataFrame:
        return forecast_table(model, log, cutoffs, replace(workspace.question, reasons=True, passing=passing))

    return pl.DataFrame.hstack(*map_threads(lambda part: part(), [forecasts, flags]))


def _rows(best: pl.DataFrame, described: pl.DataFrame, choice: Choice) -> pl.DataFrame:
    rows = best.select("rank", "cascade").join(described, on="cascade", maintain_order="left")
    return rows.filter(pl.col("flags").list.len() > 0).head(choice.top) if choice.flagged else rows


def _matching(log: Cascades, choice: Choice) -> NDArray[np.bool_] | None:
    """Whether each post passes the search and the filters. None where there are none."""
    tests = [_mentions(log, choice.search)] if choice.search.strip() else []
    for name in _FILTERS:
        if (value := getattr(choice, name)) is not None:
            tests.append(pl.col(name) == value if name in log.posts else pl.col("cascade").is_null())
    if not tests:
        return None
    return log.posts.lazy().select(pl.all_horizontal(tests).fill_null(False)).collect().to_series().to_numpy()


def _mentions(log: Cascades, search: str) -> pl.Expr:
    return pl.lit(_searched(log)).str.contains(pl.lit(search.strip()).str.to_lowercase(), literal=True)


def _searched(log: Cascades) -> pl.Series:
    """Each post's id, title and publisher as one text in lower case, made once for a log."""
    if (texts := _texts.get(log)) is None:
        fields = pl.selectors.by_name("cascade", "title", "publisher", require_all=False)
        joined = pl.concat_str(fields, separator="\n", ignore_nulls=True).str.to_lowercase()
        texts = _texts[log] = log.posts.select(joined).to_series()
    return texts


def _choices(log: Cascades) -> dict[str, pl.Series]:
    """The commonest values of each filter that the log has."""
    return {
        name: log.posts[name].drop_nulls().value_counts(sort=True)[name].head(_MOST_CHOICES).sort()
        for name in _FILTERS
        if name in log.posts
    }


def _sparklines(log: Cascades, cutoffs: Cutoffs) -> pl.Series:
    """The shares in equal parts of each post's life so far."""
    ages = cutoffs.age[:, None] * (np.arange(1, _SPARK_BINS + 1) / _SPARK_BINS)
    totals = log.counts.by(Cutoffs(np.repeat(cutoffs.cascade, _SPARK_BINS), ages.ravel()))
    return pl.Series("spark", np.diff(totals.reshape(-1, _SPARK_BINS), prepend=0))
