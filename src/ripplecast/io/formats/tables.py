"""A table of any origin, as named columns that can be streamed in batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from datetime import timezone
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast.io.report import LINE, THE_TABLE, ReadReport

BATCH_ROWS = 250_000
_SAMPLE_ROWS = 5_000
_FIRST_BLOCK_BYTES, _BLOCK_BYTES = 1 << 19, 1 << 23
_LINES_IN_A_ROW = 1_000

OnBroken = Callable[[pl.Series], object]


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    batches: Callable[[Sequence[str], OnBroken], Iterator[pl.DataFrame]]
    """The wanted columns and LINE, in batches. The lines that cannot be split go to the callback."""
    frame: pl.DataFrame | pl.LazyFrame | None = None
    caption: str = ""
    """What stands above the header."""

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows as text, null where empty, by which to judge what a column holds."""
        rows = self.frame
        if rows is None:
            rows = next(self.batches(self.columns, lambda _lines: None), pl.DataFrame(schema=self.columns))
        flat = ~pl.selectors.by_dtype(pl.Object, pl.Binary, pl.Duration) - pl.selectors.nested()
        rows = rows.lazy().drop(LINE, strict=False).head(_SAMPLE_ROWS).select(flat).collect()
        text = pl.all().cast(pl.String).str.strip_chars().str.strip_suffix(".0")
        return rows.select(text.replace(["", "NA", "NaN", "nan", "null", "NULL", "None"], None))


@contextmanager
def naming(files: Iterable[str], *also: type[Exception]) -> Iterator[None]:
    """Turn a complaint by Polars, or an error of the kinds in `also`, into one that names the file."""
    kinds: tuple[type[BaseException], ...] = (pl.exceptions.PolarsError, pl.exceptions.PanicException, *also)
    try:
        yield
    except RipplecastError:
        raise
    except kinds as error:
        first, *more = [*files] or [""]
        several = Message("one_of_files", "One of {first} and {more} more", first=first, more=len(more))
        raise RipplecastError(
            "cannot_be_read",
            "{file} cannot be read: {problem}.",
            file=several if more else first or THE_TABLE,
            problem=str(error).partition("\n")[0].rstrip("."),
        ) from error


def blocks(path: Path, skip: int = 0, *, quoted: bool = False) -> Iterator[bytes]:
    """A file after `skip` lines, in pieces of whole lines that end outside any `quoted` text.

    The first is small, as it serves to recognise the file.
    """
    with path.open("rb") as file:
        deque(islice(file, skip), maxlen=0)
        size = _FIRST_BLOCK_BYTES
        while block := file.read(size) + file.readline():
            pieces, size = [block], _BLOCK_BYTES
            quotes = count_of(b'"', block) if quoted else 0
            while quotes % 2 and len(pieces) < _LINES_IN_A_ROW and (line := file.readline()):
                pieces.append(line)
                quotes += line.count(b'"')
            yield b"".join(pieces)


def count_of(byte: bytes, block: bytes) -> int:
    """As `bytes.count`, but several times as fast."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte))) if byte in block else 0


def batches(frame: pl.DataFrame | pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A table in pieces of a size that keeps memory low and the cores busy."""
    if isinstance(frame, pl.DataFrame):
        yield from frame.iter_slices(BATCH_ROWS)
        return
    rows = 0
    for piece in filter(len, frame.collect_batches(chunk_size=BATCH_ROWS, engine="streaming")):
        rows += len(piece)
        yield piece
    # After a panic, as over a damaged page of Parquet, Polars ends the stream as if it were complete.
    if rows < frame.select(pl.len()).collect().item():
        raise pl.exceptions.ComputeError("its data is damaged, and breaks off before the end.")


def merged(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The pieces, with small neighbours of one schema joined: each batch has a fixed cost."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for piece in pieces:
        if waiting and (piece.schema != waiting[0].schema or rows + len(piece) > BATCH_ROWS // 2):
            yield pl.concat(waiting, rechunk=len(waiting) > 1)
            waiting, rows = [], 0
        waiting.append(piece)
        rows += len(piece)
    if waiting:
        yield pl.concat(waiting, rechunk=len(waiting) > 1)


def prefetched(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same pieces, each made on another thread while the one before it is being used."""
    context = copy_context()

    def advance() -> pl.DataFrame | None:
        return context.run(lambda: next(pieces, None))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(advance)
        while (piece := coming.result()) is not None:
            coming = pool.submit(advance)
            yield piece


def numbered(pieces: Iterator[pl.DataFrame], first: int) -> Iterator[pl.DataFrame]:
    """The pieces with LINE added, counting from `first`."""
    for piece in pieces:
        yield piece.with_columns(pl.int_range(first, first + len(piece), eager=True).alias(LINE))
        first += len(piece)


def frame_table(frame: pl.DataFrame | pl.LazyFrame, name: str, first: int) -> Table:
    """A typed frame whose first row is at the place `first`. A field of a struct is named as in `user.id`."""
    while structs := [name for name, dtype in frame.collect_schema().items() if isinstance(dtype, pl.Struct)]:
        frame = frame.unnest(structs, separator=".")
    return Table(
        name,
        frame.collect_schema().names(),
        lambda wanted, _broken: numbered(batches(frame.select(pl.selectors.by_name(wanted))), first),
        frame,
    )


def memory_table(table: Any, report: ReadReport) -> Table:
    """A Polars, pandas or Arrow table."""
    frame = as_polars(table)
    if frame is None:
        raise RipplecastError(
            "not_a_log",
            "A {type} is not a log. Give paths, or a Polars, pandas or Arrow table.",
            type=type(table).__name__,
        )
    return frame_table(frame, "The table", report.origin("", "row") + 1)


def as_polars(table: Any) -> pl.DataFrame | pl.LazyFrame | None:
    """A Polars, pandas or Arrow table in Polars, and None for anything else."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    with naming([], TypeError, ValueError):
        if type(table).__module__.partition(".")[0] == "pandas" and hasattr(table, "columns"):
            return _from_pandas(table)
        return (
            pl.DataFrame(table) if isinstance(table, dict) or hasattr(table, "__arrow_c_stream__") else None
        )


def _from_pandas(table: Any) -> pl.DataFrame:
    if any(name is not None and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    # An object column may mix numbers, text and times, which Arrow refuses.
    mixed = {name: "string" for name, dtype in table.dtypes.items() if dtype == "object"}
    table = table.astype(mixed)
    for name, dtype in table.dtypes.items():
        # Polars knows zones by name, and not every fixed offset has one.
        if isinstance(getattr(dtype, "tz", None), timezone):
            table[name] = table[name].dt.tz_convert("UTC")
    return pl.from_pandas(table)
