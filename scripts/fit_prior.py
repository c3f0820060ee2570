"""Fit the built-in prior to some logs, and write it over the one in the package.

    python scripts/fit_prior.py LOG...

The shipped one is fitted to the eight sets in docs/accuracy.md. Each log weighs alike, and an event log also
takes part as readings, so that the prior knows both.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, MINUTE, WEEK
from ripplecast.cascades import POST, READING, Cascades, Cutoffs
from ripplecast.models import ripple
from ripplecast.models.base import History
from ripplecast.models.ripple.base_curve import BaseCurve
from ripplecast.models.ripple.distribution import SIZE_CLASSES, Calibration
from ripplecast.models.ripple.features.extraction import Observation, observe_all
from ripplecast.models.ripple.model import USUAL_AGES, Trained
from ripplecast.models.ripple.training import fitting
from ripplecast.models.ripple.training.descent import Hyperparameters
from ripplecast.models.ripple.training.examples import Examples, choose_examples

PRIOR_FILE = Path(ripple.__file__).with_name("prior.json")
HYPERPARAMETERS = Hyperparameters(members=1, steps=2_000, widths=(24, 16), decay=1.0, noise=0.3)
WIDENING = 1.15
"""On a set that is left out, errors are about this much wider than on those that it was fitted to."""
UNUSED = ("size:count", "size:projected", "momentum:peak", "momentum:peak_time", "momentum:roughness")
"""These grow with the count, so they would tell the sets apart and carry their selection by size over."""
READING_AGES = (
    np.arange(0, 2 * DAY + 1, 20 * MINUTE),
    np.arange(0, WEEK + 1, 2 * HOUR),
    np.arange(0, WEEK + 1, DAY),
)
AS_READINGS, FOUND_LATE = 0.2, 0.4
"""The weight of an event log at each of READING_AGES, and of any log whose posts are first read late."""

Part = tuple[Examples, Observation]


def parts_of(log: Cascades) -> Iterator[Part]:
    """A log's examples, whose importance adds up to 1, and those of the log as sparser readings."""
    if part := _part(log, 1):
        yield part
    first = 10 * MINUTE * 1_000 ** np.random.default_rng(0).random((len(log), 1))
    late = np.round(first * [0, 1, 2, 4, 8, 16, 64, 256]).clip(max=30 * DAY + np.arange(8))
    for ages in (late, *READING_AGES) if log.has_events else [late]:
        if part := _part(as_readings(log, ages), FOUND_LATE if ages is late else AS_READINGS):
            yield part


def as_readings(log: Cascades, ages: np.ndarray) -> Cascades:
    """The log's measure alone, read at these ages, or at a row of them for each post. The first is 0."""
    ages = np.broadcast_to(ages, (len(log), ages.shape[-1]))
    grid = Cutoffs.of(np.arange(len(log)).repeat(ages.shape[1]), ages.ravel())
    known = log.counts.known_until(grid) > 0
    return Cascades(
        log.posts[["cascade"]],
        log.start,
        np.arange(len(log) + 1) * ages.shape[1],
        grid.age,
        np.where(grid.age > 0, READING, POST).astype(np.uint8),
        totals={log.measure: np.select([known, grid.age > 0], [log.counts.outcome(grid), np.nan], 0)},
        measure=log.measure,
        dated=log.dated,
    )


def _part(log: Cascades, weight: float) -> Part | None:
    history = History(log, np.arange(len(log)), log.end if log.dated else 2**62)
    if (examples := choose_examples(history, 3_000)) is None:
        return None
    seen = observe_all(log, examples.cutoffs, None)
    # In a set selected by final size, a post far below the smallest size is there because it grew.
    smallest = np.quantile(log.counts.latest(), 0.05)
    importance = examples.importance * (seen.count >= smallest // 4)
    return replace(examples, importance=importance * (weight / importance.sum())), seen


def fit_prior(parts: Iterable[Part]) -> Trained:
    chosen, seen = zip(*parts, strict=True)
    firsts = np.cumsum([0, *(each.cutoffs.cascade[-1] + 1 for each in chosen)])
    posts = np.concatenate(
        [each.cutoffs.cascade + first for each, first in zip(chosen, firsts, strict=False)]
    )
    features = {name: np.concatenate([each.features[name] for each in seen]) for name in seen[0].features}
    observation = Observation(features=features, **_joined(seen, but="features"))
    examples = Examples(Cutoffs(posts, observation.age), **_joined(chosen, but="cutoffs"))
    blank = Trained(
        curve=BaseCurve(),
        corrections=(),
        context=None,
        calibration=Calibration(np.empty(0), np.empty(0)),
        steepest=np.full((len(SIZE_CLASSES), len(USUAL_AGES)), np.log(0.1)),
        usual_features={},
        usual_counts=np.empty(0),
        cascades=0,
        reach=0,
    )
    inputs = {name: values for name, values in features.items() if name not in UNUSED}
    prior = fitting.with_correction(
        blank, examples, observation, inputs, posts % fitting.FOLDS, HYPERPARAMETERS, WIDENING
    )
    return replace(
        prior,
        corrections=(replace(prior.corrections[0], familiar=1e18),),
        usual_features={
            name: row for name, row in prior.usual_features.items() if name.startswith("momentum")
        },
    )


def _joined(parts: tuple, but: str) -> dict[str, np.ndarray]:
    names = (field.name for field in fields(parts[0]) if field.name != but)
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="+", metavar="LOG")
    fit_prior(part for path in parser.parse_args().logs for part in parts_of(rc.read(path))).save(PRIOR_FILE)
