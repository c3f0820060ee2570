"""The Twitter15 and Twitter16 trees: a file per post, an edge per line, and delays in minutes."""

import re
from collections.abc import Iterator

import polars as pl

from ripplecast._core.durations import MINUTE
from ripplecast._core.messages import Message
from ripplecast.io.formats.records import TEXT, split_lines
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading
from ripplecast.io.parsing.events import typed
from ripplecast.io.parsing.times import as_span
from ripplecast.io.report import LINE, REPEATED_ROW

TIMEZONE = "UTC"

_EDGE = re.compile(r"'\] ?-> ?\[u?'")
_LABEL = re.compile(r"(true|false|unverified|non-rumor):\d+\s")
_BATCH_FILES = 2_000
_QUOTED_PARTS = 13


def recognises(source: Source) -> bool:
    return source.kind == "text" and bool(_side(source) or _EDGE.search(source.head[:1_000]))


def _side(source: Source) -> str | None:
    """For the files of labels and of texts: what a line holds."""
    if _LABEL.match(source.head + "\n"):
        return r"^(?<category>[^:]+):(?<cascade>\d+)$"
    if source.path.name.startswith("source_tweets.txt"):
        return r"^(?<cascade>\d+)\t(?<title>.*)$"
    return None


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    trees = []
    for source in sources:
        if side := _side(source):
            lines = pl.concat(source.lines())[TEXT]
            reading.posts.append(lines.str.extract_groups(side).struct.unnest().drop_nulls())
        else:
            trees.append(source)
    # The files are small and many, so they are parsed together.
    for first in range(0, len(trees), _BATCH_FILES):
        yield _events(trees[first : first + _BATCH_FILES], reading)


def _events(files: list[Source], reading: Reading) -> pl.DataFrame:
    texts = [file.text.read_bytes().removesuffix(b"\n") + b"\n" for file in files]
    places = pl.DataFrame({"cascade": [file.path.name.partition(".")[0] for file in files]}).with_columns(
        first=pl.Series(file.origin + 1 for file in files),
        count=pl.Series(text.count(b"\n") for text in texts),
    )
    lines = (
        places.select("cascade", pl.int_ranges("first", pl.col("first") + pl.col("count")).alias(LINE))
        .explode(LINE)
        .with_columns(split_lines(b"".join(texts)))
        .filter(pl.col(TEXT) != "")
        .with_columns(pl.col(TEXT).str.split("'"))
    )
    whole = lines[TEXT].list.len() == _QUOTED_PARTS
    reading.broken(lines[LINE].filter(~whole))
    part = pl.col(TEXT).list
    edges = lines.filter(whole).select(
        LINE, "cascade", parent=part.get(1), user=part.get(7), time=as_span(part.get(11), MINUTE)
    )
    is_post = pl.col("parent") == "ROOT"
    roots = edges.filter(is_post).select("cascade", "user", "time", root=True).unique()
    edges = edges.join(roots, on=["cascade", "user", "time"], how="left", maintain_order="left")
    to_root = edges.select(pl.col("root").is_not_null() & ~is_post).to_series()
    reading.repaired(
        Message("edge_to_post", "an edge that leads to the post itself, dropped"), edges[LINE].filter(to_root)
    )
    # A node is listed again under each later parent that it could have. The first edge is the true one.
    edges = edges.filter(~to_root)
    first = edges.select(pl.struct("cascade", "user", "time").hash().is_first_distinct()).to_series()
    reading.repaired(REPEATED_ROW, edges[LINE].filter(~first))
    events = edges.filter(first).with_columns(
        parent=pl.when(~is_post).then("parent"),
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
    )
    return typed(events.drop("root"), reading)
