"""The default model, which learns from the log's own past."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import to_microseconds
from ripplecast.models.base import History, Model, Question
from ripplecast.models.ripple.distribution import STAGE_ENDS

_FIRST_CHECKPOINT, _GROWTH = 100, 1.5
_MILESTONES = to_microseconds(STAGE_ENDS[2:])


@dataclass(frozen=True)
class Ripple(Model):
    name = "ripple"
    gives_probability = _causal = True

    def checkpoints(self, starts: NDArray[np.int64], question: Question) -> NDArray[np.int64]:
        """Whenever the number of milestones that the posts have passed has grown by half.

        The milestones are the ages 1h, 3h, 8h, 1d, 3d, 7d and 30d. So a checkpoint depends only on the posts
        made before it, and their number grows with the logarithm of the log's size.
        """
        passed = np.sort(starts + _MILESTONES[:, None], axis=None, kind="stable")
        marks = (_FIRST_CHECKPOINT * _GROWTH ** np.arange(60)).astype(np.int64)
        return np.unique(passed[marks[marks <= len(passed)] - 1])

    def training_question(self, question: Question) -> Question:
        """One trained model serves every age, horizon and level."""
        return Question()

    def learn(self, history: History, question: Question) -> Model | None:
        from ripplecast.models.ripple.training import learn

        return learn(history.log, history.posts, history.now)

    def from_json(self, text: str) -> Model:
        from ripplecast.models.ripple.files import from_json

        return from_json(text)
