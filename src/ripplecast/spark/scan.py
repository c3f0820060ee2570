"""A Spark table's rows, as Polars frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import polars as pl
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import TimestampType

_ROWS_AT_ONCE = 500_000
_BYTES_PER_TASK = 128 << 20
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"

Record = tuple[int, bytes]
Work = Callable[[Iterator[pl.DataFrame]], Iterator[Record]]


class Scan:
    """Any table, through the JVM. Instants arrive in UTC, whatever the session's zone."""

    def __init__(self, table: DataFrame) -> None:
        self.table = table

    def count(self) -> int:
        return self.table.count()

    def head(self, rows: int) -> pl.DataFrame:
        names = self.table.columns
        return as_frame(self.numbered(names).limit(rows).toArrow(), names)

    def map(self, names: Sequence[str], work: Work) -> "RDD[Record]":
        """`work` on each part of these columns, on the executors."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for key, value in work(_joined(batches, names)):
                yield pa.record_batch({"key": [key], "value": [value]})

        with _batches_limited_by_rows(self.table.sparkSession):
            return self.numbered(names).mapInArrow(run, "key long, value binary").rdd.mapValues(bytes)

    def numbered(self, names: Sequence[str]) -> DataFrame:
        """These columns as c0, c1 and so on, since Spark's Arrow functions stumble over names with dots."""
        columns = self.table.columns
        every = self.table.toDF(*(f"t{place}" for place in range(len(columns))))
        return every.select(
            *(every[columns.index(name)].alias(f"c{place}") for place, name in enumerate(names))
        )


class ParquetScan(Scan):
    """Parquet files that Polars reads itself, since the JVM takes longer to pass them on than a job does."""

    def __init__(self, table: DataFrame, files: list[str]) -> None:
        super().__init__(table)
        self._files = files
        self._instants = [field.name for field in table.schema if isinstance(field.dataType, TimestampType)]

    def count(self) -> int:
        return sum(_rows_in(file) for file in self._files)

    def head(self, rows: int) -> pl.DataFrame:
        file = next(filter(_rows_in, self._files), self._files[0])
        return _scan(file, self.table.columns, self._instants).head(rows).collect()

    def map(self, names: Sequence[str], work: Work) -> "RDD[Record]":
        context, instants = self.table.sparkSession.sparkContext, self._instants
        sizes = {file: Path(file).stat().st_size for file in self._files}
        step = min(_BYTES_PER_TASK, sum(sizes.values()) // context.defaultParallelism)
        parts = {file: max(round(size / step), 1) for file, size in sizes.items()}
        pieces = [(file, part, count) for file, count in parts.items() for part in range(count)]

        def read(pieces: Iterable[tuple[str, int, int]]) -> Iterator[pl.DataFrame]:
            for file, part, count in pieces:
                first, end = (_rows_in(file) * edge // count for edge in (part, part + 1))
                for start in range(first, end, _ROWS_AT_ONCE):
                    yield _scan(file, names, instants).slice(start, min(_ROWS_AT_ONCE, end - start)).collect()

        tasks = context.parallelize(pieces, min(len(pieces), sum(sizes.values()) // step))
        return tasks.mapPartitions(lambda pieces: work(read(pieces)))


def scan_of(table: DataFrame) -> Scan:
    """The quick scan, if the table is nothing but a folder or a list of Parquet files on a mounted disk."""
    uris = table.inputFiles()
    if not all(uri.startswith("file:") and uri.endswith(".parquet") for uri in uris):
        return Scan(table)
    files = sorted(url2pathname(urlparse(uri).path) for uri in uris)
    folders = {str(Path(file).parent) for file in files}
    read = table.sparkSession.read.schema(table.schema).parquet
    whole = len(folders) == 1 and any(table.sameSemantics(read(*paths)) for paths in (folders, files))
    same_columns = whole and list(pl.read_parquet_schema(files[0])) == table.columns
    return ParquetScan(table, files) if same_columns else Scan(table)


def as_frame(rows: pa.Table, names: Sequence[str]) -> pl.DataFrame:
    """Rows of `Scan.numbered` under their own names. Polars does not know zones such as GMT+8."""
    types = [pa.timestamp("us", "UTC") if getattr(kind, "tz", None) else kind for kind in rows.schema.types]
    return pl.DataFrame(rows.rename_columns(names).cast(pa.schema(zip(names, types, strict=True))))


@contextmanager
def _batches_limited_by_rows(session: SparkSession) -> Iterator[None]:
    """Unless the user has set a limit. One on bytes makes the JVM measure its Arrow batch after every row."""
    if any(session.conf.get(limit, None) for limit in (_BATCH_ROWS, _BATCH_BYTES)):
        yield
        return
    session.conf.set(_BATCH_BYTES, str(2**31 - 1))
    try:
        yield
    finally:
        session.conf.unset(_BATCH_BYTES)


def _joined(batches: Iterable[pa.RecordBatch], names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Spark's small batches, joined into frames that are worth a pass of the reader."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= _ROWS_AT_ONCE:
            yield as_frame(pa.Table.from_batches(waiting), names)
            waiting, rows = [], 0
    if rows:
        yield as_frame(pa.Table.from_batches(waiting), names)


def _rows_in(file: str) -> int:
    return pl.scan_parquet(file, glob=False).select(pl.len()).collect().item()


def _scan(file: str, names: Sequence[str], instants: Sequence[str]) -> pl.LazyFrame:
    """As in Spark, a column that the file lacks is null, and the timestamps that Spark wrote are instants."""
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    scan = scan.with_columns(pl.lit(None).alias(name) for name in set(names) - set(scan.collect_schema()))
    utc = {name: pl.Datetime("us", "UTC") for name in names if name in instants}
    return scan.select(pl.selectors.by_name(names)).cast(utc)  # type: ignore[arg-type]
