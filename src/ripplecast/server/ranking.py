"""The ranking page's API. All growing posts are scored once per moment; only shown rows get details."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ripplecast.cascades import Cascades
from ripplecast.forecasting import triage
from ripplecast.forecasting.forecast import forecast_table, growing_at, ranked
from ripplecast.forecasting.models import ModelChoice, predict
from ripplecast.forecasting.moments import Moments, resolve_now, shares_by
from ripplecast.io.write import MEDIA_TYPES, to_bytes
from ripplecast.server.cache import collecting_notes
from ripplecast.server.replay import opening_moment
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current, Workspace

router = APIRouter(prefix="/api", tags=["ranking"])

MOST_ROWS = 1_000

_TRIAGED = 300
_SPARK_BINS = 36
_MOST_CHOICES, _MOST_MATCHES = 200, 20
_FILTERS = ("category", "publisher")
# `ranked` orders by the column `forecast`, so the other orders stand in for it.
_STAND_INS = {"observed": pl.col("observed"), "newest": -pl.col("age")}


class Choice(BaseModel, frozen=True):
    """Which ranking is wanted."""

    now: str | None = Field(None, description="A time, or an age where the log has no dates.")
    model: str | None = Field(None, description="One of the names in /api/log.")
    top: int = Field(50, ge=1, le=MOST_ROWS)
    sort: Literal["forecast", "to-come", "observed", "newest"] = "forecast"
    search: str = Field("", max_length=200, description="Part of an id, a title or a publisher.")
    category: str | None = None
    publisher: str | None = None
    flagged: bool = Field(False, description=f"Keep only flagged posts, from the first {_TRIAGED} or `top`.")
    passing: float | None = Field(None, ge=0, le=1e12, description="The size that counts as a breakout.")


@dataclass(frozen=True)
class Ranking:
    now: int
    growing: int
    matching: int
    passing: float
    rows: pl.DataFrame


@router.get("/ranking")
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
            "horizon": workspace.settings.horizon,
            "level": workspace.settings.level,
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


@router.get("/posts")
def find_posts(workspace: Current, search: Annotated[str, Query(max_length=200)] = "") -> Response:
    """The largest posts, finished or not, whose id, title or publisher holds this text."""
    log = workspace.log
    posts = log.posts.with_columns(shares=log.without_views().sizes - 1).filter(_mentions(log, search))
    exact = pl.col("cascade") == search.strip()
    largest = posts.lazy().sort(exact, "shares", descending=True).head(_MOST_MATCHES).collect()
    title = pl.col("title") if "title" in largest else pl.lit(None).alias("title")
    return reply({"posts": largest.select("cascade", title, "shares")})


def _ranking(workspace: Workspace, choice: Choice) -> Ranking:
    name = workspace.model_name(choice.model)
    plain = choice == Choice(model=choice.model, top=choice.top, passing=choice.passing)
    if choice.now is None and (running := workspace.opened.running(name, choice.top if plain else None)):
        model = getattr(workspace.opened, "model", None) or workspace.model(name)
        found = _rank(workspace, choice, running.now, running.scores, model)
        return replace(found, growing=running.growing, matching=running.growing) if plain else found
    log, model = workspace.log, workspace.model(name)
    now = opening_moment(workspace) if choice.now is None else resolve_now(log, choice.now)

    def score() -> pl.DataFrame:
        moments = growing_at(log, now, workspace.settings)
        return predict(model, log, moments, workspace.settings).select(
            "observed", "forecast", cascade=log.ids.gather(moments.cascade), age=moments.age
        )

    return workspace.cached(
        ("ranking", choice),
        lambda: _rank(workspace, choice, now, workspace.cached(("scores", name, now), score), model, log),
    )


def _rank(
    workspace: Workspace,
    choice: Choice,
    now: int,
    scores: pl.DataFrame,
    model: ModelChoice,
    whole: Cascades | None = None,
) -> Ranking:
    """Pick rows from `scores`, and describe them from the `whole` log or from the source's newest events."""
    matching = _matching(workspace.log, scores, choice)
    length = max(_TRIAGED, choice.top) if choice.flagged else choice.top
    if choice.sort in _STAND_INS:
        best = ranked(matching.with_columns(forecast=_STAND_INS[choice.sort]), length)
    else:
        best = ranked(matching, length, choice.sort)

    log = workspace.opened.posts(best["cascade"].to_list()) if whole is None else whole
    positions = log.ids.is_in(best["cascade"].implode()).arg_true().to_numpy().astype(np.int64)
    moments = Moments(positions, log.ages_at(now)[positions].clip(0))
    checkpoint = triage.peer_checkpoint(log, now)
    peers = workspace.cached(("peers", checkpoint), lambda: triage.peers_at(workspace.log, checkpoint))
    passing = _breakout_size(scores) if choice.passing is None else choice.passing
    details = forecast_table(model, log, moments, replace(workspace.settings, reasons=True, passing=passing))
    details = details.with_columns(triage.flags(log, moments, peers), _sparklines(log, moments))
    rows = best.select("rank", "cascade").join(details, on="cascade", maintain_order="left")
    if choice.flagged:
        rows = rows.filter(pl.col("flags").list.len() > 0).head(choice.top)
    return Ranking(now, len(scores), len(matching), passing, rows)


def _matching(log: Cascades, scores: pl.DataFrame, choice: Choice) -> pl.DataFrame:
    tests = [_mentions(log, choice.search)] if choice.search.strip() else []
    for name in _FILTERS:
        if (value := getattr(choice, name)) is not None:
            tests.append(pl.col(name) == value if name in log.posts else pl.lit(False))
    if not tests:
        return scores
    return scores.join(log.posts.lazy().filter(tests).select("cascade").collect(), on="cascade", how="semi")


def _mentions(log: Cascades, search: str) -> pl.Expr:
    pattern = f"(?i){pl.escape_regex(search.strip())}"
    searched = [name for name in ("cascade", "title", "publisher") if name in log.posts]
    return pl.any_horizontal(pl.col(searched).str.contains(pattern))


def _choices(log: Cascades) -> dict[str, pl.Series]:
    """The commonest values of each filter that the log has."""
    return {
        name: log.posts[name].drop_nulls().value_counts(sort=True)[name].head(_MOST_CHOICES).sort()
        for name in _FILTERS
        if name in log.posts
    }


def _breakout_size(scores: pl.DataFrame) -> float:
    """The first round size from the tenth largest forecast up, so that the chances shown tell posts apart."""
    largest = scores["forecast"].filter(scores["forecast"].is_finite()).top_k(10).to_numpy()
    size = max(largest.min() if len(largest) else 0, 10)
    decade = 10 ** math.floor(math.log10(size))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= size)


def _sparklines(log: Cascades, moments: Moments) -> pl.Series:
    """The shares in equal parts of each post's life so far."""
    ages = moments.age[:, None] * (np.arange(1, _SPARK_BINS + 1) / _SPARK_BINS)
    totals = shares_by(log, Moments(np.repeat(moments.cascade, _SPARK_BINS), ages.ravel()))
    return pl.Series("spark", np.diff(totals.reshape(-1, _SPARK_BINS), prepend=0))
