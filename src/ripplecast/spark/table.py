"""A Spark table of events, as buckets of whole cascades.

A first pass learns what holds for the whole log, such as its last moment. A second types the rows and deals
them into buckets, which cross the shuffle as Arrow blocks. The driver sees only summaries and models.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades
from ripplecast.io.assembly.events import check_usable, events_of
from ripplecast.io.clock import Now, with_day
from ripplecast.io.formats.sources import InMemory
from ripplecast.io.formats.tables import memory_table
from ripplecast.io.layouts.registry import recognise
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import match_columns
from ripplecast.io.report import Finding, ReadReport
from ripplecast.spark.reader import Reader, Summary, unplaced

READING_OPTIONS = ("columns", "timezone", "dates", "numeric_times", "repeated_hour", "strict")
_EVENTS_PER_BUCKET = 1_000_000
_BUCKETS_PER_CORE = 4
_BLOCKS = pa.schema({"bucket": pa.int64(), "block": pa.binary()})
_PARCEL = "parcel binary"
_DATE = r"^\s*(\d\d?)[-/.](\d+)[-/.](\d+)"


class Table:
    """A Spark table of events that has been looked over. It takes the reading options out of `options`."""

    def __init__(self, events: DataFrame, options: dict[str, Any]) -> None:
        if not isinstance(events, DataFrame) or events.isStreaming:
            raise RipplecastError("Give a batch Spark DataFrame. For other tables, use `ripplecast` itself.")
        reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
        matched = match_columns(events.columns, reading.get("columns"))
        # An empty table with the same names gets the local reader's errors for missing columns.
        empty = pl.DataFrame(schema=events.columns)
        _read_locally(empty, Reading.of(**reading))
        layout = recognise(InMemory(empty, Reading.of(**reading)))
        if layout == "messages" or (layout not in (None, "events") and "action" not in matched):
            raise RipplecastError(
                f"This table has the layout {layout}, and Spark takes the event table. Give each row its "
                "post's id as `cascade` and an `action` (post, share or view), "
                "or use `ripplecast convert` first."
            )
        names = list(dict.fromkeys(matched.values()))
        # Spark's Arrow functions stumble over names with dots, so the columns travel under plain ones.
        renamed = events.toDF(*(f"c{place}" for place in range(len(events.columns))))
        plain = {name: f"c{events.columns.index(name)}" for name in names}
        self.events = renamed.select(*plain.values())
        times = renamed.select(sql.col(plain[matched["time"]]).alias("time"))
        reader = Reader(names, reading, _settle_times(times, reading))
        surveys = _collect(
            self.events.mapInArrow(lambda rows: iter([_parcel(reader.look_over, rows)]), _PARCEL)
        )
        self.reader = replace(reader, summary=_checked(sum(surveys, Summary())))

    def now(self, given: Now, *, needed: bool) -> Now:
        """The moment that every bucket must use: by default the table's last event, and not its own."""
        empty = self.reader.empty_log()
        end = self.reader.summary.end
        if given is not None:
            return with_day(given, empty, end) if empty.dated else given
        if not (empty.dated or needed):
            return None
        if not empty.dated:
            # Ages count from each cascade's own first row, which only its bucket knows.
            end = self.map(lambda log: pl.DataFrame({"end": [log.end]})).agg(sql.max("end")).first()[0]
        return empty.as_times(np.array([end])).item()

    def map(self, work: Callable[[Cascades], pl.DataFrame]) -> DataFrame:
        """`work` on every bucket of cascades, as one lazy table."""
        reader = self.reader
        with muted():
            blank = self.events.sparkSession.createDataFrame(_for_spark(work(reader.empty_log())))
        schema, arrow_schema = blank.schema, blank.toArrow().schema

        def run(blocks: pa.Table) -> pa.Table:
            with muted():
                return _for_spark(work(reader.log_of(blocks))).select(schema.names).cast(arrow_schema)

        cores = self.events.sparkSession.sparkContext.defaultParallelism
        buckets = max(math.ceil(reader.summary.events / _EVENTS_PER_BUCKET), cores * _BUCKETS_PER_CORE)
        # An explicit count, as Spark would judge the work by its few, well packed rows and merge the tasks.
        return (
            self._blocks(buckets).repartition(buckets, "bucket").groupBy("bucket").applyInArrow(run, schema)
        )

    def on_sample(self, work: Callable[[Cascades], Any], events: int) -> Any:
        """What `work` makes, on one executor, of a random sample of whole cascades with about `events`."""
        reader = self.reader
        share = min(check_int("sample", events) / reader.summary.events, 1.0)
        if share < 1:
            note(f"Learning from a random {share * 100:.2g}% of the cascades. `sample` sets how many events.")

        def run(blocks: pa.Table) -> pa.Table:
            return pa.Table.from_batches([_parcel(lambda rows: work(reader.log_of(rows)), blocks)])

        results = _collect(self._blocks(1, share).groupBy("bucket").applyInArrow(run, _PARCEL))
        if not results:
            raise RipplecastError(f"A sample of {events:,} events holds no whole cascade. Raise `sample`.")
        return results[0]

    def _blocks(self, buckets: int, share: float = 1.0) -> DataFrame:
        """Rows of a bucket's number and an Arrow block of its typed events, for `share` of the cascades."""
        reader = self.reader

        def deal(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            key = pl.col("cascade").hash()
            for events in reader.typed(batches, ReadReport()):
                chosen = events if share == 1 else events.filter(key < round(share * 2**64))
                parts = chosen.with_columns(bucket=key % buckets).partition_by(
                    "bucket", include_key=False, as_dict=True
                )
                blocks = [
                    part.write_ipc_stream(None, compression="lz4").getvalue() for part in parts.values()
                ]
                yield pa.record_batch([[bucket for (bucket,) in parts], blocks], schema=_BLOCKS)

        return self.events.mapInArrow(deal, "bucket long, block binary")


def _settle_times(times: DataFrame, options: Mapping[str, Any]) -> dict[str, Any]:
    """Decide once whether numbers are ages or epoch times, and whether the day or the month comes first.

    The local reader decides, on the few values that bear on it: the extremes, the median and any zero.
    """
    kind = times.schema["time"].dataType.typeName()
    if kind.startswith(("timestamp", "date", "daytime")):
        return {}
    number, text = times["time"].try_cast("double"), times["time"].cast("string")
    number = sql.when(~sql.isnan(number), number)
    dates = [sql.max_by(text, sql.regexp_extract(text, _DATE, part).try_cast("long")) for part in (1, 2, 3)]
    numbers, has_zero, *spelled = times.agg(
        sql.percentile_approx(number, [0, 0.5, 0.5, 1], 100),
        sql.bool_or(number == 0),
        *dates * (kind == "string"),
    ).first()
    reading = Reading.of(None, **{**options, "columns": None, "strict": False})
    for values in ([*numbers, *[0.0] * has_zero] if numbers else [], spelled):
        if any(value is not None for value in values):
            try:
                _read_locally(pl.DataFrame({"cascade": "any", "time": values}), reading)
            except RipplecastError as error:
                raise RipplecastError(unplaced(str(error))) from None
    return reading.settled


def _read_locally(table: pl.DataFrame, reading: Reading) -> None:
    """Run the local reader for its errors, and for what it settles in `reading`."""
    list(events_of([memory_table(table, reading.report)], reading))


def _checked(summary: Summary) -> Summary:
    findings = {
        reason: Finding(reason, count, first=summary.examples[reason])
        for reason, count in summary.set_aside.items()
    }
    report = ReadReport(rows=summary.events + summary.set_aside.total(), set_aside=findings)
    check_usable(report)
    if not summary.events:
        raise RipplecastError("The table is empty: there are no posts, shares or views in it.")
    if False in summary.dated and (True in summary.dated or "post_time" in summary.filled):
        raise RipplecastError(
            "Some times count from the post and others are dates. Give every row a date, or its post's time."
        )
    for message in report.notes():
        note(message)
    return summary


def _for_spark(table: pl.DataFrame) -> pa.Table:
    """Spark has no categories and no unsigned numbers."""
    text, unsigned = pl.selectors.categorical() | pl.selectors.enum(), pl.selectors.unsigned_integer()
    return table.with_columns(text.cast(pl.String), unsigned.cast(pl.Int64)).to_arrow()


def _parcel(work: Callable[[Any], Any], given: Any) -> pa.RecordBatch:
    """A small result, or the reason why there is none, packed for the driver."""
    try:
        with muted():
            result = work(given)
    except RipplecastError as error:
        result = RipplecastError(unplaced(str(error)))
    return pa.record_batch({"parcel": [cloudpickle.dumps(result)]})


def _collect(parcels: DataFrame) -> list[Any]:
    results = [cloudpickle.loads(parcel) for (parcel,) in parcels.collect()]
    for result in results:
        if isinstance(result, RipplecastError):
            raise result
    return results
