"""Retrain the live model at the checkpoints that a batch run uses, and keep it in the store."""

import time

import numpy as np
import polars as pl

from ripplecast._core.durations import MICROSECONDS, MINUTE
from ripplecast.io.assembly.assemble import assemble
from ripplecast.live.journal import record
from ripplecast.live.tracker import Tracker
from ripplecast.models.base import History, Model, Question
from ripplecast.models.checkpoints import untrained
from ripplecast.store.catalogue import EVENTS
from ripplecast.store.writer import Store

MOST_EVENTS = 10_000_000
"""From a larger store, training takes a sample of whole posts."""


class Retraining:
    """`model` is the `learner` as it stands, which needs no more learning."""

    def __init__(self, store: Store, tracker: Tracker, learner: Model, question: Question) -> None:
        self.learner = learner
        self.model = self._earlier = untrained(learner) if learner.learns else learner
        self._store, self._tracker, self._question = store, tracker, learner.training_question(question)
        self._checkpoint, self._looked_at = None, 0
        if (text := store.setting("model")) and (kept := learner.from_json(text)):
            self.model, self._checkpoint = kept, store.setting("checkpoint")

    def as_at(self, moment: int) -> Model:
        """The latest model at hand that has learned nothing after this moment."""
        models = (self.model, self._earlier, untrained(self.learner)) if self.learner.learns else ()
        return next((each for each in models if (each.until or 0) <= moment), self.model)

    def run(self) -> None:
        """Learn anew if one of the model's checkpoints has passed."""
        now = self._tracker.clock.now
        if abs(now - self._looked_at) < MINUTE * MICROSECONDS:
            return
        times = self.learner.checkpoints(self._tracker.all_starts(), self._question)
        checkpoint = int(times[times <= now][-1]) if (times <= now).any() else None
        if checkpoint is not None and checkpoint != self._checkpoint:
            began = time.monotonic()
            if model := self.learner.learn(self._history(checkpoint), self._question):
                if text := model.to_json():
                    self._store.set("model", text)
                    self._store.set("checkpoint", checkpoint)
                self._earlier, self.model = self.model, model
                record("retrained", model=self.learner.name, seconds=round(time.monotonic() - began, 1))
            self._checkpoint = checkpoint
        self._looked_at = now

    def _history(self, checkpoint: int) -> History:
        store = self._store
        stored = sum(segment.rows for segment in store.segments(EVENTS))
        sample = pl.col("cascade").hash() % 10_000 < 10_000 * MOST_EVENTS / max(stored, 1)
        log = assemble(
            store.frames(EVENTS, where=sample), posts=store.posts(where=sample), timezone=store.timezone
        )
        return History(log, np.flatnonzero(log.start <= checkpoint), checkpoint)
