"""The features that need a row for each event: their timing, audience, spread and channels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ripplecast.cascades import Cascades, Counts, Cutoffs, Values
from ripplecast.cascades.counts import SIXTEENTHS
from ripplecast.models.patterns import RISE, WAVES, pattern_codes
from ripplecast.models.ripple.distribution import Columns, sum_rows
from ripplecast.models.ripple.features.prefix import EventPrefix
from ripplecast.models.ripple.features.records import Records
from ripplecast.models.ripple.features.running import audience_figures, link_figures
from ripplecast.models.seismic.memory import DEFAULT_KERNEL

_EXPOSURE_FRACTIONS = (1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16, 63 / 64, 1.0)


@dataclass(frozen=True)
class Events:
    """The events up to each cut-off, in a log that holds only the posts and the events of its measure."""

    log: Cascades
    cutoffs: Cutoffs

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        rows = Counts(self.log.offsets, self.log.age)
        return rows.curve(self.cutoffs, np.array(_EXPOSURE_FRACTIONS)).astype(np.int64)

    def by(self, fractions: float | tuple[float, ...]) -> NDArray[np.int64]:
        """How many there were by these fractions of the age."""
        return self._counts[np.searchsorted(_EXPOSURE_FRACTIONS, fractions)]

    @property
    def observed(self) -> NDArray[np.int64]:
        return self._counts[-1]

    @cached_property
    def prefix(self) -> EventPrefix:
        return EventPrefix.by(self.log, self.cutoffs, self.observed)

    def log_fraction(self, count: NDArray) -> Values:
        return log_fraction(count, self.observed)


def log_fraction(count: NDArray, observed: NDArray) -> Values:
    """The log of a count as a part of the count so far."""
    return np.log((count + 0.5) / (observed + 1))


def where_known(known: NDArray[np.bool_], features: Columns) -> Columns:
    return {name: np.where(known, values, np.nan) for name, values in features.items()}


def timing(events: Events) -> Columns:
    """When the first, the middle and the latest events came."""
    ages, observed, age = events.log.age, events.observed, events.cutoffs.age
    post = events.log.offsets[events.cutoffs.cascade]

    def part_of_life(span: Values) -> Values:
        return np.log((span + 1) / (age + 1))

    return {
        "silence": part_of_life(age - ages[post + observed]),
        "last_five": part_of_life(age - ages[post + np.maximum(observed - 4, 0)]),
        "first_share": np.log1p(ages[post + np.minimum(observed, 1)]),
        "tenth_share": np.log1p(ages[post + np.minimum(observed, 10)]),
        "quartile_share": part_of_life(ages[post + (observed + 3) // 4]),
        "median_share": part_of_life(ages[post + (observed + 1) // 2]),
    }


def audience(events: Events) -> Columns:
    """The degrees, and SEISMIC's terms with the shares taken in stretches of time."""
    if events.log.degree is None:
        return {}
    observed, age = events.observed, events.cutoffs.age
    posts = events.log.offsets[events.cutoffs.cascade]
    degrees = audience_figures(events.log.degree, posts, events.by(_EXPOSURE_FRACTIONS))
    own, counted, reached = events.log.degree[posts].astype(np.float64), degrees["known"][-1], degrees["sum"]
    features, own = {"own": np.log1p(own)}, np.nan_to_num(own)

    everyone = np.log1p(reached[-1] + own)
    edges = np.array([0, *_EXPOSURE_FRACTIONS])
    arrived = np.array([0, *(edges[1:] + edges[:-1]) / 2])[:, None]
    audiences = np.vstack([own, np.diff(reached, axis=0, prepend=0)])
    waiting = DEFAULT_KERNEL.survival((1 - arrived) * age)
    early = int((arrived < 0.5).sum())
    reacted = sum_rows(audiences * (1 - waiting)) - sum_rows(
        audiences[:early] * (1 - DEFAULT_KERNEL.survival((0.5 - arrived[:early]) * age))
    )
    remaining = np.log1p(sum_rows(audiences * waiting))
    infectiousness = np.log(observed - events.by(1 / 2) + 0.5) - np.log1p(np.maximum(reacted, 0))

    half_and_all = np.searchsorted(_EXPOSURE_FRACTIONS, (1 / 2, 1.0))
    logs, largest = degrees["sum_of_logs"][half_and_all], np.log1p(degrees["largest"][half_and_all])
    typical = (logs[1] + 5) / (counted + 1)
    lately = counted - degrees["known"][half_and_all[0]]
    of_sharers = {
        "sharers": np.log1p(reached[-1]),
        "everyone": everyone,
        "largest": largest[1],
        "largest_is_new": largest[1] - largest[0],
        "typical": typical,
        "typical_lately": (logs[1] - logs[0] + typical) / (lately + 1) - typical,
        "response": np.log1p(observed) - everyone,
        "last_half": np.log(reached[-1] - reached[1] + 100) - everyone,
        "last_eighth": np.log(reached[-1] - reached[3] + 100) - everyone,
        "last_sixteenth": np.log(reached[-1] - reached[4] + 100) - everyone,
        "above_10000": events.log_fraction(degrees["above_10000"][-1]),
        "above_1000": events.log_fraction(degrees["above_1000"][-1]),
        "below_50": events.log_fraction(degrees["below_50"][-1]),
        "remaining": remaining - everyone,
        "infectiousness": infectiousness,
        "seismic": infectiousness + remaining - np.log1p(observed),
    }
    return features | where_known(counted > 0, of_sharers)


def spread(events: Events) -> Columns:
    log, observed, half_and_all = events.log, events.observed, events.by((1 / 2, 1.0))
    if log.user is None:
        return {}
    links = link_figures(log, events.cutoffs.cascade, half_and_all)
    features = where_known(links["identified"][1] > 0, {"repeats": events.log_fraction(links["repeats"][1])})
    if log.parent is None:
        return features
    direct, relays = links["direct"], links["relays"]
    lately, overall = observed - half_and_all[0] + 1, (direct[1] + 0.5) / (observed + 1)
    of_tree = {
        "direct": overall,
        "direct_lately": (direct[1] - direct[0] + overall) / lately,
        "hub": events.log_fraction(links["hub"][1]),
        "relays": events.log_fraction(relays[1]),
        "relays_lately": np.log((relays[1] - relays[0] + 0.5) / lately),
    }
    return features | where_known(links["named"][1] > 0, of_tree)


def channels(events: Events, names: tuple[str, ...]) -> Columns:
    """The part of the events that came by each of these channels."""
    labels = events.log.labels
    if labels is None or "channel" not in labels or not names:
        return {}
    prefix = events.prefix
    channel = labels["channel"].gather(prefix.events)
    counted = prefix.count(channel.is_not_null().to_numpy(), events.observed)
    features = {
        name: prefix.count(channel.eq_missing(name).to_numpy(), events.observed) / (counted + 2)
        for name in names
    }
    return where_known(counted > 0, features)


def version_1(events: Events, sharers: Records) -> Columns:
    """What only the model files of version 1 read, by full name."""
    log, cutoffs, prefix, observed = events.log, events.cutoffs, events.prefix, events.observed
    drawn = np.zeros(len(prefix.events))
    if log.user is not None and len(sharers.table):
        codes, code = np.unique(log.user[prefix.events], return_inverse=True)
        start = np.repeat(log.start[cutoffs.cascade[cutoffs.offsets[:-1]]], np.diff(prefix.offsets))
        drawn = sharers.before(sharers.places(log.name_users(codes))[code], start)[1][:, 0]
    half, everyone = prefix.sums(drawn, events.by((1 / 2, 1.0)))
    pattern = pattern_codes(log, cutoffs, log.counts.curve(cutoffs, SIXTEENTHS))
    ties = prefix.count(np.diff(log.age[prefix.events], prepend=0) == 0, observed)
    return {
        "momentum:ties": ties / (observed + 1),
        "momentum:slow_start": 1.0 * (pattern == RISE),
        "momentum:waves": 1.0 * (pattern == WAVES),
        "sharers:drawn": np.log1p(everyone),
        "sharers:drawn_lately": np.log1p(everyone - half),
    }
