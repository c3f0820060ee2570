"""Find posts by their id, title or publisher, and filter them by their columns."""

from collections.abc import Mapping
from typing import Annotated
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ripplecast.cascades import Cascades, Cutoffs
from ripplecast.io.clock import resolve_now
from ripplecast.server.replies import reply
from ripplecast.server.workspace import Current

router = APIRouter(prefix="/api", tags=["ranking"])

FILTERS = ("category", "publisher")

_MOST_CHOICES, _MOST_MATCHES = 200, 20

_texts: WeakKeyDictionary[Cascades, pl.Series] = WeakKeyDictionary()


class FoundPost(BaseModel):
    cascade: str
    title: str | None
    shares: int = Field(description="The count of the log's measure.")
    age: float


class FoundPosts(BaseModel):
    posts: list[FoundPost]


@router.get("/posts", response_model=FoundPosts)
def find_posts(
    workspace: Current, search: Annotated[str, Query(max_length=200)] = "", now: str | None = None
) -> Response:
    """The largest posts, finished or not, whose id, title or publisher holds this text, as of `now`."""
    log = workspace.log
    ages = log.ages_at(workspace.snapshot.now if now is None else resolve_now(log, now))
    found = np.flatnonzero((ages >= 0) & mentions(log, search))
    posts = pl.DataFrame(
        {"row": found, "shares": log.counts.by(Cutoffs(found, ages[found])), "age": ages[found]}
    )
    exact = pl.col("row").eq_missing(log.ids.index_of(search.strip()))
    largest = posts.lazy().sort(exact, "shares", descending=True).head(_MOST_MATCHES).collect()
    named = log.posts[largest["row"]]
    title = named["title"] if "title" in named else pl.lit(None).alias("title")
    return reply({"posts": largest.select(named["cascade"], title, "shares", "age")})


def matching(log: Cascades, search: str, filters: Mapping[str, str | None]) -> NDArray[np.bool_] | None:
    """Whether each post passes the search and the filters. None where there are none."""
    tests = [mentions(log, search)] if search.strip() else []
    for name, value in filters.items():
        if value is not None:
            tests.append(
                log.posts[name].eq_missing(value).to_numpy()
                if name in log.posts
                else np.zeros(len(log), bool)
            )
    return np.logical_and.reduce(tests) if tests else None


def mentions(log: Cascades, search: str) -> NDArray[np.bool_]:
    """Whether each post's id, title or publisher holds this text, in any letter case."""
    if (texts := _texts.get(log)) is None:
        fields = pl.selectors.by_name("cascade", "title", "publisher", require_all=False)
        joined = pl.concat_str(fields, separator="\n", ignore_nulls=True).str.to_lowercase()
        # As bytes, which Polars searches twice as fast as text.
        texts = _texts[log] = log.posts.select(text=joined.cast(pl.Binary)).to_series()
    held = pl.col("text").bin.contains(pl.lit(search.strip()).str.to_lowercase().cast(pl.Binary))
    return texts.to_frame().lazy().select(held).collect().to_series().to_numpy()


def filter_choices(log: Cascades) -> dict[str, pl.Series]:
    """The commonest values of each filter that the log has."""
    return {
        name: log.posts[name].drop_nulls().value_counts(sort=True)[name].head(_MOST_CHOICES).sort()
        for name in FILTERS
        if name in log.posts
    }
