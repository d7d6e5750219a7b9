"""Independent trials on every core."""

import os
import platform
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from weakref import WeakSet

import cloudpickle
import loky
import numba
import numpy as np
import psutil

from sojourn.core.blas import one_blas_thread
from sojourn.core.errors import InputError, TrainingError
from sojourn.core.extras import require

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_SCRATCH = f"sojourn-{platform.node()}-"


Workers = int | Executor | None
"""A number of local cores, or None for all of them; or the user's own executor, such as Dask's."""


def cores() -> int:
    return min(loky.cpu_count(), numba.config.NUMBA_NUM_THREADS)


def local_pool(jobs: int | None, *, threads: bool = False) -> Executor:
    """A pool of single-threaded processes; or of threads, which suit compiled work but cannot be killed."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; it must be at least 1.")
    return (ThreadPoolExecutor if threads else _Processes)(jobs or cores())


class _Processes(ThreadPoolExecutor):
    """Each thread drives one process. If a process dies, only its task is lost, and that is retried once."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self.processes: dict[int, loky.ProcessPoolExecutor] = {}
        self.start_lock, self.closed = threading.Lock(), False

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return super().submit(self._run, partial(work, *arguments, **named))

    def _run(self, work: Callable[[], Any]) -> Any:
        try:
            return self._start(work).result()
        except loky.BrokenProcessPool:
            del self.processes[threading.get_ident()]
        try:
            return self._start(work).result()
        except loky.BrokenProcessPool:
            del self.processes[threading.get_ident()]
            raise TrainingError(
                "Its worker process died twice. It may have run out of memory."
            ) from None

    def _start(self, work: Callable[[], Any]) -> Future[Any]:
        with self.start_lock:
            if self.closed:
                raise CancelledError
            if (thread := threading.get_ident()) not in self.processes:
                # Unlike the standard pool, loky needs no `__main__` guard and can send lambdas.
                one_thread = dict.fromkeys(_THREAD_VARIABLES, "1")
                self.processes[thread] = loky.ProcessPoolExecutor(
                    1, initializer=_become_worker, initargs=(os.getpid(),), env=one_thread
                )
            return self.processes[thread].submit(work)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        with self.start_lock:
            self.closed = True
        for process in list(self.processes.values()):
            process.shutdown(kill_workers=not wait)


@contextmanager
def workers_of(jobs: Workers, cluster: str | None) -> Iterator[Workers]:
    """The workers of a Dask scheduler if its address is given, and else `jobs`."""
    if cluster is None:
        yield jobs
        return
    require("cluster", "A cluster")
    from distributed import Client

    try:
        client = Client(cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {cluster}.", file=sys.stderr)
        yield client.get_executor(pure=False)


class Pool:
    """Runs work on the workers. Closing it abandons what is unfinished."""

    def __init__(self, workers: Workers, *, threads: bool = False) -> None:
        if not isinstance(workers, int | np.integer | Executor | None):
            raise InputError(
                f"jobs is {workers!r:.80}. Give a number of cores, or an executor, such as a Dask "
                "client's get_executor(pure=False)."
            )
        self.borrowed = isinstance(workers, Executor)
        self.executor = (
            workers if isinstance(workers, Executor) else local_pool(workers, threads=threads)
        )
        # A thread cannot be killed, so its work must poll this event.
        self.abandoned = threading.Event() if threads and not self.borrowed else None
        self.futures: WeakSet[Future[Any]] = WeakSet()

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if self.borrowed:
            # A user's executor would pickle a script's classes by name, and its workers lack them.
            work, arguments = _call_pickled, (cloudpickle.dumps(partial(work, *arguments)),)
        self.futures.add(future := self.executor.submit(work, *arguments))
        return future

    def close(self) -> None:
        if self.abandoned:
            self.abandoned.set()
        if self.borrowed:
            for future in list(self.futures):
                future.cancel()
        else:
            self.executor.shutdown(wait=False, cancel_futures=True)


def as_finished(futures: Collection[Future[Any]]) -> Iterator[Future[Any]]:
    """`as_completed` in short waits: on Windows before Python 3.14, Ctrl-C cannot end a wait."""
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    left = len(futures)
    while left:
        try:
            future = finished.get(timeout=0.2)
        except Empty:
            continue
        left -= 1
        yield future


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A worker's temporary folder. Its name has the process id, so that it can be removed after a kill."""
    sweep_scratch_folders()
    with TemporaryDirectory(prefix=f"{_SCRATCH}{os.getpid()}-") as folder:
        yield Path(folder)


def sweep_scratch_folders() -> None:
    """Remove the scratch folders that killed workers left on this machine."""
    for folder in Path(gettempdir()).glob("sojourn-*"):
        owner = re.fullmatch(rf"{re.escape(_SCRATCH)}(\d+)-\w+", folder.name)
        if owner and not _alive(int(owner[1])):
            shutil.rmtree(folder, ignore_errors=True)


def _alive(process: int) -> bool:
    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


@one_blas_thread()
def _call_pickled(work: bytes) -> Any:
    return cloudpickle.loads(work)()


def _become_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while _alive(parent):
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
