"""Raise an alert when a post's probability of passing a size reaches a level."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.forecasting import predict
from ripplecast.live.clock import local_time
from ripplecast.live.journal import record, timestamp
from ripplecast.live.ranking import RunningRanking, Tracked, plain_rows
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.ranking import Rows, TopK
from ripplecast.store.writer import Store

MOST_RULES = 20

_MOST_AT_ONCE = 1_000


@dataclass(frozen=True)
class AlertRule:
    """Alert when the probability of ending above `size` is `level` or more."""

    size: int
    level: float = 0.8

    def __post_init__(self) -> None:
        if not 1 <= self.size <= 10**12:
            raise RipplecastError(
                "bad_alert_size", "An alert's size must be from 1 to a trillion, not {size}.", size=self.size
            )
        if not 0.01 <= self.level <= 1:
            raise RipplecastError(
                "bad_alert_level",
                "An alert's level must be from 0.01 to 1, like 0.8, not {level:g}.",
                level=self.level,
            )

    @classmethod
    def parse(cls, text: str) -> "AlertRule":
        """From `10000`, `10000@0.9` or `10,000@90%`."""
        found = re.fullmatch(r"(\d+|\d{1,3}(?:,\d{3})+)(?:[@:](\d*\.?\d+)(%?))?", text.replace(" ", ""))
        if not found:
            raise RipplecastError(
                "bad_alert", '"{text}" is not an alert. Write a size and a level, like 10000@0.8.', text=text
            )
        size, level, percent = found.groups()
        return cls(int(size.replace(",", "")), float(level) / (100 if percent else 1) if level else cls.level)


class Alerts:
    """A store's rules, and the alerts that they have raised. With `deliver`, new ones await a webhook."""

    def __init__(self, store: Store, ranking: RunningRanking, deliver: bool) -> None:
        self._store, self._ranking, self._deliver = store, ranking, deliver
        self._checked: object = None

    def rules(self) -> list[AlertRule]:
        return [AlertRule(*row) for row in self._store.query("SELECT size, level FROM rules ORDER BY 1, 2")]

    def add_rule(self, rule: AlertRule) -> None:
        """Posts that are past the rule's size already are no news, and get an alert without a body."""
        if rule in (rules := self.rules()):
            return
        if len(rules) >= MOST_RULES:
            raise RipplecastError(
                "too_many_rules",
                "A store holds at most {most} alert rules. Remove one first.",
                most=MOST_RULES,
            )
        posts = self._ranking.growing(self._ranking.latest.now)
        parts = posts.load(self._not_alerted(posts, rule, posts.count > rule.size))
        past = pl.concat(log.ids.gather(at.cascade[log.counts.by(at) > rule.size]) for _, log, at in parts)
        with self._store.transaction() as database:
            database.execute("INSERT INTO rules VALUES (?, ?)", [rule.size, rule.level])
            database.executemany(
                "INSERT INTO alerts (cascade, size, level) VALUES (?, ?, ?)",
                ((cascade, rule.size, rule.level) for cascade in past),
            )

    def remove_rule(self, rule: AlertRule) -> None:
        self._store.execute("DELETE FROM rules WHERE size = ? AND level = ?", rule.size, rule.level)

    def latest(self, count: int) -> list[dict[str, Any]]:
        rows = self._store.query(
            "SELECT body, delivery, attempts, error FROM alerts WHERE body NOT NULL "
            "ORDER BY rowid DESC LIMIT ?",
            count,
        )
        return [
            json.loads(body) | {"delivery": delivery, "attempts": attempts, "error": error}
            for body, delivery, attempts, error in rows
        ]

    def check(self) -> int:
        """Store an alert for each post that meets a rule for the first time, and return their number."""
        latest, rules = self._ranking.latest, self.rules()
        if not rules or self._checked == (latest.number, rules):
            return 0
        posts = self._ranking.growing(latest.now)
        model = latest.model if latest.model.gives_probability else PRIOR
        engine = TopK(model, posts, self._ranking.question)
        raised = [self._raise(posts, engine, rule) for rule in rules]
        self._checked = None if _MOST_AT_ONCE in raised else (latest.number, rules)
        return sum(raised)

    def _raise(self, posts: Tracked, engine: TopK, rule: AlertRule) -> int:
        likely = engine.bounds(max(0.6, 1 - 0.9 * rule.level)) + 1 >= rule.size
        if not likely.any():
            return 0
        question, tracker = replace(engine.question, passing=rule.size), self._ranking.tracker
        scores = pl.concat(
            predict(engine.model, log, cutoffs, question).select("forecast", "probability", row=rows)
            for rows, log, cutoffs in posts.load(self._not_alerted(posts, rule, likely))
        ).filter(pl.col("probability") >= rule.level)
        if not len(scores):
            return 0
        rows = scores.top_k(_MOST_AT_ONCE, by="forecast")["row"].sort().to_numpy()
        table = engine.describe(rows, replace(question, reasons=True)).sort("forecast")
        moment, origin = local_time(posts.now, tracker.timezone).isoformat(), self._store.setting("id")
        delivery = "pending" if self._deliver else None
        with self._store.transaction() as database:
            for row in plain_rows(table):
                digest = hashlib.sha256(f"{origin}/{rule.size}/{rule.level}/{row['cascade']}".encode())
                name = digest.hexdigest()[:32]
                body = {"id": name, **vars(rule), "time": moment, "raised": timestamp()}
                body |= row | {"simulated": tracker.simulated}
                database.execute(
                    "INSERT OR IGNORE INTO alerts (id, cascade, size, level, body, delivery, attempts, due) "
                    "VALUES (?, ?, ?, ?, ?, ?, 0, 0)",
                    [name, row["cascade"], rule.size, rule.level, json.dumps(body), delivery],
                )
        record("alerts_raised", count=len(table), size=rule.size, probability=rule.level)
        return len(table)

    def _not_alerted(self, posts: Tracked, rule: AlertRule, among: NDArray[np.bool_]) -> Rows:
        raised = self._store.query(
            "SELECT cascade FROM alerts WHERE size = ? AND level = ?", rule.size, rule.level
        )
        codes = self._ranking.tracker.codes([name for (name,) in raised])
        return np.flatnonzero(among & ~np.isin(posts.codes, codes))
