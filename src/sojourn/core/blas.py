"""One thread for NumPy's and SciPy's linear algebra.

Sojourn's dense products are tiny, and OpenBLAS's other threads spin between them. That gains nothing
on an idle machine, and beside other work each product waits for a thread that has lost its core.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_users_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. The limit is the whole process's, so the last thread to exit lifts it."""
    global _users
    with _users_lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _users_lock:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which is found only once loaded)

    return ThreadpoolController().select(user_api="blas")
