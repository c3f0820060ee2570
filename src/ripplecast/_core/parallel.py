"""Compile kernels and spread them over the cores.

Kernels release the GIL and run on plain threads. Numba's own `parallel=True` is avoided: its fallback
threading layer aborts when two threads enter it, and its OpenMP layer kills forked children.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Less work than this is done before a pool of threads has started.
_SMALLEST_SPLIT = 20_000
# Several pieces each, so that one slow piece does not leave the other threads idle.
_PIECES_PER_THREAD = 8
_BLOCK = 1 << 16


def jit(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, and with NumPy's rules for division by zero."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Polars gives a read-only view or a writable copy, and Numba would compile a kernel for each."""
    view = array.view()
    view.flags.writeable = False
    return view


def thread_count() -> int:
    """The number of cores, or `NUMBA_NUM_THREADS` where that is set."""
    return numba.config.NUMBA_NUM_THREADS


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order, computed on all cores."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(thread_count())
    try:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def map_ranges(
    function: Callable[[int, int], Result], offsets: NDArray[np.int64], grain: int = 1, largest: int = 1 << 62
) -> list[Result]:
    """`function(first, last)` over runs of groups that hold about equal work, computed on all cores.

    Group i has `offsets[i + 1] - offsets[i]` units of work, and a run covers groups first to last - 1.
    A function that costs much for each call asks for runs of about `grain` units or more, and one that
    makes several passes asks for at most about `largest`, which then stay in the processor's cache.
    """
    groups, units = len(offsets) - 1, int(offsets[-1] - offsets[0])
    if groups < 2 or units < _SMALLEST_SPLIT:
        return [function(0, groups)]
    pieces = max(min(thread_count() * _PIECES_PER_THREAD, units // grain), units // largest)
    marks = np.linspace(offsets[0], offsets[-1], pieces + 1)[1:-1]
    cuts = np.unique([0, *np.searchsorted(offsets, marks.astype(np.int64)), groups]).tolist()
    return map_threads(lambda run: function(*run), pairwise(cuts))


def fill_in_blocks(result: NDArray[Any], function: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
    """`result`, filled with `function(rows)` on all cores, in blocks that fit the processor's cache."""
    blocks = (slice(first, first + _BLOCK) for first in range(0, len(result), _BLOCK))
    map_threads(lambda rows: np.copyto(result[rows], function(rows)), blocks)
    return result
