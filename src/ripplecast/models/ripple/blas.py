"""Keep NumPy's matrix products on one thread while ripple works.

They are too small to share out, and the library's idle threads would spin on the cores that batches use.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller, _limit, _lock, _users = cache(ThreadpoolController), ExitStack(), Lock(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so only the last thread to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
