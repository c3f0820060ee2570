"""The default model, which teaches itself from the log's own past at checkpoints."""

from dataclasses import dataclass, field
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import Cascades, Cutoffs, to_microseconds
from ripplecast.models.ripple.distribution import STAGE_ENDS
from ripplecast.models.ripple.model import Trained
from ripplecast.models.ripple.prior import PRIOR, Prior
from ripplecast.models.ripple.training import learn
from ripplecast.models.settings import Settings

_FIRST_CHECKPOINT, _GROWTH = 100, 1.5
_MILESTONES = to_microseconds(STAGE_ENDS[2:])


def checkpoints(log: Cascades) -> NDArray[np.int64]:
    """The times at which ripple learns anew: whenever the log's experience has grown by half.

    A cascade adds one to the experience at each of the ages 1h, 3h, 8h, 1d, 3d, 7d and 30d. So a checkpoint
    depends only on the posts made before it, and their number grows with the logarithm of the log's size.
    """
    if not log.dated:
        return np.empty(0, np.int64)
    passed = np.sort(log.start + _MILESTONES[:, None], axis=None, kind="stable")
    marks = (_FIRST_CHECKPOINT * _GROWTH ** np.arange(60)).astype(np.int64)
    return np.unique(passed[marks[marks <= len(passed)] - 1])


@dataclass(frozen=True)
class _Course:
    """One log's checkpoints, with the models trained so far by the number of checkpoints passed."""

    times: NDArray[np.int64]
    models: dict[int, Trained | Prior] = field(default_factory=lambda: {0: PRIOR})
    lock: Lock = field(default_factory=Lock)

    def model(self, log: Cascades, passed: int) -> Trained | Prior:
        if passed not in self.models:
            with self.lock:
                if passed not in self.models:
                    self.models[passed] = (
                        learn(log, np.arange(len(log)), int(self.times[passed - 1])) or PRIOR
                    )
        return self.models[passed]


_courses: WeakKeyDictionary[Cascades, _Course] = WeakKeyDictionary()


def _course_of(log: Cascades) -> _Course:
    return _courses.get(log) or _courses.setdefault(log, _Course(checkpoints(log)))


def checkpoint_model(log: Cascades, now: int) -> Trained | Prior:
    """The model that `ripple` uses at this time. It is trained once for each log object."""
    course = _course_of(log)
    return course.model(log, int(np.searchsorted(course.times, now, "right")))


@dataclass(frozen=True)
class Taught:
    """The models of some of a log's checkpoints, which can be applied to any part of that log."""

    times: NDArray[np.int64]
    models: dict[int, Trained | Prior]

    def predict(self, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        """Each moment's forecast by the model of the last checkpoint up to it, or by the prior."""
        passed = np.searchsorted(self.times, log.times_of(cutoffs), "right")
        used = _distinct(passed)
        if len(used) < 2:
            return (self.models[used[0]] if used else PRIOR).predict(log, cutoffs, settings)
        tables = [self.models[count].predict(log, cutoffs[passed == count], settings) for count in used]
        return pl.concat(tables)[np.argsort(np.argsort(passed, kind="stable"))]


def taught(log: Cascades, first: int, last: int) -> Taught:
    """All that `ripple` learns from this log for the moments from `first` to `last`."""
    fewest, most = np.searchsorted(_course_of(log).times, [first, last], "right")
    return _taught(log, list(range(fewest, most + 1)))


def _taught(log: Cascades, counts: list[int]) -> Taught:
    course = _course_of(log)
    return Taught(course.times, {count: course.model(log, count) for count in counts})


def _distinct(counts: NDArray[np.int64]) -> list[int]:
    return np.flatnonzero(np.bincount(counts)).tolist()


class Ripple:
    def predict(self, log: Cascades, cutoffs: Cutoffs, settings: Settings) -> pl.DataFrame:
        """As `Taught.predict`, after training the checkpoints that these moments need."""
        passed = np.searchsorted(_course_of(log).times, log.times_of(cutoffs), "right")
        return _taught(log, _distinct(passed)).predict(log, cutoffs, settings)


RIPPLE = Ripple()
