"""Tweets as twarc-csv writes them. Every retweet names the original, so there are no parents."""

from collections.abc import Iterator

import polars as pl

from ripplecast.io.assembly.events import fixed_columns, has_columns, typed
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.report import LINE

TIMEZONE = "UTC"

_NEEDED = {"cascade": "id", "time": "created_at", "original": "referenced_tweets.retweeted.id"}
_OPTIONAL = {
    "user": "author_id",
    "degree": "author.public_metrics.followers_count",
    "reported": "public_metrics.retweet_count",
    "title": "text",
    POSTER: "retweeted_user_id",
}


def recognises(source: Source) -> bool:
    return any(has_columns(table, _NEEDED.values()) for table in source.tables)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    tables = [table for source in sources for table in source.tables]
    for batch, names in fixed_columns(tables, _NEEDED, _OPTIONAL, reading):
        is_post = values.is_blank(batch["original"])
        if batch["original"].dtype != batch["cascade"].dtype:
            # pandas turns the column with gaps into floats, whose rounding must still be noticed.
            for name in ("cascade", "original"):
                with reading.placing(batch[LINE], names[name]):
                    batch = batch.with_columns(values.as_ids(batch[name]))
        events = batch.with_columns(
            *([pl.when(is_post).then("title")] if "title" in batch.columns else []),
            cascade=pl.when(is_post).then("cascade").otherwise("original"),
            action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
        )
        yield typed(events.drop("original"), reading, names | {"cascade": names["original"]})
