"""Match a table's columns to ours. Names give a first match, which the values then correct."""

import re
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from ripplecast._core.durations import DAY, HOUR
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option
from ripplecast.io.formats.tables import Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.actions import (
    action_of,
    as_flags,
    holds_actions,
    names_another,
    refuse_steps,
    shares_among,
)
from ripplecast.io.parsing.columns import (
    IS_POST_NAMES,
    IS_SHARE_NAMES,
    MESSAGE_NAMES,
    STATES_ACTION,
    first_named,
    is_among,
    match_columns,
    words_of,
)
from ripplecast.io.parsing.partial import names_age
from ripplecast.io.parsing.samples import (
    constant_within,
    holds_moments,
    holds_numbers,
    holds_times,
    is_before,
    is_same_time,
    lag,
    mostly,
    refuse_zeroed,
    repeats,
    share_among,
    wide_sample,
)
from ripplecast.io.parsing.values import without_tracking

# Patterns for the words of a name. A join adds a suffix such as _2 or _x to a name that both tables have.
_USER = (
    r"(userid|\b(by|user|uid|owner|creator|account|member|person|node|author|sharer|retweeter|reposter|reader|viewer|voter"
    r"|visitor|customer|pseudo|distinct|anonymous)|用户|[者人])"
    r"( ?(id|did|name|handle|昵称))?( (\d|x|y|again))?$"
)
_FOLLOWERS = r"((followers|fans)( count| num)?( at \w+)?|follower ?count|粉丝数?)$"
_OF_ANOTHER = r"parent|from|via|prev|upstream|refer|source|src|repl|mention|quot|invit|父|上级|上一|邀请"
_ADDRESS = r"^(?!.*(refer|source|image|photo|avatar|media|profile|site)).*(url|link|location|链接|网址)"
_THING = r"^((\w+ )?(product|note|status|doc|document|media|object|asset|entry|tweet|page)( id)?)$"
_ACTION = r"\b((inter)?action|event|behaviou?r|activity)( (type|name))?$|(事件|行为|互动)(类型|名称?)?$"
_DATE = r"^(\d+[-/.年]\d+[-/.月]\d+日?|(19|20)\d{6})$"
_SHARED = r"^((is|has|did) (share|forward)|((is|has) )?(shared|forwarded)|是否(分享|转发))$"
_KINDS_OF_POST = r"(?i)^(photo|image|video|link|text|status|directed)$"
"""A column of such types holds no actions. Gephi calls each edge "Directed"."""


def match(table: Table, reading: Reading) -> dict[str, str]:
    """Our name for each column of a table of events. Tables with the same header get the same match."""
    chosen = reading.chosen(table.name)
    key = (*table.columns, *chosen.items())
    if key not in reading.matches:
        matched = match_columns(table.columns, chosen)
        is_ours = all(matched.get(name) == name for name in table.columns) and "cascade" in matched
        may_be_edges = "parent" in matched and "action" not in matched
        if (may_be_edges or not is_ours) and set(matched.values()) <= set(table.sample.columns):
            matcher = Matcher(table.sample, table.name, matched, chosen)
            if not is_ours:
                matcher.settle("cascade")
                if matcher.is_one_sided():
                    matcher = Matcher(wide_sample(table), table.name, matched, chosen)
                matcher.settle("action", "time", "date", "post_time", "user", "degree", "parent")
            matcher.settle("is_share")
        reading.matches[key] = matched
    return dict(reading.matches[key])


class Matcher:
    """Corrects a match by a sample of the rows. Each of our names has a method that settles it."""

    def __init__(self, rows: pl.DataFrame, table: str, matched: dict[str, str], chosen: Mapping[str, str]):
        self.rows, self.table, self.matched, self.chosen = rows, table, matched, chosen
        self._filled = [column.name for column in rows if column.count()]

    def settle(self, *names: str) -> None:
        """Settle each of our names, but never one that the user has chosen."""
        for ours in names:
            if ours not in self.chosen:
                getattr(self, f"_{ours}")()

    def is_one_sided(self) -> bool:
        """Whether the sample holds one post, one row of each or one action, and so cannot judge a column."""
        if "cascade" not in self.matched or self.rows.width == len(self.matched):
            return False
        fixed = (self.rows[name] for name in self._spare(test=lambda each: each.n_unique() == 1))
        one_action = any(action_of(each[0]) or re.search(_SHARED, words_of(each.name)) for each in fixed)
        return one_action or self.rows[self.matched["cascade"]].n_unique() in (1, len(self.rows))

    def _spare(self, pattern: str = "", test: Callable[[pl.Series], object] | None = None) -> list[str]:
        """The unused columns with this pattern in the words of their name, whose values pass the test."""
        names = (name for name in self._filled if name not in self.matched.values())
        named = [name for name in names if re.search(pattern, words_of(name))]
        return [name for name in named if not test or test(self.rows[name])]

    def _constant(self, name: str, within: str = "cascade") -> bool | None:
        return constant_within(self.rows, self.matched.get(within), name)

    def _varying(self, names: Sequence[str]) -> list[str]:
        """Those that are about the event, and neither about its post nor about another user."""
        own = (name for name in names if not re.search(_OF_ANOTHER, name.lower()))
        return [name for name in own if self._constant(name) is False]

    def _someone(self) -> str | None:
        """A column of users, before that is settled."""
        return self.matched.get("user") or next(iter(self._spare(_USER)), None)

    def _cascade(self) -> None:
        """Where no id is common to several rows, the cascade is their thread, or what their users share."""
        named = self.matched.get("cascade")
        if named:
            refuse_zeroed(self.rows, named, self.table)
        chats = named and is_among(named, "message_id msg_id") and self._spare("(chat|channel|peer) id$")
        if chats and not self._someone() and (chats := self._varying(chats)):
            raise RipplecastError(
                "numbered_by_chat",
                'In {table}, the same "{message}" stands in several of "{chat}". If each numbers its '
                "messages for itself, a column must name each one's original. If not, give "
                "{@columns:cascade={message}}.",
                table=self.table,
                message=named,
                chat=chats[0],
            )
        if named == "cascade" or (named and repeats(self.rows[named])):
            return
        is_forum = not self._spare("retweet|repost|reblog") and "reported" not in self.matched
        found = self._spare(r"^(thread|topic|discussion|conversation) ?id$", repeats) if is_forum else []
        if found := found or self.shared():
            self.matched["cascade"] = found[0]
            self.matched.pop("reported", None)

    def shared(self) -> list[str]:
        """The columns that could say what users shared: an item, an address or a title. Best first."""
        user, link, title = self._someone(), self.matched.get("link"), self.matched.get("title")
        addresses = self._spare(_ADDRESS, lambda each: each.str.starts_with("http").any())
        # For each column, the least part of the rows whose value must repeat.
        least = dict.fromkeys(filter(None, [link, *addresses]), 0.5)
        if is_among(self.matched.get("cascade", "message_id"), "message_id"):
            least = dict.fromkeys(self._spare(_THING), 0.5) | least
        if "cascade" not in self.matched:
            least |= {name: part for name, part in ((link, 0), (title, 0.9)) if name}
        rows = self.rows = self.rows.with_columns(without_tracking(self.rows[name]) for name in least)
        common = (name for name, part in least.items() if repeats(rows[name]) > part)
        if user:
            return [name for name in common if constant_within(rows, name, user) is False]
        return list(common) if "action" in self.matched and shares_among(rows[self.matched["action"]]) else []

    def _action(self) -> None:
        """The column that says which rows are shares, whatever its name, or else a flag."""
        named = self.matched.get("action")
        mixed = self._spare(_ACTION, lambda each: each.has_nulls() or self._constant(each.name) is False)
        likely = [name for name in [named, *mixed] if name and shares_among(self.rows[name])]
        if found := likely or self._spare(test=holds_actions):
            refuse_steps(self.rows[found[0]], self.table)
            self.matched["action"] = found[0]
            return
        if named:
            labels = self.rows[named].drop_nulls().unique()
            is_fixed = (len(labels) > 1 or is_among(named, "event_name")) and self._constant(named)
            of_post = is_fixed or labels.str.contains(_KINDS_OF_POST).any()
            if any(map(action_of, labels)) or not of_post:
                return
            del self.matched["action"]
        self._flag()
        # Codes for actions are refused later. Unused, they would make a share of every like.
        coded = self._varying([name for name in mixed if self.rows[name].n_unique() < 20])
        if coded and not STATES_ACTION & set(self.matched):
            self.matched["action"] = coded[0]

    def _flag(self) -> None:
        """A flag tells shares from their post or, where a post has several rows without it, from views."""
        for flag in self._spare(_SHARED, lambda each: each.n_unique() == 2 and as_flags(each).any()):
            rest = self.rows.filter(~as_flags(self.rows[flag]))
            if (user := self._someone()) and constant_within(
                rest, self.matched.get("cascade"), user
            ) is False:
                self.matched["shared"] = flag
                return
        if named := first_named(self._spare(), IS_SHARE_NAMES):
            self.matched["is_share"] = named
        elif named := first_named(self._spare(), IS_POST_NAMES):
            self.matched["is_post"] = named

    def _time(self) -> None:
        """A time that is constant within a post is the post's, and within a user, the account's."""
        time, posted = self.matched.get("time"), self.matched.get("post_time")
        others = self._spare(test=holds_times if time else holds_moments)
        others = [name for name in others if holds_times(self.rows[name])] or others
        if posted and "post_time" not in self.chosen and self._constant(posted) is False:
            if time and self._constant(time) is False:
                raise which_column(self.table, "time", [time, posted])
            others.append(posted)
        if time and "date" in self.matched:
            return
        varying = (name for name in others if self._constant(name) is False)
        found = [name for name in varying if not self._constant(name, "user")]
        # A bare date or a delay says less than a date with its time of day.
        is_vague = time and time != "time" and (names_age(time) or mostly(self.rows[time], _DATE))
        if time and not self._constant(time) and not (found and (is_vague or self._constant(time, "user"))):
            found = [time, *(name for name in found if self._rivals(name, time))]
        elif not found:
            ages = [name for name in self._spare(test=holds_numbers) if names_age(name)]
            found = self._varying(ages) or ([time] if time else others or ages)
        # Many exports write one time in several ways.
        found[1:] = [name for name in found[1:] if not is_same_time(self.rows, name, found[0])]
        if len(found) > 1:
            raise which_column(self.table, "time", found)
        if found:
            self.matched["time"] = found[0]
            if posted == found[0]:
                del self.matched["post_time"]

    def _date(self) -> None:
        """A time of day needs the date beside it."""
        if "time" in self.matched and mostly(self.rows[self.matched["time"]], r"^\D{0,3}\d\d?:\d\d\b"):
            dates = self._spare("date|day|^dt$|日期", lambda each: mostly(each, _DATE))
            if len(dates) == 1:
                self.matched.setdefault("date", dates[0])

    def _rivals(self, other: str, time: str) -> bool:
        """Whether a time with a vague name may be that of the crawl or of the account, beside the `other`."""
        if not re.fullmatch(r"time ?stamp|date ?time|created?( at| time)?|ts", words_of(time)):
            return False
        later = lag(self.rows, other, time)
        return later < -365 * DAY or (later > HOUR and "time" in match_columns([other]))

    def _post_time(self) -> None:
        time, posted = self.matched.get("time"), self.matched.get("post_time")
        if posted and self._constant(posted) is False:
            del self.matched["post_time"]
        elif time and not posted:
            fixed = [name for name in self._spare(test=holds_times) if self._constant(name)]
            found = [name for name in fixed if names_age(time) or is_before(self.rows, name, time)]
            if len(found) == 1:
                self.matched["post_time"] = found[0]

    def _user(self) -> None:
        """Whoever stands on every row of a post is its author."""
        user, author = self.matched.get("user"), first_named(self._spare(), "author_id author 作者")
        if author and "publisher" not in self.chosen and self._constant(author):
            self.matched.setdefault("publisher", author)
        if user == "user" or (user and not self._constant(user)):
            return
        found = self._varying(self._spare(_USER))
        if user and (found or re.search("author|作者", user.lower())):
            self.matched.setdefault("publisher", self.matched.pop("user"))
        elif user:
            others = self._varying(self._spare("^(?!id$)", lambda each: not holds_times(each)))
            if others and len(self.rows) > 3:
                raise which_column(self.table, "user", [*others, user])
        elif not found and re.match("(?i)from|sender", self.matched.get("parent", "")):
            # With nobody to receive it, the sender is who acted.
            found = [] if "parent" in self.chosen else [self.matched.pop("parent")]
        if found:
            self.matched["user"] = max(found, key=lambda name: words_of(name).endswith("id"))

    def _degree(self) -> None:
        """Followers that are the same for all the users of a post are its author's."""
        degree, user = self.matched.get("degree"), self.matched.get("user")
        fixed = degree not in (None, "degree") and self._constant(degree) and self.rows[degree].n_unique() > 1
        if fixed and user and self._constant(user) is False:
            self.matched.setdefault("subscribers", self.matched.pop("degree"))
        if found := "degree" not in self.matched and self._varying(self._spare(_FOLLOWERS, holds_numbers)):
            self.matched["degree"] = found[0]

    def _parent(self) -> None:
        """A parent is named by the id of a user, or by that of another row."""
        if "user" not in self.matched:
            return
        own, named = first_named(self._spare(), MESSAGE_NAMES), self.matched.get("parent")
        for name in [named] if named else [name for name in self._spare(_OF_ANOTHER) if name != own]:
            as_messages = self._within_post(name, own) if own and "user" not in name.lower() else 0
            if own and as_messages > max(self._within_post(name, self.matched["user"]), 0 if named else 0.3):
                self.matched.pop("parent", None)
                self.matched |= {"message": own, "parent_message": name}
                return
            # Where posts have no rows, their authors are parents but not users.
            is_sharer = re.search(f"^(?!.*(repl|mention|quot)).*({_USER}|^src$)", words_of(name))
            least = 0 if is_sharer and self._constant(name) is False else 0.5
            as_users = share_among(self.rows[name], self.rows[self.matched["user"]])
            if as_users > least and not re.search("count|num|数", name.lower()):
                self.matched["parent"] = name
                return

    def _within_post(self, name: str, ids: str) -> float:
        """The part of a column's values that are `ids` of the same post, which chance hardly explains."""
        post = self.rows[self.matched["cascade"]] + " " if "cascade" in self.matched else ""
        return share_among(post + self.rows[name], post + self.rows[ids])

    def _is_share(self) -> None:
        """If some post has only rows that name a parent, as in an edge list, each such row is a share."""
        given = ("cascade", "user", "parent")
        if STATES_ACTION & set(self.matched) or not set(given) <= set(self.matched):
            return
        post, user, parent = (self.rows[self.matched[ours]] for ours in given)
        is_edge = names_another(parent, user)
        if post.is_in(post.filter(~is_edge).implode()).all() or not share_among(parent, user):
            return
        # A placeholder for no parent is no user either, but stands only once in each post.
        roots = pl.DataFrame({"post": post, "root": parent}).filter(is_edge, ~parent.is_in(user.implode()))
        once = roots.filter(~pl.col("post").is_duplicated().any().over("root"))["root"]
        is_common = (once.unique_counts() > min(post.n_unique() / 2, 20)).any()
        if not (is_common or len(once) == len(roots) >= 10):
            self.matched["is_share"] = parent.name


def which_column(table: str, ours: str, names: Sequence[str]) -> RipplecastError:
    return RipplecastError(
        "which_column",
        "In {table}, several columns could be the {ours}. Choose from {options}.",
        table=table,
        ours=ours,
        options=[Option("columns", f"{ours}={name}") for name in names],
    )
