"""The DeepHawkes and CasFlow benchmarks: a line per cascade, with each share as `path/of/users:delay`."""

import re
from collections.abc import Iterator

import polars as pl

from ripplecast._core.durations import DAY
from ripplecast.io.formats.records import TEXT
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import BEIJING, Reading
from ripplecast.io.parsing.columns import POSTER
from ripplecast.io.parsing.events import typed
from ripplecast.io.parsing.times import as_span, as_times
from ripplecast.io.report import LINE

TIMEZONE = BEIJING

_LINE = re.compile(r"^[^\t\n]+\t[^\t\n]+\t[\d\-.: ]+\t\d+\t[^\s:]+:-?[\d.]+(\s|$)", re.MULTILINE)
_FIELDS = ("cascade", "root", "posted", "count", "path")
_VIRTUAL_ROOT = "-1"


def recognises(source: Source) -> bool:
    return _LINE.search(source.head[:20_000]) is not None and source.kind == "text"


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    for source in sources:
        for lines in source.lines():
            fields = pl.col(TEXT).str.splitn("\t", len(_FIELDS)).struct.rename_fields(_FIELDS)
            cascades = lines.select(LINE, fields.struct.unnest())
            reading.broken(cascades[LINE].filter(cascades["path"].is_null()))
            yield typed(_events(cascades.drop_nulls("path"), reading), reading)


def _events(cascades: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    with reading.placing(cascades[LINE], "post time"):
        start = as_times(cascades["posted"], reading, dated=True)
    # The citation set gives a day where the others give a time, and counts its delays in days.
    unit = pl.when(pl.col("posted").str.contains(r"^\d{4}-\d\d-\d\d$")).then(DAY).otherwise(1.0)
    users, delay = pl.col("step").struct[0].str.split("/").list, pl.col("step").struct[1]
    steps = (
        cascades.lazy()
        .select(LINE, "cascade", "root", start=start, unit=unit, step=pl.col("path").str.split(" "))
        .explode("step")
        .filter(pl.col("step") != "")
        .with_columns(pl.col("step").str.splitn(":", 2))
        .with_columns(
            user=users.last(), parent=users.get(-2, null_on_oob=True), delay=as_span(delay, pl.col("unit"))
        )
        .collect()
    )
    user, root = pl.col("user"), pl.col("root")
    opens = pl.col("parent").is_null() & (pl.col("delay").to_physical() == 0)
    is_post = (opens & ((user == root) | (user == _VIRTUAL_ROOT))).fill_null(False)
    return steps.select(
        LINE,
        "cascade",
        # The virtual root is nobody: it must not look like one user who wrote every post.
        *(_real(name) for name in ("user", "parent")),
        pl.when(pl.col(LINE).is_first_distinct()).then(_real("root")).alias(POSTER),
        time=pl.col("start") + pl.col("delay"),
        post_time=pl.when(pl.col(LINE).is_first_distinct()).then("start"),
        action=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("share")),
    )


def _real(name: str) -> pl.Expr:
    is_virtual = pl.col(name) == _VIRTUAL_ROOT
    return pl.when(is_virtual).then("root of " + pl.col("cascade")).otherwise(name).alias(name)
