"""Numbers as people and spreadsheets write them: `1,200`, `1.200,5`, `1e+05`, `1.2万`."""

import polars as pl

from ripplecast._core.messages import Message
from ripplecast.io.parsing.values import as_text, is_blank, refuse

CAPS = (1e4, 1e5, 1e6, 1e7)
"""The totals at which platforms stop counting and show, say, `10万+`."""

COUNTED = "(?: (?:view|play|read|share|like|comment|point)s?| ?次?(?:播放|观看|阅读)|次)"
"""What a page writes after a count."""

_MULTIPLES = {"k": 1e3, "千": 1e3, "w": 1e4, "万": 1e4, "萬": 1e4, "m": 1e6, "亿": 1e8, "億": 1e8}
_EITHER = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
"""A number whose one mark could part thousands or decimals."""


def as_numbers(values: pl.Series) -> pl.Series:
    """Integers if all are, and else floats; null where there is no number."""
    return _read(values, counts=False)


def as_counts(values: pl.Series) -> pl.Series:
    """Floats, for amounts that are whole by nature and may be abbreviated; null where there is none."""
    numbers = _read(values, counts=True).cast(pl.Float64)
    absurd = numbers.abs() >= 1e15
    return numbers.set(absurd, None) if absurd.any() else numbers


def as_totals(values: pl.Series) -> pl.Series:
    """Whole counts, as floats. `10万+` is one more than its cap, which is how WeChat's own 100001 says it."""
    if values.dtype.is_integer():
        return values.cast(pl.Float64)
    counts = as_counts(values).round()
    if values.dtype == pl.String and (round_ := counts.is_in(CAPS)).any():
        counts += (round_ & values.str.contains(r"[+＋]\s*$")).cast(pl.Float64)
    return counts


def as_amounts(values: pl.Series) -> pl.Series:
    """Floats that may be infinite, null where blank. Anything else is refused."""
    numbers = as_numbers(values).cast(pl.Float64)
    if numbers.null_count() > values.null_count():
        refuse(
            numbers.is_null() & ~is_blank(values),
            values,
            Message("not_a_number_cell", "which is not a number"),
        )
    return numbers


def _read(values: pl.Series, *, counts: bool) -> pl.Series:
    if values.dtype.is_numeric():
        return values if values.dtype.is_integer() else values.cast(pl.Float64).fill_nan(None)
    text = values if values.dtype == pl.String else as_text(values)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole
    numbers = text.cast(pl.Float64, strict=False)
    doubtful = (counts or whole.count()) and (text.str.slice(-4, 1) == ".").any()
    if doubtful or numbers.null_count() > text.null_count():
        # Plain integers need no second look. Most dates can be ruled out as cheaply.
        rest = (whole.is_null() & ~text.str.contains(":", literal=True)).arg_true()
        if len(rest):
            numbers.scatter(rest, _spelled(text, rest, counts, bare=whole.count() > 0))
    return numbers.fill_nan(None)


def _spelled(column: pl.Series, rows: pl.Series, counts: bool, *, bare: bool) -> pl.Series:
    text = column[rows].str.normalize("NFKC").str.to_lowercase().str.strip_chars().replace("∞", "inf")
    text = text.str.replace(f"{COUNTED}$", "") if counts else text
    grouped = text.str.contains(r"^-?\d{1,3}([ '’_]\d{3})+([.,]\d+)?$")
    text = text.str.replace_all(r"[ '’_]", "").zip_with(grouped, text)
    scale = pl.repeat(1.0, len(text), eager=True)
    if counts:
        text, unit = text.str.extract_groups(f"^(.*?) ?([{''.join(_MULTIPLES)}])?\\+?$").struct.unnest()
        scale = unit.replace_strict(_MULTIPLES, default=1.0, return_dtype=pl.Float64)

    # The other values of the column tell which mark is the decimal one.
    either = text.str.contains(_EITHER).fill_null(False) & (scale == 1)
    point = ~either & text.str.contains(r"^-?[\d,]*\.\d+(e.*)?$|^-?\d+(,\d{2,3})+,\d{3}$")
    comma = ~either & text.str.contains(r"^-?[\d.]*,\d+(e.*)?$|^-?\d+(\.\d{3}){2,}$")
    has_comma = text.str.contains(",", literal=True)
    if (point & (scale == 1)).any() != (comma & (scale == 1)).any():
        comma |= either & (comma & (scale == 1)).any()
    else:
        if counts:
            comma |= either & ~has_comma
            unsettled = either & ~has_comma & (not bare)
        else:
            # Whoever writes 60 without decimals does not mean 3 by 3.000.
            unsettled = either & (has_comma | (text.str.ends_with("0") & bare))
        refuse(
            pl.repeat(False, len(column), eager=True).scatter(rows, unsettled),
            column,
            Message(
                "thousands_or_decimals",
                "where the mark could part thousands or decimals. Save the numbers without thousands marks",
            ),
        )
    european = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    plain = text.str.replace_all(",", "").zip_with(point | either, text)
    return european.zip_with(comma.fill_null(False), plain).cast(pl.Float64, strict=False) * scale
