"""Raise an alert when a post's probability of passing a size reaches a level."""

import hashlib
import json
import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.forecasting import predict
from ripplecast.live.journal import record, timestamp
from ripplecast.live.json_rows import Json, json_rows
from ripplecast.live.ranking import RunningRanking
from ripplecast.models.bounds import most_to_come
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.ranking import Candidates, Part, Rows, TopK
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
    """A store's rules and alerts for the measure in use. With `deliver`, new alerts await a webhook."""

    def __init__(self, store: Store, ranking: RunningRanking, deliver: bool) -> None:
        self._store, self._ranking = store, ranking
        self._delivery = "pending" if deliver else None
        self._checked: object = None

    @property
    def _measure(self) -> str:
        return self._ranking.tracker.measure

    def rules(self) -> list[AlertRule]:
        rows = self._store.query(
            "SELECT size, level FROM rules WHERE measure = ? ORDER BY 1, 2", self._measure
        )
        return [AlertRule(*row) for row in rows]

    def add_rule(self, rule: AlertRule) -> None:
        """Posts that are past its size already get an alert without a body, which is never shown."""
        if rule in (rules := self.rules()):
            return
        if len(rules) >= MOST_RULES:
            raise RipplecastError(
                "too_many_rules",
                "A store holds at most {most} alert rules. Remove one first.",
                most=MOST_RULES,
            )
        posts, key = self._ranking.growing(), (rule.size, rule.level, self._measure)
        parts = posts.load(self._not_alerted(posts, rule, posts.count > rule.size))
        past = pl.concat(log.ids.gather(at.cascade[log.counts.by(at) > rule.size]) for _, log, at in parts)
        with self._store.transaction() as database:
            database.execute("INSERT INTO rules VALUES (?, ?, ?)", key)
            database.executemany(
                "INSERT INTO alerts (size, level, measure, cascade) VALUES (?, ?, ?, ?)",
                ((*key, cascade) for cascade in past),
            )

    def remove_rule(self, rule: AlertRule) -> None:
        statement = "DELETE FROM rules WHERE size = ? AND level = ? AND measure = ?"
        self._store.execute(statement, rule.size, rule.level, self._measure)

    def move_rules(self, measure: str) -> None:
        """Give the present measure the rules of an earlier default, as when a store gets its first rows."""
        self._store.execute(
            "UPDATE OR REPLACE rules SET measure = ? WHERE measure = ?", self._measure, measure
        )

    def latest(self, count: int) -> list[Json]:
        rows = self._store.query(
            "SELECT body, measure, delivery, attempts, error FROM alerts WHERE body NOT NULL "
            "ORDER BY rowid DESC LIMIT ?",
            count,
        )
        names = "measure", "delivery", "attempts", "error"
        return [json.loads(body) | dict(zip(names, state, strict=True)) for body, *state in rows]

    def check(self) -> int:
        """Store an alert for each post that meets a rule for the first time, and return their number."""
        latest, rules = self._ranking.latest, self.rules()
        if not rules or self._checked == (latest.number, rules):
            return 0
        posts = self._ranking.growing()
        model = latest.model if latest.model.gives_probability else PRIOR
        engine = TopK(model, posts, self._ranking.question)
        raised = [self._raise(posts, engine, rule) for rule in rules]
        # A rule that hit the limit may have more posts, and is checked again.
        self._checked = None if _MOST_AT_ONCE in raised else (latest.number, rules)
        return sum(raised)

    def _raise(self, posts: Candidates, engine: TopK, rule: AlertRule) -> int:
        # A post meets the rule only if its quantile at 1 - level is above the size. The bound is taken on a
        # higher quantile, as a margin.
        quantile = max(0.6, 1 - 0.9 * rule.level)
        most = most_to_come(engine.model, posts.count, posts.counted_at, engine.question, quantile)
        likely = posts.count + most + 1 >= rule.size
        if not likely.any():
            return 0
        question = replace(engine.question, passing=rule.size)

        def meeting(part: Part) -> pl.DataFrame:
            table = predict(engine.model, part.log, part.cutoffs, question).with_columns(row=part.rows)
            # Without its start, a post's probability is a guess, and only its count can be trusted.
            trusted = (table["observed"] > rule.size) | pl.Series(
                part.log.seen_from_start[part.cutoffs.cascade]
            )
            return table.filter(trusted, table["probability"] >= rule.level).select("forecast", "row")

        scores = pl.concat(map(meeting, posts.load(self._not_alerted(posts, rule, likely))))
        if not len(scores):
            return 0
        rows = scores.top_k(_MOST_AT_ONCE, by="forecast")["row"].sort().to_numpy()
        table = engine.describe(rows, replace(question, reasons=True)).sort("forecast")
        self._save(rule, table.with_columns(horizon=question.horizon))
        record("alerts_raised", count=len(rows), size=rule.size, probability=rule.level)
        return len(rows)

    def _save(self, rule: AlertRule, table: pl.DataFrame) -> None:
        tracker, origin = self._ranking.tracker, self._store.setting("id")
        key = {**vars(rule), "measure": self._measure}
        times = {"time": tracker.local(tracker.now).isoformat(), "raised": timestamp()}
        with self._store.transaction() as database:
            for row in json_rows(table):
                name = hashlib.sha256(json.dumps([origin, key, row["cascade"]]).encode()).hexdigest()[:32]
                body = {"id": name, **key, **times, **row, "simulated": tracker.contents.simulated}
                database.execute(
                    "INSERT OR IGNORE INTO alerts (id, cascade, size, level, measure, body, delivery, "
                    "attempts, due) VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0)",
                    [name, row["cascade"], *key.values(), json.dumps(body), self._delivery],
                )

    def _not_alerted(self, posts: Candidates, rule: AlertRule, among: NDArray[np.bool_]) -> Rows:
        raised = self._store.query(
            "SELECT cascade FROM alerts WHERE measure = ? AND size = ? AND level = ?",
            *(self._measure, rule.size, rule.level),
        )
        codes = self._ranking.tracker.posts.codes([name for (name,) in raised])
        return np.flatnonzero(among & ~np.isin(posts.codes, codes))
