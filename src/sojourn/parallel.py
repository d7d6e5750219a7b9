"""Independent trials on every core."""

import os
import signal
import threading
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress

import loky
import numba
import psutil

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def cores() -> int:
    return min(loky.cpu_count(), numba.config.NUMBA_NUM_THREADS)


def local_pool(jobs: int | None, *, compiled: bool = False) -> Executor:
    """Threads for compiled work, which needs no GIL; else processes of one thread each."""
    jobs = jobs or cores()
    if compiled or jobs == 1:
        return ThreadPoolExecutor(jobs)
    # Unlike the standard pool, loky needs no `__main__` guard and can send lambdas.
    return loky.ProcessPoolExecutor(
        jobs,
        initializer=_become_worker,
        initargs=(os.getpid(),),
        env=dict.fromkeys(_THREAD_VARIABLES, "1"),
    )


def abandon(pool: Executor) -> None:
    """Shut a local pool down without waiting for its work."""
    if isinstance(pool, loky.ProcessPoolExecutor):
        pool.shutdown(kill_workers=True)
    else:
        pool.shutdown(wait=False, cancel_futures=True)


def _become_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
