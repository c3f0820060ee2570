"""The default model, which learns from the log's own past."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR
from ripplecast.cascades import to_microseconds
from ripplecast.models.base import History, Model, Question
from ripplecast.models.ripple.loading import from_json
from ripplecast.models.ripple.model import Trained
from ripplecast.models.ripple.prior import PRIOR

_FIRST_CHECKPOINT = 100
_MILESTONES = to_microseconds(np.array([HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY]))
_DAY, _MONTH = int(_MILESTONES[3]), int(_MILESTONES[-1])


@dataclass(frozen=True)
class Ripple(Model):
    prior: Trained = PRIOR
    """What it starts from."""
    name = "ripple"
    gives_probability = gives_curve = _causal = _learns_in_parallel = True

    def checkpoints(self, starts: NDArray[np.int64], question: Question) -> NDArray[np.int64]:
        """When the posts have passed 100 milestones, and whenever that number has doubled.

        The milestones are the ages 1h, 3h, 8h, 1d, 3d, 7d and 30d. Platforms change, so after four months it
        is enough that the number has grown by a fifth. In a log's first month there is also a checkpoint
        whenever its age has doubled, and on its first day there are no others. So a checkpoint depends only
        on the posts made before it, and their number grows with the logarithm of the log's size.
        """
        if len(starts) * len(_MILESTONES) < _FIRST_CHECKPOINT:
            return np.empty(0, np.int64)
        starts = np.sort(starts)
        first, moments = int(starts[0]), range(starts[0], starts[-1] + _MONTH + 1)

        def passed(time: int) -> int:
            return int(np.searchsorted(starts, time - _MILESTONES, "right").sum())

        def reaching(count: int) -> float:
            later = bisect_left(moments, count, key=passed)
            return first + later if later < len(moments) else np.inf

        times, time = [], reaching(_FIRST_CHECKPOINT)
        while time < np.inf:
            times.append(now := int(time))
            age, count = now - first, passed(now)
            stale = now + age if age < _MONTH else max(now + 4 * _MONTH, reaching(round(1.2 * count)))
            time = max(min(reaching(2 * count), stale), now + min(age, _DAY))
        return np.array(times, np.int64)

    def training_question(self, question: Question) -> Question:
        """One trained model serves every age, horizon and level."""
        return Question(features=question.features)

    def learn(self, history: History, question: Question) -> Model | None:
        from ripplecast.models.ripple.training.train import learn

        return learn(history, question.features, prior=self.prior)

    def fallback(self) -> Model:
        return self.prior

    def from_json(self, text: str) -> Model:
        return from_json(text)
