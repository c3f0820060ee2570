"""Train the live model at the checkpoints that a batch run uses, and keep it in the store."""

import json
import threading
import time

import polars as pl
from cachetools import LRUCache

from ripplecast._core.durations import DAY, MICROSECONDS, MINUTE
from ripplecast._core.messages import Message
from ripplecast.cascades import Cascades
from ripplecast.live.journal import record
from ripplecast.live.ranking import RunningRanking
from ripplecast.models.base import Model
from ripplecast.models.checkpoints import history_at, untrained
from ripplecast.models.drift import drift
from ripplecast.store.writer import Store

MOST_EVENTS, MOST_POSTS = 10_000_000, 300_000
"""From a larger store, training takes a sample of whole posts."""

_KEPT_MODELS = 8


class Retraining:
    """Turns a `learner` into models that need no more learning."""

    def __init__(self, store: Store, ranking: RunningRanking, learner: Model) -> None:
        self.learner = learner
        self.warning: Message | None = None
        """Set while a model that learned elsewhere is off for this store."""
        self._store, self._ranking = store, ranking
        self._question = learner.training_question(ranking.question)
        self._untrained = untrained(learner) if learner.learns else learner
        self._current: dict[str, Model] = {}
        self._trained = LRUCache[tuple[str, int], Model | None](_KEPT_MODELS)
        self._training = threading.Lock()
        self._looked_at = self._checked_at = (0, 0)
        if (text := store.setting("model")) and (kept := learner.from_json(text)):
            target = store.setting("model for", json.dumps(["shares", []]))
            self._current[target] = self._trained[target, store.setting("checkpoint")] = kept

    @property
    def model(self) -> Model:
        """The latest model for the measure in use."""
        return self._current.get(self._target(), self._untrained)

    def as_at(self, moment: int) -> Model:
        """The model of the last checkpoint up to this moment, which is trained now if need be."""
        checkpoint = self._checkpoint(moment) if self.learner.learns else None
        if checkpoint and (model := self._train(checkpoint)):
            return model
        return self.model if (self.model.until or 0) <= moment else self._untrained

    def run(self) -> None:
        """Learn anew if a checkpoint has passed, or check a model that learned elsewhere."""
        latest, target = self._ranking.latest, self._target()
        if self.learner.pretrained and _has_moved(self._checked_at, (latest.now, latest.events), DAY):
            self._checked_at = latest.now, latest.events
            if warning := drift(self.learner, self._log(), latest.now, self._ranking.question):
                record("model_is_off", problem=True, reason=warning)
            self.warning = warning
        if self.learner.learns and _has_moved(self._looked_at, (latest.now, latest.events), MINUTE):
            checkpoint = self._checkpoint(latest.now)
            if checkpoint and (model := self._train(checkpoint)) and model is not self.model:
                if text := model.to_json():
                    settings = {"model": text, "model for": target, "checkpoint": checkpoint}
                    with self._store.transaction() as database:
                        database.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())
                self._current = {target: model}
            self._looked_at = latest.now, latest.events

    def _target(self) -> str:
        """What a model is trained for. One that was trained for anything else is not used."""
        return json.dumps([self._ranking.tracker.measure, self._question.features])

    def _checkpoint(self, moment: int) -> int | None:
        times = self.learner.checkpoints(self._ranking.tracker.first_seen(), self._question)
        return int(times[times <= moment][-1]) if (times <= moment).any() else None

    def _train(self, checkpoint: int) -> Model | None:
        with self._training:
            if (key := (self._target(), checkpoint)) not in self._trained:
                began = time.monotonic()
                self._trained[key] = self.learner.learn(history_at(self._log(), checkpoint), self._question)
                if self._trained[key]:
                    record("retrained", model=self.learner.name, seconds=round(time.monotonic() - began, 1))
            return self._trained[key]

    def _log(self) -> Cascades:
        tracker = self._ranking.tracker
        excess = max(self._store.event_count() / MOST_EVENTS, tracker.post_count / MOST_POSTS)
        sample = pl.col("cascade").hash() % 10_000 * excess < 10_000
        return tracker.read(sample if excess > 1 else None, self._ranking.latest.ends)


def _has_moved(before: tuple[int, int], now: tuple[int, int], seconds: float) -> bool:
    """Whether the feed's time has moved by `seconds`, or its events grown by half. Each pair holds both."""
    return abs(now[0] - before[0]) >= seconds * MICROSECONDS or now[1] > 1.5 * before[1]
