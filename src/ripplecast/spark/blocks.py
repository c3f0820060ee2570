"""Tables as compressed Arrow blocks, which pass between tasks without the JVM handling a single row."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import polars as pl
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from ripplecast._core.progress import muted

Merge = Callable[[pl.DataFrame], pl.DataFrame]


def pack(table: pl.DataFrame) -> bytes:
    return table.write_ipc_stream(None, compression="lz4").getvalue()


def unpack(block: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(block)


@contextmanager
def in_worker() -> Iterator[None]:
    """Around a task's work. Notes would only reach the executor's log, and are dropped."""
    with muted():
        yield
    _freeze_imports(len(sys.modules))


@cache
def _freeze_imports(_modules: int) -> None:
    """PySpark collects garbage after each task, which takes 0.1 s if it must look through Numba's objects."""
    gc.collect()
    gc.freeze()


def spark_table(
    session: SparkSession, blocks: "RDD[bytes]", blanks: Iterable[pl.DataFrame], merge: Merge | None
) -> DataFrame:
    """The blocks as one table, with the columns of all `blanks`. `merge` needs them in one partition."""
    blank = pl.concat(sorted(blanks, key=lambda blank: -blank.width), how="diagonal_relaxed")

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with in_worker():
            found = (unpack(block.as_py()) for batch in batches for block in batch["block"])
            tables = (pl.concat([blank, table], how="diagonal_relaxed") for table in found)
            for table in [merge(pl.concat([blank, *tables]))] if merge else tables:
                yield from _as_arrow(table).to_batches()

    packed = session.createDataFrame(blocks.map(lambda block: (block,)), "block binary")
    schema = from_arrow_schema(_as_arrow(blank).schema)
    return packed.mapInArrow(rows, schema)


def for_spark(table: pl.DataFrame) -> pl.DataFrame:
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
