"""Seeds, and a random stream per task, so that a result never depends on which thread ran what.

Kernels draw from xoshiro256++ (Blackman and Vigna), whose state is four words and restarts in nanoseconds.
"""

import math
import secrets

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.parallel import jit
from ripplecast._core.validation import check_int

Seed = int | np.random.Generator | None
Stream = NDArray[np.uint64]

# Seeds that we choose are short enough to retype, and stay exact in JSON.
_CHOSEN_SEEDS = 2**32
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def seed_of(rng: Seed) -> int:
    """The seed to use and to record: the one given, one drawn from a generator, or a fresh one."""
    if rng is None:
        return secrets.randbelow(_CHOSEN_SEEDS)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(_CHOSEN_SEEDS))
    return check_int("rng", rng, least=0, most=2**63 - 1)


def generator(seed: int, *task: int) -> np.random.Generator:
    """NumPy's generator for one task of a seeded job."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))


def subseed(seed: int, *task: int) -> int:
    """A seed for one part of a seeded job, which then has tasks of its own."""
    return int(generator(seed, *task).integers(2**63))


def simulated_ids(count: int) -> pl.Series:
    """Ids for simulated cascades. Of one width, so a log reads back from a file in the same order."""
    numbers = pl.int_range(count).cast(pl.String).str.zfill(len(str(count - 1)))
    return pl.select(cascade="simulated-" + numbers).to_series()


@jit
def new_stream() -> Stream:
    """Room for a stream's state. Call `restart` before drawing."""
    return np.empty(4, dtype=np.uint64)


@jit
def _scramble(word: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@jit
def restart(state: Stream, seed: int, task: int) -> None:
    """Put `state` at the start of the stream that belongs to this seed and task."""
    word = _scramble(_scramble(np.uint64(seed) + _GOLDEN) + np.uint64(task))
    for i in range(4):
        word += _GOLDEN
        state[i] = _scramble(word)


@jit
def bits(state: Stream) -> np.uint64:
    """64 random bits."""
    a, b, c, d = state[0], state[1], state[2], state[3]
    total = a + d
    result = ((total << np.uint64(23)) | (total >> np.uint64(41))) + a
    c ^= a
    d ^= b
    state[0] = a ^ d
    state[1] = b ^ c
    state[2] = c ^ (b << np.uint64(17))
    state[3] = (d << np.uint64(45)) | (d >> np.uint64(19))
    return result


@jit
def uniform(state: Stream) -> float:
    """A number in [0, 1)."""
    return np.int64(bits(state) >> np.uint64(11)) * 2.0**-53


@jit
def below(state: Stream, count: int) -> int:
    """One of 0 to `count` - 1, each as likely."""
    return int(uniform(state) * count)


@jit
def exponential(state: Stream) -> float:
    """A waiting time with mean 1."""
    return -math.log(1.0 - uniform(state))
