"""Ids, text and labels, as people and their tools write them."""

import numpy as np
import polars as pl

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message

BLANKS = ("", "-", "--", "—", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")

# Fewer than BLANKS: somebody may well be called "nan" or "none".
_BLANK_IDS = ("", "NULL", "\\N", "#N/A", "<NA>")
_SCIENTIFIC = r"^([0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})$"
EXACT_IN_SHEETS = 1e15
"""A spreadsheet keeps 15 digits of a number."""
_SHORTENED_FROM = 11
"""Spreadsheets cut numbers short from this power of ten on. Below it, `1e+05` is how R writes 100000."""
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_FIRST_DAY, _LAST_DAY = -719_161, 2_932_896  # The years 1 to 9999, counted from 1970.


def _words(meanings: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in meanings.items() for word in (meaning, *words.split())}


CHANNEL_WORDS = _words(
    {
        "moments": "timeline 1154 朋友圈",
        "group_chat": "groupmessage 1008 群聊 微信群",
        "private_chat": "singlemessage 1007 私聊 单聊",
        "chat": "friend",
        "favourites": "favorites favourite favorite 收藏",
        "official_account": "公众号",
    }
)
GENDER_WORDS = _words({"female": "f woman 女", "male": "m man 男"})


class BadValue(RipplecastError):
    """A value that stops the reading. The caller knows the file and the column, and adds them."""

    def __init__(self, row: int, problem: Message | str) -> None:
        super().__init__(problem)
        self.row = row


def refuse(wrong: pl.Series, values: pl.Series, problem: Message | str) -> None:
    """Raise for the first of `values` that is `wrong`."""
    if wrong.any():
        raise BadValue(wrong.arg_true()[0], holds(first_of(values, wrong), problem))


def holds(value: str, problem: Message | str) -> Message:
    return Message("holds_value", 'holds "{value}", {problem}', value=value, problem=problem)


def first_of(values: pl.Series, chosen: pl.Series) -> str:
    """The first chosen value, for a message."""
    cell = values.filter(chosen).head(1)
    if cell.dtype in (pl.Datetime, pl.Date) and beyond_the_calendar(cell).any():
        cell = cell.to_physical()
    return shorten(cell.item())


def beyond_the_calendar(times: pl.Series) -> pl.Series:
    """Which typed times lie too far off to convert or print, as the `infinity` of a database does."""
    per_day = DAY * _PER_SECOND[times.dtype.time_unit] if isinstance(times.dtype, pl.Datetime) else 1
    return ~times.to_physical().is_between(_FIRST_DAY * per_day, _LAST_DAY * per_day)


def shorten(value: object) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def as_text(values: pl.Series) -> pl.Series:
    """Any flat column as text without padding, null where blank."""
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise BadValue(0, Message("holds_nested", "holds lists or records, where single values are needed"))
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return values.cast(pl.String).str.strip_chars().replace("", None)
    except pl.exceptions.PolarsError:
        problem = Message(
            "holds_type", "holds values of the type {type}, which are not text", type=str(values.dtype)
        )
        raise BadValue(0, problem) from None


def is_blank(values: pl.Series) -> pl.Series:
    if values.dtype.is_temporal():
        return values.is_null()
    return as_text(values).str.to_lowercase().is_in(BLANKS).fill_null(True)


def as_ids(values: pl.Series) -> pl.Series:
    """Ids as text. Those that were rounded on the way are an error, since distinct ones may have merged."""
    if values.dtype.is_integer():
        return values.cast(pl.String)
    if values.dtype.is_float():
        values = values.fill_nan(None)
        refuse_rounded(values.abs() > 2 ** (24 if values.dtype == pl.Float32 else 53), values)
        return as_text(values.cast(pl.Float64))
    ids = values if values.dtype == pl.String else as_text(values)
    marks = _marks(ids)
    if marks - {"N"}:
        ids = as_text(ids.str.normalize("NFC") if "wide" in marks else ids)
    if "wide" in marks and (typed_wide := ids.str.contains("^[０-９]+$")).any():
        ids = ids.str.normalize("NFKC").zip_with(typed_wide, ids)
    if '"' in marks:
        ids = ids.str.replace(r'^="(.*)"$', "${1}")
    if "'" in marks:
        ids = ids.str.replace(r"^'([0-9]+)$", "${1}")
    if "." in marks and ids.str.ends_with(".0").any() | ids.str.ends_with(".00").any():
        ids = ids.str.replace(r"^(-?[0-9]+)\.00?$", "${1}")
    if "," in marks:
        ids = ids.str.replace_all(",", "").zip_with(ids.str.contains(r"^[1-9]\d{0,2}(,\d{3})+$"), ids)
    if "+" in marks:
        ids = _spell_out(ids)
    if (marks or ids.str.len_bytes().min() == 0) and (blank := ids.is_in(_BLANK_IDS)).any():
        ids = ids.set(blank, None)
    return ids


def _marks(ids: pl.Series) -> set[str]:
    """The spaces and punctuation anywhere in the ids, the N of a blank, and "wide" for other than ASCII.

    One look at all the bytes is far quicker than a pattern per row, and most ids need no more.
    """
    marks = set()
    for chunk in ids.get_chunks() if ids.n_chunks() < 10 else [ids]:
        _validity, _offsets, content = chunk.to_arrow().buffers()
        letters = np.frombuffer(content or b"", np.int8)
        lowest = letters.min(initial=127)
        marks |= {mark for mark in " \t\r\n\"'.,+N" if ord(mark) >= lowest and ord(mark) in letters}
        marks |= {"wide"} if lowest < 0 else set()
    return marks


def _spell_out(ids: pl.Series) -> pl.Series:
    first, rest, power = ids.str.extract_groups(_SCIENTIFIC).struct.unnest()
    digits, power = first + rest.fill_null(""), power.cast(pl.Int64)
    refuse_rounded((power >= _SHORTENED_FROM) & ((digits.str.len_bytes() <= power) | (power > 15)), ids)
    return pl.select(pl.coalesce(pl.lit(digits).str.pad_end(pl.lit(power + 1), "0"), ids)).to_series()


def refuse_rounded(rounded: pl.Series, ids: pl.Series) -> None:
    refuse(
        rounded,
        ids,
        Message(
            "rounded_id",
            "an id that a spreadsheet or a float column has rounded, so different ids can no longer be "
            "told apart. Export the file again with the ids as text",
        ),
    )


def without_tracking(links: pl.Series) -> pl.Series:
    """Addresses without the parameters that mark a campaign or a click."""
    return links.str.replace_all(r"\b(utm_\w+|fbclid|gclid)=[^&#]*&?", "").str.strip_chars_end("?&")


def as_labels(values: pl.Series, words: dict[str, str]) -> pl.Series:
    """Text in which each of `words`, in any letter case, is replaced by its meaning."""
    text = values if values.dtype == pl.String else as_text(values)
    written = text.unique().drop_nulls()
    tidy = as_text(written).str.normalize("NFC")
    meant = _bare(tidy).replace_strict(words, default=tidy, return_dtype=pl.String)
    return text if meant.equals(written) else text.replace_strict(written, meant, return_dtype=pl.String)


def _bare(words: pl.Series) -> pl.Series:
    return words.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".。").str.replace_all(" ", "_")
