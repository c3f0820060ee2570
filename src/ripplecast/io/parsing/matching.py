"""Match a table's columns to ours. Names give a first match, which the values then correct."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing import values
from ripplecast.io.parsing.columns import (
    MESSAGE_NAMES,
    POST_PREFIX,
    first_named,
    match_columns,
    squash,
    words_of,
)
from ripplecast.io.parsing.partial import names_age
from ripplecast.io.parsing.times import as_times
from ripplecast.io.report import ColumnError, TableMatch

REPOST_TEXT = r"^RT @\w+|//\s?@[^:：\s]+[:：]|^(转发微博|轉發微博|Repost)。?$"

_DATE_AND_TIME = r"^(\d+[-/.年]\w+[-/.月]\d+|\w{3}.*\d{4}|\w{3} \w{3} \d\d)\D{0,5}\d\d?[:时点]\d"
_TIME_NAME = re.compile(r"time|date|stamp|\b(at|on|ts|utc|when|created)\b|时间|日期")
_OTHER_TIME = re.compile(
    r"crawl|scrap|collect|fetch|retriev|insert|ingest|updat|modif|edit|index|load|export|regist|join|birth"
    r"|user|author|account|抓取|采集|爬取|更新|注册|入库|导出"
)
_USER_NAME = re.compile(
    r"(\b(by|user|uid|account|sharer|retweeter|reposter|reader|viewer|author|member|person|node)|用户|[者人])"
    r"( ?(id|did|name|handle))?$"
)
_PARENT_NAME = re.compile(r"parent|from|via|prev|upstream|refer|source|repl|mention|quot|父|上级|上一")
IS_SHARE_NAMES = "is_retweet is_repost is_share is_reshare is_reblog is_rt is_forward 是否转发"
_IS_POST_NAMES = "is_original is_post is_root is_source 是否原创"


def match(table: Table, reading: Reading) -> dict[str, str]:
    """Our name for each column of a table of events. Tables with the same header get the same match."""
    chosen = reading.chosen(table.name)
    key = (*table.columns, *chosen.items())
    if key not in reading.matches:
        matched = match_columns(table.columns, chosen)
        spare = [name for name in table.columns if name not in matched.values()]
        if "user" in matched and "cascade" not in {*matched, *chosen}:
            matched |= _what_was_shared(table.sample, matched.get("link"))
        if "cascade" in matched and (spare or any(ours != theirs for ours, theirs in matched.items())):
            if "cascade" not in chosen:
                refuse_zeroed(table, matched["cascade"])
            MatchCorrector(table, matched, chosen).correct()
        reading.matches[key] = matched
    return dict(reading.matches[key])


def _what_was_shared(rows: pl.DataFrame, link: str | None) -> dict[str, str]:
    """Without a post's id: an address that repeats, or a title or message that most rows have in common."""
    if link in rows.columns and rows[link].drop_nulls().is_duplicated().any():
        return {"cascade": link}
    name = first_named(rows.columns, "status_id note_id title headline article_title 标题 文章标题")
    common = name and not rows[name].has_nulls() and 3 * rows[name].n_unique() <= len(rows)
    return {"cascade": name} if name and common else {}


class MatchCorrector:
    """Corrects a match by the table's first rows, but never one that the user has chosen."""

    def __init__(self, table: Table, matched: dict[str, str], chosen: Mapping[str, str]) -> None:
        self.table, self.rows, self.matched, self.chosen = table, table.sample, matched, chosen

    def correct(self) -> None:
        if set(self.matched.values()) <= set(self.rows.columns):
            self._cascade()
            self.settle_time_and_user()
            self._action()
            self._parent()

    def settle_time_and_user(self) -> None:
        for ours, settle in (("time", self._time), ("post_time", self._post_time), ("user", self._user)):
            if ours not in self.chosen:
                settle()

    def _spare(self) -> list[str]:
        return [each.name for each in self.rows if each.count() and each.name not in self.matched.values()]

    def _constant(self, name: str) -> bool | None:
        return constant_within(self.rows, self.matched["cascade"], name)

    def _times(self) -> list[str]:
        return [name for name in self._spare() if holds_times(self.rows[name])]

    def _cascade(self) -> None:
        """In a forum, each row has a post id of its own, and the cascade is its thread."""
        thread = first_named(self._spare(), "thread_id topic_id discussion_id")
        reposts = any(re.search("retweet|repost|reblog", name.lower()) for name in self.table.columns)
        if (
            thread
            and not reposts
            and "cascade" not in self.chosen
            and self.rows[self.matched["cascade"]].is_unique().all()
        ):
            self.matched |= {"cascade": thread} if self.rows[thread].is_duplicated().any() else {}

    def _time(self) -> None:
        """A time that is constant within a post is the post's, and one that varies is the event's."""
        time, posted = self.matched.get("time"), self.matched.get("post_time")
        others = self._times()
        if posted and "post_time" not in self.chosen and self._constant(posted) is False:
            others.append(posted)
            if time and self._constant(time) is False:
                raise which_column(self.table, "time", [time, posted])
        if time is None or (self._constant(time) and "date" not in self.matched):
            others += [name for name in self._spare() if names_age(name) and _is_numeric(self.rows[name])]
            varying = [name for name in others if self._constant(name) is False]
            others = others if time is None else []
            if len(found := varying or others) > 1:
                raise which_column(self.table, "time", found)
            if found:
                if posted in found:
                    del self.matched["post_time"]
                self.matched["time"] = found[0]

    def _post_time(self) -> None:
        time, posted = self.matched.get("time"), self.matched.get("post_time")
        if posted and self._constant(posted) is False:
            del self.matched["post_time"]
        elif time and not posted:
            found = [
                name for name in self._times() if self._constant(name) and is_before(self.rows, name, time)
            ]
            if len(found) == 1:
                self.matched["post_time"] = found[0]

    def _user(self) -> None:
        """Whoever stands on every row of a post is its author."""
        user, author = self.matched.get("user"), first_named(self._spare(), "author_id author 作者")
        if author and "publisher" not in self.chosen and self._constant(author):
            self.matched.setdefault("publisher", author)
        if user == "user" or (user and not self._constant(user)):
            return
        named = [name for name in self._spare() if _USER_NAME.search(words_of(name))]
        found = [
            name for name in named if self._constant(name) is False and not _PARENT_NAME.search(name.lower())
        ]
        authored = user is not None and re.search("author|作者", user.lower())
        if user and not (found or authored) and self.rows.height > 3:
            others = [name for name in self._spare() if self._constant(name) is False]
            if others := [
                name for name in others if not (holds_times(self.rows[name]) or name.lower() == "id")
            ]:
                raise which_column(self.table, "user", [*others, user])
        if user and (found or authored):
            self.matched.setdefault("publisher", self.matched.pop("user"))
        if found:
            self.matched["user"] = max(found, key=lambda name: name.lower().endswith("id"))

    def _action(self) -> None:
        if "action" in self.chosen:
            return
        if named := self.matched.get("action"):
            kinds = self.rows[named].drop_nulls().unique()
            if len(kinds) < 2 or values.as_actions(kinds).count() or not self._constant(named):
                return
            # A "type" such as photo or video describes the post.
            del self.matched["action"]
        for name in self._spare():
            actions = values.as_actions(self.rows[name].head(200))
            if not actions.has_nulls() and "share" in actions and actions.n_unique() > 1:
                self.matched["action"] = name
                return
        for ours, names in (("is_share", IS_SHARE_NAMES), ("is_post", _IS_POST_NAMES)):
            if flag := first_named(self._spare(), names):
                self.matched[ours] = flag
                return

    def _parent(self) -> None:
        """A parent is named by the id of a user, or by that of another row."""
        if "user" not in self.matched or "parent" in self.chosen:
            return
        own = self.matched.get("message") or first_named(self._spare(), MESSAGE_NAMES)
        named = [name for name in self._spare() if _PARENT_NAME.search(name.lower()) and name != own]
        for name in [self.matched["parent"]] if "parent" in self.matched else named:
            as_users = share_among(self.rows[name], self.rows[self.matched["user"]])
            as_rows = share_among(self.rows[name], self.rows[own]) if own else 0
            if own and as_rows > max(as_users, 0.3 * (name in named)) and "user" not in name.lower():
                self.matched.pop("parent", None)
                self.matched |= {"message": own, "parent_message": name}
                return
            if as_users > 0.5 and not re.search("count|num|数", name.lower()):
                self.matched["parent"] = name
                return


def constant_within(rows: pl.DataFrame, key: str, name: str) -> bool | None:
    """Whether a column has one value for each `key`; None where no key has two different rows."""
    pairs = pl.DataFrame({"key": rows[key], "value": rows[name], "row": rows.hash_rows()}).drop_nulls()
    groups = pairs.group_by("key").agg(pl.n_unique("value", "row")).filter(pl.col("row") > 1)
    return (
        bool(groups.filter(pl.col("value") == 1)["row"].sum() >= 0.7 * int(groups["row"].sum()))
        if len(groups)
        else None
    )


def _is_numeric(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).count() > 0.8 * column.count()


def share_among(column: pl.Series, others: pl.Series) -> float:
    """The part of a column's values that `others` holds too."""
    return int(column.is_in(others.implode()).sum()) / max(column.count(), 1)


def holds_times(column: pl.Series) -> bool:
    """Whether a column holds times of day with their dates, other than those of a crawl or an account."""
    name, text = words_of(column.name), column.drop_nulls().head(50)
    pattern = _DATE_AND_TIME + r"|^1\d{9}(\d{3})*(\.\d+)?$" * bool(_TIME_NAME.search(name))
    return not _OTHER_TIME.search(name) and text.str.contains(pattern).sum() > 0.8 * len(text)


def is_before(rows: pl.DataFrame, earlier: str, later: str) -> bool:
    """Whether one column's times are never after another's."""
    with suppress(RipplecastError):
        first, second = (as_times(rows[name].head(200), Reading()) for name in (earlier, later))
        return first.dtype != second.dtype or (first > second).sum() <= 0.05 * first.count()
    return True


def refuse_zeroed(table: Table, name: str) -> None:
    """A spreadsheet keeps 15 digits of a number, and writes zeros for the rest."""
    ids = table.sample.get_column(name, default=pl.Series(dtype=pl.String)).unique().sort()
    long = ids.filter(ids.str.contains(r"^\d{16,}$"))
    if (
        len(long) > 3
        and long.str.contains(r"^\d{15}0+$").all()
        and not long.str.contains(r"^\d{14}0+$").all()
    ):
        raise RipplecastError(
            "zeroed_ids",
            '{table}: every id in "{column}", such as {id}, has only zeros after its 15th digit. A '
            "spreadsheet "
            "has rounded them, so different ids can no longer be told apart. Export the file again with the "
            "ids as text.",
            table=table.name,
            column=name,
            id=long[0],
        )


def which_column(table: Table, ours: str, names: Sequence[str]) -> RipplecastError:
    return RipplecastError(
        "which_column",
        "In {table}, several columns could be the {ours}. Choose from {options}.",
        table=table.name,
        ours=ours,
        options=[Option("columns", f"{ours}={name}") for name in names],
    )


def has_columns(table: Table, names: Iterable[str]) -> bool:
    return set(map(squash, names)) <= set(map(squash, table.columns))


def accept(
    table: Table, matched: dict[str, str], needed: Sequence[str], reading: Reading, role: str = "log"
) -> dict[str, str]:
    """Put a match in the report, and refuse it if it lacks a needed column. Adds those to be kept."""
    report, chosen = reading.report, reading.chosen(table.name)
    if role == "log":
        spare = {squash(name): name for name in table.columns if name not in matched.values()}
        matched |= {
            POST_PREFIX + name: spare.pop(squash(name))
            for name in set(reading.options.keep)
            if squash(name) in spare
        }
        report.unmatched = list(dict.fromkeys([*report.unmatched, *spare.values()]))
    shown = {ours: theirs for ours, theirs in matched.items() if role == "log" or POST_PREFIX not in ours}
    report.columns = shown | report.columns
    report.tables.append(TableMatch(table.name, role, list(table.columns), shown))
    wanted = {ours: chosen.get(ours) if role == "log" else None for ours in needed}
    missing = [
        ours
        for ours, name in wanted.items()
        if ours not in matched or squash(name or matched[ours]) != squash(matched[ours])
    ]
    if missing == ["cascade"] and role == "log" and not wanted["cascade"]:
        texts = table.sample.select(pl.any_horizontal(False, pl.all().str.contains(REPOST_TEXT))).to_series()
        if texts.any():
            message = Message(
                "names_no_original",
                "{table} holds reposts, but no column is seen to name their original. Export it again with "
                "the original's id, or choose that with {@columns:cascade=NAME}. Its columns are: {columns}.",
                table=table.name,
                columns=[values.shorten(name) for name in table.columns[:30]],
            )
            raise ColumnError(message, missing, table.columns, matched)
    if missing:
        raise missing_columns(table, missing, [wanted[ours] or ours for ours in missing], matched)
    return matched


def missing_columns(
    table: Table, missing: Sequence[str], wanted: Sequence[str], matched: Mapping[str, str]
) -> ColumnError:
    message = Message(
        "missing_columns",
        "{table} has no {wanted} column. Its columns are: {columns}. Choose with {options}.",
        table=table.name,
        wanted=[f'"{name}"' for name in wanted],
        columns=[values.shorten(name) for name in table.columns[:30]],
        options=[Option("columns", f"{ours}=NAME") for ours in missing],
    )
    return ColumnError(message, missing, table.columns, matched)
