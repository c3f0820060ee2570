"""A log in Spark, as buckets of whole cascades.

One pass types the rows, splits them into buckets as Arrow blocks, and learns what holds for the whole log.
The blocks are kept until the call ends, so later steps only shuffle them.
"""

import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import muted, note
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades
from ripplecast.io.assembly.coarse import Resolution
from ripplecast.io.checks import check_usable
from ripplecast.io.clock import Now, resolve_now, with_day
from ripplecast.io.layouts import totals
from ripplecast.io.report import THE_TABLE, ReadReport
from ripplecast.io.timeline import Timeline
from ripplecast.spark.planning import plan_reading
from ripplecast.spark.reader import Reader, ReportWithoutLines, Summary
from ripplecast.spark.scan import scan_of

_ROWS_PER_BUCKET = 1_000_000
# A row holds a block of rows for a bucket, or a small pickled result for the driver, or both.
_RECORD_SCHEMA = pa.schema({"bucket": pa.int64(), "block": pa.binary(), "result": pa.binary()})
_RECORD_COLUMNS = "bucket long, block binary, result binary"

Record = tuple[int, pl.DataFrame | None, Any]


@contextmanager
def opened(table: DataFrame, options: Mapping[str, Any]) -> Iterator["SparkLog"]:
    """The table as a log, with these reading options. Bad input is refused here, on the driver."""
    if not isinstance(table, DataFrame) or table.isStreaming:
        raise RipplecastError(
            "not_a_spark_table", "Give a batch Spark DataFrame. For other tables, use `ripplecast` itself."
        )
    scan = scan_of(table)
    rows, cores = scan.count(), table.sparkSession.sparkContext.defaultParallelism
    reader = plan_reading(scan, rows, options)
    keys = _bucket_keys(table, max(math.ceil(rows / _ROWS_PER_BUCKET), cores))

    def partition(frames: Iterator[pl.DataFrame]) -> Iterator[Record]:
        report, summary = ReportWithoutLines(), Summary()
        for typed in reader.typed(frames, report):
            summary.add_rows(typed)
            bucketed = typed.with_columns(bucket=pl.col("cascade").hash() % len(keys))
            for (bucket,), part in bucketed.partition_by("bucket", include_key=False, as_dict=True).items():
                yield keys[bucket], part, None
        yield 0, None, replace(summary, set_aside=report.set_aside)

    blocks = scan.map(reader.names, lambda frames: _packed(partition(frames)), _RECORD_COLUMNS).persist()
    try:
        yield SparkLog(blocks, len(keys), _completed(reader, _results(blocks)))
    finally:
        blocks.unpersist()


class SparkLog:
    def __init__(self, records: DataFrame, buckets: int, reader: Reader) -> None:
        self.session, self.reader = records.sparkSession, reader
        self._blocks, self._buckets = records.filter("block IS NOT NULL").drop("result"), buckets
        if reader.coarse is None:
            with muted():
                coarse = self.on_sample(
                    lambda log: Resolution.found_in(log.report or ReadReport()), _ROWS_PER_BUCKET
                )
            self.reader = replace(reader, coarse=coarse)

    def now(self, given: Now, *, needed: bool) -> Now:
        """The moment that every bucket must use: by default the end of the table, and not its own."""
        empty, clock = self.reader.empty_log(), self.reader.clock
        if not (empty.dated or needed) or (given is not None and not empty.dated):
            return given
        # Ages count from each cascade's own first row, and coarse times may have moved: only buckets know.
        end = clock.last if clock and not empty.resolution else self._end()
        return empty.as_times(np.array([end])).item() if given is None else with_day(given, empty, end)

    def _end(self) -> int:
        ends = self._on_buckets(lambda log: (None, resolve_now(log, None)), self._blocks, self._buckets)
        return max(_results(ends))

    def map(
        self,
        work: Callable[[Cascades], pl.DataFrame],
        merge: Callable[[pl.DataFrame], pl.DataFrame] | None = None,
    ) -> DataFrame:
        """`work` on every bucket, as one table. With `merge`, one last task makes it of all their rows.

        The work is done now, since the table's columns depend on what it finds.
        """

        def run(log: Cascades) -> tuple[pl.DataFrame | None, Any]:
            try:
                table = _for_spark(work(log))
            except RipplecastError as error:
                # That no post of one bucket had been read by an age says nothing of the others.
                if error.message.code != "age_finer_than_data":
                    raise
                return None, error.message
            return table, table.clear()

        records = self._on_buckets(run, self._blocks, self._buckets)
        # Unlike a cached table, a checkpoint is dropped once nothing refers to it.
        reliable = self.session.sparkContext.getCheckpointDir()
        records = records.checkpoint() if reliable else records.localCheckpoint(eager=False)
        results = _results(records)
        if not (blanks := [result for result in results if isinstance(result, pl.DataFrame)]):
            raise RipplecastError(results[0])
        blank = pl.concat(sorted(blanks, key=lambda blank: -blank.width), how="diagonal_relaxed")
        schema = from_arrow_schema(_as_arrow(blank).schema)

        def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            tables = (pl.concat([blank, table], how="diagonal_relaxed") for _, table in _blocks_in(batches))
            for table in [merge(pl.concat([blank, *tables]))] if merge else tables:
                yield from _as_arrow(table).to_batches()

        blocks = records.filter("block IS NOT NULL")
        return (blocks.coalesce(1) if merge else blocks).mapInArrow(unpack, schema)

    def on_sample(self, work: Callable[[Cascades], Any], rows: int) -> Any:
        """What `work` makes, on one executor, of a random sample of whole cascades with about `rows`."""
        share = min(check_int("sample", rows) / self.reader.summary.rows, 1.0)

        def subsample(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
            chosen = pl.col("cascade").hash(1) < round(share * 2**64)
            yield from (
                (0, part, None) for _, block in _blocks_in(batches) if len(part := block.filter(chosen))
            )

        blocks = self._blocks.withColumn("bucket", sql.lit(0))
        if share < 1:
            note(
                "spark_sample",
                "Learning from a random {percent:.2g}% of the cascades. {@sample} sets how many rows.",
                percent=share * 100,
            )
            blocks = blocks.mapInArrow(lambda batches: _packed(subsample(batches)), _RECORD_COLUMNS)
        if not (results := _results(self._on_buckets(lambda log: (None, [work(log)]), blocks, 1))):
            raise RipplecastError(
                "empty_sample", "A sample of {rows} rows holds no whole cascade. Raise {@sample}.", rows=rows
            )
        return results[0][0]

    def _on_buckets(
        self, work: Callable[[Cascades], tuple[pl.DataFrame | None, Any]], blocks: DataFrame, tasks: int
    ) -> DataFrame:
        shared = self.session.sparkContext.broadcast(self.reader)

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
            buckets = defaultdict(list)
            for bucket, block in _blocks_in(batches):
                buckets[bucket].append(block)
            while buckets:
                yield 0, *work(shared.value.log_of(buckets.popitem()[1]))

        # An explicit count, as Spark would judge the work by its few, well packed rows and merge the tasks.
        return blocks.repartition(tasks, "bucket").mapInArrow(
            lambda rows: _packed(run(rows)), _RECORD_COLUMNS
        )


def _bucket_keys(table: DataFrame, count: int) -> list[int]:
    """Numbers that `repartition` sends to one task each. It hashes them, so 0 to count - 1 would collide."""
    numbers = table.sparkSession.createDataFrame(pa.table({"key": np.arange(30 * count)}))
    return list(dict(numbers.select(sql.pmod(sql.hash("key"), count), "key").collect()).values())


def _completed(reader: Reader, parts: Iterable[Summary]) -> Reader:
    """The reader with what holds for the whole table, if that makes sense."""
    summary = Summary()
    for part in parts:
        summary.add(part)
    report = ReadReport(set_aside=summary.set_aside)
    report.rows = summary.rows + report.unusable
    check_usable(report)
    if not summary.rows:
        raise RipplecastError(
            "log_is_empty", "{files} is empty: there are no posts, shares or views in it.", files=THE_TABLE
        )
    if False in summary.dated and (True in summary.dated or "post_time" in summary.filled):
        raise RipplecastError(
            "ages_on_spark",
            "Some times count from the post and others are dates. Give every row a date, or its post's time.",
        )
    if (
        reader.plan
        and True in summary.dated
        and "post_time" not in reader.columns
        and (reader.options.get("columns") or {}).get("post_time") != ""
    ):
        raise RipplecastError(totals.no_post_times())
    for message in report.notes():
        note(message)
    clock = summary.timeline.clock() if True in summary.dated else None
    reader = replace(reader, summary=replace(summary, timeline=Timeline()), clock=clock)
    measure = totals.measure_named(reader.options.get("measure"), reader.measures or ["shares"])
    reader = replace(reader, options={**reader.options, "measure": measure})
    if reader.measures and measure not in reader.measures:
        raise RipplecastError(
            "no_such_measure",
            'The log does not count "{measure}". Choose {@measure} from {measures}.',
            measure=measure,
            measures=reader.measures,
        )
    return reader


def _for_spark(table: pl.DataFrame) -> pl.DataFrame:
    """Spark has no categories and no unsigned numbers."""
    text, unsigned = pl.selectors.categorical() | pl.selectors.enum(), pl.selectors.unsigned_integer()
    return table.with_columns(text.cast(pl.String), unsigned.cast(pl.Int64))


def _as_arrow(table: pl.DataFrame) -> pa.Table:
    """The table in the types that Spark takes from Python: times in UTC, and 32-bit offsets."""

    def narrow(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_large_list(kind):
            return pa.list_(narrow(kind.value_type))
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(narrow(field.type)) for field in kind])
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", "UTC")
        return pa.string() if kind in (pa.large_string(), pa.null()) else kind

    rows = table.to_arrow()
    return rows.cast(pa.schema(narrow(pa.struct(rows.schema))))


def _packed(records: Iterator[Record]) -> Iterator[pa.RecordBatch]:
    """Records as Spark carries them. Bad input ends them with its error, which the driver raises."""

    def pack(bucket: int, table: pl.DataFrame | None, result: Any) -> pa.RecordBatch:
        block = None if table is None else table.write_ipc_stream(None, compression="lz4").getvalue()
        return pa.record_batch(
            [[bucket], [block], [None if result is None else cloudpickle.dumps(result)]], _RECORD_SCHEMA
        )

    try:
        with muted():
            yield from (pack(*record) for record in records)
    except RipplecastError as error:
        yield pack(0, None, error)


def _blocks_in(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pl.DataFrame]]:
    for batch in batches:
        for bucket, block in zip(batch["bucket"].to_pylist(), batch["block"], strict=True):
            yield bucket, pl.read_ipc_stream(block.as_py())


def _results(records: DataFrame) -> list[Any]:
    rows = records.filter("result IS NOT NULL").select("result").collect()
    results = [pickle.loads(result) for (result,) in rows]
    for result in results:
        if isinstance(result, RipplecastError):
            raise result
    return results
