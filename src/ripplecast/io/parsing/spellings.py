"""Dates and times as they are written in English or Chinese."""

import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
SHORT_MONTHS = tuple(month[:3] for month in MONTHS)

# Without those that name several zones, as CST, IST and BST do.
_ZONES = {
    **{"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11},
    **{"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
MONTH = f"({'|'.join(SHORT_MONTHS)})[a-z]*\\.?"
# Each of these brings a spelling nearer to the one that _PARTS takes apart.
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *| *(?:星期|周).| *\(.*\)$", ""),
    (r"^([a-z]+ +\d+) (\d+:\S+(?: \S+)?) (\d{4})$", "${1} ${3} ${2}"),
    (rf"^{MONTH} +(\d\d?)(?:st|nd|rd|th)?,? +(\d{{4}})", "${3}-${1}-${2}"),
    (rf"^(\d\d?)(?:st|nd|rd|th|\.)?[ -]?{MONTH}[ ,-]*(\d{{4}})", "${3}-${2}-${1}"),
    (rf"^(\d\d?)-{MONTH}-(\d\d)\b", "20${3}-${2}-${1}"),
    (r"(\d) (\d\d?)\.(\d\d)\.(\d\d)\b", "${1} ${2}:${3}:${4}"),
    (r"^(\d{4})(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)?", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}"),
)
_PARTS = (
    r"^(?<a>[0-9]{1,4}) ?(?<mark>[-/.年]) ?(?<b>[0-9]{1,2}|[a-z]{3}) ?[-/.月] ?(?<c>[0-9]{1,4}) ?日?"
    r"(?:(?:[t_, ]*| at )(?<lead>凌晨|早上|上午|中午|下午|晚上)? ?"
    r"(?<hour>[0-9]{1,2})[:时点](?<minute>[0-9]{1,2})[:分]?"
    r"(?<second>[0-9]{1,2}(?:[.,][0-9]+)?)?秒? ?(?<half>[ap])??(?:\.?m\.?)?"
    f" ?(?<zone>{'|'.join(_ZONES)})?"
    r"(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?(?: utc|\[.*\])?)?$"
)


def date_parts(text: pl.Series) -> pl.DataFrame:
    """A column for each group of _PARTS. `a`, `b` and `c` are the date's numbers in their written order."""
    text = text.str.strip_chars().str.to_lowercase()
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    if parts["b"].cast(pl.Int8, strict=False).null_count() > text.null_count():
        text = text.str.normalize("NFKC").str.replace_all(r"\s\s+", " ").str.strip_chars_start("'")
        for pattern, replacement in _REWRITES:
            if text.str.contains(pattern).any():
                text = text.str.replace_all(pattern, replacement)
        parts = text.str.extract_groups(_PARTS).struct.unnest()
    named = pl.col("b").replace_strict(SHORT_MONTHS, range(1, 13), default=None)
    return parts.with_columns(
        pl.col("a", "c", "hour", "minute", "hours", "minutes").cast(pl.Int64),
        b=pl.coalesce(pl.col("b").cast(pl.Int64, strict=False), named),
        second=pl.col("second").str.replace(",", ".", literal=True).cast(pl.Float64),
        year_first=(pl.col("a").str.len_bytes() == 4) | (pl.col("mark") == "年"),
    )


def local_times(parts: pl.DataFrame, order: str) -> tuple[pl.Series, pl.Series]:
    """The times on the clock, and their offsets in seconds where given, for dates in this `order`."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = pl.col("year_first") | (order == "year-first")
    month_first = ~year_first & (order == "month-first")
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    digits = pl.when(year < 100).then(year + 2000).otherwise(year) * 10_000 + month * 100 + day
    midnight = digits.cast(pl.String).str.to_date("%Y%m%d", strict=False).dt.epoch("us")

    hour, minute, second = (pl.col(name).fill_null(0) for name in ("hour", "minute", "second"))
    half = pl.coalesce(
        "half", pl.col("lead").str.replace("凌晨|早上|上午", "a").str.replace("下午|晚上", "p")
    )
    clock = pl.when(half == "p").then(hour % 12 + 12).when(half == "a").then(hour % 12).otherwise(hour)
    since = ((clock * HOUR + minute * MINUTE + second) * MICROSECONDS).round().cast(pl.Int64)
    local = pl.when(hour <= 24, minute < 60, second < 61, day < 32).then(midnight + since)

    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    stated = sign * (pl.col("hours") * 3600 + pl.col("minutes").fill_null(0) * 60)
    offset = pl.coalesce(stated, pl.col("zone").replace_strict(_ZONES, return_dtype=pl.Int64) * 3600)
    found = parts.select(local=local.cast(pl.Datetime("us")), offset=offset)
    return found["local"], found["offset"]
