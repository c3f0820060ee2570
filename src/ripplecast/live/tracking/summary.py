"""A few numbers on each post, which say when it was made and bound its count without assembling it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import MEASURES, POST, READING, SHARE, counter_column
from ripplecast.io.assembly.codes import Codebook
from ripplecast.io.assembly.readings import FAILED_FROM
from ripplecast.io.parsing.columns import INCREASE
from ripplecast.io.timeline import NEVER

Codes = NDArray[np.int32]
Times = NDArray[np.int64]

_BLANKS = {
    "rows": 0,
    # The events and increases of the measure, repeats included, and its largest total.
    "added": 0,
    "largest": 0,
    # The first reading of the measure, the last, and the last that was above 0.
    "first_read": NEVER,
    "last_read": 0,
    "last_positive": 0,
    # What `assemble` picks the start from: the first post row, a table of posts, the `post_time` on the
    # earliest row that gives one (and its time), the earliest row that is no stray, and the earliest row.
    "posted": NEVER,
    "listed": NEVER,
    "stated": NEVER,
    "stated_at": NEVER,
    "after_strays": NEVER,
    "earliest": NEVER,
    # The earliest time among the rows since the cache of leaders was updated, and 0 after any new fact.
    "changed": NEVER,
}


def actions_of(rows: pl.DataFrame) -> NDArray[np.uint8]:
    """Each typed row's action. One that is not stated counts as a share."""
    if "action" not in rows:
        return np.full(len(rows), SHARE, np.uint8)
    return rows["action"].to_physical().fill_null(SHARE).to_numpy()


class PostSummary:
    """Each post has a code, by which the arrays are indexed."""

    def __init__(self, measure: str) -> None:
        self.measure = measure
        self._book = Codebook()
        self._numbers = {name: np.empty(0, np.int64) for name in _BLANKS}

    def __len__(self) -> int:
        return self._book.size

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        return self._numbers[name][: len(self)]

    @property
    def columns(self) -> list[str]:
        """The columns of typed rows that bear on the counts."""
        return ["cascade", "time", "action", INCREASE, "reported", counter_column(self.measure)]

    def ids(self) -> pl.Series:
        return self._book.ids()

    def codes(self, ids: Sequence[str] | pl.Series) -> Codes:
        """UNKNOWN for an id that it does not hold."""
        return self._book.encode(pl.Series(ids, dtype=pl.String), grow=False)

    def starts(self) -> Times:
        """When each post was made; NEVER for one that has no rows yet."""
        start = self["posted"].copy()
        for name in ("listed", "stated", "after_strays", "earliest"):
            np.copyto(start, self[name], where=start == NEVER)
        start[self["rows"] == 0] = NEVER
        return start

    def untimed_before(self, moment: int) -> NDArray[np.bool_]:
        """The posts of events that have a row before this moment, and nothing else to tell their time."""
        early = self["earliest"] < moment
        for name in ("posted", "listed", "stated", "first_read") if early.any() else ():
            early &= self[name] == NEVER
        return early

    def count_bounds(self) -> NDArray[np.int64]:
        """No post's count is, or ever was, above this."""
        return self["added"] + self["largest"]

    def last_readings(self) -> Times:
        """No later than each post's last sound reading: after a large total, one of 0 has failed."""
        return np.where(self.count_bounds() < FAILED_FROM, self["last_read"], self["last_positive"])

    def take(self, among: NDArray[np.bool_]) -> Self:
        """A summary of these posts alone, in the same order."""
        part = type(self)(self.measure)
        codes = part._encode(self.ids().filter(among))
        for name in _BLANKS:
            part[name][codes] = self[name][among]
        return part

    def add_facts(self, rows: pl.DataFrame) -> Codes:
        """Take in a table of posts."""
        codes = self._encode(rows["cascade"])
        stating, stated = _post_times(rows)
        self["listed"][codes[stating]] = stated
        self["changed"][codes] = 0
        return codes

    def add_events(self, rows: pl.DataFrame) -> Codes:
        codes, times = self._encode(rows["cascade"]), rows["time"].to_physical().to_numpy()
        action = actions_of(rows)
        np.add.at(self["rows"], codes, 1)
        np.minimum.at(self["earliest"], codes, times)
        np.minimum.at(self["changed"], codes, times)
        np.minimum.at(self["posted"], codes[action == POST], times[action == POST])
        if self.measure in MEASURES:
            np.add.at(self["added"], codes[action == MEASURES[self.measure]], 1)
        if (column := counter_column(self.measure)) in rows:
            values = rows[column].to_numpy()
            is_new = (
                rows[INCREASE].fill_null(False).to_numpy() if INCREASE in rows else np.zeros(len(rows), bool)
            )
            read = (action == READING) & (values >= 0)
            self._add_readings(codes[read], times[read], np.ceil(values[read]).astype(np.int64), is_new[read])
        if "reported" in rows and self.measure == "shares":
            # It becomes a reading if the post began unseen.
            np.maximum.at(self["largest"], codes, rows["reported"].fill_null(0).to_numpy())
        stating, stated = _post_times(rows)
        self._add_stated(codes[stating], times[stating], stated)
        return codes

    def _add_readings(
        self, codes: Codes, times: Times, values: NDArray[np.int64], is_new: NDArray[np.bool_]
    ) -> None:
        np.add.at(self["added"], codes[is_new], values[is_new])
        np.maximum.at(self["largest"], codes[~is_new], values[~is_new])
        np.minimum.at(self["first_read"], codes, times)
        np.maximum.at(self["last_read"], codes, times)
        np.maximum.at(self["last_positive"], codes[values > 0], times[values > 0])

    def _add_stated(self, codes: Codes, times: Times, stated: Times) -> None:
        """Keep the post time that the earliest row gives, and the latest of those where several tie."""
        first = times <= self["stated_at"][codes]
        codes, times, stated = codes[first], times[first], stated[first]
        self["changed"][codes] = 0
        self["stated"][codes[times < self["stated_at"][codes]]] = NEVER
        np.minimum.at(self["stated_at"], codes, times)
        first = times == self["stated_at"][codes]
        codes, stated = codes[first], stated[first]
        self["stated"][codes] = np.where(self["stated"][codes] == NEVER, stated, self["stated"][codes])
        np.maximum.at(self["stated"], codes, stated)

    def _encode(self, ids: pl.Series) -> Codes:
        codes = self._book.encode(ids)
        if (lacking := len(self) - len(self._numbers["rows"])) > 0:
            for name, blank in _BLANKS.items():
                self._numbers[name] = np.append(self._numbers[name], np.full(lacking + len(self) // 4, blank))
        return codes


def _post_times(rows: pl.DataFrame) -> tuple[NDArray[np.uint32], Times]:
    """The rows that give a `post_time`, and those times."""
    stated = rows["post_time"].to_physical() if "post_time" in rows else pl.Series(dtype=pl.Int64)
    return stated.is_not_null().arg_true().to_numpy(), stated.drop_nulls().to_numpy()
