"""The invented users of a simulated stream: their friends, profiles and waking hours."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY, HOUR

MEAN_FRIENDS = 140
_MOST_FRIENDS = 5_000
_GENDERS = ("female", "male")
# Neighbours in this list are neighbours on the map, as friends are drawn mostly from nearby codes.
_REGIONS = {
    "Heilongjiang": 2, "Jilin": 2, "Liaoning": 3, "Inner Mongolia": 2, "Beijing": 6, "Tianjin": 2, "Hebei": 4,
    "Shanxi": 2, "Shandong": 7, "Henan": 6, "Anhui": 3, "Jiangsu": 8, "Shanghai": 6, "Zhejiang": 7,
    "Fujian": 4, "Guangdong": 13, "Hainan": 1, "Guangxi": 3, "Jiangxi": 3, "Hunan": 4, "Hubei": 4,
    "Chongqing": 3, "Guizhou": 2, "Yunnan": 2, "Sichuan": 6, "Shaanxi": 3, "Gansu": 1, "Xinjiang": 1,
}  # fmt: skip
# How busy each hour of the local day is, from midnight.
_ACTIVITY = np.array(
    [5, 2.4, 1.2, 0.8, 0.8, 1.6, 5, 9, 12, 12, 12, 12, 14, 13, 11, 11, 11, 12, 13, 14, 16, 17, 15, 10]
)


@dataclass(frozen=True)
class Population:
    """A value per user. Users are ordered by region."""

    friends: NDArray[np.float32]
    keenness: NDArray[np.float32]
    """How readily each shares what they read, with a mean of 1."""
    years: NDArray[np.uint8]
    gender: NDArray[np.uint8]
    region: NDArray[np.uint8]

    def profiles(self, users: NDArray[np.int32]) -> dict[str, pl.Series]:
        """The labels of these users, and null for a negative code."""
        rows = pl.Series(users).set(pl.Series(users < 0), None)
        return {
            "gender": pl.Series(_GENDERS).gather(pl.Series(self.gender).gather(rows)),
            "age": pl.Series(self.years).gather(rows).cast(pl.Float32),
            "region": pl.Series(list(_REGIONS)).gather(pl.Series(self.region).gather(rows)),
        }


def invent_population(users: int, rng: np.random.Generator) -> Population:
    """Users with log-normal numbers of friends, about 1 in 130 of them a big node with 1,000 or more."""
    spread = 0.98
    friends = MEAN_FRIENDS * np.exp(spread * rng.standard_normal(users, dtype=np.float32) - spread**2 / 2)
    weights = np.cumsum(list(_REGIONS.values()))
    return Population(
        friends=np.clip(np.rint(friends), 3, _MOST_FRIENDS),
        keenness=np.divide(rng.standard_gamma(2, users, dtype=np.float32), 2, dtype=np.float32),
        years=np.minimum(15 + 6.5 * rng.standard_gamma(3, users, dtype=np.float32), 85).astype(np.uint8),
        gender=rng.integers(0, len(_GENDERS), users, dtype=np.uint8),
        region=np.searchsorted(weights, np.linspace(0, weights[-1], users)).astype(np.uint8),
    )


@dataclass(frozen=True)
class WakingClock:
    """A clock that runs fast in busy hours, crawls at night, and gains nothing over a whole day."""

    hours: NDArray[np.float64]
    waking: NDArray[np.float64]

    @classmethod
    def covering(cls, first: float, last: float) -> "WakingClock":
        """For the times between these, in seconds since some local midnight."""
        hours = np.arange(first // DAY * 24, last // HOUR + 2)
        pace = np.resize(_ACTIVITY / _ACTIVITY.mean(), len(hours) - 1)
        return cls(hours * HOUR, np.append(0, np.cumsum(pace)) * HOUR)

    def from_local(self, local: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.interp(local, self.hours, self.waking)

    def to_local(self, waking: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.interp(waking, self.waking, self.hours)
