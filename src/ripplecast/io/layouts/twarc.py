"""Tweets as twarc-csv writes them. Every retweet names the original, so there are no parents."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.formats.sources import Source
from ripplecast.io.layouts.messages import as_events
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import POSTER, has_names
from ripplecast.io.parsing.events import fixed_columns
from ripplecast.io.parsing.samples import refuse_zeroed

TIMEZONE = "UTC"

_NEEDED = {"message": "id", "time": "created_at", "cascade": "referenced_tweets.retweeted.id"}
_OPTIONAL = {
    "user": "author_id",
    "degree": "author.public_metrics.followers_count",
    "reported": "public_metrics.retweet_count",
    "title": "text",
    POSTER: "retweeted_user_id",
}


def recognises(source: Source) -> bool:
    return any(has_names(table.columns, _NEEDED.values()) for table in source.tables)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    tables = [table for source in sources for table in source.tables]
    for table in tables:
        refuse_zeroed(table.sample, "id", table.name)
    for batch, names in fixed_columns(tables, _NEEDED, _OPTIONAL, reading):
        yield as_events(batch, names, reading, of_x=True)
