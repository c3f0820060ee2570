"""Raise an alert when a post's probability of passing a size reaches a level, and tell a webhook."""

import hashlib
import json
import re
import time
from dataclasses import dataclass, replace
from typing import Any

import httpx
import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import HOUR
from ripplecast._core.errors import RipplecastError
from ripplecast.forecasting import predict
from ripplecast.live.clock import local_time
from ripplecast.live.journal import record, timestamp
from ripplecast.live.ranking import Tracked, plain_rows
from ripplecast.live.tracker import Tracker
from ripplecast.ranking import Rows, TopK
from ripplecast.store.writer import Store

MOST_RULES = 20
MOST_ATTEMPTS = 30

_MOST_AT_ONCE = 1_000
_TIMEOUT = 10.0


@dataclass(frozen=True)
class Rule:
    """Alert when the probability of ending with more than `size` shares is `level` or more."""

    size: int
    level: float = 0.8

    def __post_init__(self) -> None:
        if not 1 <= self.size <= 10**12:
            raise RipplecastError(f"An alert's size must be from 1 to a trillion shares, not {self.size}.")
        if not 0.01 <= self.level <= 1:
            raise RipplecastError(f"An alert's level must be from 0.01 to 1, like 0.8, not {self.level:g}.")

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """From `10000`, `10000@0.9` or `10,000@90%`."""
        found = re.fullmatch(r"(\d+|\d{1,3}(?:,\d{3})+)(?:[@:](\d*\.?\d+)(%?))?", text.replace(" ", ""))
        if not found:
            raise RipplecastError(f'"{text}" is not an alert. Write a size and a level, like 10000@0.8.')
        size, level, percent = found.groups()
        return cls(int(size.replace(",", "")), float(level) / (100 if percent else 1) if level else cls.level)


def rules_of(store: Store) -> list[Rule]:
    return [Rule(*row) for row in store.query("SELECT size, level FROM rules ORDER BY size, level")]


def add_rule(store: Store, tracker: Tracker, posts: Tracked, rule: Rule) -> None:
    """Store a new rule. Posts that are past its size already are no news, and get an alert without a body."""
    if rule in (rules := rules_of(store)):
        return
    if len(rules) >= MOST_RULES:
        raise RipplecastError(f"A store holds at most {MOST_RULES} alert rules. Remove one first.")
    parts = posts.load(_not_alerted(store, tracker, posts, rule, posts.count > rule.size))
    past = pl.concat(log.ids.gather(at.cascade[log.counts.by(at) > rule.size]) for _, log, at in parts)
    with store.transaction() as database:
        database.execute("INSERT INTO rules VALUES (?, ?)", [rule.size, rule.level])
        database.executemany(
            "INSERT INTO alerts (cascade, size, level) VALUES (?, ?, ?)",
            ((cascade, rule.size, rule.level) for cascade in past),
        )


def remove_rule(store: Store, rule: Rule) -> None:
    store.execute("DELETE FROM rules WHERE size = ? AND level = ?", rule.size, rule.level)


def raise_alerts(
    store: Store, tracker: Tracker, posts: Tracked, engine: TopK, rule: Rule, deliver: bool
) -> int:
    """Store an alert for each post that meets the rule for the first time, and return their number."""
    likely = engine.bounds(max(0.6, 1 - 0.9 * rule.level)) + 1 >= rule.size
    if not likely.any():
        return 0
    question = replace(engine.question, passing=rule.size)
    scores = pl.concat(
        predict(engine.model, log, cutoffs, question).select("forecast", "probability", row=rows)
        for rows, log, cutoffs in posts.load(_not_alerted(store, tracker, posts, rule, likely))
    ).filter(pl.col("probability") >= rule.level)
    if not len(scores):
        return 0
    rows = scores.top_k(_MOST_AT_ONCE, by="forecast")["row"].sort().to_numpy()
    table = engine.describe(rows, replace(question, reasons=True)).sort("forecast")
    moment, origin = local_time(posts.now, tracker.timezone).isoformat(), store.setting("id")
    with store.transaction() as database:
        for row in plain_rows(table):
            name = hashlib.sha256(f"{origin}/{rule.size}/{rule.level}/{row['cascade']}".encode()).hexdigest()[
                :32
            ]
            body = {"id": name, "size": rule.size, "level": rule.level, "time": moment, "raised": timestamp()}
            body |= row | {"simulated": tracker.simulated}
            database.execute(
                "INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, ?, ?, 0, 0, NULL)",
                [
                    name,
                    row["cascade"],
                    rule.size,
                    rule.level,
                    json.dumps(body),
                    "pending" if deliver else None,
                ],
            )
    record("alerts_raised", count=len(table), size=rule.size, probability=rule.level)
    return len(table)


def _not_alerted(
    store: Store, tracker: Tracker, posts: Tracked, rule: Rule, among: NDArray[np.bool_]
) -> Rows:
    raised = store.query("SELECT cascade FROM alerts WHERE size = ? AND level = ?", rule.size, rule.level)
    return np.flatnonzero(among & ~np.isin(posts.codes, tracker.codes([name for (name,) in raised])))


def latest_alerts(store: Store, count: int) -> list[dict[str, Any]]:
    rows = store.query(
        "SELECT body, delivery, attempts, error FROM alerts WHERE body NOT NULL ORDER BY rowid DESC LIMIT ?",
        count,
    )
    return [
        json.loads(body) | {"delivery": delivery, "attempts": attempts, "error": error}
        for body, delivery, attempts, error in rows
    ]


def check_webhook(address: str) -> None:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise RipplecastError("The webhook must be an address that starts with https:// or http://.")


def deliver_next(store: Store, client: httpx.Client, address: str) -> bool:
    """Send the alert that is due first, if any. After each failure it waits twice as long, up to an hour."""
    due = store.query(
        "SELECT id, body, attempts FROM alerts WHERE delivery = 'pending' AND due <= ? ORDER BY due LIMIT 1",
        time.time(),
    )
    for name, body, attempts in due:
        headers = {"Content-Type": "application/json", "Idempotency-Key": name}
        try:
            with client.stream("POST", address, content=body, headers=headers, timeout=_TIMEOUT) as answer:
                error = None if answer.is_success else f"HTTP {answer.status_code}"
        except httpx.HTTPError as failure:
            # Its message may hold the address, which is often a secret.
            error = type(failure).__name__
        state = "delivered" if error is None else "failed" if attempts + 1 >= MOST_ATTEMPTS else "pending"
        store.execute(
            "UPDATE alerts SET delivery = ?, attempts = ?, due = ?, error = ? WHERE id = ?",
            *(state, attempts + 1, time.time() + min(2**attempts / 2, HOUR), error, name),
        )
        record("webhook", problem=error is not None, id=name, state=state, attempt=attempts + 1, error=error)
    return bool(due)
