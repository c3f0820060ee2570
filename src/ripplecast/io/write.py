"""Write tables so that they survive a spreadsheet and read back the same."""

from io import BytesIO
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import polars as pl
import polars.selectors as cs

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import TABLE_SUFFIXES, atomic, check_output
from ripplecast.cascades import POST, READING, Cascades, counter_column
from ripplecast.io.formats.tables import as_polars
from ripplecast.io.parsing.columns import POST_COLUMNS, POST_PREFIX
from ripplecast.io.parsing.values import EXACT_IN_SHEETS

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
# Text that already has the guarding apostrophe gets another, so that reading can always take one off.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"

_Compression = Literal["gzip", "uncompressed"]

_TIME = "%Y-%m-%dT%H:%M:%S%.f"
_SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767
_FORECAST_FORMATS = {
    **dict.fromkeys(("observed", "forecast", "low", "high", "to_come", "expected", "reported"), "#,##0"),
    **dict.fromkeys(("probability", "completeness"), "0%"),
    "versus_usual": "0.0",
}


def write(table: Any, path: str | Path) -> None:
    """Write a table or a log to a file. If this fails, a file already at `path` stays as it was.

    Args:
        table: A Polars, pandas or Arrow table, or a log, which is written so that it reads back the same.
        path: Its suffix chooses the format: .csv, .tsv, .json, .jsonl, .parquet, .xlsx, .csv.gz or .jsonl.gz.

    Example:
        >>> import tempfile, ripplecast as rc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rc.write(rc.read("examples/shares.csv"), f"{folder}/shares.parquet")
        ...     len(rc.read(f"{folder}/shares.parquet"))
        160
    """
    check_output(path)
    suffix = next(suffix for suffix in TABLE_SUFFIXES if str(path).lower().endswith(suffix))
    with atomic(path) as temporary, temporary.open("wb") as file:
        _write(_as_frame(table), file, suffix[1:])


def to_bytes(table: pl.DataFrame | Cascades, format: str, headers: list[str] | None = None) -> bytes:
    """What `write` would put in a file of this format, one of MEDIA_TYPES. `headers` are for cells."""
    if format not in MEDIA_TYPES:
        raise RipplecastError(
            "not_a_file_format",
            '"{name}" is not a format. Choose from {formats}.',
            name=format,
            formats=list(MEDIA_TYPES),
        )
    file = BytesIO()
    _write(_as_frame(table), file, format, headers)
    return file.getvalue()


def flatten(log: Cascades) -> pl.DataFrame:
    """The event table with each post's facts on its own row, or for readings alone the table of totals."""
    table = log.to_polars().with_columns(
        pl.selectors.by_name(counter_column(name)).replace(int(cap), int(cap) + 1)
        for name, cap in log.caps.items()
    )
    if log.degree is not None and (log.degree % 1 > 0).any():
        table = table.with_columns(degree=pl.Series(log.degree, nan_to_null=True))
    posts = log.posts.with_columns(simulated=True) if log.simulated else log.posts.clone()
    if log.actions == {POST, READING} and log.sizes.min() > 1 and log.user is None and log.labels is None:
        read = log.action == READING
        table, rows = table.filter(read), pl.Series(log.cascade_of_events()[read])
        if log.dated:
            known = posts.get_column("unknown", default=pl.Series([""])).ne_missing("post time")
            posts = posts.insert_column(
                1, pl.select(post_time=pl.when(known).then(log.as_times(log.start))).to_series()
            )
    elif posts.width == 1:
        return table
    else:
        rows = pl.repeat(None, len(table), dtype=pl.UInt32, eager=True)
        rows.scatter(log.offsets[:-1], np.arange(len(log)))
    return table.with_columns(
        column.gather(rows).alias(column.name if column.name in POST_COLUMNS else POST_PREFIX + column.name)
        for column in posts.drop("cascade")
    )


def _write(table: pl.DataFrame, file: IO[bytes], format: str, headers: list[str] | None = None) -> None:
    compression: _Compression = "gzip" if format.endswith(".gz") else "uncompressed"
    match format.removesuffix(".gz"):
        case "parquet":
            table.write_parquet(file)
        case "json":
            file.write(table.write_json().encode())
        case "jsonl":
            table.write_ndjson(file, compression=compression, check_extension=False)
        case "xlsx":
            _write_sheet(*_for_sheet(table), file, headers or table.columns)
        case text:
            cells = _as_cells(table)
            cells.columns = headers or cells.columns
            _write_delimited(cells, file, "\t" if text == "tsv" else ",", compression)


def _as_frame(table: Any) -> pl.DataFrame:
    frame = flatten(table) if isinstance(table, Cascades) else as_polars(table)
    if frame is None:
        raise RipplecastError(
            "cannot_write_type",
            "A {type} cannot be written. Give a log, or a Polars, pandas or Arrow table.",
            type=type(table).__name__,
        )
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def _write_delimited(cells: pl.DataFrame, file: IO[bytes], separator: str, compression: _Compression) -> None:
    header = pl.Series(cells.columns, dtype=pl.String)
    # Excel needs the mark to see UTF-8, but plainer readers trip on it, so ASCII goes without.
    marked = any(
        (text.str.len_bytes() != text.str.len_chars()).any() for text in (header, *cells.select(cs.string()))
    )
    guarded = cells.with_columns(_guard(cs.string()))
    guarded.columns = pl.select(_guard(pl.lit(header))).to_series().to_list()
    guarded.write_csv(
        file, separator=separator, include_bom=marked, compression=compression, check_extension=False
    )


def _guard(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({FORMULA})", "'${1}")


def _as_cells(table: pl.DataFrame) -> pl.DataFrame:
    """The table with nothing but text, numbers and truth values. Times keep their offset."""
    cells = []
    for name, dtype in table.schema.items():
        column = pl.selectors.by_name(name).as_expr()
        if isinstance(dtype, pl.Datetime):
            offset = {None: "", "UTC": "Z"}.get(dtype.time_zone, "%:z")
            column = column.dt.to_string(_TIME + offset)
        elif isinstance(dtype, pl.Duration):
            column = column.dt.total_seconds(fractional=True)
        elif name == "factors" and isinstance(dtype, pl.List) and dtype.inner == pl.Struct:
            factor = pl.element().struct
            words = pl.format("{} ×{}", factor["code"], factor["push"].round_sig_figs(2))
            column = column.list.eval(words).list.join("; ")
        elif isinstance(dtype, pl.Struct):
            column = column.struct.json_encode()
        elif dtype.is_nested():
            column = column.cast(pl.List(pl.String)).list.join("; ")
        elif not dtype.is_numeric() and dtype != pl.Boolean:
            column = column.cast(pl.String)
        cells.append(column)
    return table.select(cells)


def _for_sheet(table: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """The cells, and number formats by column.

    Forecasts are for reading, and get a sheet's own dates. Other times keep their offset, to be read back.
    """
    cells = _as_cells(table)
    if "forecast" not in table.columns:
        return cells, {}
    formats = dict(_FORECAST_FORMATS)
    for times in table.select(cs.datetime()):
        zone = getattr(times.dtype, "time_zone", None)
        formats[times.name] = "yyyy-mm-dd hh:mm" + (f' "{zone}"' if zone else "")
        cells = cells.with_columns(times.dt.replace_time_zone(None))
    return cells, formats


def _write_sheet(table: pl.DataFrame, formats: dict[str, str], file: IO[bytes], headers: list[str]) -> None:
    from xlsxwriter import Workbook

    if len(table) > _SHEET_ROWS:
        raise RipplecastError(
            "too_long_for_sheet",
            "A sheet holds {most} rows, and this table has {rows}. Write .csv or .parquet.",
            most=_SHEET_ROWS,
            rows=len(table),
        )
    if any((column.str.len_chars() > _CELL_LENGTH).any() for column in table.select(cs.string())):
        raise RipplecastError(
            "too_long_for_cell",
            "A sheet's cell holds {most} characters. Write .csv or .parquet.",
            most=_CELL_LENGTH,
        )
    table = table.with_columns(
        column.cast(pl.String)
        for column in table.select(cs.integer())
        if (column.cast(pl.Float64).abs() >= EXACT_IN_SHEETS).any()
    ).with_columns(cs.float().fill_nan(None))
    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library turns some text into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        for index, column in enumerate(table.head(200)):
            shown = formats.get(column.name)
            widest = max(len(str(value)) for value in [column.name, *([f"{shown:10}"] if shown else column)])
            sheet.set_column(
                index, index, min(widest + 2, 50), shown and book.add_format({"num_format": shown})
            )
        sheet.write_row(0, 0, headers, book.add_format({"bold": True}))
        for index, row in enumerate(table.iter_rows(), start=1):
            sheet.write_row(index, 0, row)
