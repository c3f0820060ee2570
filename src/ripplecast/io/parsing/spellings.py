"""Split written dates and times, in English or Chinese, into their fields."""

import polars as pl

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
SHORT_MONTHS = tuple(month[:3] for month in MONTHS)

_MONTH = f"({'|'.join(SHORT_MONTHS)})[a-z]*\\.?"
# Each of these brings a spelling nearer to the one that _PARTS takes apart.
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *| *(?:星期|周).| *\(.*\)$", ""),
    (r"^([a-z]+ +\d+) (\d+:\S+(?: \S+)?) (\d{4})$", "${1} ${3} ${2}"),
    (rf"^{_MONTH} +(\d\d?)(?:st|nd|rd|th)?,? +(\d{{4}})", "${3}-${1}-${2}"),
    (rf"^(\d\d?)(?:st|nd|rd|th|\.)?[ -]?{_MONTH}[ ,-]*(\d{{4}})", "${3}-${2}-${1}"),
    (rf"^(\d\d?)-{_MONTH}-(\d\d)\b", "20${3}-${2}-${1}"),
    (r"^(\d{4})(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)?", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}"),
)
_PARTS = (
    r"^(?<a>[0-9]{1,4}) ?(?<mark>[-/.年]) ?(?<b>[0-9]{1,2}|[a-z]{3}) ?[-/.月] ?(?<c>[0-9]{1,4}) ?日?"
    r"(?:(?:[t_, ]*| at )(?<lead>凌晨|早上|上午|中午|下午|晚上)? ?"
    r"(?<hour>[0-9]{1,2})[:时点](?<minute>[0-9]{1,2})[:分]?"
    r"(?<second>[0-9]{1,2}(?:[.,][0-9]+)?)?秒? ?(?<half>[ap])?(?:\.?m\.?)?"
    r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?(?: utc|\[.*\])?)?$"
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
